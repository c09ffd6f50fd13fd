"""Intervals for the estimates, from leaving out one block, group or period at a time.

docs/evaluation.md gives the method. Its constants were chosen by simulation, on other seeds than
those that docs/benchmarks.md reports.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from spatialcv._common import Array, counted, joint_codes
from spatialcv.metrics.base import Metric
from spatialcv.metrics.units import Units
from spatialcv.predictions.classes import Classes
from spatialcv.predictions.table import OutOfFold
from spatialcv.uncertainty.jackknife import (
    jackknife_variance,
    satterthwaite_freedom,
    two_way_variance,
)
from spatialcv.uncertainty.shares import wilson_interval

LEVEL = 0.95
_FEWEST_UNITS = 4  # a variance from fewer is too unsure to build on
# More units than this are left out in random batches, which have the same variance.
_MOST_BATCHES, _MOST_BATCHES_IF_LONG, _LONG_TABLE = 100, 30, 20_000
# A model that fits its own rows far better than new ones also varies from sample to sample, which
# leaving out predictions cannot show. That adds up to this much to the variance, in full once the
# squared error on its own rows is this much lower. Repeats of the folds average it out, in part.
_MOST_ADDED, _FULL_OVERFIT, _MOST_REPEATS = 1.25, 0.3, 5


@dataclass(frozen=True, eq=False)
class Jackknife:
    table: OutOfFold
    divisions: list[Units]
    #: Some of the same rows, as predicted by a model that was fitted on them.
    in_sample: OutOfFold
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

    def interval(self, metric: Metric, estimate: float) -> tuple[float, float]:
        if not self.has_enough or np.isnan(estimate):
            return np.nan, np.nan
        if metric.scale not in ("share", "plain"):
            return self._of_loss(metric, estimate)
        error, quantile = self._error(lambda unit: metric.without_each(self.table, unit))
        if np.isnan(error):
            return np.nan, np.nan
        if metric.scale == "plain":
            least, most = metric.limits
            return max(estimate - quantile * error, least), min(estimate + quantile * error, most)
        # As many independent rows as would give this standard error.
        variance = estimate * (1 - estimate)
        n = variance / error**2 if variance * error > 1e-12 else self._rarest_count
        ends = [*wilson_interval(estimate, n, quantile)]
        ends += metric.least_interval(self.table, LEVEL) or ()
        # An end within one row of 0 or 1 cannot rule those out, and a refit often has them exactly.
        low, high, one_row = min(ends), max(ends), 1 / self._n_rows
        return (0 if low < one_row else low), (1 if high > 1 - one_row else high)

    def steps(self, metric: Metric) -> list[str]:
        """How a metric's interval was made, in words."""
        steps = [f"a jackknife (Efron and Stein 1981) over {self.description}, with Student's t"]
        if metric.scale == "share":
            steps.append(
                "it is a Wilson score interval, and no narrower than the counts alone make it"
            )
        elif metric.scale != "plain":
            steps.append("the loss was taken as a logarithm")
        if self._inflation > 1.005:
            steps.append(
                f"the variance was raised by {self._inflation - 1:.0%}, as the model fits its own "
                "rows better than new ones"
            )
        if metric.scale not in ("share", "plain") and self._unseen_places:
            steps.append("its worse end was moved out for the places that the sample missed")
        return steps

    def _of_loss(self, metric: Metric, estimate: float) -> tuple[float, float]:
        """A loss is skewed, and its logarithm much less so."""
        offset, sign = {"loss": (0, 1), "negative loss": (0, -1), "skill": (1, -1)}[metric.scale]
        if (loss := sign * (estimate - offset)) <= 0:
            return (estimate, estimate) if loss == 0 else (np.nan, np.nan)

        def log_losses(unit: Array) -> Array:
            values = sign * (metric.without_each(self.table, unit) - offset)
            return np.log(values.clip(1e-6 * loss))

        margin = np.prod(self._error(log_losses))
        worse = np.hypot(margin, metric.degree * self._unseen_places)
        low, high = sorted(offset + sign * loss * np.exp([-margin, worse]))
        return low, high

    def margin_of_difference(self, metric: Metric, ours: OutOfFold, other: OutOfFold) -> float:
        """How far two tables may differ by chance. The other has the same lines, once or more."""
        if not self.has_enough:
            return np.nan

        def differences(unit: Array) -> Array:
            theirs = metric.without_each(other, np.resize(unit, len(other)))
            return metric.without_each(ours, unit) - theirs

        return float(np.prod(self._error(differences)))

    def _error(self, without_each: Callable[[Array], Array]) -> tuple[float, float]:
        """The standard error, and the quantile of Student's t to multiply it by."""

        def variance(unit: Array) -> float:
            return jackknife_variance(without_each(_batches(unit)))

        def larger_variance(units: Units) -> float:
            if units.merged.max() == units.plain.max():
                return variance(units.plain)
            return np.max([variance(units.plain), variance(units.merged)])

        parts = np.array([larger_variance(units) for units in self.divisions])
        total = parts[0]
        if len(parts) == 2:
            cells = joint_codes(*(units.plain for units in self.divisions))
            total = two_way_variance(parts[0], parts[1], variance(cells))
        freedoms = np.array([self._freedom(units.merged) for units in self.divisions])
        quantile = stats.t.ppf((1 + LEVEL) / 2, satterthwaite_freedom(parts, freedoms))
        return float(np.sqrt(total * self._inflation)), float(quantile)

    def _freedom(self, unit: Array) -> float:
        """One less than the units, of which a rare class counts only those that hold it."""
        return max(len(pd.unique(_batches(unit)[self._in_rarest_class])), _FEWEST_UNITS) - 1

    @cached_property
    def _n_rows(self) -> int:
        return int(np.count_nonzero(np.bincount(self.table.row)))

    @cached_property
    def _in_rarest_class(self) -> Array:
        if not isinstance(self.table.predictions, Classes):
            return np.ones(len(self.table), dtype=bool)
        sizes = np.bincount(self.table.observed)
        return self.table.observed == np.where(sizes, sizes, np.inf).argmin()

    @property
    def _rarest_count(self) -> int:
        """The rows of the rarest class, which are all that a share of 0 or 1 can rest on."""
        return len(pd.unique(self.table.row[self._in_rarest_class]))

    @cached_property
    def _inflation(self) -> float:
        own = _mean_square(self.in_sample)
        held_out = _mean_square(replace(self.table, area_weight=None))
        overfit = 1 - own / held_out if held_out else 0
        repeats = min(len(self.table) / self._n_rows, _MOST_REPEATS)
        return 1 + _MOST_ADDED * float(np.clip(overfit / _FULL_OVERFIT, 0, 1)) / repeats

    @cached_property
    def _unseen_places(self) -> float:
        """How much higher the log of the RMSE may be at places that the sample missed.

        Where whole places are too high or too low, a few of them seldom include the worst. For
        Gaussian offsets, this is two standard errors of their part in the loss. A like amount is
        added for the share of the prediction area that lies beyond the residuals' range from
        every row, as no error was seen there.
        """
        table, units = self.table, self.divisions[0]
        if not units.are_located or not (total := _mean_square(table)):
            return 0.0
        share = np.bincount(units.merged, table.weight) / table.weight.sum()
        offsets = np.bincount(units.merged, table.weight * table.residual) / table.weight.sum()
        common = (offsets**2 / share.clip(1e-300)).sum() / total
        far = self.area_distances
        remote = 0.0 if far is None else np.mean(far > units.reach)
        return float(np.hypot(common, remote) * np.sqrt(2 * (share**2).sum()))


def _batches(unit: Array) -> Array:
    most = _MOST_BATCHES if len(unit) <= _LONG_TABLE else _MOST_BATCHES_IF_LONG
    if (count := unit.max() + 1) <= most:
        return unit
    return (np.random.RandomState(0).permutation(count) % most)[unit]


def _mean_square(table: OutOfFold) -> float:
    return float(table.weight @ table.residual**2 / (table.weight.sum() or 1))
