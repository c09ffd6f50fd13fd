"""What an audit's checks look at, and what they report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask, arg, check_choice, sample_positions
from spatialcv.diagnostics.distances import DistanceReport
from spatialcv.folds.result import Folds
from spatialcv.rows.features import as_table, feature_table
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

    Examples:
        >>> from spatialcv import audit
        >>> check = audit([([0, 1], [1, 2])], [[5], [6], [7]]).checks["row_overlap"]
        >>> check.status, check.rows.tolist()
        ('FAILED', [1])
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
    min_distance: Any = None
    prediction_area: Any = None
    #: The metadata that the user says these rows do not have.
    not_applicable: frozenset[str] = frozenset()

    @cached_property
    def examined(self) -> Array:
        """The folds that are looked at: all, unless there are very many of very many rows."""
        return sample_positions(len(self.folds), max(_MOST_ROWS_EXAMINED // self.samples.n, 50))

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
        return DistanceReport.of(self.folds, self.samples, self.prediction_area)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The features, or no columns if they are no table."""
        if self.samples.X is None:
            return pd.DataFrame()
        return as_table(feature_table(self.samples, self.features))

    def lacking(self, name: str, message: str) -> Check:
        """The outcome of a check whose metadata was not given."""
        if name in self.not_applicable:
            return Check(NOT_APPLICABLE, f"The rows were said to have no {name}.")
        return Check(NOT_CHECKED, f"{message} If none apply, pass {arg('not_applicable', name)}.")


def read_not_applicable(given: Any, samples: Samples) -> frozenset[str]:
    names = frozenset([given] if isinstance(given, str) else given)
    for name in sorted(names):
        check_choice("not_applicable", name, ("groups", "coordinates", "timestamps"))
        if getattr(samples, name) is not None:
            raise ValueError(f"{arg('not_applicable')} names {name}, but the rows have them.")
    return names
