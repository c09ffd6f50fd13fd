"""Notice when folds are used on rows other than the ones they were made for."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from spatialcv._common import Array
from spatialcv.geo.locations import Locations
from spatialcv.rows.frames import as_pandas, corner_sums, hashed
from spatialcv.rows.samples import Samples, geometry_of, length, read_locations

_ENOUGH_COLUMNS = 16  # that are recognised, to say whether the rows are in order
_CURE = "Use the rows in their first order and form, or make new folds for these."


def digest_columns(X: Any) -> Array:
    """Two checksums for each column that varies: of its values, and of their order.

    A few rare values can be worked out from them, so they must never be written to a file.
    """
    return np.array(list(_digests(X)), dtype=np.uint64).reshape(-1, 2)


def digest_known(samples: Samples, columns: pd.DataFrame | None) -> Array:
    """The checksums of what a file holds: the rows' places and times, and exported columns."""
    known: dict[str, Any] = {}
    if (at := samples.coordinates) is not None:
        corners = at.x + at.y if at.shapes is None else corner_sums(at.shapes)
        known = {"x": at.x, "y": at.y, "geometry": corners}
    if (times := samples.timestamps) is not None:
        known["time"] = times.shown(times.ticks)
    for _, column in () if columns is None else columns.items():
        known |= {str(len(known) + i): values.array for i, values in enumerate(_readings(column))}
    return digest_columns(pd.DataFrame(known, copy=False))


def _readings(column: pd.Series) -> Iterator[pd.Series]:
    """What a column may have been before a file turned its digits to numbers, or dates to text."""
    yield column
    if column.dtype.kind in "iu":
        yield column.astype(str)
    elif column.dtype.kind == "f":
        yield column.clip(-1e38, 1e38).astype("float32")
    elif re.match(r"\d{4}-\d\d-\d\d", str(column.iloc[0])):
        yield pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")


def _digests(X: Any) -> Iterator[tuple[Any, Any]]:
    if sparse.issparse(X):
        yield from _sparse_digests(sparse.csc_array(X))
        return
    if isinstance(X, np.ndarray):
        X = X.reshape(len(X), -1)
    if isinstance(X, pd.Series | np.ndarray):
        X = pd.DataFrame(X, copy=False)
    if isinstance(X, pd.DataFrame) and not X.empty:
        place = _places(len(X))
        for _, column in X.items():
            hashes = hashed(column)
            if hashes.min() != hashes.max():
                yield hashes.sum(), hashes @ place


def _sparse_digests(X: sparse.csc_array) -> Iterator[tuple[Any, Any]]:
    """The same as for dense columns, since zero hashes to zero."""
    hashes = pd.util.hash_array(X.data.astype(float))
    starts = X.indptr[:-1][np.diff(X.indptr) > 0]
    values, order = (
        np.add.reduceat(h, starts) for h in (hashes, hashes * _places(X.shape[0])[X.indices])
    )
    return zip(values, order, strict=True)


def _places(n: int) -> Array:
    return pd.util.hash_array(np.arange(n)) | np.uint64(1)


def check_length(samples: Samples, X: Any) -> None:
    if length(X) != samples.n:
        raise ValueError(
            f"These folds were made for {samples.n:,} rows, but X has {length(X):,}. For a "
            "subset, as in nested cross-validation, pass the splitter instead of its folds."
        )


def check_same_rows(samples: Samples, digests: Array, X: Any, **given: Any) -> None:
    """Refuse X if its places, times or groups differ, or its columns have been shuffled."""
    X = as_pandas(X)
    for name, columns in samples.columns.items():
        if given.get(name) is None and set(columns) <= _names_in(X):
            given[name] = columns[0] if len(columns) == 1 else columns
    if samples.coordinates is not None:
        ours = samples.coordinates
        if given.get("coordinates") is not None:
            _check_places(
                ours, Samples.read(X, coordinates=given["coordinates"]).need("coordinates")
            )
        elif "geometry" in samples.columns and (geometry := geometry_of(X)) is not None:
            _check_places(ours, read_locations(geometry))
    if samples.timestamps is not None and given.get("timestamps") is not None:
        theirs = Samples.read(X, timestamps=given["timestamps"]).timeline
        old, new = (
            t.ticks // 1000 if t.unit == "ns" else t.ticks for t in (samples.timeline, theirs)
        )
        _refuse(old != new, "timestamps")
    if samples.groups is not None and given.get("groups") is not None:
        pooled = samples.groups.ndim > 1
        groups = Samples.read(X, groups=given["groups"], pooled=pooled).need("groups")
        old, new = (pd.factorize(g.ravel())[0] for g in (samples.groups, groups))
        _refuse((old != new).reshape(samples.n, -1).any(axis=1), "groups")

    # Features may be added, dropped or transformed freely, so columns are matched by content.
    values, orders = (set(checksums.tolist()) for checksums in digests.T)
    in_order: list[bool] = []
    for value, order in _digests(X) if values else ():
        if int(value) in values:
            in_order.append(int(order) in orders)
        if len(in_order) == _ENOUGH_COLUMNS:
            break
    if in_order.count(False) > in_order.count(True):
        raise ValueError(f"The rows of X were reordered after these folds were made. {_CURE}")


def _names_in(X: Any) -> set[Any]:
    return {*X.columns, *X.index.names} if isinstance(X, pd.DataFrame) else set()


def _check_places(ours: Locations, theirs: Locations) -> None:
    reprojected = theirs.crs is not None and theirs.crs != ours.crs and ours.crs is not None
    theirs = ours.adopt(theirs) if reprojected else theirs
    dx = theirs.x - ours.x
    moved = np.hypot((dx + 180) % 360 - 180 if ours.in_degrees else dx, theirs.y - ours.y)
    # Text formats round coordinates, and reprojection moves representative points.
    tolerance = 1e-6 * max(np.ptp(ours.x), np.ptp(ours.y))
    if reprojected and theirs.shapes is not None:
        moved = shapely.distance(theirs.shapes, ours.flat.points.geometry)
    _refuse(moved > tolerance, "locations")


def _refuse(differs: Array, what: str) -> None:
    if differs.any():
        raise ValueError(
            f"The {what} of {differs.sum():,} rows (first at position {differs.argmax()}) are not "
            f"those that these folds were made for: rows were reordered or changed. {_CURE}"
        )
