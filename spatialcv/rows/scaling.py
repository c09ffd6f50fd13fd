"""Put mixed features on one scale, as the area of applicability measures them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, listing, refuse_rows

MAX_CATEGORIES = 500


def read_weights(weights: Any, columns: pd.Index) -> pd.Series:
    if isinstance(weights, pd.DataFrame) and len(weights) == 1:
        weights = weights.iloc[0]
    if isinstance(weights, Mapping):
        weights = pd.Series(weights, dtype=float)
    values = np.ones(len(columns)) if weights is None else np.ravel(weights).astype(float)
    labelled = isinstance(weights, pd.Series) and len(weights) == len(columns)
    if labelled and weights.index.inferred_type == columns.inferred_type:
        values = weights.reindex(columns).to_numpy(float)
    if len(values) != len(columns) or not np.isfinite(values).all():
        raise ValueError(f"weights needs one number for each feature: {listing(columns, 40)}.")
    return pd.Series(values.clip(0), columns)


def _as_number(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    return column.dt.total_seconds() if column.dtype.kind == "m" else column


class Scaling:
    """Standardise as the training rows say, then weight."""

    def __init__(self, table: pd.DataFrame, weights: pd.Series) -> None:
        table = table.loc[:, weights > 0]
        self.numeric = table.select_dtypes(["number", "bool", "datetime", "datetimetz"]).columns
        self.levels = {
            name: pd.Index(table[name].dropna().unique().tolist())
            for name in table.columns.difference(self.numeric)
        }
        for name, levels in self.levels.items():
            if len(levels) > MAX_CATEGORIES:
                raise ValueError(
                    f"{name!r} has {len(levels):,} categories, and the limit is {MAX_CATEGORIES}. "
                    f"If it is an identifier, leave it out with {arg('features=')}."
                )
        values, verdict = self._encode(table)
        gaps = listing(table.columns[table.isna().any()]) or "A feature"
        refuse_rows(
            verdict != 0,
            f"{gaps} of X is missing or infinite",
            f"Impute it, or leave it out with {arg('features=')}.",
        )
        owners = [*self.numeric, *(name for name, levels in self.levels.items() for _ in levels)]
        self.first, self.varies = values[0].copy(), np.ptp(values, axis=0) > 0
        self.mean = values.mean(axis=0)
        self.factor = (
            weights[owners].to_numpy()
            * self.varies
            / np.where(self.varies, values.std(axis=0, ddof=1), 1)
        )

    def _encode(self, table: pd.DataFrame) -> tuple[Array, Array]:
        numeric = table[self.numeric]
        if any(kind.kind in "mM" for kind in numeric.dtypes):
            numeric = numeric.apply(_as_number)
        parts = [numeric.to_numpy(float, na_value=np.nan)]
        missing = ~np.isfinite(parts[0].sum(axis=1))
        unseen = np.zeros(len(table), dtype=bool)
        for name, levels in self.levels.items():
            code = levels.get_indexer(table[name].astype(object))
            missing |= table[name].isna().to_numpy()
            unseen |= code < 0
            parts.append(code[:, None] == np.arange(len(levels)))
        values = np.hstack(parts)
        values[missing] = 0
        return values, np.where(missing, np.nan, np.where(unseen, np.inf, 0))

    def apply(self, table: pd.DataFrame) -> tuple[Array, Array]:
        """The scaled rows, and a penalty for each: NaN for gaps, infinity for unseen values."""
        values, verdict = self._encode(table)
        verdict[(values[:, ~self.varies] != self.first[~self.varies]).any(axis=1)] += np.inf
        values -= self.mean
        values *= self.factor
        return values, verdict
