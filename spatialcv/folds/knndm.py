"""K-fold nearest neighbour distance matching (after Linnenbrink et al. 2024).

Many clusterings are dealt into folds, and each is scored by W: the Wasserstein distance between
its test-to-training distances and the prediction-to-sample distances.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy, vq
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.stats import ks_2samp

from spatialcv._common import Array, sample_positions
from spatialcv.folds.assignment import deal
from spatialcv.geo.points.proximity import separations
from spatialcv.geo.shapes.links import distances
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Plane
from spatialcv.geo.tilings.blocks import compact
from spatialcv.geo.tilings.grids import Hexagons, Squares

_MOST_SEEDS = 800  # more atoms than this are gathered around seeds before they are clustered
_MOST_PROBES = 800  # locations, whose distances stand for all when candidates are compared
_NEAREST_KEPT = 200  # neighbours of each probe, so that most candidates need no new search
_NEAREST_MEASURED = 6  # shapes around each probe, edge to edge
_QUANTILES = (np.arange(512) + 0.5) / 512
_SIZES = 60  # numbers of clusters to try; W changes little from one to the next


@dataclass(frozen=True)
class Candidate:
    w: float
    cluster_of_atom: Array
    fold_of_cluster: Array


def atoms_of_sites(site: Array, groups: Array | None, n_folds: int, max_share: float) -> Array:
    """What cannot be divided: a site, joined with other sites that its groups visit."""
    n_sites = site.max() + 1
    if groups is not None and groups.ndim == 1:
        size = n_sites + groups.max() + 1
        visits = coo_array((np.ones(len(site)), (site, n_sites + groups)), shape=(size, size))
        atom = pd.factorize(connected_components(visits, directed=False)[1][:n_sites])[0]
        if atom.max() + 1 >= n_folds and np.bincount(atom[site]).max() <= max_share * len(site):
            return atom
    return np.arange(n_sites)


def is_clustered(sites: Space, predicted: Array) -> bool:
    """Whether sites are nearer each other than the prediction points are to them (KS, 5%)."""
    probes = sites.take(sample_positions(len(sites), 10_000))
    spacing = sites.surface.arc(sites.tree.query(probes.embedded, [2])[0][:, 0])
    excess = ks_2samp(spacing, predicted, alternative="greater", method="asymp").statistic
    n, m = len(spacing), len(predicted)
    return bool(np.exp(-2 * excess**2 * n * m / (n + m)) < 0.05)


def scatter(sites: Space, rows_at: Array, n_folds: int, rng: np.random.RandomState) -> Array:
    """Random folds of even size, in which a site avoids the folds of its nearest neighbours.

    A purely random fold takes some of a test row's neighbours with it, which the map never does.
    """
    distance, neighbours = sites.tree.query(sites.embedded, list(range(2, min(len(sites), 13) + 1)))
    closeness = (distance[:, :1] / distance.clip(1e-300)) ** 4
    fold, load = np.full(len(sites), n_folds), np.zeros(n_folds)
    full = rows_at.sum() / n_folds
    for site in rng.permutation(len(sites)):
        crowding = np.bincount(fold[neighbours[site]], closeness[site], n_folds + 1)[:-1]
        fold[site] = choice = (crowding + 1e-6 * load / full + 1e6 * (load >= full)).argmin()
        load[choice] += rows_at[site]
    return fold


def search(
    sites: Space,
    flat: Array,
    rows_at: Array,
    atom: Array,
    predicted: Array,
    n_folds: int,
    max_share: float,
    count: int,
    rng: np.random.RandomState,
) -> list[Candidate]:
    """The ``count`` best distinct partitions. ``flat`` holds the sites' positions on a plane."""
    weight = np.bincount(atom, rows_at)
    centre = np.column_stack([np.bincount(atom, rows_at * axis) / weight for axis in flat.T])
    seeds, seed_of_atom = _gather(centre, rng)
    probes = _Probes.of(sites, rows_at, atom, seed_of_atom[atom])
    target = np.quantile(predicted, _QUANTILES, method="inverted_cdf")
    offsets = centre - centre.mean(axis=0)
    along_main_axis = weight * (offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1])

    best: list[Candidate] = []
    for cluster in _clusterings(centre, seeds, seed_of_atom, n_folds, rng):
        rows = np.bincount(cluster, weight)
        if len(rows) < n_folds or rows.max() > max_share * weight.sum():
            continue
        by_position = np.argsort(np.bincount(cluster, along_main_axis) / rows, kind="stable")
        for order in (by_position, rng.permutation(len(rows)), rng.permutation(len(rows))):
            fold = _deal_clusters(rows, order, n_folds)
            loads = np.bincount(fold, rows, n_folds)
            if loads.min() == 0 or loads.max() > max_share * weight.sum():
                continue
            w = float(np.abs(probes.quantiles(fold.astype(np.int16)[cluster]) - target).mean())
            if all(w != other.w for other in best):
                best = sorted([*best, Candidate(w, cluster, fold)], key=lambda c: c.w)[:count]
    return best


