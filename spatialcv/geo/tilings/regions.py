"""Irregular blocks: the user's polygons, and the areas nearest to a set of centres."""

from dataclasses import dataclass
from functools import cached_property

import geopandas
import numpy as np
import shapely
from scipy.spatial import cKDTree

from spatialcv._common import Array, first_rows
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Plane
from spatialcv.geo.tilings.chart import Chart
from spatialcv.geo.tilings.grids import Tiling


@dataclass(frozen=True, eq=False)
class Polygons(Tiling):
    """A key is a position in ``shapes``. Where polygons meet or overlap, the first one wins."""

    shapes: Array

    def keys(self, space: Space) -> Array:
        sites, site = space.points.collapsed
        polygon, point = shapely.STRtree(sites.geometry).query(self.shapes, predicate="intersects")
        keys = np.full(len(sites), -1)
        keys[point[::-1]] = polygon[::-1]
        return keys[site]

    def areas(self, keys: Array) -> Array:
        return self.shapes[keys]


@dataclass(frozen=True, eq=False)
class Voronoi(Tiling):
    """Each point of the plane takes the label of the nearest centre."""

    centres: Array
    labels: Array
    #: West, south, east and north of the area that is drawn.
    frame: tuple[float, ...]

    @classmethod
    def framing(cls, space: Space, centres: Array, labels: Array) -> "Voronoi":
        # Rounded outward, so that the frame does not give away the outermost rows.
        step = 2.0 ** np.floor(np.log2(max(space.sides) / 16 or 1))
        corners = np.round(np.array(space.bounds) / step + [-1, -1, 1, 1]) * step
        return cls(centres, labels, tuple(corners.tolist()))

    @classmethod
    def around_sites(cls, space: Space, labels: Array) -> "Voronoi":
        sites, site = space.sites  # distinct shapes may still share a point
        return cls.framing(space, sites.embedded, labels[first_rows(site)])

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.centres)

    def in_words(self, size: str | None) -> str:
        return (
            "clusters of locations"
            if size is None
            else "k-means clusters of locations, of uneven sizes"
        )

    def keys(self, space: Space) -> Array:
        sites, site = space.points.collapsed
        return self.labels[self.tree.query(sites.embedded)[1]][site]

    def areas(self, keys: Array) -> Array:
        frame = shapely.box(*self.frame)
        diagram = shapely.voronoi_polygons(
            shapely.multipoints(self.centres), extend_to=frame, ordered=True
        )
        cells = geopandas.GeoDataFrame(geometry=shapely.make_valid(shapely.get_parts(diagram)))
        merged = cells.dissolve(self.labels, method="coverage" if len(cells) > 5000 else "unary")
        return shapely.intersection(shapely.make_valid(merged.geometry[keys].to_numpy()), frame)


@dataclass(frozen=True, eq=False)
class Charted(Tiling):
    """A tiling of the plane, laid on the globe through an equal-area chart."""

    chart: Chart
    flat: Tiling

    def in_words(self, size: str | None) -> str:
        return self.flat.in_words(size)

    def keys(self, space: Space) -> Array:
        return self.flat.keys(self.chart.flatten(space))

    def areas(self, keys: Array) -> Array:
        return self.chart.restore(self.flat.areas(keys))

    def colours(self, keys: Array, n: int) -> Array:
        x, y = shapely.get_coordinates(shapely.centroid(self.flat.areas(keys))).T
        far = self.chart.is_far(x)
        twins = self.flat.keys(Space(x - far * self.chart.between_discs, y, Plane()))
        return (self.flat.colours(twins, n) + far) % n
