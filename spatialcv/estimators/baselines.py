"""Models that read no feature, which one that does should beat."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from spatialcv._common import Array
from spatialcv.estimators.interpolating import InverseDistance
from spatialcv.fitting.context import ReadsContext
from spatialcv.rows.samples import length

NEIGHBOURS, POWER = 8, 2


def _with_errors(centre: Array, errors: Array, weights: Array | None, levels: Any) -> Array:
    """The centre, or its quantiles if new errors are like those of the training rows."""
    if levels is None:
        return centre
    return centre[:, None] + np.quantile(errors, levels, weights=weights, method="inverted_cdf")


class TrainingMean(RegressorMixin, BaseEstimator):
    """The training mean, with the training values as its distribution."""

    reads_features = False

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None) -> Self:
        self.mean_ = np.average(y, weights=sample_weight)
        self.errors_, self.weights_ = y - self.mean_, sample_weight
        return self

    def predict(self, X: Any, quantiles: Any = None) -> Array:
        return _with_errors(np.full(length(X), self.mean_), self.errors_, self.weights_, quantiles)


class Interpolation(ReadsContext):
    """Inverse-distance weighting of the training rows, which is exact at their own locations.

    With ``same_time``, it takes those of a row's own time, or all if none has that time.
    """

    __metadata_request__fit: ClassVar = ReadsContext.REQUESTS
    reads_features = False

    def __init__(self, same_time: bool = False) -> None:
        self.same_time = same_time

    def _learn(self, X: Any, values: Array, weights: Array | None, routed: dict[str, Any]) -> None:
        context = self._context_in_fit(X, routed)
        assert context is not None  # it runs within evaluate alone
        self.samples_ = replace(context.as_samples(), groups=None)
        self.values_, self.weights_ = values, np.ones(length(X)) if weights is None else weights
        self.mean_ = np.average(values, axis=1, weights=self.weights_)

    def _at(self, X: Any = None) -> Array:
        """At the rows of X, or else at each training row from the other locations."""
        context = None if X is None else self._context_after_fit(X)
        rows = self.samples_ if context is None else context.as_samples()
        found, waiting = np.tile(self.mean_, (rows.n, 1)), np.arange(rows.n)
        for same_time in dict.fromkeys([self.same_time, False]):
            settings = self.values_, self.weights_, NEIGHBOURS, POWER, same_time
            surface = InverseDistance.of(self.samples_, *settings)[0]
            places, place = surface.place(rows.take(waiting))
            values = surface.from_others(places)
            if context is not None:
                same = surface.known_at(places)
                values[same >= 0] = surface.values.T[same[same >= 0]]
            is_found = ~np.isnan(values[place, 0])
            found[waiting[is_found]] = values[place[is_found]]
            if not len(waiting := waiting[~is_found]):
                break
        return found


class InterpolatedValues(RegressorMixin, Interpolation):
    """Its distribution is that of its errors when each training location is left out."""

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None, **routed: Any) -> Self:
        self._learn(X, y[None], sample_weight, routed)
        return self

    def predict(self, X: Any, quantiles: Any = None) -> Array:
        centre = self._at(X)[:, 0]
        errors = centre if quantiles is None else self.values_[0] - self._at()[:, 0]
        return _with_errors(centre, errors, self.weights_, quantiles)


class InterpolatedClasses(ClassifierMixin, Interpolation):
    """The training shares count as one more neighbour, so that no class is ruled out."""

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None, **routed: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._learn(X, np.eye(len(self.classes_))[:, codes], sample_weight, routed)
        return self

    def predict_proba(self, X: Any) -> Array:
        return (NEIGHBOURS * self._at(X) + self.mean_) / (NEIGHBOURS + 1)

    def predict(self, X: Any) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
