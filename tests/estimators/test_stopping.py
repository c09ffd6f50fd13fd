"""Early stopping on rows that are held out by design, with the real boosters."""

import pickle

import numpy as np
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import spatialcv as scv
from tests.helpers import frame

FEATURES, MOST = ["a", "east", "north"], 80
CAT = {"verbose": False, "allow_writing_files": False, "thread_count": 1, "depth": 3}
REGRESSORS = {
    "n_estimators": LGBMRegressor(n_estimators=MOST, verbose=-1, n_jobs=1, learning_rate=0.3),
    "num_iterations": LGBMRegressor(num_iterations=MOST, verbose=-1, early_stopping_rounds=MOST),
    "xgboost": XGBRegressor(n_estimators=MOST, early_stopping_rounds=MOST, n_jobs=1),
    "iterations": CatBoostRegressor(MOST, learning_rate=0.5, **CAT),
    "max_iter": HistGradientBoostingRegressor(
        max_iter=MOST, learning_rate=0.3, n_iter_no_change=MOST
    ),
}


def plots(n=240):
    rng = np.random.default_rng(0)
    (east, north), a = 1e4 * rng.random((2, n)), rng.normal(size=n)
    y = a + np.sin(east / 1e3) + rng.normal(size=n)
    places = 4e5 + np.column_stack([east, north])
    return frame(places, 32633, a=a, east=east, north=north, y=y, weight=rng.uniform(0.1, 3, n))


def by_round(model, X):
    if isinstance(model, LGBMRegressor):
        return [model.predict(X, num_iteration=k + 1) for k in range(MOST)]
    if isinstance(model, XGBRegressor):
        return [model.predict(X, iteration_range=(0, k + 1)) for k in range(MOST)]
    return list(model.staged_predict(X))


def unstopped(model, name, rounds):
    settings = {"xgboost": {"n_estimators": rounds}}.get(name, {name: rounds})
    if "early_stopping_rounds" in model.get_params():
        settings["early_stopping_rounds"] = None
    return clone(model).set_params(**settings)


@pytest.mark.filterwarnings("ignore:Found `num_iterations`")
@pytest.mark.parametrize("name", REGRESSORS)
def test_it_finds_the_best_round_and_refits_on_all_rows(name):
    rows, booster = plots(), REGRESSORS[name]
    X, y, weight = rows[FEATURES], rows["y"], rows["weight"]
    model = scv.EarlyStopping(booster).fit(rows[[*FEATURES, "geometry"]], y, sample_weight=weight)

    train, test = scv.SpatialBlockCV().make_folds(rows)[-1]
    whole = unstopped(booster, name, MOST).fit(X.iloc[train], y[train], sample_weight=weight[train])
    losses = [weight[test] @ (y[test] - given) ** 2 for given in by_round(whole, X.iloc[test])]
    assert 1 < model.n_rounds_ == np.argmin(losses) + 1 < MOST
    refitted = unstopped(booster, name, model.n_rounds_).fit(X, y, sample_weight=weight)
    assert pickle.loads(pickle.dumps(model)).predict(rows) == pytest.approx(refitted.predict(X))


@pytest.mark.parametrize(
    "booster",
    [
        LGBMClassifier(verbose=-1, n_jobs=1),
        XGBClassifier(n_jobs=1),
        CatBoostClassifier(60, **CAT),
        HistGradientBoostingClassifier(),
    ],
    ids=lambda booster: type(booster).__name__,
)
def test_classifiers_and_surveys(booster):
    rows = plots().eval("high = y > 0\nn = 10")
    rows["ill"] = np.random.default_rng(0).binomial(10, 1 / (1 + np.exp(-rows["a"])))
    model, study = scv.EarlyStopping(booster), {"features": FEATURES, "cv": scv.SpatialBlockCV(3)}
    if not isinstance(booster, XGBClassifier):  # which takes no text
        rows["high"] = np.where(rows["high"], "high", "low")
    assert scv.evaluate(model, rows, "high", **study).estimate["roc_auc"] > 0.6
    surveys = scv.evaluate(model, rows, "ill", trials="n", **study)
    assert surveys.versus(metric="binomial_deviance")["lead"].item() > 0


class Watched(HistGradientBoostingRegressor):
    seen = ()

    def fit(self, X, y, sample_weight=None, *, X_val=None, y_val=None, sample_weight_val=None):
        if X_val is not None:
            Watched.seen += ((X, y, X_val),)
        return super().fit(X, y, sample_weight, X_val=X_val, y_val=y_val)


