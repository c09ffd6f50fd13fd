import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import model_selection

import spatialcv as scv
from spatialcv.auditing import evidence
from spatialcv.datasets import simulate_landscape, simulate_patients
from tests.designs import designs, panel
from tests.helpers import lattice, square

RANDOM = model_selection.KFold(5, shuffle=True, random_state=0)
X = np.random.default_rng(0).normal(size=(200, 4))
Y = X[:, 0] + np.random.default_rng(1).normal(size=200)
CODE = np.random.default_rng(2).integers(4, size=200)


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
        ("group", "DESCRIBED"),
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
        (Y, Y, "FAILED"),
        (Y > 0, Y.clip(0), "FAILED"),
        (Y, pd.to_datetime(Y, unit="D"), "FAILED"),
        (Y, np.where(CODE == 0, np.nan, Y), "FAILED"),
        (np.isin(Y.argsort().argsort(), [99, *range(101, 200)]), Y, "NEEDS_REVIEW"),
        (np.arange(200) // 8 % 2 == 0, np.arange(200) + CODE / 9, "PASSED"),
        (np.arange(200) < 2, 5 * (np.arange(200) < 2), "NEEDS_REVIEW"),
        (np.abs(Y), Y, "FAILED"),
        (np.sin(2 * Y), Y, "FAILED"),
        (np.abs(Y) < 0.5, Y, "FAILED"),
        (np.round(np.abs(3 * Y)), Y, "FAILED"),
        (np.array([3.5, 1.2, 9.9, 0.1])[CODE], np.array(list("abcd"))[CODE], "FAILED"),
        (np.abs(Y) + X[:, 1] / 100, Y, "NEEDS_REVIEW"),
        (Y + X[:, 1] / 3 > 0, Y, "PASSED"),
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


def test_sound_features_are_never_said_to_determine_the_target():
    rng = np.random.default_rng(0)
    for trial in range(120):
        n = rng.choice([20, 60, 400])
        table = pd.DataFrame(rng.normal(size=(n, 3))).assign(
            rain=rng.exponential(size=n) * (rng.random(n) < 0.2), soil=rng.integers(4, size=n)
        )
        y = table[0] + rng.normal(size=n)
        y = [y, y > y.quantile(0.97), rng.poisson(np.exp(y / 3 - 1))][trial % 3]
        assert scv.audit(RANDOM, table, np.array(y)).checks["target_leakage"].status != "FAILED"


def test_a_trait_that_tells_patients_apart_gives_nothing_away():
    visits = simulate_patients(20, 20).assign(height=lambda t: np.sin(t["patient"]))
    report = scv.audit(scv.GroupKFold(), visits, "ill", groups="patient", features=["height"])
    assert report.checks["target_leakage"].status == "PASSED"


def test_a_rare_class_is_found_among_many_rows():
    level = np.random.default_rng(0).normal(size=(200_000, 1))
    check = scv.audit(scv.KFold(2), level, level[:, 0] > 3.7).checks["target_leakage"]
    assert check.status == "FAILED"


@pytest.mark.parametrize("side", [10_000, 300_000])
@pytest.mark.parametrize("labelled", [True, False])
def test_subplots_are_judged_as_their_plots(side, labelled):
    plot = np.arange(2000).repeat(3)
    xy = square(2000, side=side)[plot] + np.tile([[0, 0], [10, 0], [5, 8.7]], (2000, 1))

    def status(cv):
        splits = list(cv.split(xy, groups=plot))
        known = {"coordinates": xy, "groups": plot if labelled else None}
        return scv.audit(splits, xy, **known).checks["spatial_separation"].status

    assert status(scv.GroupKFold()) == "NEEDS_REVIEW"
    assert status(scv.SpatialBlockCV(coordinates=xy)) == "PASSED"


@pytest.mark.parametrize("share", [0.8, 0.4, 0.1])
def test_a_small_random_training_set_is_still_random(share):
    cv = model_selection.ShuffleSplit(3, test_size=0.2, train_size=share, random_state=0)
    assert (
        scv.audit(cv, X, coordinates=square()).checks["spatial_separation"].status == "NEEDS_REVIEW"
    )


@pytest.mark.parametrize("label", [np.arange(400), np.arange(400.0), [f"s{i}" for i in range(400)]])
def test_an_identifier_does_not_hide_copies(label):
    twice = pd.DataFrame(np.tile(X, (2, 1))).assign(id=label)
    assert scv.audit(RANDOM, twice).checks["duplicate_samples"].status == "FAILED"
    assert scv.audit(RANDOM, twice[:200]).checks["duplicate_samples"].status == "PASSED"


def test_metadata_can_be_said_not_to_apply():
    known = {"coordinates": square(), "not_applicable": ["groups", "timestamps"]}
    assert scv.audit(scv.BufferedSpatialCV(), X, Y, **known).overall_status == "PASSED"
    with pytest.raises(ValueError, match="names groups, but the rows have them"):
        scv.audit(RANDOM, X, groups=CODE, **known)
    with pytest.raises(ValueError, match="must be one of"):
        scv.audit(RANDOM, X, not_applicable="time")


@pytest.mark.parametrize(("cases", "status"), [(74, "PASSED"), (76, "NEEDS_REVIEW")])
def test_class_shares_may_differ_by_25_points(cases, status):
    y = np.r_[np.arange(100) < cases, np.arange(100) >= cases]
    check = scv.audit(scv.KFold(2), X, y).checks["class_balance"]
    assert (check.status, f"{cases - 50} points" in check.message) == (status, True)


@pytest.mark.parametrize("kind", [int, float, "Int64"])
def test_counts_and_codes_are_told_apart_whatever_their_type(kind):
    counts, codes = (
        pd.Series(y, dtype=kind) for y in (np.random.default_rng(0).poisson(1.2, 200), CODE)
    )
    for y, status, method in (
        (counts, "NOT_APPLICABLE", "K-fold"),
        (codes, "PASSED", "Stratified k-fold"),
    ):
        assert scv.audit(RANDOM, X, y).checks["class_balance"].status == status
        assert scv.recommend_cv(X, y).method == method
    with pytest.raises(ValueError, match="2 columns, and a design is chosen for one"):
        scv.recommend_cv(X, pd.concat([counts, codes], axis=1).astype(int))


def test_wide_plots_need_their_labels():
    plot = np.arange(400).repeat(3)
    xy = 100 * lattice(20)[plot] + np.tile([[0, 0], [25, 0], [12.5, 22]], (400, 1))
    check = scv.audit(scv.GroupKFold(), xy, groups=plot, coordinates=xy).checks[
        "spatial_separation"
    ]
    assert check.status == "NEEDS_REVIEW" and "random folds give 80%" in check.message
    assert 70 <= int(check.message.split("%")[0].split()[-1]) <= 90


def test_text_that_repeats_is_no_identifier():
    table = pd.DataFrame(np.tile(X, (2, 1))).assign(depth=["top"] * 200 + ["deep"] * 200)
    assert scv.audit(RANDOM, table).checks["duplicate_samples"].status == "PASSED"


def test_the_rows_of_a_class_that_a_fold_lacks_are_named():
    check = scv.audit(scv.KFold(), X, np.arange(200) < 30).checks["class_balance"]
    assert check.rows.tolist() == list(range(30))


@pytest.mark.parametrize("located", [True, False])
def test_forecasts_with_groups_are_told_of_a_design_that_passes(pm10, located):
    rows = pm10 if located else pd.DataFrame(pm10.drop(columns="geometry"))
    known = {"groups": "station_id", "timestamps": "date", "features": ["altitude"]}
    message = (
        scv.audit(scv.TimeSeriesSplit(), rows, "PM10", **known).checks["group_leakage"].message
    )
    named = eval(
        message.split("use ")[1].split(". To")[0], {n: getattr(scv, n) for n in scv.__all__}
    )
    checks = scv.audit(named, rows, "PM10", **known).checks
    assert {check.status for check in checks.values()} <= {
        "PASSED",
        "NOT_APPLICABLE",
        "NOT_CHECKED",
    }
    assert "known stations, leave groups= out" in message
    del known["groups"]
    assert scv.audit(scv.TimeSeriesSplit(), rows, "PM10", **known).overall_status != "FAILED"
