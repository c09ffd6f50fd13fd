"""Metrics of how well scores rank a class above the rest.

Each fold has its own model. Holding out a hot spot lowers all of that model's scores, so pooled
scores rank the hot spot's cases below other folds' non-cases, which no single model would do. The
estimate therefore pools each score's percentile among its own model's scores for one set of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from spatialcv._common import Array, Mask, listing
from spatialcv.metrics.base import Metric, Score
from spatialcv.predictions.classes import Classes
from spatialcv.predictions.table import OutOfFold
from spatialcv.uncertainty.ranks import placements
from spatialcv.uncertainty.shares import hanley_mcneil_variance, wilson_interval

_NOTICEABLE = 0.01


def with_percentiles(tested: Classes, reference: Classes, their_classes: Array) -> Classes:
    """Place each score for a class among the same model's scores for rows of the other classes."""
    percentiles = tested.scores.astype(float)
    for k, usual in enumerate(reference.scores.T):
        if len(others := usual[their_classes != k]):
            percentiles[:, k] = placements(percentiles[:, k], others)
    return replace(tested, percentiles=percentiles)


def why_pooled_differs(metric: Metric, table: OutOfFold) -> str:
    if not abs(metric.estimate(table)[0] - metric.pooled(table)[0]) >= _NOTICEABLE:
        return ""
    return (
        f"The pooled {metric.name} differs from the estimate, because it compares the scores of "
        "different folds' models, whose levels differ. The estimate first puts them on one scale."
    )


def area_under_curve(others: Array, cases: Array) -> float:
    """From the weight of the non-cases and of the cases at each score, in falling order."""
    return float(1 - cases @ (others.cumsum() - others / 2) / (cases.sum() * others.sum()))


def average_precision(others: Array, cases: Array) -> float:
    found, called, held = cases.cumsum(), (others + cases).cumsum(), cases > 0
    return float(cases[held] @ (found[held] / called[held]) / cases.sum())


class Ladder:
    """The lines on rungs by falling score: each score of a case, and the gaps between them."""

    def __init__(self, score: Array, is_case: Mask) -> None:
        order = np.argsort(-score)
        score = score[order]
        starts = np.append(True, score[1:] != score[:-1])
        has_case = np.logical_or.reduceat(is_case[order], np.flatnonzero(starts))
        starts[starts] = has_case | np.append(True, has_case[:-1])
        self.n_rungs = int(starts.sum())
        #: The highest score on each rung.
        self.tops = score[starts]
        self.slot = np.empty(len(order), dtype=np.intp)
        self.slot[order] = starts.cumsum() - 1 + self.n_rungs * is_case[order]

    def weights(self, weight: Array, lines: Array | slice = slice(None)) -> Array:
        """The weight of the non-cases and of the cases on each rung."""
        return np.bincount(self.slot[lines], weight[lines], 2 * self.n_rungs).reshape(2, -1)


@dataclass(frozen=True)
class Ranking(Metric):
    """For the positive class, or else the mean of each class against the rest."""

    reads_percentiles = True

    value: Callable[[Array, Array], float]

    def _ladders(self, table: OutOfFold[Classes], scores: Array | None) -> list[Ladder]:
        outcome = table.predictions.outcome
        scores = table.predictions.scores if scores is None else scores
        events = [outcome.event] if outcome.has_one_event else range(scores.shape[1])
        return [Ladder(scores[:, k], table.observed == k) for k in events]

    def _value(self, weights: list[Array]) -> float:
        if any((sides.sum(axis=1) <= 1e-12 * sides.sum()).any() for sides in weights):
            return np.nan
        return float(np.mean([self.value(*sides) for sides in weights]))

    def _score(self, table: OutOfFold, scores: Array | None) -> Score:
        value = self._value([one.weights(table.weight) for one in self._ladders(table, scores)])
        if not np.isnan(value):
            return value, ""
        classes = table.predictions.outcome.classes
        lacking = classes[np.bincount(table.observed, table.weight, len(classes)) == 0]
        return value, f"the test rows lack the class {listing(lacking)}"

    def pooled(self, table: OutOfFold) -> Score:
        return self._score(table, None)

    def estimate(self, table: OutOfFold) -> Score:
        return self._score(table, table.predictions.percentiles)

    def remark(self, table: OutOfFold) -> str:
        return why_pooled_differs(self, table)

    def without_each(self, table: OutOfFold, unit: Array) -> Array:
        ladders = [
            (one, one.weights(table.weight))
            for one in self._ladders(table, table.predictions.percentiles)
        ]
        left_out = (np.flatnonzero(unit == k) for k in range(unit.max() + 1))
        return np.array(
            [
                self._value([whole - one.weights(table.weight, lines) for one, whole in ladders])
                for lines in left_out
            ]
        )

    def least_interval(self, table: OutOfFold[Classes], level: float) -> tuple[float, float] | None:
        """A few cases may all rank alike by chance, and then the jackknife sees no variance."""
        outcome, score = table.predictions.outcome, self.estimate(table)[0]
        if not outcome.has_one_event:
            return None
        is_case = table.observed == outcome.event
        n, n_others = (len(pd.unique(table.row[side])) for side in (is_case, ~is_case))
        effective: float = n
        if self.value is area_under_curve:
            auc = float(np.clip(score, 0.01, 0.99))
            effective = auc * (1 - auc) / hanley_mcneil_variance(auc, n, n_others)
        return wilson_interval(score, effective, stats.norm.ppf((1 + level) / 2))
