"""Read timestamps, however they are spelled."""

import datetime
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, in_python, refuse_rows

_PLAIN_YEARS = (1500, 2500)  # from old records to climate projections
_UTC_OFFSET = r"(:\d\d(?:\.\d+)?(?:\s*[AP]M)?)\s*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"
_DAY_MONTH_YEAR = r"(?<![\d.:/-])(\d{1,2})[./ -](\d{1,2})[./ -](\d{4}|\d\d)\b(?!:)"
_NAMES_THE_MONTH = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|\d{4}[-/]\d\d?[-/]\d"
MONTH_YEAR = r"^(0[1-9]|1[0-2])[./-]((?:19|20)\d\d)$"
_HOUR_24 = r"(?:(?<=[ T])|^)24:00(?=(?::00(?:\.0+)?)?(?:$|[^:\d]))"
_LAST_CERTAIN_YEAR = 2100  # whole numbers beyond it are as likely to count days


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
    #: Whether whole numbers were taken for years. They could also count days.
    taken_as_years: bool = False

    def take(self, rows: Array) -> "Times":
        wall, ends = (None if a is None else a[rows] for a in (self.wall, self.ends))
        return Times(self.ticks[rows], self.unit, wall, ends, self.taken_as_years)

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

    @property
    def comparable(self) -> Array:
        """The ticks in microseconds, if they are dates, so that any two sets can be matched."""
        return self.ticks // 1000 if self.unit == "ns" else self.ticks

    def written(self, row: Any) -> str:
        """One row's time for a message, with its offset from UTC if it has one."""
        if self.wall is None:
            return str(self.shown(self.ticks)[row])
        text = str(pd.Timestamp(self.wall[row], unit=self.unit)).removesuffix(" 00:00:00")
        hours = (self.wall[row] - self.ticks[row]) / self.ticks_in(pd.Timedelta("1h"))
        return f"{text} (UTC{hours:+g})" if hours else text

    def could_count_days(self, duration: pd.Timedelta) -> bool:
        """Whether a duration in days makes it doubtful that the numbers given were years."""
        if not self.taken_as_years:
            return False
        last_year = pd.Timestamp(self.ordered[-1], unit=self.unit).year
        return last_year > _LAST_CERTAIN_YEAR or pd.Timedelta(0) < duration < pd.Timedelta("365D")

    def ticks_in(self, duration: pd.Timedelta) -> int:
        return int(duration // pd.Timedelta(1, self.unit))


def read_times(
    starts: pd.Series | pd.DataFrame,
    ends: pd.Series | pd.DataFrame | None = None,
    name: str = "timestamps",
) -> Times:
    """Check and convert timestamps, and the end times that go with them."""
    start = _read(name, starts)
    if ends is None:
        return start
    end = _read("end_times", ends)
    if all(given.ndim == 1 and pd.api.types.is_numeric_dtype(given) for given in (starts, ends)):
        if start.unit != end.unit:  # only one of the two looked like years
            start, end = Times(starts.to_numpy(float)), Times(ends.to_numpy(float))
    elif (start.unit is None, start.wall is start.ticks) != (
        end.unit is None,
        end.wall is end.ticks,
    ):
        raise ValueError(
            f"{arg('timestamps')} and {arg('end_times')} must be of one kind: both numbers, both "
            "dates with a time zone, or both dates without."
        )
    ticks = end.ticks
    if start.unit != end.unit:
        ticks = ticks.view(f"M8[{end.unit}]").astype(f"M8[{start.unit}]").view(np.int64)
    refuse_rows(
        ticks < start.ticks,
        f"{arg('end_times')} is before {arg('timestamps')}",
        "Correct those rows.",
    )
    return replace(start, ends=ticks)


def _read(name: str, values: pd.Series | pd.DataFrame) -> Times:
    if isinstance(values, pd.DataFrame):
        return _from_date_and_time(name, values.iloc[:, 0], values.iloc[:, 1])
    missing = values.isna().to_numpy()
    if values.dtype.kind == "f":
        missing = missing | np.isinf(values.to_numpy(float, na_value=0))
    refuse_rows(missing, f"{arg(name)} is missing or infinite", "Fill in or drop those rows.")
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
            years = _from_index(pd.Index((ticks.astype(np.int64) - 1970).astype("M8[Y]")))
            return replace(years, taken_as_years=True)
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


def _from_date_and_time(name: str, dates: pd.Series, times: pd.Series) -> Times:
    day = _read(name, dates)
    if day.taken_as_years:
        months = pd.to_numeric(times, errors="coerce")
        refuse_rows(
            ~months.isin(range(1, 13)).to_numpy(),
            f"{times.name!r} is beside years, but is no month",
            "Write one column of dates, such as 2021-03-31.",
        )
        first = day.ticks.view("M8[us]").astype("M8[M]") + (months.to_numpy(int) - 1)
        return _from_index(pd.Index(first))
    if day.wall is None or (day.wall % day.ticks_in(pd.Timedelta("1D"))).any():
        raise ValueError(f"Of two columns, {arg(name)} takes the date first, and then the time.")
    refuse_rows(times.isna().to_numpy(), f"{arg(name)} lacks a time", "Fill in or drop those rows.")
    code, distinct = pd.factorize(times)
    text = pd.Series(list(distinct)).astype(str).astype(object).str.strip()
    text = text.str.replace("^0 days ", "", regex=True).replace("1 days 00:00:00", "24:00")
    text = text.str.replace(r"^(\d\d?)(?:\.0)?$", r"\1:00", regex=True)  # whole hours
    text = text.str.replace(r"^(\d\d)(\d\d)$", r"\1:\2", regex=True)
    refuse_rows(
        ~text.str.match(r"\d\d?:\d\d").to_numpy(bool)[code],
        f"{times.name!r} is no time of day",
        "Write times as 13:30.",
    )
    clock = _from_text(name, "1970-01-01 " + text, code)
    assert clock.wall is not None
    midnight = day.wall.view(f"M8[{day.unit}]").astype("M8[us]").view(np.int64)
    ticks = midnight + clock.ticks[code]
    return Times(ticks, "us", ticks if clock.wall is clock.ticks else midnight + clock.wall[code])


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
    name, in_order = arg(name), _as_iso(name, text)
    iso = in_order.str.replace(_HOUR_24, "00:00", regex=True)
    next_day = pd.to_timedelta((iso != in_order).astype(int), unit="D").dt.as_unit("us")
    on_the_clock = iso.str.replace(_UTC_OFFSET, r"\1", regex=True)
    has_offset = on_the_clock != iso
    moments, cure = _parse(iso) + next_day, _how_to_write()
    unread = moments.isna().to_numpy()
    if unread.any():
        refuse_rows(unread[code], f"{name} is not a date, such as {text[unread].iloc[0]!r},", cure)
    if not has_offset.any():
        return _from_index(pd.Index(moments).tz_localize(None))
    cure = f"Give all of them one{in_python('', ', or take those as UTC: --time-format ISO8601')}."
    refuse_rows(~has_offset.to_numpy()[code], f"{name} lacks the time zone that others have", cure)
    local = _parse(on_the_clock) + next_day
    return replace(_from_index(pd.Index(moments)), wall=pd.Index(local).asi8)


def _how_to_write(dates: pd.Series | None = None) -> str:
    """With the formats that fit these dates, if they have the day, the month and the year."""
    fitting = ["%d/%m/%Y"]
    if dates is not None and (found := re.fullmatch(r"\d+(\D+)\d+(\D+)(\d+)(.*)", dates.iloc[0])):
        first, second, year, clock = found.groups()
        fields = iter(["%I" if clock.upper().endswith("M") else "%H", "%M", "%S", "%f"])
        clock = re.sub(r"(?i)[AP]M$", "%p", re.sub(r"\d+", lambda _: next(fields, "%z"), clock))
        rest = f"{second}{'%Y' if len(year) == 4 else '%y'}{clock}"
        spellings = [f"%d{first}%m{rest}", f"%m{first}%d{rest}"]
        fits = (
            s for s in spellings if pd.to_datetime(dates, format=s, errors="coerce").notna().all()
        )
        fitting = list(fits) or spellings
    options = " or ".join(map(repr, fitting))
    convert = f"convert them with pandas.to_datetime(..., format={options})"
    return f"Write dates as 2021-03-31, or {in_python(convert, f'give --time-format {options}')}."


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
            f"{arg(name)} has dates such as {text[parts.index[0]]!r} that could be day-first or "
            f"month-first, or lack the century. {_how_to_write(text[parts.index])}"
        )

    def year_first(date: re.Match[str]) -> str:
        day, month = (date[1], date[2]) if day_first else (date[2], date[1])
        return f"{date[3]}-{month:0>2}-{day:0>2}"

    return text.str.replace(_DAY_MONTH_YEAR, year_first, regex=True)
