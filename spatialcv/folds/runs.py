"""For each row, the folds in which it has some role, held as runs of consecutive folds.

That takes room in proportion to the rows that are tested or excluded, and less where a row keeps
its role from one fold to the next, as it does along time.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spatialcv._common import Array, Mask, arg

MAX_RUNS = 100_000_000
_MOST_INDEXED = 50_000_000  # pairs of a row and a fold


@dataclass(frozen=True, eq=False)
class Runs:
    """Row ``row[i]`` has the role in the folds from ``first[i]`` to ``last[i]``. Sorted by row."""

    n_rows: int
    n_folds: int
    row: Array
    first: Array
    last: Array

    @classmethod
    def of_masks(cls, masks: Iterable[Mask], n_rows: int) -> "Runs":
        """From one mask of rows for each fold."""
        changes, before, total = [], np.zeros(n_rows, dtype=bool), 0
        for mask in masks:
            changes.append(np.flatnonzero(mask != before).astype(np.int32))
            before, total = mask, total + len(changes[-1])
            check_run_count(total // 2)
        changes.append(np.flatnonzero(before).astype(np.int32))
        return cls._of_changes(rows_by_fold(changes, n_rows))

    @classmethod
    def of_matrix(cls, matrix: sparse.csr_array) -> "Runs":
        """From a boolean matrix of folds by rows."""
        nothing = sparse.csr_array((1, matrix.shape[1]), dtype=bool)
        now, before = (
            sparse.vstack(pair, "csr") for pair in ((matrix, nothing), (nothing, matrix))
        )
        return cls._of_changes(now != before)

    @classmethod
    def _of_changes(cls, changes: sparse.csr_array) -> "Runs":
        """A row takes the role at its first change, leaves it at its second, and so on."""
        by_row = changes.tocsc()
        n_folds, n_rows = changes.shape[0] - 1, changes.shape[1]
        row = np.arange(n_rows, dtype=np.int32).repeat(np.diff(by_row.indptr) // 2)
        return cls(n_rows, n_folds, row, by_row.indices[::2], by_row.indices[1::2] - 1)

    def mask(self, fold: int) -> Mask:
        """The rows that have the role in one fold."""
        mask = np.zeros(self.n_rows, dtype=bool)
        if (index := self.matrix) is None:
            mask[self.row[(self.first <= fold) & (fold <= self.last)]] = True
        else:
            mask[index.indices[index.indptr[fold] : index.indptr[fold + 1]]] = True
        return mask

    @cached_property
    def matrix(self) -> sparse.csr_array | None:
        """The boolean matrix of folds by rows, unless the runs are so long that it is huge."""
        lengths = self.last.astype(np.int64) - self.first + 1
        if lengths.sum() > _MOST_INDEXED:
            return None
        folds = np.arange(lengths.sum()) - (lengths.cumsum() - lengths - self.first).repeat(lengths)
        entries = np.ones(len(folds), dtype=bool), (folds, self.row.repeat(lengths))
        return sparse.csr_array(entries, shape=(self.n_folds, self.n_rows))

    def counts(self) -> Array:
        """How many rows have the role in each fold."""
        begun, ended = (np.bincount(f, minlength=self.n_folds) for f in (self.first, self.last))
        return begun.cumsum() - ended.cumsum() + ended

    def first_fold(self) -> Array:
        """The first fold in which each row has the role, or -1."""
        first = np.full(self.n_rows, -1)
        first[self.row[::-1]] = self.first[::-1]
        return first

    def are_in_order(self) -> bool:
        """Whether each run lies within the folds, and after the one before it in its row."""
        inside = (self.first >= 0) & (self.first <= self.last) & (self.last < self.n_folds)
        follows = (self.row[1:] > self.row[:-1]) | (self.first[1:] > self.last[:-1])
        return bool(inside.all() and follows.all())


def rows_by_fold(rows: list[Array], n_rows: int) -> sparse.csr_array:
    """A boolean matrix of folds by rows, from the positions of each fold's rows."""
    starts = np.cumsum([0, *map(len, rows)])
    entries = np.ones(starts[-1], dtype=bool), np.concatenate(rows), starts
    return sparse.csr_array(entries, shape=(len(rows), n_rows))


def check_run_count(count: float) -> None:
    if count > MAX_RUNS:
        raise ValueError(
            f"These folds exclude rows more than {MAX_RUNS:,} times, which is too many to list. "
            f"Make fewer folds or use a smaller buffer, or save with {arg('rows=False')}."
        )
