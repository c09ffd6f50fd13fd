"""What an evaluation is of, apart from the model: the rows, their folds and the prediction area."""

import copy
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import arg
from spatialcv._progress import shows_progress
from spatialcv.auditing.checks import Audit
from spatialcv.auditing.evidence import Evidence, read_not_applicable
from spatialcv.covariates.areas import prediction_points
from spatialcv.diagnostics.distances import matched_features, matched_space
from spatialcv.fitting.models import inner_splitters, is_pairwise, reads_context
from spatialcv.fitting.task import (
    Outer,
    Task,
    as_prevalence,
    read_exposure,
    read_features,
    read_outcome,
    read_weights,
)
from spatialcv.folds.background import with_background
from spatialcv.folds.result import Folds
from spatialcv.mapping.area import AreaCorrection, AreaSample, correct_for
from spatialcv.mapping.groundwork import Groundwork
from spatialcv.mapping.inputs import Inputs
from spatialcv.predictions.asking import classifies
from spatialcv.predictions.values import Prevalence
from spatialcv.rows.columns import named_columns, source_columns
from spatialcv.rows.frames import columns_as_given
from spatialcv.rows.samples import METADATA, Samples, length
from spatialcv.splitters.adapters import as_folds, detached, read_for
from spatialcv.splitters.base import Splitter

WEIGHTS = ("sample_weight", "score_weight", "exposure", "trials")


@dataclass(frozen=True, eq=False)
class Study:
    """Models that are compared share one, and so share its weights and its audit."""

    task: Task
    folds: Folds
    evidence: Evidence
    inputs: Inputs
    area_sample: AreaSample | None
    #: The names of all the models and designs, if ``compare`` scored several.
    compared_models: tuple[str, ...] = ()
    compared_designs: tuple[str, ...] = ()

    @classmethod
    def read(
        cls,
        models: list[Any],
        X: Any,
        y: Any,
        cv: Any,
        *,
        features: Any = None,
        positive_class: Any = None,
        inner_cv: Any = None,
        prediction_area: Any = None,
        scenario: bool = False,
        not_applicable: str | Collection[str] = (),
        **given: Any,
    ) -> Self:
        """X must be our own copy. ``given`` holds the weights and the metadata."""
        weights = {name: given.pop(name, None) for name in WEIGHTS}
        if isinstance(size := weights["trials"], Integral) and not named_columns(size, X):
            weights["trials"] = np.full(length(X), size)
        samples = settle_roles(read_for(cv, X, y, **given), models, inner_cv, weights)
        if (trials := read_weights("trials", weights["trials"], samples)) is not None:
            if weights["exposure"] is not None:
                raise ValueError(
                    f"Give {arg('trials')} for positives among those examined, or "
                    f"{arg('exposure')} for cases among those at risk, but not both."
                )
            if positive_class is not None:
                raise ValueError(
                    f"With {arg('trials')}, {arg('y')} counts the positives. Leave out "
                    f"{arg('positive_class')}."
                )
            samples = as_prevalence(samples, trials)
        outcome = read_outcome(samples.need("target"), positive_class, samples.background)
        table = read_features(samples, features, y, all(map(reads_context, models)))
        fit_weight, score_weight = (read_weights(n, weights[n], samples) for n in WEIGHTS[:2])
        task = Task(
            columns_as_given(X, table),
            samples,
            outcome if trials is None else Prevalence(),
            fit_weight,
            fit_weight if score_weight is None else score_weight,
            read_exposure(weights["exposure"], samples),
            next(iter(samples.roles["exposure"]), "exposure"),
            trials,
        )
        exempt = read_not_applicable(not_applicable, samples)
        named = list(table.columns) if isinstance(table, pd.DataFrame) else copy.copy(features)
        folds = as_folds(cv.for_features(named) if isinstance(cv, Splitter) else cv, samples)
        _refuse_presences_alone(folds, samples)
        if any(map(reads_context, models)):
            scoring = None if task.exposure is None else "poisson_deviance"
            if trials is not None and all(map(classifies, models)):
                scoring = "log_loss"
            task = replace(
                task, outer=Outer(with_own_design(folds, samples), scoring, positive_class)
            )

        if prediction_area is None and isinstance(folds.splitter, Splitter):
            prediction_area = folds.splitter.parameter("prediction_area")
        inputs, points, sample = Inputs.of(task, is_pairwise(models[0])), None, None
        if prediction_area is not None:
            if matched_space(folds) == "features":
                points = matched_features(folds, samples, prediction_area).area
            else:
                points = prediction_points(prediction_area, samples)
            sample = AreaSample.read(prediction_area, inputs, samples, scenario)
        evidence = Evidence(folds, samples, named, None, points, exempt)
        return cls(task, folds, evidence, inputs, sample)

    @cached_property
    def scored_folds(self) -> Folds:
        """The folds, and after them any that predict a background which they never test."""
        return with_background(self.folds, self.task.samples)

    @cached_property
    def groundwork(self) -> Groundwork:
        tests = [test for _, test in self.scored_folds]
        fold = np.arange(len(tests)).repeat([len(test) for test in tests])
        return Groundwork(self.task, self.scored_folds, self.inputs, np.concatenate(tests), fold)

    @cached_property
    @shows_progress("Weighting the rows to resemble the area")
    def area(self) -> AreaCorrection | None:
        return None if self.area_sample is None else correct_for(self.area_sample, self.groundwork)

    @cached_property
    def audit(self) -> Audit:
        return Audit.of(self.evidence)


def _refuse_presences_alone(folds: Folds, samples: Samples) -> None:
    """Leave-one-out of presences has a score only if the background can be predicted too."""
    tested, target = folds.plan.space.tests.single_rows, samples.need("target")
    if tested is None or target.kind != "classes" or np.ptp(target.codes[tested]):
        return
    if folds.plan.crossed:
        raise ValueError(
            "Leave-one-out combined with periods tests only presences, with no background to "
            "score them against. Hold out places with KNNDM or SpatialBlockCV."
        )
    if samples.background is None:
        raise ValueError(
            "These folds test one class alone. If the other is background, pass "
            f"{arg('background=')}, which saved folds do not hold."
        )


def with_own_design(folds: Folds, samples: Samples) -> Folds:
    """The same folds, with a splitter that can still split rows once the user's data is gone."""
    return replace(folds, splitter=detached(folds.splitter, folds.samples.completed_by(samples)))


def settle_roles(
    samples: Samples, models: list[Any], inner_cv: Any, weights: dict[str, Any]
) -> Samples:
    """Settle the kind of target, and the roles that weights and inner splitters give to columns."""
    are_classes = classifies(models[0]) and weights["trials"] is None
    target = samples.need("target", "evaluate").for_model(are_classes)
    roles = {name: source_columns(name, given, samples.X) for name, given in weights.items()}
    samples = replace(samples, target=target).with_roles(roles)
    for splitter in [inner_cv, *(s for model in models for s in inner_splitters(model).values())]:
        if isinstance(splitter, Splitter):
            own = splitter.own_metadata()
            samples = samples.with_roles(
                {role: source_columns(role, own.get(role), samples.X) for role in METADATA}
            )
    return samples
