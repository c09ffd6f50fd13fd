"""Means of a map over polygons, or at homes, each for its own period."""

import os
from dataclasses import dataclass
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, chunks, counted, listing, refuse_rows, warn
from spatialcv._progress import counting
from spatialcv.covariates.bands import Band
from spatialcv.covariates.runs import Runs, cells_beyond, covered_by, run_sums
from spatialcv.covariates.stack import Stack
from spatialcv.covariates.values import Sites, values_at
from spatialcv.geo.locations import Locations
from spatialcv.mapping.building import MapBuilder
from spatialcv.mapping.cells import CellReader, features_in
from spatialcv.mapping.errors.base import Request
from spatialcv.mapping.means import MEAN_COLUMNS, Shared, Sums, sums_of, table_of_means
from spatialcv.mapping.model import MapModel
from spatialcv.mapping.periods import Periods, read_periods
from spatialcv.rows.polygons import read_areas
from spatialcv.rows.samples import geometry_of
from spatialcv.tables.reading import read_samples
from spatialcv.typing import Rasters
from spatialcv.uncertainty.correlation import Members

_ROWS_AT_ONCE = 1 << 18  # cells times steps
_MOST_KEPT = 256  # of a zone's cells, to measure their distances


def predict_zones(
    builder: MapBuilder,
    zones: Any,
    rasters: Rasters,
    request: Request,
    *,
    weights: str | None,
    start: Any,
    end: Any,
    scenario: bool,
) -> geopandas.GeoDataFrame:
    zones, reader, samples = read_zones(zones), builder.reader, builder.groundwork.task.samples
    builder.check_means("predict_zones", request)
    places = read_areas(zones.geometry, samples.need("coordinates"))
    reader.inputs.refuse_exposure_as(weights)
    with Stack.open(rasters, reader.inputs.locations) as stack:
        features = features_in(stack, reader.inputs, samples, scenario)
        periods = read_periods(zones, start, end, features, reader)
        cells = CellReader(features, reader, periods.times)
        job = _ZoneJob(builder.model, cells, periods, weight_band(stack, weights))
        if (periods.n_steps > 1).any():
            builder.require_times(are_dates=True)
        runs, n_cells = _cells_of(places, stack)
        sums, kept, at_one_place = job.run(runs)
    correlation, n_steps = builder.correlation, periods.n_steps
    memory = correlation.over_steps(n_steps, periods.spacing)
    between = np.zeros(len(zones))
    within = (at_one_place - sums.spread_squared) * correlation.at_one_place(memory)
    if len(kept.group):
        kept = kept.thinned(_MOST_KEPT, seed=2)
        distinct, place = np.unique(kept.place, return_inverse=True)
        grid = stack.grid
        centres = Locations.from_xy(*grid.centres(distinct, grid.plain_crs), grid.plain_crs)
        lasting, passing = correlation.between_places(
            kept._replace(place=place), builder.points_of(centres), len(zones)
        )
        with_own_step = (1 + (n_steps - 1) * memory) / n_steps
        between = (sums.spread**2 - at_one_place) * (lasting + passing * with_own_step)
    table = table_of_means(
        job.model, sums, Shared(within, between), n_cells * (n_steps + periods.n_absent), request
    )
    _tell_of_gaps(table)
    return zones.assign(**{name: column.to_numpy() for name, column in table.items()})


def read_zones(zones: Any) -> geopandas.GeoDataFrame:
    zones = read_samples(zones) if isinstance(zones, str | os.PathLike) else zones
    zones = zones.to_frame("geometry") if isinstance(zones, geopandas.GeoSeries) else zones
    if not isinstance(zones, pd.DataFrame) or geometry_of(zones) is None or zones.empty:
        raise ValueError(
            f"{arg('zones')} must be polygons or points: a GeoDataFrame with at least one row, or "
            "a file of them."
        )
    if taken := [name for name in MEAN_COLUMNS if name in zones.columns]:
        raise ValueError(f"The zones already have the column {listing(taken)}. Drop or rename it.")
    return zones


def weight_band(stack: Stack, name: str | None) -> Band | None:
    if name is None:
        return None
    if not isinstance(name, str) or name not in stack.bands or stack.bands[name].is_classes:
        numbers = [band.name for band in stack.bands.values() if not band.is_classes]
        raise ValueError(
            f"{arg('weights')} must name a band of numbers: one of {listing(numbers, 40)}. To "
            "weight by another raster, add it to the end of the rasters."
        )
    return stack.bands[name]


def _cells_of(places: Locations, stack: Stack) -> tuple[Runs, Array]:
    """Each zone's cells on the grid, and how many it has, with those beyond the grid's edge."""
    grid, parts, n_cells = stack.grid, [], np.zeros(len(places), np.int64)
    beyond = np.zeros(len(places), np.int64)
    if places.shapes is not None:
        parts.append(covered_by(places.shapes, places.crs, grid))
        n_cells += np.bincount(parts[0].shape, parts[0].length, len(places)).astype(np.int64)
        beyond = cells_beyond(places.shapes, places.crs, grid)
    small = np.flatnonzero(n_cells == 0)
    under = Sites(places.crs, (places.x[small], places.y[small])).cells_in(grid)
    small, under = small[under >= 0], under[under >= 0]
    parts.append(Runs(small, *np.divmod(under, grid.width), np.ones(len(small), np.int64)))
    n_cells[small] = 1
    return Runs(*map(np.concatenate, zip(*parts, strict=True))), (n_cells + beyond).clip(1)


