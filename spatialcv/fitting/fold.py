"""The one function that fits a fold. Scoring, tuning and the final model all go through it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from spatialcv._common import Array, listing, sample_positions
from spatialcv.fitting.context import in_hand
from spatialcv.fitting.models import configured, reads_context, selected_by
from spatialcv.fitting.routing import fit_with_metadata
from spatialcv.fitting.task import Task
from spatialcv.fitting.weighting import unweighted_learner
from spatialcv.metrics.base import Score
from spatialcv.metrics.ranking import with_percentiles
from spatialcv.predictions.asking import classifies
from spatialcv.predictions.table import OutOfFold

_MOST_BACKGROUND = 1_000  # rows, which place a percentile closely enough


class FitError(RuntimeError):
    """A model failed. The message names the fold."""


@dataclass(frozen=True, eq=False)
class FoldFit:
    """What one model said of one fold's test rows."""

    rows: Array
    #: None if there are no test rows.
    predictions: Any
    #: For each scorer that needs the model itself, its value and the reason if there is none.
    scores: dict[str, Score]
    #: The features that a selection inside the model chose, and all that it could have.
    selection: tuple[list[Any], list[Any]] | None = None
    #: The model itself, if there are no test rows.
    model: Any = None


def fit_fold(
    task: Task,
    model: Any,
    train: Array,
    test: Array,
    *,
    where: str,
    params: dict[str, Any] | None = None,
    scorers: Mapping[str, Callable[..., float]] | None = None,
    reference: Array | None = None,
    is_baseline: bool = False,
) -> FoldFit:
    """Fit a copy of ``model`` on the rows ``train``, and predict the rows ``test``.

    A classifier's scores are also placed among its scores for any ``reference`` rows.
    """
    with naming_failures(task, train, "baseline" if is_baseline else "model", where, params):
        fitted = configured(model, params)
        features: Any = partial(task.features_of, train=train, model=fitted)
        if not _reads_features(fitted) and not scorers:
            features = _no_features
        rows, y, weights = _lesson(task, fitted, train)
        fit_with_metadata(fitted, features(rows), y, task.context(rows), weights)
        if not len(test):
            return FoldFit(test, None, {}, model=fitted)
        predictions = predict_rows(task, fitted, features(test), test)
        predictions = on_one_scale(task, fitted, features, predictions, train, reference)
        # Each scorer gets features of its own, which it may alter.
        scores = {
            metric: _score(task, scorer, fitted, features(test), test, forgiving=is_baseline)
            for metric, scorer in (scorers or {}).items()
        }
    return FoldFit(test, predictions, scores, selected_by(fitted))


def on_one_scale(
    task: Task,
    model: Any,
    features: Callable[[Array], Any],
    predictions: Any,
    train: Array,
    reference: Array | None,
) -> Any:
    """The predictions, with their percentiles among the model's scores for the reference rows."""
    if (background := task.samples.background) is not None:
        # Training rows alone, as folds hold out very different shares of the background.
        rows = np.flatnonzero(background)
        reference = np.intersect1d(rows[sample_positions(len(rows), _MOST_BACKGROUND)], train)
    if reference is None or not len(reference):
        return predictions
    usual = predict_rows(task, model, features(reference), reference)
    return with_percentiles(predictions, usual, task.target.codes[reference])


@contextmanager
def naming_failures(
    task: Task, train: Array, name: str, where: str, params: dict[str, Any] | None
) -> Iterator[None]:
    """Run a model under the evaluation's settings, and say where it was if it fails."""
    try:
        with config_context(**task.config):
            yield
    except Exception as error:
        setting = f" with {params}" if params else ""
        raise FitError(
            f"The {name} failed in {where}{setting}: {_lone_class(task, train)}"
            f"{type(error).__name__}: {error}"
        ) from error


def fit_on_all(task: Task, model: Any, where: str, params: dict[str, Any] | None = None) -> Any:
    rows = np.arange(task.samples.n)
    return fit_fold(task, model, rows, rows[:0], where=where, params=params).model


def table_of(task: Task, fits: list[FoldFit]) -> OutOfFold:
    rows = np.concatenate([fit.rows for fit in fits])
    return OutOfFold(
        rows,
        np.arange(len(fits)).repeat([len(fit.rows) for fit in fits]),
        task.outcome.observed(task.target)[rows],
        fits[0].predictions.joined([fit.predictions for fit in fits]),
        [fit.scores for fit in fits],
        None if task.score_weight is None else task.score_weight[rows],
        trials=None if task.trials is None else task.trials[rows],
    )


def predict_rows(task: Task, model: Any, X: Any, rows: Array) -> Any:
    """A fitted model's predictions for some of the task's own rows."""
    with in_hand(X, task.context(rows) if reads_context(model) else None) as X:
        return task.outcome.ask(model, X, task.exposure_of(rows))


def _lesson(task: Task, model: Any, train: Array) -> tuple[Array, Array, Array | None]:
    """The rows that a model is fitted on, with their targets and weights.

    For a classifier of surveys, a row comes twice: for its positives, and for its negatives.
    """
    y, weights = task.learned(train), _fit_weights(task, model, train)
    if task.trials is None or weights is None or not classifies(model):
        return train, y, weights
    people = np.column_stack([weights * (1 - y), weights * y]).round(9)
    row, is_positive = np.nonzero(people)
    if np.ptp(is_positive) == 0:
        raise ValueError(
            f"its training rows have no {'negatives' if is_positive[0] else 'positives'}. Use "
            "smaller blocks or buffers, or a regressor"
        )
    return train[row], is_positive, people[row, is_positive]


def _fit_weights(task: Task, model: Any, rows: Array) -> Array | None:
    """A rate counts by its exposure, which gives a Poisson model the fit that an offset would."""
    weights = None if task.fit_weight is None else task.fit_weight[rows]
    sizes = task.trials if task.exposure is None else task.exposure
    if sizes is None or unweighted_learner(model) is not None:
        return weights
    sizes = sizes[rows]
    # With a mean of 1, so that the unit of exposure does not change what a penalty means. A model
    # that knows of exposure itself, as pyGAM's does, has set its penalty for the unit as it is.
    if task.exposure is not None and not has_fit_parameter(model, "exposure"):
        sizes = sizes / sizes.mean()
    return sizes if weights is None else weights * sizes


def _reads_features(model: Any) -> bool:
    is_dummy = type(model) in (DummyClassifier, DummyRegressor)
    return getattr(model, "reads_features", not is_dummy)


def _no_features(rows: Array) -> Array:
    """For a baseline, as copying them takes half as long as fitting a linear model."""
    return np.empty((len(rows), 0))


def _score(
    task: Task, scorer: Callable[..., float], model: Any, X: Any, rows: Array, forgiving: bool
) -> Score:
    weighting = {} if task.score_weight is None else {"sample_weight": task.score_weight[rows]}
    try:
        with in_hand(X, task.context(rows) if reads_context(model) else None) as X:
            return float(scorer(model, X, task.learned(rows), **weighting)), ""
    except Exception as error:
        # A scorer that looks inside the model may find nothing in the baseline.
        if not (forgiving or isinstance(error, ValueError)):
            raise
        return np.nan, str(error)


def _lone_class(task: Task, train: Array) -> str:
    if task.target.kind != "classes" or len(present := pd.unique(task.target.values[train])) > 1:
        return ""
    return (
        f"its training rows are all of the class {listing(present)}. Stratify, or use smaller "
        "blocks or buffers. "
    )
