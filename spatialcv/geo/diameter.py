"""The largest distance between two rows, without comparing all pairs."""

from typing import Any

import numpy as np
import shapely
from scipy.spatial import cKDTree

from spatialcv._common import Array
from spatialcv.geo.links import distances
from spatialcv.geo.metric import Globe
from spatialcv.geo.space import Space

_MOST_STARTS = 32
_SPHERE = Globe(1.0, 0.0)


def diameter(space: Space) -> float:
    space = space.collapsed[0]
    outer = space.take(_outer_rows(space))
    reach = _farthest_point(outer)
    best = 0.0
    # Edge-to-edge distances are shorter than `reach`, and the ellipsoid reorders near-ties,
    # so measure exactly from the most promising rows until none can beat the best.
    for row in np.argsort(-reach, kind="stable")[:_MOST_STARTS]:
        if reach[row] <= best:
            break
        ends = np.flatnonzero(reach > best)
        ends = ends[_at_most(outer, ends, row) > best]
        best = _longest(outer, row, ends, best)
    return best


def _longest(space: Space, row: int, ends: Array, best: float) -> float:
    """The longest distance from one row to some others, or ``best`` if that is longer."""
    x, y = space.x, space.y
    between_points = space.metric.between(x[ends], y[ends], x[row], y[row])
    if space.shapes is None:
        return float(between_points.max(initial=best))
    order = np.argsort(-between_points)
    for turn in (order[:8], order[8:]):
        others = ends[turn[between_points[turn] > best]]
        best = distances(space, space, np.full(len(others), row), others).max(initial=best)
    return float(best)


def _at_most(space: Space, first: Any, second: Any) -> Array:
    """An upper bound on the distance between rows' points, far quicker than a geodesic."""
    x, y = space.x, space.y
    if not isinstance(space.metric, Globe):
        return space.metric.between(x[first], y[first], x[second], y[second])
    chord = np.linalg.norm(
        _SPHERE.embed(x[first], y[first]) - _SPHERE.embed(x[second], y[second]), axis=1
    )
    return 2 * space.metric.radii[1] * np.arcsin(np.minimum(chord / 2, 1))


def _outer_rows(space: Space) -> Array:
    """Drop the rows that are too central to be an end of the longest distance."""
    points = space.embedded

    def chords_from(point: Array) -> Array:
        offset = points - point
        return np.sqrt(np.einsum("ij,ij->i", offset, offset))

    one_end = points[chords_from(points[0]).argmax()]
    chords = chords_from(one_end)
    from_centre = chords_from((one_end + points[chords.argmax()]) / 2)
    slack = 2 * space.extents.reach.max() + 0.005 * chords.max()
    return np.flatnonzero(from_centre + from_centre.max() >= chords.max() - slack)


def _farthest_point(space: Space) -> Array:
    """At most how far each row's point is from the point farthest from it."""
    x, y = space.x, space.y
    if isinstance(space.metric, Globe):
        sphere = _SPHERE.embed(x, y)
        tree = cKDTree(sphere, balanced_tree=False)
        return _at_most(space, slice(None), tree.query(-sphere)[1])
    hull = shapely.convex_hull(shapely.linestrings(np.r_[x, x[:1]], np.r_[y, y[:1]]))
    reach = np.zeros(len(space))
    for corner in shapely.get_coordinates(hull):
        np.maximum(reach, space.metric.between(x, y, *corner), out=reach)
    return reach
