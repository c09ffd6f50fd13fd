"""Folds that hold out stretches of time and train on both sides of them."""

import itertools
import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, check_choice, check_count, in_python
from spatialcv.folds.assignment import require_units
from spatialcv.folds.exclusions import Purge
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import MAX_COMBINATIONS, Spans
from spatialcv.folds.timeline import Timeline
from spatialcv.rows.durations import Size
from spatialcv.rows.samples import Samples
from spatialcv.splitters.forward import TemporalSplitter, gap_note
from spatialcv.typing import Columns, Duration

_PERIODS = {"year": "Y", "season": "Q-NOV", "month": "M", "week": "W"}


def _purged(line: Timeline, tests: Spans, gap: Size, embargo: Size = 0) -> Spans:
    """Stretches that cover all rows, widened to their last outcome, the gap and the embargo."""
    times, last = line.times, tests.last
    if times.ends is not None:
        last = last.astype(np.result_type(last, times.ends))
        np.maximum.at(last[:, 0], tests.last[:, 0].searchsorted(times.ticks), times.ends)
    first = line.gap_before(times.ordered.searchsorted(tests.first), gap).tick
    return Spans(first, line.gap_after(line.gap_after(last, gap), embargo))


class _PurgedBlocks(TemporalSplitter):
    n_splits: int
    purge_gap: Duration
    embargo_size: Duration | float

    def needs(self) -> set[str]:
        return {"timestamps", "end_times"}

    def _block_plan(self, samples: Samples, chosen: Array) -> Plan:
        """Cut time into ``n_splits`` blocks; each row of ``chosen`` lists one fold's."""
        line, n, k = Timeline(samples.timeline), samples.n, self.n_splits
        sizes = n // k + (np.arange(k) < n % k)
        edges = np.r_[0, line.cuts(sizes.cumsum()[:-1], k), n]
        blocks = line.spans(edges[:-1], edges[1:])
        embargo = self.embargo_size
        if isinstance(embargo, float) and 0 <= embargo < 1:
            embargo = math.ceil(round(embargo * n, 6))
        gap = line.size("purge_gap", self.purge_gap)
        wide = _purged(line, blocks, gap, line.size("embargo_size", embargo))
        tests, purge = (Spans(s.first[chosen, 0], s.last[chosen, 0]) for s in (blocks, wide))
        notes = gap_note("gap", self.purge_gap) | gap_note("embargo", embargo)
        return Plan(tests, (Purge(purge),), notes)


@dataclass(eq=False, repr=False)
class PurgedKFoldCV(_PurgedBlocks):
    """K-fold over blocks of time, with the rows next to the test block dropped.

    It trains on later blocks too, so it scores filling in a period, not forecasting one.

    Args:
        n_splits: The number of blocks.
        purge_gap: Rows, or a duration, dropped on each side of the test block.
        embargo_size: More to drop after it: rows, a duration, or a share of the rows.
        timestamps: Times, a column name, or the names of a date and a time.
        end_times: Used when the call gives none. No training row's interval, from its timestamp to
            its end time, touches a test row's.

    Raises:
        ValueError: When splitting, if a fold is left with no training rows.

    References:
        López de Prado (2018), Advances in Financial Machine Learning.

    Examples:
        >>> train, test = PurgedKFoldCV(3, purge_gap=1).make_folds(range(6))[1]
        >>> train.tolist(), test.tolist()
        ([0, 5], [2, 3])
    """

    n_splits: int = 5
    purge_gap: Duration = 0
    embargo_size: Duration | float = 0
    _: KW_ONLY
    end_times: Columns | None = None

    def plan(self, samples: Samples) -> Plan:
        return self._block_plan(samples, np.arange(self.n_splits)[:, None])


@dataclass(eq=False, repr=False)
class CombinatorialPurgedCV(_PurgedBlocks):
    """``PurgedKFoldCV`` that tests every choice of ``n_test_splits`` of the blocks.

    Each block is then tested under several training sets, which steadies the score.

    Args:
        n_splits: The number of blocks of time.
        n_test_splits: How many of the blocks each fold tests.
        purge_gap: Rows, or a duration, dropped on each side of a test block.
        embargo_size: More to drop after it: rows, a duration, or a share of the rows.
        timestamps: Times, a column name, or the names of a date and a time.
        end_times: When each row's outcome ends, as times or a column name.

    Raises:
        ValueError: When splitting, beyond 100,000 folds.

    References:
        López de Prado (2018), Advances in Financial Machine Learning.

    Examples:
        >>> len(CombinatorialPurgedCV(5, 2).make_folds(range(20)))
        10
    """

    n_splits: int = 5
    n_test_splits: int = 2
    purge_gap: Duration = 0
    embargo_size: Duration | float = 0
    _: KW_ONLY
    end_times: Columns | None = None

    def fixed_count(self) -> int:
        return math.comb(self.n_splits, self.n_test_splits)

    def plan(self, samples: Samples) -> Plan:
        if check_count("n_test_splits", self.n_test_splits, 1) >= self.n_splits:
            raise ValueError(
                f"{arg('n_test_splits')} must be under {arg('n_splits', self.n_splits)}; got "
                f"{self.n_test_splits}."
            )
        if self.fixed_count() > MAX_COMBINATIONS:
            raise ValueError(
                f"That is {self.fixed_count():,} folds, and the limit is {MAX_COMBINATIONS:,}. "
                f"Lower {arg('n_splits')} or {arg('n_test_splits')}."
            )
        choices = itertools.combinations(range(self.n_splits), self.n_test_splits)
        return self._block_plan(samples, np.array(list(choices)))


@dataclass(eq=False, repr=False)
class LeavePeriodOut(TemporalSplitter):
    """Test each calendar period in turn, and train on those before and after it.

    It shows whether a model holds in a year or a season that it has not met.

    Args:
        period: By the local clock. Weeks start on Monday. Seasons start in December, March, June
            and September. January 2020 and January 2021 are two periods.
        gap: Rows, or a duration, dropped on each side of the test rows.
        timestamps: Times, a column name, or the names of a date and a time.

    Raises:
        ValueError: When splitting, if the timestamps are no dates or years.

    References:
        Roberts et al. (2017), doi:10.1111/ecog.02881.

    Examples:
        >>> days = ["2020-12-31", "2021-01-01", "2021-07-01"]
        >>> [test.tolist() for _, test in LeavePeriodOut("year").split(days, timestamps=days)]
        [[0], [1, 2]]
    """

    period: Literal["year", "season", "month", "week"] = "year"
    gap: Duration = 0

    def plan(self, samples: Samples) -> Plan:
        check_choice("period", self.period, _PERIODS)
        line = Timeline(samples.need("timestamps", self))
        if line.times.wall is None:
            raise ValueError(
                f"Periods need dates or years as {arg('timestamps')}. For numbered periods, use "
                f"{in_python('LeaveOneGroupOut', '--method leave-one-group-out')}."
            )
        instants = line.boundaries[:-1]
        periods = pd.DatetimeIndex(line.times.shown(line.at(instants).tick)).to_period(
            _PERIODS[self.period]
        )
        starts = instants[np.unique(np.maximum.accumulate(periods.asi8), return_index=True)[1]]
        require_units(len(starts), 2, self.period, "use a shorter period")
        tests = line.spans(starts, np.r_[starts[1:], samples.n])
        purge = Purge(_purged(line, tests, line.size("gap", self.gap)))
        return Plan(tests, (purge,), gap_note("gap", self.gap))
