"""The metrics that are known by name, and the reading of ``scoring``."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from spatialcv._common import Array, arg, listing
from spatialcv.evaluation.metric import Metric, Summed, weighted_sums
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
]
_OF_EVENT = [
    Ranking("average_precision", "share", average_precision),
    *map(_of_event, ("f1", "precision", "recall"), (_f1, _precision, _recall)),
]
_CLASSIFICATION = [
    Ranking("roc_auc", "share", area_under_curve),
    Summed("log_loss", "loss", _surprise, _mean, "there are no probabilities"),
    Summed("accuracy", "share", _confusion, _accuracy),
    Summed(
        "balanced_accuracy", "share", _confusion, _balanced_accuracy, "the test rows have one class"
    ),
    *_OF_EVENT,
]
_DEFAULTS = ("rmse", "mae", "r2", "roc_auc", "log_loss", "accuracy", "balanced_accuracy")


def read_scoring(scoring: Any, task: Task) -> list[Metric]:
    """The metrics asked for. The first is the one to tune on."""
    beyond = set() if "predict_proba" in task.responses else {"log_loss"}
    beyond |= set() if task.responses else {"roc_auc", "average_precision"}
    known: list[Any] = _REGRESSION if task.classes is None else _CLASSIFICATION
    usable = {metric.name: metric for metric in known if metric.name not in beyond}
    if scoring is None:
        return [metric for name, metric in usable.items() if name in _DEFAULTS]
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
        return replace(usable[how], name=name)
    if how not in get_scorer_names() or how in [m.name for m in (*_REGRESSION, *_CLASSIFICATION)]:
        raise ValueError(
            f"{arg('scoring', how)} is not available for {type(task.model).__name__}. Use "
            f"{listing(usable)}, or the name of a scikit-learn scorer."
        )
    return as_metric(name, get_scorer(how), task)
