"""Open whatever was passed as ``rasters``, as one stack of named bands."""

import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from spatialcv._common import arg, listing
from spatialcv.covariates.bands import Band
from spatialcv.covariates.cf import file_bands, object_bands
from spatialcv.covariates.gdal import cf_engine, gdal_bands
from spatialcv.covariates.grids import EvenGrid, Grid
from spatialcv.geo.locations import Locations
from spatialcv.tables.formats import TABLE_SUFFIXES
from spatialcv.tables.reading import existing_file
from spatialcv.typing import Rasters

_OF_GDAL = (".tif", ".tiff", ".vrt", ".img", ".asc", ".grd", ".jp2", ".bil", ".sdat")
_ENGINES = {
    **dict.fromkeys((".nc", ".nc4", ".cdf"), "netcdf4"),
    **dict.fromkeys((".grib", ".grib2", ".grb", ".grb2"), "cfgrib"),
    ".zarr": "zarr",
}


@dataclass(frozen=True, eq=False)
class Covariates:
    """Rasters, with settings that their files lack. Pass it wherever rasters are taken.

    Use the same one for ``add_covariates``, the prediction area and the map, so that a band is read
    in one way throughout.

    Args:
        rasters: A path or an xarray object, or a list of those, or a dict of names and those.
        classes: Bands that hold codes, such as land cover. They become categories, and a shape gets
            the commonest. Bands with a colour table need not be named.
        smooth: Bands to interpolate bilinearly between the cells' centres, such as coarse weather.
            The others have one value throughout each cell.
        nodata: Further codes for no data, as they are stored: one, a list, or a dict of either by
            band. An empty list says that there are none, so that -9999 is taken as a true value.

    Examples:
        >>> from spatialcv import add_covariates, read_samples
        >>> rasters = Covariates("data/germany_covariates.tif", smooth=["elevation"])
        >>> "elevation" in add_covariates(read_samples("data/no2_germany_rural.csv"), rasters)
        True
    """

    rasters: Rasters
    _: KW_ONLY
    classes: Collection[str] = ()
    smooth: Collection[str] = ()
    nodata: float | Collection[float] | Mapping[str, float | Collection[float]] | None = None


def is_raster(value: Any) -> bool:
    """Whether ``value`` is something that ``Stack.open`` takes."""
    parts = list(value.values()) if isinstance(value, dict) else value
    parts = parts if isinstance(parts, list | tuple) else [parts]
    return bool(parts) and all(map(_is_one_raster, parts))


def _is_xarray(value: Any) -> bool:
    return hasattr(type(value), "coords") and hasattr(type(value), "isel")


def _is_one_raster(value: Any) -> bool:
    """GDAL reads a hundred formats, so any file will do that holds no table."""
    if not isinstance(value, str | os.PathLike):
        return isinstance(value, Covariates) or _is_xarray(value)
    path = Path(value).expanduser()
    if (suffix := path.suffix.lower()) == ".gpkg":
        return _holds_only_tiles(path)
    if suffix in _OF_GDAL or suffix in _ENGINES:
        return True
    return suffix not in TABLE_SUFFIXES and (os.path.isfile(path) or is_zarr(path))


def _holds_only_tiles(path: Path) -> bool:
    address = f"{path.absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        kinds = {kind for (kind,) in database.execute("SELECT data_type FROM gpkg_contents")}
        return "features" not in kinds and bool(kinds & {"tiles", "2d-gridded-coverage"})
    return False


def is_zarr(path: Path) -> bool:
    return any(os.path.isfile(path / name) for name in ("zarr.json", ".zgroup"))


