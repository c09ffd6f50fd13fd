"""What ``evaluate`` returns."""

import html
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import counted, readable
from spatialcv.diagnostics.auditing import Audit
from spatialcv.diagnostics.distances import DistanceReport
from spatialcv.diagnostics.evidence import Check, Evidence
from spatialcv.evaluation import intervals
from spatialcv.evaluation.learner import Learner, Predicted
from spatialcv.evaluation.metrics import Metric
from spatialcv.evaluation.nested import InnerFolds, Tuning, Workload
from spatialcv.evaluation.running import runner
from spatialcv.folds.result import Folds


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Out-of-fold predictions and all that follows from them. Each part is computed when read.

    Attributes:
        folds: The folds that the model was scored on.
        best_params: For each fold, the parameters that tuning chose. None without a grid.
        inner_folds: For each fold, its inner ``(train, test)`` pairs as positions in X.
    """

    folds: Folds
    best_params: list[dict[str, Any]] | None
    inner_folds: list[InnerFolds] | None
    learner: Learner
    metrics: list[Metric]
    by_model: list[Predicted]
    by_baseline: list[Predicted]
    evidence: Evidence
    tuning: Tuning | None
    n_jobs: int | None
    #: The name of y.
    target: str

    @cached_property
    def _all(self) -> Predicted:
        return Predicted.joined(self.by_model)

    @cached_property
    def _pooled(self) -> dict[str, tuple[float, str]]:
        return {metric.name: metric(self.learner, self._all) for metric in self.metrics}

    @property
    def pooled(self) -> dict[str, float]:
        """Each metric over all the out-of-fold predictions together."""
        return {name: value for name, (value, _) in self._pooled.items()}

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The same for predicting each fold's training mean, or its class shares."""
        predicted = Predicted.joined(self.by_baseline)
        return {metric.name: metric(self.learner, predicted)[0] for metric in self.metrics}

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Every fold's sizes and scores, the baseline's, and a ``note`` on any that is missing."""
        table = self.folds.summary()[["fold", "n_test", "n_train", "n_excluded"]].copy()
        notes: list[list[str]] = [[] for _ in self.by_model]
        for metric in self.metrics:
            values, reasons = zip(
                *(metric(self.learner, part) for part in self.by_model), strict=True
            )
            table[metric.name] = values
            for note, reason in zip(notes, reasons, strict=True):
                if reason:
                    note.append(f"No {metric.name}: {reason}.")
        for metric in self.metrics:
            table[f"baseline_{metric.name}"] = [
                metric(self.learner, part)[0] for part in self.by_baseline
            ]
        return table.assign(note=[" ".join(note) for note in notes])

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
                "pooled": self.pooled[metric.name],
                "baseline": self.baseline[metric.name],
                "fold_mean": ours.mean(),
                "fold_spread": ours.std(),
                "folds_scored": ours.count(),
                "folds_lost_to_baseline": (metric.gain(ours) < metric.gain(theirs)).sum(),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("metric")

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """95% intervals for the pooled scores, from resampling whole blocks, groups or periods."""
        units = intervals.resampling_units(self.folds, self.evidence.samples)
        return intervals.bootstrap(self.learner, self._all, self.metrics, *units)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One line per test row and fold, with X's index labels and any geometry.

        The columns are ``row`` (the position), ``fold``, ``observed``, ``predicted`` and
        ``residual``. For a classifier that is one less the probability of the true class, and
        each class has its ``probability_`` column; without probabilities it is 1 if wrong.
        """
        rows, values, classes = self._all.rows, self._all.values, self.learner.classes
        fold = np.arange(len(self.folds)).repeat([len(part.rows) for part in self.by_model])
        observed = self.learner.y[rows]
        table = {"row": rows, "fold": fold, "observed": observed, "predicted": values}
        if classes is None:
            table["residual"] = observed - values
        elif (
            self.learner.score_method == "predict_proba"
            and (scores := self._all.scores) is not None
        ):
            table["residual"] = 1 - scores[np.arange(len(rows)), classes.searchsorted(observed)]
            table |= {f"probability_{label}": scores[:, i] for i, label in enumerate(classes)}
        else:
            table["residual"] = (observed != values).astype(float)
        samples = self.evidence.samples
        frame = pd.DataFrame(table, samples.index[rows])
        if samples.coordinates is None:
            return frame
        return geopandas.GeoDataFrame(frame, geometry=samples.coordinates.to_series().array[rows])

    @property
    def n_untested(self) -> int:
        """The number of rows that no fold tests, such as the first of a forward split."""
        return int((np.bincount(self._all.rows, minlength=self.folds.samples.n) == 0).sum())

    @property
    def features(self) -> list[Any] | None:
        """The columns that reached the model, if X has names."""
        return list(self.learner.X.columns) if isinstance(self.learner.X, pd.DataFrame) else None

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

    def refit(self) -> Any:
        """The model for deployment: tuned in the same way, then fitted, on all the rows.

        It takes the columns in ``features``.
        """
        rows, params = np.arange(self.folds.samples.n), {}
        if (tuning := self.tuning) is not None:
            inner = [tuning.split(rows, "the rows")]
            workload = Workload(self.learner, None, self.metrics[0], tuning.candidates, inner)
            with runner(workload, self.n_jobs) as run:
                params = tuning.candidates[workload.best_candidates(run)[0]]
        return self.learner.fit(rows, params)

    def to_file(self, path: str | os.PathLike[str]) -> None:
        """Write a report for reviewers, as one .html page that needs no network."""
        from spatialcv.viz.report import write_report

        write_report(self, path)

    def remarks(self) -> list[str]:
        """What a reader of the scores should know, in sentences."""
        table, first = self.summary(), self.metrics[0].name
        lost, scored = table.loc[first, ["folds_lost_to_baseline", "folds_scored"]].astype(int)
        remarks = [
            f"On {first}, the model lost to the baseline in {lost} of {counted(scored, 'fold')}."
        ]
        for name, count in table["folds_scored"].items():
            if reason := self._pooled[name][1]:
                remarks.append(f"There is no pooled {name}: {reason}.")
            elif count < len(self.folds):
                remarks.append(
                    f"{counted(len(self.folds) - count, 'fold')} could not give {name}; "
                    "see the notes in scores."
                )
        if self.n_untested:
            remarks.append(f"No fold tests {self.n_untested:,} of the rows.")
        return remarks

    def __repr__(self) -> str:
        table = readable(self.summary().reset_index()).to_string(index=False)
        return "\n".join([self.folds.description, table, *self.remarks()])

    def _repr_html_(self) -> str:
        table = readable(self.summary().reset_index()).to_html(index=False, border=0)
        text = (html.escape(line) for line in (self.folds.description, " ".join(self.remarks())))
        return "<p><b>{}</b></p>{table}<p>{}</p>".format(*text, table=table)
