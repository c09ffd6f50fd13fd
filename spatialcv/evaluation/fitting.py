"""The one function that fits a fold. Scoring, tuning and the final model all go through it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from spatialcv._common import Array, listing
from spatialcv.evaluation.handover import fit_with_metadata, selected_by, takes_weights
from spatialcv.evaluation.task import Task, configured
from spatialcv.rows.context import RowContext, presenting


class FitError(RuntimeError):
    """A model failed. The message names the fold."""


@dataclass(frozen=True, eq=False)
class FoldFit:
    """What one model said of one fold's test rows."""

    rows: Array
    #: Numbers, or positions among the classes.
    predicted: Array
    #: For each of the task's responses that the model has, a column for each class.
    responses: dict[str, Array] = field(default_factory=dict)
    #: For each scorer that needs the model itself, its value and the reason if there is none.
    scores: dict[str, tuple[float, str]] = field(default_factory=dict)
    model: Any = None
    #: For each class, where a row's score stands among the model's scores for reference rows.
    standings: Array | None = None
    #: The features that a selection inside the model chose, and all that it could have.
    selection: tuple[list[Any], list[Any]] | None = None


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
    keep_model: bool = False,
) -> FoldFit:
    """Fit a copy of ``model`` on the rows ``train``, and predict the rows ``test``, if any."""
    name = "baseline" if model is task.baseline else "model"
    try:
        fitted = configured(model, params or {})
        features: Any = partial(task.features_of, train=train, model=fitted)
        if type(fitted) in (DummyClassifier, DummyRegressor) and not scorers:
            features = _no_features
        with presenting(features(train), task.context(train, fitted)) as X:
            weights = _fit_weights(task, fitted, train)
            fit_with_metadata(fitted, X, task.outcome(train), task.samples, train, weights)
        kept = fitted if keep_model else None
        if not len(test):
            return FoldFit(test, np.empty(0), model=kept)
        predicted, responses = predict_rows(task, fitted, features(test), test)
        standings = None
        if reference is not None and responses:
            method = next(iter(responses))
            usual = predict_rows(task, fitted, features(reference), reference)[1][method]
            standings = _standings(responses[method], usual, task.target.codes[reference])
        # Each scorer gets features of its own, which it may alter.
        scores = {
            metric: _score(task, scorer, fitted, features(test), test, forgiving=name == "baseline")
            for metric, scorer in (scorers or {}).items()
        }
    except Exception as error:
        setting = f" with {params}" if params else ""
        raise FitError(
            f"The {name} failed in {where}{setting}: {_lone_class(task, train)}"
            f"{type(error).__name__}: {error}"
        ) from error
    return FoldFit(test, predicted, responses, scores, kept, standings, selected_by(fitted))


def _fit_weights(task: Task, model: Any, rows: Array) -> Array | None:
    """A rate counts by its exposure, which gives a Poisson model the fit that an offset would."""
    weights = None if task.fit_weight is None else task.fit_weight[rows]
    if task.exposure is None or not takes_weights(model):
        return weights
    # With a mean of 1, so that the unit of exposure does not change what a penalty means.
    share = task.exposure[rows] / task.exposure[rows].mean()
    return share if weights is None else weights * share


def _standings(scores: Array, usual: Array, classes: Array) -> Array:
    """The share of the ``usual`` scores of other classes that lie below each score."""
    standings = scores.astype(float)
    for k in range(scores.shape[1]):
        levels, counts = np.unique(usual[classes != k, k], return_counts=True)
        if len(levels):
            below = np.interp(scores[:, k], levels, (counts.cumsum() - counts) / counts.sum())
            # Scores beyond them all keep their order.
            standings[:, k] = below + (scores[:, k] - scores[:, k].clip(levels[0], levels[-1]))
    return standings


def _no_features(rows: Array) -> Array:
    """A dummy reads none, and copying them takes half as long as fitting a linear model."""
    return np.empty((len(rows), 0))


def predict_rows(task: Task, model: Any, X: Any, rows: Array) -> tuple[Array, dict[str, Array]]:
    """``predict``, for some of the task's own rows."""
    exposure = None if task.exposure is None else task.exposure[rows]
    return predict(task, model, X, task.context(rows, model), exposure)


def predict(
    task: Task, model: Any, X: Any, context: RowContext | None, exposure: Array | None
) -> tuple[Array, dict[str, Array]]:
    """A fitted model's predictions, and a classifier's scores for each of the task's classes."""
    with presenting(X, context) as X:
        values, responses = _predict(task, model, X)
    return values if exposure is None else values * exposure, responses


def _predict(task: Task, model: Any, X: Any) -> tuple[Array, dict[str, Array]]:
    values = np.asarray(model.predict(X))
    values = values.reshape(len(values))
    if (classes := task.classes) is None:
        if not np.isfinite(values).all():
            raise ValueError("it predicted NaN or infinity")
        return values.astype(float, copy=False), {}
    index, responses = pd.Index(classes), {}
    seen = index.get_indexer(getattr(model, "classes_", classes))
    for method in filter(partial(hasattr, model), task.responses):
        given = (
            np.asarray(getattr(model, method)(X)) if len(seen) > 1 else np.ones((len(values), 1))
        )
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
        # A class that training lacked still gets its column, as the least likely.
        least = 0.0 if method == "predict_proba" else given.min() - 1
        responses[method] = np.full((len(values), len(classes)), least, dtype=given.dtype)
        responses[method][:, seen] = given
    codes = index.get_indexer(values.astype(bool) if classes.dtype == bool else values)
    if (codes < 0).any():
        raise ValueError(f"it predicted {listing(values[codes < 0][:1])}, which is no class of y")
    return codes, responses


def _score(
    task: Task, scorer: Callable[..., float], model: Any, X: Any, rows: Array, forgiving: bool
) -> tuple[float, str]:
    weights = task.score_weight
    weighting = {} if weights is None else {"sample_weight": weights[rows]}
    try:
        with presenting(X, task.context(rows, model)) as X:
            return float(scorer(model, X, task.outcome(rows), **weighting)), ""
    except Exception as error:
        # A scorer that looks inside the model may find nothing in the baseline.
        if not (forgiving or isinstance(error, ValueError)):
            raise
        return np.nan, str(error)


def _lone_class(task: Task, train: Array) -> str:
    if task.classes is None or len(present := pd.unique(task.target.values[train])) > 1:
        return ""
    return (
        f"its training rows are all of the class {listing(present)}. Stratify, or use smaller "
        "blocks or buffers. "
    )
