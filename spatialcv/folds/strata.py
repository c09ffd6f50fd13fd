"""Turn a target into classes that folds can be balanced on."""

import numpy as np

from spatialcv._common import Array, arg
from spatialcv.rows.target import Target

MAX_CLASSES = 1000
_QUANTILES = 5  # finer strata leave too few rows in each to balance
# Whole numbers are balanced value by value if there are this few, or a few more that all recur.
_FEW_VALUES, _MOST_RECURRING, _RECURS = 20, 200, 5


def strata(target: Target, *, by_quantile: bool = False) -> Array:
    """Classes as they are, numbers by quintile, and multi-label rows by their rarest label."""
    target.refuse_gaps("Drop those rows before stratifying.")
    if not target.is_single:
        return _rarest_positive(target.values)
    codes, count = target.codes, len(target.classes)
    if target.is_numeric and count > _QUANTILES and (by_quantile or not _has_few_values(target)):
        edges = np.quantile(codes, np.arange(1, _QUANTILES) / _QUANTILES, method="lower")
        # When most values tie at the top, the rest must still form a stratum.
        return np.searchsorted(np.unique(np.minimum(edges, count - 2)), codes)
    if count > MAX_CLASSES:
        raise ValueError(
            f"{arg('y')} has {count:,} classes, and at most {MAX_CLASSES:,} can be balanced. "
            "Merge rare classes, or split without stratifying."
        )
    return codes


def _has_few_values(target: Target) -> bool:
    count = len(target.classes)
    recurring = count <= _MOST_RECURRING and np.bincount(target.codes).min() >= _RECURS
    return target.is_whole and (count <= _FEW_VALUES or bool(recurring))


def _rarest_positive(y: Array) -> Array:
    if y.ndim > 2 or not np.isin(y, (0, 1)).all():
        raise ValueError(
            "A y with several columns can be stratified only if it holds 0s and 1s. "
            "Pass the one column to balance."
        )
    rarest_first = y[:, np.argsort(y.sum(axis=0), kind="stable")].astype(bool)
    return np.where(rarest_first.any(axis=1), rarest_first.argmax(axis=1) + 1, 0)
