"""Give the model its features for new rows or cells, in the form that it was trained on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask, refuse_rows
from spatialcv.covariates.bandfeatures import (
    BandFeatures,
    Coordinate,
    LackingFeaturesError,
    as_trained,
    coordinate_features,
)
from spatialcv.fitting.task import Task
from spatialcv.geo.crs import moved
from spatialcv.geo.locations import Locations
from spatialcv.rows.features import as_table
from spatialcv.rows.frames import as_pandas, column_names, in_kind_of
from spatialcv.typing import Rasters


@dataclass(frozen=True, eq=False)
class Inputs:
    #: The features, as the model got them.
    X: Any
    #: The same as a frame, which has no columns if they are no table.
    training: pd.DataFrame
    #: All that new rows must have as columns: the features, and any exposure.
    needed: pd.DataFrame
    exposure_name: str | None
    locations: Locations | None

    @classmethod
    def of(cls, task: Task, is_kernel: bool) -> Self:
        training = needed = pd.DataFrame() if is_kernel else as_table(as_pandas(task.X))
        name = None if task.exposure is None else task.exposure_name
        if name is not None and name not in training:
            needed = training.assign(**{name: task.exposure})
        return cls(task.X, training, needed, name, task.samples.coordinates)

    def exposure(self, columns: pd.DataFrame) -> Array | None:
        if self.exposure_name is None:
            return None
        values = columns[self.exposure_name].to_numpy(float)
        refuse_rows(values < 0, f"The exposure {self.exposure_name!r} is negative", "Correct it.")
        return values

    @cached_property
    def _may_be_missing(self) -> Mask:
        """The features that the model has met gaps in, and so must know what to do about."""
        return self.needed.isna().any().to_numpy()

    @cached_property
    def _coordinates(self) -> dict[Any, Coordinate]:
        return coordinate_features(self.training, self.locations)

    def from_bands(self, rasters: Rasters) -> BandFeatures:
        return BandFeatures.of(self.needed, self.locations, rasters)

    def of_rows(self, table: pd.DataFrame, locations: Locations | None) -> pd.DataFrame:
        """The features among the columns of ``table``. Coordinates may come from ``locations``."""
        placed = {} if locations is None else self._coordinates
        if lacking := [name for name in self.needed if name not in table and name not in placed]:
            raise LackingFeaturesError("new rows", lacking, "Add it, as add_covariates does.")
        columns = {}
        for name, trained in self.needed.items():
            if name in table:
                columns[name] = as_trained(table[name], trained)
            elif locations is not None:
                xy = moved(locations.x, locations.y, locations.crs, placed[name].crs)
                columns[name] = placed[name].of(xy)
        return pd.DataFrame(columns, columns=self.needed.columns)

    def usable(self, features: pd.DataFrame) -> Mask:
        """The rows that the model can be asked about."""
        has_gap = features.isna().to_numpy()[:, ~self._may_be_missing].any(axis=1)
        numbers = features.select_dtypes("floating").to_numpy(na_value=0)
        return ~has_gap & ~np.isinf(numbers.astype(float, copy=False)).any(axis=1)

    def without_exposure(self, columns: pd.DataFrame) -> pd.DataFrame:
        return columns if self.needed is self.training else columns[self.training.columns]

    def for_model(self, columns: pd.DataFrame) -> Any:
        features = self.without_exposure(columns)
        if column_names(self.X) is None:
            return features.to_numpy()
        if isinstance(self.X, pd.DataFrame) and (is_object := self.X.dtypes == "object").any():
            features = features.astype(dict.fromkeys(self.X.columns[is_object], object))
        return in_kind_of(self.X, features)
