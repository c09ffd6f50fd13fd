"""Write named bands as a tiled, compressed GeoTIFF."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from spatialcv._common import Array, import_extra
from spatialcv.covariates.grid import TILE, Grid, Window
from spatialcv.covariates.rasters import Stack
from spatialcv.saving.atomic import replacing
from spatialcv.typing import FilePath

SUFFIXES = (".tif", ".tiff")


def check_raster_path(path: Path, inputs: Stack) -> None:
    path = path.expanduser()
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"The map is a GeoTIFF, so name it .tif, and not {path.name!r}.")
    read = {Path(part) for band in inputs.bands.values() for part in (str(band.file), *band.parts)}
    if path.exists() and any(part.exists() and path.samefile(part) for part in read):
        raise ValueError(f"{path.name} is one of the rasters that are read. Write to another file.")


@contextmanager
def writing_geotiff(
    path: FilePath, grid: Grid, names: list[str], tags: dict[str, str]
) -> Iterator[Callable[[Window, Array], None]]:
    """Give a function that writes one window's bands. The file appears only when it is whole."""
    rasterio = import_extra("rasterio", "raster")
    profile = {
        "driver": "GTiff",
        "width": grid.width,
        "height": grid.height,
        "count": len(names),
        "crs": grid.crs and grid.crs.to_wkt(),
        "transform": rasterio.Affine(*grid.transform),
        "dtype": "float32",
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
    with replacing(path) as draft:
        with rasterio.open(draft, "w", **profile) as file:
            file.descriptions = names
            file.update_tags(**tags)
            yield lambda window, bands: file.write(bands, window=window.ranges)
        # GDAL says nothing if the disk fills while it writes the last tiles.
        with rasterio.open(draft) as file:
            file.read(window=grid.windows()[-1].ranges)
            if not all(
                file.block_size(band, *at)
                for band in file.indexes
                for at, _ in file.block_windows(band)
            ):
                raise OSError("some tiles were not written")
        # A CRS that GeoTIFF cannot hold goes into a file beside it.
        beside = Path(f"{draft}.aux.xml")
        notes = beside.read_bytes() if beside.exists() else None
    for ending in (".ovr", ".aux.xml"):  # an earlier map's overviews and statistics
        Path(f"{Path(path).expanduser()}{ending}").unlink(missing_ok=True)
    if notes is not None:
        Path(f"{Path(path).expanduser()}.aux.xml").write_bytes(notes)
