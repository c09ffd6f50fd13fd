"""The errors of counts of cases among people at risk."""

from dataclasses import dataclass
from typing import Self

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

    clumping: float
    doubt: float
    #: The standard deviation of a typical tested count, over its mean.
    typical: float

    @classmethod
    def fit(cls, table: OutOfFold[Values], signs: Signs) -> Self:
        cases = table.observed
        mean = _expected(table.predictions, signs).clip(1e-3 * cases.mean() + 1e-9)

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
        return cls(n_rows, clumping, max(doubt, typical**2 / n_rows), typical)

    def terms(self, predictions: Values, signs: Signs) -> Terms:
        mean = _expected(predictions, signs)
        variance = (1 + self.clumping) * mean + self.doubt * mean**2
        return Terms(predictions.predicted, mean, self.typical * mean, variance)

    def standardised(self, observed: Array, terms: Terms) -> Array:
        return (observed - terms.middle) / np.sqrt(terms.variance + 0.01)

    def columns(self, predictions: Values, signs: Signs, request: Request) -> dict[str, Array]:
        terms = self.terms(predictions, signs)
        one = np.ones(len(terms.middle))
        return self.of_means(Means(*terms, one_case=one, between_places=0 * one), request)

    def of_means(self, means: Means, request: Request) -> dict[str, Array]:
        one = means.one_case.clip(1e-150)
        cases = (means.middle / one).clip(1e-9)
        # Through the shifted gamma with the same three moments, whose quantiles are far quicker.
        dispersion = (means.variance / one**2 / cases).clip(1)
        scale = dispersion - 0.5
        shape = cases * dispersion / scale**2
        shift = cases - shape * scale
        low, high = (one * np.round(shift + scale * gammaincinv(shape, p)) for p in request.tails)
        columns = around(means.predicted, low, high)
        columns |= {end: columns[end].clip(0) + 0.0 for end in ("low", "high")}
        columns["expected_error"] = np.sqrt(means.variance + (means.middle - means.predicted) ** 2)
        if request.threshold is not None:
            beyond = np.floor(request.threshold / one + 1e-9) + 0.5 - shift
            columns["probability_above"] = gammaincc(shape, beyond.clip(0) / scale)
        return columns


def _expected(predictions: Values, signs: Signs) -> Array:
    return np.maximum(predictions.predicted, _LEAST * signs.forest[:, 0])
