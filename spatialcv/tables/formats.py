"""Choose the reader for a file, and read every format but delimited text."""

import gzip
import json
import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import geopandas
import pandas as pd
import pyogrio

from spatialcv._common import arg, check_choice, import_extra, listing
from spatialcv._progress import shows_progress
from spatialcv.tables.delimited import Opener, read_delimited
from spatialcv.tables.layout import HEAD_LINES, split_head, under_header
from spatialcv.tables.paths import gdal_path
from spatialcv.tables.sheet import Sheet, usual_mark

_DELIMITED = (".csv", ".tsv", ".txt", ".rdb")
_EXCEL = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".geoparquet")
_VECTOR = (".gpkg", ".shp", ".geojson", ".json", ".fgb")
_COMPRESSED = (".gz", ".bz2", ".xz")
_READ = (*_DELIMITED, *_EXCEL, ".dta", *_PARQUET, *_VECTOR)
TABLE_SUFFIXES = (*_READ, ".zip", *_COMPRESSED)
_DAMAGE = (
    pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, zipfile.BadZipFile, EOFError,
    json.JSONDecodeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, struct.error,
)  # fmt: skip
_EXACT_FLOATS = 2**53  # from here on, floats skip whole numbers


@shows_progress("Reading")
def read_sheet(file: Path, labels: list[str], **options: Any) -> Sheet:
    """The rows of a file. ``options`` are those of ``read_samples``."""
    try:
        return _read(file, [name.strip().lower() for name in labels], options)
    except _DAMAGE as error:
        raise ValueError(
            f"Cannot read {file.name} as a {file.suffix} file. Check that it is whole and rightly "
            "named."
        ) from error


def _read(file: Path, labels: list[str], options: dict[str, Any]) -> Sheet:
    suffix, member = file.suffix.lower(), None
    opener: Opener = lambda: nullcontext(file)  # noqa: E731
    if suffix == ".zip":
        member = _member(file, options)
        suffix, opener = PurePosixPath(member).suffix.lower(), partial(_unzipped, file, member)
    elif suffix in _COMPRESSED and (inner := Path(file.stem).suffix.lower()) in (
        *_DELIMITED,
        ".dta",
    ):
        suffix = inner

    def taking(*names: str) -> dict[str, Any]:
        for name, value in options.items():
            if value is not None and name not in names:
                raise ValueError(f"{arg(name)} does not apply to a {suffix} file. Leave it out.")
        return {name: options.get(name) for name in names}

    if suffix in _DELIMITED:
        layout = taking("sep", "decimal", "skip_rows", "encoding")
        return read_delimited(opener, file.name, labels=labels, **layout)
    if suffix in _EXCEL:
        return _read_excel(opener, file.name, **taking("layer", "decimal", "skip_rows"))
    if suffix in _VECTOR:
        table = _read_vector(file, member, **taking("layer", "encoding"))
    elif suffix in (".dta", *_PARQUET):
        table = (_read_stata if suffix == ".dta" else _read_parquet)(opener, **taking())
    else:
        raise ValueError(f"Cannot read {file.name}. Save it as one of {', '.join(_READ)}.")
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


@contextmanager
def _unzipped(file: Path, member: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(file) as archive, archive.open(member) as opened:
        yield opened


def _read_excel(
    opener: Opener, source: str, layer: str | None, decimal: str | None, skip_rows: int | None
) -> Sheet:
    def text(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        # A fourth decimal keeps the number 1.234 from being taken for a thousand and more.
        return f"{value}0" if repr(value)[-4:-3] == "." else repr(value)

    check_choice("decimal", decimal, (None, ".", ","))
    with opener() as file, pd.ExcelFile(file, engine="openpyxl") as book:
        read = partial(pd.read_excel, book, header=None, dtype=object, na_filter=False)
        names = [name for name in book.sheet_names if not read(name, nrows=200).empty]
        chosen = _choose_layer(source, names, layer)
        cells = read(chosen).map(text)
    header, body = split_head(cells.head(HEAD_LINES + (skip_rows or 0)), source, skip_rows)
    cells = cells.set_axis(cells.index + 1).loc[header.name + 1 :]
    cells = cells.mask(cells.map(str.strip) == "").astype("category")
    return Sheet(under_header(cells, header, source), source, True, decimal or usual_mark(body))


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


def _read_parquet(opener: Opener) -> pd.DataFrame:
    with opener() as file:
        metadata = import_extra("pyarrow.parquet", "parquet").read_schema(file).metadata or {}
        table = geopandas.read_parquet(file) if b"geo" in metadata else pd.read_parquet(file)
    return table.reset_index(drop=not any(table.index.names))


def _read_stata(opener: Opener) -> pd.DataFrame:
    """Codes give way to their labels where each has one of its own."""
    with opener() as file:
        table = pd.read_stata(file, convert_categoricals=False).replace("", None)
    with suppress(ValueError), opener() as file:
        for name, column in pd.read_stata(file).select_dtypes("category").items():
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
