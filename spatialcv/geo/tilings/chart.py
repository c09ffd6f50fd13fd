"""An equal-area flat map of the whole globe, for block shapes that need a plane."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyproj
import shapely

from spatialcv._common import Array, Mask
from spatialcv.geo.crs import transformed
from spatialcv.geo.reprojection import area_in_degrees
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Globe, Plane

_UNIT_SPHERE = Globe(1.0, 0.0)
_FAR_DISC = 10  # radii east of the near one


@dataclass(frozen=True)
class Chart:
    """Lambert's azimuthal projection of the hemispheres around a centre and its antipode.

    One disc for the whole globe would smear shapes on the far side beyond use.
    """

    lon: float
    lat: float
    radius: float

    @classmethod
    def around(cls, space: Space) -> "Chart":
        assert isinstance(space.surface, Globe)
        x, y, z = _UNIT_SPHERE.embed(space.x, space.y).mean(axis=0)
        # Rounded, so that the centre is the same on every platform and is no row's position.
        lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).round()
        globe = space.surface
        mean_radius = globe.a * (1 - globe.f) / (1 - globe.e2 * np.sin(np.radians(lat)) ** 2)
        return cls(float(lon), float(lat), float(mean_radius))

    @cached_property
    def _near(self) -> pyproj.Proj:
        return pyproj.Proj(proj="laea", lon_0=self.lon, lat_0=self.lat, R=self.radius)

    @cached_property
    def _far(self) -> pyproj.Proj:
        return pyproj.Proj(proj="laea", lon_0=self.lon + 180, lat_0=-self.lat, R=self.radius)

    def _mirrored(self, x: Array) -> Array:
        """The far disc is drawn as if seen through the globe. This moves x to it, or back."""
        return self.between_discs - x

    @property
    def between_discs(self) -> float:
        return _FAR_DISC * self.radius

    def is_far(self, x: Array) -> Mask:
        return x > self.between_discs / 2

    def flatten(self, space: Space) -> Space:
        x, y = transformed(self._near, space.x, space.y)
        if (far := x**2 + y**2 > 2 * self.radius**2).any():
            x[far], y[far] = transformed(self._far, space.x[far], space.y[far])
            x[far] = self._mirrored(x[far])
        return Space(x, y, Plane())

    def restore(self, areas: Array) -> Array:
        """Areas on the chart, in longitude and latitude."""
        pieces = []
        for far in (False, True):
            centre = shapely.Point(far * self.between_discs, 0)
            disc = centre.buffer(np.sqrt(2) * self.radius, quad_segs=512)
            shapely.prepare(disc)
            clipped = np.where(shapely.intersects(disc, areas), areas, shapely.Polygon())
            on_rim = ~shapely.contains(disc, clipped)
            clipped[on_rim] = shapely.intersection(clipped[on_rim], disc)
            unproject = partial(self._unproject, far=far)
            pieces.append([area_in_degrees(area, unproject, self.radius / 100) for area in clipped])
        return shapely.union(*pieces)

    def _unproject(self, x: Array, y: Array, far: bool) -> tuple[Array, Array]:
        projection, x = (self._far, self._mirrored(x)) if far else (self._near, x)
        return transformed(partial(projection, inverse=True), x, y)
