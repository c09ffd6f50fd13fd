"""List the pairs that a KD-tree finds within a radius."""

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from spatialcv._common import Array


def pairs_within(tree: cKDTree, points: Array, radii: Any) -> tuple[Array, Array]:
    """Positions in ``points`` and in the tree of every pair no farther apart than ``radii``."""
    found = tree.query_ball_point(points, radii, return_sorted=False)
    counts = np.fromiter(map(len, found), dtype=np.intp, count=len(found))
    return np.repeat(np.arange(len(found)), counts), np.concatenate([*found, []]).astype(np.intp)
