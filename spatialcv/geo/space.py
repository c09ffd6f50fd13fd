"""Rows laid out on one surface, ready to be measured."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import cKDTree

from spatialcv._common import Array, first_rows, joint_codes, sample_positions
from spatialcv.geo.crs import Projection
from spatialcv.geo.longitudes import unwrap
from spatialcv.geo.reprojection import METRES_PER_DEGREE, in_degrees
from spatialcv.geo.shapes.extents import Discs, Extents
from spatialcv.geo.surfaces import Bounds, Globe, Surface


@dataclass(frozen=True, eq=False)
class Space:
    """One point per row and, if the rows are lines or polygons, their shapes.

    Shapes stay in their own coordinates, where their edges are straight and their inside is plain.
    """

    x: Array
    y: Array
    surface: Surface
    shapes: Array | None = None
    #: What those coordinates are, if x and y are the degrees that they were turned into.
    projection: Projection | None = None

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Array | slice) -> "Space":
        shapes = None if self.shapes is None else self.shapes[rows]
        return Space(self.x[rows], self.y[rows], self.surface, shapes, self.projection)

    @cached_property
    def points(self) -> "Space":
        """The same rows, reduced to their representative points."""
        return self if self.shapes is None else replace(self, shapes=None)

    @cached_property
    def geometry(self) -> Array:
        """The rows as shapes in x and y, to draw or to fill."""
        if self.shapes is None:
            return shapely.points(self.x, self.y)
        return self.shapes if self.projection is None else in_degrees(self.shapes, self.projection)

    @cached_property
    def own_geometry(self) -> Array:
        if self.shapes is None and self.projection is not None:
            return shapely.points(*self.projection.from_degrees(self.x, self.y))
        return self.geometry if self.shapes is None else self.shapes

    @property
    def metres_per_own_unit(self) -> float:
        """Roughly, on the globe. On a plane, lengths stay in their own unit."""
        if self.projection is not None:
            return self.projection.metres_per_unit
        return METRES_PER_DEGREE if isinstance(self.surface, Globe) else 1.0

    def own_to_xy(self, x: Array, y: Array) -> tuple[Array, Array]:
        return (x, y) if self.projection is None else self.projection.to_degrees(x, y)

    def lift(self, own: Array) -> Array:
        """Embed points that are in the shapes' coordinates. Both have the axes first."""
        return self.surface.embed(*self.own_to_xy(*own)).T

    @cached_property
    def seamless_x(self) -> Array:
        return unwrap(self.x) if isinstance(self.surface, Globe) else self.x

    @cached_property
    def bounds(self) -> Bounds:
        """West, south, east and north of the points. East may pass 180 on the globe."""
        x, y = self.seamless_x, self.y
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    @cached_property
    def sides(self) -> tuple[float, float]:
        return self.surface.sides(self.bounds)

    @cached_property
    def extents(self) -> Extents:
        return Extents.of(self)

    @cached_property
    def discs(self) -> Discs:
        return Discs.of(self)

    @cached_property
    def embedded(self) -> Array:
        return self.surface.embed(self.x, self.y)

    @cached_property
    def tree(self) -> cKDTree:
        # Compact nodes make queries from beyond the points, as from a test block, far slower.
        return cKDTree(self.embedded, balanced_tree=False, compact_nodes=False)

    @cached_property
    def sites(self) -> tuple["Space", Array]:
        """The distinct locations, and the one that each row is at."""
        site = joint_codes(self.x, self.y)
        if self.shapes is not None:
            twins = np.flatnonzero(np.bincount(site)[site] > 1)
            models = self.shapes[first_rows(site)[site[twins]]]
            unlike = twins[~shapely.equals_exact(self.shapes[twins], models)]
            variant = np.zeros(len(self), dtype=np.intp)
            variant[unlike] = 1 + joint_codes(shapely.to_wkb(self.shapes[unlike]))
            site = joint_codes(site, variant)
        return self.take(first_rows(site)), site

    @cached_property
    def collapsed(self) -> tuple["Space", Array | slice]:
        """``sites`` if a sample shows that finding them will pay, or else the rows themselves."""
        probe = sample_positions(len(self), 4096)
        distinct = joint_codes(self.x[probe], self.y[probe]).max() + 1
        return self.sites if distinct < 0.9 * len(probe) else (self, slice(None))
