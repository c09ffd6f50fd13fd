"""Intervals against textbook ones, and against the truth. benchmarks/coverage.py has many more."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.neighbors import KNeighborsRegressor

import spatialcv as scv
from spatialcv.datasets import simulate_landscape
from tests.helpers import frame, lattice

CV = scv.KFold(2)


class Given(RegressorMixin, BaseEstimator):
    """Predicts its first feature, so that the errors are known and nothing is overfitted."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


class GivenScore(ClassifierMixin, Given):
    def predict(self, X):
        return (super().predict(X) > 0.5).astype(int)

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def of_errors(errors, X=None, **options):
    X = pd.DataFrame(index=range(len(errors))) if X is None else X
    return scv.evaluate(
        Given(), X.assign(zero=0.0), errors, features=["zero"], **{"cv": CV} | options
    )


def test_a_mean_loss_has_students_interval_on_the_log_scale():
    errors = np.random.default_rng(0).normal(size=(30, 6))
    result = of_errors(
        errors.ravel(),
        groups=np.arange(180) // 6,
        scoring=["mae", "mse", "r2", "neg_mean_absolute_error"],
    )
    for name, losses in (("mae", np.abs(errors).mean(axis=1)), ("mse", (errors**2).mean(axis=1))):
        margin = stats.t.ppf(0.975, 29) * stats.sem(losses) / losses.mean()
        ends = np.log(result.intervals.loc[name, ["low", "high"]].astype(float) / losses.mean())
        np.testing.assert_allclose(ends, [-margin, margin], rtol=0.03)
    low, high, units = result.intervals.loc["mae"]
    assert result.intervals.iloc[3].tolist() == [pytest.approx(-high), pytest.approx(-low), units]
    assert (
        result.intervals.loc["r2", "low"]
        < result.estimate["r2"]
        < result.intervals.loc["r2", "high"]
    )


def test_shares_have_wilsons_interval_and_auc_delongs_width():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=100)
    score = stats.norm.cdf(y - 0.5 + rng.normal(size=100))
    result = scv.evaluate(GivenScore(), score[:, None], y, cv=CV)
    wilson = stats.binomtest(int(((score > 0.5) == y).sum()), 100).proportion_ci(method="wilson")
    np.testing.assert_allclose(result.intervals.loc["accuracy"][:2].tolist(), wilson, atol=0.005)
    wins = score[y == 1, None] > score[y == 0]
    delong = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    assert np.ptp(result.intervals.loc["roc_auc"][:2].tolist()) == pytest.approx(
        2 * 1.96 * delong, rel=0.1
    )
    perfect = scv.evaluate(GivenScore(), y[:, None] * 1.0, y, cv=CV, features=[0]).intervals
    assert perfect.loc["accuracy"][:2].tolist() == pytest.approx(
        stats.binomtest(rarer := min(np.bincount(y)), rarer).proportion_ci(method="wilson"),
        abs=0.005,
    )


def width(result):
    return np.log(result.intervals["high"].iloc[0] / result.intervals["low"].iloc[0])


def test_blocks_are_left_out_whole():
    rng, xy = np.random.default_rng(0), lattice(60) + 0.5
    size = rng.lognormal(0, 0.6, 36)[(xy // 10 @ [1, 6]).astype(int)]
    errors = size * rng.choice([-1, 1], 3600)
    result = of_errors(errors, frame(xy), cv=scv.SpatialBlockCV(block_size=10), scoring="mae")
    by_block = np.unique(size)
    margin = stats.t.ppf(0.975, 35) * stats.sem(by_block) / by_block.mean()
    assert result.intervals["resampled"].iloc[0] == "36 blocks"
    assert width(result) == pytest.approx(2 * margin, rel=0.1)


def test_blocks_within_the_residuals_range_are_merged():
    cells = simulate_landscape(range_km=80)[1][::7]
    smooth, cv = cells["f0"].to_numpy(), scv.SpatialBlockCV(block_size="5 km")
    near, shuffled = (
        of_errors(e, cells, cv=cv) for e in (smooth, np.random.default_rng(0).permutation(smooth))
    )
    assert "merged into" in near.intervals["resampled"].iloc[0] and width(near) > 4 * width(
        shuffled
    )


def test_periods_count_where_time_is_held_out():
    rng, day = np.random.default_rng(0), np.arange(4000) // 40
    errors = rng.lognormal(0, 0.6, 100)[day] * rng.choice([-1, 1], 4000)
    by_station = scv.GroupKFold(2, groups=np.arange(4000) % 40)
    both = of_errors(
        errors, cv=scv.SpaceTimeCV(by_station, scv.PurgedKFoldCV(2)), timestamps=day, scoring="mae"
    )
    by_period = np.abs(errors).reshape(20, -1).mean(axis=1)
    margin = stats.t.ppf(0.975, 19) * stats.sem(by_period) / by_period.mean()
    assert both.intervals["resampled"].iloc[0].startswith("40 groups and 20 periods")
    assert width(both) == pytest.approx(2 * margin, rel=0.25)
    assert width(of_errors(errors, cv=by_station, timestamps=day, scoring="mae")) < 1e-9


def test_a_model_that_memorises_gets_half_as_wide_again():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2, 80, 1))
    result = scv.evaluate(KNeighborsRegressor(1), X, y, cv=CV)
    same_errors = of_errors(result.predictions.sort_values("row")["residual"].to_numpy())
    assert width(result) == pytest.approx(1.5 * width(same_errors))


