"""The record that lets folds be reopened: JSON of a fixed set of types, and never pickle.

The names of these classes and of their fields are the file format that docs/files.md describes.
Renaming one needs a new ``FORMAT_VERSION`` and a migration.
"""

import base64
import dataclasses
import io
import json
import zlib
from typing import Any

import numpy as np
import pyproj
import shapely

import spatialcv
from spatialcv.folds import exclusions, testsets
from spatialcv.folds.blockplan import BlockPlan
from spatialcv.folds.plan import Plan
from spatialcv.folds.result import Folds
from spatialcv.folds.tables import block_partitions, spatial_axis
from spatialcv.geo import blocks, chart, grids, lengths, locations, metric, regions
from spatialcv.rows.samples import Samples
from spatialcv.rows.times import Times

FORMAT_VERSION = 1
RECORD_NAME = "spatialcv"
#: Parquet and SQLite limit the length of one value, so they hold the record in parts.
PART_LENGTH = 1 << 25

_TYPES = {
    kind.__name__: kind
    for kind in (
        Folds, BlockPlan, Plan, Samples, Times, locations.Locations, lengths.Length,
        testsets.Partition, testsets.Partitions, testsets.EachRow, testsets.Spans,
        testsets.Crossed, testsets.Listed,
        exclusions.Buffer, exclusions.RowBuffer, exclusions.Radii, exclusions.SharedGroups,
        exclusions.Purge, exclusions.PastOnly,
        blocks.Blocks, grids.Squares, grids.Hexagons, grids.Bands,
        regions.Polygons, regions.Voronoi, regions.Charted, chart.Chart, metric.Globe,
    )
}  # fmt: skip


def write_record(folds: Folds, rows: bool) -> str:
    content: Any = folds.block_plan if not rows and block_partitions(folds.plan) else None
    if rows:
        space = spatial_axis(folds.plan)
        if type(space.find(exclusions.Buffer)) is exclusions.Buffer:
            # Search every buffer now, so that reopening reads the answer and repeats no arithmetic.
            space.sizes(folds.samples)
        aside = tuple(name for name in folds.samples.aside if isinstance(name, str | int))
        samples = dataclasses.replace(folds.samples.located(), X=None, y=None, aside=aside)
        content = dataclasses.replace(
            folds, samples=samples, splitter=None, digests=folds.column_digests
        )
    record = {
        "format_version": FORMAT_VERSION,
        "written_by": f"spatialcv {spatialcv.__version__}",
        "method": folds.method,
        "parameters": folds.parameters,
        "content": _encode(content),
    }
    return json.dumps(record)


def read_record(text: str, source: str) -> Any:
    try:
        record = json.loads(text)
        if record["format_version"] <= FORMAT_VERSION:
            return _decode(record["content"])
    except (ValueError, KeyError, TypeError, zlib.error, shapely.errors.ShapelyError) as error:
        raise ValueError(
            f"The record of the folds in {source} is damaged. Export them again."
        ) from error
    raise ValueError(
        f"{source} has format version {record['format_version']}, and this spatialcv reads up "
        f"to {FORMAT_VERSION}. Upgrade spatialcv."
    )


def _encode(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        if type(value) not in _TYPES.values():
            raise ValueError(
                f"Folds with a custom {type(value).__name__} can be saved only as .csv."
            )
        fields = {f.name: _encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields}
    if isinstance(value, np.ndarray):
        return _encode_array(value)
    if isinstance(value, pyproj.CRS):
        return {"type": "crs", "wkt": value.to_wkt()}
    if isinstance(value, dict):
        return {"type": "dict", "items": {key: _encode(item) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _encode_array(array: np.ndarray) -> dict[str, str]:
    if array.dtype == object:
        kind, data = "geometry", shapely.to_wkb(shapely.GeometryCollection(list(array)))
    else:
        file = io.BytesIO()
        np.save(file, array, allow_pickle=False)
        kind, data = "array", file.getvalue()
    return {"type": kind, "data": base64.b64encode(zlib.compress(data, 1)).decode()}


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decode, value))
    if not isinstance(value, dict):
        return value
    kind = value.pop("type")
    if kind == "crs":
        return pyproj.CRS.from_wkt(value["wkt"])
    if kind == "dict":
        return {key: _decode(item) for key, item in value["items"].items()}
    if kind in ("array", "geometry"):
        data = zlib.decompress(base64.b64decode(value["data"]))
        if kind == "geometry":
            return shapely.get_parts(shapely.from_wkb(data))
        return np.load(io.BytesIO(data), allow_pickle=False)
    return _TYPES[kind](**{name: _decode(item) for name, item in value.items()})
