"""Open rasters as one stack of named bands, and read it window by window."""

import os
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyproj

from spatialcv._common import Array, import_extra, listing
from spatialcv.covariates.grid import Grid, Window
from spatialcv.geo.locations import Locations
from spatialcv.tables.formats import TABLE_SUFFIXES
from spatialcv.tables.reading import existing_file
from spatialcv.typing import Rasters

_SUFFIXES = (".tif", ".tiff", ".vrt", ".img", ".asc", ".grd", ".nc", ".jp2", ".bil", ".sdat")
_EAST = ("degrees_east", "degree_east", "degrees_e", "degree_e", "degreese", "degreee")  # in CF
_CACHE_BYTES = 1 << 28  # GDAL's default is a share of the machine's memory


def is_raster(value: Any) -> bool:
    """Whether ``value`` is the path of a raster, or a list or dict of such."""
    paths = list(value.values()) if isinstance(value, Mapping) else value
    paths = paths if isinstance(paths, list | tuple) else [paths]
    return bool(paths) and all(map(_names_a_raster, paths))


def _names_a_raster(path: Any) -> bool:
    """GDAL reads a hundred formats, so any file will do that holds no table."""
    if not isinstance(path, str | os.PathLike):
        return False
    suffix = Path(path).suffix.lower()
    return suffix in _SUFFIXES or (suffix not in TABLE_SUFFIXES and os.path.isfile(path))


@dataclass(frozen=True)
class Band:
    name: str
    file: Path
    #: Every file that reading it opens, such as the sources of a VRT.
    parts: tuple[str, ...]
    #: What GDAL opens: the file, or one of its variables.
    address: str
    number: int
    grid: Grid
    scale: float
    offset: float
    #: Whether it holds whole numbers, which may be classes; and whether it says that they are.
    is_whole: bool
    has_colours: bool


