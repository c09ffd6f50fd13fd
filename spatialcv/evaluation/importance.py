"""Permutation importance out of fold, under the weights of the estimate."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spatialcv._progress import shows_progress
from spatialcv.evaluation.estimates import Estimates
from spatialcv.fitting.running import runner
from spatialcv.fitting.shuffling import Shuffling
from spatialcv.metrics.scorers import OnModel
from spatialcv.predictions.table import OutOfFold

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Importance(pd.DataFrame):
    """A frame by feature, with ``importance``, ``low`` and ``high``."""

    @property
    def _constructor(self) -> Any:
        return _as_importance

    def plot(self) -> "Figure":
        """Each feature's importance with its interval."""
        from spatialcv.viz.scores import plot_importance

        return plot_importance(self)


def _as_importance(*arguments: Any, **options: Any) -> pd.DataFrame:
    """What pandas derives from it can be drawn in the same way if it keeps the three columns."""
    frame = pd.DataFrame(*arguments, **options)
    return Importance(frame) if list(frame.columns) == ["importance", "low", "high"] else frame


@shows_progress("Shuffling features")
def importance_of(estimates: Estimates) -> Importance:
    metric, table = estimates.metrics[0], estimates.table
    if isinstance(metric, OnModel):
        raise ValueError(
            f"importance reads the first metric, and {metric.name} can only be computed for a "
            "whole fold. Put a metric's name, or a scorer from make_scorer, first in scoring."
        )
    shuffling = Shuffling.of(estimates.validation)
    with runner(shuffling, estimates.validation.n_jobs) as run:
        by_fold = run("in_fold", [(fold,) for fold in range(table.n_folds)], "Shuffling")

    def table_of(copies: range) -> OutOfFold:
        parts = [predictions[copy] for copy in copies for predictions in by_fold]
        lines = table.take(np.tile(np.arange(len(table)), len(copies)))
        return replace(lines, predictions=parts[0].joined(parts))

    # An unseeded model is another at each fit, so the new fits are compared with themselves.
    intact, n_shuffles, rows = table_of(range(1)), len(shuffling.donors), []
    jackknife, gain = estimates.jackknife, metric.gain(metric.estimate(intact)[0])
    for first in range(1, len(by_fold[0]), n_shuffles):
        shuffled = table_of(range(first, first + n_shuffles))
        harm = gain - metric.gain(metric.estimate(shuffled)[0])
        margin = jackknife.margin_of_difference(metric, intact, shuffled)
        rows.append((harm, harm - margin, harm + margin))
    names = pd.Index(getattr(shuffling.table, "columns", range(len(rows))), name="feature")
    found = Importance(rows, names, ["importance", "low", "high"])
    found.attrs["metric"] = metric.name
    return found.sort_values("importance", ascending=False, kind="stable")
