"""The model of the error against a landscape whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import spatialcv as scv
from tests.helpers import frame, square

RNG = np.random.default_rng(0)
CELLS = frame(
    square(8000, side=1e5) + np.array([4e5, 5e6]),
    a=RNG.uniform(0, 3, 8000),
    b=RNG.normal(size=8000),
)
NOISE = 0.3 * np.exp(CELLS["a"].to_numpy() / 1.5)  # errors grow with the level
CELLS["level"] = 4 * CELLS["a"] + CELLS["b"] + NOISE * RNG.normal(size=8000)
CELLS["high"] = RNG.random(8000) < 1 / (1 + np.exp(5 - 2 * CELLS["a"]))
# As monitors are sited: mostly where the values are high.
SITED = CELLS.sample(800, weights=np.exp(CELLS["a"]), replace=True, random_state=0).drop_duplicates(
    "a"
)
AREA, FEATURES, CV = CELLS[["a", "b", "geometry"]], ["a", "b"], scv.KFold(shuffle=True)


def evaluated(model=None, y="level", rows=SITED, **options):
    return scv.evaluate(model or Ridge(), rows, y, **{"features": FEATURES, "cv": CV} | options)


@pytest.fixture(scope="module")
def result():
    return evaluated(prediction_area=AREA, scoring=["rmse", "mae", "r2", "neg_mean_absolute_error"])


def test_the_estimate_is_for_the_area(result):
    mapped = result.refit().predict(CELLS[FEATURES])
    truths = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    for name, score in truths.items():
        truth, (low, high, _) = score(CELLS["level"], mapped), result.intervals.loc[name]
        assert abs(result.estimate[name] - truth) < 0.3 * abs(result.pooled[name] - truth)
        assert low < truth < high
    assert result.estimate["neg_mean_absolute_error"] == pytest.approx(-result.estimate["mae"])
    assert result.pooled["rmse"] == evaluated().pooled["rmse"]
    baseline = np.sqrt(np.mean((CELLS["level"] - SITED["level"].mean()) ** 2))
    assert result.baseline["rmse"] == pytest.approx(baseline, rel=0.1)
    change = result.estimate["rmse"] / result.pooled["rmse"] - 1
    assert f"({change:+.0%})" in repr(result) and "mostly beyond" not in repr(result)


def test_a_classifiers_losses_are_for_the_area():
    result = evaluated(LogisticRegression(), "high", prediction_area=AREA)
    truth = metrics.log_loss(CELLS["high"], result.refit().predict_proba(CELLS[FEATURES]))
    assert abs(result.estimate["log_loss"] - truth) < 0.4 * abs(result.pooled["log_loss"] - truth)


def test_the_areas_target_is_never_read_and_the_splitters_area_serves(result):
    lying = evaluated(prediction_area=CELLS.assign(level=-1.0))
    assert lying.estimate["rmse"] == result.estimate["rmse"]
    cv = scv.KNNDM(prediction_area=AREA)
    own, given = evaluated(cv=cv), evaluated(cv=list(cv.split(SITED)), prediction_area=AREA)
    assert own.estimate == given.estimate != own.pooled


def test_a_plain_table_serves_as_the_area(result):
    rows, area = (
        pd.DataFrame(t.drop(columns="geometry")).join(t.get_coordinates()) for t in (SITED, AREA)
    )
    plain = evaluated(rows=rows, prediction_area=area, coordinates=["x", "y"], crs=32633)
    assert plain.estimate["rmse"] == pytest.approx(result.estimate["rmse"])


def test_an_area_without_the_features_says_so():
    for area in (AREA.drop(columns="b"), shapely.box(*AREA.total_bounds)):
        result = evaluated(prediction_area=area)
        assert result.estimate == result.pooled
        assert "because the area lacks the feature" in " ".join(repr(result).split())


def test_an_area_beyond_the_samples_says_so():
    result = evaluated(prediction_area=AREA.assign(b=AREA["b"] + 9))
    assert "lies mostly beyond" in repr(result) and np.isfinite(result.intervals["high"]).all()


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_the_easy_and_the_hard_places_alike(result, level):
    mapped = result.predict(CELLS, level)
    covered = CELLS["level"].between(mapped["low"], mapped["high"])
    assert covered.mean() == pytest.approx(level, abs=0.04)
    np.testing.assert_allclose(covered.groupby(CELLS["a"] // 1).mean(), level, atol=0.08)
    assert np.median(np.abs(mapped["expected_error"] / NOISE - 1)) < 0.15


def test_the_frame_is_like_the_new_rows(result):
    new = CELLS[:500].set_axis(np.arange(500)[::-1] // 2).to_crs(4326)
    new = new.assign(b=np.r_[np.nan, 40, new["b"].iloc[2:]])
    mapped = result.predict(new)
    assert mapped.index.equals(new.index) and mapped.geometry.equals(new.geometry)
    assert mapped.iloc[0, :5].isna().all() and mapped["inside"].tolist()[:2] == [False, False]
    np.testing.assert_allclose(
        mapped["predicted"].iloc[1:], result.refit().predict(new[FEATURES].iloc[1:])
    )
    area = scv.area_of_applicability(SITED, new, cv=result.folds, features=FEATURES)
    np.testing.assert_allclose(mapped["dissimilarity"], area.dissimilarity, atol=1e-4)
    assert mapped["inside"].tolist() == area.inside.tolist()
    with pytest.raises(ValueError, match="lack the feature 'b'"):
        result.predict(new[["a"]])
    for level in (90, 0, 0.9999):
        with pytest.raises(ValueError, match="level must be"):
            result.predict(new, level)


def test_arrays_and_polars(result):
    polars, new = pytest.importorskip("polars"), pd.DataFrame(CELLS[FEATURES][:20])
    expected = result.predict(new)
    arrays = scv.evaluate(Ridge(), SITED[FEATURES].to_numpy(), SITED["level"].to_numpy(), cv=CV)
    pd.testing.assert_frame_equal(arrays.predict(new.to_numpy()), expected)
    rows = polars.from_pandas(pd.DataFrame(SITED[[*FEATURES, "level"]]))
    pd.testing.assert_frame_equal(
        evaluated(rows=rows).predict(polars.from_pandas(new)).to_pandas(), expected
    )


def test_a_classifier_gets_probabilities_and_its_chance_of_being_wrong():
    names = np.array(["ok", "exceeds"])
    result = evaluated(LogisticRegression(), names[SITED["high"] * 1])
    mapped = result.predict(CELLS)
    np.testing.assert_allclose(
        mapped[["probability_exceeds", "probability_ok"]],
        result.refit().predict_proba(CELLS[FEATURES]),
    )
    wrong = mapped["predicted"] != names[CELLS["high"] * 1]
    assert mapped["expected_error"].max() <= 0.5
    thirds = CELLS["a"] // 1
    np.testing.assert_allclose(
        mapped["expected_error"].groupby(thirds).mean(), wrong.groupby(thirds).mean(), atol=0.06
    )


def test_text_gaps_and_coordinates_among_the_features():
    def described(rows):
        soil = np.where(rows["b"] > 0, "clay", "sand")
        return rows.assign(soil=soil, b=rows["b"].mask(rows["b"] > 1.5), east=rows.geometry.x)

    steps = (
        (OneHotEncoder(handle_unknown="ignore"), ["soil"]),
        (SimpleImputer(), ["a", "b", "east"]),
    )
    model = make_pipeline(make_column_transformer(*steps), Ridge())
    result = evaluated(model, rows=described(SITED), features=["a", "b", "soil", "east"])
    new = described(CELLS[:200]).assign(soil=lambda t: ["peat", *t["soil"][1:]])
    mapped = result.predict(new.drop(columns="east").to_crs(4326))
    np.testing.assert_allclose(mapped["predicted"], result.refit().predict(new), atol=1e-6)
    assert np.isinf(mapped["dissimilarity"][0]) and mapped["inside"].mean() > 0.8


@pytest.mark.parametrize(
    "cv", [scv.BufferedLeaveOneOut("3 km"), scv.TimeSeriesSplit(), scv.SpatialBlockCV(n_repeats=2)]
)
def test_the_profile_equals_brute_force(cv):
    rows = SITED[:120]
    result = evaluated(rows=rows, cv=cv, prediction_area=AREA)
    profile, lines, xy = (
        result.error_profile(),
        result.predictions,
        rows.get_coordinates().to_numpy(),
    )
    lines["distance"] = np.concatenate([cdist(xy[b], xy[a]).min(axis=1) for a, b in result.folds])
    for bin in profile.table.query("against != 'dissimilarity'").itertuples():
        inside = lines[bin.against].between(bin.low - 1e-9, bin.high + 1e-9)
        assert (bin.n, bin.error) == (
            inside.sum(),
            pytest.approx(np.sqrt((lines["residual"][inside] ** 2).mean())),
        )
    within = pd.Series(result.refit().predict(AREA[FEATURES])).between(
        *lines["predicted"].agg(["min", "max"])
    )
    assert profile.table.query("against == 'predicted'")["area_share"].sum() == pytest.approx(
        within.mean()
    )
    assert len(profile.plot().axes) == 3 and profile.plot()._repr_png_()


def test_too_few_rows_still_have_a_printout_and_a_report(tmp_path):
    result = evaluated(rows=SITED[:12], prediction_area=AREA)
    result.to_file(tmp_path / "a.html")
    assert "fewer than 20 rows" in " ".join(repr(result).split())
    with pytest.raises(ValueError, match=r"fewer than 20 rows.*refit"):
        result.predict(AREA)


def test_an_infinite_feature_is_not_predicted(result):
    new = CELLS[:3].assign(a=[1, np.inf, 2])
    assert result.predict(new)["predicted"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize("kind", [str, object, "category"])
def test_class_codes_may_be_text_in_training_and_numbers_later(kind):
    codes = (10 * (SITED["a"] // 1 + 1)).astype(int)
    trained = codes.astype(object) if kind is object else codes.astype(str).astype(kind)
    model = make_pipeline(OneHotEncoder(), Ridge(1e-9))
    result = evaluated(model, rows=SITED.assign(cover=trained), features=["cover"])
    found = result.predict(pd.DataFrame({"cover": [10.0, 30.0, np.nan]}))["predicted"]
    means = SITED["level"].groupby(codes).mean()
    np.testing.assert_allclose(found, [means[10], means[30], np.nan], rtol=1e-4)


def test_intervals_lean_to_where_the_model_is_wrong():
    rows = CELLS[:600].assign(level=lambda t: 6 * t["b"].clip(-1.5, 1.5) ** 2 + t["a"] / 9)
    new = pd.DataFrame({"a": 1.5, "b": [0, 1.4]})  # a line is far too high, and then too low
    mapped, truth = evaluated(rows=rows).predict(new), 6 * new["b"] ** 2 + 1.5 / 9
    assert truth.between(mapped["low"], mapped["high"]).all()
    assert (
        mapped["high"][0] - mapped["predicted"][0] < 0.5 > mapped["predicted"][1] - mapped["low"][1]
    )


def test_the_second_forest_predicts_counts_from_rates():
    """If it ignored exposure, it could not see that large districts are the hard ones."""
    rng = np.random.default_rng(0)
    cells = CELLS.assign(people=rng.lognormal(7, 1, 8000))
    cells["cases"] = rng.poisson(cells["people"] * 0.01 * np.exp(cells["a"] / 2))
    rows = cells.sample(600, weights=cells["people"].rank(), random_state=0, replace=True)
    rows = rows.drop_duplicates("a")
    result = evaluated(DummyRegressor(), "cases", rows, exposure="people", prediction_area=cells)
    mapped = result.predict(cells)
    truth = (cells["cases"] - mapped["predicted"]).abs().mean()
    assert abs(result.estimate["mae"] - truth) < 0.4 * abs(result.pooled["mae"] - truth)
    covered = cells["cases"].between(mapped["low"], mapped["high"])
    largest = cells["people"] > cells["people"].quantile(0.9)
    assert covered[largest].mean() > 0.75
    high_risk = largest & (cells["a"] > 2.5)
    assert (mapped["high"] > 1.5 * mapped["predicted"])[high_risk].mean() > 0.9
    assert covered[high_risk].mean() > 0.85
