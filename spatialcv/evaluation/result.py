"""What ``evaluate`` returns."""

import copy
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import check_choice
from spatialcv._progress import shows_progress
from spatialcv.auditing.checks import Audit
from spatialcv.auditing.evidence import Check
from spatialcv.diagnostics.autocorrelation import Autocorrelation
from spatialcv.diagnostics.distances import DistanceReport
from spatialcv.evaluation import breakdown, printout, remarks
from spatialcv.evaluation.averaged import scores_of_means
from spatialcv.evaluation.estimates import Estimates
from spatialcv.evaluation.importance import Importance, importance_of
from spatialcv.evaluation.remedy import passing_design
from spatialcv.evaluation.setup import Setup
from spatialcv.evaluation.study import Study
from spatialcv.fitting.crossvalidation import CrossValidation
from spatialcv.fitting.inner import InnerFolds
from spatialcv.folds.result import Folds
from spatialcv.mapping.area import AreaCorrection
from spatialcv.mapping.building import MapBuilder
from spatialcv.mapping.errors.base import Request
from spatialcv.mapping.means import predict_mean
from spatialcv.mapping.profile import ErrorProfile, profile_errors
from spatialcv.mapping.rasters import predict_raster
from spatialcv.mapping.zones import predict_zones
from spatialcv.metrics.calibration import Calibration, calibration_of
from spatialcv.metrics.scorecard import Scorecard
from spatialcv.rows.frames import column_names
from spatialcv.splitters.base import Splitter
from spatialcv.typing import Columns, FilePath, Moment, Rasters, Table


