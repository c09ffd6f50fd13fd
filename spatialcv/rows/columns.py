"""Find the columns of X that an argument names, or that hold the same values."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import listing

_MOST_NAMES = 20
_FIRST_ROWS = slice(50)


def named_columns(value: Any, X: Any) -> list[Any]:
    """The column names that ``value`` stands for, or none if it holds the values themselves."""
    columns = X.columns if isinstance(X, pd.DataFrame) else ()
    if isinstance(value, str) or (isinstance(value, numbers.Integral) and value in columns):
        return [value]
    if not isinstance(value, list | tuple | pd.Index) or not 0 < len(value) <= _MOST_NAMES:
        return []
    is_text = all(isinstance(item, str) for item in value)
    known = all(np.isscalar(item) and item in columns for item in value)
    could_be_values = not hasattr(X, "shape") or X.shape[0] == len(value)
    if could_be_values:
        return list(value) if known and is_text else []
    return list(value) if known or (is_text and len(value) == 2) else []


def select(X: Any, names: list[Any], purpose: str) -> pd.DataFrame:
    """The named columns of X, or an error that lists the ones it has."""
    if not isinstance(X, pd.DataFrame):
        raise ValueError(
            f"{purpose} names the column {listing(names)}, but X is a {type(X).__name__} with "
            f"no column names. Pass a DataFrame, or {purpose} as values; or make the folds "
            "first with make_folds() and pass those as cv."
        )
    if absent := [name for name in names if name not in X.columns]:
        raise ValueError(
            f"{purpose} names {listing(absent)}, but the columns are {listing(X.columns, 40)}."
        )
    chosen = X[names]
    if chosen.shape[1] != len(names):
        raise ValueError(
            f"{purpose} names {listing(names)}, which several columns share. Rename them."
        )
    return chosen


def source_columns(role: str, value: Any, X: Any) -> list[Any]:
    """The columns of X that ``value`` names, is a copy of, or is a recoding of."""
    if value is None or not isinstance(X, pd.DataFrame):
        return []
    if isinstance(value, Mapping):
        return [name for level in value.values() for name in source_columns(role, level, X)]
    if names := named_columns(value, X):
        return names
    if role == "coordinates":  # given as values, they may well be meant as features too
        return []
    if isinstance(value, pd.Series):
        parts = [value]
    elif isinstance(value, pd.DataFrame):
        parts = [part for _, part in value.items()]
    else:
        parts = [pd.Series(part) for part in np.asarray(value).reshape(len(X), -1).T[:_MOST_NAMES]]
    return [
        name
        for name, column in X.items()
        for part in parts
        if (_equal(column.iloc[_FIRST_ROWS], part.iloc[_FIRST_ROWS]) and _equal(column, part))
        or (isinstance(name, str) and name == part.name and _recodes(role, column, part))
    ]


def _equal(column: pd.Series, values: pd.Series) -> bool:
    if column.dtype.kind in "biuf" and values.dtype.kind in "biuf":
        ours, theirs = (series.to_numpy(float, na_value=np.nan) for series in (column, values))
        rounded = values.dtype.kind == "f" and values.dtype.itemsize < 8
        return bool(np.allclose(ours, theirs, rtol=1e-6 * rounded, atol=0))
    return column.astype(object).set_axis(values.index).equals(values.astype(object))


def _recodes(role: str, column: pd.Series, values: pd.Series) -> bool:
    """Whether a namesake follows from the column: its logarithm or a parsed date, not a lag."""
    pairs = pd.DataFrame({"old": column.array, "new": values.array}).drop_duplicates()
    if pairs["old"].duplicated().any():
        return False
    if role != "y":
        return not pairs["new"].duplicated().any()
    if column.dtype.kind != "f" or values.dtype.kind not in "biuf":
        return True
    in_order = pairs.dropna().sort_values("old")["new"]
    return in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing
