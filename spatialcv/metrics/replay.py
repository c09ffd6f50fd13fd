"""Run a scorer from ``make_scorer`` on predictions that were made earlier.

A scorer takes a model. It gets a stand-in that repeats the predictions, so that it can score any
part of the out-of-fold table, and nothing but its public call is used.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from spatialcv._common import Array
from spatialcv.predictions.base import Predictions
from spatialcv.predictions.classes import Classes


def replayed(scorer: Any, observed: Array, predictions: Predictions, weight: Array | None) -> float:
    model: Any = _Regressor(predictions)
    if isinstance(predictions, Classes):
        model, observed = _Classifier(predictions), predictions.outcome.classes[observed]
    weighting = {} if weight is None else {"sample_weight": weight}
    with config_context(enable_metadata_routing=False), _quietly():
        return float(scorer(model, None, observed, **weighting))


@contextmanager
def _quietly() -> Iterator[None]:
    """Baselines and small folds make scikit-learn warn. Threads leave the filters alone."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


class _Regressor(RegressorMixin, BaseEstimator):
    def __init__(self, given: Predictions) -> None:
        self.given = given

    def predict(self, X: None) -> Array:
        return self.given.predicted


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, given: Classes) -> None:
        self.given = given

    @property
    def classes_(self) -> Array:
        return self.given.outcome.classes

    def predict(self, X: None) -> Array:
        return self.classes_[self.given.predicted]

    @available_if(lambda self: self.given.probabilities is not None)
    def predict_proba(self, X: None) -> Any:
        return self.given.probabilities

    @available_if(lambda self: self.given.decisions is not None)
    def decision_function(self, X: None) -> Any:
        scores: Any = self.given.decisions
        return scores[:, 1] if scores.shape[1] == 2 else scores
