"""Entropy balancing: weights under which a sample resembles a population."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from spatialcv._common import Array, sample_positions

_PENALTY = 0.15  # lets the weights miss the population's means a little, and not grow extreme
_LEAST_EFFECTIVE = 0.1  # Kish's effective sample size, as a share of the sample
_MOST_FITTED = 50_000  # rows, far more than a few coefficients need


def entropy_balance(sample: Array, population: Array) -> Array:
    """The most even weights that give the sample's columns nearly the population's means.

    With z the columns, in standard deviations from the population's means, the weights are
    ``w ∝ exp(z·b)``, where b minimises ``log Σ exp(z·b) + penalty |b|² / 2``. They have a mean of
    1. The penalty is raised until a tenth of the sample is left in effect.

    References:
        Hainmueller (2012), doi:10.1093/pan/mpr025.

    Examples:
        >>> entropy_balance(np.array([[0.0], [1.0]]), np.array([[0.75]])).round(1)
        array([0.6, 1.4])
    """
    spread = sample.std(axis=0)
    varies = spread > 1e-9 * np.abs(sample).max(axis=0)
    if not varies.any():
        return np.ones(len(sample))
    z = (sample - population.mean(axis=0))[:, varies] / spread[varies]
    fitted = z[sample_positions(len(z), _MOST_FITTED)]

    def objective(b: Array, penalty: float) -> tuple[float, Array]:
        exponents = fitted @ b
        value = logsumexp(exponents) + penalty * b @ b / 2
        return value, softmax(exponents) @ fitted + penalty * b

    penalty = _PENALTY
    while True:
        b = minimize(objective, np.zeros(z.shape[1]), (penalty,), jac=True).x
        weights = len(z) * softmax(z @ b)
        if 1 / np.mean(weights**2) >= _LEAST_EFFECTIVE:
            return weights
        penalty *= 3