@pytest.mark.parametrize(
    "cv", [scv.BufferedSpatialCV(3, buffer_size="600 m"), scv.BufferedLeaveOneOut("600 m")]
)
@pytest.mark.parametrize("inside", [True, False])
def test_validation_rows_keep_the_buffer_and_feed_no_lag(cv, inside):
    Watched.seen, rows = (), plots(40 if isinstance(cv, scv.BufferedLeaveOneOut) else 200)
    model = make_pipeline(scv.SpatialLag(), scv.EarlyStopping(Watched(max_iter=2)))
    if inside:
        model = scv.EarlyStopping(make_pipeline(scv.SpatialLag(), Watched(max_iter=2)))
    result = scv.evaluate(model, rows, "y", features=FEATURES, cv=cv)
    assert len(Watched.seen) == len(result.folds)
    for (train, _), (X, y, held_out) in list(zip(result.folds, Watched.seen, strict=True))[:3]:
        assert {*X["a"], *held_out["a"]} <= set(rows["a"].iloc[train])
        assert len(held_out) >= 0.15 * len(train)
        assert cdist(X[FEATURES[1:]], held_out[FEATURES[1:]]).min() > 600
        lag = scv.SpatialLag(coordinates=FEATURES[1:], crs=32633)
        for given, expected in (
            (X, lag.fit_transform(X[FEATURES], y)),
            (held_out, lag.transform(held_out[FEATURES])),
        ):
            assert given["spatial_lag"].to_numpy() == pytest.approx(expected["spatial_lag"])


def test_in_time_it_validates_on_the_latest_rows():
    Watched.seen, rows = (), plots().assign(day=range(240))
    model = make_pipeline(StandardScaler(), scv.EarlyStopping(Watched(max_iter=2)))
    scv.evaluate(model, rows, "y", features=["day"], timestamps="day", cv=scv.TimeSeriesSplit(8))
    assert all(X.max() < held_out.min() for X, _, held_out in Watched.seen)
    assert [X.mean() for X, _, _ in Watched.seen] == pytest.approx([0] * 8)


def test_a_booster_that_would_stop_unaided_is_told_of_it():
    rows, study = plots(), {"features": FEATURES, "cv": scv.SpatialBlockCV(3)}
    for booster in (REGRESSORS["xgboost"], LGBMRegressor(early_stopping_round=5)):
        with pytest.raises(ValueError, match=r"Wrap it in spatialcv\.EarlyStopping"):
            scv.evaluate(make_pipeline(StandardScaler(), booster), rows, "y", **study)
    for booster in (
        CatBoostRegressor(5, early_stopping_rounds=2, **CAT),
        HistGradientBoostingRegressor(max_iter=5, early_stopping=True),
    ):
        with pytest.warns(UserWarning, match=r"Wrap it in spatialcv\.EarlyStopping") as caught:
            scv.evaluate(booster, rows, "y", **study)
        assert caught[0].filename == __file__


def test_catboost_s_categories():
    rows, cv = plots().assign(kind=["a", "b"] * 120), scv.SpatialBlockCV(2)
    model = scv.EarlyStopping(CatBoostRegressor(9, cat_features=("kind",), **CAT))
    assert scv.evaluate(model, rows, "y", features=["a", "kind"], cv=cv).estimate["r2"] > 0
    with pytest.raises(ValueError, match="give a tuple"):
        scv.evaluate(CatBoostRegressor(cat_features=["kind"]), rows, "y", cv=cv)


def test_what_would_leak_or_is_no_booster_is_refused():
    rows = plots()
    behind = make_pipeline(scv.SpatialLag(), scv.EarlyStopping(HistGradientBoostingRegressor()))
    with pytest.raises(ValueError, match="in their own spatial lag"):
        behind.fit(rows[[*FEATURES, "geometry"]], rows["y"])
    search = GridSearchCV(behind, {"spatiallag__power": [1]})
    with pytest.raises(ValueError, match="in their own spatial lag"):
        scv.evaluate(search, rows, "y", features=FEATURES, cv=scv.SpatialBlockCV())
    with pytest.raises(ValueError, match=r"takes a booster.*got Ridge"):
        scv.EarlyStopping(Ridge()).fit(rows[FEATURES], rows["y"])
