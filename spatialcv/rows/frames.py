"""Take frames of any library, and give the rest of the package plain pandas."""

import copy
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import shapely

from spatialcv._common import Array


def is_pandas(value: Any) -> bool:
    return isinstance(value, pd.DataFrame | pd.Series)


def as_pandas(value: Any) -> Any:
    """A frame or column of polars or Arrow as pandas. Anything else is returned as it is."""
    if not is_pandas(value):
        wrapped = nw.from_native(value, pass_through=True, allow_series=True)
        if isinstance(wrapped, nw.LazyFrame):
            raise ValueError("The rows must be in memory. Call .collect() or .compute() first.")
        if not isinstance(wrapped, nw.DataFrame | nw.Series):
            return value
        value = wrapped.to_pandas()
        value = value.rename(value.name or None) if isinstance(value, pd.Series) else value
    if isinstance(value, pd.Series):
        return _off_arrow(value)
    # A shallow copy also keeps the rows as they are now, if the caller later sorts in place.
    table = value.copy(deep=False)
    for place, kind in enumerate(value.dtypes):
        if isinstance(kind, pd.ArrowDtype):
            table.isetitem(place, _off_arrow(value.iloc[:, place]).array)
    return table


def own_copy(X: Any) -> Any:
    """The rows, beyond the reach of later changes to the user's table."""
    return X.copy() if is_pandas(X) else copy.deepcopy(X)


def _off_arrow(column: pd.Series) -> pd.Series:
    """Arrow's text, dates and categories lack methods that pandas' own have. Numbers do not."""
    if not isinstance(column.dtype, pd.ArrowDtype) or column.dtype.kind in "biuf":
        return column
    plain = column.array.__arrow_array__().to_pandas(date_as_object=False)
    return plain.set_axis(column.index).rename(column.name)


def columns_as_given(X: Any, table: Any) -> Any:
    """The columns of ``table``, in the kind of frame that X is, as a model may rely on that."""
    if is_pandas(X) or not isinstance(table, pd.DataFrame):
        return table
    return nw.from_native(X, eager_only=True).select(nw.col(list(table.columns))).to_native()


def in_kind_of(example: Any, table: pd.DataFrame) -> Any:
    """``table`` as a frame of the library that ``example`` is from, if that is not pandas."""
    wrapped = nw.from_native(example, pass_through=True, eager_only=True)
    if is_pandas(example) or not isinstance(wrapped, nw.DataFrame):
        return table
    arrow = nw.from_native(table.reset_index(drop=True)).to_arrow()
    return nw.from_arrow(arrow, backend=wrapped.implementation).to_native()


def column_names(X: Any) -> list[Any] | None:
    if isinstance(X, pd.DataFrame):
        return list(X.columns)
    wrapped = nw.from_native(X, pass_through=True, eager_only=True)
    return wrapped.columns if isinstance(wrapped, nw.DataFrame) else None


def hashed(column: pd.Series) -> Array:
    """A hash of each value, which does not depend on the exact type that holds it."""
    if column.dtype.name == "geometry":
        values = corner_sums(column.to_numpy())
    elif column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
    elif column.dtype.kind in "mM":
        values = pd.Index(column).as_unit("us").asi8
    else:
        text = column.map(str) if column.dtype == object else column.astype(str)
        values = text.to_numpy(object)
    return pd.util.hash_array(values)


def corner_sums(shapes: Array) -> Array:
    return shapely.bounds(shapes)[:, :2].sum(axis=1)
