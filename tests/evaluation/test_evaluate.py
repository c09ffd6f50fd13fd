import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import metrics, model_selection
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import spatialcv as scv
from spatialcv.datasets import simulate_patients
from tests.designs import designs, panel
from tests.helpers import as_lists

VISITS = simulate_patients(60, 4)
MARKERS = [f"marker{i}" for i in range(5)]
BY_PATIENT = {"cv": scv.GroupKFold(4), "groups": "patient", "features": MARKERS}


def test_pm10_nested_equals_a_hand_written_loop(pm10):
    cv, features = scv.BufferedSpatialCV(4, buffer_size="50 km"), ["altitude", "lon", "lat"]
    model, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 3e3, 1e5]}
    result = scv.evaluate(model, pm10, "PM10", features=features, cv=cv, param_grid=grid)
    X, y, predicted = pm10[features], pm10["PM10"], np.empty(len(pm10))
    for fold, (train, test) in enumerate(cv.split(pm10)):
        inner = list(cv.split(pm10.iloc[train]))
        search = model_selection.GridSearchCV(
            model, grid, cv=inner, scoring="neg_root_mean_squared_error"
        )
        predicted[test] = search.fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test])
        assert result.best_params[fold] == search.best_params_
        assert result.scores["mae"][fold] == pytest.approx(np.abs(predicted - y)[test].mean())
    assert result.pooled["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    search.set_params(cv=list(cv.split(pm10))).fit(X, y)
    np.testing.assert_allclose(result.refit().predict(X), search.predict(X))


@pytest.mark.parametrize("routing", [False, True])
def test_weighted_sids_rates_equal_a_hand_written_loop(counties, routing):
    rows = counties.assign(
        rate=counties["SID74"] / counties["BIR74"], share=counties["NWBIR74"] / counties["BIR74"]
    )
    cv = scv.BufferedSpatialCV(5, buffer_size=0)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = make_pipeline(Ridge().set_fit_request(sample_weight=True) if routing else Ridge())
        result = scv.evaluate(model, rows, "rate", features=["share"], sample_weight="BIR74", cv=cv)
    X, y, w = (rows[name].to_numpy() for name in (["share"], "rate", "BIR74"))
    predicted, mean = np.empty((2, 100))
    for train, test in cv.split(rows):
        predicted[test] = Ridge().fit(X[train], y[train], w[train]).predict(X[test])
        mean[test] = np.average(y[train], weights=w[train])
    assert result.pooled["r2"] == pytest.approx(metrics.r2_score(y, predicted, sample_weight=w))
    assert result.baseline["mae"] == pytest.approx(np.average(np.abs(y - mean), weights=w))
    np.testing.assert_allclose(
        result.predictions.sort_values("row")["residual"], y - predicted, atol=1e-12
    )
    assert result.predictions.geometry.sort_index().geom_equals(rows.geometry).all()


@pytest.mark.parametrize(
    "name", [name for name in designs(panel()) if name not in ("nndm", "buffered-loo")]
)
def test_inner_folds_are_the_right_rows_whatever_the_index(name):
    rows = panel(n_sites=40 if name != "one-group" else 8)
    cv = designs(rows)[name]
    result = scv.evaluate(
        Ridge(), rows, "label", features=["value"], cv=cv, param_grid={"alpha": [1]}
    )
    for (train, _), inner in zip(result.folds, result.inner_folds, strict=True):
        alone = inner.folds.splitter.split(rows.iloc[train], "label")
        assert as_lists(inner) == as_lists((train[a], train[b]) for a, b in alone)


def test_tuning_across_model_families_and_with_few_groups():
    grids = [{"model": [Ridge()], "model__alpha": [1e6]}, {"model": [KNeighborsRegressor()]}]
    model, cv = Pipeline([("model", Ridge())]), scv.GroupKFold(6)
    result = scv.evaluate(
        model,
        VISITS[MARKERS],
        VISITS["marker0"] * 2,
        features=MARKERS,
        cv=cv,
        groups=VISITS["hospital"],
        param_grid=grids,
    )
    assert all(isinstance(best["model"], KNeighborsRegressor) for best in result.best_params)
    assert [len(inner) for inner in result.inner_folds] == [5] * 6
    assert not hasattr(grids[1]["model"][0], "n_samples_fit_")


@pytest.mark.parametrize(
    "by",
    [
        lambda rows, name: name,
        lambda rows, name: rows[name],
        lambda rows, name: rows[name].to_numpy(),
    ],
)
def test_only_features_reach_the_model(by):
    rows = panel()[["value", "label", "site", "date", "geometry"]].assign(
        weight=2.0, depth=np.arange(320)
    )
    rows["outline"] = rows.buffer(10)
    roles = {
        "groups": by(rows, "site"),
        "timestamps": by(rows, "date"),
        "sample_weight": rows["weight"],
    }
    result = scv.evaluate(Ridge(), rows, by(rows, "label"), cv=scv.SpatialBlockCV(3), **roles)
    assert result.refit().feature_names_in_.tolist() == ["value", "depth"]
    of_panels = ["bias", "slope", "spatial_r2", "temporal_r2"]
    assert list(result.pooled) == ["rmse", "mae", "r2", *of_panels]


def test_forward_folds_count_the_rows_never_tested():
    result = scv.evaluate(
        Ridge(), VISITS, "ill", features=MARKERS, cv=scv.TimeSeriesSplit(3), timestamps="date"
    )
    expected = [[row, fold] for fold, (_, test) in enumerate(result.folds) for row in test]
    assert result.predictions[["row", "fold"]].to_numpy().tolist() == expected
    assert result.n_untested == len(result.folds[0][0])
    assert f"No fold tests {result.n_untested}" in repr(result)


@pytest.mark.parametrize("labels", [["well", "ill"], ["a", "b", "c"]])
def test_classification_equals_scikit_learn(labels):
    y = np.array(labels)[pd.qcut(VISITS["marker0"] + VISITS["ill"], len(labels), labels=False)]
    names = {
        "roc_auc": "roc_auc_ovr",
        "log_loss": "neg_log_loss",
        "accuracy": "accuracy",
        "neg_brier_score": "neg_brier_score",
        "f1_macro": "f1_macro",
    }
    if len(labels) == 2:
        del names["neg_brier_score"]  # scikit-learn's needs pos_label for text classes
    elif sklearn.__version__ < "1.7":
        del names["neg_brier_score"]
    result = scv.evaluate(LogisticRegression(), VISITS, y, scoring=list(names), **BY_PATIENT)
    theirs = model_selection.cross_validate(
        LogisticRegression(), VISITS[MARKERS], y, cv=result.folds, scoring=names
    )
    for name in names:
        np.testing.assert_allclose(result.scores[name].abs(), np.abs(theirs[f"test_{name}"]))


def test_a_classifier_without_probabilities():
    result = scv.evaluate(LinearSVC(), VISITS, "ill", **BY_PATIENT)
    theirs = model_selection.cross_val_score(
        LinearSVC(), VISITS[MARKERS], VISITS["ill"], cv=result.folds, scoring="roc_auc"
    )
    assert "log_loss" not in result.pooled
    np.testing.assert_allclose(result.scores["roc_auc"], theirs)


def test_a_fold_with_one_class_is_reported():
    rows = VISITS.sort_values("ill")
    result = scv.evaluate(LogisticRegression(), rows, "ill", features=MARKERS, cv=scv.KFold(5))
    assert result.scores["roc_auc"].count() == result.summary().loc["roc_auc", "folds_scored"] == 1
    assert result.mean_scores["roc_auc"] == result.scores["roc_auc"].max()
    assert "lack the class 1" in result.scores["note"][0]
    assert "4 folds could not give roc_auc" in result._repr_html_()


class Counting:
    """In scikit-learn's style, without inheriting from it."""

    calls = 0

    def fit(self, X, y):
        if len(y) < 100:
            raise ZeroDivisionError("too few")

    def predict(self, X):
        Counting.calls += 1
        return np.full(len(X), 100.0)


def test_one_prediction_per_fold_and_losses_to_the_baseline():
    scoring = {
        "rmse": "rmse",
        "worst": "neg_max_error",
        "median": metrics.make_scorer(metrics.median_absolute_error, greater_is_better=False),
    }
    Counting.calls = 0
    result = scv.evaluate(Counting(), VISITS, "ill", scoring=scoring, **BY_PATIENT)
    assert result.summary()["folds_lost_to_baseline"].tolist() == [4, 4, 4]
    assert (result.pooled["worst"], Counting.calls) == (-100, 4)


def test_a_failing_fit_names_its_fold():
    splits = [(np.arange(200), np.arange(200, 240)), (np.arange(10), np.arange(200, 240))]
    with pytest.raises(RuntimeError, match="fold 1: ZeroDivisionError: too few"):
        scv.evaluate(Counting(), VISITS, "ill", features=MARKERS, cv=splits)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.coo_matrix, lambda X: X.to_numpy().tolist()])
