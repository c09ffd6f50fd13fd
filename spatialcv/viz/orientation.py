"""What says where on Earth a map is, and how large: a graticule, borders and a scale."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any, NamedTuple

import geopandas
import numpy as np
import shapely

from spatialcv._common import Array
from spatialcv.geo.crs import globe_of, moved, projection_of
from spatialcv.geo.reprojection import reprojected
from spatialcv.geo.shapes.parts import paths_of
from spatialcv.geo.surfaces import Bounds
from spatialcv.rows.samples import geometry_of
from spatialcv.viz.view import View, degrees_from

_SMALLEST_WITH_BORDERS = 100_000  # metres across; they are a few kilometres out
_NODES = 33  # on each side of the grid at which the projection is sampled
_MOST_LINES = 6  # of the graticule, each way
_VERTICES = 97
_EVEN_SCALE = 1.1  # a scale that varies less than this is the same everywhere, to the eye
CREDIT = "Borders are from Natural Earth."


class Graticule(NamedTuple):
    lines: Array
    labels: list[str]
    #: For each line, 0 for a meridian and 1 for a parallel.
    axes: list[int]


@dataclass(frozen=True)
class Orientation:
    view: View
    #: What the map is of, and all that can come into sight around it.
    bounds: Bounds
    window: Bounds
    #: The user's shapes, or None for borders where they help, or False for nothing.
    outline: Any = None

    @property
    def caption(self) -> str:
        has_borders = self.outline is None and len(self.lines)
        return f"{self.view.caption} {CREDIT}" if has_borders else self.view.caption

    @cached_property
    def lines(self) -> Array:
        """The part of the borders or of the outline that is in sight."""
        view, side = self.view, max(np.subtract(self.bounds[2:], self.bounds[:2]))
        if self.outline is None:
            is_wide = side * (view.metres_per_unit or 0) >= _SMALLEST_WITH_BORDERS
            lines = (
                self._placed(*_borders()) if is_wide and view.is_of_earth else np.empty(0, object)
            )
        elif self.outline is False:
            lines = np.empty(0, object)
        else:
            series = geometry_of(self.outline)
            series = geopandas.GeoSeries(self.outline) if series is None else series
            shapes = reprojected(series.to_numpy(), series.crs or view.source, view.degrees)
            lines = paths_of(shapes)[0]
            if view.degrees is not None:
                lonlat, line = shapely.get_coordinates(
                    shapely.segmentize(lines, 1), return_index=True
                )
                lines = self._placed(lonlat[:, 0], lonlat[:, 1], line)
        lines = shapely.clip_by_rect(lines, *self.window)
        return shapely.get_parts(lines[~shapely.is_empty(lines)])

    def graticule(self, closeness: float = 1) -> Graticule:
        """Lines at round values, as many as suit the map when it is enlarged so many times."""
        is_globe, found = self.view.degrees is not None, list[Any]()
        spans, reach = self._ranges(self.bounds), self._ranges(self.window)
        for axis, (low, high) in enumerate(reach):
            step = _round_step(np.ptp(spans[axis]) / _MOST_LINES / closeness, is_globe)
            values = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
            named = {value: _label(value, axis, is_globe) for value in values}
            if self.view.name and np.ptp(reach[0]) >= 359 and not self._holds_pole(self.window):
                named = dict.fromkeys((low, high), "") | named  # the rim of a map of the world
            for value, label in named.items():
                line = self._line(value, axis, reach)
                if line.length > 1e-3 * np.ptp(self.bounds[::2]):  # a pole is no line
                    found.append((line, label, axis))
        lines, labels, axes = ([each[k] for each in found] for k in range(3))
        return Graticule(np.array(lines, dtype=object), labels, axes)

    def _line(self, value: float, axis: int, reach: list[tuple[float, float]]) -> Any:
        xy = np.array([np.full(_VERTICES, value), np.linspace(*reach[1 - axis], _VERTICES)])
        x, y = xy[::-1] if axis else xy
        if self.view.degrees is None:
            return shapely.linestrings(x[[0, -1]], y[[0, -1]])
        # A hair inside, so that each side of the map's seam gets its own.
        x = x.clip(reach[0][0] + 1e-7, reach[0][1] - 1e-7)
        return shapely.MultiLineString(list(self._placed(x, y, np.zeros(len(x)))))

    @cached_property
    def scales(self) -> Array:
        """At each node of a grid over the bounds, from the top left: the metres in a unit of x."""
        x, y = _nodes(self.bounds)
        if not self.view.name or (degrees := self.view.degrees) is None:
            return np.full(x.shape, self.view.metres_per_unit or 1)
        step, globe = np.ptp(self.bounds[::2]) / 1e4, globe_of(degrees)
        left, right = (self._in_degrees(x.ravel() + shift, y.ravel()) for shift in (0, step))
        with np.errstate(invalid="ignore"):
            metres = np.linalg.norm(globe.embed(*left) - globe.embed(*right), axis=1)
        return (metres / step).reshape(x.shape)

    @property
    def scale_varies(self) -> bool:
        return bool(np.nanmax(self.scales) > _EVEN_SCALE * np.nanmin(self.scales))

    def _in_degrees(self, x: Array, y: Array) -> tuple[Array, Array]:
        """NaN for what is off the globe."""
        lon, lat = moved(x, y, self.view.crs, self.view.degrees)
        lon, lat = (np.where(np.isfinite(lon + lat), axis, np.nan) for axis in (lon, lat))
        back = moved(lon, lat, self.view.degrees, self.view.crs)
        is_on = np.hypot(back[0] - x, back[1] - y) < 1e-3 * np.ptp(self.bounds[::2])
        return np.where(is_on, lon, np.nan), np.where(is_on, lat, np.nan)

    @cached_property
    def _middle(self) -> tuple[float, float]:
        """The longitude and latitude of the node nearest the centre that is on the globe."""
        x, y = (axis.ravel() for axis in _nodes(self.bounds))
        lon, lat = self._in_degrees(x, y)
        nearest = np.nanargmin(np.hypot(x - x.mean(), y - y.mean()) + 0 * lon)
        return lon[nearest], lat[nearest]

    def _holds_pole(self, bounds: Bounds) -> int:
        """The latitude of a pole that is one point within the bounds, or else 0."""
        for pole in (90, -90):
            x, y = moved(np.array([0.0, 90]), np.full(2, pole), self.view.degrees, self.view.crs)
            is_point = np.isfinite(x).all() and np.hypot(np.ptp(x), np.ptp(y)) < 1
            if is_point and shapely.contains_xy(shapely.box(*bounds), x[0], y[0]):
                return pole
        return 0

    def _ranges(self, bounds: Bounds) -> list[tuple[float, float]]:
        """Of the longitudes and the latitudes within the bounds, or else of x and y."""
        if self.view.crs is None or self.view.degrees is None:
            return [bounds[::2], bounds[1::2]]
        lon, lat = self._in_degrees(*(axis.ravel() for axis in _nodes(bounds)))
        pole = self._holds_pole(bounds)
        centre = projection_of(self.view.crs).seam + 180 if self.view.name else self._middle[0]
        lon = (lon - centre + 180) % 360 - 180
        # A step between nodes more, as the extremes may lie between them.
        (west, east), (south, north) = (
            np.array([np.nanmin(v), np.nanmax(v)])
            + np.array([-1, 1]) * (np.nanmax(v) - np.nanmin(v)) / 16
            for v in (lon, np.r_[lat, pole or np.nan])
        )
        west, east = (-180, 180) if pole else (max(west, -180), min(east, 180))
        last = 90 if self.view.tiles_centre is None else 85
        return [(centre + west, centre + east), (max(south, -last), min(north, last))]

    @cached_property
    def _sight(self) -> float:
        """How many degrees from the middle can come into sight. A projection may fail beyond."""
        lon, lat = self._in_degrees(*(axis.ravel() for axis in _nodes(self.window)))
        farthest = 1.1 * np.nanmax(degrees_from(*self._middle, lon, lat)) + 2
        return min(farthest, 120) if "azimuthal" in self.view.name else farthest

    def _placed(self, lon: Array, lat: Array, line: Array) -> Array:
        """Lines from their vertices, broken where they go out of sight or across the map's seam."""
        near = np.flatnonzero(degrees_from(*self._middle, lon, lat) <= self._sight)
        x, y = self.view.place_points(lon[near], lat[near], self.view.degrees)
        is_finite = np.isfinite(x + y)
        near, x, y = near[is_finite], x[is_finite], y[is_finite]
        leaps = np.hypot(np.diff(x), np.diff(y)) * (self.view.metres_per_unit or 1) > 5e6
        breaks = (np.diff(near) > 1) | (np.diff(line[near]) != 0) | leaps
        piece = np.r_[0, breaks.cumsum()][: len(near)]
        kept = np.bincount(piece)[piece] > 1
        piece = np.unique(piece[kept], return_inverse=True)[1]
        if not kept.any():
            return np.empty(0, dtype=object)
        return shapely.linestrings(x[kept], y[kept], indices=piece)


def _nodes(bounds: Bounds) -> list[Array]:
    west, south, east, north = bounds
    return list(np.meshgrid(np.linspace(west, east, _NODES), np.linspace(north, south, _NODES)))


@cache
def _borders() -> tuple[Array, Array, Array]:
    """The longitude, latitude and line of each vertex; see ``borders.txt``."""
    with resources.files("spatialcv.viz").joinpath("borders.npz").open("rb") as file:
        packed = dict(np.load(file))
    lon, lat = packed["steps"].cumsum(axis=1) / 1000
    return lon, lat, np.arange(len(packed["sizes"])).repeat(packed["sizes"])


def _round_step(least: float, in_degrees: bool) -> float:
    if in_degrees and least > 10:
        return next((step for step in (15, 30) if step >= least), 60)
    decade = 10 ** np.floor(np.log10(least))
    return float(next(step for step in (1, 2, 5, 10) if step * decade >= least) * decade)


def _label(value: float, axis: int, in_degrees: bool) -> str:
    if not in_degrees:
        return f"{value + 0:,.12g}"
    value = round((value + 180) % 360 - 180, 9)
    side = "" if value in (0, -180) else ("WE", "SN")[axis][int(value > 0)]
    return f"{abs(value):.10g}°{side}"
