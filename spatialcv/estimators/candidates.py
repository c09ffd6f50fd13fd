"""Ways to find which feature would add most to those already chosen."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from spatialcv._common import Array
from spatialcv.fitting.fold import FoldFit, fit_fold
from spatialcv.fitting.search import search_score
from spatialcv.fitting.task import Task
from spatialcv.folds.result import Folds
from spatialcv.metrics.base import Metric
from spatialcv.metrics.scorers import on_the_model

_HEATS = 5  # the folds are dealt into this many, and candidates drop out between them
_SURVIVING = (0.3, 0.12)  # the share of the candidates left after the first heat and the second
_FEWEST_LEFT = 2  # so that the winner is always chosen on every fold
_MEMORY = 0.5  # how much a candidate's showing at one step counts at the next


@dataclass(eq=False)
class Candidates(ABC):
    task: Task
    model: Any
    metric: Metric
    folds: Folds
    pooled: bool
    n_fits: int = field(default=0, init=False)

    @abstractmethod
    def best_addition(self, chosen: list[int], rest: list[int]) -> tuple[int, float]:
        """The first of ``rest`` that gives the best score, and that score."""

    def _best(self, rest: list[int], scores: Array, reason: str) -> tuple[int, float]:
        if np.isnan(scores).all():
            raise ValueError(
                f"Cannot select on {self.metric.name}: {reason}. Choose other scoring."
            )
        best = int(np.nanargmax(self.metric.gain(scores)))
        return rest[best], float(scores[best])


class Fitted(Candidates):
    """Fits every candidate in every fold."""

    def best_addition(self, chosen: list[int], rest: list[int]) -> tuple[int, float]:
        every = np.arange(len(self.folds))
        found = [self._score(self._fits([*chosen, feature], every)) for feature in rest]
        return self._best(rest, np.array([score for score, _ in found]), found[0][1])

    def _fits(self, features: list[int], folds: Array) -> list[FoldFit]:
        task = replace(self.task, X=_safe_indexing(self.task.X, features, axis=1))
        self.n_fits += len(folds)
        scorers = on_the_model([self.metric])
        return [
            fit_fold(
                task,
                self.model,
                *self.folds[k],
                where=f"fold {k} of the selection",
                scorers=scorers,
            )
            for k in folds
        ]

    def _score(self, fits: list[FoldFit]) -> tuple[float, str]:
        return search_score(self.task, self.metric, fits, self.pooled)


@dataclass(eq=False)
class Raced(Fitted):
    """Gives more folds only to the candidates that lead, in this step and the ones before."""

    #: For each feature, its lead over the others summed over heats, and the number of those heats.
    _form: dict[int, Array] = field(default_factory=dict, init=False)

    def best_addition(self, chosen: list[int], rest: list[int]) -> tuple[int, float]:
        count = min(_HEATS, len(self.folds))
        # Each step starts in another fold, so that no one place decides who stays.
        heats = [np.arange((len(chosen) + k) % count, len(self.folds), count) for k in range(count)]
        # What a feature does alone says little of what it adds to another.
        memory = _MEMORY * (len(chosen) > 1)
        form = {feature: memory * self._form.get(feature, np.zeros(2)) for feature in rest}
        fits: dict[int, list[FoldFit]] = {feature: [] for feature in rest}
        running = rest
        for heat, share in zip(heats, [*_SURVIVING, *[0] * count], strict=False):
            results = [self._fits([*chosen, feature], heat) for feature in running]
            gains = self.metric.gain(np.array([self._score(some)[0] for some in results]))
            for feature, some in zip(running, results, strict=True):
                fits[feature] += some
            if np.isnan(gains).any():
                continue
            so_far = np.mean([_mean(form[feature]) for feature in running])
            for feature, lead in zip(running, gains - gains.mean() + so_far, strict=True):
                form[feature] = form[feature] + (lead, 1)
            left = max(math.ceil(share * len(rest)), _FEWEST_LEFT)
            running = sorted(sorted(running, key=lambda feature: -_mean(form[feature]))[:left])
        self._form = form
        found = [self._score(fits[feature]) for feature in running]
        return self._best(running, np.array([score for score, _ in found]), found[0][1])


def _mean(form: Array) -> float:
    return form[0] / form[1] if form[1] else 0.0
