"""Choose a tiling for the rows and find the blocks they occupy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, sample_positions
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Globe
from spatialcv.geo.tilings.chart import Chart
from spatialcv.geo.tilings.grids import Bands, Hexagons, Shift, Squares, Tiling
from spatialcv.geo.tilings.regions import Charted, Voronoi

MAX_BLOCKS_ACROSS = 1_000_000
MAX_KMEANS_BLOCKS = 5_000
BLOCKS_PER_FOLD = 4


@dataclass(frozen=True, eq=False)
class Blocks:
    """The occupied blocks of a tiling. A block's number is its position in ``keys``."""

    tiling: Tiling
    keys: Array
    on_ground: bool

    def locate(self, space: Space) -> Array:
        """The number of the block that holds each row, or -1."""
        return pd.Index(self.keys).get_indexer(self.tiling.keys(space))


def compact(keys: Array) -> tuple[Array, Array, Array]:
    """The distinct keys in order, each row's position among them, and their row counts."""
    if keys.max() > 4 * len(keys):
        number, distinct = pd.factorize(keys, sort=True)
        return distinct, number, np.bincount(number)
    counts = np.bincount(keys)
    distinct = np.flatnonzero(counts)
    if len(distinct) == len(counts):
        return distinct, keys, counts
    return distinct, (np.cumsum(counts > 0) - 1).take(keys), counts[distinct]


def flatten(space: Space) -> tuple[Space, Callable[[Tiling], Tiling]]:
    """The rows on a plane, and a function that lays a tiling of that plane where they are."""
    if not isinstance(space.surface, Globe):
        return space.points, lambda tiling: tiling
    chart = Chart.around(space)
    return chart.flatten(space), partial(Charted, chart)


def regular_tiling(
    space: Space, shape: str, size: float, shift: Shift = (0, 0), aligned: bool = False
) -> Tiling:
    """Squares or hexagons. A checkerboard needs them ``aligned``, unlike bands of latitude."""
    across = max(space.sides) / size if size else np.inf
    if across > MAX_BLOCKS_ACROSS:
        raise ValueError(
            f"{arg('block_size')} is too small: the rows would span {across:,.0f} blocks, and the "
            f"limit is {MAX_BLOCKS_ACROSS:,}. Raise {arg('block_size')}, and check its unit."
        )
    lattice = Hexagons if shape == "hexagon" else Squares
    if not isinstance(space.surface, Globe):
        return lattice.over(space, size, shift)
    if lattice is Squares and not aligned:
        return Bands.over(space, size, shift)
    chart = Chart.around(space)
    flat = chart.flatten(space)
    if aligned and chart.is_far(flat.x).any():
        # With a grid that repeats from disc to disc, a block at the rim meets only its twin.
        size = chart.between_discs / max(round(chart.between_discs / size), 1)
        near_x = flat.x - chart.between_discs * chart.is_far(flat.x)
        flat = Space(np.r_[flat.x, near_x], np.tile(flat.y, 2), flat.surface)
    return Charted(chart, lattice.over(flat, size, shift))


def kmeans_tiling(space: Space, size: float, rng: np.random.RandomState) -> Tiling:
    """As many compact clusters as there are occupied squares of this size."""
    from sklearn.cluster import KMeans  # slow to import, and most splits never need it

    count = len(compact(regular_tiling(space, "grid", size).keys(space))[0])
    if count > MAX_KMEANS_BLOCKS:
        raise ValueError(
            f"This {arg('block_size')} means {count:,} k-means blocks, and the limit is "
            f"{MAX_KMEANS_BLOCKS:,}. Raise {arg('block_size')}, or use "
            f"{arg('block_shape', 'hexagon')}."
        )
    flat, lay_on = flatten(space.collapsed[0])
    sample = flat.take(sample_positions(len(flat), max(10_000, 10 * count))).sites[0].embedded
    clusters = KMeans(min(count, len(sample)), n_init=1, random_state=rng).fit(sample)
    return lay_on(Voronoi.framing(flat, clusters.cluster_centers_, np.arange(clusters.n_clusters)))


def default_size(space: Space, shape: str, n_folds: int, buffer: float = 0) -> float:
    """The largest round size that gives a few occupied blocks to each fold."""
    sample = (
        space.points
        if len(space) <= 5000
        else space.points.take(sample_positions(len(space), 5000))
    )
    n_sites = len(sample.sites[0])
    if n_sites < n_folds:
        sample, n_sites = space.points, len(space.points.sites[0])
    span = max(space.sides) or 1.0
    # The span of the bulk of the rows, so that one stray location does not set the scale.
    ends = np.quantile([sample.seamless_x, sample.y], [0.02, 0.98], axis=1)
    bulk = max(space.surface.sides(tuple(ends.ravel())))
    wanted = BLOCKS_PER_FOLD * n_folds
    size = span / np.sqrt(wanted) * 1.5
    while True:
        size = float(f"{size:.2g}")
        counts = compact(regular_tiling(sample, shape, size).keys(sample))[2]
        # Blocks under twice the buffer leave little to train on, and far smaller blocks than
        # a line of them would need only cut through clusters.
        buffer_bound = len(counts) >= 2 * n_folds and size < 2 * buffer
        clusters_found = size <= bulk / wanted and counts.max() <= 1.5 * len(sample) / n_folds
        if (
            len(counts) >= min(wanted, n_sites)
            or buffer_bound
            or (clusters_found and len(counts) >= n_folds)
            or size < 2 * span / MAX_BLOCKS_ACROSS
        ):
            return size
        size *= 0.88
