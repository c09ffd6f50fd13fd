"""Find the columns of X that an argument stands for, which gives them their role."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import arg, listing
from spatialcv.rows.frames import as_pandas

_MOST_NAMES = 20  # a longer list of text holds labels, and not column names
_FIRST_ROWS = slice(50)
_LABEL_KINDS = {"groups": "iuOUM", "hierarchy": "iuOUM", "timestamps": "OUM", "end_times": "OUM"}


def named_columns(value: Any, X: Any) -> list[Any]:
    """The column names that ``value`` stands for, or none if it holds the values themselves."""
    columns = X.columns if isinstance(X, pd.DataFrame) else ()
    levels = X.index.names if isinstance(X, pd.DataFrame) else ()
    if isinstance(value, str) or (isinstance(value, numbers.Integral) and value in columns):
        return [value]
    if not isinstance(value, list | tuple | pd.Index) or not 0 < len(value) <= _MOST_NAMES:
        return []
    is_text = all(isinstance(item, str) for item in value)
    known = all(np.isscalar(item) and (item in columns or item in levels) for item in value)
    could_be_values = not hasattr(X, "shape") or X.shape[0] == len(value)
    if could_be_values:
        return list(value) if known and is_text else []
    return list(value) if known or (is_text and len(value) == 2) else []


def select(X: Any, names: list[Any], purpose: str) -> pd.DataFrame:
    """The named columns of X or levels of its index, or an error that lists the ones it has."""
    purpose = arg(purpose)
    if not isinstance(X, pd.DataFrame):
        raise ValueError(
            f"{purpose} names the column {listing(names)}, but X is a {type(X).__name__} with "
            f"no column names. Pass a DataFrame, or {purpose} as values; or make the folds "
            "first with make_folds() and pass those as cv."
        )
    if levels := [name for name in names if name not in X.columns and name in X.index.names]:
        X = X.assign(**{name: X.index.get_level_values(name) for name in levels})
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
    """The columns of X that ``value`` stands for, and that are therefore no default features.

    A name gives a column its role. Equal values do not take away a predictor, so they count only
    in a column of labels or dates, such as a patient's number, and never for weights.
    """
    if value is None or not isinstance(X, pd.DataFrame):
        return []
    if isinstance(value, Mapping):
        return [name for level in value.values() for name in source_columns(role, level, X)]
    if names := named_columns(value, X):
        return names
    # Coordinates that are given as values may well be meant as features too.
    if role == "coordinates" or isinstance(value, numbers.Number):
        return []
    found = []
    for part in _parts(as_pandas(value), len(X)):
        if isinstance(part.name, str) and part.name in X.columns:
            if role == "y" or _recodes(select(X, [part.name], role)[part.name], part):
                found.append(part.name)
        elif role in _LABEL_KINDS:
            kinds = _LABEL_KINDS[role]
            found += equal_columns(part, X.loc[:, [kind.kind in kinds for kind in X.dtypes]])
    return found


def equal_columns(values: pd.Series, X: pd.DataFrame) -> list[Any]:
    return [
        name
        for name, column in X.items()
        if _equal(column.iloc[_FIRST_ROWS], values.iloc[_FIRST_ROWS]) and _equal(column, values)
    ]


def _parts(value: Any, n: int) -> list[pd.Series]:
    if isinstance(value, pd.Series):
        return [value]
    if isinstance(value, pd.DataFrame):
        return [part for _, part in value.items()]
    return [pd.Series(part) for part in np.asarray(value).reshape(n, -1).T[:_MOST_NAMES]]


def _equal(column: pd.Series, values: pd.Series) -> bool:
    if column.dtype.kind in "biuf" and values.dtype.kind in "biuf":
        ours, theirs = (series.to_numpy(float, na_value=np.nan) for series in (column, values))
        rounded = values.dtype.kind == "f" and values.dtype.itemsize < 8
        return bool(np.allclose(ours, theirs, rtol=1e-6 * rounded, atol=0))
    return column.astype(object).set_axis(values.index).equals(values.astype(object))


def _recodes(column: pd.Series, values: pd.Series) -> bool:
    """Whether a namesake says just what the column does: a parsed date, say, but not its year."""
    pairs = pd.DataFrame({"old": column.array, "new": values.array}).drop_duplicates()
    return not (pairs["old"].duplicated().any() or pairs["new"].duplicated().any())
