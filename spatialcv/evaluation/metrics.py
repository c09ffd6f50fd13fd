"""Score stored predictions, so that no metric makes the model predict again."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils.metaestimators import available_if

from spatialcv._common import Array, listing
from spatialcv.evaluation.learner import Learner, Predicted
from spatialcv.rows.samples import take_rows


class UndefinedError(ValueError):
    """These rows cannot give this metric."""


@dataclass(frozen=True)
class Metric:
    name: str
    compute: Callable[[Learner, Predicted], float]
    higher_is_better: bool

    def __call__(self, learner: Learner, predicted: Predicted) -> tuple[float, str]:
        """The value, or NaN and the reason that there is none."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", UndefinedMetricWarning)
                warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
                value = float(self.compute(learner, predicted))
        except (UndefinedMetricWarning, ValueError) as error:
            return np.nan, str(error).split(". ")[0]
        return value, "" if np.isfinite(value) else "the result is not a number"

    def gain(self, value: Any) -> Any:
        return value if self.higher_is_better else -value


def _weighting(learner: Learner, predicted: Predicted) -> dict[str, Array]:
    return {} if learner.weights is None else {"sample_weight": learner.weights[predicted.rows]}


def _of_values(function: Any, learner: Learner, predicted: Predicted) -> float:
    return function(learner.y[predicted.rows], predicted.values, **_weighting(learner, predicted))


def _of_varied(function: Any, learner: Learner, predicted: Predicted) -> float:
    truth = learner.y[predicted.rows]
    if (truth == truth[0]).all():
        raise UndefinedError(
            "the test rows have one class"
            if learner.classes is not None
            else "the target does not vary"
        )
    return _of_values(function, learner, predicted)


def _ranking(function: Any, learner: Learner, predicted: Predicted) -> float:
    """For the second of two classes, or else the mean of each class against the rest."""
    assert learner.classes is not None and predicted.scores is not None
    is_class = learner.y[predicted.rows, None] == learner.classes
    if not is_class.any(axis=0).all():
        raise UndefinedError(
            f"the test rows lack the class {listing(learner.classes[~is_class.any(axis=0)])}"
        )
    columns = 1 if len(learner.classes) == 2 else slice(None)
    return function(
        is_class[:, columns], predicted.scores[:, columns], **_weighting(learner, predicted)
    )


def _log_loss(learner: Learner, predicted: Predicted) -> float:
    truth, weighting = learner.y[predicted.rows], _weighting(learner, predicted)
    return metrics.log_loss(truth, predicted.scores, labels=learner.classes, **weighting)


def _by_class(function: Any, learner: Learner, predicted: Predicted) -> float:
    assert learner.classes is not None
    options = (
        {"pos_label": learner.classes[1]} if len(learner.classes) == 2 else {"average": "macro"}
    )
    return _of_values(partial(function, **options), learner, predicted)


_REGRESSION = [
    Metric("rmse", partial(_of_values, metrics.root_mean_squared_error), False),
    Metric("mae", partial(_of_values, metrics.mean_absolute_error), False),
    Metric("r2", partial(_of_varied, metrics.r2_score), True),
    Metric("mse", partial(_of_values, metrics.mean_squared_error), False),
]
_CLASSIFICATION = [
    Metric("roc_auc", partial(_ranking, metrics.roc_auc_score), True),
    Metric("log_loss", _log_loss, False),
    Metric("accuracy", partial(_of_values, metrics.accuracy_score), True),
    Metric("balanced_accuracy", partial(_of_varied, metrics.balanced_accuracy_score), True),
    Metric("average_precision", partial(_ranking, metrics.average_precision_score), True),
    Metric("f1", partial(_by_class, metrics.f1_score), True),
    Metric("precision", partial(_by_class, metrics.precision_score), True),
    Metric("recall", partial(_by_class, metrics.recall_score), True),
]
_BEYOND_REACH = {
    "predict_proba": (),
    "decision_function": ("log_loss",),
    None: ("log_loss", "roc_auc", "average_precision"),
}


def read_scoring(scoring: Any, learner: Learner) -> list[Metric]:
    """The metrics asked for. The first is the one to tune on."""
    known = _REGRESSION if learner.classes is None else _CLASSIFICATION
    usable = {m.name: m for m in known if m.name not in _BEYOND_REACH[learner.score_method]}
    if scoring is None:
        return [m for m in known[: 3 if learner.classes is None else 4] if m.name in usable]
    if not isinstance(scoring, Mapping):
        listed = scoring if isinstance(scoring, list | tuple) else [scoring]
        scoring = {s if isinstance(s, str) else getattr(s, "__name__", "score"): s for s in listed}
        if len(scoring) != len(listed) or not listed:
            raise ValueError("scoring needs one or more metrics with different names. Pass a dict.")
    return [_metric(name, how, usable, learner) for name, how in scoring.items()]


def _metric(name: str, how: Any, usable: dict[str, Metric], learner: Learner) -> Metric:
    if isinstance(how, str):
        if how in usable:
            return replace(usable[how], name=name)
        if how not in metrics.get_scorer_names() or any(
            how == m.name for m in _REGRESSION + _CLASSIFICATION
        ):
            raise ValueError(
                f"scoring={how!r} is not available for {type(learner.model).__name__}. Use "
                f"{listing(usable)}, or the name of a scikit-learn scorer."
            )
        how = metrics.get_scorer(how)
    parameters = inspect.signature(how).parameters.values()
    if sum(p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters) < 3:
        # Guessing its direction could make tuning choose the worst model.
        raise ValueError(
            f"scoring has the plain function {name!r}. Wrap it in sklearn.metrics.make_scorer, "
            "with greater_is_better=False if it is a loss."
        )
    return Metric(name, partial(_of_scorer, how), True)


def _of_scorer(scorer: Any, learner: Learner, predicted: Predicted) -> float:
    replay = _Regressor() if learner.classes is None else _Classifier()
    replay.predicted = predicted
    if learner.classes is not None:
        replay.classes_, replay.score_method = learner.classes, learner.score_method
    X, truth = take_rows(learner.X, predicted.rows), learner.y[predicted.rows]
    with config_context(enable_metadata_routing=False):
        try:
            return scorer(replay, X, truth, **_weighting(learner, predicted))
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
            raise UndefinedError("it cannot be weighted") from error


class _Replay(BaseEstimator):
    """Stands in for the model before a scikit-learn scorer, and repeats its predictions."""

    predicted: Predicted

    def predict(self, X: Any) -> Array:
        return self.predicted.values


class _Regressor(RegressorMixin, _Replay):
    pass


class _Classifier(ClassifierMixin, _Replay):
    @available_if(lambda self: self.score_method == "predict_proba")
    def predict_proba(self, X: Any) -> Any:
        return self.predicted.scores

    @available_if(lambda self: self.score_method == "decision_function")
    def decision_function(self, X: Any) -> Any:
        scores: Any = self.predicted.scores
        return scores[:, 1] if scores.shape[1] == 2 else scores
