"""Scores of a model's own distribution, such as a kriging variance or a forest's quantiles.

References:
    Gneiting and Raftery (2007), doi:10.1198/016214506000001437.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr

from spatialcv._common import Array
from spatialcv.metrics.base import Metric, Summed, mean_of, weighted_sums
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values

_MISSED = 0.1  # the share that the central 90% should miss
_NONE = "there is no distribution"


def crps(observed: Array, given: Values) -> Array:
    """The continuous ranked probability score, ``∫ (F(x) - [x ≥ y])² dx``.

    That is twice the mean pinball loss over all quantiles, and has a closed form if F is normal.
    """
    assert given.quantiles is not None
    if given.deviation is None:
        beyond = observed[:, None] - given.quantiles
        return 2 * np.mean(beyond * (np.array(given.levels) - (beyond < 0)), axis=1)
    error = observed - given.quantiles.mean(axis=1)
    z = (error / given.deviation.clip(1e-100)).clip(-40, 40)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return error * (2 * ndtr(z) - 1) + given.deviation * (2 * density - 1 / np.sqrt(np.pi))


def _beyond(observed: Array, given: Values) -> Array:
    assert given.own_interval is not None
    return np.abs(observed - observed.clip(*given.own_interval))


def is_covered(observed: Array, given: Values) -> Array:
    return _beyond(observed, given) == 0


def interval_score(observed: Array, given: Values) -> Array:
    """The interval's width, plus 20 times the distance by which it misses."""
    assert given.own_interval is not None
    low, high = given.own_interval
    return high - low + 2 / _MISSED * _beyond(observed, given)


def _sums(
    loss: Callable[[Array, Values], Array], table: OutOfFold[Values], part: Array, n_parts: int
) -> Array:
    if table.predictions.quantiles is None:
        return np.zeros((2, n_parts))
    return weighted_sums(table, part, n_parts, loss(table.observed, table.predictions))


class _OfDistribution(Summed):
    """A metric for which the model must be asked for its quantiles."""


METRICS: list[Metric] = [
    _OfDistribution("crps", "loss", partial(_sums, crps), mean_of, _NONE, degree=1),
    _OfDistribution(
        "coverage", "share", partial(_sums, is_covered), mean_of, _NONE, ideal=1 - _MISSED
    ),
    _OfDistribution(
        "interval_score", "loss", partial(_sums, interval_score), mean_of, _NONE, degree=1
    ),
]


def reads_distribution(metric: Metric) -> bool:
    return isinstance(metric, _OfDistribution)
