import geopandas
import numpy as np
import pytest
import shapely
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

import spatialcv as scv
from tests.helpers import assert_exact_buffer, frame, geodesics, lattice, reference_cases, square


def clustered(n, seed=0, spread=2):
    return square(12, seed)[np.arange(n) % 12] + np.random.default_rng(seed).normal(
        0, spread, (n, 2)
    )


def mismatch(splits, xy, area, measure=cdist):
    tested = np.concatenate([measure(xy[test], xy[train]).min(axis=1) for train, test in splits])
    return wasserstein_distance(tested, measure(area, xy).min(axis=1))


@reference_cases("nndm")
def test_nndm_equals_cast(case):
    xy, expected = case["points"].to_numpy(), case["expected"]
    cv = scv.NNDM(
        prediction_area=case["predpoints"], crs=case.info["crs"], **case.info["parameters"]
    )
    folds = cv.make_folds(xy, coordinates=xy)
    assert [len(train) for train, _ in folds] == expected["n_train"].tolist()
    np.testing.assert_allclose(folds.summary(distances=True)["min_distance"], expected["Gjstar"])


def nndm_step_by_step(distance, predicted, phi, min_train):
    n, allowed = len(distance), distance + np.diag(np.full(len(distance), np.inf))
    r = allowed.min()
    while r <= phi:
        nearest = allowed.min(axis=1)
        j = np.argmax(nearest == r)
        if ((nearest <= r).sum() - 1) / n >= (predicted <= r).sum() / len(
            predicted
        ) and np.isfinite(allowed[j]).sum() / n > min_train:
            allowed[j, allowed[j] == r] = np.inf
            onward = allowed.min(axis=1)[allowed.min(axis=1) >= r]
        else:
            onward = nearest[nearest > r]
        r = onward.min(initial=np.inf)
    return [np.flatnonzero(np.isfinite(row)).tolist() for row in allowed]


@pytest.mark.parametrize("seed", range(8))
def test_nndm_equals_the_step_by_step_rule_on_ties(seed):
    xy, area = clustered(50, seed).round(), lattice(9, 14)
    phi, min_train = (1000, 12)[seed % 2], (0.5, 0.9, 0.75)[seed % 3]
    splits = scv.NNDM(prediction_area=area, phi=phi, min_train=min_train).split(xy, coordinates=xy)
    expected = nndm_step_by_step(cdist(xy, xy), cdist(area, xy).min(axis=1), phi, min_train)
    assert [train.tolist() for train, _ in splits] == expected


def test_nndm_on_the_globe():
    lonlat, area = clustered(60) / 50 + [179, 60], square(300) / 50 + [179, 60]
    distance = geodesics(lonlat)
    expected = nndm_step_by_step(
        np.minimum(distance, distance.T), geodesics(area, lonlat).min(axis=1), 1e9, 0.5
    )
    splits = scv.NNDM(prediction_area=area, crs=4326).split(lonlat, coordinates=lonlat)
    assert [train.tolist() for train, _ in splits] == expected


@reference_cases("knndm")
def test_knndm_matches_at_least_as_well_as_the_best_r_method(case):
    xy, area, results = (
        case["points"].to_numpy(),
        case["predpoints"].to_numpy(),
        case.info["results"],
    )
    folds = scv.KNNDM(prediction_area=area, crs=case.info["crs"]).make_folds(xy, coordinates=xy)
    w = mismatch(folds, xy, area, geodesics if case.info["crs"] == "EPSG:4326" else cdist)
    assert w <= min(method["W_median"] for method in results["summary"].values())
    assert ("at random" in folds.description) == (results["ks_p_value"] >= 0.05)
    assert folds.summary()["n_test"].max() <= len(xy) / 2


def test_knndm_on_many_rows():
    xy, area = clustered(3000), square(500, 9)
    cv = scv.KNNDM(prediction_area=area)
    folds = cv.make_folds(xy, coordinates=xy)
    assert mismatch(folds, xy, area) < 0.2 * mismatch(scv.KFold(shuffle=True).split(xy), xy, area)
    assert folds.blocks["n_rows"].sum() == 3000


@pytest.mark.parametrize("sites", [clustered(60), square(60)], ids=["clustered", "random"])
def test_knndm_keeps_stations_and_groups_whole(sites):
    site = np.arange(600) % 60
    xy, cv = sites[site], scv.KNNDM(prediction_area=square(500, 9), n_repeats=2)
    assert_exact_buffer(cv.split(xy, coordinates=xy), cdist(xy, xy), 0)
    groups = site % 24
    for train, test in cv.split(xy, groups=groups, coordinates=xy):
        assert len(train) + len(test) == 600 and not set(groups[train]) & set(groups[test])


def test_matching_polygons(counties):
    for cv in (scv.NNDM(prediction_area=counties), scv.KNNDM(prediction_area=counties)):
        report = scv.distance_report(cv, counties[:30], prediction_area=counties)
        plain = scv.distance_report(scv.KFold(30), counties[:30], prediction_area=counties)
        assert report.wasserstein < plain.wasserstein


def test_nndm_refuses_too_many_rows():
    xy = square(30_001)
    with pytest.raises(ValueError, match="Use KNNDM"):
        scv.NNDM(prediction_area=xy).split(xy, coordinates=xy)


def test_distance_scale_sets_the_distances_that_are_matched():
    xy, area = square(300), square(1000, seed=1, side=160) - 30
    wanted = cdist(area, xy).min(axis=1).mean()
    for scale in (0.4, 1):
        cv = scv.KNNDM(prediction_area=area, distance_scale=scale, coordinates=xy)
        found = np.concatenate([cdist(xy[b], xy[a]).min(axis=1) for a, b in cv.split(xy)])
        assert found.mean() == pytest.approx(scale * wanted, rel=0.25)


@pytest.mark.slow
def test_dense_clusters_of_very_many_rows_are_matched_as_well_as_is_said():
    rng = np.random.default_rng(4)
    xy = rng.uniform(0, 1e5, (400, 2)).repeat(1000, axis=0) + rng.normal(0, 600, (400_000, 2))
    area = rng.uniform(0, 1e5, (1000, 2))

    def nearest(known, asked):
        return cKDTree(known, balanced_tree=False, compact_nodes=False).query(asked)[0]

    folds = scv.KNNDM(5, prediction_area=frame(area)).make_folds(frame(xy))
    tested = np.concatenate([nearest(xy[train], xy[test[::60]]) for train, test in folds])
    predicted = nearest(xy, area)
    assert wasserstein_distance(tested, predicted) < 0.2 * predicted.mean()


def test_leaving_out_small_shapes_equals_brute_force():
    xy, area = clustered(40) * 100, square(200, 9) * 100
    shapes = shapely.box(*xy.T, *(xy + 5).T)
    rows = geopandas.GeoDataFrame(geometry=shapes, crs=32633)
    distance = shapely.distance(shapes[:, None], shapes)
    splits = scv.BufferedLeaveOneOut(300).split(rows)
    assert [train.tolist() for train, _ in splits] == [
        np.flatnonzero(line > 300).tolist() for line in distance
    ]
    predicted = shapely.distance(shapely.points(area)[:, None], shapes).min(axis=1)
    splits = scv.NNDM(prediction_area=frame(area), phi=100).split(rows)
    expected = nndm_step_by_step(np.minimum(distance, distance.T), predicted, 100, 0.5)
    assert [train.tolist() for train, _ in splits] == expected
