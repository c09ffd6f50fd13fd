import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import spatialcv as scv
from tests.helpers import REFERENCE, Case, frame, square


class Refitted(LinearRegression):
    """Least squares that the search does not know as such."""


def problem(n=200, p=12, seed=0):
    rng = np.random.default_rng(seed)
    X = (
        rng.normal(size=(n, p))
        @ (np.eye(p) + 0.2 * rng.normal(size=(p, p)))
        * rng.uniform(0.1, 9, p)
    )
    y = (X / X.std(axis=0))[:, [7, 2, 5]] @ [3, 2, 1] + rng.normal(size=n)
    return pd.DataFrame(X + 1000).add_prefix("f"), y


@pytest.mark.parametrize("model", [LinearRegression(), Refitted()], ids=["sums", "fits"])
@pytest.mark.parametrize("name", ["default", "pooled", "single_start", "single_start_pooled"])
def test_exhaustive_equals_cast(name, model):
    case = Case(REFERENCE / "forward_selection")
    run, table = case.info["runs"][name], case["input"]
    options = {"min_features": run["minVar"], "pooled": run["globalval"], "exhaustive": True}
    search = scv.ForwardSelection(model, cv=PredefinedSplit(table["fold"]), **options)
    search.fit(table.filter(regex=r"f\d"), table["response"])
    assert search.selected_ == run["selected"]
    np.testing.assert_allclose(search.scores_, run["scores"], rtol=1e-9)
    assert search.n_fits_ == isinstance(model, Refitted) * 5 * (case["tried"]["run"] == name).sum()


@pytest.mark.parametrize("scoring", ["r2", "neg_root_mean_squared_error", "neg_mean_squared_error"])
@pytest.mark.parametrize(
    "model",
    [Ridge(30), Ridge(fit_intercept=False), make_pipeline(StandardScaler(), Ridge(30))],
    ids=["ridge", "no intercept", "scaled"],
)
def test_sums_make_the_choices_of_scikit_learn(model, scoring):
    X, y = problem(p=8)
    ours = scv.ForwardSelection(model, cv=KFold(3), scoring=scoring).fit(X, y)
    theirs = SequentialFeatureSelector(model, tol=1e-9, cv=KFold(3), scoring=scoring).fit(X, y)
    # Theirs never takes the last feature.
    assert set(ours.selected_[:7]) == set(theirs.get_feature_names_out()) and ours.n_fits_ == 0


@pytest.mark.parametrize(
    "cv", [KFold(4), [([*range(k), *range(k + 1, 40)], [k]) for k in range(40)]]
)
def test_sums_equal_fits_with_weights_and_useless_columns(cv):
    X, y = problem(40, 8)
    X, weights = (
        X.assign(twin=2 * X["f7"], constant=0.1),
        np.random.default_rng(1).uniform(0, 3, 40),
    )
    a, b = (
        scv.ForwardSelection(model, cv=cv, exhaustive=True).fit(X, y, sample_weight=weights)
        for model in (LinearRegression(), Refitted())
    )
    np.testing.assert_allclose(a.scores_, b.scores_)
    np.testing.assert_allclose(a.predict(X), b.predict(X))


def test_trailing_candidates_drop_out():
    X, y = problem(300, 30)
    model = make_pipeline(StandardScaler(), KNeighborsRegressor(10))
    raced, whole = (
        scv.ForwardSelection(model, exhaustive=flag).fit(X, y) for flag in (False, True)
    )
    assert raced.selected_[:3] == whole.selected_[:3] == ["f7", "f2", "f5"]
    assert raced.scores_[:3] == pytest.approx(whole.scores_[:3])
    assert (
        raced.n_fits_ / (len(raced.selected_) + 1) <= whole.n_fits_ / (len(whole.selected_) + 1) / 3
    )


def test_evaluate_gives_it_the_outer_design_and_counts_its_choices():
    X, y = problem()
    rows, cv = frame(square(), y=y, **X), scv.BufferedSpatialCV(4, buffer_size=5)
    result = scv.evaluate(scv.ForwardSelection(Ridge()), rows, "y", cv=cv)
    chosen = []
    for fold, (train, test) in enumerate(result.folds):
        part = rows.drop(columns="y").iloc[train]
        alone = scv.ForwardSelection(Ridge(), cv=cv).fit(part, y[train])
        predicted = result.predictions.query(f"fold == {fold}")["predicted"]
        np.testing.assert_allclose(predicted, alone.predict(rows.iloc[test]))
        chosen += alone.selected_
    assert result.selection_frequency.to_dict() == {name: chosen.count(name) / 4 for name in X}
    assert "Selected, by share of folds: f2 100%, f5 100%, f7 100%" in repr(result)
    assert len(result.refit().plot().axes[0].lines[0].get_xdata()) == len(result.refit().scores_)


