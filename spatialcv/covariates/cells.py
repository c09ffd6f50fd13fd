"""Choose cells that stand for a raster: valid ones, spread evenly over its ground."""

import numpy as np

from spatialcv._common import Array, sample_positions
from spatialcv.covariates.bands import Band
from spatialcv.covariates.grids import Grid
from spatialcv.covariates.values import Places, Sites, values_at

MOST_CELLS = 10_000
_CANDIDATES = 4 * MOST_CELLS  # to spare, as cells are then drawn by their area on the ground
_MOST_HELD = 4_000_000  # candidates, over all the windows
_EQUAL_AREAS = 1.02  # the ratio of the largest cell to the smallest that is passed over
_STEPS_TRIED = 8  # of a cube, in any of which a cell may be valid, as clouds come and go
_RECENT: dict[object, Array] = {}


def sample_cells(band: Band, grid: Grid) -> Array:
    """Numbers of the grid's cells at which the band is valid. A large one may come repeatedly."""
    if not band.source.is_a_file or band.grid is not grid:
        return _sample(band, grid)
    # The splitter, the audit and the estimate each ask, and it takes a pass over the whole band.
    versions = tuple(
        (file, file.stat().st_mtime_ns, file.stat().st_size)
        for file in band.source.files
        if file.exists()
    )
    key = versions, band.name, band.key, band.nodata, grid.crs
    if (cells := _RECENT.get(key)) is None:
        if len(_RECENT) >= 4:
            _RECENT.clear()
        cells = _RECENT[key] = _sample(band, grid)
    return cells


def _valid(band: Band, grid: Grid, cells: Array) -> Array:
    sites, is_valid = Sites.of_cells(grid, cells), np.zeros(len(cells), bool)
    steps = band.steps
    for step in [0] if steps is None else sample_positions(len(steps), _STEPS_TRIED):
        moments = None if steps is None else steps.as_moments(np.array([step]))
        places = Places(sites, moments=moments, moment=np.zeros(len(cells), np.intp))
        is_valid |= ~np.isnan(values_at([band], places)[band.name])
        if is_valid.all():
            break
    return cells[is_valid]


def _sample(band: Band, grid: Grid) -> Array:
    windows, held, stands_for = grid.windows(), [], []
    most = min(max(_MOST_HELD // len(windows), 100), _CANDIDATES)
    # At full resolution, since overviews blur the edges of nodata and lose small regions.
    for window in windows:
        valid = _valid(band, grid, grid.cells_in(window))
        held.append(valid[sample_positions(len(valid), most)])
        stands_for.append(np.full(len(held[-1]), len(valid) / max(len(held[-1]), 1)))
    cells, weights = np.concatenate(held), np.concatenate(stands_for)
    if len(cells) > _CANDIDATES or (weights > 1).any():
        cells = cells[by_weight(weights, _CANDIDATES)]
    areas = grid.ground_areas(cells) if len(cells) else np.zeros(1)
    if not areas.any():
        raise ValueError(
            f"The band {band.name!r} of {band.source.name} has no valid cell to predict."
        )
    cells, areas = cells[areas > 0], areas[areas > 0]
    if areas.max() <= _EQUAL_AREAS * areas.min():
        return cells[sample_positions(len(cells), MOST_CELLS)]
    return cells[by_weight(areas, MOST_CELLS)]


def by_weight(weights: Array, count: int) -> Array:
    """Evenly spaced draws in proportion to ``weights``."""
    marks = np.arange(count) + np.random.RandomState(0).uniform(size=count)
    return weights.cumsum().searchsorted(marks / count * weights.sum()).clip(max=len(weights) - 1)
