"""The cells of a table, and how each column gets its type."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Mask, arg, first_rows, sample_positions
from spatialcv.rows.axes import words
from spatialcv.rows.numbers import as_floats, looks_numeric, pattern
from spatialcv.rows.times import MONTH_YEAR

_NO_TEXT = ("", "#N/A", "N/A", "n/a", "NaN", "nan", "NULL")
#: In text, the last three may be values: NA is Namibia.
NO_NUMBER = (*_NO_TEXT, "NA", "null", "None")
_IDENTIFYING = frozenset("id code key fips geoid zip plot tract station site well".split())
# Padded or very long whole numbers, census tracts, and NOAA's values with a flag after a comma.
# Other padded decimals, such as 05.3, are measurements from a logger.
_CODE = r"(?:0\d+|\d{19,}|0\d{3}\.\d\d|[-+]0\d{3},\d)"
_MOST_ASKED = 60  # columns; a table of spectra has thousands, all written alike
_FIRST = 1000  # values, which rule out most columns of text before all are tried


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

        def read(text: pd.Series) -> pd.Series:
            numeric = text[looks_numeric(text)]
            return as_floats(numeric, self._mark(numeric, _marks(numeric))).reindex(text.index)

        column = self.cells[name]
        if column.dtype.kind in "iuf":
            return column.astype(float)
        return _by_value(column if self.untyped else column.astype(str), read).astype(float)

    def typed(self, labels: Collection[Any]) -> pd.DataFrame:
        """The table, with numbers as numbers. Those in ``labels`` keep their spelling."""
        if not self.untyped:
            return self.cells
        columns = {
            name: column
            if column.dtype.kind in "iuf"
            else _by_value(column, partial(self._typed, is_label=name in labels))
            for name, column in self.cells.items()
        }
        return pd.DataFrame(columns)

    def _typed(self, text: pd.Series, is_label: bool) -> pd.Series:
        present = text[text.notna() & ~text.isin(NO_NUMBER)]
        if len(present) and _all_match(present, "(?i)true|false"):
            return (present.str.lower() == "true").reindex(text.index)
        if len(present) and _all_match(present, "(?i)yes|no"):
            return present.reindex(text.index)
        if not (marks := _marks(present)):
            return text.mask(text.isin(_NO_TEXT))
        if is_identifier(present, is_label):
            return present.reindex(text.index)
        if _all_match(present, r"[-+]?\d+"):
            if len(present) == len(text):
                return present.astype("int64")
            if (present.str.len() > 15).any():  # too long for a float to hold
                return present.astype("Int64").reindex(text.index)
        return as_floats(present, self._mark(present, marks)).reindex(text.index)

    def _mark(self, numbers: pd.Series, marks: set[str]) -> str:
        if len(marks) == 1:
            return next(iter(marks))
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
        return self.decimal or "."


def is_identifier(numbers: pd.Series, is_label: bool) -> bool:
    """Whether text that spells numbers would lose something as numbers."""
    if is_label or names_a_label(numbers.name):
        if numbers.str.contains(r"^-?0\d|[.,]\d+0$|[eE+]").any():
            return True
    if numbers.str.fullmatch(_CODE).any() or _all_match(numbers, MONTH_YEAR):
        return len(numbers) > 0
    # Plots 3.1 to 3.20 count from 1 on both sides of the point, which measurements do not.
    if not _all_match(numbers, r"[1-9]\d*\.[1-9]\d*"):
        return False
    return bool(numbers.str.rstrip("0").nunique() < numbers.nunique())


def names_a_label(name: Any) -> bool:
    return bool(_IDENTIFYING.intersection(words(name)[-1:]))


def usual_mark(head: pd.DataFrame) -> str | None:
    """The decimal mark, if the columns that show one all agree."""
    found = set()
    for _, column in head.iloc[:, sample_positions(head.shape[1], _MOST_ASKED)].items():
        numeric = column[looks_numeric(column)]
        if 2 * len(numeric) >= (column != "").sum() and len(marks := _marks(numeric)) == 1:
            found |= marks
    return found.pop() if len(found) == 1 else None


def _marks(text: pd.Series) -> set[str]:
    """The decimal marks under which every value is a number."""
    return {mark for mark in ".," if _all_match(text, pattern(mark))}


def _all_match(text: pd.Series, regex: str) -> bool:
    return all(part.str.fullmatch(regex).all() for part in (text.iloc[:_FIRST], text.iloc[_FIRST:]))


def _by_value(column: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert stripped text. A categorical column's values are converted once each."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return convert(column.str.strip())
    codes = column.cat.codes.to_numpy(np.intp) + 1
    used = np.bincount(codes) > 0
    codes = (used.cumsum() - 1)[codes]
    distinct = column.iloc[first_rows(codes)].astype(object).fillna("").astype(str)
    return convert(distinct.str.strip()).take(codes).set_axis(column.index)
