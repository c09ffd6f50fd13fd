"""Thin fronts on ``evaluate``, with the names that trustcv's users know."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from spatialcv._common import Seed, check_choice
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.scoring import evaluate
from spatialcv.evaluation.task import classifies
from spatialcv.splitters.forward import TimeSeriesSplit
from spatialcv.splitters.grouped import GroupKFold, StratifiedGroupKFold
from spatialcv.splitters.rows import KFold, StratifiedKFold
from spatialcv.splitters.spatial import BufferedSpatialCV, SpatialBlockCV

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

    Args:
        method: ``"kfold"``, ``"stratified_kfold"``, ``"group_kfold"``, ``"patient_grouped_kfold"``,
            ``"stratified_group_kfold"``, ``"temporal"``, ``"spatial_block"`` or
            ``"buffered_spatial"``.
    """

    method: str = "stratified_kfold"
    n_splits: int = 5
    random_state: Seed = 0

    def validate(self, *, model: Any, X: Any, y: Any, cv: Any = None, **options: Any) -> Evaluation:
        """``evaluate``, with ``groups``, ``coordinates``, ``timestamps`` and its other options."""
        check_choice("method", self.method, _METHODS)
        if cv is None:
            cv = _METHODS[self.method](self.n_splits, random_state=self.random_state)
        return evaluate(model, X, y, cv=cv, **options)


@dataclass
class NestedGroupedCV:
    """Nested tuning that keeps groups whole in both loops.

    Args:
        outer_cv: A splitter. By default ``GroupKFold(5)``.
        inner_cv: A splitter. By default, the outer design.
        scoring: One metric. By default accuracy for classifiers and R² for regressors.
    """

    outer_cv: Any = None
    inner_cv: Any = None
    n_jobs: int | None = None
    scoring: Any = None

    def fit_predict(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        groups: Any,
        param_grid: Any,
        scoring: Any = None,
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
        return result.scores[result.metrics[0].name].tolist(), result.best_params or []
