"""Predict every cell of a raster, window by window, into a GeoTIFF."""

import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from spatialcv._common import Array, arg, chunks
from spatialcv._progress import tracked
from spatialcv.covariates.bandfeatures import BandFeatures
from spatialcv.covariates.grid import Window
from spatialcv.mapping.building import MapBuilder
from spatialcv.mapping.model import MapModel
from spatialcv.mapping.newrows import NewRows
from spatialcv.rows.times import Times, read_times
from spatialcv.saving.geotiff import check_raster_path, writing_geotiff
from spatialcv.typing import FilePath, Rasters


def write_predictions(
    builder: MapBuilder,
    rasters: Rasters,
    path: FilePath,
    level: float,
    timestamp: Any,
    n_jobs: int | None,
) -> None:
    reader = builder.reader
    if (reader.lag_times is None) != (timestamp is None):
        raise ValueError(
            f"{arg('timestamp')} is for a lag from the same time. Leave it out."
            if timestamp is not None
            else f"The model's lag is from the same time. Give {arg('timestamp=')}, the one to map."
        )
    time = None if timestamp is None else reader.checked(read_times(pd.Series([timestamp])))
    source = reader.inputs.from_bands(rasters)
    check_raster_path(Path(path), source.stack)
    model = builder.model
    tags = {"level": str(level)} if model.classes is None else {}
    if model.classes is not None and model.classes.dtype.kind not in "biuf":
        tags["classes"] = json.dumps(dict(enumerate(map(str, model.classes))), ensure_ascii=False)
    with writing_geotiff(path, source.stack.grid, model.column_names, tags) as write:
        done = (write(*piece) for piece in _predicted_windows(model, source, level, n_jobs, time))
        tracked(done, "Predicting", len(source.stack.windows()))


def _predicted_windows(
    model: MapModel, source: BandFeatures, level: float, n_jobs: int | None, time: Times | None
) -> Iterator[tuple[Window, Array]]:
    """Each window, and its bands."""
    n_bands, grid, trained_at = (
        len(model.column_names),
        source.stack.grid,
        model.reader.inputs.locations,
    )

    def predict(window: Window, bands: dict[str, Array]) -> Array:
        valid, features = source.in_window(window, bands)
        rows = NewRows(features)
        if model.reader.needs_places and trained_at is not None and len(valid):
            x, y = grid.centres(grid.cells_in(window, valid), trained_at.crs)
            times = time and time.take(np.zeros(len(valid), int))
            rows = NewRows(features, replace(trained_at, x=x, y=y, shapes=None), times)
            on_earth = np.isfinite(x + y)
            valid, rows = valid[on_earth], rows.take(on_earth)
        found = model.columns(rows, level, np.float32)
        if model.classes is not None and model.classes.dtype.kind in "biuf":
            known = ~np.isnan(found[0])
            found[0, known] = model.classes[found[0, known].astype(int)]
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
