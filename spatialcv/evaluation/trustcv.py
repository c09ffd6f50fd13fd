"""Thin fronts on ``evaluate``, with the names that trustcv's users know."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from spatialcv._common import Seed, check_choice
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.scoring import evaluate
from spatialcv.predictions.asking import classifies
from spatialcv.splitters.forward import TimeSeriesSplit
from spatialcv.splitters.grouped import GroupKFold, StratifiedGroupKFold
from spatialcv.splitters.rows import KFold, StratifiedKFold
from spatialcv.splitters.spatial import BufferedSpatialCV, SpatialBlockCV
from spatialcv.typing import Column, Columns, CrossValidator, Estimator, Grid, Scorer, Splits, Table

_METHODS: dict[str, Any] = {
    "kfold": partial(KFold, shuffle=True),
    "stratified_kfold": partial(StratifiedKFold, shuffle=True),
    "group_kfold": GroupKFold,
    "patient_grouped_kfold": GroupKFold,
    "stratified_group_kfold": StratifiedGroupKFold,
    "temporal": lambda n_splits, random_state: TimeSeriesSplit(n_splits),
    "spatial_block": SpatialBlockCV,
    "buffered_spatial": BufferedSpatialCV,
}


@dataclass
class TrustCV:
    """Evaluate with a splitter chosen by name. It keeps that method even if the audit fails it.

    This is trustcv's way in, so that its programs run. ``evaluate`` takes any splitter.

    Args:
        method: ``"kfold"``, ``"stratified_kfold"``, ``"group_kfold"``, ``"patient_grouped_kfold"``,
            ``"stratified_group_kfold"``, ``"temporal"``, ``"spatial_block"`` or
            ``"buffered_spatial"``.
        n_splits: The number of folds.
        random_state: The seed.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from spatialcv import datasets
        >>> visits = datasets.simulate_patients()
        >>> X, y = visits[["marker0"]], visits["ill"]
        >>> result = TrustCV("kfold").validate(model=LogisticRegression(), X=X, y=y)
        >>> len(result.scores)
        5
    """

    method: str = "stratified_kfold"
    n_splits: int = 5
    random_state: Seed = 0

    def validate(
        self, *, model: Estimator, X: Table, y: Column, cv: Splits | None = None, **options: Any
    ) -> Evaluation:
        """``evaluate``, with ``groups``, ``coordinates``, ``timestamps`` and its other options."""
        check_choice("method", self.method, _METHODS)
        if cv is None:
            cv = _METHODS[self.method](self.n_splits, random_state=self.random_state)
        return evaluate(model, X, y, cv=cv, **options)


@dataclass
class NestedGroupedCV:
    """Nested tuning that keeps groups whole in both loops.

    The best score of a search flatters the model that it chose. This is trustcv's name for what
    ``evaluate`` does with ``param_grid``.

    Args:
        outer_cv: A splitter. By default ``GroupKFold(5)``.
        inner_cv: A splitter. By default, the outer design.
        n_jobs: Processes to use, as in joblib.
        scoring: One metric. By default accuracy for classifiers and R² for regressors.

    References:
        Varma and Simon (2006), doi:10.1186/1471-2105-7-91.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from spatialcv import datasets
        >>> visits = datasets.simulate_patients()
        >>> X, y, patient = visits[["marker0"]], visits["ill"], visits["patient"]
        >>> model, grid = LogisticRegression(), {"C": [1, 9]}
        >>> scores, chosen = NestedGroupedCV().fit_predict(model, X, y, patient, grid)
        >>> len(scores)
        5
    """

    outer_cv: CrossValidator | None = None
    inner_cv: CrossValidator | int | None = None
    n_jobs: int | None = None
    scoring: Scorer | None = None

    def fit_predict(
        self,
        estimator: Estimator,
        X: Table,
        y: Column,
        groups: Columns,
        param_grid: Grid,
        scoring: Scorer | None = None,
        **options: Any,
    ) -> tuple[list[float], list[dict[str, Any]]]:
        """Each outer fold's score, and the parameters chosen for it."""
        scoring = scoring or self.scoring or ("accuracy" if classifies(estimator) else "r2")
        result = evaluate(
            estimator,
            X,
            y,
            cv=GroupKFold() if self.outer_cv is None else self.outer_cv,
            groups=groups,
            param_grid=param_grid or {},
            inner_cv=self.inner_cv,
            scoring=scoring,
            n_jobs=self.n_jobs,
            **options,
        )
        return result.scores[result.setup.metrics[0].name].tolist(), result.best_params or []
