"""The record that lets folds be reopened: JSON in the schema of docs/format.md, and never pickle.

Every name in a record is spelled out in this package, so no class or field name reaches a file.
"""

import json
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pyproj
import shapely

import spatialcv
from spatialcv.folds.blockplan import BlockPlan
from spatialcv.folds.result import Folds
from spatialcv.folds.testsets import Partitions
from spatialcv.geo.locations import Locations
from spatialcv.rows.samples import Samples
from spatialcv.rows.times import Times
from spatialcv.saving import version1
from spatialcv.saving.designs import LABELS_PER_ROW, anonymous, read_design, write_design
from spatialcv.saving.fields import DamageError, Fields, packed, require
from spatialcv.saving.kinds import UnknownKindError, restored, written

FORMAT_VERSION = 2
RECORD_NAME = "spatialcv"
#: Parquet and SQLite limit the length of one value, so they hold the record in parts.
PART_LENGTH = 1 << 25

# What the libraries raise when a member has the right type and nonsense inside.
_FAULTS = (
    ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, EOFError,
    zlib.error, shapely.errors.ShapelyError, pyproj.exceptions.CRSError,
)  # fmt: skip


def write_record(folds: Folds, rows: bool) -> str:
    samples = folds.samples.located()
    record: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "written_by": f"spatialcv {spatialcv.__version__}",
        "method": folds.method,
        "parameters": folds.parameters,
        "n_rows": samples.n,
        "n_folds": len(folds),
        "reference_system": samples.coordinates and _write_reference(samples.coordinates),
    }
    if rows:
        record |= {"rows": _write_rows(samples), "design": write_design(folds.plan)}
    elif folds.plan.blocks:
        plan = folds.block_plan
        record["block_plan"] = {"test_sets": written(plan.partitions), "column": plan.fold_column}
    return json.dumps(record, default=packed)


def read_record(
    record: str | dict[str, Any], source: str, n_rows: int = 0
) -> Folds | BlockPlan | None:
    """What a record holds; None if it was written with neither rows nor blocks.

    ``n_rows`` is the length of the file's table of rows, if it has one.
    """
    try:
        members = json.loads(record) if isinstance(record, str) else record
        require(isinstance(members, dict), "format_version")
        version = Fields(members).count("format_version", 2**31)
        if version <= FORMAT_VERSION:
            members = version1.upgraded_record(members, n_rows) if version == 1 else members
            return _read(Fields(members, n_rows))
    except UnknownKindError as error:
        raise ValueError(
            f"The folds in {source} use the kind {error.args[0]!r}, which is not known here. "
            "Import the package that adds it; if there is none, the file is damaged."
        ) from None
    except _FAULTS as error:
        detail = f": {error}" if isinstance(error, DamageError) else ""
        raise ValueError(
            f"The record of the folds in {source} is damaged{detail}. Export them again."
        ) from error
    raise ValueError(
        f"{source} has format version {version}, and this spatialcv reads up to "
        f"{FORMAT_VERSION}. Upgrade spatialcv."
    )


def _read(fields: Fields) -> Folds | BlockPlan | None:
    if not any(name in fields.members for name in ("block_plan", "design", "rows")):
        return None
    fields = replace(fields, n_rows=fields.stated_rows("n_rows"))
    nowhere = None
    if fields.has("reference_system"):
        nowhere = _read_reference(fields.part("reference_system"))
    if "block_plan" in fields.members:
        plan = fields.part("block_plan")
        units = restored(plan.part("test_sets"), Partitions)
        require(nowhere is not None and units.repeats[0].blocks, "block_plan")
        require(fields.count("n_folds", 2**62) % len(units) == 0, "n_folds")
        assert nowhere is not None
        return BlockPlan(units, nowhere, plan.value("column", str))
    design = read_design(fields.part("design"))
    require(len(design) == fields.value("n_folds", int) > 0, "n_folds")
    samples = _read_rows(fields.part("rows"), nowhere)
    require(samples.coordinates is not None or not (design.blocks or design.buffer), "x")
    method, parameters = fields.value("method", str), fields.value("parameters", dict)
    return Folds(samples, design, method, parameters).checked()


def _write_reference(locations: Locations) -> dict[str, Any]:
    return {
        "wkt": locations.crs and locations.crs.to_wkt(),
        "unit_in_metres": locations.metres_per_unit,
        "on_ellipsoid": locations.geodesic,
    }


def _read_reference(fields: Fields) -> Locations:
    """Locations without any rows."""
    crs = pyproj.CRS.from_wkt(fields.value("wkt", str)) if fields.has("wkt") else None
    metres = fields.number("unit_in_metres", 0) if fields.has("unit_in_metres") else None
    geodesic = fields.value("on_ellipsoid", bool)
    require(crs is not None or not geodesic, "wkt")
    return Locations(np.empty(0), np.empty(0), None, crs, metres, geodesic)


def _write_rows(samples: Samples) -> dict[str, Any]:
    """Only what the splitter placed the rows by. No other column's values may come near this."""
    rows: dict[str, Any] = {}
    if (locations := samples.coordinates) is not None:
        rows |= {"x": locations.x, "y": locations.y, "geometry": locations.shapes}
    if (times := samples.timestamps) is not None:
        rows["time"] = {
            "unit": times.unit,
            "dates": times.wall is not None,
            "start": times.ticks,
            "end": times.ends,
            "local_start": None if times.wall is times.ticks else times.wall,
        }
    if samples.groups is not None:
        rows["group"] = anonymous(samples.groups)[0]
    if samples.hierarchy is not None:
        rows["levels"] = {name: anonymous(labels)[0] for name, labels in samples.hierarchy.items()}
    names = {role: _plain_names(columns) for role, columns in samples.columns.items()}
    return rows | {"read_from": names, "not_features": _plain_names(samples.columns_with_roles)}


def _plain_names(columns: Any) -> list[Any]:
    return [name for name in columns if isinstance(name, str | int | np.integer)]


def _read_rows(fields: Fields, nowhere: Locations | None) -> Samples:
    n, known = fields.n_rows, dict[str, Any]()
    if nowhere is not None:
        shapes = fields.geometry("geometry") if fields.has("geometry") else None
        require(shapes is None or len(shapes) == n, "geometry")
        x, y = (fields.array(axis, n).astype(float, copy=False) for axis in "xy")
        known["coordinates"] = replace(nowhere, x=x, y=y, shapes=shapes)
    if fields.has("time"):
        known["timestamps"] = _read_times(fields.part("time"))
    if fields.has("group"):
        known["groups"] = fields.positions("group", n * LABELS_PER_ROW[-1], n, LABELS_PER_ROW)
    if fields.has("levels"):
        levels = fields.part("levels")
        known["hierarchy"] = {name: levels.positions(name, n, n) for name in levels.members}
    sources = fields.part("read_from")
    columns = {role: _plain_names(sources.value(role, list)) for role in sources.members}
    roles = {"saved": _plain_names(fields.value("not_features", list))}
    return Samples(n, columns=columns, roles=roles, **known)


def _read_times(fields: Fields) -> Times:
    unit, start = fields.members.get("unit"), fields.array("start", fields.n_rows)
    dates = fields.value("dates", bool)
    require(unit in ("us", "ns") or (unit is None and not dates), "unit")
    end, local = (
        fields.array(name, fields.n_rows) if fields.has(name) else None
        for name in ("end", "local_start")
    )
    return Times(start, unit, start if dates and local is None else local, end)
