"""A model that is to be scored, with its grid and its baseline, as our own copies."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import ParameterGrid

from spatialcv.evaluation.study import Study, with_own_design
from spatialcv.fitting.crossvalidation import CrossValidation
from spatialcv.fitting.inner import InnerDesign
from spatialcv.fitting.models import (
    classifies,
    configured,
    inner_splitters,
    refuse_resampled_context,
    usable,
)
from spatialcv.fitting.routing import own_samples
from spatialcv.fitting.search import Workload
from spatialcv.metrics.scorers import Replayed
from spatialcv.predictions.classes import Classification
from spatialcv.rows.samples import Samples
from spatialcv.splitters.adapters import detached


@dataclass(frozen=True, eq=False)
class Contender:
    model: Any
    #: The parameters to try, or None if there is no grid.
    candidates: list[dict[str, Any]] | None
    #: The model under each of those.
    variants: list[Any]
    baseline: Any

    @classmethod
    def read(cls, model: Any, param_grid: Any, baseline: Any) -> Self:
        if isinstance(model, type):
            usable(model)
        model = configured(model)
        candidates = [clone(params, safe=False) for params in ParameterGrid(param_grid or {})]
        variants = [usable(configured(model, params)) for params in candidates]
        for variant in variants:
            refuse_resampled_context(variant)
        baseline = _read_baseline(baseline, classifies(variants[0]))
        return cls(model, None if param_grid is None else candidates, variants, baseline)

    def run(self, study: Study, scoring: Any, inner_cv: Any, n_jobs: int | None) -> CrossValidation:
        samples = study.task.samples
        task = replace(study.task, outcome=study.task.outcome.for_models(self.variants))
        metrics = task.read_scoring(scoring, self.model)
        is_replayed = any(isinstance(metric, Replayed) for metric in metrics)
        if isinstance(outcome := task.outcome, Classification) and not is_replayed:
            # Our metrics need one kind of score, and each costs a prediction.
            task = replace(task, outcome=replace(outcome, methods=outcome.methods[:1]))
        design = None
        if self.candidates is not None:
            outer = with_own_design(study.folds, samples)
            design = InnerDesign.of(_own(inner_cv, samples), outer, samples)
        splitters = {name: _own(cv, samples) for name, cv in inner_splitters(self.model).items()}
        workload = Workload(
            task,
            configured(self.model, splitters),
            self.baseline,
            metrics,
            self.candidates or [{}],
            study.folds,
            design.within(study.folds) if design else [],
        )
        return CrossValidation.run(workload, design, n_jobs)


def _own(splitter: Any, samples: Samples) -> Any:
    return detached(splitter, own_samples(splitter, samples))


def _read_baseline(baseline: Any, classifier: bool) -> Any:
    if baseline is None:
        return DummyClassifier() if classifier else DummyRegressor()
    if classifies(usable(baseline, "baseline")) != classifier:
        kind = "classifier" if classifier else "regressor"
        raise ValueError(f"baseline must be a {kind}, as the model is; got {baseline!r}.")
    return configured(baseline)
