"""What is to be learned: the features, the target and the weights, each checked once."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config

from spatialcv._common import Array, Mask, arg, listing, refuse_rows
from spatialcv.auditing.giveaways import CERTAIN, strengths
from spatialcv.fitting.context import RowContext
from spatialcv.fitting.models import is_pairwise, model_name
from spatialcv.folds.result import Folds
from spatialcv.metrics.base import Metric
from spatialcv.metrics.distributions import reads_distribution
from spatialcv.metrics.named import Menu
from spatialcv.predictions.asking import SLICES
from spatialcv.predictions.base import Outcome
from spatialcv.predictions.classes import Classification
from spatialcv.predictions.values import Regression
from spatialcv.rows.features import as_table, feature_table
from spatialcv.rows.samples import Samples, per_row, take_rows
from spatialcv.rows.target import Target


@dataclass(frozen=True, eq=False)
class Outer:
    """What a search inside a model takes from the evaluation around it."""

    folds: Folds
    scoring: str | None = None
    positive_class: Any = None


@dataclass(frozen=True, eq=False)
class Task:
    #: The features, as the model gets them.
    X: Any
    samples: Samples
    outcome: Outcome
    fit_weight: Array | None
    score_weight: Array | None
    #: The population at risk, if the model learns a rate, and the name that new rows have it by.
    exposure: Array | None = None
    exposure_name: str = "exposure"
    #: How many were examined, if the target is the share of them who were positive.
    trials: Array | None = None
    outer: Outer | None = None
    #: scikit-learn's settings at the time of the call, which later fits must have too.
    config: dict[str, Any] = field(default_factory=get_config)

    @property
    def target(self) -> Target:
        return self.samples.need("target")

    def learned(self, rows: Array) -> Array:
        """What the model learns: the target, or its rate."""
        values = self.target.values[rows]
        return values if self.exposure is None else values / self.exposure[rows]

    def exposure_of(self, rows: Array) -> Array | None:
        return None if self.exposure is None else self.exposure[rows]

    def context(self, rows: Array) -> RowContext:
        return RowContext(self.samples, rows, self.outer)

    def features_of(self, rows: Array, train: Array, model: Any) -> Any:
        """A copy of some rows. A precomputed kernel keeps only the columns of the training rows."""
        X = take_rows(self.X, rows)
        if not is_pairwise(model):
            return X
        if X.shape[1] != self.samples.n:
            raise ValueError(f"a precomputed kernel must be square; X has {X.shape[1]} columns")
        return X.iloc[:, train].to_numpy() if isinstance(X, pd.DataFrame) else X[:, train]

    def asking_for(self, metrics: list[Metric]) -> "Task":
        """The same, asking the model for no more of its distribution than these metrics read."""
        if not isinstance(self.outcome, Regression) or not self.outcome.levels:
            return self
        is_read = any(map(reads_distribution, metrics))
        return replace(self, outcome=replace(self.outcome, levels=SLICES if is_read else ()))

    def read_scoring(self, scoring: Any, model: Any) -> list[Metric]:
        is_weighted, has_exposure = self.score_weight is not None, self.exposure is not None
        menu = Menu(model_name(model), self.outcome, self.samples, is_weighted, has_exposure)
        return menu.read(scoring)


def read_outcome(target: Target, positive_class: Any, background: Mask | None = None) -> Outcome:
    if background is not None:
        return _against_background(target, positive_class, background)
    if target.kind == "classes":
        return Classification(target.classes, target.positive_class(positive_class))
    if positive_class is not None:
        raise ValueError(f"{arg('positive_class')} is for classifiers. Leave it out.")
    return Regression()


def _against_background(target: Target, positive_class: Any, background: Mask) -> Outcome:
    name = arg("background")
    if target.kind != "classes" or len(target.classes) != 2:
        raise ValueError(f"{name} needs a classifier, and a y that is a presence or not.")
    positive = target.positive_class(positive_class)
    positive = 1 - int(target.codes[background][0]) if positive is None else positive
    refuse_rows(
        background & (target.codes == positive),
        f"{name} marks a presence ({listing(target.classes[[positive]])})",
        "It must be true for the background rows alone.",
    )
    return Classification(target.classes, positive, has_background=True)


def read_features(samples: Samples, features: Any, y: Any, may_be_none: bool = False) -> Any:
    """The columns that were named, or else the default ones, none of which may give y away."""
    table = feature_table(samples, features)
    if isinstance(table, pd.DataFrame):
        if isinstance(y, str) and y in table.columns:
            raise ValueError(f"{arg('features')} includes the target {y!r}. Take it out.")
        if table.columns.empty and not may_be_none:
            raise ValueError(f"No column is left for the model. Name some with {arg('features=')}.")
    if features is None:
        strength = strengths(samples, as_table(table), near=False)
        if len(leaks := strength.index[strength >= CERTAIN]):
            raise ValueError(
                f"The column {listing(leaks)} alone determines the target, and would be a feature "
                f"by default. List the model's columns with {arg('features=')}, leaving it out "
                "unless it is really known at prediction time."
            )
    return table


def read_weights(name: str, given: Any, samples: Samples) -> Array | None:
    if given is None:
        return None
    given = (
        np.asarray(given)
        if hasattr(given, "__array__") and not hasattr(given, "__len__")
        else given
    )
    weights = np.array(per_row(name, given, samples.X, samples.n), dtype=float).ravel()
    if len(weights) != samples.n:
        raise ValueError(f"{arg(name)} must be one column; got {len(weights) // samples.n}.")
    usable = np.isfinite(weights) & (weights >= 0)
    refuse_rows(~usable, f"{arg(name)} is missing or negative", "Correct those rows.")
    if not weights.any():
        raise ValueError(f"{arg(name)} is zero in every row. Give some rows a weight.")
    return weights


def read_exposure(given: Any, samples: Samples) -> Array | None:
    if (exposure := read_weights("exposure", given, samples)) is None:
        return None
    target = samples.need("target")
    if target.kind == "classes":
        raise ValueError(f"{arg('exposure')} is for counts, and the model is a classifier.")
    refuse_rows(exposure == 0, f"{arg('exposure')} is zero", "Nobody is at risk: drop those rows.")
    refuse_rows(target.values < 0, f"{arg('y')} is negative", f"{arg('exposure')} is for counts.")
    return exposure


def as_prevalence(samples: Samples, trials: Array) -> Samples:
    """The same rows, with the share of positives as their target in place of the count."""
    target, y, name = samples.need("target"), arg("y"), arg("trials")
    positives = target.values
    refuse_rows(trials == 0, f"{name} is zero", "Nobody was examined: drop those rows.")
    refuse_rows(positives < 0, f"{y} is negative", f"With {name}, it counts the positives.")
    refuse_rows(
        positives > trials,
        f"{y} is above {name}",
        f"{y} counts the positives, and {name} all who were examined.",
    )
    if not positives.any() or (positives == trials).all():
        raise ValueError(
            f"{y} has no {'negatives' if positives.any() else 'positives'} to learn from."
        )
    if not target.is_whole and positives.max() <= 1:
        raise ValueError(
            f"{y} holds shares. With {name} it counts the positives, so multiply it by {name}."
        )
    return replace(samples, target=replace(target, values=positives / trials))
