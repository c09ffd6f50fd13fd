"""Read timestamps and durations, however they are spelled."""

import datetime
import numbers
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, check_count, refuse_rows

_PLAIN_YEARS = (1500, 2500)
_UTC_OFFSET = r"(:\d\d(?:\.\d+)?(?:\s*[AP]M)?)\s*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"
_DAY_MONTH_YEAR = r"(?<![\d.:/-])(\d{1,2})[./ -](\d{1,2})[./ -](\d{4}|\d\d)\b(?!:)"
_NAMES_THE_MONTH = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|\d{4}[-/]\d\d?[-/]\d"
MONTH_YEAR = r"^(0[1-9]|1[0-2])[./-]((?:19|20)\d\d)$"
_DURATION = re.compile(r"\s*(\d+\.?\d*)\s*([a-z]+)\s*")


@dataclass(frozen=True, eq=False)
class Times:
    """When each row happened."""

    #: Counts of ``unit`` since 1970 in UTC, or plain numbers if ``unit`` is None.
    ticks: Array
    unit: str | None = None
    #: The same moments on the local clock, if they are dates.
    wall: Array | None = None
    #: When each row's outcome ends, if outcomes span an interval.
    ends: Array | None = None

    def take(self, rows: Array) -> "Times":
        wall, ends = (None if a is None else a[rows] for a in (self.wall, self.ends))
        return Times(self.ticks[rows], self.unit, wall, ends)

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.ticks)

    @cached_property
    def clock_of(self) -> pd.Series:
        """The local clock at each distinct tick, in order."""
        ticks, first = np.unique(self.ticks, return_index=True)
        return pd.Series(ticks if self.wall is None else self.wall[first], ticks)

    def shown(self, ticks: Array) -> Array:
        """Ticks of rows as a person would read them: local dates, or the plain numbers."""
        if self.wall is None:
            return ticks if self.unit is None else ticks.astype(f"m8[{self.unit}]")
        local = ticks if self.wall is self.ticks else self.clock_of[ticks].to_numpy()
        return local.astype(f"M8[{self.unit}]")

    def ticks_in(self, duration: pd.Timedelta) -> int:
        return int(duration // pd.Timedelta(1, self.unit))


def read_times(starts: pd.Series, ends: pd.Series | None = None) -> Times:
    """Check and convert timestamps, and the end times that go with them."""
    start = _read("timestamps", starts)
    if ends is None:
        return start
    end = _read("end_times", ends)
    if pd.api.types.is_numeric_dtype(starts) and pd.api.types.is_numeric_dtype(ends):
        if start.unit != end.unit:  # only one of the two looked like years
            start, end = Times(starts.to_numpy(float)), Times(ends.to_numpy(float))
    elif (start.unit is None, start.wall is start.ticks) != (
        end.unit is None,
        end.wall is end.ticks,
    ):
        raise ValueError(
            f"timestamps and {arg('end_times')} must be of one kind: both numbers, both dates with "
            "a "
            "time zone, or both dates without."
        )
    ticks = end.ticks
    if start.unit != end.unit:
        ticks = ticks.view(f"M8[{end.unit}]").astype(f"M8[{start.unit}]").view(np.int64)
    refuse_rows(
        ticks < start.ticks, f"{arg('end_times')} is before timestamps", "Correct those rows."
    )
    return replace(start, ends=ticks)


def _read(name: str, values: pd.Series) -> Times:
    missing = values.isna().to_numpy()
    if values.dtype.kind == "f":
        missing = missing | np.isinf(values.to_numpy(float, na_value=0))
    refuse_rows(missing, f"{name} is missing or infinite", "Fill in or drop those rows.")
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.end_time.dt.floor("us") if name == "end_times" else values.dt.start_time
    if values.dtype.kind in "mM":
        return _from_index(pd.Index(values))
    if values.dtype.kind in "iuf":
        ticks = values.to_numpy(np.float64 if values.dtype.kind == "f" else np.int64, copy=True)
        if (
            _PLAIN_YEARS[0] <= ticks.min() <= ticks.max() <= _PLAIN_YEARS[1]
            and not (ticks % 1).any()
        ):
            return _from_index(pd.Index((ticks.astype(np.int64) - 1970).astype("M8[Y]")))
        if _PLAIN_YEARS[0] <= ticks.min() // 10_000 <= ticks.max() // 10_000 <= _PLAIN_YEARS[1]:
            dates = pd.to_datetime(
                ticks.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce"
            )
            if dates.notna().all() and not (ticks % 1).any():
                return _from_index(dates)
        return Times(ticks)
    code, distinct = pd.factorize(values)
    objects = pd.Series(list(distinct)).infer_objects()
    if objects.dtype.kind in "mMiuf" or isinstance(objects.dtype, pd.PeriodDtype):
        return _spread(_read(name, objects), code)
    return _spread(_from_text(name, objects.astype(str).astype(object).str.strip(), code), code)


def _spread(distinct: Times, code: Array) -> Times:
    times = distinct.take(code)
    return replace(times, wall=times.ticks) if distinct.wall is distinct.ticks else times


def _from_index(index: pd.Index) -> Times:
    index = index if index.unit == "ns" else index.as_unit("us")
    ticks = index.asi8.copy()
    if isinstance(index, pd.TimedeltaIndex):
        return Times(ticks, index.unit)
    return Times(ticks, index.unit, ticks if index.tz is None else index.tz_localize(None).asi8)


def _from_text(name: str, text: pd.Series, code: Array) -> Times:
    """Parse the distinct spellings in ``text``; ``code`` gives each row's."""
    if text.str.fullmatch(MONTH_YEAR).all():
        text = text.str.replace(MONTH_YEAR, r"\2-\1", regex=True)
    if text.str.fullmatch(r"-?\d+(\.\d+)?").all():
        return _read(name, pd.to_numeric(text))
    iso = _as_iso(name, text)
    on_the_clock = iso.str.replace(_UTC_OFFSET, r"\1", regex=True)
    has_offset = on_the_clock != iso
    moments = _parse(iso)
    cure = "Write dates as 2021-03-31, or convert them with pandas.to_datetime."
    unread = moments.isna().to_numpy()
    if unread.any():
        refuse_rows(unread[code], f"{name} is not a date, such as {text[unread].iloc[0]!r},", cure)
    if not has_offset.any():
        return _from_index(pd.Index(moments).tz_localize(None))
    refuse_rows(~has_offset.to_numpy()[code], f"{name} lacks the time zone that others have", cure)
    local = _parse(on_the_clock)
    return replace(_from_index(pd.Index(moments)), wall=pd.Index(local).asi8)


def _parse(iso: pd.Series) -> pd.Series:
    moments = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    # A full year, and the month by name or after it, leave no doubt about the order of the parts.
    worded = moments.isna() & iso.str.contains(_NAMES_THE_MONTH) & iso.str.contains(r"\d{4}")
    if worded.any():
        loose = pd.to_datetime(iso.where(worded), format="mixed", utc=True, errors="coerce")
        moments = moments.dt.as_unit("us").fillna(loose.dt.as_unit("us"))
    return moments.dt.as_unit("us")


def _as_iso(name: str, text: pd.Series) -> pd.Series:
    """Respell weeks, quarters, and dates whose day and month can be told apart."""

    def monday(week: re.Match[str]) -> str:
        return str(datetime.date.fromisocalendar(int(week[1]), int(week[2]), int(week[3] or 1)))

    text = text.str.replace(r"^(\d{4})-?W(\d\d)(?:-?([1-7]))?$", monday, regex=True)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", r"\1", regex=True)
    text = text.str.replace(
        r"^(\d{4})[- ]?Q([1-4])$", lambda q: f"{q[1]}-{3 * int(q[2]) - 2:02}", regex=True
    )
    parts = text.str.extract(_DAY_MONTH_YEAR).dropna()
    if parts.empty:
        return text
    first, second = parts[0].astype(int), parts[1].astype(int)
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first == month_first or (parts[2].str.len() < 4).any():
        raise ValueError(
            f"{name} has dates such as {text[parts.index[0]]!r} that could be day-first or "
            "month-first, or lack the century. Write them as 2021-03-31, or convert them "
            "with pandas.to_datetime(..., format='%d/%m/%Y')."
        )

    def year_first(date: re.Match[str]) -> str:
        day, month = (date[1], date[2]) if day_first else (date[2], date[1])
        return f"{date[3]}-{month:0>2}-{day:0>2}"

    return text.str.replace(_DAY_MONTH_YEAR, year_first, regex=True)


def read_size(name: str, written: Any, least: int = 0) -> int | pd.Timedelta:
    """A count of rows, or a duration."""
    if isinstance(written, numbers.Number) and not isinstance(written, np.timedelta64):
        return check_count(f"{name} (rows; or write a duration such as '7D')", written, least)
    duration = pd.NaT
    if isinstance(written, datetime.timedelta | np.timedelta64):
        duration = pd.Timedelta(written)
    elif isinstance(written, str) and (match := _DURATION.fullmatch(written.lower())):
        unit = {"d": "D", "w": "W", "week": "W", "weeks": "W"}.get(match[2], match[2])
        if unit in {"W", "D", "day", "days", "h", "hour", "hours", "min", "minutes", "s", "ms"}:
            duration = pd.Timedelta(f"{match[1]}{unit}")
    if duration is pd.NaT or duration < pd.Timedelta(least, "ns"):
        raise ValueError(
            f"{arg(name, written)} is not a positive duration. Write '2W', '7D', '36h', '30min' "
            "or a timedelta, or an integer to count rows. Months and years vary in length: "
            "give them in days."
        )
    return duration
