"""Rows laid out under one metric, ready to be measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import cKDTree

from spatialcv._common import Array, first_rows, joint_codes, thin
from spatialcv.geo.longitudes import unwrap
from spatialcv.geo.metric import Bounds, Globe, Metric


@dataclass(frozen=True, eq=False)
class Space:
    """One point per row and, if the rows are lines or polygons, their shapes."""

    x: Array
    y: Array
    metric: Metric
    shapes: Array | None = None

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Array | slice) -> "Space":
        shapes = None if self.shapes is None else self.shapes[rows]
        return Space(self.x[rows], self.y[rows], self.metric, shapes)

    @cached_property
    def points(self) -> "Space":
        """The same rows, reduced to their representative points."""
        return self if self.shapes is None else Space(self.x, self.y, self.metric)

    @cached_property
    def geometry(self) -> Array:
        return shapely.points(self.x, self.y) if self.shapes is None else self.shapes

    @cached_property
    def seamless_x(self) -> Array:
        return unwrap(self.x) if isinstance(self.metric, Globe) else self.x

    @cached_property
    def bounds(self) -> Bounds:
        """West, south, east and north of the points. East may pass 180 on the globe."""
        x, y = self.seamless_x, self.y
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    @cached_property
    def sides(self) -> tuple[float, float]:
        return self.metric.sides(self.bounds)

    @cached_property
    def overhang(self) -> float:
        """An upper bound on how far any shape reaches from its representative point."""
        if self.shapes is None:
            return 0.0
        west, south, east, north = shapely.bounds(self.shapes).T
        dx = np.maximum(east - self.x, self.x - west)
        dy = np.maximum(north - self.y, self.y - south)
        if isinstance(self.metric, Globe):
            widest = np.cos(np.radians(np.clip(0, south, north)))
            return float(np.radians(np.hypot(dx * widest, dy).max()) * self.metric.radii[1])
        return float(np.hypot(dx, dy).max())

    @cached_property
    def embedded(self) -> Array:
        return self.metric.embed(self.x, self.y)

    @cached_property
    def tree(self) -> cKDTree:
        # Compact nodes make queries from beyond the points, as from a test block, far slower.
        return cKDTree(self.embedded, balanced_tree=False, compact_nodes=False)

    @cached_property
    def shape_tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.geometry)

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
        probe = thin(len(self), 4096)
        distinct = joint_codes(self.x[probe], self.y[probe]).max() + 1
        return self.sites if distinct < 0.9 * len(probe) else (self, slice(None))