@dataclass(frozen=True, eq=False)
class _ZoneJob:
    """Predicts each cell and step that any zone needs once, and holds only a strip of them."""

    model: MapModel
    cells: CellReader
    periods: Periods
    weights: Band | None

    def run(self, runs: Runs) -> tuple[Sums, Members, Array]:
        """The zones' sums, cells that stand for each, and ``Σ (a cell's spread over time)²``."""
        n_zones, grid, strips = len(self.periods.first), self.cells.features.grid, _strips(runs)
        totals, at_one_place = np.zeros((len(Sums._fields), n_zones)), np.zeros(n_zones)
        kept = [Members(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        with counting("Predicting", len(strips)) as advance:
            for strip in strips:
                cell, zone = strip.cells(grid)
                sums = self._by_member(cell, zone)
                totals += [np.bincount(zone, values, n_zones) for values in sums]
                at_one_place += np.bincount(zone, sums.spread**2, n_zones)
                members = Members(zone, cell, sums.spread).take(sums.spread > 0)
                kept.append(members.thinned(_MOST_KEPT, seed=3))
                advance()
        zone, cell, spread = (np.concatenate([part[k] for part in kept]) for k in range(3))
        return (
            Sums(*totals),
            Members(zone, cell, spread).take(zone.argsort(kind="stable")),
            at_one_place,
        )

    def _by_member(self, cell: Array, zone: Array) -> Sums:
        """For each of a zone's cells, the sums over that zone's period."""
        distinct, site = np.unique(cell, return_inverse=True)
        if self.periods.times is None:
            return Sums(*self._predicted(distinct, np.arange(len(distinct)), None)[:, site])
        found = np.zeros((len(Sums._fields), len(cell)))
        order = site.argsort(kind="stable")
        first, stop = self.periods.first[zone[order]], self.periods.stop[zone[order]]
        n_steps = len(self.periods.times)
        at_once = int(np.clip(_ROWS_AT_ONCE // len(distinct), 1, n_steps))
        for steps in chunks(n_steps, at_once):
            if not len(active := np.flatnonzero((first < steps.stop) & (stop > steps.start))):
                continue
            # Positions in a table of the cells by these steps, read along its lines.
            line = site[order[active]] * at_once - steps.start
            begin, end = (
                line + first[active].clip(steps.start),
                line + stop[active].clip(max=steps.stop),
            )
            size = len(distinct) * at_once + 1
            is_needed = (np.bincount(begin, None, size) - np.bincount(end, None, size)).cumsum() > 0
            of_row, step = np.divmod(np.flatnonzero(is_needed), at_once)
            rows = self._predicted(distinct, of_row, step + steps.start)
            starts = (is_needed.cumsum() - 1)[begin]
            found[:, order[active]] += [run_sums(values, starts, end - begin) for values in rows]
        return Sums(*found)

    def _predicted(self, cells: Array, site: Array, time: Array | None) -> Array:
        places, grid = self.cells.places(cells, site, time), self.cells.features.grid
        valid, rows = self.cells.rows(places)
        if self.weights is not None:
            weights = values_at([self.weights], places)[self.weights.name][valid]
            problem = f"The band {self.weights.name!r} is negative"
            refuse_rows(
                weights < 0, problem, "Weights cannot be. If it is a code, give it as nodata."
            )
        elif self.model.reader.inputs.exposure_name is None:
            weights = grid.sizes(cells)[site[valid]]
        else:
            weights = np.ones(len(valid))
        found = np.zeros((len(Sums._fields), len(site)))
        found[:, valid] = sums_of(self.model, rows, weights)
        return found


def _strips(runs: Runs) -> list[Runs]:
    """Whole rows of the grid with about as many cells each, in the order of the zones."""
    runs = runs.take(runs.row.argsort(kind="stable"))
    strip = (np.bincount(runs.row, runs.length).cumsum() // _ROWS_AT_ONCE)[runs.row]
    parts = np.split(np.arange(len(strip)), np.flatnonzero(np.diff(strip)) + 1)
    return [runs.take(own[runs.shape[own].argsort(kind="stable")]) for own in parts if len(own)]


def _tell_of_gaps(table: pd.DataFrame) -> None:
    n_empty = int(table["predicted"].isna().sum())
    if not table["n_predicted"].any():
        raise ValueError(
            "No zone has a cell that can be predicted. Check the zones' CRS, and that the rasters "
            "cover them, with any band of weights."
        )
    if n_partial := int((table["predicted"].notna() & (table["n_missing"] > 0)).sum()):
        warn(
            f"The means of {counted(n_partial, 'zone')} leave out cells or days that are off the "
            "rasters or lack a value. The column n_missing counts them.",
        )
    if n_empty:
        warn(
            f"There is no mean for {counted(n_empty, 'zone')}, in which no cell has both a "
            "prediction and a weight above 0.",
        )
