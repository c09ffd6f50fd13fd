"""Scores of means: the observed and the predicted values, each averaged over groups of rows."""

from typing import Any

import numpy as np

from spatialcv._common import Array, joint_codes
from spatialcv.fitting.task import Task
from spatialcv.geo.lengths import resolve_length
from spatialcv.geo.tilings.blocks import regular_tiling
from spatialcv.mapping.errors.classes import require_two_classes
from spatialcv.metrics.base import Metric, Summed
from spatialcv.metrics.distributions import reads_distribution
from spatialcv.metrics.regression import METRICS
from spatialcv.metrics.scorecard import Scorecard
from spatialcv.predictions.classes import Classification
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values
from spatialcv.rows.frames import column_names
from spatialcv.rows.labels import groups_of
from spatialcv.rows.samples import Samples, per_row


def scores_of_means(task: Task, card: Scorecard, by: Any) -> dict[str, float]:
    table, outcome = card.table, task.outcome
    observed, predicted = table.observed, table.predicted
    metrics: list[Metric] = [
        m for m in card.metrics if isinstance(m, Summed) and not reads_distribution(m)
    ]
    if isinstance(outcome, Classification):
        require_two_classes(outcome)
        observed, metrics = observed == outcome.event, []
        predicted = table.predictions.as_numbers()[:, outcome.event]
    # Averaging a row's repeats would score an ensemble, and not the model.
    repeat = np.broadcast_to(card.folds.plan.repeat_of(table.fold), len(table))
    group = joint_codes(_groups(task.samples, by)[table.row], repeat)
    size = np.ones(len(table))
    if task.exposure is not None:
        size, metrics = task.exposure[table.row], []
    if table.trials is not None:  # the prevalence among all who were examined
        size, metrics = table.trials, []
        observed, predicted = observed * size, predicted * size
    sizes, observed, predicted = (
        np.bincount(group, table.weight * values) for values in (size, observed, predicted)
    )
    kept = np.flatnonzero(sizes > 0)
    observed, predicted = observed[kept] / sizes[kept], predicted[kept] / sizes[kept]
    means = OutOfFold(kept, np.zeros_like(kept), observed, Values(predicted), [{}])
    metrics = metrics or [metric for metric in METRICS if metric.name in ("rmse", "mae", "r2")]
    return {metric.name: metric.pooled(means)[0] for metric in metrics}


def _groups(samples: Samples, by: Any) -> Array:
    is_length = isinstance(by, str) and by[:1].isdigit()
    if not is_length or by in (column_names(samples.X) or ()):
        return groups_of(per_row("by", by, samples.X, samples.n))[0]
    locations = samples.need("coordinates", "A mean over squares")
    side = resolve_length("by", by, locations)
    space = locations.space(side.on_ground).points
    return regular_tiling(space, "grid", side.value).keys(space)
