"""One model of the error, fitted to the out-of-fold table.

It places every prediction by a few signs. On them it fits the size of the error, which scales the
intervals, and it weights the table's lines to resemble the prediction area.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax
from sklearn.linear_model import GammaRegressor, LogisticRegression

from spatialcv._common import Array, sample_positions
from spatialcv.evaluation.table import OutOfFold
from spatialcv.mapping.signals import Signs

_FLOOR = 0.2  # of a sign's mean, added before its logarithm, so that zeros are not far out
# The fit of the size is shrunk this much, or with few rows as if this many more showed no slope.
_SHRINKAGE, _PRIOR_ROWS = 0.03, 8
_SLACK = 0.05  # how far the weights may miss the area's means, in place of growing extreme
_LEAST_EFFECTIVE = 0.1  # of the lines, which the weights must leave in effect
_KNOTS = 256  # points of a table that is smooth enough to interpolate
_MOST_FITTED = 50_000  # lines, far more than its few parameters need


def as_columns(table: OutOfFold, predicted: Array, probabilities: Array | None) -> Array:
    """Predictions as columns of numbers: their values, or each class's probability."""
    if (classes := table.task.classes) is None:
        return predicted[:, None]
    return np.eye(len(classes))[predicted] if probabilities is None else probabilities


@dataclass(frozen=True, eq=False)
class ErrorModel:
    table: OutOfFold
    #: The table's predictions from ``as_columns``, and their signs.
    predicted: Array
    signs: Signs

    def sizes(self, predicted: Array, signs: Signs) -> Array:
        """The expected error: its root mean square, or a classifier's chance of the wrong class."""
        if self.table.task.classes is not None:
            # No choice of the likeliest class is worse than a guess.
            return self._scale(predicted, signs).clip(max=1 - 1 / predicted.shape[1])
        return self.bounds(predicted, signs, 0.5)[2]

    def bounds(self, predicted: Array, signs: Signs, level: float) -> tuple[Array, Array, Array]:
        """A regressor's conformal bounds, each with half of the misses, and its ``sizes``."""
        tail = (1 - level) / 2 * (1 + 1 / self._n_rows) - 0.5 / self._n_rows
        ends = np.quantile(self._scores, [tail, 1 - tail])
        scale, shift = self._scale(predicted, signs), self._trust * signs.second_opinion[:, 0]
        low, high = (shift + end * scale for end in ends)
        size = np.sqrt(scale**2 * np.mean(self._scores**2) + shift**2)
        return predicted[:, 0] + low.clip(max=0), predicted[:, 0] + high.clip(min=0), size

    @cached_property
    def _n_rows(self) -> int:
        return len(np.unique(self.table.row[sample_positions(len(self.table), _MOST_FITTED)]))

    def check_level(self, level: float) -> None:
        most = 1 - 1 / (self._n_rows + 1)
        if not 0 < level <= most:
            raise ValueError(
                f"level must be a share above 0, and these tested rows support up to "
                f"{np.floor(most * 1e4) / 1e4:g}; got {level!r}."
            )

    def weights(self, predicted: Array, signs: Signs, distances: tuple[Array, Array]) -> Array:
        """For each line, how much it should count for the table to resemble these predictions.

        ``distances`` are to the nearest training row, for the lines and for the predictions.
        """

        def features(predicted: Array, signs: Signs, distance: Array) -> list[Array]:
            doubt = np.hypot(np.linalg.norm(signs.second_opinion, axis=1), signs.disagreement)
            return [self.level_of(predicted), doubt, signs.novelty, distance]

        own = features(self.predicted, self.signs, distances[0])
        basis = _Basis.of(own)
        return _raked(basis(own), basis(features(predicted, signs, distances[1])).mean(axis=0))

    def level_of(self, predicted: Array) -> Array:
        """The prediction itself: a value, the event's probability, or the likeliest class's."""
        if predicted.shape[1] > 2:
            return predicted.max(axis=1)
        return predicted[:, self.table.task.event if predicted.shape[1] == 2 else 0]

    def _features(self, predicted: Array, signs: Signs) -> list[Array]:
        dissent = np.linalg.norm(signs.second_opinion, axis=1)
        unsure = [1 - predicted.max(axis=1).clip(max=1)] if predicted.shape[1] > 1 else []
        return [self.level_of(predicted), signs.disagreement, dissent, signs.novelty, *unsure]

    @cached_property
    def _basis(self) -> "_Basis":
        return _Basis.of(self._features(self.predicted, self.signs))

    @cached_property
    def _trust(self) -> float:
        """The share of the second opinion that the residuals bear out."""
        opinion = self.signs.second_opinion[:, 0]
        return float(np.clip(opinion @ self.table.residual / (opinion @ opinion or 1), 0, 1))

    @cached_property
    def _unexplained(self) -> Array:
        if self.table.task.classes is not None:
            return (self.table.observed != self.table.predicted).astype(float)
        return self.table.residual - self._trust * self.signs.second_opinion[:, 0]

    @cached_property
    def _fit(self) -> tuple[Array, float]:
        """The slopes and the intercept of the log of the error's size, or of the odds of one."""
        lines = sample_positions(len(self.table), _MOST_FITTED)
        design = self._basis(self._features(self.predicted, self.signs))[lines]
        size, flat = np.abs(self._unexplained[lines]), np.zeros(design.shape[1])
        shrinkage = max(_SHRINKAGE, _PRIOR_ROWS / self._n_rows)
        if not (mean := size.mean()):
            return flat, -np.inf
        if self.table.task.classes is None:
            fit = GammaRegressor(alpha=shrinkage, max_iter=1000).fit(design, size / mean + 1e-3)
            return fit.coef_, float(fit.intercept_ + np.log(mean))
        if mean == 1:
            return flat, np.inf
        # A wrong class tells less than a residual does, by its variance.
        strength = 1 / (shrinkage * len(size) * mean * (1 - mean))
        fit = LogisticRegression(C=strength, max_iter=1000).fit(design, size)
        return fit.coef_[0], float(fit.intercept_[0])

    def _scale(self, predicted: Array, signs: Signs) -> Array:
        slopes, intercept = self._fit
        linear = self._basis(self._features(predicted, signs)) @ slopes + intercept
        return np.exp(linear) if self.table.task.classes is None else expit(linear)

    @cached_property
    def _scores(self) -> Array:
        """The residuals in units of their expected size."""
        scores = self._unexplained / self._scale(self.predicted, self.signs).clip(1e-300)
        return scores[sample_positions(len(scores), _MOST_FITTED)]


