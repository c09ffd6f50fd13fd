"""Keep points and shapes whole across the antimeridian and around the poles."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import shapely
from shapely.affinity import translate

from spatialcv._common import Array, Mask
from spatialcv.geo.shapes.parts import collected, paths_of

#: An edge whose ends are this many degrees apart across the seam, or fewer, crosses the seam.
SEAM_REACH = 60
_FULL_TURN = 359.999  # degrees, allowing for files that stop a hair short of 180
#: From a path's coordinates to its latitudes, and to longitudes that never jump at the seam.
Follow: TypeAlias = Callable[[Array], tuple[Array, Array]]


def wrap(lon: Array, west: float = -180.0) -> Array:
    """Bring longitudes into the 360 degrees that start at ``west``."""
    if lon.min() >= west and lon.max() <= west + 360:
        return lon
    inside = (lon >= west) & (lon <= west + 360)
    return np.where(inside, lon, lon - 360 * np.floor((lon - west) / 360))


def one_spelling(lon: Array, lat: Array) -> Array:
    """Longitudes from -180 to 180, equal wherever the place is the same."""
    low, high = lon.min(), lon.max()
    if high > 180 or low < -180:
        # -0.1 takes on the rounding that 359.9 has.
        lon = wrap(np.where(lon < 0, lon + 360, lon) if low < 0 else lon)
    if high >= 180 and (lon == -180).any():
        lon = np.where(lon == 180, -180, lon)
    for pole in {lat.min(), lat.max()} & {-90, 90}:
        lon = np.where(lat == pole, lon[lat == pole].min(), lon)
    return lon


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
        elif isinstance(shapes[i], shapely.GeometryCollection):
            shapes[i] = collected(cut_at_seam(shapely.get_parts(shapes[i]), west))
        else:
            whole, window = shapely.make_valid(shapes[i]), shapely.box(west, -90, west + 360, 90)
            parts = shapely.get_parts([translate(whole, -360 * turn) & window for turn in turns])
            same_kind = shapely.get_dimensions(parts) == shapely.get_dimensions(whole)
            shapes[i] = shapely.union_all(parts[same_kind])
    return shapes


def join_across_seam(shapes: Array) -> Array:
    """Users' shapes from -180 to 180. An edge from 179 to -179 takes the short way round."""
    shapes = shapes.copy()
    low, _, high, _ = shapely.bounds(shapes).T
    for i in np.flatnonzero(high - low >= 360 - SEAM_REACH):
        paths = paths_of(shapes[i : i + 1])[0]
        if any(_crossings(shapely.get_coordinates(path)[:, 0]).any() for path in paths):
            shapes[i] = on_globe(shapes[i], _follow_degrees)
    return cut_at_seam(shapes)


def _crossings(lon: Array) -> Mask:
    step = np.abs(np.diff(lon))
    # From 180 to -180 is the side of a band round the globe, unless the path is passing through.
    sideways = np.pad((step > 0) & (step <= SEAM_REACH), 1)
    passing = sideways[:-2] & sideways[2:]
    return (step >= 360 - SEAM_REACH) & ((step < _FULL_TURN) | passing)


def _follow_degrees(xy: Array) -> tuple[Array, Array]:
    lon, lat = xy.T
    turns = np.cumsum(np.sign(np.diff(lon)) * _crossings(lon))
    return lon - 360 * np.r_[0, turns], lat


def on_globe(shape: shapely.Geometry, follow: Follow, flat: bool = False) -> shapely.Geometry:
    """A shape from -180 to 180, given how to follow its paths in degrees.

    A ring on the globe has two sides. The inside is the smaller one, or, for a shape on a ``flat``
    map, the one that is inside on that map.
    """
    if shapely.get_type_id(shape) > shapely.GeometryType.POLYGON:
        return collected([on_globe(part, follow, flat) for part in shapely.get_parts(shape)])
    if shapely.area(shape) == 0 and (flat or not isinstance(shape, shapely.Polygon)):
        if shape.is_empty:
            return shape
        lonlat = np.column_stack(follow(shapely.get_coordinates(shape)))
        path = shapely.LineString(lonlat) if np.ptp(lonlat, 0).any() else shapely.Point(lonlat[0])
        return cut_at_seam(np.array([path]))[0]
    shell, *holes = (_inside(ring, follow, flat) for ring in shapely.get_rings(shape))
    return shell - shapely.union_all(holes) if holes else shell


def _inside(ring: shapely.LinearRing, follow: Follow, flat: bool) -> shapely.Geometry:
    lon, lat = follow(shapely.get_coordinates(ring))
    if turn := 360 * round((lon[-1] - lon[0]) / 360):
        pole = np.copysign(90, np.trapezoid(lat, lon) / turn)
        # From the vertex nearest the pole, the way there crosses nothing.
        start = np.argmax(lat * pole)
        lon = np.r_[lon[start:-1], lon[: start + 1] + turn, lon[start] + turn, lon[start]]
        lat = np.r_[lat[start:-1], lat[: start + 1], pole, pole]
    area = shapely.Polygon(np.column_stack([lon, lat]))
    if not area.is_valid:
        area = shapely.make_valid(area, method="structure", keep_collapsed=False)
    area = cut_at_seam(np.array([area]))[0]
    if flat and np.ptp(lon) > 180:
        lon, lat = follow(shapely.get_coordinates(shapely.Polygon(ring).point_on_surface()))
        if area.distance(shapely.Point(wrap(lon)[0], lat[0])) > 0.1:
            return shapely.box(-180, -90, 180, 90) - area
    return area
