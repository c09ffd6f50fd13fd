"""Give the model its features for new rows or cells, in the form that it was trained on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask, arg, refuse_rows
from spatialcv.covariates.coordinates import Coordinate, LackingFeaturesError, coordinate_features
from spatialcv.covariates.features import as_trained
from spatialcv.fitting.context import RowContext
from spatialcv.fitting.task import Task
from spatialcv.geo.crs import moved
from spatialcv.geo.locations import Locations
from spatialcv.rows.features import as_table
from spatialcv.rows.frames import as_pandas, column_names, in_kind_of
from spatialcv.rows.samples import Samples
from spatialcv.rows.times import Times


@dataclass(frozen=True, eq=False)
class NewRows:
    features: pd.DataFrame
    #: Those that the model can be asked about.
    is_usable: Mask
    locations: Locations | None = None
    times: Times | None = None

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: Any) -> "NewRows":
        return NewRows(
            self.features.iloc[rows],
            self.is_usable[rows],
            None if self.locations is None else self.locations.take(rows),
            None if self.times is None else self.times.take(rows),
        )

    def context(self) -> RowContext:
        samples = Samples(len(self), coordinates=self.locations, timestamps=self.times)
        return RowContext.of_all(samples)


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

    def refuse_exposure_as(self, weights: Any) -> None:
        if isinstance(weights, str) and weights == self.exposure_name:
            raise ValueError(
                f"A mean rate is already weighted by the exposure {weights!r}. Leave out "
                f"{arg('weights')}, or it would count twice."
            )

    @cached_property
    def _may_be_missing(self) -> set[Any]:
        """The features that the model has met gaps in, and so must know what to do about."""
        return set(self.needed.columns[self.needed.isna().any()])

    @cached_property
    def _coordinates(self) -> dict[Any, Coordinate]:
        return coordinate_features(self.training, self.locations)

    def of_rows(self, table: pd.DataFrame, locations: Locations | None) -> NewRows:
        """The features among the columns of ``table``. Coordinates may come from ``locations``."""
        placed = {} if locations is None else self._coordinates
        if lacking := [name for name in self.needed if name not in table and name not in placed]:
            raise LackingFeaturesError("new rows", lacking, "Add it, as add_covariates does.")
        columns, is_usable = {}, np.ones(len(table if locations is None else locations), bool)
        for name, trained in self.needed.items():
            if name in table or locations is None:
                given = table[name]
            else:
                xy = moved(locations.x, locations.y, locations.crs, placed[name].crs)
                given = pd.Series(placed[name].of(xy))
            columns[name] = values = as_trained(given, trained)
            has_value = np.asarray(pd.notna(values))
            if given.dtype.kind == "f":
                has_value = has_value & ~np.isinf(given.to_numpy(float, na_value=np.nan))
            # A class that training never had is no gap of the kind that the model can fill.
            is_usable &= (
                has_value | given.isna().to_numpy() if name in self._may_be_missing else has_value
            )
        return NewRows(pd.DataFrame(columns, copy=False), is_usable, locations)

    def without_exposure(self, columns: pd.DataFrame) -> pd.DataFrame:
        return columns if self.needed is self.training else columns[self.training.columns]

    def for_model(self, columns: pd.DataFrame) -> Any:
        features = self.without_exposure(columns)
        if column_names(self.X) is None:
            return features.to_numpy()
        if isinstance(self.X, pd.DataFrame) and (is_object := self.X.dtypes == "object").any():
            features = features.astype(dict.fromkeys(self.X.columns[is_object], object))
        return in_kind_of(self.X, features)
