"""Give the model its features for new rows or cells, in the form that it was trained on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask, arg, refuse_rows
from spatialcv.evaluation.lag import SpatialLag
from spatialcv.evaluation.task import Task, is_pairwise
from spatialcv.geo.crs import moved
from spatialcv.geo.locations import Locations
from spatialcv.rows.columns import select
from spatialcv.rows.context import RowContext, steps_of
from spatialcv.rows.features import as_table
from spatialcv.rows.frames import as_pandas, column_names, in_kind_of
from spatialcv.rows.samples import Samples, geometry_of, read_locations
from spatialcv.rows.times import Times, read_times
from spatialcv.sources.bandfeatures import (
    BandFeatures,
    Coordinate,
    LackingFeaturesError,
    coordinate_features,
)
from spatialcv.typing import Rasters


@dataclass(frozen=True, eq=False)
class Inputs:
    task: Task

    @cached_property
    def training(self) -> pd.DataFrame:
        """The features, or no columns if they are no table."""
        task = self.task
        return pd.DataFrame() if is_pairwise(task.model) else as_table(as_pandas(task.X))

    @cached_property
    def needed(self) -> pd.DataFrame:
        """All that new rows must have as columns: the features, and any exposure."""
        task = self.task
        if task.exposure is None or task.exposure_name in self.training:
            return self.training
        return self.training.assign(**{task.exposure_name: task.exposure})

    def exposure(self, columns: pd.DataFrame) -> Array | None:
        if self.task.exposure is None:
            return None
        values = columns[self.task.exposure_name].to_numpy(float)
        refuse_rows(
            values < 0, f"The exposure {self.task.exposure_name!r} is negative", "Correct it."
        )
        return values

    @cached_property
    def needs_places(self) -> bool:
        return bool(steps_of(self.task.model, SpatialLag))

    @cached_property
    def needs_times(self) -> bool:
        return any(lag.same_time for lag in steps_of(self.task.model, SpatialLag).values())

    def read_new(self, new: Any, timestamps: Any) -> Samples:
        """New rows, with the locations and times that the model's steps ask for."""
        samples, ours = Samples.read(new), self.task.samples
        if timestamps is not None and not self.needs_times:
            raise ValueError(
                f"{arg('timestamps')} is for SpatialLag(same_time=True). Leave it out."
            )
        if (geometry := geometry_of(new)) is not None:
            if self.needs_places or not set(self.needed) <= set(new.keys()):
                samples = replace(samples, coordinates=read_locations(geometry))
        elif self.needs_places:
            names = ours.columns.get("coordinates")
            if not names:
                raise ValueError("SpatialLag needs the new rows' locations. Pass a GeoDataFrame.")
            crs = ours.need("coordinates").crs
            located = read_locations(select(samples.X, names, "coordinates"), crs)
            samples = replace(samples, coordinates=located)
        if not self.needs_times:
            return samples
        if timestamps is None:
            timestamps = (
                ours.columns.get("timestamps") or ours.roles.get("timestamps", [])[:1] or None
            )
        if timestamps is None:
            raise ValueError(
                "SpatialLag(same_time=True) needs the new rows' times. Pass timestamps=."
            )
        is_name = isinstance(timestamps, str) and not timestamps[:1].isdigit()
        if np.ndim(timestamps) == 0 and not is_name:
            return replace(
                samples, timestamps=self.one_time(timestamps).take(np.zeros(samples.n, int))
            )
        return replace(samples, timestamps=Samples.read(new, timestamps=timestamps).timestamps)

    def one_time(self, timestamp: Any) -> Times:
        return read_times(pd.Series([timestamp]))

    def context(self, locations: Locations | None, times: Times | None) -> RowContext | None:
        if not self.needs_places or locations is None:
            return None
        return RowContext.of_all(Samples(len(locations), coordinates=locations, timestamps=times))

    @cached_property
    def may_be_missing(self) -> Mask:
        """The features that the model has met gaps in, and so must know what to do about."""
        return self.needed.isna().any().to_numpy()

    @cached_property
    def coordinates(self) -> dict[Any, Coordinate]:
        return coordinate_features(self.training, self.task.samples.coordinates)

    def from_bands(self, rasters: Rasters) -> BandFeatures:
        return BandFeatures.of(self.needed, self.task.samples.coordinates, rasters)

    def of_rows(self, table: pd.DataFrame, locations: Locations | None) -> pd.DataFrame:
        """The features among the columns of ``table``. Coordinates may come from ``locations``."""
        placed = {} if locations is None else self.coordinates
        if lacking := [name for name in self.needed if name not in table and name not in placed]:
            raise LackingFeaturesError("new rows", lacking, "Add it, as add_covariates does.")
        columns = {name: table[name].array for name in self.needed if name in table}
        for name, coordinate in placed.items():
            if name not in columns and locations is not None:
                columns[name] = coordinate.of(
                    moved(locations.x, locations.y, locations.crs, coordinate.crs)
                )
        features = pd.DataFrame(columns, columns=self.needed.columns)
        for name, kind in self.training.select_dtypes("category").dtypes.items():
            known = features[name].astype(object)
            features[name] = known.where(known.isin(self.training[name].unique())).astype(kind)
        return features

    def usable(self, features: pd.DataFrame) -> Mask:
        """The rows that the model can be asked about."""
        return ~features.isna().to_numpy()[:, ~self.may_be_missing].any(axis=1)

    def for_model(self, features: pd.DataFrame) -> Any:
        if self.needed is not self.training:
            features = features[self.training.columns]
        if column_names(self.task.X) is None:
            return features.to_numpy()
        return in_kind_of(self.task.X, features)
