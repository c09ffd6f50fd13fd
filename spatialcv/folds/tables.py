"""Tables that describe folds: by fold, by row and by block."""

from typing import Any

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array
from spatialcv.folds.exclusions import Buffer, PastOnly, Radii, RowBuffer
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import Crossed, Partitions, Spans
from spatialcv.geo.buffers import closest_approach, next_beyond
from spatialcv.geo.regions import Polygons
from spatialcv.geo.space import Space
from spatialcv.rows.samples import Samples

ROLES = ("train", "test", "excluded")
MAX_ROLE_COLUMNS = 100


def roles(plan: Plan, samples: Samples, fold: int) -> Array:
    """Each row's part in one fold, as a position in ``ROLES``."""
    train, test = plan.masks(samples, fold)
    return 2 - 2 * train.view(np.int8) - test.view(np.int8)


def role_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that ``row_table`` writes, from a table that was read back."""
    return table.filter(regex=r"^role_\d+$")


def role_splits(columns: pd.DataFrame) -> list[tuple[Array, Array]]:
    """The training and test masks that role columns stand for."""
    return [((c == "train").to_numpy(), (c == "test").to_numpy()) for _, c in columns.items()]


def spatial_axis(plan: Plan) -> Plan:
    return plan.tests.space if isinstance(plan.tests, Crossed) else plan


def temporal_axis(plan: Plan) -> Plan:
    return plan.tests.time if isinstance(plan.tests, Crossed) else plan


def block_partitions(plan: Plan) -> Partitions | None:
    """The plan's partitions in space, if their units are blocks on the map."""
    tests = spatial_axis(plan).find(Partitions)
    return tests if tests is not None and tests.repeats[0].blocks is not None else None


def need_blocks(plan: Plan) -> Partitions:
    partitions = block_partitions(plan)
    if partitions is None:
        raise ValueError(
            "These folds are not made of blocks on a map. Use to_frame() for each row's fold, "
            "or split with SpatialBlockCV."
        )
    return partitions


def fold_table(plan: Plan, samples: Samples, distances: bool) -> pd.DataFrame:
    fold = np.arange(len(plan.tests))
    where = when = fold
    table: dict[str, Any] = {"fold": fold}
    if isinstance(plan.tests, Crossed):
        table["space_fold"], table["time_fold"] = where, when = plan.tests.axes(fold)
    partitions = spatial_axis(plan).find(Partitions)
    if partitions is not None and len(partitions.repeats) > 1:
        table["repeat"] = where // partitions.n_folds
    train, test = plan.sizes(samples)
    table |= {"n_test": test, "n_train": train, "n_excluded": samples.n - train - test}
    if partitions is not None and partitions.noun in ("block", "group"):
        units = np.concatenate([np.bincount(p.fold_of_unit) for p in partitions.repeats])
        table[f"n_{partitions.noun}s"] = units[where]

    times = samples.timeline
    past, spans = temporal_axis(plan).find(PastOnly), temporal_axis(plan).find(Spans)
    for name, stretch in (("train", past.window if past else None), ("test", spans)):
        if stretch is not None and samples.timestamps is not None:
            table[f"{name}_start"] = times.shown(stretch.first[when, 0])
            table[f"{name}_end"] = times.shown(stretch.last[when, -1])
    return pd.DataFrame(table | _length_columns(plan, samples, distances))


def _length_columns(plan: Plan, samples: Samples, distances: bool) -> dict[str, Any]:
    partitions, buffer = block_partitions(plan), spatial_axis(plan).find(Buffer)
    lengths = {
        "block_size": partitions and partitions.block_size,
        "buffer_size": buffer and buffer.size,
    }
    known = {name: length for name, length in lengths.items() if length}
    if not known and not distances:
        return {}
    locations = samples.located().need("coordinates", "summary(distances=True)")
    on_ground = list(known.values())[-1].on_ground if known else True
    columns: dict[str, Any] = {
        name: length.value if length.on_ground == on_ground else length.label
        for name, length in known.items()
    }
    if distances:
        columns["min_distance"] = smallest_distances(plan, samples, locations.space(on_ground))
    return columns | {"unit": locations.ground_unit if on_ground else "units"}


def smallest_distances(plan: Plan, samples: Samples, space: Space) -> Array:
    """Each fold's smallest distance from a test row to a training row."""
    if space.shapes is None and len(plan.exclusions) == 1:
        rule = plan.exclusions[0]
        if isinstance(rule, RowBuffer) and rule.space(samples) is space:
            return next_beyond(space, rule.counts(samples))
        if isinstance(rule, Radii):
            return space.metric.arc(rule.radius)
    folds = range(len(plan.tests))
    return np.array([closest_approach(space, *plan.masks(samples, fold)) for fold in folds])


def row_table(plan: Plan, samples: Samples) -> pd.DataFrame:
    first = plan.tests.first_fold(samples)
    table: dict[str, Any] = {"row": np.arange(samples.n), "fold": optional_numbers(first)}
    if (partitions := block_partitions(plan)) is not None:
        table["block"] = partitions.repeats[0].unit
    if len(plan.tests) <= MAX_ROLE_COLUMNS:
        for fold in range(len(plan.tests)):
            table[f"role_{fold}"] = pd.Categorical.from_codes(roles(plan, samples, fold), ROLES)
    return pd.DataFrame(table, index=samples.index)


def optional_numbers(values: Array) -> pd.arrays.IntegerArray:
    """Integers in which -1 means none."""
    return pd.arrays.IntegerArray(values.astype(np.int64), values < 0)


def block_table(plan: Plan, samples: Samples) -> geopandas.GeoDataFrame:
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
        if isinstance(plan.tests, Crossed):
            when = plan.tests.time.tests
            parts = [
                table.assign(
                    fold=table["fold"] * len(when) + turn,
                    n_rows=np.bincount(
                        partition.unit[when.mask(samples, turn)], minlength=len(table)
                    ),
                    space_fold=table["fold"],
                )
                for turn in range(len(when))
            ]
        tables += parts
        areas += [area] * len(parts)
    geometry = samples.need("coordinates").drawn(np.concatenate(areas), on_ground)
    return geopandas.GeoDataFrame(pd.concat(tables, ignore_index=True), geometry=geometry)
