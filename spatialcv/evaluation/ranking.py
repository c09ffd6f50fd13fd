"""Metrics of how well scores rank a class above the rest.

Each fold has its own model. Holding out a hot spot lowers all of that model's scores, so pooled
scores rank the hot spot's cases below other folds' non-cases, which no single model would do. The
estimate therefore pools each score's standing among its own model's scores for one set of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spatialcv._common import Array, Mask, listing
from spatialcv.evaluation.metric import Metric, Score
from spatialcv.evaluation.table import OutOfFold


def area_under_curve(others: Array, cases: Array) -> float:
    """From the weight of the non-cases and of the cases at each score, in falling order."""
    return float(1 - cases @ (others.cumsum() - others / 2) / (cases.sum() * others.sum()))


def average_precision(others: Array, cases: Array) -> float:
    found, called, held = cases.cumsum(), (others + cases).cumsum(), cases > 0
    return float(cases[held] @ (found[held] / called[held]) / cases.sum())


class _Ladder:
    """The lines on rungs by falling score: each score of a case, and the gaps between them."""

    def __init__(self, score: Array, is_case: Mask) -> None:
        order = np.argsort(-score)
        score = score[order]
        starts = np.append(True, score[1:] != score[:-1])
        has_case = np.logical_or.reduceat(is_case[order], np.flatnonzero(starts))
        starts[starts] = has_case | np.append(True, has_case[:-1])
        self.n_rungs = int(starts.sum())
        self.slot = np.empty(len(order), dtype=np.intp)
        self.slot[order] = starts.cumsum() - 1 + self.n_rungs * is_case[order]

    def weights(self, weight: Array, lines: Array | slice = slice(None)) -> Array:
        """The weight of the non-cases and of the cases on each rung."""
        return np.bincount(self.slot[lines], weight[lines], 2 * self.n_rungs).reshape(2, -1)


@dataclass(frozen=True)
class Ranking(Metric):
    """For the positive class, or else the mean of each class against the rest."""

    value: Callable[[Array, Array], float]

    def _ladders(self, table: OutOfFold, scores: Array | None) -> list[_Ladder]:
        task = table.task
        scores = table.class_scores if scores is None else scores
        if scores is None:  # a baseline may have only labels
            scores = np.eye(len(task.target.classes))[table.predicted]
        alone = task.positive is not None or scores.shape[1] == 2
        events = [task.event] if alone else range(scores.shape[1])
        return [_Ladder(scores[:, k], table.observed == k) for k in events]

    def _value(self, weights: list[Array]) -> float:
        if any((sides.sum(axis=1) <= 1e-12 * sides.sum()).any() for sides in weights):
            return np.nan
        return float(np.mean([self.value(*sides) for sides in weights]))

    def _score(self, table: OutOfFold, scores: Array | None) -> Score:
        value = self._value([one.weights(table.weight) for one in self._ladders(table, scores)])
        if not np.isnan(value):
            return value, ""
        classes = table.task.target.classes
        lacking = classes[np.bincount(table.observed, table.weight, len(classes)) == 0]
        return value, f"the test rows lack the class {listing(lacking)}"

    def pooled(self, table: OutOfFold) -> Score:
        return self._score(table, None)

    def estimate(self, table: OutOfFold) -> Score:
        return self._score(table, table.standings)

    def without_each(self, table: OutOfFold, unit: Array) -> Array:
        ladders = [
            (one, one.weights(table.weight)) for one in self._ladders(table, table.standings)
        ]
        left_out = (np.flatnonzero(unit == k) for k in range(unit.max() + 1))
        return np.array(
            [
                self._value([whole - one.weights(table.weight, lines) for one, whole in ladders])
                for lines in left_out
            ]
        )
