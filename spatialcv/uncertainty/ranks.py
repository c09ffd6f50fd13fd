"""Where new values stand among earlier ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spatialcv._common import Array

_KNOTS = 256  # enough for a distribution function that is smooth to the eye


@dataclass(frozen=True, eq=False)
class Ranks:
    """The empirical distribution function F of some values, as ``2 F - 1``, from -1 to 1."""

    knots: Array
    ranks: Array

    @classmethod
    def of(cls, values: Array) -> Self:
        quantiles = np.quantile(values, np.linspace(0, 1, _KNOTS))
        knots, counts = np.unique(quantiles, return_counts=True)
        return cls(knots, (2 * counts.cumsum() - counts) / _KNOTS - 1)

    def __call__(self, values: Array) -> Array:
        return np.interp(values, self.knots, self.ranks)


def placements(scores: Array, reference: Array) -> Array:
    """The share of the ``reference`` scores that lie below each score.

    These are the placement values whose mean, for cases among non-cases, is the area under the ROC
    curve. Scores beyond the reference keep their order, outside 0 to 1.

    Examples:
        >>> placements(np.array([3.0, 5.0]), np.array([1.0, 2.0, 3.0, 4.0]))
        array([0.5 , 1.75])
    """
    levels, counts = np.unique(reference, return_counts=True)
    below = np.interp(scores, levels, (counts.cumsum() - counts) / counts.sum())
    return below + (scores - scores.clip(levels[0], levels[-1]))
