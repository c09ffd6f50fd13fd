"""Read the polygons that go with the rows: the user's blocks, and prediction areas."""

from typing import Any

import geopandas
import numpy as np
import pyproj
import shapely

from spatialcv._common import Array, sample_positions
from spatialcv.geo.crs import defined, moved, projection_of
from spatialcv.geo.locations import Locations
from spatialcv.geo.longitudes import SEAM_REACH, cut_at_seam, wrap
from spatialcv.geo.reprojection import reprojected
from spatialcv.geo.shapes.parts import densify
from spatialcv.geo.tilings.regions import Polygons
from spatialcv.rows.samples import geometry_of

_MARGIN_DEGREES = 5  # around the rows, of blocks that reach too far for their projection


def read_areas(geometry: geopandas.GeoSeries, rows: Locations) -> Locations:
    """The shapes in their own CRS, or in that of the rows if they have none.

    A box from -170 to 170 may cross the seam or go round the globe. The rows say which.
    """
    shapes, crs = np.asarray(geometry.array), defined(geometry.crs) or rows.crs
    areas = Locations.from_geometry(shapes, crs)
    west, _, east, _ = shapely.bounds(shapes).T if areas.shapes is not None else np.zeros((4, 0))
    wide = np.flatnonzero(east - west >= 360 - SEAM_REACH)
    if not areas.in_degrees or rows.crs is None or not len(wide):
        return areas
    assert areas.shapes is not None
    some = rows.take(sample_positions(len(rows), 2000))
    lon, lat = moved(some.x, some.y, rows.crs, crs)
    inland = shapely.STRtree(
        shapely.points(wrap(lon), lat)[np.abs(wrap(lon)) < 180 - SEAM_REACH / 2]
    )
    as_drawn = areas.shapes.copy()
    as_drawn[wide] = cut_at_seam(densify(shapes[wide], 90))
    held = [len(set(inland.query(each, "intersects")[1])) for each in (areas.shapes, as_drawn)]
    is_plain = shapely.is_valid(shapes[wide]).all()
    return Locations.from_geometry(as_drawn, crs) if held[1] > held[0] and is_plain else areas


def read_blocks(blocks: Any, rows: Locations) -> tuple[Polygons, bool]:
    """The user's polygons as a tiling, and whether that is laid on the ground, in degrees."""
    geometry = geometry_of(blocks)
    if geometry is None and isinstance(blocks, list | tuple | np.ndarray):
        geometry = geopandas.GeoSeries(blocks) if shapely.is_geometry(blocks).all() else None
    if (
        geometry is None
        or not len(geometry)
        or (shapely.get_dimensions(geometry.to_numpy()) != 2).any()
    ):
        raise ValueError("blocks must be polygons: a GeoDataFrame, a GeoSeries or a list of them.")
    if rows.crs is not None and rows.crs.is_projected and defined(geometry.crs) in (None, rows.crs):
        # They are used as drawn, so a net over a world map may hang over its rim.
        return Polygons(_valid(geometry.to_numpy())), False
    areas, on_ground = read_areas(geometry, rows), rows.in_degrees
    shapes = _valid(areas.shapes)
    if areas.crs is None or rows.crs is None or not rows.crs.is_projected:
        shapes = rows.adopt(areas).flat.geometry
    else:
        degrees, on_ground = projection_of(rows.crs).degrees, rows.geodesic
        shapes = reprojected(shapes, areas.crs, degrees)
        if not on_ground:
            shapes = reprojected(_near(shapes, rows, degrees), degrees, rows.crs)
    return Polygons(_valid(shapes)), on_ground


def _near(shapes: Array, rows: Locations, degrees: pyproj.CRS) -> Array:
    """Shapes in degrees, less what is too far from the rows for their projection to hold."""
    ground = Locations.from_xy(*moved(rows.x, rows.y, rows.crs, degrees), degrees).ground
    margins = _MARGIN_DEGREES * np.array([-1, -1, 1, 1])
    window = cut_at_seam(np.array([shapely.box(*(ground.bounds + margins))]))[0]
    return np.where(
        shapely.covers(window, shapes), shapes, shapely.intersection(_valid(shapes), window)
    )


def _valid(shapes: Any) -> Array:
    shapes, invalid = shapes.copy(), ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return shapes
