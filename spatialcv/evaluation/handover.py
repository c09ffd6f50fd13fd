"""Hand the steps of a model the weights and the metadata of the rows that it is fitted on.

A splitter inside ``RFECV`` or ``GridSearchCV`` gets only features, often as a bare array. For one
fit it is therefore swapped for a stand-in that knows those rows' places, times and groups.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn import config_context, get_config
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import has_fit_parameter

from spatialcv._common import Array, arg
from spatialcv.folds.result import Folds
from spatialcv.rows.context import ReadsContext, steps_of
from spatialcv.rows.samples import Samples, length
from spatialcv.splitters.adapters import as_folds, asked_for
from spatialcv.splitters.base import Splitter

_ROWS, _WEIGHT = "spatialcv_rows", "spatialcv_weight"  # their names under metadata routing


class FitsItsOwnSteps(ReadsContext):
    """Marks an estimator that itself hands the steps within it their weights and metadata."""

    estimator: Any
    selected_: list[Any]
    features_: list[Any]


def inner_splitters(model: Any) -> dict[str, Any]:
    """Every splitter among a model's parameters, by the name that ``set_params`` takes."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return {
        name: value
        for name, value in params.items()
        if hasattr(value, "get_n_splits") and not isinstance(value, Folds)
    }


def own_samples(splitter: Any, samples: Samples) -> Samples:
    """The rows as an inner splitter sees them: what it was given itself comes first."""
    if not isinstance(splitter, Splitter) or not splitter.own_metadata():
        return samples
    own = splitter.read(samples.X, None, {})
    if "geometry" in own.columns and samples.coordinates is not None:
        own = replace(own, coordinates=None)  # those of the call outrank X's geometry
    return own.completed_by(samples)


class _StandIn:
    """Splits the rows of one fit as the user's splitter would if it knew them."""

    def __init__(self, splitter: Any, samples: Samples) -> None:
        self.splitter, self.samples = splitter, samples
        self._folds: Folds | None = None

    def _folds_of(self, X: Any, rows: Array | None) -> Folds:
        if rows is not None and not np.array_equal(rows, np.arange(self.samples.n)):
            return as_folds(self.splitter, self.samples.take(np.asarray(rows)))
        if X is not None and length(X) != self.samples.n:
            raise ValueError(
                f"{self.splitter!r} was asked to split {length(X):,} of the {self.samples.n:,} "
                "training rows, by a step that does not say which. Move it above that step"
            )
        self._folds = self._folds or as_folds(self.splitter, self.samples)
        return self._folds

    def split(self, X: Any, y: Any = None, groups: Any = None, **routed: Any) -> Iterator[Any]:
        return iter(self._folds_of(X, routed.get(_ROWS)))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None, **routed: Any) -> int:
        return len(self._folds_of(X, routed.get(_ROWS)))

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param=_ROWS, alias=True)
        return request

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # scikit-learn copies cv with every clone

    def __repr__(self) -> str:
        return repr(self.splitter)


def fit_with_metadata(
    model: Any, X: Any, y: Array, samples: Samples, rows: Array, weights: Array | None
) -> None:
    """Fit ``model``, which is ours to change, on the X, y and weights of ``rows``."""
    managed = tuple(f"{name}__" if name else "" for name in steps_of(model, FitsItsOwnSteps))
    stand_ins = {
        name: _StandIn(splitter, own_samples(splitter, samples).take(rows))
        for name, splitter in inner_splitters(model).items()
        if not name.startswith(managed)
        and (isinstance(splitter, Splitter) or asked_for(splitter, samples))
    }
    users_routing = get_config()["enable_metadata_routing"]
    # Only routing follows rows into a search within a search.
    nested = any(_is_under_a_split(model, name) for name in stand_ins)
    steps = [model, *model.get_params().values()] if nested else []
    if any(isinstance(step, StackingRegressor | StackingClassifier) for step in steps):
        raise ValueError(
            "a stack cannot tell a splitter within its models which rows they have. Give the "
            "splitter to the stack alone, and fix those models' parameters"
        )
    metadata = {_ROWS: np.arange(len(rows))} if nested else {}
    if stand_ins:
        model.set_params(**stand_ins)
    with config_context(enable_metadata_routing=users_routing or nested):
        if weights is not None:
            keyword = "sample_weight" if users_routing else _weight_keyword(model, nested)
            metadata[keyword] = weights
        model.fit(X, y, **metadata)
    if stand_ins:
        model.set_params(**{name: stand_in.splitter for name, stand_in in stand_ins.items()})


def _is_under_a_split(model: Any, name: str) -> bool:
    """Whether the step that owns the parameter ``name`` is itself fitted on subsets of the rows."""
    params, steps = model.get_params(), name.split("__")[:-1]
    return any("__".join([*steps[:depth], "cv"]) in params for depth in range(len(steps)))


def _path_to_learner(model: Any) -> list[tuple[str, Any]]:
    """From the model to the step that takes the weights, each with what it adds to the keyword."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return [(f"{name}__", model), *_path_to_learner(last)]
    inner = getattr(model, "regressor", getattr(model, "estimator", None))
    if isinstance(model, FitsItsOwnSteps):
        return [("", model)]
    passes_on = inner is not None and (
        isinstance(inner, Pipeline) or not has_fit_parameter(model, "sample_weight")
    )
    return [("", model), *(_path_to_learner(inner) if passes_on else [])]


def takes_weights(model: Any) -> bool:
    learner = _path_to_learner(model)[-1][1]
    if isinstance(learner, FitsItsOwnSteps):
        return takes_weights(learner.estimator)
    names = ("sample_weight", "kwargs", "params", "fit_params")
    return any(has_fit_parameter(learner, name) for name in names)


def refuse_resampled_context(model: Any) -> None:
    """An ensemble that draws rows at random leaves no trace of which they were."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    for name, step in steps_of(model, ReadsContext).items():
        path = name.split("__")
        if any("__".join([*path[:depth], "n_estimators"]) in params for depth in range(len(path))):
            raise ValueError(
                f"{type(step).__name__} cannot be inside bagging or boosting, which hide their "
                "rows' "
                "locations. Put it ahead of the ensemble, in a pipeline."
            )


def selected_by(model: Any) -> tuple[list[Any], list[Any]] | None:
    """What a fitted model's ``ForwardSelection`` chose, and what it chose among."""
    if isinstance(model, FitsItsOwnSteps):
        return model.selected_, model.features_
    if not isinstance(model, Pipeline):
        inner = getattr(model, "best_estimator_", getattr(model, "regressor_", None))
        return None if inner is None else selected_by(inner)
    for place, (_, step) in enumerate(model.steps):
        if (found := selected_by(step)) is None:
            continue
        before = [hasattr(earlier, "get_feature_names_out") for _, earlier in model.steps[:place]]
        if before and all(before) and isinstance(found[1][0], int):
            names = model[:place].get_feature_names_out().tolist()
            return [names[k] for k in found[0]], names
        return found
    return None


def _weight_keyword(model: Any, routed: bool) -> str:
    path = _path_to_learner(model)
    learner = path[-1][1]
    if not takes_weights(model):
        raise ValueError(
            f"{type(learner).__name__} cannot be fitted with weights. Pass them as "
            f"{arg('score_weight=')} to weight the scores alone"
        )
    if routed and hasattr(learner, "set_fit_request"):
        learner.set_fit_request(sample_weight=_WEIGHT)
        return _WEIGHT
    return "".join(prefix for prefix, _ in path) + "sample_weight"