class Evaluation:
    """A table of out-of-fold predictions, and all that follows from it.

    It has its own copy of the model, the rows and the prediction area, so nothing that you do to
    those, or to the tables that it gives you, can change it. Costly parts are computed when they
    are first read.

    Attributes:
        estimate: The headline score for each metric, with its ``intervals``.
        predictions: The table itself.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets, evaluate
        >>> plots, cells = datasets.simulate_landscape()
        >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
        >>> list(result.intervals.index)
        ['rmse', 'mae', 'r2']
    """

    def __init__(self, study: Study, validation: CrossValidation) -> None:
        self._study, self._validation = study, validation
        self._estimates = Estimates(study, validation)
        metrics, table = validation.workload.metrics, validation.table
        self._card = Scorecard(metrics, table, validation.baseline_table, study.folds)

    @property
    def folds(self) -> Folds:
        """The folds that the model was scored on."""
        return self._study.folds

    @cached_property
    def setup(self) -> Setup:
        """The record of what was run: the model, its grid, the baseline and the weights."""
        return Setup.of(self._study, self._validation)

    @property
    def features(self) -> list[Any] | None:
        """The columns that reached the model, if X has names."""
        return column_names(self._study.task.X)

    @property
    def target(self) -> str:
        """The name of y."""
        return self._study.task.target.name or "the target"

    @property
    def positive_class(self) -> Any:
        """The class that is the event. None for regression, or if nothing said which it is."""
        positive = getattr(self._study.task.outcome, "positive", None)
        return None if positive is None else self._study.task.target.classes.tolist()[positive]

    @property
    def estimate(self) -> dict[str, float]:
        """For each metric, the best estimate of the score of the model that ``refit`` gives.

        If the prediction area holds the model's features, it is the score over that area.
        """
        return {name: value for name, (value, _) in self._estimates.scores.items()}

    @property
    def intervals(self) -> pd.DataFrame:
        """95% intervals around the estimates: ``low``, ``high``, and the units ``resampled``."""
        return self._estimates.intervals.copy()

    def why_no_interval(self, metric: str) -> str:
        """The reason that this metric has no interval. Empty if it has one."""
        return self._estimates.why_no_interval(metric)

    def interval_method(self, metric: str) -> list[str]:
        """The steps that made this metric's interval, in words. Empty if it has none."""
        chosen = next(each for each in self._card.metrics if each.name == metric)
        return [] if self.why_no_interval(metric) else self._estimates.jackknife.steps(chosen)

    @property
    def pooled(self) -> dict[str, float]:
        """Each metric over all the out-of-fold predictions together."""
        return dict(self._card.pooled)

    @property
    def baseline(self) -> dict[str, float]:
        """The estimate for the baseline: by default, each fold's training mean or class shares."""
        return dict(self._estimates.baseline)

    @property
    def area(self) -> AreaCorrection | None:
        """Whether the estimate is corrected for the prediction area. None if there is no area."""
        return self._study.area

    def versus(self, other: "Evaluation | None" = None, metric: str | None = None) -> pd.DataFrame:
        """This model's estimates less another's, with 95% intervals for the paired differences.

        Args:
            other: A result on the same rows and folds. By default, the baseline.
            metric: One metric's name. By default, all that both have.

        Returns:
            By metric: the ``difference``, its ``low`` and ``high``, the ``lead`` (which is positive
            if this model is the better) and ``is_clear``, whether that is beyond chance.
        """
        if other is not None and not isinstance(other, Evaluation):
            raise ValueError(
                "versus takes what evaluate returned. To score two models, use compare."
            )
        theirs = None if other is None else other._estimates
        if theirs is not None:
            self._estimates.check_paired(theirs)
        shared = {m.name: m for m in self._card.metrics if m.name in (other or self).pooled}
        if not shared:
            raise ValueError(
                "The two results have no metric in common. Give both the same scoring."
            )
        if metric is not None:
            check_choice("metric", metric, shared)
            shared = {metric: shared[metric]}
        rows = {name: self._estimates.difference(each, theirs) for name, each in shared.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("metric")

    @property
    def scores(self) -> pd.DataFrame:
        """Every fold's sizes and scores, the baseline's, and a ``note`` on any that is missing."""
        return self._card.by_fold.copy()

    @property
    def mean_scores(self) -> dict[str, float]:
        """Each metric's mean over the folds that gave it; ``summary()`` says how many did."""
        return {name: float(self._card.by_fold[name].mean()) for name in self.pooled}

    def summary(self) -> pd.DataFrame:
        """One row per metric. ``fold_spread`` is a standard deviation, not an interval."""
        scores = {"estimate": self.estimate, "pooled": self.pooled, "baseline": self.baseline}
        over_folds = {metric.name: self._card.over_folds(metric) for metric in self._card.metrics}
        table = pd.DataFrame(scores).join(pd.DataFrame.from_dict(over_folds, orient="index"))
        return table.rename_axis("metric")

    def scores_by(self, by: Columns) -> pd.DataFrame:
        """The pooled scores of each kind of row, such as each season, region or station.

        Args:
            by: A column of X, a list of columns, or a label for each row of X.

        Returns:
            A frame indexed by the labels, with ``n_test``, each metric and the baseline's.
        """
        return self._card.by_label(self._study.task.samples, by)

    def errors_by_place(self) -> pd.DataFrame:
        """For each tested location: a ``row``, any ``group``, and the ``rmse`` and ``bias``."""
        return breakdown.errors_by_place(self._card.table, self._study.task.samples)

    def errors_over_time(self) -> pd.DataFrame:
        """The ``rmse`` and ``bias`` of each hour, day, month or year, as suits the rows' span."""
        return breakdown.errors_over_time(self._card.table, self._study.task.samples)

    def confusion(self) -> pd.DataFrame:
        """The tested rows by observed and predicted class. Each counts once over all repeats."""
        return breakdown.confusion(self._card.table)

    def scores_of_means(self, by: Columns) -> dict[str, float]:
        """The scores of means, at the scale at which the map will be used.

        The observed values and the out-of-fold predictions are each averaged within groups, and
        every group then counts once. Counts give rates, and two classes the share of the event.

        Args:
            by: A column of X, a list of columns, or a label for each row of X; or the side of
                squares, such as ``"50 km"``.

        Examples:
            >>> from sklearn.linear_model import Ridge
            >>> from spatialcv import SpatialBlockCV, datasets, evaluate
            >>> plots, cells = datasets.simulate_landscape()
            >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
            >>> result.scores_of_means("25%")["rmse"] < result.pooled["rmse"]
            True
        """
        return scores_of_means(self._study.task, self._card, by)

    @property
    def predictions(self) -> pd.DataFrame:
        """One line per test row and fold, with X's index labels and any geometry.

        The columns are ``row`` (the position), ``fold``, ``observed``, ``predicted``,
        ``residual``, ``repeat``, and any ``group`` and ``time``. ``pooled`` counts each line by its
        ``weight``, and ``estimate`` by that times its ``area_weight``. Each class has its
        ``probability_`` column. With two classes, the residual is 1 for the positive class or else
        0, less its probability. With more, it is the probability of the wrong ones.
        A model with a distribution has its own central 90% in ``model_low`` and ``model_high``.
        With ``trials``, ``observed`` is the share of them that was positive.
        """
        return self._predictions[self._card.is_tested].copy()

    @property
    def background_predictions(self) -> pd.DataFrame:
        """The same for the background, if the folds test presences alone. Otherwise it is empty."""
        return self._predictions[~self._card.is_tested].copy()

    @cached_property
    def _predictions(self) -> pd.DataFrame:
        folds = self._study.scored_folds
        repeats = np.broadcast_to(folds.plan.repeat_of(np.arange(len(folds))), len(folds))
        return self._estimates.table.to_frame(self._study.task.samples, repeats)

    @property
    def n_untested(self) -> int:
        """The number of rows that no fold tests, such as the first of a forward split."""
        return self._card.n_untested

    def calibration(self) -> Calibration:
        """Observed against predicted, with a ``slope``, an ``intercept`` and ``plot()``."""
        return calibration_of(self._card.table, self._study.task.target.name or "y")

    def residual_autocorrelation(self) -> Autocorrelation:
        """Moran's I of the residuals, with its ``p_value`` and a correlogram with ``plot()``.

        Residuals at one location are averaged first. A high value means that the model misses
        something that varies smoothly, which a covariate or a ``SpatialLag`` might supply.
        """
        locations = self._study.task.samples.need("coordinates", "residual_autocorrelation")
        return Autocorrelation.of(locations, self._card.table.row, self._card.table.residual)

    @cached_property
    def diagnostics(self) -> tuple[Calibration | None, Autocorrelation | None]:
        """Each of the two above, if these rows and this model have it."""
        line = moran = None
        with suppress(ValueError):
            line = self.calibration()
        with suppress(ValueError):
            moran = self.residual_autocorrelation()
        return line, moran

    @property
    def audit(self) -> Audit:
        """The leakage audit of these folds, with everything that ``evaluate`` was told."""
        return Audit(dict(self._study.audit.checks))

    @cached_property
    def passing_design(self) -> Splitter | None:
        """A splitter whose folds of these rows pass the audit, if one is found.

        Pass it as ``cv`` in the same call. No design can mend a feature that gives the target away.
        """
        return passing_design(self._study.evidence)

    @property
    def overall_status(self) -> str:
        """The worst status that the audit found."""
        return self.audit.overall_status

    @property
    def checks(self) -> dict[str, Check]:
        """The audit's checks, by name."""
        return self.audit.checks

    @property
    def distances(self) -> DistanceReport | None:
        """The distance report, if the call or the splitter had a prediction area."""
        return self._study.evidence.distances

    @property
    def best_params(self) -> list[dict[str, Any]] | None:
        """For each fold, the parameters that tuning chose. None without a grid."""
        if self._validation.inner_design is None:
            return None
        choices = self._validation.choices[: len(self.folds)]
        return [dict(self.setup.candidates[choice]) for choice in choices]

    @property
    def inner_folds(self) -> Sequence[InnerFolds] | None:
        """For each fold, its inner ``(train, test)`` pairs as positions in X."""
        return self._validation.workload.inner or None

    @property
    def selection_frequency(self) -> pd.Series | None:
        """For each feature, the share of the folds whose ``ForwardSelection`` chose it."""
        if not (selections := self._validation.selections):
            return None
        counts = Counter({name: 0 for _, names in selections for name in names})
        counts.update(name for chosen, _ in selections for name in chosen)
        return pd.Series(dict(counts.most_common()), name="share") / len(selections)

    def importance(self) -> Importance:
        """How much the first metric worsens when each feature is shuffled among the test rows.

        Each fold's model is fitted again. Lines are weighted as they are for ``estimate``.

        Returns:
            A frame by feature, the most important first, with ``importance`` and its 95% interval
            from ``low`` to ``high``. Its ``plot()`` draws them.

        Examples:
            >>> from sklearn.linear_model import Ridge
            >>> from spatialcv import SpatialBlockCV, datasets, evaluate
            >>> plots, _ = datasets.simulate_landscape(sampling="random")
            >>> cv = SpatialBlockCV()
            >>> list(evaluate(Ridge(), plots, "outcome", features=["f0", "f1"], cv=cv).importance())
            ['importance', 'low', 'high']
        """
        return self._importance.copy()

    @cached_property
    def _importance(self) -> Importance:
        return importance_of(self._estimates)

    def refit(self) -> Any:
        """The model for deployment: tuned in the same way, then fitted, on all the rows.

        It takes the columns in ``features``. It is fitted once, and maps use a copy of it.
        """
        return self._users_copy

    @cached_property
    def _users_copy(self) -> Any:
        return copy.deepcopy(self._validation.final_model)

    @cached_property
    def _map(self) -> MapBuilder:
        return MapBuilder(self._study.groundwork, self._validation)

    @shows_progress("Predicting")
    def predict(
        self,
        new: Table,
        level: float = 0.9,
        *,
        timestamps: Moment | Columns | None = None,
        threshold: float | None = None,
    ) -> Any:
        """Predict new rows with the refitted model, and say how far each may be trusted.

        Args:
            new: Rows with the model's features. Those that are coordinates may come from geometry.
                They also need the column of any exposure, and for a ``SpatialLag`` their locations
                and times, in the form that the samples had them.
            level: The share of the true values that the intervals should hold.
            timestamps: For a lag from the same time: one time, one for each row, or a column name.
            threshold: Adds ``probability_above``, the chance that the true value exceeds this.

        Returns:
            A frame of the same kind, with the index and geometry of ``new``. ``low`` and ``high``
            bound the true value, and ``expected_error`` is the root mean square error of such
            predictions. ``dissimilarity`` and ``inside`` are as in ``area_of_applicability``.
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
        return self._map.model.predict(new, Request(level, threshold), timestamps)

    def predict_raster(
        self,
        rasters: Rasters,
        path: FilePath | None = None,
        level: float = 0.9,
        *,
        timestamp: Moment | Sequence[Moment] | slice | None = None,
        threshold: float | None = None,
        bands: Sequence[str] | None = None,
        scenario: bool = False,
        n_jobs: int | None = None,
    ) -> Any:
        """The columns of ``predict`` for every cell of the first raster, at every step of time.

        Each cell equals ``predict`` of what ``add_covariates`` gives at its centre.

        Args:
            rasters: As for ``add_covariates``. Bands are matched to features by name, and features
                that are coordinates are the cells' own.
            path: A .tif, .nc or .zarr to write. A GeoTIFF holds one time.
            level: The share of the true values that the intervals should hold.
            timestamp: One time, a list, or a slice with both ends included. By default, every step
                of the cubes, or every time of a lag from the same time.
            threshold: As for ``predict``.
            bands: Which of the columns to give. ``["predicted"]`` alone is much the quickest.
            scenario: Allow rasters that differ from the features at the samples.
            n_jobs: Threads to use, by default as many as ``evaluate`` was given. If there is a
                Dask client, its workers predict instead, unless this is 1.

        Returns:
            With no ``path``, an xarray ``Dataset`` that is computed when it is read.

        Raises:
            ValueError: If the rasters lack a feature, or grossly disagree with it at the samples.

        Examples:
            >>> from sklearn.linear_model import Ridge
            >>> from spatialcv import SpatialBlockCV, add_covariates, evaluate, read_samples
            >>> raster = "data/germany_covariates.tif"
            >>> rows = add_covariates(read_samples("data/no2_germany_rural.csv"), raster)
            >>> result = evaluate(Ridge(), rows, "NO2", features=["elevation"], cv=SpatialBlockCV())
            >>> result.predict_raster(raster)["high"].dims
            ('y', 'x')
        """
        return predict_raster(
            self._map,
            rasters,
            path,
            request=Request(level, threshold),
            timestamp=timestamp,
            bands=bands,
            scenario=scenario,
            n_jobs=n_jobs or self._validation.n_jobs,
        )

    @shows_progress("Predicting")
    def predict_mean(
        self,
        new: Table,
        by: Columns,
        level: float = 0.9,
        *,
        weights: Columns | None = None,
        timestamps: Moment | Columns | None = None,
        threshold: float | None = None,
    ) -> Any:
        """The mean prediction for each group of new rows, with an interval for its true mean.

        Args:
            new: As for ``predict``, with the rows' locations.
            by: A column of ``new``, a list of columns, or a label for each row.
            level: The share of the true means that the intervals should hold.
            weights: A column or a number for each row, such as its population.
            timestamps: The rows' times. By default, the column that the samples had them in.
            threshold: Adds ``probability_above``, the chance that the true mean exceeds this.

        Returns:
            A frame indexed by the labels, with ``predicted``, ``low``, ``high`` and
            ``expected_error``. With an exposure they are rates, and for two classes the share of
            the event. ``share_inside`` is the share of the weight in the area of applicability.
            The mean is of ``n_predicted`` rows, and ``n_missing`` more lack a feature or a weight.

        Examples:
            >>> from sklearn.linear_model import Ridge
            >>> from spatialcv import SpatialBlockCV, datasets, evaluate
            >>> plots, cells = datasets.simulate_landscape()
            >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
            >>> list(result.predict_mean(cells, cells["f1"] > 0))[:5]
            ['predicted', 'low', 'high', 'expected_error', 'share_inside']
        """
        return predict_mean(self._map, new, by, Request(level, threshold), weights, timestamps)

    def predict_zones(
        self,
        zones: Table | FilePath,
        rasters: Rasters,
        level: float = 0.9,
        *,
        weights: str | None = None,
        start: Moment | Columns | None = None,
        end: Moment | Columns | None = None,
        threshold: float | None = None,
        scenario: bool = False,
    ) -> Any:
        """The map's mean over each district or at each home, with an interval for the true mean.

        Args:
            zones: A GeoDataFrame or a file, in any CRS. A polygon has the cells whose centres it
                holds. A point, or a polygon too small for any, has the cell under it.
            rasters: As for ``predict_raster``.
            level: The share of the true means that the intervals should hold.
            weights: The name of a band, such as population. By default, each cell's area.
            start: The first time of the period, or a column of ``zones`` that gives each its own.
                By default, the first step of the rasters.
            end: The last time, likewise. It is included.
            threshold: Adds ``probability_above``, the chance that the true mean exceeds this.
            scenario: Allow rasters that differ from the features at the samples.

        Returns:
            The zones with the columns of ``predict_mean``, which count cells times steps.

        Examples:
            >>> from sklearn.linear_model import Ridge
            >>> from spatialcv import SpatialBlockCV, add_covariates, evaluate, read_samples
            >>> raster = "data/germany_covariates.tif"
            >>> rows = add_covariates(read_samples("data/no2_germany_rural.csv"), raster)
            >>> result = evaluate(Ridge(), rows, "NO2", features=["elevation"], cv=SpatialBlockCV())
            >>> homes = result.predict_zones(rows.geometry[:3], raster)
            >>> bool((homes["low"] < homes["high"]).all())
            True
        """
        return predict_zones(
            self._map,
            zones,
            rasters,
            Request(level, threshold),
            weights=weights,
            start=start,
            end=end,
            scenario=scenario,
        )

    def error_profile(self) -> ErrorProfile:
        """The error against the prediction, the distance to training and the dissimilarity."""
        sample = self._study.area_sample
        return profile_errors(self._map, None if sample is None else sample.rows)

    def to_file(
        self,
        path: FilePath,
        *,
        columns: Sequence[str] = (),
        scores_by: Columns | None = None,
        importance: bool = False,
    ) -> None:
        """Write a report for reviewers, as one .html page that needs no network.

        Args:
            path: An .html file.
            columns: Columns of X that name the places, beside any groups.
            scores_by: Add a table of ``scores_by`` these labels.
            importance: Add the features' ``importance()``.
        """
        from spatialcv.viz.report import write_report

        write_report(self, path, columns, scores_by, importance)

    def remarks(self) -> list[str]:
        """What a reader of the scores should know, in sentences."""
        estimates = self._estimates
        return remarks.on_the_area(estimates) + remarks.on_the_scores(estimates, self._card)

    def describe(self, every_check: bool = False) -> str:
        """The printout. It lists the audit's failures, or with ``every_check`` the whole audit."""
        return printout.as_text(self, every_check)

    def __getstate__(self) -> dict[str, Any]:
        # An unseeded model would come out differently in each process that fitted it.
        _ = self._validation.final_model
        return vars(self)

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return printout.as_html(self)
