"""Where the rows lie for distance matching: on the ground, or among their features."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors

from spatialcv._common import Array, chunks, first_rows, joint_codes, sample_positions
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.features import FeatureNeighbours, in_deviations
from spatialcv.geo.points.proximity import separations
from spatialcv.geo.shapes.links import distances
from spatialcv.geo.space import Space
from spatialcv.geo.tilings.blocks import Blocks, flatten
from spatialcv.geo.tilings.regions import Voronoi
from spatialcv.rows.samples import Samples

_NEAREST_MEASURED = 6  # shapes around each probe, edge to edge
_FAR_SITES = 100_000  # of very many, which stand for all beyond a probe's nearest
_DISTANCES_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class Layout(ABC):
    """The sites are the distinct places of the rows, but for any background."""

    #: What a site is called.
    noun: ClassVar[str]

    #: Each row's site. Background has that of the nearest presence.
    site: Array
    #: Each row's place among the distinct places of all the rows.
    own_site: Array
    #: Labels whose rows should stay together.
    ties: Array | None
    #: From each point of the prediction area to the nearest site.
    predicted: Array

    @property
    def n_sites(self) -> int:
        return int(self.site.max()) + 1

    @property
    @abstractmethod
    def positions(self) -> Array:
        """Where the sites are, on axes along which they can be clustered."""

    @abstractmethod
    def spacing(self) -> Array:
        """From each of many sites to the nearest other."""

    @abstractmethod
    def separations(self, probes: Array, order: Array) -> Iterator[Array]:
        """From each of some sites to all in this order, in a measure that grows with distance."""

    @abstractmethod
    def describe(self, distance: float) -> str:
        """A distance in words."""

    def possible_neighbours(self, probes: Array, count: int) -> Array:
        """The sites to measure to: the ``count`` nearest to each probe, and enough of the rest."""
        if (n := self.n_sites) <= 2 * _FAR_SITES:
            return np.arange(n)
        nearest = self._nearest(probes, count).ravel()
        return np.unique(np.r_[probes, nearest, sample_positions(n, _FAR_SITES)])

    @abstractmethod
    def _nearest(self, probes: Array, count: int) -> Array:
        """The nearest sites to each of some."""

    def as_distances(self, probes: Array, neighbour: Array, table: Array) -> tuple[Array, Array]:
        """Each probe's neighbours and true distances, nearest first, from their separations."""
        return neighbour, table

    def blocks(self, cluster: Array) -> Blocks | None:
        """The areas of clusters on a map, from each row's cluster."""
        return None


@dataclass(frozen=True, eq=False)
class OnTheGround(Layout):
    noun = "location"

    locations: Locations
    sites: Space

    @classmethod
    def of(cls, samples: Samples, targets: Locations) -> Self:
        locations = presences = samples.need("coordinates")
        sites, own_site = locations.ground.sites
        site = own_site
        if samples.background is not None:
            presences = locations.take(samples.presences)
            sites, of_presence = presences.ground.sites
            site = sites.tree.query(locations.ground.embedded)[1]
            site[samples.presences] = of_presence
        predicted = presences.to_nearest(targets, as_points=sites.shapes is None)
        return cls(site, own_site, samples.groups, predicted, locations, sites)

    @cached_property
    def _flat(self) -> tuple[Space, Any]:
        """The places of all the rows on a plane, and how to lay a tiling of that where they are."""
        return flatten(self.locations.ground.sites[0])

    @property
    def positions(self) -> Array:
        has_background = len(self.sites) < len(self._flat[0])
        return (flatten(self.sites) if has_background else self._flat)[0].embedded

    def spacing(self) -> Array:
        probes = self.sites.take(sample_positions(len(self.sites), 10_000))
        return self.sites.surface.arc(self.sites.tree.query(probes.embedded, [2])[0][:, 0])

    def separations(self, probes: Array, order: Array) -> Iterator[Array]:
        points = self.sites.points.take(order)
        places = pd.Index(order).get_indexer(probes)
        return (separations(points, np.array([place]))[0] for place in places)

    def _nearest(self, probes: Array, count: int) -> Array:
        return self.sites.tree.query(self.sites.embedded[probes], count)[1]

    def describe(self, distance: float) -> str:
        return self.locations.describe(distance)

    def as_distances(self, probes: Array, neighbour: Array, table: Array) -> tuple[Array, Array]:
        table = self.sites.surface.arc(table)
        if self.sites.shapes is None:
            return neighbour, table
        return _edge_to_edge(self.sites, probes, neighbour, table)

    def blocks(self, cluster: Array) -> Blocks:
        flat, lay_on = self._flat
        tiling = lay_on(Voronoi.around_sites(flat, cluster[first_rows(self.own_site)]))
        return Blocks(tiling, np.arange(cluster.max() + 1), on_ground=True)


@dataclass(frozen=True, eq=False)
class AmongFeatures(Layout):
    noun = "row"

    sites: Array

    @classmethod
    def of(cls, samples: Samples, points: Array, targets: Array) -> Self:
        """``points`` and ``targets`` are the standardised features of the rows and of the area."""
        own_site, presences = joint_codes(*points.T), samples.presences
        of_presence = pd.factorize(own_site[presences])[0]
        sites, site = points[presences[first_rows(of_presence)]], own_site
        if samples.background is not None:
            site = pairwise_distances_argmin(points, sites)
            site[presences] = of_presence
        ties = samples.groups
        if ties is None and samples.coordinates is not None:
            ties = samples.coordinates.ground.sites[1]
        return cls(site, own_site, ties, FeatureNeighbours(sites).nearest(targets, False), sites)

    @property
    def positions(self) -> Array:
        return self.sites

    def spacing(self) -> Array:
        probes = self.sites[sample_positions(len(self.sites), 2_000)]
        return NearestNeighbors(n_neighbors=2).fit(self.sites).kneighbors(probes)[0][:, 1]

    def separations(self, probes: Array, order: Array) -> Iterator[Array]:
        points = self.sites[order]
        for part in chunks(len(probes), max(_DISTANCES_AT_ONCE // len(points), 1)):
            yield from euclidean_distances(self.sites[probes[part]], points)

    def _nearest(self, probes: Array, count: int) -> Array:
        search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(self.sites)
        return search.kneighbors(self.sites[probes], return_distance=False)

    def describe(self, distance: float) -> str:
        return in_deviations(distance)


def _edge_to_edge(
    sites: Space, probes: Array, neighbour: Array, between_points: Array
) -> tuple[Array, Array]:
    """Neighbours and distances in order again: exact for the nearest shapes, and else estimated."""

    def in_order(neighbour: Array, table: Array) -> tuple[Array, Array]:
        order = np.argsort(table, axis=1, kind="stable")
        return np.take_along_axis(neighbour, order, 1), np.take_along_axis(table, order, 1)

    # The mean radius of a square, a disc or a straight line is 0.64 to 0.9 of this reach.
    radius = 0.75 * sites.extents.reach
    neighbour, table = in_order(
        neighbour, between_points - radius[probes, None] - radius[neighbour]
    )
    closest = neighbour[:, : _NEAREST_MEASURED + 1]  # each probe is its own neighbour too
    exact = distances(sites, sites, probes.repeat(closest.shape[1]), closest.ravel())
    table[:, : closest.shape[1]] = exact.reshape(closest.shape)
    return in_order(neighbour, table.clip(0))
