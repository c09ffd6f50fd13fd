"""The folds that a training set is split into, for a search within it."""

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from spatialcv._common import Array
from spatialcv.fitting.routing import own_samples
from spatialcv.folds.background import with_background
from spatialcv.folds.result import Folds
from spatialcv.rows.samples import Samples
from spatialcv.splitters.adapters import folds_among
from spatialcv.splitters.base import Splitter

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
                f"Fixed splits cannot be made again inside each training set. Pass {name}=."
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
        for splitter in self.splitters:
            try:
                folds = folds_among(splitter, self.samples, rows, needs_X)
                return InnerFolds(rows, with_background(folds, folds.samples))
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
