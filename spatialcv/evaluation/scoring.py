"""``evaluate``: score a model on folds, in one call."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from spatialcv._common import Array, listing, refuse_rows
from spatialcv.diagnostics.evidence import Evidence
from spatialcv.evaluation.learner import Learner, classifies, configured
from spatialcv.evaluation.metrics import read_scoring
from spatialcv.evaluation.nested import Tuning, Workload
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.running import runner
from spatialcv.rows.columns import source_columns
from spatialcv.rows.features import feature_table
from spatialcv.rows.samples import Samples, per_row
from spatialcv.splitters.adapters import as_folds, read_for
from spatialcv.splitters.base import Splitter


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any,
    features: Any = None,
    groups: Any = None,
    coordinates: Any = None,
    timestamps: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    param_grid: Any = None,
    inner_cv: Any = None,
    n_jobs: int | None = None,
    prediction_area: Any = None,
    **metadata: Any,
) -> Evaluation:
    """Fit a clone of ``model`` in each fold, and score its predictions beside a baseline.

    Args:
        model: Any estimator or pipeline in scikit-learn's style. It decides whether this is
            classification or regression.
        X: The rows: a GeoDataFrame, a frame or an array.
        y: The target, or its column name.
        cv: A splitter of any package, ``Folds``, or a list of ``(train, test)`` positions.
        features: The model's columns. By default all but geometry and those named elsewhere
            in this call or by the splitter.
        groups: As for a splitter; so are ``coordinates`` and ``timestamps``. The splitter gets
            what it uses, and the audit all of it.
        scoring: Metric names or scikit-learn scorers: one, a list or a dict. The first is tuned.
        sample_weight: Weights for fitting and scoring, or a column name.
        param_grid: A grid, or a list of grids, to search inside each fold.
        inner_cv: The splitter for that search, or its number of folds. By default, ``cv``'s design.
        n_jobs: Processes to use, as in joblib.
        prediction_area: For the audit and the report. By default, the splitter's.
        **metadata: ``crs``, ``units``, ``end_times`` or ``hierarchy``.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, _ = datasets.simulate_landscape(sampling="random")
        >>> result = evaluate(Ridge(), plots, "outcome", features=["f0", "f1"], cv=SpatialBlockCV())
        >>> result.pooled["rmse"] < result.baseline["rmse"]
        True
    """
    if inner_cv is not None and param_grid is None:
        raise ValueError("inner_cv has nothing to tune. Pass param_grid too, or leave it out.")
    given = {"groups": groups, "coordinates": coordinates, "timestamps": timestamps} | metadata
    samples = read_for(cv, X, y, **given)
    # An inner splitter may hold metadata of its own, which is none of the outer one's business.
    own_inner = isinstance(inner_cv, Splitter) and inner_cv.held()
    for_inner = read_for(inner_cv, X, y, **given).completed_by(samples) if own_inner else samples
    weights = _weights(samples, sample_weight)
    aside = (*for_inner.aside, *source_columns("sample_weight", sample_weight, X))
    samples = replace(samples, aside=aside)

    candidates = list(ParameterGrid(param_grid or {}))
    variants = [_usable(configured(model, params)) for params in candidates]
    table, target = _features(samples, features, y), _target(samples, variants[0])
    learner = Learner.of(model, variants, table, target, weights)
    metrics, folds = read_scoring(scoring, learner), as_folds(cv, samples)

    tuning, inner = None, []
    if param_grid is not None:
        tuning = Tuning.plan(candidates, inner_cv, folds, replace(for_inner, aside=aside))
        inner = [tuning.split(train, f"fold {fold}") for fold, (train, _) in enumerate(folds)]
    workload = Workload(learner, folds, metrics[0], candidates, inner)
    with runner(workload, n_jobs) as run:
        best = workload.best_candidates(run) if tuning else [0] * len(folds)
        by_model, by_baseline = zip(
            *run("predict_fold", list(enumerate(best)), "Scoring"), strict=True
        )

    if prediction_area is None:
        prediction_area = getattr(
            getattr(folds.splitter, "space", folds.splitter), "prediction_area", None
        )
    evidence = Evidence(
        folds, samples, features, learner.classes is not None, None, prediction_area
    )
    best_params = [dict(candidates[choice]) for choice in best] if tuning else None
    return Evaluation(
        folds,
        best_params,
        inner or None,
        learner,
        metrics,
        list(by_model),
        list(by_baseline),
        evidence,
        tuning,
        n_jobs,
        name if isinstance(name := getattr(y, "name", y), str) else "the target",
    )


def _features(samples: Samples, features: Any, y: Any) -> Any:
    table = feature_table(samples, features)
    if isinstance(table, pd.DataFrame):
        if isinstance(y, str) and y in table.columns:
            raise ValueError(f"features includes the target {y!r}. Take it out.")
        if table.columns.empty:
            raise ValueError("No column is left for the model. Name some with features=.")
    return table


def _usable(model: Any) -> Any:
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise ValueError(
            f"model must be an estimator with fit and predict, such as Ridge(); got {model!r}."
        )
    return model


def _target(samples: Samples, model: Any) -> Array:
    y = samples.need("y", "evaluate")
    if y.size != len(y):
        raise ValueError(f"y has the shape {y.shape}. Evaluate one target at a time.")
    refuse_rows(pd.isna(y.ravel()), "y is missing", "Drop those rows.")
    y = pd.Series(y.ravel()).infer_objects().to_numpy() if y.dtype == object else y.ravel()
    if not classifies(model):
        if y.dtype.kind not in "biuf":
            raise ValueError(
                f"y holds {listing(pd.unique(y), 3)}, but the model is a regressor. "
                "Use a classifier."
            )
        y = y.astype(float)
        refuse_rows(np.isinf(y), "y is infinite", "Drop those rows.")
    return y


def _weights(samples: Samples, sample_weight: Any) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.array(
        per_row("sample_weight", sample_weight, samples.X, samples.n), dtype=float
    ).ravel()
    refuse_rows(
        ~(np.isfinite(weights) & (weights >= 0)),
        "sample_weight is missing or negative",
        "Correct those rows.",
    )
    return weights