@dataclass(frozen=True)
class Stack:
    """Bands by name, and the grid on which they are read together: that of the first."""

    bands: dict[str, Band]
    grid: Grid

    @classmethod
    def open(cls, rasters: Rasters, rows: Locations | None) -> "Stack":
        """A raster that does not say its CRS is taken to have that of the ``rows``."""
        paths = [rasters] if isinstance(rasters, str | os.PathLike) else rasters
        named = paths.items() if isinstance(paths, Mapping) else [(None, path) for path in paths]
        bands = [band for name, path in named for band in _bands(existing_file(path), name, rows)]
        if not bands:
            raise ValueError("No raster was given. Pass a path, or a list or dict of paths.")
        names = [band.name for band in bands]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(
                f"Several bands are named {listing(twice)}. Pass the rasters as a dict of names "
                "and paths."
            )
        return cls(dict(zip(names, bands, strict=True)), bands[0].grid)

    def windows(self) -> list[Window]:
        """Smaller if there are many bands."""
        return self.grid.windows(tiles=int(np.clip(64 // len(self.bands), 1, 8)))

    def coarsened(self, most_cells: int) -> "Stack":
        return replace(self, grid=self.grid.coarsened(most_cells))

    @contextmanager
    def reading(self, names: Collection[str], classes: Collection[str] = ()) -> Iterator["Reader"]:
        """Open these bands. Whole numbers and ``classes`` are warped by nearest neighbour."""
        rasterio = import_extra("rasterio", "raster")
        with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES), ExitStack() as opened:
            datasets: dict[tuple[str, bool], Any] = {}
            sources = {}
            for band in (self.bands[name] for name in names):
                key = band.address, band.grid == self.grid or band.is_whole or band.name in classes
                if key not in datasets:
                    dataset = opened.enter_context(rasterio.open(band.address))
                    if band.grid != self.grid:
                        dataset = opened.enter_context(_warped(dataset, band, self.grid, key[1]))
                    datasets[key] = dataset
                sources[band] = datasets[key]
            yield Reader(sources)


@dataclass(frozen=True)
class Reader:
    sources: dict[Band, Any]

    def read(self, window: Window) -> dict[str, Array]:
        """Each band's true values, with NaN where it has none."""
        found = {}
        for band, dataset in self.sources.items():
            try:
                stored = dataset.read(band.number, window=window.ranges, masked=True)
            except OSError as error:
                raise ValueError(
                    f"Cannot read {band.file.name}. Check that it is whole."
                ) from error
            values = stored.data.astype(float)
            values[np.ma.getmaskarray(stored) | np.isinf(values)] = np.nan
            if (band.scale, band.offset) != (1, 0):
                values = values * band.scale + band.offset
            found[band.name] = values
        return found


def _warped(dataset: Any, band: Band, grid: Grid, nearest: bool) -> Any:
    from rasterio import Affine, enums, vrt

    # Warping between grids that have no CRS needs some CRS, and any will do.
    source, target = (g.crs.to_wkt() if g.crs else "EPSG:3857" for g in (band.grid, grid))
    if band.grid.crs is not None and band.grid.crs.is_geographic:
        if band.grid.passes_180 or grid.passes_180:
            # Or GDAL would look for -100 degrees in a raster that knows them as 260.
            west, _, east, _ = band.grid.bounds
            globe: Any = band.grid.crs.get_geod()
            source = f"+proj=longlat +a={globe.a} +b={globe.b} +lon_wrap={(west + east) / 2}"
    return vrt.WarpedVRT(
        dataset,
        src_crs=source,
        crs=target,
        transform=Affine(*grid.transform),
        width=grid.width,
        height=grid.height,
        resampling=enums.Resampling.nearest if nearest else enums.Resampling.bilinear,
        dtype="float64",
        nodata=np.nan,
        tolerance=0.001,
        # Or GDAL would widen its kernel by each window's shape, and blur a globe's seam.
        XSCALE=1,
        YSCALE=1,
    )


def _bands(file: Path, name: str | None, rows: Locations | None) -> list[Band]:
    rasterio = import_extra("rasterio", "raster")
    bands: list[Band] = []
    try:
        with warnings.catch_warnings(
            action="ignore", category=rasterio.errors.NotGeoreferencedWarning
        ):
            with rasterio.open(file) as whole:
                variables = [] if whole.count else whole.subdatasets
            for address in variables or [str(file)]:
                with rasterio.open(address) as dataset:
                    # A NetCDF file's variables include the bounds of its cells.
                    if not (variables and dataset.transform.is_identity):
                        bands += _bands_of(dataset, address, file, rows)
    except rasterio.errors.RasterioIOError as error:
        raise ValueError(
            f"Cannot read {file.name} as a raster. Check that it is whole and rightly named."
        ) from error
    if not bands:
        raise _not_georeferenced(file)
    if name is None:
        return bands
    if len(bands) == 1:
        return [replace(bands[0], name=name)]
    return [replace(b, name=f"{name}_{b.name.removeprefix(f'{file.stem}_')}") for b in bands]


def _bands_of(dataset: Any, address: str, file: Path, rows: Locations | None) -> Iterator[Band]:
    if dataset.transform.is_identity:
        raise _not_georeferenced(file)
    grid = Grid(_crs_of(dataset), tuple(dataset.transform[:6]), dataset.width, dataset.height)
    if grid.crs is None and rows is not None and rows.crs is not None:
        grid = replace(grid, crs=rows.crs)
        if not grid.overlaps(rows):
            raise ValueError(
                f"{file.name} has no CRS, and in that of the rows, {rows.crs.name}, it is nowhere "
                "near them. Give it its CRS, as with gdal_edit -a_srs."
            )
    for place, number in enumerate(dataset.indexes):
        stem = dataset.tags(number).get("NETCDF_VARNAME", file.stem)
        name = dataset.descriptions[place] or (f"{stem}_{number}" if dataset.count > 1 else stem)
        scale, offset = dataset.scales[place], dataset.offsets[place]
        whole = "int" in dataset.dtypes[place] and (scale, offset) == (1, 0)
        colours = dataset.colorinterp[place].name == "palette"
        if dataset.colorinterp[place].name != "alpha":
            yield Band(
                name,
                file,
                tuple(dataset.files),
                address,
                number,
                grid,
                scale,
                offset,
                whole,
                colours,
            )


def _crs_of(dataset: Any) -> pyproj.CRS | None:
    if dataset.crs:
        return pyproj.CRS(dataset.crs.to_wkt())
    units = [value.lower() for key, value in dataset.tags().items() if key.endswith("#units")]
    return pyproj.CRS(4326) if set(units) & set(_EAST) else None


def _not_georeferenced(file: Path) -> ValueError:
    return ValueError(
        f"{file.name} does not say where its cells are. Georeference it, or warp it to a regular "
        "grid, as with gdalwarp."
    )
