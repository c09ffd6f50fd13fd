"""Conformal prediction: the distribution of a new error, from the errors of held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spatialcv._common import Array


def highest_level(n: int) -> float:
    """A new error exceeds all of n earlier ones once in n + 1 times."""
    return 1 - 1 / (n + 1)


@dataclass(frozen=True, eq=False)
class Conformal:
    """The k-th smallest of n errors has a new one below it with the chance ``k / (n + 1)``.

    n counts distinct rows, as repeats of the folds add errors but no information.

    References:
        Lei et al. (2018), doi:10.1080/01621459.2017.1307116.

    Examples:
        >>> Conformal.of(np.arange(1.0, 40), 39).quantile(np.array([0.05, 0.95])).round(6)
        array([ 2., 38.])
    """

    errors: Array
    chances: Array

    @classmethod
    def of(cls, errors: Array, n: int) -> Self:
        errors = np.sort(errors)
        chances = ((np.arange(len(errors)) + 0.5) / len(errors) * n + 0.5) / (n + 1)
        # The last chance on each side is spread over as far again as the outer tenth reaches.
        low, high = 2 * errors[[0, -1]] - np.quantile(errors, [0.1, 0.9])
        return cls(np.r_[low, errors, high], np.r_[0, chances, 1])

    def quantile(self, chance: Array | float) -> Array:
        return np.asarray(np.interp(chance, self.chances, self.errors))

    def chance_above(self, error: Array) -> Array:
        return 1 - np.interp(error, self.errors, self.chances)
