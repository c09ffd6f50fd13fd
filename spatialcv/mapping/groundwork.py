"""What the rows and the folds give a map, whatever the model. Several models share it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatialcv._common import Array, sample_positions
from spatialcv.diagnostics.domain import Domain
from spatialcv.fitting.task import Task
from spatialcv.folds.result import Folds
from spatialcv.mapping.encoding import Encoder, is_comparable
from spatialcv.mapping.forest import Training
from spatialcv.mapping.inputs import Inputs

_MOST_FOREST_ROWS = 1_500  # so that the second forest costs less than the user's model
_MOST_DOMAIN_ROWS = 20_000  # as every cell of a map is compared with them
_FEWEST_ROWS = 20  # fewer errors cannot place a 90% interval
_LEAST_TESTED = 0.04  # of the rows; folds that test fewer share a forest


@dataclass(frozen=True, eq=False)
class Groundwork:
    task: Task
    folds: Folds
    inputs: Inputs
    #: The row and the fold of each line of the out-of-fold table.
    row: Array
    fold: Array

    @cached_property
    def obstacle(self) -> str:
        """Why there can be no model of the error, if there cannot."""
        if not any(is_comparable(column) for _, column in self.inputs.training.items()):
            return "the model's features are no table of numbers or categories"
        if len(np.unique(self.row[:10_000])) < _FEWEST_ROWS:
            return f"fewer than {_FEWEST_ROWS} rows were tested"
        return ""

    @cached_property
    def encoder(self) -> Encoder:
        if self.obstacle:
            raise ValueError(
                f"The error cannot be modelled, because {self.obstacle}. For predictions alone, "
                "use refit()."
            )
        return Encoder.of(self.inputs.training)

    @cached_property
    def rows(self) -> Training:
        task, outcome = self.task, self.task.outcome
        numbers = outcome.as_numbers(outcome.observed(task.target))
        if task.exposure is not None:
            numbers = numbers / task.exposure[:, None]
        return Training(self.encoder(self.inputs.training)[0], numbers, task.exposure)

    @cached_property
    def domain(self) -> Domain:
        """The area of applicability under these folds."""
        points = self.rows.points
        return Domain(points, self.folds, sample_positions(len(points), _MOST_DOMAIN_ROWS))

    @cached_property
    def _kept(self) -> Array:
        return sample_positions(self.task.samples.n, _MOST_FOREST_ROWS)

    def training(self, rows: Array | None = None) -> Training:
        """These rows, or all, thinned to as many as the second forest takes."""
        if rows is None:
            return self.rows.take(self._kept)
        kept = rows[np.isin(rows, self._kept)]
        if not len(kept):
            kept = rows[sample_positions(len(rows), _MOST_FOREST_ROWS)]
        return self.rows.take(kept)

    def lines_of(self, fold: int) -> Array:
        return np.arange(*self.fold.searchsorted([fold, fold + 1]))

    def batches(self) -> Iterator[tuple[Array, Training]]:
        """Lines of the table, each lot with training rows that hold none of them."""
        batch: list[Array] = []
        order = np.random.RandomState(0).permutation(len(self.folds)).tolist()
        for fold in order:
            batch.append(self.lines_of(fold))
            if sum(map(len, batch)) >= _LEAST_TESTED * self.task.samples.n or fold == order[-1]:
                lines, train = np.concatenate(batch), self.folds[fold][0]
                apart = train[~np.isin(train, self.row[lines])]
                yield lines, self.training(apart if len(apart) else train)
                batch = []
