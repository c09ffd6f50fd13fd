"""Where a raster's cells are: on an even lattice, along uneven axes, or on a curved mesh."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyproj
from scipy.interpolate import make_interp_spline
from scipy.spatial import cKDTree

from spatialcv._common import Array
from spatialcv.geo.crs import moved, transformed
from spatialcv.geo.locations import Locations
from spatialcv.geo.longitudes import wrap

TILE = 256
_ON_THE_EDGE = 1e-6  # of a cell; rounding moves a point on an edge by less


class Window(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left


@dataclass(frozen=True, eq=False)
class Grid(ABC):
    """A cell's number counts along the rows, from the first. Bands on one grid share the object."""

    crs: pyproj.CRS | None
    width: int
    height: int
    #: For a grid from xarray, the names of its two dimensions and its coordinates as they came.
    labels: tuple[tuple[str, str], dict[str, Any]] | None = field(default=None, kw_only=True)

    @abstractmethod
    def position(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The fractional column and row of points in the grid's CRS. Centres are at the halves."""

    @abstractmethod
    def _centres(self, column: Array, row: Array) -> tuple[Array, Array]:
        """The x and y of these cells."""

    @abstractmethod
    def _sizes(self, column: Array, row: Array) -> Array:
        """In proportion to these cells' areas: on the globe for degrees, and else on the map."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""

    @property
    def in_degrees(self) -> bool:
        return self.crs is not None and self.crs.is_geographic

    @property
    def plain_crs(self) -> pyproj.CRS | None:
        """Its CRS; or for a rotated pole, the true longitudes and latitudes."""
        is_rotated = self.crs is not None and self.in_degrees and self.crs.is_derived
        return self.crs.source_crs if self.crs is not None and is_rotated else self.crs

    @property
    def goes_round(self) -> bool:
        """Whether its last column touches its first."""
        west, _, east, _ = self.bounds
        return self.in_degrees and abs(east - west - 360) < 36 / self.width

    @cached_property
    def runs_backwards(self) -> tuple[bool, bool]:
        """Whether its columns run from east to west, and whether its rows run south to north."""
        x, y = self._centres(np.array([0, self.width - 1, 0]), np.array([0, 0, self.height - 1]))
        return bool(x[1] < x[0]), bool(y[2] > y[0])

    def locate(self, x: Array, y: Array, crs: pyproj.CRS | None) -> tuple[Array, Array]:
        """The ``position`` of points in any CRS. One that has none is far outside."""
        x, y = moved(x, y, crs, self.crs)
        if not (known := np.isfinite(x + y)).all():
            x, y = np.where(known, x, 0), np.where(known, y, 0)
        if self.in_degrees:
            west = self.bounds[0] - 1e-9
            x = x - 360 * np.floor((x - west) / 360)
        column, row = self.position(x, y)
        return column if known.all() else np.where(known, column, -9), row

    def cells_at(self, column: Array, row: Array) -> Array:
        """The cell at each position, or -1. A point on an edge goes east and south, as in GDAL."""
        column, row = (
            np.floor(place + (-_ON_THE_EDGE if backwards else _ON_THE_EDGE))
            for place, backwards in zip((column, row), self.runs_backwards, strict=True)
        )
        column = column % self.width if self.goes_round else column
        inside = (column >= 0) & (column < self.width) & (row >= 0) & (row < self.height)
        return np.where(inside, row * self.width + column, -1).astype(np.int64)

    def centres(self, cells: Array, crs: pyproj.CRS | None = None) -> tuple[Array, Array]:
        """The cells' x and y, in the grid's CRS or in another. Infinite where there are none."""
        row, column = np.divmod(cells, self.width)
        x, y = self._centres(column, row)
        if crs is None or self.crs is None:
            return x, y
        if self.in_degrees and len(x):
            x, y = wrap(x), y.clip(-90, 90)
        return moved(x, y, self.crs, crs)

    def windows(self, height: int = TILE, width: int = 8 * TILE) -> list[Window]:
        """Pieces small enough that memory does not grow with the raster."""
        return [
            Window(top, min(top + height, self.height), left, min(left + width, self.width))
            for top in range(0, self.height, height)
            for left in range(0, self.width, width)
        ]

    def cells_in(self, window: Window) -> Array:
        rows, columns = np.arange(window.top, window.bottom), np.arange(window.left, window.right)
        return np.add.outer(rows * self.width, columns).ravel()

    def overlaps(self, rows: Locations) -> bool:
        """Whether the rows could be in its CRS: they overlap it, or are near in the same units."""
        west, south, east, north = self.bounds
        left, bottom, right, top = rows.flat.bounds
        gap = max(west - right, left - east, south - top, bottom - north)
        fits_degrees = max(abs(west), abs(east)) <= 361 and max(abs(south), abs(north)) <= 91
        is_near = fits_degrees == rows.in_degrees and gap <= 10 * max(east - west, right - left)
        return gap <= 0 or is_near

    @property
    def has_equal_cells(self) -> bool:
        return False

    def sizes(self, cells: Array) -> Array:
        """The weights of cells in a mean over a shape."""
        row, column = np.divmod(cells, self.width)
        return self._sizes(column, row)

    def ground_areas(self, cells: Array) -> Array:
        """In proportion to the ground that each cell covers, which is none off the globe."""
        sizes = self.sizes(cells)
        if self.crs is None or self.crs.geodetic_crs is None or self.in_degrees:
            return sizes
        projection, (x, y) = pyproj.Proj(self.crs), self.centres(cells)
        lon, lat = transformed(lambda x, y: projection(x, y, inverse=True), x, y)
        # Off the globe, some projections give a place all the same, but not one that leads back.
        back_x, back_y = transformed(projection, lon, lat)
        on_globe = np.hypot(back_x - x, back_y - y) < np.sqrt(sizes)
        scales = np.full(len(cells), np.inf)
        if on_globe.any():
            lon, lat = (np.append(angle[on_globe], 0) for angle in (lon, lat))
            scales[on_globe] = np.asarray(projection.get_factors(lon, lat).areal_scale)[:-1]
        return np.nan_to_num(sizes / scales, posinf=0)


def _between(south: Array, north: Array) -> Array:
    """The area between two parallels is in proportion to the difference of their sines."""
    low, high = np.sin(np.radians(np.clip([south, north], -90, 90)))
    return np.abs(high - low)


@dataclass(frozen=True, eq=False)
class EvenGrid(Grid):
    #: The six terms of the affine map from column and row to x and y.
    transform: tuple[float, ...]

    def position(self, x: Array, y: Array) -> tuple[Array, Array]:
        a, b, c, d, e, f = self.transform
        if b == d == 0:
            return (x - c) / a, (y - f) / e
        determinant = a * e - b * d
        return (e * (x - c) - b * (y - f)) / determinant, (a * (y - f) - d * (x - c)) / determinant

    def _centres(self, column: Array, row: Array) -> tuple[Array, Array]:
        a, b, c, d, e, f = self.transform
        return a * (column + 0.5) + b * (row + 0.5) + c, d * (column + 0.5) + e * (row + 0.5) + f

    def _sizes(self, column: Array, row: Array) -> Array:
        a, b, _, d, e, f = self.transform
        if not self.in_degrees:
            return np.full(len(row), abs(a * e - b * d))
        edges = f + e * np.arange(self.height + 1)
        return _between(edges[:-1], edges[1:])[row]

    @property
    def has_equal_cells(self) -> bool:
        return not self.in_degrees

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        corners = np.array([[0, self.width] * 2, [0, 0, self.height, self.height]]) - 0.5
        x, y = self._centres(*corners)
        return x.min(), y.min(), x.max(), y.max()


@dataclass(frozen=True, eq=False)
class UnevenGrid(Grid):
    #: Along each axis, the first edge, the first centre, the second edge, and so on.
    x_marks: Array
    y_marks: Array

    def position(self, x: Array, y: Array) -> tuple[Array, Array]:
        def along(marks: Array, values: Array) -> Array:
            distinct, first = np.unique(marks, return_index=True)
            return make_interp_spline(distinct, first / 2, k=1)(values)

        return along(self.x_marks, x), along(self.y_marks, y)

    def _centres(self, column: Array, row: Array) -> tuple[Array, Array]:
        return self.x_marks[1::2][column], self.y_marks[1::2][row]

    def _sizes(self, column: Array, row: Array) -> Array:
        x, y = self.x_marks[::2], self.y_marks[::2]
        heights = _between(y[:-1], y[1:]) if self.in_degrees else np.abs(np.diff(y))
        return np.abs(np.diff(x))[column] * heights[row]

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.x_marks.min(), self.y_marks.min(), self.x_marks.max(), self.y_marks.max()


@dataclass(frozen=True, eq=False)
class CurvedGrid(Grid):
    """Known only by each centre's longitude and latitude, as weather models write theirs."""

    lon: Array
    lat: Array

    @cached_property
    def _on_sphere(self) -> Array:
        return _unit_vectors(self.lon, self.lat)

    @cached_property
    def _steps(self) -> Array:
        """For each cell, the way to the next column and to the next row."""
        down, across = np.gradient(self._on_sphere, axis=(0, 1))
        return np.stack([across, down], axis=2).reshape(-1, 2, 3)

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self._on_sphere.reshape(-1, 3), balanced_tree=False, compact_nodes=False)

    def position(self, x: Array, y: Array) -> tuple[Array, Array]:
        """From the nearest centre, so many steps along each of the two axes there."""
        points = _unit_vectors(x, y)
        distance, nearest = self._tree.query(points)
        steps, offset = self._steps[nearest], points - self._tree.data[nearest]
        moves = np.linalg.solve(steps @ steps.mT, steps @ offset[..., None])[..., 0]
        moves[distance > 1] = 1e9  # the far side of the globe lies straight below some cell
        row, column = np.divmod(nearest, self.width)
        return column + 0.5 + moves[:, 0], row + 0.5 + moves[:, 1]

    def _centres(self, column: Array, row: Array) -> tuple[Array, Array]:
        return self.lon[row, column], self.lat[row, column]

    def _sizes(self, column: Array, row: Array) -> Array:
        steps = self._steps[row * self.width + column]
        return np.linalg.norm(np.cross(steps[:, 0], steps[:, 1]), axis=1)

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """Longitudes are given as the half of the globe each side of the middle cell."""
        middle = self.lon[self.height // 2, self.width // 2]
        return middle - 180, self.lat.min(), middle + 180, self.lat.max()

    @property
    def goes_round(self) -> bool:
        return False


def _unit_vectors(lon: Array, lat: Array) -> Array:
    lon, lat = np.radians(lon), np.radians(lat)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
