"""``evaluate``: score a model on folds, in one call."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from spatialcv._common import arg
from spatialcv._progress import shows_progress
from spatialcv.diagnostics.evidence import Evidence, read_not_applicable
from spatialcv.evaluation import task as tasks
from spatialcv.evaluation.handover import inner_splitters, refuse_resampled_context
from spatialcv.evaluation.metrics import read_scoring
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.scorers import reads_responses
from spatialcv.evaluation.search import InnerDesign, Workload
from spatialcv.evaluation.table import OutOfFold
from spatialcv.rows.columns import source_columns
from spatialcv.rows.frames import columns_as_given
from spatialcv.rows.samples import METADATA, Samples
from spatialcv.splitters.adapters import as_folds, read_for
from spatialcv.splitters.base import Splitter
from spatialcv.typing import (
    Area,
    Column,
    Columns,
    Coordinates,
    CrossValidator,
    Estimator,
    Grid,
    Scoring,
    Splits,
    Table,
)

WEIGHTS = ("sample_weight", "score_weight", "exposure")


@shows_progress("Evaluating")
def evaluate(
    model: Estimator,
    X: Table,
    y: Column,
    *,
    cv: Splits,
    features: Sequence[Hashable] | None = None,
    groups: Columns | None = None,
    coordinates: Coordinates | None = None,
    timestamps: Columns | None = None,
    scoring: Scoring | None = None,
    positive_class: Hashable | None = None,
    baseline: Estimator | None = None,
    sample_weight: Column | None = None,
    score_weight: Column | None = None,
    exposure: Column | None = None,
    param_grid: Grid | None = None,
    inner_cv: CrossValidator | int | None = None,
    n_jobs: int | None = None,
    prediction_area: Area | None = None,
    not_applicable: str | Collection[str] = (),
    **metadata: Any,
) -> Evaluation:
    """Fit a clone of ``model`` in each fold, and score its predictions beside a baseline.

    The model, the baseline, the audit and the intervals all read the same folds, so they cannot
    disagree. Any tuning is repeated inside each fold.

    Args:
        model: Any estimator or pipeline in scikit-learn's style. It decides whether this is
            classification or regression. Splitters inside it get the metadata of their rows.
        X: The rows: a GeoDataFrame, a frame of pandas, polars or Arrow, or an array.
        y: The target, or its column name.
        cv: A splitter of any package, ``Folds``, or a list of ``(train, test)`` positions.
        features: The model's columns. By default all but geometry and those named elsewhere in this
            call or by the splitter.
        groups: Labels or a column name. The splitter gets what it uses of these and the next two,
            and the audit all of them.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        timestamps: Times, a column name, or the names of a date and a time.
        scoring: Metric names or scikit-learn scorers: one, a list or a dict. The first is tuned.
        positive_class: The class that is the event. By default an ordered category's last level,
            True or 1. For other text, the metrics that depend on it ask for it.
        baseline: An estimator to beat. By default, the training mean or class shares.
        sample_weight: Weights for fitting and scoring, or a column name.
        score_weight: Weights for scoring alone, in place of those.
        exposure: For counts, the population at risk or its column name. The model learns the rate,
            weighted by exposure. Predictions and scores are of counts.
        param_grid: A grid, or a list of grids, to search inside each fold.
        inner_cv: The splitter for that search, or its number of folds. By default, ``cv``'s design.
        n_jobs: Processes to use, as in joblib.
        prediction_area: For the audit and the report. By default, the splitter's.
        not_applicable: As for ``audit``.
        **metadata: ``crs``, ``units``, ``end_times`` or ``hierarchy``.

    Returns:
        The scores with their intervals, the predictions and the audit.

    Raises:
        ValueError: If a default feature alone determines the target.

    References:
        Varma and Simon (2006), doi:10.1186/1471-2105-7-91.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, _ = datasets.simulate_landscape(sampling="random")
        >>> result = evaluate(Ridge(), plots, "outcome", features=["f0", "f1"], cv=SpatialBlockCV())
        >>> result.estimate["rmse"] < result.baseline["rmse"]
        True
    """
    if inner_cv is not None and param_grid is None:
        raise ValueError("inner_cv has nothing to tune. Pass param_grid too, or leave it out.")
    given = {"groups": groups, "coordinates": coordinates, "timestamps": timestamps} | metadata
    candidates = list(ParameterGrid(param_grid or {}))
    variants = [tasks.usable(tasks.configured(model, params)) for params in candidates]
    for variant in variants:
        refuse_resampled_context(variant)
    weights = {"sample_weight": sample_weight, "score_weight": score_weight, "exposure": exposure}
    samples = read_rows(read_for(cv, X, y, **given), variants, inner_cv, weights)
    table = tasks.read_features(samples, features, y, tasks.reads_context(model))
    fit_weight, score_weight = (tasks.read_weights(n, weights[n], samples) for n in WEIGHTS[:2])
    target = samples.need("target")
    classifier = target.kind == "classes"
    if positive_class is not None and not classifier:
        raise ValueError(f"{arg('positive_class')} is for classifiers. Leave it out.")
    task = tasks.Task(
        model,
        tasks.read_baseline(baseline, classifier),
        columns_as_given(X, table),
        samples,
        fit_weight,
        fit_weight if score_weight is None else score_weight,
        target.positive_class(positive_class) if classifier else None,
        tasks.shared_responses(variants, len(target.classes)) if classifier else (),
        tasks.read_exposure(exposure, samples),
        next(iter(samples.roles["exposure"]), "exposure"),
    )
    metrics = read_scoring(scoring, task)
    if not reads_responses(metrics):  # one is enough, and each costs a prediction
        task = replace(task, responses=task.responses[:1])

    folds = as_folds(cv, samples)
    task = replace(
        task,
        outer=tasks.Outer(folds, None if exposure is None else "poisson_deviance", positive_class),
    )
    if prediction_area is None and isinstance(folds.splitter, Splitter):
        prediction_area = folds.splitter.parameter("prediction_area")
    if prediction_area is not None:
        samples.need("coordinates", arg("prediction_area"))
    named = list(table.columns) if isinstance(table, pd.DataFrame) else features
    exempt = read_not_applicable(not_applicable, samples)
    evidence = Evidence(folds, samples, named, None, prediction_area, exempt)

    design = None if param_grid is None else InnerDesign.of(inner_cv, folds, samples)
    workload = Workload(task, metrics, candidates, folds, design.within(folds) if design else [])
    chosen, fits = workload.run(n_jobs)
    repeat = folds.plan.repeat_of(np.arange(len(folds)))
    by_model, by_baseline = (OutOfFold.of(task, list(f), repeat) for f in zip(*fits, strict=True))
    selections = [fit.selection for fit, _ in fits if fit.selection]
    return Evaluation(
        folds, chosen, by_model, by_baseline, evidence, workload, design, n_jobs, selections
    )


def read_rows(
    samples: Samples, models: list[Any], inner_cv: Any, weights: dict[str, Any]
) -> Samples:
    """Settle the kind of target, and the roles that weights and inner splitters give to columns."""
    target = samples.need("target", "evaluate").for_model(tasks.classifies(models[0]))
    roles = {name: source_columns(name, given, samples.X) for name, given in weights.items()}
    samples = replace(samples, target=target).with_roles(roles)
    for splitter in [inner_cv, *(s for model in models for s in inner_splitters(model).values())]:
        if isinstance(splitter, Splitter):
            own = splitter.own_metadata()
            samples = samples.with_roles(
                {role: source_columns(role, own.get(role), samples.X) for role in METADATA}
            )
    return samples
