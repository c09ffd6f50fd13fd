"""kNNDM among standardised features."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance
from sklearn.linear_model import Ridge

import spatialcv as scv
from tests.helpers import DATA


def tables(width, n=300, seed=0):
    rng = np.random.default_rng(seed)
    scale = 10.0 ** np.linspace(-2, 4, width)
    rows = rng.normal(size=(20, width))[np.arange(n) % 20] + 0.02 * rng.normal(size=(n, width))
    names = [f"f{k}" for k in range(width)]
    return [pd.DataFrame(v * scale, columns=names) for v in (rows, rng.normal(size=(500, width)))]


def distances(folds, rows, area):
    a, b = ((table - rows.mean()) / rows.std() for table in (rows, area))
    tested = [cdist(a.iloc[test], a.iloc[train]).min(axis=1) for train, test in folds]
    return np.concatenate(tested), cdist(b, a).min(axis=1)


@pytest.mark.parametrize(("width", "n"), [(1, 300), (2, 300), (6, 300), (20, 1500)])
def test_it_matches_and_reports_the_distances_between_features(width, n):
    rows, area = tables(width, n)
    cv = scv.KNNDM(prediction_area=area, space="features")
    folds = cv.make_folds(rows)
    tested, wanted = distances(folds, rows, area)
    at_random = distances(scv.KFold(5, True).make_folds(rows), rows, area)
    assert wasserstein_distance(tested, wanted) < wasserstein_distance(*at_random) / 2
    report = scv.distance_report(cv, rows, prediction_area=area)
    assert report.test_to_training == pytest.approx(tested)
    assert report.prediction_to_sample == pytest.approx(wanted)
    assert "standard deviations" in repr(report) and report.plot().axes
    said = float(folds.description.split("about ")[1].split()[0])
    assert said == pytest.approx(report.wasserstein, abs=0.03 * wanted.mean())
    other = scv.distance_report(scv.KFold(5, True), rows, prediction_area=area, space="features")
    assert other.verdict == "optimistic"
    arrays = scv.KNNDM(prediction_area=area.to_numpy(), space="features").make_folds(
        rows.to_numpy()
    )
    assert arrays.to_frame()["fold"].tolist() == folds.to_frame()["fold"].tolist()


def test_rows_that_cover_the_area_go_at_random():
    area = tables(4)[1]
    folds = scv.KNNDM(prediction_area=area[250:], space="features").make_folds(area[:250])
    assert "at random" in folds.description and folds.summary()["n_test"].tolist() == [50] * 5


def test_a_study_with_no_coordinates_is_tuned_and_weighted():
    rows, area = tables(3)
    rows["y"] = rows["f1"] + np.random.default_rng(0).normal(size=len(rows))
    cv = scv.KNNDM(3, prediction_area=area, space="features")
    result = scv.evaluate(Ridge(), rows, "y", cv=cv, param_grid={"alpha": [1, 1e9]})
    area[:] = 0
    assert result.refit().alpha == 1 and not result.area.obstacle
    assert result.distances.verdict == "matched"
    assert "standard deviations" in result.distances.message and "Audit" in repr(result)


def test_rasters_locations_and_files(tmp_path):
    raster = DATA / "germany_covariates.tif"
    days = scv.read_samples(DATA / "pm10_germany_2005.csv").iloc[::40]
    days = scv.add_covariates(days, raster).assign(lon=lambda t: t.geometry.x)
    features = ["elevation", "population_3km", "lon"]
    cv = scv.KNNDM(prediction_area=raster, space="features")  # which takes the model's
    result = scv.evaluate(Ridge(), days, "PM10", features=features, cv=cv)
    assert result.predictions.groupby(days["station_id"])["fold"].nunique().max() == 1
    result.to_file(tmp_path / "report.html")
    result.folds.to_file(tmp_path / "folds.gpkg")
    saved = scv.read_folds(tmp_path / "folds.gpkg")
    report = scv.distance_report(saved, days, prediction_area=raster)
    assert report.wasserstein == result.distances.wasserstein


def test_what_cannot_be_matched_is_named():
    rows, area = tables(3)
    for options, X, message in [
        ({"prediction_area": area[["f0"]]}, rows, "lack the feature 'f1', 'f2'"),
        ({}, rows.mask(rows > 2000), "'f2' of X is missing"),
        ({"prediction_area": area * np.nan}, rows, "has a feature missing"),
        ({"space": "feature"}, rows, "one of 'ground', 'features'"),
        ({"space": "ground", "features": ["f0"]}, rows, "features is for space='features'"),
    ]:
        with pytest.raises(ValueError, match=message):
            scv.KNNDM(**{"prediction_area": area, "space": "features"} | options).make_folds(X)
