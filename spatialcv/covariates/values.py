"""The one rule for a band's value at a place and a time. Samples and maps both go through it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyproj

from spatialcv._common import Array
from spatialcv.covariates.bands import Band
from spatialcv.covariates.grids import Grid
from spatialcv.covariates.reading import by_layout, read_cells, steps_of
from spatialcv.covariates.steps import Moments
from spatialcv.geo.crs import moved
from spatialcv.geo.locations import Locations

_AT_THE_CENTRE = 1e-6  # of a cell; nearer than this, its neighbours have no part in a value


@dataclass(frozen=True, eq=False)
class Sites:
    """Distinct places: points, or the centres of some cells of a grid."""

    crs: pyproj.CRS | None
    points: tuple[Array, Array] | None = None
    grid: Grid | None = None
    cells: Any = None
    _xy: dict[int, tuple[Array, Array]] = field(default_factory=dict, init=False)

    @classmethod
    def of_cells(cls, grid: Grid, cells: Array) -> Self:
        return cls(grid.crs, grid=grid, cells=cells)

    def xy(self, crs: pyproj.CRS | None) -> tuple[Array, Array]:
        if id(crs) not in self._xy:
            if self.grid is not None:
                self._xy[id(crs)] = self.grid.centres(self.cells, crs)
            elif self.points is not None:
                self._xy[id(crs)] = moved(*self.points, self.crs, crs)
        return self._xy[id(crs)]

    def position(self, grid: Grid) -> tuple[Array, Array]:
        return grid.locate(*self.xy(grid.crs), grid.crs)

    def cells_in(self, grid: Grid) -> Array:
        return self.cells if grid is self.grid else grid.cells_at(*self.position(grid))


@dataclass(frozen=True, eq=False)
class Places:
    """Rows, each at one of some sites, and at a moment if they have times."""

    sites: Sites
    site: Array | slice = field(default_factory=lambda: slice(None))
    moments: Moments | None = None
    moment: Array | slice = field(default_factory=lambda: slice(None))

    @classmethod
    def of_rows(cls, locations: Locations, moments: Moments | None) -> Self:
        """Shapes are taken at their representative points."""
        distinct, site = locations.flat.points.collapsed
        return cls(Sites(locations.crs, (distinct.x, distinct.y)), site, moments)


def values_at(bands: Iterable[Band], places: Places) -> dict[str, Array]:
    """Each band's value for each row, with NaN where it has none.

    It is the value of the cell that holds the place, on the band's own grid, at the step that holds
    the time. A smooth band's is interpolated bilinearly between the four nearest centres.
    """
    bands, cells_in = list(bands), {}
    found: dict[str, Array] = {}
    for alike in by_layout(bands):
        grid, step = alike[0].grid, steps_of(alike, places.moments)
        if grid not in cells_in:
            cells_in[grid] = places.sites.cells_in(grid)
        # A band that is the same at all times is read once for each site.
        before, after = (slice(None), places.site) if step is None else (places.site, slice(None))
        cells, step = cells_in[grid][before], None if step is None else step[places.moment]
        smooth = [band for band in alike if band.is_smooth and grid is not places.sites.grid]
        if plain := [band for band in alike if band not in smooth] if smooth else alike:
            found |= {
                b.name: v[after] for b, v in zip(plain, read_cells(plain, cells, step), strict=True)
            }
        if smooth:
            column, row = (along[before] for along in places.sites.position(grid))
            values = _bilinear(smooth, cells, column, row, step)
            found |= {band.name: v[after] for band, v in zip(smooth, values, strict=True)}
    return {band.name: found[band.name] for band in bands}


def _bilinear(
    bands: list[Band], cells: Array, column: Array, row: Array, step: Array | None
) -> list[Array]:
    """Neighbours with no data are left out. So a band has the same gaps, smooth or not."""
    grid = bands[0].grid
    own_row, own_column = np.divmod(cells, grid.width)
    across, down = (column - own_column) % grid.width - 0.5, row - own_row - 0.5
    across = np.where(across > 1, across - grid.width, across)  # just over the seam
    across, down = (np.where(np.abs(d) < _AT_THE_CENTRE, 0, d) for d in (across, down))
    next_column = own_column + np.sign(across).astype(int)
    next_column = (
        next_column % grid.width if grid.goes_round else next_column.clip(0, grid.width - 1)
    )
    next_row = (own_row + np.sign(down).astype(int)).clip(0, grid.height - 1)
    corners = [r * grid.width + c for r in (own_row, next_row) for c in (own_column, next_column)]
    weights = np.array(
        [a * b for a in (1 - abs(down), abs(down)) for b in (1 - abs(across), abs(across))]
    )
    wanted = np.where(cells >= 0, corners, -1).ravel()
    found = []
    for values in read_cells(bands, wanted, None if step is None else np.tile(step, 4)):
        values = values.reshape(4, -1)
        known = np.where(np.isnan(values), 0, weights)
        shift = np.nansum(known * (values - values[0]), axis=0)
        found.append(values[0] + shift / known.sum(axis=0).clip(1e-300))
    return found
