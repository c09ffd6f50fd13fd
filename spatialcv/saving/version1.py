"""Turn what format 1 wrote into format 2. Nothing else knows of format 1.

Its record named the classes and fields of release 0.1.0. Its checksums of columns are dropped.
"""

import io
from typing import Any

import numpy as np
import pandas as pd

from spatialcv.folds.runs import Runs
from spatialcv.saving.designs import write_runs
from spatialcv.saving.fields import Fields, inflated, require
from spatialcv.saving.foldlists import as_text, role_columns

_BYTES_PER_ROW = 1 << 10  # with the next, more than any true record unpacks to
_SPARE_BYTES = 1 << 17  # for what does not grow with the rows
_BYTES_WITHOUT_ROWS = 1 << 26  # for periods and for blocks alone, which rows do not bound

_GRID = {
    "west": "origin_x", "south": "origin_y", "size": "width", "n_columns": "tiles_across",
    "n_rows": "tiles_up",
}  # fmt: skip
#: For each old type, its kind if it has one, and the new name of each field that is kept.
#: A field named "" is an object whose members now stand in its parent.
_TYPES: dict[str, tuple[str | None, dict[str, str]]] = {
    "Plan": (None, {"tests": "test_sets", "exclusions": "exclusions", "notes": "notes"}),
    "Length": (None, {"value": "distance", "on_ground": "on_ground", "label": "text"}),
    "Partitions": ("units", {"noun": "unit_name", "n_folds": "folds_per_repeat",
                             "block_size": "block_size", "repeats": "repeats"}),
    "Partition": (None, {"unit": "row_unit", "fold_of_unit": "unit_fold", "blocks": "map"}),
    "Blocks": (None, {"tiling": "tiling", "keys": "tiles", "on_ground": "on_ground"}),
    "EachRow": ("leave_one_out", {}),
    "Spans": ("periods", {"first": "from_time", "last": "to_time"}),
    "Crossed": ("space_time", {"space": "in_space", "time": "in_time"}),
    "Listed": ("listed", {"train": "training", "test": "test"}),
    "Buffer": ("buffer", {"size": "", "near": "near"}),
    "RowBuffer": ("row_buffer", {"size": ""}),
    "Radii": ("row_distances", {"radius": "distances"}),
    "SharedGroups": ("same_group", {}),
    "Purge": ("purge", {"spans": ""}),
    "PastOnly": ("training_window", {"window": ""}),
    "Squares": ("squares", _GRID),
    "Hexagons": ("hexagons", _GRID),
    "Bands": ("latitude_bands", _GRID | {"globe": "", "band_degrees": "band_height",
                                         "half_span": "half_extent", "phase": "offset"}),
    "Globe": (None, {"a": "semi_major_axis", "f": "flattening"}),
    "Polygons": ("polygons", {"shapes": "geometry"}),
    "Voronoi": ("nearest_point", {"centres": "points", "labels": "tile", "frame": "bounds"}),
    "Charted": ("equal_area", {"chart": "", "flat": "tiling"}),
    "Chart": (None, {"lon": "longitude", "lat": "latitude", "radius": "sphere_radius"}),
    "Samples": (None, {"coordinates": "locations", "timestamps": "time", "groups": "group",
                       "hierarchy": "levels", "columns": "read_from", "aside": "not_features"}),
    "Locations": (None, {"x": "x", "y": "y", "shapes": "geometry", "crs": "wkt",
                         "metres_per_unit": "unit_in_metres", "geodesic": "on_ellipsoid"}),
    "Times": (None, {"unit": "unit", "ticks": "start", "ends": "end", "wall": "local_start"}),
}  # fmt: skip


