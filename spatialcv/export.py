"""Write folds in the format that a file's extension names."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import pyogrio
import shapely

from spatialcv._common import chunks, import_extra
from spatialcv.folds.result import Folds
from spatialcv.folds.shapes import refuse_revealing_blocks
from spatialcv.folds.tables import block_partitions
from spatialcv.geo.longitudes import mend
from spatialcv.saving import layers
from spatialcv.saving.atomic import replacing
from spatialcv.saving.geopackage import write_geopackage
from spatialcv.saving.record import PART_LENGTH, RECORD_NAME, write_record

FIGURES = (".png", ".svg", ".pdf")
#: For each extension, the options of ``to_file`` that mean something there.
OPTIONS = {
    **dict.fromkeys((".gpkg", ".geojson", ".parquet", ".csv"), ("columns",)),
    ".html": ("columns", "outline", "basemap"),
    **dict.fromkeys(FIGURES, ("outline",)),
}
_NEEDS = {".html": ("bokeh", "jinja2"), ".parquet": ("pyarrow",)}
_FORMULA = r"^(?![-+]?[\d.,]+$)(?=[=+\-@\t\r])"


def format_of(path: str | os.PathLike[str]) -> str:
    """The extension, if it can be written here."""
    suffix = Path(path).suffix.lower()
    if suffix not in OPTIONS:
        raise ValueError(f"Cannot write {Path(path).name!r}. Use one of {', '.join(OPTIONS)}.")
    for module in _NEEDS.get(suffix, ()):
        import_extra(module, suffix[1:])
    return suffix


def write_folds(
    folds: Folds,
    path: str | os.PathLike[str],
    *,
    columns: Iterable[str],
    rows: bool,
    outline: Any,
    basemap: bool,
) -> None:
    suffix, extra = format_of(path), layers.chosen_columns(folds, columns)
    used = {"columns": extra is not None, "outline": outline is not None, "basemap": basemap}
    for option in used:
        if used[option] and option not in OPTIONS[suffix]:
            raise ValueError(f"A {suffix} file has no place for {option}. Leave it out.")
    if not rows and extra is not None:
        raise ValueError("rows=False writes no rows to put columns beside. Leave one of them out.")
    if not rows and suffix != ".csv":
        refuse_revealing_blocks(folds)

    with replacing(path) as draft:
        if suffix in FIGURES:
            folds.plot(outline=outline, rows=rows).savefig(draft, dpi=200)
        elif suffix == ".html":
            from spatialcv.viz.interactive import explore

            draft.write_text(explore(folds, outline, rows, basemap, extra).html, "utf-8")
        elif suffix == ".csv":
            _write_csv(folds, draft, extra, rows)
        else:
            tables = layers.map_layers(folds, extra, rows, buffers=suffix == ".gpkg")
            record = write_record(folds, rows)
            if suffix == ".gpkg":
                write_geopackage(
                    draft, Path(path).expanduser().resolve(), tables, record, len(folds)
                )
            elif suffix == ".geojson":
                _write_geojson(draft, tables, record)
            else:
                _write_parquet(draft, [*tables.values()][-1], record)


def _write_csv(folds: Folds, path: Path, extra: pd.DataFrame | None, rows: bool) -> None:
    if rows:
        table = layers.row_layer(folds, extra, geometry=False)
    elif block_partitions(folds.plan):
        table = pd.DataFrame(folds.blocks.drop(columns="geometry"))
    else:
        table = folds.summary()
    # A spreadsheet would run text that starts like a formula; an apostrophe keeps it text.
    for name in table.select_dtypes(["object", "string"]):
        table[name] = table[name].astype(object).str.replace(_FORMULA, "'", regex=True)
    table.columns = table.columns.astype(object).str.replace(_FORMULA, "'", regex=True)
    table.to_csv(path, index=False)


def _write_geojson(path: Path, tables: dict[str, pd.DataFrame], record: str) -> None:
    parts = []
    for name, table in tables.items():
        crs = table.crs if isinstance(table, geopandas.GeoDataFrame) else None
        if crs is None or crs.geodetic_crs is None:
            raise ValueError(
                "GeoJSON holds longitudes and latitudes, and these folds have no blocks or rows "
                "with a CRS. Pass crs= to the splitter, or write a .gpkg file."
            )
        if name == "blocks":  # long straight edges bend in degrees
            table = table.set_geometry(table.segmentize(shapely.length(table.geometry.array) / 32))
        # Nullable, so that a column which the other layer lacks does not turn into floats.
        nullable = {"i": "Int64", "b": "boolean"}
        kinds = {c: nullable[t.kind] for c, t in table.dtypes.items() if t.kind in nullable}
        table = table.astype(kinds).to_crs(4326).assign(layer=name)
        parts.append(table.set_geometry(mend(table.geometry.to_numpy()), crs=4326))
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "9"}
    pyogrio.write_dataframe(
        pd.concat(parts, ignore_index=True), path, "folds", layer_options=options
    )
    with path.open("rb+") as file:  # the record goes in as the collection's last member
        start = file.seek(-8, os.SEEK_END)
        file.seek(start + file.read().rindex(b"}"))
        file.write(f",{json.dumps(RECORD_NAME)}: {record}\n}}\n".encode())


def _write_parquet(path: Path, table: pd.DataFrame, record: str) -> None:
    parquet = import_extra("pyarrow.parquet", "parquet")
    table.to_parquet(path, index=False)
    contents = parquet.read_table(path, memory_map=False)
    parts = enumerate(chunks(len(record), PART_LENGTH))
    with parquet.ParquetWriter(path, contents.schema) as writer:
        writer.write_table(contents)
        writer.add_key_value_metadata({f"{RECORD_NAME}:{i:04}": record[part] for i, part in parts})
