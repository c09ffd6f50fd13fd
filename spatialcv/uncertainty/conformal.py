"""Conformal prediction: bounds for a new error, from the errors of held-out rows."""

import numpy as np

from spatialcv._common import Array


def highest_level(n: int) -> float:
    """A new error exceeds all of n earlier ones once in n + 1 times."""
    return 1 - 1 / (n + 1)


def conformal_quantiles(errors: Array, level: float, n: int) -> Array:
    """The two errors that hold a new one with the chance ``level``, with equal tails.

    The k-th smallest of n errors has a new one below it with the chance ``k / (n + 1)``, so each
    end is the ``(n + 1)(1 - level) / 2``-th from its side. n counts distinct rows, as repeats of
    the folds add errors but no information.

    References:
        Lei et al. (2018), doi:10.1080/01621459.2017.1307116.

    Examples:
        >>> conformal_quantiles(np.arange(1.0, 40), 0.9, 39).round(6)
        array([ 2., 38.])
    """
    rank = (n + 1) * (1 - level) / 2
    tail = max(rank - 0.5, 0) / n
    return np.quantile(errors, [tail, 1 - tail], method="hazen")
