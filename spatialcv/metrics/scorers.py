"""scikit-learn's scorers, and the user's own, as metrics."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.utils.metadata_routing import get_routing_for_object

from spatialcv._common import Array
from spatialcv.metrics.base import Metric, Scale, Score
from spatialcv.metrics.replay import replayed
from spatialcv.predictions.base import Outcome
from spatialcv.predictions.classes import Classes, Classification
from spatialcv.predictions.table import OutOfFold

_MADE_BY_MAKE_SCORER = type(metrics.get_scorer("r2"))
_RANKING = ("roc_auc_score", "average_precision_score")


def _function_name(scorer: Any) -> str:
    """A scorer is written as the call that made it, which is all that it says of itself."""
    return re.split(r"[,()]", repr(scorer).removeprefix("make_scorer("))[0]


def scorer_parameters(scorer: Any) -> set[str]:
    """The arguments that a scorer from ``make_scorer`` can hand to its function."""
    function = getattr(metrics, _function_name(scorer), None)
    declared = inspect.signature(function).parameters if callable(function) else {}
    return {*declared, *get_routing_for_object(scorer).score.requests}


def as_metric(name: str, scorer: Any, outcome: Outcome, is_weighted: bool) -> Metric:
    if not isinstance(scorer, _MADE_BY_MAKE_SCORER):
        return _on_model(name, scorer, is_weighted)
    function = _function_name(scorer)
    options = dict(re.findall(r", (\w+)=([^,)]*)", repr(scorer)))
    scale: Scale = "negative loss" if "greater_is_better" in options else "plain"
    recodes = False
    if isinstance(outcome, Classification) and len(outcome.classes) == 2:
        takes_event = "pos_label" in scorer_parameters(scorer)
        names_classes = "pos_label" in options or "labels" in options
        if takes_event and not names_classes and options.get("average", "binary") == "binary":
            outcome.require_event(name)
        # A function of the user's may look for its labels, unless the event is not the later one.
        is_reversed = outcome.positive == 0 and outcome.classes.dtype.kind in "biuf"
        is_sklearns = hasattr(metrics, function) or function in metrics.get_scorer_names()
        recodes = not names_classes and (takes_event or is_sklearns or is_reversed)
    ranks = function in _RANKING
    return Replayed(name, "share" if ranks else scale, scorer, ranks, recodes)


def _on_model(name: str, scorer: Any, is_weighted: bool) -> Metric:
    parameters = inspect.signature(scorer).parameters.values()
    if sum(p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters) < 3:
        # Guessing its direction could make tuning choose the worst model.
        raise ValueError(
            f"scoring has the plain function {name!r}. Wrap it in sklearn.metrics.make_scorer, "
            "with greater_is_better=False if it is a loss."
        )
    takes_weights = any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters)
    if is_weighted and not takes_weights:
        raise ValueError(
            f"The scores are weighted, but the scorer {name!r} cannot be. Give it a parameter "
            "sample_weight, or pass score_weight= as all ones."
        )
    return OnModel(name, "plain", scorer)


def on_the_model(chosen: list[Metric]) -> dict[str, Callable[..., float]]:
    """The scorers that must be run while a fold's model exists."""
    return {metric.name: metric.scorer for metric in chosen if isinstance(metric, OnModel)}


def _mean_of_folds(scores: list[Score], weights: Array) -> Score:
    values = np.array([value for value, _ in scores])
    known = ~np.isnan(values) & (weights > 0)
    if not known.any():
        return scores[0]
    return float(np.average(values[known], weights=weights[known])), ""


@dataclass(frozen=True)
class OnModel(Metric):
    """A function of the model, X and y. It may do anything, so it scores whole folds only."""

    scorer: Callable[..., float]

    def by_fold(self, table: OutOfFold) -> list[Score]:
        return [scores[self.name] for scores in table.fold_scores]

    def by_part(self, table: OutOfFold, part: Array, n_parts: int) -> list[Score]:
        return [(np.nan, "it is known only by fold")] * n_parts

    def pooled(self, table: OutOfFold) -> Score:
        sizes = np.bincount(table.fold, table.score_weight, table.n_folds)
        return _mean_of_folds(self.by_fold(table), sizes)

    def without_each(self, table: OutOfFold, unit: Array) -> Array:
        return np.full(unit.max() + 1, np.nan)

    def remark(self, table: OutOfFold) -> str:
        return f"{self.name} is known only by fold: it is their plain mean, and has no interval."


@dataclass(frozen=True)
class Replayed(Metric):
    """A scorer from ``make_scorer``. It needs only predictions, so it reads those of the table."""

    scorer: Any
    #: Whether it ranks the rows, as the area under the ROC curve does.
    ranks: bool
    #: Whether it gets two classes as 0 and 1, the event being 1, as scikit-learn assumes.
    recodes: bool

    def pooled(self, table: OutOfFold) -> Score:
        if self.ranks and len(np.unique(table.observed)) < table.predictions.scores.shape[1]:
            return np.nan, "the test rows lack a class"
        try:
            if table.score_weight is not None or table.area_weight is not None:
                if (value := self._weighted(table)) is not None:
                    return _as_score(value)
            if table.score_weight is not None:
                return np.nan, "it cannot be weighted"
            return _as_score(self._value(table, None))
        except (ValueError, AttributeError) as error:
            return np.nan, str(error).rstrip(".")

    def _value(self, table: OutOfFold, weight: Array | None) -> float:
        observed, predictions = table.observed, table.predictions
        if self.recodes:
            observed, predictions = _event_as_one(observed, predictions)
        return replayed(self.scorer, observed, predictions, weight)

    def _weighted(self, table: OutOfFold) -> float | None:
        """None if its function takes no weights."""
        try:
            return self._value(table, table.weight)
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
            return None

    def estimate(self, table: OutOfFold) -> Score:
        if self.ranks:  # within folds, for the reason that the module ranking gives
            sizes = np.bincount(table.fold, table.weight, table.n_folds)
            scores = self.by_fold(table)
            if sizes[[not reason for _, reason in scores]].sum() >= sizes.sum() / 2:
                return _mean_of_folds(scores, sizes)
        return self.pooled(table)

    def remark(self, table: OutOfFold) -> str:
        if table.area_weight is None or self.ranks or self._weighted(table) is not None:
            return ""
        return f"{self.name} takes no weights, so it is not corrected for the area."


def _as_score(value: float) -> Score:
    return (value, "") if np.isfinite(value) else (np.nan, "the result is not a number")


def _event_as_one(observed: Array, given: Classes) -> tuple[Array, Classes]:
    event = given.outcome.event
    order = np.array([1 - event, event])
    probabilities, decisions = (
        None if scores is None else scores[:, order]
        for scores in (given.probabilities, given.decisions)
    )
    outcome = replace(given.outcome, classes=np.arange(2), positive=1)
    return order[observed], Classes(order[given.predicted], outcome, probabilities, decisions)
