"""Intervals for the estimates, from leaving out one block, group or period at a time.

docs/evaluation.md gives the method. Its constants were chosen by simulation, on other seeds than
those that docs/benchmarks.md reports.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from spatialcv._common import Array, counted, joint_codes
from spatialcv.evaluation.metric import Metric
from spatialcv.evaluation.table import OutOfFold
from spatialcv.evaluation.units import Units

LEVEL = 0.95
_FEWEST_UNITS = 4  # a variance from fewer is too unsure to build on
# More units than this are left out in random batches, which have the same variance.
_MOST_BATCHES, _MOST_BATCHES_IF_LONG, _LONG_TABLE = 100, 30, 20_000
# A model that fits its own rows far better than new ones also varies from sample to sample, which
# leaving out predictions cannot show. That adds up to this much to the variance, in full once the
# squared error on its own rows is this much lower.
_MOST_ADDED, _FULL_OVERFIT = 1.25, 0.3


@dataclass(frozen=True, eq=False)
class Jackknife:
    table: OutOfFold
    divisions: list[Units]
    #: Gives predictions for rows that the model was fitted on.
    in_sample: Callable[[], OutOfFold]
    #: From points of the prediction area to the nearest row, if the area is known.
    area_distances: Array | None

    @property
    def has_enough(self) -> bool:
        return all(units.n_independent >= _FEWEST_UNITS for units in self.divisions)

    @property
    def description(self) -> str:
        if self.has_enough:
            return " and ".join(map(str, self.divisions))
        scarce = min(self.divisions, key=lambda units: units.n_independent)
        count = scarce.plain.max() + 1
        alike = f" that count as {scarce.n_independent}" if scarce.n_independent < count else ""
        return f"{counted(count, scarce.noun)}{alike}: too few independent units"

    @property
    def remark(self) -> str:
        if self.has_enough:
            return f"The intervals rest on {self.description}."
        return f"There is no interval. The scores rest on {self.description}."

    def interval(self, metric: Metric, estimate: float) -> tuple[float, float]:
        if not self.has_enough or np.isnan(estimate):
            return np.nan, np.nan
        if metric.scale in ("share", "plain"):
            error, quantile = self._error_and_quantile(
                lambda unit: metric.without_each(self.table, unit)
            )
            if metric.scale == "plain":
                return estimate - quantile * error, estimate + quantile * error
            return _wilson(estimate, error, quantile, self._rarest_count)

        # A loss is skewed, and its logarithm much less so.
        offset, sign = {"loss": (0, 1), "negative loss": (0, -1), "skill": (1, -1)}[metric.scale]
        if (loss := sign * (estimate - offset)) <= 0:
            return (estimate, estimate) if loss == 0 else (np.nan, np.nan)

        def log_losses(unit: Array) -> Array:
            values = sign * (metric.without_each(self.table, unit) - offset)
            return np.log(values.clip(1e-6 * loss))

        margin = np.prod(self._error_and_quantile(log_losses))
        worse = np.hypot(margin, metric.degree * self._unseen_places)
        low, high = sorted(offset + sign * loss * np.exp([-margin, worse]))
        return low, high

    def margin_of_difference(self, metric: Metric, other: OutOfFold) -> float:
        """How far two sets of predictions for the same lines may differ by chance."""
        if not self.has_enough:
            return np.nan

        def differences(unit: Array) -> Array:
            return metric.without_each(self.table, unit) - metric.without_each(other, unit)

        return float(np.prod(self._error_and_quantile(differences)))

    def _error_and_quantile(self, without_each: Callable[[Array], Array]) -> tuple[float, float]:
        """The standard error, and the quantile of Student's t to multiply it by."""

        def variance(unit: Array) -> float:
            values = without_each(self._batches(unit))
            return (len(values) - 1) * values.var()

        def larger_variance(units: Units) -> float:
            levels = [units.plain, units.merged][: 1 + (units.merged.max() < units.plain.max())]
            return np.max([variance(unit) for unit in levels])

        parts = np.array([larger_variance(units) for units in self.divisions])
        total, freedom = parts.sum(), np.array([self._freedom(d.merged) for d in self.divisions])
        if len(parts) == 2:  # what varies from cell to cell was counted on both axes
            cells = joint_codes(*(d.plain for d in self.divisions))
            total = np.max([total - variance(cells), *parts])
        if parts.sum() > 0:
            freedom = parts.sum() ** 2 / (parts**2 / freedom).sum(keepdims=True)
        quantile = stats.t.ppf((1 + LEVEL) / 2, freedom.min())
        return float(np.sqrt(total * self._inflation)), float(quantile)

    def _batches(self, unit: Array) -> Array:
        most = _MOST_BATCHES if len(unit) <= _LONG_TABLE else _MOST_BATCHES_IF_LONG
        if (count := unit.max() + 1) <= most:
            return unit
        return (np.random.RandomState(0).permutation(count) % most)[unit]

    def _freedom(self, unit: Array) -> float:
        """One less than the units, of which a rare class counts only those that hold it."""
        table, unit = self.table, self._batches(unit)
        if table.task.classes is not None:
            sizes = np.bincount(table.observed)
            unit = unit[table.observed == np.where(sizes, sizes, np.inf).argmin()]
        return max(len(pd.unique(unit)), _FEWEST_UNITS) - 1

    @cached_property
    def _rarest_count(self) -> int:
        """The rows of the rarest class, which are all that a share of 0 or 1 can rest on."""
        sizes = np.bincount(self.table.task.target.codes[np.unique(self.table.row)])
        return int(sizes[sizes > 0].min())

    @cached_property
    def _inflation(self) -> float:
        own, held_out = (_mean_square(table) for table in (self.in_sample(), self.table))
        overfit = 1 - own / held_out if held_out else 0
        return 1 + _MOST_ADDED * float(np.clip(overfit / _FULL_OVERFIT, 0, 1))

    @cached_property
    def _unseen_places(self) -> float:
        """How much higher the log of the RMSE may be at places that the sample missed.

        Where whole places are too high or too low, a few of them seldom include the worst. For
        Gaussian offsets, this is two standard errors of their part in the loss. It is as much
        again for the share of the prediction area that is beyond the residuals' range of any row.
        """
        table, unit = self.table, self.divisions[0].merged
        if table.task.samples.coordinates is None or not (total := _mean_square(table)):
            return 0.0
        share = np.bincount(unit, table.weight) / table.weight.sum()
        offsets = np.bincount(unit, table.weight * table.residual) / table.weight.sum()
        common = (offsets**2 / share.clip(1e-300)).sum() / total
        far = self.area_distances
        remote = 0.0 if far is None else np.mean(far > self.divisions[0].reach)
        return float(np.hypot(common, remote) * np.sqrt(2 * (share**2).sum()))


def _mean_square(table: OutOfFold) -> float:
    return float(table.weight @ table.residual**2 / (table.weight.sum() or 1))


def _wilson(share: float, error: float, quantile: float, n_rows: int) -> tuple[float, float]:
    """Wilson's interval, for as many independent rows as would give this standard error."""
    if np.isnan(error):
        return np.nan, np.nan
    variance = share * (1 - share)
    pull = quantile**2 * (error**2 / variance if variance * error > 1e-12 else 1 / n_rows)
    half = np.sqrt(pull * variance + pull**2 / 4)
    return max((share + pull / 2 - half) / (1 + pull), 0), min(
        (share + pull / 2 + half) / (1 + pull), 1
    )
