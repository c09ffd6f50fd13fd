"""Nearest neighbours among features, where there are often too many for a KD-tree."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, pdist

from spatialcv._common import Array, chunks, sample_positions

_CACHED = 1 << 17  # distances computed at a time
_BLOCK = 2048  # the side of a matrix product that runs at full speed
# The mean distance is of every pair up to so many rows, and else of a sample's. It is a sample's
# among many features too, where distances hardly differ.
_MOST_PAIRED, _PAIRED_IN_SAMPLE, _WIDE = 20_000, 5_000, 100
# Beyond this many multiplications, candidates are compared in single precision. It may then choose
# a neighbour that is a millionth farther than the nearest.
_EXACT_WORK = 4e9


class FeatureNeighbours:
    """Searches among ``points``."""

    def __init__(self, points: Array) -> None:
        self.points = points

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.points, balanced_tree=False)

    def _suits_a_tree(self, n_queries: int) -> bool:
        n, width = self.points.shape
        return n > 200 * 2 ** min(width, 12) and n_queries > 100

    def _precision(self, n_queries: int) -> Any:
        return np.float64 if n_queries * self.points.size <= _EXACT_WORK else np.float32

    def nearest(self, queries: Array, exact: bool = True) -> Array:
        """Without ``exact``, single precision is always good enough."""
        if self._suits_a_tree(len(queries)):
            return self._tree.query(queries)[0]
        # |q - p|^2 less |q|^2, as one matrix product. Only the winner is measured exactly.
        precision = self._precision(len(queries)) if exact else np.float32
        n, width = self.points.shape
        right = _extended(-2 * self.points, [_lengths(self.points) ** 2], precision).T
        left = _extended(queries, [1], precision)
        closest = np.empty(len(queries), dtype=np.intp)
        step = max(_CACHED // n, min(2 * width, _BLOCK // 2), 16)
        products = np.empty((min(step, len(queries)), n), precision)
        for part in chunks(len(queries), step):
            some = left[part]
            closest[part] = np.matmul(some, right, out=products[: len(some)]).argmin(axis=1)
        return _lengths(queries - self.points.take(closest, axis=0))

    def nearest_other(self) -> Array:
        """From each of the points to the nearest other one."""
        n = len(self.points)
        if self._suits_a_tree(n):
            return self._tree.query(self.points, [2])[0][:, 0]
        least, closest = np.full(n, np.inf), np.zeros(n, dtype=np.intp)
        for rows, columns, squares in _blocks(self.points, self._precision(n)):
            if rows == columns:
                np.fill_diagonal(squares, np.inf)
            # Each block serves for its mirror image too.
            for own, other, block in ((rows, columns, squares), (columns, rows, squares.T)):
                minima = block.min(axis=1)
                nearer = np.flatnonzero(minima < least[own])
                least[own][nearer] = minima[nearer]
                closest[own][nearer] = other.start + block[nearer].argmin(axis=1)
        return _lengths(self.points - self.points[closest])

    def count(self, queries: Array, radius: float) -> Array:
        """How many points are strictly nearer than ``radius``."""
        counts = np.empty(len(queries), dtype=np.intp)
        for part in chunks(len(queries), max(_CACHED // len(self.points), 16)):
            # The radius may be one of these very distances, rounded another way.
            counts[part] = (cdist(queries[part], self.points) < radius * (1 - 1e-13)).sum(axis=1)
        return counts


def in_deviations(distance: float) -> str:
    """A distance between standardised features, in words."""
    return f"{distance:.3g} standard deviations"


def _lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _extended(points: Array, columns: list[Any], precision: Any) -> Array:
    wider = np.empty((len(points), points.shape[1] + len(columns)), precision)
    # Clipped so that no product overflows, should a raster's nodata be a huge number.
    np.clip(points, -1e15, 1e15, out=wider[:, : points.shape[1]], casting="same_kind")
    for place, values in enumerate(columns, points.shape[1]):
        wider[:, place] = values
    return wider


def _blocks(points: Array, precision: Any) -> Iterator[tuple[slice, slice, Array]]:
    """The squared distances between the points, in blocks on and above the diagonal."""
    squares = _lengths(points) ** 2
    left = _extended(points, [squares, 1], precision)
    right = _extended(-2 * points, [1, squares], precision)
    side = _BLOCK if points.shape[1] > _WIDE else 512
    for rows, columns in combinations_with_replacement(chunks(len(points), side), 2):
        yield rows, columns, left[rows] @ right[columns].T


def mean_pair_distance(points: Array) -> float:
    if points.shape[1] > _WIDE or len(points) > _MOST_PAIRED:
        points = points[sample_positions(len(points), _PAIRED_IN_SAMPLE)]
    n = len(points)
    if n * points.size <= _EXACT_WORK / 10:
        parts = chunks(n, 64)
        total = sum(
            pdist(points[p]).sum() + cdist(points[p.stop :], points[p]).sum() for p in parts
        )
    else:
        total = 0.0
        for rows, columns, squares in _blocks(points, np.float32):
            if rows == columns:
                squares = np.triu(squares, 1)
            total += float(np.sqrt(squares.clip(min=0, out=squares), out=squares).sum())
    return float(total / (n * (n - 1) / 2))
