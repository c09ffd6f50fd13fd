"""Predictions of a class, with the probabilities or other scores behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, listing
from spatialcv.predictions.base import Outcome, Predictions
from spatialcv.rows.target import Target


@dataclass(frozen=True, eq=False)
class Classes(Predictions):
    PER_ROW = ("predicted", "probabilities", "decisions", "percentiles")

    outcome: "Classification"
    #: From ``predict_proba`` and ``decision_function``, with a column for each class.
    probabilities: Array | None = None
    decisions: Array | None = None
    #: The ``scores`` on one scale for all the folds' models; see ``metrics.ranking``.
    percentiles: Array | None = None

    @property
    def scores(self) -> Array:
        """Whatever best ranks the rows by each class."""
        if self.probabilities is None and self.decisions is not None:
            return self.decisions
        return self.as_numbers()

    def residual(self, observed: Array) -> Array:
        """Of two classes, the event less its probability. Of more, that of the wrong classes."""
        chances, event = self.as_numbers(), self.outcome.event
        if len(self.outcome.classes) == 2:
            return (observed == event) - chances[:, event]
        return 1 - chances[np.arange(len(observed)), observed]

    def as_numbers(self) -> Array:
        if self.probabilities is None:
            return self.outcome.as_numbers(self.predicted)
        return self.probabilities

    def columns(self) -> dict[str, Array]:
        classes = self.outcome.classes
        columns = {"predicted": classes[self.predicted]}
        if self.probabilities is not None:
            for label, chance in zip(classes, self.probabilities.T, strict=True):
                columns[f"probability_{label}"] = chance
        return columns


@dataclass(frozen=True, eq=False)
class Classification(Outcome):
    #: The labels, in sorted order.
    classes: Array
    #: The position of the event among them, if that is known.
    positive: int | None
    #: The methods by which the model is asked for more than its label.
    methods: tuple[str, ...] = ()
    #: Whether the rows without the event are background, and not absences.
    has_background: bool = False

    @property
    def event(self) -> int:
        """The positive class, or the last one for the metrics to which it makes no difference."""
        return len(self.classes) - 1 if self.positive is None else self.positive

    @property
    def has_one_event(self) -> bool:
        """If not, each class is scored against the rest in turn."""
        return self.positive is not None or len(self.classes) == 2

    def require_event(self, metric: str) -> None:
        if self.positive is None and len(self.classes) == 2:
            raise ValueError(
                f"{metric} depends on which class is the event. Pass {arg('positive_class=')} as "
                f"one of {listing(self.classes)}."
            )

    def observed(self, target: Target) -> Array:
        return target.codes

    def as_numbers(self, observed: Array) -> Array:
        return np.eye(len(self.classes))[observed]

    def level(self, numbers: Array) -> Array:
        """The event's probability, or of more than two classes the likeliest one's."""
        return numbers[:, self.event] if len(self.classes) == 2 else numbers.max(axis=1)

    def for_models(self, models: Sequence[Any]) -> Self:
        methods = ["predict_proba"]
        if len(self.classes) == 2 or not any(map(_scores_pairs, models)):
            methods.append("decision_function")
        shared = [name for name in methods if all(hasattr(model, name) for model in models)]
        return replace(self, methods=tuple(shared))

    def ask(self, model: Any, X: Any, exposure: Array | None) -> Classes:
        predicted = self._positions(np.ravel(model.predict(X)))
        seen = self._positions(np.asarray(getattr(model, "classes_", self.classes)))
        scores = {}
        for method in self.methods:
            if not hasattr(model, method):  # a baseline may have labels alone
                continue
            given = np.ones((len(predicted), 1))
            if len(seen) > 1:
                given = np.asarray(getattr(model, method)(X))
            if given.ndim == 1:
                given = np.column_stack([-given, given])
            # A class that training lacked still gets its column, as the least likely.
            least = 0.0 if method == "predict_proba" else given.min() - 1
            scores[method] = np.full((len(given), len(self.classes)), least, dtype=given.dtype)
            scores[method][:, seen] = given
        return Classes(
            predicted, self, scores.get("predict_proba"), scores.get("decision_function")
        )

    def _positions(self, labels: Array) -> Array:
        """Where a model's labels are among the classes. Some give 0 and 1 for False and True."""
        if self.classes.dtype == bool:
            labels = labels.astype(bool)
        positions = pd.Index(self.classes).get_indexer(labels)
        if (positions < 0).any():
            stray = listing(labels[positions < 0][:1])
            raise ValueError(f"it predicted {stray}, which is no class of y")
        return positions


def _scores_pairs(model: Any) -> bool:
    """Whether its decision function has a column for each pair of classes."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return any(k.endswith("decision_function_shape") and v == "ovo" for k, v in params.items())
