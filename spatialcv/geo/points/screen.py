"""Settle most rows of a buffer on a raster, so that few need an exact search.

Each cell holds one bit per set of rows. Growing those bits by the largest disc that surely
fits within the radius, and by the smallest that surely covers it, leaves a thin band of doubt.
"""

from dataclasses import dataclass

import numpy as np

from spatialcv._common import Array, chunks
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import TOUCHING_METRES, Bounds, Globe, Surface

# Finer cells narrow the band, but growing costs the cells times the radius in cells.
_CELLS_PER_ROW = 6
_GROWTH_PER_ROW = 60  # cells of the screen that cost as much to grow as one row does to search
_LATITUDE_STRIPS = 12  # in each of which a degree of longitude has about one length


@dataclass(frozen=True)
class Screened:
    #: For every row, the sets it is surely near.
    sure: Array
    #: The rows still in doubt, and for which sets.
    doubtful_rows: Array
    doubtful_bits: Array
    #: The rows that could settle a doubt, and for which sets.
    deciding_rows: Array
    deciding_bits: Array


def screen(space: Space, bits: Array, radius: float) -> Screened:
    if space.shapes is None:
        return _screen_points(space, bits, radius, radius)
    discs = space.discs
    found = _screen_points(discs.centres, bits[discs.row], radius, radius + 2 * discs.reach.max())
    if discs.centres is space.points:
        return found
    sure, doubtful, deciding = np.zeros((3, len(space)), dtype=np.uint8)
    merge_bits(sure, discs.row, found.sure)
    merge_bits(doubtful, discs.row[found.doubtful_rows], found.doubtful_bits)
    merge_bits(deciding, discs.row[found.deciding_rows], found.deciding_bits)
    asking, answering = np.flatnonzero(doubtful & ~sure), np.flatnonzero(deciding)
    return Screened(sure, asking, (doubtful & ~sure)[asking], answering, deciding[answering])


def _screen_points(space: Space, bits: Array, radius: float, outer: float) -> Screened:
    """Rows within ``radius`` are near, and those beyond ``outer`` are not."""
    if isinstance(space.surface, Globe):
        outer += TOUCHING_METRES
    raster = Raster.over(space.bounds, space.surface, outer, len(space))
    cell = raster.cells(space)
    present = np.zeros(raster.n_rows * raster.n_columns, dtype=np.uint8)
    merge_bits(present, cell, bits)
    surely = raster.grow(present, radius, surely=True)
    doubt = raster.grow(present, outer, surely=False) & ~surely

    sure, doubtful = np.empty_like(bits), np.empty_like(bits)
    for rows in chunks(len(bits)):
        sure[rows] = surely.take(cell[rows]) | bits[rows]
        doubtful[rows] = doubt.take(cell[rows]) & ~bits[rows]
    doubtful_rows = np.flatnonzero(doubtful != 0)
    asking = np.zeros_like(present)
    merge_bits(asking, cell[doubtful_rows], doubtful[doubtful_rows])
    deciding = raster.grow(asking, outer, surely=False).take(cell) & bits
    deciding_rows = np.flatnonzero(deciding != 0)
    return Screened(
        sure, doubtful_rows, doubtful[doubtful_rows], deciding_rows, deciding[deciding_rows]
    )


def merge_bits(merged: Array, slot: Array, bits: Array) -> None:
    """``np.bitwise_or.at(merged, slot, bits)``, at the speed of plain assignment."""
    for rows in chunks(len(slot)):
        where, pending = slot[rows], bits[rows]
        while len(where):
            # Among rows that share a slot the last one wins; the others go round again.
            merged[where] = merged.take(where) | pending
            lost = np.flatnonzero((pending & ~merged.take(where)) != 0)
            where, pending = where[lost], pending[lost]


