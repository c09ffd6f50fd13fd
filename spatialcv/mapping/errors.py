"""The model of the error: how large it is likely to be, by the signs of each prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spatialcv._common import Array, sample_positions
from spatialcv.mapping.signs import Signs
from spatialcv.predictions.classes import Classes
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values
from spatialcv.uncertainty.conformal import conformal_quantiles, highest_level
from spatialcv.uncertainty.errorsize import ErrorChance, ErrorSize

_MOST_FITTED = 50_000  # lines, far more than its few parameters need


@dataclass(frozen=True, eq=False)
class ErrorModel(ABC):
    #: The distinct rows that it was fitted to.
    n_rows: int

    @abstractmethod
    def columns(self, predictions: Any, signs: Signs, level: float) -> dict[str, Array]:
        """What a map says of each prediction, up to its ``expected_error``."""

    def check_level(self, level: float) -> None:
        most = highest_level(self.n_rows)
        if not 0 < level <= most:
            raise ValueError(
                f"level must be a share above 0, and these tested rows support up to "
                f"{np.floor(most * 1e4) / 1e4:g}; got {level!r}."
            )


def fit_errors(table: OutOfFold, signs: Signs, are_counts: bool) -> ErrorModel:
    lines = sample_positions(len(table), _MOST_FITTED)
    table, signs = table.take(lines), signs.take(lines)
    if isinstance(table.predictions, Classes):
        return ClassErrors.fit(table, signs)
    return ValueErrors.fit(table, signs, are_counts)


@dataclass(frozen=True, eq=False)
class ValueErrors(ErrorModel):
    """``residual = trust · (forest - predicted) + size(signs) · z``, with z as out of fold."""

    #: The share of the second forest's disagreement that the residuals bear out.
    trust: float
    size: ErrorSize
    z: Array
    are_counts: bool

    @classmethod
    def fit(cls, table: OutOfFold[Values], signs: Signs, are_counts: bool) -> Self:
        n_rows, gap = len(np.unique(table.row)), signs.forest[:, 0] - table.predicted
        trust = float(np.clip(gap @ table.residual / (gap @ gap or 1), 0, 1))
        unforeseen, terms = table.residual - trust * gap, _of_values(table.predictions, signs)
        size = ErrorSize.fit(terms, unforeseen, n_rows)
        return cls(n_rows, trust, size, unforeseen / size(terms).clip(1e-300), are_counts)

    def columns(self, predictions: Values, signs: Signs, level: float) -> dict[str, Array]:
        predicted, size = predictions.predicted, self.size(_of_values(predictions, signs))
        shift = self.trust * (signs.forest[:, 0] - predicted)
        below, above = (shift + z * size for z in conformal_quantiles(self.z, level, self.n_rows))
        low = predicted + below.clip(max=0)
        return {
            "predicted": predicted,
            "low": np.maximum(low, predicted.clip(max=0)) if self.are_counts else low,
            "high": predicted + above.clip(min=0),
            "expected_error": np.sqrt(size**2 * np.mean(self.z**2) + shift**2),
        }


def _of_values(predictions: Values, signs: Signs) -> list[Array]:
    predicted = predictions.predicted
    return [predicted, signs.spread, np.abs(signs.forest[:, 0] - predicted), signs.novelty]


@dataclass(frozen=True, eq=False)
class ClassErrors(ErrorModel):
    """The chance that the predicted class is wrong."""

    chance: ErrorChance

    @classmethod
    def fit(cls, table: OutOfFold[Classes], signs: Signs) -> Self:
        n_rows, is_wrong = len(np.unique(table.row)), table.observed != table.predicted
        return cls(n_rows, ErrorChance.fit(_of_classes(table.predictions, signs), is_wrong, n_rows))

    def columns(self, predictions: Classes, signs: Signs, level: float) -> dict[str, Array]:
        # No choice of the likeliest class is worse than a guess.
        guess = 1 - 1 / len(predictions.outcome.classes)
        wrong = self.chance(_of_classes(predictions, signs)).clip(max=guess)
        return predictions.columns() | {"predicted": predictions.predicted, "expected_error": wrong}


def _of_classes(predictions: Classes, signs: Signs) -> list[Array]:
    chances = predictions.as_numbers()
    disagreement = np.linalg.norm(signs.forest - chances, axis=1)
    doubt = 1 - chances.max(axis=1).clip(max=1)
    return [predictions.outcome.level(chances), signs.spread, disagreement, signs.novelty, doubt]
