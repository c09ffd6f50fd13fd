"""Where the rows are, what their coordinates mean, and how that maps to the ground."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import geopandas
import numpy as np
import pyproj
import shapely

from spatialcv._common import Array, arg, chunks, refuse_rows, thin
from spatialcv.geo.longitudes import cut_at_seam, densify, mend, moved, transformed, wrap
from spatialcv.geo.metric import Globe, Plane
from spatialcv.geo.space import Space
from spatialcv.geo.units import METRES_PER, format_length, unit_symbol

MAX_SCALE_ERROR = 0.01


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
            _check_degrees(*_to_degrees(crs, x, y))
            return cls(x, y, shapes, crs, None, True)
        distorted = crs is not None and crs.is_projected and _is_distorted(crs, x, y)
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
        shapes = _plain_shapes(geometry)
        if crs is not None and parse_crs(crs).is_geographic:
            _check_degrees(*_to_degrees(parse_crs(crs), *shapely.bounds(shapes).T[2:]))
            shapes = mend(shapes)
        x, y = _representative_points(shapes).T.copy()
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
        lon, lat = _to_degrees(self.crs, self.x, self.y)
        shapes = self.shapes
        if shapes is not None and not self.in_degrees:
            shapes = densify(shapes, 10_000 / (self.metres_per_unit or 1))
            shapes = mend(_moved(shapes, lambda x, y: _to_degrees(self.crs, x, y)))
        return Space(wrap(lon), lat, _globe(self.crs), shapes)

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
        return geopandas.GeoSeries(self.space(self.in_degrees).geometry, crs=self.crs)

    def drawn(self, shapes: Array, on_ground: bool) -> geopandas.GeoSeries:
        """Areas drawn in ``space(on_ground)``, moved to the rows' CRS if they fit in it."""
        if not (on_ground and self.geodesic) or self.in_degrees:
            return geopandas.GeoSeries(shapes, crs=self.crs)
        assert self.crs is not None
        operation = _horizontal(self.crs).coordinate_operation
        parameters = {p.name: p.value for p in operation.params} if operation else {}
        west = float(parameters.get("Longitude of natural origin", 0)) - 180
        fine = shapely.segmentize(cut_at_seam(shapes, west), np.sqrt(shapely.area(shapes)) / 16)
        back = _transformer(self.crs).transform
        moved = _moved(fine, lambda lon, lat: back(lon, lat, direction="INVERSE"))
        if np.isfinite(shapely.bounds(moved)).all() and shapely.is_valid(moved).all():
            return geopandas.GeoSeries(moved, crs=self.crs)
        return geopandas.GeoSeries(shapes, crs=self.crs.geodetic_crs)

    def adopt(self, other: "Locations") -> "Locations":
        """``other`` in this CRS and measured in the same way, so the two can be compared."""
        if other.crs is not None and other.crs != self.crs:
            if self.crs is None:
                raise ValueError(
                    f"The new locations are in {other.crs.name}, but the samples have no CRS. "
                    f"Give the samples one with {arg('crs=')} or GeoDataFrame.set_crs()."
                )
            if other.shapes is None:
                other = Locations.from_xy(*moved(other.x, other.y, other.crs, self.crs), self.crs)
            else:
                shapes = other.to_series().to_crs(self.crs).to_numpy()
                other = Locations.from_geometry(shapes, self.crs)
        elif other.crs is None and other.shapes is not None:
            other = Locations.from_geometry(other.shapes, self.crs)
        elif self.in_degrees:
            _check_degrees(other.x, other.y)
        return replace(self, x=other.x, y=other.y, shapes=other.shapes)


def _plain_shapes(geometry: Array) -> Array:
    """A copy without measures and bare rings, which files lack, or empty parts, which crash."""
    shapes = geometry.copy()
    measured = shapely.has_m(shapes)
    shapes[measured] = shapely.force_2d(shapes[measured])
    for row in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.LINEARRING):
        shapes[row] = shapely.LineString(shapes[row])
    multiple = np.flatnonzero(shapely.get_type_id(shapes) > shapely.GeometryType.POLYGON)
    parts, owner = shapely.get_parts(shapes[multiple], return_index=True)
    suspect = shapely.is_empty(parts) | (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON)
    for row in np.unique(multiple[owner[suspect]]):
        own = shapely.get_parts(shapes[row])
        rebuild: Any = type(shapes[row])
        shapes[row] = rebuild(list(_plain_shapes(own[~shapely.is_empty(own)])))
    return shapes


def _representative_points(shapes: Array) -> Array:
    def of(part: slice) -> Array:
        return shapely.get_coordinates(shapely.point_on_surface(shapes[part]))

    # This is most of the cost of splitting shapes, and shapely releases the GIL for it.
    with ThreadPoolExecutor(4) as threads:
        return np.concatenate(list(threads.map(of, chunks(len(shapes), 10_000))))


