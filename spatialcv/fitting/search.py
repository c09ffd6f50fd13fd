"""Run folds, and search among candidates, by calling ``fit_fold`` again and again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialcv._common import Array, sample_positions
from spatialcv.fitting.fold import FoldFit, fit_fold, table_of
from spatialcv.fitting.inner import InnerFolds
from spatialcv.fitting.running import Runner, runner
from spatialcv.fitting.task import Task
from spatialcv.folds.result import Folds
from spatialcv.metrics.base import Metric, Score
from spatialcv.metrics.scorers import on_the_model

# The rows that put every fold's scores on one scale: fewer for each, if there are many folds.
_REFERENCE_ROWS, _REFERENCE_PREDICTIONS = (200, 2_000), 100_000


def search_score(task: Task, metric: Metric, fits: list[FoldFit], pooled: bool = False) -> Score:
    """The mean over the folds, or their joint estimate if one cannot be scored alone."""
    table = table_of(task, fits)
    if not pooled and min(len(fit.rows) for fit in fits) > 1:
        if not np.isnan(mean := np.mean([value for value, _ in metric.by_fold(table)])):
            return float(mean), ""
    return metric.estimate(table)


@dataclass(frozen=True, eq=False)
class Workload:
    """All that the workers need. Tasks then name folds and candidates by number."""

    task: Task
    model: Any
    #: The estimator to beat.
    baseline: Any
    metrics: list[Metric]
    candidates: list[dict[str, Any]]
    #: None for the final model, which has no fold but all the rows.
    outer: Folds | None
    #: Empty if there is nothing to tune.
    inner: Sequence[InnerFolds]

    def run(self, n_jobs: int | None) -> tuple[list[int], list[Any]]:
        """Each fold's best candidate, and what ``fit_outer`` gives with it."""
        with runner(self, n_jobs) as run:
            best = self._best_candidates(run) if self.inner else [0] * len(self.outer or [None])
            if self.outer is None:
                return best, []
            return best, run("fit_outer", list(enumerate(best)), "Scoring")

    @property
    def reference_rows(self) -> Array:
        """The rows that every fold's model scores, to put their scores on one scale."""
        count = np.clip(_REFERENCE_PREDICTIONS // len(self.outer or [None]), *_REFERENCE_ROWS)
        return sample_positions(self.task.samples.n, int(count))

    def fit_outer(self, fold: int, candidate: int) -> tuple[FoldFit, FoldFit]:
        """The model's fit and the baseline's."""
        assert self.outer is not None
        task, (train, test) = self.task, self.outer[fold]
        options: Any = {"where": f"fold {fold}", "scorers": on_the_model(self.metrics)}
        if any(metric.reads_percentiles for metric in self.metrics):
            options["reference"] = self.reference_rows
        plain = task.asking_for(self.metrics)  # the model's own doubt serves its map as well
        return (
            fit_fold(task, self.model, train, test, params=self.candidates[candidate], **options),
            fit_fold(plain, self.baseline, train, test, is_baseline=True, **options),
        )

    def score_candidate(self, fold: int, candidate: int) -> Score:
        metric = self.metrics[0]
        task = self.task.asking_for([metric])
        options: Any = {"params": self.candidates[candidate], "scorers": on_the_model([metric])}
        fits = [
            fit_fold(
                task, self.model, *split, where=f"inner fold {k} of {self._name(fold)}", **options
            )
            for k, split in enumerate(self.inner[fold])
        ]
        return search_score(task, metric, fits)

    def _best_candidates(self, run: Runner) -> list[int]:
        """For each set of inner folds, the first of the candidates that score best."""
        metric, shape = self.metrics[0], (len(self.inner), len(self.candidates))
        values, reasons = zip(
            *run("score_candidate", list(np.ndindex(shape)), "Tuning"), strict=True
        )
        gains = metric.gain(np.reshape(values, shape))
        for fold in np.flatnonzero(np.isnan(gains).all(axis=1)).tolist():
            raise ValueError(
                f"Cannot tune on {metric.name} in {self._name(fold)}: {reasons[fold * shape[1]]}. "
                "Choose other scoring."
            )
        return np.nanargmax(gains, axis=1).tolist()

    def _name(self, fold: int) -> str:
        return "the refit" if self.outer is None else f"fold {fold}"
