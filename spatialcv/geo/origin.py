"""Tell rows that are at (0, 0) from rows whose missing location was written as zeros."""

import numpy as np

from spatialcv._common import Array, Mask, sample_positions
from spatialcv.geo.crs import projection_of
from spatialcv.geo.locations import Locations

_NEARBY_METRES = 100_000  # no land is within 570 km of (0, 0) in degrees
_SPACINGS = 5  # of randomly spread locations, fewer than one in a million is this isolated
_REPEATS = 2  # times the rows at any other location


def zeros_for_missing(locations: Locations) -> Mask:
    """The points at (0, 0), in their CRS or in degrees, if they stand apart or pile up there."""
    crs, missing = locations.crs, np.zeros(len(locations), dtype=bool)
    if crs is None or crs.geodetic_crs is None:
        return missing
    origins = {(0.0, 0.0)}
    if crs.is_projected:  # the zeros may have been written before the rows were projected
        origins.add(tuple(np.ravel(projection_of(crs).from_degrees(*np.zeros((2, 1))))))
    for x, y in origins:
        there = np.flatnonzero(locations.x == x)
        there = there[locations.y[there] == y]
        if 0 < len(there) <= len(locations) - 3 and _out_of_place(locations, there):
            missing[there] = True
    return missing


def _out_of_place(locations: Locations, rows: Array) -> bool:
    space, metres = locations.ground.points, locations.metres_per_ground_unit or 1.0
    others, site = space.take(np.delete(np.arange(len(space)), rows)).sites
    gap = others.tree.query(space.embedded[rows[0]])[0]
    spacing = np.median(
        others.tree.query(others.embedded[sample_positions(len(others), 1000)], [2])[0]
    )
    isolated = gap > _SPACINGS * spacing or gap > max(others.sides)
    piled_up = len(rows) > _REPEATS * np.bincount(site).max()
    # The origin of a polar map is the pole, and there is a station at the South Pole.
    crs, x, y = locations.crs, locations.x[rows[:1]], locations.y[rows[:1]]
    if crs is not None and crs.is_projected:
        isolated &= not np.isclose(abs(projection_of(crs).to_degrees(x, y, strict=False)[1][0]), 90)
    return bool(gap * metres > _NEARBY_METRES and (isolated or piled_up))
