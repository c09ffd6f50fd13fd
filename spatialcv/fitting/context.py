"""Tell a step deep inside a model which rows it has, though it gets only their features.

When a model is fitted, scikit-learn's metadata routing carries the rows' numbers to the steps that
ask for them; see ``routing``. But scikit-learn routes nothing to the predictions that a search, a
stack or a calibration makes. For those, a frame has the numbers as its index, and the rows of the
call in progress are left where a step can ask for them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from spatialcv._common import Array
from spatialcv.rows.samples import Samples, length

#: The name of the routed metadata, and of a frame's index, that holds the rows' numbers.
ROW_NUMBERS = "spatialcv_rows"


@dataclass(frozen=True, eq=False)
class RowContext:
    """Some rows, as positions among samples."""

    samples: Samples
    rows: Array
    #: How to split them as the evaluation's own folds were made, if they belong to one.
    design: Any = None

    @classmethod
    def of_all(cls, samples: Samples) -> "RowContext":
        return cls(samples, np.arange(samples.n))

    def take(self, rows: Any) -> "RowContext":
        return replace(self, rows=self.rows[rows])

    def as_samples(self) -> Samples:
        return self.samples.take(self.rows, keep_X=False)

    def placed_alone(self) -> "RowContext":
        """Only where and when the rows are, which is all that a fitted step may keep."""
        known = self.samples
        bare = Samples(known.n, coordinates=known.coordinates, timestamps=known.timestamps)
        return RowContext(bare, self.rows[:0])


_IN_HAND: ContextVar[RowContext | None] = ContextVar("rows_in_hand", default=None)


class ReadsContext(BaseEstimator):
    """An estimator that needs to know where and when its rows are."""

    REQUESTS: ClassVar = dict.fromkeys(("coordinates", "timestamps", "groups", ROW_NUMBERS), True)
    #: What the rows' numbers refer to. An evaluation sets it for the length of one fit.
    _numbered_among: RowContext | None = None

    def number_among(self, context: RowContext | None) -> None:
        self._numbered_among = context

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if self._numbered_among is not None:  # as a search or an ensemble clones it within the fit
            twin.number_among(self._numbered_among)
        return twin

    def _context_in_fit(self, X: Any, routed: dict[str, Any]) -> RowContext | None:
        """The rows of X, if this fit is part of an evaluation."""
        if unknown := routed.keys() - {ROW_NUMBERS}:
            raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}")
        among = self.__dict__.pop("_numbered_among", None)
        if among is not None and len(routed.get(ROW_NUMBERS, ())) == length(X):
            context: RowContext | None = replace(among, rows=routed[ROW_NUMBERS])
        else:
            context = _context_of(X, among)
        self.fitted_among_ = context and context.placed_alone()
        return context

    def _context_after_fit(self, X: Any) -> RowContext | None:
        return _context_of(X, self.fitted_among_)


def _is_numbered(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and X.index.name == ROW_NUMBERS


def _context_of(X: Any, numbered_among: RowContext | None) -> RowContext | None:
    if _is_numbered(X) and numbered_among is not None:
        return replace(numbered_among, rows=X.index.to_numpy())
    in_hand = _IN_HAND.get()
    if in_hand is not None and len(in_hand.rows) != length(X):
        raise ValueError(
            f"A step that needs its rows' locations was given {length(X):,} of "
            f"{len(in_hand.rows):,} rows, by a step that does not say which. Pass X as a pandas "
            "frame and put that step first in its pipeline, or tune with param_grid="
        )
    return in_hand


@contextmanager
def in_hand(X: Any, context: RowContext | None, *, fitting: bool = False) -> Iterator[Any]:
    """X, ready for one call of a model whose steps read ``context``."""
    if context is None:
        yield X
        return
    if fitting and isinstance(X, pd.DataFrame):
        X = X.set_axis(pd.Index(context.rows, name=ROW_NUMBERS))
    elif _is_numbered(X):  # among other samples than this model was fitted on
        X = X.reset_index(drop=True)
    token = _IN_HAND.set(context)
    try:
        yield X
    finally:
        _IN_HAND.reset(token)
