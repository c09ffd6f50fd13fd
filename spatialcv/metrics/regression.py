"""The metrics of predicted values. Each is a function of a few weighted sums."""

import numpy as np
from scipy.special import kl_div

from spatialcv._common import Array, counted
from spatialcv.metrics.base import Metric, Summed, mean_of, weighted_sums
from spatialcv.metrics.panel import ByPlace, spatial_r2, temporal_r2
from spatialcv.predictions.table import OutOfFold

_FEW_ROWS = 0.02  # of the rows. Of Gaussian errors, it takes 12% to make up half of the loss.
_SUREST = 1e-6  # a prevalence of 0 or 1 would make the deviance infinite


def _squares(table: OutOfFold, part: Array, n_parts: int) -> Array:
    return weighted_sums(table, part, n_parts, table.residual**2)


def _sizes(table: OutOfFold, part: Array, n_parts: int) -> Array:
    return weighted_sums(table, part, n_parts, np.abs(table.residual))


def _excess(table: OutOfFold, part: Array, n_parts: int) -> Array:
    return weighted_sums(table, part, n_parts, -table.residual)


def _root_mean(sums: Array) -> Array:
    return np.sqrt(mean_of(sums).clip(0))


def _squares_and_variance(table: OutOfFold, part: Array, n_parts: int) -> Array:
    centred = table.observed - table.observed.mean()
    return weighted_sums(table, part, n_parts, table.residual**2, centred, centred**2)


def _r2(sums: Array) -> Array:
    weight, errors, first, second = sums
    variation = second - first**2 / weight
    return np.where(variation > 1e-12 * second, 1 - errors / variation, np.nan)


def _products(table: OutOfFold, part: Array, n_parts: int) -> Array:
    x, y = (values - table.observed.mean() for values in (table.predicted, table.observed))
    return weighted_sums(table, part, n_parts, x, y, x**2, x * y)


def _slope(sums: Array) -> Array:
    weight, x, y, squares, products = sums
    variation = squares - x**2 / weight
    return np.where(variation > 1e-10 * squares, (products - x * y / weight) / variation, np.nan)


def _deviance(table: OutOfFold, part: Array, n_parts: int) -> Array:
    # An expected count of zero or less would make the deviance infinite.
    expected = table.predicted.clip(1e-6 * table.observed.mean() or 1e-300)
    return weighted_sums(table, part, n_parts, 2 * kl_div(table.observed, expected))


class _Deviance(Summed):
    def remark(self, table: OutOfFold) -> str:
        if not (count := int(np.sum((table.predicted <= 0) & (table.observed > 0)))):
            return ""
        return (
            f"The model expected no cases in {counted(count, 'test row')} with some. {self.name} "
            "takes those predictions as a millionth of the mean."
        )


def _binomial_deviance(table: OutOfFold, part: Array, n_parts: int) -> Array:
    """``2 n (o log(o / p) + (1 - o) log((1 - o) / (1 - p)))``, for the share o of n examined."""
    assert table.trials is not None
    observed, predicted = table.observed, table.predicted.clip(_SUREST, 1 - _SUREST)
    of_one = kl_div(observed, predicted) + kl_div(1 - observed, 1 - predicted)
    return weighted_sums(table, part, n_parts, 2 * table.trials * of_one)


class _BinomialDeviance(Summed):
    def remark(self, table: OutOfFold) -> str:
        is_sure = (table.predicted <= 0) | (table.predicted >= 1)
        if not (count := int(np.sum(is_sure & (table.residual != 0)))):
            return ""
        return (
            f"The model wrongly predicted a prevalence of 0 or 1, or beyond, for "
            f"{counted(count, 'test row')}. {self.name} takes those as a millionth from the limit."
        )


class _OfSquares(Summed):
    def remark(self, table: OutOfFold) -> str:
        """Whether the errors have tails too heavy for any interval of their mean square."""
        losses = np.bincount(table.row, table.weight * table.residual**2)
        n_rows = np.count_nonzero(np.bincount(table.row))
        few = max(int(_FEW_ROWS * n_rows), int(n_rows >= 20))
        worst = np.sort(np.partition(losses, -few)[len(losses) - few :])[::-1].cumsum()
        if not few or worst[-1] <= losses.sum() / 2:
            return ""
        count = int(worst.searchsorted(losses.sum() / 2, "right")) + 1
        return (
            f"{worst[count - 1] / losses.sum():.0%} of the squared error comes from {count:,} of "
            f"the {n_rows:,} tested rows. With such heavy tails, scores of squared errors are "
            "unsteady and their intervals do not hold. Rely on mae, or model the logarithm of "
            "the target."
        )


METRICS: list[Metric] = [
    _OfSquares("rmse", "loss", _squares, _root_mean, degree=1),
    Summed("mae", "loss", _sizes, mean_of, degree=1),
    _OfSquares("r2", "skill", _squares_and_variance, _r2, "the target does not vary"),
    _OfSquares("mse", "loss", _squares, mean_of),
    Summed("bias", "plain", _excess, mean_of, ideal=0),
    Summed("slope", "plain", _products, _slope, "the predictions do not vary", ideal=1),
    ByPlace("spatial_r2", "skill", spatial_r2, "the places' means do not vary"),
    ByPlace("temporal_r2", "skill", temporal_r2, "the target does not vary at any place"),
    _Deviance("poisson_deviance", "loss", _deviance, mean_of),
]
BINOMIAL_DEVIANCE = _BinomialDeviance("binomial_deviance", "loss", _binomial_deviance, mean_of)
