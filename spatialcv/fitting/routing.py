"""Hand the steps of a model the weights and the metadata of the rows that it is fitted on.

Both travel by scikit-learn's metadata routing, which follows the rows into any search or ensemble.
The model is our own copy, so its steps are made to ask for them. A splitter within it is swapped,
for one fit, for a stand-in that can look up the rows' places, times and groups by their numbers.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.feature_selection import RFECV
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from spatialcv._common import Array
from spatialcv.fitting import weighting
from spatialcv.fitting.context import ROW_NUMBERS, ReadsContext, RowContext, in_hand
from spatialcv.fitting.models import (
    FitsItsOwnSteps,
    flat_steps,
    inner_splitters,
    is_under,
    parameters_of,
    steps_in_grids,
    steps_of,
)
from spatialcv.folds.result import Folds
from spatialcv.predictions.asking import classifies
from spatialcv.rows.samples import Samples, length
from spatialcv.splitters.adapters import asked_for, folds_among
from spatialcv.splitters.base import Splitter

_STACKS = (StackingRegressor, StackingClassifier)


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

    def __init__(self, splitter: Any, context: RowContext) -> None:
        self.splitter, self.rows = splitter, context.rows
        self.samples = own_samples(splitter, context.samples)
        self._latest: tuple[Array, Folds] | None = None

    def _folds_of(self, X: Any, routed: dict[str, Any]) -> Folds:
        rows = np.asarray(routed.get(ROW_NUMBERS, self.rows))
        if X is not None and length(X) != len(rows):
            raise ValueError(
                f"{self.splitter!r} was asked to split {length(X):,} of the {len(rows):,} "
                "training rows, by a step that does not say which. Move it above that step"
            )
        latest = self._latest
        if latest is None or not np.array_equal(rows, latest[0]):
            self._latest = latest = rows, folds_among(self.splitter, self.samples, rows)
        return latest[1]

    def split(self, X: Any, y: Any = None, groups: Any = None, **routed: Any) -> Iterator[Any]:
        return iter(self._folds_of(X, routed))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None, **routed: Any) -> int:
        return len(self._folds_of(X, routed))

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param=ROW_NUMBERS, alias=True)
        return request

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # scikit-learn copies cv with every clone

    def __repr__(self) -> str:
        return repr(self.splitter)


def fit_with_metadata(
    model: Any, X: Any, y: Array, context: RowContext, weights: Array | None
) -> None:
    """Fit ``model``, which is ours to change, on the X, y and weights of the context's rows."""
    parts = _parts_that_we_serve(model)
    *ahead, last = flat_steps(model)
    if ahead and getattr(last, "refits_earlier_steps", False):
        last.comes_after(clone(ahead, safe=False), X)
    steps = [step for step in (*parts.values(), *steps_in_grids(model)) if hasattr(step, "fit")]
    readers = [step for step in steps if isinstance(step, ReadsContext)]
    swaps: dict[str, Any] = _stand_ins(model, parts, context)
    if weights is None and not swaps and not readers:
        model.fit(X, y)
        return
    if weights is not None:
        weighting.refuse_unweighted(model)
    is_routed = _can_route(model, steps, is_weighted=weights is not None)
    with config_context(enable_metadata_routing=is_routed):
        if is_routed and weights is not None:
            for step in steps:
                weighting.request_weights(step)
            swaps |= _weighted_scorings(parts)
        if swaps:
            model.set_params(**swaps)
        for reader in readers:
            reader.number_among(context)
        metadata = _routed(model, context, weights) if is_routed else _unrouted(model, weights)
        with in_hand(X, context if readers else None, fitting=True) as X:
            model.fit(X, y, **metadata)
    for reader in readers:
        reader.number_among(None)
    if swaps:
        model.set_params(**{name: parts[name] for name in swaps})


def _parts_that_we_serve(model: Any) -> dict[str, Any]:
    """All within the model, but for what is within a step that fits its own."""
    within = tuple(f"{name}__" if name else "" for name in steps_of(model, FitsItsOwnSteps))
    parts = parameters_of(model).items()
    return {name: part for name, part in parts if not name or not name.startswith(within)}


def _stand_ins(model: Any, parts: dict[str, Any], context: RowContext) -> dict[str, _StandIn]:
    stand_ins = {
        name: _StandIn(splitter, context)
        for name, splitter in inner_splitters(model).items()
        if name in parts
        and (isinstance(splitter, Splitter) or asked_for(splitter, context.samples))
    }
    is_nested = any(is_under("cv", model, name.rpartition("__")[0]) for name in stand_ins)
    if is_nested and steps_of(model, _STACKS):
        raise ValueError(
            "a stack cannot tell a splitter within its models which rows they have. Give the "
            "splitter to the stack alone, and fix those models' parameters"
        )
    return stand_ins


def _can_route(model: Any, steps: list[Any], is_weighted: bool) -> bool:
    if any(isinstance(step, TargetEncoder) for step in steps):  # in scikit-learn 1.9, it fails
        return False
    try:
        with config_context(enable_metadata_routing=True):
            for step in steps:
                get_routing_for_object(step)
            return not is_weighted or weighting.joins_routing(model)
    except NotImplementedError:  # as AdaBoost says
        return False


def _weighted_scorings(parts: dict[str, Any]) -> dict[str, Any]:
    """For each search, scorers that ask for the weights."""
    scorings = {}
    for name, part in parts.items():
        key = f"{name}__scoring" if name else "scoring"
        scoring = parts.get(key)
        if scoring is None and isinstance(part, RFECV):  # or it makes a scorer that does not ask
            scoring = "accuracy" if classifies(part) else "r2"
        if scoring is not None and weighting.is_router(part):
            scorings[key] = weighting.weighted_scoring(scoring)
    return scorings


def _routed(model: Any, context: RowContext, weights: Array | None) -> dict[str, Any]:
    offered = {ROW_NUMBERS: context.rows, weighting.WEIGHT: weights}
    # A stack would hand the numbers to its last estimator too, and a search to steps that it has
    # swapped in. Neither has asked for them.
    if steps_of(model, _STACKS) or steps_in_grids(model):
        del offered[ROW_NUMBERS]
    wanted = get_routing_for_object(model).consumes("fit", offered)
    return {name: offered[name] for name in wanted if offered[name] is not None}


def _unrouted(model: Any, weights: Array | None) -> dict[str, Any]:
    """For a model that cannot take part in routing. Its steps then find their rows in hand."""
    if weights is None:
        return {}
    keywords = list(weighting.by_keyword(model))
    # A keyword names a step, which a search may swap for one that takes no weights.
    return dict.fromkeys(keywords[-1:] if steps_in_grids(model) else keywords, weights)
