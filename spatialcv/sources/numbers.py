"""Tell numbers from identifiers, and decimal commas from thousands."""

from contextlib import suppress

import pandas as pd

from spatialcv._common import arg
from spatialcv.rows.times import MONTH_YEAR

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
_SPACES = "[ \u00a0\u202f']"
_OTHER_MARK = {".": ",", ",": "."}
_MINUS = "\N{MINUS SIGN}"
_SAMPLE = 1000


def looks_numeric(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(f"(?:{_pattern('.')}|{_pattern(',')})")


def _pattern(decimal: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{_OTHER_MARK[decimal]}]|{_SPACES})\d{{3}})+"
    return rf"[-+{_MINUS}]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


def _readings(text: pd.Series) -> set[str]:
    """The decimal marks under which every value is a number."""
    marks = {mark for mark in ".," if text.head(_SAMPLE).str.fullmatch(_pattern(mark)).all()}
    return {mark for mark in marks if text.iloc[_SAMPLE:].str.fullmatch(_pattern(mark)).all()}


def convert_numbers(
    table: pd.DataFrame, source: str, decimal: str | None, default: str | None
) -> pd.DataFrame:
    """Turn the columns of numbers into numbers. Identifiers such as 00123 stay text."""
    present = {name: column[~column.isin(_MISSING)] for name, column in table.items()}
    readings = {name: _readings(text) for name, text in present.items()}
    certain = {mark for marks in readings.values() if len(marks) == 1 for mark in marks}
    usual = decimal or (next(iter(certain)) if len(certain) == 1 else None)
    columns = {}
    for name, text in present.items():
        marks = readings[name]
        whole = len(marks) == 2 and text.str.fullmatch(r"[-+]?\d+").all()
        is_label = whole and text.str.match(r"0\d|\d{19}").any()
        is_month = len(text) and text.head(_SAMPLE).str.fullmatch(MONTH_YEAR).all()
        if not marks or is_label or is_month:
            columns[name] = table[name].where(table[name] != "")
            continue
        mark = next(iter(marks)) if len(marks) == 1 else usual
        if mark is None and not whole:
            marked = text[text.str.contains("[.,]" if default is None else ",")]
            if len(marked):
                raise ValueError(
                    f"In {source}, {marked.iloc[0]!r} (column {name!r}, line {marked.index[0]}) "
                    f"could have a decimal mark or a thousands mark. Give {arg('decimal')} as '.' "
                    "or ','."
                )
        columns[name] = _parse(text, mark or ".", whole, len(text) == len(table))
    return pd.DataFrame(columns, index=table.index)


def _parse(text: pd.Series, decimal: str, whole: bool, complete: bool) -> pd.Series:
    if whole and (complete or text.str.len().max() > 15):  # too long for a float to hold
        return text.astype("int64" if complete else "Int64")
    if decimal == ".":
        with suppress(ValueError):  # nearly always, there is nothing to respell
            return text.astype(float)
    text = text.str.replace(f"[{_OTHER_MARK[decimal]}]|{_SPACES}", "", regex=True)
    return text.str.replace(",", ".").str.replace(_MINUS, "-").astype(float)
