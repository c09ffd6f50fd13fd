"""Predictions for a background that leave-one-out never tests.

A presence can be scored only against the scores of the area. Those must be out of fold too, as a
flexible model gives its own training background lower scores than the rest of the map.
"""

from dataclasses import dataclass, replace

import numpy as np

from spatialcv._common import Array, Mask
from spatialcv.folds.assignment import deal
from spatialcv.folds.plan import Plan, TestSets
from spatialcv.folds.result import Folds
from spatialcv.rows.samples import Samples

_PARTS = 10  # each lacks so little of the background that its model scores as the others do


@dataclass(frozen=True, eq=False)
class _ThenBackground(TestSets):
    """The folds of a plan, and then each part of the background."""

    first: Plan
    #: Each row's part, or -1.
    part: Array

    def __len__(self) -> int:
        return len(self.first) + int(self.part.max()) + 1

    def mask(self, samples: Samples, fold: int) -> Mask:
        if fold < len(self.first):
            return self.first.tests.mask(samples, fold)
        return np.asarray(self.part == fold - len(self.first))

    def withheld(self, samples: Samples, fold: int) -> Mask | None:
        return ~self.first.masks(samples, fold)[0] if fold < len(self.first) else None


def with_background(folds: Folds, samples: Samples) -> Folds:
    """The same folds, and if they test presences one by one, more that test the background."""
    tested, background = folds.plan.tests.single_rows, samples.background
    if tested is None or background is None or background[tested].any() or not background.any():
        return folds
    part = np.full(samples.n, -1)
    part[background] = deal(int(background.sum()), _PARTS, np.random.RandomState(0))
    return replace(folds, plan=Plan(_ThenBackground(folds.plan, part)))
