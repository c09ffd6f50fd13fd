"""Presences and background: the folds, and the scores of suitability, against brute force."""

import itertools

import numpy as np
import pytest
import shapely
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge

import spatialcv as scv
from tests.helpers import frame

AREA = shapely.box(4e5, 4e5, 5e5, 5e5)


def sightings(n=40, n_background=300, seed=0, clustered=True):
    rng = np.random.default_rng(seed)
    found = rng.random((n, 2))
    if clustered:
        found = 0.1 + 0.7 * rng.random((8, 2))[np.arange(n) % 8] + 0.04 * found
    present = np.arange(n + n_background) < n
    rows = frame(
        4e5 + 1e5 * np.r_[found, rng.random((n_background, 2))],
        32633,
        wet=rng.normal(size=len(present)) + 1.5 * present,
        noise=rng.normal(size=len(present)),
        present=present.astype(int),
        random=~present,
    )
    return rows.sample(frac=1, random_state=0)


def test_buffered_leave_one_out_tests_presences_alone(tmp_path):
    rows = sightings()
    folds = scv.BufferedLeaveOneOut("12 km", background="random").make_folds(rows)
    distance = cdist(*[rows.get_coordinates()] * 2)
    presences = np.flatnonzero(rows["present"])
    expected = [(np.flatnonzero(distance[k] > 12_000).tolist(), [k]) for k in presences]
    given = scv.BufferedLeaveOneOut("12 km").split(rows, background=rows["present"] == 0)
    for suffix in ("gpkg", "geojson", "parquet", "csv", "png", "html"):
        folds.to_file(tmp_path / f"folds.{suffix}")
    saved = [scv.read_folds(tmp_path / f"folds.{s}") for s in ("gpkg", "geojson", "parquet", "csv")]
    for splits in (folds, given, *saved):
        assert [(a.tolist(), b.tolist()) for a, b in splits] == expected
    summary = folds.summary(distances=True)
    assert summary["n_train"].tolist() == [len(train) for train, _ in expected]
    nearest = [distance[test[0], train].min() for train, test in expected]
    assert summary["min_distance"].tolist() == pytest.approx(nearest, rel=1e-3)


def test_nndm_matches_on_presences_and_drops_the_background_as_near(tmp_path):
    rows = sightings()
    presences = np.flatnonzero(rows["present"])
    folds = scv.NNDM(prediction_area=AREA, background="random").make_folds(rows)
    alone = scv.NNDM(prediction_area=AREA).make_folds(rows.iloc[presences])
    distance = cdist(*[rows.get_coordinates()] * 2)
    folds.to_file(tmp_path / "folds.gpkg")
    for splits in (folds, scv.read_folds(tmp_path / "folds.gpkg")):
        for (train, test), (kept, k) in zip(splits, alone, strict=True):
            assert test.tolist() == presences[k].tolist()
            from_test = distance[test[0]]
            beyond = from_test >= from_test[presences[kept]].min()
            assert train.tolist() == np.flatnonzero(beyond).tolist()
    ours = scv.distance_report(folds, rows, prediction_area=AREA)
    theirs = scv.distance_report(alone, rows.iloc[presences], prediction_area=AREA)
    assert ours.wasserstein == pytest.approx(theirs.wasserstein)


@pytest.mark.parametrize("clustered", [True, False])
@pytest.mark.parametrize("n_background", [8, 300])
def test_k_folds_match_on_presences_and_have_both_kinds(clustered, n_background):
    rows = sightings(60, n_background, clustered=clustered)
    cv = scv.KNNDM(4, prediction_area=AREA, background="random")
    for folds in (cv.make_folds(rows), scv.SpatialBlockCV(4).make_folds(rows, background="random")):
        assert [rows["present"].iloc[test].nunique() for _, test in folds] == [2] * 4
        if folds.plan.blocks:
            assert folds.assign(rows)["fold"].tolist() == folds.to_frame()["fold"].tolist()
    assert ("at random" in cv.make_folds(rows).description) != clustered
    assert scv.distance_report(cv, rows, prediction_area=AREA).verdict == "matched"


def boyce(score, is_presence, is_area):
    step = np.minimum((100 * (score - score.min()) / np.ptp(score)).astype(int), 99)
    windows = [(k <= step) & (step < k + 10) for k in range(91)]
    ratios = [w[is_presence].sum() / w[is_area].sum() for w in windows if w[is_area].any()]
    ratios = [ratio for ratio, _ in itertools.groupby(ratios)]
    return stats.spearmanr(ratios, range(len(ratios)))[0]


def true_skill(lines):
    def skill(some, called):
        return called[some["observed"] == 1].mean() - called[some["observed"] == 0].mean()

    called = np.zeros(len(lines), dtype=bool)
    for fold in lines["fold"].unique():
        own = (lines["fold"] == fold).to_numpy()
        others = lines[~lines["row"].isin(lines["row"][own])]
        tried = np.sort(others["probability_1"])[::-1]
        skills = [skill(others, others["probability_1"].to_numpy() >= cut) for cut in tried]
        called[own] = lines["probability_1"][own] >= tried[np.round(skills, 9).argmax()]
    return skill(lines, called)