def test_too_few_independent_units_are_said_in_place_of_an_interval():
    rng, cluster = np.random.default_rng(0), np.arange(300) // 100
    xy = np.array([[0, 0], [900, 0], [400, 800]])[cluster] + rng.normal(0, 20, (300, 2))
    errors = np.array([2, -3, 1])[cluster] + rng.normal(0, 0.3, 300)
    for result in (
        of_errors(errors, groups=cluster),
        of_errors(errors, frame(xy), cv=scv.SpatialBlockCV(block_size=20)),
    ):
        assert result.intervals[["low", "high"]].isna().all(axis=None)
        assert "(no interval)" in repr(result) and "too few independent" in " ".join(
            result.remarks()
        )
    assert of_errors(errors, groups=cluster).intervals["resampled"].iloc[0].startswith("3 groups:")
    assert np.isfinite(width(of_errors(errors, groups=np.arange(300) % 4)))


@pytest.mark.slow
def test_coverage_under_tight_clusters():
    covered, features = [], ["f0", "f1", "f2", "f3"]
    for seed in range(40):
        plots, cells = simulate_landscape(range_km=40, random_state=500 + seed)
        result = scv.evaluate(Ridge(), plots, "outcome", features=features, cv=scv.SpatialBlockCV())
        truth = np.sqrt(np.mean((result.refit().predict(cells[features]) - cells["outcome"]) ** 2))
        low, high, _ = result.intervals.loc["rmse"]
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.85


