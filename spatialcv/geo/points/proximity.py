"""Exact distances from rows to their nearest targets, for points and shapes."""

import numpy as np
from scipy.spatial.distance import cdist

from spatialcv._common import Array, Mask
from spatialcv.geo.shapes.edges import Search, search_outlines
from spatialcv.geo.shapes.links import candidates, close_pairs, distances, search_pairs, threshold
from spatialcv.geo.shapes.outlines import Outlines
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Globe

_RIVALS = 6  # nearest chords that are measured on the ellipsoid before a full search


def nearest(rows: Space, targets: Space) -> Array:
    """The distance from each row to the nearest target."""
    (rows, site), targets = rows.collapsed, targets.collapsed[0]
    if rows.shapes is not None or targets.shapes is not None:
        search = Search(rows.surface, np.full(len(rows), np.inf))
        search.offer(rows.discs.row, nearest(rows.discs.centres, targets.discs.centres))
        return _searched(rows, targets, search)[site]
    distance, closest = targets.tree.query(rows.embedded)
    if isinstance(rows.surface, Globe):
        distance = rows.surface.between(rows.x, rows.y, targets.x[closest], targets.y[closest])
        far = np.flatnonzero(distance > rows.surface.CHORDS_AGREE)
        if len(far):
            distance[far] = _on_ellipsoid(rows.take(far), targets)
    return distance[site]


def within(rows: Space, targets: Space, radius: float) -> Mask:
    """Which rows are no farther than ``radius`` from some target."""
    if rows.shapes is not None or targets.shapes is not None:
        return _shapes_within(rows, targets, radius)
    surely, possibly = rows.surface.chord_range(radius)
    chord = targets.tree.query(rows.embedded, distance_upper_bound=possibly)[0]
    near = chord <= surely
    close_calls = np.flatnonzero(np.isfinite(chord) & ~near)
    if len(close_calls):
        near[close_calls] = _on_ellipsoid(rows.take(close_calls), targets) <= radius
    return near


def around(space: Space, row: int, radius: float) -> Array:
    """The rows no farther than ``radius`` from one row, itself included."""
    if space.shapes is not None:
        return close_pairs(space.take(np.array([row])), space, radius)[1]
    reach = space.surface.chord_range(radius)[1]
    found = np.array(space.tree.query_ball_point(space.embedded[row], reach), dtype=np.intp)
    distance = space.surface.between(space.x[found], space.y[found], space.x[row], space.y[row])
    return found[distance <= radius]


def separations(space: Space, rows: Array, limit: float = np.inf) -> Array:
    """From some rows to every row, in a measure that is quick and grows with distance.

    For points on the globe that is the chord; otherwise it is the distance itself. Shapes that
    are beyond ``limit`` are infinitely far.
    """
    if space.shapes is None:
        return cdist(space.embedded[rows], space.embedded)
    row, other = rows.repeat(len(space)), np.tile(np.arange(len(space)), len(rows))
    # In one order, so that a pair's distance is the same to the last bit from either end.
    found = distances(space, space, np.minimum(row, other), np.maximum(row, other), limit)
    return found.reshape(len(rows), -1)


def _on_ellipsoid(rows: Space, targets: Space) -> Array:
    """From each point to the nearest target, where that need not be the nearest by chord."""
    surface = rows.surface
    ranks = list(range(1, min(_RIVALS, len(targets)) + 1))
    chord, rival = targets.tree.query(rows.embedded, ranks)
    distance = surface.between(rows.x, rows.y, targets.x[rival[:, 0]], targets.y[rival[:, 0]])
    row, rank = np.nonzero(chord[:, 1:] <= surface.chord_range(distance)[1][:, None])
    target, search = rival[row, rank + 1], Search(surface, distance)
    search.offer(
        row, surface.between(rows.x[row], rows.y[row], targets.x[target], targets.y[target])
    )
    crowded = row[rank == _RIVALS - 2]
    if len(crowded) and isinstance(surface, Globe):
        ours = Outlines.of_points(rows.take(crowded), together=False)
        theirs, each = Outlines.of_points(targets, together=True), np.arange(len(crowded))
        search_outlines(ours, theirs, each, np.zeros_like(each), crowded, search)
    return search.best


def _searched(rows: Space, targets: Space, search: Search) -> Array:
    for row, target in candidates(rows, targets, search.best.copy()):
        search_pairs(rows, targets, row, target, row, search)
    return search.best


def _shapes_within(rows: Space, targets: Space, radius: float) -> Mask:
    ours, theirs = rows.discs, targets.discs
    surely, possibly = rows.surface.chord_range(radius)
    possibly += ours.reach + theirs.reach.max()
    chord = theirs.centres.tree.query(ours.centres.embedded, distance_upper_bound=possibly.max())[0]
    near, doubtful = np.zeros((2, len(rows)), dtype=bool)
    near[ours.row[chord <= surely]] = doubtful[ours.row[chord <= possibly]] = True
    if len(rest := np.flatnonzero(doubtful & ~near)):
        near[rest] = (
            _searched(rows.take(rest), targets, threshold(rows, len(rest), radius)) <= radius
        )
    return near
