"""Numbers as text spells them, and the text that stands in for a number in a laboratory's table."""

from contextlib import suppress

import numpy as np
import pandas as pd

_SPACES = "[ \u00a0\u202f']"
_OTHER_MARK = {".": ",", ",": "."}
_MINUS = "\N{MINUS SIGN}"
_NON_DETECT = r"(?i)\s*(?:[<>≤≥]=?\s*(?:[\d.,]+(?:e-?\d+)?|[a-z]{2,3})|n\.?d\.?|bdl|lod|loq)\s*"


def pattern(decimal: str) -> str:
    """A number with this decimal mark, and perhaps with marks between its thousands."""
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{_OTHER_MARK[decimal]}]|{_SPACES})\d{{3}})+"
    return rf"[-+{_MINUS}]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


def looks_numeric(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(f"(?:{pattern('.')}|{pattern(',')})", na=False)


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
