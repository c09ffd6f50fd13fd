"""The largest distance between two rows, without comparing all pairs."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from spatialcv._common import Array
from spatialcv.geo.metric import Globe
from spatialcv.geo.proximity import nearest
from spatialcv.geo.space import Space

_MOST_STARTS = 32


def diameter(space: Space) -> float:
    space = space.collapsed[0]
    outer = space.take(_outer_rows(space))
    reach = _farthest_point(outer)
    best = 0.0
    # Edge-to-edge distances are shorter than `reach`, and the ellipsoid reorders near-ties,
    # so measure exactly from the most promising rows until none can beat the best.
    for row in np.argsort(-reach, kind="stable")[:_MOST_STARTS]:
        if reach[row] * 1.005 <= best:
            break
        best = max(best, float(nearest(outer, outer.take(np.array([row]))).max()))
    return best


def _outer_rows(space: Space) -> Array:
    """Drop the rows that are too central to be an end of the longest distance."""
    points = space.embedded

    def chords_from(point: Array) -> Array:
        offset = points - point
        return np.sqrt(np.einsum("ij,ij->i", offset, offset))

    one_end = points[chords_from(points[0]).argmax()]
    chords = chords_from(one_end)
    from_centre = chords_from((one_end + points[chords.argmax()]) / 2)
    slack = 2 * space.overhang + 0.005 * chords.max()
    return np.flatnonzero(from_centre + from_centre.max() >= chords.max() - slack)


def _farthest_point(space: Space) -> Array:
    """How far each row's point is from the point farthest from it."""
    x, y = space.x, space.y
    if isinstance(space.metric, Globe):
        sphere = Globe(1.0, 0.0).embed(x, y)
        opposite = cKDTree(sphere).query(-sphere)[1]
        return space.metric.between(x, y, x[opposite], y[opposite])
    hull = shapely.convex_hull(shapely.linestrings(np.r_[x, x[:1]], np.r_[y, y[:1]]))
    reach = np.zeros(len(space))
    for corner in shapely.get_coordinates(hull):
        np.maximum(reach, space.metric.between(x, y, *corner), out=reach)
    return reach
