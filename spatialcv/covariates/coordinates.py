"""Features that are the rows' own coordinates, which a map takes from each cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyproj

from spatialcv._common import Array, listing, sample_positions
from spatialcv.geo.crs import moved
from spatialcv.geo.locations import Locations
from spatialcv.geo.longitudes import wrap
from spatialcv.rows.axes import other_words

#: Words that do not make a name say anything but that it is a coordinate.
_PLAIN = {
    "easting",
    "northing",
    "coord",
    "coordinate",
    "utm",
    "m",
    "deg",
    "degrees",
    "dd",
    "decimal",
}


class LackingFeaturesError(ValueError):
    def __init__(self, where: str, names: list[Any], cure: str) -> None:
        super().__init__(f"The {where} lack the feature {listing(names)}. {cure}")
        self.names = names

    def __reduce__(self) -> tuple[Any, ...]:
        return ValueError, self.args  # from a worker


@dataclass(frozen=True)
class Coordinate:
    """A feature that is x (axis 0) or y (axis 1) in some CRS."""

    name: Any
    crs: pyproj.CRS | None
    axis: int
    #: For longitudes, where the 360 degrees that the model was trained on begin.
    west: float
    #: Whether it might as well be the coordinate's absolute value, as ``abs_lat`` is in the north.
    may_be_absolute: bool

    def of(self, xy: tuple[Array, Array]) -> Array:
        values = np.where(np.isfinite(xy[self.axis]), xy[self.axis], np.nan)
        if self.axis == 0 and self.crs is not None and self.crs.is_geographic and len(values):
            values = wrap(values, self.west)
        if self.may_be_absolute and (values < 0).any():
            raise LackingFeaturesError(
                "new places",
                [self.name],
                f"At the samples it equals {'xy'[self.axis]}, but that is negative here, and its "
                "name does not say that it is the plain coordinate. Supply it, or name it so.",
            )
        return values


def coordinate_columns(
    table: pd.DataFrame, locations: Locations, crs: pyproj.CRS | None
) -> dict[Any, int]:
    """The columns that hold the rows' x (0) or y (1) in this CRS, but for rounding."""
    rows = sample_positions(len(table), 200)
    numeric = table.take(rows).select_dtypes("number")
    axes = moved(locations.x[rows], locations.y[rows], locations.crs, crs)
    numbers = numeric.to_numpy(float, na_value=np.inf)
    found: dict[Any, int] = {}
    for axis, values in enumerate(axes):
        if np.isfinite(values).all():
            is_equal = np.abs(numbers - values[:, None]).max(axis=0) < 1e-3 * np.ptp(values)
            found |= dict.fromkeys(numeric.columns[is_equal], axis)
    return found


def coordinate_features(
    training: pd.DataFrame, locations: Locations | None, other: pyproj.CRS | None = None
) -> dict[Any, Coordinate]:
    """The features that are x or y in the rows' CRS, in degrees or in ``other``."""
    if locations is None:
        return {}
    on_earth = locations.crs is not None and locations.crs.geodetic_crs is not None
    others = [crs for crs in (other, pyproj.CRS(4326)) if crs is not None and on_earth]
    found = {}
    for crs in (*others, locations.crs):
        axes = coordinate_columns(training, locations, crs)
        for name, axis in axes.items():
            low, high = training[name].min(), training[name].max()
            west = 0 if high > 180 else -360 if low < -180 else -180
            rest = other_words(name)
            has_partner = any(a != axis and other_words(n) == rest for n, a in axes.items())
            is_plain = has_partner or all(word in _PLAIN or word.isdigit() for word in rest)
            found[name] = Coordinate(name, crs, axis, west, low >= 0 and not is_plain)
    return found
