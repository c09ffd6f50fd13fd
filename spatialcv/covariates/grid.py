"""Where a raster's cells are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyproj

from spatialcv._common import Array
from spatialcv.geo.crs import moved, transformed
from spatialcv.geo.locations import Locations
from spatialcv.geo.longitudes import wrap

TILE = 256
_TILES_ACROSS = 8  # in a window


class Window(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        return (self.top, self.bottom), (self.left, self.right)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left


@dataclass(frozen=True)
class Grid:
    """A cell's number counts along the rows, from the first."""

    crs: pyproj.CRS | None
    #: The six terms of the affine map from column and row to x and y.
    transform: tuple[float, ...]
    width: int
    height: int

    def windows(self, within: Window | None = None, tiles: int = _TILES_ACROSS) -> list[Window]:
        """Pieces of whole tiles, small enough that memory does not grow with the raster."""
        top, bottom, left, right = within or (0, self.height, 0, self.width)
        return [
            Window(row, min(row + TILE, bottom), column, min(column + tiles * TILE, right))
            for row in range(top, bottom, TILE)
            for column in range(left, right, tiles * TILE)
        ]

    def cells_in(self, window: Window, positions: Array) -> Array:
        """The numbers of the cells at these positions in a flattened window."""
        row, column = np.divmod(positions, window.shape[1])
        return (row + window.top) * self.width + column + window.left

    def by_window(self, cells: Array) -> Iterator[tuple[Window, Array, tuple[Array, Array]]]:
        """The least windows that hold these cells: each with which cells, and where in it."""
        row, column = np.divmod(cells, self.width)
        key = row // TILE * self.width + column // (_TILES_ACROSS * TILE)
        order = key.argsort(kind="stable")
        for some in np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else ():
            down, across = row[some], column[some]
            window = Window(*map(int, (down.min(), down.max() + 1, across.min(), across.max() + 1)))
            yield window, some, (down - window.top, across - window.left)

    def centres(self, cells: Array, crs: pyproj.CRS | None = None) -> tuple[Array, Array]:
        """The cells' x and y, in the grid's CRS or in another. Infinite where there are none."""
        row, column = np.divmod(cells, self.width)
        x, y = np.reshape(self.transform, (2, 3)) @ [column + 0.5, row + 0.5, np.ones(len(cells))]
        if crs is None or self.crs is None:
            return x, y
        if self.crs.is_geographic and len(x):
            x, y = wrap(x), y.clip(-90, 90)
        return moved(x, y, self.crs, crs)

    def position(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The fractional column and row of points in the grid's CRS."""
        a, b, c, d, e, f = self.transform
        determinant = a * e - b * d
        return (e * (x - c) - b * (y - f)) / determinant, (a * (y - f) - d * (x - c)) / determinant

    def cells_at(self, rows: Locations) -> Array:
        """The cell under each row's point, or -1."""
        x, y = moved(rows.x, rows.y, rows.crs, self.crs)
        known = np.isfinite(x + y)
        x, y = np.where(known, x, 0), np.where(known, y, 0)
        if self.crs is not None and self.crs.is_geographic:
            x = x - 360 * np.floor((x - self.bounds[0]) / 360)
        column, row = np.floor(self.position(x, y))
        inside = known & (column >= 0) & (column < self.width) & (row >= 0) & (row < self.height)
        return np.where(inside, row * self.width + column, -1).astype(np.int64)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        corners = [[0, self.width] * 2, [0, 0, self.height, self.height], [1] * 4]
        x, y = np.reshape(self.transform, (2, 3)) @ corners
        return x.min(), y.min(), x.max(), y.max()

    @property
    def passes_180(self) -> bool:
        west, _, east, _ = self.bounds
        return self.crs is not None and self.crs.is_geographic and max(-west, east) > 180.001

    def overlaps(self, rows: Locations) -> bool:
        """Whether the rows could be in its CRS: they overlap it, or are near in the same units."""
        west, south, east, north = self.bounds
        left, bottom, right, top = rows.flat.bounds
        gap = max(west - right, left - east, south - top, bottom - north)
        fits_degrees = max(abs(west), abs(east)) <= 361 and max(abs(south), abs(north)) <= 91
        return gap <= 0 or (
            fits_degrees == rows.in_degrees and gap <= 10 * max(east - west, right - left)
        )

    def ground_areas(self, cells: Array) -> Array:
        """In proportion to the ground that each cell covers, which is none off the globe."""
        if self.crs is None or self.crs.geodetic_crs is None:
            return np.ones(len(cells))
        if self.crs.is_geographic:
            lat, half = self.centres(cells)[1], abs(self.transform[4]) / 2
            south, north = np.sin(np.radians(np.clip([lat - half, lat + half], -90, 90)))
            return north - south
        projection, (x, y) = pyproj.Proj(self.crs), self.centres(cells)
        lon, lat = transformed(lambda x, y: projection(x, y, inverse=True), x, y)
        # Off the globe, some projections give a place all the same, but not one that leads back.
        back_x, back_y = transformed(projection, lon, lat)
        on_globe = np.hypot(back_x - x, back_y - y) < max(np.abs(self.transform[:2]))
        areas = np.zeros(len(cells))
        if on_globe.any():
            lon, lat = (np.append(angle[on_globe], 0) for angle in (lon, lat))
            areas[on_globe] = 1 / np.asarray(projection.get_factors(lon, lat).areal_scale)[:-1]
        return np.nan_to_num(areas, posinf=0)

    def coarsened(self, most_cells: int) -> "Grid":
        step = math.ceil(math.sqrt(self.width * self.height / most_cells))
        a, b, c, d, e, f = self.transform
        return replace(
            self,
            transform=(a * step, b * step, c, d * step, e * step, f),
            width=math.ceil(self.width / step),
            height=math.ceil(self.height / step),
        )
