"""Folds from clusters of the features."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from spatialcv._common import (
    Array,
    Seed,
    arg,
    listing,
    random_stream,
    refuse_rows,
    sample_positions,
)
from spatialcv.folds.assignment import require_units
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import Partitions
from spatialcv.rows.features import feature_table
from spatialcv.rows.samples import Samples
from spatialcv.splitters.spatial import SpatialSplitter

_MOST_FITTED = 50_000  # rows, which place a few centres as well as all would


@dataclass(eq=False, repr=False)
class EnvironmentalClusterCV(SpatialSplitter):
    """Hold out k-means clusters of the standardised features, to score new conditions.

    Use it when the model will be carried to another climate or soil, and not only to another place.

    Args:
        n_splits: The number of clusters and folds.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        groups: Labels or a column name. No group is on both sides of a split.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        features: The columns to cluster. By default every numeric column but the target.
        spatial_weight: From 0, features alone, to 1, location alone: the share of the total
            variance that location is given.
        random_state: The seed.

    Raises:
        ValueError: When splitting, if a feature is missing.

    References:
        Roberts et al. (2017), doi:10.1111/ecog.02881.

    Examples:
        >>> from spatialcv import datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> len(EnvironmentalClusterCV(4, features=["f0", "f1"]).make_folds(plots))
        4
    """

    n_splits: int = 5
    _: KW_ONLY
    features: Sequence[Hashable] | None = None
    spatial_weight: float = 0.0
    random_state: Seed = 0

    def needs(self) -> set[str]:
        return {"X", "y", "groups"} | ({"coordinates"} if self.spatial_weight else set())

    def plan(self, samples: Samples) -> Plan:
        if not 0 <= self.spatial_weight <= 1:
            raise ValueError(f"spatial_weight must be from 0 to 1; got {self.spatial_weight!r}.")
        points = _unit_variance(self._standardised(samples)) * np.sqrt(1 - self.spatial_weight)
        if self.spatial_weight:
            where = _unit_variance(samples.need("coordinates", self).ground.embedded)
            points = np.hstack([points, where * np.sqrt(self.spatial_weight)])
        fitted = points[sample_positions(len(points), _MOST_FITTED)]
        require_units(len(pd.DataFrame(fitted).drop_duplicates()), self.n_splits, "distinct row")
        kmeans = KMeans(self.n_splits, n_init=4, random_state=random_stream(self.random_state))
        return Plan(Partitions.of(pd.factorize(kmeans.fit(fitted).predict(points))[0], "cluster"))

    def _standardised(self, samples: Samples) -> Array:
        table = pd.DataFrame(feature_table(samples, self.features))
        numeric = table.infer_objects().select_dtypes(["number", "bool"])
        if numeric.empty or (self.features is not None and numeric.shape != table.shape):
            raise ValueError(
                f"{type(self).__name__} needs numeric features; encode or leave out "
                f"{listing(table.columns.difference(numeric.columns))}."
            )
        values = numeric.to_numpy(float, na_value=np.nan)
        unusable = ~np.isfinite(values)
        columns = listing(numeric.columns[unusable.any(axis=0)])
        refuse_rows(
            unusable.any(axis=1),
            f"{columns} is missing or infinite",
            f"Impute it, or choose other {arg('features=')}.",
        )
        deviation = values.std(axis=0)
        return values / np.where(deviation > 0, deviation, 1)


def _unit_variance(points: Array) -> Array:
    return (points - points.mean(axis=0)) / (np.sqrt(points.var(axis=0).sum()) or 1)
