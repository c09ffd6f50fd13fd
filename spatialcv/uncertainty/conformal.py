"""Conformal prediction: the distribution of a new error, from the errors of held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spatialcv._common import Array

_LEVELS, _MOST_KEPT = 31, 2_000
# The standard deviation of the weights as a share of the rows. It is wider with few.
_REACH, _ROWS_IN_REACH = 0.1, 36
_LEAST_WEIGHT = 0.05


def highest_level(n: int) -> float:
    """A new error exceeds all of n earlier ones once in n + 1 times."""
    return 1 - 1 / (n + 1)


@dataclass(frozen=True, eq=False)
class Conformal:
    """The k-th smallest of n errors has a new one below it with the chance ``k / (n + 1)``.

    n counts distinct rows, as repeats of the folds add errors but no information. Errors lean
    differently at low and high predictions, so those at a like rank of the prediction count most.

    References:
        Lei et al. (2018), doi:10.1080/01621459.2017.1307116.

    Examples:
        >>> alike = Conformal.of(np.arange(1.0, 40), np.zeros(39), 39)
        >>> alike.quantile(np.array([0.05, 0.95]), np.zeros(2)).round(6)
        array([ 2., 38.])
    """

    errors: Array
    #: For each level of the rank, the chance of being below each of the errors.
    chances: Array

    @classmethod
    def of(cls, errors: Array, ranks: Array, n: int) -> Self:
        """``ranks`` are those of the errors' predictions, from -1 to 1."""
        order = errors.argsort(kind="stable")
        reach = max(_ROWS_IN_REACH / n, _REACH)
        apart = ((ranks[order] + 1) / 2 - (np.arange(_LEVELS)[:, None] + 0.5) / _LEVELS) / reach
        weights = np.exp(-(apart**2) / 2) + _LEAST_WEIGHT
        weights /= weights.sum(axis=1, keepdims=True)
        in_effect = n / len(errors) / (weights**2).sum(axis=1, keepdims=True)
        chances = ((weights.cumsum(axis=1) - weights / 2) * in_effect + 0.5) / (in_effect + 1)
        kept = np.unique(np.linspace(0, len(errors) - 1, _MOST_KEPT).round().astype(np.intp))
        errors = errors[order][kept]
        # The last chance on each side is spread over as far again as the outer tenth reaches.
        low, high = 2 * errors[[0, -1]] - np.quantile(errors, [0.1, 0.9])
        chances = np.pad(chances[:, kept], [(0, 0), (1, 1)], constant_values=(0, 1))
        return cls(np.r_[low, errors, high], chances)

    def quantile(self, chance: Array | float, ranks: Array) -> Array:
        if np.ndim(chance) == 0:
            return np.array([np.interp(chance, c, self.errors) for c in self.chances])[
                _level(ranks)
            ]
        in_one_line = (self.chances + 2 * np.arange(_LEVELS)[:, None]).ravel()
        return np.interp(chance + 2 * _level(ranks), in_one_line, np.tile(self.errors, _LEVELS))

    def chance_above(self, error: Array, ranks: Array) -> Array:
        position = np.interp(error, self.errors, np.arange(len(self.errors)))
        position += _level(ranks) * len(self.errors)
        return 1 - np.interp(position, np.arange(self.chances.size), self.chances.ravel())


def _level(ranks: Array) -> Array:
    return ((ranks + 1) / 2 * _LEVELS).astype(np.intp).clip(0, _LEVELS - 1)