@dataclass(frozen=True, eq=False)
class Stack:
    """Bands by name. As a context, it lets go of their files at the end."""

    bands: dict[str, Band]

    @classmethod
    def open(cls, rasters: Rasters, rows: Locations | None) -> Self:
        """A raster that does not say its CRS is taken to have that of the ``rows``."""
        if not (bands := _bands(rasters, None)):
            raise ValueError("No raster was given. Pass a path, or a list or dict of paths.")
        if twice := [name for name, n in Counter(band.name for band in bands).items() if n > 1]:
            raise ValueError(
                f"Several bands are named {listing(twice)}. Pass the rasters as a dict of names "
                "and paths; or if they are periods of one cube, join them with xarray's "
                "open_mfdataset."
            )
        return cls({band.name: band for band in _sharing_grids(bands, rows)})

    @property
    def grid(self) -> Grid:
        """That of a map: the first band's."""
        return next(iter(self.bands.values())).grid

    @property
    def files(self) -> set[Path]:
        return {
            file
            for source in {band.source for band in self.bands.values()}
            for file in source.files
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for source in {band.source for band in self.bands.values()}:
            source.close()


def _bands(given: Any, name: str | None) -> list[Band]:
    """``name`` is its key in a dict."""
    stem = ""
    if isinstance(given, Covariates):
        return _as_declared(_bands(given.rasters, name), given)
    if _is_xarray(given):
        bands = object_bands(given, name)
    elif isinstance(given, str | os.PathLike):
        bands, stem = _in_file(Path(given).expanduser()), Path(given).stem
    elif isinstance(given, Mapping | list | tuple):
        named = given.items() if isinstance(given, Mapping) else [(None, each) for each in given]
        bands = [band for key, each in named for band in _bands(each, key)]
    else:
        raise ValueError(
            f"rasters must be a path or an xarray object, or a list or dict of those; got a "
            f"{type(given).__name__}."
        )
    if name is None:
        return bands
    if len(bands) == 1:
        return [replace(bands[0], name=name)]
    return [replace(b, name=f"{name}_{b.name.removeprefix(f'{stem or name}_')}") for b in bands]


def _in_file(path: Path) -> list[Band]:
    if is_zarr(path):
        return file_bands(path.absolute(), "zarr")
    path, suffix = existing_file(path).absolute(), path.suffix.lower()
    engine = _ENGINES.get(suffix) or (None if suffix in _OF_GDAL[:3] else cf_engine(path))
    return gdal_bands(path) if engine is None else file_bands(path, engine)


def _as_declared(bands: list[Band], declared: Covariates) -> list[Band]:
    names = [band.name for band in bands]
    classes, smooth = (
        [v] if isinstance(v, str) else v for v in (declared.classes, declared.smooth)
    )
    nodata = declared.nodata
    codes: Any = nodata if isinstance(nodata, Mapping) else dict.fromkeys(names, nodata)
    for option, named in (("classes", classes), ("smooth", smooth), ("nodata", codes)):
        if unknown := sorted(set(named) - set(names)):
            raise ValueError(
                f"{arg(option)} names {listing(unknown)}, but the bands are {listing(names, 40)}."
            )
    found = []
    for band in bands:
        band = replace(
            band,
            is_classes=band.is_classes or band.name in classes,
            is_smooth=band.is_smooth or band.name in smooth,
        )
        if band.is_classes and band.is_smooth:
            raise ValueError(
                f"{band.name!r} holds classes, which cannot be smoothed. Take it out of "
                f"{arg('smooth')}."
            )
        if (own := codes.get(band.name)) is not None:
            band = replace(band, nodata=tuple(map(float, np.ravel(own))))
        found.append(band)
    return found


def _sharing_grids(bands: list[Band], rows: Locations | None) -> Iterator[Band]:
    """The bands, with one object for each distinct grid, so that places are found on it once."""
    distinct: list[Grid] = []
    shared: dict[Grid, Grid] = {}
    for band in bands:
        if band.grid not in shared:
            grid = _with_crs(band, rows)
            if (same := next((known for known in distinct if _is_same(known, grid)), None)) is None:
                distinct.append(same := grid)
            shared[band.grid] = same
        yield replace(band, grid=shared[band.grid])


def _is_same(first: Grid, second: Grid) -> bool:
    if (type(first), first.width, first.height) != (type(second), second.width, second.height):
        return False
    if isinstance(first, EvenGrid) and isinstance(second, EvenGrid):
        return first.transform == second.transform and first.crs == second.crs
    cells = np.arange(first.width * first.height)
    return first.crs == second.crs and np.array_equal(first.centres(cells), second.centres(cells))


def _with_crs(band: Band, rows: Locations | None) -> Grid:
    if band.grid.crs is not None or rows is None or rows.crs is None:
        return band.grid
    if not (grid := replace(band.grid, crs=rows.crs)).overlaps(rows):
        raise ValueError(
            f"{band.source.name} has no CRS, and in that of the rows, {rows.crs.name}, it is "
            "nowhere near them. Set the raster's CRS, as with gdal_edit -a_srs or rioxarray's "
            "write_crs. A variable taken from an xarray Dataset keeps its CRS if that was opened "
            "with decode_coords='all'."
        )
    return grid
