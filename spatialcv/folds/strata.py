"""Turn a target into classes that folds can be balanced on."""

import numpy as np
import pandas as pd

from spatialcv._common import Array, refuse_rows

_MOST_NUMERIC_CLASSES = 20
MAX_CLASSES = 1000
_QUANTILES = 5
_NUMERIC = ("integer", "floating", "mixed-integer-float")


def strata(y: Array, *, continuous: bool = False) -> Array:
    """Classes as they are, numbers by quintile, and multi-label rows by their rarest label."""
    missing = pd.isna(y).reshape(len(y), -1).any(axis=1)
    refuse_rows(missing, "y is missing", "Drop those rows before stratifying.")
    if y.size > len(y):
        return _rarest_positive(y)
    codes, values = pd.factorize(y.ravel(), sort=True)
    numeric = pd.api.types.infer_dtype(values) in _NUMERIC
    if numeric and (continuous or not _are_classes(values, codes)) and len(values) > _QUANTILES:
        edges = np.quantile(codes, np.arange(1, _QUANTILES) / _QUANTILES, method="lower")
        # When most values tie at the top, the rest must still form a stratum.
        return np.searchsorted(np.unique(np.minimum(edges, len(values) - 2)), codes)
    if len(values) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(values):,} classes, and at most {MAX_CLASSES:,} can be balanced. "
            "Merge rare classes, or split without stratifying."
        )
    return codes


def has_classes(y: Array) -> bool:
    """Whether a target looks like labels, for when there is no estimator to ask."""
    values = pd.unique(y.ravel())
    kind = pd.api.types.infer_dtype(values)
    return kind not in _NUMERIC or len(values) <= 2 or (kind == "integer" and len(values) <= 10)


def _are_classes(values: Array, codes: Array) -> bool:
    """Whole numbers are classes if there are few, or if every one of them recurs."""
    if (values.astype(float) % 1).any():
        return False
    recurring = len(values) <= 200 and np.bincount(codes).min() >= 5
    return len(values) <= _MOST_NUMERIC_CLASSES or bool(recurring)


def _rarest_positive(y: Array) -> Array:
    if y.ndim > 2 or not np.isin(y, (0, 1)).all():
        raise ValueError(
            "A y with several columns can be stratified only if it holds 0s and 1s. "
            "Pass the one column to balance."
        )
    rarest_first = y[:, np.argsort(y.sum(axis=0), kind="stable")].astype(bool)
    return np.where(rarest_first.any(axis=1), rarest_first.argmax(axis=1) + 1, 0)
