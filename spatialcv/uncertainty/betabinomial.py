"""Tell the variation between true prevalences from the sampling noise of surveys."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, expit, logit, softmax

from spatialcv._common import Array
from spatialcv.uncertainty.errorsize import SignTerms

_PULL_ON_MEAN, _PULL_ON_SPREAD = 2.0, 16.0  # the precisions of the slopes' normal priors
_DISPERSIONS = np.geomspace(1e-6, 0.95, 140)  # whose roots are all alike beforehand
_PARTS = 5


class Surveys(NamedTuple):
    """One for each line of an out-of-fold table."""

    positives: Array
    trials: Array
    fold: Array
    #: The distinct surveys, as repeats of the folds add lines but no information.
    n_rows: int

    def log_likelihood(self, mean: Array, dispersion_odds: Array) -> Array:
        worth = np.exp(-dispersion_odds.clip(-14, 14))
        a, b = mean * worth, (1 - mean) * worth
        each = betaln(a + self.positives, b + self.trials - self.positives) - betaln(a, b)
        return each * self.n_rows / len(each)


@dataclass(frozen=True, eq=False)
class BetaBinomial:
    """The true prevalence is beta, with the mean m and the variance ``dispersion · m (1 - m)``.

    A survey's positives are binomial given that. ``logit m`` is linear in the log odds of some
    predictions, and ``logit dispersion`` in the signs of a hard place.
    """

    of_mean: Array
    terms: SignTerms
    level: float
    slopes: Array

    @classmethod
    def fit(cls, log_odds: Array, signs: list[Array], surveys: Surveys) -> Self:
        """``log_odds`` has a column for each prediction, the model's own first."""
        terms = SignTerms.of(signs)
        of_signs, k = terms(signs), log_odds.shape[1] + 1
        as_predicted = np.eye(k)[1]

        def misfit(values: Array, counted: Array | bool = True) -> float:
            of_mean, level, slopes = values[:k], values[k], values[k + 1 :]
            pull = _PULL_ON_MEAN * np.sum((of_mean - as_predicted) ** 2)
            pull += _PULL_ON_SPREAD * slopes @ slopes
            fit = surveys.log_likelihood(_mean(of_mean, log_odds), level + of_signs @ slopes)
            return (pull / 2 - np.sum(fit * counted)) / surveys.n_rows

        start = np.r_[as_predicted, -3, np.zeros(of_signs.shape[1])]
        best = minimize(misfit, start, method="L-BFGS-B").x

        def mean_without(part: Array) -> Array:
            fit = minimize(lambda v: misfit(np.r_[v, best[k:]], ~part), best[:k], method="L-BFGS-B")
            return _mean(fit.x, log_odds[part])

        # The mean has its own error, which shows only in surveys that it was not fitted to.
        means, slopes = np.empty(len(log_odds)), best[k + 1 :]
        for number in range(_PARTS):
            part = surveys.fold % _PARTS == number
            means[part] = mean_without(part)
        # Small surveys may fit a dispersion of 0 best without ruling out more, so take its mean.
        fits = [surveys.log_likelihood(means, logit(d) + of_signs @ slopes) for d in _DISPERSIONS]
        chances = softmax(np.sum(fits, axis=1)) * np.gradient(np.sqrt(_DISPERSIONS))
        return cls(best[:k], terms, float(logit(np.average(_DISPERSIONS, weights=chances))), slopes)

    def __call__(self, log_odds: Array, signs: list[Array]) -> tuple[Array, Array]:
        """The mean and the variance of the true prevalence."""
        mean = _mean(self.of_mean, log_odds)
        return mean, expit(self.level + self.terms(signs) @ self.slopes) * mean * (1 - mean)


def _mean(coefficients: Array, log_odds: Array) -> Array:
    return expit((coefficients[0] + log_odds @ coefficients[1:]).clip(-20, 20))
