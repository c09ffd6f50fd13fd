"""Which steps of a model take weights, and how they are asked to."""

import copy
import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from spatialcv._common import arg
from spatialcv.fitting.models import FitsItsOwnSteps, steps_in_grids
from spatialcv.metrics.scorers import scorer_parameters

WEIGHT = "sample_weight"


def _members(model: Any) -> list[Any]:
    """The estimators that make a meta-estimator's predictions."""
    if isinstance(model, Pipeline):
        return [model.steps[-1][1]]
    found = [getattr(model, name, None) for name in ("estimator", "regressor", "final_estimator")]
    found += [member for _, member in getattr(model, "estimators", None) or ()]
    return [member for member in found if hasattr(member, "fit")]


def _keyword(learner: Any) -> str | None:
    for name in (WEIGHT, "weights"):  # the second is pyGAM's
        if has_fit_parameter(learner, name):
            return name
    passes_on = any(has_fit_parameter(learner, name) for name in ("kwargs", "params", "fit_params"))
    return WEIGHT if passes_on else None


def unweighted_learner(model: Any) -> Any:
    """A step that makes the model's predictions and cannot be weighted, or else None."""
    if hasattr(model, "n_estimators") and has_fit_parameter(model, WEIGHT):  # it resamples by them
        return None
    if not (members := _members(model)):
        return None if _keyword(model) else model
    return next((step for step in map(unweighted_learner, members) if step is not None), None)


def refuse_unweighted(model: Any) -> None:
    learners = [model, *(step for step in steps_in_grids(model) if hasattr(step, "predict"))]
    for learner in map(unweighted_learner, learners):
        if learner is not None:
            raise ValueError(
                f"{type(learner).__name__} cannot be fitted with weights. Pass them as "
                f"{arg('score_weight=')} to weight the scores alone"
            )


def _requested(step: Any, method: str = "fit") -> bool | None:
    """What the user has said of this step's weights with ``set_fit_request``, if anything."""
    if _members(step) or is_router(step):  # its own request is hidden among those of its members
        return None
    request = getattr(get_routing_for_object(step), method).requests.get(WEIGHT)
    if isinstance(request, str):
        raise ValueError(
            f"{type(step).__name__} asks for its weights under the name {request!r}, and there is "
            "only sample_weight. Request them with True, or decline them with False"
        )
    return request


def joins_routing(step: Any) -> bool:
    """Whether weights that are routed to this step reach all that make its predictions."""
    if isinstance(step, FitsItsOwnSteps):
        return True
    if not is_router(step):
        asks = WEIGHT in get_routing_for_object(step).fit.requests
        return asks and not any(map(_members, _members(step)))
    # A router that makes a member or a scorer of its own by default leaves none for us to ask.
    if isinstance(step, LogisticRegressionCV) and step.scoring not in get_scorer_names():
        return False
    return getattr(step, "estimator", step) is not None and all(map(joins_routing, _members(step)))


def by_keyword(model: Any, prefix: str = "") -> Iterator[str]:
    """Without routing, the names under which ``fit`` takes the weights for each step."""
    if isinstance(model, Pipeline):
        for name, step in model.steps[:-1]:
            if isinstance(step, Pipeline) or has_fit_parameter(step, WEIGHT):
                yield from by_keyword(step, f"{prefix}{name}__")
        yield from by_keyword(model.steps[-1][1], f"{prefix}{model.steps[-1][0]}__")
    elif len(members := _members(model)) == 1 and not has_fit_parameter(model, WEIGHT):
        yield from by_keyword(members[0], prefix)
    elif any(isinstance(member, Pipeline) for member in members):
        raise ValueError(
            f"{type(model).__name__} cannot pass weights on to a pipeline within it. Put the "
            "pipeline's first steps ahead of it"
        )
    elif (keyword := _keyword(model)) and _requested(model) is not False:
        yield prefix + keyword


def is_router(step: Any) -> bool:
    try:
        return isinstance(get_routing_for_object(step), MetadataRouter)
    except NotImplementedError:  # as AdaBoost says
        return True


def request_weights(step: Any) -> None:
    """Ask for the weights in fitting and scoring, unless the user has said whether to."""
    for method in ("fit", "score"):
        request = getattr(step, f"set_{method}_request", None)
        if request is None or WEIGHT not in inspect.signature(request).parameters:
            continue
        if _requested(step, method) is None:
            request(**{WEIGHT: True})


def weighted_scoring(scoring: Any) -> Any:
    """A search's ``scoring``, as scorers that ask for the weights if they can take them."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: weighted_scoring(scorer) for name, scorer in scoring.items()}
    is_name = isinstance(scoring, str) and scoring in get_scorer_names()
    scorer = get_scorer(scoring) if is_name else copy.deepcopy(scoring)
    if hasattr(scorer, "set_score_request") and WEIGHT in scorer_parameters(scorer):
        if get_routing_for_object(scorer).score.requests.get(WEIGHT) is None:
            scorer.set_score_request(**{WEIGHT: True})
    return scorer