def upgraded_record(old: dict[str, Any], n_rows: int) -> dict[str, Any]:
    new, content = {name: old[name] for name in ("method", "parameters")}, old["content"]
    if content is None:
        return new
    if content["type"] == "BlockPlan":
        units = _renamed(content["partitions"], _BYTES_WITHOUT_ROWS)
        return new | {
            "n_rows": max(len(repeat["unit_fold"]) for repeat in units["repeats"]),
            "n_folds": _count_folds(units, 0),
            "reference_system": _renamed(content["reference"], _SPARE_BYTES),
            "block_plan": {"test_sets": units, "column": content["fold_column"]},
        }
    n = Fields(content, n_rows).part("samples").stated_rows("n")
    rows, design = (
        _renamed(content[name], _BYTES_PER_ROW * n + _SPARE_BYTES) for name in ("samples", "plan")
    )
    n_folds = _count_folds(Fields(design).value("test_sets", dict), n)
    _record_buffers(design, n)
    locations = Fields(rows).value("locations", dict, type(None))
    return new | {
        "n_rows": n,
        "n_folds": n_folds,
        "reference_system": locations,
        "rows": rows | (locations or {}),
        "design": design,
    }


def _renamed(old: Any, most_bytes: int) -> Any:
    if isinstance(old, list):
        return [_renamed(item, most_bytes) for item in old]
    if not isinstance(old, dict):
        return old
    if old["type"] == "array":
        array = np.load(io.BytesIO(inflated(old["data"], most_bytes)), allow_pickle=False)
        return array if array.size else None
    if old["type"] == "dict":
        items = Fields(old).value("items", dict)
        return {key: _renamed(item, most_bytes) for key, item in items.items()}
    if old["type"] in ("crs", "geometry"):
        return old.get("wkt") or {"wkb": old["data"]}

    kind, names = _TYPES[old["type"]]
    most_bytes += _BYTES_WITHOUT_ROWS * (kind == "periods")
    new: dict[str, Any] = {}
    for field, name in names.items():
        value = _renamed(old[field], most_bytes)
        new |= {name: value} if name else value
    if kind == "listed":
        pairs = zip(new["training"], new["test"], strict=True)
        new["folds"] = [{"training": train, "test": test} for train, test in pairs]
    if old["type"] == "Times":
        new["dates"] = new["local_start"] is not None
        if np.array_equal(new["start"], new["local_start"]):
            new["local_start"] = None
    return new | ({"kind": kind} if kind else {})


def _count_folds(tests: dict[str, Any], n_rows: int) -> int:
    if tests["kind"] == "units":
        return len(tests["repeats"]) * Fields(tests).value("folds_per_repeat", int)
    if tests["kind"] == "space_time":
        space, time = (_count_folds(tests[a]["test_sets"], n_rows) for a in ("in_space", "in_time"))
        return space * time
    if tests["kind"] == "leave_one_out":
        return n_rows
    return len(tests["folds" if tests["kind"] == "listed" else "from_time"])


def _record_buffers(design: dict[str, Any], n_rows: int) -> None:
    """A buffer held a bit for each row and fold, in arrays of eight folds."""
    tests = design["test_sets"]
    if tests["kind"] == "space_time":
        _record_buffers(tests["in_space"], n_rows)
    for rule in Fields(design).parts("exclusions"):
        if rule.members.get("near"):
            near, folds = rule.part("near"), range(_count_folds(tests, n_rows))
            masks = (near.array(str(k // 8), n_rows) & (1 << k % 8) != 0 for k in folds)
            runs = Runs.of_masks(masks, n_rows)
            design["excluded"] = write_runs(runs)


def upgraded_table(table: pd.DataFrame) -> pd.DataFrame:
    """A table of rows had the role columns alone."""
    roles = role_columns(table)
    if "tested_in" in table or not roles:
        return table
    require(roles == [f"role_{fold}" for fold in range(len(roles))], "role_0")
    words = [table[name].astype(str).str.lower().to_numpy() for name in roles]
    tested, excluded = (
        as_text(Runs.of_masks((column == role for column in words), len(table)))
        for role in ("test", "excluded")
    )
    sizes = {"n_rows": table.get("n_rows", len(table)), "n_folds": table.get("n_folds", len(roles))}
    return table.assign(tested_in=tested, excluded_in=excluded, **sizes)
