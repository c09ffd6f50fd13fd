"""Find the grid and the time axis of an xarray variable, by the CF conventions."""

from typing import Any

import numpy as np
import pandas as pd
import pyproj

from spatialcv._common import Array
from spatialcv.covariates.grids import CurvedGrid, EvenGrid, Grid, UnevenGrid
from spatialcv.covariates.steps import Steps
from spatialcv.geo.units import METRES_PER

#: For x and for y: what marks a longitude or latitude, and what marks any such axis.
_IN_DEGREES = (
    {"degrees_east", "degree_east", "degrees_e", "degree_e", "degreese", "degreee"}
    | {"longitude", "lon", "long", "xlong", "nav_lon"},
    {"degrees_north", "degree_north", "degrees_n", "degree_n", "degreesn", "degreen"}
    | {"latitude", "lat", "xlat", "nav_lat"},
)
_ON_A_MAP = (
    {"x", "projection_x_coordinate", "grid_longitude", "rlon", "easting"},
    {"y", "projection_y_coordinate", "grid_latitude", "rlat", "northing"},
)
_EVEN = 1e-3  # of a cell; an axis that departs from a lattice by less was rounded


def _marks(name: Any, variable: Any) -> set[str]:
    said = (variable.attrs.get(key) for key in ("units", "standard_name", "axis"))
    return {str(word).strip().lower() for word in (name, *said)}


def is_geolocation(name: Any, variable: Any) -> bool:
    return bool(_marks(name, variable) & (_IN_DEGREES[0] | _IN_DEGREES[1]))


def _pair(dataset: Any, dims: set[Any], words: tuple[set[str], ...], curved: bool) -> list[Any]:
    """The names of the variables that are x and y along these dimensions, or nothing."""
    found = []
    for marks in words:
        fitting = [
            name
            for name, variable in dataset.variables.items()
            if variable.ndim and (variable.ndim > 1) == curved and set(variable.dims[-2:]) <= dims
            if _marks(name, variable) & marks
        ]
        found += fitting[:1]
    is_pair = len(found) == 2 and (curved or dataset[found[0]].dims != dataset[found[1]].dims)
    return found if is_pair else []


def _crs(dataset: Any, variable: Any) -> pyproj.CRS | None:
    named = variable.encoding.get("grid_mapping") or variable.attrs.get("grid_mapping")
    for name in [named] if named in dataset.variables else dataset.variables:
        if (attrs := dataset.variables[name].attrs).keys() & {
            "crs_wkt",
            "spatial_ref",
            "grid_mapping_name",
        }:
            return pyproj.CRS.from_cf(attrs)
    given = variable.attrs.get("crs") or dataset.attrs.get("crs")
    return pyproj.CRS(given) if given else None


def grid_of(dataset: Any, variable: Any) -> Grid | None:
    """None if the variable is no raster. Axes of its own outrank longitudes in two dimensions."""
    dims, crs = set(variable.dims), _crs(dataset, variable)
    on_a_map, curved = (
        _pair(dataset, dims, _ON_A_MAP, False),
        _pair(dataset, dims, _IN_DEGREES, True),
    )
    in_degrees = _pair(dataset, dims, _IN_DEGREES, False)
    if crs is not None and on_a_map:
        return _along_axes(dataset, on_a_map, crs)
    if in_degrees:
        is_plain = crs is not None and crs.is_geographic and not crs.is_derived
        return _along_axes(dataset, in_degrees, crs if is_plain else pyproj.CRS(4326))
    if curved:
        return _curved(dataset, curved, on_a_map)
    return _along_axes(dataset, on_a_map, None) if on_a_map else None


def _as_labels(dataset: Any, names: list[Any]) -> dict[str, Any]:
    labels = {}
    for name in names:
        variable = dataset.variables[name]
        variable = variable[(0,) * (variable.ndim - 2)]  # WRF repeats them at every time
        attrs = {key: value for key, value in variable.attrs.items() if key != "bounds"}
        labels[name] = variable.dims, variable.values, attrs
    return labels


def _curved(dataset: Any, names: list[Any], axes: list[Any]) -> Grid | None:
    labels = _as_labels(dataset, names + axes)
    (dims, lon, _), (lat_dims, lat, _) = labels[names[0]], labels[names[1]]
    lat = lat if lat_dims == dims else lat.T
    if min(lon.shape) < 2 or not np.isfinite(lon + lat).all():
        return None
    height, width = lon.shape
    lon, lat = lon.astype(float), lat.astype(float)
    return CurvedGrid(pyproj.CRS(4326), width, height, lon, lat, labels=(dims, labels))


