"""Find features that alone give the target away.

Rows are put in the order of a feature. If it determines the target, equal values have equal
targets, and from one value to the next the target seldom turns or changes class.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln
from scipy.stats import rankdata

from spatialcv._common import Array, Mask, first_rows, joint_codes, sample_positions
from spatialcv.rows.samples import Samples
from spatialcv.rows.target import Target

CERTAIN, SUSPICIOUS = 1.0, 0.99
# A feature that determines y does so in any sample, but in very few rows also by chance.
_SAMPLE, _FEWEST_ROWS = 2_000, 10
_FEW_VALUES = 20  # a numeric target with no more may be a feature cut into bands
_BY_CHANCE = 1e-4  # how seldom an unrelated feature may look as orderly
_SELDOM = 0.05  # of the steps from one value to the next


def strengths(samples: Samples, table: pd.DataFrame, near: bool = True) -> pd.Series:
    """For each feature, ``CERTAIN`` if it determines the target; else, if ``near``, how nearly."""
    target: Target = samples.need("target")
    rows = _probe_rows(target)
    y = pd.factorize(target.values[rows], sort=True)[0]
    visit = _visits(samples, rows, y)
    classes, found = target.kind == "classes", []
    for _, column in table.items():
        x, ordered = _as_numbers(column.take(rows))
        kept = np.arange(len(rows)) if visit is None else first_rows(joint_codes(visit, _codes(x)))
        x, outcome = x[kept], y[kept]
        known = ~np.isnan(x) & (outcome >= 0)
        strength = _strength(x[known], outcome[known], ordered, classes, near)
        if classes and not known.all():  # it may have been recorded for one class alone
            strength = max(strength, _strength(np.isnan(x) * 1.0, outcome + 1, False, True, near))
        found.append(strength)
    return pd.Series(found, table.columns, float)


def _probe_rows(target: Target) -> Array:
    """A shuffled sample, in which a rare class is not lost."""
    rows = sample_positions(len(target.values), _SAMPLE)
    if len(rows) < len(target.values) and target.kind == "classes":
        rare = np.flatnonzero(target.codes != np.bincount(target.codes + 1).argmax() - 1)
        rows = np.union1d(rows, rare[sample_positions(len(rare), _SAMPLE // 4)])
    return np.random.RandomState(0).permutation(rows)


def _visits(samples: Samples, rows: Array, y: Array) -> Array | None:
    """Rows of one group or place with one target. A trait that they share counts only once."""
    if samples.groups is not None and samples.groups.ndim == 1:
        visit = joint_codes(samples.groups[rows], y)
    elif samples.coordinates is not None:
        visit = joint_codes(samples.coordinates.x[rows], samples.coordinates.y[rows], y)
    else:
        return None
    return visit if visit.max() + 1 < len(rows) else None


def _codes(values: Any) -> Array:
    return pd.factorize(values, use_na_sentinel=False)[0]


def _as_numbers(column: pd.Series) -> tuple[Array, bool]:
    """The values, NaN where missing, and whether their order means anything."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan), True
    if column.dtype.kind in "mM":
        return column.rank().to_numpy(float), True
    text, missing = column.astype(object).map(str), column.isna().to_numpy()
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    ordered = not np.isnan(numbers[~missing]).any()
    return np.where(missing, np.nan, numbers if ordered else _codes(text)), ordered


def _strength(x: Array, y: Array, ordered: bool, classes: bool, near: bool) -> float:
    if len(x) < _FEWEST_ROWS or y.min() == y.max() or x.min() == x.max():
        return 0.0
    order = x.argsort(kind="stable")
    x, y = x[order], y[order]
    tied = x[1:] == x[:-1]
    if not (tied & (y[1:] != y[:-1])).any():
        steps = y[np.append(True, ~tied)]
        if _is_recoding(y, tied) or (
            ordered and (_is_cut(y, steps, classes) or (not classes and _is_curve(steps)))
        ):
            return CERTAIN
    return min(_nearness(x, y, tied, ordered, classes), 0.999) if near else 0.0


def _is_recoding(y: Array, tied: Mask) -> bool:
    """A few levels that each recur. Many may just tell patients or stations apart."""
    levels = len(y) - tied.sum()
    unusual = y != np.bincount(y).argmax()
    recurs = np.append(tied, False) | np.append(False, tied)
    few = levels <= min(max(len(y) / 20, 10), len(y) / 5)
    return bool(few and unusual.sum() >= 4 and recurs[unusual].mean() >= 0.9)


def _is_cut(y: Array, steps: Array, classes: bool) -> bool:
    """Whether each class fills a few whole stretches of the feature."""
    k, edges = len(np.unique(steps)), np.flatnonzero(steps[1:] != steps[:-1])
    # Plain thresholds are judged on all the rows, as a class may be one value, such as zero.
    sizes = np.bincount(y if len(edges) == k - 1 else steps)
    sizes, n = sizes[sizes > 0], int(sizes.sum())
    if (k > _FEW_VALUES and not classes) or n - sizes.max() < 3:
        return False
    log_orders = gammaln(n + 1) - gammaln(sizes + 1).sum()
    if len(edges) == k - 1:
        return bool(gammaln(k + 1) - log_orders < math.log(_BY_CHANCE))
    by_chance = n * (1 - ((sizes / n) ** 2).sum())
    # A feature that is merely very good leaves stray rows on the wrong side of an edge.
    if len(edges) > max(4 * (k - 1), _SELDOM * by_chance) or np.diff(edges).min() < 3:
        return False
    log_as_orderly = math.log(math.comb(n - 1, len(edges)) * k * (k - 1) ** len(edges))
    return bool(log_as_orderly - log_orders < math.log(_BY_CHANCE))


def _is_curve(steps: Array) -> bool:
    """Whether the target seldom turns. With any noise, it would at two steps in three."""
    rises = np.diff(steps)
    rises = rises[rises != 0] > 0
    turns = np.count_nonzero(rises[1:] != rises[:-1])
    allowed = max(_SELDOM * len(rises), 3 if len(rises) >= 25 else 0)
    return len(rises) >= _FEWEST_ROWS - 1 and bool(turns <= allowed)


def _nearness(x: Array, y: Array, tied: Mask, ordered: bool, classes: bool) -> float:
    """From 0 to 1: how alike the targets of neighbouring values are, or their rank correlation."""
    pairs = tied if tied.mean() >= 0.8 else np.full(len(tied), ordered)
    if not pairs.any():
        return 0.0
    rank = rankdata(x)
    if classes:
        sizes = np.bincount(y)
        alike = 1 - (y[1:] != y[:-1])[pairs].mean() / (1 - ((sizes / len(y)) ** 2).sum())
        # With the classes in their best order, and over the most that it could be.
        typical = (np.bincount(y, rank) / sizes.clip(1))[y]
        correlation = typical.std() / (rankdata(typical).std() or 1)
    else:
        outcome = rankdata(y)
        alike = math.sqrt(max(1 - (np.diff(outcome)[pairs] ** 2).mean() / (2 * outcome.var()), 0))
        correlation = abs(np.corrcoef(rank, outcome)[0, 1])
    return float(max(alike, correlation * ordered))
