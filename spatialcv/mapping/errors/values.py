"""The errors of measured values, such as concentrations."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from spatialcv._common import Array
from spatialcv.mapping.errors.base import ErrorModel, Means, Request, Terms, around
from spatialcv.mapping.signs import Signs, own_doubt
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values
from spatialcv.uncertainty.conformal import Conformal
from spatialcv.uncertainty.errorsize import ErrorSize
from spatialcv.uncertainty.ranks import Ranks
from spatialcv.uncertainty.scales import Scale, scales_for

_HALVINGS = 30
_PRIOR_ROWS = 100  # the tilt is shrunk as if this many more rows had shown none


@dataclass(frozen=True, eq=False)
class ValueErrors(ErrorModel):
    """``g(y) = g(predicted) + trust · (g(forest) - g(predicted)) + size(signs) · (tilt · r + z)``.

    g is the scale that gives the best intervals out of fold, and z is distributed as it was there.
    r is the rank of the prediction, from -1 to 1.
    """

    method = (
        "intervals are conformal quantiles of the out-of-fold errors, after those are divided"
        " by their expected size from a gamma regression on how hard each prediction is, such as"
        " how unlike the training rows it is"
    )

    scale: Scale
    #: The share of the second forest's disagreement that the residuals bear out.
    trust: float
    size: ErrorSize
    ranks: Ranks
    tilt: float
    z: Conformal
    z_mean: float
    z_deviation: float
    #: The mean and the mean square of ``(y - middle) / spread``, on the values' own scale.
    lean: float = 0.0
    square: float = 1.0

    @classmethod
    def fit(cls, table: OutOfFold[Values], signs: Signs, all_observed: Array) -> Self:
        fits = [cls._on(scale, table, signs) for scale in scales_for(all_observed)]
        return min(fits, key=lambda fit: fit._interval_score(table, signs))

    @classmethod
    def _on(cls, scale: Scale, table: OutOfFold[Values], signs: Signs) -> Self:
        n_rows = len(np.unique(table.row))
        predicted, gap, of_size = _on_scale(scale, table.predictions, signs)
        residual = scale.forward(table.observed) - predicted
        trust = float(np.clip(gap @ residual / (gap @ gap or 1), 0, 1))
        size = ErrorSize.fit(of_size, residual - trust * gap, n_rows)
        z = (residual - trust * gap) / size(of_size).clip(1e-300)
        centre = predicted + trust * gap
        ranks = Ranks.of(centre)
        r = ranks(centre)
        tilt = r @ z / (r @ r + len(z) * _PRIOR_ROWS / (3 * n_rows))
        z, centre = z - tilt * r, centre + tilt * r * size(of_size)
        conformal = Conformal.of(z, ranks(centre), n_rows)
        model = cls(n_rows, scale, trust, size, ranks, tilt, conformal, z.mean(), z.std())
        terms = model.terms(table.predictions, signs)
        plain = (table.observed - terms.middle) / terms.spread.clip(1e-300)
        return replace(model, lean=plain.mean(), square=np.mean(plain**2))

    def _interval_score(self, table: OutOfFold[Values], signs: Signs) -> float:
        """Of 90% intervals as the scale gives them, so that impossible values count as width."""
        centre, size = self._centre_and_size(table.predictions, signs)
        ranks = self.ranks(centre)
        low, high = (
            self.scale.back(centre + size * self.z.quantile(p, ranks)) for p in (0.05, 0.95)
        )
        missed = np.abs(table.observed - table.observed.clip(low, high))
        return float(np.mean(high - low + 20 * missed))

    def _centre_and_size(self, predictions: Values, signs: Signs) -> tuple[Array, Array]:
        predicted, gap, of_size = _on_scale(self.scale, predictions, signs)
        centre, size = predicted + self.trust * gap, self.size(of_size)
        centre = centre + self.tilt * self.ranks(centre) * size
        return centre.clip(*self.scale.forward(np.array([self.scale.least, self.scale.most]))), size

    def terms(self, predictions: Values, signs: Signs) -> Terms:
        centre, size = self._centre_and_size(predictions, signs)
        middle = self.scale.back(centre)
        spread = size * self.scale.slope(middle)
        return Terms(predictions.predicted, middle, spread, spread**2)

    def standardised(self, table: OutOfFold, terms: Terms) -> Array:
        centre, size = self._back_on_scale(terms.middle, terms.spread)
        return (self.scale.forward(table.observed) - centre) / size - self.z_mean + self.lean

    def _back_on_scale(self, middle: Array, spread: Array) -> tuple[Array, Array]:
        return self.scale.forward(middle), (spread / self.scale.slope(middle)).clip(1e-300)

    def columns(self, predictions: Values, signs: Signs, request: Request) -> dict[str, Array]:
        centre, size = self._centre_and_size(predictions, signs)
        middle, ranks = self.scale.back(centre), self.ranks(centre)
        ends = [centre + size * self.z.quantile(chance, ranks) for chance in request.tails]
        variance = (size * self.scale.slope(middle)) ** 2
        columns = self._with_bounds(predictions.predicted, middle, variance, ends)
        if request.threshold is None:
            return columns
        limit = self.scale.forward(np.array(request.threshold, float))
        with np.errstate(over="ignore"):
            chance = self.z.chance_above((limit - centre) / size.clip(1e-300), ranks)
        return columns | self._exceedance(chance, request.threshold)

    def of_means(self, means: Means, request: Request) -> dict[str, Array]:
        ends = [self._quantile(means, chance) for chance in request.tails]
        columns = self._with_bounds(means.predicted, means.middle, means.variance, ends)
        if request.threshold is None:
            return columns
        limit = self.scale.forward(np.array(request.threshold, float))
        below = np.full(len(means.middle), 0.5)
        for halving in range(2, _HALVINGS):
            below += np.where(self._quantile(means, below) <= limit, 1, -1) / 2**halving
        return columns | self._exceedance(1 - below, request.threshold)

    def _quantile(self, means: Means, chance: Array | float) -> Array:
        """On the scale. It goes from one cell's distribution to a t, as errors cancel."""
        centre, size = self._back_on_scale(means.middle, means.spread)
        # The share of the variance that is left: 1 for one cell, and less for more.
        kept = (means.variance / (means.spread**2).clip(1e-300)).clip(0, 1)
        of_cell = self.z.quantile(chance, self.ranks(centre)) - self.z_mean
        of_many = self.z_deviation * stdtrit(means.degrees, chance)
        # A skewed cell's mean lies above its median, and the mean of many lies there too.
        wide_centre = self.scale.forward(means.middle + self.lean * means.spread)
        centre = kept * (centre + size * self.z_mean) + (1 - kept) * wide_centre
        return centre + size * np.sqrt(kept) * (kept * of_cell + (1 - kept) * of_many)

    def _with_bounds(
        self, predicted: Array, middle: Array, variance: Array, ends: list[Array]
    ) -> dict[str, Array]:
        columns = around(predicted, *map(self.scale.back, ends))
        columns |= {end: self.scale.possible(columns[end]) for end in ("low", "high")}
        error = np.sqrt(self.square * variance + (middle - predicted) ** 2)
        return columns | {"expected_error": error}

    def _exceedance(self, chance: Array, threshold: float) -> dict[str, Array]:
        if not self.scale.least <= threshold < self.scale.most:
            chance = np.full(len(chance), float(threshold < self.scale.least))
        return {"probability_above": chance}


def _on_scale(scale: Scale, predictions: Values, signs: Signs) -> tuple[Array, Array, list[Array]]:
    """The prediction, the second forest's gap from it, and the signs of the error's size."""
    predicted = scale.forward(predictions.predicted)
    gap = scale.forward(signs.forest[:, 0]) - predicted
    of_size = [predictions.predicted, signs.spread, np.abs(gap), signs.novelty]
    return predicted, gap, of_size + own_doubt(predictions)
