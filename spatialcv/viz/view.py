"""How locations are laid on the page: the projection, the seam, the aspect and the scale."""

from dataclasses import dataclass, replace
from typing import Any

import geopandas
import numpy as np
import pyproj
import shapely

from spatialcv._common import Array
from spatialcv.geo.crs import moved
from spatialcv.geo.locations import Locations
from spatialcv.geo.longitudes import cut_at_seam, wrap
from spatialcv.geo.reprojection import reprojected
from spatialcv.geo.surfaces import Bounds
from spatialcv.rows.samples import geometry_of

_MERCATOR_RADIUS = 6_378_137  # metres, by the definition of Web Mercator


@dataclass(frozen=True)
class View:
    crs: pyproj.CRS | None
    #: For longitudes and latitudes, the left edge of the 360 degrees shown.
    west: float | None
    #: Whether degrees are then stretched to fit web map tiles.
    mercator: bool = False

    @classmethod
    def of(cls, locations: Locations, basemap: bool = False) -> "View":
        crs = locations.crs
        if basemap:
            if crs is None or crs.geodetic_crs is None:
                raise ValueError("basemap needs coordinates with a CRS on Earth. Pass crs=.")
            wgs84 = Locations.from_xy(np.zeros(1), np.zeros(1), 4326)
            return replace(cls.of(wgs84.adopt(locations)), mercator=True)
        if crs is None or not locations.geodesic:
            return cls(crs, None)
        west, south, east, north = locations.ground.bounds
        crosses = east > 180
        # A world map cut through the middle of the rows is better replaced by degrees.
        if not locations.in_degrees and not (crosses and max(-south, north) < 75):
            return cls(crs, None)
        return cls(
            crs.geodetic_crs, float(np.round((west + east) / 2)) - 180 if crosses else -180.0
        )

    def place(self, geometry: Any) -> Array:
        series = geometry_of(geometry)
        if series is None:
            series = geopandas.GeoSeries(geometry)
        shapes = series.to_numpy()
        if series.crs is not None and self.crs is not None:
            shapes = reprojected(shapes, series.crs, self.crs)
        if self.west is None:
            return shapes
        is_point = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
        if is_point.all():
            x, y = shapely.get_coordinates(shapes).T
            shapes = shapely.points(wrap(x, self.west), y)
        elif self.west != -180:
            shapes = cut_at_seam(shapes, self.west)
        return shapely.transform(shapes, _mercator) if self.mercator else shapes

    def place_points(self, locations: Locations) -> tuple[Array, Array]:
        x, y = moved(locations.x, locations.y, locations.crs, self.crs)
        x = x if self.west is None or not len(x) else wrap(x, self.west)
        return tuple(_mercator(np.column_stack([x, y])).T) if self.mercator else (x, y)

    def aspect(self, bounds: Bounds) -> float:
        """How much taller a unit of y is drawn than a unit of x."""
        if self.west is None or self.mercator or bounds[3] - bounds[1] > 90:
            return 1.0
        return float(1 / np.cos(np.radians(min(abs(bounds[1] + bounds[3]) / 2, 85))))

    def ground_per_unit(self, bounds: Bounds, locations: Locations) -> float:
        """The ground distance that one unit of x covers in the middle of ``bounds``."""
        if not locations.geodesic:
            return 1.0
        west, south, east, north = bounds
        step = (east - west) / 1000
        x, y = (west + east) / 2 + np.array([0, step]), np.full(2, (south + north) / 2)
        ends = locations.adopt(Locations.from_xy(x, y, self.crs)).ground
        return float(np.linalg.norm(ends.embedded[1] - ends.embedded[0]) / step)


def _mercator(lonlat: Array) -> Array:
    # By hand, because PROJ would fold longitudes past 180 back across the map.
    lon, lat = np.radians(lonlat[:, 0]), np.radians(lonlat[:, 1].clip(-85, 85))
    return _MERCATOR_RADIUS * np.column_stack([lon, np.arctanh(np.sin(lat))])


def frame_around(*layers: Array) -> Bounds:
    """Bounds with a margin, never much thinner than they are long."""
    west, south, east, north = shapely.total_bounds(np.concatenate(layers))
    longest = max(east - west, north - south) or 1.0
    pad_x, pad_y = (
        max(0.04 * longest, (longest / 4 - side) / 2) for side in (east - west, north - south)
    )
    return west - pad_x, south - pad_y, east + pad_x, north + pad_y
