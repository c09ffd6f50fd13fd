"""Predictions of a number: a concentration, a rate or a count."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialcv._common import Array
from spatialcv.predictions.base import Outcome, Predictions
from spatialcv.rows.target import Target


@dataclass(frozen=True, eq=False)
class Values(Predictions):
    def residual(self, observed: Array) -> Array:
        return observed - self.predicted

    def as_numbers(self) -> Array:
        return self.predicted[:, None]

    def columns(self) -> dict[str, Array]:
        return {"predicted": self.predicted}


class Regression(Outcome):
    def observed(self, target: Target) -> Array:
        return target.values

    def as_numbers(self, observed: Array) -> Array:
        return observed[:, None]

    def level(self, numbers: Array) -> Array:
        return numbers[:, 0]

    def ask(self, model: Any, X: Any, exposure: Array | None) -> Values:
        """With an exposure, the model gives rates, and these are counts."""
        values = np.asarray(model.predict(X), dtype=float)
        values = values.reshape(len(values))
        if not np.isfinite(values).all():
            raise ValueError("it predicted NaN or infinity")
        return Values(values if exposure is None else values * exposure)
