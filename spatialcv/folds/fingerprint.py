"""Notice when folds are used on rows other than the ones they were made for."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from spatialcv._common import Array
from spatialcv.geo.locations import Locations
from spatialcv.rows.samples import Samples, geometry_of, length, read_locations

_MOST_CELLS = 5_000_000
_CURE = "Use the rows in their first order and form, or make new folds for these."


def digest_columns(X: Any) -> Array:
    """Two checksums for each column, or for as many as is quick: of its values, and their order."""
    if isinstance(X, pd.Series) or (isinstance(X, np.ndarray) and X.ndim <= 2):
        X = pd.DataFrame(X, copy=False)
    digests = []
    if isinstance(X, pd.DataFrame):
        place = pd.util.hash_array(np.arange(len(X))) | np.uint64(1)
        for _, column in X.iloc[:, : np.clip(_MOST_CELLS // len(X), 16, 200)].items():
            hashes = pd.util.hash_array(_comparable(column))
            if hashes.min() != hashes.max():
                digests.append([hashes.sum(), (hashes * place).sum()])
    return np.array(digests, dtype=np.uint64).reshape(-1, 2)


def _comparable(column: pd.Series) -> Array:
    """The values in a form that does not depend on their exact type."""
    if column.dtype.name == "geometry":
        return shapely.bounds(column.to_numpy())[:, :2].sum(axis=1)
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind in "mM":
        return pd.Index(column).as_unit("us").asi8
    return column.astype(str).to_numpy(object)


def check_length(samples: Samples, X: Any) -> None:
    if length(X) != samples.n:
        raise ValueError(
            f"These folds were made for {samples.n:,} rows, but X has {length(X):,}. For a "
            "subset, as in nested cross-validation, pass the splitter instead of its folds."
        )


def check_same_rows(samples: Samples, digests: Array, X: Any, **given: Any) -> None:
    """Refuse X if its places, times or groups differ, or its columns have been shuffled."""
    for name, columns in samples.columns.items():
        if given.get(name) is None and set(columns) <= set(getattr(X, "columns", ())):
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
        groups = Samples.read(X, groups=given["groups"]).need("groups")
        old, new = (pd.factorize(g.ravel())[0] for g in (samples.groups, groups))
        _refuse((old != new).reshape(samples.n, -1).any(axis=1), "groups")

    # Features may be added, dropped or transformed freely, so columns are matched by content.
    found = digest_columns(X)
    same_values, same_order = (pd.Index(found[:, i]).isin(digests[:, i]) for i in (0, 1))
    if (same_values & ~same_order).sum() > same_order.sum():
        raise ValueError(f"The rows of X were reordered after these folds were made. {_CURE}")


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
