"""Arrays, columns and shapes in the compact form that ``templates/unpack.js`` reads."""

import base64
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely

from spatialcv._common import Array
from spatialcv.geo.shapes.parts import vertices_of
from spatialcv.geo.surfaces import Bounds


def packed(values: Array) -> dict[str, Any]:
    """Whole numbers from 0. Their first bytes go first and so on, which compresses better."""
    kind = np.min_scalar_type(values.max(initial=0)).newbyteorder("<")
    planes = values.astype(kind).reshape(-1, 1).view(np.uint8).T
    return {"bytesEach": kind.itemsize, "deflated": _deflated(planes.tobytes())}


def packed_column(name: Any, values: pd.Series) -> dict[str, Any]:
    """A column as its distinct values in text, and which of them each row has."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and the like
        codes, distinct = pd.factorize(values.map(str))
    labels = json.dumps(["", *map(str, pd.Series(distinct).astype(str))])
    return {
        "name": str(name),
        "codes": packed(codes + 1),
        "labels": {"deflated": _deflated(labels.encode())},
    }


def _deflated(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


@dataclass(frozen=True)
class Lattice:
    """The whole-number coordinates of a page, from the top left corner of ``bounds``."""

    bounds: Bounds
    #: Along the longer side.
    steps: int

    @property
    def step(self) -> float:
        west, south, east, north = self.bounds
        return max(east - west, north - south) / self.steps

    def describe(self) -> dict[str, Any]:
        west, south, east, north = self.bounds
        size = (east - west) / self.step, (north - south) / self.step
        return {
            "west": west,
            "north": north,
            "step": self.step,
            "size": size,
        }

    def points(self, x: Array, y: Array) -> dict[str, Any]:
        """Buffers and outlines reach beyond the bounds, so the numbers count from the least."""
        axes = (x - self.bounds[0]) / self.step, (self.bounds[3] - y) / self.step
        whole = np.nan_to_num(axes).clip(-100 * self.steps, 100 * self.steps).round().astype(int)
        least = whole.min(axis=1, initial=0)
        x, y = whole - least[:, None]
        return {"x": packed(x), "y": packed(y), "least": least.tolist()}

    def shapes(self, shapes: Array) -> dict[str, Any]:
        """Each shape as the paths of its parts, which are points, lines or rings."""
        parts, owner = shapely.get_parts(shapes, return_index=True)
        parts, parent = shapely.get_parts(parts, return_index=True)  # of a collection's members
        xy, sizes, part = vertices_of(parts)
        return {
            "count": len(shapes),
            "vertices": self.points(*xy.T),
            "sizes": packed(sizes),
            "owners": packed(owner[parent][part]),
            "dimensions": packed(shapely.get_dimensions(parts)[part].clip(0)),
        }
