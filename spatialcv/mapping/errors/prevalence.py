"""The errors of a prevalence, apart from the sampling noise of the surveys that tested it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit, ndtri, stdtrit

from spatialcv._common import Array
from spatialcv.mapping.errors.base import ErrorModel, Means, Request, Terms
from spatialcv.mapping.errors.shares import beta_columns, check_share
from spatialcv.mapping.signs import Signs, own_doubt
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values
from spatialcv.uncertainty.betabinomial import BetaBinomial, Surveys

_OFFSET = 0.05  # of the rarer side's share, added before log odds, so that zeros are not far out


@dataclass(frozen=True, eq=False)
class PrevalenceErrors(ErrorModel):
    """A beta distribution for the true prevalence, which a survey sees through a binomial one."""

    method = (
        "intervals are for the true prevalence, from a beta-binomial distribution that is "
        "fitted to the out-of-fold counts"
    )

    offset: float
    fitted: BetaBinomial

    @classmethod
    def fit(cls, table: OutOfFold[Values], signs: Signs) -> Self:
        assert table.trials is not None
        n_rows, positives = len(np.unique(table.row)), table.observed * table.trials
        overall = (positives.sum() + 0.5) / (table.trials.sum() + 1)
        offset = _OFFSET * min(overall, 1 - overall)
        inputs = _inputs(table.predictions, signs, offset)
        surveys = Surveys(positives, table.trials, table.fold, n_rows)
        return cls(n_rows, offset, BetaBinomial.fit(*inputs, surveys))

    def check(self, request: Request, of_means: bool = False) -> None:
        super().check(request)
        check_share(request)

    def terms(self, predictions: Values, signs: Signs) -> Terms:
        mean, variance = self.fitted(*_inputs(predictions, signs, self.offset))
        return Terms(predictions.predicted, mean, np.sqrt(variance), variance)

    def standardised(self, table: OutOfFold, terms: Terms) -> Array:
        return (table.observed - terms.middle) / np.sqrt(_with_noise(table, terms))

    def reliability(self, table: OutOfFold, terms: Terms) -> float:
        return float(np.mean(np.sqrt(terms.variance / _with_noise(table, terms))) ** 2)

    def of_means(self, means: Means, request: Request) -> dict[str, Array]:
        # As wide as Student's t at 90%, since the correlation between places is unsure.
        widening = (stdtrit(means.degrees, 0.95) / ndtri(0.95)) ** 2
        columns = beta_columns(means._replace(variance=means.variance * widening), request)
        return columns | {"expected_error": means.expected_error}


def _with_noise(table: OutOfFold, terms: Terms) -> Array:
    """The variance of a survey's observed share."""
    return terms.variance + (terms.middle * (1 - terms.middle) - terms.variance) / table.trials


def _inputs(predictions: Values, signs: Signs, offset: float) -> tuple[Array, list[Array]]:
    shares = np.column_stack([predictions.predicted, signs.forest[:, 0]])
    log_odds = logit((shares + offset) / (1 + 2 * offset))
    gap = np.abs(log_odds[:, 0] - log_odds[:, 1])
    of_size = [predictions.predicted, signs.spread, gap, signs.novelty]
    return log_odds, of_size + own_doubt(predictions)
