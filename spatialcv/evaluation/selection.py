"""``ForwardSelection``: choose features by their score under a design."""

import itertools
import math
import numbers
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from spatialcv._common import Array, check_count
from spatialcv.evaluation import task as tasks
from spatialcv.evaluation.candidates import Candidates, Fitted, Raced
from spatialcv.evaluation.fitting import fit_fold
from spatialcv.evaluation.handover import FitsItsOwnSteps
from spatialcv.evaluation.leastsquares import LeastSquares
from spatialcv.evaluation.metric import Metric
from spatialcv.evaluation.metrics import read_scoring
from spatialcv.evaluation.search import InnerDesign
from spatialcv.rows.columns import select
from spatialcv.rows.context import RowContext, context_of, presenting
from spatialcv.rows.features import feature_table
from spatialcv.rows.frames import as_pandas, column_names, columns_as_given
from spatialcv.rows.samples import Samples
from spatialcv.splitters.adapters import as_folds, read_for
from spatialcv.splitters.forward import TimeSeriesSplit
from spatialcv.splitters.grouped import GroupKFold
from spatialcv.splitters.rows import KFold, StratifiedKFold
from spatialcv.splitters.spatial import SpatialBlockCV
from spatialcv.typing import Coordinates, Estimator, Scorer, Splits, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_FIRST_SETS = 1_000_000


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class ForwardSelection(FitsItsOwnSteps, MetaEstimatorMixin, BaseEstimator):
    """Add the feature that most improves the cross-validated score, until none does.

    Under spatial folds, this drops features that only tell the training places apart (Meyer et al.
    2018, doi:10.1016/j.envsoft.2017.12.001). It is an estimator, so ``evaluate`` repeats the choice
    inside every fold, and the score is that of selecting and fitting together.

    Args:
        estimator: The model. Least squares and ridge are scored without being refitted.
        cv: A splitter, a number of folds, or fixed splits. By default, the design of the evaluation
            that this is part of. Outside one, five folds of blocks, groups, times or else rows.
        scoring: One metric, as for ``evaluate``. By default RMSE, or ROC AUC for a classifier.
        min_features: Choose at least this many.
        exhaustive: Score every candidate in every fold, and start from the best of all sets of
            ``min_features``, as CAST's ``ffs`` does. By default, those that trail drop out.
        pooled: Score the folds' predictions together, in place of averaging the folds' scores.

    Attributes:
        selected_: The features' names, or else their positions, in the order of choosing.
        scores_: The score of the first ``min_features``, and then the score after each addition.
        estimator_: The model, fitted on the selected features in that order.
        n_fits_: How many times the search fitted the model.

    Raises:
        ValueError: When fitting, if there are fewer features than ``min_features``.

    Examples:
        >>> from sklearn.linear_model import LinearRegression
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, _ = datasets.simulate_landscape(sampling="random")
        >>> X, y = plots[["f0", "f1", "f2", "geometry"]], plots["outcome"]
        >>> search = ForwardSelection(LinearRegression(), cv=SpatialBlockCV()).fit(X, y)
        >>> len(search.selected_) == len(search.scores_) > 1
        True
    """

    __metadata_request__fit: ClassVar = {"coordinates": True, "timestamps": True, "groups": True}

    def __init__(
        self,
        estimator: Estimator,
        *,
        cv: Splits | int | None = None,
        scoring: Scorer | None = None,
        min_features: int = 1,
        exhaustive: bool = False,
        pooled: bool = False,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.min_features = min_features
        self.exhaustive = exhaustive
        self.pooled = pooled

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        coordinates: Coordinates | None = None,
        timestamps: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Choose the features and fit the model. The metadata are as for a splitter."""
        metadata = {"groups": groups, "coordinates": coordinates, "timestamps": timestamps}
        context = context_of(X)
        if context.design is None:
            context = RowContext.of_all(read_for(self.cv, X, y, **metadata))
            table = columns_as_given(X, feature_table(context.samples))
        else:
            table = X
        task = self._task(
            np.asarray(table) if isinstance(table, list) else table, y, context, sample_weight
        )
        scoring = self.scoring or (context.design and context.design.scoring)
        metric, *others = read_scoring(scoring, task)
        if others and scoring is not None:
            raise ValueError("ForwardSelection takes one metric as scoring.")
        splits = self._splits(context, task)
        task = replace(task, outer=tasks.Outer(splits, None, None))
        candidates = LeastSquares.of(task, metric, splits, self.pooled) or (
            Fitted if self.exhaustive else Raced
        )(task, metric, splits, self.pooled)
        chosen, scores = self._search(candidates, metric, task.X.shape[1])

        names = column_names(task.X)
        self.n_features_in_, self.metric_, self.n_fits_ = (
            task.X.shape[1],
            metric.name,
            candidates.n_fits,
        )
        self.features_ = list(range(self.n_features_in_)) if names is None else names
        self.selected_, self.scores_ = [self.features_[k] for k in chosen], scores
        self.by_name_, rows = names is not None, np.arange(task.samples.n)
        final = replace(task, X=_safe_indexing(task.X, chosen, axis=1))
        fit = fit_fold(final, self.estimator, rows, rows[:0], where="its last fit", keep_model=True)
        self.estimator_ = fit.model
        return self

    def _task(self, X: Any, y: Any, context: RowContext, sample_weight: Any) -> tasks.Task:
        if len(getattr(X, "shape", ())) != 2:
            raise ValueError("ForwardSelection needs X as a table, with a column for each feature.")
        classifier = tasks.classifies(tasks.usable(self.estimator, "estimator"))
        samples = context.samples if context.design is None else context.samples.take(context.rows)
        target = (samples if context.design is None else Samples.read(X, y)).need("target")
        samples = replace(samples, target=(target := target.for_model(classifier)))
        weights = tasks.read_weights("sample_weight", sample_weight, samples)
        positive = context.design and context.design.positive_class
        return tasks.Task(
            self.estimator,
            None,
            X,
            samples,
            weights,
            weights,
            target.positive_class(positive) if classifier else None,
            tasks.shared_responses([self.estimator], len(target.classes)) if classifier else (),
        )

    def _splits(self, context: RowContext, task: tasks.Task) -> Any:
        if context.design is not None:
            design = InnerDesign.of(
                self.cv, context.design.folds, context.samples, "ForwardSelection's cv"
            )
            return design.split(context.rows, "the training rows").folds
        samples, cv = task.samples, 5 if self.cv is None else self.cv
        if isinstance(cv, numbers.Integral):
            kinds = {
                "coordinates": SpatialBlockCV,
                "groups": GroupKFold,
                "timestamps": TimeSeriesSplit,
            }
            kind = next(
                (k for name, k in kinds.items() if getattr(samples, name) is not None), None
            )
            by_rows = KFold if task.classes is None else StratifiedKFold
            cv = kind(int(cv)) if kind else by_rows(int(cv), shuffle=True)
        return as_folds(cv, samples)

    def _search(
        self, candidates: Candidates, metric: Metric, count: int
    ) -> tuple[list[int], list[float]]:
        least = check_count("min_features", self.min_features, 1)
        if least > count:
            raise ValueError(f"min_features is {least}, but X has only {count} features.")
        chosen: list[int] = []
        scores: list[float] = []
        if self.exhaustive:
            chosen, score = _best_first_set(candidates, metric, count, least)
            scores = [score]
        while rest := [k for k in range(count) if k not in chosen]:
            feature, score = candidates.best_addition(chosen, rest)
            if len(chosen) >= least and not metric.improves(score, scores[-1]):
                break
            chosen = [*chosen, feature]
            scores += [score] if len(chosen) >= least else []
        return chosen, scores

    def transform(self, X: Table) -> Any:
        """The selected features, in the order of choosing."""
        check_is_fitted(self)
        table = as_pandas(X)
        if self.by_name_ and isinstance(table, pd.DataFrame):
            return columns_as_given(X, pd.DataFrame(select(table, self.selected_, "The selection")))
        if np.shape(table)[1] != self.n_features_in_:
            raise ValueError(
                f"X has {np.shape(table)[1]} features, and had {self.n_features_in_} in fit."
            )
        positions = [self.features_.index(name) for name in self.selected_]
        return _safe_indexing(np.asarray(X) if isinstance(X, list) else X, positions, axis=1)

    def _ask(self, method: str, X: Any, *more: Any, **options: Any) -> Any:
        features = self.transform(X)
        context = context_of(X) if tasks.reads_context(self.estimator_) else None
        with presenting(features, context) as features:
            return getattr(self.estimator_, method)(features, *more, **options)

    def predict(self, X: Table) -> Array:
        """The fitted model's predictions. X has all the features, or the selected ones by name."""
        return self._ask("predict", X)

    @_inner_has("predict_proba")
    def predict_proba(self, X: Table) -> Array:
        """The fitted model's probabilities."""
        return self._ask("predict_proba", X)

    @_inner_has("decision_function")
    def decision_function(self, X: Table) -> Array:
        """The fitted model's decision function."""
        return self._ask("decision_function", X)

    @_inner_has("score")
    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The fitted model's own score."""
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._ask("score", X, y, **weighting)

    @property
    def classes_(self) -> Array:
        """The fitted model's classes."""
        return self.estimator_.classes_

    def get_support(self) -> Array:
        """For each feature, whether it was selected."""
        check_is_fitted(self)
        return np.array([name in self.selected_ for name in self.features_])

    def plot(self) -> "Figure":
        """The score after each feature was added."""
        from spatialcv.viz.scores import plot_selection_path

        check_is_fitted(self)
        return plot_selection_path(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.estimator_type, tags.target_tags = inner.estimator_type, inner.target_tags
            tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
            tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags


def _best_first_set(
    candidates: Candidates, metric: Metric, count: int, size: int
) -> tuple[list[int], float]:
    if math.comb(count, size) > MAX_FIRST_SETS:
        raise ValueError(
            f"There are {math.comb(count, size):,} sets of {size} features, and the limit is "
            f"{MAX_FIRST_SETS:,}. Lower min_features, or leave exhaustive out."
        )
    best: tuple[list[int], float] | None = None
    for start in itertools.combinations(range(count - 1), size - 1):
        later = list(range(max(start, default=-1) + 1, count))
        feature, score = candidates.best_addition(list(start), later)
        if best is None or metric.improves(score, best[1]):
            best = [*start, feature], score
    assert best is not None
    return best
