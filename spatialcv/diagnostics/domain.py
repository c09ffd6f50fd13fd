"""The part of feature space that a model was trained and scored in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatialcv._common import Array
from spatialcv.folds.result import Folds
from spatialcv.geo.points.features import FeatureNeighbours, mean_pair_distance


@dataclass(frozen=True, eq=False)
class Domain:
    """Dissimilarity and its threshold, after Meyer and Pebesma (2021)."""

    #: The rows' scaled features.
    points: Array
    #: None leaves out each row in turn.
    folds: Folds | None
    #: The rows that count as neighbours, which for very many may be a sample.
    kept: Array

    @cached_property
    def typical_distance(self) -> float:
        return mean_pair_distance(self.points)

    @cached_property
    def _whole(self) -> FeatureNeighbours:
        """Among all the kept rows. Every window of a raster searches it."""
        is_sample = len(self.kept) < len(self.points)
        return FeatureNeighbours(self.points[self.kept] if is_sample else self.points)

    def _among(self, rows: Array) -> FeatureNeighbours:
        if len(self.kept) < len(self.points) and (is_kept := np.isin(rows, self.kept)).any():
            rows = rows[is_kept]
        return FeatureNeighbours(self.points[rows])

    def dissimilarity(self, points: Array, exact: bool = True) -> Array:
        return self._whole.nearest(points, exact) / (self.typical_distance or 1)

    def density(self, points: Array) -> Array:
        return self._whole.count(points, self.threshold * self.typical_distance)

    def between(self, test: Array, train: Array) -> Array:
        """The dissimilarity of some of the rows from others."""
        return self._among(train).nearest(self.points[test]) / (self.typical_distance or 1)

    @cached_property
    def training_dissimilarity(self) -> Array:
        """Each row's in the first fold that tests it, or NaN."""
        if self.folds is None:
            return self._whole.nearest_other() / self.typical_distance
        return self._in_first_fold(FeatureNeighbours.nearest) / (self.typical_distance or 1)

    def training_density(self) -> Array:
        radius = self.threshold * self.typical_distance
        if self.folds is None:
            return self.density(self.points) - (radius > 0)
        return self._in_first_fold(lambda rows, points: rows.count(points, radius))

    @cached_property
    def threshold(self) -> float:
        low, high = np.nanquantile(self.training_dissimilarity, [0.25, 0.75])
        return float(min(high + 1.5 * (high - low), np.nanmax(self.training_dissimilarity)))

    def _in_first_fold(self, measure: Callable[[FeatureNeighbours, Array], Array]) -> Array:
        values, waiting = np.full(len(self.points), np.nan), np.zeros(len(self.points), dtype=bool)
        waiting[self.kept] = True
        for train, test in self.folds or ():
            if len(test := test[waiting[test]]):
                values[test], waiting[test] = measure(self._among(train), self.points[test]), False
        return values
