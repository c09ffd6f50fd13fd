import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import model_selection

import spatialcv as scv
from spatialcv.datasets import simulate_landscape, simulate_patients
from spatialcv.diagnostics import evidence
from tests.designs import designs, panel
from tests.helpers import square

RANDOM = model_selection.KFold(5, shuffle=True, random_state=0)
X = np.random.default_rng(0).normal(size=(200, 4))
Y = X[:, 0] + np.random.default_rng(1).normal(size=200)


def test_what_was_not_checked_does_not_pass():
    report = scv.audit(RANDOM, X, Y)
    assert report.overall_status == "NOT_FULLY_VERIFIED"
    unchecked = [name for name, check in report.checks.items() if check.status == "NOT_CHECKED"]
    assert unchecked == ["group_leakage", "spatial_separation", "temporal_order"]


def test_pm10(pm10):
    known = {"groups": "station_id", "timestamps": "date"}
    random = scv.audit(RANDOM, pm10, "PM10", **known)
    assert random.overall_status == "FAILED"
    assert {
        random.checks[name].status
        for name in ("group_leakage", "spatial_separation", "temporal_order")
    } == {"FAILED"}
    assert scv.audit(RANDOM, pm10, "PM10").overall_status == "FAILED"
    cv = scv.SpaceTimeCV(
        scv.BufferedSpatialCV(4, buffer_size="50 km"), scv.TimeSeriesSplit(3, "7D")
    )
    assert scv.audit(cv, pm10, "PM10", min_distance="50 km", **known).overall_status == "PASSED"


def test_offending_rows_are_named():
    groups, copied = np.arange(200), X.copy()
    groups[150], copied[160] = 3, X[4]
    checks = scv.audit([(np.arange(101), np.arange(100, 200))], copied, groups=groups).checks
    found = {
        name: check.rows.tolist() for name, check in checks.items() if check["status"] == "FAILED"
    }
    assert found == {"row_overlap": [100], "duplicate_samples": [160], "group_leakage": [150]}


def test_coarse_features_match_by_chance():
    assert scv.audit(RANDOM, X > 0, Y > 0).checks["duplicate_samples"].status == "PASSED"


def test_min_distance_equals_brute_force():
    xy = square()
    splits = list(scv.SpatialBlockCV(10).split(xy, coordinates=xy))
    close = [
        row for train, test in splits for row in test[cdist(xy[test], xy[train]).min(axis=1) <= 4]
    ]
    check = scv.audit(splits, X, coordinates=xy, min_distance=4).checks["spatial_separation"]
    assert (check.status, check.rows.tolist()) == ("FAILED", sorted(close))
    with pytest.raises(ValueError, match="needs coordinates"):
        scv.audit(splits, X, min_distance=4)


def test_random_folds_pass_in_space_only_if_the_prediction_area_says_so():
    def status(cv, sampling, with_area):
        plots, cells = simulate_landscape(sampling=sampling)
        return (
            scv.audit(cv, plots, prediction_area=cells if with_area else None)
            .checks["spatial_separation"]
            .status
        )

    assert status(RANDOM, "random", False) == status(RANDOM, "strong", True) == "NEEDS_REVIEW"
    assert (
        status(RANDOM, "random", True) == status(scv.SpatialBlockCV(), "random", False) == "PASSED"
    )


@pytest.mark.parametrize(
    ("design", "status"),
    [
        ("forward", "PASSED"),
        ("purged", "DESCRIBED"),
        ("period", "DESCRIBED"),
        ("group", "NEEDS_REVIEW"),
        ("kfold", "FAILED"),
    ],
)
def test_temporal_order(design, status):
    rows = panel()
    assert (
        scv.audit(designs(rows)[design], rows, timestamps="date").checks["temporal_order"].status
        == status
    )


def test_folds_made_by_row_order_are_judged_by_the_real_times():
    rows = panel()
    for cv in (scv.TimeSeriesSplit(), scv.PurgedKFoldCV()):
        check = scv.audit(cv.make_folds(rows), rows, timestamps="date").checks["temporal_order"]
        assert check.status == "FAILED"


