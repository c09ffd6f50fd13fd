"""``ForwardSelection``: choose features by their score under a design."""

import itertools
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from spatialcv._common import Array, check_count
from spatialcv.estimators.candidates import Candidates, Fitted, Raced
from spatialcv.estimators.leastsquares import LeastSquares
from spatialcv.estimators.wrapper import Wrapper
from spatialcv.fitting.fold import FitError, fit_on_all
from spatialcv.fitting.task import Outer
from spatialcv.metrics.base import Metric
from spatialcv.rows.columns import select
from spatialcv.rows.frames import as_pandas, column_names, columns_as_given
from spatialcv.typing import Coordinates, Estimator, Scorer, Splits, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_FIRST_SETS = 1_000_000


class ForwardSelection(TransformerMixin, Wrapper):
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
        **routed: Any,
    ) -> Self:
        """Choose the features and fit the model. The metadata are as for a splitter."""
        metadata = {"groups": groups, "coordinates": coordinates, "timestamps": timestamps}
        task, context = self._read(X, y, sample_weight, metadata, routed)
        X, outer = task.X, context and context.design
        scoring = self.scoring or (outer and outer.scoring)
        metric, *others = task.read_scoring(scoring, self.estimator)
        if others and scoring is not None:
            raise ValueError("ForwardSelection takes one metric as scoring.")
        splits = self._splits(context, task)
        task = replace(task.asking_for([metric]), outer=Outer(splits))
        search = task, self.estimator, metric, splits, self.pooled
        candidates = LeastSquares.of(*search) or (Fitted if self.exhaustive else Raced)(*search)
        try:
            chosen, self.scores_ = self._search(candidates, metric, X.shape[1])
        except FitError as error:  # callers expect the model's own kind of error
            raise error.__cause__ or error from None

        names = column_names(X)
        self.n_features_in_, self.by_name_ = X.shape[1], names is not None
        self.metric_, self.n_fits_ = metric.name, candidates.n_fits
        self.features_ = list(range(self.n_features_in_)) if names is None else names
        if names is not None and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.selected_ = [self.features_[k] for k in chosen]
        final = replace(task, X=_safe_indexing(X, chosen, axis=1))
        self.estimator_ = fit_on_all(final, self.estimator, "its last fit")
        return self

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
        return self._features(X)

    def _features(self, X: Any) -> Any:
        check_is_fitted(self)
        table = as_pandas(X := self._checked(X, reset=False))
        if self.by_name_ and isinstance(table, pd.DataFrame):
            return columns_as_given(X, pd.DataFrame(select(table, self.selected_, "The selection")))
        if np.shape(table)[1] != self.n_features_in_:
            raise ValueError(
                f"X has {np.shape(table)[1]} features, and had {self.n_features_in_} in fit."
            )
        return _safe_indexing(X, self._positions(), axis=1)

    def _positions(self) -> list[int]:
        return [self.features_.index(name) for name in self.selected_]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The names of the selected features, in the order of choosing."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(self.n_features_in_)])
        if input_features is not None:
            if len(given := np.asarray(input_features)) != len(names):
                raise ValueError(f"input_features should have length equal to {len(names)}.")
            names = given
        return np.array(names, dtype=object)[self._positions()]

    def get_support(self) -> Array:
        """For each feature, whether it was selected."""
        check_is_fitted(self)
        return np.array([name in self.selected_ for name in self.features_])

    def plot(self) -> "Figure":
        """The score after each feature was added."""
        from spatialcv.viz.scores import plot_selection_path

        check_is_fitted(self)
        return plot_selection_path(self)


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
