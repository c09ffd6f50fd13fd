"""Metrics of how well scores rank a class above the rest.

Each fold has its own model. Holding out a hot spot lowers all of that model's scores, so pooled
scores rank the hot spot's cases below other folds' non-cases, which no single model would do. The
estimate therefore places each case among the non-cases of its own fold, and pools those places.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spatialcv._common import Array, Mask, listing
from spatialcv.evaluation.metric import Metric, Score
from spatialcv.evaluation.table import OutOfFold

_LEAST_PLACED = 0.5  # of the rarer side, which must share a fold with the other side


class Places(NamedTuple):
    """For each distinct score of a case in a fold, in falling order within the fold."""

    weight: Array
    #: The shares of that fold's non-cases that score higher, and the same.
    above: Array
    level: Array
    non_cases_per_case: float


def area_under_curve(places: Places) -> float:
    return float(np.average(1 - places.above - places.level / 2, weights=places.weight))


def average_precision(places: Places) -> float:
    false_rate = (places.above + places.level).round(12)
    order = np.lexsort((places.level == 0, false_rate))
    false_rate, tied = false_rate[order], places.level[order] > 0
    weight = places.weight[order] / places.weight.sum()
    # Cases of several folds that tie with non-cases at one rate are all found together.
    ends = np.flatnonzero(np.append(~tied[1:] | (np.diff(false_rate) > 0), True))
    found = weight.cumsum()[ends]
    precision = found / (found + false_rate[ends] * places.non_cases_per_case)
    return float(np.diff(found, prepend=0) @ precision)


class _Ladder:
    """The lines by fold and falling score, on rungs: each score of a case, and the gaps between."""

    def __init__(self, fold: Array, score: Array, is_case: Mask) -> None:
        order = np.argsort(-score)
        order = order[fold[order].astype(np.min_scalar_type(fold.max())).argsort(kind="stable")]
        fold, score = fold[order], score[order]
        new_fold = np.append(True, fold[1:] != fold[:-1])
        new_score = new_fold | np.append(True, score[1:] != score[:-1])
        has_case = np.logical_or.reduceat(is_case[order], np.flatnonzero(new_score))
        new_score[new_score] = has_case | np.append(True, has_case[:-1])
        starts = new_score | new_fold
        self.is_case, self.fold = is_case, fold[starts]
        self.rung = np.empty(len(order), dtype=np.intp)
        self.rung[order] = starts.cumsum() - 1

    def weights(self, weight: Array, lines: Array | slice = slice(None)) -> Array:
        """The weight of the non-cases and of the cases on each rung."""
        slot = self.rung[lines] + len(self.fold) * self.is_case[lines]
        return np.bincount(slot, weight[lines], 2 * len(self.fold)).reshape(2, -1)

    def placed_share(self, weights: Array) -> float:
        by_fold = np.array([np.bincount(self.fold, side) for side in weights])
        rarer = by_fold[by_fold.sum(axis=1).argmin()]
        return float(rarer[by_fold.all(axis=0)].sum() / (rarer.sum() or 1))

    def places(self, weights: Array) -> Places | None:
        others, cases = weights
        in_fold = np.bincount(self.fold, others)
        above = others.cumsum() - others - (in_fold.cumsum() - in_fold)[self.fold]
        total = in_fold[self.fold]
        kept = np.flatnonzero((cases > 1e-12 * cases.sum()) & (total > 1e-12 * others.sum()))
        if not len(kept):
            return None
        total = total[kept]
        return Places(
            cases[kept], above[kept] / total, others[kept] / total, others.sum() / cases.sum()
        )


@dataclass(frozen=True)
class Ranking(Metric):
    """For the positive class, or else the mean of each class against the rest."""

    value: Callable[[Places], float]

    def _ladders(self, table: OutOfFold, within_folds: bool) -> list[_Ladder]:
        scores, task = table.class_scores, table.task
        if scores is None:  # a baseline may have only labels
            scores = np.eye(len(task.target.classes))[table.predicted]
        alone = task.positive is not None or scores.shape[1] == 2
        fold = table.fold if within_folds else np.zeros(len(table), dtype=np.intp)
        events = [task.event] if alone else range(scores.shape[1])
        return [_Ladder(fold, scores[:, k], table.observed == k) for k in events]

    def _chosen_ladders(self, table: OutOfFold) -> tuple[list[_Ladder], bool]:
        """Within folds, unless too few folds hold both sides, as in leave-one-out."""
        ladders = self._ladders(table, within_folds=True)
        if all(one.placed_share(one.weights(table.weight)) >= _LEAST_PLACED for one in ladders):
            return ladders, True
        return self._ladders(table, within_folds=False), False

    def _value(self, ladders: list[_Ladder], weights: list[Array]) -> float:
        places = [ladder.places(w) for ladder, w in zip(ladders, weights, strict=True)]
        return float(np.mean([np.nan if one is None else self.value(one) for one in places]))

    def _score(self, table: OutOfFold, ladders: list[_Ladder]) -> Score:
        value = self._value(ladders, [ladder.weights(table.weight) for ladder in ladders])
        if not np.isnan(value):
            return value, ""
        classes = table.task.target.classes
        lacking = classes[np.bincount(table.observed, table.weight, len(classes)) == 0]
        return value, f"the test rows lack the class {listing(lacking)}"

    def pooled(self, table: OutOfFold) -> Score:
        return self._score(table, self._ladders(table, within_folds=False))

    def estimate(self, table: OutOfFold) -> Score:
        return self._score(table, self._chosen_ladders(table)[0])

    def without_each(self, table: OutOfFold, unit: Array) -> Array:
        ladders = self._chosen_ladders(table)[0]
        whole = [ladder.weights(table.weight) for ladder in ladders]
        values = []
        for k in range(unit.max() + 1):
            lines = np.flatnonzero(unit == k)
            rest = [
                w - one.weights(table.weight, lines) for one, w in zip(ladders, whole, strict=True)
            ]
            values.append(self._value(ladders, rest))
        return np.array(values)

    def remark(self, table: OutOfFold) -> str:
        if self._chosen_ladders(table)[1]:
            return ""
        return (
            f"Too few folds hold both classes, so {self.name} compares the scores of different "
            "folds' models, which tends to understate it."
        )
