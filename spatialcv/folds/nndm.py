"""Nearest neighbour distance matching for leave-one-out (Milà et al. 2022).

The method visits every distance between two rows in rising order. At each, a row either drops
that neighbour from its training set, or settles for good. Rows settle only when the prediction
distances call for it or a training set reaches its minimum, so the walk can leap between those.
"""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from spatialcv._common import Array
from spatialcv.folds.rungs import Ladder, Rungs
from spatialcv.geo.space import Space

_FIRST_MARGIN = 8  # times the distances that the walk is expected to need after each leap


def matching_radii(
    space: Space, predicted: Array, phi: float, min_train: float, groups: Array | None
) -> Array:
    """Each row's distance to its nearest training row. Distances are ``separations``."""
    predicted = np.sort(predicted)
    # Beyond the farthest prediction no row drops a neighbour.
    ladder = Ladder(space, groups, top=min(predicted[-1], np.nextafter(phi, np.inf)))
    walk, margin = _Walk(predicted, ladder.limits(min_train), ladder.top), _FIRST_MARGIN
    while (start := walk.leap()) < walk.top:
        rungs = ladder.around(walk.active, start, predicted, walk.limit, margin)
        walk.follow(rungs)
        if walk.leap() < rungs.last:  # it ran out of distances before the memory did
            margin *= 4
    rest = np.flatnonzero(walk.active)
    walk.radius[rest] = ladder.next_from(rest, walk.floor)
    return walk.radius


class _Walk:
    """Which rows have settled, and how far the others have come."""

    def __init__(self, predicted: Array, limit: Array, top: float) -> None:
        n = len(limit)
        self.limit, self.top, self.predicted = limit, top, predicted.tolist()
        self.radius, self.active = np.empty(n), np.ones(n, dtype=bool)
        self.settled, self.floor = 0, 0.0
        self._by_limit = np.argsort(-limit, kind="stable").tolist()
        shares, settled_shares = (
            np.arange(len(predicted) + 1) / len(predicted),
            np.arange(n + 1) / n,
        )
        # For each number of settled rows, the distance that calls for one more; and for each
        # number of predictions passed, how many rows should have settled.
        self._called_for = predicted[shares.searchsorted(settled_shares[:-1], "right") - 1].tolist()
        self._due = settled_shares.searchsorted(shares).tolist()

    def leap(self) -> float:
        """Pass every distance at which all rows would drop their neighbour."""
        if self.settled == len(self.active):
            return np.inf
        while not self.active[self._by_limit[-1]]:
            self._by_limit.pop()
        next_event = min(self._called_for[self.settled], self.limit[self._by_limit[-1]], self.top)
        self.floor = max(self.floor, next_event)
        return self.floor

    def follow(self, rungs: Rungs) -> None:
        """Settle rows until the end, or until a distance is needed that ``rungs`` lacks."""
        distance, row, active = rungs.distance.data, rungs.row.data, self.active.data
        while (start := self.leap()) < self.top:
            at = self._first_active(rungs.row, bisect_left(distance, start))
            reached = distance[at] if at < len(row) else self.top
            if not rungs.complete_between(start, reached):
                return
            if at == len(row):
                self.top = start
                return
            end = bisect_right(distance, reached, at)
            if end - at < 32:  # NumPy's overhead would be most of the walk
                tied = sorted({other for other in row[at:end] if active[other]})
            else:
                rows = rungs.row[at:end]
                tied = np.unique(rows[self.active[rows]]).tolist()
            self._decide(tied, reached)

    def _first_active(self, rows: Array, at: int) -> int:
        width = 64
        while at < len(rows) and not self.active[rows[at]]:
            ahead = self.active.take(rows[at : at + width])
            at, width = at + (int(ahead.argmax()) or len(ahead)), 4 * width
        return at

    def _decide(self, tied: list[int], distance: float) -> None:
        """Rows drop the neighbour in turn until one may not. It settles, and so do the rest."""
        due = self._due[bisect_right(self.predicted, distance)]
        dropping = max(self.settled + len(tied) - due, 0)
        if self.limit[self._by_limit[-1]] <= distance:
            dropping = min(dropping, int((self.limit[tied] <= distance).argmax()))
        for row in tied[dropping:]:
            self.radius[row], self.active[row] = distance, False
            self.settled += 1
        self.floor = math.nextafter(distance, math.inf)
