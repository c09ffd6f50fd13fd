"""Folds that train only on the past.

An integer size counts rows and a duration counts time. Without timestamps, the rows are taken
to be in order. With them, an instant is never divided.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg
from spatialcv.folds.exclusions import PastOnly
from spatialcv.folds.plan import Plan
from spatialcv.folds.timeline import Marks, Timeline
from spatialcv.rows.durations import Months, Size, read_size
from spatialcv.rows.samples import Samples
from spatialcv.splitters.base import Splitter
from spatialcv.typing import Columns, Duration

MAX_WINDOWS = 10_000_000


@dataclass(eq=False, repr=False)
class TemporalSplitter(Splitter):
    """A splitter that reads timestamps."""

    _: KW_ONLY
    timestamps: Columns | None = None

    def needs(self) -> set[str]:
        return {"timestamps"}


def gap_note(name: str, written: Any) -> dict[str, str]:
    if not written:
        return {}
    size = read_size(name, written) if isinstance(written, pd.offsets.BaseOffset) else written
    return {name: f"{size} rows" if isinstance(size, int) else str(size)}


def _forward_plan(
    line: Timeline,
    starts: Array,
    stops: Array,
    gap: Any,
    window: Size | None,
    origins: Marks | None = None,
) -> Plan:
    """Test from the sorted rows ``starts`` up to ``stops``, and train on what came before."""
    size = line.size("gap", gap)
    closes = line.gap_before(starts, size)
    opens = np.zeros_like(starts)
    if window is not None:
        ends, gap_in_rows = closes, isinstance(size, int) and size > 0
        # Months count back from the forecast's origin, even if the days after it have no rows.
        if origins is not None and isinstance(window, Months) and not gap_in_rows:
            ends = line.move(origins, size, -1) if size else origins
        opens = line.ceil(line.move(ends, window, -1, by_clock=True).row)
    past = PastOnly(line.spans(opens, closes.row))
    return Plan(line.spans(starts, stops), (past,), gap_note("gap", gap))


@dataclass(eq=False, repr=False)
class TimeSeriesSplit(TemporalSplitter):
    """Test on successive stretches of time, each after all of its training rows.

    Without timestamps, the folds equal those of scikit-learn's ``TimeSeriesSplit``.

    Args:
        n_splits: The number of folds.
        gap: Rows, or a duration such as ``"7D"``, left out before each test stretch.
        test_size: The length of a test stretch. By default, an equal share of the rows.
        max_train_size: Train on no more than this much of the latest past.
        timestamps: Times, a column name, or the names of a date and a time.

    Raises:
        ValueError: When splitting, if a fold is left with no training rows.

    References:
        Tashman (2000), doi:10.1016/S0169-2070(00)00065-0.

    Examples:
        >>> years = [2021, 2019, 2020, 2019]
        >>> [(a.tolist(), b.tolist()) for a, b in TimeSeriesSplit(2).split(years, timestamps=years)]
        [([1, 3], [2]), ([1, 2, 3], [0])]
    """

    n_splits: int = 5
    gap: Duration = 0
    test_size: Duration | None = None
    max_train_size: Duration | None = None

    def plan(self, samples: Samples) -> Plan:
        line, n = Timeline(samples.timeline), samples.n
        size: Size = n // (self.n_splits + 1)
        if self.test_size is not None:
            size = line.size("test_size", self.test_size, 1)
        back = np.arange(-self.n_splits, 0)
        if isinstance(size, int):
            starts = n + back * size
        else:
            last = line.at(np.full(self.n_splits, n))
            if isinstance(size, Months):
                before = line.months_on(last.tick, size, back, month_end=True)
            else:
                before = line.move(last, size, back, by_clock=True).tick
            starts = line.times.ordered.searchsorted(before, "right")
        if starts[0] <= 0:
            raise ValueError(
                f"{self.n_splits} test stretches of {size} leave none of the {n:,} rows to train "
                f"on. Lower {arg('n_splits')} or {arg('test_size')}."
            )
        if isinstance(size, int):
            starts = line.cuts(starts, self.n_splits)
        window = None
        if self.max_train_size is not None:
            window = line.size("max_train_size", self.max_train_size, 1)
        return _forward_plan(line, starts, np.r_[starts[1:], n], self.gap, window)


@dataclass(eq=False, repr=False)
class PurgedGroupTimeSeriesSplit(TemporalSplitter):
    """``TimeSeriesSplit`` that also drops from training every group that is being tested.

    It scores a forecast for new patients or stations, and not for known ones.

    Args:
        n_splits: The number of folds.
        purge_gap: Rows, or a duration, left out before each test stretch.
        timestamps: Times, a column name, or the names of a date and a time.
        groups: Labels or a column name. No group is on both sides of a split.

    Raises:
        ValueError: When splitting, if a fold is left with no training rows.

    References:
        López de Prado (2018), Advances in Financial Machine Learning.

    Examples:
        >>> patient = ["a", "b", "c", "d", "a", "e"]
        >>> PurgedGroupTimeSeriesSplit(2).make_folds(patient, groups=patient)[1][0].tolist()
        [1, 2, 3]
    """

    n_splits: int = 5
    purge_gap: Duration = 0
    _: KW_ONLY
    groups: Columns | None = None

    def needs(self) -> set[str]:
        return {"timestamps", "groups"}

    def plan(self, samples: Samples) -> Plan:
        samples.need("groups", self)
        Timeline(samples.timeline).size("purge_gap", self.purge_gap)
        return TimeSeriesSplit(self.n_splits, gap=self.purge_gap).plan(samples)


class _Windows(TemporalSplitter):
    step_size: Duration
    forecast_horizon: Duration
    gap: Duration

    def _window_plan(self, samples: Samples, name: str, rolling: bool) -> Plan:
        line, n = Timeline(samples.timeline), samples.n
        training = line.size(name, getattr(self, name), 1)
        step = line.size("step_size", self.step_size, 1)
        horizon = line.size("forecast_horizon", self.forecast_horizon, 1)
        gap = line.size("gap", self.gap)

        first = line.move(line.at(np.zeros(1, dtype=np.intp)), training, by_clock=True)
        if gap:
            first = line.move(first._replace(row=line.ceil(first.row)), gap)
        origins = self._origins(line, first, step)
        ends = line.move(origins, horizon, by_clock=True)
        if isinstance(step, Months) and isinstance(horizon, Months):
            # From 28 February, a month would not reach the next origin on 31 March.
            ends = line.move(
                first, Months(1), np.arange(len(ends.row)) * step.count + horizon.count
            )
        starts, stops = line.ceil(origins.row), line.ceil(ends.row)
        if isinstance(horizon, int):
            complete, stops = ends.row <= n, np.maximum(stops, line.ceil(starts + 1))
        else:
            # The last instant stands for the time until the next would have come.
            spacings = np.diff(line.at(line.boundaries[:-1]).tick)
            spacing = np.median(spacings) if len(spacings) else 0
            complete = ends.tick - line.times.ordered[-1] <= 1.1 * spacing
        # Windows without rows are no folds, and steps within one instant give one fold.
        usable = np.flatnonzero(complete & (starts < stops))
        usable = usable[np.unique(starts[usable], return_index=True)[1]]
        if not len(usable):
            raise ValueError(
                f"{arg(name, getattr(self, name))}, {arg('gap', self.gap)} and "
                f"{arg('forecast_horizon', self.forecast_horizon)} do not fit in these {n:,} rows. "
                "Shorten one of them."
            )
        return _forward_plan(
            line,
            starts[usable],
            stops[usable],
            self.gap,
            training if rolling else None,
            Marks(origins.row[usable], origins.tick[usable]),
        )

    @staticmethod
    def _origins(line: Timeline, first: Marks, step: Size) -> Marks:
        if not isinstance(step, int):
            least = pd.Timedelta(days=28 * step.count) if isinstance(step, Months) else step
            count = (line.times.ordered[-1] - first.tick[0]) // max(line.times.ticks_in(least), 1)
        else:
            count = (len(line) - first.row[0]) // step
        if count > MAX_WINDOWS:
            raise ValueError(
                f"{arg('step_size')} makes {count:,} windows, over the limit of {MAX_WINDOWS:,}. "
                "Raise it."
            )
        return line.move(first, step, np.arange(max(count, 0) + 2), by_clock=True)

    def for_tuning(self) -> Splitter:
        # The first training set is exactly one window long, so no window fits inside it.
        return TimeSeriesSplit(3, gap=self.gap, timestamps=self.timestamps)


@dataclass(eq=False, repr=False)
class ExpandingWindowCV(_Windows):
    """Forecast again and again, each time training on everything so far.

    It replays how a model that is refitted as data arrives would have done.

    Args:
        initial_train_size: The length of the first training set: rows or a duration.
        step_size: How far the forecast's origin moves each time.
        forecast_horizon: The length of each test stretch. An unfinished last one is left out.
        gap: What is left out between training and test.
        timestamps: Times, a column name, or the names of a date and a time.

    Raises:
        ValueError: When splitting, if no window fits in the rows.

    References:
        Tashman (2000), doi:10.1016/S0169-2070(00)00065-0.

    Examples:
        >>> [(a.tolist(), b.tolist()) for a, b in ExpandingWindowCV(2).split(range(4))]
        [([0, 1], [2]), ([0, 1, 2], [3])]
    """

    initial_train_size: Duration
    step_size: Duration = 1
    forecast_horizon: Duration = 1
    gap: Duration = 0

    def plan(self, samples: Samples) -> Plan:
        return self._window_plan(samples, "initial_train_size", rolling=False)


@dataclass(eq=False, repr=False)
class RollingWindowCV(_Windows):
    """``ExpandingWindowCV`` that trains only on the latest ``window_size``.

    Use it when the process drifts, so that old rows mislead.

    Args:
        window_size: The length of each training set: rows, or a duration such as ``"1 year"``.
        step_size: How far the forecast's origin moves each time.
        forecast_horizon: The length of each test stretch. An unfinished last one is left out.
        gap: Rows, or a duration, left out between training and test.
        timestamps: Times, a column name, or the names of a date and a time.

    Raises:
        ValueError: When splitting, if no window fits in the rows.

    References:
        Tashman (2000), doi:10.1016/S0169-2070(00)00065-0.

    Examples:
        >>> [(a.tolist(), b.tolist()) for a, b in RollingWindowCV(2).split(range(4))]
        [([0, 1], [2]), ([1, 2], [3])]
    """

    window_size: Duration
    step_size: Duration = 1
    forecast_horizon: Duration = 1
    gap: Duration = 0

    def plan(self, samples: Samples) -> Plan:
        return self._window_plan(samples, "window_size", rolling=True)
