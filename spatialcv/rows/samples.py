"""Where, when and who for each row: read, checked and sliced in one place."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import geopandas
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from spatialcv._common import Array, Mask, arg, in_python, joint_codes, listing, refuse_rows
from spatialcv.geo.crs import defined, horizontal, parse_crs, warn_of_mislabelled_degrees
from spatialcv.geo.locations import Locations
from spatialcv.geo.origin import zeros_for_missing
from spatialcv.rows.axes import are_degrees, axis_of, words
from spatialcv.rows.columns import equal_columns, named_columns, select, source_columns
from spatialcv.rows.frames import as_pandas, is_pandas
from spatialcv.rows.labels import group_codes, label_codes, renumbered
from spatialcv.rows.target import Target
from spatialcv.rows.times import Times, read_times

MAX_ROWS = 100_000_000
METADATA = ("groups", "coordinates", "timestamps", "end_times", "hierarchy", "background")
_DATE_NAMES = (["date"], ["datetime"], ["date", "time"], ["time"], ["timestamp"], ["day"])

_HOW_TO_PASS = {
    "coordinates": "a GeoDataFrame as X, or coordinates= as an (n, 2) array or two column names",
    "timestamps": "{} as an array or a column name",
    "groups": "{} as an array or a column name",
    "hierarchy": "hierarchy= as a dict or a frame of levels, coarsest first",
    "y": "{} as an array or a column name",
    "X": "X as a table of features",
}


@dataclass(frozen=True, eq=False)
class Samples:
    """What is known about the rows. Anything that was not given is None."""

    n: int
    X: Any = None
    target: Target | None = None
    coordinates: Locations | None = None
    timestamps: Times | None = None
    #: Labels as numbers from 0, with shape (n,), or (n, labels) if rows have several.
    groups: Array | None = None
    #: Each row's label as it was given, if it has just one.
    group_labels: Any = None
    #: For each level, numbers that also tell apart equal labels under different parents.
    hierarchy: dict[str, Array] | None = None
    #: The rows that stand for the area, in which nobody looked for a presence.
    background: Mask | None = None
    #: The columns of X that each of the above was named by.
    columns: dict[str, list[Any]] = field(default_factory=dict)
    #: For each role, the columns of X that have it, and so are no features unless asked for.
    roles: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any = None,
        *,
        crs: Any = None,
        units: Any = None,
        pooled: bool = False,
        **given: Any,
    ) -> "Samples":
        """Read ``y`` and the ``METADATA`` in ``given``, each as values or as column names.

        Several columns of groups are nested, as clusters are in regions, unless ``pooled``.
        """
        if unknown := given.keys() - set(METADATA):
            raise TypeError(f"Got an unexpected keyword argument {min(unknown)!r}")
        given = {name: value for name, value in given.items() if value is not None}
        X = as_pandas(X)
        n = _count_rows(X, given)
        columns = {
            name: names for name, value in given.items() if (names := named_columns(value, X))
        }
        read: dict[str, Any] = {}
        if y is not None:
            read["target"] = Target.read(per_row("y", y, X, n))
        if "coordinates" in given:
            located = read_locations(per_row("coordinates", given["coordinates"], X, n), crs, units)
            read["coordinates"] = plausible(located)
        if "timestamps" in given:
            series = [
                _series(name, per_row(name, given[name], X, n))
                for name in ("timestamps", "end_times")
                if name in given
            ]
            read["timestamps"] = read_times(*series)
        elif "end_times" in given:
            raise ValueError(
                f"{arg('end_times')} needs {arg('timestamps=')}, the time at which each row starts."
            )
        if "groups" in given:
            labels = per_row("groups", given["groups"], X, n)
            read["groups"] = group_codes(labels, pooled)
            read["group_labels"] = copy.copy(labels) if getattr(labels, "ndim", 1) == 1 else None
        if "hierarchy" in given:
            read["hierarchy"] = _read_hierarchy(given["hierarchy"], X, n)
        if "background" in given:
            read["background"] = _read_background(per_row("background", given["background"], X, n))
        roles = {role: source_columns(role, value, X) for role, value in {"y": y, **given}.items()}
        if y is not None and not roles["y"] and isinstance(X, pd.DataFrame):
            read["target"] = target = _with_twin(read["target"], X)
            roles["y"] = [] if target.twin is None else [target.twin]
        return cls(n, X, columns=columns, roles=roles, **read)

    @property
    def y(self) -> Array | None:
        return None if self.target is None else self.target.values

    @property
    def presences(self) -> Array:
        """The positions of the rows that are no background."""
        return np.arange(self.n) if self.background is None else np.flatnonzero(~self.background)

    @property
    def columns_with_roles(self) -> list[Any]:
        """The columns that have any role."""
        return list(dict.fromkeys(name for names in self.roles.values() for name in names))

    def with_roles(self, more: dict[str, list[Any]]) -> "Samples":
        joined = {role: [*self.roles.get(role, ()), *names] for role, names in more.items()}
        return replace(self, roles=self.roles | joined)

    def take(self, rows: Array, *, keep_X: bool = True) -> "Samples":
        return replace(
            self,
            n=len(rows),
            X=take_rows(self.X, rows) if keep_X and self.X is not None else None,
            target=self.target and self.target.take(rows),
            coordinates=self.coordinates and self.coordinates.take(rows),
            timestamps=self.timestamps and self.timestamps.take(rows),
            groups=None if self.groups is None else renumbered(self.groups[rows]),
            group_labels=None,
            hierarchy=self.hierarchy
            and {k: renumbered(v[rows]) for k, v in self.hierarchy.items()},
            background=None if self.background is None else self.background[rows],
        )

    def completed_by(self, other: "Samples") -> "Samples":
        """These samples, with whatever only ``other`` knows of the same rows."""
        names = ("target", "coordinates", "timestamps", "groups", "hierarchy", "background")
        gaps = {name: getattr(other, name) for name in names if getattr(self, name) is None}
        if self.groups is None:
            gaps["group_labels"] = other.group_labels
        return replace(self, **gaps).with_roles(other.roles)

    def need(self, name: str, user: object = "This") -> Any:
        """The field ``name``, or an error that says how to pass it."""
        value = getattr(self, name)
        if value is None:
            who = user if isinstance(user, str) else type(user).__name__
            routing = (
                " Inside scikit-learn, pass cv=splitter.make_folds(...) or enable metadata routing."
            )
            name = "y" if name == "target" else name
            how = _HOW_TO_PASS[name].format(arg(name if name == "y" else f"{name}="))
            how = in_python(how, "--x and --y" if name == "coordinates" else "a column's name")
            raise ValueError(
                f"{who} needs {arg(name)}. Pass {how}."
                + (
                    routing
                    if hasattr(user, "split") and name in METADATA and arg(name) == name
                    else ""
                )
            )
        return value

    def located(self) -> "Samples":
        """These samples, with X's geometry as their coordinates if they had none."""
        geometry = geometry_of(self.X)
        if self.coordinates is not None or geometry is None:
            return self
        columns: dict[str, list[Any]] = self.columns | {"geometry": []}
        return replace(self, coordinates=plausible(read_locations(geometry)), columns=columns)

    @cached_property
    def timeline(self) -> Times:
        """The timestamps, or else the row order."""
        return self.timestamps or Times(np.arange(self.n))

    @cached_property
    def moments(self) -> Array | None:
        """A number for each row's timestamp, or else for its value in a column of dates."""
        if self.timestamps is not None:
            return joint_codes(self.timestamps.ticks)
        for name, column in self.X.items() if isinstance(self.X, pd.DataFrame) else ():
            if column.dtype.kind == "M" or words(name) in _DATE_NAMES:
                return pd.factorize(column, use_na_sentinel=False)[0]
        return None

    @property
    def index(self) -> pd.Index:
        return self.X.index if is_pandas(self.X) else pd.RangeIndex(self.n)


