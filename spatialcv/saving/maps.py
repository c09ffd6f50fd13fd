"""A map as an xarray ``Dataset``, or as a GeoTIFF, NetCDF or Zarr file that appears only whole."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import spatialcv
from spatialcv._common import Array, arg, import_extra
from spatialcv.covariates.grids import EvenGrid, Grid
from spatialcv.covariates.stack import Stack, is_zarr
from spatialcv.saving.atomic import replacing, replacing_folder
from spatialcv.saving.geotiff import write_geotiff

_GEOTIFF = (".tif", ".tiff")
SUFFIXES = (*_GEOTIFF, ".nc", ".zarr")


@dataclass(frozen=True, eq=False)
class Layout:
    grid: Grid
    #: None for a map without time.
    stamps: Array | None
    names: list[str]
    tags: dict[str, str]


def check_map_path(path: Path, inputs: Stack, stamps: Array | None) -> None:
    """Before any work, that the map can be written there and that nothing would be lost."""
    path, suffix = path.expanduser(), path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"For a map, name it .tif, .nc or .zarr, and not {path.name!r}.")
    if path.exists() and any(
        path.resolve() in (file, *file.parents) or (file.exists() and path.samefile(file))
        for file in map(Path.resolve, inputs.files)
    ):
        raise ValueError(f"{path.name} is one of the rasters that are read. Write to another file.")
    if suffix == ".zarr" and path.exists() and not is_zarr(path):
        raise ValueError(f"{path.name} exists, and is not a Zarr store. Write to another name.")
    if suffix not in _GEOTIFF:
        _axes(inputs.grid)
    elif not isinstance(inputs.grid, EvenGrid):
        raise ValueError(
            "A GeoTIFF needs evenly spaced cells, which the first raster does not have. Write .nc "
            "or .zarr, or put an even raster first."
        )
    elif stamps is not None and len(stamps) > 1:
        raise ValueError(
            f"A GeoTIFF shows one time, and there are {len(stamps):,}. Give {arg('timestamp=')}, "
            "the one to map, or write .nc or .zarr."
        )


def _axes(grid: Grid) -> tuple[tuple[str, str], dict[str, Any]]:
    """The dimensions of the rows and the columns, and their coordinates as CF describes them."""
    if grid.labels is not None:
        dims, coords = grid.labels
    elif isinstance(grid, EvenGrid) and grid.transform[1] == grid.transform[3] == 0:
        x = grid.centres(np.arange(grid.width))[0]
        y = grid.centres(np.arange(grid.height) * grid.width)[1]
        dims, coords = ("y", "x"), {"y": (("y",), y, {}), "x": (("x",), x, {})}
    else:
        raise ValueError("The first raster is rotated, which CF cannot describe. Write a .tif.")
    if grid.crs is None or any(len(along) > 1 for along, _, _ in coords.values()):
        return dims, coords
    usual = {attrs["axis"]: attrs for attrs in grid.crs.cs_to_cf()}
    of_dim = {dims[0]: usual.get("Y", {}), dims[1]: usual.get("X", {})}
    return dims, {
        name: (along, values, of_dim[along[0]] | attrs)
        for name, (along, values, attrs) in coords.items()
    }


def as_dataset(array: Any, layout: Layout) -> Any:
    """``array`` is by band, step, row and column."""
    xarray = import_extra("xarray", "raster")
    (dims, coords), crs = _axes(layout.grid), layout.grid.crs
    attrs = {"Conventions": "CF-1.8", "source": f"spatialcv {spatialcv.__version__}"}
    dataset = xarray.Dataset(coords=coords, attrs=attrs | layout.tags)
    if crs is not None:
        with warnings.catch_warnings(action="ignore"):  # of what only the well-known text can hold
            dataset.coords["crs"] = (), np.int32(0), crs.to_cf()
    if layout.stamps is not None:
        is_dated = layout.stamps.dtype.kind == "M"
        stamps = pd.Index(layout.stamps).as_unit("ns") if is_dated else layout.stamps
        dataset.coords["time"] = "time", stamps, {"standard_name": "time", "axis": "T"}
    for name, band in zip(layout.names, array, strict=True):
        dataset[name] = (dims, band[0]) if layout.stamps is None else (("time", *dims), band)
        if crs is not None:
            dataset[name].encoding["grid_mapping"] = "crs"
    return dataset


def write_map(array: Any, layout: Layout, path: Path) -> None:
    if (suffix := path.suffix.lower()) in _GEOTIFF:
        assert isinstance(layout.grid, EvenGrid)
        tags = dict(layout.tags)
        if layout.stamps is not None:
            is_dated = layout.stamps.dtype.kind == "M"
            when = pd.Timestamp(layout.stamps[0]).isoformat() if is_dated else layout.stamps[0]
            tags["time"] = str(when)
        write_geotiff(array[:, 0], layout.grid, layout.names, tags, path)
        return
    dataset = as_dataset(array, layout)
    for coordinate in dataset.coords.values():
        coordinate.encoding["_FillValue"] = None
    if layout.stamps is not None and layout.stamps.dtype.kind == "M":
        dataset["time"].encoding |= {"dtype": "float64", "calendar": "standard"}
    # A step to a chunk, as viewers read one at a time.
    chunk = (1, *array.chunksize[2:])[layout.stamps is None :]
    (_write_zarr if suffix == ".zarr" else _write_netcdf)(dataset, chunk, path)


def _write_netcdf(dataset: Any, chunk: tuple[int, ...], path: Path) -> None:
    import_extra("netCDF4", "raster")
    for band in dataset.data_vars.values():
        band.encoding |= {"zlib": True, "complevel": 1, "shuffle": True, "chunksizes": chunk}
    with replacing(path) as draft:
        dataset.to_netcdf(draft, engine="netcdf4")
    Path(f"{path.expanduser()}.aux.xml").unlink(missing_ok=True)  # an earlier map's statistics


def _write_zarr(dataset: Any, chunk: tuple[int, ...], path: Path) -> None:
    """In the format's second version, and with the CRS where GDAL looks, so that QGIS opens it."""
    import_extra("zarr", "raster")
    from numcodecs import Zlib

    for band in dataset.data_vars.values():
        band.encoding |= {"compressors": [Zlib(1)], "chunks": chunk}
        if "crs" in dataset.coords:
            band.attrs["_CRS"] = {"wkt": dataset["crs"].attrs["crs_wkt"]}
    with replacing_folder(path) as draft:
        dataset.to_zarr(draft, zarr_format=2, consolidated=True)
