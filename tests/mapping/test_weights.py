"""The area's weights belong to the rows, the folds and the area."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import spatialcv as scv
from spatialcv.mapping import area
from spatialcv.uncertainty.balancing import entropy_balance
from tests.helpers import DATA, frame, square

RNG = np.random.default_rng(0)
CELLS = frame(square(6000, side=1e5) + np.array([4e5, 5e6]), a=RNG.uniform(0, 3, 6000))
CELLS["b"], NOISE = RNG.uniform(0, 1, 6000), RNG.normal(size=6000)
CV = scv.KFold(shuffle=True)


def sited(cells, weights, n=500):
    return cells.iloc[RNG.choice(len(cells), n, replace=False, p=weights / weights.sum())]


def evaluated(model, rows, cells=CELLS, **options):
    options = {"features": ["a", "b"], "cv": CV, "prediction_area": cells} | options
    return scv.evaluate(model, rows, "y", **options)


def test_models_of_no2_share_one_set_of_weights_found_once(monkeypatch):
    raster, calls = DATA / "germany_covariates.tif", []
    stations = scv.add_covariates(scv.read_samples(DATA / "no2_germany_rural.csv"), raster)
    models = {
        "constant": DummyRegressor(),
        "linear": LinearRegression(),
        "neighbours": KNeighborsRegressor(),
        "lagged": make_pipeline(scv.SpatialLag(), Ridge()),
    }
    options = {"features": ["population_3km", "population_30km", "elevation"]}
    options |= {"cv": scv.SpatialBlockCV(5), "prediction_area": raster}
    weigh = area.area_weights
    monkeypatch.setattr(area, "area_weights", lambda *given: calls.append(1) or weigh(*given))
    found = scv.compare(models, stations, "NO2", **options)
    table = found.table
    assert table["baseline_rmse"].nunique() == len(calls) == 1
    assert table["rmse"].idxmax() == "constant"
    assert table["rmse"]["constant"] == pytest.approx(table["baseline_rmse"].iloc[0])
    alone = scv.evaluate(Ridge(), stations, "NO2", **options).predictions["area_weight"]
    for result in found.results.values():
        np.testing.assert_array_equal(result.predictions["area_weight"], alone)


def test_a_reviewer_can_reproduce_the_estimate_and_its_interval():
    cells = CELLS.assign(y=4 * CELLS["a"] + np.exp(CELLS["a"] / 2) * NOISE)
    rows = sited(cells, np.exp(cells["a"])).assign(team=np.arange(500) % 25, w=RNG.random(500))
    options = {"groups": "team", "score_weight": "w", "scoring": ["bias", "rmse"]}
    result = evaluated(DummyRegressor(strategy="constant", constant=1), rows, **options)
    lines = result.predictions
    weight = lines["weight"] * lines["area_weight"]
    assert result.estimate["rmse"] ** 2 == pytest.approx(
        np.average(lines["residual"] ** 2, weights=weight)
    )
    assert result.pooled["bias"] == pytest.approx(
        -np.average(lines["residual"], weights=rows["w"].iloc[lines["row"]])
    )
    without = [
        np.average(lines["residual"], weights=weight * (lines["group"] != k)) for k in range(25)
    ]
    margin = stats.t.ppf(0.975, 24) * np.sqrt(24 * np.var(without))
    assert np.ptp(result.intervals.loc["bias"][:2].tolist()) == pytest.approx(2 * margin)


def test_the_verdict_is_against_the_baseline_under_the_same_weights():
    """The model is far ahead where the monitors are, and behind over the area."""

    class Guess(DummyRegressor):
        def predict(self, X):
            return np.where(X["a"] > 2, 30.0, 0) + np.where(X["a"] > 2, 0, 40.0)

    cells = CELLS.assign(y=np.where(CELLS["a"] > 2, 30, 0) + NOISE)
    rows = sited(cells, np.where(cells["a"] > 2, 9.0, 1))
    result = evaluated(Guess(), rows, cells[cells["a"] < 2.6], scoring="mae")
    lines, paired = result.predictions, result.versus().loc["mae"]
    means = np.array([rows["y"].iloc[train].mean() for train, _ in result.folds])
    theirs = (lines["observed"] - means[lines["fold"]]).abs()
    gaps, weight = lines["residual"].abs() - theirs, lines["area_weight"]
    difference = np.average(gaps, weights=weight)
    error = np.linalg.norm(weight * (gaps - difference)) / weight.sum()
    assert gaps.mean() < 0 < difference == pytest.approx(paired["difference"])
    assert paired["high"] - paired["low"] == pytest.approx(2 * 1.98 * error, rel=0.2)
    assert "does not beat the baseline" in repr(result)


@pytest.mark.parametrize("sign", ["level", "noise", "curve"])
def test_each_kind_of_hard_place_is_weighted_to_its_share(sign):
    a, b = CELLS["a"], CELLS["b"]
    surface, noise, chance = {
        "level": (9 * a, 0.1, np.exp(a)),
        "noise": (0, 0.2 + 3 * (b > 0.7), 1 + 5.0 * (b > 0.7)),
        "curve": (9 * np.abs(a - 1.5), 0.1, 0.2 + np.abs(a - 1.5) ** 2),
    }[sign]
    cells = CELLS.assign(y=surface + noise * NOISE)
    result = evaluated(DummyRegressor(), sited(cells, chance))
    truth = np.sqrt(np.mean((cells["y"] - result.refit().constant_[0, 0]) ** 2))
    assert abs(result.estimate["rmse"] - truth) < 0.4 * abs(result.pooled["rmse"] - truth)


def test_the_spread_of_the_forest_and_the_linear_model_both_count():
    """Two halves have the same values. A line fits one of them, and the samples favour that."""
    a, is_bent = CELLS["a"], CELLS["b"] > 0.5
    cells = CELLS.assign(y=np.where(is_bent, 3 - a, a) + 0.05 * NOISE)
    result = evaluated(LinearRegression(), sited(cells, np.where(is_bent, 1.0, 5)))
    truth = np.sqrt(np.mean((cells["y"] - result.refit().predict(cells[["a", "b"]])) ** 2))
    assert abs(result.estimate["rmse"] - truth) < 0.3 * abs(result.pooled["rmse"] - truth)


def test_the_share_inside_counts_what_cannot_be_predicted():
    rows = CELLS[:300].assign(y=NOISE[:300])
    cells = CELLS[:300].assign(b=np.where(np.arange(300) % 4, rows["b"], np.nan))
    found = evaluated(Ridge(), rows, cells).area  # the other cells are the very rows
    assert (found.left_out, found.share_inside) == pytest.approx((0.25, 0.75))


def test_the_signs_that_are_balanced_are_those_of_the_manual():
    """Each from scikit-learn's own estimators, with the second forest's seed."""
    rows = CELLS[:200].assign(people=RNG.lognormal(5, 1, 200))
    rows["y"] = RNG.poisson(rows["people"] * (0.1 + rows["a"] * rows["b"]))
    cells = CELLS[200:700].assign(people=RNG.lognormal(5.3, 1, 500))
    result = evaluated(Ridge(), rows, cells, exposure="people")
    scaled = [
        (t[["a", "b"]] - rows[["a", "b"]].mean()) / rows[["a", "b"]].std() for t in (rows, cells)
    ]
    (X, new), rate = (t.to_numpy() for t in scaled), (rows["y"] / rows["people"]).to_numpy()

    def signs(train, points, people):
        forest = ExtraTreesRegressor(40, min_samples_leaf=2, max_features=0.5, random_state=9)
        forest.fit(X[train], rate[train], rows["people"].iloc[train])
        trees = np.array([tree.predict(points) for tree in forest.estimators_])
        near = rate[train][cdist(points, X[train]).argsort(axis=1)[:, :5]]
        rivals = np.array([near.mean(axis=1), Ridge(3).fit(X[train], rate[train]).predict(points)])
        doubts = trees.std(axis=0), near.std(axis=1), *abs(rivals - trees.mean(axis=0))
        return np.array([trees.mean(axis=0), *doubts]) * people.to_numpy()

    tested = np.hstack([signs(a, X[b], rows["people"].iloc[b]) for a, b in result.folds])
    wanted = signs(np.arange(200), new, cells["people"])

    def terms(values):
        rank = stats.percentileofscore(tested[0], values[0], "mean") / 50 - 1
        return np.array([rank, rank**2, rank**3, *values[1:]]).T

    expected = entropy_balance(terms(tested), terms(wanted))
    np.testing.assert_allclose(result.predictions["area_weight"], expected, rtol=0.01)
