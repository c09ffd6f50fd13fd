"""The vertices and edges of shapes, laid in the Euclidean space of their surface."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from spatialcv._common import Array, chunks
from spatialcv.geo.shapes.parts import densify, vertices_of
from spatialcv.geo.surfaces import Globe

if TYPE_CHECKING:
    from spatialcv.geo.space import Space

_STRAIGHT_METRES = 250  # a shorter edge is within a few millimetres of its chord
_WINDING_METRES = 1e6  # a longer one's midpoint says too little about the rest of it
_SAG_MARGIN = 1.5  # as an edge need not stray farthest at its midpoint


@dataclass(frozen=True, eq=False)
class Outlines:
    """Every vertex of some rows. Each starts an edge, which has no length at the end of a path.

    Arrays of points have the axes first, which keeps each axis in one stretch of memory.
    """

    space: "Space"
    #: The vertices in the shapes' own coordinates, and embedded.
    own: Array
    points: Array
    #: The vertex at which each edge ends.
    end: Array
    #: How far each edge may stray from the straight line between its ends.
    sag: Array
    #: Each row's first vertex, and then the number of vertices.
    first: Array

    @classmethod
    def of(cls, space: "Space", longest: float | None = None) -> "Outlines":
        """Optionally with edges cut to about the ``longest`` ground length."""
        shapes = space.own_geometry
        if longest is not None:
            shapes = densify(shapes, longest / space.metres_per_own_unit)
        xy, sizes, owner = vertices_of(shapes)
        own, stops = np.ascontiguousarray(xy.T), sizes.cumsum()
        end = np.arange(1, len(xy) + 1)
        end[stops - 1] -= 1
        first = np.r_[0, stops][owner.searchsorted(np.arange(len(shapes) + 1))]
        points, sag = own, np.zeros(len(xy))
        if isinstance(space.surface, Globe):
            points = np.empty((3, len(xy)))
            for part in chunks(len(xy)):
                points[:, part] = space.lift(own[:, part])
            step = norm(np.diff(own)) * space.metres_per_own_unit
            if space.projection is not None:
                step = np.maximum(step, norm(np.diff(points)))
            long = np.flatnonzero(step > _STRAIGHT_METRES)
            long = long[end[long] != long]
            ends = own[:, long], own[:, long + 1]
            sag[long] = sag_of(space, *ends, points[:, long], points[:, long + 1])
        return cls(space, own, points, end, sag, first)

    @classmethod
    def of_points(cls, space: "Space", together: bool) -> "Outlines":
        """Points as a row each, or ``together`` as one row in which neighbours are adjacent."""
        n = len(space)
        order = space.tree.indices if together else np.arange(n)
        own, points = np.array([space.x[order], space.y[order]]), space.embedded[order].T.copy()
        first = np.array([0, n]) if together else np.arange(n + 1)
        return cls(space, own, points, np.arange(n), np.zeros(n), first)

    def boxes(self, start: Array, stop: Array) -> tuple[Array, Array]:
        """The lowest and highest corner of a box around each run of edges."""
        counts = stop - start
        offsets = counts.cumsum() - counts
        points, sag = self.points, self.sag
        if counts.sum() < len(sag) or (start != offsets).any():
            vertex = np.arange(counts.sum()) + (start - offsets).repeat(counts)
            points, sag = points.take(vertex, axis=1), sag.take(vertex)
        last, pad = self.points.take(self.end[stop - 1], axis=1), np.maximum.reduceat(sag, offsets)
        low = np.minimum(np.minimum.reduceat(points, offsets, axis=1), last)
        high = np.maximum(np.maximum.reduceat(points, offsets, axis=1), last)
        return low - pad, high + pad

    def chain(self, spacing: float) -> tuple[Array, Array, Array, Array]:
        """Vertices about ``spacing`` apart, as x, y, the way to the next one, and the row."""
        lengths = (norm(self.points[:, self.end] - self.points) + 2 * self.sag) * 1.001
        stretch = (lengths.cumsum() - lengths) // spacing
        starts_path = self.end[:-1] == np.arange(len(self.end) - 1)
        kept = np.flatnonzero(np.r_[True, starts_path | (np.diff(stretch) > 0)])
        x, y = self.space.own_to_xy(*self.own[:, kept])
        return x, y, np.add.reduceat(lengths, kept), self.first.searchsorted(kept, "right") - 1


def sag_of(space: "Space", own_start: Array, own_end: Array, start: Array, end: Array) -> Array:
    """How far edges on the globe may stray from their chords, judged by their midpoints."""
    offset, along = space.lift((own_start + own_end) / 2) - start, end - start
    share = (dot(offset, along) / np.maximum(dot(along, along), 1e-30)).clip(0, 1)
    winding = norm(own_end - own_start) * space.metres_per_own_unit > _WINDING_METRES
    assert isinstance(space.surface, Globe)
    return np.where(winding, 2 * space.surface.a, _SAG_MARGIN * norm(offset - share * along))


def dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def norm(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))