def parse_crs(crs: Any) -> pyproj.CRS:
    try:
        parsed = pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise ValueError(
            f"{arg('crs', crs)} is not a known CRS. Use a code like 'EPSG:4326'."
        ) from None
    if parsed.is_geocentric:
        raise ValueError(f"{parsed.name} is Earth-centred. Convert with to_crs('EPSG:4326').")
    return parsed


def metres_per_unit(crs: pyproj.CRS | None, units: Any) -> float | None:
    if units is not None and str(units).lower() not in METRES_PER:
        raise ValueError(
            f"{arg('units', units)} is not known. Use 'm', 'km', 'ft' or 'mi', "
            f"or {arg('crs', 'EPSG:4326')} for longitude and latitude."
        )
    stated = None if units is None else METRES_PER[str(units).lower()]
    if crs is None or crs.axis_info[0].unit_name.lower() == "unknown":
        return stated
    axis = crs.axis_info[0]
    if stated and (crs.is_geographic or abs(stated / axis.unit_conversion_factor - 1) > 1e-5):
        raise ValueError(
            f"{arg('units', units)} contradicts the CRS {crs.name}, whose unit is the "
            f"{axis.unit_name}. Leave {arg('units')} out."
        )
    return axis.unit_conversion_factor


def _check_degrees(lon: Array, lat: Array) -> None:
    if lat.min() < -90 or lat.max() > 90 or lon.min() < -360 or lon.max() > 360:
        could_swap = np.abs(lon).max() <= 90 and np.abs(lat).max() <= 360
        refuse_rows(
            (np.abs(lat) > 90) | (np.abs(lon) > 360),
            "The latitude is beyond 90 degrees or the longitude beyond 360",
            "The axes look swapped: give x (longitude) first."
            if could_swap
            else "Check for swapped axes (longitude goes first), or give the projected CRS.",
        )


def _horizontal(crs: pyproj.CRS) -> pyproj.CRS:
    crs = crs.sub_crs_list[0] if crs.is_compound else crs
    return crs.source_crs if crs.is_bound and crs.source_crs else crs


def _globe(crs: pyproj.CRS) -> Globe:
    geod = crs.get_geod()
    assert geod is not None
    return Globe(geod.a, geod.f)


@lru_cache(maxsize=16)
def _transformer(crs: pyproj.CRS) -> pyproj.Transformer:
    """From ``crs`` to degrees on its own datum, whatever angles its base CRS counts in."""
    degrees = pyproj.crs.GeographicCRS(datum=_horizontal(crs).datum)
    return pyproj.Transformer.from_crs(_horizontal(crs), degrees, always_xy=True)


def _to_degrees(crs: Any, x: Array, y: Array) -> tuple[Array, Array]:
    if crs.is_geographic:
        if abs(crs.axis_info[0].unit_conversion_factor / np.radians(1) - 1) > 1e-9:
            raise ValueError(f"{crs.name} is not in degrees. Convert with to_crs('EPSG:4326').")
        return x, y
    lon, lat = transformed(_transformer(crs).transform, x, y)
    if not np.isfinite(lon.sum() + lat.sum()):
        bad = np.argmin(np.isfinite(lon + lat))
        raise ValueError(
            f"The location ({x[bad]:g}, {y[bad]:g}) is nowhere on Earth in {crs.name}. "
            "Check the CRS, and that x comes before y."
        )
    return lon, lat


def _moved(shapes: Array, move: Any) -> Array:
    return shapely.transform(shapes, lambda xy: np.column_stack(move(xy[:, 0], xy[:, 1])))


def _is_distorted(crs: pyproj.CRS, x: Array, y: Array) -> bool:
    """Compare short steps on the map with the ground, at the outermost rows and a sample.

    PROJ's own scale factors will not do. For Web Mercator and its like they are against a sphere,
    which is out by up to two thirds of the error that is allowed.
    """
    probe = np.r_[x.argmin(), x.argmax(), y.argmin(), y.argmax(), thin(len(x), 60)]
    step = np.array([[0], [1], [0]]) / crs.axis_info[0].unit_conversion_factor  # one metre
    lon, lat = _to_degrees(crs, (x[probe] + step).ravel(), (y[probe] + np.roll(step, 1)).ravel())
    start, east, north = _globe(crs).embed(lon, lat).reshape(3, -1, 3)
    scales = np.linalg.svd(np.stack([east - start, north - start], axis=1), compute_uv=False)
    return bool(np.abs(scales - 1).max() >= MAX_SCALE_ERROR)
