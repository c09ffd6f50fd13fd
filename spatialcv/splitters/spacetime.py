"""Folds that hold out places and times together."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialcv._common import counted
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import Crossed
from spatialcv.rows.samples import Samples
from spatialcv.splitters.base import Splitter
from spatialcv.splitters.forward import TemporalSplitter
from spatialcv.typing import Column, Columns, Table


@dataclass(eq=False, repr=False)
class SpaceTimeCV(Splitter):
    """Cross every spatial fold with every temporal one, to score new places at new times.

    A test row is held out on both axes and a training row on neither. The rest are excluded.
    A pair of folds with no test rows, as when a station was down, is skipped and counted.

    Args:
        space: Any spatial or grouped splitter.
        time: Any temporal splitter.

    Raises:
        ValueError: When splitting, if a fold is left with no training rows.

    References:
        Meyer et al. (2018), doi:10.1016/j.envsoft.2017.12.001.

    Examples:
        >>> from spatialcv import GroupKFold, TimeSeriesSplit, datasets
        >>> cv = SpaceTimeCV(GroupKFold(3), TimeSeriesSplit(2))
        >>> len(cv.make_folds(datasets.simulate_patients(), groups="patient", timestamps="date"))
        6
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
                raise ValueError(
                    f"space and time hold different {name}. Give them to only one of the two "
                    "splitters."
                )

    def parts(self) -> tuple[Splitter, ...]:
        self.check_parameters()
        return self.space, self.time

    def needs(self) -> set[str]:
        return {name for part in self.parts() for name in part.needs()}

    def fixed_count(self) -> int | None:
        self.check_parameters()
        where, when = self.space.fixed_count(), self.time.fixed_count()
        return where and when and where * when

    def get_n_splits(
        self,
        X: Table | None = None,
        y: Column | None = None,
        groups: Columns | None = None,
        **metadata: Any,
    ) -> int:
        """The number of folds of these rows. Without them, the number if no pair is skipped."""
        known = self.own_metadata() | {k: v for k, v in metadata.items() if v is not None}
        if X is not None and "timestamps" in known:
            return len(self.make_folds(X, y, groups, **metadata))
        return super().get_n_splits(X, y, groups, **metadata)

    def plan(self, samples: Samples) -> Plan:
        # Row order is no stand-in for time when many places share each date.
        samples.need("timestamps", self)
        space, time = self.space.full_plan(samples), self.time.full_plan(samples)
        tests, notes = Crossed.occupied(space, time, samples), space.notes | time.notes
        if skipped := len(space) * len(time) - len(tests):
            notes["skipped"] = f"{counted(skipped, 'pair')} of place and period with no test rows"
        return Plan(tests, notes=notes)

    def for_tuning(self) -> Splitter:
        return SpaceTimeCV(self.space.for_tuning(), self.time.for_tuning())

    def with_fewer_folds(self) -> list[Splitter]:
        pairs = itertools.product(self.space.with_fewer_folds(), self.time.with_fewer_folds())
        return list(itertools.starmap(SpaceTimeCV, pairs))
