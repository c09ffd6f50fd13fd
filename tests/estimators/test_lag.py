import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialcv as scv
from tests.helpers import DATA, frame, geodesics, square


def brute_force(distance, y, allowed, k=8, power=2):
    """Each row's lag, from its distances to training rows that are all at different places."""
    lags = []
    for row, usable in zip(distance, allowed & (distance > 0), strict=True):
        near = np.flatnonzero(usable)[np.argsort(row[usable], kind="stable")[:k]]
        lags.append(
            np.average(y[near], weights=row[near] ** -float(power)) if len(near) else y.mean()
        )
    return np.array(lags)


@pytest.fixture(scope="module")
def rows():
    rng, lonlat = np.random.default_rng(0), square(600, side=3) + np.array([178.5, 60])
    wave, noise = np.sin(3 * lonlat).sum(axis=1), rng.normal(0, 0.3, (2, 600))
    return frame(lonlat, 4326, a=noise[0], y=wave + noise.sum(axis=0))


@pytest.fixture(scope="module")
def days(pm10):
    return pm10[pm10["date"] < "2005-02"]


@pytest.mark.parametrize(("k", "power"), [(8, 2), (1, 1), (30, 0), (900, 3)])
@pytest.mark.parametrize("n_groups", [None, 200, 2])
def test_lags_equal_brute_force_on_the_globe(rows, k, power, n_groups):
    train, new = rows[:560], rows[560:]
    a, b = (part.get_coordinates().to_numpy() for part in (train, new))
    groups = None if n_groups is None else np.argsort(np.argsort(a[:, 0])) * n_groups // 560
    allowed = np.ones((560, 560), bool) if groups is None else groups[:, None] != groups
    y, lag = train["y"].to_numpy(), scv.SpatialLag(k, power)
    found = lag.fit_transform(train[["a", "geometry"]], y, groups=groups)
    assert list(found) == ["a", "spatial_lag"] and found.index.equals(train.index)
    expected = brute_force(geodesics(a), y, allowed, k, power)
    np.testing.assert_allclose(found["spatial_lag"], expected, atol=1e-5)
    np.testing.assert_allclose(lag.transform(train[["a", "geometry"]]), found)
    found = lag.transform(new[["a", "geometry"]].to_crs(3832))["spatial_lag"]
    np.testing.assert_allclose(found, brute_force(geodesics(b, a), y, True, k, power), atol=1e-5)


def test_same_time_equals_brute_force_and_falls_back_on_the_mean(days):
    xy, y, date = days[["lon", "lat"]].to_numpy(), days["PM10"].to_numpy(), days["date"].to_numpy()
    lag = scv.SpatialLag(same_time=True, crs=4326)
    found = lag.fit_transform(xy, y, coordinates=xy, timestamps=date)[:, 2]
    expected = brute_force(geodesics(xy[:300], xy), y, date[:300, None] == date)
    np.testing.assert_allclose(found[:300], expected, rtol=1e-5)
    later = lag.transform(xy[:2], coordinates=xy[:2], timestamps=["2006-01-01", date[1]])[:, 2]
    np.testing.assert_allclose(later, [y.mean(), found[1]])


def test_repeated_rows_are_one_neighbour():
    xy, y = np.array([[0.0, 0], [0, 0], [1, 0], [3, 0]]), np.array([1.0, 3, 10, 20])
    found = scv.SpatialLag(2, 0).fit_transform(xy, y, coordinates=xy)[:, 2]
    np.testing.assert_allclose(found, [15, 15, 11, 6])


MODELS = {
    "first": make_pipeline(scv.SpatialLag(), Ridge()),
    "after an array": make_pipeline(StandardScaler(), scv.SpatialLag(), Ridge()),
    "in a search": GridSearchCV(
        make_pipeline(scv.SpatialLag(), Ridge()),
        {"spatiallag__power": [2]},
        cv=scv.SpatialBlockCV(3),
    ),
    "before a selection": make_pipeline(scv.SpatialLag(), scv.ForwardSelection(Ridge())),
    "in a selection": scv.ForwardSelection(make_pipeline(scv.SpatialLag(), Ridge())),
}


