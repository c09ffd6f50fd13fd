"""Small rasters, written and read with rasterio alone."""

import numpy as np
import pytest

rasterio = pytest.importorskip("rasterio")
xr = pytest.importorskip("xarray")


def write_raster(path, bands, west=0, north=0, size=1, crs=32633, scale=None, **options):
    """``bands`` is one array, or a dict of them by description."""
    named = bands if isinstance(bands, dict) else {None: bands}
    data = np.array(list(named.values()))
    layout = dict(zip(("count", "height", "width"), data.shape, strict=True))
    transform = rasterio.Affine(size, 0, west, 0, -size, north)
    with rasterio.open(
        path, "w", dtype=data.dtype, crs=crs, transform=transform, **layout, **options
    ) as file:
        file.write(data)
        if None not in named:
            file.descriptions = list(named)
        if scale:
            file.scales, file.offsets = [scale[0]], [scale[1]]
    return path


def read_raster(path):
    with rasterio.open(path) as file:
        return dict(zip(file.descriptions, file.read(), strict=True))


def write_netcdf(path, lon, lat, **variables):
    """A CF file, which names its axes in degrees and has no CRS."""
    from scipy.io import netcdf_file

    with netcdf_file(path, "w") as file:
        for name, values, unit in (("lon", lon, "degrees_east"), ("lat", lat, "degrees_north")):
            file.createDimension(name, len(values))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = values, unit
        for name, values in variables.items():
            file.createVariable(name, "d", ("lat", "lon"))[:] = values
    return path


def cube(lon, lat, times=None, seed=0):
    """The variable ``v``, of noise."""
    axes = ({} if times is None else {"time": times}) | {"lat": lat, "lon": lon}
    values = np.random.default_rng(seed).normal(size=[len(axis) for axis in axes.values()])
    return xr.Dataset({"v": (tuple(axes), values)}, axes)
