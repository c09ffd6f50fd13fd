"""Find features that were interpolated from the target before the rows were split.

Any smooth covariate resembles its neighbours' targets. An interpolation follows them so closely,
noise and all, that they explain it better than its own values at those neighbours do.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, first_rows, joint_codes, means_by, sample_positions
from spatialcv.geo.points.neighbours import Neighbours, Placed
from spatialcv.rows.samples import Samples

# The neighbours and powers that people interpolate with.
_COUNTS, _POWERS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64), (0, 1, 2)
# Each probe costs a search, and with few of them features match by chance.
_MOST_PROBES, _FEWEST_PROBES = 600, 30
_MOST_DATED_ROWS = 20_000  # whole timestamps are sampled beyond this, for speed
# Of a feature's variance, the most that may be left unexplained; and the most of what its own
# neighbouring values leave.
_MOST_LEFT, _MOST_OF_OWN = 0.1, 0.5
_ROUNDING = 1e-6  # a difference that storing numbers can make


def interpolated(samples: Samples, table: pd.DataFrame) -> list[Any]:
    """The features that look like a weighted mean of nearby targets."""
    numeric, target = table.select_dtypes("number"), samples.need("target")
    if (
        samples.coordinates is None
        or numeric.empty
        or not (target.is_numeric or len(target.classes) == 2)
    ):
        return []
    y = np.asarray(target.values if target.is_numeric else target.codes, dtype=float)
    found: list[Any] = []
    for placed, row, values in _views(samples, np.where(np.isfinite(y), y, np.nanmean(y))):
        probes = sample_positions(len(placed), _MOST_PROBES)
        distance, near = Neighbours(placed).nearest(placed.take(probes), _COUNTS[-1])
        probes, near, distance = (a[np.isfinite(distance[:, 1])] for a in (probes, near, distance))
        if len(probes) < _FEWEST_PROBES:
            continue
        of_target = _means(values[near], distance)
        counts = np.isfinite(distance).sum(axis=1, keepdims=True).clip(max=_COUNTS)
        with_own = (of_target[:, : len(_COUNTS)] * counts + values[probes, None]) / (counts + 1)
        features = numeric.take(row[probes]).to_numpy(float, na_value=np.nan)
        for k, feature in enumerate(features.T):
            known = np.isfinite(feature)
            if known.sum() < _FEWEST_PROBES or len(np.unique(feature[known])) < 5:
                continue
            left = _unexplained(feature[known], of_target[known], with_own[known, 1:])
            if _ROUNDING < left < _MOST_LEFT:
                around = numeric.iloc[:, k].take(row[near].ravel()).to_numpy(float, na_value=np.nan)
                around = np.where(np.isfinite(around), around, feature[known].mean())
                of_itself = _means(around.reshape(near.shape), distance)
                left = (
                    0 if left < _MOST_OF_OWN * _unexplained(feature[known], of_itself[known]) else 1
                )
            found += [numeric.columns[k]] * bool(left <= _ROUNDING)
    return list(dict.fromkeys(found))


def _views(samples: Samples, y: Array) -> Iterator[tuple[Placed, Array, Array]]:
    """Places with their mean target, and the same within moments. Each with a row that it has."""
    space = samples.need("coordinates").ground.points
    sites, site = space.collapsed
    if not isinstance(site, np.ndarray):
        yield Placed(sites), np.arange(len(y)), y
        return
    yield Placed(sites), first_rows(site), means_by(site, y)
    if (moment := samples.moments) is not None and (count := moment.max() + 1) > 1:
        chosen = sample_positions(count, max(_MOST_DATED_ROWS * count // len(y), 1))
        rows = np.flatnonzero(np.isin(moment, chosen))
        unit = joint_codes(site[rows], moment[rows])
        first, mean = rows[first_rows(unit)], means_by(unit, y[rows])
        yield Placed(space.take(first), moment[first]), first, mean


def _means(values: Array, distance: Array) -> Array:
    """For each row, its neighbours' mean under each power and count."""
    last, means = np.subtract(_COUNTS, 1), []
    for power in _POWERS:
        weight = (distance[:, :1] / distance) ** power * np.isfinite(distance)
        means.append((weight * values).cumsum(axis=1)[:, last] / weight.cumsum(axis=1)[:, last])
    return np.hstack(means)


def _unexplained(feature: Array, means: Array, others: Array | None = None) -> float:
    """The share of the variance left by the best single mean, or by a blend if rows allow one."""
    single = means if others is None else np.hstack([means, others])
    feature, means, single = (a - a.mean(axis=0) for a in (feature, means, single))
    total, n = feature @ feature, len(feature)
    left = 1 - ((feature @ single) ** 2 / (single**2).sum(axis=0).clip(1e-300)).max() / total
    if n > 2 * means.shape[1]:
        slopes, _, rank, _ = np.linalg.lstsq(means, feature, rcond=1e-8)
        left = min(left, ((feature - means @ slopes) ** 2).sum() / total * (n - 1) / (n - 1 - rank))
    return float(left)
