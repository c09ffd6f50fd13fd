"""Run folds, and search among candidates, by calling ``fit_fold`` again and again."""

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from spatialcv._common import Array, sample_positions
from spatialcv.evaluation.fitting import FoldFit, fit_fold
from spatialcv.evaluation.handover import own_samples
from spatialcv.evaluation.metric import Metric, Score
from spatialcv.evaluation.ranking import Ranking
from spatialcv.evaluation.running import Runner, runner
from spatialcv.evaluation.scorers import on_the_model
from spatialcv.evaluation.table import OutOfFold
from spatialcv.evaluation.task import Task
from spatialcv.folds.result import Folds
from spatialcv.rows.samples import Samples
from spatialcv.splitters.adapters import as_folds
from spatialcv.splitters.base import Splitter

# The rows that put every fold's scores on one scale: fewer for each, if there are many folds.
_REFERENCE_ROWS, _REFERENCE_PREDICTIONS = (200, 2_000), 100_000
_PLANNED_AHEAD = 64  # outer folds; with more, each is split for tuning when its turn comes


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
class InnerDesign:
    """How a training set is split for a search."""

    #: The design. Any more have fewer folds, for training sets too small for it.
    splitters: list[Any]
    samples: Samples
    #: The argument by which the user can choose another.
    name: str

    @classmethod
    def of(
        cls, inner_cv: Any, outer: Folds, samples: Samples, name: str = "inner_cv"
    ) -> "InnerDesign":
        if inner_cv is not None and not isinstance(inner_cv, numbers.Integral):
            if isinstance(inner_cv, Folds) or not hasattr(inner_cv, "split"):
                raise ValueError(
                    f"{name} must be a splitter: fixed splits cannot follow each training set."
                )
            return cls([inner_cv], own_samples(inner_cv, samples), name)
        design = outer.splitter
        if design is None or isinstance(design, PredefinedSplit):
            raise ValueError(
                f"These splits have no design to repeat inside each fold. Pass {name}=."
            )
        design = design.for_tuning() if isinstance(design, Splitter) else design
        samples = replace(outer.samples.completed_by(samples), X=samples.X)
        if inner_cv is None:
            return cls(
                design.with_fewer_folds() if isinstance(design, Splitter) else [design],
                samples,
                name,
            )
        if not hasattr(design, "n_splits"):
            raise ValueError(f"{type(design).__name__} has no n_splits. Pass {name} a splitter.")
        design = clone(design, safe=False)
        design.n_splits = inner_cv
        return cls([design], samples, name)

    def split(self, rows: Array, where: str) -> InnerFolds:
        preferred, errors = self.splitters[0], []
        needs_X = not isinstance(preferred, Splitter) or "X" in preferred.needs()
        # A plain table as the prediction area is placed by the names of X's columns.
        needs_X = needs_X or preferred.parameter("prediction_area") is not None
        subset = self.samples.take(rows, keep_X=needs_X)
        for splitter in self.splitters:
            try:
                return InnerFolds(rows, as_folds(splitter, subset))
            except ValueError as error:
                errors.append(error)
        raise ValueError(
            f"Cannot split {where} for tuning. {errors[0]} Pass {self.name}= to do so."
        ) from errors[0]

    def within(self, outer: Folds) -> Sequence[InnerFolds]:
        """Each outer fold's inner folds. A few are made now, so that a bad design fails early."""
        planned = _OnDemand(self, outer)
        return list(planned) if len(outer) <= _PLANNED_AHEAD else planned


@dataclass(eq=False)
class _OnDemand(Sequence[InnerFolds]):
    design: InnerDesign
    outer: Folds
    _latest: dict[int, InnerFolds] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.outer)

    def __getitem__(self, fold: Any) -> Any:
        if isinstance(fold, slice):
            return [self[k] for k in range(len(self))[fold]]
        inner = self._latest.get(fold) or self.design.split(self.outer[fold][0], f"fold {fold}")
        self._latest = {fold: inner}
        return inner


def search_score(task: Task, metric: Metric, fits: list[FoldFit], pooled: bool = False) -> Score:
    """The mean over the folds, or their joint estimate if one cannot be scored alone."""
    table = OutOfFold.of(task, fits)
    if not pooled and min(len(fit.rows) for fit in fits) > 1:
        if not np.isnan(mean := np.mean([value for value, _ in metric.by_fold(table)])):
            return float(mean), ""
    return metric.estimate(table)


@dataclass(frozen=True, eq=False)
class Workload:
    """All that the workers need. Tasks then name folds and candidates by number."""

    task: Task
    metrics: list[Metric]
    candidates: list[dict[str, Any]]
    #: None for the final model, which has no fold but all the rows.
    outer: Folds | None
    #: Empty if there is nothing to tune.
    inner: Sequence[InnerFolds]

    def run(self, n_jobs: int | None) -> tuple[list[int], list[Any]]:
        """Each fold's best candidate, and what ``fit_outer`` gives with it."""
        with runner(self, n_jobs) as run:
            best = self._best_candidates(run) if self.inner else [0] * len(self.outer or [None])
            if self.outer is None:
                return best, []
            return best, run("fit_outer", list(enumerate(best)), "Scoring")

    def fit_outer(self, fold: int, candidate: int) -> tuple[FoldFit, FoldFit]:
        """The model's fit and the baseline's."""
        assert self.outer is not None
        task, (train, test) = self.task, self.outer[fold]
        options: Any = {"where": f"fold {fold}", "scorers": on_the_model(self.metrics)}
        if any(isinstance(metric, Ranking) for metric in self.metrics):
            count = int(np.clip(_REFERENCE_PREDICTIONS // len(self.outer), *_REFERENCE_ROWS))
            options["reference"] = sample_positions(task.samples.n, count)
        return (
            fit_fold(task, task.model, train, test, params=self.candidates[candidate], **options),
            fit_fold(task, task.baseline, train, test, **options),
        )

    def score_candidate(self, fold: int, candidate: int) -> Score:
        task, metric = self.task, self.metrics[0]
        options: Any = {"params": self.candidates[candidate], "scorers": on_the_model([metric])}
        fits = [
            fit_fold(
                task, task.model, *split, where=f"inner fold {k} of {self._name(fold)}", **options
            )
            for k, split in enumerate(self.inner[fold])
        ]
        return search_score(task, metric, fits)

    def _best_candidates(self, run: Runner) -> list[int]:
        """For each set of inner folds, the first of the candidates that score best."""
        metric, shape = self.metrics[0], (len(self.inner), len(self.candidates))
        values, reasons = zip(
            *run("score_candidate", list(np.ndindex(shape)), "Tuning"), strict=True
        )
        gains = metric.gain(np.reshape(values, shape))
        for fold in np.flatnonzero(np.isnan(gains).all(axis=1)).tolist():
            raise ValueError(
                f"Cannot tune on {metric.name} in {self._name(fold)}: {reasons[fold * shape[1]]}. "
                "Choose other scoring."
            )
        return np.nanargmax(gains, axis=1).tolist()

    def _name(self, fold: int) -> str:
        return "the refit" if self.outer is None else f"fold {fold}"
