"""scikit-learn's scorers, and the user's own, as metrics."""

import copy
import inspect
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from spatialcv._common import Array
from spatialcv.evaluation.metric import Metric, Score, Summed
from spatialcv.evaluation.table import OutOfFold
from spatialcv.evaluation.task import Task

_MADE_BY_MAKE_SCORER = type(metrics.get_scorer("r2"))
_RANKING = (metrics.roc_auc_score, metrics.average_precision_score)
_OF_SQUARES = {
    metrics.mean_squared_error: "mse",
    metrics.root_mean_squared_error: "rmse",
    metrics.r2_score: "r2",
}


def as_metric(name: str, scorer: Any, task: Task) -> Metric:
    if not isinstance(scorer, _MADE_BY_MAKE_SCORER):
        return _on_model(name, scorer, task)
    # A scorer has no public way to tell its function, its sign or its arguments.
    function, options = scorer._score_func, scorer._kwargs
    takes_event = "pos_label" in inspect.signature(function).parameters
    is_binary = task.classes is not None and len(task.classes) == 2
    if is_binary and takes_event and "pos_label" not in options:
        if options.get("average", "binary") == "binary":
            task.require_event(name)
            scorer = copy.copy(scorer)
            scorer._kwargs = options | {"pos_label": task.target.classes[task.event]}
    scale: Any = (
        "share" if function in _RANKING else "negative loss" if scorer._sign < 0 else "plain"
    )
    # Other scorers take the later class for the event. One of the user's may look for its label.
    may_recode = getattr(function, "__module__", "").startswith("sklearn") or task.target.is_numeric
    swapped = (
        task.positive == 0
        and is_binary
        and may_recode
        and not takes_event
        and "labels" not in options
    )
    return Replayed(name, scale, scorer, _takes_weights(function), function in _RANKING, swapped)


def _on_model(name: str, scorer: Any, task: Task) -> Metric:
    parameters = inspect.signature(scorer).parameters.values()
    if sum(p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters) < 3:
        # Guessing its direction could make tuning choose the worst model.
        raise ValueError(
            f"scoring has the plain function {name!r}. Wrap it in sklearn.metrics.make_scorer, "
            "with greater_is_better=False if it is a loss."
        )
    if task.score_weight is not None and not _takes_weights(scorer):
        raise ValueError(
            f"The scores are weighted, but the scorer {name!r} cannot be. Give it a parameter "
            "sample_weight, or pass score_weight= as all ones."
        )
    return OnModel(name, "plain", scorer)


