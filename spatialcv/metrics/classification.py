"""The metrics of predicted classes and of their probabilities."""

from dataclasses import replace

import numpy as np

from spatialcv._common import Array
from spatialcv.metrics.base import Metric, Summed, mean_of, weighted_sums
from spatialcv.metrics.ranking import Ranking, area_under_curve, average_precision
from spatialcv.predictions.classes import Classes
from spatialcv.predictions.table import OutOfFold
from spatialcv.uncertainty.shares import dirichlet_draws

_MOST_CLASSES_DRAWN = 20  # a confusion table grows with their square
_NO_EVENT, _ONE_CLASS = "the test rows lack the positive class", "the test rows have one class"


def _brier(table: OutOfFold[Classes], part: Array, n_parts: int) -> Array:
    given, outcome = table.predictions.probabilities, table.predictions.outcome
    if given is None:
        return np.zeros((2, n_parts))
    squares = (outcome.as_numbers(table.observed) - given) ** 2
    losses = squares[:, outcome.event] if outcome.has_one_event else squares.sum(axis=1)
    return weighted_sums(table, part, n_parts, losses)


def _log_loss(table: OutOfFold[Classes], part: Array, n_parts: int) -> Array:
    if (given := table.predictions.probabilities) is None:
        return np.zeros((2, n_parts))
    least = np.finfo(given.dtype).eps  # as in scikit-learn
    of_truth = given[np.arange(len(table)), table.observed].clip(least, 1 - least)
    return weighted_sums(table, part, n_parts, -np.log(of_truth))


def _confusion(table: OutOfFold[Classes], part: Array, n_parts: int) -> Array:
    """For each class and part: the weight rightly found, the true weight, and that called."""
    k = len(table.predictions.outcome.classes)

    def total(label: Array, weight: Array) -> Array:
        return np.bincount(label * n_parts + part, weight, k * n_parts).reshape(k, n_parts)

    found = total(table.observed, table.weight * (table.observed == table.predicted))
    true, called = total(table.observed, table.weight), total(table.predicted, table.weight)
    return np.array([found, true, called])


def _of_event(table: OutOfFold[Classes], sums: Array) -> Array:
    positive = table.predictions.outcome.positive
    return sums if positive is None else sums[:, [positive]]


def _event_confusion(table: OutOfFold[Classes], part: Array, n_parts: int) -> Array:
    return _of_event(table, _confusion(table, part, n_parts))


def _rejections(table: OutOfFold[Classes], part: Array, n_parts: int) -> Array:
    """For each class and part: the weight of the other rows, and of those not called by it."""
    found, true, called = _confusion(table, part, n_parts)
    others = true.sum(axis=0) - true
    return _of_event(table, np.array([others, others - (called - found)]))


def _mean_over_classes(top: Array, bottom: Array, counted: Array) -> Array:
    return (top / np.where(bottom > 0, bottom, np.inf)).sum(axis=0) / counted.sum(axis=0)


def _accuracy(sums: Array) -> Array:
    return sums[0].sum(axis=0) / sums[1].sum(axis=0)


def _balanced_accuracy(sums: Array) -> Array:
    found, true, _ = sums
    return np.where((true > 0).sum(axis=0) > 1, _mean_over_classes(found, true, true > 0), np.nan)


def _precision(sums: Array) -> Array:
    found, true, called = sums  # as in scikit-learn, a class that is never called has 0
    return _mean_over_classes(found, called, true + called > 0)


def _recall(sums: Array) -> Array:
    found, true, called = sums
    return np.where(true.any(axis=0), _mean_over_classes(found, true, true + called > 0), np.nan)


def _f1(sums: Array) -> Array:
    found, true, called = sums
    return _mean_over_classes(2 * found, true + called, true + called > 0)


def _specificity(sums: Array) -> Array:
    return mean_of(sums).mean(axis=0)


class _OfConfusion(Summed):
    """A function of the confusion table."""

    def least_interval(self, table: OutOfFold[Classes], level: float) -> tuple[float, float] | None:
        """The metric over tables that could have given this one, in which no cell is surely 0."""
        outcome = table.predictions.outcome
        k = len(outcome.classes)
        if k > _MOST_CLASSES_DRAWN:
            return None
        # A row counts once, however many repeats tested it, and uneven weights count for less.
        row_weights = np.bincount(table.row, table.weight)
        rows_per_weight = row_weights.sum() / (row_weights**2).sum()
        totals = np.bincount(k * table.observed + table.predicted, table.weight, k * k)
        observed, predicted = np.divmod(np.arange(k * k), k)
        # Each class gains half a hit and half a miss, however many ways it has to be missed.
        prior = np.where(observed == predicted, 0.5, 0.5 / (k - 1))
        is_tested = np.bincount(observed, totals)[observed] > 0
        draws = dirichlet_draws(rows_per_weight * totals + prior) * is_tested
        draw, cell = np.indices(draws.shape).reshape(2, -1)
        possible = OutOfFold(cell, draw, observed[cell], Classes(predicted[cell], outcome), [])
        sums = self.sums(replace(possible, score_weight=draws.ravel()), draw, len(draws))
        low, high = np.quantile(self._values(sums), [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)


#: Those that depend on which class is the event.
OF_EVENT: list[Metric] = [
    Ranking("average_precision", "share", average_precision),
    _OfConfusion("f1", "share", _event_confusion, _f1, _NO_EVENT),
    _OfConfusion("precision", "share", _event_confusion, _precision, _NO_EVENT),
    _OfConfusion("recall", "share", _event_confusion, _recall, _NO_EVENT),
    _OfConfusion("sensitivity", "share", _event_confusion, _recall, _NO_EVENT),
    _OfConfusion("specificity", "share", _rejections, _specificity, _ONE_CLASS),
]
METRICS: list[Metric] = [
    Ranking("roc_auc", "share", area_under_curve),
    Summed("log_loss", "loss", _log_loss, mean_of, "there are no probabilities"),
    Summed("brier", "loss", _brier, mean_of, "there are no probabilities"),
    _OfConfusion("accuracy", "share", _confusion, _accuracy),
    _OfConfusion("balanced_accuracy", "share", _confusion, _balanced_accuracy, _ONE_CLASS),
    *OF_EVENT,
]
