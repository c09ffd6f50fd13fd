"""The largest distance between two rows, without comparing all pairs."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from spatialcv._common import Array, sample_positions
from spatialcv.geo.shapes.links import distances
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Globe

_MOST_STARTS = 32  # each costs a pass over the outermost points
_SPHERE = Globe(1.0, 0.0)
_FIRST_TRIED = 8  # ends for each start, which usually rule out most of the others
_CHORD_SLACK = 0.005  # the ellipsoid reorders chords that differ by less than this share


def diameter(space: Space) -> float:
    space = space.collapsed[0]
    rows, starts = _outer_rows(space)
    outer = space.take(rows)
    points = _SPHERE.embed(outer.x, outer.y) if isinstance(space.surface, Globe) else outer.embedded
    reach, best = _farthest(outer, points, starts), 0.0
    # Edge-to-edge distances are shorter than `reach`, and the ellipsoid reorders near-ties,
    # so measure exactly from the most promising rows until none can beat the best.
    for start in np.argsort(-reach, kind="stable")[:_MOST_STARTS]:
        if reach[start] <= best:
            break
        row = starts[start]
        at_most = _at_most(outer, _chords(points, points[row]))
        first = np.argpartition(-at_most, min(_FIRST_TRIED, len(outer) - 1))[:_FIRST_TRIED]
        best = _longest(outer, row, first, best)
        best = _longest(outer, row, np.flatnonzero(at_most > best), best)
    return best


def _chords(points: Array, point: Array) -> Array:
    offset = points - point
    return np.sqrt(np.einsum("ij,ij->i", offset, offset))


def _outer_rows(space: Space) -> tuple[Array, Array]:
    """The rows that could be an end of the longest distance, and some of which one must be."""
    points = space.embedded
    one_end = points[_chords(points, points[0]).argmax()]
    chords = _chords(points, one_end)
    at_least = chords.max() * (1 - _CHORD_SLACK) - 2 * space.extents.reach.max()
    from_centre = _chords(points, (one_end + points[chords.argmax()]) / 2)
    rows = np.flatnonzero(from_centre + from_centre.max() >= at_least)
    # Two rows that are both near any one point are not far enough apart.
    from_bulk = _chords(
        points[rows], np.median(points[rows[sample_positions(len(rows), 1000)]], axis=0)
    )
    return rows, np.flatnonzero(from_bulk >= at_least / 2)


def _at_most(space: Space, chord: Array) -> Array:
    """From chords of the unit sphere, an upper bound that is far quicker than a geodesic."""
    if not isinstance(space.surface, Globe):
        return chord
    return 2 * space.surface.radii[1] * np.arcsin(np.minimum(chord / 2, 1))


def _farthest(space: Space, points: Array, starts: Array) -> Array:
    """At most how far each of ``starts`` is from the point farthest from it."""
    if len(starts) <= _FIRST_TRIED:
        return _at_most(space, np.array([_chords(points, points[row]).max() for row in starts]))
    if isinstance(space.surface, Globe):
        opposite = cKDTree(points, balanced_tree=False).query(-points[starts])[1]
        return _at_most(space, _chords(points[starts], points[opposite]))
    hull = shapely.convex_hull(shapely.linestrings(np.r_[points, points[:1]]))
    reach, points = np.zeros(len(starts)), points[starts]
    for corner in shapely.get_coordinates(hull):
        np.maximum(reach, _chords(points, corner), out=reach)
    return reach


def _longest(space: Space, row: int, ends: Array, best: float) -> float:
    """The longest distance from one row to some others, or ``best`` if that is longer."""
    apart = space.surface.between(space.x[ends], space.y[ends], space.x[row], space.y[row])
    if space.shapes is not None:
        ends = ends[apart > best]
        apart = distances(space, space, np.full(len(ends), row), ends)
    return float(apart.max(initial=best))
