"""The second forest: a small one of our own, which shows where any model will find it hard.

It never sees the user's model. For a test row it is grown on the fold's training rows alone, as
for a new row it is grown on all of them.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from spatialcv._common import Array


class Training(NamedTuple):
    """Rows to learn from."""

    #: The encoded features.
    points: Array
    #: The target, or its rate, or a column for each class.
    outcome: Array
    exposure: Array | None

    def take(self, rows: Array) -> "Training":
        exposure = None if self.exposure is None else self.exposure[rows]
        return Training(self.points[rows], self.outcome[rows], exposure)


@dataclass(frozen=True, eq=False)
class SecondForest:
    """Extremely randomised trees. A rate counts by its exposure, as it does for the model."""

    trees: list[ExtraTreeRegressor]

    @classmethod
    def grown_on(cls, training: Training, n_trees: int) -> Self:
        points, outcome = _single(training.points), training.outcome
        # The seed is not 0, lest these be the very trees of the user's forest.
        seeds = np.random.RandomState(9).randint(2**31 - 1, size=n_trees)
        trees = [
            ExtraTreeRegressor(min_samples_leaf=2, max_features=0.5, random_state=seed)
            for seed in seeds
        ]
        with config_context(skip_parameter_validation=True):
            for tree in trees:  # one by one, as an ensemble's checks would take most of the time
                tree.fit(points, outcome, training.exposure, check_input=False)
        return cls(trees)

    @property
    def importances(self) -> Array:
        return np.mean([tree.feature_importances_ for tree in self.trees], axis=0)

    def like_together(self, points: Array) -> Array:
        """An order of the points in which those that are alike follow each other."""
        leaves = self.trees[0].apply(_single(points), check_input=False)
        return leaves.astype(np.uint16).argsort(kind="stable")

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The trees' mean, with the columns of the outcome, and their standard deviation."""
        narrow = _single(points)
        first = self.trees[0].predict(narrow, check_input=False)
        total, squares = np.zeros((2, *first.shape))
        for tree in self.trees[1:]:
            difference = tree.predict(narrow, check_input=False) - first  # keeps the digits
            total += difference
            squares += difference**2
        shape, n = (len(points), -1), len(self.trees)
        variance = (squares / n - (total / n) ** 2).reshape(shape).sum(axis=1)
        return (first + total / n).reshape(shape), np.sqrt(variance.clip(0))


def _single(points: Array) -> Array:
    return np.ascontiguousarray(points.clip(-1e30, 1e30), dtype=np.float32)
