"""Regular blocks: squares and hexagons on a plane, and equal-area squares on the globe."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely

from spatialcv._common import Array, arg, chunks
from spatialcv.geo.longitudes import cut_at_seam
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Globe

Shift = tuple[float, float]
# Shrinks positions by a hair, so that rows on the far edge fall in the last block.
_INWARD = 1 - 1e-13


class Tiling(ABC):
    """Divides space into blocks, each known by a key of zero or more."""

    @abstractmethod
    def keys(self, space: Space) -> Array:
        """The block that holds each row's point, or -1 outside the tiling."""

    @abstractmethod
    def areas(self, keys: Array) -> Array:
        """The blocks as polygons."""

    def in_words(self, size: str | None) -> str:
        """What its blocks are, given the size that they were made for."""
        return "polygons that we supplied"

    def colours(self, keys: Array, n: int) -> Array:
        """Colour the blocks with ``n`` colours so that no two with a common edge match."""
        raise ValueError(
            f"{arg('assignment', 'checkerboard')} needs square or hexagonal blocks. "
            f"Use {arg('block_shape', 'grid')}, or {arg('assignment', 'balanced')}."
        )


def _cover(low: float, high: float, size: float, shift: float) -> tuple[float, int]:
    """The start and number of steps that cover a stretch, centred unless shifted."""
    count = max(int(np.ceil((high - low) / size * _INWARD)), 1)
    start = min(low - (count * size - (high - low)) / 2, low)
    return (start - shift * size, count + 1) if shift else (start, count)


