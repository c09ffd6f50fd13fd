"""Boxes and discs around shapes, which say cheaply that two of them are far apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import shapely
from scipy.spatial import cKDTree

from spatialcv._common import Array, chunks, sample_positions
from spatialcv.geo.shapes.outlines import Outlines
from spatialcv.geo.shapes.parts import densify
from spatialcv.geo.surfaces import Globe

if TYPE_CHECKING:
    from spatialcv.geo.space import Space

_NEARLY_STRAIGHT = 2.0  # degrees, within which a projection hardly bends a box
_MARGIN = 1.05  # for the bending that is left
_LONG = 8  # times the usual reach, beyond which a line gets a chain of discs
_WORTH_CHAINING = 200  # rows


@dataclass(frozen=True, eq=False)
class Extents:
    """For each row, a box in the space's x and y, and how far it reaches from its point."""

    west: Array
    south: Array
    east: Array
    north: Array
    reach: Array

    @classmethod
    def of(cls, space: "Space") -> "Extents":
        x, y = space.x, space.y
        if space.shapes is None:
            return cls(x, y, x, y, np.zeros(len(space)))
        box = shapely.bounds(space.shapes).T.copy()
        if space.projection is not None:
            box = _boxes_in_degrees(space, box)
        west, south, east, north = box
        dx, dy = np.maximum(east - x, x - west), np.maximum(north - y, y - south)
        if isinstance(space.surface, Globe):
            dx = np.minimum(dx, 180) * np.cos(np.radians(np.clip(0, south, north)))
            dx, dy = (np.radians(side) * space.surface.radii[1] for side in (dx, dy))
        return cls(west, south, east, north, np.sqrt(dx**2 + dy**2))

    def boxes(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        return self.west[rows], self.south[rows], self.east[rows], self.north[rows]


def _boxes_in_degrees(space: "Space", own: Array) -> Array:
    """From the corners where the map is nearly straight, and from the outline elsewhere."""
    assert space.projection is not None and space.shapes is not None
    corners = own[[0, 0, 2, 2]].ravel(), own[[1, 3, 1, 3]].ravel()
    lon, lat = np.nan_to_num(space.projection.to_degrees(*corners, strict=False), posinf=1e3)
    east, north = _eastward(lon.reshape(4, -1), space.x), lat.reshape(4, -1) - space.y
    offsets = np.array([east.min(0), north.min(0), east.max(0), north.max(0)])
    size = np.maximum(own[2] - own[0], own[3] - own[1]) * space.metres_per_own_unit
    bent = np.flatnonzero((np.abs(offsets).max(axis=0) > _NEARLY_STRAIGHT) | (size > 1e6))
    for part in chunks(len(bent), 1024):
        offsets[:, bent[part]] = _outline_offsets(space.take(bent[part]))
    middle, half = (offsets[:2] + offsets[2:]) / 2, (offsets[2:] - offsets[:2]) / 2 * _MARGIN
    centre = middle + np.array([space.x, space.y])
    return np.r_[centre - half, centre + half].clip([[-np.inf], [-90]] * 2, [[np.inf], [90]] * 2)


def _outline_offsets(space: "Space") -> Array:
    assert space.projection is not None and space.shapes is not None
    fine = densify(space.shapes, shapely.length(space.shapes) / 64)
    xy, row = shapely.get_coordinates(fine, return_index=True)
    lon, lat = space.projection.to_degrees(*xy.T)
    steps = np.array([_eastward(lon, space.x[row]), lat - space.y[row]])
    first = row.searchsorted(np.arange(len(space)))
    low, high = np.minimum.reduceat(steps, first, 1), np.maximum.reduceat(steps, first, 1)
    # One that winds so far may hold a pole, or pass close to one between two vertices.
    winds = high[0] - low[0] > 60
    low[0, winds], high[0, winds] = -180, 180
    small = winds & (shapely.length(fine) * space.metres_per_own_unit < 1e7)
    northern, southern = (
        small & (side * (space.y + near[1]) > 0) for side, near in ((1, low), (-1, high))
    )
    low[1, winds & ~northern], high[1, winds & ~southern] = -180, 180
    return np.r_[low, high]


def _eastward(lon: Array, start: Array) -> Array:
    return (lon - start + 180) % 360 - 180


@dataclass(frozen=True, eq=False)
class Discs:
    """Discs that cover the rows: one for most, and a chain for a long line.

    Each centre lies on its row, so the distance between two centres is an upper bound.
    """

    centres: "Space"
    reach: Array
    row: Array

    @classmethod
    def of(cls, space: "Space") -> "Discs":
        reach, rows = space.extents.reach, np.arange(len(space))
        if space.shapes is None or len(space) < _WORTH_CHAINING:
            return cls(space.points, reach, rows)
        usual = max(
            np.median(reach[sample_positions(len(reach), 1000)]), max(space.sides) / len(space)
        )
        long = np.flatnonzero(reach > _LONG * usual)
        long = long[shapely.get_dimensions(space.shapes[long]) < 2]
        if not len(long):
            return cls(space.points, reach, rows)
        lines = space.take(long)
        spacing = max(
            usual, shapely.length(lines.shapes).sum() * space.metres_per_own_unit / len(space)
        )
        x, y, link_reach, line = Outlines.of(lines, spacing / 2).chain(spacing)
        short = np.delete(rows, long)
        centres = type(space)(np.r_[space.x[short], x], np.r_[space.y[short], y], space.surface)
        return cls(centres, np.r_[reach[short], link_reach], np.r_[short, long[line]])

    @cached_property
    def by_size(self) -> list[tuple[Array, cKDTree]]:
        """The discs in classes of like reach, so that a large one widens no search for the rest."""
        usual = (
            np.median(self.reach[sample_positions(len(self.reach), 1000)])
            or self.reach.max() / 1e3
            or 1
        )
        size = np.log2(np.maximum(self.reach / usual, 1)) // 2
        classes = [np.flatnonzero(size == each) for each in np.unique(size)]
        if len(classes) == 1:
            return [(classes[0], self.centres.tree)]
        return [(members, self.centres.take(members).tree) for members in classes]
