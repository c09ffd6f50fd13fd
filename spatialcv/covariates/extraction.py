"""Give rows the values of the rasters under them."""

import warnings
from collections.abc import Collection
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, counted, listing
from spatialcv._progress import shows_progress
from spatialcv.covariates.bands import Band
from spatialcv.covariates.stack import Covariates, Stack
from spatialcv.covariates.steps import Moments
from spatialcv.covariates.zonal import values_of
from spatialcv.geo.locations import Locations
from spatialcv.rows.samples import Samples, geometry_of, per_row, read_locations
from spatialcv.typing import Columns, Rasters


@shows_progress("Reading covariates")
def add_covariates(
    rows: geopandas.GeoDataFrame,
    rasters: Rasters,
    *,
    timestamps: Columns | None = None,
    classes: Collection[str] = (),
) -> geopandas.GeoDataFrame:
    """A copy of the rows with a column for each band of the rasters.

    A point gets the value of the cell that holds it, on the band's own grid, just as a cell of a
    map will. A polygon gets the mean of the cells whose centres it holds, or if it is too small for
    any, the value under it. A line gets the mean of the cells that it crosses.

    Args:
        rows: A GeoDataFrame, in any CRS.
        rasters: A path, an xarray object or ``Covariates``; a list of those; or a dict of names and
            those. A band is named by that dict, or else by its own name, or else by its file.
        timestamps: Times or a column name. From a band with a time axis, each row gets the step
            that holds its time.
        classes: As for ``Covariates``.

    Returns:
        The rows. Those that are off a raster, on its nodata or beyond its times have missing
        values, and a warning counts them. A band of classes gives a category.

    Raises:
        ValueError: If the rows and a raster cannot be matched in place or time, or names clash.

    Examples:
        >>> from spatialcv import read_samples
        >>> stations = read_samples("data/no2_germany_rural.csv")
        >>> "elevation" in add_covariates(stations, "data/germany_covariates.tif")
        True
    """
    if geometry_of(rows) is None or not isinstance(rows, pd.DataFrame):
        raise ValueError("rows must be a GeoDataFrame, such as read_samples gives.")
    if rows.empty:
        raise ValueError("There are no rows to add covariates to. Check how they were selected.")
    locations = read_locations(rows)
    with Stack.open(Covariates(rasters, classes=classes), locations) as stack:
        if taken := [name for name in stack.bands if name in rows.columns]:
            raise ValueError(
                f"The rows already have the column {listing(taken)}. Drop or rename it, or give "
                "the rasters other names with a dict."
            )
        moments = None
        if timestamps is not None:
            given = per_row("timestamps", timestamps, rows, len(rows))
            if any(band.steps is not None for band in stack.bands.values()):
                moments = Moments.of(Samples.read(None, timestamps=given).timeline, given)
        values = values_of(stack.bands.values(), locations, moments)
    _count_gaps(values, stack, locations, moments)
    columns = {name: _as_column(stack.bands[name], each) for name, each in values.items()}
    return pd.concat([rows, pd.DataFrame(columns, rows.index, copy=False)], axis=1)


def _as_column(band: Band, values: Array) -> Any:
    if not band.is_classes:
        return values
    codes, labels = pd.factorize(values, sort=True)
    return pd.Categorical.from_codes(
        codes, labels if (labels % 1).any() else labels.astype(np.int64)
    )


def _count_gaps(
    values: dict[str, Array], stack: Stack, locations: Locations, moments: Moments | None
) -> None:
    gaps = {name: missing for name, each in values.items() if (missing := np.isnan(each)).any()}
    if not gaps:
        return
    late = _beyond_the_steps([stack.bands[name] for name in gaps], moments)
    if len(gaps) == len(values) and all(missing.all() for missing in gaps.values()):
        ours, theirs = (
            "no CRS" if crs is None else crs.name for crs in (locations.crs, stack.grid.crs)
        )
        advice = (
            f"The rows have {ours} and the raster {theirs}: check those, and that x comes before y."
        )
        raise ValueError(
            f"None of the {len(locations):,} rows is on a valid cell. {late or advice}"
        )
    count = int(np.any(list(gaps.values()), axis=0).sum())
    warnings.warn(
        f"Missing values for {counted(count, 'row')} of {len(locations):,}, off the raster or on "
        f"its nodata, in {listing(gaps)}. {late}".strip(),
        stacklevel=4,
    )


def _beyond_the_steps(bands: list[Band], moments: Moments | None) -> str:
    for band in bands:
        if band.steps is not None and moments is not None:
            if count := int((band.steps.holding(moments, band.name) < 0).sum()):
                cure = "" if band.is_cube else " If it holds for all times, squeeze that axis out."
                rows = counted(count, "row")
                return f"No step holds the time of {rows}: {band.name!r} has {band.steps}.{cure}"
    return ""
