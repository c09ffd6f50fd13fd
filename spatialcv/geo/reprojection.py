"""Move shapes to degrees and between CRSs, so that they cover the same ground.

A shape's edges are straight in its own CRS, so they bend in any other, and need more vertices.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import pyproj
import shapely

from spatialcv._common import Array
from spatialcv.geo.crs import Projection, moved, projection_of
from spatialcv.geo.longitudes import cut_at_seam, join_across_seam, on_globe
from spatialcv.geo.shapes.parts import densify

Move: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]
METRES_PER_DEGREE = 111_000
# An edge of 1 km bends by about 2 cm, and one of 10 km by 2 m.
_SPACING_METRES = (1_000, 10_000)
_WIDE_DEGREES = 10  # a shape that spans more may be near a pole or across the seam
_MOST_HALVINGS = 24  # an edge through the pole would be halved for ever


def in_degrees(shapes: Array, projection: Projection, strict: bool = True) -> Array:
    """Projected shapes from -180 to 180. Unless ``strict``, those off the map are infinite."""
    fine = _finely(shapes, projection.metres_per_unit)
    unproject = partial(projection.to_degrees, strict=strict)
    result = _moved(fine, unproject)
    west, _, east, _ = shapely.bounds(result).T
    with np.errstate(invalid="ignore"):
        wide = np.isfinite(east - west) & (east - west > _WIDE_DEGREES)
    for row in np.flatnonzero(wide):
        result[row] = _unprojected(fine[row], unproject)
    return result


def area_in_degrees(area: shapely.Geometry, unproject: Move, longest: float) -> shapely.Geometry:
    """What has an area of a shape on any flat map, drawn with edges of at most ``longest``."""
    parts = shapely.get_parts(area)
    parts = parts[shapely.area(parts) > 0]
    fine = densify(parts, np.minimum(shapely.length(parts) / 24, longest))
    pieces = [_unprojected(part, unproject) for part in fine]
    return shapely.union_all(pieces) if pieces else shapely.Polygon()


def _unprojected(shape: shapely.Geometry, unproject: Move) -> shapely.Geometry:
    """A finely drawn shape on any flat map, in degrees. It may hold a pole or cross the seam."""

    def follow(xy: Array) -> tuple[Array, Array]:
        for _ in range(_MOST_HALVINGS):  # near a pole, short edges sweep through many degrees
            lon, lat = unproject(xy[:, 0], xy[:, 1])
            lon = np.unwrap(lon, period=360)
            sweeping = np.flatnonzero(np.abs(np.diff(lon)) > 0.5)
            if not len(sweeping):
                break
            xy = np.insert(xy, sweeping + 1, (xy[sweeping] + xy[sweeping + 1]) / 2, axis=0)
        return lon, lat

    return on_globe(shape, follow, flat=True)


def projected(shapes: Array, projection: Projection) -> Array:
    """Shapes in degrees, on the map. They are cut where it is."""
    fine = _finely(cut_at_seam(shapes, projection.seam), METRES_PER_DEGREE)
    return _moved(fine, projection.from_degrees)


def reprojected(shapes: Array, source: pyproj.CRS | None, target: pyproj.CRS | None) -> Array:
    """Shapes in another CRS. Any that it cannot hold come back with infinite coordinates."""
    if source is None or target is None or source == target:
        return shapes
    if target.is_geographic:
        if source.is_projected:
            projection = projection_of(source)
            shapes, source = in_degrees(shapes, projection, strict=False), projection.degrees
        elif source.is_derived or target.is_derived:  # a rotated pole
            shapes = _finely(shapes, METRES_PER_DEGREE)
            return join_across_seam(_moved(shapes, partial(moved, source=source, target=target)))
        return _shifted(shapes, source, target)
    if source.is_geographic and target.is_projected:
        projection = projection_of(target)
        return projected(reprojected(shapes, source, projection.degrees), projection)
    if not (source.is_projected and target.is_projected):
        return _moved(shapes, partial(moved, source=source, target=target))
    degrees = projection_of(target).degrees
    return reprojected(reprojected(shapes, source, degrees), degrees, target)


def _shifted(shapes: Array, source: pyproj.CRS, target: pyproj.CRS) -> Array:
    """From one datum's degrees to another's. No vertex hops over the seam."""

    def shift(lon: Array, lat: Array) -> tuple[Array, Array]:
        x, y = moved(lon, lat, source, target)
        with np.errstate(invalid="ignore"):
            return np.where(np.abs(x - lon) > 180, x - 360 * np.sign(x - lon), x), y

    shapes = _moved(shapes, shift)
    finite = np.isfinite(shapely.bounds(shapes)).all(axis=1)
    shapes[finite] = cut_at_seam(shapes[finite])
    return shapes


def _finely(shapes: Array, metres_per_unit: float) -> Array:
    shortest, longest = np.divide(_SPACING_METRES, metres_per_unit)
    length = np.nan_to_num(shapely.length(shapes), posinf=0)
    return densify(shapes, np.where(length, np.clip(length / 64, shortest, longest), np.inf))


def _moved(shapes: Array, move: Move) -> Array:
    return shapely.transform(shapes, lambda xy: np.column_stack(move(xy[:, 0], xy[:, 1])))
