"""``read_samples``: the one reader behind every command."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import pyogrio
import pyproj
import shapely

from spatialcv._common import arg, import_extra, listing
from spatialcv._progress import shows_progress
from spatialcv.geo.crs import defined, metres_per_unit, parse_crs
from spatialcv.rows.samples import read_locations
from spatialcv.sources.numbers import looks_numeric
from spatialcv.sources.paths import gdal_path
from spatialcv.sources.tables import choose_layer, read_delimited, read_excel

_DELIMITED = (".csv", ".tsv", ".txt")
_EXCEL = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".geoparquet")
_VECTOR = (".gpkg", ".shp", ".zip", ".geojson", ".json", ".fgb")
TABLE_SUFFIXES = (*_DELIMITED, *_EXCEL, *_PARQUET, *_VECTOR)
LONGITUDE_NAMES = ("lon", "long", "lng", "longitude")
LATITUDE_NAMES = ("lat", "latitude")
_PLANAR_NAMES = (("x", "easting"), ("y", "northing"))
_WKT_NAMES = ("wkt", "geometry", "geom", "the_geom")


class UnknownUnitsError(ValueError):
    """A table has coordinates, but nothing says what they mean."""


def read_samples(
    path: str | os.PathLike[str],
    *,
    layer: str | None = None,
    x: str | None = None,
    y: str | None = None,
    wkt: str | None = None,
    crs: Any = None,
    units: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read GeoPackage, Shapefile (zipped too), GeoJSON, FlatGeobuf, GeoParquet, CSV or Excel.

    Args:
        path: The file.
        layer: The layer or sheet, if there are several.
        x: The column of x. Columns named like ``lon`` and ``lat`` are found without.
        y: The column of y.
        wkt: The column of geometry as well-known text.
        crs: The CRS, if the file has none. Longitude and latitude mean EPSG:4326.
        units: The unit of coordinates that have no CRS, such as ``"m"``.
        sep: The separator of a CSV, if it is not recognised.
        decimal: The decimal mark, ``"."`` or ``","``, if it is ambiguous.
        skip_rows: The number of lines above the header, if it is not recognised.
        encoding: The encoding of a CSV or Shapefile that is not UTF-8.

    Returns:
        A GeoDataFrame with every row of the file, or a DataFrame if it has no locations.
    """
    file = existing_file(path)
    table = read_table(
        file, layer=layer, sep=sep, decimal=decimal, skip_rows=skip_rows, encoding=encoding
    )
    return locate(table, file.name, x=x, y=y, wkt=wkt, crs=crs, units=units)


def existing_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"There is no file {file}. Check the path.")
    return file


@contextmanager
def explaining(file: Path) -> Iterator[None]:
    try:
        yield
    except (pyogrio.errors.DataSourceError, zipfile.BadZipFile, json.JSONDecodeError) as error:
        raise ValueError(
            f"Cannot read {file.name} as a {file.suffix} file. Check that it is whole and rightly "
            "named."
        ) from error


@shows_progress("Reading")
def read_table(file: Path, **options: Any) -> pd.DataFrame:
    suffix = file.suffix.lower()
    readers: dict[tuple[str, ...], tuple[Any, ...]] = {
        _DELIMITED: (read_delimited, "sep", "decimal", "skip_rows", "encoding"),
        _EXCEL: (read_excel, "layer", "decimal", "skip_rows"),
        _PARQUET: (_read_parquet,),
        _VECTOR: (_read_vector, "layer", "encoding"),
    }
    for suffixes, (reader, *takes) in readers.items():
        if suffix in suffixes:
            if unused := [
                name for name in options if options[name] is not None and name not in takes
            ]:
                raise ValueError(f"{unused[0]} does not apply to a {suffix} file. Leave it out.")
            with explaining(file):
                return reader(file, *(options.get(name) for name in takes))
    known = ", ".join(suffix for suffixes in readers for suffix in suffixes)
    raise ValueError(f"Cannot read {file.name}. Save it as one of {known}.")


def _read_parquet(file: Path) -> pd.DataFrame:
    metadata = import_extra("pyarrow.parquet", "parquet").read_schema(file).metadata or {}
    table = geopandas.read_parquet(file) if b"geo" in metadata else pd.read_parquet(file)
    return table.reset_index(drop=not any(table.index.names)).rename(index=lambda row: row + 1)


def _read_vector(file: Path, layer: str | None, encoding: str | None) -> pd.DataFrame:
    with gdal_path(file) as plain:
        return _read_layer(file, str(plain), layer, encoding)


def _read_layer(file: Path, source: str, layer: str | None, encoding: str | None) -> pd.DataFrame:
    if file.suffix.lower() == ".zip":  # zipping a folder puts the layers below the top level
        with zipfile.ZipFile(file) as archive:
            inside = [
                n for n in archive.namelist() if n.lower().endswith(_VECTOR) and "__MACOSX" not in n
            ]
        stems = [Path(name).stem for name in inside]
        member = (
            inside[0] if len(inside) == 1 else inside[stems.index(choose_layer(file, stems, layer))]
        )
        source = f"/vsizip/{file.resolve()}/{member}"
    layers = pyogrio.list_layers(source)
    with_geometry = [name for name, kind in layers if kind is not None]
    names = with_geometry if with_geometry and layer is None else list(layers[:, 0])
    table = pyogrio.read_dataframe(source, choose_layer(file, names, layer), encoding=encoding)
    return table.set_axis(range(1, len(table) + 1))


