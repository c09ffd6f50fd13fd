"""Nearest neighbours among features, where there are often too many for a KD-tree."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, pdist

from spatialcv._common import Array, chunks, thin

_CACHED = 1 << 17  # distances computed at a time
_ALL_PAIRS_UP_TO = 20_000


class FeatureNeighbours:
    """Searches among ``points``. ``own`` gives each query's position there, to pass over it."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self._step = max(_CACHED // len(points), 16)

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.points, balanced_tree=False)

    def nearest(self, queries: Array, own: Array | None = None) -> Array:
        n, width = self.points.shape
        if n > 200 * 2 ** min(width, 12) and len(queries) > 100:
            return self._tree.query(queries, [1 if own is None else 2])[0][:, 0]
        # |q - p|^2 less |q|^2, as one matrix product. Only the winner is measured exactly.
        right = np.vstack([-2 * self.points.T, (self.points**2).sum(axis=1)])
        left = np.column_stack([queries, np.ones(len(queries))])
        closest = np.empty(len(queries), dtype=np.intp)
        for part in chunks(len(queries), self._step):
            closest[part] = _passing_over(left[part] @ right, own, part).argmin(axis=1)
        return np.linalg.norm(queries - self.points[closest], axis=1)

    def count(self, queries: Array, own: Array | None = None, *, radius: float) -> Array:
        """How many points are strictly nearer than ``radius``."""
        counts = np.empty(len(queries), dtype=np.intp)
        for part in chunks(len(queries), self._step):
            distance = _passing_over(cdist(queries[part], self.points), own, part)
            # The radius may be one of these very distances, rounded another way.
            counts[part] = (distance < radius * (1 - 1e-13)).sum(axis=1)
        return counts


def _passing_over(distance: Array, own: Array | None, part: slice) -> Array:
    if own is not None:
        distance[np.arange(len(distance)), own[part]] = np.inf
    return distance


def mean_pair_distance(points: Array) -> float:
    points = points[thin(len(points), _ALL_PAIRS_UP_TO)]
    total = sum(
        pdist(points[part]).sum() + cdist(points[part.stop :], points[part]).sum()
        for part in chunks(len(points), 64)
    )
    return float(total / (len(points) * (len(points) - 1) / 2))
