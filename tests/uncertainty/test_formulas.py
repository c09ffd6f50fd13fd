"""The functions of arrays, against simulation and SciPy."""

import numpy as np
import pytest
from scipy import stats

from spatialcv.uncertainty.balancing import entropy_balance
from spatialcv.uncertainty.conformal import Conformal
from spatialcv.uncertainty.jackknife import jackknife_variance, satterthwaite_freedom
from spatialcv.uncertainty.shares import hanley_mcneil_variance, wilson_interval

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("n", "level"), [(19, 0.9), (29, 0.8), (39, 0.9)])
def test_conformal_bounds_hold_their_level_with_few_rows(n, level):
    """A new uniform error falls between two bounds with the chance of their distance."""
    ranks = np.zeros(n)
    tails = np.array([1 - level, 1 + level]) / 2
    held = [
        np.ptp(Conformal.of(RNG.random(n), ranks, n).quantile(tails, ranks[:2]))
        for _ in range(2000)
    ]
    assert np.mean(held) == pytest.approx(level, abs=0.005)


def test_balancing_recovers_the_ratio_of_two_normal_densities():
    sample, population = RNG.normal(size=(5000, 1)), RNG.normal(0.6, 1, (5000, 1))
    weights = entropy_balance(sample, population)
    assert np.polyfit(sample[:, 0], np.log(weights), 1)[0] == pytest.approx(0.6 / 1.15, rel=0.08)
    far = entropy_balance(sample, population + 9)
    assert weights.mean() == pytest.approx(1) and 1 / np.mean(far**2) >= 0.1


def test_the_jackknife_of_a_mean_is_its_squared_standard_error():
    values = RNG.normal(size=12)
    left_out = np.array([np.delete(values, k).mean() for k in range(12)])
    assert jackknife_variance(left_out) == pytest.approx(stats.sem(values) ** 2)


def test_satterthwaites_freedom_is_welchs():
    a, b = RNG.normal(size=8), RNG.normal(0, 3, 15)
    found = satterthwaite_freedom(np.square([stats.sem(a), stats.sem(b)]), np.array([7, 14]))
    assert found == pytest.approx(stats.ttest_ind(a, b, equal_var=False).df)


def test_wilsons_interval_is_scipys():
    expected = stats.binomtest(3, 20).proportion_ci(method="wilson")
    assert wilson_interval(0.15, 20, stats.norm.ppf(0.975)) == pytest.approx(tuple(expected))


def test_the_variance_of_an_auc_of_exponential_scores():
    cases, others = RNG.exponential(3, (4000, 8, 1)), RNG.exponential(1, (4000, 1, 40))
    areas = (cases > others).mean(axis=(1, 2))
    assert hanley_mcneil_variance(0.75, 8, 40) == pytest.approx(areas.var(), rel=0.06)


def test_conformal_chances_follow_a_skew_that_turns_with_the_prediction():
    ranks = RNG.uniform(-1, 1, 5000)
    errors = np.where(ranks < 0, 1, -1) * (RNG.exponential(size=5000) - 1)
    conformal, ends = Conformal.of(errors, ranks, 5000), np.array([-0.8, 0.8])
    chances = conformal.chance_above(np.zeros(2), ends)
    assert chances == pytest.approx([np.exp(-1), 1 - np.exp(-1)], abs=0.05)
    assert conformal.quantile(1 - chances, ends) == pytest.approx([0, 0], abs=1e-9)
