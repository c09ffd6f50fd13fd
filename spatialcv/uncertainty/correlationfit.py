"""Fit the correlation of errors to standardised out-of-fold residuals."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from scipy.special import softmax

from spatialcv._common import Array, first_rows, joint_codes, means_by, sample_positions
from spatialcv.uncertainty.correlation import Correlation

_RANGES = 0.005 * 2.0 ** np.arange(8)  # of the longer side of the samples' box
_SILLS = np.linspace(0.025, 0.975, 20)
_MOST_ROWS, _ROWS_AT_ONCE = 2_000, 400  # for the fit in space, and in one matrix
_FEWEST_PAIRS = 30  # to tell what lasts from what passes
_LAG_BINS, _MOST_PAIRS = 24, 50_000  # pairs for each number of visits apart
_BY_MOMENTS = 0.75  # of the fit in space; the likelihood is steadier, but finds too little
_UNSURE_LEVEL = 3  # times the variance of a mean of independent residuals


class Residuals(NamedTuple):
    z: Array
    #: Each one's place, on axes along which distances are straight.
    points: Array
    fold: Array
    time: Array | None

    def take(self, rows: Array) -> "Residuals":
        time = None if self.time is None else self.time[rows]
        return Residuals(self.z[rows], self.points[rows], self.fold[rows], time)


def fit_correlation(residuals: Residuals) -> Correlation:
    """From one residual for each tested row."""
    z, points, fold, time = residuals
    z = z / (np.sqrt(np.mean(z**2)) or 1)
    ranges = np.r_[_RANGES * (np.ptp(points, axis=0).max() or 1), np.inf]
    place = joint_codes(*points.T)
    first, of_place = first_rows(place), means_by(place, z)
    lasting = _in_space([Residuals(of_place, points[first], fold[first], None)], ranges)
    passing, share, durations, memory = np.zeros(len(ranges)), 1.0, np.zeros(0), np.zeros(0)
    if time is not None and (in_time := _in_time(z, place, time)) is not None:
        share, durations, memory = in_time
        is_repeated = np.bincount(place)[place] > 1
        changes = Residuals(z - of_place[place], points, fold, time).take(is_repeated)
        passing = _in_space(_by_time(changes), ranges) / (np.mean(changes.z**2) or 1)
        share = min(max(share, lasting[-1]), 1)  # at least the error of the overall level
        # A place's mean still holds some of what passes.
        lasting = lasting * share / max(np.mean(of_place**2), lasting.sum(), 1e-300)
    elif time is not None and (days := _by_time(Residuals(z, points, fold, time))):
        lasting = np.maximum(lasting, _in_space(days, ranges))
    lasting, passing = (part / max(part.sum(), 1) for part in (lasting, passing))
    return Correlation(ranges, lasting, (1 - share) * passing, share, durations, memory)


def _by_time(residuals: Residuals) -> list[Residuals]:
    """The residuals of each time at which there are several, for an even sample of those times."""
    assert residuals.time is not None
    order = residuals.time.argsort(kind="stable")
    days = np.split(order, np.flatnonzero(np.diff(residuals.time[order])) + 1)
    days = [rows for rows in days if len(rows) > 1]
    if sum(len(rows) * (len(rows) - 1) // 2 for rows in days) < _FEWEST_PAIRS:
        return []
    most = int(np.clip(5 * _MOST_ROWS * len(days) // sum(map(len, days)), 10, 200))
    days = [days[k] for k in sample_positions(len(days), most)]
    return [residuals.take(rows[sample_positions(len(rows), _ROWS_AT_ONCE // 2)]) for rows in days]


def _in_space(fields: list[Residuals], ranges: Array) -> Array:
    """The covariance at each range: the mean of two fits, and the error of the overall level."""
    if not fields:  # nothing says that the places differ
        return np.eye(len(ranges))[-1]
    fields = [field.take(sample_positions(len(field.z), _MOST_ROWS)) for field in fields]
    variance = np.mean(np.concatenate([field.z for field in fields]) ** 2)
    if not variance:
        return np.zeros(len(ranges))
    fields = [field._replace(z=field.z / np.sqrt(variance)) for field in fields]
    level = np.mean([field.z.mean() ** 2 for field in fields])
    level += _UNSURE_LEVEL / sum(len(field.z) for field in fields)
    if len(fields) > 1:  # what each time shares is then well known, and must not count twice
        fields = [field._replace(z=field.z - field.z.mean()) for field in fields]
    local = _by_likelihood(fields, ranges[:-1])
    if (moments := _by_moments(fields, ranges[:-1])) is not None:
        local = _BY_MOMENTS * moments + (1 - _BY_MOMENTS) * local
    return variance * np.r_[local, level]


def _by_moments(fields: list[Residuals], ranges: Array) -> Array | None:
    """Least squares on the products of pairs that one model predicted.

    Neighbours in different folds each trained the other's model, so their errors are opposed, which
    the errors of a map are not.
    """
    edges = np.r_[0, ranges[0] * 1.4 ** np.arange(-2, 18)]
    sums = np.zeros((3, len(edges) + 1))
    for z, points, fold, _ in fields:
        i, j = np.nonzero(np.triu(fold[:, None] == fold, 1))
        distance = np.linalg.norm(points[i] - points[j], axis=1)
        where = edges.searchsorted(distance)
        sums += [
            np.bincount(where, terms, len(edges) + 1) for terms in (None, distance, z[i] * z[j])
        ]
    pairs, distances, products = sums[:, sums[0] > 0]
    if pairs.sum() < _FEWEST_PAIRS:  # as when each fold tests one place
        return None
    return _mixture(np.exp(-(distances / pairs)[:, None] / ranges), products / pairs, pairs)


def _mixture(terms: Array, covariances: Array, pairs: Array) -> Array:
    """Weights of the terms, which are never negative, and add up to at most 1."""
    trust = np.sqrt(pairs)
    weights = nnls(terms * trust[:, None], covariances * trust, maxiter=1000)[0]
    if weights.sum() <= 1:
        return weights
    held = 100 * trust.max()
    terms = np.vstack([terms * trust[:, None], np.full(terms.shape[1], held)])
    weights = nnls(terms, np.r_[covariances * trust, held], maxiter=1000)[0]
    return weights / max(weights.sum(), 1)


def _by_likelihood(fields: list[Residuals], ranges: Array) -> Array:
    """One exponential and noise, averaged over its range and sill by their normal likelihood."""
    logs = np.zeros((len(ranges), len(_SILLS)))
    for field in fields:
        order = np.random.RandomState(0).permutation(len(field.z))
        for rows in np.array_split(order, -(-len(order) // _ROWS_AT_ONCE)):
            distances = cdist(field.points[rows], field.points[rows])
            values, vectors = np.linalg.eigh(np.exp(-distances / ranges[:, None, None]))
            variances = _SILLS[:, None] * values[:, None] + 1 - _SILLS[:, None]
            squares = (field.z[rows] @ vectors)[:, None] ** 2
            logs -= (np.log(variances) + squares / variances).sum(axis=2) / 2
    return softmax(logs) @ _SILLS


def _in_time(z: Array, place: Array, time: Array) -> tuple[float, Array, Array] | None:
    """The share that lasts, and the durations and weights of the rest, from pairs at one place."""
    order = np.lexsort((time, place))
    z, place, time = z[order], place[order], time[order]
    longest, lags, products, counts = np.bincount(place).max(), [], [], []
    # Every near pair, and far ones that each stand for those between.
    apart = np.unique(np.geomspace(1, longest, 60).round().astype(int))
    for k, stands_for in zip(apart, np.diff(apart), strict=False):
        every = np.flatnonzero((place[k:] == place[:-k]) & (time[k:] > time[:-k]))
        some = every[sample_positions(len(every), _MOST_PAIRS)]
        lags.append(time[some + k] - time[some])
        products.append(z[some + k] * z[some])
        counts.append(np.full(len(some), stands_for * len(every) / max(len(some), 1)))
    if sum(map(len, lags)) < _FEWEST_PAIRS:
        return None
    lag, product, count = map(np.concatenate, (lags, products, counts))
    shortest = np.quantile(lag, 0.002)
    where = np.geomspace(shortest, lag.max(), _LAG_BINS).searchsorted(lag)
    sums = np.array([np.bincount(where, count * terms) for terms in (1, lag, product)])
    pairs, mean_lag, covariance = sums[:, sums[0] > 0]
    durations = np.geomspace(shortest / 2, max(lag.max() / 4, shortest), 5)
    terms = np.exp(-(mean_lag / pairs)[:, None] / np.r_[durations, np.inf])
    weights = _mixture(terms, covariance / pairs, pairs)
    share, memory = float(weights[-1]), weights[:-1] / max(1 - weights[-1], 1e-9)
    return share, durations[memory > 0], memory[memory > 0] / max(memory.sum(), 1)
