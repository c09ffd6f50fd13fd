"""Read the length of a gap, window or step: rows, a fixed duration, or calendar months."""

import datetime
import numbers
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, check_count, counted

_WRITTEN = re.compile(r"\s*(\d+\.?\d*)\s*([a-z]+?)s?\s*")
_MONTHS_IN = {"month": 1, "mo": 1, "quarter": 3, "year": 12, "yr": 12, "y": 12}
_FIXED = {
    "w": "W", "week": "W", "d": "D", "day": "D", "h": "h", "hour": "h", "min": "min",
    "minute": "min", "s": "s", "second": "s",
}  # fmt: skip
_OFFSETS = {
    (pd.offsets.MonthBegin, pd.offsets.MonthEnd): "months",
    (pd.offsets.QuarterBegin, pd.offsets.QuarterEnd): "quarters",
    (pd.offsets.YearBegin, pd.offsets.YearEnd): "years",
    (pd.offsets.Week,): "weeks",
    (pd.offsets.Day,): "days",
}


@dataclass(frozen=True)
class Months:
    """A number of calendar months."""

    count: int

    def __str__(self) -> str:
        return counted(self.count, "month")

    def shift(self, clock: Array, steps: Any, keep_month_end: bool) -> Array:
        """Dates moved by ``steps`` times this. A day that a month lacks becomes its last."""
        month, day = clock.astype("M8[M]"), clock.astype("M8[D]")
        target = month + steps * self.count
        last = (target + 1).astype("M8[D]") - 1
        moved = np.minimum(target + (day - month), last)
        if keep_month_end:
            moved = np.where(day + 1 == month + 1, last, moved)
        return moved + (clock - day)


Size: TypeAlias = int | pd.Timedelta | Months


def read_size(name: str, written: Any, least: int = 0) -> Size:
    """A count of rows, or a duration.

    Examples:
        >>> read_size("gap", 7), read_size("gap", "36h"), read_size("gap", "2 years")
        (7, Timedelta('1 days 12:00:00'), Months(count=24))
    """
    if isinstance(written, numbers.Number) and not isinstance(written, np.timedelta64):
        return check_count(f"{arg(name)} (rows; or write a duration such as '7D')", written, least)
    size = _duration(written)
    if isinstance(size, Months) and size.count >= least:
        return size
    if isinstance(size, pd.Timedelta) and size >= pd.Timedelta(least, "ns"):
        return size
    raise ValueError(
        f"{arg(name, written)} is not a positive duration. Write '1 year', '3 months', '2W', '7D', "
        "'36h' or '30min', or an integer to count rows."
    )


def _duration(written: Any) -> pd.Timedelta | Months | None:
    if isinstance(written, np.timedelta64) and np.datetime_data(written)[0] in ("Y", "M"):
        return Months(int(written.astype("m8[M]").astype(int)))
    if isinstance(written, datetime.timedelta | np.timedelta64 | pd.offsets.Tick):
        return pd.Timedelta(written)
    if type(written) is pd.DateOffset:
        parts = {unit: count * written.n for unit, count in written.kwds.items()}
        if parts and parts.keys() <= {"years", "months"}:
            return Months(12 * parts.get("years", 0) + parts.get("months", 0))
        fixed = {"weeks", "days", "hours", "minutes", "seconds"}
        return pd.Timedelta(**parts or {"days": written.n}) if parts.keys() <= fixed else None
    for kinds, unit in _OFFSETS.items():
        if isinstance(written, kinds):
            return _duration(f"{written.n} {unit}")
    if not isinstance(written, str) or not (match := _WRITTEN.fullmatch(written.lower())):
        return None
    if match[2] in _MONTHS_IN:
        months = float(match[1]) * _MONTHS_IN[match[2]]
        return Months(int(months)) if months.is_integer() else None
    unit = "ms" if written.strip().endswith("ms") else _FIXED.get(match[2], "")
    return pd.Timedelta(match[1] + unit) if unit else None
