"""A model's features at the cells of rasters: their bands by name, and their coordinates."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, listing, sample_positions
from spatialcv.covariates.bands import Band
from spatialcv.covariates.coordinates import Coordinate, LackingFeaturesError, coordinate_features
from spatialcv.covariates.grids import Grid
from spatialcv.covariates.stack import Stack
from spatialcv.covariates.steps import Steps
from spatialcv.covariates.values import Places, values_at
from spatialcv.geo.locations import Locations


@dataclass(frozen=True, eq=False)
class BandFeatures:
    #: The grid of the map.
    grid: Grid
    #: Those that are features. A model of coordinates alone keeps to the cells of the first band.
    bands: list[Band]
    coordinates: dict[Any, Coordinate]

    @classmethod
    def of(cls, training: pd.DataFrame, rows: Locations | None, stack: Stack) -> Self:
        grid, placed = stack.grid, coordinate_features(training, rows, stack.grid.crs)
        placed = {name: each for name, each in placed.items() if name not in stack.bands}
        if lacking := [name for name in training if name not in stack.bands and name not in placed]:
            cure = f"Their bands are {listing(stack.bands, 40)}: add it, or rename one."
            raise LackingFeaturesError("rasters", lacking, cure)
        for coordinate in placed.values():  # which refuses now, and not part of the way through
            coordinate.of(
                grid.centres(sample_positions(grid.width * grid.height, 1000), coordinate.crs)
            )
        bands = [band for name, band in stack.bands.items() if name in training]
        return cls(grid, bands or [next(iter(stack.bands.values()))], placed)

    @property
    def steps(self) -> Steps | None:
        """The finest time axis among the bands, unless none has several steps."""
        cubes = [band.steps for band in self.bands if band.is_cube and band.steps is not None]
        return min(cubes, key=lambda steps: steps.length, default=None)

    def at(self, places: Places) -> tuple[Array, pd.DataFrame]:
        """The positions of the places at which any band has a value, and their columns."""
        columns = values_at(self.bands, places)
        is_empty = np.isnan(columns[self.bands[0].name])
        for values in columns.values() if is_empty.any() else ():
            is_empty &= np.isnan(values)
        for name, coordinate in self.coordinates.items():
            columns[name] = coordinate.of(places.sites.xy(coordinate.crs))[places.site]
        valid = np.flatnonzero(~is_empty)
        if is_empty.any():
            columns = {name: values[valid] for name, values in columns.items()}
        return valid, pd.DataFrame(columns, copy=False)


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
