"""What the model of the error is asked, whatever is predicted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from spatialcv._common import Array, arg
from spatialcv.mapping.signs import Signs
from spatialcv.predictions.table import OutOfFold
from spatialcv.uncertainty.conformal import highest_level

# Samples say little of how errors are shared between places, so that part of a variance is unsure.
_DEGREES = 4


class Request(NamedTuple):
    """The share that intervals should hold, and any value whose exceedance is wanted."""

    level: float
    threshold: float | None = None

    @property
    def tails(self) -> tuple[float, float]:
        return (1 - self.level) / 2, (1 + self.level) / 2


class Terms(NamedTuple):
    """What each row brings to a mean."""

    predicted: Array
    #: The prediction, with the part of its error that could be foreseen.
    middle: Array
    #: The standard deviation by which its error is tied to those of other rows.
    spread: Array
    variance: Array
    #: The chances that it is exactly 0 and exactly 1, if many values are.
    at_zero: Any = 0.0
    at_one: Any = 0.0


class Means(NamedTuple):
    """The weighted means of the terms over each group, and what else its interval takes."""

    predicted: Array
    middle: Array
    spread: Array
    #: That of the mean's error, and not the mean of the variances.
    variance: Array
    at_zero: Array
    at_one: Array
    #: For a rate, what one more case would add to it.
    one_case: Array
    #: The share of the variance that comes from pairs of different places.
    between_places: Array

    @classmethod
    def of_each(cls, terms: Terms) -> "Means":
        """Every row as a group of its own."""
        return cls(*terms, np.ones(len(terms.middle)), np.zeros(len(terms.middle)))

    @property
    def degrees(self) -> Array:
        """The degrees of freedom of each variance."""
        return _DEGREES / self.between_places.clip(0.01, 1)

    @property
    def expected_error(self) -> Array:
        """The root mean square error of the prediction, with the part that was foreseen."""
        return np.sqrt(self.variance + (self.middle - self.predicted) ** 2)


@dataclass(frozen=True, eq=False)
class ErrorModel(ABC):
    #: How it works, to follow "For maps," in a methods section.
    method: ClassVar[str]

    #: The distinct rows that it was fitted to.
    n_rows: int

    def columns(self, predictions: Any, signs: Signs, request: Request) -> dict[str, Array]:
        """What a map says of each prediction, up to its ``expected_error``."""
        return self.of_means(Means.of_each(self.terms(predictions, signs)), request)

    @abstractmethod
    def terms(self, predictions: Any, signs: Signs) -> Terms:
        """What each prediction brings to a mean."""

    @abstractmethod
    def standardised(self, table: OutOfFold, terms: Terms) -> Array:
        """The errors that were not foreseen, each over its own standard deviation."""

    @abstractmethod
    def of_means(self, means: Means, request: Request) -> dict[str, Array]:
        """The columns for means of several predictions."""

    def reliability(self, table: OutOfFold, terms: Terms) -> float:
        """The share of those errors' variance that the map has too, and is no noise of testing."""
        return 1.0

    def check(self, request: Request, of_means: bool = False) -> None:
        most, (level, threshold) = highest_level(self.n_rows), request
        if not isinstance(level, Real) or not 0 < level <= most:
            raise ValueError(
                f"level must be a share above 0, and these tested rows support up to "
                f"{np.floor(most * 1e4) / 1e4:g}; got {level!r}."
            )
        if threshold is not None and not (isinstance(threshold, Real) and np.isfinite(threshold)):
            raise ValueError(f"{arg('threshold')} must be one number; got {threshold!r}.")


def around(predicted: Array, low: Array, high: Array) -> dict[str, Array]:
    """The interval, stretched where it would miss the prediction itself."""
    return {
        "predicted": predicted,
        "low": np.minimum(low, predicted),
        "high": np.maximum(high, predicted),
    }
