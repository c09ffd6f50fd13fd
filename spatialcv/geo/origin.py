"""Tell rows that are at (0, 0) from rows whose missing location was written as zeros."""

import numpy as np

from spatialcv._common import Mask, thin
from spatialcv.geo.locations import Locations

_NEARBY_METRES = 100_000  # no land is within 570 km of (0, 0) in degrees
_SPACINGS = 5  # of randomly spread locations, fewer than one in a million is this isolated
_REPEATS = 2  # times the rows at any other location


def zeros_for_missing(locations: Locations) -> Mask:
    """The points at exactly (0, 0), if they stand apart from the rest or pile up there."""
    at_zero = locations.x == 0
    if at_zero.any():
        at_zero &= locations.y == 0
    none = np.zeros(len(locations), dtype=bool)
    on_earth = locations.crs is not None and locations.crs.geodetic_crs is not None
    if locations.shapes is not None or not on_earth or not 0 < at_zero.sum() <= len(none) - 3:
        return none
    space, metres = locations.ground, locations.metres_per_ground_unit or 1.0
    others, site = space.take(~at_zero).sites
    gap = others.tree.query(space.embedded[at_zero.argmax()])[0]
    spacing = np.median(others.tree.query(others.embedded[thin(len(others), 1000)], [2])[0])
    isolated = gap > _SPACINGS * spacing or gap > max(others.sides)
    piled_up = at_zero.sum() > _REPEATS * np.bincount(site).max()
    return at_zero if gap * metres > _NEARBY_METRES and (isolated or piled_up) else none
