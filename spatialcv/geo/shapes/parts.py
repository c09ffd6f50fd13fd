"""Take shapes apart and put them together again."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import shapely

from spatialcv._common import Array, chunks

_POLYGON = shapely.GeometryType.POLYGON  # every type after it is a collection


def paths_of(shapes: Array) -> tuple[Array, Array]:
    """The rings, lines and points that make up the shapes, and the shape each came from."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) > _POLYGON).any():
        parts, parent = shapely.get_parts(parts, return_index=True)
        owner = owner[parent]
    is_area = shapely.get_type_id(parts) == _POLYGON
    rings, parent = shapely.get_rings(parts[is_area], return_index=True)
    return np.r_[parts[~is_area], rings], np.r_[owner[~is_area], owner[is_area][parent]]


def vertices_of(shapes: Array) -> tuple[Array, Array, Array]:
    """Every vertex in order, how many each path has, and the shape that each path came from."""
    # Taking a shape apart copies it, and most are a single path already.
    single = shapely.get_num_geometries(shapes) == 1
    multiple = np.flatnonzero(shapely.get_type_id(shapes) > _POLYGON)
    single[multiple] = False
    single &= shapely.get_num_interior_rings(shapes) == 0
    paths, parent = paths_of(shapes[~single])
    owner = np.r_[np.flatnonzero(single), np.flatnonzero(~single)[parent]]
    order = np.argsort(owner, kind="stable")
    paths = np.r_[shapes[single], paths][order]
    return shapely.get_coordinates(paths), shapely.get_num_coordinates(paths), owner[order]


def collected(shapes: Sequence[shapely.Geometry] | Array) -> shapely.Geometry:
    """One shape of the narrowest type that holds them all."""
    parts = shapely.get_parts(shapes)
    parts = parts[~shapely.is_empty(parts)]
    kinds = {type(part) for part in parts}
    many = {
        shapely.Point: shapely.MultiPoint,
        shapely.LineString: shapely.MultiLineString,
        shapely.Polygon: shapely.MultiPolygon,
    }
    build: Any = many.get(kinds.pop()) if len(kinds) == 1 else None
    return (build or shapely.GeometryCollection)(list(parts))


def densify(shapes: Array, longest: Array | float) -> Array:
    """``shapely.segmentize``, which fails on lines of no length."""
    shapes, longest = shapes.copy(), np.broadcast_to(longest, len(shapes))
    long = shapely.length(shapes) > longest
    nested = long & (shapely.get_type_id(shapes) > _POLYGON)
    parts, owner = shapely.get_parts(shapes[nested], return_index=True)
    suspect = (shapely.length(parts) == 0) | (shapely.get_type_id(parts) > _POLYGON)
    for row in np.flatnonzero(nested)[np.unique(owner[suspect])]:
        shapes[row] = collected(densify(shapely.get_parts(shapes[row]), longest[row]))
        long[row] = False
    shapes[long] = shapely.segmentize(shapes[long], longest[long])
    return shapes


def plain_shapes(geometry: Array) -> Array:
    """A copy without measures and bare rings, which files lack, or empty parts, which crash."""
    shapes = geometry.copy()
    measured = shapely.has_m(shapes)
    shapes[measured] = shapely.force_2d(shapes[measured])
    for row in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.LINEARRING):
        shapes[row] = shapely.LineString(shapes[row])
    kinds = shapely.get_type_id(shapes)
    several = (kinds > _POLYGON) & (shapely.get_num_geometries(shapes) > 1)
    multiple = np.flatnonzero(several | (kinds == shapely.GeometryType.GEOMETRYCOLLECTION))
    parts, owner = shapely.get_parts(shapes[multiple], return_index=True)
    suspect = shapely.is_empty(parts) | (shapely.get_type_id(parts) > _POLYGON)
    for row in np.unique(multiple[owner[suspect]]):
        own = shapely.get_parts(shapes[row])
        rebuild: Any = type(shapes[row])
        shapes[row] = rebuild(list(plain_shapes(own[~shapely.is_empty(own)])))
    return shapes


def representative_points(shapes: Array) -> Array:
    """A point on each shape, as x and y."""

    def of(part: slice) -> Array:
        return shapely.get_coordinates(shapely.point_on_surface(shapes[part]))

    # This is most of the cost of splitting shapes, and shapely releases the GIL for it.
    with ThreadPoolExecutor(4) as threads:
        return np.concatenate(list(threads.map(of, chunks(len(shapes), 10_000))))
