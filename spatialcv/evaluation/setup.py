"""The record of what an evaluation ran."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from spatialcv.estimators.baselines import Interpolation, TrainingMean
from spatialcv.evaluation.study import Study
from spatialcv.fitting.crossvalidation import CrossValidation
from spatialcv.fitting.models import configured, model_name
from spatialcv.fitting.task import Task
from spatialcv.fitting.weighting import unweighted_learner
from spatialcv.geo.locations import Locations
from spatialcv.metrics.base import Metric
from spatialcv.predictions.classes import Classification
from spatialcv.rows.columns import equal_columns


@dataclass(frozen=True, eq=False)
class Setup:
    """What was run, for a report or a methods section.

    Attributes:
        model: An unfitted copy of the estimator.
        model_name: The name of its last step.
        subject: The target in words. It says if y is derived from the column of its name.
        predicted: What a prediction is of, in a word or two.
        compared_models: The names of all that ``compare`` scored on these folds.
        compared_designs: The names of the designs that it scored this model under.
        n_events: The rows of the positive class, if there is one.
        has_times: Whether the rows have timestamps.
        fit_weights: The name of ``sample_weight``, if it was given.
        score_weights: The name of the weights for scoring, if there are any.
        baseline_name: The baseline in words, such as ``"the training mean"``.
        has_plain_baseline: Whether that predicts the same for every row of a fold.
        metrics: Each has a ``name``. Its ``gain(score)`` has the sign that makes more better.
        candidates: The parameters that tuning chose among. Empty without a grid.
        selected: For each fold, the features that a ``ForwardSelection`` chose.
        classes: The labels of a classifier's target, or None for a regressor.
        exposure: The name of the population at risk, if the model learned a rate.
        trials: The name of the number examined, if the model learned a prevalence.
        n_background: How many of the rows are background.
        takes_weights: Whether the model can be weighted, as by that exposure or those trials.
        fits_weighted: Whether ``sample_weight`` was given.
        scores_weighted: Whether that or ``score_weight`` was.
        locations: The rows' ``x``, ``y`` and ``crs``, if they have them.
        map_obstacle: Why there can be no model of the error, and so no map. Empty if there can.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets, evaluate
        >>> plots, cells = datasets.simulate_landscape()
        >>> evaluate(Ridge(9), plots, "outcome", features=["f0"], cv=SpatialBlockCV()).setup.model
        Ridge(alpha=9)
    """

    model: Any
    model_name: str
    subject: str
    predicted: str
    compared_models: list[str]
    compared_designs: list[str]
    n_events: int | None
    has_times: bool
    fit_weights: str | None
    score_weights: str | None
    baseline_name: str
    has_plain_baseline: bool
    metrics: list[Metric]
    candidates: list[dict[str, Any]]
    selected: list[list[Any]]
    classes: list[Any] | None
    exposure: str | None
    trials: str | None
    n_background: int
    takes_weights: bool
    fits_weighted: bool
    scores_weighted: bool
    locations: Locations | None
    map_obstacle: str

    @classmethod
    def of(cls, study: Study, validation: CrossValidation) -> Self:
        work, task = validation.workload, study.task
        mean = "the training mean" if task.trials is None else "the training prevalence"
        mean = mean if task.exposure is None else "the training rate times exposure"
        plain = dict.fromkeys(map(repr, [DummyRegressor(), TrainingMean()]), mean)
        plain[repr(DummyClassifier())] = "the training class shares"
        background = task.samples.background
        outcome = task.outcome
        positive, roles = getattr(outcome, "positive", None), task.samples.roles
        fit_weights = _named(roles, "sample_weight") if task.fit_weight is not None else None
        has_own = task.score_weight is not None and task.score_weight is not task.fit_weight
        name = task.target.name or "the target"
        subject = f"a target derived from {name}" if _is_derived(task) else name
        return cls(
            subject=subject if task.trials is None else f"the prevalence of {name}",
            predicted="prevalence"
            if task.trials is not None
            else name
            if subject == name
            else "value",
            compared_models=list(study.compared_models),
            compared_designs=list(study.compared_designs),
            n_events=None if positive is None else int((task.target.codes == positive).sum()),
            has_times=task.samples.timestamps is not None,
            fit_weights=fit_weights,
            score_weights=_named(roles, "score_weight") if has_own else fit_weights,
            model=configured(work.model),
            model_name=model_name(work.model),
            baseline_name=plain.get(repr(work.baseline)) or _in_words(work.baseline),
            has_plain_baseline=repr(work.baseline) in plain,
            metrics=list(work.metrics),
            candidates=copy.deepcopy(work.candidates) if validation.inner_design else [],
            selected=[list(chosen) for chosen, _ in validation.selections],
            classes=outcome.classes.tolist() if isinstance(outcome, Classification) else None,
            exposure=study.inputs.exposure_name,
            trials=None if task.trials is None else _named(roles, "trials"),
            n_background=0 if background is None else int(background.sum()),
            takes_weights=unweighted_learner(work.model) is None,
            fits_weighted=task.fit_weight is not None,
            scores_weighted=task.score_weight is not None,
            locations=task.samples.coordinates,
            map_obstacle=study.groundwork.obstacle,
        )


def _in_words(baseline: Any) -> str:
    if not isinstance(baseline, Interpolation):
        return model_name(baseline)
    return "inverse-distance interpolation" + " at the same time" * baseline.same_time


def _named(roles: dict[str, list[Any]], role: str) -> str:
    return str(next(iter(roles[role]), role))


def _is_derived(task: Task) -> bool:
    """Whether y has the name of a column, but other values, as its logarithm does."""
    X, target = task.samples.X, task.target
    if not isinstance(X, pd.DataFrame) or target.name not in X.columns:
        return False
    column, y = X[[target.name]].iloc[:1000], pd.Series(target.values[:1000])
    if target.is_numeric and target.kind != "classes":  # numbers may have been read from text
        column = column.apply(pd.to_numeric, errors="coerce")
    return not equal_columns(y, column)
