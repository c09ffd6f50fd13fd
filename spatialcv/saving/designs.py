"""How plans, test sets and exclusions are written and read. The names here are the file format."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array
from spatialcv.folds import exclusions, testsets
from spatialcv.folds.plan import Exclusion, Plan, TestSets
from spatialcv.folds.runs import MAX_RUNS, Runs
from spatialcv.geo.lengths import MAX_NEIGHBOUR_ORDER, Length
from spatialcv.rows.samples import Samples
from spatialcv.saving.fields import Fields, require
from spatialcv.saving.kinds import register_kind, restored, written
from spatialcv.saving.tilings import read_blocks, write_blocks

#: The labels that a row may have at once.
LABELS_PER_ROW = range(1, 1001)
_MOST_EXCLUSIONS = 20  # far more rules than any design has, so more is damage
_MOST_DRAWS = 100  # of each row, in a listed training set that was drawn with replacement


def with_exclusions_recorded(plan: Plan, samples: Samples) -> Plan:
    """The plan with the outcome of its measurements, which no later release can then alter."""
    if plan.crossed:
        space, time = (with_exclusions_recorded(axis, samples) for axis in (plan.space, plan.time))
        plan = replace(plan, tests=replace(plan.tests, space=space, time=time))  # type: ignore[type-var]
    if any(rule.measures for rule in plan.exclusions):
        return replace(plan, recorded=plan.excluded_runs(samples))
    return plan


def write_design(plan: Plan) -> dict[str, Any]:
    return {
        "test_sets": written(plan.tests),
        "exclusions": [written(rule) for rule in plan.exclusions],
        "excluded": plan.recorded and write_runs(plan.recorded),
        "notes": plan.notes,
    }


def read_design(fields: Fields) -> Plan:
    tests = restored(fields.part("test_sets"), TestSets)
    fields = replace(fields, n_folds=len(tests))
    rules, notes = fields.parts("exclusions"), fields.part("notes")
    require(len(rules) <= _MOST_EXCLUSIONS, "exclusions")
    return Plan(
        tests,
        tuple(restored(rule, Exclusion) for rule in rules),
        {name: notes.value(name, str) for name in notes.members},
        _read_runs(fields.part("excluded"), len(tests)) if fields.has("excluded") else None,
    )


def write_runs(runs: Runs) -> dict[str, Any]:
    per_row = np.bincount(runs.row, minlength=runs.n_rows)
    return {"runs_per_row": per_row, "from_fold": runs.first, "to_fold": runs.last}


def _read_runs(fields: Fields, n_folds: int) -> Runs:
    per_row = fields.positions("runs_per_row", n_folds + 1, fields.n_rows)
    require((total := int(per_row.sum())) <= MAX_RUNS, "runs_per_row")
    first, last = (fields.positions(name, n_folds, total) for name in ("from_fold", "to_fold"))
    runs = Runs(fields.n_rows, n_folds, np.arange(fields.n_rows).repeat(per_row), first, last)
    require(runs.are_in_order(), "from_fold")
    return runs


def _write_length(length: Length) -> dict[str, Any]:
    fields = {"distance": length.value, "on_ground": length.on_ground, "text": length.label}
    return fields | ({"neighbours": length.order} if length.order else {})


def _read_length(fields: Fields) -> Length:
    distance, on_ground = fields.number("distance", 0), fields.value("on_ground", bool)
    order = fields.count("neighbours", MAX_NEIGHBOUR_ORDER) if fields.has("neighbours") else 0
    return Length(distance, on_ground, fields.value("text", str), order)


def anonymous(labels: Array) -> tuple[Array, Array]:
    """Labels numbered as they first appear, which hides how they sort, and their old numbers."""
    numbers, old = pd.factorize(labels.ravel())
    return numbers.reshape(labels.shape), old


def _write_units(tests: testsets.Partitions) -> dict[str, Any]:
    repeats = []
    for partition in tests.repeats:
        unit, fold = partition.unit, partition.fold_of_unit
        if partition.blocks is None:
            unit, old = anonymous(unit)
            fold = fold[old]
        blocks = partition.blocks and write_blocks(partition.blocks)
        repeats.append({"row_unit": unit if len(unit) else None, "unit_fold": fold, "map": blocks})
    return {
        "unit_name": tests.noun,
        "folds_per_repeat": tests.n_folds,
        "block_size": tests.block_size and _write_length(tests.block_size),
        "repeats": repeats,
    }


def _read_units(fields: Fields) -> testsets.Partitions:
    most = fields.n_rows * LABELS_PER_ROW[-1]
    n_folds, repeats = fields.count("folds_per_repeat", most), []
    for repeat in fields.parts("repeats"):
        fold = repeat.positions("unit_fold", n_folds, range(1, most + 1))
        require(len(np.unique(fold)) == n_folds, "folds_per_repeat")
        unit = np.empty(0, dtype=np.intp)
        if repeat.has("row_unit"):
            unit = repeat.positions("row_unit", len(fold), fields.n_rows, LABELS_PER_ROW)
        blocks = read_blocks(repeat.part("map"), len(fold)) if repeat.has("map") else None
        repeats.append(testsets.Partition(unit, fold, blocks))
    require(len({(p.unit.shape, p.blocks is None) for p in repeats}) == 1, "repeats")
    size = _read_length(fields.part("block_size")) if fields.has("block_size") else None
    return testsets.Partitions(tuple(repeats), n_folds, fields.value("unit_name", str), size)


def _write_periods(spans: testsets.Spans) -> dict[str, Any]:
    return {"from_time": spans.first, "to_time": spans.last}


def _read_periods(fields: Fields, n_folds: int | range) -> testsets.Spans:
    first = fields.array("from_time", n_folds, range(1, fields.n_rows + 1))
    require(first.ndim == 2, "from_time")
    return testsets.Spans(first, fields.array("to_time", *first.shape))


def _read_tested_periods(fields: Fields) -> testsets.Spans:
    return _read_periods(fields, range(1, max(fields.n_rows, testsets.MAX_COMBINATIONS) + 1))


def _write_listed(tests: testsets.Listed) -> dict[str, Any]:
    pairs = zip(tests.train, tests.test, strict=True)
    return {"folds": [{"training": train, "test": test} for train, test in pairs]}


def _read_listed(fields: Fields) -> testsets.Listed:
    n, folds = fields.n_rows, fields.parts("folds")
    train, test = (
        tuple(fold.positions(side, n, range(_MOST_DRAWS * n + 1)) for fold in folds)
        for side in ("training", "test")
    )
    return testsets.Listed(train, test)


def _write_table(tests: testsets.Tabled) -> dict[str, Any]:
    tested, excluded = write_runs(tests.tested), write_runs(tests.excluded)
    return {"n_folds": len(tests), "tested": tested, "excluded": excluded}


def _read_table(fields: Fields) -> testsets.Tabled:
    n_folds = fields.count("n_folds", MAX_RUNS)
    return testsets.Tabled(*(_read_runs(fields.part(n), n_folds) for n in ("tested", "excluded")))


def _write_crossed(tests: testsets.Crossed) -> dict[str, Any]:
    axes = {"in_space": write_design(tests.space), "in_time": write_design(tests.time)}
    return axes | ({} if tests.cells is None else {"pairs": tests.cells})


def _read_crossed(fields: Fields) -> testsets.Crossed:
    space, time = (read_design(fields.part(axis)) for axis in ("in_space", "in_time"))
    count, cells = len(space) * len(time), None
    if fields.has("pairs"):
        cells = fields.positions("pairs", count, range(1, count + 1))
        require(bool((np.diff(cells) > 0).all()), "pairs")
    return testsets.Crossed(space, time, cells)


register_kind("units", testsets.Partitions, _write_units, _read_units)
register_kind("periods", testsets.Spans, _write_periods, _read_tested_periods)
register_kind("listed", testsets.Listed, _write_listed, _read_listed)
register_kind("table", testsets.Tabled, _write_table, _read_table)
register_kind("leave_one_out", testsets.EachRow, lambda _: {}, lambda f: testsets.EachRow(f.n_rows))
register_kind("space_time", testsets.Crossed, _write_crossed, _read_crossed)

register_kind(
    "buffer",
    exclusions.Buffer,
    lambda rule: _write_length(rule.size),
    lambda fields: exclusions.Buffer(_read_length(fields)),
)
register_kind(
    "row_buffer",
    exclusions.RowBuffer,
    lambda rule: _write_length(rule.size),
    lambda fields: exclusions.RowBuffer(_read_length(fields)),
)
register_kind(
    "row_distances",
    exclusions.Radii,
    lambda rule: {"distances": rule.radius},
    lambda fields: exclusions.Radii(fields.array("distances", fields.n_folds)),
)
register_kind(
    "same_group", exclusions.SharedGroups, lambda _: {}, lambda _: exclusions.SharedGroups()
)
register_kind(
    "purge",
    exclusions.Purge,
    lambda rule: _write_periods(rule.spans),
    lambda fields: exclusions.Purge(_read_periods(fields, fields.n_folds)),
)
register_kind(
    "training_window",
    exclusions.PastOnly,
    lambda rule: _write_periods(rule.past),
    lambda fields: exclusions.PastOnly(_read_periods(fields, fields.n_folds)),
)
