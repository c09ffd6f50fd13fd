"""What a metric can be asked, and the kind that is a function of sums over the table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from spatialcv._common import Array
from spatialcv.predictions.table import OutOfFold

#: A value, or NaN and the reason that there is none.
Score: TypeAlias = tuple[float, str]
#: How a metric is bounded, which shapes its interval: a loss from 0, its negative, one less a
#: loss, a share from 0 to 1, or not at all.
Scale: TypeAlias = Literal["loss", "negative loss", "skill", "share", "plain"]


@dataclass(frozen=True)
class Metric(ABC):
    #: Whether its estimate needs every fold's scores on one scale; see ``ranking``.
    reads_percentiles: ClassVar[bool] = False

    name: str
    scale: Scale
    #: The power of the errors' size with which its loss grows.
    degree: int = field(default=2, kw_only=True)
    #: Its best value, if both more and less are worse.
    ideal: float | None = field(default=None, kw_only=True)
    #: What it cannot pass, if its scale is plain.
    limits: tuple[float, float] = field(default=(-np.inf, np.inf), kw_only=True)

    @abstractmethod
    def pooled(self, table: OutOfFold) -> Score:
        """The score of all the lines together."""

    def estimate(self, table: OutOfFold) -> Score:
        """The best estimate of the score of a model that is fitted on all the rows."""
        return self.pooled(table)

    def by_fold(self, table: OutOfFold) -> list[Score]:
        return self.by_part(table, table.fold, table.n_folds)

    def by_part(self, table: OutOfFold, part: Array, n_parts: int) -> list[Score]:
        """The score of each part's lines together."""
        order = np.argsort(part, kind="stable")
        parts = np.split(order, part[order].searchsorted(range(1, n_parts)))
        return [self.pooled(table.take(lines)) for lines in parts]

    def without_each(self, table: OutOfFold, unit: Array) -> Array:
        """The estimate with the lines of each unit left out in turn."""
        return np.array([self.estimate(table.take(unit != k))[0] for k in range(unit.max() + 1)])

    def least_interval(self, table: OutOfFold, level: float) -> tuple[float, float] | None:
        """What the number of rows in each class leaves open, even if all units agree."""
        return None

    def remark(self, table: OutOfFold) -> str:
        """What a reader should know of how the estimate was made."""
        return ""

    def gain(self, value: Any) -> Any:
        """The value with the sign that makes more better."""
        if self.ideal is not None:
            return -abs(value - self.ideal)
        return -value if self.scale == "loss" else value

    def improves(self, value: float, on: float) -> bool:
        """Whether ``value`` is better by more than rounding."""
        return bool(self.gain(value) - self.gain(on) > 1e-10 * abs(on))


@dataclass(frozen=True)
class Summed(Metric):
    """A metric that needs only a few sums, so that folds and units cost one pass together."""

    #: From the table, each line's part and the number of parts, to an array of sums by parts.
    sums: Callable[[OutOfFold, Array, int], Array]
    value: Callable[[Array], Array]
    #: Why it may have no value.
    undefined: str = "the test rows have no weight"

    def _values(self, sums: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.value(sums)
        return np.where(np.isfinite(values), values, np.nan)

    def by_part(self, table: OutOfFold, part: Array, n_parts: int) -> list[Score]:
        values = self._values(self.sums(table, part, n_parts)).tolist()
        return [(value, self.undefined if np.isnan(value) else "") for value in values]

    def pooled(self, table: OutOfFold) -> Score:
        return self.by_part(table, np.zeros(len(table), dtype=np.intp), 1)[0]

    def without_each(self, table: OutOfFold, unit: Array) -> Array:
        sums = self.sums(table, unit, unit.max() + 1)
        return self._values(sums.sum(axis=-1, keepdims=True) - sums)


def weighted_sums(table: OutOfFold, part: Array, n_parts: int, *terms: Array) -> Array:
    """Each part's weight, and its weighted sum of each term."""
    weighted = [table.weight, *(table.weight * term for term in terms)]
    if n_parts == 1:  # many times quicker than counting into one bin
        return np.array([[values.sum()] for values in weighted])
    return np.array([np.bincount(part, values, n_parts) for values in weighted])


def mean_of(sums: Array) -> Array:
    """The weighted mean of the one term that was given to ``weighted_sums``."""
    return sums[1] / sums[0]
