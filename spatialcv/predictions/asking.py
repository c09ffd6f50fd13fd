"""What a model can be asked for: a class or a number, and perhaps a whole distribution."""

import inspect
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from spatialcv._common import Array

#: The levels that bound the central 90%.
CENTRAL = (0.05, 0.95)
#: The middles of fifty equal slices of a distribution. They include those two.
SLICES = tuple(percent / 100 for percent in range(1, 100, 2))


class Forecast(NamedTuple):
    """A model's own distribution for some rows."""

    #: With a column for each level that was asked for.
    quantiles: Array
    #: The standard deviation, if the distribution is normal.
    deviation: Array | None = None


def classifies(model: Any) -> bool:
    """By its tags, and by its methods only if it does not say."""
    kind = get_tags(model).estimator_type if hasattr(model, "__sklearn_tags__") else None
    kind = kind or getattr(model, "_estimator_type", None)
    if kind in ("classifier", "regressor"):
        return kind == "classifier"
    # A search that has no tags of its own may have every method, whatever it searches over.
    inner = model.steps[-1][1] if isinstance(model, Pipeline) else getattr(model, "estimator", None)
    return hasattr(model, "predict_proba") if inner is None else classifies(inner)


def has_distribution(model: Any) -> bool:
    """Whether it, or the step that predicts for it, takes ``quantiles`` or ``return_std``."""
    if _keyword(model):
        return True
    inner = _predictor_within(model)
    return inner is not None and has_distribution(inner)


def forecast(model: Any, X: Any, levels: tuple[float, ...]) -> Forecast:
    """The quantiles of a fitted model that ``has_distribution``."""
    if (keyword := _keyword(model)) == "quantiles":
        quantiles = np.asarray(model.predict(X, quantiles=list(levels)), dtype=float)
        # Quantiles that are fitted one by one may cross.
        return Forecast(np.sort(quantiles.reshape(-1, len(levels)), axis=1))
    if keyword == "return_std":
        mean, deviation = (
            np.ravel(part).astype(float) for part in model.predict(X, return_std=True)
        )
        return Forecast(mean[:, None] + deviation[:, None] * ndtri(levels), deviation)
    if isinstance(model, Pipeline):
        X = model[:-1].transform(X) if len(model) > 1 else X
    elif hasattr(model, "get_support"):
        X = model.transform(X)
    inner = forecast(_predictor_within(model), X, levels)
    if not isinstance(model, TransformedTargetRegressor):
        return inner
    restored = model.transformer_.inverse_transform(inner.quantiles.reshape(-1, 1))
    return Forecast(np.sort(np.asarray(restored).reshape(inner.quantiles.shape), axis=1))


def _keyword(model: Any) -> str | None:
    # A dummy offers deviations, but they are all 0.
    if type(model) is DummyRegressor or not callable(getattr(model, "predict", None)):
        return None
    takes = inspect.signature(model.predict).parameters
    return next((name for name in ("quantiles", "return_std") if name in takes), None)


def _predictor_within(model: Any) -> Any:
    """The one step that predicts for a pipeline, a search, a selection or a transformed target."""
    if isinstance(model, Pipeline):
        return model.steps[-1][1]
    if isinstance(model, TransformedTargetRegressor):
        return getattr(model, "regressor_", model.regressor)
    if hasattr(model, "get_support"):
        return getattr(model, "estimator_", getattr(model, "estimator", None))
    if hasattr(model, "refit"):
        return getattr(model, "best_estimator_", getattr(model, "estimator", None))
    return None