def find_column(table: pd.DataFrame, name: str, purpose: str) -> Any:
    """The column of that name, or else the one that differs only in case."""
    if name in table.columns:
        return name
    if (found := _named(table, (name.strip().lower(),))) is None:
        raise ValueError(
            f"{purpose} names {name!r}, but the columns are {listing(table.columns, 40)}."
        )
    return found


def _named(table: pd.DataFrame, names: tuple[str, ...]) -> Any:
    found = [c for c in table.columns if str(c).strip().lower().removesuffix(".1") in names]
    if len(found) > 1:
        raise ValueError(
            f"The columns {listing(found)} could each be meant. Name one exactly, as x, y or wkt."
        )
    return found[0] if found else None


def locate(
    table: pd.DataFrame,
    source: str,
    *,
    x: str | None,
    y: str | None,
    wkt: str | None,
    crs: Any,
    units: str | None,
) -> pd.DataFrame:
    """Give the table its geometry and CRS. Its index holds line numbers, for error messages."""
    if table.empty:
        raise ValueError(f"{source} holds no rows.")
    if (x is None) != (y is None) or (x and wkt):
        raise ValueError("Give both x and y, or wkt alone.")
    if isinstance(table, geopandas.GeoDataFrame) and not (x or wkt):
        table = table.set_crs(defined(table.crs), allow_override=True)
        read_locations(table, crs, units)
        if table.crs is None and (crs or units):
            table = table.set_crs(crs or _local_crs(units))
        return table.reset_index(drop=True)

    table = pd.DataFrame(table)
    columns = _location_columns(table, x, y, wkt)
    if not columns:
        if crs or units:
            raise ValueError(
                f"{source} has no column named like lon and lat, only "
                f"{listing(table.columns, 40)}. Give x and y."
            )
        return table.reset_index(drop=True)
    names = [str(column).strip().lower() for column in columns]
    if names[0] in LATITUDE_NAMES:
        raise ValueError(f"x is {columns[0]!r}. Give the longitude as x and the latitude as y.")
    if crs is None and units is None:
        if names[0] not in LONGITUDE_NAMES:
            raise UnknownUnitsError(
                f"Nothing says what {listing(columns)} in {source} mean. Give {arg('crs')} (such "
                "as "
                f"EPSG:4326 for longitude and latitude) or {arg('units')} (such as m)."
            )
        crs = 4326
    geometry = _geometry(table[columns], source)
    table = table.drop(columns=columns if len(columns) == 1 else [])
    table = table.rename(columns={"geometry": "geometry_input"}).reset_index(drop=True)
    located = geopandas.GeoDataFrame(
        table, geometry=geometry, crs=parse_crs(crs or _local_crs(units))
    )
    read_locations(located, None, units)
    return located


def _location_columns(
    table: pd.DataFrame, x: str | None, y: str | None, wkt: str | None
) -> list[Any]:
    if x and y:
        return [find_column(table, x, "x"), find_column(table, y, "y")]
    if wkt:
        return [find_column(table, wkt, "wkt")]
    for choices in ((LONGITUDE_NAMES, LATITUDE_NAMES), (_WKT_NAMES,), _PLANAR_NAMES):
        if None not in (found := [_named(table, names) for names in choices]):
            return found
    return []


def _geometry(columns: pd.DataFrame, source: str) -> Any:
    is_wkt = columns.shape[1] == 1
    if is_wkt:
        parsed = columns.apply(lambda text: shapely.from_wkt(text.map(str).to_numpy(), "ignore"))
    else:
        parsed = columns.apply(pd.to_numeric, errors="coerce")
    if parsed.isna().any(axis=None):
        name = parsed.isna().any().idxmax()
        unread = columns[name][parsed[name].isna()]
        # One bad cell keeps a whole column of decimal commas as text; name that cell.
        culprits = ~looks_numeric(unread.map(str))
        unread = unread[culprits] if culprits.any() else unread
        value = "is empty" if pd.isna(unread.iloc[0]) else f"holds {str(unread.iloc[0])[:40]!r}"
        raise ValueError(
            f"In {source}, {name!r} {value} on line {unread.index[0]}, where "
            f"{'well-known text' if is_wkt else 'a number'} is needed. Correct or delete such "
            f"lines ({len(unread):,} in all)."
        )
    return parsed.iloc[:, 0].to_numpy() if is_wkt else shapely.points(parsed.to_numpy(float))


def _local_crs(units: str | None) -> pyproj.CRS:
    """A CRS that is nowhere on Earth, and only carries the unit."""
    metres = metres_per_unit(None, units)
    return pyproj.CRS(
        f'LOCAL_CS["Local ({units})",UNIT["{units}",{metres}],AXIS["x",EAST],AXIS["y",NORTH]]'
    )
