"""Nearest neighbour distance matching for leave-one-out (Milà et al. 2022).

The method visits every distance between two rows in rising order. At each, a row either drops
that neighbour from its training set, or settles for good. Rows settle only when the prediction
distances call for it or a training set reaches its minimum, so the walk can leap between those.
"""

import numpy as np

from spatialcv._common import Array
from spatialcv.geo.proximity import separations
from spatialcv.geo.space import Space


def matching_radii(
    space: Space, predicted: Array, phi: float, min_train: float, groups: Array | None
) -> Array:
    """Each row's distance to its nearest training row. Distances are ``separations``."""
    n, predicted = len(space), np.sort(predicted)
    shares = np.arange(len(predicted) + 1) / len(predicted)
    past_phi = np.nextafter(phi, np.inf)
    ladder, start, limit = _ladders(space, min(predicted[-1], past_phi), min_train, groups)

    # For the rows not yet settled: their place on their ladder, and the distance there.
    active, at, top = np.arange(n), start[:-1].copy(), start[1:] - 1
    radius, current = np.empty(n), ladder[at]
    while len(active):
        settled = n - len(active)
        called_for = predicted[shares.searchsorted(settled / n, "right") - 1]
        _climb(ladder, at, top, current, min(called_for, limit.min(), past_phi))
        r = current.min()
        if r > phi or np.isinf(r):
            break
        tied = np.flatnonzero(current == r)
        at_or_below = settled + len(tied) - np.arange(len(tied))
        drops = ((at_or_below - 1) / n >= shares[predicted.searchsorted(r, "right")]) & (
            limit[tied] > r
        )
        n_dropping = len(tied) if drops.all() else int(drops.argmin())
        moving, settling = tied[:n_dropping], tied[n_dropping:]
        at[moving] += 1
        current[moving] = ladder[at[moving]]
        if len(settling):
            radius[active[settling]] = r
            keep = np.ones(len(active), dtype=bool)
            keep[settling] = False
            active, at, top, current, limit = (a[keep] for a in (active, at, top, current, limit))
    radius[active] = current
    return radius


def _ladders(
    space: Space, farthest: float, min_train: float, groups: Array | None
) -> tuple[Array, Array, Array]:
    """Each row's distinct distances as far as it could go, end to end, with where each starts.

    Also the distance at which each row's training set becomes too small to shrink.
    """
    n = len(space)
    too_few = int(np.count_nonzero(np.arange(n) / n <= min_train)) - 1
    # Untouched pages of this cost no memory, and most rows need a small part of their share.
    ladder = np.empty(n * (n - too_few + 1))
    start, limit = np.zeros(n + 1, dtype=np.intp), np.full(n, np.inf)
    for row in range(n):
        distance = separations(space, np.array([row]))[0]
        others = np.delete(distance, row) if groups is None else distance[groups != groups[row]]
        is_near = others < farthest
        near = np.append(np.sort(others[is_near]), others.min(where=~is_near, initial=np.inf))
        spare = len(others) - too_few
        if spare < len(near):
            last = near.searchsorted(near[spare - 1], "right") if spare > 0 else 0
            near = near[: last + 1]
            limit[row] = near[-1] if last < len(near) else np.inf
        rungs = near[np.append(True, near[1:] != near[:-1])]
        start[row + 1] = start[row] + len(rungs)
        ladder[start[row] : start[row + 1]] = rungs
    return ladder, start, limit


def _climb(ladder: Array, at: Array, top: Array, current: Array, target: float) -> None:
    """Move every row up to its first distance of at least ``target``, in place."""
    rows = np.flatnonzero(current < target)
    if not len(rows):
        return
    low, high, step = at[rows], top[rows], 1
    while (ladder[np.minimum(low + step, high)] < target).any():
        step *= 4
    while step := step // 2:
        probe = np.minimum(low + step, high)
        low = np.where(ladder[probe] < target, probe, low)
    at[rows] = low + 1
    current[rows] = ladder[low + 1]