def test_other_tables_and_other_splitters(wrap):
    X, y, groups = VISITS[MARKERS], VISITS["ill"].to_numpy(), VISITS["patient"].to_numpy()
    for cv in (model_selection.GroupKFold(3), model_selection.KFold(3)):
        result = scv.evaluate(Ridge(), wrap(X), y, cv=cv, groups=groups, param_grid={"alpha": [1]})
        theirs = model_selection.cross_val_score(Ridge(), X, y, cv=list(result.folds))
        np.testing.assert_allclose(result.scores["r2"], theirs, atol=1e-3)
        assert result.checks["group_leakage"].status == "PASSED"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": None}, "needs groups"),
        ({"cv": scv.SpatialBlockCV()}, "needs coordinates"),
        ({"cv": scv.LeavePeriodOut()}, "needs timestamps"),
        ({"cv": 5}, "must be a splitter"),
        ({"y": None}, "needs y"),
        ({"y": "hospital"}, "regressor"),
        ({"y": np.full(240, np.nan)}, "y is missing"),
        ({"features": ["ill"]}, "includes the target"),
        ({"scoring": "accuracy"}, "not available for Ridge"),
        ({"scoring": metrics.mean_squared_error}, "make_scorer"),
        ({"inner_cv": scv.KFold()}, "param_grid"),
        ({"cv": [([0], [1])], "param_grid": {}}, "inner_cv"),
        ({"sample_weight": "marker0"}, "negative"),
        ({"model": Ridge}, r"Ridge\(\)"),
    ],
)
def test_errors_name_the_input(options, message):
    with pytest.raises(ValueError, match=message):
        scv.evaluate(**{"model": Ridge(), "X": VISITS, "y": "ill", **BY_PATIENT, **options})


