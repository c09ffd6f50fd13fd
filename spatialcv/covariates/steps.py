"""The time steps of a cube, and which of them holds a row's time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg
from spatialcv.rows.times import Times

_DAY = np.timedelta64(1, "D")
_NO_TIME = np.timedelta64(0, "us")
#: The shortest that each period can be, and how xarray spells it.
_PERIODS = {"day": (_DAY, "1D"), "month": (28 * _DAY, "MS"), "year": (365 * _DAY, "YS")}


@dataclass(frozen=True, eq=False)
class Moments:
    """Rows' times, as a cube takes them."""

    #: In UTC; but dates are on the local calendar, whatever their zone.
    values: Array
    #: "day", "month" or "year" if each stands for a whole one, and None for instants.
    period: str | None = None

    @classmethod
    def of(cls, times: Times, as_given: Any = None) -> Self:
        """How the times were spelled, if that is known, says what their values may not."""
        if times.wall is None:
            raise ValueError(
                f"A cube's steps are dates, and {arg('timestamps')} holds plain numbers. Give "
                "dates."
            )
        local, universal = (
            ticks.view(f"M8[{times.unit}]").astype("M8[us]") for ticks in (times.wall, times.ticks)
        )
        period = _period(pd.unique(local), times.taken_as_years, as_given)
        return cls(universal if period is None else local, period)

    def take(self, rows: Any) -> "Moments":
        return Moments(self.values[rows], self.period)

    @property
    def stops(self) -> Array:
        """The last microsecond of each."""
        if self.period is None:
            return self.values
        following = self.values.astype(f"M8[{self.period[0].upper()}]") + 1
        return following.astype("M8[us]") - 1

    @property
    def noons(self) -> Array:
        """A date is placed at its noon, so that a day that starts at 06:00 is still that day."""
        return self.values + np.timedelta64(12 * (self.period is not None), "h")

    @property
    def last_noons(self) -> Array:
        return self.stops + 1 - (self.noons - self.values) if self.period else self.values


def _period(distinct: Array, are_years: bool, as_given: Any) -> str | None:
    if (distinct != distinct.astype("M8[D]")).any():
        return None
    first = None if as_given is None else np.ravel(pd.DataFrame(as_given).iloc[0])[-1]
    if isinstance(first, pd.Period):
        return {"D": "day", "W": "day", "M": "month", "Q": "month", "Y": "year"}.get(
            first.freqstr[0]
        )
    if isinstance(first, str) and ":" in first and len(distinct) == 1:  # one midnight, spelled out
        return None
    if are_years:
        return "year"
    if (distinct != distinct.astype("M8[M]")).any():
        return "day"
    names_no_day = isinstance(first, str) and len(first.strip()) <= len("2004-06")
    return "month" if names_no_day or len(distinct) > 2 else "day"


@dataclass(frozen=True, eq=False)
class Steps:
    """In order of time. Each holds the times from its start up to, but without, its end."""

    #: What the cube calls each.
    stamps: Array
    starts: Array
    ends: Array
    #: Where each is along the cube's own axis.
    positions: Array
    #: Whether the stamps are days apart, and nothing says which of the days between are whose.
    are_sparse: bool

    @classmethod
    def of(cls, stamps: Array, bounds: Array | None, source: str) -> Self:
        """Stamps that the ordinary calendar lacks, such as 30 February, are NaT."""
        positions = np.argsort(stamps)[: np.count_nonzero(~np.isnat(stamps))]
        stamps = stamps[positions]
        if (repeated := np.diff(stamps) == _NO_TIME).any():
            raise ValueError(
                f"{source} has the time {written(stamps[repeated.argmax()])} twice. Keep one of "
                "them, as with xarray's drop_duplicates."
            )
        if bounds is not None and not np.isnat(bounds := np.sort(bounds[positions])).any():
            starts, ends = bounds.T
            if (ends > starts).all():
                # Some give a period's last day as its end, and not the next one's first.
                is_inclusive = len(ends) > 1 and (starts[1:] - ends[:-1] == _DAY).all()
                is_long = (ends - starts > _DAY).all()
                return cls(
                    stamps, starts, ends + _DAY * (is_inclusive and is_long), positions, False
                )
        starts, ends, are_sparse = _periods_around(stamps)
        return cls(stamps, starts.astype("M8[us]"), ends.astype("M8[us]"), positions, are_sparse)

    def __len__(self) -> int:
        return len(self.stamps)

    @property
    def length(self) -> np.timedelta64:
        return np.median(self.ends - self.starts)

    def __str__(self) -> str:
        first, last = written(self.stamps[0]), written(self.stamps[-1])
        return (
            f"the one step {first}"
            if len(self) == 1
            else f"{len(self):,} steps, from {first} to {last}"
        )

    def suit(self, moments: Moments) -> bool:
        """Whether a step is long enough to stand for one of these moments."""
        return moments.period is None or bool(self.length >= _PERIODS[moments.period][0])

    def as_moments(self, steps: Array) -> Moments:
        """An instant within each of these steps, by their order in time."""
        stamps, starts, ends = self.stamps[steps], self.starts[steps], self.ends[steps]
        is_within = (starts < stamps) & (stamps < ends)
        return Moments(np.where(is_within, stamps, starts + (ends - starts) // 2))

    def first_from(self, moments: Moments) -> Array:
        """For each moment, the first step that is not over by then, in order of time."""
        are_days = self.length >= _DAY
        return self.ends.searchsorted(moments.noons if are_days else moments.values, "right")

    def stop_after(self, moments: Moments) -> Array:
        """For each moment, how many steps have begun by the end of it."""
        are_days = self.length >= _DAY
        return self.starts.searchsorted(moments.last_noons if are_days else moments.stops, "right")

    def holding(self, moments: Moments, band: str) -> Array:
        """For each moment, the position of its step along the cube's axis, or -1."""
        if moments.period is not None and not self.suit(moments):
            raise ValueError(
                f"The steps of {band!r} are shorter than the {moments.period}s that are asked for, "
                f"and the first step of a {moments.period} is not the {moments.period}. Average "
                "the cube first, as with xarray's "
                f"resample(time='{_PERIODS[moments.period][1]}').mean(), or give each row its "
                "exact time."
            )
        values = moments.noons
        step = self.starts.searchsorted(values, "right") - 1
        is_held = (step >= 0) & (values < self.ends[step])
        if self.are_sparse and (between := ~is_held & (step >= 0) & (step < len(self) - 1)).any():
            raise ValueError(
                f"{written(moments.values[between.argmax()])} falls between the steps of {band!r}, "
                "which do not say whether they begin or end their periods. Give the cube time "
                "bounds, or make it daily, as with xarray's resample(time='1D').ffill()."
            )
        return np.where(is_held, self.positions[step], -1)


def _periods_around(stamps: Array) -> tuple[Array, Array, bool]:
    """The hours, days, months or years that the stamps stand for, and whether that is in doubt."""
    gap = np.diff(stamps).min() if len(stamps) > 1 else _DAY
    days = stamps.astype("M8[D]")
    if len(np.unique(days)) < len(days):
        return stamps, stamps + gap, False
    for unit, shortest, longest in (("M", 28, 31), ("Y", 365, 366)):
        periods = stamps.astype(f"M8[{unit}]")
        if shortest * _DAY <= gap <= longest * _DAY and len(np.unique(periods)) == len(periods):
            return periods, periods + 1, False
    return days, days + 1, bool(gap >= 2 * _DAY)


def written(moment: np.datetime64) -> str:
    return str(pd.Timestamp(moment)).removesuffix(" 00:00:00")
