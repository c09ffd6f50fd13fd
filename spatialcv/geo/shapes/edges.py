"""Edge-to-edge distance, for many pairs of outlines at once.

Outlines are cut into ever shorter runs of edges, and a pair of runs is dropped once their boxes
are farther apart than the best link so far. The pairs of single edges that remain are measured.
On the globe an edge is a curve, so it is cut further until it is as good as straight.
"""

from dataclasses import dataclass

import numpy as np

from spatialcv._common import Array, Mask, chunks
from spatialcv.geo.shapes.outlines import Outlines, dot, norm, sag_of
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import TOUCHING_METRES, Globe, Surface

_CUTS = 4  # pieces at each step; more would try many pairs that a coarser step rules out
# Far finer than any survey, near and far.
_TOLERANCE_METRES, _RELATIVE_TOLERANCE = 1e-3, 1e-7
_MOST_PAIRS = 1 << 15  # in hand at once, which bounds memory and stays in the cache
# Facing parallels are equally far apart all along, so no bound tells their pieces apart.
_MOST_RIVALS, _RIVALS_DOUBT = 8, 1e-3


@dataclass(frozen=True)
class Search:
    """The shortest distances so far. Many pairs may compete for one, through their key."""

    surface: Surface
    best: Array
    #: A distance this short need not be improved on.
    enough: float = 0.0

    def offer(self, key: Array, distance: Array) -> None:
        np.minimum.at(self.best, key, distance)

    def could_improve(self, key: Array, at_least: Array) -> Mask:
        best = self.best[key]
        return (at_least < best) & (best > self.enough)


