"""The one projection in which a map is drawn, chosen to suit the places on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import geopandas
import numpy as np
import pyproj
import shapely

from spatialcv._common import Array, sample_positions
from spatialcv.geo.crs import globe_of, moved
from spatialcv.geo.locations import Locations
from spatialcv.geo.longitudes import unwrap, wrap
from spatialcv.geo.reprojection import reprojected
from spatialcv.geo.surfaces import Bounds, Globe
from spatialcv.rows.samples import geometry_of

_UNIT_SPHERE = Globe(1.0, 0.0)
_WIDEST_DISC = 65  # degrees from its centre; places farther apart need a map of the world
_POLAR = 70  # degrees of latitude
_LAST_TILE = 85.05  # the latitude at which web maps end


@dataclass(frozen=True)
class View:
    #: That of the map, and that of the rows.
    crs: pyproj.CRS | None
    source: pyproj.CRS | None
    #: Metres in a unit of the map, if that is known.
    metres_per_unit: float | None
    #: The projection in words, unless it is the rows' own.
    name: str = ""
    #: The longitude of the middle of web map tiles, if the map is drawn over those.
    tiles_centre: float | None = None

    @classmethod
    def of(cls, rows: Locations, area: Locations | None = None, basemap: bool = False) -> Self:
        """The rows' own CRS if it is true to scale there, or else one that keeps areas true."""
        crs = rows.crs
        if crs is None or crs.geodetic_crs is None:
            if basemap:
                raise ValueError("basemap needs coordinates with a CRS on Earth. Pass crs=.")
            return cls(crs, crs, rows.metres_per_unit)
        if not (basemap or rows.geodesic or (area is not None and area.geodesic)):
            return cls(crs, crs, rows.metres_per_unit)
        datum = pyproj.CRS(4326) if basemap else _degrees(crs)
        lon, lat = np.hstack([_spread(places, datum) for places in (rows, area) if places])
        seamless = unwrap(wrap(lon))
        middle = (seamless.min() + seamless.max()) / 2 if seamless.max() > 180 else 0
        middle = (30 * round(middle / 30) + 180) % 360 - 180
        if basemap:
            mercator = pyproj.CRS(f"+proj=webmerc +lon_0={middle} +datum=WGS84")
            return cls(mercator, crs, 1.0, "Web Mercator", middle)
        east, north = _centre(seamless, lat)
        if degrees_from(east, north, lon, lat).max() > _WIDEST_DISC:
            definition, name = f"+proj=eqearth +lon_0={middle}", "the Equal Earth projection"
        else:
            definition = f"+proj=laea +lon_0={east} +lat_0={north}"
            name = "Lambert's azimuthal equal-area projection"
        conversion = pyproj.CRS(definition).coordinate_operation
        return cls(pyproj.crs.ProjectedCRS(conversion, geodetic_crs=datum), crs, 1.0, name)

    @cached_property
    def degrees(self) -> pyproj.CRS | None:
        """The longitudes and latitudes beneath the map, if it is of a globe."""
        return None if self.crs is None or self.crs.geodetic_crs is None else _degrees(self.crs)

    @property
    def is_of_earth(self) -> bool:
        return self.degrees is not None and abs(globe_of(self.degrees).a / 6_378_137 - 1) < 0.01

    @property
    def caption(self) -> str:
        """The rows' CRS, and the projection if it is another."""
        if self.source is None:
            return "The coordinates have no CRS."
        code = self.source.to_authority(min_confidence=90)
        name = (
            "a CRS with no name" if self.source.name in ("unnamed", "unknown") else self.source.name
        )
        named = f"Coordinates are in {name}" + (f" ({':'.join(code)})" if code else "")
        return f"{named}, and drawn in {self.name}." if self.name else f"{named}."

    def place(self, geometry: Any) -> Array:
        """Shapes on the map. Those with no CRS are taken to be in the rows'."""
        series = geometry_of(geometry)
        series = geopandas.GeoSeries(geometry) if series is None else series
        shapes, crs = series.to_numpy(), series.crs or self.source
        if (shapely.get_type_id(shapes) == shapely.GeometryType.POINT).all():
            x, y = shapely.get_coordinates(shapes).T
            return shapely.points(*self.place_points(x, y, crs))
        if self.crs is None or crs is None or crs == self.crs or self.degrees is None:
            return shapes
        shapes = reprojected(shapes, crs, self.degrees)
        if self.tiles_centre is not None:
            shapes = shapely.transform(
                shapes, lambda xy: xy.clip([-360, -_LAST_TILE], [360, _LAST_TILE])
            )
        west, _, east, _ = shapely.bounds(shapes).T
        is_cut = (np.maximum(-west, east) > 179.999) & (shapely.get_dimensions(shapes) == 2)
        shapes = reprojected(shapes, self.degrees, self.crs)
        shapes[is_cut] = [_healed(shape) for shape in shapes[is_cut]]
        return shapes

    def place_points(self, x: Array, y: Array, crs: pyproj.CRS | None) -> tuple[Array, Array]:
        if self.tiles_centre is not None:
            x, y = moved(x, y, crs, self.degrees)
            y, crs = y.clip(-_LAST_TILE, _LAST_TILE), self.degrees
        return moved(x, y, crs, self.crs)


