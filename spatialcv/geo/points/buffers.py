"""Which rows lie near a set of rows, and how close two sets come."""

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from spatialcv._common import Array, Mask, chunks, sample_positions
from spatialcv.geo.points.pairs import pairs_within
from spatialcv.geo.points.proximity import around, nearest, within
from spatialcv.geo.points.screen import Screened, merge_bits, screen
from spatialcv.geo.shapes.edges import Search
from spatialcv.geo.shapes.links import candidates, close_pairs, search_pairs
from spatialcv.geo.space import Space

# Below this many rows, asking a KD-tree about all of them beats building a raster.
_COUNTED_LEAF = 32
_WORTH_SCREENING = 1500


def bits_within(space: Space, bits: Array, radius: float) -> Array:
    """Give each row the bits of every row no farther than ``radius`` from it.

    With one bit for each fold's test rows, this finds eight buffers in one pass.
    """
    sites, site = space.collapsed
    if isinstance(site, np.ndarray):
        at_site = np.zeros(len(sites), dtype=np.uint8)
        merge_bits(at_site, site, bits)
        return bits_within(sites, at_site, radius).take(site)
    if (stray := _strays(space, radius)) is not None:
        near = np.empty_like(bits)
        for rows in (np.flatnonzero(stray), np.flatnonzero(~stray)):
            near[rows] = bits_within(space.take(rows), bits[rows], radius)
        return near
    if len(space) < _WORTH_SCREENING:
        rows = np.arange(len(space))
        screened = Screened(bits.copy(), rows, ~bits, rows, bits)
    else:
        screened = screen(space, bits, radius)
    near = screened.sure
    for bit in 1 << np.arange(8, dtype=np.uint8):
        targets = screened.deciding_rows[(screened.deciding_bits & bit) != 0]
        if len(targets):
            rows = screened.doubtful_rows[(screened.doubtful_bits & bit) != 0]
            if len(rows):
                near[rows[within(space.take(rows), space.take(targets), radius)]] |= bit
    return near


def _strays(space: Space, radius: float) -> Mask | None:
    """A few points out of reach of the rest, which would make the raster's cells too coarse."""
    if space.shapes is not None or len(space) < _WORTH_SCREENING:
        return None
    bulk = space.take(sample_positions(len(space), 200))
    if max(space.sides) <= 8 * max(bulk.sides):
        return None
    (west, south, east, north), x, y = bulk.bounds, space.x, space.y
    stray = np.abs(x - (west + east) / 2) > 2 * (east - west)
    stray |= np.abs(y - (south + north) / 2) > 2 * (north - south)
    if not 0 < stray.sum() < len(stray) / 2:
        return None
    rest: Any = [np.full(stray.sum(), end) for end in space.take(~stray).bounds]
    gaps = space.surface.between_boxes((x[stray], y[stray]) * 2, rest)
    return stray if gaps.min() > radius else None


def closest_approach(space: Space, first: Mask, second: Mask) -> float:
    """The smallest distance between a row of one set and a row of the other."""
    bits = first.view(np.uint8) | (second.view(np.uint8) << 1)
    space, site = space.collapsed
    if isinstance(site, np.ndarray):
        bits, row_bits = np.zeros(len(space), dtype=np.uint8), bits
        merge_bits(bits, site, row_bits)
    if space.shapes is not None:
        return _closest_shapes(space, bits)
    while True:
        sides = [np.flatnonzero((bits & bit) != 0) for bit in (1, 2)]
        samples = [side[sample_positions(len(side), 3000)] for side in sides]
        bound = float(nearest(space.take(samples[0]), space.take(samples[1])).min())
        if bound == 0 or max(map(len, sides)) <= 3000:
            return bound
        # Samples give an upper bound, and only rows that near the other set can improve on it.
        kept = _possibly_close(space, bits, bound)
        shrank = len(kept) < len(space) / 2
        space, bits = space.take(kept), bits[kept]
        if not shrank:
            return float(nearest(space.take(bits & 1 != 0), space.take(bits & 2 != 0)).min())


def _possibly_close(space: Space, bits: Array, bound: float) -> Array:
    """The rows of either set that may be within ``bound`` of the other."""
    screened = screen(space, bits, bound)
    screened.sure[screened.doubtful_rows] |= screened.doubtful_bits
    return np.flatnonzero((screened.sure == 3) & (bits != 0))


def _closest_shapes(space: Space, bits: Array) -> float:
    on_discs = bits[space.discs.row]
    bound = closest_approach(space.discs.centres, on_discs & 1 != 0, on_discs & 2 != 0)
    if bound == 0:
        return bound
    kept = np.arange(len(space))
    if len(space) >= _WORTH_SCREENING:
        kept = _possibly_close(space, bits, bound)
    rows, targets = sorted((space.take(kept[bits[kept] & bit != 0]) for bit in (1, 2)), key=len)
    search = Search(space.surface, np.array([bound]))
    for row, target in candidates(rows, targets, bound):
        search_pairs(rows, targets, row, target, np.zeros_like(row), search)
        if search.best[0] == 0:
            break
    return float(search.best[0])


def count_around(space: Space, radius: float) -> Array:
    """How many rows are no farther than ``radius`` from each row, itself included."""
    if space.shapes is not None:
        return np.bincount(close_pairs(space, space, radius)[0])
    sites, site = space.collapsed
    # Asked in the order of the tree, each search finds the last one's nodes in the cache.
    order = sites.tree.indices
    points, rank = sites.embedded[order], np.argsort(order)[site]
    tree = cKDTree(space.embedded[space.tree.indices], _COUNTED_LEAF, balanced_tree=False)
    surely, counts = (
        tree.query_ball_point(points, max(chord, 0), return_length=True)[rank]
        for chord in space.surface.chord_range(radius)
    )
    for row in np.flatnonzero(surely != counts):
        counts[row] = len(around(space, int(row), radius))
    return counts


def all_around(space: Space, radius: float) -> list[Array]:
    """For each row, the rows no farther than ``radius`` from it, itself included."""
    if space.shapes is not None:
        row, other = close_pairs(space, space, radius)
        return np.split(other, np.bincount(row).cumsum()[:-1])
    sites, site = space.sites
    found, reach = [], space.surface.chord_range(radius)[1]
    for part in chunks(len(sites), 1024):
        centres = sites.take(part)
        at, row = pairs_within(space.tree, centres.embedded, reach)
        near = (
            space.surface.between(space.x[row], space.y[row], centres.x[at], centres.y[at])
            <= radius
        )
        ends = np.bincount(at[near], minlength=len(centres)).cumsum()
        found += np.split(row[near].astype(np.int32), ends[:-1])
    return [found[at] for at in site]


def next_beyond(space: Space, counts: Array) -> Array:
    """From each point to the nearest one left once its ``counts`` nearest are set aside."""
    other = np.empty(len(space), dtype=np.intp)
    order = np.argsort(counts, kind="stable")
    for part in chunks(len(order), 256):
        rows = order[part]
        ranks, column = np.unique(counts[rows] + 1, return_inverse=True)
        found = space.tree.query(space.embedded[rows], ranks.tolist())[1]
        other[rows] = found[np.arange(len(rows)), column]
    return space.surface.between(space.x, space.y, space.x[other], space.y[other])
