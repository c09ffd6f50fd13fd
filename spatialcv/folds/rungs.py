"""The distances between rows that NNDM's walk needs, without holding all of them.

The walk leaps from one prediction distance to the next, and looks only at the few distances
between rows that follow each. A sample says how wide those stretches must be.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatialcv._common import Array, Mask, chunks, first_rows, joint_codes, sample_positions
from spatialcv.geo.points.proximity import separations
from spatialcv.geo.space import Space

_MOST_RUNGS = 8_000_000  # held at once, at about 30 bytes each while they are sorted
_SAMPLED_ROWS = 96  # enough to place the bins, which affect speed alone
_BINS_PER_ROW = 64  # so that few distances share a bin and need a search
_DISTANCES_AT_ONCE = 1 << 17  # a megabyte, which stays in the cache


@dataclass(frozen=True)
class Rungs:
    """In rising order, every distance from a row that falls in a wanted bin."""

    distance: Array
    row: Array
    bins_per_unit: float
    #: For each bin, the first one from there on that was not wanted.
    next_gap: Array
    #: The distance at which memory ran out, if it did.
    last: float

    def complete_between(self, start: float, stop: float) -> bool:
        return self.next_gap[int(start * self.bins_per_unit)] > int(stop * self.bins_per_unit)


@dataclass(frozen=True, eq=False)
class Ladder:
    """The distances below ``top`` from each row to the rows that it could train on."""

    space: Space
    groups: Array | None
    top: float

    def _blocks(self, rows: Array, limit: float) -> Iterator[tuple[Array, Array]]:
        for part in chunks(len(rows), max(_DISTANCES_AT_ONCE // len(self.space), 1)):
            some = rows[part]
            distance = separations(self.space, some, limit)
            if self.groups is None:
                distance[np.arange(len(some)), some] = np.inf
            else:
                distance[self.groups[some, None] == self.groups] = np.inf
            yield some, distance

    def limits(self, min_train: float) -> Array:
        """The distance at which each row's training set becomes too small to shrink."""
        space, n = self.space, len(self.space)
        too_few = int(np.count_nonzero(np.arange(n) / n <= min_train)) - 1
        own = (
            np.ones(n, dtype=int) if self.groups is None else np.bincount(self.groups)[self.groups]
        )
        spare, reach = (n - own - too_few).clip(0), self.top + 2 * space.extents.reach.max()
        in_reach = space.tree.query_ball_point(space.embedded, reach * 1.001, return_length=True)
        limit = np.full(n, np.inf)
        for rows, distances in self._blocks(np.flatnonzero(in_reach >= spare), self.top):
            for row, distance in zip(rows, distances, strict=True):
                last_dropped = -1.0
                if spare[row]:
                    distance.partition(spare[row] - 1)
                    last_dropped = distance[spare[row] - 1]
                kept = distance[spare[row] :]
                limit[row] = kept.min(initial=np.inf)
                if limit[row] == last_dropped:  # a tie goes as a whole
                    limit[row] = kept[kept > last_dropped].min(initial=np.inf)
        return limit

    def next_from(self, rows: Array, floor: float) -> Array:
        """Each row's first distance of at least ``floor``, even if that is beyond ``top``."""
        first = np.full(len(self.space), np.inf)
        # Shapes are costly to measure, so far ones wait until the near ones have given no answer.
        near = [] if self.space.shapes is None else [floor + 2 * self.space.extents.reach.mean()]
        for limit in (*near, np.inf):
            for some, distance in self._blocks(rows[np.isinf(first[rows])], limit):
                first[some] = np.where(distance < floor, np.inf, distance).min(axis=1)
        return first[rows]

    @cached_property
    def _distinct(self) -> Array | slice:
        """Rows at one place, in one group, are all the same rung. Two stand for them."""
        site = self.space.sites[1]
        alike = site if self.groups is None else joint_codes(site, self.groups)
        if 2 * alike.max() > len(alike):
            return slice(None)
        return np.union1d(first_rows(alike), len(alike) - 1 - first_rows(alike[::-1]))

    def _below_top(self, rows: Array, start: float) -> Iterator[tuple[Array, Array, Mask]]:
        for some, distance in self._blocks(rows, self.top):
            distance = distance[:, self._distinct]
            yield some, distance, (distance < self.top) & (distance >= start)

    def around(
        self, active: Mask, start: float, predicted: Array, limit: Array, margin: float
    ) -> Rungs:
        """The active rows' distances at the limits, and after ``start`` and each prediction."""
        rows, n_bins = np.flatnonzero(active), _BINS_PER_ROW * len(active)
        scale = n_bins / max(self.top, 1e-100)
        sampled = rows[sample_positions(len(rows), min(_SAMPLED_ROWS, len(rows) // 16 + 1))]
        sample = np.sort(
            np.concatenate([d[near] for _, d, near in self._below_top(sampled, start)])
        )

        leaps = np.r_[start, predicted[(predicted > start) & (predicted < self.top)]]
        ends = self._ends(leaps, sample, predicted, margin * len(sampled))
        edges = np.zeros(n_bins + 3, dtype=np.int32)
        np.add.at(edges, (leaps * scale).astype(np.intp), 1)
        np.add.at(edges, (ends * scale).astype(np.intp) + 1, -1)
        wanted = edges.cumsum() > 0
        wanted[(limit[active & (limit < self.top)] * scale).astype(np.intp)] = True

        expected = sample[wanted[(sample * scale).astype(np.intp)]]
        affordable = _MOST_RUNGS * len(sampled) // len(rows)
        last = max(expected[affordable], ends[0]) if affordable < len(expected) else self.top
        wanted[int(last * scale) + 1 :] = False

        found_rows, found = [], []
        for some, distance, near in self._below_top(rows, start):
            flat = np.flatnonzero(near)
            values = distance.take(flat)
            kept = np.flatnonzero(wanted.take((values * scale).astype(np.intp)))
            found_rows.append(some[flat[kept] // distance.shape[1]].astype(np.int32))
            found.append(values[kept])
        order = np.argsort(distance := np.concatenate(found))
        gaps = np.where(wanted, len(wanted), np.arange(len(wanted)))
        next_gap = np.minimum.accumulate(gaps[::-1])[::-1]
        return Rungs(distance[order], np.concatenate(found_rows)[order], scale, next_gap, last)

    def _ends(self, leaps: Array, sample: Array, predicted: Array, plenty: float) -> Array:
        """Where the stretch after each leap should hold enough distances from unsettled rows."""
        n, m = len(self.space), len(predicted)
        unsettled = n * (1 - predicted.searchsorted(leaps) / m)
        steps = np.ceil(plenty * (n / m + 1) / unsettled) + 3
        # Stretches that overlap share their distances, so each starts where the last one ends.
        before = steps.cumsum() - steps
        ends = np.maximum.accumulate(sample.searchsorted(leaps) - before) + before + steps
        return np.r_[sample, self.top][np.minimum(ends, len(sample)).astype(np.intp)]
