"""Give the model its features for new rows or cells, in the form that it was trained on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from spatialcv._common import Mask
from spatialcv.evaluation.task import Task, is_pairwise
from spatialcv.geo.crs import moved
from spatialcv.geo.locations import Locations
from spatialcv.rows.features import as_table
from spatialcv.rows.frames import as_pandas, column_names, in_kind_of
from spatialcv.sources.bandfeatures import (
    BandFeatures,
    Coordinate,
    LackingFeaturesError,
    coordinate_features,
)
from spatialcv.sources.rasters import Rasters


@dataclass(frozen=True, eq=False)
class Inputs:
    task: Task

    @cached_property
    def training(self) -> pd.DataFrame:
        """The features, or no columns if they are no table."""
        task = self.task
        return pd.DataFrame() if is_pairwise(task.model) else as_table(as_pandas(task.X))

    @cached_property
    def may_be_missing(self) -> Mask:
        """The features that the model has met gaps in, and so must know what to do about."""
        return self.training.isna().any().to_numpy()

    @cached_property
    def coordinates(self) -> dict[Any, Coordinate]:
        return coordinate_features(self.training, self.task.samples.coordinates)

    def from_bands(self, rasters: Rasters) -> BandFeatures:
        return BandFeatures.of(self.training, self.task.samples.coordinates, rasters)

    def of_rows(self, table: pd.DataFrame, locations: Locations | None) -> pd.DataFrame:
        """The features among the columns of ``table``. Coordinates may come from ``locations``."""
        placed = {} if locations is None else self.coordinates
        if lacking := [name for name in self.training if name not in table and name not in placed]:
            raise LackingFeaturesError("new rows", lacking, "Add it, as add_covariates does.")
        columns = {name: table[name].array for name in self.training if name in table}
        for name, coordinate in placed.items():
            if name not in columns and locations is not None:
                columns[name] = coordinate.of(
                    moved(locations.x, locations.y, locations.crs, coordinate.crs)
                )
        features = pd.DataFrame(columns, columns=self.training.columns)
        for name, kind in self.training.select_dtypes("category").dtypes.items():
            known = features[name].astype(object)
            features[name] = known.where(known.isin(self.training[name].unique())).astype(kind)
        return features

    def usable(self, features: pd.DataFrame) -> Mask:
        """The rows that the model can be asked about."""
        return ~features.isna().to_numpy()[:, ~self.may_be_missing].any(axis=1)

    def for_model(self, features: pd.DataFrame) -> Any:
        if column_names(self.task.X) is None:
            return features.to_numpy()
        return in_kind_of(self.task.X, features)
