"""The metrics that are known by name, and the reading of ``scoring``."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import kl_div
from sklearn.metrics import get_scorer, get_scorer_names

from spatialcv._common import Array, arg, counted, listing, refuse_rows
from spatialcv.evaluation.metric import Metric, Summed, weighted_sums
from spatialcv.evaluation.panel import ByPlace, spatial_r2, temporal_r2
from spatialcv.evaluation.ranking import Ranking, area_under_curve, average_precision
from spatialcv.evaluation.scorers import as_metric
from spatialcv.evaluation.table import OutOfFold
from spatialcv.evaluation.task import Task


def _squares(table: OutOfFold, part: Array, n_parts: int) -> Array:
    return weighted_sums(table, part, n_parts, table.residual**2)


def _sizes(table: OutOfFold, part: Array, n_parts: int) -> Array:
    return weighted_sums(table, part, n_parts, np.abs(table.residual))


def _squares_and_variance(table: OutOfFold, part: Array, n_parts: int) -> Array:
    centred = table.observed - table.observed.mean()
    return weighted_sums(table, part, n_parts, table.residual**2, centred, centred**2)


def _excess(table: OutOfFold, part: Array, n_parts: int) -> Array:
    return weighted_sums(table, part, n_parts, -table.residual)


def _products(table: OutOfFold, part: Array, n_parts: int) -> Array:
    x, y = (values - table.observed.mean() for values in (table.predicted, table.observed))
    return weighted_sums(table, part, n_parts, x, y, x**2, x * y)


def _slope(sums: Array) -> Array:
    weight, x, y, squares, products = sums
    variation = squares - x**2 / weight
    return np.where(variation > 1e-10 * squares, (products - x * y / weight) / variation, np.nan)


def _least_count(table: OutOfFold) -> float:
    """A count of zero or less would make the deviance infinite, so it is raised to this."""
    return 1e-6 * table.task.target.values.mean() or 1e-300


def _deviance(table: OutOfFold, part: Array, n_parts: int) -> Array:
    expected = table.predicted.clip(_least_count(table))
    return weighted_sums(table, part, n_parts, 2 * kl_div(table.observed, expected))


class _Deviance(Summed):
    def remark(self, table: OutOfFold) -> str:
        if not (count := int(np.sum((table.predicted <= 0) & (table.observed > 0)))):
            return ""
        return (
            f"The model expected no cases in {counted(count, 'test row')} with some. {self.name} "
            "takes those predictions as a millionth of the mean."
        )


def _brier(table: OutOfFold, part: Array, n_parts: int) -> Array:
    given, task = table.probabilities, table.task
    if given is None:
        return np.zeros((2, n_parts))
    misses = (table.observed[:, None] == np.arange(given.shape[1])) - given
    alone = task.positive is not None or given.shape[1] == 2
    squares = misses[:, task.event] ** 2 if alone else (misses**2).sum(axis=1)
    return weighted_sums(table, part, n_parts, squares)


def _rejections(table: OutOfFold, part: Array, n_parts: int) -> Array:
    """For each class and part: the weight of the other rows, and of those not called by it."""
    found, true, called = _confusion(table, part, n_parts)
    others = true.sum(axis=0) - true
    sums = np.array([others, others - (called - found)])
    return sums if table.task.positive is None else sums[:, [table.task.positive]]


def _surprise(table: OutOfFold, part: Array, n_parts: int) -> Array:
    given = table.probabilities
    if given is None:
        return np.zeros((2, n_parts))
    least = np.finfo(given.dtype).eps  # as in scikit-learn
    of_truth = given[np.arange(len(table)), table.observed].clip(least, 1 - least)
    return weighted_sums(table, part, n_parts, -np.log(of_truth))


def _mean(sums: Array) -> Array:
    return sums[1] / sums[0]


def _root_mean(sums: Array) -> Array:
    return np.sqrt(_mean(sums).clip(0))


def _r2(sums: Array) -> Array:
    weight, errors, first, second = sums
    variation = second - first**2 / weight
    return np.where(variation > 1e-12 * second, 1 - errors / variation, np.nan)


def _confusion(table: OutOfFold, part: Array, n_parts: int, event_alone: bool = False) -> Array:
    """For each class and part: the weight rightly found, the true weight, and that called."""
    k, weight = len(table.task.target.classes), table.weight
    found = weight * (table.observed == table.predicted)
    sums = np.array(
        [
            np.bincount(label * n_parts + part, amount, k * n_parts).reshape(k, n_parts)
            for label, amount in (
                (table.observed, found),
                (table.observed, weight),
                (table.predicted, weight),
            )
        ]
    )
    event = table.task.positive
    return sums[:, [event]] if event_alone and event is not None else sums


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


def _of_event(name: str, value: Callable[[Array], Array]) -> Metric:
    lacking = "the test rows lack the positive class"
    return Summed(name, "share", partial(_confusion, event_alone=True), value, lacking)


_REGRESSION = [
    Summed("rmse", "loss", _squares, _root_mean, degree=1),
    Summed("mae", "loss", _sizes, _mean, degree=1),
    Summed("r2", "skill", _squares_and_variance, _r2, "the target does not vary"),
    Summed("mse", "loss", _squares, _mean),
    Summed("bias", "plain", _excess, _mean, ideal=0),
    Summed("slope", "plain", _products, _slope, "the predictions do not vary", ideal=1),
    ByPlace("spatial_r2", "skill", spatial_r2, "the places' means do not vary"),
    ByPlace("temporal_r2", "skill", temporal_r2, "the target does not vary at any place"),
    _Deviance("poisson_deviance", "loss", _deviance, _mean),
]
_OF_EVENT = [
    Ranking("average_precision", "share", average_precision),
    *map(_of_event, ("f1", "precision", "recall"), (_f1, _precision, _recall)),
    _of_event("sensitivity", _recall),
    Summed(
        "specificity",
        "share",
        _rejections,
        lambda sums: _mean(sums).mean(axis=0),
        "the test rows have one class",
    ),
]
_CLASSIFICATION = [
    Ranking("roc_auc", "share", area_under_curve),
    Summed("log_loss", "loss", _surprise, _mean, "there are no probabilities"),
    Summed("brier", "loss", _brier, _mean, "there are no probabilities"),
    Summed("accuracy", "share", _confusion, _accuracy),
    Summed(
        "balanced_accuracy", "share", _confusion, _balanced_accuracy, "the test rows have one class"
    ),
    *_OF_EVENT,
]
_DEFAULTS = ("rmse", "mae", "r2", "roc_auc", "log_loss", "accuracy", "balanced_accuracy")
_FOR_PANELS = ("bias", "slope", "spatial_r2", "temporal_r2")


def read_scoring(scoring: Any, task: Task) -> list[Metric]:
    """The metrics asked for. The first is the one to tune on."""
    beyond = set() if "predict_proba" in task.responses else {"log_loss", "brier"}
    beyond |= set() if task.responses else {"roc_auc", "average_precision"}
    known: list[Any] = _REGRESSION if task.classes is None else _CLASSIFICATION
    usable = {metric.name: metric for metric in known if metric.name not in beyond}
    if scoring is None:
        names = ("poisson_deviance",) * (task.exposure is not None) + _DEFAULTS
        return [usable[name] for name in names + _FOR_PANELS * task.is_panel if name in usable]
    if not isinstance(scoring, Mapping):
        listed = scoring if isinstance(scoring, list | tuple) else [scoring]
        scoring = {s if isinstance(s, str) else getattr(s, "__name__", "score"): s for s in listed}
        scoring = scoring if len(scoring) == len(listed) else {}
    if not scoring:
        raise ValueError("scoring needs one or more metrics with different names. Pass a dict.")
    return [_metric(name, how, usable, task) for name, how in scoring.items()]


def _metric(name: str, how: Any, usable: dict[str, Metric], task: Task) -> Metric:
    if not isinstance(how, str):
        return as_metric(name, how, task)
    if how == "roc_auc_ovr" and task.positive is None and "roc_auc" in usable:
        how = "roc_auc"
    if how in usable:
        if usable[how] in _OF_EVENT:
            task.require_event(how)
        if isinstance(usable[how], ByPlace) and task.places.max() == 0:
            raise ValueError(f"{how} needs rows at several places.")
        if how == "poisson_deviance":
            refuse_rows(task.target.values < 0, f"{arg('y')} is negative", f"{how} is for counts.")
        return replace(usable[how], name=name)
    if how not in get_scorer_names() or how in [m.name for m in (*_REGRESSION, *_CLASSIFICATION)]:
        raise ValueError(
            f"{arg('scoring', how)} is not available for {type(task.model).__name__}. Use "
            f"{listing(usable, 20)}, or the name of a scikit-learn scorer."
        )
    return as_metric(name, get_scorer(how), task)
