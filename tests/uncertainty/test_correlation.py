"""Sums of correlations against a whole matrix, and the fit against simulated fields."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from spatialcv.uncertainty.correlation import Correlation, Members
from spatialcv.uncertainty.correlationfit import Residuals, fit_correlation
from spatialcv.uncertainty.scales import scales_for

KNOWN = Correlation(
    ranges=np.array([2.0, 20, np.inf]),
    lasting=np.array([0.1, 0.15, 0.05]),
    passing=np.array([0.1, 0.2, 0.1]),
    lasting_share=0.4,
    durations=np.array([1.0, 6]),
    memory=np.array([0.3, 0.2]),
)


def matrix(known, points, time):
    """The correlation of every pair, from the formula in the manual."""
    d, t = cdist(points, points), np.abs(time[:, None] - time)
    lasting, passing = (
        np.exp(-d[..., None] / known.ranges) @ w for w in (known.lasting, known.passing)
    )
    memory = np.where(t == 0, 1, np.exp(-t[..., None] / known.durations) @ known.memory)
    share = known.lasting_share
    return np.where(d == 0, share + (1 - share) * memory, lasting + passing * memory)


@pytest.mark.parametrize(("n", "tolerance"), [(30, 0.002), (1000, 0.06)])
def test_sums_over_pairs(n, tolerance):
    rng = np.random.default_rng(n)
    points, group = rng.uniform(0, 50, (n // 3, 2)), rng.integers(3, size=3 * n // 2)
    place, time = rng.integers(len(points), size=len(group)), rng.integers(20, size=len(group))
    rows = Members(group, place, rng.lognormal(size=len(group)), time.astype(float))
    rows = rows.take(np.lexsort((time, place, group)))
    within, between = KNOWN.within_places(rows, 3), sum(KNOWN.between_places(rows, points, 3))
    for k in range(3):
        own = rows.take(rows.group == k)
        weights, same = np.outer(own.size, own.size), own.place[:, None] == own.place
        products = weights * matrix(KNOWN, points[own.place], own.time)
        assert within[k] == pytest.approx(products[same].sum() - np.trace(products))
        assert between[k] == pytest.approx(products[~same].sum() / weights[~same].sum(), tolerance)


@pytest.mark.parametrize("n", [2, 7, 270])
def test_even_steps_in_closed_form(n):
    time = 0.5 * np.arange(n)
    expected = (matrix(KNOWN, np.zeros((n, 2)), time).sum() - n) / (n * (n - 1))
    memory = KNOWN.over_steps(np.array([n]), np.array([0.5]))
    assert KNOWN.at_one_place(memory) == pytest.approx(expected)


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.slow
def test_the_fit_finds_the_variance_of_means(every):
    """Each of several fields has its own luck, so their fits are averaged."""
    rng = np.random.default_rng(0)
    sites, days = rng.uniform(0, 100, (50, 2)), np.arange(0, 30.0 * every, every)
    points, time = sites.repeat(len(days), axis=0), np.tile(days, len(sites))
    root = np.linalg.cholesky(matrix(KNOWN, points, time))
    fold = (np.arange(len(sites)) % 3).repeat(len(days))
    fields = root @ rng.normal(size=(len(time), 8))
    fits = [fit_correlation(Residuals(z, points, fold, time)) for z in fields.T]
    district = rng.uniform(0, 30, (40, 2))
    for places, times in [(np.zeros((28, 2)), np.arange(28.0)), (district, np.zeros(40))]:
        found = np.mean([matrix(fit, places, times).mean() for fit in fits])
        assert found == pytest.approx(matrix(KNOWN, places, times).mean(), rel=0.2)


@pytest.mark.parametrize("scale", scales_for(np.array([0, 0.2, 0.9])))
def test_a_scale_leads_back_and_knows_its_slope(scale):
    values = np.linspace(0.01, 0.99, 9)
    scaled = scale.forward(values)
    assert scale.back(scaled) == pytest.approx(values)
    assert (scale.back(scaled + 1e-7) - values) / 1e-7 == pytest.approx(scale.slope(values), 1e-4)
