import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import euclidean_distances

import spatialcv as scv
from tests.helpers import reference_cases, square


@reference_cases("aoa")
def test_equal_to_cast(case):
    result = scv.area_of_applicability(
        case["train"],
        case["new"],
        density=True,
        cv=case["folds"]["fold"] if case.has("folds") else None,
        weights=case["weights"].iloc[0] if case.has("weights") else None,
    )
    new, train = case["expected_new"], case["expected_train"]
    assert result.threshold == pytest.approx(case.info["results"]["threshold"], rel=1e-12)
    np.testing.assert_allclose(result.dissimilarity, new["DI"], atol=1e-12)
    np.testing.assert_allclose(result.training_dissimilarity, train["DI"], atol=1e-12)
    np.testing.assert_array_equal(result.inside, new["AOA"])
    np.testing.assert_array_equal(result.density, new["LPD"])
    np.testing.assert_array_equal(result.training_density, train["LPD"])


def test_categories_and_buffers_equal_brute_force(meuse, meuse_grid):
    features, cv = ["dist", "soil"], scv.BufferedSpatialCV(buffer_size="200 m")
    samples, grid = (table.astype({"soil": str}) for table in (meuse, meuse_grid))
    result = scv.area_of_applicability(
        samples, grid, cv=cv, features=features, weights={"soil": 1, "dist": 3}
    )
    train, new = (pd.get_dummies(table[features]).astype(float) for table in (samples, grid))
    train, new = (
        ((table - train.mean()) / train.std() * [3, 1, 1, 1]).to_numpy() for table in (train, new)
    )
    np.testing.assert_allclose(
        result.dissimilarity, cdist(new, train).min(axis=1) / pdist(train).mean(), atol=1e-9
    )
    for rest, test in cv.split(meuse):
        expected = cdist(train[test], train[rest]).min(axis=1) / pdist(train).mean()
        np.testing.assert_allclose(result.training_dissimilarity[test], expected, atol=1e-9)
    assert result.to_frame().crs == meuse.crs


def test_many_rows_of_few_features():
    train, new = square(1500), square(70_000, 1, 120)
    result = scv.area_of_applicability(train, new)
    scale = train.std(axis=0, ddof=1)
    expected = cdist(new[-500:] / scale, train / scale).min(axis=1) / pdist(train / scale).mean()
    np.testing.assert_allclose(result.dissimilarity[-500:], expected)


def test_the_unknown_is_outside():
    train = pd.DataFrame({"a": np.arange(20.0), "soil": ["clay", "sand"] * 10, "year": 2020})
    new = pd.DataFrame(
        {
            "year": [2020, 2020, 2020, 2030],
            "a": [2, np.nan, 2, 2],
            "soil": ["clay", "clay", "peat", "clay"],
        }
    )
    np.testing.assert_array_equal(
        scv.area_of_applicability(train, new).dissimilarity, [0, np.nan, np.inf, np.inf]
    )
    with pytest.raises(ValueError, match="X_new lacks 'soil'"):
        scv.area_of_applicability(train, new[["a", "year"]])
    with pytest.raises(ValueError, match="'a' of X is missing"):
        scv.area_of_applicability(new, train)
    with pytest.raises(ValueError, match="one number for each"):
        scv.area_of_applicability(train, new, weights={"a": 1})


def test_dates_are_numbers_and_weights_go_by_label():
    train = pd.DataFrame({0: pd.date_range("2021-01-01", periods=30), 1: np.arange(30) % 7})
    new = train.copy()
    new[0], new[1] = new[0] + pd.Timedelta("1h"), 99
    assert scv.area_of_applicability(train, new, weights={1: 0, 0: 1}).inside.all()
    assert scv.area_of_applicability(
        square(), square() + np.array([0, 500]), features=[0]
    ).inside.all()


def test_groups_are_left_out_whole_by_default(pm10):
    stations = pm10.drop_duplicates("station_id")
    features = ["lon", "lat", "altitude"]
    found = scv.area_of_applicability(pm10, stations, features=features, groups="station_id")
    scaled = ((stations[features] - pm10[features].mean()) / pm10[features].std()).to_numpy()
    nearest = np.sort(np.linalg.norm(scaled[:, None] - scaled, axis=2))[:, 1]
    own = found.training_dissimilarity[stations.index]
    np.testing.assert_allclose(own / own[0], nearest / nearest[0])


def test_single_precision_for_many_features_agrees_with_brute_force():
    rng = np.random.default_rng(0)
    train, new = rng.normal(size=(2, 4500, 220))
    result = scv.area_of_applicability(train, new)
    scale = train.std(axis=0, ddof=1)
    train, new = train / scale, new / scale
    typical = euclidean_distances(train).sum() / (4500 * 4499)
    np.testing.assert_allclose(
        result.dissimilarity[::50] * typical, cdist(new[::50], train).min(axis=1), rtol=1e-5
    )
    np.testing.assert_allclose(
        result.training_dissimilarity[::50] * typical,
        np.sort(cdist(train[::50], train))[:, 1],
        rtol=1e-5,
    )
