"""Write layers into a GeoPackage beside whatever else it holds, styled for QGIS."""

import sqlite3
import warnings
from contextlib import closing
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import geopandas
import pandas as pd
import pyogrio
from matplotlib.colors import to_rgb

from spatialcv._common import chunks, listing
from spatialcv.folds.colours import fold_colours
from spatialcv.saving.layers import free_name
from spatialcv.saving.record import PART_LENGTH, RECORD_NAME

_MOST_STYLED_FOLDS = 100
_OPACITY = {"blocks": 0.45, "buffers": 0.25}


def write_geopackage(
    draft: Path, existing: Path, layers: dict[str, pd.DataFrame], record: str, n_folds: int
) -> None:
    if existing.exists() and existing.stat().st_size:
        _copy_other_layers(existing, draft, [*layers])
    styles = []
    for name, table in layers.items():
        geometry_column = _write_layer(draft, name, table)
        if isinstance(table, geopandas.GeoDataFrame) and n_folds <= _MOST_STYLED_FOLDS:
            styles.append(_style_row(name, table, geometry_column, n_folds))
    parts = [record[part] for part in chunks(len(record), PART_LENGTH)]
    _write_layer(draft, RECORD_NAME, pd.DataFrame({"layers": ",".join(layers), "record": parts}))
    if styles:
        _add_styles(draft, pd.DataFrame(styles))


def _add_styles(path: Path, styles: pd.DataFrame) -> None:
    exists = "layer_styles" in pyogrio.list_layers(path)[:, 0]
    if exists:
        styles = styles.filter(pyogrio.read_info(path, "layer_styles")["fields"])
    pyogrio.write_dataframe(
        styles, path, "layer_styles", append=exists, layer_options={"FID": "id"}
    )


def read_geopackage_record(path: Path) -> str | None:
    if RECORD_NAME not in pyogrio.list_layers(path)[:, 0]:
        return None
    return "".join(pyogrio.read_dataframe(path, RECORD_NAME)["record"])


def _write_layer(path: Path, name: str, table: pd.DataFrame) -> str:
    options = {
        "FID": free_name("fid", table.columns, "_"),
        "GEOMETRY_NAME": free_name("geom", table.columns, "_"),
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        # Version 1.2 opens without complaint in older QGIS and GDAL too.
        pyogrio.write_dataframe(
            table, path, name, dataset_options={"VERSION": "1.2"}, layer_options=options
        )
    return options["GEOMETRY_NAME"]


def _copy_other_layers(existing: Path, draft: Path, wanted: list[str]) -> None:
    """Copy the file, less the layers of an earlier export."""
    try:
        with closing(sqlite3.connect(existing)) as source, closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
            present = [name for (name,) in copy.execute("SELECT table_name FROM gpkg_contents")]
            ours = []
            if RECORD_NAME in present:
                (names,) = copy.execute(f"SELECT layers FROM {RECORD_NAME}").fetchone()
                ours = [RECORD_NAME, *names.split(",")]
            if clash := [name for name in present if name.lower() in wanted and name not in ours]:
                raise ValueError(
                    f"{existing.name} has a layer {listing(clash)} of your own, which this export "
                    "would replace. Write to another file."
                )
            for name in set(ours) & {RECORD_NAME, "blocks", "buffers", "rows", "folds"}:
                _drop_layer(copy, name)
            copy.commit()
            copy.execute("VACUUM")  # or the dropped rows could still be read from free pages
    except sqlite3.DatabaseError as error:
        raise ValueError(
            f"{existing.name} is not a usable GeoPackage ({error}). Write to another file."
        ) from None
    if Path(f"{existing}-wal").exists():
        raise ValueError(f"{existing.name} is open in another program. Close it there first.")


def _drop_layer(database: sqlite3.Connection, name: str) -> None:
    tables = {table for (table,) in database.execute("SELECT name FROM sqlite_master")}
    columns = "SELECT column_name FROM gpkg_geometry_columns WHERE table_name = ?"
    for (column,) in database.execute(columns, [name]).fetchall():
        index = f"rtree_{name}_{column}".replace('"', '""')
        database.execute(f'DROP TABLE IF EXISTS "{index}"')
    database.execute(f'DROP TABLE IF EXISTS "{name}"')
    registers = (
        "extensions",
        "ogr_contents",
        "data_columns",
        "metadata_reference",
        "geometry_columns",
        "contents",
    )
    for register in registers:
        if f"gpkg_{register}" in tables:
            database.execute(f"DELETE FROM gpkg_{register} WHERE table_name = ?", [name])
    if "layer_styles" in tables:
        database.execute(
            "DELETE FROM layer_styles WHERE f_table_name = ? AND owner = ?", [name, RECORD_NAME]
        )


def _style_row(
    layer: str, table: geopandas.GeoDataFrame, geometry: str, n_folds: int
) -> dict[str, object]:
    kind = table.geom_type.iloc[0]
    symbol = "marker" if "Point" in kind else "line" if "Line" in kind else "fill"
    return {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": layer,
        "f_geometry_column": geometry,
        "styleName": f"{layer} by fold",
        "styleQML": _style(symbol, n_folds, _OPACITY.get(layer, 1)),
        "styleSLD": "",
        "useAsDefault": True,
        "description": "Coloured by fold",
        "owner": RECORD_NAME,
        "ui": "",
        "update_time": pd.Timestamp.now("UTC").floor("s"),  # QGIS finds no style without it
    }


def _style(symbol: str, n_folds: int, opacity: float) -> str:
    """A QGIS style with one category for each fold, and one for rows that are never tested."""
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr="fold")
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for fold, colour in enumerate([*fold_colours(n_folds), "#BBBBBB"]):
        value, label = (str(fold), f"Fold {fold}") if fold < n_folds else ("", "Not tested")
        SubElement(
            categories, "category", value=value, label=label, symbol=str(fold), render="true"
        )
        drawing = SubElement(symbols, "symbol", name=str(fold), type=symbol, alpha=str(opacity))
        stroke = SubElement(drawing, "layer", {"class": f"Simple{symbol.title()}", "enabled": "1"})
        rgba = ",".join(str(round(255 * channel)) for channel in (*to_rgb(colour), 1))
        options = SubElement(stroke, "Option", type="Map")
        for name, setting in {
            "color": rgba,
            "line_color": rgba,
            "outline_color": "255,255,255,255",
        }.items():
            if symbol == "line" or name != "line_color":
                SubElement(options, "Option", name=name, value=setting, type="QString")
    return tostring(root, encoding="unicode")
