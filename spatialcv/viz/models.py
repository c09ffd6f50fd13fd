"""An estimator and its settings in words, for a methods paragraph."""

import inspect
import numbers
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from spatialcv.estimators.lag import SpatialLag
from spatialcv.estimators.stopping import EarlyStopping
from spatialcv.viz.terms import joined

MOST_NAMED = 40  # features or values; a longer list is data, and no part of a sentence
_UNSAID = ("n_jobs", "verbose", "param_grid", "param_distributions")
_MEMBERS = ("transformers", "estimators", "transformer_list")


def model_in_words(model: Any, tuned: Iterable[str] = ()) -> str:
    """Its name, and the settings that are not the defaults and are not ``tuned``."""
    parts = {"": model} | (model.get_params() if hasattr(model, "get_params") else {})
    paths = (path.rpartition("__") for path in tuned)
    return _estimator(model, {(id(parts.get(owner)), name) for owner, _, name in paths})


def grid_in_words(grids: Iterable[Mapping[str, Any]]) -> str:
    """For each parameter, the values or the distribution that a search took it from."""
    tried: dict[str, dict[str, None]] = {}
    for grid in grids:
        for name, values in grid.items():
            written = [setting(values)] if hasattr(values, "rvs") else map(setting, values)
            tried.setdefault(name, {}).update(dict.fromkeys(written))
    return "; ".join(
        f"{name.split('__')[-1]} of {', '.join(values)}" for name, values in tried.items()
    )


def setting(value: Any, tuned: Collection[tuple[int, str]] = ()) -> str:
    if hasattr(value, "get_params") and not isinstance(value, type):
        return _estimator(value, tuned)
    if isinstance(value, str | numbers.Real | None):
        return f"{value:.6g}" if isinstance(value, float) else str(value)
    if isinstance(value, Mapping):
        return joined([f"{setting(item, tuned)} for {key}" for key, item in value.items()])
    if isinstance(value, list | tuple | range | np.ndarray):
        if len(value) > MOST_NAMED:
            return f"{len(value):,} given values"
        return joined([setting(item, tuned) for item in value])
    if hasattr(value, "dist"):
        return f"a {value.dist.name} distribution from {' to '.join(map(setting, value.support()))}"
    name = getattr(value, "__name__", type(value).__name__)
    return name if name.isidentifier() else "a custom function"


def _estimator(model: Any, tuned: Collection[tuple[int, str]]) -> str:
    if hasattr(model, "steps"):
        steps = [step for _, step in model.steps if not isinstance(step, str | None)]
        return " followed by ".join(_estimator(step, tuned) for step in steps)
    if isinstance(model, SpatialLag):
        when = " at the same time" * model.same_time
        weights = f", weighted by inverse distance to the power {model.power:g}" * bool(model.power)
        return (
            f"a spatial lag (the mean target of the {model.n_neighbors} nearest other training "
            f"locations{when}{weights})"
        )
    if isinstance(model, EarlyStopping):
        how = "the same design" if model.cv is None else f"cv = {model.cv!r}"
        return (
            f"{_estimator(model.estimator, tuned)}, stopped early on training rows that were held "
            f"out by {how} and then refitted on them all"
        )
    defaults = inspect.signature(type(model).__init__).parameters
    parameters = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    said = []
    for name, value in parameters.items():
        # XGBoost lists every setting that it has, with None for those that were not given.
        is_default = (
            repr(value) == repr(defaults[name].default) if name in defaults else value is None
        )
        if name in _MEMBERS:
            said += [_member(*member[1:], tuned=tuned) for member in value]
        elif not is_default and name not in _UNSAID and (id(model), name) not in tuned:
            said.append(f"{name} = {setting(value, tuned)}")
    if grid := parameters.get("param_grid") or parameters.get("param_distributions"):
        grids = [grid] if isinstance(grid, Mapping) else grid
        said.append(f"searching {grid_in_words(grids)} within each training set")
    return type(model).__name__ + f" ({', '.join(said)})" * bool(said)


def _member(model: Any, columns: Any = None, *, tuned: Collection[tuple[int, str]]) -> str:
    chosen = "selected columns" if callable(columns) else setting(columns)
    return setting(model, tuned) + ("" if columns is None else f" on {chosen}")
