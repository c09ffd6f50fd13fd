"""Write layers into a GeoPackage beside whatever else it holds, and read its record."""

import sqlite3
import warnings
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import pyogrio
import pyproj

from spatialcv._common import chunks
from spatialcv.saving import ownership, styles
from spatialcv.saving.atomic import replacing
from spatialcv.saving.layers import Stored, free_name
from spatialcv.saving.record import PART_LENGTH, RECORD_NAME
from spatialcv.tables.paths import gdal_path

_CHANGE_COUNTERS = (24, 92)  # where they are in the header


def write_geopackage(
    path: Path, layers: dict[str, pd.DataFrame], record: str, n_folds: int
) -> None:
    with replacing(path, ownership.locked) as draft:
        if path.exists() and path.stat().st_size:
            ownership.copy_users_layers(path, draft, [*layers])
        with gdal_path(draft) as plain:
            for name, table in layers.items():
                _write_layer(plain, name, table)
        with closing(sqlite3.connect(draft)) as database, database:
            for name, table in layers.items():
                _check_whole(database, name, table)
                ownership.mark_as_ours(database, name)
            _add_record(database, [*layers], record)
            for name, table in layers.items():
                if (
                    isinstance(table, geopandas.GeoDataFrame)
                    and n_folds <= styles.MOST_STYLED_FOLDS
                ):
                    _add_table(database, "layer_styles", styles.STYLE_COLUMNS)
                    styles.add_style(database, name, table, n_folds, ownership.WRITTEN_AT)
        # SQLite counts the changes to a file, and GDAL makes more or fewer as the clock ticks.
        with draft.open("rb+") as file:
            for offset in _CHANGE_COUNTERS:
                file.seek(offset)
                file.write((1).to_bytes(4))


def write_table(path: Path, name: str, table: pd.DataFrame) -> None:
    """A file of one layer."""
    refuse_other_layers(path, name)
    with replacing(path, ownership.locked) as draft:
        with gdal_path(draft) as plain:
            _write_layer(plain, name, table)
        with closing(sqlite3.connect(draft)) as database:
            _check_whole(database, name, table)


def refuse_other_layers(path: Path, name: str) -> None:
    if not path.exists() or not path.stat().st_size:
        return
    layers = None
    with suppress(sqlite3.Error), _opened(path) as database:
        layers = database.execute("SELECT table_name FROM gpkg_contents").fetchall()
    if layers != [(name,)]:
        raise ValueError(
            f"{path.name} holds something other than the layer {name!r}, which would be lost. "
            "Write to another file."
        )


def _add_record(database: sqlite3.Connection, layers: list[str], record: str) -> None:
    _add_table(database, RECORD_NAME, dict.fromkeys(("layers", "definitions", "record"), "TEXT"))
    written = ",".join(layers), "\n".join(ownership.definition(database, n) for n in layers)
    database.executemany(
        f"INSERT INTO {RECORD_NAME} (layers, definitions, record) VALUES (?, ?, ?)",
        [(*written, record[part]) for part in chunks(len(record), PART_LENGTH)],
    )


def _add_table(database: sqlite3.Connection, name: str, columns: dict[str, str]) -> None:
    if name not in ownership.tables_of(database):
        declared = ", ".join(f"{column} {kind}" for column, kind in columns.items())
        key = "id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"
        database.execute(f"CREATE TABLE {name} ({key}, {declared})")
        database.execute(
            "INSERT INTO gpkg_contents (table_name, data_type, identifier, last_change, srs_id) "
            "VALUES (?, 'attributes', ?, ?, 0)",
            [name, name, ownership.WRITTEN_AT],
        )


class _WholeCRS(pyproj.CRS):
    """A CRS, such as a rotated pole, that the old form of WKT which pyogrio asks for cannot say."""

    def to_wkt(self, *arguments: Any, **options: Any) -> str:
        return super().to_wkt()


def _write_layer(path: Path, name: str, table: pd.DataFrame) -> None:
    options = {
        "FID": free_name("fid", table.columns, "_"),
        "GEOMETRY_NAME": free_name("geom", table.columns, "_"),
    }
    times = table.select_dtypes(["datetime", "datetimetz"])
    table = table.assign(**{str(column): _as_stored(values) for column, values in times.items()})
    if isinstance(table, geopandas.GeoDataFrame) and table.crs is not None:
        try:
            table.crs.to_wkt("WKT1_GDAL")
        except pyproj.exceptions.CRSError:
            table = table.set_crs(None, allow_override=True).set_crs(_WholeCRS(table.crs))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(
            table,
            path,
            name,
            dataset_options={"VERSION": "1.2"},  # which older QGIS and GDAL open without complaint
            layer_options=options,
            use_arrow=_has_arrow(),
        )


def _as_stored(times: pd.Series) -> pd.Series:
    """A GeoPackage's times are in UTC, so those without a zone are kept as text."""
    if times.dt.tz is not None:
        return times.dt.tz_convert("UTC")
    return times.astype("string").str.replace(" ", "T")


def _check_whole(database: sqlite3.Connection, name: str, table: pd.DataFrame) -> None:
    """GDAL says nothing if the disk fills while it closes the file."""
    if database.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] != len(table):
        raise OSError(f"the layer {name} was cut short")
    registered = "SELECT 1 FROM gpkg_extensions WHERE table_name = ?"
    if (
        isinstance(table, geopandas.GeoDataFrame)
        and not database.execute(registered, [name]).fetchone()
    ):
        raise OSError(f"the layer {name} has no spatial index")


def read_geopackage(path: Path) -> Stored:
    with _opened(path) as database:
        if "record" not in ownership.columns_of(database, RECORD_NAME):
            return Stored(None, None)
        parts = database.execute(f"SELECT record FROM {RECORD_NAME} ORDER BY rowid")
        record = "".join(str(part) for (part,) in parts)
        if not database.execute("SELECT 1 FROM gpkg_contents WHERE table_name = 'rows'").fetchone():
            return Stored(record, None)
    with gdal_path(path) as plain:
        rows = pyogrio.read_dataframe(plain, "rows", read_geometry=False, use_arrow=_has_arrow())
    return Stored(record, rows)


def _has_arrow() -> bool:
    return find_spec("pyarrow") is not None


def holds_record(path: Path) -> bool:
    """Whether a file is a GeoPackage that an export was written to."""
    if path.suffix.lower() != ".gpkg" or not path.is_file():
        return False
    with suppress(sqlite3.DatabaseError), _opened(path) as database:
        return "record" in ownership.columns_of(database, RECORD_NAME)
    return False


def _opened(path: Path) -> closing[sqlite3.Connection]:
    # Not read-only, since such a connection leaves its -wal file behind.
    return closing(sqlite3.connect(path))