@pytest.mark.parametrize("seed", range(5))
def test_unlabelled_repeat_visits_are_noticed(seed):
    visits = simulate_patients(100, 5, random_state=seed)
    markers = visits.filter(like="marker")
    assert scv.audit(RANDOM, markers).checks["group_leakage"].status == "NEEDS_REVIEW"
    by_patient = list(scv.GroupKFold().split(visits, groups="patient"))
    assert scv.audit(by_patient, markers).checks["group_leakage"].status == "NOT_CHECKED"


def test_independent_rows_seldom_look_grouped():
    rng, alarms = np.random.default_rng(0), 0
    draws = (rng.normal, rng.uniform, rng.lognormal, lambda size: rng.poisson(20, size))
    for trial in range(160):
        n, width = rng.choice([60, 200, 800]), rng.choice([1, 2, 3, 6, 25])
        table = draws[trial % 4](size=(n, width)) + 6 * rng.integers(2, size=(n, 1)) * (
            trial % 3 == 0
        )
        alarms += scv.audit(RANDOM, table).checks["group_leakage"].status == "NEEDS_REVIEW"
    assert alarms / 160 < 0.05


@pytest.mark.parametrize(
    ("y", "feature", "status"),
    [
        (Y, -np.exp(Y), "FAILED"),
        (Y, Y.astype(str), "FAILED"),
        (Y, Y + X[:, 1] / 20, "NEEDS_REVIEW"),
        (Y, Y + X[:, 1], "PASSED"),
        (Y > 1, Y, "FAILED"),
        (Y > 1, np.where(Y > 1, "treated", "sent home"), "FAILED"),
        (Y > 1, np.where(Y > 1, X[:, 1], np.nan), "FAILED"),
        (Y > 1, np.arange(200).astype(str), "PASSED"),
    ],
)
def test_target_leakage(y, feature, status):
    check = scv.audit(RANDOM, pd.DataFrame({"fair": X[:, 2], "suspect": feature}), y).checks[
        "target_leakage"
    ]
    assert (check.status, "'suspect'" in check.message) == (status, status != "PASSED")


def test_class_balance():
    y = np.arange(200) < 30
    assert scv.audit(scv.KFold(), X, y).checks["class_balance"].status == "NEEDS_REVIEW"
    assert scv.audit(scv.StratifiedKFold(), X, y).checks["class_balance"].status == "PASSED"


def test_a_sample_of_the_folds_is_no_pass(monkeypatch):
    monkeypatch.setattr(evidence, "_MOST_ROWS_EXAMINED", 1)
    check = scv.audit(scv.KFold(200), X, groups=np.arange(200)).checks["group_leakage"]
    assert check.status == "NOT_CHECKED" and "50 of the 200" in check.message


def test_labels_are_not_positions():
    with pytest.raises(ValueError, match="not index labels"):
        scv.audit([([0, 1], [200])], X)


def test_purged_folds_fail_if_the_true_intervals_overlap():
    rows = panel()
    folds = scv.PurgedKFoldCV(3).make_folds(rows, timestamps="date")
    check = scv.audit(folds, rows, end_times="end").checks["temporal_order"]
    start, end = rows["date"].to_numpy(), rows["end"].to_numpy()
    overlaps = {
        i
        for train, test in folds
        for i in train
        if ((start[i] <= end[test]) & (end[i] >= start[test])).any()
    }
    assert (check.status, set(check.rows)) == ("FAILED", overlaps)


def test_folds_by_patient_can_be_audited_by_hospital():
    visits = simulate_patients()
    folds = scv.GroupKFold().make_folds(visits, groups="patient")
    assert scv.audit(folds, visits).checks["group_leakage"].status == "PASSED"
    assert scv.audit(folds, visits, groups="hospital").checks["group_leakage"].status == "FAILED"
