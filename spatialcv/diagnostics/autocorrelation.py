"""Whether values at neighbouring locations are alike: Moran's I, and how it fades with distance."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.spatial.distance import pdist

from spatialcv._common import Array, first_rows, joint_codes, means_by, sample_positions, to_digits
from spatialcv.geo.locations import Locations
from spatialcv.geo.space import Space

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NEIGHBOURS = 8
FEWEST_LOCATIONS = NEIGHBOURS + 2
# A bin of few pairs is noise, and the pairs grow with the square of the locations.
_BINS, _FEWEST_PAIRS, _MOST_PAIRED = 15, 10, 2_000
_MOST_LOCATIONS, _PATCHES_ACROSS = 100_000, 20  # which give Moran's I to a thousandth or two


@dataclass(frozen=True, eq=False, repr=False)
class Autocorrelation:
    """How alike the residuals of neighbouring locations are.

    Attributes:
        moran: Moran's I on each location's 8 nearest, with weights that sum to 1 (Moran 1950).
            Of over 100,000 locations, it takes about that many, in patches.
        expected: Its value if the residuals were shuffled among the locations, just under 0.
        p_value: The chance of an I this high after such a shuffle, by the normal approximation
            of Cliff and Ord (1981).
        correlogram: ``moran`` and ``n_pairs`` by ``distance``, out to half the extent. It takes the
            pairs among at most 2,000 locations.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets, evaluate
        >>> plots, cells = datasets.simulate_landscape()
        >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
        >>> bool(result.residual_autocorrelation().moran > 0)
        True
    """

    moran: float
    expected: float
    p_value: float
    correlogram: pd.DataFrame
    locations: Locations

    @classmethod
    def of(cls, locations: Locations, rows: Array, values: Array) -> "Autocorrelation":
        """Of ``values`` at these rows. Those at one location are averaged first."""
        space = locations.ground.points
        site = joint_codes(space.x[rows], space.y[rows])
        if (n := site.max() + 1) > _MOST_LOCATIONS:
            kept = _in_patches(space, rows, _MOST_LOCATIONS / n)
            rows, values, site = rows[kept], values[kept], joint_codes(site[kept])
        if (n := site.max() + 1) < FEWEST_LOCATIONS:
            raise ValueError(
                f"Moran's I on {NEIGHBOURS} neighbours needs {FEWEST_LOCATIONS} tested locations, "
                f"and there are {n}."
            )
        space, mean = space.take(rows[first_rows(site)]), means_by(site, values)
        with np.errstate(invalid="ignore"):
            z = (mean - mean.mean()) / mean.std()
        moran, variance = _moran(space, z)
        p_value = stats.norm.sf((moran + 1 / (n - 1)) / np.sqrt(variance))
        return cls(moran, -1 / (n - 1), float(p_value), _correlogram(space, z), locations)

    def plot(self) -> "Figure":
        """The correlogram."""
        from spatialcv.viz.charts import plot_correlogram

        return plot_correlogram(self)

    def __repr__(self) -> str:
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        return f"Moran's I of the residuals is {to_digits(self.moran, 0.1)} ({p})"


def _in_patches(space: Space, rows: Array, share: float) -> Array:
    """About this share of the rows, in patches, so that most keep their own neighbours."""
    some = rows[sample_positions(len(rows), 10_000)]
    steps = np.arange(1, _PATCHES_ACROSS) / _PATCHES_ACROSS
    column, line = (
        np.quantile(axis[some], steps).searchsorted(axis[rows]) for axis in (space.x, space.y)
    )
    patch = column * _PATCHES_ACROSS + line
    order = np.random.RandomState(0).permutation(_PATCHES_ACROSS**2)
    reached = np.bincount(patch, minlength=len(order))[order].cumsum()
    return np.flatnonzero(order.argsort()[patch] <= reached.searchsorted(share * len(rows)))


def _moran(space: Space, z: Array) -> tuple[float, float]:
    """The statistic of standardised values, and its variance under randomisation."""
    n, k = float(len(z)), NEIGHBOURS
    # In the tree's own order, each search finds the last one's nodes in the cache.
    order, near = space.tree.indices, np.empty((len(z), k), np.intp)
    near[order] = space.tree.query(space.embedded[order], list(range(2, k + 2)))[1]
    links = sparse.csr_array(
        (np.ones(near.size, dtype=bool), near.ravel(), np.arange(0, near.size + 1, k)),
        (len(z),) * 2,
    )
    s1 = (near.size + links.multiply(links.T).nnz) / k**2
    s2 = ((1 + np.bincount(near.ravel(), minlength=len(z)) / k) ** 2).sum()
    kurtosis = np.mean(z**4)
    plain = n * ((n**2 - 3 * n + 3) * s1 - n * s2 + 3 * n**2)
    tails = kurtosis * ((n**2 - n) * s1 - 2 * n * s2 + 6 * n**2)
    variance = (plain - tails) / ((n - 1) * (n - 2) * (n - 3) * n**2) - 1 / (n - 1) ** 2
    return float(z @ z[near].mean(axis=1) / n), float(variance)


def _correlogram(space: Space, z: Array) -> pd.DataFrame:
    some = sample_positions(len(z), _MOST_PAIRED)
    distance = space.surface.arc(pdist(space.embedded[some]))
    products = np.outer(z[some], z[some])[np.triu_indices(len(some), 1)]
    where = (distance * (2 * _BINS / distance.max())).astype(np.intp)
    pairs, lengths, sums = (np.bincount(where, v)[:_BINS] for v in (None, distance, products))
    kept = pairs >= _FEWEST_PAIRS
    columns = {"distance": lengths[kept] / pairs[kept], "moran": sums[kept] / pairs[kept]}
    return pd.DataFrame(columns | {"n_pairs": pairs[kept]})