def test_a_scorer_with_no_bounds_has_students_interval():
    errors = np.random.default_rng(0).normal(size=(30, 6))
    bias = make_scorer(lambda truth, predicted: np.mean(truth - predicted))
    result = of_errors(errors.ravel(), groups=np.arange(180) // 6, scoring={"bias": bias})
    expected = stats.ttest_1samp(errors.mean(axis=1), 0).confidence_interval()
    np.testing.assert_allclose(result.intervals.iloc[0, :2].tolist(), expected)


def test_the_interval_does_not_depend_on_the_unit_or_the_order_of_the_rows():
    rng, day = np.random.default_rng(0), np.arange(600) // 3
    errors, order = rng.lognormal(0, 1, 20)[day // 10] * rng.normal(size=600), rng.permutation(600)
    plain = width(of_errors(errors, timestamps=day))
    assert width(of_errors(1e-9 * errors[order], timestamps=day[order])) == pytest.approx(plain)


def test_merged_units_decide_where_neighbours_are_alike():
    xy = lattice(60) + 0.5
    tile = (xy // 15 @ [1, 4]).astype(int)
    errors = np.random.default_rng(1).normal(size=16)[tile]
    small, whole = (
        of_errors(errors, frame(xy), cv=scv.SpatialBlockCV(block_size=s), scoring="mae")
        for s in (2, 15)
    )
    below = [np.log(r.estimate["mae"] / r.intervals["low"].iloc[0]) for r in (small, whole)]
    assert below[0] == pytest.approx(below[1], rel=0.5)


def test_places_that_the_sample_missed_raise_the_bad_end_alone():
    plots, cells = simulate_landscape(range_km=15)
    errors, cv = plots["f0"].to_numpy(), scv.SpatialBlockCV()
    near, far = (
        of_errors(errors, plots, cv=cv, prediction_area=a.geometry) for a in (plots, cells)
    )
    (low, high, _), estimate = near.intervals.loc["rmse"], near.estimate["rmse"]
    assert high / estimate > estimate / low
    assert far.intervals.loc["rmse", "low"] == low

    # By hand, from each unit's size and mean error, and the share of the area out of reach.
    units = far._estimates.jackknife.divisions[0]
    lines = far.predictions.groupby(units.merged)["residual"]
    share = lines.size() / len(plots)
    common = (share * lines.mean() ** 2).sum() / np.mean(errors**2)
    places = [rows.get_coordinates().to_numpy() for rows in (cells, plots)]
    remote = np.mean(cdist(*places).min(axis=1) > units.reach)
    assert remote > 0.05
    for result, out_of_reach in ((near, 0), (far, remote)):
        added = np.log(result.intervals.loc["rmse", "high"] / estimate) ** 2
        added -= np.log(estimate / low) ** 2
        expected = 2 * (share**2).sum() * (common**2 + out_of_reach**2)
        assert added == pytest.approx(expected, rel=1e-3)


def test_groups_that_are_spread_over_the_map_are_not_merged():
    cells = simulate_landscape(range_km=80)[1][::7]
    team = np.random.default_rng(0).integers(12, size=len(cells))
    result = of_errors(cells["f0"].to_numpy(), cells, groups=team)
    assert result.intervals["resampled"].iloc[0] == "12 groups"


def test_what_varies_by_place_and_day_alike_is_counted_once():
    errors, day = np.random.default_rng(0).normal(size=4000), np.arange(4000) // 40
    cv = scv.SpaceTimeCV(scv.GroupKFold(2, groups=np.arange(4000) % 40), scv.PurgedKFoldCV(2))
    result = of_errors(errors, cv=cv, timestamps=day, scoring="bias")
    table = errors.reshape(20, 5, 40).mean(axis=1)  # periods by stations
    by_period, by_station, by_both = (
        stats.sem(means) ** 2 for means in (table.mean(axis=1), table.mean(axis=0), table.ravel())
    )
    error = np.sqrt(max(by_period + by_station - by_both, by_period, by_station))
    assert np.ptp(result.intervals.iloc[0, :2].tolist()) == pytest.approx(2 * 2 * error, rel=0.1)


def test_repeats_of_the_folds_narrow_the_allowance_for_memorising():
    X, y = np.random.default_rng(0).normal(size=(2, 80, 1))
    once, five_times = (
        scv.evaluate(KNeighborsRegressor(1), X, y, cv=list(CV.split(X)) * n) for n in (1, 5)
    )
    assert width(five_times) / width(once) == pytest.approx(np.sqrt(1.25) / 1.5)


def test_a_class_with_no_hits_still_has_uncertainty():
    y = (np.arange(300) % 30 == 0).astype(int)
    scoring = ["balanced_accuracy", "recall", "precision", "specificity"]
    ends = scv.evaluate(GivenScore(), np.zeros((300, 1)), y, cv=CV, scoring=scoring).intervals
    most_recall = stats.beta.ppf(0.975, 0.5, 10.5)  # Jeffreys' bound for none of ten
    assert ends["high"]["balanced_accuracy"] > 0.5 + 0.45 * most_recall
    assert ends["low"]["balanced_accuracy"] < 0.5 and ends["high"]["recall"] > most_recall
    assert ends.loc["precision"][:2].tolist() == pytest.approx([0, 1], abs=0.01)
    assert ends["high"]["specificity"] == 1


def test_a_few_cases_that_rank_alike_leave_the_auc_unsure():
    score, y = np.linspace(0, 1, 300), np.zeros(300, int)
    y[238:243] = 1
    order = np.random.default_rng(0).permutation(300)
    result = scv.evaluate(GivenScore(), score[order, None], y[order], cv=CV, features=[0])
    assert result.estimate["roc_auc"] == pytest.approx(0.8, abs=0.02)
    assert result.intervals["low"]["roc_auc"] < 0.6


def test_heavy_tails_are_pointed_out():
    errors = np.random.default_rng(0).normal(size=300)
    assert "heavy tails" not in " ".join(of_errors(errors).remarks())
    errors[[5, 9]] = 20, 21
    (remark,) = [line for line in of_errors(errors).remarks() if "heavy tails" in line]
    assert remark.startswith(f"{841 / (errors @ errors):.0%} of the squared error comes from 2 of")
    assert "mae" in remark and "logarithm" in remark
