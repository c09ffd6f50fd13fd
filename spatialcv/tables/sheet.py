"""The cells of a table, and how each column of text gets its type."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from spatialcv._common import Mask, arg, first_rows
from spatialcv.rows.numbers import as_floats, is_non_detect, looks_numeric, marks_of
from spatialcv.rows.times import MONTH_YEAR

_NO_TEXT = ("", "#N/A", "N/A", "n/a", "NaN", "nan", "NULL")
#: Among words, the last three may be values: NA is Namibia.
NO_NUMBER = (*_NO_TEXT, "NA", "null", "None")
# Whole numbers that are padded or very long, plots such as 1E5, and NOAA's values with a flag.
_CODE = r"0\d+|\d+E\d+|\d{19,}|[-+]0\d{3},\d"


@dataclass(frozen=True, eq=False)
class Sheet:
    """A file's rows, indexed by the numbers of their lines."""

    cells: pd.DataFrame
    source: str
    #: Whether text may spell numbers, as in a CSV. Other formats state each column's type.
    untyped: bool = False
    #: The decimal mark for numbers such as 1,234, if anything says which it is.
    decimal: str | None = None
    #: Whether 1.234 has a decimal point even if nothing says so.
    point_is_usual: bool = True

    def without(self, rows: Mask) -> "Sheet":
        return replace(self, cells=self.cells[~rows]) if rows.any() else self

    def numbers(self, name: Any) -> pd.Series:
        """One column as floats, with NaN for whatever is no number."""
        column = self.cells[name]
        if column.dtype.kind not in "iuf":
            column = _by_value(column, lambda text: self._floats(text[looks_numeric(text)]))
        return column.astype(float)

    def typed(self, labels: Collection[Any]) -> pd.DataFrame:
        """The table, with numbers as numbers. Those in ``labels`` keep their spelling."""
        table = self.cells.copy(deep=False)
        for name in table.columns[table.dtypes == "object"] if self.untyped else ():
            table[name] = _by_value(table[name], partial(self._typed, is_label=name in labels))
        return table.copy() if table.shape[1] > 90 else table  # pandas warns of many loose columns

    def _typed(self, text: pd.Series, is_label: bool) -> pd.Series:
        """The values that are present, in their type."""
        present = text[~text.isin(NO_NUMBER)]
        if len(present) and all(value.lower() in ("true", "false") for value in present):
            return present.str.lower() == "true"
        if not marks_of(present):
            if not text.isin(NO_NUMBER[len(_NO_TEXT) :]).any():
                return present
            is_value = (
                looks_numeric(present)
                | is_non_detect(present)
                | present.str.fullmatch("(?i)yes|no")
            )
            return present if is_value.mean() > 0.5 else text[~text.isin(_NO_TEXT)]
        if len(present) and _are_names(present, is_label):
            return present
        if len(present) and present.str.fullmatch(r"[-+]?\d+").all():
            is_too_long = (present.str.len() > 15).any()  # for a float, should some be missing
            return present.astype("Int64" if is_too_long and len(present) < len(text) else "int64")
        return self._floats(present)

    def _floats(self, numbers: pd.Series) -> pd.Series:
        marks = marks_of(numbers)
        if len(marks) == 1:
            return as_floats(numbers, marks.pop())
        unclear = numbers[numbers.str.contains("," if self.point_is_usual else "[.,]")]
        if len(unclear) and (self.decimal is None or not marks):
            problem = (
                f"has a decimal mark or a thousands mark. Give {arg('decimal')} as '.' or ','"
                if marks
                else "is among numbers with the other decimal mark. Use one throughout"
            )
            raise ValueError(
                f"In {self.source}, {unclear.iloc[0]!r} (column {numbers.name!r}, line "
                f"{unclear.index[0]}) {problem}."
            )
        return as_floats(numbers, self.decimal or ".")


def _are_names(numbers: pd.Series, is_label: bool) -> bool:
    """Whether text that spells numbers would lose something as numbers."""
    if is_label and numbers.str.contains(r"^-?0\d|[.,]\d+0$|[eE+]").any():
        return True
    if numbers.str.fullmatch(_CODE).any() or numbers.str.fullmatch(MONTH_YEAR).all():
        return True
    # Plots 3.1 and 3.10 must not become one. They count from 1 on both sides of the point.
    are_counted = numbers.str.fullmatch(r"[1-9]\d*\.[1-9]\d*").all()
    is_named_so = str(numbers.name).lower() in ("tract", "plot", "site", "station", "well", "id")
    return (are_counted or is_named_so) and _would_merge(numbers)


def _would_merge(numbers: pd.Series) -> bool:
    decimals = numbers[numbers.str.contains(".", regex=False)]
    return bool(decimals.str.rstrip("0").nunique() < decimals.nunique())


def _by_value(column: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert each distinct value once, as stripped text. Values left out become missing."""
    codes = pd.factorize(column.to_numpy(object), use_na_sentinel=False, size_hint=1 << 13)[0]
    text = column.iloc[first_rows(codes)].astype(object).fillna("").astype(str).str.strip()
    return convert(text).reindex(text.index).take(codes).set_axis(column.index)