def test_a_classifier_behind_a_scaler_with_weights_and_its_own_design():
    X, y = problem(p=8)
    plot = np.arange(200) // 5  # the rows of a plot lie together, so blocks do not cut it
    rows = frame(square()[plot], y=y > np.median(y), w=1 + np.arange(200) % 3, plot=plot, **X)
    search = scv.ForwardSelection(LogisticRegression(), cv=scv.GroupKFold(3), scoring="log_loss")
    options = {"cv": scv.SpatialBlockCV(3), "groups": "plot", "sample_weight": "w"}
    result = scv.evaluate(make_pipeline(StandardScaler(), search), rows, "y", **options)
    assert result.selection_frequency["f7"] == 1 and result.pooled["roc_auc"] > 0.9


def test_arrays_and_bad_settings():
    X, y = problem()
    search = scv.ForwardSelection(Ridge(), min_features=6).fit(X.to_numpy(), y)
    assert search.selected_[:3] == [7, 2, 5] and len(search.scores_) == len(search.selected_) - 5
    np.testing.assert_array_equal(search.transform(X.to_numpy()), X.iloc[:, search.selected_])
    with pytest.raises(ValueError, match="only 12 features"):
        scv.ForwardSelection(Ridge(), min_features=13).fit(X, y)
    with pytest.raises(ValueError, match="one metric"):
        scv.ForwardSelection(Ridge(), scoring=["rmse", "mae"]).fit(X, y)
    with pytest.raises(RuntimeError, match="Pass ForwardSelection's cv="):
        scv.evaluate(scv.ForwardSelection(Ridge()), X, y, cv=list(KFold().split(X)))


def test_features_whose_scales_differ_a_millionfold_are_scored_as_real_fits_are():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"people": rng.uniform(0, 5e6, 200), "ndvi": rng.random(200)})
    y = X["people"] / 1e6 + 8 * X["ndvi"] + rng.normal(0, 0.1, 200)
    search = scv.ForwardSelection(LinearRegression(), cv=KFold(4), min_features=2).fit(X, y)
    real = cross_val_score(
        LinearRegression(), X[search.selected_], y, cv=4, scoring="neg_root_mean_squared_error"
    )
    assert search.scores_[-1] == pytest.approx(-real.mean())


def test_sums_equal_fits_behind_a_weighted_scaler():
    class Unknown(Ridge):
        pass

    (X, y), weights = problem(60, 8), np.random.default_rng(1).exponential(size=60)
    a, b = (
        scv.ForwardSelection(make_pipeline(StandardScaler(), model), exhaustive=True).fit(
            X, y, sample_weight=weights
        )
        for model in (Ridge(20), Unknown(20))
    )
    assert a.n_fits_ == 0 and a.scores_ == pytest.approx(b.scores_)


def test_alone_it_uses_a_column_that_has_the_name_of_y():
    X = pd.DataFrame({"no2": np.sin(np.arange(200) / 9), "noise": square()[:, 0]})
    search = scv.ForwardSelection(Ridge()).fit(X[:-1], X["no2"].shift(-1)[:-1])
    assert search.selected_[0] == "no2" and search.n_features_in_ == 2


def test_it_names_its_output():
    X, y = problem()
    search = scv.ForwardSelection(Ridge()).set_output(transform="pandas").fit(X.to_numpy(), y)
    assert list(search.transform(X.to_numpy()))[:3] == ["x7", "x2", "x5"]
    assert search.fit(X, y).get_feature_names_out().tolist() == search.selected_


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        scv.ForwardSelection(LinearRegression()),
        scv.ForwardSelection(GaussianNB(), cv=2),
        scv.SpatialLag(coordinates=(0, 1)),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(model):
    checks = check_estimator(model, on_fail=None)
    assert len(checks) > 40 and [c["check_name"] for c in checks if c["status"] == "failed"] == []