def _degrees(crs: pyproj.CRS) -> pyproj.CRS:
    """Not its base CRS, which may be rotated or count in other angles."""
    while crs.is_bound or crs.is_compound:
        crs = (crs.source_crs or crs) if crs.is_bound else crs.sub_crs_list[0]
    return pyproj.crs.GeographicCRS(datum=crs.datum)


def _spread(places: Locations, datum: pyproj.CRS) -> Array:
    """The longitudes and latitudes of enough of the places to show how far they reach."""
    x, y = places.x, places.y
    some = np.r_[x.argmin(), x.argmax(), y.argmin(), y.argmax(), sample_positions(len(x), 20_000)]
    x, y = x[some], y[some]
    if places.shapes is not None:
        corners = shapely.get_coordinates(places.shapes[some[:200]])
        x, y = np.c_[[x, y], corners[sample_positions(len(corners), 20_000)].T]
    return np.array(moved(x, y, places.crs, datum))


def _centre(lon: Array, lat: Array) -> tuple[int, int]:
    """In whole degrees, so that it is no row's position. It is a pole if places surround one."""
    east, north = (round((axis.min() + axis.max()) / 2) for axis in (lon, lat))
    if np.ptp(lon) > 200 or (abs(north) > _POLAR and np.ptp(lon) > 90):
        return 0, 90 if north >= 0 else -90
    return (east + 180) % 360 - 180, north


def degrees_from(east: float, north: float, lon: Array, lat: Array) -> Array:
    """The angle at the centre of the globe between one place and others."""
    centre = _UNIT_SPHERE.embed(np.array([east]), np.array([north]))[0]
    return np.degrees(np.arccos((_UNIT_SPHERE.embed(lon, lat) @ centre).clip(-1, 1)))


def _healed(area: shapely.Geometry) -> shapely.Geometry:
    """Without the cut at 180 degrees, wherever the map puts its two sides together."""
    area = shapely.make_valid(area, method="structure")
    width = np.sqrt(area.area) / 2000
    return area.buffer(width, join_style="mitre").buffer(-width, join_style="mitre")


def frame_around(*layers: Array) -> Bounds:
    """Bounds with a margin, never much thinner than they are long."""
    west, south, east, north = shapely.total_bounds(np.concatenate(layers))
    longest = max(east - west, north - south) or 1.0
    pad_x, pad_y = (
        max(0.05 * longest, (longest / 4 - side) / 2) for side in (east - west, north - south)
    )
    return west - pad_x, south - pad_y, east + pad_x, north + pad_y


def corners_of(x: Array, y: Array) -> Array:
    """Two points that span these."""
    return shapely.points([[x.min(), y.min()], [x.max(), y.max()]] if len(x) else np.empty((0, 2)))