def _takes_weights(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "sample_weight" in parameters or any(
        p.kind == p.VAR_KEYWORD for p in parameters.values()
    )


def on_the_model(chosen: list[Metric]) -> dict[str, Callable[..., float]]:
    """The scorers that must be run while a fold's model exists."""
    return {metric.name: metric.scorer for metric in chosen if isinstance(metric, OnModel)}


def reads_responses(chosen: list[Metric]) -> bool:
    """Whether any metric may want a decision function even where there are probabilities."""
    return any(isinstance(metric, Replayed) for metric in chosen)


def squared_error_kind(metric: Metric) -> tuple[str, int] | None:
    """Whether a metric is "mse", "rmse" or "r2", and with which sign."""
    if isinstance(metric, Replayed):
        kind = None if metric.scorer._kwargs else _OF_SQUARES.get(metric.scorer._score_func)
        return (
            (kind, metric.scorer._sign)
            if kind and (kind != "r2" or metric.scorer._sign > 0)
            else None
        )
    return (
        (metric.name, 1)
        if metric.name in _OF_SQUARES.values() and isinstance(metric, Summed)
        else None
    )


def _mean_of_folds(scores: list[Score], weights: Array) -> Score:
    values = np.array([value for value, _ in scores])
    known = ~np.isnan(values) & (weights > 0)
    return (
        (float(np.average(values[known], weights=weights[known])), "") if known.any() else scores[0]
    )


@dataclass(frozen=True)
class OnModel(Metric):
    """A function of the model, X and y. It may do anything, so it is known only by fold."""

    scorer: Callable[..., float]

    def by_fold(self, table: OutOfFold) -> list[Score]:
        return [scores[self.name] for scores in table.fold_scores]

    def by_part(self, table: OutOfFold, part: Array, n_parts: int) -> list[Score]:
        return [(np.nan, "it is known only by fold")] * n_parts

    def pooled(self, table: OutOfFold) -> Score:
        sizes = np.bincount(table.fold, replace(table, emphasis=None).weight, table.n_folds)
        return _mean_of_folds(self.by_fold(table), sizes)

    def without_each(self, table: OutOfFold, unit: Array) -> Array:
        return np.full(unit.max() + 1, np.nan)

    def remark(self, table: OutOfFold) -> str:
        return f"{self.name} is known only by fold: it is their plain mean, and has no interval."


@dataclass(frozen=True)
class Replayed(Metric):
    """A scorer from ``make_scorer``. It needs only predictions, so it reads those of the table."""

    scorer: Any
    takes_weights: bool
    ranks: bool
    #: Whether the two classes trade labels for it.
    swapped: bool

    def pooled(self, table: OutOfFold) -> Score:
        task = table.task
        if task.score_weight is not None and not self.takes_weights:
            return np.nan, "it cannot be weighted"
        if self.ranks and len(np.unique(table.observed)) < len(task.target.classes):
            return np.nan, "the test rows lack a class"
        is_weighted = task.score_weight is not None or table.emphasis is not None
        weighting = {"sample_weight": table.weight} if is_weighted and self.takes_weights else {}
        truth = task.target.values[table.row]
        if self.swapped:
            truth = task.target.classes[1 - table.observed]
            responses = {method: scores[:, ::-1] for method, scores in table.responses.items()}
            table = replace(table, predicted=1 - table.predicted, responses=responses)
        replay = _Regressor(table) if task.classes is None else _Classifier(table)
        try:
            with config_context(enable_metadata_routing=False), _quietly():
                value = float(self.scorer(replay, None, truth, **weighting))
        except (ValueError, AttributeError) as error:
            return np.nan, str(error).rstrip(".")
        return (value, "") if np.isfinite(value) else (np.nan, "the result is not a number")

    def estimate(self, table: OutOfFold) -> Score:
        if self.ranks:  # within folds, for the reason that the module ranking gives
            sizes = np.bincount(table.fold, table.weight, table.n_folds)
            scores = self.by_fold(table)
            if sizes[[not reason for _, reason in scores]].sum() >= sizes.sum() / 2:
                return _mean_of_folds(scores, sizes)
        return self.pooled(table)

    def remark(self, table: OutOfFold) -> str:
        if table.emphasis is None or self.takes_weights:
            return ""
        return f"{self.name} takes no weights, so it is not corrected for the area."


@contextmanager
def _quietly() -> Iterator[None]:
    """Baselines and small folds make scikit-learn warn. Threads leave the filters alone."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


class _Replay(BaseEstimator):
    """Stands in for the model before a scorer, and repeats its predictions."""

    def __init__(self, table: OutOfFold) -> None:
        self.table = table


class _Regressor(RegressorMixin, _Replay):
    def predict(self, X: None) -> Array:
        return self.table.predicted


class _Classifier(ClassifierMixin, _Replay):
    @property
    def classes_(self) -> Array:
        return self.table.task.target.classes

    def predict(self, X: None) -> Array:
        return self.classes_[self.table.predicted]

    @available_if(lambda self: self.table.probabilities is not None)
    def predict_proba(self, X: None) -> Any:
        return self.table.probabilities

    @available_if(lambda self: "decision_function" in self.table.responses)
    def decision_function(self, X: None) -> Array:
        scores = self.table.responses["decision_function"]
        return scores[:, 1] if scores.shape[1] == 2 else scores
