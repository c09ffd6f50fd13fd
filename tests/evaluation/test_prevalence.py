"""Surveys: y positives among so many examined."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import spatialcv as scv
from spatialcv.fitting.fold import FitError
from tests.helpers import frame

FEATURES = ["a", "b"]


def villages(seed=0, n=150, sizes=(5, 120), noise=0.6):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n))
    truth, examined = expit(-1.2 + a + noise * rng.normal(size=n)), rng.integers(*sizes, size=n)
    positive = rng.binomial(examined, truth)
    places = 4e5 + 1e5 * rng.random((n, 2))
    return frame(places, 32633, a=a, b=b, truth=truth, examined=examined, positive=positive)


def scored(model, rows, **options):
    options = {"features": FEATURES, "cv": scv.SpatialBlockCV(4), "trials": "examined"} | options
    return scv.evaluate(model, rows, "positive", **options)


def people(rows):
    each = rows.loc[rows.index.repeat(rows["examined"])]
    return each, (each.groupby(level=0).cumcount() < each["positive"]).astype(int)


def test_a_classifier_is_fitted_as_if_on_one_row_for_each_person():
    rows = villages()
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, tol=1e-10))
    result = scored(model, rows)
    for fold, (train, test) in enumerate(result.folds):
        each, ill = people(rows.iloc[train])
        expected = model.fit(each[FEATURES], ill).predict_proba(rows[FEATURES].iloc[test])[:, 1]
        lines = result.predictions.query(f"fold == {fold}")
        assert lines["predicted"].to_numpy() == pytest.approx(expected, abs=1e-6)
    assert result.predict(rows[FEATURES])["predicted"].to_numpy() == pytest.approx(
        result.refit().predict_proba(rows[FEATURES])[:, 1]
    )


def test_a_regressor_learns_the_shares_and_the_deviance_is_the_binomial_one():
    rows = villages().eval("share = positive / examined")
    result = scored(Ridge(50), rows)
    ours, baseline = np.empty((2, len(rows)))
    for train, test in result.folds:
        known = rows.iloc[train]
        model = Ridge(50).fit(known[FEATURES], known["share"], known["examined"])
        ours[test] = model.predict(rows[FEATURES].iloc[test]).clip(0, 1)
        baseline[test] = known["positive"].sum() / known["examined"].sum()
    lines = result.predictions.sort_values("row")
    assert lines["predicted"].to_numpy() == pytest.approx(ours) and ours.min() == 0
    assert lines["observed"].tolist() == rows["share"].tolist()

    def deviance(p):
        best, ours = (stats.binom.logpmf(rows.positive, rows.examined, q) for q in (rows.share, p))
        return np.mean(2 * (best - ours))

    assert next(iter(result.estimate)) == "binomial_deviance"
    assert result.pooled["binomial_deviance"] == pytest.approx(deviance(ours.clip(1e-6, 1 - 1e-6)))
    assert result.baseline["binomial_deviance"] == pytest.approx(deviance(baseline))
    assert "training prevalence" in " ".join(repr(result).split())
    assert "Trials: 'examined'" in repr(result)
    side = rows["a"] > 0
    totals = rows.assign(expected=ours * rows["examined"]).drop(columns="geometry")
    totals = totals.groupby(side).sum()
    gaps = (totals["expected"] - totals["positive"]) / totals["examined"]
    assert result.scores_of_means(side)["mae"] == pytest.approx(gaps.abs().mean())


def test_a_lag_is_of_the_prevalence_for_a_classifier_too():
    rows = villages().eval("share = positive / examined")
    result = scored(make_pipeline(scv.SpatialLag(), LogisticRegression()), rows)
    new = villages(1)[[*FEATURES, "geometry"]]
    expected = scv.SpatialLag().fit(rows[new.columns], rows["share"]).transform(new)
    lag = result.refit()[0].transform(new)
    assert lag["spatial_lag"].to_numpy() == pytest.approx(expected["spatial_lag"].to_numpy())


def test_a_survey_stays_whole_in_a_search_within_the_model():
    seen = []

    class Watched(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            seen.append(dict(X.assign(n=sample_weight).groupby("a")["n"].sum()))
            return super().fit(X, y, sample_weight)

    rows = villages(n=60)
    search = GridSearchCV(Watched(), {"C": [1]}, cv=scv.KFold(3, True), scoring="neg_log_loss")
    scored(search, rows)
    sizes = dict(zip(rows["a"], rows["examined"], strict=True))
    assert len(seen) == 16 and all(n == sizes[a] for fit in seen for a, n in fit.items())


def test_classifiers_and_regressors_are_compared_and_tuned_together():
    models = {
        "logistic": LogisticRegression(),
        "chosen": scv.ForwardSelection(LogisticRegression()),
        "neighbours": KNeighborsRegressor(),
    }
    rows = villages().drop(columns="truth")
    grid = {"logistic": {"C": [1e-6, 1]}}
    found = scv.compare(
        models, rows, "positive", scv.SpatialBlockCV(3), trials="examined", param_grid=grid
    )
    assert found.results["logistic"].best_params == [{"C": 1}] * 3
    assert found.results["chosen"].features == FEATURES
    assert found.results["chosen"].selection_frequency["a"] == 1
    assert "unweighted" in repr(found.results["neighbours"])
    assert found.table["baseline_binomial_deviance"].nunique() == 1


@pytest.mark.parametrize("sizes", [(5, 25), (50, 400)])
@pytest.mark.parametrize(
    "model", [LogisticRegression(), ExtraTreesRegressor(15, min_samples_leaf=5, random_state=0)]
)
@pytest.mark.slow
def test_bounds_are_for_the_true_prevalence(model, sizes):
    held = []
    for seed in range(6):
        result, new = scored(model, villages(seed, 200, sizes, 0.4)), villages(99, 1000, noise=0.4)
        mapped = result.predict(new[FEATURES], threshold=0.2)
        assert mapped.eval("0 <= low <= predicted <= high <= 1").all()
        held.append(new["truth"].between(mapped["low"], mapped["high"]).mean())
        above = (new["truth"] > 0.2).mean()
        assert mapped["probability_above"].mean() == pytest.approx(above, abs=0.07)
    assert 0.85 <= np.mean(held) <= 0.95


def test_one_number_examined_for_all():
    rows = villages(sizes=(30, 31))
    assert scored(Ridge(), rows, trials=30).estimate == scored(Ridge(), rows).estimate


@pytest.mark.slow
def test_the_noise_of_small_surveys_does_not_hide_errors_that_places_share():
    def claimed_and_true(seed):
        rows, rng = villages(seed, n=600), np.random.default_rng(seed)
        x, y = rows.geometry.x, rows.geometry.y
        truth, square = (
            expit(rows["a"] / 4 + np.sin(x / 5e3) * np.sin(y / 5e3)),
            x // 1e4 + y // 1e4 / 100,
        )
        rows = rows.assign(examined=5, positive=rng.binomial(5, truth))
        means = scored(LogisticRegression(), rows).predict_mean(rows, square)
        errors = means["predicted"] - truth.groupby(square).mean()
        return means["expected_error"].mean(), np.sqrt((errors**2).mean())

    claimed, true = np.mean([claimed_and_true(seed) for seed in range(6)], axis=0)
    # It is a fifth short with five people at each place, and a third if their noise is not removed.
    assert 0.75 * true < claimed < 1.1 * true


def test_one_person_at_each_place_says_nothing_of_the_true_spread():
    result, new = scored(LogisticRegression(), villages(n=400, sizes=(1, 2))), villages(9, 500)
    mapped = result.predict(new)
    assert new["truth"].between(mapped["low"], mapped["high"]).mean() > 0.85


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("positive = examined + 1", "y is above trials in 150 rows"),
        ("examined = 0 * positive + positive", "trials is zero"),
        ("positive = positive / examined", "holds shares"),
        ("positive = -positive", "y is negative"),
    ],
)
def test_impossible_counts_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        scored(LinearRegression(), villages().eval(change))


def test_what_cannot_go_with_trials_is_refused():
    rows = villages()
    for model, options, message in [
        (KNeighborsClassifier(), {}, "KNeighborsClassifier cannot be fitted with weights"),
        (LinearSVC(), {}, "gives no probabilities"),
        (LogisticRegression(class_weight="balanced"), {}, "not the prevalence"),
        (Ridge(), {"exposure": "examined"}, "not both"),
        (Ridge(), {"trials": None, "scoring": "binomial_deviance"}, "needs trials="),
        (LogisticRegression(), {"positive_class": 1}, "positive_class"),
    ]:
        with pytest.raises(ValueError, match=message):
            scored(model, rows, **options)
    with pytest.raises(FitError, match="no positives"):
        scored(LogisticRegression(), rows.assign(positive=np.arange(len(rows)) == 3))
    with pytest.raises(ValueError, match="from 0 to 1"):
        scored(Ridge(), rows).predict(rows, threshold=20)
