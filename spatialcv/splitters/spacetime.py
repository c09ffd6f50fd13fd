"""Folds that hold out places and times together."""

import itertools
from dataclasses import dataclass

import numpy as np

from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import Crossed
from spatialcv.rows.samples import Samples
from spatialcv.splitters.base import Splitter
from spatialcv.splitters.forward import TemporalSplitter


@dataclass(eq=False, repr=False)
class SpaceTimeCV(Splitter):
    """Cross every spatial fold with every temporal one, to score new places at new times.

    A test row is held out on both axes and a training row on neither. The rest are excluded.

    Args:
        space: Any spatial or grouped splitter.
        time: Any temporal splitter.
    """

    space: Splitter
    time: Splitter

    folds_groups = True  # whichever axis reads the groups keeps them apart

    def check_parameters(self) -> None:
        if not isinstance(self.space, Splitter) or isinstance(
            self.space, TemporalSplitter | SpaceTimeCV
        ):
            raise ValueError(
                f"space must be a spatial or grouped spatialcv splitter; got {self.space!r}."
            )
        if not isinstance(self.time, TemporalSplitter):
            raise ValueError(f"time must be a temporal spatialcv splitter; got {self.time!r}.")
        time, space = self.time.own_metadata(), self.space.own_metadata()
        for name in time.keys() & space.keys():
            if not np.array_equal(time[name], space[name]):
                raise ValueError(f"space and time hold different {name}. Give them to one alone.")

    def parts(self) -> tuple[Splitter, ...]:
        self.check_parameters()
        return self.space, self.time

    def needs(self) -> set[str]:
        return {name for part in self.parts() for name in part.needs()}

    def fixed_count(self) -> int | None:
        self.check_parameters()
        where, when = self.space.fixed_count(), self.time.fixed_count()
        return where and when and where * when

    def plan(self, samples: Samples) -> Plan:
        # Row order is no stand-in for time when many places share each date.
        samples.need("timestamps", self)
        space, time = self.space.full_plan(samples), self.time.full_plan(samples)
        return Plan(Crossed(space, time), notes=space.notes | time.notes)

    def for_tuning(self) -> Splitter:
        return SpaceTimeCV(self.space.for_tuning(), self.time.for_tuning())

    def with_fewer_folds(self) -> list[Splitter]:
        pairs = itertools.product(self.space.with_fewer_folds(), self.time.with_fewer_folds())
        return list(itertools.starmap(SpaceTimeCV, pairs))
