"""The nearest other places, among those of the same moment and outside one's own group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from spatialcv._common import Array, Mask, chunks
from spatialcv.geo.space import Space

_SAME_PLACE = 1e-6  # in ground units; reprojecting a point moves it by less
_CANDIDATES_AT_ONCE = 1 << 19  # bounds memory
_RUN = 128  # points, which are near enough to each other to share the cache
_MOST_PASSED_OVER = 256  # beyond which a group gets a tree of the others for itself


@dataclass(frozen=True, eq=False)
class Placed:
    """Points, each with a number for its moment and a row of numbers for its groups."""

    space: Space
    moment: Array | None = None
    #: With the shape (n, labels), and -1 for none.
    groups: Array | None = None

    def __len__(self) -> int:
        return len(self.space)

    def take(self, rows: Array | Mask) -> "Placed":
        moment, groups = (None if v is None else v[rows] for v in (self.moment, self.groups))
        return Placed(self.space.take(rows), moment, groups)

    def lifted(self, step: float) -> Array:
        """Embedded, with a further axis that puts each moment out of the others' reach."""
        points = self.space.embedded
        return points if self.moment is None else np.column_stack([points, self.moment * step])


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Finds the nearest of ``known`` that are at another place, and share no group."""

    known: Placed

    @cached_property
    def _step(self) -> float:
        return 1e6 * (np.abs(self.known.space.embedded).max() or 1.0)

    @cached_property
    def _tree(self) -> cKDTree:
        if self.known.moment is None:
            return self.known.space.tree
        return cKDTree(self.known.lifted(self._step), balanced_tree=False, compact_nodes=False)

    def nearest(self, rows: Placed, count: int) -> tuple[Array, Array]:
        """Distances and positions, nearest first. Where there are too few, infinity and 0."""
        distance, found = np.full((len(rows), count), np.inf), np.zeros((len(rows), count), np.intp)
        points, asked = rows.lifted(self._step), count + 1
        # Asked in the order of a coarse tree, each search finds the last one's nodes in the cache.
        pending = cKDTree(points, _RUN, balanced_tree=False, compact_nodes=False).indices
        while len(pending):
            if asked > count + _MOST_PASSED_OVER and rows.groups is not None:
                self._by_group(rows, pending, distance, found)
                break
            short = []
            for part in chunks(len(pending), max(_CANDIDATES_AT_ONCE // asked, 1)):
                some = pending[part]
                chord, other = self._tree.query(points[some], asked, 0, 2, self._step / 2)
                exhausted = np.isinf(chord[:, -1])
                usable = np.isfinite(chord) & (chord > _SAME_PLACE)
                other[~usable] = 0
                if rows.groups is not None and self.known.groups is not None:
                    usable &= ~_share(rows.groups[some, None], self.known.groups[other])
                first = np.argsort(~usable, axis=1, kind="stable")[:, :count]
                first += np.arange(0, chord.size, asked)[:, None]
                kept = usable.take(first)
                distance[some] = np.where(kept, rows.space.surface.arc(chord.take(first)), np.inf)
                found[some] = other.take(first)
                short.append(some[~kept[:, -1] & ~exhausted])
            pending, asked = np.concatenate(short), 4 * asked
        return distance, found

    def _by_group(self, rows: Placed, pending: Array, distance: Array, found: Array) -> None:
        assert rows.groups is not None and self.known.groups is not None
        labels, which = np.unique(rows.groups[pending], axis=0, return_inverse=True)
        for k, label in enumerate(labels):
            own, others = (
                pending[which.ravel() == k],
                np.flatnonzero(~_share(label, self.known.groups)),
            )
            if len(others):
                asking = rows.take(own)
                near = Neighbours(self.known.take(others))
                distance[own], at = near.nearest(
                    Placed(asking.space, asking.moment), found.shape[1]
                )
                found[own] = others[at]


def _share(a: Array, b: Array) -> Mask:
    """Whether two rows of labels have one in common."""
    if a.shape[-1] == 1:
        return a[..., 0] == b[..., 0]
    return np.asarray((a[..., :, None] == b[..., None, :]).any(axis=(-1, -2)))
