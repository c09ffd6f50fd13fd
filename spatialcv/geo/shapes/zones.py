"""Draw buffers as polygons. These are for maps: exclusion never depends on them."""

from typing import Any

import contourpy
import numpy as np
import shapely

from spatialcv._common import Array
from spatialcv.geo.longitudes import cut_at_seam
from spatialcv.geo.points.screen import Raster
from spatialcv.geo.reprojection import area_in_degrees
from spatialcv.geo.shapes.parts import densify
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Globe
from spatialcv.geo.tilings.chart import Chart

_POLAR_LATITUDE = 70  # beyond which cells of longitude and latitude are too lopsided


def zone(space: Space, radius: float, most_sites: int) -> tuple[shapely.Geometry, float]:
    """The area within ``radius`` of the rows, and how far its edge may be from the true one.

    Beyond ``most_sites`` locations a union of discs takes too long, so it is traced on a raster.
    """
    sites = space.collapsed[0]
    if len(sites) <= most_sites:
        return shapely.union_all(surroundings(sites, radius)), 0.002 * radius
    sites, overhang = sites.discs.centres, float(sites.discs.reach.max())
    west, south, east, north = sites.bounds
    if isinstance(sites.surface, Globe) and max(south, -north) > _POLAR_LATITUDE:
        chart = Chart.around(sites)
        area, tolerance = zone(chart.flatten(sites), radius + overhang, most_sites)
        return chart.restore(np.array([area]))[0], tolerance + overhang + 0.02 * radius
    pad_x = pad_y = reach = radius + overhang
    if isinstance(sites.surface, Globe):
        pad_y = np.degrees(reach / sites.surface.radii[0])
        pad_x = pad_y / np.cos(np.radians(min(max(-south, north) + pad_y, 89)))
        pad_x = min(pad_x, max(179.9 - (east - west) / 2, 0))
        south, north, pad_y = max(south - pad_y, -90), min(north + pad_y, 90), 0
    frame = (west - pad_x, south - pad_y, east + pad_x, north + pad_y)
    raster = Raster.over(frame, sites.surface, reach, 100 * most_sites)
    present = np.zeros(raster.n_rows * raster.n_columns, dtype=np.uint8)
    present[raster.cells(sites)] = 1
    covered = raster.grow(present, reach, surely=False).reshape(raster.n_rows, -1)
    cell = sites.surface.sides(frame)[1] / raster.n_rows
    return _trace(raster, covered), overhang + 3 * cell


def _trace(raster: Raster, covered: Array) -> shapely.Geometry:
    x = raster.west + (np.arange(raster.n_columns + 2) - 0.5) * raster.width
    y = raster.south + (np.arange(raster.n_rows + 2) - 0.5) * raster.height
    tracer = contourpy.contour_generator(
        x, y, np.pad(covered, 1), fill_type="ChunkCombinedOffsetOffset"
    )
    traced: Any = tracer.filled(0.5, 2)
    (points,), (rings,), (polygons,) = traced
    # Not from_ragged_array, which corrupts memory on these in shapely 2.1.0.
    ring_of, polygon_of = (np.arange(len(o) - 1).repeat(np.diff(o)) for o in (rings, polygons))
    parts = shapely.polygons(shapely.linearrings(points, indices=ring_of), indices=polygon_of)
    area = shapely.multipolygons(shapely.simplify(parts, min(raster.width, raster.height) / 100))
    return cut_at_seam(np.array([area]))[0] if raster.globe else area


def surroundings(space: Space, radius: Array | float) -> Array:
    """Each row's own buffer."""
    shapes = shapely.make_valid(space.geometry)
    if not isinstance(space.surface, Globe):
        return shapely.buffer(shapes, radius, quad_segs=16)
    rows = zip(shapes, space.x, space.y, np.broadcast_to(radius, len(space)), strict=True)
    return np.array([_on_globe(space.surface, *row) for row in rows])


def _on_globe(
    globe: Globe, shape: shapely.Geometry, lon: float, lat: float, radius: float
) -> shapely.Geometry:
    """Buffer on an azimuthal equidistant map centred on the row."""
    if radius == 0:
        return shape.buffer(0)

    def project(points: Array) -> Array:
        x, y = points.T.tolist()
        azimuth, _, distance = globe.geod.inv([lon] * len(x), [lat] * len(x), x, y)
        return (np.array([np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))]) * distance).T

    def unproject(x: Array, y: Array) -> tuple[Array, Array]:
        n, azimuth = len(x), np.degrees(np.arctan2(x, y))
        ends = globe.geod.fwd([lon] * n, [lat] * n, azimuth.tolist(), np.hypot(x, y).tolist())
        return np.array(ends[0]), np.array(ends[1])

    flat = shapely.transform(densify(np.array([shape]), 0.1)[0], project)
    area = flat.buffer(radius, quad_segs=16)
    return area_in_degrees(area, unproject, area.length / 60)