@dataclass(frozen=True)
class _Runs:
    outlines: Outlines
    start: Array
    stop: Array
    low: Array
    high: Array
    middle: Array

    @classmethod
    def of(cls, outlines: Outlines, start: Array, stop: Array) -> "_Runs":
        middle = outlines.points.take((start + stop) // 2, axis=1)
        return cls(outlines, start, stop, *outlines.boxes(start, stop), middle)

    def reach(self, run: Array) -> Array:
        middle = self.middle[:, run]
        return norm(np.maximum(self.high[:, run] - middle, middle - self.low[:, run]))

    def cut(self, run: Array) -> tuple["_Runs", Array, Array]:
        """The pieces of these runs, and for each run its first piece and how many it has."""
        used, position = np.unique(run, return_inverse=True)
        start, size = self.start[used], self.stop[used] - self.start[used]
        counts = np.minimum(size, _CUTS)
        parent, nth = _counted_out(counts)
        edges = (start[parent] + size[parent] * n // counts[parent] for n in (nth, nth + 1))
        return (
            _Runs.of(self.outlines, *edges),
            (counts.cumsum() - counts)[position],
            counts[position],
        )


def _counted_out(counts: Array) -> tuple[Array, Array]:
    """Each position repeated by its count, and which repeat that is."""
    position = np.arange(len(counts)).repeat(counts)
    return position, np.arange(len(position)) - (counts.cumsum() - counts)[position]


def search_outlines(
    ours: Outlines, theirs: Outlines, row: Array, target: Array, key: Array, search: Search
) -> None:
    """Offer the search the distance between the outlines of each row and its target."""
    a, b = (_Runs.of(side, side.first[:-1], side.first[1:]) for side in (ours, theirs))
    pending = [(a, b, row, target, key)]
    while pending:
        a, b, i, j, key = pending.pop()
        kept = _promising(a, b, i, j, key, search)
        i, j, key = i[kept], j[kept], key[kept]
        single = (a.stop - a.start == 1)[i] & (b.stop - b.start == 1)[j]
        if single.any():
            _measure_edges(
                ours, theirs, a.start[i[single]], b.start[j[single]], key[single], search
            )
        longer = np.flatnonzero(~single)
        for part in chunks(len(longer), _MOST_PAIRS // _CUTS):
            pairs = longer[part]
            (cut_a, first_a, n_a), (cut_b, first_b, n_b) = a.cut(i[pairs]), b.cut(j[pairs])
            pair, nth = _counted_out(n_a * n_b)
            down, across = np.divmod(nth, n_b[pair])
            pending.append(
                (cut_a, cut_b, first_a[pair] + down, first_b[pair] + across, key[pairs][pair])
            )


def _promising(a: _Runs, b: _Runs, i: Array, j: Array, key: Array, search: Search) -> Array:
    """The pairs of runs that could hold a shorter link, once their middles have been tried."""
    surface = search.surface
    gap = np.maximum(a.low.take(i, 1) - b.high.take(j, 1), b.low.take(j, 1) - a.high.take(i, 1))
    at_least = surface.least_distance(norm(gap.clip(0)))
    pairs = np.flatnonzero(search.could_improve(key, at_least))
    i, j, key, at_least = i[pairs], j[pairs], key[pairs], at_least[pairs]
    middles = surface.between_embedded(a.middle.take(i, 1), b.middle.take(j, 1))
    search.offer(key, middles)
    if isinstance(surface, Globe):
        # Far apart, a chord says little about the geodesic, and discs bound it better than boxes.
        far = np.flatnonzero(middles > surface.CHORDS_AGREE)
        reach = surface.most_distance(a.reach(i[far])) + surface.most_distance(b.reach(j[far]))
        by_discs = middles[far] * (1 + _RELATIVE_TOLERANCE) - reach
        at_least[far] = np.maximum(at_least[far], by_discs)
    return pairs[search.could_improve(key, at_least)]


def _measure_edges(
    ours: Outlines, theirs: Outlines, i: Array, j: Array, key: Array, search: Search
) -> None:
    surface, vertices = (
        search.surface,
        ((ours, i), (ours, ours.end[i]), (theirs, j), (theirs, theirs.end[j])),
    )
    points = np.array([side.points.take(vertex, 1) for side, vertex in vertices])
    if not isinstance(surface, Globe):
        search.offer(key, surface.between_embedded(*_closest_points(*points)))
        return
    own = np.array([side.own.take(vertex, 1) for side, vertex in vertices])
    sag = np.array([ours.sag[i], theirs.sag[j]])
    while len(key):
        distance = surface.between_embedded(*_closest_points(*points))
        doubt = _doubt(
            surface, distance, sag, np.array([norm(points[k + 1] - points[k]) for k in (0, 2)])
        )
        total, tolerance = doubt.sum(axis=0), _TOLERANCE_METRES + _RELATIVE_TOLERANCE * distance
        settled = total <= tolerance
        measured = np.where(distance <= TOUCHING_METRES, 0, distance)
        search.offer(key, np.where(settled, measured, distance + total))
        more = np.flatnonzero(
            ~settled & search.could_improve(key, distance - total - TOUCHING_METRES)
        )
        rivals = more[total[more] <= _RIVALS_DOUBT * distance[more]]
        rivals = rivals[np.bincount(key[rivals])[key[rivals]] > _MOST_RIVALS]
        if len(rivals):
            exact = _on_curves(ours.space, own[..., rivals], points[..., rivals])
            search.offer(key[rivals], exact)
            more = np.setdiff1d(more, rivals[_ranks(exact, key[rivals]) >= _MOST_RIVALS], True)
        # The edge that is most in doubt goes first, to be halved.
        order = np.where(
            doubt[0, more] >= doubt[1, more], [[0], [1], [2], [3]], [[2], [3], [0], [1]]
        )
        own, points = (np.take_along_axis(v[..., more], order[:, None], 0) for v in (own, points))
        own, points, sag = _halved(ours.space, own, points, sag[order[2] // 2, more])
        key = np.tile(key[more], 2)


def _on_curves(space: Space, own: Array, points: Array) -> Array:
    """The length of a real link between two edges, from where their chords come closest."""
    s, t = _closest_shares(*points)
    ends = own[0] + s * (own[1] - own[0]), own[2] + t * (own[3] - own[2])
    return space.surface.between_embedded(*map(space.lift, ends))


def _ranks(values: Array, key: Array) -> Array:
    """Each value's place, from 0 for the least, among those that share its key."""
    order, ranks = np.lexsort((values, key)), np.empty(len(key), np.intp)
    ranks[order] = np.arange(len(key)) - key[order].searchsorted(key[order])
    return ranks


def _doubt(globe: Globe, distance: Array, sag: Array, length: Array) -> Array:
    """How far the distance between two chords may be from that between their edges."""
    angle = distance / globe.a
    # Far apart, the ellipsoid moves the shortest geodesic away from the shortest chord.
    astray = (sag + length * globe.f * angle**2) / np.maximum(np.cos(angle / 2), 1e-3)
    return np.minimum(astray, 2 * sag + length)


def _halved(
    space: Space, own: Array, points: Array, other_sag: Array
) -> tuple[Array, Array, Array]:
    """Twice as many pairs, in which each first edge gives way to its two halves."""
    middle, n = (own[0] + own[1]) / 2, own.shape[-1]
    own, points = np.tile(own, 2), np.tile(points, 2)
    own[1, :, :n] = own[0, :, n:] = middle
    points[1, :, :n] = points[0, :, n:] = space.lift(middle)
    sag = sag_of(space, own[0], own[1], points[0], points[1])
    return own, points, np.array([sag, np.tile(other_sag, 2)])


def _closest_points(a: Array, a_end: Array, b: Array, b_end: Array) -> tuple[Array, Array]:
    """The two ends of the shortest link between straight segments."""
    s, t = _closest_shares(a, a_end, b, b_end)
    return a + s * (a_end - a), b + t * (b_end - b)


def _closest_shares(a: Array, a_end: Array, b: Array, b_end: Array) -> tuple[Array, Array]:
    """How far along each segment that link ends, from 0 to 1."""
    u, v, offset = a_end - a, b_end - b, b - a
    uu, vv, uv = np.maximum(dot(u, u), 1e-300), np.maximum(dot(v, v), 1e-300), dot(u, v)
    along_u, along_v = dot(offset, u), dot(offset, v)
    # Where the two whole lines come closest; then each end in turn is kept on its segment.
    normal = u - v * (uv / vv)
    s = (dot(offset, normal) / np.maximum(dot(normal, normal), 1e-200)).clip(0, 1)
    t = ((s * uv - along_v) / vv).clip(0, 1)
    return ((t * uv + along_u) / uu).clip(0, 1), t
