"""One model, fitted in every fold: its out-of-fold table, and its fit on all the rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import config_context

from spatialcv._common import sample_positions
from spatialcv._progress import shows_progress
from spatialcv.fitting.fold import FoldFit, fit_on_all, predict_rows, table_of
from spatialcv.fitting.inner import InnerDesign
from spatialcv.fitting.search import Workload
from spatialcv.predictions.table import OutOfFold

_MOST_IN_SAMPLE = 5_000  # rows, plenty to tell how much a model overfits


@dataclass(frozen=True, eq=False)
class CrossValidation:
    workload: Workload
    #: How the training sets were split for tuning, if there was any.
    inner_design: InnerDesign | None
    n_jobs: int | None
    #: For each fold, the position of its parameters among the candidates.
    choices: list[int]
    table: OutOfFold
    baseline_table: OutOfFold
    #: For each fold, what a selection inside the model chose, and among what.
    selections: list[tuple[list[Any], list[Any]]]
    _fitted: dict[int, Any] = field(default_factory=dict, init=False)

    @classmethod
    def run(cls, workload: Workload, inner_design: InnerDesign | None, n_jobs: int | None) -> Self:
        choices, pairs = workload.run(n_jobs)
        ours, theirs = ([pair[k] for pair in pairs] for k in (0, 1))
        tables = table_of(workload.task, ours), table_of(workload.task, theirs)
        selections = [fit.selection for fit in ours if fit.selection]
        return cls(workload, inner_design, n_jobs, choices, *tables, selections)

    @cached_property
    def final_model(self) -> Any:
        """The model tuned in the same way, and then fitted, on all the rows."""
        if self.inner_design is None:
            return self._fit_on_all(0)
        inner = self.inner_design.split(np.arange(self.workload.task.samples.n), "the rows")
        choices, _ = replace(self.workload, outer=None, inner=[inner]).run(self.n_jobs)
        return self._fit_on_all(choices[0])

    def in_sample(self) -> OutOfFold:
        """Some tested rows, as predicted by a model that was fitted on all the rows."""
        task = self.workload.task
        task = replace(task, outcome=task.outcome.without_distribution())
        tested = np.unique(self.table.row[sample_positions(len(self.table), _MOST_IN_SAMPLE)])
        # With tuning, the commonest choice will do, as tuning again costs as much as a fold.
        model = self._fit_on_all(int(np.bincount(self.choices).argmax()))
        features = task.features_of(tested, np.arange(task.samples.n), model)
        with config_context(**task.config):
            predictions = predict_rows(task, model, features, tested)
        return table_of(task, [FoldFit(tested, predictions, {})])

    @shows_progress("Fitting on all rows")
    def _fit_on_all(self, choice: int) -> Any:
        if choice not in self._fitted:
            work = self.workload
            params = work.candidates[choice]
            self._fitted[choice] = fit_on_all(work.task, work.model, "the refit", params)
        return self._fitted[choice]
