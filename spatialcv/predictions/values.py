"""Predictions of a number: a concentration, a rate, a count or a prevalence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from spatialcv._common import Array
from spatialcv.predictions.asking import CENTRAL, classifies, forecast, has_distribution
from spatialcv.predictions.base import Outcome, Predictions
from spatialcv.rows.target import Target


@dataclass(frozen=True, eq=False)
class Values(Predictions):
    PER_ROW = ("predicted", "quantiles", "deviation")

    #: The model's own distribution, if it has one, with a column for each of the ``levels``.
    quantiles: Array | None = None
    levels: tuple[float, ...] = ()
    #: Its standard deviation, if it is normal.
    deviation: Array | None = None

    @property
    def own_interval(self) -> tuple[Array, Array] | None:
        """The central 90% of the model's own distribution."""
        if self.quantiles is None:
            return None
        low, high = (self.quantiles[:, self.levels.index(level)] for level in CENTRAL)
        return low, high

    def residual(self, observed: Array) -> Array:
        return observed - self.predicted

    def as_numbers(self) -> Array:
        return self.predicted[:, None]

    def columns(self) -> dict[str, Array]:
        columns = {"predicted": self.predicted}
        if (interval := self.own_interval) is not None:
            columns["model_low"], columns["model_high"] = interval
        return columns


@dataclass(frozen=True, eq=False)
class Regression(Outcome):
    #: The quantiles to ask of a model that has a distribution.
    levels: tuple[float, ...] = ()

    def observed(self, target: Target) -> Array:
        return target.values

    def as_numbers(self, observed: Array) -> Array:
        return observed[:, None]

    def level(self, numbers: Array) -> Array:
        return numbers[:, 0]

    def for_models(self, models: Sequence[Any]) -> Self:
        return replace(self, levels=CENTRAL if all(map(has_distribution, models)) else ())

    def without_distribution(self) -> Self:
        return replace(self, levels=())

    def ask(self, model: Any, X: Any, exposure: Array | None) -> Values:
        """With an exposure, the model gives rates, and these are counts."""
        values = np.asarray(model.predict(X), dtype=float)
        size = np.ones(len(values)) if exposure is None else exposure
        predicted = _finite(values.reshape(len(values))) * size
        if not self.levels or not has_distribution(model):
            return Values(predicted)
        quantiles, deviation = forecast(model, X, self.levels)
        deviation = None if deviation is None else deviation * size
        return Values(predicted, _finite(quantiles) * size[:, None], self.levels, deviation)


class Prevalence(Regression):
    """The share of those examined who are positive, from a classifier or from a regressor."""

    def ask(self, model: Any, X: Any, exposure: Array | None) -> Values:
        if classifies(model):
            return Values(_finite(np.asarray(model.predict_proba(X), dtype=float)[:, 1]))
        values = super().ask(model, X, None)
        quantiles = None if values.quantiles is None else values.quantiles.clip(0, 1)
        return Values(values.predicted.clip(0, 1), quantiles, values.levels)


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError("it predicted NaN or infinity")
    return values
