"""The scores and designs of exposure and disease studies."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import spatialcv as scv
from spatialcv.predictions.table import OutOfFold
from spatialcv.predictions.values import Values
from tests.helpers import REFERENCE, Case, as_lists, frame, square


class FirstColumn(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


@pytest.fixture(scope="module")
def by_day(pm10):
    rows = pm10.assign(day=pd.factorize(pm10["date"])[0])
    options = {"features": ["day"], "groups": "station_id", "timestamps": "date"}
    return scv.evaluate(DecisionTreeRegressor(), rows, "PM10", cv=scv.GroupKFold(), **options)


def panel_scores(table):
    means = table.groupby("group")[["observed", "predicted"]]
    departures = table[["observed", "predicted"]] - means.transform("mean")
    return {
        "bias": (table["predicted"] - table["observed"]).mean(),
        "slope": np.polyfit(table["predicted"], table["observed"], 1)[0],
        "spatial_r2": metrics.r2_score(*means.mean().to_numpy().T),
        "temporal_r2": metrics.r2_score(*departures.to_numpy().T),
    }


def test_a_panel_shows_its_spatial_and_temporal_skill(by_day):
    table = by_day.predictions
    columns = (table[name].to_numpy() for name in ("row", "fold", "observed"))
    lines = OutOfFold(*columns, Values(table["predicted"].to_numpy()), [])
    for name, value in panel_scores(table).items():
        metric = next(metric for metric in by_day.setup.metrics if metric.name == name)
        assert by_day.pooled[name] == pytest.approx(value)
        assert by_day.scores[name][2] == pytest.approx(
            panel_scores(table[table["fold"] == 2])[name]
        )
        unit = pd.factorize(table["time"])[0] % 3 + 3 * (table["fold"].to_numpy() == 0)
        left_out = metric.without_each(lines, unit)
        assert left_out[4] == pytest.approx(panel_scores(table[unit != 4])[name])
    assert by_day.pooled["r2"] > 0.4 and abs(by_day.pooled["spatial_r2"]) < 0.1
    assert by_day.intervals.notna().all(axis=None) and "spatial_r2" in repr(by_day)


def test_places_that_do_not_repeat_keep_the_short_list(meuse):
    result = scv.evaluate(Ridge(), meuse, "zinc", features=["dist"], cv=scv.SpatialBlockCV())
    assert list(result.estimate) == ["rmse", "mae", "r2"]


def test_tuning_on_bias_seeks_zero(meuse):
    grid = {"constant": [0, 470, 2000]}
    model, cv = DummyRegressor(strategy="constant", constant=1), scv.KFold(3, shuffle=True)
    result = scv.evaluate(
        model, meuse, "zinc", features=["dist"], cv=cv, scoring="bias", param_grid=grid
    )
    assert result.best_params == [{"constant": 470}] * 3


def test_scores_by(by_day, pm10):
    month, table = pm10["date"].str[5:7], by_day.predictions
    found = by_day.scores_by(month)
    march = table[month.iloc[table["row"]].to_numpy() == "03"]
    assert found.index.name == "date" and found["n_test"]["03"] == len(march)
    assert found["rmse"]["03"] == pytest.approx(np.sqrt((march["residual"] ** 2).mean()))
    assert found["spatial_r2"]["03"] == pytest.approx(panel_scores(march)["spatial_r2"])
    stations = by_day.scores_by("station_id")
    np.testing.assert_allclose(stations["bias"], -table.groupby("group")["residual"].mean())
    assert by_day.scores_by(np.where(pm10["altitude"] > 500, "high", None))["n_test"].sum() == len(
        pm10
    )


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    people, risk = rng.lognormal(7, 1.2, 300).round(), rng.normal(size=300)
    return frame(
        square(300), people=people, risk=risk, cases=rng.poisson(people * 0.01 * np.exp(risk / 2))
    )


def test_exposure_is_an_offset(counts):
    model = PoissonRegressor(alpha=0, tol=1e-10)
    result = scv.evaluate(model, counts, "cases", exposure="people", cv=scv.SpatialBlockCV())
    table, (train, test) = result.predictions, result.folds[0]
    assert result.features == ["risk"] and next(iter(result.estimate)) == "poisson_deviance"
    deviance = metrics.mean_poisson_deviance(table["observed"], table["predicted"])
    assert result.pooled["poisson_deviance"] == pytest.approx(deviance)
    assert deviance < 1.3 and "beats the baseline (the training rate times exposure)" in repr(
        result
    )
    rate = counts["cases"].iloc[train].sum() / counts["people"].iloc[train].sum()
    assert result.scores["baseline_mae"][0] == pytest.approx(
        metrics.mean_absolute_error(counts["cases"].iloc[test], rate * counts["people"].iloc[test])
    )
    mapped = result.predict(counts)
    np.testing.assert_allclose(
        mapped["predicted"], result.refit().predict(counts[["risk"]]) * counts["people"]
    )
    assert 0.85 < counts["cases"].between(mapped["low"], mapped["high"]).mean() < 0.97
    assert mapped["low"].min() >= 0
    with pytest.raises(ValueError, match="lack the feature 'people'"):
        result.predict(counts.drop(columns="people"))


@pytest.mark.parametrize("model", [Ridge(), PoissonRegressor(tol=1e-12), DecisionTreeRegressor()])
def test_no_skill_ties_with_the_baseline(counts, model):
    rows = counts.assign(risk=0.0)
    result = scv.evaluate(model, rows, "cases", exposure="people", cv=scv.SpatialBlockCV())
    assert result.estimate == pytest.approx(result.baseline)
    assert "The model beats" not in repr(result)


def test_exposure_with_other_models_and_bad_values(counts):
    def scored(model, rows=counts):
        return repr(scv.evaluate(model, rows, "cases", exposure="people", cv=scv.KFold()))

    assert "unweighted, as it takes no weights" in scored(KNeighborsRegressor())
    assert "expected no cases in" in scored(DecisionTreeRegressor())
    with pytest.raises(ValueError, match="exposure is zero in 1 row"):
        scored(Ridge(), counts.assign(people=np.arange(300)))
    with pytest.raises(ValueError, match="model is a classifier"):
        scored(LogisticRegression())


@pytest.mark.parametrize("event", ["ill", "well"])
def test_brier_sensitivity_specificity_and_calibration(event):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(4000, 1)), rng.uniform(1, 3, 4000)
    y = np.where(rng.logistic(size=4000) < 2 * X[:, 0] - 1, "ill", "well")
    options = {"scoring": ["brier", "sensitivity", "specificity"], "score_weight": weight}
    result = scv.evaluate(
        LogisticRegression(C=0.002), X, y, cv=scv.KFold(), positive_class=event, **options
    )
    table = result.predictions
    truth, called, chance = (
        table["observed"] == event,
        table["predicted"] == event,
        table[f"probability_{event}"],
    )
    assert list(result.pooled.values()) == pytest.approx(
        [
            metrics.brier_score_loss(truth, chance, sample_weight=weight),
            metrics.recall_score(truth, called, sample_weight=weight),
            metrics.recall_score(~truth, ~called, sample_weight=weight),
        ]
    )
    line = result.calibration()
    # At the maximum of the likelihood, the line's errors sum to zero, and so against the log odds.
    odds = np.log(chance / (1 - chance))
    errors = table["weight"] * (truth - 1 / (1 + np.exp(-line.intercept - line.slope * odds)))
    assert line.slope > 1.2 and [errors.mean(), (errors * odds).mean()] == pytest.approx(
        [0, 0], abs=1e-5
    )
    assert line.table["n"].sum() == 4000 and line.plot().axes


def test_calibration_of_a_regressor(by_day):
    line, table = by_day.calibration(), by_day.predictions
    assert [line.slope, line.intercept] == pytest.approx(
        np.polyfit(table["predicted"], table["observed"], 1)
    )
    assert np.average(line.table["observed"], weights=line.table["n"]) == pytest.approx(
        table["observed"].mean()
    )


def test_morans_i_equals_spdep_and_averages_repeats():
    case = Case(REFERENCE / "moran")
    table, expected = case["input"], case.info["results"]["knn8_row"]
    twice = pd.concat([table.assign(truth=table["truth"] + table["x"] * sign) for sign in (1, -1)])
    for rows in (table, twice):
        options = {"coordinates": ["x", "y"], "features": ["estimate"], "crs": case.info["crs"]}
        found = scv.evaluate(
            FirstColumn(), rows, "truth", cv=scv.KFold(), **options
        ).residual_autocorrelation()
        assert (found.moran, found.expected) == pytest.approx((expected["I"], expected["expected"]))
        assert found.p_value == pytest.approx(expected["p_greater_randomisation"], rel=1e-6, abs=0)
    correlogram = found.correlogram["moran"]
    assert correlogram.iloc[0] > 0.3 > abs(correlogram.iloc[-1]) and found.plot().axes


def test_models_are_compared_on_the_same_folds(counts):
    rows = counts.assign(y=counts["risk"] + np.random.default_rng(1).normal(size=300))
    models = {"mean": DummyRegressor(), "linear": LinearRegression(), "ridge": Ridge()}
    cv, grid = scv.SpatialBlockCV(random_state=None), {"ridge": {"alpha": [0.1, 1]}}
    found = scv.compare(models, rows, "y", cv, features=["risk"], param_grid=grid)
    assert list(found.table.index) == list(models) and found.results["ridge"].best_params
    assert as_lists(found.results["mean"].folds) == as_lists(found.results["ridge"].folds)
    pairs = found.differences.query("metric == 'rmse'").set_index(["model", "versus"])
    gain, tie = pairs.loc["linear", "mean"], pairs.loc["ridge", "linear"]
    assert gain["difference"] == pytest.approx(
        np.subtract(*found.table["rmse"][["linear", "mean"]])
    )
    assert gain["high"] < 0 and gain["better"] == "linear"
    assert tie["high"] - tie["low"] < 0.01 < np.ptp(found.results["ridge"].intervals.iloc[0, :2])
    both = scv.compare(models, rows, "y", {"blocks": cv}, features=["risk"])
    assert both.table.index.names == ["design", "model"] and len(both.differences) == 18
    assert "versus" in repr(both) and both.plot().axes


def test_leave_station_out_by_season_skips_the_gaps(pm10, tmp_path):
    cv = scv.SpaceTimeCV(scv.LeaveOneGroupOut(), scv.LeavePeriodOut("season"))
    known = {"groups": "station_id", "timestamps": "date"}
    folds = cv.make_folds(pm10, **known)
    season = np.empty(len(pm10), dtype=int)
    for k, (_, test) in enumerate(cv.time.split(pm10, timestamps="date")):
        season[test] = k
    cells = pm10.groupby(["station_id", season]).indices
    assert sorted(test.tolist() for _, test in folds) == sorted(
        rows.tolist() for rows in cells.values()
    )
    assert cv.get_n_splits(pm10, **known) == len(cells) < 69 * (season.max() + 1)
    assert f"skipped {69 * (season.max() + 1) - len(cells)} pairs" in folds.description
    folds.to_file(tmp_path / "folds.parquet")
    assert as_lists(scv.read_folds(tmp_path / "folds.parquet"))[::37] == as_lists(folds)[::37]


def test_blocks_and_maps_of_a_panel_with_gaps(pm10, tmp_path):
    rows = pm10[(pm10["lat"] < 52) | (pm10["date"] < "2005-06")]
    cv = scv.SpaceTimeCV(scv.SpatialBlockCV(8, block_size="300 km"), scv.TimeSeriesSplit(3))
    folds = cv.make_folds(rows, timestamps="date")
    assert len(folds) < 24
    assert (
        folds.blocks.groupby("fold")["n_rows"].sum().tolist() == folds.summary()["n_test"].tolist()
    )
    for name in ("map.png", "map.html", "map.gpkg"):
        folds.to_file(tmp_path / name)
    assert as_lists(scv.read_folds(tmp_path / "map.gpkg")) == as_lists(folds)
