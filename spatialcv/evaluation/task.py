"""What is to be learned: the model, its features, the target and the weights, each checked once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import get_tags

from spatialcv._common import Array, arg, joint_codes, listing, refuse_rows
from spatialcv.diagnostics.giveaways import CERTAIN, strengths
from spatialcv.folds.result import Folds
from spatialcv.rows.context import ReadsContext, RowContext, steps_of
from spatialcv.rows.features import as_table, feature_table
from spatialcv.rows.samples import Samples, per_row, take_rows
from spatialcv.rows.target import Target


@dataclass(frozen=True, eq=False)
class Outer:
    """What a search inside a model takes from the evaluation around it."""

    folds: Folds
    scoring: str | None
    positive_class: Any


@dataclass(frozen=True, eq=False)
class Task:
    model: Any
    #: The estimator to beat.
    baseline: Any
    #: The features, as the model gets them.
    X: Any
    samples: Samples
    fit_weight: Array | None
    score_weight: Array | None
    #: The position of the event among the classes, if that is known.
    positive: int | None
    #: The methods by which every candidate classifier can say more than its label.
    responses: tuple[str, ...]
    #: The population at risk, if the model learns a rate, and the name that new rows have it by.
    exposure: Array | None = None
    exposure_name: str = "exposure"
    outer: Outer | None = None

    @property
    def target(self) -> Target:
        return self.samples.need("target")

    @property
    def classes(self) -> Array | None:
        """The sorted classes, or None for regression."""
        return self.target.classes if self.target.kind == "classes" else None

    @property
    def event(self) -> int:
        """The positive class, or the later one for the metrics to which it makes no difference."""
        return len(self.target.classes) - 1 if self.positive is None else self.positive

    @cached_property
    def places(self) -> Array:
        """A number for each row's location, or else for its group."""
        locations, groups = self.samples.coordinates, self.samples.groups
        if locations is None and groups is not None and groups.ndim == 1:
            return groups
        return self.samples.need("coordinates", "A score by place").ground.points.sites[1]

    @property
    def is_panel(self) -> bool:
        """Whether places repeat over time."""
        locations = self.samples.coordinates
        if locations is None or self.classes is not None:
            return False
        if not isinstance(locations.ground.points.collapsed[1], np.ndarray):
            return False
        if (moments := self.samples.moments) is None:
            return False
        count = self.places.max() + 1
        return bool(count > 1 and joint_codes(self.places, moments).max() + 1 >= 2 * count)

    def outcome(self, rows: Array) -> Array:
        """What the model learns: the target, or its rate."""
        values = self.target.values[rows]
        return values if self.exposure is None else values / self.exposure[rows]

    def context(self, rows: Array, model: Any) -> RowContext | None:
        return RowContext(self.samples, rows, self.outer) if reads_context(model) else None

    def require_event(self, metric: str) -> None:
        if self.positive is None and len(self.target.classes) == 2:
            raise ValueError(
                f"{metric} depends on which class is the event. Pass {arg('positive_class=')} as "
                f"one of {listing(self.target.classes)}."
            )

    def features_of(self, rows: Array, train: Array, model: Any) -> Any:
        """A copy of some rows. A precomputed kernel keeps only the columns of the training rows."""
        X = take_rows(self.X, rows)
        if not is_pairwise(model):
            return X
        if X.shape[1] != self.samples.n:
            raise ValueError(f"a precomputed kernel must be square; X has {X.shape[1]} columns")
        return X.iloc[:, train].to_numpy() if isinstance(X, pd.DataFrame) else X[:, train]


def configured(model: Any, params: dict[str, Any]) -> Any:
    """An unfitted copy with these parameters."""
    model = clone(model, safe=False)
    if params:
        model.set_params(**clone(params, safe=False))
    return model


def usable(model: Any, name: str = "model") -> Any:
    # A stack has predict only once it is fitted, so its class is asked too.
    has_methods = all(hasattr(model, m) or hasattr(type(model), m) for m in ("fit", "predict"))
    if isinstance(model, type) or not has_methods:
        raise ValueError(
            f"{name} must be an estimator with fit and predict, such as Ridge(); got {model!r}."
        )
    return model


def classifies(model: Any) -> bool:
    if hasattr(model, "__sklearn_tags__") and is_classifier(model):
        return True
    is_declared = getattr(model, "_estimator_type", None) == "classifier"
    return is_declared or hasattr(model, "predict_proba")


def reads_context(model: Any) -> bool:
    return bool(steps_of(model, ReadsContext))


def is_pairwise(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise


def read_baseline(baseline: Any, classifier: bool) -> Any:
    if baseline is None:
        return DummyClassifier() if classifier else DummyRegressor()
    if classifies(usable(baseline, "baseline")) != classifier:
        kind = "classifier" if classifier else "regressor"
        raise ValueError(f"baseline must be a {kind}, as the model is; got {baseline!r}.")
    return baseline


def shared_responses(models: list[Any], n_classes: int) -> tuple[str, ...]:
    """The methods that give all these classifiers a score for each class."""
    methods = ["predict_proba"]
    if n_classes == 2 or not any(map(_scores_pairs, models)):
        methods.append("decision_function")
    return tuple(name for name in methods if all(hasattr(model, name) for model in models))


def _scores_pairs(model: Any) -> bool:
    """Whether its decision function has a column for each pair of classes."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return any(k.endswith("decision_function_shape") and v == "ovo" for k, v in params.items())


def read_features(samples: Samples, features: Any, y: Any, may_be_none: bool = False) -> Any:
    """The columns that were named, or else the default ones, none of which may give y away."""
    table = feature_table(samples, features)
    if isinstance(table, pd.DataFrame):
        if isinstance(y, str) and y in table.columns:
            raise ValueError(f"{arg('features')} includes the target {y!r}. Take it out.")
        if table.columns.empty and not may_be_none:
            raise ValueError(f"No column is left for the model. Name some with {arg('features=')}.")
    if features is None:
        strength = strengths(samples, as_table(table), near=False)
        if len(leaks := strength.index[strength >= CERTAIN]):
            raise ValueError(
                f"The column {listing(leaks)} alone determines the target, and would be a feature "
                f"by default. List the model's columns with {arg('features=')}, leaving it out "
                "unless it is really known at prediction time."
            )
    return table


def read_weights(name: str, given: Any, samples: Samples) -> Array | None:
    if given is None:
        return None
    weights = np.array(per_row(name, given, samples.X, samples.n), dtype=float).ravel()
    usable = np.isfinite(weights) & (weights >= 0)
    refuse_rows(~usable, f"{arg(name)} is missing or negative", "Correct those rows.")
    if not weights.any():
        raise ValueError(f"{arg(name)} is zero in every row. Give some rows a weight.")
    return weights


def read_exposure(given: Any, samples: Samples) -> Array | None:
    if (exposure := read_weights("exposure", given, samples)) is None:
        return None
    target = samples.need("target")
    if target.kind == "classes":
        raise ValueError(f"{arg('exposure')} is for counts, and the model is a classifier.")
    refuse_rows(exposure == 0, f"{arg('exposure')} is zero", "Nobody is at risk: drop those rows.")
    refuse_rows(target.values < 0, f"{arg('y')} is negative", f"{arg('exposure')} is for counts.")
    return exposure
