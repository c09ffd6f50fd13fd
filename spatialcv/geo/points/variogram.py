"""The empirical variogram, and the range of a model fitted to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar, nnls
from scipy.spatial.distance import pdist

from spatialcv._common import (
    Array,
    arg,
    check_choice,
    joint_codes,
    means_by,
    refuse_rows,
    sample_positions,
)
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Globe

#: Each rises from 0 to 1 with distance, counted in practical ranges.
MODELS: dict[str, Callable[[Array], Array]] = {
    "spherical": lambda h: np.where(h < 1, 1.5 * h - 0.5 * h**3, 1),
    "exponential": lambda h: 1 - 0.05**h,
    "gaussian": lambda h: 1 - 0.05 ** (h**2),
}
ALL_PAIRS_UP_TO = 3000  # locations
_FEWEST_SITES = 10  # fewer give too few pairs to fit three parameters
_MOST_CONSIDERED = 100_000  # locations, of which the pairs are a small sample anyway
_NO_CORRELATION = "y shows no spatial correlation at the distances between these rows"


@dataclass(frozen=True)
class VariogramFit:
    empirical: pd.DataFrame
    model: str
    nugget: float
    partial_sill: float
    fitted_range: float
    #: Why the range is not identified; empty if it is.
    reason: str

    @property
    def identified(self) -> bool:
        return not self.reason

    @property
    def range(self) -> float:
        return self.fitted_range if self.identified else np.nan

    def curve(self, distance: Array) -> Array:
        return self.nugget + self.partial_sill * MODELS[self.model](distance / self.fitted_range)


def fit_variogram(
    space: Space, y: Any, edges: Array | None = None, model: str | None = None
) -> VariogramFit:
    """Fit each model, or the one named, and keep the best."""
    check_choice("model", model, (None, *MODELS))
    space, values = _site_means(space.points, _numbers(y))
    if len(space) < _FEWEST_SITES:
        raise ValueError(f"A variogram needs {_FEWEST_SITES} distinct locations; got {len(space)}.")
    distance, semivariance = _pairs(space, values)
    if edges is None:
        return _fit_at_own_scale(distance, semivariance, model, np.hypot(*space.sides) / 2)
    return _fit(_binned(distance, semivariance, edges), model)


def _numbers(y: Any) -> Array:
    column = pd.Series(np.ravel(y)).infer_objects()
    if column.dtype.kind not in "biuf" and column.nunique() == 2:
        column = (column == column.dropna().iloc[0]).where(column.notna()).astype(float)
    if column.dtype.kind not in "biuf" or len(column) != len(y):
        raise ValueError("A variogram needs y as one column of numbers, or of two classes.")
    values = column.to_numpy(float, na_value=np.nan)
    refuse_rows(~np.isfinite(values), f"{arg('y')} is missing or infinite", "Drop those rows.")
    return values


def _site_means(space: Space, values: Array) -> tuple[Space, Array]:
    """One value per location, so that busy stations do not outweigh the others."""
    sites, site = space.sites if len(space) <= _MOST_CONSIDERED else space.collapsed
    if isinstance(site, slice):
        return sites, values
    return sites, means_by(site, values)


def _pairs(space: Space, values: Array) -> tuple[Array, Array]:
    """The distance and half the squared difference of all pairs, or of a sample of them.

    Pairs among random rows are nearly all far apart, so rows also pair up within ever smaller
    cells. Which pairs are taken never depends on the values.
    """
    if len(space) <= ALL_PAIRS_UP_TO:
        distance = pdist(space.embedded)
        if isinstance(space.surface, Globe) and len(space) <= 1000:
            i, j = np.triu_indices(len(space), 1)
            distance = space.surface.between(space.x[i], space.y[i], space.x[j], space.y[j])
        else:
            distance = space.surface.arc(distance)
        return distance, pdist(values[:, None], "sqeuclidean") / 2
    rng = np.random.RandomState(0)
    rows = rng.permutation(sample_positions(len(space), _MOST_CONSIDERED))
    space, values = space.take(rows), values[rows]
    points, side = space.embedded, max(space.sides) * 2
    chords, halves = [], []
    for level in range(10):
        cell = joint_codes(*np.floor(points / (side / 2**level) + rng.uniform()).T)
        order = np.argsort(cell, kind="stable")
        for lag in range(1, 1 + max(2, 200_000 // len(order))):
            together = cell[order[lag:]] == cell[order[:-lag]]
            i, j = order[lag:][together], order[:-lag][together]
            chords.append(np.linalg.norm(points.take(i, 0) - points.take(j, 0), axis=1))
            halves.append((values[i] - values[j]) ** 2 / 2)
    return space.surface.arc(np.concatenate(chords)), np.concatenate(halves)


def _binned(distance: Array, semivariance: Array, edges: Array) -> pd.DataFrame:
    """The classical estimator over the pairs with lower < distance <= upper."""
    kept = (distance > edges[0]) & (distance <= edges[-1])
    distance, semivariance = distance[kept], semivariance[kept]
    where = edges.searchsorted(distance) - 1
    pairs, distances, sums = (
        np.bincount(where, weights, len(edges) - 1) for weights in (None, distance, semivariance)
    )
    table = pd.DataFrame({"lower": edges[:-1], "upper": edges[1:], "n_pairs": pairs})
    table = table.assign(mean_distance=distances / table["n_pairs"], gamma=sums / table["n_pairs"])
    return table[pairs > 0].reset_index(drop=True)


def _fit_at_own_scale(
    distance: Array, semivariance: Array, model: str | None, cutoff: float
) -> VariogramFit:
    """Start from half the extent, and zoom in while the range falls in the first few bins."""

    def fit_up_to(limit: float) -> VariogramFit:
        table = _binned(distance, semivariance, np.linspace(0, limit, 21))
        return _fit(table[table["n_pairs"] >= 5].reset_index(drop=True), model)

    fit = fit_up_to(cutoff)
    while fit.fitted_range < cutoff / 8 or fit.reason == _NO_CORRELATION:
        cutoff /= 3
        if np.count_nonzero((distance > 0) & (distance <= cutoff)) < 600:
            break
        if (closer := fit_up_to(cutoff)).identified:
            fit = closer
    return fit


def _fit(table: pd.DataFrame, model: str | None) -> VariogramFit:
    """Least squares, weighted as gstat does: by pairs over squared distance."""
    if len(table) < 4:
        reason = "too few distances have enough pairs"
        return VariogramFit(table, model or "spherical", np.nan, np.nan, np.nan, reason)
    h, gamma = table["mean_distance"].to_numpy(), table["gamma"].to_numpy()
    pairs = table["n_pairs"].to_numpy()
    root_weight = np.sqrt(pairs) / h * h[0]
    scale = gamma.max() or 1

    def solve(name: str, log_range: float) -> tuple[Array, float]:
        design = np.column_stack([np.ones_like(h), MODELS[name](h / np.exp(log_range))])
        return nnls(design * root_weight[:, None], gamma / scale * root_weight)

    def best_range(name: str) -> float:
        grid = np.linspace(np.log(h[0] / 2), np.log(h[-1] * 10), 60)
        at = int(np.argmin([solve(name, value)[1] for value in grid]))
        bounds = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
        return minimize_scalar(lambda value: solve(name, value)[1], bounds=bounds).x

    candidates = [(name, best_range(name)) for name in ([model] if model else MODELS)]
    name, log_range = min(candidates, key=lambda candidate: solve(*candidate)[1])
    nugget, partial_sill = solve(name, log_range)[0] * scale
    reach = float(np.exp(log_range))
    fit = VariogramFit(table, name, float(nugget), float(partial_sill), reach, "")
    return replace(fit, reason=_doubt(fit, h, gamma, pairs))


def _doubt(fit: VariogramFit, h: Array, gamma: Array, pairs: Array) -> str:
    sill = fit.nugget + fit.partial_sill
    inside = h < fit.fitted_range
    # How far the short pairs fall below the sill, in standard errors for Gaussian noise.
    dip = (pairs * (1 - gamma / (sill or 1)))[inside].sum() / np.sqrt(2 * pairs[inside].sum() or 1)
    if fit.partial_sill <= 0.1 * sill or dip < 4:
        return _NO_CORRELATION
    far = np.average(gamma[-len(h) // 4 :], weights=pairs[-len(h) // 4 :])
    if fit.fitted_range > h[-1] or far > 1.5 * sill:
        return "the variogram keeps rising without a sill, as it does under a trend"
    return ""