def _along_axes(dataset: Any, names: list[Any], crs: pyproj.CRS | None) -> Grid | None:
    x, y = (
        _edges_and_centres(dataset, name, crs, is_x)
        for name, is_x in zip(names, (True, False), strict=True)
    )
    if x is None or y is None:
        return None
    dims = dataset[names[1]].dims[0], dataset[names[0]].dims[0]
    size, labels = (len(x) // 2, len(y) // 2), (dims, _as_labels(dataset, names))
    if all(
        np.abs(m - np.linspace(m[0], m[-1], len(m))).max() <= _EVEN * abs(m[2] - m[0])
        for m in (x, y)
    ):
        transform = (x[-1] - x[0]) / size[0], 0, x[0], 0, (y[-1] - y[0]) / size[1], y[0]
        return EvenGrid(crs, *size, transform, labels=labels)
    return UnevenGrid(crs, *size, x, y, labels=labels)


def _bounds(dataset: Any, variable: Any) -> Array | None:
    name = variable.encoding.get("bounds") or variable.attrs.get("bounds")
    return dataset[name].values.reshape(-1, 2) if name in dataset.variables else None


def _edges_and_centres(dataset: Any, name: Any, crs: pyproj.CRS | None, is_x: bool) -> Array | None:
    """In the unit of the CRS. Without bounds, an edge is half way between two centres."""
    variable = dataset.variables[name]
    centres, bounds = _decimal(variable.values), _bounds(dataset, variable)
    below, above = (
        (None, None) if bounds is None else (np.sort(_decimal(bounds)) - centres[:, None]).T
    )
    if is_x and crs is not None and crs.is_geographic:
        centres = np.unwrap(centres, period=360)
        centres = centres - 360 * (centres.min() >= 180 and centres.max() > 360)  # over Greenwich
    gaps = np.diff(centres)
    if not ((gaps > 0).all() or (gaps < 0).all()):
        first = " Longitudes on both sides of Greenwich must first run from -180 to 180." * is_x
        raise ValueError(
            f"The axis {name!r} is not in order. Sort it, as with xarray's sortby.{first}"
        )
    if below is not None and above is not None and (above - below < 360).all():
        before, after = (above, below) if (gaps < 0).any() else (below, above)
        edges = np.r_[centres + before, centres[-1] + after[-1]]
    elif len(gaps):
        edges = np.r_[centres[0] - gaps[0] / 2, centres[:-1] + gaps / 2, centres[-1] + gaps[-1] / 2]
    else:
        return None  # nothing says how wide a lone cell is
    marks = np.insert(edges, np.arange(1, len(edges)), centres)
    metres = METRES_PER.get(str(variable.attrs.get("units")).lower())
    if crs is None or not crs.is_projected or metres is None:
        return marks
    return marks * metres / crs.axis_info[0].unit_conversion_factor


def _decimal(values: Array) -> Array:
    """Single precision has 50.1 as 50.099998, which would move the edges of the cells."""
    return values.astype(str).astype(float) if values.dtype == np.float32 else values.astype(float)


def _as_dates(values: Array) -> Array | None:
    """Dates of any calendar on the ordinary one, or None if these are no dates."""
    if values.dtype.kind == "M":
        return values.astype("M8[us]")
    if not hasattr(values.flat[0], "isoformat"):
        return None
    text = [value.isoformat() for value in values.flat]
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).tz_localize(None)
    return dates.to_numpy("M8[us]").reshape(values.shape)


def time_of(dataset: Any, dims: list[Any], source: str) -> tuple[Any, Steps] | None:
    """Which of these dimensions is time, and its steps. A forecast's is the time that it is for."""
    dated = [
        (variable.attrs.get("standard_name") != "time", name)
        for name, variable in dataset.coords.items()
        if variable.ndim and set(variable.dims) <= set(dims) and variable.dtype.kind in "MO"
    ]
    for _, name in sorted(dated, key=lambda entry: entry[0]):
        variable = dataset.variables[name]
        if (stamps := _as_dates(variable.values)) is None:
            continue
        if sum(size > 1 for size in variable.shape) > 1:
            raise ValueError(
                f"{source} has times along both {variable.dims[0]!r} and {variable.dims[1]!r}. "
                "Select a single time on one of the two, as with xarray's isel."
            )
        bounds = _bounds(dataset, variable)
        steps = Steps.of(stamps.ravel(), None if bounds is None else _as_dates(bounds), source)
        return variable.dims[int(np.argmax(variable.shape))], steps
    return None
