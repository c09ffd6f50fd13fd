"""The estimates: scores under the area's weights, with their intervals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._progress import shows_progress
from spatialcv.evaluation.study import Study
from spatialcv.fitting.crossvalidation import CrossValidation
from spatialcv.metrics.base import Metric, Score
from spatialcv.metrics.intervals import Jackknife
from spatialcv.metrics.units import divisions
from spatialcv.predictions.table import OutOfFold


@dataclass(frozen=True, eq=False)
class Estimates:
    study: Study
    validation: CrossValidation

    @property
    def metrics(self) -> list[Metric]:
        return self.validation.workload.metrics

    def _weighted(self, table: OutOfFold) -> OutOfFold:
        area = self.study.area
        return table if area is None else replace(table, area_weight=area.weights)

    @cached_property
    def table(self) -> OutOfFold:
        return self._weighted(self.validation.table)

    @cached_property
    def baseline_table(self) -> OutOfFold:
        return self._weighted(self.validation.baseline_table)

    @cached_property
    def scores(self) -> dict[str, Score]:
        return {metric.name: metric.estimate(self.table) for metric in self.metrics}

    @cached_property
    def baseline(self) -> dict[str, float]:
        return {metric.name: metric.estimate(self.baseline_table)[0] for metric in self.metrics}

    @cached_property
    def jackknife(self) -> Jackknife:
        study, validation = self.study, self.validation
        units = divisions(validation.table, study.task.samples, study.folds.plan)
        distances = study.evidence.distances
        far = distances.prediction_to_sample if distances and distances.locations else None
        return Jackknife(self.table, units, validation.in_sample(), far)

    @cached_property
    @shows_progress("Finding intervals")
    def intervals(self) -> pd.DataFrame:
        ends = [self.jackknife.interval(m, self.scores[m.name][0]) for m in self.metrics]
        table = pd.DataFrame(ends, pd.Index(list(self.scores), name="metric"), ["low", "high"])
        return table.assign(resampled=self.jackknife.description)

    def why_no_interval(self, name: str) -> str:
        if not np.isnan(self.intervals.loc[name, "low"]):
            return ""
        if not self.jackknife.has_enough:
            return f"it rests on {self.jackknife.description}"
        return "it cannot be computed with each block or group left out in turn"

    def difference(self, metric: Metric, other: "Estimates | None") -> dict[str, Any]:
        """This model's estimate less the other's, or the baseline's, with a paired interval."""
        rival = self.baseline_table if other is None else other.table
        ours, theirs = self.scores[metric.name][0], metric.estimate(rival)[0]
        margin = self.jackknife.margin_of_difference(metric, self.table, rival)
        if other is not None:  # each model's residuals have their own range
            margin = np.max(
                [margin, other.jackknife.margin_of_difference(metric, rival, self.table)]
            )
        lead, difference = metric.gain(ours) - metric.gain(theirs), ours - theirs
        return {
            "difference": difference,
            "low": difference - margin,
            "high": difference + margin,
            "lead": lead,
            "is_clear": bool(abs(lead) > margin),
        }

    def check_paired(self, other: "Estimates") -> None:
        for name, problem in (
            ("row", "rows and folds"),
            ("fold", "rows and folds"),
            ("observed", "target"),
            ("weight", "weights (which for an area follow from the features)"),
        ):
            if not np.array_equal(getattr(self.table, name), getattr(other.table, name)):
                raise ValueError(
                    f"The two results do not have the same {problem}, so they cannot be paired."
                )