def _gather(centre: Array, rng: np.random.RandomState) -> tuple[Array, Array]:
    if len(centre) <= _MOST_SEEDS:
        return centre, np.arange(len(centre))
    seeds = centre[rng.choice(len(centre), _MOST_SEEDS, replace=False)]
    used, seed_of_atom, _ = compact(cKDTree(seeds).query(centre)[1])
    return seeds[used], seed_of_atom


def _clusterings(
    centre: Array, seeds: Array, seed_of_atom: Array, n_folds: int, rng: np.random.RandomState
) -> Iterator[Array]:
    """Clusterings of the atoms from several families, since none wins everywhere."""
    yield np.arange(len(centre))
    counts = np.unique(
        np.geomspace(n_folds, max(len(seeds) - 2, n_folds), _SIZES).round().astype(int)
    )
    for linkage in ("ward", "average") if len(seeds) > n_folds else ():
        tree = hierarchy.linkage(seeds, linkage)
        for count in counts:
            yield hierarchy.fcluster(tree, count, "maxclust")[seed_of_atom] - 1
    for count in counts[counts < len(seeds)]:
        centres = seeds[rng.choice(len(seeds), count, replace=False)]
        # Variety is worth more here than convergence, so a run that loses a cluster can go.
        with suppress(vq.ClusterError):
            yield vq.kmeans2(seeds, centres, 3, minit="matrix", missing="raise")[1][seed_of_atom]
    plane = Space(centre[:, 0].copy(), centre[:, 1].copy(), Plane())
    span = max(plane.sides)
    for size in span / np.geomspace(1.5, 2 * np.sqrt(len(centre)), _SIZES) if span else ():
        for grid in (Squares, Hexagons):
            yield compact(grid.over(plane, size, (rng.uniform(), rng.uniform())).keys(plane))[1]


def _deal_clusters(rows: Array, order: Array, n_folds: int) -> Array:
    """A cluster that can fill a fold gets its own, and the others are dealt in turn."""
    is_large = rows[order] >= rows.sum() / n_folds
    large, small = order[is_large], order[~is_large]
    fold = np.empty(len(rows), dtype=np.intp)
    fold[large] = np.arange(len(large))
    fold[small] = len(large) + deal(len(small), max(n_folds - len(large), 1))
    return fold


@dataclass(frozen=True)
class _Probes:
    """Some sites with their neighbours in order, to score a partition without a search.

    With many sites, a probe keeps its nearest ones and the nearest around each seed.
    """

    own_atom: Array
    weight: Array
    neighbour_atom: Array
    distance: Array

    @classmethod
    def of(cls, sites: Space, rows_at: Array, atom: Array, seed: Array) -> "_Probes":
        chosen, weight = np.arange(len(sites)), rows_at
        if len(sites) > _MOST_PROBES:
            picks = sample_positions(int(rows_at.sum()), _MOST_PROBES)
            chosen, weight = np.unique(
                rows_at.cumsum().searchsorted(picks, "right"), return_counts=True
            )
        by_seed = np.argsort(seed, kind="stable")
        starts = np.flatnonzero(np.diff(seed[by_seed], prepend=-1))
        sizes = np.diff(starts, append=len(sites))
        measured, neighbours, chords = sites.points.take(by_seed), [], []
        for probe in np.argsort(by_seed)[chosen]:
            distance, kept = separations(measured, np.array([probe]))[0], np.arange(len(sites))
            if len(sites) > len(starts) + _NEAREST_KEPT:
                least = np.flatnonzero(
                    distance == np.minimum.reduceat(distance, starts).repeat(sizes)
                )
                nearest = np.argpartition(distance, _NEAREST_KEPT)[:_NEAREST_KEPT]
                kept = np.r_[least[least.searchsorted(starts)], np.sort(nearest)]
            kept = kept[np.argsort(distance[kept], kind="stable")]
            neighbours.append(by_seed[kept])
            chords.append(distance[kept])
        neighbour, table = np.array(neighbours), sites.surface.arc(np.array(chords))
        if sites.shapes is not None:
            neighbour, table = _edge_to_edge(sites, chosen, neighbour, table)
        return cls(atom[chosen], weight, atom[neighbour], table)

    def quantiles(self, fold_of_atom: Array) -> Array:
        """Quantiles of the distance from a probe to the nearest site in another fold."""
        own = fold_of_atom[self.own_atom]
        pending, found = np.arange(len(own)), self.distance[:, -1].copy()
        # Most probes meet another fold among their first few neighbours.
        for columns in (slice(0, 32), slice(32, 160), slice(160, None)):
            other = fold_of_atom.take(self.neighbour_atom[pending, columns]) != own[pending, None]
            if other.size:
                met = other.any(axis=1)
                found[pending[met]] = self.distance[
                    pending[met], columns.start + other[met].argmax(axis=1)
                ]
                pending = pending[~met]
        order = np.argsort(found)
        return found[order][
            self.weight[order].cumsum().searchsorted(_QUANTILES * self.weight.sum())
        ]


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
