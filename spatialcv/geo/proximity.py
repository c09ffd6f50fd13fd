"""Exact distances from rows to their nearest targets, for points and shapes."""

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from spatialcv._common import Array, Mask
from spatialcv.geo.edges import nearest_edge
from spatialcv.geo.metric import Globe, Plane
from spatialcv.geo.pairs import pairs_within
from spatialcv.geo.space import Space

# Under this many metres, the shortest chord is the shortest geodesic to 1 part in 10^6.
_CHORDS_AGREE = 200_000


def nearest(rows: Space, targets: Space) -> Array:
    """The distance from each row to the nearest target."""
    (rows, site), targets = rows.collapsed, targets.collapsed[0]
    if rows.shapes is not None or targets.shapes is not None:
        if isinstance(rows.metric, Globe):
            return nearest_edge(rows, targets, np.inf)[site]
        tree = targets.shape_tree
        return tree.query_nearest(rows.geometry, return_distance=True, all_matches=False)[1][site]
    distance, closest = targets.tree.query(rows.embedded)
    if isinstance(rows.metric, Globe):
        distance = rows.metric.between(rows.x, rows.y, targets.x[closest], targets.y[closest])
        far = np.flatnonzero(distance > _CHORDS_AGREE)
        distance[far] = _settle(rows.take(far), targets, distance[far])
    return distance[site]


def within(rows: Space, targets: Space, radius: float) -> Mask:
    """Which rows are no farther than ``radius`` from some target."""
    if rows.shapes is not None or targets.shapes is not None:
        return _shapes_within(rows, targets, radius)
    surely, possibly = rows.metric.chord_range(radius)
    chord = targets.tree.query(rows.embedded, distance_upper_bound=possibly)[0]
    near = chord <= surely
    close_calls = np.flatnonzero(np.isfinite(chord) & ~near)
    if len(close_calls):
        near[close_calls] = _settle(rows.take(close_calls), targets, radius) <= radius
    return near


def around(space: Space, row: int, radius: float) -> Array:
    """The rows no farther than ``radius`` from one row, itself included."""
    reach = space.metric.chord_range(radius + 2 * space.overhang)[1]
    found = np.array(space.tree.query_ball_point(space.embedded[row], reach), dtype=np.intp)
    if space.shapes is not None:
        return found[within(space.take(found), space.take(np.array([row])), radius)]
    distance = space.metric.between(space.x[found], space.y[found], space.x[row], space.y[row])
    return found[distance <= radius]


def separations(space: Space, row: int) -> Array:
    """From one row to every row, in a measure that is quick and grows with distance.

    For points on the globe that is the chord; otherwise it is the distance itself.
    """
    if space.shapes is None:
        return cdist(space.embedded[row : row + 1], space.embedded)[0]
    if isinstance(space.metric, Plane):
        return shapely.distance(space.shapes[row], space.shapes)
    return nearest(space, space.take(np.array([row])))


def _settle(rows: Space, targets: Space, radius: Array | float) -> Array:
    """The exact nearest distance among the targets that may lie within ``radius``."""
    row, target = pairs_within(targets.tree, rows.embedded, rows.metric.chord_range(radius)[1])
    exact = rows.metric.between(rows.x[row], rows.y[row], targets.x[target], targets.y[target])
    distance = np.full(len(rows), np.inf)
    np.minimum.at(distance, row, exact)
    return distance


def _shapes_within(rows: Space, targets: Space, radius: float) -> Mask:
    if isinstance(rows.metric, Globe):
        near = within(rows.points, targets.points, radius)
        rest = np.flatnonzero(~near)
        if len(rest):
            near[rest] = nearest_edge(rows.take(rest), targets, radius) <= radius
        return near
    # One hit is enough, and the target with the nearest point is the likeliest to be one.
    between_points, likeliest = targets.tree.query(rows.embedded)
    near = between_points < radius
    rest = np.flatnonzero(~near & (between_points <= radius + rows.overhang + targets.overhang))
    hit = shapely.distance(rows.geometry[rest], targets.geometry[likeliest[rest]]) <= radius
    near[rest[hit]] = True
    rest = rest[~hit]
    found = targets.shape_tree.query(rows.geometry[rest], predicate="dwithin", distance=radius)
    near[rest[found[0]]] = True
    return near
