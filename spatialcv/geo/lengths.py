"""Turn what the user wrote for a block or buffer size into a distance."""

import math
import numbers
import re
from dataclasses import dataclass
from typing import Any

from spatialcv._common import arg, counted
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.diameter import diameter
from spatialcv.geo.units import METRES_PER

MAX_NEIGHBOUR_ORDER = 100
_SPELLING = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z%-]*)\s*")
_NEIGHBOURS = re.compile(r"\s*(\d+)\s*neighbou?rs?\s*")


@dataclass(frozen=True)
class Length:
    """A distance in the units of ``Locations.space(on_ground)``, and how to say it."""

    value: float
    on_ground: bool
    label: str
    #: For a buffer of shapes that touch, how many steps from one to the next it takes.
    order: int = 0

    @classmethod
    def ground(cls, value: float, locations: Locations, origin: str = "") -> "Length":
        return cls(value, True, locations.describe(value) + (f" ({origin})" if origin else ""))


def resolve_length(name: str, written: Any, locations: Locations) -> Length:
    """Apply the table in docs/distances.md to the parameter ``name``."""
    if isinstance(written, str) and (match := _NEIGHBOURS.fullmatch(written.lower())):
        return _neighbours(name, written, int(match[1]), locations)
    amount, unit = _parse(name, written)
    if not unit and 0 < amount < 1:
        if (
            name != "buffer_size"
            or locations.in_degrees
            or (locations.metres_per_unit or 0) >= 1000
        ):
            raise ValueError(
                f"{arg(name, written)} is ambiguous. Write "
                f'"{amount * 100:g}%" for a share of the largest distance between rows, '
                f'"{amount:g} units" for units of the coordinates, or a distance like "10 km".'
            )
        amount, unit = amount * 100, "%"
    if amount == 0:
        return Length.ground(0.0, locations)
    if unit == "%":
        return Length.ground(amount / 100 * diameter(locations.ground), locations, f"{amount:g}%")
    if unit in METRES_PER:
        if locations.metres_per_ground_unit is None:
            raise ValueError(
                f"{arg(name, written)} is a distance on the ground, but the coordinates have no "
                f"CRS. Pass {arg('crs=')} (such as 'EPSG:4326') or {arg('units=')} (such as "
                f"'km'), or give {arg(name)} as a plain number in the units of the coordinates."
            )
        value = amount * METRES_PER[unit] / locations.metres_per_ground_unit
        return Length.ground(value, locations)
    if not unit and locations.in_degrees:
        raise ValueError(
            f"{arg(name, written)} would be in degrees, whose length changes with latitude. "
            f'Give a ground distance, such as "{amount:g} km" or "{amount:g} m".'
        )
    if locations.geodesic:
        return Length(amount, False, f"{amount:g} units")
    return Length.ground(amount, locations)


def resolve_ground_length(name: str, written: Any, locations: Locations) -> Length:
    """The same, for a length that will be compared with ground distances."""
    length = resolve_length(name, written, locations)
    if not length.on_ground:
        raise ValueError(f'{arg(name, written)} must be a distance on the ground, such as "5 km".')
    return length


def _neighbours(name: str, written: str, order: int, locations: Locations) -> Length:
    if name != "buffer_size":
        raise ValueError(f'{arg(name, written)} must be a distance, such as "5 km".')
    if locations.shapes is None:
        raise ValueError(
            f"{arg(name, written)} counts shapes that touch, and these rows are points. "
            'Give a distance, such as "5 km".'
        )
    if not 1 <= order <= MAX_NEIGHBOUR_ORDER:
        raise ValueError(f"{arg(name, written)} must count from 1 to {MAX_NEIGHBOUR_ORDER}.")
    return Length(0.0, True, counted(order, "neighbour"), order)


def _parse(name: str, written: Any) -> tuple[float, str]:
    amount, unit = math.nan, ""
    if isinstance(written, numbers.Real) and not isinstance(written, bool):
        amount = float(written)
    elif isinstance(written, str) and (match := _SPELLING.fullmatch(written.lower())):
        amount, unit = float(match[1]), match[2]
    if not 0 <= amount < math.inf or unit not in {"", "%", "unit", "units", *METRES_PER}:
        raise ValueError(
            f"{arg(name, written)} is not a distance. Write zero or more, as in "
            '"500 m", "2.5 km", "3 mi", "10%", or 10 for units of the coordinates.'
            + (' Polygons also take "2 neighbours".' if name == "buffer_size" else "")
        )
    return amount, unit
