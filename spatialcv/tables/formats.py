"""Choose the reader for a file, and read every format but delimited text."""

import bz2
import gzip
import io
import json
import lzma
import struct
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyogrio

from spatialcv._common import arg, import_extra, listing
from spatialcv._progress import shows_progress
from spatialcv.rows.numbers import is_number
from spatialcv.tables.delimited import UNIT_SEPARATOR, read_delimited
from spatialcv.tables.paths import gdal_path
from spatialcv.tables.sheet import Sheet

_DELIMITED = (".csv", ".tsv", ".txt", ".rdb")
_EXCEL = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".geoparquet")
_VECTOR = (".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml")
_COMPRESSED: dict[str, Any] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_READ = (*_DELIMITED, *_EXCEL, ".dta", *_PARQUET, *_VECTOR)
TABLE_SUFFIXES = (*_READ, ".zip", *_COMPRESSED)
_DAMAGE = (
    pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, zipfile.BadZipFile, EOFError,
    json.JSONDecodeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, struct.error,
)  # fmt: skip
_EXACT_FLOATS = 2**53  # from here on, floats skip whole numbers


@shows_progress("Reading")
def read_sheet(file: Path, labels: list[str], missing: Sequence[Any] = (), **options: Any) -> Sheet:
    """The rows of a file. ``options`` are those of ``read_samples``."""
    try:
        return _read(
            file, [name.strip().lower() for name in labels], list(map(str, missing)), options
        )
    except _DAMAGE as error:
        raise ValueError(
            f"Cannot read {file.name} as a {file.suffix} file. Check that it is whole and rightly "
            "named."
        ) from error


def _read(file: Path, labels: list[str], missing: list[str], options: dict[str, Any]) -> Sheet:
    suffix, member, content = file.suffix.lower(), None, file.read_bytes
    if suffix == ".zip":
        member = _member(file, options)
        suffix, content = (
            PurePosixPath(member).suffix.lower(),
            zipfile.Path(file, member).read_bytes,
        )
    elif suffix in _COMPRESSED and (inner := Path(file.stem).suffix.lower()) in (
        *_DELIMITED,
        ".dta",
    ):
        suffix, content = inner, partial(_COMPRESSED[suffix], file.read_bytes())

    def taking(*names: str) -> dict[str, Any]:
        for name, value in options.items():
            if value is not None and name not in names:
                raise ValueError(f"{arg(name)} does not apply to a {suffix} file. Leave it out.")
        return {name: options.get(name) for name in names}

    if suffix in _DELIMITED:
        layout = taking("sep", "decimal", "skip_rows", "encoding")
        return read_delimited(content(), file.name, labels, missing, **layout)
    if suffix in _EXCEL:
        layout = taking("layer", "decimal", "skip_rows")
        text = _sheet_as_text(content(), file.name, layout.pop("layer"))
        return read_delimited(text, file.name, labels, missing, UNIT_SEPARATOR, **layout)
    if suffix in _VECTOR:
        table = _read_vector(file, member, **taking("layer", "encoding"))
    elif suffix in (".dta", *_PARQUET):
        table = (_read_stata if suffix == ".dta" else _read_parquet)(content(), **taking())
    else:
        raise ValueError(f"Cannot read {file.name}. Save it as one of {', '.join(_READ)}.")
    numbers = [float(code) for code in missing if is_number(code)]
    codes = [*missing, *numbers, *map(float, np.array(numbers, np.float32))]  # as Stata stores them
    for name in table.select_dtypes(exclude=["geometry", "bool"]) if missing else ():
        table[name] = table[name].mask(table[name].isin(codes))
    return Sheet(table.set_axis(pd.RangeIndex(1, len(table) + 1)), file.name)


def _member(file: Path, options: dict[str, Any]) -> str:
    """The table in an archive. If there are several, this uses up the option ``layer``."""
    with zipfile.ZipFile(file) as archive:
        names = [n for n in archive.namelist() if n.lower().endswith(_READ) and "__MACOSX" not in n]
    if options.get("layer") is None:  # notes and metadata often come along
        names = [name for name in names if not name.lower().endswith((".txt", ".json"))] or names
    if len(names) == 1:
        return names[0]
    stems = [PurePosixPath(name).stem for name in names]
    stems = stems if len(set(stems)) == len(stems) else names
    return names[stems.index(_choose_layer(file.name, stems, options.pop("layer", None)))]


def _sheet_as_text(data: bytes, source: str, layer: str | None) -> bytes:
    """A sheet may have a title and numbers as text, just as a CSV may, so it is read as one."""

    def text(value: object) -> str:
        # A fourth decimal keeps the number 1.234 from being taken for a thousand and more.
        return f"{value}0" if isinstance(value, float) and repr(value)[-4:-3] == "." else str(value)

    with pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as book:
        read = partial(pd.read_excel, book, header=None, dtype=object, na_filter=False)
        names = [name for name in book.sheet_names if not read(name, nrows=200).empty]
        cells = read(_choose_layer(source, names, layer)).map(text)
    return cells.to_csv(sep=UNIT_SEPARATOR, header=False, index=False).encode()


def _choose_layer(source: str, names: list[str], wanted: str | None) -> str:
    if not names:
        raise ValueError(f"{source} holds no rows.")
    matches = [name for name in names if wanted is None or name.lower() == wanted.lower()]
    if len(matches) != 1:
        problem = "several layers" if wanted is None else f"no layer {wanted!r}"
        raise ValueError(
            f"{source} has {problem}. Give {arg('layer')} as one of {listing(names, 40)}."
        )
    return matches[0]


def _read_parquet(data: bytes) -> pd.DataFrame:
    schema = import_extra("pyarrow.parquet", "parquet").read_schema(io.BytesIO(data))
    read = geopandas.read_parquet if b"geo" in (schema.metadata or {}) else pd.read_parquet
    table = read(io.BytesIO(data))
    return table.reset_index(drop=not any(table.index.names))


def _read_stata(data: bytes) -> pd.DataFrame:
    """Codes give way to their labels where each has one of its own."""
    table = pd.read_stata(io.BytesIO(data), convert_categoricals=False).replace("", None)
    with suppress(ValueError):
        for name, column in pd.read_stata(io.BytesIO(data)).select_dtypes("category").items():
            if column.cat.categories.inferred_type == "string":
                table[name] = column
    return table


def _read_vector(
    file: Path, member: str | None, layer: str | None, encoding: str | None
) -> pd.DataFrame:
    with gdal_path(file) as plain:
        source = str(plain) if member is None else f"/vsizip/{file.resolve()}/{member}"
        layers = pyogrio.list_layers(source)
        with_geometry = [name for name, kind in layers if kind is not None]
        names = with_geometry if with_geometry and layer is None else list(layers[:, 0])
        layer = _choose_layer(file.name, names, layer)
        read = partial(pyogrio.read_dataframe, source, layer, encoding=encoding, fid_as_index=True)
        try:
            table = read(mixed_offsets_as_utc=False)
        except UnicodeError:
            raise ValueError(
                f"{file.name} is not in the encoding that it states. Give the right one, such as "
                f"{arg('encoding', 'cp1252')}."
            ) from None
        # One null turns a column of integers into floats, which cannot tell long ones apart.
        for name, column in table.select_dtypes("float64").items():
            if column.hasnans and column.abs().max() >= _EXACT_FLOATS:
                quoted = '"' + str(name).replace('"', '""') + '"'
                exact = read(columns=[name], read_geometry=False, where=f"{quoted} IS NOT NULL")
                table[name] = exact[name].astype(
                    "Int64" if exact[name].dtype.kind == "i" else float
                )
    return table
