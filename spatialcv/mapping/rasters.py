"""Predict every cell of rasters at every step, block by block, as a Dask array."""

import json
import threading
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from spatialcv._common import Array, arg, import_extra, listing
from spatialcv._progress import counting
from spatialcv.covariates.grids import TILE, Grid, Window
from spatialcv.covariates.stack import Stack
from spatialcv.fitting.running import on_cluster
from spatialcv.mapping.building import MapBuilder
from spatialcv.mapping.cells import CellReader, features_in
from spatialcv.mapping.errors.base import Request
from spatialcv.mapping.maptimes import map_times
from spatialcv.mapping.model import MapModel
from spatialcv.saving.maps import Layout, as_dataset, check_map_path, write_map
from spatialcv.typing import FilePath, Rasters

_CELLS_AT_ONCE = 1 << 19  # times steps
_MOST_STEPS_AT_ONCE = 16  # where a cube stores many steps together, and so must unpack them all


@dataclass(frozen=True, eq=False)
class MapJob:
    """All that a worker needs. Its tasks then name only some steps and a window."""

    model: MapModel
    cells: CellReader
    request: Request
    names: list[str]
    dtype: type

    @property
    def grid(self) -> Grid:
        return self.cells.features.grid

    def block(self, steps: range, window: Window) -> Array:
        """By band, step, row and column."""
        cells = self.grid.cells_in(window)
        site: Any = slice(None) if len(steps) == 1 else np.tile(np.arange(len(cells)), len(steps))
        time = None if self.cells.times is None else np.repeat(steps, len(cells))
        valid, rows = self.cells.rows(self.cells.places(cells, site, time))
        found = self.model.columns(rows, self.request, self.names, self.dtype)
        if "predicted" in self.names and (codes := _numeric_classes(self.model)) is not None:
            predicted = found[self.names.index("predicted")]
            known = ~np.isnan(predicted)
            predicted[known] = codes[predicted[known].astype(int)]
        if len(valid) < len(cells) * len(steps):
            found, some = np.full((len(found), len(cells) * len(steps)), np.nan, self.dtype), found
            found[:, valid] = some
        return found.reshape(len(found), len(steps), *window.shape)

    def chunks(self) -> tuple[int, ...]:
        """Whole tiles of a GeoTIFF, in pieces whose size does not grow with the rasters."""
        bands = self.cells.features.bands
        n_steps = 1 if self.cells.times is None else len(self.cells.times)
        together = min(max(band.source.chunk[0] for band in bands), n_steps, _MOST_STEPS_AT_ONCE)
        most = _CELLS_AT_ONCE // max(len(bands) // 8, 1)
        tiles = max(most // (together * TILE**2), 1)
        width = min(tiles * TILE, self.grid.width)
        height = min(max(tiles * TILE // width, 1) * TILE, self.grid.height)
        steps = max(most // (width * height), together if len(bands) <= 32 else 1)
        return len(self.names), min(steps, n_steps), height, width

    def array(self, block: Callable[..., Array], *shared: Any) -> Any:
        """``block`` gets anything ``shared``, then the steps and the window."""
        array = import_extra("dask.array", "raster")
        n_steps = 1 if self.cells.times is None else len(self.cells.times)
        shape = len(self.names), n_steps, self.grid.height, self.grid.width
        return array.map_blocks(
            partial(_call_for_block, block),
            *shared,
            chunks=array.core.normalize_chunks(self.chunks(), shape),
            meta=np.empty((0, 0, 0, 0), self.dtype),
            name=f"predict-{uuid.uuid4().hex}",
        )


def _call_for_block(block: Callable[..., Array], *shared: Any, block_info: Any = None) -> Array:
    _, steps, rows, columns = block_info[None]["array-location"]
    return block(*shared, range(*steps), Window(*rows, *columns))


def _numeric_classes(model: MapModel) -> Array | None:
    """Codes are written as they are, and text as its position among the classes."""
    is_numeric = model.classes is not None and model.classes.dtype.kind in "biuf"
    return model.classes if is_numeric else None


def predict_raster(
    builder: MapBuilder,
    rasters: Rasters,
    path: FilePath | None,
    *,
    request: Request,
    timestamp: Any,
    bands: Sequence[str] | None,
    scenario: bool,
    n_jobs: int | None,
) -> Any:
    reader, samples = builder.reader, builder.groundwork.task.samples
    with Stack.open(rasters, reader.inputs.locations) as stack:
        features = features_in(stack, reader.inputs, samples, scenario)
        times = map_times(timestamp, features, reader)
        stamps = None if times is None else times.stamps
        if path is not None:
            check_map_path(Path(path), stack, stamps)
        model = builder.model
        model.errors.check(request)
        names, codes = _chosen(bands, model.column_names(request)), _numeric_classes(model)
        is_exact = codes is None or (codes.astype(np.float32) == codes).all()
        dtype = np.float32 if is_exact else np.float64
        job = MapJob(model, CellReader(features, reader, times), request, names, dtype)
        layout = Layout(stack.grid, stamps, names, _tags(model, request))
        if path is not None:
            return _write(job, layout, Path(path), n_jobs)
        delayed = import_extra("dask", "raster").delayed
        # As one node of the graph, the model goes to each worker once.
        shared = delayed(job, name=f"map-model-{uuid.uuid4().hex}", traverse=False)
        return as_dataset(job.array(MapJob.block, shared), layout)


def _chosen(bands: Sequence[str] | None, known: list[str]) -> list[str]:
    names = known if bands is None else [bands] if isinstance(bands, str) else list(bands)
    if not names or not set(names) <= set(known) or len(set(names)) < len(names):
        raise ValueError(f"{arg('bands')} must be some of {listing(known, 40)}; got {bands!r}.")
    return names


def _tags(model: MapModel, request: Request) -> dict[str, str]:
    if model.classes is None:
        return {name: str(value) for name, value in request._asdict().items() if value is not None}
    if _numeric_classes(model) is not None:
        return {}
    return {"classes": json.dumps(dict(enumerate(map(str, model.classes))), ensure_ascii=False)}


def _write(job: MapJob, layout: Layout, path: Path, n_jobs: int | None) -> None:
    """This process writes the file. Threads of its own predict the blocks, or wait for workers."""
    dask = import_extra("dask", "raster")
    n_blocks = job.array(job.block).npartitions
    with on_cluster(job, n_jobs) as cluster, counting("Predicting", n_blocks) as advance:
        n_at_once = 2 * cluster.n_threads if cluster else effective_n_jobs(n_jobs)
        turn = threading.Semaphore(n_at_once)

        def block(steps: range, window: Window) -> Array:
            with turn:
                found = (
                    cluster.call("block", steps, window) if cluster else job.block(steps, window)
                )
            advance()
            return found

        n_threads = n_at_once + 1  # so that a block is compressed while the next is predicted
        # The second undoes the filters that scikit-learn's threads leave behind.
        with dask.config.set(scheduler="threads", num_workers=n_threads), warnings.catch_warnings():
            write_map(job.array(block), layout, path)
