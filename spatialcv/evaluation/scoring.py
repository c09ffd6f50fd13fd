"""``evaluate``: score a model on folds, in one call."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any, Literal

from spatialcv._progress import shows_progress
from spatialcv.evaluation.contender import Contender
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.study import Study
from spatialcv.rows.frames import own_copy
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
    baseline: Estimator | Literal["mean", "interpolation"] | None = None,
    sample_weight: Column | None = None,
    score_weight: Column | None = None,
    exposure: Column | None = None,
    trials: Column | int | None = None,
    background: Column | None = None,
    param_grid: Grid | None = None,
    inner_cv: CrossValidator | int | None = None,
    n_jobs: int | None = None,
    prediction_area: Area | None = None,
    scenario: bool = False,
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
            ``"interpolation"`` is inverse-distance weighting of the training rows.
        sample_weight: Weights for fitting and scoring, or a column name.
        score_weight: Weights for scoring alone, in place of those.
        exposure: For counts, the population at risk or its column name. The model learns the rate,
            weighted by exposure. Predictions and scores are of counts.
        trials: For surveys, how many were examined: values, a column name or one number. y
            counts the positives among them.
            Predictions and scores are of the prevalence.
        background: Which rows are background and not absences, or a column name.
            The splitter gets it too.
        param_grid: A grid, or a list of grids, to search inside each fold.
        inner_cv: The splitter for that search, or its number of folds. By default, ``cv``'s design.
        n_jobs: Processes to use, as in joblib.
        prediction_area: The area that ``estimate`` is for. By default, the splitter's.
        scenario: Allow rasters as that area that differ from the features at the samples.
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
    contender = Contender.read(model, param_grid, baseline, trials is not None)
    study = Study.read(
        contender.variants,
        own_copy(X),
        y,
        cv,
        features=features,
        groups=groups,
        coordinates=coordinates,
        timestamps=timestamps,
        positive_class=positive_class,
        sample_weight=sample_weight,
        score_weight=score_weight,
        exposure=exposure,
        trials=trials,
        background=background,
        inner_cv=inner_cv,
        prediction_area=prediction_area,
        scenario=scenario,
        not_applicable=not_applicable,
        **metadata,
    )
    return Evaluation(study, contender.run(study, scoring, inner_cv, n_jobs))
