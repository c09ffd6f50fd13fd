"""What can be told of the user's estimator: its kind, its steps and its name."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from spatialcv.fitting.context import ReadsContext
from spatialcv.folds.result import Folds


class FitsItsOwnSteps(ReadsContext):
    """Marks an estimator that itself hands the steps within it their weights and metadata."""

    estimator: Any
    estimator_: Any
    #: Whether it holds out rows from the steps ahead of it in a pipeline too.
    refits_earlier_steps = False

    def comes_after(self, steps: list[Any], X: Any) -> None:
        """Learn of those steps, unfitted, and of what the first is given, for the next fit."""
        self._ahead = steps, X


def configured(model: Any, params: dict[str, Any] | None = None) -> Any:
    """An unfitted copy with these parameters."""
    try:
        model = clone(model, safe=False)
    except RuntimeError as error:
        raise ValueError(
            f"{error}. If that parameter is a list, as CatBoost's cat_features is, give a tuple."
        ) from error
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


def is_pairwise(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise


def model_name(model: Any) -> str:
    if isinstance(model, FitsItsOwnSteps):
        return model_name(model.estimator)
    return model_name(model.steps[-1][1]) if hasattr(model, "steps") else type(model).__name__


def parameters_of(model: Any) -> dict[str, Any]:
    """The model, as "", and all within it by the names that ``set_params`` takes."""
    return {"": model} | (model.get_params() if hasattr(model, "get_params") else {})


def steps_of(model: Any, kind: type | tuple[type, ...]) -> dict[str, Any]:
    return {name: step for name, step in parameters_of(model).items() if isinstance(step, kind)}


def steps_in_grids(model: Any) -> list[Any]:
    """The steps that searches within the model may swap in, with all that is within those."""
    found = []
    for name, grids in parameters_of(model).items():
        if name.rpartition("__")[2] in ("param_grid", "param_distributions"):
            for grid in grids if isinstance(grids, list) else [grids]:
                for values in filter(
                    lambda values: isinstance(values, list | tuple), grid.values()
                ):
                    found += [value for value in values if _is_step(value)]
    return [part for step in found for part in parameters_of(step).values() if _is_step(part)]


def _is_step(value: Any) -> bool:
    return hasattr(value, "fit") or (isinstance(value, str) and value == "passthrough")


def reads_context(model: Any) -> bool:
    steps = *parameters_of(model).values(), *steps_in_grids(model)
    return any(isinstance(step, ReadsContext) for step in steps)


def flat_steps(model: Any) -> list[Any]:
    """The steps of a pipeline and of those within it, in order, or else the model alone."""
    if not isinstance(model, Pipeline):
        return [model]
    return [step for _, part in model.steps for step in flat_steps(part)]


def inner_splitters(model: Any) -> dict[str, Any]:
    return {
        name: value
        for name, value in parameters_of(model).items()
        if hasattr(value, "get_n_splits") and not isinstance(value, Folds)
    }


def is_under(parameter: str, model: Any, name: str) -> bool:
    """Whether the model's part ``name`` is within a step that has this parameter."""
    params, path = parameters_of(model), name.split("__") if name else []
    return any("__".join([*path[:depth], parameter]) in params for depth in range(len(path)))


def refuse_resampled_context(model: Any) -> None:
    """An ensemble that draws rows at random leaves no trace of which they were."""
    for name, step in steps_of(model, ReadsContext).items():
        if is_under("n_estimators", model, name):
            raise ValueError(
                f"{type(step).__name__} cannot be inside bagging or boosting, which hide their "
                "rows' locations. Put it ahead of the ensemble, in a pipeline."
            )


def selected_by(model: Any) -> tuple[list[Any], list[Any]] | None:
    """What a fitted model's ``ForwardSelection`` chose, and what it chose among."""
    if isinstance(model, FitsItsOwnSteps):
        own: Any = model
        return (
            (own.selected_, own.features_)
            if hasattr(own, "selected_")
            else selected_by(own.estimator_)
        )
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
