"""The Boyce index and the true skill statistic, by which maps of suitability are judged."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask, to_digits
from spatialcv.metrics.base import Metric, Score, Summed
from spatialcv.metrics.ranking import Ladder, why_pooled_differs
from spatialcv.predictions.classes import Classes
from spatialcv.predictions.table import OutOfFold

_STEPS, _STEPS_IN_WINDOW = 100, 10  # across the range of the scores
_ROUNDING = 1e-9  # of a total weight, which is what taking a unit's sums from it may leave


def _scores_and_cases(table: OutOfFold[Classes]) -> tuple[Array, Mask]:
    event = table.predictions.outcome.event
    return table.predictions.scores[:, event].astype(float), table.observed == event


def _weight_by_step(table: OutOfFold[Classes], part: Array, n_parts: int) -> Array:
    """For each step of the score and each part: the weight of the presences, and of the area."""
    score, is_case = _scores_and_cases(table)
    step = ((score - score.min()) / (np.ptp(score) or 1) * _STEPS).astype(np.intp)
    cell = step.clip(max=_STEPS - 1) * n_parts + part
    # Background stands for the area. Without it, presences and absences do so together.
    is_area = ~is_case if table.predictions.outcome.has_background else True
    sums = [np.bincount(cell, table.weight * side, _STEPS * n_parts) for side in (is_case, is_area)]
    return np.reshape(sums, (2, _STEPS, n_parts))


def _boyce(sums: Array) -> Array:
    """Spearman's correlation of a window's score with its presences over its share of the area.

    References:
        Hirzel et al. (2006), doi:10.1016/j.ecolmodel.2006.05.017.
    """
    windows = np.lib.stride_tricks.sliding_window_view(sums, _STEPS_IN_WINDOW, axis=1).sum(axis=-1)
    found, expected = windows / sums.sum(axis=1, keepdims=True)
    ratio = pd.DataFrame(np.where(expected > _ROUNDING, found / expected, np.nan)).round(9)
    # A run of windows with one ratio counts once, or a few stray scores would decide the index.
    ratio = ratio.mask(ratio == ratio.bfill().shift(-1))
    counts = ratio.notna().to_numpy()
    ranks = ratio.rank().to_numpy(), np.where(counts, counts.cumsum(axis=0), np.nan)
    a, b = (np.nan_to_num(rank - (counts.sum(axis=0) + 1) / 2) for rank in ranks)
    return (a * b).sum(axis=0) / np.sqrt((a**2).sum(axis=0) * (b**2).sum(axis=0))


def _best_threshold(ladder: Ladder, others: Array, cases: Array) -> float:
    """The highest score that gives the most sensitivity plus specificity, if both sides exist."""
    if min(others.sum(), cases.sum()) <= _ROUNDING * (others.sum() + cases.sum()):
        return np.nan
    skill = cases.cumsum() / cases.sum() - others.cumsum() / others.sum()
    return float(ladder.tops[skill.round(9).argmax()])


def _thresholds(table: OutOfFold[Classes]) -> Array:
    """For each line, the best threshold among the predictions of the rows that its fold spares."""
    ladder = Ladder(*_scores_and_cases(table))
    whole, thresholds = ladder.weights(table.weight), np.empty(len(table))
    for lines in pd.Series(table.fold).groupby(table.fold).indices.values():
        # Other repeats have predictions of the same rows, which must not count either.
        same_rows = np.flatnonzero(np.isin(table.row, table.row[lines], kind="table"))
        thresholds[lines] = _best_threshold(
            ladder, *whole - ladder.weights(table.weight, same_rows)
        )
    return thresholds


def _calls(table: OutOfFold[Classes], part: Array, n_parts: int) -> Array:
    """For each part: the weight of the cases and of the others, and of each that is called."""
    (score, is_case), threshold = _scores_and_cases(table), _thresholds(table)
    weight, is_called = table.weight * ~np.isnan(threshold), score >= threshold
    sides = is_case, ~is_case, is_case & is_called, ~is_case & is_called
    return np.array([np.bincount(part, weight * side, n_parts) for side in sides])


def _true_skill(sums: Array) -> Array:
    """Sensitivity plus specificity, less 1.

    References:
        Allouche et al. (2006), doi:10.1111/j.1365-2664.2006.01214.x.
    """
    cases, others, found, mistaken = sums
    has_both = np.minimum(cases, others) > _ROUNDING * (cases + others)
    return np.where(has_both, found / cases - mistaken / others, np.nan)


def _on_one_scale(table: OutOfFold[Classes]) -> OutOfFold[Classes]:
    """Each score replaced by the one with its percentile among all rows without the event."""
    given, (score, is_case) = table.predictions, _scores_and_cases(table)
    if given.percentiles is None or is_case.all():
        return table
    percentile = given.percentiles[:, given.outcome.event]
    aligned = np.interp(percentile, np.sort(percentile[~is_case]), np.sort(score[~is_case]))
    scores = np.broadcast_to(aligned[:, None], given.percentiles.shape)
    return replace(table, predictions=replace(given, probabilities=None, decisions=scores))


class _OfScores(Summed):
    """Its estimate compares scores on one scale, as that of the area under the ROC curve does."""

    reads_percentiles = True

    def estimate(self, table: OutOfFold[Classes]) -> Score:
        return self.pooled(_on_one_scale(table))

    def without_each(self, table: OutOfFold[Classes], unit: Array) -> Array:
        return super().without_each(_on_one_scale(table), unit)

    def remark(self, table: OutOfFold[Classes]) -> str:
        return why_pooled_differs(self, table)


class _TrueSkill(_OfScores):
    def remark(self, table: OutOfFold[Classes]) -> str:
        ladder = Ladder(*_scores_and_cases(_on_one_scale(table)))
        best = _best_threshold(ladder, *ladder.weights(table.weight))
        return (
            f"For {self.name}, each fold takes the threshold that is best for the other rows. "
            f"For all the rows together, that is {to_digits(best)}."
        )


_NO_TREND = "the test rows lack presences or other rows, or their scores do not vary"
_NO_THRESHOLD = "it needs both classes in the test rows, and in other folds to choose its threshold"
METRICS: list[Metric] = [
    _OfScores("boyce", "plain", _weight_by_step, _boyce, _NO_TREND, limits=(-1, 1)),
    _TrueSkill("tss", "plain", _calls, _true_skill, _NO_THRESHOLD, limits=(-1, 1)),
]
