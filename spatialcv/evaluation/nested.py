"""The one loop that fits, tunes and predicts fold by fold."""

import numbers
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from spatialcv._common import Array
from spatialcv.evaluation.learner import Learner, Predicted
from spatialcv.evaluation.metrics import Metric
from spatialcv.evaluation.running import Runner
from spatialcv.folds.result import Folds
from spatialcv.rows.samples import Samples
from spatialcv.splitters.adapters import as_folds
from spatialcv.splitters.base import Splitter


class FitError(RuntimeError):
    """A model failed. The message names the fold."""


@dataclass(frozen=True, eq=False)
class InnerFolds:
    """The folds of one training set, as positions among all the rows."""

    rows: Array
    folds: Folds

    def __len__(self) -> int:
        return len(self.folds)

    def __getitem__(self, fold: int) -> tuple[Array, Array]:
        train, test = self.folds[fold]
        return self.rows[train], self.rows[test]

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return (self[fold] for fold in range(len(self)))


@dataclass(frozen=True, eq=False)
class Tuning:
    candidates: list[dict[str, Any]]
    #: The inner design. Any more have fewer folds, for training sets too small for it.
    splitters: list[Any]
    samples: Samples

    @classmethod
    def plan(
        cls, candidates: list[dict[str, Any]], inner_cv: Any, outer: Folds, samples: Samples
    ) -> "Tuning":
        if inner_cv is not None and not isinstance(inner_cv, numbers.Integral):
            if isinstance(inner_cv, Folds) or not hasattr(inner_cv, "split"):
                raise ValueError(
                    "inner_cv must be a splitter: fixed splits cannot follow each training set."
                )
            return cls(candidates, [inner_cv], samples)
        design = outer.splitter
        if design is None or isinstance(design, PredefinedSplit):
            raise ValueError(
                "These splits have no design to repeat inside each fold. Pass inner_cv=."
            )
        design = design.for_tuning() if isinstance(design, Splitter) else design
        samples = replace(outer.samples.completed_by(samples), X=samples.X)
        if inner_cv is None:
            designs = design.with_fewer_folds() if isinstance(design, Splitter) else [design]
            return cls(candidates, designs, samples)
        if not hasattr(design, "n_splits"):
            raise ValueError(f"{type(design).__name__} has no n_splits. Pass inner_cv a splitter.")
        design = clone(design, safe=False)
        design.n_splits = inner_cv
        return cls(candidates, [design], samples)

    def split(self, rows: Array, where: str) -> InnerFolds:
        preferred, errors = self.splitters[0], []
        needs_X = not isinstance(preferred, Splitter) or "X" in preferred.inputs()
        subset = self.samples.take(rows, keep_X=needs_X)
        for splitter in self.splitters:
            try:
                return InnerFolds(rows, as_folds(splitter, subset))
            except ValueError as error:
                errors.append(error)
        raise ValueError(
            f"Cannot split {where} for tuning. {errors[0]} Pass inner_cv= to do so."
        ) from errors[0]


@dataclass(frozen=True, eq=False)
class Workload:
    """All that the workers need. Tasks then name folds and candidates by number."""

    learner: Learner
    outer: Folds | None
    metric: Metric
    candidates: list[dict[str, Any]]
    inner: list[InnerFolds]

    def _predict(self, train: Array, test: Array, candidate: int, where: str) -> Predicted:
        params = self.candidates[candidate]
        try:
            return self.learner.predict(self.learner.fit(train, params), test)
        except Exception as error:
            setting = f" with {params}" if params else ""
            raise FitError(
                f"The model failed in {where}{setting}: {type(error).__name__}: {error}"
            ) from error

    def predict_fold(self, fold: int, candidate: int) -> tuple[Predicted, Predicted]:
        """The model's predictions and the baseline's."""
        assert self.outer is not None
        train, test = self.outer[fold]
        return self._predict(train, test, candidate, f"fold {fold}"), self.learner.baseline(
            train, test
        )

    def score_candidate(self, fold: int, candidate: int) -> float:
        """The mean over the inner folds, or their pooled score if one cannot be scored alone."""
        within = "the refit" if self.outer is None else f"fold {fold}"
        parts = [
            self._predict(train, test, candidate, f"inner fold {number} of {within}")
            for number, (train, test) in enumerate(self.inner[fold])
        ]
        if min(len(part.rows) for part in parts) > 1:
            mean = np.mean([self.metric(self.learner, part)[0] for part in parts])
            if not np.isnan(mean):
                return float(mean)
        pooled, reason = self.metric(self.learner, Predicted.joined(parts))
        if reason:
            raise ValueError(
                f"Cannot tune on {self.metric.name} in {within}: {reason}. Choose other scoring."
            )
        return pooled

    def best_candidates(self, run: Runner) -> list[int]:
        """For each set of inner folds, the first of the candidates that score best."""
        shape = len(self.inner), len(self.candidates)
        scores = np.reshape(run("score_candidate", list(np.ndindex(shape)), "Tuning"), shape)
        return self.metric.gain(scores).argmax(axis=1).tolist()
