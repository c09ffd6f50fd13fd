"""Tables that describe folds: by fold, by row and by block."""

from typing import Any

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array
from spatialcv._progress import shows_progress
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import Partitions
from spatialcv.geo.points.buffers import closest_approach
from spatialcv.geo.space import Space
from spatialcv.geo.tilings.regions import Polygons
from spatialcv.rows.samples import Samples

ROLES = ("train", "test", "excluded")
MAX_ROLE_COLUMNS = 100


def roles(plan: Plan, samples: Samples, fold: int) -> Array:
    """Each row's part in one fold, as a position in ``ROLES``."""
    train, test = plan.masks(samples, fold)
    return 2 - 2 * train.view(np.int8) - test.view(np.int8)


def need_blocks(plan: Plan) -> Partitions:
    partitions = plan.blocks
    if partitions is None:
        raise ValueError(
            "These folds are not made of blocks on a map. Use to_frame() for each row's fold, "
            "or split with SpatialBlockCV."
        )
    return partitions


@shows_progress("Counting rows")
def fold_table(plan: Plan, samples: Samples, distances: bool, dates: bool = True) -> pd.DataFrame:
    """One line for each fold. Its ``dates`` are those of rows, so some files leave them out."""
    fold = np.arange(len(plan))
    where, when = plan.along_axes(fold)
    table: dict[str, Any] = {"fold": fold}
    if plan.crossed:
        table |= {"space_fold": where, "time_fold": when}
    partitions = plan.units
    if partitions is not None and len(partitions.repeats) > 1:
        table["repeat"] = plan.repeat_of(fold)
    train, test = plan.sizes(samples)
    table |= {"n_test": test, "n_train": train, "n_excluded": samples.n - train - test}
    if partitions is not None and partitions.noun in ("block", "group"):
        units = np.concatenate([np.bincount(p.fold_of_unit) for p in partitions.repeats])
        table[f"n_{partitions.noun}s"] = units[where]

    times = samples.timeline
    for name, stretch in (("train", plan.window), ("test", plan.periods)):
        if dates and stretch is not None and samples.timestamps is not None:
            table[f"{name}_start"] = times.shown(stretch.first[when, 0])
            table[f"{name}_end"] = times.shown(stretch.last[when, -1])
    return pd.DataFrame(table | _length_columns(plan, samples, distances))


def _length_columns(plan: Plan, samples: Samples, distances: bool) -> dict[str, Any]:
    lengths = {"block_size": plan.blocks and plan.blocks.block_size, "buffer_size": plan.buffer}
    known = {name: length for name, length in lengths.items() if length}
    if not known and not distances:
        return {}
    locations = samples.located().need("coordinates", "summary(distances=True)")
    on_ground = list(known.values())[-1].on_ground if known else True
    columns: dict[str, Any] = {
        name: length.value if length.on_ground == on_ground and not length.order else length.label
        for name, length in known.items()
    }
    if distances:
        columns["min_distance"] = smallest_distances(plan, samples, locations.space(on_ground))
    return columns | {"unit": locations.ground_unit if on_ground else "units"}


def smallest_distances(plan: Plan, samples: Samples, space: Space) -> Array:
    """Each fold's smallest distance from a test row to a training row."""
    rows = plan.tests.single_rows
    if rows is not None and space.shapes is None and len(plan.exclusions) == 1:
        if (known := plan.exclusions[0].nearest_kept(samples, space, rows)) is not None:
            return known
    folds = range(len(plan))
    return np.array([closest_approach(space, *plan.masks(samples, fold)) for fold in folds])


def row_table(plan: Plan, samples: Samples, most_roles: int = MAX_ROLE_COLUMNS) -> pd.DataFrame:
    first = plan.tests.first_fold(samples)
    table: dict[str, Any] = {"row": np.arange(samples.n), "fold": optional_numbers(first)}
    if (partitions := plan.blocks) is not None:
        table["block"] = partitions.repeats[0].unit
    if len(plan) <= most_roles:
        for fold in range(len(plan)):
            table[f"role_{fold}"] = pd.Categorical.from_codes(roles(plan, samples, fold), ROLES)
    return pd.DataFrame(table, index=samples.index)


def optional_numbers(values: Array) -> pd.arrays.IntegerArray:
    """Integers in which -1 means none."""
    return pd.arrays.IntegerArray(values.astype(np.int64), values < 0)


def block_table(plan: Plan, samples: Samples, as_laid: bool = False) -> geopandas.GeoDataFrame:
    """With ``as_laid``, blocks that were laid on the globe stay in degrees."""
    partitions = need_blocks(plan)
    tables, areas = [], []
    for repeat, partition in enumerate(partitions.repeats):
        assert partition.blocks is not None
        table = pd.DataFrame(
            {
                "block": np.arange(len(partition.fold_of_unit)),
                "fold": partition.fold_of_unit + repeat * partitions.n_folds,
                "n_rows": np.bincount(partition.unit),
            }
        )
        if len(partitions.repeats) > 1:
            table["repeat"] = repeat
        if isinstance(partition.blocks.tiling, Polygons):
            table["polygon"] = partition.blocks.keys
        area, on_ground = (
            partition.blocks.tiling.areas(partition.blocks.keys),
            partition.blocks.on_ground,
        )
        parts = [table]
        if plan.crossed:
            when, fold_at = plan.time.tests, np.full((len(plan.space), len(plan.time)), -1)
            fold_at[plan.along_axes(np.arange(len(plan)))] = np.arange(len(plan))
            parts = [
                table.assign(
                    fold=fold_at[table["fold"], turn],
                    n_rows=np.bincount(
                        partition.unit[when.mask(samples, turn)], minlength=len(table)
                    ),
                    space_fold=table["fold"],
                )
                for turn in range(len(when))
            ]
        tables += parts
        areas += [area] * len(parts)
    locations, shapes = samples.need("coordinates"), np.concatenate(areas)
    if as_laid and on_ground and locations.geodesic:
        geometry = geopandas.GeoSeries(shapes, crs=locations.crs.geodetic_crs)
    else:
        geometry = locations.drawn(shapes, on_ground)
    blocks = geopandas.GeoDataFrame(pd.concat(tables, ignore_index=True), geometry=geometry)
    return blocks[blocks["fold"] >= 0].reset_index(drop=True)
