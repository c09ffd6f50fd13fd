"""The tables that an export holds."""

from collections.abc import Iterable
from typing import Any

import geopandas
import pandas as pd

from spatialcv.folds.result import Folds
from spatialcv.folds.shapes import buffer_zones
from spatialcv.folds.tables import block_partitions
from spatialcv.rows.columns import select
from spatialcv.rows.features import without_geometry

_MOST_EXACT_DISCS = 5_000
_MOST_ZONES = 20_000


def chosen_columns(folds: Folds, columns: Iterable[str]) -> pd.DataFrame | None:
    names = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
    if not names:
        return None
    if not isinstance(folds.samples.X, pd.DataFrame) or folds.samples.X.columns.empty:
        raise ValueError("columns= needs folds that were just made from a DataFrame.")
    chosen = select(folds.samples.X, names, "columns")
    shapes = chosen.columns.difference(without_geometry(chosen).columns)
    return pd.DataFrame(chosen).assign(
        **{name: geopandas.GeoSeries(chosen[name]).to_wkt() for name in shapes}
    )


def free_name(name: str, taken: Iterable[str], suffix: str) -> str:
    """``name``, lengthened until no other is the same in any letter case."""
    used = {other.lower() for other in taken}
    while name.lower() in used:
        name += suffix
    return name


def row_layer(folds: Folds, extra: pd.DataFrame | None, geometry: bool = True) -> pd.DataFrame:
    table = folds.to_frame().reset_index(drop=True)
    for name, values in () if extra is None else extra.items():
        ours = [*table.columns, "geometry", "layer", "n_rows", "repeat", "space_fold", "polygon"]
        table[free_name(str(name), ours, "_input")] = _storable(values).array
    locations = folds.samples.located().coordinates if geometry else None
    return (
        table
        if locations is None
        else geopandas.GeoDataFrame(table, geometry=locations.to_series())
    )


def _storable(values: pd.Series) -> pd.Series:
    """Durations and periods as ISO text, and other Python objects as their text."""
    if isinstance(values.dtype, pd.CategoricalDtype | pd.SparseDtype) or values.dtype == "float16":
        values = values.astype(object).infer_objects()
    if values.dtype.kind == "u" and values.max() >= 2**63:
        values = values.astype(object)
    if values.dtype.kind == "m":
        return values.map(pd.Timedelta.isoformat, na_action="ignore").astype("string")
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype) or values.dtype == object:
        return values.astype(object).map(iso_text, na_action="ignore").astype("string")
    return values


def iso_text(value: Any) -> str:
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def map_layers(
    folds: Folds, extra: pd.DataFrame | None, rows: bool, buffers: bool
) -> dict[str, pd.DataFrame]:
    """The layers there are, bottom first. Without blocks or rows, the counts by fold."""
    layers: dict[str, pd.DataFrame] = {}
    if block_partitions(folds.plan) is not None:
        layers["blocks"] = folds.blocks
    if rows and buffers and len(folds) <= _MOST_ZONES:
        if (zones := buffer_zones(folds, range(len(folds)), _MOST_EXACT_DISCS)) is not None:
            layers["buffers"] = zones
    if rows:
        layers["rows"] = row_layer(folds, extra)
    return layers or {"folds": folds.summary()}
