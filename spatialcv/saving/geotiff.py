"""Write named bands as a tiled, compressed GeoTIFF."""

import threading
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatialcv._common import Array, import_extra
from spatialcv.covariates.grids import TILE, EvenGrid
from spatialcv.saving.atomic import replacing

_PROFILE = {
    "driver": "GTiff",
    "nodata": np.nan,
    "tiled": True,
    "blockxsize": TILE,
    "blockysize": TILE,
    "interleave": "band",
    "compress": "deflate",  # which every GIS reads
    "zlevel": 1,
    "predictor": 3,
    "bigtiff": "if_safer",
}
_CACHE_BYTES = 1 << 27  # GDAL's default is a share of the machine's memory
#: Where GDAL keeps a file's overviews, statistics and mask.
_BESIDE = (".ovr", ".aux", ".aux.xml", ".msk", ".msk.ovr", ".ovr.aux.xml")


@dataclass(frozen=True)
class _Target:
    """Lets Dask store blocks in an open file."""

    file: Any

    def __setitem__(self, where: tuple[slice, ...], bands: Array) -> None:
        self.file.write(bands, window=tuple((part.start, part.stop) for part in where[1:]))

    def __dask_tokenize__(self) -> str:
        return self.file.name


def write_geotiff(
    array: Any, grid: EvenGrid, names: list[str], tags: dict[str, str], path: Path
) -> None:
    """``array`` is Dask's, by band, row and column. North is put at the top."""
    rasterio, path = import_extra("rasterio", "raster"), path.expanduser()
    a, b, c, d, e, f = grid.transform
    if grid.labels is not None and e > 0:
        array, e, f = array[:, ::-1], -e, f + e * grid.height
    layout = {"count": len(names), "height": grid.height, "width": grid.width, "dtype": array.dtype}
    placing = {
        "crs": grid.crs and grid.crs.to_wkt(),
        "transform": rasterio.Affine(a, b, c, d, e, f),
    }
    stale = _files_beside(path)
    with replacing(path) as draft, rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
        with rasterio.open(draft, "w", **_PROFILE, **layout, **placing) as file:
            file.descriptions = names
            file.update_tags(**tags)
            array.store(_Target(file), lock=threading.Lock())
        _check_whole(draft, grid)
        # A CRS that GeoTIFF cannot hold goes into a file beside it.
        beside = Path(f"{draft}.aux.xml")
        notes = beside.read_bytes() if beside.exists() else None
    for file in stale:
        file.unlink(missing_ok=True)
    if notes is not None:
        Path(f"{path}.aux.xml").write_bytes(notes)


def _files_beside(path: Path) -> set[Path]:
    """The other files of an earlier map, which GDAL would show as parts of the new one."""
    import rasterio

    files = {Path(f"{path}{ending}") for ending in _BESIDE}
    with suppress(rasterio.errors.RasterioIOError), warnings.catch_warnings(action="ignore"):
        with rasterio.open(path, driver="GTiff") as earlier:
            files |= {Path(file) for file in earlier.files[1:] if file.lower().endswith(_BESIDE)}
    return files


def _check_whole(draft: Path, grid: EvenGrid) -> None:
    """GDAL says nothing if the disk fills while it writes the last tiles."""
    import rasterio

    with rasterio.open(draft) as file:
        file.read(window=((grid.height - 1, grid.height), (grid.width - 1, grid.width)))
        for band in file.indexes:
            if not all(file.block_size(band, *at) for at, _ in file.block_windows(band)):
                raise OSError("some tiles were not written")
