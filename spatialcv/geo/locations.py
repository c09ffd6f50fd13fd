"""Where the rows are, what their coordinates mean, and how that maps to the ground."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import geopandas
import numpy as np
import pyproj
import shapely

from spatialcv._common import Array, arg, in_python, refuse_rows
from spatialcv.geo.crs import (
    check_degrees,
    globe_of,
    metres_per_unit,
    moved,
    parse_crs,
    projection_of,
)
from spatialcv.geo.longitudes import join_across_seam, one_spelling, wrap
from spatialcv.geo.points.proximity import nearest
from spatialcv.geo.reprojection import projected, reprojected
from spatialcv.geo.shapes.parts import plain_shapes, representative_points
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Plane
from spatialcv.geo.units import format_length, unit_symbol


@dataclass(frozen=True, eq=False)
class Locations:
    """Coordinates as the user gave them: a point per row, and shapes if they are not points."""

    x: Array
    y: Array
    shapes: Array | None
    crs: pyproj.CRS | None
    metres_per_unit: float | None
    #: Whether ground distance must be measured on the ellipsoid, not in these coordinates.
    geodesic: bool

    @classmethod
    def from_xy(
        cls, x: Array, y: Array, crs: Any = None, units: Any = None, shapes: Array | None = None
    ) -> "Locations":
        if not np.isfinite(x.sum() + y.sum()):
            refuse_rows(
                ~np.isfinite(x + y),
                "The location is missing, empty or infinite",
                "Fill in or drop those rows.",
            )
        crs = None if crs is None else parse_crs(crs)
        metres = metres_per_unit(crs, units)
        if crs is not None and crs.is_geographic:
            check_degrees(crs, x, y)
            return cls(x, y, shapes, crs, None, True)
        distorted = crs is not None and crs.is_projected
        distorted = distorted and projection_of(crs).distorts(*_outermost(x, y, shapes))
        return cls(x, y, shapes, crs, metres, distorted)

    @classmethod
    def from_geometry(cls, geometry: Array, crs: Any = None, units: Any = None) -> "Locations":
        if (shapely.get_type_id(geometry) == shapely.GeometryType.POINT).all():
            xy = shapely.get_coordinates(geometry)
            if len(xy) == len(geometry):
                return cls.from_xy(xy[:, 0].copy(), xy[:, 1].copy(), crs, units)
        refuse_rows(
            shapely.is_missing(geometry) | shapely.is_empty(geometry),
            "The geometry is missing or empty",
            "Fill in or drop those rows.",
        )
        shapes = plain_shapes(geometry)
        if crs is not None and parse_crs(crs).is_geographic:
            west, south, east, north = shapely.bounds(shapes).T
            # Rounding in other programs leaves vertices a hair beyond the pole.
            farthest = np.maximum(-west, east), np.maximum(-south, north).round(9)
            check_degrees(parse_crs(crs), *farthest)
            shapes = join_across_seam(shapes)
        x, y = representative_points(shapes).T.copy()
        return cls.from_xy(x, y, crs, units, shapes)

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Array) -> "Locations":
        shapes = None if self.shapes is None else self.shapes[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], shapes=shapes)

    @property
    def in_degrees(self) -> bool:
        return self.crs is not None and self.crs.is_geographic

    @cached_property
    def flat(self) -> Space:
        """The rows measured in the units of their coordinates."""
        return Space(self.x, self.y, Plane(), self.shapes)

    @cached_property
    def ground(self) -> Space:
        """The rows measured on the ground."""
        if not self.geodesic:
            return self.flat
        assert self.crs is not None
        projection = None if self.in_degrees else projection_of(self.crs)
        lon, lat = (self.x, self.y) if projection is None else projection.to_degrees(self.x, self.y)
        return Space(one_spelling(lon, lat), lat, globe_of(self.crs), self.shapes, projection)

    def space(self, on_ground: bool) -> Space:
        return self.ground if on_ground else self.flat

    @property
    def metres_per_ground_unit(self) -> float | None:
        return 1.0 if self.geodesic else self.metres_per_unit

    @property
    def ground_unit(self) -> str:
        return unit_symbol(self.metres_per_ground_unit)

    def describe(self, distance: float) -> str:
        """A ground distance in words, such as ``"12.5 km"``."""
        return format_length(distance, self.metres_per_ground_unit)

    def to_series(self) -> geopandas.GeoSeries:
        """The rows' geometry in their own CRS, with longitudes in range."""
        shapes = self.shapes
        if shapes is None:
            shapes = shapely.points(wrap(self.x) if self.in_degrees else self.x, self.y)
        return geopandas.GeoSeries(shapes, crs=self.crs)

    def drawn(self, shapes: Array, on_ground: bool) -> geopandas.GeoSeries:
        """Areas drawn in ``space(on_ground)``, moved to the rows' CRS if they fit in it."""
        if not (on_ground and self.geodesic) or self.in_degrees:
            return geopandas.GeoSeries(shapes, crs=self.crs)
        assert self.crs is not None
        on_map = projected(shapes, projection_of(self.crs))
        if np.isfinite(shapely.bounds(on_map)).all() and shapely.is_valid(on_map).all():
            return geopandas.GeoSeries(on_map, crs=self.crs)
        return geopandas.GeoSeries(shapes, crs=self.crs.geodetic_crs)

    def adopt(self, other: "Locations") -> "Locations":
        """``other`` in this CRS and measured in the same way, so the two can be compared."""
        if other.crs is not None and other.crs != self.crs:
            if self.crs is None:
                raise ValueError(
                    f"The new locations are in {other.crs.name}, but the samples have no CRS. "
                    f"Give the samples one with {arg('crs=')}{in_python(' or set_crs()')}."
                )
            if other.shapes is None:
                other = Locations.from_xy(*moved(other.x, other.y, other.crs, self.crs), self.crs)
            else:
                shapes = reprojected(other.shapes, other.crs, self.crs)
                other = Locations.from_geometry(shapes, self.crs)
        elif other.crs is None and other.shapes is not None:
            other = Locations.from_geometry(other.shapes, self.crs)
        elif self.crs is not None and self.in_degrees:
            check_degrees(self.crs, other.x, other.y)
        return replace(self, x=other.x, y=other.y, shapes=other.shapes)

    def beside(self, other: "Locations") -> "Locations":
        """As ``adopt``, but in degrees if ``other`` reaches to where this CRS is out of scale."""
        if self.crs is None or not self.crs.is_projected:
            return self.adopt(other)
        projection, crs = projection_of(self.crs), other.crs or self.crs
        x, y = moved(other.x, other.y, crs, self.crs)
        on_map = crs == self.crs or np.isfinite(projection.to_degrees(x, y, strict=False)).all()
        if on_map and not self.geodesic and not projection.distorts(x, y):
            return self.adopt(other)
        degrees = Locations.from_xy(np.zeros(1), np.zeros(1), projection.degrees)
        return degrees.adopt(replace(other, crs=crs))

    def to_nearest(self, places: "Locations", as_points: bool = False) -> Array:
        """From places that are ``beside`` these rows to the nearest row, in the ground unit."""
        rows = replace(self, shapes=None) if as_points and self.shapes is not None else self
        if places.crs != rows.crs:
            rows = places.adopt(rows)
        distance = nearest(places.ground.points, rows.ground)
        return distance * (rows.metres_per_ground_unit or 1) / (self.metres_per_ground_unit or 1)


def _outermost(x: Array, y: Array, shapes: Array | None) -> tuple[Array, Array]:
    """The points, and the outlines of the shapes that reach farthest each way."""
    if shapes is None:
        return x, y
    bounds = shapely.bounds(shapes)
    outer = np.unique(np.r_[bounds[:, :2].argmin(axis=0), bounds[:, 2:].argmax(axis=0)])
    more_x, more_y = shapely.get_coordinates(shapes[outer]).T
    return np.r_[x, more_x], np.r_[y, more_y]
