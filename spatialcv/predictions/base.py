"""What every kind of prediction can be asked. A new kind is a subclass of each of these two."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from spatialcv._common import Array, Mask
from spatialcv.rows.target import Target


@dataclass(frozen=True, eq=False)
class Predictions(ABC):
    """What a model said of some rows."""

    #: The fields that have an entry for each row, or else are None.
    PER_ROW: ClassVar[tuple[str, ...]] = ("predicted",)

    #: Numbers, or positions among the classes.
    predicted: Array

    def take(self, rows: Array | Mask | slice) -> Self:
        columns = {name: getattr(self, name) for name in self.PER_ROW}
        return replace(self, **{name: v[rows] for name, v in columns.items() if v is not None})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The parts one after the other, with the fields that all of them have."""
        columns: dict[str, Any] = {}
        for name in parts[0].PER_ROW:
            pieces = [getattr(part, name) for part in parts]
            columns[name] = None if any(p is None for p in pieces) else np.concatenate(pieces)
        return replace(parts[0], **columns)

    @abstractmethod
    def residual(self, observed: Array) -> Array:
        """How far each prediction falls short of what was observed."""

    @abstractmethod
    def as_numbers(self) -> Array:
        """One column of values, or a column of probabilities for each class."""

    @abstractmethod
    def columns(self) -> dict[str, Array]:
        """The predictions as users see them, by column name."""


class Outcome(ABC):
    """The kind of thing that is predicted, and the way to ask a model for it."""

    @abstractmethod
    def observed(self, target: Target) -> Array:
        """The target in the form of ``Predictions.predicted``."""

    @abstractmethod
    def as_numbers(self, observed: Array) -> Array:
        """Observations in the form of ``Predictions.as_numbers``."""

    @abstractmethod
    def level(self, numbers: Array) -> Array:
        """One number for each row of ``as_numbers``, by which predictions can be put in order."""

    @abstractmethod
    def ask(self, model: Any, X: Any, exposure: Array | None) -> Predictions:
        """A fitted model's predictions."""

    def for_models(self, models: Sequence[Any]) -> Self:
        """The same, asking only for what all of these models can give."""
        return self

    def without_distribution(self) -> Self:
        """The same, but sparing the model the work of its own distribution."""
        return self
