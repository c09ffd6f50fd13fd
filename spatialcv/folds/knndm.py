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
from sklearn.metrics import pairwise_distances_argmin

from spatialcv._common import Array, sample_positions
from spatialcv.folds.assignment import deal
from spatialcv.folds.layouts import Layout
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Plane
from spatialcv.geo.tilings.blocks import compact
from spatialcv.geo.tilings.grids import Hexagons, Squares

_MOST_SEEDS = 800  # more atoms than this are gathered around seeds before they are clustered
_MOST_PROBES = 800  # locations, whose distances stand for all when candidates are compared
_NEAREST_KEPT = 200  # neighbours of each probe, so that most candidates need no new search
# With more sites than _DENSE, those do not reach the next seed, so a thinning sample follows.
_DENSE, _THINNED_KEPT = 10_000, 400
_QUANTILES = (np.arange(512) + 0.5) / 512
_SIZES = 60  # numbers of clusters to try; W changes little from one to the next


@dataclass(frozen=True)
class Candidate:
    #: The folds that have no background, though there is some.
    n_lacking: int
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


def is_clustered(spacing: Array, predicted: Array) -> bool:
    """Whether sites are nearer each other than the prediction points are to them (KS, 5%)."""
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


@dataclass(frozen=True, eq=False)
class Search:
    """Tries many clusterings of the sites, each dealt into folds in a few ways."""

    layout: Layout
    #: For each site, its rows and the atom that it belongs to.
    rows_at: Array
    atom: Array
    #: For each atom, the background rows that go with it, if there are any.
    background: Array | None
    n_folds: int
    max_share: float

    def best(self, predicted: Array, count: int, rng: np.random.RandomState) -> list[Candidate]:
        """The ``count`` best distinct partitions."""
        atom, rows_at, n_folds = self.atom, self.rows_at, self.n_folds
        weight = np.bincount(atom, rows_at)
        rows_by_atom = coo_array((rows_at, (atom, np.arange(len(atom)))))
        centre = rows_by_atom @ self.layout.positions / weight[:, None]
        seeds, seed_of_atom = _gather(centre, rng)
        probes = _Probes.of(self.layout, rows_at, atom, seed_of_atom[atom])
        target = np.quantile(predicted, _QUANTILES, method="inverted_cdf")
        offsets = centre - centre.mean(axis=0)
        axes = np.linalg.eigh(offsets.T @ offsets)[1]
        along_main_axis = weight * (offsets @ axes[:, -1])
        flat = centre if centre.shape[1] == 2 else offsets @ axes[:, [-1, -2 % len(axes)]]

        best: list[Candidate] = []
        for cluster in _clusterings(flat, seeds, seed_of_atom, n_folds, rng):
            rows = np.bincount(cluster, weight)
            if len(rows) < n_folds or rows.max() > self.max_share * weight.sum():
                continue
            by_position = np.argsort(np.bincount(cluster, along_main_axis) / rows, kind="stable")
            probed = cluster[probes.atoms]
            for order in (by_position, rng.permutation(len(rows)), rng.permutation(len(rows))):
                fold = _deal_clusters(rows, order, n_folds)
                loads = np.bincount(fold, rows, n_folds)
                if loads.min() == 0 or loads.max() > self.max_share * weight.sum():
                    continue
                w = float(np.abs(probes.quantiles(fold.astype(np.int16)[probed]) - target).mean())
                if all(w != other.w for other in best):
                    best.append(Candidate(self._lacking(fold, cluster), w, cluster, fold))
                    best = sorted(best, key=lambda each: (each.n_lacking, each.w))[:count]
        return best

    def _lacking(self, fold: Array, cluster: Array) -> int:
        if self.background is None:
            return 0
        return int((np.bincount(fold[cluster], self.background) == 0).sum())


def _gather(centre: Array, rng: np.random.RandomState) -> tuple[Array, Array]:
    if len(centre) <= _MOST_SEEDS:
        return centre, np.arange(len(centre))
    seeds = centre[rng.choice(len(centre), _MOST_SEEDS, replace=False)]
    is_flat = centre.shape[1] == 2
    nearest = (
        cKDTree(seeds).query(centre)[1] if is_flat else pairwise_distances_argmin(centre, seeds)
    )
    used, seed_of_atom, _ = compact(nearest)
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

    With many sites, a probe keeps its nearest ones, a sample of the others, and the nearest around
    each seed.
    """

    #: The atoms that matter. The next fields and ``quantiles`` know them by their place in this.
    atoms: Array
    own_atom: Array
    weight: Array
    neighbour_atom: Array
    distance: Array

    @classmethod
    def of(cls, layout: Layout, rows_at: Array, atom: Array, seed: Array) -> "_Probes":
        chosen, weight = np.arange(len(rows_at)), rows_at
        if len(rows_at) > _MOST_PROBES:
            picks = sample_positions(int(rows_at.sum()), _MOST_PROBES)
            chosen, weight = np.unique(
                rows_at.cumsum().searchsorted(picks, "right"), return_counts=True
            )
        candidates = layout.possible_neighbours(chosen, _NEAREST_KEPT)
        by_seed = candidates[np.argsort(seed[candidates], kind="stable")]
        starts = np.flatnonzero(np.diff(seed[by_seed], prepend=-1))
        sizes = np.diff(starts, append=len(by_seed))
        # A site's chance to be kept then falls with the square of its distance.
        luck = np.sqrt(np.random.default_rng(0).random(len(by_seed)))
        neighbours, measured = [], []
        for distance in layout.separations(chosen, by_seed):
            kept = np.arange(len(distance))
            if len(distance) > len(starts) + _NEAREST_KEPT:
                least = np.flatnonzero(
                    distance == np.minimum.reduceat(distance, starts).repeat(sizes)
                )
                nearest = np.argpartition(distance, _NEAREST_KEPT)[:_NEAREST_KEPT]
                if len(distance) > _DENSE:
                    thinned = np.argpartition(distance * luck, _THINNED_KEPT)[:_THINNED_KEPT]
                    nearest = np.r_[nearest, thinned]
                kept = np.r_[least[least.searchsorted(starts)], np.sort(nearest)]
            kept = kept[np.argsort(distance[kept], kind="stable")]
            neighbours.append(by_seed[kept])
            measured.append(distance[kept])
        neighbour, table = layout.as_distances(chosen, np.array(neighbours), np.array(measured))
        place, atoms = pd.factorize(atom[np.r_[chosen, neighbour.ravel()]])
        own, others = place[: len(chosen)], place[len(chosen) :].reshape(neighbour.shape)
        return cls(atoms, own, weight, others, table)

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
