"""Scores for each kind of row."""

from typing import Any

import numpy as np
import pandas as pd

from spatialcv.evaluation.metric import Metric
from spatialcv.evaluation.table import OutOfFold
from spatialcv.rows.samples import per_row


def scores_by(
    metrics: list[Metric], table: OutOfFold, baseline: OutOfFold, by: Any
) -> pd.DataFrame:
    samples = table.task.samples
    labels = per_row("by", by, samples.X, samples.n)
    if not isinstance(labels, pd.DataFrame):
        name = getattr(labels, "name", None)
        labels = pd.Series(labels).to_frame("label" if name is None else name)
    tested = pd.DataFrame(labels).take(table.row).reset_index(drop=True)
    kinds = tested.groupby(list(tested.columns), observed=True, dropna=False)
    sizes, part = kinds.size(), kinds.ngroup().to_numpy(np.intp)
    scores = {
        prefix + metric.name: [value for value, _ in metric.by_part(lines, part, len(sizes))]
        for prefix, lines in (("", table), ("baseline_", baseline))
        for metric in metrics
    }
    return pd.DataFrame({"n_test": sizes.to_numpy()} | scores, sizes.index)
