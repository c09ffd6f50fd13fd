"""Bands from NetCDF, Zarr, GRIB and xarray's own objects. xarray decodes them, and lazily."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatialcv._common import Array, import_extra
from spatialcv.covariates.bands import Band, Source, not_georeferenced, unreadable
from spatialcv.covariates.cfaxes import grid_of, is_geolocation, time_of
from spatialcv.covariates.grids import Grid, Window

_MODULE_OF = {"netcdf4": "netCDF4", "zarr": "zarr", "cfgrib": "cfgrib"}


@dataclass(eq=False)
class _XarraySource(Source):
    name: str
    files: tuple[Path, ...]
    chunk: tuple[int, int, int]
    #: The dimensions of time, if there is one, of the rows and of the columns.
    dims: tuple[Any, ...]
    #: For each key, the variable and the least and the most of its valid values.
    variables: dict[Any, tuple[Any, float, float]]
    #: The dataset, if it was we who opened it.
    opened: Any

    @property
    def is_a_file(self) -> bool:
        return self.opened is not None and self.files[0].is_file()

    def read(self, keys: Sequence[Any], window: Window, steps: slice) -> list[Array]:
        where = dict(zip(self.dims[::-1], (steps, *window.slices)[::-1], strict=False))
        return [self._read(*self.variables[key], where) for key in keys]

    def _read(self, variable: Any, least: float, most: float, where: dict[Any, slice]) -> Array:
        try:
            # Here and now, as this may itself be a task of Dask's.
            part = variable.isel(where).compute(scheduler="synchronous")
        except (OSError, RuntimeError) as error:
            raise ValueError(f"Cannot read {self.name}. Check that it is whole.") from error
        values = part.transpose(*self.dims).values
        values = values if values.dtype.kind == "f" else values.astype(float)
        if least > -np.inf or most < np.inf:
            values = np.where((values >= least) & (values <= most), values, np.nan)
        return values if values.ndim == 3 else values[None]

    def close(self) -> None:
        if self.opened is not None:
            self.opened.close()


def file_bands(file: Path, engine: str) -> list[Band]:
    xarray, module = (import_extra(name, "raster") for name in ("xarray", _MODULE_OF[engine]))
    options = {"decode_coords": "all", "decode_timedelta": False, "cache": False}
    try:
        # It warns of each convention that it has followed, such as two codes for no data.
        with warnings.catch_warnings(action="ignore"):
            if engine == "cfgrib":  # which would leave an index beside the file
                datasets = module.open_datasets(str(file), {"indexpath": ""}, **options)
            else:
                datasets = [xarray.open_dataset(file, engine=engine, **options)]
    except (OSError, EOFError, KeyError) as error:
        raise unreadable(file.name) from error
    except ValueError as error:
        raise ValueError(f"Cannot decode {file.name}: {str(error).splitlines()[0]}") from error
    bands = [band for data in datasets for band in _bands_of(data, file.name, (file,), data)]
    if not bands:
        raise not_georeferenced(file.name)
    return bands


def object_bands(given: Any, name: str | None) -> list[Band]:
    """``name`` is for a ``DataArray`` that has none."""
    import xarray

    label = f"the {type(given).__name__}"
    if isinstance(given, xarray.DataArray):
        if given.name is None and name is None and "long_name" not in given.attrs:
            raise ValueError('A DataArray needs a name. Pass it in a dict, as {"ndvi": array}.')
        described = given.attrs.get("long_name")
        given = given.to_dataset(
            name=given.name or (described if isinstance(described, str) else name or "band")
        )
    origins = {each.encoding.get("source") for each in (given, *given.data_vars.values())}
    if any("_FillValue" in v.attrs or "scale_factor" in v.attrs for v in given.data_vars.values()):
        with warnings.catch_warnings(action="ignore"):  # as rioxarray leaves them by default
            given = xarray.decode_cf(given, decode_times=False, decode_coords=False)
    if not (bands := _bands_of(given, label, tuple(map(Path, filter(None, origins))), None)):
        raise not_georeferenced(label.capitalize())
    return bands


def _bands_of(dataset: Any, label: str, files: tuple[Path, ...], opened: Any) -> list[Band]:
    bands, layouts = [], {}
    for name in dataset.data_vars:
        variable = dataset.variables[name]
        if variable.ndim < 2 or variable.dtype.kind not in "biuf" or is_geolocation(name, variable):
            continue
        layout = frozenset(variable.dims), variable.encoding.get("grid_mapping")
        if layout not in layouts:
            layouts[layout] = _layout(dataset, variable, label)
        if (found := layouts[layout]) is None:
            continue
        grid, dims, steps = found
        packing = variable.encoding.get("scale_factor", 1), variable.encoding.get("add_offset", 0)
        limits = _valid_range(variable, packing)
        layers = {
            key: (layer, *limits) for key, layer in _layers(str(name), variable, dims).items()
        }
        source = _XarraySource(label, files, _chunk(variable, dims), dims, layers, opened)
        bands += [Band(key, source, key, grid, steps, packing=packing) for key in layers]
    return bands


def _layout(dataset: Any, variable: Any, label: str) -> tuple[Grid, tuple[Any, ...], Any] | None:
    """The grid, the dimensions that are read by window and step, and any steps."""
    if (grid := grid_of(dataset, variable)) is None or grid.labels is None:
        return None
    others = [dim for dim in variable.dims if dim not in grid.labels[0]]
    if (time := time_of(dataset, others, label)) is not None:
        return grid, (time[0], *grid.labels[0]), time[1]
    for dim in others:
        if str(dim).lower() in ("time", "tstep", "date", "day") and variable.sizes[dim] > 1:
            raise ValueError(
                f"The axis {dim!r} of {label} does not say which dates it holds. Open it with "
                "xarray, set its dates with assign_coords, and pass the Dataset."
            )
    return grid, grid.labels[0], None


def _layers(name: str, variable: Any, dims: tuple[Any, ...]) -> dict[str, Any]:
    """A band for each level, or whatever else the variable has beside time and place."""
    others = {dim: size for dim, size in variable.sizes.items() if dim not in dims}
    places = list(np.ndindex(*others.values()))
    names = variable.attrs.get("long_name")  # rioxarray's place for the bands' descriptions
    if not isinstance(names, tuple) or len(names) != len(places) or not all(names):
        names = [f"{name}_{k + 1}" for k in range(len(places))] if len(places) > 1 else [name]
    return {
        key: variable.isel(dict(zip(others, place, strict=True)))
        for key, place in zip(names, places, strict=True)
    }


def _valid_range(variable: Any, packing: tuple[float, float]) -> tuple[float, float]:
    """xarray leaves these attributes to its users. In the stored type, they are still packed."""
    attrs, stored = variable.attrs, variable.encoding.get("dtype")
    whole = attrs.get("valid_range", (-np.inf, np.inf))
    limits: list[Any] = []
    for limit in (attrs.get("valid_min", whole[0]), attrs.get("valid_max", whole[1])):
        is_packed = packing != (1, 0) and np.asarray(limit).dtype.kind == np.dtype(stored).kind
        # Half a unit beyond, so that rounding cannot put the limit itself outside.
        beyond = 0.5 * (1 if limits else -1)
        limits.append((float(limit) + beyond) * packing[0] + packing[1] if is_packed else limit)
    return min(limits), max(limits)


def _chunk(variable: Any, dims: tuple[Any, ...]) -> tuple[int, int, int]:
    sizes = dict(variable.encoding.get("preferred_chunks", {}))
    sizes |= {dim: max(lengths) for dim, lengths in variable.chunksizes.items()}
    steps, rows, columns = [1, *(sizes.get(dim, 1) for dim in dims)][-3:]
    return steps, rows, columns
