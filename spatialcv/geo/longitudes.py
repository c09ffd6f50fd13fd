"""Keep points and shapes whole across the antimeridian and around the poles."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyproj
import shapely
from shapely.affinity import translate

from spatialcv._common import Array


def transformed(
    move: Callable[..., tuple[Array, Array]], x: Array, y: Array
) -> tuple[Array, Array]:
    """Apply one of pyproj's functions, which would take a single point for a scalar."""
    if len(x) != 1:
        return move(x, y)
    x, y = move(x.repeat(2), y.repeat(2))
    return x[:1], y[:1]


def moved(
    x: Array, y: Array, source: pyproj.CRS | None, target: pyproj.CRS | None
) -> tuple[Array, Array]:
    if source is None or target is None or source == target:
        return x, y
    return transformed(_transformer(source, target).transform, x, y)


@lru_cache(maxsize=16)
def _transformer(source: pyproj.CRS, target: pyproj.CRS) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


def wrap(lon: Array, west: float = -180.0) -> Array:
    """Bring longitudes into the 360 degrees that start at ``west``."""
    if lon.min() >= west and lon.max() <= west + 360:
        return lon
    inside = (lon >= west) & (lon <= west + 360)
    return np.where(inside, lon, lon - 360 * np.floor((lon - west) / 360))


def unwrap(lon: Array) -> Array:
    """Move the seam into the widest empty stretch, so that neighbours stay side by side."""
    if np.ptp(lon) <= 180:
        return lon
    taken = np.flatnonzero(np.bincount((lon + 180).astype(np.intp)))
    gaps = np.diff(taken, append=taken[0] + 360)
    if gaps[-1] >= gaps.max() or gaps.max() < 30:
        return lon
    return wrap(lon, taken[gaps.argmax() + 1] - 180.0)


def cut_at_seam(shapes: Array, west: float = -180.0) -> Array:
    """Move whatever lies outside the 360 degrees from ``west`` back in, cutting as needed."""
    shapes = shapes.copy()
    low, _, high, _ = shapely.bounds(shapes).T
    for i in np.flatnonzero((low < west) | (high > west + 360)):
        first = int((low[i] - west) // 360)
        turns = range(first, max(int(np.ceil((high[i] - west) / 360)), first + 1))
        if len(turns) == 1:
            shapes[i] = translate(shapes[i], -360 * first)
            continue
        whole, window = shapely.make_valid(shapes[i]), shapely.box(west, -90, west + 360, 90)
        parts = shapely.get_parts([translate(whole, -360 * turn) & window for turn in turns])
        shapes[i] = shapely.union_all(
            parts[shapely.get_dimensions(parts) == shapely.get_dimensions(whole)]
        )
    return shapes


def mend(shapes: Array) -> Array:
    """Put users' shapes in range. An edge from 179 to -179 takes the short way round."""
    shapes = shapes.copy()
    low, _, high, _ = shapely.bounds(shapes).T
    for i in np.flatnonzero(high - low > 180):
        steps = np.abs(np.concatenate([np.diff(path[:, 0]) for path in _paths(shapes[i])]))
        if ((steps > 180) & (steps < 359.999)).any():
            shapes[i] = shapely.transform(
                shapes[i], lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]])
            )
    return cut_at_seam(shapes)


def _paths(shape: shapely.Geometry) -> list[Array]:
    return [shapely.get_coordinates(path) for path in outlines(np.array([shape]))[0]]


def densify(shapes: Array, longest: float) -> Array:
    """``shapely.segmentize``, which fails on lines of no length."""
    shapes, has_length = shapes.copy(), shapely.length(shapes) > 0
    shapes[has_length] = shapely.segmentize(shapes[has_length], longest)
    return shapes


def outlines(shapes: Array) -> tuple[Array, Array]:
    """The rings, lines and points that make up the shapes, and the shape each came from."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts, parent = shapely.get_parts(parts, return_index=True)
        owner = owner[parent]
    is_area = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    rings, parent = shapely.get_rings(parts[is_area], return_index=True)
    return np.r_[parts[~is_area], rings], np.r_[owner[~is_area], owner[is_area][parent]]


def area_on_globe(
    area: shapely.Geometry, unproject: Callable[[shapely.LinearRing], tuple[Array, Array]]
) -> shapely.Geometry:
    """An area of some flat map, given how to find the longitudes and latitudes of a ring."""
    parts = []
    for part in shapely.get_parts(area):
        if part.area > 0:
            shell, *holes = (_inside(*unproject(ring)) for ring in shapely.get_rings(part))
            parts.append(shell - shapely.union_all(holes) if holes else shell)
    return shapely.union_all(parts) if parts else shapely.Polygon()


def _inside(lon: Array, lat: Array) -> shapely.Geometry:
    """The area inside a finely drawn closed ring, which may circle a pole."""
    lon = np.unwrap(lon, period=360)
    if abs(lon[-1] - lon[0]) > 180:
        pole = np.copysign(90, np.trapezoid(lat, lon) / (lon[-1] - lon[0]))
        lon, lat = np.r_[lon, lon[-1], lon[0]], np.r_[lat, pole, pole]
    area = shapely.Polygon(np.column_stack([lon, lat]))
    return cut_at_seam(np.array([area if area.is_valid else area.buffer(0)]))[0]
