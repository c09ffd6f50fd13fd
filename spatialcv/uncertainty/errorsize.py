"""Regressions of the size of an error on the measures of how hard a prediction is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import GammaRegressor, LogisticRegression

from spatialcv._common import Array
from spatialcv.uncertainty.ranks import Ranks

_FLOOR = 0.2  # of a sign's mean, added before its logarithm, so that zeros are not far out
# The slopes are shrunk this much, or with few rows as if this many more had shown none.
_SHRINKAGE, _PRIOR_ROWS = 0.03, 8


@dataclass(frozen=True, eq=False)
class SignTerms:
    """``r, r², log(s₁ + c₁), log(s₂ + c₂), ...``, each standardised.

    r is the rank of the first sign, which is the prediction itself. The others are never negative.
    """

    ranks: Ranks
    floors: Array
    means: Array
    spreads: Array

    @classmethod
    def of(cls, signs: list[Array]) -> Self:
        ranks = Ranks.of(signs[0])
        floors = np.array([_FLOOR * sign.mean() or 1 for sign in signs[1:]])
        raw = cls(ranks, floors, np.zeros(1), np.ones(1))(signs)
        spreads = raw.std(axis=0)
        return cls(ranks, floors, raw.mean(axis=0), np.where(spreads > 1e-9, spreads, np.inf))

    def __call__(self, signs: list[Array]) -> Array:
        rank = self.ranks(signs[0])
        logs = [np.log(sign + floor) for sign, floor in zip(signs[1:], self.floors, strict=True)]
        return (np.array([rank, rank**2, *logs]).T - self.means) / self.spreads


@dataclass(frozen=True, eq=False)
class _Regression:
    terms: SignTerms
    slopes: Array
    intercept: float

    def _linear(self, signs: list[Array]) -> Array:
        return self.terms(signs) @ self.slopes + self.intercept


class ErrorSize(_Regression):
    """A gamma regression with a ridge penalty: ``log E|error| = a + terms · b``."""

    @classmethod
    def fit(cls, signs: list[Array], errors: Array, n_rows: int) -> Self:
        terms, size = SignTerms.of(signs), np.abs(errors)
        if not (mean := size.mean()):
            return cls(terms, np.zeros(len(terms.means)), -np.inf)
        model = GammaRegressor(alpha=_shrinkage(n_rows), max_iter=1000)
        model.fit(terms(signs), size / mean + 1e-3)  # a gamma variable is never 0
        return cls(terms, model.coef_, float(model.intercept_ + np.log(mean)))

    def __call__(self, signs: list[Array]) -> Array:
        return np.exp(self._linear(signs))


class ErrorChance(_Regression):
    """A logistic regression with a ridge penalty: ``logit P(wrong class) = a + terms · b``."""

    @classmethod
    def fit(cls, signs: list[Array], is_wrong: Array, n_rows: int) -> Self:
        terms, share = SignTerms.of(signs), is_wrong.mean()
        if share in (0, 1):
            return cls(terms, np.zeros(len(terms.means)), np.inf if share else -np.inf)
        # A wrong class tells less than a residual does, by its variance.
        penalty = _shrinkage(n_rows) * len(is_wrong) * share * (1 - share)
        model = LogisticRegression(C=1 / penalty, max_iter=1000).fit(terms(signs), is_wrong)
        return cls(terms, model.coef_[0], float(model.intercept_[0]))

    def __call__(self, signs: list[Array]) -> Array:
        return expit(self._linear(signs))


def _shrinkage(n_rows: int) -> float:
    return max(_SHRINKAGE, _PRIOR_ROWS / n_rows)
