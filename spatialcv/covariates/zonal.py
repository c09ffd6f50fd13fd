"""A band's value for a row that is a shape: the mean over its cells, or the commonest class."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from spatialcv._common import Array, first_rows
from spatialcv.covariates.bands import Band
from spatialcv.covariates.reading import Block, block_shape, blocks, by_layout, read_block, steps_of
from spatialcv.covariates.runs import Runs, covered_by, ranges, run_sums
from spatialcv.covariates.steps import Moments
from spatialcv.covariates.values import Places, values_at
from spatialcv.geo.locations import Locations

_RUNS_AT_ONCE = 1 << 22


def values_of(bands: Iterable[Band], rows: Locations, moments: Moments | None) -> dict[str, Array]:
    """For points or shapes. A shape that covers no valid cell has the value under its point."""
    bands = list(bands)
    if rows.shapes is None:
        return values_at(bands, Places.of_rows(rows, moments))
    site = rows.flat.sites[1]
    shapes, runs_on = rows.shapes[first_rows(site)], {}
    found: dict[str, Array] = {}
    for alike in by_layout(bands):
        if (grid := alike[0].grid) not in runs_on:
            runs_on[grid] = covered_by(shapes, rows.crs, grid)
        step = steps_of(alike, moments)
        if step is None:
            summaries = _summarise(alike, runs_on[grid], np.arange(len(shapes)), None)[:, site]
        else:
            summaries = _summarise(alike, runs_on[grid], site, step)
        found |= {band.name: values for band, values in zip(alike, summaries, strict=True)}
    if len(bare := np.flatnonzero(np.any([np.isnan(v) for v in found.values()], axis=0))):
        points = Places.of_rows(rows.take(bare), moments and moments.take(bare))
        for name, values in values_at(bands, points).items():
            found[name][bare] = np.where(np.isnan(found[name][bare]), values, found[name][bare])
    return {band.name: found[band.name] for band in bands}


def _summarise(bands: list[Band], runs: Runs, shape: Array, step: Array | None) -> Array:
    """By band, for rows that each have a shape and perhaps a step."""
    first = runs.shape.searchsorted(np.arange(shape.max() + 2))
    n_runs: Array = np.diff(first)[shape] * (1 if step is None else step >= 0)
    order = np.arange(len(shape)) if step is None else step.argsort(kind="stable")
    found = np.full((len(bands), len(shape)), np.nan)
    for rows in np.split(
        order, np.flatnonzero(np.diff(n_runs[order].cumsum() // _RUNS_AT_ONCE)) + 1
    ):
        own = runs.take(ranges(first[shape[rows]], n_runs[rows]))
        own = own._replace(shape=np.arange(len(rows)).repeat(n_runs[rows]))
        found[:, rows] = _over_runs(
            bands, own, None if step is None else step[rows][own.shape], len(rows)
        )
    return found


def _over_runs(bands: list[Band], runs: Runs, step: Array | None, n_shapes: int) -> list[Array]:
    sums = {band: np.zeros((2, n_shapes)) for band in bands}
    tallies: dict[Band, list[pd.Series]] = {band: [] for band in bands if band.is_classes}
    for block in blocks(
        block_shape(bands, whole_rows=True), step, runs.row, runs.column, runs.length
    ):
        # In the order of the block, so that the stretches between the runs are passed over once.
        order = block.places.argsort()
        starts, own = block.places[order], runs.take(block.wanted).take(order)
        sizes = _cell_sizes(bands[0], block)
        weights = own.length if sizes is None else run_sums(sizes, starts, own.length)
        for band, values in read_block(bands, block):
            values = band.cleaned(values)
            if band.is_classes:
                cells = ranges(starts, own.length)
                areas = pd.Series(1.0 if sizes is None else sizes[cells], range(len(cells)))
                tallies[band].append(
                    areas.groupby([own.shape.repeat(own.length), values[cells]]).sum()
                )
                continue
            weighted, known = values if sizes is None else values * sizes, weights
            if (missing := np.isnan(values)).any():
                weighted = np.where(missing, 0, weighted)
                known = run_sums(
                    ~missing if sizes is None else ~missing * sizes, starts, own.length
                )
            for total, terms in zip(
                sums[band], (run_sums(weighted, starts, own.length), known), strict=True
            ):
                total += np.bincount(own.shape, terms, n_shapes)
    return [
        _commonest(tallies[band], n_shapes)
        if band.is_classes
        else total / np.where(weight > 0, weight, np.nan)
        for band, (total, weight) in sums.items()
    ]


def _cell_sizes(band: Band, block: Block) -> Array | None:
    if band.grid.has_equal_cells:
        return None
    return np.tile(
        band.grid.sizes(band.grid.cells_in(block.window)), block.steps.stop - block.steps.start
    )


def _commonest(tallies: list[pd.Series], n_shapes: int) -> Array:
    """From the area of each shape and class. Of classes that tie, the lowest code."""
    found = np.full(n_shapes, np.nan)
    if tallies:
        areas = pd.concat(tallies).groupby(level=[0, 1]).sum()
        shape, code = (areas.index.get_level_values(level).to_numpy() for level in (0, 1))
        order = np.lexsort((-code, areas.to_numpy()))
        found[shape[order].astype(int)] = code[order]  # the last that is written stays
    return found
