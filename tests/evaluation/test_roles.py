"""Which columns reach the model, from every kind of frame."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import spatialcv as scv
from tests.designs import panel
from tests.helpers import as_lists, square

RNG = np.random.default_rng(0)
SOIL = pd.DataFrame({"As": RNG.lognormal(2, 0.5, 200), "depth": RNG.normal(size=200)})
ROWS = pd.DataFrame(panel().drop(columns=["geometry", "end"])).reset_index(drop=True)
CV = scv.KFold(4, shuffle=True)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LogisticRegression(), np.where(SOIL["As"] > 10, 1, 0)),
        (Ridge(), np.where(SOIL["As"] > 10, 1, 0)),
        (Ridge(), (SOIL["As"].to_numpy() - 8) ** 2),
        (Ridge(), SOIL["As"].rename("arsenic")),
    ],
)
def test_a_default_feature_that_determines_the_target_is_refused(model, y):
    with pytest.raises(ValueError, match=r"'As' alone determines.*features="):
        scv.evaluate(model, SOIL, y, cv=CV)
    with pytest.raises(ValueError, match="'As' alone determines"):
        scv.compare(model, SOIL, y, {"a": CV})
    printed = repr(scv.evaluate(model, SOIL, y, cv=CV, features=["As", "depth"]))
    assert "Audit: FAILED" in printed and "FAILED target_leakage: The feature 'As'" in printed


def test_a_copy_of_the_target_fails_the_audit():
    y = RNG.normal(size=200)
    for cv in (CV, scv.StratifiedKFold().make_folds(SOIL.assign(leak=y), y)):
        check = scv.audit(cv, SOIL.assign(leak=y), y).checks["target_leakage"]
        assert (check.status, "'leak'" in check.message) == ("FAILED", True)


@pytest.mark.parametrize("role", ["sample_weight", "score_weight", "timestamps", "groups"])
def test_equal_values_do_not_remove_a_predictor(role):
    y = SOIL["As"].to_numpy() + RNG.normal(size=200)
    result = scv.evaluate(Ridge(), SOIL, y, cv=CV, **{role: SOIL["As"].to_numpy()})
    assert result.features == ["As", "depth"] and result.estimate["r2"] > 0.9


def test_a_splitter_and_its_folds_give_the_same_features():
    rows = SOIL.assign(x=square()[:, 0], y=square()[:, 1], other=RNG.normal(size=200))
    named, bare = scv.SpatialBlockCV(coordinates=["x", "y"]), scv.SpatialBlockCV()
    used = scv.evaluate(Ridge(), rows, "other", cv=named, sample_weight="As").folds
    for cv, given in (
        (named, None),
        (named.make_folds(rows), None),
        (used, None),
        (bare, ["x", "y"]),
        (bare.make_folds(rows, coordinates=square()), ["x", "y"]),
    ):
        assert scv.evaluate(Ridge(), rows, "depth", cv=cv, coordinates=given).features == [
            "As",
            "other",
        ]


def as_polars(table):
    return pytest.importorskip("polars").from_pandas(table.astype({"date": "date32[pyarrow]"}))


def as_arrow(table):
    return pytest.importorskip("pyarrow").table(table)


def arrow_backed(table):
    string = pd.ArrowDtype(pytest.importorskip("pyarrow").string())
    kinds = {"date": "date32[pyarrow]", "site": string, "value": "float64[pyarrow]"}
    return table.astype(kinds).assign(note=pd.array(["a"] * len(table), string))


def indexed(table):
    return table.set_index(["site", "date"])


@pytest.mark.parametrize("convert", [as_polars, as_arrow, arrow_backed, indexed])
def test_other_frames_give_what_pandas_gives(convert):
    cv = scv.SpaceTimeCV(
        scv.GroupKFold(2, groups="site"), scv.TimeSeriesSplit(2, timestamps="date")
    )
    rows, features = convert(ROWS), ["label", "region", "episode"]
    expected = scv.evaluate(Ridge(), ROWS, "value", cv=cv)
    for y, design in (("value", cv), (rows["value"], cv.make_folds(rows))):
        named = features if convert is arrow_backed else None
        result = scv.evaluate(Ridge(), rows, y, cv=design, features=named)
        assert result.features == features and as_lists(result.folds) == as_lists(expected.folds)
        assert result.estimate == pytest.approx(expected.estimate)
        assert result.audit.summary().equals(expected.audit.summary())
    with pytest.raises(ValueError, match="reordered"):
        cv.make_folds(rows).split(convert(ROWS[::-1]))
    assert scv.audit(cv, rows, "value").checks["group_leakage"].status == "PASSED"


def test_the_model_gets_the_users_kind_of_frame():
    class Witness(Ridge):
        def fit(self, X, y):
            assert type(X).__module__.startswith("polars")
            return super().fit(X, y)

    rows = as_polars(ROWS)
    assert scv.evaluate(Witness(), rows, "value", features=["label"], cv=CV).features == ["label"]
    with pytest.raises(ValueError, match="collect"):
        scv.evaluate(Ridge(), rows.lazy(), "value", cv=CV)


def test_the_table_carries_each_predictions_metadata():
    rows = panel().assign(weight=np.arange(320.0))
    cv = scv.SpatialBlockCV(3, n_repeats=2)
    known = {"groups": "site", "timestamps": "date", "score_weight": "weight"}
    table = scv.evaluate(Ridge(), rows, "label", features=["value"], cv=cv, **known).predictions
    own = rows.iloc[table["row"]]
    assert table["repeat"].tolist() == [0] * 320 + [1] * 320 == (table["fold"] // 3).tolist()
    for ours, theirs in (("group", "site"), ("time", "date"), ("weight", "weight")):
        assert table[ours].tolist() == own[theirs].tolist()
