"""Intervals for pooled scores, by resampling whole blocks or groups."""

import numpy as np
import pandas as pd
from scipy import stats

from spatialcv._common import Array, counted
from spatialcv.evaluation.learner import Learner, Predicted
from spatialcv.evaluation.metrics import Metric
from spatialcv.folds.result import Folds
from spatialcv.geo.blocks import default_size, regular_tiling
from spatialcv.rows.samples import Samples

LEVEL = 0.95
_RESAMPLES = 400
_FEWEST_UNITS = 4
_STRETCHES = 20


def resampling_units(folds: Folds, samples: Samples) -> tuple[Array, str]:
    """The most nearly independent pieces that the design or the metadata know of."""
    partitions = folds.plan.units
    if partitions and partitions.noun not in ("row", "location"):
        unit = partitions.repeats[0].unit
        return (
            (unit, partitions.noun) if unit.ndim == 1 else (partitions.first_fold(samples), "fold")
        )
    if samples.groups is not None and samples.groups.ndim == 1:
        return samples.groups, "group"
    if samples.timestamps is not None or folds.plan.periods:
        times = samples.timeline
        return times.ordered.searchsorted(times.ticks) * _STRETCHES // samples.n, "period"
    if samples.coordinates is not None:
        space = samples.coordinates.ground
        return regular_tiling(space, "grid", default_size(space, "grid", 5)).keys(
            space
        ), "grid square"
    return np.arange(samples.n), "row"


def bootstrap(
    learner: Learner, predicted: Predicted, metrics: list[Metric], unit: Array, noun: str
) -> pd.DataFrame:
    unit, distinct = pd.factorize(unit[predicted.rows])
    count, ends = len(distinct), np.full((2, len(metrics)), np.nan)
    if count >= _FEWEST_UNITS:
        rng, positions = np.random.RandomState(0), np.arange(len(unit))
        draws = np.empty((_RESAMPLES, len(metrics)))
        for draw in draws:
            times_drawn = np.bincount(rng.randint(count, size=count), minlength=count)
            resample = predicted.take(positions.repeat(times_drawn[unit]))
            draw[:] = [metric(learner, resample)[0] for metric in metrics]
        # Plain percentiles are too narrow with few units; widen them as Student's t would.
        tail = stats.norm.sf(np.sqrt(count / (count - 1)) * stats.t.ppf((1 + LEVEL) / 2, count - 1))
        scored = np.isfinite(draws).mean(axis=0) >= 0.5
        if scored.any():
            ends[:, scored] = np.nanquantile(draws[:, scored], [tail, 1 - tail], axis=0)
    table = {"low": ends[0], "high": ends[1], "resampled": counted(count, noun)}
    return pd.DataFrame(table, pd.Index([metric.name for metric in metrics], name="metric"))
