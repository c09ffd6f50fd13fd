"""What an audit's checks look at, and what they report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask, thin
from spatialcv.diagnostics.distances import DistanceReport
from spatialcv.folds.result import Folds
from spatialcv.rows.features import feature_table
from spatialcv.rows.samples import Samples

PASSED, FAILED, NEEDS_REVIEW = "PASSED", "FAILED", "NEEDS_REVIEW"
NOT_CHECKED, NOT_APPLICABLE, DESCRIBED = "NOT_CHECKED", "NOT_APPLICABLE", "DESCRIBED"
_MOST_ROWS_EXAMINED = 200_000_000  # rows times folds


@dataclass(frozen=True, eq=False)
class Check:
    """The outcome of one check.

    Attributes:
        status: ``PASSED``, ``FAILED``, ``NEEDS_REVIEW``, ``NOT_CHECKED`` (something was not
            given), ``NOT_APPLICABLE`` or ``DESCRIBED`` (a deliberate property of the design).
        message: What was found, in plain words.
        rows: The positions of the offending rows.
    """

    status: str
    message: str
    rows: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass(frozen=True, eq=False)
class Evidence:
    folds: Folds
    samples: Samples
    #: The model's columns, if they were named.
    features: Any = None
    #: Whether y holds classes, if an estimator has said so.
    classification: bool | None = None
    min_distance: Any = None
    prediction_area: Any = None

    @cached_property
    def examined(self) -> Array:
        """The folds that are looked at: all, unless there are very many of very many rows."""
        return thin(len(self.folds), max(_MOST_ROWS_EXAMINED // self.samples.n, 50))

    def sides(self) -> Iterator[tuple[Mask, Mask]]:
        return (self.folds.masks(fold) for fold in self.examined)

    def straddling(self, label: Array) -> Array:
        """The test rows that share a label with a training row of their fold."""
        found, size = np.zeros(self.samples.n, dtype=bool), label.max() + 1
        for train, test in self.sides():
            trained = np.zeros(size, dtype=bool)
            trained[label[train]] = True
            rows = np.flatnonzero(test)
            found[rows] |= trained[label[rows]].reshape(len(rows), -1).any(axis=1)
        return np.flatnonzero(found)

    def split_pairs(self, rows: Array, others: Array) -> tuple[int, Array]:
        """How often ``rows`` are tested, and how often their ``others`` train at the same time."""
        tested, split = 0, np.zeros(len(rows), dtype=np.intp)
        for train, test in self.sides():
            tested += int(test[rows].sum())
            split += test[rows] & train[others]
        return tested, split

    @cached_property
    def distances(self) -> DistanceReport | None:
        if self.prediction_area is None:
            return None
        return DistanceReport.of(self.folds, self.samples.need("coordinates"), self.prediction_area)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The features, or no columns if they are no table."""
        X = feature_table(self.samples, self.features) if self.samples.X is not None else None
        if isinstance(X, list | np.ndarray) and not isinstance(X[0], dict):
            X = pd.DataFrame(np.asarray(X).reshape(self.samples.n, -1), copy=False)
        if isinstance(X, pd.Series) and X.dtype.name != "geometry":
            X = X.to_frame()
        return X.infer_objects() if isinstance(X, pd.DataFrame) else pd.DataFrame()