@dataclass(frozen=True)
class Raster:
    west: float
    south: float
    width: float
    height: float
    n_columns: int
    n_rows: int
    globe: Globe | None
    wraps: bool

    @classmethod
    def over(cls, bounds: Bounds, surface: Surface, radius: float, n: int) -> "Raster":
        """A raster as fine as pays for ``n`` rows."""
        west, south, east, north = bounds
        globe = surface if isinstance(surface, Globe) else None
        across, up = surface.sides(bounds)
        wraps = globe is not None and east - west > 180
        if wraps:
            across, east = across * 360 / (east - west), west + 360
        side = max(
            np.sqrt(across * up / (_CELLS_PER_ROW * n)),
            np.cbrt(across * up * radius / (_GROWTH_PER_ROW * n)),
            max(across, up) / n,
            radius / 200,
            1e-150,
        )
        n_columns, n_rows = int(across / side) + 1, int(up / side) + 1
        # A hair wider than needed, so that the far edge falls inside the last cell.
        width = (east - west) / n_columns * (1 + 1e-12) or 1e-150
        height = (north - south) / n_rows * (1 + 1e-12) or 1e-150
        return cls(west, south, width, height, n_columns, n_rows, globe, wraps)

    def cells(self, space: Space) -> Array:
        cell = np.empty(len(space), dtype=np.intp)
        for rows in chunks(len(space)):
            row = ((space.y[rows] - self.south) * (1 / self.height)).astype(np.int32)
            column = ((space.seamless_x[rows] - self.west) * (1 / self.width)).astype(np.int32)
            cell[rows] = row * self.n_columns + column
        return cell

    def grow(self, bits: Array, radius: float, *, surely: bool) -> Array:
        """Give each cell the bits of the cells that are surely, or possibly, within reach."""
        source = bits.reshape(self.n_rows, self.n_columns)
        grown = np.zeros_like(source)
        strips = _LATITUDE_STRIPS if self.globe else 1
        strip_height = min(-(-self.n_rows // strips), max(64, (1 << 18) // self.n_columns))
        for strip in chunks(self.n_rows, strip_height):
            start, stop = strip.start, min(strip.stop, self.n_rows)
            widened, done = source[strip], 0
            # From the disc's narrow ends inward, so each line widens the one before it.
            for lift, half_width in reversed(self._disc(start, stop, radius, surely)):
                while done < half_width:
                    step = min(half_width - done, done + 1)
                    widened, done = self._widen(widened, step), done + step
                for shift in {lift, -lift}:
                    low, high = max(start + shift, 0), min(stop + shift, self.n_rows)
                    if low < high:
                        grown[low:high] |= widened[low - shift - start : high - shift - start]
        return grown.ravel()

    def _widen(self, lines: Array, step: int) -> Array:
        wider = lines.copy()
        wider[:, step:] |= lines[:, :-step]
        wider[:, :-step] |= lines[:, step:]
        if self.wraps:
            wider[:, :step] |= lines[:, -step:]
            wider[:, -step:] |= lines[:, :step]
        return wider

    def _disc(self, start: int, stop: int, radius: float, surely: bool) -> list[tuple[int, int]]:
        """For each number of lines up or down, how many cells sideways are within reach."""
        # Two points can be one cell nearer or farther than their cells' offset says.
        slack = 1 if surely else -1
        radius *= 1 - slack * 1e-6
        if self.globe:
            radius = min(np.degrees(radius / self.globe.radii[surely]), 180)
        lifts = np.arange(int(min(radius / self.height + 2, self.n_rows)))
        rise = np.maximum(lifts + slack, 0) * self.height
        lifts, rise = lifts[rise <= radius], rise[rise <= radius]
        if self.globe:
            south, north = self.south + start * self.height, self.south + stop * self.height
            sideways = _longitude_reach(radius, rise, south, north, surely)
        else:
            sideways = np.sqrt(radius**2 - rise**2)
        cells = np.floor(np.minimum(sideways / self.width, self.n_columns + 1)) - slack
        pairs = zip(lifts.tolist(), np.minimum(cells, self.n_columns - 1).tolist(), strict=True)
        return [(lift, int(half_width)) for lift, half_width in pairs if half_width >= 0]


def _longitude_reach(arc: float, rise: Array, south: float, north: float, surely: bool) -> Array:
    """The haversine formula solved for longitude, at the strip's least or most favourable."""

    def cosine(low: float, high: float) -> float:
        latitude = np.clip(0, low, high) if surely else min(max(abs(low), abs(high)), 90)
        return np.cos(np.radians(latitude))

    spare = np.sin(np.radians(arc) / 2) ** 2 - np.sin(np.radians(rise) / 2) ** 2
    shrink = cosine(south, north) * cosine(south - arc, north + arc)
    return np.degrees(2 * np.arcsin(np.sqrt(np.clip(spare / shrink, 0, 1))))
