"""How far apart two errors must be to count as independent."""

import numpy as np
from scipy.spatial.distance import pdist

from spatialcv._common import Array

_BINS = 20  # which reach half way across the points
_FADED = 0.2  # the correlation at the range
_FEWEST_PAIRS = 10  # in a bin, to judge its correlation by


def correlation_range(points: Array, values: Array) -> tuple[float, float]:
    """The distance at which the correlogram first falls to 0.2, and the width of its bins.

    The correlogram is ``mean(zᵢ zⱼ) / var(z)`` over the pairs in each bin of distance, where z is
    the values less their mean. The points may be places or times.
    """
    z, distance = values - values.mean(), pdist(points)
    step = distance.max() / (2 * _BINS) or 1.0
    where = (distance / step).astype(np.intp).clip(max=_BINS)
    products = np.outer(z, z)[np.triu_indices(len(z), 1)]
    pairs, sums = (np.bincount(where, terms, _BINS + 1) for terms in (None, products))
    judged = pairs >= _FEWEST_PAIRS
    # A few places give too few pairs to show a correlation.
    faded = (judged & (sums <= _FADED * z.var() * pairs)) if judged[:-1].any() else ~judged
    return step * (faded.argmax() if faded.any() else _BINS), step
