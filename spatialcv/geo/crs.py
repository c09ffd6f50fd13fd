"""What a CRS says about coordinates, and how points move from one CRS to another."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pyproj

from spatialcv._common import Array, arg, in_python, refuse_rows, sample_positions
from spatialcv.geo.surfaces import Globe
from spatialcv.geo.units import METRES_PER

MAX_SCALE_ERROR = 0.01
_RELABEL = "with set_crs(4326, allow_override=True)"
# Rounding puts points on the rim of a world map beyond it, by up to these shares. The second is
# for Robinson's, which is a table and no formula.
_RIM = (1e-9, 1e-5)
# GDAL's names for a GeoPackage's srs_id 0 and -1, both of which mean that it has no CRS.
_UNDEFINED = ("undefined geographic srs", "undefined cartesian srs", "undefined srs")


def parse_crs(crs: Any) -> pyproj.CRS:
    try:
        parsed = pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise ValueError(
            f"{arg('crs', crs)} is not a known CRS. Use a code like 'EPSG:4326'."
        ) from None
    if parsed.is_geocentric:
        raise ValueError(f"{parsed.name} is Earth-centred. Reproject the rows to EPSG:4326.")
    return parsed


def defined(crs: pyproj.CRS | None) -> pyproj.CRS | None:
    """The CRS, or None if it only stands in for a missing one."""
    return None if crs is None or crs.name.lower().replace("_", " ") in _UNDEFINED else crs


def horizontal(crs: pyproj.CRS) -> pyproj.CRS:
    crs = crs.sub_crs_list[0] if crs.is_compound else crs
    crs = crs.source_crs if crs.is_bound and crs.source_crs else crs
    return crs.to_2d() if len(crs.axis_info) > 2 else crs


def globe_of(crs: pyproj.CRS) -> Globe:
    geod = crs.get_geod()
    assert geod is not None
    return Globe(geod.a, geod.f)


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


def could_be_degrees(x: Array, y: Array) -> bool:
    return bool(y.min() >= -90 and y.max() <= 90 and x.min() >= -360 and x.max() <= 360)


def check_degrees(crs: pyproj.CRS, lon: Array, lat: Array) -> None:
    if abs(crs.axis_info[0].unit_conversion_factor / np.radians(1) - 1) > 1e-9:
        raise ValueError(f"{crs.name} is not in degrees. Reproject the rows to EPSG:4326.")
    if not could_be_degrees(lon, lat):
        refuse_rows(
            (np.abs(lat) > 90) | (np.abs(lon) > 360),
            "The latitude is beyond 90 degrees or the longitude beyond 360",
            "The axes look swapped: give x (longitude) first."
            if could_be_degrees(lat, lon)
            else "Check for swapped axes (longitude goes first), or give the projected CRS.",
        )


def warn_of_mislabelled_degrees(crs: pyproj.CRS, x: Array, y: Array) -> None:
    if not could_be_degrees(x[:1], y[:1]) or not could_be_degrees(x, y):
        return
    # A plot's own grid starts at the origin, or counts in whole steps.
    starts_at_origin = max(abs(x.min()), abs(y.min())) <= max(np.ptp(x), np.ptp(y)) / 4
    if not starts_at_origin and (x % 1).any() and (y % 1).any():
        warnings.warn(
            f"The coordinates look like longitudes and latitudes, but their CRS is {crs.name}, "
            f"whose unit is the {crs.axis_info[0].unit_name}. If they are degrees, their CRS is "
            f"EPSG:4326: correct it {in_python(_RELABEL, 'in the file')}.",
            stacklevel=2,
        )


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


@lru_cache(maxsize=16)
def projection_of(crs: pyproj.CRS) -> "Projection":
    return Projection(crs)


@dataclass(frozen=True, eq=False)
class Projection:
    """A projected CRS, and the way between it and degrees on its own datum."""

    crs: pyproj.CRS

    @cached_property
    def degrees(self) -> pyproj.CRS:
        """Not its base CRS, which may count in other angles."""
        return pyproj.crs.GeographicCRS(datum=horizontal(self.crs).datum)

    @cached_property
    def metres_per_unit(self) -> float:
        return self.crs.axis_info[0].unit_conversion_factor

    @cached_property
    def seam(self) -> float:
        """The longitude of the map's left edge."""
        operation = horizontal(self.crs).coordinate_operation
        parameters = {p.name: p.value for p in operation.params} if operation else {}
        names = ("Longitude of natural origin", "Longitude of false origin", "Longitude of origin")
        return next((float(parameters[name]) for name in names if name in parameters), 0) - 180

    @cached_property
    def _transform(self) -> Callable[..., tuple[Array, Array]]:
        return _transformer(horizontal(self.crs), self.degrees).transform

    def from_degrees(self, lon: Array, lat: Array) -> tuple[Array, Array]:
        return transformed(partial(self._transform, direction="INVERSE"), lon, lat)

    def to_degrees(self, x: Array, y: Array, strict: bool = True) -> tuple[Array, Array]:
        """Points that are off the map are refused, or else come back infinite."""
        lon, lat = transformed(self._transform, x, y)
        for share in _RIM:
            if not len(off := np.flatnonzero(~np.isfinite(lon + lat))):
                break
            inward = (axis[off] * (1 - share) for axis in (x, y))
            lon[off], lat[off] = transformed(self._transform, *inward)
        if strict and not np.isfinite(lon.sum() + lat.sum()):
            bad = np.argmin(np.isfinite(lon + lat))
            raise ValueError(
                f"The location ({x[bad]:g}, {y[bad]:g}) is nowhere on Earth in {self.crs.name}. "
                "Check the CRS, and that x comes before y."
            )
        return lon, lat

    def distorts(self, x: Array, y: Array) -> bool:
        """Compare short steps on the map with the ground, at the outermost points and a sample.

        PROJ's own scale factors will not do. For Web Mercator and its like they are against a
        sphere, which is out by up to two thirds of the error that is allowed.
        """
        probe = np.r_[x.argmin(), x.argmax(), y.argmin(), y.argmax(), sample_positions(len(x), 60)]
        self.to_degrees(x[probe], y[probe])
        step = np.array([[0], [1], [0]]) / self.metres_per_unit
        stepped = (x[probe] + step).ravel(), (y[probe] + np.roll(step, 1)).ravel()
        lon, lat = self.to_degrees(*stepped, strict=False)
        if not np.isfinite(lon + lat).all():  # at the very rim of a world map
            return True
        start, east, north = globe_of(self.crs).embed(lon, lat).reshape(3, -1, 3)
        scales = np.linalg.svd(np.stack([east - start, north - start], axis=1), compute_uv=False)
        return bool(np.abs(scales - 1).max() >= MAX_SCALE_ERROR)