@pytest.mark.parametrize("background", ["random", None])
def test_boyce_and_tss(background):
    study = {"features": ["wet", "noise"], "background": background, "scoring": ["boyce", "tss"]}
    cv = scv.SpatialBlockCV(3, n_repeats=2)
    result = scv.evaluate(LogisticRegression(), sightings(50, 150), "present", cv=cv, **study)
    lines = result.predictions
    score, is_presence = lines["probability_1"].to_numpy(), (lines["observed"] == 1).to_numpy()
    is_area = ~is_presence if background else np.ones(len(lines), dtype=bool)
    assert result.pooled["boyce"] == pytest.approx(boyce(score, is_presence, is_area))
    assert result.pooled["tss"] == pytest.approx(true_skill(lines))
    for name, (low, high, _) in result.intervals.iterrows():
        assert -1 <= low < result.estimate[name] < high <= 1


def test_leave_one_out_is_scored_against_a_background_that_did_not_train():
    rows, cv = sightings(40), scv.BufferedLeaveOneOut("5 km")
    forest = ExtraTreesClassifier(10, random_state=0)  # which gives its own background 0
    study = {"cv": cv, "background": "random", "prediction_area": rows}
    useless = scv.evaluate(forest, rows, "present", features=["noise"], **study)
    assert list(useless.estimate) == ["roc_auc", "boyce", "tss"]
    assert abs(useless.estimate["roc_auc"] - 0.5) < 0.1
    result = scv.evaluate(LogisticRegression(), rows, "present", **study)
    assert result.features == ["wet", "noise"] and result.estimate["roc_auc"] > 0.8
    assert result.predictions["row"].tolist() == np.flatnonzero(rows["present"]).tolist()
    assert sorted(result.background_predictions["row"]) == np.flatnonzero(rows["random"]).tolist()
    assert len(result.scores) == len(result.folds) == 40 and result.n_untested == 300
    assert "test presences alone" in " ".join(result.remarks())
    assert "background already stands" in result.area.obstacle
    assert result.importance().index[0] == "wet"
    assert result.predict(rows)["probability_1"].corr(expit(rows["wet"])) > 0.7


def test_a_timid_model_scores_as_well_under_leave_one_out():
    """The fits for presences and for the background have other intercepts, which must not count."""
    study = {"cv": scv.BufferedLeaveOneOut("5 km"), "background": "random", "features": ["wet"]}
    bold, timid = (
        scv.evaluate(LogisticRegression(C=C, tol=1e-9), sightings(), "present", **study)
        for C in (1, 1e-4)
    )
    for name in ("roc_auc", "tss"):
        assert timid.estimate[name] == pytest.approx(bold.estimate[name])
    assert timid.pooled["roc_auc"] < 0.1 and timid.estimate["boyce"] > 0.5
    assert "The pooled roc_auc differs" in " ".join(timid.remarks())


def test_a_background_that_is_lost_or_cannot_be_scored_is_asked_for(tmp_path):
    rows, cv = sightings().assign(day=np.arange(340) % 4), scv.BufferedLeaveOneOut("5 km")
    cv.make_folds(rows, background="random").to_file(tmp_path / "folds.gpkg")
    study, saved = {"features": ["wet"]}, scv.read_folds(tmp_path / "folds.gpkg")
    with pytest.raises(ValueError, match="pass background="):
        scv.evaluate(LogisticRegression(), rows, "present", cv=saved, **study)
    study |= {"background": "random"}
    assert scv.evaluate(LogisticRegression(), rows, "present", cv=saved, **study).pooled["tss"] > 0
    crossed = scv.SpaceTimeCV(cv, scv.TimeSeriesSplit(2, timestamps="day"))
    with pytest.raises(ValueError, match="combined with periods"):
        scv.evaluate(LogisticRegression(), rows, "present", cv=crossed, **study)
    advice = scv.recommend_cv(rows, "present", prediction_area=AREA, background="random")
    assert "background='random'" in advice.code


def test_knndm_gives_up_some_fit_for_background_in_every_fold():
    for seed in range(6):
        rows = sightings(60, 6, seed)
        folds = scv.KNNDM(4, prediction_area=AREA, background="random").make_folds(rows)
        assert all(rows["random"].iloc[test].any() for _, test in folds)


def test_tuning_under_leave_one_out():
    rows = sightings(12, 60)
    cv = scv.BufferedLeaveOneOut("1 km", background="random")
    grid = {"l1_ratio": [1], "solver": ["liblinear"], "C": [1e-6, 10]}
    result = scv.evaluate(LogisticRegression(), rows, "present", cv=cv, param_grid=grid)
    assert [params["C"] for params in result.best_params] == [10] * 12


def test_a_fold_with_no_presence_has_a_note():
    rows = sightings()
    lacking = np.flatnonzero(rows["random"])[:50]
    rest = np.setdiff1d(np.arange(len(rows)), lacking)
    splits = [(np.setdiff1d(np.arange(len(rows)), t), t) for t in (lacking, rest[::2], rest[1::2])]
    result = scv.evaluate(LogisticRegression(), rows, "present", cv=splits, background="random")
    assert result.scores[["boyce", "tss"]].isna().sum(axis=1).tolist() == [2, 0, 0]
    assert "No boyce: the test rows lack presences" in result.scores["note"][0]


@pytest.mark.parametrize(
    ("model", "background", "message"),
    [
        (LogisticRegression(), "present", "background marks a presence"),
        (LogisticRegression(), "wet", "must be true or 1"),
        (LogisticRegression(), np.ones(340), "marks every row"),
        (Ridge(), "random", "needs a classifier"),
    ],
)
def test_marks_that_cannot_be_background_are_refused(model, background, message):
    with pytest.raises(ValueError, match=message):
        scv.evaluate(model, sightings(), "present", cv=scv.SpatialBlockCV(), background=background)
