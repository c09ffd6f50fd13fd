"""Checks for rows that are copies or near-copies of each other."""

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from spatialcv._common import Array, arg, counted, first_rows, sample_positions
from spatialcv.auditing.evidence import (
    FAILED,
    NEEDS_REVIEW,
    NOT_CHECKED,
    PASSED,
    Check,
    Evidence,
)
from spatialcv.rows.frames import hashed

_NEIGHBOURS = 40  # enough to see past the largest cluster
_LARGEST_CLUSTER = 30  # a larger one is a kind of row, and not one subject's repeats
_PROBES = 400  # rows, each of which costs a search in many dimensions
_MOST_DIMENSIONS = 10  # beyond which a KD-tree is no quicker than trying every row
# The search covers a fifth of the rows, within these bounds.
_SEARCHED = (20_000, 200_000)


def duplicate_samples(evidence: Evidence) -> Check:
    """Rows alike in features, target, place and time. Coarse features also match by chance."""
    samples = evidence.samples
    columns = [column for _, column in evidence.table.items()]
    if not columns:
        return Check(NOT_CHECKED, "X has no table of features to compare.")
    columns = [column for column in columns if not _is_identifier(column)] or columns
    others = [] if samples.y is None else list(samples.y.reshape(samples.n, -1).T)
    others += [samples.coordinates.x, samples.coordinates.y] if samples.coordinates else []
    others += [samples.timestamps.ticks] if samples.timestamps else []
    identity, chance = np.zeros(samples.n, dtype=np.uint64), []
    for column in [*columns, *map(pd.Series, others)]:
        hashes = hashed(column)
        identity = identity * np.uint64(1_000_003) + hashes
        counts = np.unique(hashes[sample_positions(len(hashes), 5000)], return_counts=True)[1]
        chance.append(((counts / counts.sum()) ** 2).sum())
    ordered = np.sort(identity)
    copies = np.count_nonzero(ordered[1:] == ordered[:-1])
    rows = evidence.straddling(pd.factorize(identity)[0]) if copies else np.empty(0)
    if not len(rows):
        return Check(PASSED, "No test row has a copy in training.")
    expected = samples.n**2 / 2 * np.prod(chance)
    found = f"Training holds an exact copy of {counted(len(rows), 'test row')}"
    if copies <= 2 * expected + 3 * np.sqrt(expected):
        return Check(PASSED, f"{found}, no more than such coarse features give by chance.")
    status = FAILED if min(chance) < 0.05 else NEEDS_REVIEW
    return Check(status, f"{found}. Drop the copies, or group them.", rows)


def _is_identifier(column: pd.Series) -> bool:
    """Whole numbers, text or times that differ in every row, and so would hide two copies."""
    first = column.iloc[:_PROBES]
    is_label = column.dtype.kind in "iuOM" or (column.dtype.kind == "f" and not (first % 1).any())
    return is_label and all(pd.Index(hashed(values)).is_unique for values in (first, column))


def hidden_groups(evidence: Evidence) -> Check:
    """Look for small, tight clusters in feature space, such as a patient's visits, that are split.

    A row is in one if the distance to its neighbours suddenly jumps. Independent rows show such
    jumps at a rate that follows from the local dimension, and only an excess counts.
    """
    unchecked = evidence.lacking(
        "groups", "No groups were given, and no clusters of near-identical rows are split."
    )
    rows, points = _continuous_points(evidence)
    if len(rows) <= _NEIGHBOURS:
        return evidence.lacking("groups", "No groups were given.")
    probes = sample_positions(len(rows), _PROBES)
    distance, neighbour = cKDTree(points, balanced_tree=False).query(
        points[probes], _NEIGHBOURS + 1
    )
    distance = np.maximum(distance[:, 1:], 1e-300)
    rank = np.arange(1, _LARGEST_CLUSTER + 1)
    limit = np.minimum(0.1 ** (1 / rank), 0.5)
    tight = (distance[:, rank - 1] < limit * distance[:, rank]).any(axis=1)

    outer = np.arange(_NEIGHBOURS // 2, _NEIGHBOURS)
    dimension = 1 / max(np.mean(outer * np.log(distance[:, outer] / distance[:, outer - 1])), 0.01)
    by_chance = 1 - np.prod(1 - limit ** (rank * max(dimension, 1)))
    noise = np.sqrt(2 * max(by_chance * (1 - by_chance), 0.01) / len(probes))
    if tight.mean() < by_chance + 0.08 + 3 * noise:
        return unchecked
    members = rows[probes[tight]]
    tested, split = evidence.split_pairs(members, rows[neighbour[tight, 1]])
    if split.sum() <= 0.2 * tested:
        return unchecked
    return Check(
        NEEDS_REVIEW,
        f"About {tight.mean():.0%} of rows sit in tight clusters of near-identical features, and "
        f"the folds split them. If they are repeat visits or the like, pass {arg('groups=')}.",
        members[split > 0],
    )


def _continuous_points(evidence: Evidence) -> tuple[Array, Array]:
    """The distinct complete rows, by their standardised continuous features."""
    numeric = evidence.table.select_dtypes("number")
    numeric = numeric.loc[
        :, (numeric.iloc[sample_positions(len(numeric), 1000)].nunique() > 10).to_numpy()
    ]
    if numeric.empty:
        return np.empty(0, dtype=np.intp), np.empty((0, 0))
    values = numeric.to_numpy(float, na_value=np.nan)
    rows = np.flatnonzero(np.isfinite(values.sum(axis=1)))
    if len(rows) <= _NEIGHBOURS:
        return rows, values
    sample = values[rows[sample_positions(len(rows), 5000)]]
    points = (values[rows] - sample.mean(axis=0)) / np.where(
        np.ptp(sample, axis=0) > 0, sample.std(axis=0), 1
    )
    directions = np.random.RandomState(0).normal(size=(points.shape[1], _MOST_DIMENSIONS))
    if points.shape[1] > _MOST_DIMENSIONS:  # a random projection keeps tight clusters tight
        points = points @ np.linalg.qr(directions)[0]
    along = (points * directions[: points.shape[1], 0]).sum(axis=1)
    kept = first_rows(pd.factorize(along)[0])
    most = int(np.clip(len(kept) // 5, *_SEARCHED))
    if len(kept) > most:  # a slab, since a random sample would break the clusters up
        kept = kept[np.argpartition(np.abs(along[kept]), most)[:most]]
    return rows[kept], points[kept]
