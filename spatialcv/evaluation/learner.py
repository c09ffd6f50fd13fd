"""Fit a model on some rows and predict others."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

from spatialcv._common import Array
from spatialcv.rows.samples import take_rows


@dataclass(frozen=True, eq=False)
class Predicted:
    """Predictions for some rows. ``scores`` has a column for each class."""

    rows: Array
    values: Array
    scores: Array | None = None

    @classmethod
    def joined(cls, parts: list["Predicted"]) -> "Predicted":
        scores = [part.scores for part in parts if part.scores is not None]
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate(scores) if len(scores) == len(parts) else None,
        )

    def take(self, positions: Array) -> "Predicted":
        scores = None if self.scores is None else self.scores[positions]
        return Predicted(self.rows[positions], self.values[positions], scores)


def configured(model: Any, params: dict[str, Any]) -> Any:
    """An unfitted copy with these parameters."""
    model = clone(model, safe=False)
    if params:
        model.set_params(**clone(params, safe=False))
    return model


def _scores_pairs(model: Any) -> bool:
    """Whether its decision function has a column for each pair of classes."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return any(k.endswith("decision_function_shape") and v == "ovo" for k, v in params.items())


def classifies(model: Any) -> bool:
    if hasattr(model, "__sklearn_tags__") and is_classifier(model):
        return True
    return getattr(model, "_estimator_type", None) == "classifier" or hasattr(
        model, "predict_proba"
    )


@dataclass(frozen=True, eq=False)
class Learner:
    model: Any
    X: Any
    y: Array
    weights: Array | None
    #: The sorted classes, or None for regression.
    classes: Array | None
    #: How every candidate classifier can say more than its label.
    score_method: str | None

    @classmethod
    def of(
        cls, model: Any, variants: list[Any], X: Any, y: Array, weights: Array | None
    ) -> "Learner":
        """``variants`` are the model as each tuning candidate would have it."""
        if not classifies(variants[0]):
            return cls(model, X, y, weights, None, None)
        classes = np.unique(y)
        methods = ["predict_proba"]
        if len(classes) == 2 or not any(map(_scores_pairs, variants)):
            methods.append("decision_function")
        shared = (name for name in methods if all(hasattr(v, name) for v in variants))
        return cls(model, X, y, weights, classes, next(shared, None))

    def fit(self, rows: Array, params: dict[str, Any]) -> Any:
        model = configured(self.model, params)
        weighting = {} if self.weights is None else {_weight_keyword(model): self.weights[rows]}
        model.fit(take_rows(self.X, rows), self.y[rows], **weighting)
        return model

    def predict(self, model: Any, rows: Array) -> Predicted:
        X = take_rows(self.X, rows)
        values = np.asarray(model.predict(X)).reshape(len(rows))
        if self.classes is None and not np.isfinite(values).all():
            raise ValueError("the model predicted NaN or infinity")
        if self.classes is None or self.score_method is None:
            return Predicted(rows, values)
        given = np.asarray(getattr(model, self.score_method)(X))
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
        # A class that training lacked still gets its column, as the least likely.
        least = 0.0 if self.score_method == "predict_proba" else given.min() - 1
        scores = np.full((len(rows), len(self.classes)), least, dtype=given.dtype)
        scores[:, self.classes.searchsorted(getattr(model, "classes_", self.classes))] = given
        return Predicted(rows, values, scores)

    def baseline(self, train: Array, test: Array) -> Predicted:
        """The training rows' mean, or their class shares."""
        weights = None if self.weights is None else self.weights[train]
        if self.classes is None:
            return Predicted(test, np.full(len(test), np.average(self.y[train], weights=weights)))
        counts = np.bincount(self.classes.searchsorted(self.y[train]), weights, len(self.classes))
        shares = np.tile(counts / counts.sum(), (len(test), 1))
        return Predicted(test, self.classes[np.full(len(test), counts.argmax())], shares)


def _weight_keyword(model: Any) -> str:
    if isinstance(model, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = model.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"
