"""What can be known of a prediction's error before the truth is: the signs of a hard place."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from spatialcv._common import Array
from spatialcv.geo.points.features import FeatureNeighbours
from spatialcv.mapping.forest import SecondForest, Training
from spatialcv.mapping.groundwork import Groundwork
from spatialcv.predictions.values import Values

_TREES = 15  # few, as they are asked about every cell of a map


class Signs(NamedTuple):
    """For some rows."""

    #: The second forest's prediction, with a column for each class of a classifier.
    forest: Array
    #: The standard deviation of its trees.
    spread: Array
    #: The distance to the nearest training row, in features weighted by their importance.
    novelty: Array

    def take(self, rows: Array) -> "Signs":
        return Signs(*(values[rows] for values in self))


def own_doubt(predictions: Values) -> list[Array]:
    """One more sign, if the model has a distribution: the width of its own interval."""
    interval = predictions.own_interval
    return [] if interval is None else [interval[1] - interval[0]]


@dataclass(frozen=True, eq=False)
class SignReader:
    """The second forest, and the rows that it was grown on."""

    forest: SecondForest
    #: Each column's weight in the novelty.
    weights: Array
    neighbours: FeatureNeighbours

    @classmethod
    def of(cls, training: Training, weights: Array | None = None) -> Self:
        forest = SecondForest.grown_on(training, _TREES)
        weights = np.sqrt(forest.importances) if weights is None else weights
        return cls(forest, weights, FeatureNeighbours(training.points * weights))

    def __call__(self, points: Array, exposure: Array | None) -> Signs:
        mean, spread = self.forest.predict(points)
        if exposure is not None:
            mean, spread = mean * exposure[:, None], spread * exposure
        return Signs(mean, spread, self.neighbours.nearest(points * self.weights, exact=False))

    def out_of_fold(self, groundwork: Groundwork, wanted: Array) -> Signs:
        """The signs of some lines of the table, each from its fold's training rows alone."""
        tested, fold_of = groundwork.rows.take(groundwork.row[wanted]), groundwork.fold[wanted]
        found = Signs(np.empty(tested.outcome.shape), *np.empty((2, len(wanted))))
        for lines, training in groundwork.batches():
            if not len(some := np.flatnonzero(np.isin(wanted, lines))):
                continue
            these = tested.take(some)
            signs = SignReader.of(training, self.weights)(these.points, these.exposure)
            for whole, values in zip(found, signs, strict=True):
                whole[some] = values
            # Folds that share a forest have different buffers, on which the nearest row depends.
            is_shared = np.ptp(groundwork.fold[lines]) > 0
            for fold in np.unique(fold_of[some]) if is_shared else ():
                own = some[fold_of[some] == fold]
                points = groundwork.training(groundwork.folds[fold][0]).points
                neighbours = FeatureNeighbours(points * self.weights)
                found.novelty[own] = neighbours.nearest(tested.points[own] * self.weights, False)
        return found
