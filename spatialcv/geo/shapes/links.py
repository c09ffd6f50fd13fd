"""Distances between pairs of rows that are shapes: find the pairs worth measuring, and do so."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely

from spatialcv._common import Array, chunks
from spatialcv.geo.points.pairs import pairs_within
from spatialcv.geo.shapes.edges import Search, search_outlines
from spatialcv.geo.shapes.outlines import Outlines
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Plane

_FEW_EDGE_PAIRS = 2_500  # up to which GEOS, trying them all, is quicker than a search
_VERTICES_AT_ONCE = 1 << 19  # bounds memory
_DISCS_AT_ONCE = 4096  # bounds the candidate pairs in hand


def candidates(rows: Space, targets: Space, limit: Array | float) -> Iterator[tuple[Array, Array]]:
    """Batches of positions, among which is every pair no farther apart than the row's limit."""
    ours, theirs = rows.discs, targets.discs
    limits = np.broadcast_to(limit, len(rows))
    for part in chunks(len(ours.row), _DISCS_AT_ONCE):
        owner, centres = ours.row[part], ours.centres.embedded[part]
        radius = rows.surface.chord_range(limits[owner])[1] + ours.reach[part]
        found = []
        for members, tree in theirs.by_size:
            disc, other = pairs_within(tree, centres, radius + theirs.reach[members].max())
            found.append((owner[disc], theirs.row[members[other]]))
        row, target = map(np.concatenate, zip(*found, strict=True))
        if ours.centres is not rows.points or theirs.centres is not targets.points:  # chains
            row, target = np.divmod(np.unique(row * len(targets) + target), len(targets))
        yield row, target


def search_pairs(
    rows: Space, targets: Space, row: Array, target: Array, key: Array, search: Search
) -> None:
    """Offer the search the distance between each row and its target, where that could matter."""
    surface = rows.surface
    gap = surface.between_boxes(rows.extents.boxes(row), targets.extents.boxes(target))
    pairs = np.flatnonzero(search.could_improve(key, gap))
    row, target, key, gap = row[pairs], target[pairs], key[pairs], gap[pairs]
    apart = surface.between(rows.x[row], rows.y[row], targets.x[target], targets.y[target])
    search.offer(key, apart)
    ours, theirs = rows.own_geometry, targets.own_geometry
    sizes = shapely.get_num_coordinates(ours[row]), shapely.get_num_coordinates(theirs[target])
    direct = (sizes[0] * sizes[1].astype(float) <= _FEW_EDGE_PAIRS) & isinstance(surface, Plane)

    # The likeliest pairs of each key go first, and often make the others needless.
    order = np.lexsort((apart + gap, key))
    rank = np.arange(len(order)) - key[order].searchsorted(key[order])
    for low, high in pairwise((0, 1, 4, 64, len(order))):
        turn = order[(rank >= low) & (rank < high)]
        turn = turn[search.could_improve(key[turn], gap[turn])]
        now = turn[direct[turn]]
        search.offer(key[now], shapely.distance(ours[row[now]], theirs[target[now]]))
        now = turn[~direct[turn] & (gap[turn] == 0)]
        for larger in (True, False):
            some = now[(sizes[0][now] >= sizes[1][now]) == larger]
            sides = [(ours, row[some]), (theirs, target[some])]
            search.offer(key[some[_intersect(*sides[not larger], *sides[larger])]], np.zeros(1))

    # On a plane, shapes that do not intersect are more than nothing apart.
    least = np.maximum(gap, np.nextafter(0, 1)) if isinstance(surface, Plane) else gap
    rest = order[~direct[order]]
    rest = rest[search.could_improve(key[rest], least[rest])]
    weight = (sizes[0][rest] + sizes[1][rest]).clip(32, _VERTICES_AT_ONCE // 256).cumsum()
    for batch in np.split(rest, np.flatnonzero(np.diff(weight // _VERTICES_AT_ONCE)) + 1):
        if len(batch := batch[search.could_improve(key[batch], least[batch])]):
            (a, i), (b, j) = (np.unique(s[batch], return_inverse=True) for s in (row, target))
            outlines = Outlines.of(rows.take(a)), Outlines.of(targets.take(b))
            search_outlines(*outlines, i, j, key[batch], search)


def _intersect(large: Array, i: Array, small: Array, j: Array) -> Array:
    """Whether pairs of shapes meet in their own coordinates, where inside is inside."""
    used, position = np.unique(i, return_inverse=True)
    copies = shapely.force_2d(large[used])  # preparing would change the user's own
    shapely.prepare(copies)
    return shapely.intersects(copies[position], small[j])


def distances(
    rows: Space, targets: Space, row: Array, target: Array, limit: float = np.inf
) -> Array:
    """The distance between each row and its target, or infinity if that is beyond ``limit``."""
    search = Search(rows.surface, np.full(len(row), np.nextafter(limit, np.inf)))
    search_pairs(rows, targets, row, target, np.arange(len(row)), search)
    return np.where(search.best <= limit, search.best, np.inf)


def threshold(space: Space, count: int, radius: float) -> Search:
    """A search that only asks whether each of ``count`` distances is within ``radius``."""
    return Search(space.surface, np.full(count, np.nextafter(radius, np.inf)), radius)


def close_pairs(rows: Space, targets: Space, radius: float) -> tuple[Array, Array]:
    """Positions of every row and target no farther apart than ``radius``."""
    found = []
    for row, target in candidates(rows, targets, radius):
        search = threshold(rows, len(row), radius)
        search_pairs(rows, targets, row, target, np.arange(len(row)), search)
        found.append((row * len(targets) + target)[search.best <= radius])
    return np.divmod(np.unique(np.concatenate(found)), len(targets))
