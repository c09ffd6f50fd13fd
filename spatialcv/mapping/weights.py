"""The weights under which the test rows speak for the prediction area.

They come from the rows, the folds and the area alone, so all models are scored on the same ones.
A model's squared error at a place is the noise there, plus the square of its miss of the true
surface. Three models of our own mark both: where they disagree, the user's is likely wrong too.
"""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors

from spatialcv._common import Array
from spatialcv.mapping.forest import SecondForest, Training
from spatialcv.mapping.groundwork import Groundwork
from spatialcv.uncertainty.balancing import entropy_balance
from spatialcv.uncertainty.ranks import Ranks

_TREES, _NEIGHBOURS, _RIDGE_PENALTY = 40, 5, 3.0


def area_weights(groundwork: Groundwork, points: Array, exposure: Array | None) -> Array:
    """For each line of the table, from the encoded features and any exposure of the area."""
    tested = groundwork.rows.take(groundwork.row)
    lines = np.empty((len(groundwork.row), 5))
    for some, training in groundwork.batches():
        these = tested.take(some)
        lines[some] = _signs(groundwork, training, these.points, these.exposure)
    area = _signs(groundwork, groundwork.training(), points, exposure)
    ranks = Ranks.of(lines[:, 0])

    def terms(signs: Array) -> Array:
        rank = ranks(signs[:, 0])
        return np.column_stack([rank, rank**2, rank**3, signs[:, 1:]])

    return entropy_balance(terms(lines), terms(area))


def _signs(
    groundwork: Groundwork, training: Training, points: Array, exposure: Array | None
) -> Array:
    """The second forest's prediction, and four measures of doubt about it.

    Those are the spread of its trees, the spread of the nearest rows' outcomes, and how far it
    lies from their mean and from a linear model.
    """
    points = points.clip(-1e15, 1e15)
    forest, among_trees = SecondForest.grown_on(training, _TREES).predict(points)
    plane = Ridge(_RIDGE_PENALTY).fit(training.points, training.outcome).predict(points)
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(training.points)))
    nearest = training.outcome[search.fit(training.points).kneighbors(points)[1]]
    signs = np.column_stack(
        [
            groundwork.task.outcome.level(forest),
            among_trees,
            np.linalg.norm(nearest.std(axis=1), axis=1),
            np.linalg.norm(nearest.mean(axis=1) - forest, axis=1),
            np.linalg.norm(plane.reshape(forest.shape) - forest, axis=1),
        ]
    )
    return signs if exposure is None else signs * exposure[:, None]