@dataclass(frozen=True)
class _Lattice(Tiling):
    west: float
    south: float
    size: float
    n_columns: int
    n_rows: int

    def keys(self, space: Space) -> Array:
        keys = np.empty(len(space), dtype=np.int64)
        for part in chunks(len(space)):
            column, row = self._place(space.x[part], space.y[part])
            keys[part] = row * self.n_columns + column
            if (
                min(column.min(), row.min()) < 0
                or column.max() >= self.n_columns
                or row.max() >= self.n_rows
            ):
                outside = (column < 0) | (column >= self.n_columns)
                keys[part][outside | (row < 0) | (row >= self.n_rows)] = -1
        return keys

    @abstractmethod
    def _place(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The column and row of each point, as whole floats."""

    def colours(self, keys: Array, n: int) -> Array:
        row, column = np.divmod(keys, self.n_columns)
        return (row + column) % n


@dataclass(frozen=True)
class Squares(_Lattice):
    def in_words(self, size: str | None) -> str:
        return f"squares with sides of {size}"

    @classmethod
    def over(cls, space: Space, size: float, shift: Shift) -> Self:
        west, south, east, north = space.bounds
        west, n_columns = _cover(west, east, size, shift[0])
        south, n_rows = _cover(south, north, size, shift[1])
        return cls(west, south, size, n_columns, n_rows)

    def _place(self, x: Array, y: Array) -> tuple[Array, Array]:
        scale = _INWARD**2 / self.size
        return np.floor((x - self.west) * scale), np.floor((y - self.south) * scale)

    def areas(self, keys: Array) -> Array:
        row, column = np.divmod(keys, self.n_columns)
        x, y, size = self.west, self.south, self.size
        return shapely.box(
            x + column * size, y + row * size, x + (column + 1) * size, y + (row + 1) * size
        )


@dataclass(frozen=True)
class Hexagons(_Lattice):
    """Hexagons with a corner at the top, ``size`` wide. Odd rows sit half a width east."""

    def in_words(self, size: str | None) -> str:
        return f"hexagons with a width of {size}"

    @classmethod
    def over(cls, space: Space, size: float, shift: Shift) -> Self:
        west, south, east, north = space.bounds
        pitch = size * np.sqrt(3) / 2
        west, n_columns = _cover(west, east, size, shift[0])
        south, n_rows = _cover(south, north, pitch, shift[1])
        return cls(west - size / 2, south - pitch / 2, size, n_columns + 2, n_rows + 2)

    def _place(self, x: Array, y: Array) -> tuple[Array, Array]:
        # The even and the odd rows are each a rectangular lattice: take the nearer centre.
        u, v = (x - self.west) / self.size, (y - self.south) / (self.size * np.sqrt(3))
        du, dv = np.abs(u - np.rint(u)), np.abs(v - np.rint(v))
        odd = du + 3 * dv > 1
        return (
            np.where(odd, np.floor(u), np.rint(u)),
            np.where(odd, 2 * np.floor(v) + 1, 2 * np.rint(v)),
        )

    def areas(self, keys: Array) -> Array:
        row, column = np.divmod(keys[:, None], self.n_columns)
        # Whole half-widths and thirds of a row, so that neighbours share their corners exactly.
        across = 2 * column + row % 2 + np.array([1, 1, 0, -1, -1, 0])
        up = 3 * row + np.array([-1, 1, 2, 1, -1, -2])
        x, y = self.west + across * self.size / 2, self.south + up * self.size / np.sqrt(12)
        return shapely.polygons(np.stack([x, y], axis=-1))

    def colours(self, keys: Array, n: int) -> Array:
        if n < 3:
            raise ValueError(f"A checkerboard of hexagons needs {arg('n_splits')} of at least 3.")
        row, column = np.divmod(keys, self.n_columns)
        return (column - row // 2 + 2 * row) % n


@dataclass(frozen=True)
class Bands(_Lattice):
    """Bands of latitude, each cut into north-up blocks with a ground area of ``size`` squared.

    Here ``west`` is the meridian that all bands line up on. A band whose blocks would meet
    behind the globe is cut into a whole number of them instead.
    """

    globe: Globe
    band_degrees: float
    half_span: float
    phase: float

    def in_words(self, size: str | None) -> str:
        return f"cells in bands of latitude, each with the area of a square with sides of {size}"

    @classmethod
    def over(cls, space: Space, size: float, shift: Shift) -> Self:
        assert isinstance(space.surface, Globe)
        west, south, east, north = space.bounds
        band_degrees = size / space.surface.metres_per_degree((south + north) / 2)[1]
        south, n_bands = _cover(south, north, band_degrees, shift[1])
        across = _cover(0, space.sides[0], size, 0)[1]
        phase = (across / 2 + shift[0]) % 1
        n_columns = 4 * int(np.pi * space.surface.a / size) + 8
        # Rounded up, so that a saved grid does not give away the outermost rows.
        half_span = float(np.ceil((east - west) / 2))
        middle = (west + east) / 2
        return cls(
            middle, south, size, n_columns, n_bands, space.surface, band_degrees, half_span, phase
        )

    @cached_property
    def _edges(self) -> Array:
        return np.clip(self.south + np.arange(self.n_rows + 1) * self.band_degrees, -90, 90)

    @cached_property
    def _cuts(self) -> tuple[Array, Array]:
        """Each band's block width in degrees, and its blocks if it closes into a ring, or 0."""
        sine, e2 = np.sin(np.radians(self._edges)), self.globe.e2
        # The area from the equator per radian of longitude, as a series in the eccentricity.
        from_equator = (
            self.globe.a**2 * (1 - e2) * (sine + e2 * sine**3 * (2 / 3 + e2 * sine**2 * 0.6))
        )
        width = np.degrees(self.size**2 / np.maximum(np.diff(from_equator), 1e-9))
        ring = np.where(self.half_span + width > 180, np.maximum(np.rint(360 / width), 1), 0)
        return np.where(ring, 360 / np.maximum(ring, 1), width), ring

    def _place(self, x: Array, y: Array) -> tuple[Array, Array]:
        row = np.floor((y - self.south) * (_INWARD**2 / self.band_degrees))
        band = row.astype(np.intp)
        width, ring = self._cuts
        east = x - self.west
        east -= 360 * np.rint(east / 360)
        column = np.floor(east / width.take(band, mode="clip") + self.phase)
        if ring.any():
            count = ring.take(band, mode="clip")
            column += np.where(column < 0, count, 0)
            column -= np.where(column >= count, count, 0)
        return column + self.n_columns // 2, row

    def areas(self, keys: Array) -> Array:
        band, column = np.divmod(keys, self.n_columns)
        width = self._cuts[0][band]
        start = column - self.n_columns // 2 - self.phase
        west, east = self.west + start * width, self.west + (start + 1) * width
        whole = width >= 360
        west[whole], east[whole] = -180, 180
        return cut_at_seam(shapely.box(west, self._edges[band], east, self._edges[band + 1]))
