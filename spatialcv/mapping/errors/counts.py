"""The errors of counts of cases among people at risk."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaincc, gammaincinv, gammaln

from spatialcv._common import Array
from spatialcv.mapping.errors.base import ErrorModel, Means, Request, Terms, around
from spatialcv.mapping.signs import Signs
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values

_LEAST = 0.1  # of the second forest's count, which stands in for a prediction of none or fewer


@dataclass(frozen=True, eq=False)
class CountErrors(ErrorModel):
    """A count with the mean m has the variance ``m + clumping · m + doubt · m²``.

    The first term is a count's own noise, and the last is the error of the rate. The distribution
    is negative binomial.
    """

    method = (
        "intervals are from a negative binomial distribution that is fitted to the out-of-"
        "fold counts"
    )

    #: The share of the second forest's disagreement that the residuals bear out.
    trust: float
    clumping: float
    doubt: float
    #: The standard deviation of a typical tested count, over its mean.
    typical: float

    @classmethod
    def fit(cls, table: OutOfFold[Values], signs: Signs) -> Self:
        cases = table.observed
        gap = signs.forest[:, 0] - table.predicted
        weighted = gap / (np.abs(table.predicted) + signs.forest[:, 0] + 1)
        trust = float(np.clip(weighted @ table.residual / (weighted @ gap or 1), 0, 1))
        mean = _expected(table.predictions, signs, trust).clip(1e-3 * cases.mean() + 1e-9)

        def misfit(logs: Array) -> float:  # the negative binomial's
            excess = np.exp(logs[0]) + np.exp(logs[1]) * mean
            n, log_odds = mean / excess, np.log1p(excess)
            ways = gammaln(cases + n) - gammaln(n)
            return -np.mean(ways - n * log_odds + cases * (np.log(excess) - log_odds))

        best = minimize(misfit, [-1.0, -2.0], method="Nelder-Mead", bounds=[(-9, 20), (-12, 5)])
        clumping, doubt = np.exp(best.x)
        typical = np.sqrt((1 + clumping) / mean.mean() + doubt)
        n_rows = len(np.unique(table.row))
        # However well the rates fit, their level is known only as well as the total count.
        return cls(n_rows, trust, clumping, max(doubt, typical**2 / n_rows), typical)

    def terms(self, predictions: Values, signs: Signs) -> Terms:
        mean = _expected(predictions, signs, self.trust)
        variance = (1 + self.clumping) * mean + self.doubt * mean**2
        return Terms(predictions.predicted, mean, self.typical * mean, variance)

    def standardised(self, table: OutOfFold, terms: Terms) -> Array:
        return (table.observed - terms.middle) / np.sqrt(terms.variance + 0.01)

    def of_means(self, means: Means, request: Request) -> dict[str, Array]:
        one = means.one_case.clip(1e-150)
        cases = (means.middle / one).clip(1e-9)
        count = _Count.of(cases, (means.variance / one**2 / cases).clip(1))
        # Wherever the second forest leans, the prediction keeps its own noise.
        noise = _Count.of((means.predicted / one).clip(1e-9), 1.0)
        low, high = ([each.quantile(p) for each in (count, noise)] for p in request.tails)
        columns = around(means.predicted, one * np.minimum(*low), one * np.maximum(*high))
        columns["low"] = columns["low"].clip(0)
        columns["expected_error"] = means.expected_error
        if request.threshold is not None:
            columns["probability_above"] = count.chance_above(request.threshold / one)
        return columns


class _Count(NamedTuple):
    """The shifted gamma with a negative binomial's first three moments, which is far quicker."""

    shift: Array
    scale: Array | float
    shape: Array

    @classmethod
    def of(cls, mean: Array, dispersion: Array | float) -> "_Count":
        """``dispersion`` is the variance over the mean."""
        scale = dispersion - 0.5
        shape = mean * dispersion / scale**2
        return cls(mean - shape * scale, scale, shape)

    def quantile(self, chance: float) -> Array:
        return np.round((self.shift + self.scale * gammaincinv(self.shape, chance)).clip(0))

    def chance_above(self, count: Array) -> Array:
        beyond = np.floor(count + 1e-9) + 0.5 - self.shift
        return np.where(count < 0, 1, gammaincc(self.shape, beyond.clip(0) / self.scale))


def _expected(predictions: Values, signs: Signs, trust: float) -> Array:
    predicted, forest = predictions.predicted, signs.forest[:, 0]
    return np.maximum(predicted + trust * (forest - predicted), _LEAST * forest)
