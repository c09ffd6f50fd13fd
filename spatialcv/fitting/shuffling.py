"""Predict each fold's test rows again, with one feature at a time taken from other test rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, chunks
from spatialcv.fitting.crossvalidation import CrossValidation
from spatialcv.fitting.fold import fit_fold, naming_failures, on_one_scale, predict_rows
from spatialcv.fitting.models import is_pairwise
from spatialcv.fitting.search import Workload
from spatialcv.rows.frames import as_pandas, in_kind_of

_MOST_SHUFFLES, _ENOUGH_LINES = 5, 50_000  # a long table is steady with fewer shuffles
_VALUES_AT_ONCE = 1 << 22  # rows times features


@dataclass(frozen=True, eq=False)
class Shuffling:
    workload: Workload
    choices: list[int]
    #: The features, as a frame or an array.
    table: Any
    #: Where each fold's lines begin in the out-of-fold table.
    starts: Array
    #: For each shuffle and each line, the tested row whose feature it gets.
    donors: Array

    @classmethod
    def of(cls, validation: CrossValidation) -> Self:
        work, lines = validation.workload, validation.table
        table = as_pandas(work.task.X)
        table = np.asarray(table) if isinstance(table, list) else table
        is_table = isinstance(table, pd.DataFrame | np.ndarray) and table.ndim == 2
        if not is_table or not table.shape[1] or is_pairwise(work.model):
            raise ValueError("importance needs features to shuffle. Pass X as a frame or an array.")
        repeats = len(lines) / len(np.unique(lines.row))
        count = np.ceil(min(_MOST_SHUFFLES / repeats, _ENOUGH_LINES / len(lines)))
        rng = np.random.RandomState(0)
        donors = np.array([rng.permutation(lines.row) for _ in range(int(count))])
        work = replace(work, task=work.task.asking_for(work.metrics[:1]))
        starts = lines.fold.searchsorted(np.arange(lines.n_folds + 1))
        return cls(work, validation.choices, table, starts, donors)

    def in_fold(self, fold: int) -> list[Any]:
        """The predictions as they are, and then those of each feature under each shuffle."""
        work, task = self.workload, self.workload.task
        assert work.outer is not None
        (train, test), where = work.outer[fold], f"fold {fold}"
        params = work.candidates[self.choices[fold]]
        model = fit_fold(task, work.model, train, test[:0], where=where, params=params).model
        donors = self.donors[:, self.starts[fold] : self.starts[fold + 1]]
        with naming_failures(task, train, "model", f"{where} with a shuffled feature", params):
            batches = [predict_rows(task, model, X, rows) for X, rows in self._copies(test, donors)]
            every = batches[0].joined(batches)
            reference = work.reference_rows if work.metrics[0].reads_percentiles else None
            features = partial(task.features_of, train=train, model=model)
            every = on_one_scale(task, model, features, every, train, reference)
        return [every.take(part) for part in chunks(len(every.predicted), len(test))]

    def _copies(self, test: Array, donors: Array) -> Iterator[tuple[Any, Array]]:
        """Copies of the test rows' features, many to a table, as each prediction has a cost."""
        width = self.table.shape[1]
        changes = [(-1, test), *((column, rows) for column in range(width) for rows in donors)]
        for part in chunks(len(changes), max(_VALUES_AT_ONCE // (len(test) * width), 1)):
            sources = [
                np.concatenate(
                    [rows if changed == column else test for changed, rows in changes[part]]
                )
                for column in range(width)
            ]
            yield self._gathered(sources), np.tile(test, len(changes[part]))

    def _gathered(self, sources: list[Array]) -> Any:
        """A table that has each column from rows of its own."""
        if isinstance(self.table, np.ndarray):
            return np.column_stack([self.table[rows, k] for k, rows in enumerate(sources)])
        columns = [
            self.table.iloc[rows, k].reset_index(drop=True) for k, rows in enumerate(sources)
        ]
        return in_kind_of(self.workload.task.X, pd.concat(columns, axis=1))
