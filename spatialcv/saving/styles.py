"""The styles by which QGIS colours a GeoPackage's layers by fold."""

import sqlite3
from xml.etree.ElementTree import Element, SubElement, tostring

import geopandas
from matplotlib.colors import to_rgb

from spatialcv.folds.colours import fold_colours
from spatialcv.saving.ownership import columns_of
from spatialcv.saving.record import RECORD_NAME

MOST_STYLED_FOLDS = 100
_OPACITY = {"blocks": 0.45, "buffers": 0.25}
#: The table that QGIS looks for, less its key.
STYLE_COLUMNS = {
    **dict.fromkeys(("f_table_catalog", "f_table_schema", "f_table_name"), "TEXT"),
    **dict.fromkeys(("f_geometry_column", "styleName", "styleQML", "styleSLD"), "TEXT"),
    "useAsDefault": "BOOLEAN",
    **dict.fromkeys(("description", "owner", "ui"), "TEXT"),
    "update_time": "DATETIME",
}


def add_style(
    database: sqlite3.Connection, name: str, layer: geopandas.GeoDataFrame, n_folds: int, time: str
) -> None:
    """Add a style to ``layer_styles``. It is the default unless the user has chosen one."""
    kind = layer.geometry.iloc[0].geom_type
    symbol = "marker" if "Point" in kind else "line" if "Line" in kind else "fill"
    column = "SELECT column_name FROM gpkg_geometry_columns WHERE table_name = ?"
    chosen = "SELECT 1 FROM layer_styles WHERE f_table_name = ? AND useAsDefault"
    style = dict.fromkeys(STYLE_COLUMNS, "") | {
        "f_table_name": name,
        "f_geometry_column": database.execute(column, [name]).fetchone()[0],
        "styleName": f"{name} by fold",
        "styleQML": _style(symbol, n_folds, _OPACITY.get(name, 1)),
        "useAsDefault": database.execute(chosen, [name]).fetchone() is None,
        "description": "Coloured by fold",
        "owner": RECORD_NAME,
        "update_time": time,  # QGIS finds no style without it
    }
    names = [column for column in columns_of(database, "layer_styles") if column in style]
    values = ", ".join(f":{column}" for column in names)
    database.execute(f"INSERT INTO layer_styles ({', '.join(names)}) VALUES ({values})", style)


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
