"""What can be known of a prediction's error before the truth is: the signs of a hard place.

A small forest of our own gives a second opinion, so that any estimator has these signs. For a test
row they are taken from its fold's training rows alone, as they are for a new row from all of them.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from spatialcv._common import Array, sample_positions
from spatialcv.diagnostics.neighbours import FeatureNeighbours
from spatialcv.diagnostics.scaling import MAX_CATEGORIES, Scaling
from spatialcv.evaluation.table import OutOfFold
from spatialcv.folds.result import Folds

# Small, so that this forest costs less than the user's model, on every cell of a map.
_TREES, _MOST_ROWS = 15, 1_500
_LEAST_TESTED = 0.04  # of the rows; folds that test fewer share a forest


class Signs(NamedTuple):
    """For some predictions."""

    #: What the forest would add to each, with a column for each class of a classifier.
    second_opinion: Array
    #: How much its trees differ.
    disagreement: Array
    #: The distance to the nearest training row, in features weighted by their importance.
    novelty: Array


def is_comparable(column: pd.Series) -> bool:
    """Whether it can say how alike two rows are, as free text, images and empty columns cannot."""
    values = column.dropna()
    if values.empty or values.dtype.kind in "biufmM":
        return not values.empty
    return isinstance(values.iloc[0], Hashable) and values.nunique() <= MAX_CATEGORIES


@dataclass(frozen=True, eq=False)
class Encoder:
    """Features as standardised numbers. Gaps of a kind that training had are filled."""

    scaling: Scaling
    filling: dict[object, object]

    @classmethod
    def of(cls, training: pd.DataFrame) -> "Encoder":
        weights = pd.Series(
            [is_comparable(c) for _, c in training.items()], training.columns, float
        )
        filling = {
            name: column.median() if column.dtype.kind == "f" else column.mode().iloc[0]
            for name, column in training.loc[:, training.isna().any() & (weights > 0)].items()
        }
        return cls(Scaling(training.fillna(filling), weights), filling)

    def __call__(self, features: pd.DataFrame) -> tuple[Array, Array]:
        """The points, and infinity for each row with a value that has no place among them."""
        return self.scaling.apply(features.fillna(self.filling) if self.filling else features)


@dataclass(frozen=True, eq=False)
class Companion:
    """The forest, and the training rows that it and the novelty are taken from."""

    points: Array
    #: The target as columns of numbers: itself, or one for each class.
    outcome: Array
    rows: Array
    #: Each column's weight in the novelty. By default, it follows from the forest.
    weights: Array | None = None

    @classmethod
    def of(cls, points: Array, table: OutOfFold) -> "Companion":
        target, classes = table.task.target, table.task.classes
        values = table.task.outcome(np.arange(len(points)))
        outcome = values[:, None] if classes is None else np.eye(len(classes))[target.codes]
        return cls(points, outcome, sample_positions(len(points), _MOST_ROWS))

    @cached_property
    def _forest(self) -> ExtraTreesRegressor:
        # The seed is not 0, lest these be the very trees of the user's forest.
        forest = ExtraTreesRegressor(_TREES, min_samples_leaf=2, max_features=0.5, random_state=9)
        outcome = self.outcome[self.rows]
        return forest.fit(
            self.points[self.rows], outcome if outcome.shape[1] > 1 else outcome[:, 0]
        )

    @cached_property
    def _weights(self) -> Array:
        return np.sqrt(self._forest.feature_importances_) if self.weights is None else self.weights

    @cached_property
    def _neighbours(self) -> FeatureNeighbours:
        return FeatureNeighbours(self.points[self.rows] * self._weights)

    def _novelty(self, points: Array) -> Array:
        return self._neighbours.nearest(points * self._weights, exact=False)

    def signs(self, points: Array, predicted: Array, exposure: Array | None) -> Signs:
        """``predicted`` has the columns of ``outcome``, times any exposure."""
        narrow = np.ascontiguousarray(points.clip(-1e30, 1e30), dtype=np.float32)
        total, squares = np.zeros((2, *predicted.shape))
        for tree in self._forest.estimators_:
            own = tree.predict(narrow, check_input=False).reshape(predicted.shape)
            difference = (own if exposure is None else own * exposure[:, None]) - predicted
            total += difference
            squares += difference**2
        opinion = total / _TREES
        disagreement = np.sqrt((squares / _TREES - opinion**2).sum(axis=1).clip(0))
        return Signs(opinion, disagreement, self._novelty(points))

    def out_of_fold(self, table: OutOfFold, folds: Folds, predicted: Array) -> Signs:
        found = Signs(np.empty(predicted.shape), *np.empty((2, len(table))))
        for lines, train in _batches(table, folds):
            rows, exposure = table.row[lines], table.task.exposure
            exposure = None if exposure is None else exposure[rows]
            signs = self._on(train).signs(self.points[rows], predicted[lines], exposure)
            for whole, values in zip(found, signs, strict=True):
                whole[lines] = values
        for fold, part in enumerate(table.lines_by_fold()):
            # Folds that shared a forest have different buffers, on which the nearest row depends.
            if part.stop - part.start < _LEAST_TESTED * len(self.points):
                tested = self.points[table.row[part]]
                found.novelty[part] = self._on(folds[fold][0])._novelty(tested)
        return found

    def _on(self, train: Array) -> "Companion":
        rows = train[np.isin(train, self.rows)]
        rows = rows if len(rows) else train[sample_positions(len(train), _MOST_ROWS)]
        return Companion(self.points, self.outcome, rows, self._weights)


def _batches(table: OutOfFold, folds: Folds) -> Iterator[tuple[Array, Array]]:
    """Lines of the table, and training rows that hold none of them."""
    by_fold, batch, size = table.lines_by_fold(), [], 0
    order = np.random.RandomState(0).permutation(len(folds)).tolist()
    for fold in order:
        batch.append(fold)
        size += by_fold[fold].stop - by_fold[fold].start
        if size >= _LEAST_TESTED * folds.samples.n or fold == order[-1]:
            lines = np.concatenate([np.arange(by_fold[k].start, by_fold[k].stop) for k in batch])
            train = folds[fold][0]
            apart = train[~np.isin(train, table.row[lines])]
            yield lines, apart if len(apart) else train
            batch, size = [], 0
