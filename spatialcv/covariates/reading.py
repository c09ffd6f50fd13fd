"""Read scattered cells of a source, block by block, so that memory does not grow with it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from spatialcv._common import Array, arg, listing
from spatialcv.covariates.bands import Band
from spatialcv.covariates.grids import TILE, Window
from spatialcv.covariates.steps import Moments

_VALUES_AT_ONCE = 1 << 22


class Block(NamedTuple):
    """A part of a source that is read at once."""

    window: Window
    steps: slice
    #: Which of the wanted cells are in it, and where each is among its flattened values.
    wanted: Array | slice
    places: Array


def by_layout(bands: Iterable[Band]) -> list[list[Band]]:
    """Bands that have the same grid, steps and chunks, and so the same blocks."""
    groups: dict[object, list[Band]] = {}
    for band in bands:
        groups.setdefault((band.grid, band.steps, band.source.chunk), []).append(band)
    return list(groups.values())


def steps_of(bands: list[Band], moments: Moments | None) -> Array | None:
    """For bands of one layout, each moment's step or -1. None if they are the same at all times."""
    steps = bands[0].steps
    if steps is not None and moments is not None:
        return steps.holding(moments, bands[0].name)
    if bands[0].is_cube:
        raise ValueError(
            f"{listing([band.name for band in bands], 5)} of {bands[0].source.name} has {steps}, "
            f"and the rows have no times. Pass {arg('timestamps=')}; or choose one step, or "
            "average over them, with xarray."
        )
    return None


def block_shape(bands: list[Band], whole_rows: bool = False) -> tuple[int, int, int]:
    """Whole chunks of the source, and as many as make reading them worth while."""
    grid, chunk = bands[0].grid, bands[0].source.chunk
    budget = _VALUES_AT_ONCE // max(len(bands) // 8, 1)

    def in_chunks(wanted: int, size: int) -> int:
        return max(wanted // size, 1) * size

    width = grid.width if whole_rows else min(in_chunks(8 * TILE, chunk[2]), grid.width)
    height = min(in_chunks(min(budget // (width * chunk[0]), TILE), chunk[1]), grid.height)
    steps = in_chunks(budget // (width * height), chunk[0])
    if steps * height * width > 8 * budget:  # a chunk that is too large to read whole
        height = min(max(budget // width, 1), grid.height)
        steps = max(budget // (width * height), 1)
    return steps, height, width


def blocks(
    shape: tuple[int, int, int],
    step: Array | None,
    row: Array,
    column: Array,
    length: Array | int = 1,
) -> Iterator[Block]:
    """The least blocks that hold these cells, or these runs of cells along their rows."""
    if not len(row):
        return
    key = row // shape[1]
    key = key * (column.max() // shape[2] + 1) + column // shape[2]
    if step is not None:
        key = key * (step.max() // shape[0] + 1) + step // shape[0]
    parts: list[Array] | list[slice] = [slice(None)]
    if (most := key.max()) > key.min():
        order = key.astype(np.uint16 if most < 1 << 16 else np.int64).argsort(kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(key[order])) + 1)
    ends = column + length
    for wanted in parts:
        down, across = row[wanted], column[wanted]
        window = Window(*map(int, (down.min(), down.max() + 1, across.min(), ends[wanted].max())))
        height, width = window.shape
        places, steps = (down - window.top) * width + (across - window.left), slice(0, 1)
        if step is not None:
            steps = slice(int(step[wanted].min()), int(step[wanted].max()) + 1)
            places += (step[wanted] - steps.start) * (height * width)
        yield Block(window, steps, wanted, places)


def read_block(bands: list[Band], block: Block) -> Iterator[tuple[Band, Array]]:
    """Each band's values in the block, flattened. Those of one source are read together."""
    by_source: dict[object, list[Band]] = {}
    for band in bands:
        by_source.setdefault(band.source, []).append(band)
    for together in by_source.values():
        keys = [band.key for band in together]
        read = together[0].source.read(keys, block.window, block.steps)
        yield from zip(together, (values.ravel() for values in read), strict=True)


def read_cells(bands: list[Band], cells: Array, step: Array | None) -> list[Array]:
    """For bands of one layout, their values in these cells. A cell or a step of -1 gives NaN."""
    found = {band: np.full(len(cells), np.nan) for band in bands}
    is_held = cells >= 0 if step is None else (cells >= 0) & (step >= 0)
    held = None if is_held.all() else np.flatnonzero(is_held)
    if held is not None:
        cells, step = cells[held], None if step is None else step[held]
    row, column = np.divmod(cells, bands[0].grid.width)
    for block in blocks(block_shape(bands), step, row, column):
        targets = block.wanted if held is None else held[block.wanted]
        for band, values in read_block(bands, block):
            found[band][targets] = values.take(block.places)
    return [band.cleaned(values) for band, values in found.items()]
