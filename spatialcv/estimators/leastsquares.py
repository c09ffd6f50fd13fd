"""Score every candidate feature of a linear model at once, from each fold's sums of products.

Choosing a feature takes its part out of all the others and of the target, as in Gram-Schmidt. What
is left of a candidate then has a single coefficient, and the test rows' sums give its error.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from spatialcv._common import Array
from spatialcv.estimators.candidates import Candidates
from spatialcv.fitting.task import Task
from spatialcv.folds.result import Folds
from spatialcv.metrics.base import Metric
from spatialcv.metrics.scorers import OnModel
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values
from spatialcv.rows.frames import as_pandas

_MOST_PRODUCTS = 25_000_000  # folds times features squared
_ROUNDING = 1e-12  # of a sum of squares; less than this is left of a feature that repeats others


@dataclass(eq=False)
class LeastSquares(Candidates):
    #: One of "mse", "rmse" and "r2", and its sign in the metric.
    kind: tuple[str, int]
    #: For each fold, the sums of products of the features and the target, which comes last.
    trained: Array
    tested: Array
    #: For each fold, its test rows' weight and their target's weighted sum and sum of squares.
    totals: Array
    _latest: tuple[list[int], Array, Array] | None = field(default=None, init=False)

    @classmethod
    def of(
        cls, task: Task, model: Any, metric: Metric, folds: Folds, pooled: bool
    ) -> "LeastSquares | None":
        """None unless this gives what fitting the model would."""
        linear, table = _Linear.of(model), as_pandas(task.X)
        if linear is None or not isinstance(table, pd.DataFrame | np.ndarray):
            return None
        if (kind := _squared_error_kind(metric)) is None:
            return None
        kinds = (
            {t.kind for t in table.dtypes}
            if isinstance(table, pd.DataFrame)
            else {table.dtype.kind}
        )
        if not kinds <= set("biuf") or len(folds) * table.shape[1] ** 2 > _MOST_PRODUCTS:
            return None
        numbers = (
            table.to_numpy(float, na_value=np.nan) if isinstance(table, pd.DataFrame) else table
        )
        data = np.column_stack([numbers, task.target.values])
        if not np.isfinite(data).all():
            return None
        weight = np.ones(len(data)) if task.fit_weight is None else task.fit_weight
        sums = [_sums(data, weight, train, test, linear) for train, test in folds]
        if any(_is_truncated(trained[:-1, :-1], linear) for trained, _, _ in sums):
            return None
        alone = min(len(test) for _, test in folds) == 1
        return cls(
            task,
            model,
            metric,
            folds,
            pooled or alone,
            kind,
            *map(np.array, zip(*sums, strict=True)),
        )

    def best_addition(self, chosen: list[int], rest: list[int]) -> tuple[int, float]:
        trained, tested = self._without(chosen)
        slope = self._slopes(trained[:, rest, -1], trained[:, rest, rest], rest)
        errors = tested[:, -1:, -1] - slope * (
            2 * tested[:, rest, -1] - slope * tested[:, rest, rest]
        )
        errors = np.maximum(errors, _ROUNDING * self.tested[:, -1:, -1])
        by_fold = self._values(errors, self.totals).mean(axis=0)
        if self.pooled or np.isnan(by_fold).any():
            by_fold = self._values(errors.sum(0, keepdims=True), self.totals.sum(0, keepdims=True))[
                0
            ]
        return self._best(rest, by_fold, "the target does not vary")

    def _slopes(self, products: Array, squares: Array, features: list[int]) -> Array:
        is_new = squares > _ROUNDING * self.trained[:, features, features]
        return products / np.where(is_new, squares, np.inf)

    def _values(self, errors: Array, totals: Array) -> Array:
        (weight, first, second), (kind, sign) = totals.T[..., None], self.kind
        with np.errstate(divide="ignore", invalid="ignore"):
            if kind == "r2":
                variation = second - first**2 / weight
                return np.where(variation > _ROUNDING * second, 1 - errors / variation, np.nan)
            return sign * (np.sqrt(errors / weight) if kind == "rmse" else errors / weight)

    def _without(self, chosen: list[int]) -> tuple[Array, Array]:
        """The sums once the chosen features have been taken out of everything."""
        done, trained, tested = self._latest or ([], self.trained, self.tested)
        if chosen[: len(done)] != done:
            done, trained, tested = [], self.trained, self.tested
        for k in chosen[len(done) :]:
            part = self._slopes(trained[:, k], trained[:, k, k, None], [k])
            trained = trained - trained[:, :, k, None] * part[:, None]
            tested = tested - tested[:, :, k, None] * part[:, None]
            tested = tested - part[:, :, None] * tested[:, None, k]
        self._latest = list(chosen), trained, tested
        return trained, tested


class _Linear(NamedTuple):
    alpha: float
    has_intercept: bool
    #: Whether the features are standardised first.
    is_scaled: bool
    #: The share of the largest singular value below which the model drops a direction.
    tolerance: float

    @classmethod
    def of(cls, model: Any) -> "_Linear | None":
        *before, last = [step for _, step in model.steps] if type(model) is Pipeline else [model]
        if type(last) not in (LinearRegression, Ridge) or last.positive:
            return None
        if [type(step) for step in before] not in ([], [StandardScaler]):
            return None
        alpha, solver = getattr(last, "alpha", 0.0), getattr(last, "solver", "auto")
        is_exact = solver in ("auto", "cholesky", "svd") and isinstance(alpha, int | float)
        if not is_exact or alpha < 0 or (before and not last.fit_intercept):
            return None
        tolerance = getattr(last, "tol", 0.0) if type(last) is LinearRegression else 0.0
        return cls(float(alpha), last.fit_intercept, bool(before) and before[0].with_std, tolerance)


def _is_truncated(products: Array, linear: _Linear) -> bool:
    """Whether the model could drop a direction of some set of these features as too small.

    That happens where their scales differ a millionfold, as a population's and a share's do.
    """
    sizes = np.sqrt(np.diag(products))
    varies = sizes > 0
    if not linear.tolerance or not varies.any():
        return False
    sizes = sizes[varies]
    spectrum = np.linalg.eigvalsh(products[np.ix_(varies, varies)] / np.outer(sizes, sizes))
    least = np.sqrt(spectrum[spectrum > _ROUNDING].min() / spectrum.max())
    return least * (1 if linear.is_scaled else sizes.min() / sizes.max()) < linear.tolerance


def _squared_error_kind(metric: Metric) -> tuple[str, int] | None:
    """Whether a metric is "mse", "rmse" or "r2", and with which sign, by trying it."""
    if isinstance(metric, OnModel):
        return None
    observed, residual = np.array([1.0, 4, 2, 9, 5]), np.array([0.3, -1.1, 0.9, 2.3, -0.2])
    kinds = []
    for size in (1, 1e4):  # a robust loss is a square for small errors alone
        lines, mse = np.arange(5), np.mean((size * residual) ** 2)
        probe = OutOfFold(lines, 0 * lines, observed, Values(observed - size * residual), [{}])
        known = {("r2", 1): 1 - mse / observed.var()}
        for sign in (1, -1):
            known |= {("mse", sign): sign * mse, ("rmse", sign): sign * np.sqrt(mse)}
        value = metric.pooled(probe)[0]
        kinds.append(next((k for k, v in known.items() if np.isclose(value, v, rtol=1e-9)), None))
    return kinds[0] if kinds[0] == kinds[1] else None


def _sums(
    data: Array, weight: Array, train: Array, test: Array, linear: _Linear
) -> tuple[Array, Array, Array]:
    ours, theirs = data[train], data[test]
    outcome = theirs[:, -1] - data[:, -1].mean()
    totals = np.array([weight[test] @ outcome**power for power in range(3)])
    if linear.has_intercept:
        first = ours[0].copy()  # taken out first, so that a constant feature is exactly zero
        ours, theirs = ours - first, theirs - first
        mean = weight[train] @ ours / weight[train].sum()
        ours, theirs = ours - mean, theirs - mean
    ours, theirs = ours * np.sqrt(weight[train, None]), theirs * np.sqrt(weight[test, None])
    products, penalty = ours.T @ ours, np.full(data.shape[1], linear.alpha)
    if linear.is_scaled:
        penalty *= np.diag(products) / weight[train].sum()
    penalty[-1] = 0
    return products + np.diag(penalty), theirs.T @ theirs, totals
