"""The tables that an export holds."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas as pd

from spatialcv.folds.result import Folds
from spatialcv.folds.shapes import buffer_zones
from spatialcv.folds.tables import MAX_ROLE_COLUMNS, fold_table, row_table
from spatialcv.rows.columns import select
from spatialcv.rows.features import without_geometry
from spatialcv.saving.foldlists import as_text

_MOST_EXACT_DISCS = 5_000  # joining more takes far longer than tracing them on a raster
_MOST_ZONES = 20_000  # more would outweigh the rows in the file
# A column for each fold is handy in QGIS, but takes rows times folds. Large files get only a few.
_ALWAYS_ROLE_COLUMNS = 10
_MOST_ROLE_CELLS = 200_000  # beyond which the lists of folds say the same in less room
_OUR_COLUMNS = re.compile(
    r"row|fold|block|tested_in|excluded_in|role_\d+|n_rows|n_folds|geometry|layer|repeat|space_fold"
    r"|polygon",
    re.IGNORECASE,
)


class Stored(NamedTuple):
    """What a file holds: its record, and its table of rows without their geometry, if any."""

    record: Any
    rows: pd.DataFrame | None


def users_columns(names: Iterable[Any]) -> list[Any]:
    return [name for name in names if not _OUR_COLUMNS.fullmatch(str(name))]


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
    plan, samples = folds.plan, folds.samples
    _refuse_overlap(folds)
    most_roles = int(np.clip(_MOST_ROLE_CELLS // samples.n, _ALWAYS_ROLE_COLUMNS, MAX_ROLE_COLUMNS))
    table = row_table(plan, samples, most_roles).reset_index(drop=True)
    table["tested_in"] = as_text(plan.tested_runs(samples))
    table["excluded_in"] = as_text(plan.excluded_runs(samples))
    for name, values in () if extra is None else extra.items():
        own = str(name) if users_columns([name]) else f"{name}_input"
        table[free_name(own, table.columns, "_input")] = _storable(values).array
    locations = folds.samples.located().coordinates if geometry else None
    if locations is None:
        return table
    shapes = locations.to_series()
    if locations.shapes is not None and not shapes.has_z.all():  # a layer has heights or has none
        shapes = shapes.force_2d()
    return geopandas.GeoDataFrame(table, geometry=shapes)


def _refuse_overlap(folds: Folds) -> None:
    for fold in range(len(folds) if folds.plan.tests.as_given(0) else 0):
        if len(both := np.intersect1d(*folds[fold])):
            raise ValueError(
                f"Fold {fold} both trains and tests on row {both[0]}, and a table gives a row one "
                "role in a fold. Correct the splits before saving them."
            )


def _storable(values: pd.Series) -> pd.Series:
    """Durations and periods as ISO text, and other Python objects as their text."""
    if isinstance(values.dtype, pd.CategoricalDtype | pd.SparseDtype) or values.dtype == "float16":
        values = values.astype(object).infer_objects()
    if values.dtype.kind == "c" or (values.dtype.kind == "u" and values.max() >= 2**63):
        values = values.astype(object)
    if values.dtype.kind == "m":
        return values.map(pd.Timedelta.isoformat, na_action="ignore").astype("string")
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype) or values.dtype == object:
        return values.astype(object).map(iso_text, na_action="ignore").astype("string")
    return values


def iso_text(value: Any) -> str:
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def plain_table(folds: Folds, extra: pd.DataFrame | None, rows: bool) -> pd.DataFrame:
    """The one table of a file that has no geometry."""
    if rows:
        # Last on every line, so that a file which has lost its end says so.
        sizes = {"n_rows": folds.samples.n, "n_folds": len(folds)}
        return row_layer(folds, extra, geometry=False).assign(**sizes)
    if folds.plan.blocks:
        return pd.DataFrame(folds.blocks.drop(columns="geometry"))
    return fold_table(folds.plan, folds.samples, distances=False, dates=False)


def map_layers(
    folds: Folds, extra: pd.DataFrame | None, rows: bool, buffers: bool
) -> dict[str, pd.DataFrame]:
    """The layers there are, bottom first. Without blocks or rows, the counts by fold."""
    layers: dict[str, pd.DataFrame] = {"blocks": folds.blocks} if folds.plan.blocks else {}
    # Each repeat's buffers are as large as all the rest of the file, and only for looking at.
    first_repeat = np.flatnonzero(folds.plan.repeat_of(np.arange(len(folds))) == 0).tolist()
    if rows and buffers and len(first_repeat) <= _MOST_ZONES:
        if (zones := buffer_zones(folds, first_repeat, _MOST_EXACT_DISCS)) is not None:
            layers["buffers"] = zones
    if rows:
        layers["rows"] = row_layer(folds, extra)
    return layers or {"folds": plain_table(folds, None, rows=False)}
