"""A model's scores beside its baseline's: pooled, by fold and by label."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Mask
from spatialcv.folds.result import Folds
from spatialcv.geo.tilings.blocks import compact
from spatialcv.metrics.base import Metric
from spatialcv.predictions.table import OutOfFold
from spatialcv.rows.labels import groups_of
from spatialcv.rows.samples import Samples, per_row


@dataclass(frozen=True, eq=False)
class Scorecard:
    """The plain scores, which take no account of a prediction area."""

    metrics: list[Metric]
    table: OutOfFold
    baseline: OutOfFold
    folds: Folds

    @cached_property
    def pooled(self) -> dict[str, float]:
        return {metric.name: metric.pooled(self.table)[0] for metric in self.metrics}

    @cached_property
    def by_fold(self) -> pd.DataFrame:
        train, test = self.folds.plan.sizes(self.folds.samples)
        columns: dict[str, Any] = {"fold": np.arange(len(test)), "n_test": test, "n_train": train}
        columns["n_excluded"] = self.folds.samples.n - train - test
        notes: list[list[str]] = [[] for _ in test]
        for metric in self.metrics:
            scores = metric.by_fold(self.table)[: len(test)]
            columns[metric.name] = [value for value, _ in scores]
            for note, (_, reason) in zip(notes, scores, strict=True):
                note += [f"No {metric.name}: {reason}."] if reason else []
        for metric in self.metrics:
            columns[f"baseline_{metric.name}"] = [
                v for v, _ in metric.by_fold(self.baseline)[: len(test)]
            ]
        return pd.DataFrame(columns | {"note": [" ".join(note) for note in notes]})

    @property
    def is_tested(self) -> Mask:
        """Which lines are of the design's own folds, and not of those that score a background."""
        return self.table.fold < len(self.folds)

    @property
    def n_untested(self) -> int:
        return self.folds.samples.n - int(
            np.count_nonzero(np.bincount(self.table.row[self.is_tested]))
        )

    def over_folds(self, metric: Metric) -> dict[str, float]:
        ours, theirs = self.by_fold[metric.name], self.by_fold[f"baseline_{metric.name}"]
        return {
            "fold_mean": ours.mean(),
            "fold_spread": ours.std(),
            "folds_scored": ours.count(),
            "folds_lost_to_baseline": (metric.gain(ours) < metric.gain(theirs)).sum(),
        }

    def by_label(self, samples: Samples, by: Any) -> pd.DataFrame:
        group, labels = groups_of(per_row("by", by, samples.X, samples.n))
        tested, part, sizes = compact(group[self.table.row])
        scores = {
            prefix + metric.name: [value for value, _ in metric.by_part(lines, part, len(sizes))]
            for prefix, lines in (("", self.table), ("baseline_", self.baseline))
            for metric in self.metrics
        }
        return pd.DataFrame({"n_test": sizes} | scores, labels[tested])
