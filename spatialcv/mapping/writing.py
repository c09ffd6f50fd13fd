"""Predict every cell of a raster, window by window, into a GeoTIFF."""

import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from spatialcv._common import Array, arg, chunks
from spatialcv._progress import tracked
from spatialcv.mapping.predictor import Predictor
from spatialcv.rows.times import Times
from spatialcv.saving.geotiff import check_raster_path, writing_geotiff
from spatialcv.sources.bandfeatures import BandFeatures
from spatialcv.sources.grid import Window
from spatialcv.typing import FilePath, Rasters


def write_predictions(
    predictor: Predictor,
    rasters: Rasters,
    path: FilePath,
    level: float,
    timestamp: Any,
    n_jobs: int | None,
) -> None:
    if predictor.inputs.needs_times != (timestamp is not None):
        raise ValueError(
            f"{arg('timestamp')} is for a lag from the same time. Leave it out."
            if timestamp is not None
            else f"The model's lag is from the same time. Give {arg('timestamp=')}, the one to map."
        )
    time = None if timestamp is None else predictor.inputs.one_time(timestamp)
    source = predictor.inputs.from_bands(rasters)
    stack = source.stack
    check_raster_path(Path(path), stack)
    names, classes = predictor.column_names(), predictor.table.task.classes
    tags = {"level": str(level)} if classes is None else {}
    if classes is not None and not predictor.table.task.target.is_numeric:
        tags["classes"] = json.dumps(dict(enumerate(map(str, classes))), ensure_ascii=False)
    with writing_geotiff(path, stack.grid, names, tags) as write:
        predictor.prepare(level)
        done = (
            write(*piece) for piece in predicted_windows(predictor, source, level, n_jobs, time)
        )
        tracked(done, "Predicting", len(stack.windows()))


def predicted_windows(
    predictor: Predictor,
    source: BandFeatures,
    level: float,
    n_jobs: int | None,
    time: Times | None = None,
) -> Iterator[tuple[Window, Array]]:
    """Each window, and its bands."""
    task, n_bands = predictor.table.task, len(predictor.column_names())

    def predict(window: Window, bands: dict[str, Array]) -> Array:
        valid, features = source.in_window(window, bands)
        context, grid = None, source.stack.grid
        if predictor.inputs.needs_places and len(valid):
            rows = task.samples.need("coordinates")
            x, y = grid.centres(grid.cells_in(window, valid), rows.crs)
            on_earth = np.isfinite(x + y)
            valid, features = valid[on_earth], features[on_earth]
            cells = replace(rows, x=x[on_earth], y=y[on_earth], shapes=None)
            context = predictor.inputs.context(cells, time and time.take(np.zeros(len(valid), int)))
        found = predictor.columns(features, context, level, np.float32)
        if task.classes is not None and task.target.is_numeric:
            known = ~np.isnan(found[0])
            found[0, known] = task.classes[found[0, known].astype(int)]
        if len(valid) == np.prod(window.shape):
            return found.reshape(n_bands, *window.shape)
        image = np.full((n_bands, *window.shape), np.nan, np.float32)
        image.reshape(n_bands, -1)[:, valid] = found
        return image

    windows = source.stack.windows()
    with source.reading() as reader, Parallel(n_jobs, require="sharedmem") as parallel:
        # One round at a time, so that reading never runs far ahead of writing.
        for some in chunks(len(windows), effective_n_jobs(n_jobs)):
            jobs = [delayed(predict)(window, reader.read(window)) for window in windows[some]]
            with warnings.catch_warnings():  # undoes what scikit-learn's threads leave behind
                images = parallel(jobs)
            yield from zip(windows[some], images, strict=True)
