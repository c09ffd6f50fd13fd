"""The two ways to measure distance: straight across a plane, or along the globe.

Both embed points in a Euclidean space, where a KD-tree can search. ``chord_range`` says how
a true distance shows up there, so that only close calls need the exact formula.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pyproj

from spatialcv._common import Array

Bounds: TypeAlias = tuple[float, float, float, float]
Boxes: TypeAlias = tuple[Array, Array, Array, Array]
_ROUNDING_METRES = 1e-6  # points that are closer are one place, written in two ways
#: Edges on the globe are curves, and those that come this close are taken to touch.
TOUCHING_METRES = 0.005
_SHORT_CHORD = 30_000  # metres, under which `arc` is right to half a millimetre


@dataclass(frozen=True)
class Plane:
    """Euclidean distance, in the units of the coordinates."""

    def sides(self, bounds: Bounds) -> tuple[float, float]:
        return bounds[2] - bounds[0], bounds[3] - bounds[1]

    def embed(self, x: Array, y: Array) -> Array:
        return np.column_stack([x, y])

    def between(self, x1: Any, y1: Any, x2: Any, y2: Any) -> Array:
        return np.sqrt((x1 - x2) ** 2 + (y1 - y2) ** 2)

    def between_embedded(self, a: Array, b: Array) -> Array:
        return self.between(*a, *b)

    def between_boxes(self, a: Boxes, b: Boxes) -> Array:
        across, up = (np.maximum(a[k] - b[k + 2], b[k] - a[k + 2]).clip(0) for k in (0, 1))
        return np.sqrt(across**2 + up**2)

    def least_distance(self, chord: Array) -> Array:
        return chord

    def chord_range(self, distance: Any) -> tuple[Any, Any]:
        # The tiny term keeps a zero radius usable as a KD-tree's open upper bound.
        return distance * (1 - 1e-14), distance * (1 + 1e-14) + 1e-150

    def arc(self, chord: Array) -> Array:
        return chord

    def chord(self, arc: float) -> float:
        return arc


@dataclass(frozen=True)
class Globe:
    """Geodesic distance in metres, between longitudes and latitudes on an ellipsoid."""

    a: float
    f: float
    #: Under this many metres, the shortest chord is the shortest geodesic to 1 part in 10^6.
    CHORDS_AGREE: ClassVar[float] = 200_000

    @cached_property
    def geod(self) -> pyproj.Geod:
        return pyproj.Geod(a=self.a, f=self.f)

    @property
    def e2(self) -> float:
        return self.f * (2 - self.f)

    @property
    def radii(self) -> tuple[float, float]:
        """The smallest and largest radius of curvature anywhere on the ellipsoid."""
        return self.a * (1 - self.e2), self.a / (1 - self.f)

    def metres_per_degree(self, lat: float) -> tuple[float, float]:
        """The ground length of one degree eastward and one northward."""
        w2 = 1 - self.e2 * np.sin(np.radians(lat)) ** 2
        across = np.radians(self.a / np.sqrt(w2))
        return across * np.cos(np.radians(lat)), across * (1 - self.e2) / w2

    def sides(self, bounds: Bounds) -> tuple[float, float]:
        """The width, at its widest, and the height of a box."""
        west, south, east, north = bounds
        per_x, per_y = self.metres_per_degree(np.clip(0, south, north))
        return (east - west) * per_x, (north - south) * per_y

    def embed(self, x: Array, y: Array) -> Array:
        lon, lat = np.radians(x), np.radians(y)
        sine = np.sin(lat)
        normal = self.a / np.sqrt(1 - self.e2 * sine**2)
        ring = normal * np.cos(lat)
        return np.column_stack(
            [ring * np.cos(lon), ring * np.sin(lon), normal * (1 - self.e2) * sine]
        )

    def between(self, x1: Any, y1: Any, x2: Any, y2: Any) -> Array:
        ends = np.broadcast_arrays(x1, y1, x2, y2)
        if ends[0].size == 1:  # pyproj takes a one-element array for a scalar, with a warning
            distance = np.full(ends[0].shape, self.geod.inv(*(end.item() for end in ends))[2])
        else:
            x1, y1, x2, y2 = map(np.array, ends)
            distance = self.geod.inv(x1, y1, x2, y2)[2]
        distance[distance < _ROUNDING_METRES] = 0
        return distance

    def between_embedded(self, a: Array, b: Array) -> Array:
        """The distance between the ground above embedded points, which have the axes first."""
        offset = a - b
        distance = self.arc(np.sqrt(np.einsum("ij,ij->j", offset, offset)))
        far = np.flatnonzero(distance > _SHORT_CHORD)
        if len(far):
            distance[far] = self.between(*self._degrees(a[:, far]), *self._degrees(b[:, far]))
        return distance

    def _degrees(self, points: Array) -> tuple[Array, Array]:
        x, y, z = points
        ring = (1 - self.e2) * np.sqrt(x**2 + y**2)
        return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, ring))

    def between_boxes(self, a: Boxes, b: Boxes) -> Array:
        """A lower bound: the haversine formula at its most favourable, on the tightest sphere."""
        up = np.maximum(a[1] - b[3], b[1] - a[3]).clip(0)
        middles = (a[0] + a[2] - b[0] - b[2]) / 2
        across = np.abs(middles - 360 * np.rint(middles / 360)) - (a[2] - a[0] + b[2] - b[0]) / 2
        shrink = np.prod([np.cos(np.radians(np.maximum(-box[1], box[3]))) for box in (a, b)], 0)
        rise, run = (np.sin(np.radians(angle) / 2) ** 2 for angle in (up, across.clip(0)))
        angle = 2 * np.arcsin(np.sqrt((rise + shrink * run).clip(0, 1)))
        return (angle * self.radii[0] - TOUCHING_METRES).clip(0)

    def least_distance(self, chord: Array) -> Array:
        """A lower bound on the distance between points with this chord."""
        across = 2 * self.radii[1] * 1.001
        return across * np.arcsin(np.minimum(chord / across, 1)) - TOUCHING_METRES

    def most_distance(self, chord: Array) -> Array:
        """An upper bound on the same."""
        across = 2 * self.radii[0] * 0.999
        return np.where(
            chord < 0.97 * across, across * np.arcsin((chord / across).clip(0, 1)), 4 * self.a
        )

    def chord_range(self, distance: Any) -> tuple[Any, Any]:
        """Bounds on the straight line through the Earth between points this far apart."""
        tight, wide = self.radii
        low, high = (
            2 * radius * np.sin(np.minimum(distance / (2 * radius), np.pi / 2))
            for radius in (tight * 0.999, wide * 1.001)
        )
        # Near the antipode a longer geodesic need not have a longer chord.
        return np.minimum(low, 1.95 * tight) - _ROUNDING_METRES, high + _ROUNDING_METRES

    def arc(self, chord: Array) -> Array:
        """The geodesic that goes with a chord, to 1 part in 10^5 up to 1,000 km."""
        return self._across * np.arcsin(np.minimum(chord / self._across, 1))

    def chord(self, arc: float) -> float:
        return (
            self._across * np.sin(arc / self._across) if arc < self._across * np.pi / 2 else np.inf
        )

    @property
    def _across(self) -> float:
        return 2 * self.a * (1 - self.f / 3)


Surface: TypeAlias = Plane | Globe
