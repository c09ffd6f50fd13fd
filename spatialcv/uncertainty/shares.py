"""Intervals for scores that are shares, which few events leave very unsure."""

import numpy as np

from spatialcv._common import Array

_DRAWS = 2_000  # place the ends of a 95% interval to a twentieth of a standard deviation


def wilson_interval(share: float, n: float, quantile: float) -> tuple[float, float]:
    """``(p + t²/2n ± t √(p(1 - p)/n + t²/4n²)) / (1 + t²/n)``, for a share p of n rows.

    References:
        Wilson (1927), doi:10.1080/01621459.1927.10502953.

    Examples:
        >>> np.round(wilson_interval(0.0, 10, 1.96), 2)
        array([0.  , 0.28])
    """
    pull = quantile**2 / n
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max((centre - half) / (1 + pull), 0), min((centre + half) / (1 + pull), 1)


def hanley_mcneil_variance(auc: float, n_cases: float, n_others: float) -> float:
    """The variance of an area A under the ROC curve, if the scores are exponential.

    ``(A(1 - A) + (m - 1)(A/(2 - A) - A²) + (n - 1)(2A²/(1 + A) - A²)) / mn``, for m cases and n
    others.

    References:
        Hanley and McNeil (1982), doi:10.1148/radiology.143.1.7063747.
    """
    among_cases = (n_cases - 1) * (auc / (2 - auc) - auc**2)
    among_others = (n_others - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    return (auc * (1 - auc) + among_cases + among_others) / (n_cases * n_others)


def dirichlet_draws(counts: Array) -> Array:
    """Tables that could have given these counts, a line for each: every cell is ``Gamma(count)``.

    Their shares are Dirichlet. With a half added to the counts, that is the posterior under
    Jeffreys' prior, in which a count of 0 is no certainty.
    """
    return np.random.RandomState(0).gamma(counts, size=(_DRAWS, len(counts)))
