"""Step along sorted rows by counts or durations, without dividing an instant."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg
from spatialcv.folds.assignment import require_units
from spatialcv.folds.testsets import Spans
from spatialcv.rows.durations import Months, Size, read_size
from spatialcv.rows.times import Times


class Marks(NamedTuple):
    """Points on the timeline: the rows that come before each, and its time."""

    row: Array
    tick: Array


@dataclass(frozen=True)
class Timeline:
    times: Times

    def __len__(self) -> int:
        return len(self.times.ticks)

    def size(self, name: str, written: Any, least: int = 0) -> Size:
        size = read_size(name, written, least)
        times = self.times
        if not isinstance(size, int) and times.unit is None:
            raise ValueError(
                f"{arg(name, written)} is a duration, which needs {arg('timestamps=')} that are "
                f"dates or times. Pass those, or give {arg(name)} as an integer to count rows."
            )
        if isinstance(size, Months) and times.wall is None:
            raise ValueError(f"{arg(name, written)} needs dates. For elapsed times, give days.")
        if isinstance(size, pd.Timedelta) and times.could_count_days(size):
            raise ValueError(
                f"{arg(name, written)} is ambiguous, as {arg('timestamps')} has whole numbers that "
                f"could be years or count days. Give dates, or {arg(name)} as years ('1 year')."
            )
        return size

    @cached_property
    def boundaries(self) -> Array:
        """The positions at which a new instant starts, and the end."""
        ordered = self.times.ordered
        return np.r_[0, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(ordered)]

    def ceil(self, rows: Array) -> Array:
        return self.boundaries[self.boundaries.searchsorted(rows.clip(0, len(self)))]

    def floor(self, rows: Array) -> Array:
        return self.boundaries[self.boundaries.searchsorted(rows.clip(0), "right") - 1]

    def cuts(self, rows: Array, n_folds: int) -> Array:
        """The boundaries nearest to inner cuts at ``rows``, with an instant in every piece."""
        edges, pieces = self.boundaries, len(rows) + 1
        spare = pieces - n_folds
        noun = "later timestamp" if spare else "distinct timestamp"
        require_units(len(edges) - 1 - spare, n_folds, noun)
        above = edges.searchsorted(rows.clip(1, len(self)))
        closest = above - (rows - edges[above - 1] < edges[above] - rows)
        order = np.arange(1, pieces)
        slack = np.maximum.accumulate((closest - order).clip(0, len(edges) - 1 - pieces))
        return edges[slack + order]

    def at(self, rows: Array) -> Marks:
        return Marks(rows, self.times.ordered[rows.clip(0, len(self) - 1)])

    def move(self, marks: Marks, size: Size, steps: Any = 1, *, by_clock: bool = False) -> Marks:
        """Go ``steps`` times ``size`` onward, or back. Rows counted may end within an instant.

        With ``by_clock``, whole days are days of the calendar, 23 or 25 hours long as may be.
        """
        if isinstance(size, int):
            rows = marks.row + steps * size
            return Marks(rows, self.at(self.ceil(rows)).tick)
        if isinstance(size, Months):
            tick = self.months_on(marks.tick, size, steps)
            return Marks(self.times.ordered.searchsorted(tick), tick)
        tick = marks.tick + steps * self.times.ticks_in(size)
        times = self.times
        if by_clock and times.wall is not None and times.wall is not times.ticks:
            if size % pd.Timedelta(days=1) == pd.Timedelta(0):
                tick = tick + self._utc_offset(marks.tick) - self._utc_offset(tick)
        return Marks(times.ordered.searchsorted(tick), tick)

    def months_on(self, ticks: Array, size: Months, steps: Any, month_end: bool = False) -> Array:
        """The same time of day, months later. With ``month_end``, a last day stays a last day."""
        unit = f"M8[{self.times.unit}]"
        clock = (ticks + self._utc_offset(ticks)).astype(unit)
        later = size.shift(clock, steps, month_end).astype(unit).view(np.int64)
        return later - self._utc_offset(later - self._utc_offset(later))

    def _utc_offset(self, ticks: Array) -> Array:
        if self.times.wall is self.times.ticks:
            return np.zeros_like(ticks)
        clock = self.times.clock_of
        nearest = clock.index.get_indexer(ticks.ravel(), method="nearest")
        return (clock.to_numpy() - clock.index.to_numpy())[nearest].reshape(ticks.shape)

    def spans(self, starts: Array, stops: Array) -> Spans:
        """The stretches from the rows ``starts`` up to the rows ``stops``."""
        ordered, shape = self.times.ordered, (len(starts), -1)
        empty = stops <= starts
        first = np.where(empty, ordered[-1], self.at(starts).tick)
        last = np.where(empty, ordered[0], self.at(stops - 1).tick)
        return Spans(first.reshape(shape), last.reshape(shape))

    def gap_before(self, starts: Array, gap: Size) -> Marks:
        """Where a gap opens that closes at the rows ``starts``."""
        marks = self.move(self.at(starts), gap, -1)
        return self.at(self.floor(marks.row)) if isinstance(gap, int) else marks

    def gap_after(self, ticks: Array, gap: Size) -> Array:
        """The last tick of a gap that opens just after ``ticks``."""
        if isinstance(gap, Months):
            return self.months_on(ticks, gap, 1, month_end=True)
        if isinstance(gap, pd.Timedelta):
            return ticks + self.times.ticks_in(gap)
        rows = self.times.ordered.searchsorted(ticks, "right") + gap
        return np.maximum(ticks, self.at(rows - 1).tick)