@pytest.mark.parametrize("name", MODELS)
def test_evaluate_hands_it_the_rows_wherever_it_is(rows, name):
    folds, X = scv.SpatialBlockCV(3).make_folds(rows), rows[["a", "geometry"]]
    result = scv.evaluate(MODELS[name], rows, "y", cv=folds)
    by_geometry = cross_val_predict(MODELS["first"], X, rows["y"], cv=list(folds))
    np.testing.assert_allclose(result.predictions.sort_index()["predicted"], by_geometry, atol=0.04)
    new = X.set_geometry(X.translate(0.01))[:50]
    expected = sklearn.clone(MODELS["first"]).fit(X, rows["y"]).predict(new)
    np.testing.assert_allclose(result.predict(new)["predicted"], expected, atol=0.04)
    assert result.intervals["low"]["r2"] > 0.2


def test_a_test_rows_target_changes_no_prediction_in_its_fold(days):
    model = make_pipeline(scv.SpatialLag(same_time=True), LinearRegression())
    options = {"features": ["altitude"], "timestamps": "date", "groups": "station_id"}
    before = scv.evaluate(model, days, "PM10", cv=scv.GroupKFold(), **options)
    altered = days.copy()
    altered.iloc[before.folds[0][1], days.columns.get_loc("PM10")] += 100
    after = scv.evaluate(model, altered, "PM10", cv=scv.GroupKFold(), **options)
    same = before.predictions["predicted"] == after.predictions["predicted"]
    assert (same == (before.predictions["fold"] == 0)).all() and before.pooled["r2"] > 0.4


def test_metadata_routing_and_pickling(days):
    model = make_pipeline(StandardScaler(), scv.SpatialLag(same_time=True), Ridge())
    known = {"coordinates": days[["lon", "lat"]], "timestamps": days["date"]}
    with sklearn.config_context(enable_metadata_routing=True):
        model.fit(days[["altitude"]], days["PM10"], groups=days["station_id"], **known)
        predicted = pickle.loads(pickle.dumps(model)).predict(days[["altitude"]], **known)
    assert 0.6 < np.corrcoef(predicted, days["PM10"])[0, 1] < 0.95


def test_a_map_of_one_day_equals_predict(days, tmp_path):
    rasterio = pytest.importorskip("rasterio")
    raster = DATA / "germany_covariates.tif"
    model = make_pipeline(scv.SpatialLag(same_time=True), Ridge())
    options = {"features": ["elevation"], "timestamps": "date", "prediction_area": raster}
    rows = scv.add_covariates(days, raster)
    result = scv.evaluate(model, rows, "PM10", cv=scv.SpatialBlockCV(), **options)
    assert "is corrected for the prediction area" in repr(result)
    with pytest.raises(ValueError, match="timestamp=, the one to map"):
        result.predict_raster(raster, tmp_path / "map.tif")
    result.predict_raster(raster, tmp_path / "map.tif", timestamp="2005-01-09")
    with rasterio.open(tmp_path / "map.tif") as file:
        line, column = np.arange(300, 500, 20), np.arange(200, 400, 20)
        cells, mapped = (
            frame(np.transpose(file.xy(line, column)), file.crs),
            file.read(1)[line, column],
        )
    cells = scv.add_covariates(cells, raster)
    for new, when in ((cells, "2005-01-09"), (cells.assign(date=pd.Timestamp("2005-01-09")), None)):
        np.testing.assert_allclose(
            result.predict(new, timestamps=when)["predicted"], mapped, rtol=1e-5
        )


