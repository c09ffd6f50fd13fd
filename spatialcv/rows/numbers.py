"""Numbers as text spells them, and the text that stands in for a number in a laboratory's table."""

import re
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, in_python

_SPACES = "[ \u00a0\u202f']"
_OTHER_MARK = {".": ",", ",": "."}
_MINUS = "\N{MINUS SIGN}"
_NON_DETECT = r"(?i)\s*(?:[<>≤≥]=?\s*(?:[\d.,]+(?:e-?\d+)?|[a-z]{2,3})|n\.?d\.?|bdl|lod|loq)\s*"


def pattern(decimal: str) -> str:
    """A number with this decimal mark, and perhaps with marks between its thousands."""
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{_OTHER_MARK[decimal]}]|{_SPACES})\d{{3}})+"
    return rf"[-+{_MINUS}]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


_NUMBER = f"(?:{pattern('.')}|{pattern(',')})"
is_number = re.compile(_NUMBER).fullmatch


def looks_numeric(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(_NUMBER, na=False)


def marks_of(text: list[str] | pd.Series) -> set[str]:
    """The decimal marks under which every value is a number."""
    marks = {
        mark for mark in ".," if all(map(re.compile(pattern(mark)).fullmatch, islice(text, 2000)))
    }
    if len(text) > 2000:  # those rule out most text, and pandas is quicker for the rest
        return {mark for mark in marks if pd.Series(text).str.fullmatch(pattern(mark)).all()}
    return marks


def is_non_detect(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(_NON_DETECT, na=False)


def as_floats(text: pd.Series, decimal: str) -> pd.Series:
    if decimal == ".":
        with suppress(ValueError):  # nearly always, there is nothing to respell
            return text.astype(float)
    text = text.str.replace(f"[{_OTHER_MARK[decimal]}]|{_SPACES}", "", regex=True)
    return text.str.replace(",", ".").str.replace(_MINUS, "-").astype(float)


def refuse_non_detects(name: str, values: pd.Series, need_numbers: bool = False) -> None:
    """Raise if these are measurements, some of which only say that they are beyond a limit.

    With no number among them they may be classes, such as "<10" and ">=10".
    """
    text = pd.Series(values.dropna().unique()).astype(str)
    limits, numbers = is_non_detect(text), looks_numeric(text)
    if limits.any() and (limits | numbers).all() and (numbers.any() or need_numbers):
        marked = np.flatnonzero(values.isin(text[limits]))
        raise ValueError(
            f"{name} holds non-detects, such as {str(values.iloc[marked[0]])!r} in data row "
            f"{marked[0] + 1} ({len(marked):,} of {len(values):,} rows). Replace them by half the "
            "limit or the like, or predict whether a threshold is exceeded."
        )


def refuse_missing_codes(name: str, values: Array) -> None:
    """Raise if the least or the greatest value is all nines, and far from every other."""
    for code in (values.min(), values.max()):
        if not re.fullmatch(r"-9{2,}(\.9+)?|9{3,}(\.9+)?", f"{code:.7g}"):
            continue
        is_code = values == code
        rest = values[~is_code]
        # One large value may be the tail of a count.
        if not len(rest) or (code > 0 and is_code.sum() < 2):
            continue
        if np.abs(rest - code).min() > np.ptp(rest) or code < 0 <= rest.min():
            cure = in_python(
                f"Read the file with read_samples(missing={code:.7g}), and drop those rows",
                f"Add {arg('missing')} {code:.7g} --drop-missing-target",
            )
            raise ValueError(
                f"{name} is {code:.7g} in {is_code.sum():,} of {len(values):,} rows, and the "
                f"others run from {rest.min():.4g} to {rest.max():.4g}. That is a code for a "
                f"missing value. {cure}. If it is a true measurement, add a tiny amount to it, "
                "such as 0.001."
            )