def length(value: Any) -> int:
    return value.shape[0] if getattr(value, "shape", ()) else len(value)


def take_rows(value: Any, rows: Array) -> Any:
    if sparse.issparse(value):
        return value.tocsr()[rows]
    return value.take(rows) if is_pandas(value) else _safe_indexing(value, rows)


def geometry_of(X: Any) -> geopandas.GeoSeries | None:
    if isinstance(X, geopandas.GeoDataFrame) and X.active_geometry_name in X.columns:
        return X.geometry
    return X if isinstance(X, geopandas.GeoSeries) else None


def per_row(name: str, value: Any, X: Any, n: int) -> Any:
    """``value`` with one entry for each row of X, looked up if it names columns."""
    if names := named_columns(value, X):
        chosen = select(X, names, name)
        return chosen[value] if np.isscalar(value) else chosen
    name, by_label, value = arg(name), is_pandas(value), as_pandas(value)
    if not hasattr(value, "__len__") and not getattr(value, "shape", ()):
        raise ValueError(f"{name} must be one value per row or a column name; got {value!r}.")
    if length(value) != n:
        raise ValueError(
            f"{name} has {length(value):,} rows but X has {n:,}. If X is a subset, as in nested "
            f"cross-validation, let {name} follow it: keep it in X as geometry or named columns, "
            "or enable scikit-learn's metadata routing, or use spatialcv.evaluate."
        )
    if by_label and is_pandas(X) and not value.index.equals(X.index):
        if value.index.isin(X.index).all():
            raise ValueError(
                f"{name} has the index labels of X in another order. Pass {name}.loc[X.index] "
                f"to match by label, or {name}.to_numpy() to match by position."
            )
    return value


