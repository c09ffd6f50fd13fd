"""Tell a step deep inside a model where and when its rows are, though it gets only features.

A frame carries that in the name of its index, which follows any subset of its rows into any
process. An array cannot, so for the length of one call the context is also left where a step can
ask for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array
from spatialcv.rows.frames import as_pandas
from spatialcv.rows.samples import Samples, geometry_of, length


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

    def __repr__(self) -> str:
        return "row"  # as the name of an index


class ReadsContext:
    """Marks an estimator that calls ``context_of``."""


_IN_HAND: ContextVar[RowContext | None] = ContextVar("rows_in_hand", default=None)


def steps_of(model: Any, kind: type) -> dict[str, Any]:
    """The model's parts of this kind, by their names in ``set_params``; "" is itself."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return {name: step for name, step in ({"": model} | params).items() if isinstance(step, kind)}


@contextmanager
def presenting(X: Any, context: RowContext | None) -> Iterator[Any]:
    """X, ready for one call of a model whose steps read ``context``."""
    if context is None:
        yield X
        return
    if isinstance(X, pd.DataFrame):
        X = X.set_axis(pd.RangeIndex(len(X), name=context))
    token = _IN_HAND.set(context)
    try:
        yield X
    finally:
        _IN_HAND.reset(token)


def context_of(X: Any, **given: Any) -> RowContext:
    """What is known of the rows of X: from an evaluation, or else from ``given`` and geometry."""
    tag = X.index.name if isinstance(X, pd.DataFrame) else None
    if isinstance(tag, RowContext):
        return tag.take(X.index.to_numpy())
    in_hand = _IN_HAND.get()
    if in_hand is not None:
        if len(in_hand.rows) != length(X):
            raise ValueError(
                f"A step that needs its rows' locations was given {length(X):,} of "
                f"{len(in_hand.rows):,} rows, by a step that does not say which. Pass X as a "
                "pandas "
                "frame and put that step first in its pipeline, or tune with param_grid="
            )
        return in_hand
    if given.get("coordinates") is None:
        given["coordinates"] = geometry_of(X)
    return RowContext.of_all(Samples.read(as_pandas(X), **given))
