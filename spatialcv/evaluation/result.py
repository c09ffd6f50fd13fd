"""What ``evaluate`` returns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import thin
from spatialcv._progress import shows_progress
from spatialcv.diagnostics.auditing import Audit
from spatialcv.diagnostics.distances import DistanceReport
from spatialcv.diagnostics.evidence import Check, Evidence
from spatialcv.evaluation import printout
from spatialcv.evaluation.fitting import fit_fold
from spatialcv.evaluation.intervals import Jackknife
from spatialcv.evaluation.metric import Metric, Score
from spatialcv.evaluation.search import InnerDesign, InnerFolds, Workload
from spatialcv.evaluation.table import OutOfFold
from spatialcv.evaluation.task import Task
from spatialcv.evaluation.units import divisions
from spatialcv.folds.result import Folds
from spatialcv.rows.frames import column_names

_MOST_IN_SAMPLE = 5_000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Out-of-fold predictions and all that follows from them. Each part is computed when read.

    Attributes:
        folds: The folds that the model was scored on.
    """

    folds: Folds
    #: For each fold, the position of its parameters among the candidates.
    choices: list[int]
    table: OutOfFold
    baseline_table: OutOfFold
    evidence: Evidence
    workload: Workload
    inner_design: InnerDesign | None
    n_jobs: int | None

    @property
    def task(self) -> Task:
        return self.table.task

    @property
    def metrics(self) -> list[Metric]:
        return self.workload.metrics

    @property
    def best_params(self) -> list[dict[str, Any]] | None:
        """For each fold, the parameters that tuning chose. None without a grid."""
        chosen = [dict(self.workload.candidates[choice]) for choice in self.choices]
        return chosen if self.inner_design else None

    @property
    def inner_folds(self) -> Sequence[InnerFolds] | None:
        """For each fold, its inner ``(train, test)`` pairs as positions in X."""
        return self.workload.inner or None

    @cached_property
    def _estimates(self) -> dict[str, Score]:
        return {metric.name: metric.estimate(self.table) for metric in self.metrics}

    @property
    def estimate(self) -> dict[str, float]:
        """For each metric, the best estimate of the score of the model that ``refit`` gives."""
        return {name: value for name, (value, _) in self._estimates.items()}

    @cached_property
    def pooled(self) -> dict[str, float]:
        """Each metric over all the out-of-fold predictions together."""
        return {metric.name: metric.pooled(self.table)[0] for metric in self.metrics}

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The estimate for the baseline: by default, each fold's training mean or class shares."""
        return {metric.name: metric.estimate(self.baseline_table)[0] for metric in self.metrics}

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Every fold's sizes and scores, the baseline's, and a ``note`` on any that is missing."""
        train, test = self.folds.plan.sizes(self.folds.samples)
        table: dict[str, Any] = {"fold": np.arange(len(test)), "n_test": test, "n_train": train}
        table["n_excluded"] = self.folds.samples.n - train - test
        notes: list[list[str]] = [[] for _ in test]
        for metric in self.metrics:
            table[metric.name], reasons = map(list, zip(*metric.by_fold(self.table), strict=True))
            for note, reason in zip(notes, reasons, strict=True):
                note += [f"No {metric.name}: {reason}."] if reason else []
        for metric in self.metrics:
            table[f"baseline_{metric.name}"] = [v for v, _ in metric.by_fold(self.baseline_table)]
        return pd.DataFrame(table | {"note": [" ".join(note) for note in notes]})

    @property
    def mean_scores(self) -> dict[str, float]:
        """Each metric's mean over the folds that gave it; ``summary()`` says how many did."""
        return {metric.name: float(self.scores[metric.name].mean()) for metric in self.metrics}

    def summary(self) -> pd.DataFrame:
        """One row per metric. ``fold_spread`` is a standard deviation, not an interval."""
        rows = {}
        for metric in self.metrics:
            ours, theirs = self.scores[metric.name], self.scores[f"baseline_{metric.name}"]
            rows[metric.name] = {
                "estimate": self.estimate[metric.name],
                "pooled": self.pooled[metric.name],
                "baseline": self.baseline[metric.name],
                "fold_mean": ours.mean(),
                "fold_spread": ours.std(),
                "folds_scored": ours.count(),
                "folds_lost_to_baseline": (metric.gain(ours) < metric.gain(theirs)).sum(),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("metric")

    @cached_property
    def jackknife(self) -> Jackknife:
        return Jackknife(self.table, divisions(self.table, self.folds.plan), self._in_sample)

    def _in_sample(self) -> OutOfFold:
        """Some tested rows, as predicted by a model that was fitted on all the rows."""
        tested = np.unique(self.table.row[thin(len(self.table), _MOST_IN_SAMPLE)])
        # The commonest choice, since tuning again would cost as much as another fold.
        params = self.workload.candidates[np.bincount(self.choices).argmax()]
        task, rows = self.task, np.arange(self.folds.samples.n)
        fit = fit_fold(task, task.model, rows, tested, where="the fit on all rows", params=params)
        return OutOfFold.of(task, [fit])

    @cached_property
    @shows_progress("Finding intervals")
    def intervals(self) -> pd.DataFrame:
        """95% intervals around the estimates: ``low``, ``high``, and the units ``resampled``."""
        ends = [self.jackknife.interval(m, self.estimate[m.name]) for m in self.metrics]
        table = pd.DataFrame(ends, pd.Index(self.estimate, name="metric"), ["low", "high"])
        return table.assign(resampled=self.jackknife.description)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One line per test row and fold, with X's index labels and any geometry.

        The columns are ``row`` (the position), ``fold``, ``observed``, ``predicted``,
        ``residual``, ``repeat``, ``weight`` (for scoring), and any ``group`` and ``time``. Each
        class has its ``probability_`` column. With two classes, the residual is 1 for the positive
        class or else 0, less its probability. With more, it is the probability of the wrong ones.
        """
        return self.table.to_frame()

    @property
    def n_untested(self) -> int:
        """The number of rows that no fold tests, such as the first of a forward split."""
        return int((np.bincount(self.table.row, minlength=self.folds.samples.n) == 0).sum())

    @property
    def features(self) -> list[Any] | None:
        """The columns that reached the model, if X has names."""
        return column_names(self.task.X)

    @property
    def target(self) -> str:
        """The name of y."""
        return self.task.target.name or "the target"

    @property
    def positive_class(self) -> Any:
        """The class that is the event. None for regression, or if nothing said which it is."""
        positive = self.task.positive
        return None if positive is None else self.task.target.classes.tolist()[positive]

    @cached_property
    def audit(self) -> Audit:
        """The leakage audit of these folds, with everything that ``evaluate`` was told."""
        return Audit.of(self.evidence)

    @property
    def overall_status(self) -> str:
        return self.audit.overall_status

    @property
    def checks(self) -> dict[str, Check]:
        return self.audit.checks

    @property
    def distances(self) -> DistanceReport | None:
        """The distance report, if the call or the splitter had a prediction area."""
        return self.evidence.distances

    @shows_progress("Fitting on all rows")
    def refit(self) -> Any:
        """The model for deployment: tuned in the same way, then fitted, on all the rows.

        It takes the columns in ``features``.
        """
        task, rows = self.task, np.arange(self.folds.samples.n)
        inner = [self.inner_design.split(rows, "the rows")] if self.inner_design else []
        (choice,), _ = replace(self.workload, outer=None, inner=inner).run(self.n_jobs)
        params = self.workload.candidates[choice]
        options: Any = {"where": "the refit", "params": params, "keep_model": True}
        return fit_fold(task, task.model, rows, rows[:0], **options).model

    def to_file(self, path: str | os.PathLike[str]) -> None:
        """Write a report for reviewers, as one .html page that needs no network."""
        from spatialcv.viz.report import write_report

        write_report(self, path)

    def remarks(self) -> list[str]:
        """What a reader of the scores should know, in sentences."""
        return printout.remarks(self, {name: why for name, (_, why) in self._estimates.items()})

    def describe(self, every_check: bool = False) -> str:
        """The printout. It lists the audit's failures, or with ``every_check`` the whole audit."""
        return printout.as_text(self, every_check)

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return printout.as_html(self)
