"""What is to be learned: the features, the target and the weights, each checked once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config

from spatialcv._common import Array, arg, listing, refuse_rows
from spatialcv.auditing.giveaways import CERTAIN, strengths
from spatialcv.fitting.context import RowContext
from spatialcv.fitting.models import is_pairwise, model_name
from spatialcv.folds.result import Folds
from spatialcv.metrics.base import Metric
from spatialcv.metrics.named import Menu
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

    def read_scoring(self, scoring: Any, model: Any) -> list[Metric]:
        is_weighted, has_exposure = self.score_weight is not None, self.exposure is not None
        menu = Menu(model_name(model), self.outcome, self.samples, is_weighted, has_exposure)
        return menu.read(scoring)


def read_outcome(target: Target, positive_class: Any) -> Outcome:
    if target.kind == "classes":
        return Classification(target.classes, target.positive_class(positive_class))
    if positive_class is not None:
        raise ValueError(f"{arg('positive_class')} is for classifiers. Leave it out.")
    return Regression()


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
