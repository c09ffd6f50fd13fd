"""Permutation importance out of fold."""

import numpy as np
import pandas as pd
import polars
import pytest
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import spatialcv as scv
from tests.helpers import frame

FEATURES = ["weak", "strong", "noise"]


def plots(n=400, seed=0):
    rng = np.random.default_rng(seed)
    weak, strong, noise, error = rng.normal(size=(4, n))
    columns = {"weak": weak, "strong": strong, "noise": noise, "y": weak + 3 * strong + error}
    return frame(4e5 + 1e4 * rng.random((n, 2)), 32633, **columns)


def test_it_is_what_shuffling_costs_a_linear_model():
    rows = plots(2000)
    result = scv.evaluate(LinearRegression(), rows, "y", cv=scv.SpatialBlockCV(), scoring="mse")
    found = result.importance()
    assert list(found.index) == ["strong", "weak", "noise"]
    # Another row's value is off by the root of 2 standard deviations.
    assert found["importance"].tolist() == pytest.approx([18, 2, 0], rel=0.1, abs=0.01)
    assert (found["low"] <= [18, 2, 0]).all() and (found["high"] >= [18, 2, 0]).all()
    assert found["low"]["weak"] > 1
    labels = found.head(2).plot().axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["strong", "weak"]
    found.iloc[0] = 0
    assert result.importance().iloc[0, 0] > 10


def test_it_agrees_with_scikit_learn_under_random_folds():
    rows = plots().eval("y = y > 0")
    X, y, cv = rows[FEATURES].to_numpy(), rows["y"], scv.KFold(4, True)
    found = scv.evaluate(LogisticRegression(), X, y, cv=cv).importance().sort_index()
    expected = [
        permutation_importance(
            LogisticRegression().fit(X[a], y[a]), X[b], y[b], scoring="roc_auc", random_state=0
        ).importances_mean
        for a, b in cv.split(X)
    ]
    assert found["importance"].tolist() == pytest.approx(np.mean(expected, axis=0), abs=0.03)


class Exact(LinearRegression):
    def predict(self, X):
        return 3 * X["strong"] + X["weak"] * (X["strong"] < 0)


def test_it_takes_the_area_s_weights():
    rows, area = plots(1500), plots(2000, 1).query("strong > 0")
    rows["y"] = Exact().predict(rows)
    study = {"features": FEATURES, "cv": scv.KFold(4), "scoring": "mse", "prediction_area": area}
    result = scv.evaluate(Exact(), rows, "y", **study)
    harm = (rows["weak"].var() + (rows["weak"] - rows["weak"].mean()) ** 2) * (rows["strong"] < 0)
    expected = np.average(harm, weights=result.predictions["area_weight"])
    assert result.importance()["importance"]["weak"] == pytest.approx(expected, rel=0.15)
    assert expected < harm.mean() / 2


def test_frames_of_any_kind_leave_one_out_and_a_lag():
    rows = plots(40).assign(kind=["a", "b"] * 20)
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(scv.SpatialLag(), encode, LinearRegression())
    table, cv = pd.DataFrame(rows.drop(columns="geometry")), scv.BufferedLeaveOneOut("500 m")
    ours, theirs = (
        scv.evaluate(model, X, "y", coordinates=rows.geometry, cv=cv).importance()
        for X in (table, polars.from_pandas(table))
    )
    assert ours.index[0] == "strong" and ours["importance"].iloc[0] > 2
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy())


def test_what_cannot_be_shuffled_or_scored_is_refused():
    rows, cv = plots(), scv.SpatialBlockCV()
    by_fold = scv.evaluate(LinearRegression(), rows, "y", cv=cv, scoring=lambda m, X, y: 0.0)
    with pytest.raises(ValueError, match="for a whole fold"):
        by_fold.importance()
    lag = make_pipeline(scv.SpatialLag(), LinearRegression())
    with pytest.raises(ValueError, match="needs features"):
        scv.evaluate(lag, rows, "y", features=[], cv=cv).importance()