def test_intervals_resample_whole_groups():
    rows = simulate_patients(40, 25)
    by_group, by_row = (
        scv.evaluate(
            Ridge(),
            rows,
            "ill",
            features=MARKERS,
            scoring="rmse",
            cv=scv.KFold(shuffle=True),
            groups=groups,
        )
        for groups in ("patient", None)
    )
    (low, high, units), (row_low, row_high, _) = (
        result.intervals.loc["rmse"] for result in (by_group, by_row)
    )
    assert units == "40 groups" and low < by_group.pooled["rmse"] < high
    assert high - low > 3 * (row_high - row_low)


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    scv.evaluate(Ridge(), VISITS, "ill", **BY_PATIENT)
    assert capsys.readouterr().err == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    scv.evaluate(Ridge(), VISITS, "ill", **BY_PATIENT)
    assert "Scoring" in capsys.readouterr().err


TABLE = VISITS[[*MARKERS[:2], "patient"]].assign(level=np.exp(VISITS["marker2"]))


@pytest.mark.parametrize(
    "y",
    [
        TABLE[["level"]].to_numpy(),
        TABLE[["level"]],
        TABLE["level"].to_numpy("float32"),
        np.log(TABLE["level"]),
        TABLE["level"] > 1,
        (TABLE["level"] - 1).abs(),
        TABLE["level"].between(0.5, 2),
        TABLE["level"].shift(-1, fill_value=0),
    ],
)
def test_the_column_that_a_target_came_from_is_no_feature(y):
    result = scv.evaluate(
        Ridge(), TABLE, y, cv=scv.GroupKFold(), groups=TABLE[["patient"]].to_numpy()
    )
    assert result.features == MARKERS[:2]


