"""The ways to choose test rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from spatialcv._common import Array, Mask
from spatialcv.folds.plan import FEW_FOLDS, Plan, TestSets
from spatialcv.folds.runs import Runs
from spatialcv.geo.lengths import Length
from spatialcv.geo.tilings.blocks import Blocks
from spatialcv.rows.samples import Samples

MAX_COMBINATIONS = 100_000


@dataclass(frozen=True, eq=False)
class Partition:
    """Rows belong to units, and each unit to one fold."""

    #: Shape (n,), or (n, labels) for rows that belong to several units at once.
    unit: Array
    fold_of_unit: Array
    #: Where the units are on the map, if they are blocks.
    blocks: Blocks | None = None

    @cached_property
    def fold_of_row(self) -> Array:
        compact = self.fold_of_unit.astype(np.min_scalar_type(self.fold_of_unit.max()))
        return compact.take(self.unit)


@dataclass(frozen=True, eq=False)
class Partitions(TestSets):
    """Each fold of each repeat is tested in turn."""

    repeats: tuple[Partition, ...]
    n_folds: int
    #: What the units are: "block", "cluster", "group", "location" or "row".
    noun: str
    block_size: Length | None = None

    @classmethod
    def of(cls, fold_of_row: Array, noun: str) -> Self:
        """One fold for each of the numbers in ``fold_of_row``."""
        n_folds = int(fold_of_row.max()) + 1
        return cls((Partition(fold_of_row, np.arange(n_folds)),), n_folds, noun)

    def __len__(self) -> int:
        return len(self.repeats) * self.n_folds

    @property
    def units(self) -> Self:
        return self

    def _held_out(self, fold: int) -> Mask:
        repeat, turn = divmod(fold, self.n_folds)
        return self.repeats[repeat].fold_of_row == turn

    def mask(self, samples: Samples, fold: int) -> Mask:
        held_out = self._held_out(fold)
        return held_out if held_out.ndim == 1 else np.asarray(held_out.all(axis=1))

    def withheld(self, samples: Samples, fold: int) -> Mask | None:
        return None if self._one_unit_each else np.asarray(self._held_out(fold).any(axis=1))

    @property
    def _one_unit_each(self) -> bool:
        return self.repeats[0].unit.ndim == 1

    def counts(self, samples: Samples) -> Array | None:
        if not self._one_unit_each:
            return None
        k = self.n_folds
        return np.concatenate([np.bincount(p.fold_of_row, minlength=k)[:k] for p in self.repeats])

    def matrix(self, samples: Samples) -> sparse.csr_array | None:
        if not self._one_unit_each:
            return None
        turns = [
            p.fold_of_row.astype(np.intp) + i * self.n_folds for i, p in enumerate(self.repeats)
        ]
        folds, rows = np.concatenate(turns), np.tile(np.arange(samples.n), len(turns))
        return sparse.csr_array((np.ones(len(rows), dtype=bool), (folds, rows)))

    def first_fold(self, samples: Samples) -> Array:
        if self._one_unit_each:
            return self.repeats[0].fold_of_row.astype(np.intp)
        return super().first_fold(samples)


@dataclass(frozen=True, eq=False)
class EachRow(TestSets):
    """Leave one out."""

    n: int

    def __len__(self) -> int:
        return self.n

    @cached_property
    def single_rows(self) -> Array:
        return np.arange(self.n)

    def matrix(self, samples: Samples) -> sparse.csr_array:
        return sparse.eye_array(self.n, dtype=bool, format="csr")

    def mask(self, samples: Samples, fold: int) -> Mask:
        test = np.zeros(self.n, dtype=bool)
        test[fold] = True
        return test

    def counts(self, samples: Samples) -> Array:
        return np.ones(self.n, dtype=np.intp)

    def first_fold(self, samples: Samples) -> Array:
        return np.arange(self.n)


def one_by_one(samples: Samples) -> TestSets:
    """Each row in turn, but for any background."""
    if samples.background is None:
        return EachRow(samples.n)
    rows = samples.presences
    folds = np.arange(len(rows))
    nowhere = Runs(samples.n, len(rows), rows[:0], folds[:0], folds[:0])
    return Tabled(Runs(samples.n, len(rows), rows, folds, folds), nowhere)


@dataclass(frozen=True, eq=False)
class Spans(TestSets):
    """Stretches of time, ends included, with the shape (folds, stretches in a fold)."""

    first: Array
    last: Array

    def __len__(self) -> int:
        return len(self.first)

    @property
    def periods(self) -> Self:
        return self

    def overlapping(self, starts: Array, ends: Array, fold: int) -> Mask:
        hit = np.zeros(len(starts), dtype=bool)
        for first, last in zip(self.first[fold], self.last[fold], strict=True):
            hit |= (ends >= first) & (starts <= last)
        return hit

    def mask(self, samples: Samples, fold: int) -> Mask:
        ticks = samples.timeline.ticks
        return self.overlapping(ticks, ticks, fold)

    def counts(self, samples: Samples) -> Array:
        ordered = samples.timeline.ordered
        inside = ordered.searchsorted(self.last, "right") - ordered.searchsorted(self.first)
        return inside.clip(0).sum(axis=1)

    def first_fold(self, samples: Samples) -> Array:
        if self.first.shape[1] > 1:
            return super().first_fold(samples)
        ticks = samples.timeline.ticks
        fold = self.last[:, 0].searchsorted(ticks).clip(max=len(self) - 1)
        return np.where((self.first[fold, 0] <= ticks) & (ticks <= self.last[fold, 0]), fold, -1)


@dataclass(frozen=True, eq=False)
class Crossed(TestSets):
    """Every fold of one plan with every fold of another: test on both, train on neither."""

    space: Plan
    time: Plan
    #: The pairs that are folds, numbered with time turning fastest, if some have no test rows.
    cells: Array | None = None

    @classmethod
    def occupied(cls, space: Plan, time: Plan, samples: Samples) -> "Crossed":
        places = space.tests.matrix(samples) if len(space) > FEW_FOLDS else None
        masks = (
            [] if places is not None else [space.tests.mask(samples, k) for k in range(len(space))]
        )
        tested = np.empty((len(space), len(time)), dtype=bool)
        for when in range(len(time)):
            now = time.tests.mask(samples, when)
            tested[:, when] = (
                [(mask & now).any() for mask in masks] if places is None else places @ now
            )
        return cls(
            space, time, None if tested.all() or not tested.any() else np.flatnonzero(tested)
        )

    def __len__(self) -> int:
        return len(self.space) * len(self.time) if self.cells is None else len(self.cells)

    def along_axes(self, fold: Any) -> tuple[Any, Any]:
        return divmod(fold if self.cells is None else self.cells[fold], len(self.time))

    @property
    def axes(self) -> tuple[Plan, Plan]:
        return self.space, self.time

    def mask(self, samples: Samples, fold: int) -> Mask:
        where, when = self.along_axes(fold)
        return self.space.tests.mask(samples, where) & self.time.tests.mask(samples, when)

    def withheld(self, samples: Samples, fold: int) -> Mask:
        where, when = self.along_axes(fold)
        return ~(self.space.masks(samples, where)[0] & self.time.masks(samples, when)[0])


@dataclass(frozen=True, eq=False)
class Listed(TestSets):
    """Somebody else's splits, exactly as they were given, faults included."""

    train: tuple[Array, ...]
    test: tuple[Array, ...]

    def __len__(self) -> int:
        return len(self.test)

    def as_given(self, fold: int) -> tuple[Array, Array]:
        return self.train[fold], self.test[fold]

    def mask(self, samples: Samples, fold: int) -> Mask:
        return np.bincount(self.test[fold], minlength=samples.n) > 0

    def withheld(self, samples: Samples, fold: int) -> Mask:
        return np.bincount(self.train[fold], minlength=samples.n) == 0


@dataclass(frozen=True, eq=False)
class Tabled(TestSets):
    """Folds read from a table that says where each row is tested and where it is excluded."""

    tested: Runs
    excluded: Runs

    def __len__(self) -> int:
        return self.tested.n_folds

    @cached_property
    def single_rows(self) -> Array | None:
        ends, folds = (self.tested.first, self.tested.last), np.arange(len(self))
        return self.tested.row if all(np.array_equal(end, folds) for end in ends) else None

    def mask(self, samples: Samples, fold: int) -> Mask:
        return self.tested.mask(fold)

    def withheld(self, samples: Samples, fold: int) -> Mask:
        return self.excluded.mask(fold)

    def first_fold(self, samples: Samples) -> Array:
        return self.tested.first_fold()