def _with_twin(target: Target, X: pd.DataFrame) -> Target:
    if target.name is not None or not target.is_single:
        return target
    return replace(target, twin=next(iter(equal_columns(pd.Series(target.values), X)), None))


def _count_rows(X: Any, given: dict[str, Any]) -> int:
    source = X if X is not None else next(iter(given.values()), None)
    if isinstance(source, str) or not (hasattr(source, "__len__") or hasattr(source, "shape")):
        raise ValueError(f"X must be an array or a frame with one row per sample; got {X!r}.")
    n = length(next(iter(source.values())) if isinstance(source, Mapping) else source)
    if not isinstance(n, int):
        raise ValueError("X must be in memory. Call .compute() on a Dask collection first.")
    if not 0 < n <= MAX_ROWS:
        raise ValueError(f"X has {n:,} rows; between 1 and {MAX_ROWS:,} are supported.")
    return n


def read_locations(
    value: Any, crs: Any = None, units: Any = None, name: str = "coordinates"
) -> Locations:
    """Read geometry, a two-column frame or an (n, 2) array."""
    value = as_pandas(value)
    geometry = geometry_of(value)
    if geometry is None and getattr(getattr(value, "dtype", None), "name", "") == "geometry":
        geometry = geopandas.GeoSeries(value)
    if geometry is not None:
        return Locations.from_geometry(np.asarray(geometry.array), crs_of(geometry, crs), units)
    if isinstance(value, pd.DataFrame) and value.shape[1] == 2:
        first, second = value.columns
        if (axis_of(first), axis_of(second)) == (1, 0):
            raise ValueError(f"{name} has {first!r} before {second!r}. Give x (longitude) first.")
        if crs is None and units is None and are_degrees(first, second):
            crs = 4326
        value = value.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    shape = np.shape(value)
    if len(shape) != 2 or shape[1] != 2:
        raise ValueError(
            f"{name} must be geometry or have the shape (n, 2), with x (longitude) first; "
            f"got the shape {shape}."
        )
    xy = np.asarray(value)
    return Locations.from_xy(np.array(xy[:, 0], float), np.array(xy[:, 1], float), crs, units)


def crs_of(geometry: geopandas.GeoSeries, given: Any = None) -> Any:
    """The geometry's CRS, or else the one given. The two must agree, but for heights."""
    own = defined(geometry.crs)
    if own is not None and given is not None:
        if not horizontal(parse_crs(given)).equals(horizontal(own), ignore_axis_order=True):
            raise ValueError(
                f"{arg('crs', given)} contradicts the geometry's CRS, {own.name}. "
                f"Leave {arg('crs')} out{in_python(', or reproject with to_crs()')}."
            )
    return given if own is None else own


def plausible(locations: Locations) -> Locations:
    """The locations of samples, once checked for the slips that give valid numbers."""
    refuse_rows(
        zeros_for_missing(locations),
        "The location is exactly (0, 0), which among these locations stands for a missing one,",
        "Fill in or drop those rows. If they are really there, move them by a hair.",
    )
    if locations.crs is not None and locations.crs.is_projected:
        warn_of_mislabelled_degrees(locations.crs, locations.x, locations.y)
    return locations


def _series(name: str, value: Any) -> pd.Series | pd.DataFrame:
    if isinstance(value, pd.DataFrame) and value.shape[1] == 2:  # a date and a time
        return value
    if not isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray | list):
        value = np.asarray(value)
        if value.size != len(value):
            raise ValueError(
                f"{arg(name)} must be one column, or a date and a time; got {value.shape}."
            )
        value = value.ravel()
    return pd.Series(value, copy=False)


def _read_background(value: Any) -> Mask:
    marks, name = np.asarray(value, dtype=object).ravel(), arg("background")
    is_background, is_not = (pd.Series(marks).eq(k).to_numpy() for k in (1, 0))
    if not (is_background | is_not).all() or len(marks) != len(value):
        raise ValueError(
            f"{name} must be true or 1 for each background row, and false or 0 for the others; "
            f"got {listing(pd.unique(marks), 4)}."
        )
    if is_background.all() or is_not.all():
        raise ValueError(
            f"{name} marks {'every' if is_background.all() else 'no'} row. It must tell the "
            "background from the presences."
        )
    return is_background


def _read_hierarchy(value: Any, X: Any, n: int) -> dict[str, Array]:
    if not isinstance(value, Mapping):
        value = per_row("hierarchy", [value] if isinstance(value, str) else value, X, n)
        if not isinstance(value, pd.DataFrame):
            raise ValueError(f"Pass {_HOW_TO_PASS['hierarchy']}; got a {type(value).__name__}.")
    levels, codes = {}, np.zeros(n, dtype=np.intp)
    for level, labels in value.items():
        name = f"hierarchy[{level!r}]"
        codes = joint_codes(codes, label_codes(name, per_row(name, labels, X, n)))
        levels[str(level)] = codes
    return levels