@dataclass(frozen=True, eq=False)
class _Basis:
    """The first feature's rank and its square, and the others' logarithms, all standardised."""

    knots: Array
    ranks: Array
    floors: Array
    means: Array
    spreads: Array

    @classmethod
    def of(cls, features: list[Array]) -> "_Basis":
        level, *sizes = features
        knots, counts = np.unique(np.quantile(level, np.linspace(0, 1, _KNOTS)), return_counts=True)
        ranks = (2 * counts.cumsum() - counts) / _KNOTS - 1
        floors = np.array([_FLOOR * size.mean() or 1 for size in sizes])
        raw = cls(knots, ranks, floors, np.zeros(1), np.ones(1))(features)
        spreads = raw.std(axis=0)
        return cls(
            knots, ranks, floors, raw.mean(axis=0), np.where(spreads > 1e-9, spreads, np.inf)
        )

    def __call__(self, features: list[Array]) -> Array:
        level, *sizes = features
        rank = np.interp(level, self.knots, self.ranks)
        logs = (np.log(size + floor) for size, floor in zip(sizes, self.floors, strict=True))
        return (np.array([rank, rank**2, *logs]).T - self.means) / self.spreads


def _raked(lines: Array, wanted: Array) -> Array:
    """The most even weights, with a mean of 1, under which the lines have nearly these means."""
    fitted, slack = lines[sample_positions(len(lines), _MOST_FITTED)] - wanted, _SLACK

    def dual(tilt: Array) -> tuple[float, Array]:
        exponents = fitted @ tilt
        return logsumexp(exponents) + slack * tilt @ tilt / 2, softmax(
            exponents
        ) @ fitted + slack * tilt

    while True:
        weights = softmax(lines @ minimize(dual, np.zeros(len(wanted)), jac=True).x) * len(lines)
        if 1 / np.mean(weights**2) >= _LEAST_EFFECTIVE:
            return weights
        slack *= 3
