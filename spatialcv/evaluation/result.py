"""What ``evaluate`` returns."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spatialcv._common import sample_positions
from spatialcv._progress import shows_progress
from spatialcv.diagnostics.auditing import Audit
from spatialcv.diagnostics.autocorrelation import Autocorrelation
from spatialcv.diagnostics.distances import DistanceReport
from spatialcv.diagnostics.evidence import Check, Evidence
from spatialcv.evaluation import printout
from spatialcv.evaluation.breakdown import scores_by
from spatialcv.evaluation.calibration import Calibration
from spatialcv.evaluation.fitting import FoldFit, fit_fold, predict_rows
from spatialcv.evaluation.intervals import Jackknife
from spatialcv.evaluation.metric import Metric, Score
from spatialcv.evaluation.search import InnerDesign, InnerFolds, Workload
from spatialcv.evaluation.table import OutOfFold
from spatialcv.evaluation.task import Task
from spatialcv.evaluation.units import divisions
from spatialcv.folds.result import Folds
from spatialcv.rows.frames import column_names
from spatialcv.typing import Columns, FilePath, Moment, Rasters, Table

if TYPE_CHECKING:
    from spatialcv.mapping.area import AreaFit
    from spatialcv.mapping.predictor import Predictor
    from spatialcv.mapping.profile import ErrorProfile

_MOST_IN_SAMPLE = 5_000  # rows, plenty to tell how much a model overfits


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Out-of-fold predictions and all that follows from them. Each part is computed when read.

    Attributes:
        folds: The folds that the model was scored on.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets, evaluate
        >>> plots, cells = datasets.simulate_landscape()
        >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
        >>> list(result.intervals.index)
        ['rmse', 'mae', 'r2']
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
    #: For each fold, what a selection inside the model chose, and among what.
    selections: list[tuple[list[Any], list[Any]]]
    _models: dict[int, Any] = field(default_factory=dict, init=False)

    @property
    def task(self) -> Task:
        return self.table.task

    @property
    def metrics(self) -> list[Metric]:
        return self.workload.metrics

    def metric(self, name: str) -> Metric:
        return next(metric for metric in self.metrics if metric.name == name)

    @property
    def selection_frequency(self) -> pd.Series | None:
        """For each feature, the share of the folds whose ``ForwardSelection`` chose it."""
        if not self.selections:
            return None
        counts = Counter({name: 0 for _, names in self.selections for name in names})
        counts.update(name for chosen, _ in self.selections for name in chosen)
        return pd.Series(dict(counts.most_common()), name="share") / len(self.selections)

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
    def predictor(self) -> "Predictor":
        from spatialcv.mapping.predictor import Predictor

        return Predictor(self.table, self.folds, self.refit)

    @cached_property
    @shows_progress("Carrying the errors to the area")
    def area_fit(self) -> "AreaFit | None":
        if self.evidence.prediction_area is None:
            return None
        from spatialcv.mapping.area import fit_area

        return fit_area(self.predictor, self.evidence.prediction_area)

    @cached_property
    def weighted_tables(self) -> tuple[OutOfFold, OutOfFold]:
        """The model's table and the baseline's, weighted to resemble the prediction area."""
        if self.area_fit is None or (weights := self.area_fit.weights) is None:
            return self.table, self.baseline_table
        return replace(self.table, emphasis=weights), replace(self.baseline_table, emphasis=weights)

    @cached_property
    def _estimates(self) -> dict[str, Score]:
        return {metric.name: metric.estimate(self.weighted_tables[0]) for metric in self.metrics}

    @property
    def estimate(self) -> dict[str, float]:
        """For each metric, the best estimate of the score of the model that ``refit`` gives.

        If the prediction area holds the model's features, it is the score over that area.
        """
        return {name: value for name, (value, _) in self._estimates.items()}

    @cached_property
    def pooled(self) -> dict[str, float]:
        """Each metric over all the out-of-fold predictions together."""
        return {metric.name: metric.pooled(self.table)[0] for metric in self.metrics}

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The estimate for the baseline: by default, each fold's training mean or class shares."""
        return {metric.name: metric.estimate(self.weighted_tables[1])[0] for metric in self.metrics}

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

    def scores_by(self, by: Columns) -> pd.DataFrame:
        """The pooled scores of each kind of row, such as each season, region or station.

        Args:
            by: A column of X, a list of columns, or a label for each row of X.

        Returns:
            A frame indexed by the labels, with ``n_test``, each metric and the baseline's.
        """
        return scores_by(self.metrics, self.table, self.baseline_table, by)

    def calibration(self) -> Calibration:
        """Observed against predicted, with a ``slope``, an ``intercept`` and ``plot()``."""
        return Calibration.of(self.table)

    def residual_autocorrelation(self) -> Autocorrelation:
        """Moran's I of the residuals, with its ``p_value`` and a correlogram with ``plot()``.

        Residuals at one location are averaged first. A high value means that the model misses
        something that varies smoothly, which a covariate or a ``SpatialLag`` might supply.
        """
        locations = self.task.samples.need("coordinates", "residual_autocorrelation")
        return Autocorrelation.of(locations, self.table.row, self.table.residual)

    @cached_property
    def diagnostics(self) -> tuple[Calibration | None, Autocorrelation | None]:
        """Each of the two above, if these rows and this model have it."""
        line = moran = None
        with suppress(ValueError):
            line = self.calibration()
        with suppress(ValueError):
            moran = self.residual_autocorrelation()
        return line, moran

    @cached_property
    def jackknife(self) -> Jackknife:
        units = divisions(self.table, self.folds.plan)
        far = None if self.distances is None else self.distances.prediction_to_sample
        return Jackknife(self.weighted_tables[0], units, self._in_sample, far)

    def _in_sample(self) -> OutOfFold:
        """Some tested rows, as predicted by a model that was fitted on all the rows."""
        tested = np.unique(self.table.row[sample_positions(len(self.table), _MOST_IN_SAMPLE)])
        task = self.task
        # With tuning, the commonest choice will do, as tuning again costs as much as a fold.
        model = self._fit_on_all(int(np.bincount(self.choices).argmax()))
        features = task.features_of(tested, np.arange(task.samples.n), model)
        return OutOfFold.of(task, [FoldFit(tested, *predict_rows(task, model, features, tested))])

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

    def refit(self) -> Any:
        """The model for deployment: tuned in the same way, then fitted, on all the rows.

        It takes the columns in ``features``. It is fitted once, and ``predict`` uses it too.
        """
        return self._fit_on_all(self._final_choice)

    @cached_property
    def _final_choice(self) -> int:
        if self.inner_design is None:
            return 0
        inner = [self.inner_design.split(np.arange(self.folds.samples.n), "the rows")]
        return replace(self.workload, outer=None, inner=inner).run(self.n_jobs)[0][0]

    @shows_progress("Fitting on all rows")
    def _fit_on_all(self, choice: int) -> Any:
        if choice not in self._models:
            task, rows = self.task, np.arange(self.folds.samples.n)
            options: Any = {"params": self.workload.candidates[choice], "keep_model": True}
            fit = fit_fold(task, task.model, rows, rows[:0], where="the refit", **options)
            self._models[choice] = fit.model
        return self._models[choice]

    @shows_progress("Predicting")
    def predict(
        self, new: Table, level: float = 0.9, *, timestamps: Moment | Columns | None = None
    ) -> Any:
        """Predict new rows with the refitted model, and say how far each may be trusted.

        Args:
            new: Rows with the model's features. Those that are coordinates may come from geometry.
                They also need the column of any exposure, and for a ``SpatialLag`` their locations
                and times, in the form that the samples had them.
            level: The share of the true values that the intervals should hold.
            timestamps: For a lag from the same time: one time, one for each row, or a column name.

        Returns:
            A frame of the same kind, with the index and geometry of ``new``. ``predicted`` lies
            between ``low`` and ``high``, and ``expected_error`` is the root mean square error of
            such predictions. ``dissimilarity`` and ``inside`` are as in ``area_of_applicability``.
            A classifier has a ``probability_`` column for each class in place of the interval, and
            its ``expected_error`` is the chance that the class is wrong. A row with a gap in a
            feature that had none in training is not predicted.

        Examples:
            >>> from sklearn.linear_model import Ridge
            >>> from spatialcv import SpatialBlockCV, datasets, evaluate
            >>> plots, cells = datasets.simulate_landscape()
            >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
            >>> list(result.predict(cells))[:6]
            ['predicted', 'low', 'high', 'expected_error', 'dissimilarity', 'inside']
        """
        return self.predictor.predict(new, level, timestamps)

    def predict_raster(
        self,
        rasters: Rasters,
        path: FilePath,
        level: float = 0.9,
        *,
        timestamp: Moment | None = None,
        n_jobs: int | None = None,
    ) -> None:
        """Write the columns of ``predict`` for every cell, as the named bands of a GeoTIFF.

        Args:
            rasters: A path, a list of paths, or a dict of names and paths. Bands are matched to
                features by name, and features that are coordinates are the cells' own. Rasters on
                other grids are warped to that of the first.
            path: The .tif file to write.
            level: The share of the true values that the intervals should hold.
            timestamp: For a lag from the same time, the time to map.
            n_jobs: Threads to use. By default, as many as ``evaluate`` was given.
        """
        from spatialcv.mapping.writing import write_predictions

        write_predictions(self.predictor, rasters, path, level, timestamp, n_jobs or self.n_jobs)

    def error_profile(self) -> "ErrorProfile":
        """The error against the prediction, the distance to training and the dissimilarity."""
        from spatialcv.mapping.profile import ErrorProfile

        return ErrorProfile.of(self.predictor, self.area_fit.seen if self.area_fit else None)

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
