"""The jackknife over clusters, in one dimension or in two."""

import numpy as np

from spatialcv._common import Array


def jackknife_variance(left_out: Array) -> float:
    """``(g - 1) / g · Σ (θᵢ - mean θ)²``, where θᵢ is a statistic without the i-th of g clusters.

    References:
        Efron and Stein (1981), doi:10.1214/aos/1176345462.

    Examples:
        >>> jackknife_variance(np.array([2.5, 2.0, 1.5]))  # of the mean of 1, 2 and 3
        0.3333333333333333
    """
    return float((len(left_out) - 1) * left_out.var())


def two_way_variance(by_place: float, by_period: float, by_both: float) -> float:
    """``V = V(place) + V(period) - V(place and period)``, and no less than either of the first two.

    What varies from one place and period to the next is in both of those, and must count once.

    References:
        Cameron, Gelbach and Miller (2011), doi:10.1198/jbes.2010.07136.
    """
    return float(np.max([by_place + by_period - by_both, by_place, by_period]))


def satterthwaite_freedom(variances: Array, freedoms: Array) -> float:
    """The degrees of freedom of a sum of variances: ``(Σ V)² / Σ (V² / df)``."""
    if not variances.sum() > 0:
        return float(freedoms.min())
    return float(variances.sum() ** 2 / (variances**2 / freedoms).sum())
