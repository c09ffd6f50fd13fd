"""Give rows the values of the rasters under them."""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from spatialcv._common import Array, counted, listing
from spatialcv._progress import shows_progress
from spatialcv.covariates.grid import Grid, Window
from spatialcv.covariates.rasters import Reader, Stack
from spatialcv.geo.locations import Locations
from spatialcv.geo.longitudes import cut_at_seam
from spatialcv.geo.reprojection import reprojected
from spatialcv.rows.samples import geometry_of, read_locations
from spatialcv.typing import Rasters


@shows_progress("Reading covariates")
def add_covariates(
    rows: geopandas.GeoDataFrame, rasters: Rasters, *, classes: Collection[str] = ()
) -> geopandas.GeoDataFrame:
    """A copy of the rows with a column for each band of the rasters.

    A point gets the value of the cell that it is in. A polygon gets the mean of the cells whose
    centres it holds, or if it is too small for any, the value under it. A line gets the mean of
    the cells that it crosses. Each raster is read on its own grid, with its scale and offset.

    Args:
        rows: A GeoDataFrame, in any CRS.
        rasters: A path, a list of paths, or a dict of names and paths. A band is named by that
            dict, or else by its description, or else by its file.
        classes: Bands of which a shape gets the commonest value, and not the mean. Those with a
            colour table need not be named.

    Returns:
        The rows. Those that are off a raster, or on its nodata, have missing values, and a
        warning counts them.

    Raises:
        ValueError: If the rows and a raster cannot be placed on each other, or names clash.

    Examples:
        >>> from spatialcv import read_samples
        >>> stations = read_samples("data/no2_germany_rural.csv")
        >>> "elevation" in add_covariates(stations, "data/germany_covariates.tif")
        True
    """
    if geometry_of(rows) is None or not isinstance(rows, pd.DataFrame):
        raise ValueError("rows must be a GeoDataFrame, such as read_samples gives.")
    locations, classes = read_locations(rows), [classes] if isinstance(classes, str) else classes
    stack = Stack.open(rasters, locations)
    if taken := [name for name in stack.bands if name in rows.columns]:
        raise ValueError(
            f"The rows already have the column {listing(taken)}. Drop or rename it, or give the "
            "rasters other names with a dict."
        )
    if unknown := [name for name in classes if name not in stack.bands]:
        raise ValueError(
            f"classes names {listing(unknown)}, but the bands are {listing(stack.bands)}."
        )
    classes = {*classes, *(name for name, band in stack.bands.items() if band.has_colours)}
    columns: dict[str, Array] = {}
    for grid, bands in groupby(stack.bands.values(), lambda band: band.grid):
        with replace(stack, grid=grid).reading([band.name for band in bands]) as reader:
            values = values_at(reader, grid, grid.cells_at(locations))
            for row, name, value in _over_shapes(reader, grid, locations, classes):
                values[name][row] = value
        columns |= values
    _count_gaps(columns, stack, locations)
    return pd.concat([rows, pd.DataFrame(columns, rows.index)], axis=1)


def values_at(reader: Reader, grid: Grid, cells: Array) -> dict[str, Array]:
    """Each band's values in these cells, with NaN for the cell -1."""
    inside = np.flatnonzero(cells >= 0)
    values = {band.name: np.full(len(cells), np.nan) for band in reader.sources}
    for window, some, where in grid.by_window(cells[inside]):
        for name, read in reader.read(window).items():
            values[name][inside[some]] = read[where]
    return values


def _over_shapes(
    reader: Reader, grid: Grid, locations: Locations, classes: Collection[str]
) -> Iterator[tuple[int, str, float]]:
    """Each row, band and summary, for the shapes that cover a valid cell."""
    for row, shape in enumerate(_in_cells(locations, grid)):
        sums: dict[str, list[Any]] = {}
        for window, covered in _covered(shape, grid):
            areas = np.ones(covered.sum())
            if grid.crs is not None and grid.crs.is_geographic:
                areas = grid.ground_areas(grid.cells_in(window, np.flatnonzero(covered)))
            for name, read in reader.read(window).items():
                values = read[covered]
                values, weights = values[known := ~np.isnan(values)], areas[known]
                if len(values) and name in classes:
                    sums.setdefault(name, []).append(pd.Series(weights).groupby(values).sum())
                elif len(values):
                    sums.setdefault(name, []).append((weights @ values, weights.sum()))
        for name, parts in sums.items():
            if name in classes:
                yield row, name, pd.concat(parts).groupby(level=0).sum().idxmax()
            else:
                yield row, name, np.divide(*np.sum(parts, axis=0))


def _in_cells(locations: Locations, grid: Grid) -> Array:
    """The shapes, with x and y as fractional columns and rows."""
    if (shapes := locations.shapes) is None:
        return np.empty(0, dtype=object)
    if None not in (locations.crs, grid.crs) and locations.crs != grid.crs:
        shapes = reprojected(shapes, locations.crs, grid.crs)
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = shapely.Polygon()
    if grid.crs is not None and grid.crs.is_geographic:
        shapes = cut_at_seam(shapes, grid.bounds[0])
    return shapely.transform(shapes, grid.position, interleaved=False)


def _covered(shape: shapely.Geometry, grid: Grid) -> Iterator[tuple[Window, Array]]:
    from rasterio import Affine, features

    if shape.is_empty:
        return
    low, high = np.floor(shape.bounds).reshape(2, 2) + np.array([[0], [1]])
    (left, top), (right, bottom) = (
        np.clip([low, high], 0, [grid.width, grid.height]).astype(int).tolist()
    )
    for window in grid.windows(Window(top, bottom, left, right)):
        corner = Affine(1, 0, window.left, 0, 1, window.top)
        covered = features.geometry_mask(
            [shape], window.shape, corner, all_touched=shape.area == 0, invert=True
        )
        if covered.any():
            yield window, covered


def _count_gaps(columns: dict[str, Array], stack: Stack, locations: Locations) -> None:
    gaps = pd.DataFrame(columns).isna()
    if gaps.all(axis=None):
        crs = "no CRS" if locations.crs is None else locations.crs.name
        theirs = "no CRS" if stack.grid.crs is None else stack.grid.crs.name
        raise ValueError(
            f"None of the {len(gaps):,} rows is on a valid cell. The rows have {crs} and the "
            f"raster {theirs}: check those, and that x comes before y."
        )
    if gaps.any(axis=None):
        warnings.warn(
            f"Missing values for {counted(gaps.any(axis=1).sum(), 'row')} of {len(gaps):,}, off "
            f"the raster or on its nodata, in {listing(gaps.columns[gaps.any()])}.",
            stacklevel=4,
        )