def test_classes_and_a_lag_alone(rows):
    labelled = rows[["geometry"]].assign(y=np.where(rows["y"] > 0, "high", "low"))
    model = make_pipeline(scv.SpatialLag(), LogisticRegression())
    result = scv.evaluate(model, labelled, "y", cv=scv.KFold(shuffle=True))
    assert result.pooled["roc_auc"] > 0.85 and "Features: none" in repr(result)


def test_what_it_lacks_is_named(rows):
    lagged = make_pipeline(scv.SpatialLag(), Ridge())
    with pytest.raises(ValueError, match="needs its rows' locations"):
        lagged.fit(rows[["a"]], rows["y"])
    with pytest.raises(ValueError, match="needs its rows' times"):
        scv.SpatialLag(same_time=True).fit(rows, rows["y"])
    with pytest.raises(ValueError, match="inside bagging"):
        scv.evaluate(BaggingRegressor(lagged), rows, "y", cv=scv.KFold())
    hidden = GridSearchCV(MODELS["after an array"], {"ridge__alpha": [1]}, error_score="raise")
    with pytest.raises(RuntimeError, match="does not say which"):
        scv.evaluate(hidden, rows, "y", cv=scv.KFold())


@pytest.mark.parametrize(("k", "power"), [(8, 2), (5, 0), (70, 1), (7, 1.5)])
def test_the_audit_notices_an_interpolation_made_before_splitting(days, rows, k, power):
    xy, date = days[["lon", "lat"]].to_numpy(), days["date"].to_numpy()
    lag = scv.SpatialLag(k, power, same_time=True, crs=4326)
    near = lag.fit_transform(xy, days["PM10"], coordinates=xy, timestamps=date)[:, 2]
    static = scv.SpatialLag(k, power).fit_transform(rows, rows["y"])["spatial_lag"]
    for table, y in ((days.assign(near=near), "PM10"), (rows.assign(near=static), "y")):
        check = scv.audit(scv.SpatialBlockCV(), table, y).checks["target_leakage"]
        assert check.status == "NEEDS_REVIEW" and "'near' looks like an interp" in check.message


def test_the_audit_leaves_smooth_covariates_alone(days, rows, meuse):
    wave = np.sin(3 * rows.get_coordinates()).sum(axis=1)
    dated = days.assign(day=pd.factorize(days["date"])[0])
    soil = meuse[["zinc", "elev", "dist", "x", "y", "geometry"]]
    for table, y in ((rows.assign(wave=wave), "y"), (dated, "PM10"), (soil, "zinc")):
        assert scv.audit(scv.SpatialBlockCV(), table, y).checks["target_leakage"].status == "PASSED"


def test_cross_val_predict_with_coordinates_among_the_columns(rows):
    table = rows.get_coordinates().set_axis(["lon", "lat"], axis=1).assign(a=rows["a"])
    located = frame(table[["lon", "lat"]].to_numpy(), 4326, **table)
    expected = cross_val_predict(MODELS["first"], located, rows["y"])
    named = make_pipeline(scv.SpatialLag(coordinates=["lon", "lat"]), Ridge())
    np.testing.assert_allclose(cross_val_predict(named, table, rows["y"]), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = {"params": {"coordinates": table[["lon", "lat"]]}}
        found = cross_val_predict(MODELS["first"], table, rows["y"], **routed)
        with pytest.raises(ValueError, match="Routed coordinates do not reach"):
            cross_val_predict(MODELS["first"], table[["a"]], rows["y"], **routed)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("when", ["2005-01-09 12:00", "2005-01-09T00:00+01:00", "2006-01-09", 9])
def test_a_time_with_no_training_rows_is_refused(days, when):
    model = make_pipeline(scv.SpatialLag(same_time=True), Ridge())
    options = {"features": ["altitude"], "timestamps": "date", "cv": scv.SpatialBlockCV(2)}
    with pytest.raises(ValueError, match="31 times, from 2005-01-01 to 2005-01-31"):
        scv.evaluate(model, days, "PM10", **options).predict(days[:3], timestamps=when)
