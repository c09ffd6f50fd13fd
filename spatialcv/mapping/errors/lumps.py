"""The errors of values that are often exactly 0, as rainfall is, or exactly 1, as cover can be."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, betaincinv, gammainc, gammaincinv

from spatialcv._common import Array
from spatialcv.mapping.errors.base import ErrorModel, Means, Request, Terms, around
from spatialcv.mapping.errors.values import ValueErrors
from spatialcv.mapping.signs import Signs
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values
from spatialcv.uncertainty.errorsize import ErrorChance

_LEAST_SHARE = 0.1  # of the rows at a limit; fewer hardly move a 90% interval
_FEWEST_BETWEEN = 20  # rows


@dataclass(frozen=True, eq=False)
class LumpErrors(ErrorModel):
    """A chance of being at each limit. Between them, a gamma distribution, or a beta for shares."""

    method = (
        "values at a limit have chances from logistic regressions on the out-of-fold "
        "predictions, and the others a gamma or a beta distribution"
    )

    are_shares: bool
    at_zero: ErrorChance
    #: Given that the value is not 0.
    at_one: ErrorChance
    between: ValueErrors

    @classmethod
    def fit(cls, table: OutOfFold[Values], signs: Signs, all_observed: Array) -> Self | None:
        """None unless many values lie at a limit."""
        are_shares, observed = bool(all_observed.max() <= 1), table.observed
        is_zero, is_one = observed == 0, (observed == 1) & are_shares
        inner, above = np.flatnonzero(~is_zero & ~is_one), np.flatnonzero(~is_zero)
        has_lumps = all_observed.min() >= 0 and np.mean(is_zero | is_one) >= _LEAST_SHARE
        if not has_lumps or len(np.unique(table.row[inner])) < _FEWEST_BETWEEN:
            return None
        n_rows, of_chance = len(np.unique(table.row)), _of_chance(table.predictions, signs)
        return cls(
            n_rows,
            are_shares,
            ErrorChance.fit(of_chance, is_zero, n_rows),
            ErrorChance.fit([sign[above] for sign in of_chance], is_one[above], n_rows),
            ValueErrors.fit(table.take(inner), signs.take(inner), all_observed),
        )

    def terms(self, predictions: Values, signs: Signs) -> Terms:
        of_chance, inner = _of_chance(predictions, signs), self.between.terms(predictions, signs)
        zero = self.at_zero(of_chance)
        one = (1 - zero) * self.at_one(of_chance)
        lean, square = self.between.lean, self.between.square
        level = self.between.scale.possible(inner.middle + lean * inner.spread)
        mean = one + (1 - zero - one) * level
        mean_square = one + (1 - zero - one) * (level**2 + (square - lean**2) * inner.variance)
        variance = (mean_square - mean**2).clip(1e-300)
        return Terms(predictions.predicted, mean, np.sqrt(variance), variance, zero, one)

    def standardised(self, table: OutOfFold, terms: Terms) -> Array:
        return (table.observed - terms.middle) / terms.spread.clip(terms.spread.mean() / 3)

    def of_means(self, means: Means, request: Request) -> dict[str, Array]:
        # A mean is at a limit only if all of its rows are, and they count as this many.
        n_independent = (means.spread**2 / means.variance).clip(1)
        zero, one = means.at_zero**n_independent, means.at_one**n_independent
        rest = (1 - zero - one).clip(1e-9)
        mean = ((means.middle - one) / rest).clip(1e-150, 1 - 1e-9 if self.are_shares else None)
        variance = ((means.variance + means.middle**2 - one) / rest - mean**2).clip(1e-4 * mean**2)
        worth = (mean * (1 - mean) / variance - 1).clip(0.1)
        shapes, shape = (worth * mean, worth * (1 - mean)), mean**2 / variance

        def quantile(chance: float) -> Array:
            within = ((chance - zero) / rest).clip(0, 1)
            if self.are_shares:
                return betaincinv(*shapes, within)
            return gammaincinv(shape, within) * mean / shape

        columns = around(means.predicted, *map(quantile, request.tails))
        columns |= {end: self.between.scale.possible(columns[end]) for end in ("low", "high")}
        columns["expected_error"] = means.expected_error
        if (limit := request.threshold) is not None:
            at = self.between.scale.possible(np.array(limit, float))
            below = betainc(*shapes, at) if self.are_shares else gammainc(shape, at * shape / mean)
            chance = zero * (limit < 0) + rest * (1 - below) + one * (limit < 1)
            columns["probability_above"] = chance.clip(0, 1)
        return columns


def _of_chance(predictions: Values, signs: Signs) -> list[Array]:
    predicted = predictions.predicted
    return [predicted, predicted.clip(0), signs.forest[:, 0].clip(0), signs.spread, signs.novelty]
