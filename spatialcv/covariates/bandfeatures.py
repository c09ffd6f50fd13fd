"""A model's features from the cells of rasters: their bands by name, and their coordinates."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyproj

from spatialcv._common import Array, listing
from spatialcv.covariates.areas import coordinate_columns
from spatialcv.covariates.grid import Window
from spatialcv.covariates.rasters import Reader, Stack
from spatialcv.geo.locations import Locations
from spatialcv.geo.longitudes import wrap
from spatialcv.typing import Rasters


class LackingFeaturesError(ValueError):
    def __init__(self, where: str, names: list[Any], cure: str) -> None:
        super().__init__(f"The {where} lack the feature {listing(names)}. {cure}")
        self.names = names


@dataclass(frozen=True)
class Coordinate:
    """A feature that is x (axis 0) or y (axis 1) in some CRS."""

    crs: pyproj.CRS | None
    axis: int
    #: For longitudes, where the 360 degrees that the model was trained on begin.
    west: float

    def of(self, xy: tuple[Array, Array]) -> Array:
        values = np.where(np.isfinite(xy[self.axis]), xy[self.axis], np.nan)
        if self.axis == 0 and self.crs is not None and self.crs.is_geographic and len(values):
            return wrap(values, self.west)
        return values


def coordinate_features(
    training: pd.DataFrame, locations: Locations | None, other: pyproj.CRS | None = None
) -> dict[Any, Coordinate]:
    """The features that are x or y in the rows' CRS, in degrees or in ``other``."""
    if locations is None:
        return {}
    on_earth = locations.crs is not None and locations.crs.geodetic_crs is not None
    others = [crs for crs in (other, pyproj.CRS(4326)) if crs is not None and on_earth]
    return {
        name: Coordinate(crs, axis, 0 if training[name].max() > 180 else -180)
        for crs in (*others, locations.crs)
        for name, axis in coordinate_columns(training, locations, crs).items()
    }


@dataclass(frozen=True, eq=False)
class BandFeatures:
    training: pd.DataFrame
    stack: Stack
    coordinates: dict[Any, Coordinate]

    @classmethod
    def of(cls, training: pd.DataFrame, rows: Locations | None, rasters: Rasters) -> "BandFeatures":
        stack = Stack.open(rasters, rows)
        placed = coordinate_features(training, rows, stack.grid.crs)
        if lacking := [name for name in training if name not in stack.bands and name not in placed]:
            cure = f"Their bands are {listing(stack.bands, 40)}: add it, or rename one."
            raise LackingFeaturesError("rasters", lacking, cure)
        return cls(training, stack, placed)

    @property
    def names(self) -> list[str]:
        """The bands to read. A model of coordinates alone keeps to the cells of the first."""
        return [name for name in self.stack.bands if name in self.training] or [*self.stack.bands][
            :1
        ]

    def reading(self) -> AbstractContextManager[Reader]:
        numeric = self.training.select_dtypes("number")
        measured = numeric.columns[(numeric.head(1000) % 1).fillna(0).any()]
        return self.stack.reading(self.names, classes=self.training.columns.difference(measured))

    def in_window(self, window: Window, bands: dict[str, Array]) -> tuple[Array, pd.DataFrame]:
        """The positions in the window of the cells that have any band, and their features."""
        valid = np.flatnonzero(~np.all([np.isnan(band) for band in bands.values()], axis=0))
        some: Any = slice(None) if len(valid) == np.prod(window.shape) else valid
        values = {name: band.ravel()[some] for name, band in bands.items()}
        return valid, self.at(self.stack.grid.cells_in(window, valid), values)

    def valid_cells(self) -> Iterator[tuple[Array, pd.DataFrame]]:
        """Window by window, the numbers of those cells and their features."""
        with self.reading() as reader:
            for window in self.stack.windows():
                valid, features = self.in_window(window, reader.read(window))
                yield self.stack.grid.cells_in(window, valid), features

    def at(self, cells: Array, bands: dict[str, Array]) -> pd.DataFrame:
        columns, centres = {}, {}
        for name, trained in self.training.items():
            if name in bands:
                columns[name] = as_trained(pd.Series(bands[name], copy=False), trained)
                continue
            coordinate = self.coordinates[name]
            if id(coordinate.crs) not in centres:
                centres[id(coordinate.crs)] = self.stack.grid.centres(cells, coordinate.crs)
            columns[name] = coordinate.of(centres[id(coordinate.crs)])
        return pd.DataFrame(columns, copy=False)


def as_trained(given: pd.Series, trained: pd.Series) -> Any:
    """A feature's new values in the type that the model knows, whatever they come in.

    Class codes may have been text, objects or a category in training, and be numbers now.
    """
    if isinstance(given.dtype, pd.CategoricalDtype) and trained.dtype.kind in "biuf":
        given = given.astype(object).infer_objects()
    are_numbers = pd.api.types.infer_dtype(given) in ("floating", "integer", "categorical")
    if trained.dtype.kind in "iu" and given.dtype.kind == "f" and (given % 1 == 0).all():
        return given.to_numpy(np.int64)
    if trained.dtype.kind in "biufmM":
        return given.array
    is_category = isinstance(trained.dtype, pd.CategoricalDtype)
    if not is_category and not are_numbers:
        return given.array
    labels, values = pd.Series(trained.dropna().unique()), given.astype(object)
    known = pd.Index(labels.astype(object))
    if pd.api.types.infer_dtype(values) in ("floating", "integer"):
        known = pd.to_numeric(known, errors="coerce")
        if known.isna().any() and values.notna().any():
            raise ValueError(
                f"The feature {trained.name!r} holds text such as "
                f"{listing(labels[known.isna()], 2)}, and is now given as numbers. Train on the "
                "codes themselves."
            )
    elif not is_category:
        return values.array
    # A class that training never had is a gap, as the model has nothing to say of it.
    found = known.get_indexer(values) if known.is_unique else np.full(len(values), -1)
    return labels.array.take(found, allow_fill=True)
