"""The cells that shapes cover, as runs along the rows of a grid.

Each edge of a polygon is cut by the lines through the cells' centres. Along such a line, the cells
between the first cut and the second are inside, and so on. That takes one pass over the vertices,
whether or not the polygons overlap.
"""

from typing import NamedTuple

import numpy as np
import pyproj
import shapely

from spatialcv._common import Array, chunks
from spatialcv.covariates.grids import EvenGrid, Grid
from spatialcv.geo.longitudes import cut_at_seam
from spatialcv.geo.reprojection import reprojected
from spatialcv.geo.shapes.parts import densify, vertices_of

_VERTICES_AT_ONCE = 1 << 17  # which stay in the cache


class Runs(NamedTuple):
    """In the order of the shapes."""

    shape: Array
    row: Array
    column: Array
    length: Array

    def take(self, runs: Array | slice) -> "Runs":
        return Runs(*(values[runs] for values in self))

    def cells(self, grid: Grid) -> tuple[Array, Array]:
        """Every cell of the runs, and its shape."""
        return ranges(self.row * grid.width + self.column, self.length), self.shape.repeat(
            self.length
        )


def ranges(starts: Array, lengths: Array) -> Array:
    """``start, start + 1, ...`` for each start and length, one after the other."""
    return np.arange(lengths.sum()) + (starts - (lengths.cumsum() - lengths)).repeat(lengths)


def run_sums(values: Array, starts: Array, lengths: Array) -> Array:
    padded = np.zeros(len(values) + 1)  # as the last run may end at the very end
    padded[:-1] = values
    return np.add.reduceat(padded, np.column_stack([starts, starts + lengths]).ravel())[::2]


def _in_crs_of(grid: Grid, shapes: Array, crs: pyproj.CRS | None) -> Array:
    if crs is not None and grid.crs is not None and crs != grid.crs:
        shapes = reprojected(shapes, crs, grid.crs)
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = shapely.Polygon()
    return cut_at_seam(shapes, grid.bounds[0]) if grid.in_degrees else shapes


def cells_beyond(shapes: Array, crs: pyproj.CRS | None, grid: Grid) -> Array:
    """About how many cells each polygon would have outside the grid's box, if the grid went on."""
    shapes, box = _in_crs_of(grid, shapes, crs), shapely.box(*grid.bounds)
    reaches_out, areas = ~shapely.covers(box, shapely.envelope(shapes)), np.zeros(len(shapes))
    areas[reaches_out] = shapely.area(
        shapely.difference(shapely.make_valid(shapes[reaches_out]), box)
    )
    return np.round(areas / box.area * grid.width * grid.height).astype(np.int64)


def covered_by(shapes: Array, crs: pyproj.CRS | None, grid: Grid) -> Runs:
    """The cells whose centres each polygon holds, and those that each line crosses."""
    shapes = _in_crs_of(grid, shapes, crs)
    if not isinstance(grid, EvenGrid):  # where a straight edge bends among the columns and rows
        x, y = grid.centres(np.array([0, 1, grid.width]).clip(max=grid.width * grid.height - 1))
        shapes = densify(shapes, np.hypot(x[1:] - x[0], y[1:] - y[0]).max() / 4)
    dimensions = np.where(shapely.is_empty(shapes), -1, shapely.get_dimensions(shapes))
    polygons, found = np.flatnonzero(dimensions == 2), [Runs(*np.zeros((4, 0), np.int64))]
    batch = shapely.get_num_coordinates(shapes[polygons]).cumsum() // _VERTICES_AT_ONCE
    for some in np.split(polygons, np.flatnonzero(np.diff(batch)) + 1) if len(polygons) else ():
        found.append(_inside(shapes[some], some, grid))
    others = np.flatnonzero((dimensions == 0) | (dimensions == 1))
    found += [
        _crossed(shapes[others[part]], others[part], grid) for part in chunks(len(others), 1000)
    ]
    runs = Runs(*map(np.concatenate, zip(*found, strict=True)))
    return runs.take(runs.shape.argsort(kind="stable")) if len(others) else runs


def _edges(shapes: Array, grid: Grid) -> tuple[Array, Array, Array, Array]:
    """Each vertex's column and row, whether it is the last of its path, and its shape."""
    xy, counts, owner = vertices_of(shapes)
    is_last = np.zeros(len(xy), bool)
    is_last[counts.cumsum() - 1] = True
    return *grid.position(xy[:, 0], xy[:, 1]), is_last, owner.repeat(counts)


def _inside(polygons: Array, numbers: Array, grid: Grid) -> Runs:
    for k in np.flatnonzero(
        shapely.get_type_id(polygons) == shapely.GeometryType.GEOMETRYCOLLECTION
    ):
        polygons[k] = shapely.buffer(polygons[k], 0)  # without its lines, which enclose nothing
    x, y, is_last, owner = _edges(polygons, grid)
    next_row = np.ceil(y - 0.5).clip(0, grid.height).astype(np.int64)
    edge = np.flatnonzero((next_row[1:] != next_row[:-1]) & ~is_last[:-1])
    # From the upper end, so that neighbours who share an edge cut it at the very same places.
    goes_down = y[edge] < y[edge + 1]
    upper, lower = edge + ~goes_down, edge + goes_down
    n_cuts = next_row[lower] - next_row[upper]
    row, upper, lower = ranges(next_row[upper], n_cuts), upper.repeat(n_cuts), lower.repeat(n_cuts)
    cut = x[upper] + (row + 0.5 - y[upper]) * (x[lower] - x[upper]) / (y[lower] - y[upper])
    column = np.ceil(cut - 0.5).clip(0, grid.width).astype(np.int64)
    keys = np.sort((owner[upper] * grid.height + row) * (grid.width + 1) + column)
    (line, column), length = np.divmod(keys[::2], grid.width + 1), keys[1::2] - keys[::2]
    shape, row = np.divmod(line, grid.height)
    return Runs(numbers[shape], row, column, length).take(length > 0)


def _crossed(lines: Array, numbers: Array, grid: Grid) -> Runs:
    """The cell of each vertex, and of the middle of each piece between the grid's lines."""
    x, y, is_last, owner = _edges(lines, grid)
    edge = np.flatnonzero(~is_last)
    edges, shares = [edge, edge], [np.zeros(len(edge)), np.ones(len(edge))]
    for along, size in ((x, grid.width), (y, grid.height)):
        first, last = (
            np.floor(np.sort([along[edge], along[edge + 1]], axis=0)).clip(-1, size).astype(int)
        )
        cut = edge.repeat(last - first)
        edges.append(cut)
        shares.append(
            (ranges(first + 1, last - first) - along[cut]) / (along[cut + 1] - along[cut])
        )
    cut, share = np.concatenate(edges), np.concatenate(shares)
    order = np.lexsort((share, cut))
    cut, share = cut[order], share[order]
    piece = np.flatnonzero((np.diff(cut) == 0) & (np.diff(share) > 1e-9))
    cut, middle = cut[piece], (share[piece] + share[piece + 1]) / 2
    alone = np.flatnonzero(is_last & np.r_[True, is_last[:-1]])  # points
    column, row = (np.r_[v[cut] + middle * (v[cut + 1] - v[cut]), v[alone]] for v in (x, y))
    cells, n_cells = grid.cells_at(column, row), grid.width * grid.height
    shape, cells = np.divmod(
        np.unique((owner[np.r_[cut, alone]] * n_cells + cells)[cells >= 0]), n_cells
    )
    return Runs(numbers[shape], *np.divmod(cells, grid.width), np.ones(len(cells), np.int64))
