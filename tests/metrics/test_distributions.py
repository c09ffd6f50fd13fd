"""A model's own distribution, scored against scoringrules."""

import numpy as np
import pytest
import scoringrules
from quantile_forest import RandomForestQuantileRegressor
from scipy import stats
from sklearn.compose import TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialcv as scv
from tests.helpers import DATA

OWN, FEATURES = ["crps", "coverage", "interval_score"], ["dist", "x", "y"]
LEVELS = np.arange(1, 100, 2) / 100


@pytest.fixture(scope="module")
def soil():
    rows = scv.read_samples(DATA / "meuse.gpkg", layer="samples")
    return rows.assign(log_zinc=np.log(rows["zinc"]))


def scored(model, soil, y="log_zinc", **options):
    options = {"features": FEATURES, "cv": scv.SpatialBlockCV(4), "scoring": OWN} | options
    return scv.evaluate(model, soil, y, **options)


def by_hand(result, soil, ask, y="log_zinc"):
    """What ``ask(training rows, test features)`` gives, and the targets, fold after fold."""
    parts = [ask(soil.iloc[train], soil[FEATURES].iloc[test]) for train, test in result.folds]
    return np.concatenate(parts), soil[y].to_numpy()[result.predictions["row"]]


def assert_interval_scores(scores, observed, low, high):
    assert scores["coverage"] == pytest.approx(np.mean((low <= observed) & (observed <= high)))
    expected = scoringrules.interval_score(observed, low, high, 0.1).mean()
    assert scores["interval_score"] == pytest.approx(expected)


def test_a_normal_distribution(soil):
    model = make_pipeline(StandardScaler(), BayesianRidge())
    result = scored(model, soil)

    def ask(known, X):
        return np.transpose(model.fit(known[FEATURES], known.log_zinc).predict(X, return_std=True))

    given, observed = by_hand(result, soil, ask)
    expected = scoringrules.crps_normal(observed, *given.T).mean()
    assert result.pooled["crps"] == pytest.approx(expected)
    low, high = stats.norm.interval(0.9, *given.T)
    assert_interval_scores(result.pooled, observed, low, high)
    assert result.predictions["model_low"].to_numpy() == pytest.approx(low)
    for name, (low, high, _) in result.intervals.iterrows():
        assert low < result.estimate[name] < high


def test_quantiles_and_the_baseline_s(soil):
    model = RandomForestQuantileRegressor(10, random_state=0)
    result = scored(model, soil)

    def forest(known, X):
        return model.fit(known[FEATURES], known.log_zinc).predict(X, quantiles=LEVELS.tolist())

    def climate(known, X):
        return np.tile(np.quantile(known.log_zinc, LEVELS, method="inverted_cdf"), (len(X), 1))

    for ask, scores in ((forest, result.pooled), (climate, result.baseline)):
        given, observed = by_hand(result, soil, ask)
        expected = scoringrules.crps_quantile(observed, given, LEVELS).mean()
        assert scores["crps"] == pytest.approx(expected)
        assert_interval_scores(scores, observed, given[:, 2], given[:, -3])


def test_a_logged_target_has_a_lognormal_distribution(soil):
    inner = make_pipeline(StandardScaler(), BayesianRidge())
    result = scored(
        TransformedTargetRegressor(inner, func=np.log, inverse_func=np.exp), soil, "zinc"
    )

    def ask(known, X):
        return np.transpose(inner.fit(known[FEATURES], known.log_zinc).predict(X, return_std=True))

    given, observed = by_hand(result, soil, ask, "zinc")
    expected = scoringrules.crps_lognormal(observed, *given.T).mean()
    assert result.pooled["crps"] == pytest.approx(expected, rel=0.005)


def test_it_is_found_within_searches_and_selections_and_scales_with_exposure(soil):
    plain = scored(BayesianRidge(), soil).pooled
    assert scored(GridSearchCV(BayesianRidge(), {"tol": [1e-3]}), soil).pooled == plain
    chosen = scv.ForwardSelection(BayesianRidge(), min_features=3, scoring="crps")
    assert scored(chosen, soil).pooled == pytest.approx(plain)
    doubled = soil.assign(twice=2 * soil["log_zinc"], people=2)
    counts = scored(BayesianRidge(), doubled, "twice", exposure="people").pooled
    assert counts["crps"] == pytest.approx(2 * plain["crps"])
    assert counts["coverage"] == plain["coverage"]


def kriging(noise=0.1):
    kernel = 0.5 * Matern(1.0, nu=0.5) + WhiteKernel(noise)
    process = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
    return make_pipeline(StandardScaler(), process)


@pytest.mark.parametrize("metric", OWN)
def test_tuning_finds_the_honest_variance(soil, metric):
    name = "gaussianprocessregressor__kernel__k2__noise_level"
    result = scored(kriging(), soil, scoring=metric, param_grid={name: [50, 0.1]})
    assert {params[name] for params in result.best_params} == {0.1}


def test_compare_and_the_lack_of_a_distribution(soil):
    models = {"sure": kriging(), "vague": kriging(50)}
    options = {"features": FEATURES, "scoring": OWN}
    found = scv.compare(models, soil, "log_zinc", scv.SpatialBlockCV(4), **options)
    assert found.differences.set_index("metric").loc["crps", "better"] == "sure"
    assert found.results["vague"].intervals.loc["coverage", "high"] == 1
    with pytest.raises(ValueError, match=r"Ridge has none.*return_std or quantiles"):
        scored(Ridge(), soil)
    assert "cannot be compared" in repr(scored(kriging(), soil, baseline=Ridge()))


class Knowing(Ridge):
    """It knows the noise from a feature that says nothing of the mean."""

    def predict(self, X, return_std=False):
        mean = super().predict(X)
        return (mean, np.exp(np.sin(5 * X[:, 1]))) if return_std else mean


def test_the_model_s_own_spread_informs_the_map():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 400, 6))
    y = X[:, 0] + np.exp(np.sin(5 * X[:, 1])) * rng.normal(size=400)

    def agreement(model):
        expected = scv.evaluate(model, X, y, cv=scv.KFold()).predict(new)["expected_error"]
        return stats.spearmanr(expected, np.sin(5 * new[:, 1]))[0]

    assert agreement(Knowing()) > 0.9 > 0.4 > agreement(Ridge())
