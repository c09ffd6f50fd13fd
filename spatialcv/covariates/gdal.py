"""Bands from GeoTIFF and the other formats that GDAL reads, through rasterio."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyproj

from spatialcv._common import Array, import_extra
from spatialcv.covariates.bands import Band, Source, not_georeferenced, unreadable
from spatialcv.covariates.grids import EvenGrid, Window

#: The formats that hold CF conventions, which GDAL gets wrong and xarray decodes.
CF_DRIVERS = {"netCDF": "netcdf4", "HDF5": "netcdf4", "HDF5Image": "netcdf4", "GRIB": "cfgrib"}


@dataclass(eq=False)
class _GdalSource(Source):
    name: str
    #: What GDAL opens: the file, or one of its parts.
    address: str
    files: tuple[Path, ...]
    chunk: tuple[int, int, int]

    def read(self, keys: Sequence[int], window: Window, steps: slice) -> list[Array]:
        import rasterio

        ranges = (window.top, window.bottom), (window.left, window.right)
        try:
            # Opened for each window, so that threads and other processes share nothing.
            with rasterio.open(self.address) as dataset:
                return _read_bands(dataset, keys, ranges)
        except OSError as error:
            raise ValueError(f"Cannot read {self.name}. Check that it is whole.") from error


def _read_bands(dataset: Any, numbers: Sequence[int], ranges: Any) -> list[Array]:
    # Each of these properties builds a tuple of all the bands, so they are asked for once.
    types, scales, offsets = dataset.dtypes, dataset.scales, dataset.offsets
    codes, masks, found = dataset.nodatavals, dataset.mask_flag_enums, {}
    for kind in {types[number - 1] for number in numbers}:
        alike = [number for number in numbers if types[number - 1] == kind]
        for number, stored in zip(alike, dataset.read(alike, window=ranges), strict=True):
            k = number - 1
            is_packed = (scales[k], offsets[k]) != (1, 0)
            values = (
                stored if kind == "float32" and not is_packed else stored.astype(float, copy=False)
            )
            flags = {flag.name for flag in masks[k]}
            if flags == {"nodata"} and abs(codes[k]) < 1e30:
                values[stored == codes[k]] = np.nan
            elif flags != {"all_valid"} and not (flags == {"nodata"} and np.isnan(codes[k])):
                values[dataset.read_masks(number, window=ranges) == 0] = np.nan
            found[number] = (values * scales[k] + offsets[k] if is_packed else values)[None]
    return [found[number] for number in numbers]


def cf_engine(file: Path) -> str | None:
    """xarray's name for the format of a file that holds CF conventions, whatever its own name."""
    with _opened(str(file), file) as dataset:
        return CF_DRIVERS.get(dataset.driver)


def _opened(address: str, file: Path) -> Any:
    rasterio = import_extra("rasterio", "raster")
    try:
        with warnings.catch_warnings(
            action="ignore", category=rasterio.errors.NotGeoreferencedWarning
        ):
            return rasterio.open(address)
    except rasterio.errors.RasterioIOError as error:
        raise unreadable(file.name) from error


def gdal_bands(file: Path) -> list[Band]:
    with _opened(str(file), file) as whole:
        parts = [] if whole.count else whole.subdatasets
    bands = []
    for address in parts or [str(file)]:
        with _opened(address, file) as dataset:
            if not dataset.transform.is_identity:
                stem = address.rpartition(":")[2].strip("/") if parts else file.stem
                bands += _bands_of(dataset, address, file, stem)
    if not bands:
        raise not_georeferenced(file.name)
    return bands


def _bands_of(dataset: Any, address: str, file: Path, stem: str) -> list[Band]:
    crs = pyproj.CRS(dataset.crs.to_wkt()) if dataset.crs else None
    grid = EvenGrid(crs, dataset.width, dataset.height, tuple(dataset.transform[:6]))
    files = (file, *map(Path, dataset.files))
    height, width = dataset.block_shapes[0]
    source = _GdalSource(file.name, address, files, (1, height, width))
    described = dataset.descriptions, dataset.colorinterp, dataset.scales, dataset.offsets
    return [
        Band(
            description or (f"{stem}_{number}" if dataset.count > 1 else stem),
            source,
            number,
            grid,
            is_classes=colours.name == "palette",
            packing=(scale, offset),
        )
        for number, (description, colours, scale, offset) in enumerate(
            zip(*described, strict=True), 1
        )
        if colours.name != "alpha"
    ]
