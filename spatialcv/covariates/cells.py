"""Choose cells that stand for a raster: valid ones, spread evenly over its ground."""

from functools import lru_cache

import numpy as np

from spatialcv._common import Array, sample_positions
from spatialcv.covariates.grid import Grid
from spatialcv.covariates.rasters import Band, Stack

MOST_CELLS = 10_000
_CANDIDATES = 4 * MOST_CELLS  # to spare, as cells are then drawn by their area on the ground
_MOST_HELD = 4_000_000  # candidates, over all the windows
_EQUAL_AREAS = 1.02  # the ratio of the largest cell to the smallest that is passed over


def sample_cells(stack: Stack, name: str) -> Array:
    """Numbers of cells that are valid in one band. A large cell may come several times."""
    band = stack.bands[name]
    status = band.file.stat()
    return _sample(band, stack.grid, (status.st_mtime_ns, status.st_size))


# The splitter, the audit and the estimate each ask, and it takes a pass over the whole band.
@lru_cache(maxsize=4)
def _sample(band: Band, grid: Grid, version: tuple[int, int]) -> Array:
    windows, held, stands_for = grid.windows(), [], []
    most = min(max(_MOST_HELD // len(windows), 100), _CANDIDATES)
    # At full resolution, since overviews blur the edges of nodata and lose small regions.
    with Stack({band.name: band}, grid).reading([band.name]) as reader:
        for window in windows:
            valid = np.flatnonzero(~np.isnan(reader.read(window)[band.name]))
            held.append(grid.cells_in(window, valid[sample_positions(len(valid), most)]))
            stands_for.append(np.full(len(held[-1]), len(valid) / max(len(held[-1]), 1)))
    cells, weights = np.concatenate(held), np.concatenate(stands_for)
    if len(cells) > _CANDIDATES or (weights > 1).any():
        cells = cells[by_weight(weights, _CANDIDATES)]
    areas = grid.ground_areas(cells) if len(cells) else np.zeros(1)
    if not areas.any():
        raise ValueError(
            f"The band {band.name!r} of {band.file.name} has no valid cell to predict."
        )
    cells, areas = cells[areas > 0], areas[areas > 0]
    if areas.max() <= _EQUAL_AREAS * areas.min():
        return cells[sample_positions(len(cells), MOST_CELLS)]
    return cells[by_weight(areas, MOST_CELLS)]


def by_weight(weights: Array, count: int) -> Array:
    """Evenly spaced draws in proportion to ``weights``."""
    marks = np.arange(count) + np.random.RandomState(0).uniform(size=count)
    return weights.cumsum().searchsorted(marks / count * weights.sum()).clip(max=len(weights) - 1)
