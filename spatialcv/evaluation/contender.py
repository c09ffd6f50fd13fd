"""A model that is to be scored, with its grid and its baseline, as our own copies."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import ParameterGrid

from spatialcv._common import arg, check_choice
from spatialcv.estimators.baselines import InterpolatedClasses, InterpolatedValues, TrainingMean
from spatialcv.estimators.stopping import check_stopping
from spatialcv.evaluation.study import Study, with_own_design
from spatialcv.fitting.crossvalidation import CrossValidation
from spatialcv.fitting.inner import InnerDesign
from spatialcv.fitting.models import (
    configured,
    inner_splitters,
    model_name,
    parameters_of,
    refuse_resampled_context,
    usable,
)
from spatialcv.fitting.routing import own_samples
from spatialcv.fitting.search import Workload
from spatialcv.fitting.weighting import unweighted_learner
from spatialcv.metrics.distributions import reads_distribution
from spatialcv.metrics.panel import is_panel
from spatialcv.metrics.scorers import Replayed
from spatialcv.predictions.asking import classifies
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
    #: An estimator, or the name of one of ours.
    baseline: Any

    @classmethod
    def read(cls, model: Any, param_grid: Any, baseline: Any, has_trials: bool) -> Self:
        if isinstance(model, type):
            usable(model)
        model = configured(model)
        candidates = [clone(params, safe=False) for params in ParameterGrid(param_grid or {})]
        variants = [usable(configured(model, params)) for params in candidates]
        for variant in variants:
            refuse_resampled_context(variant)
            check_stopping(variant)
        baseline = _read_baseline(baseline, None if has_trials else classifies(variants[0]))
        for each in (*variants, baseline) if has_trials else ():
            _check_for_trials(each)
        return cls(model, None if param_grid is None else candidates, variants, baseline)

    def run(self, study: Study, scoring: Any, inner_cv: Any, n_jobs: int | None) -> CrossValidation:
        samples = study.task.samples
        task = replace(study.task, outcome=study.task.outcome.for_models(self.variants))
        metrics = task.read_scoring(scoring, self.model)
        is_replayed = any(isinstance(metric, Replayed) for metric in metrics)
        if isinstance(outcome := task.outcome, Classification) and not is_replayed:
            # Our metrics need one kind of score, and each costs a prediction.
            task = replace(task, outcome=replace(outcome, methods=outcome.methods[:1]))
        baseline, needs_distribution = self.baseline, any(map(reads_distribution, metrics))
        if isinstance(baseline, str):
            baseline = _named_baseline(baseline, study, needs_distribution)
        if needs_distribution:
            task = task.asking_for(metrics)
        design = None
        if self.candidates is not None:
            outer = with_own_design(study.folds, samples)
            design = InnerDesign.of(_own(inner_cv, samples), outer, samples)
        splitters = {name: _own(cv, samples) for name, cv in inner_splitters(self.model).items()}
        workload = Workload(
            task,
            configured(self.model, splitters),
            baseline,
            metrics,
            self.candidates or [{}],
            study.scored_folds,
            design.within(study.scored_folds) if design else [],
        )
        return CrossValidation.run(workload, design, n_jobs)


def _own(splitter: Any, samples: Samples) -> Any:
    return detached(splitter, own_samples(splitter, samples))


def _read_baseline(baseline: Any, classifier: bool | None) -> Any:
    """Any kind of model will do if ``classifier`` is None."""
    if baseline is None or isinstance(baseline, str):
        check_choice("baseline", baseline or "mean", ("mean", "interpolation"))
        return baseline or "mean"
    if classifies(usable(baseline, "baseline")) != classifier and classifier is not None:
        kind = "classifier" if classifier else "regressor"
        raise ValueError(f"baseline must be a {kind}, as the model is; got {baseline!r}.")
    return configured(baseline)


def _named_baseline(name: str, study: Study, needs_distribution: bool) -> Any:
    samples, classifier = study.task.samples, study.task.target.kind == "classes"
    if name == "mean":
        regressor = TrainingMean() if needs_distribution else DummyRegressor()
        return DummyClassifier() if classifier else regressor
    samples.need("coordinates", arg("baseline", name))
    same_time = is_panel(samples) and "timestamps" not in study.evidence.not_applicable
    if same_time and samples.timestamps is None:
        raise ValueError(
            f"Places repeat over time, so {arg('baseline', name)} takes the rows of the same "
            f"time. Pass {arg('timestamps=')}, or {arg('not_applicable', 'timestamps')} to pool "
            "all times."
        )
    return (InterpolatedClasses if classifier else InterpolatedValues)(same_time)


def _check_for_trials(model: Any) -> None:
    """A classifier must learn from weighted rows, and give a probability."""
    if not classifies(model):
        return
    if any(getattr(part, "class_weight", None) for part in parameters_of(model).values()):
        raise ValueError(
            "With class_weight, the predicted probability is not the prevalence. Leave "
            f"class_weight out when you give {arg('trials')}."
        )
    has_chances = hasattr(model, "predict_proba")
    if (learner := unweighted_learner(model)) is not None or not has_chances:
        lack = "cannot be fitted with weights" if has_chances else "gives no probabilities"
        raise ValueError(
            f"{model_name(model if learner is None else learner)} {lack}, which a classifier "
            f"needs with {arg('trials')}. Use another classifier, or a regressor."
        )