def test_default_column_names_are_no_sign_of_the_target():
    X, y = pd.DataFrame(VISITS[MARKERS].to_numpy()), pd.Series(VISITS["ill"].to_numpy(), name=0)
    assert scv.evaluate(Ridge(), X, y, cv=scv.KFold()).features == list(range(5))
    assert scv.evaluate(Ridge(), X, 4, cv=scv.KFold()).features == list(range(4))


def test_columns_of_arrays_are_no_obstacle():
    rows = VISITS.assign(image=list(np.ones((240, 3))))
    folds = scv.GroupKFold().make_folds(rows, groups=rows["patient"].to_numpy())
    assert (
        scv.evaluate(Ridge(), rows, rows["ill"].to_numpy(), features=MARKERS, cv=folds).n_untested
        == 0
    )


def test_changing_y_later_does_not_change_the_scores():
    y = VISITS["ill"].to_numpy(copy=True)
    first, second = (scv.evaluate(LogisticRegression(), VISITS, y, **BY_PATIENT) for _ in range(2))
    expected, y[:] = first.pooled, y[::-1]
    assert second.pooled == expected


def test_an_inner_splitter_keeps_its_own_groups():
    inner = scv.GroupKFold(2, groups="hospital")
    rows = VISITS.drop(columns="date")
    for outer in (
        scv.GroupKFold(3, groups="patient"),
        scv.GroupKFold(3).make_folds(rows, groups="patient"),
    ):
        result = scv.evaluate(Ridge(), rows, "ill", cv=outer, inner_cv=inner, param_grid={})
        assert result.features == MARKERS and result.scores["n_test"].tolist() == [80] * 3
        for train, test in result.inner_folds[0]:
            assert not set(rows["hospital"][train]) & set(rows["hospital"][test])


def test_inner_folds_keep_the_end_times_of_ready_made_folds():
    rows = panel()
    folds = scv.PurgedKFoldCV(3).make_folds(rows, timestamps="date", end_times="end")
    result = scv.evaluate(
        Ridge(), rows, "label", features=["value"], cv=folds, timestamps="date", param_grid={}
    )
    start, end = rows["date"].to_numpy(), rows["end"].to_numpy()
    for train, test in result.inner_folds[0]:
        assert not ((start[train, None] <= end[test]) & (end[train, None] >= start[test])).any()


def test_space_time_tuning_makes_fewer_folds_if_it_must():
    rows = panel(n_sites=30).assign(third=lambda t: t["region"] % 3)
    cv = scv.SpaceTimeCV(
        scv.GroupKFold(3, groups="third"), scv.TimeSeriesSplit(2, timestamps="date")
    )
    result = scv.evaluate(Ridge(), rows, "label", features=["value"], cv=cv, param_grid={})
    assert [len(inner) for inner in result.inner_folds] == [4] * 6


@pytest.mark.parametrize(
    ("families", "ranks"),
    [
        ((LogisticRegression(), LinearSVC()), True),
        ((LinearSVC(), KNeighborsClassifier()), False),
        ((SVC(decision_function_shape="ovo"),), False),
    ],
)
def test_metrics_are_those_that_every_candidate_can_give(families, ranks):
    y, grid = pd.qcut(VISITS["marker0"], 3, labels=False).to_numpy(), {"model": list(families)}
    result = scv.evaluate(
        Pipeline([("model", "passthrough")]), VISITS, y, param_grid=grid, **BY_PATIENT
    )
    assert ("roc_auc" in result.pooled) == ranks and result.pooled["accuracy"] > 0.6


def test_a_metric_that_cannot_be_weighted_says_so():
    options = {"scoring": "neg_max_error", "sample_weight": np.ones(240), **BY_PATIENT}
    assert "cannot be weighted" in repr(scv.evaluate(Ridge(), VISITS, "ill", **options))


def test_features_that_are_no_plain_table_still_get_a_report(tmp_path):
    rows = VISITS.assign(image=list(np.ones((240, 3))))
    first = make_column_transformer(("passthrough", MARKERS))
    for model, X in (
        (make_pipeline(first, Ridge()), rows[[*MARKERS, "image"]]),
        (Ridge(), sparse.csr_array(rows[MARKERS])),
    ):
        scv.evaluate(model, X, rows["ill"], cv=scv.KFold()).to_file(tmp_path / "a.html")
        assert "mean square error is estimated" in (tmp_path / "a.html").read_text("utf-8")
