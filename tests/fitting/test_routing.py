"""Steps inside a model get the weights and the metadata of their own rows."""

import warnings
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import model_selection
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    AdaBoostRegressor,
    BaggingRegressor,
    HistGradientBoostingRegressor,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.feature_selection import RFECV
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder

import spatialcv as scv
from spatialcv.datasets import simulate_landscape

PLOTS = simulate_landscape(150)[0].assign(
    high=lambda t: t["outcome"] > t["outcome"].median(),
    team=np.arange(150) % 7,
    copies=np.random.default_rng(1).integers(1, 5, 150),
    weight=np.random.default_rng(0).exponential(size=150),
)
FEATURES = ["f0", "f1", "f4", "f5"]
X, OUTER = PLOTS[FEATURES], scv.SpatialBlockCV(3)
ALPHAS = {"alpha": [0.1, 30, 300]}
MODELS = {
    "rfecv": lambda cv: make_pipeline(StandardScaler(), RFECV(Ridge(), cv=cv)),
    "search": lambda cv: GridSearchCV(Ridge(), ALPHAS, cv=cv),
    "lasso": lambda cv: LassoCV(cv=cv),
    "stack": lambda cv: StackingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())], cv=cv),
    "calibrated": lambda cv: CalibratedClassifierCV(LogisticRegression(), cv=cv),
}


def predictions(model, y="outcome", **options):
    result = scv.evaluate(model, PLOTS, y, features=FEATURES, cv=OUTER, **options)
    return (
        result.predictions.sort_values("row").filter(["predicted", "probability_True"]).iloc[:, -1]
    )


def by_hand(fit, y="outcome"):
    predicted = np.empty(len(PLOTS))
    for train, test in OUTER.split(PLOTS):
        model = fit(PLOTS.iloc[train], X.iloc[train], PLOTS[y].iloc[train])
        new = X.iloc[test]
        predicted[test] = model.predict_proba(new)[:, 1] if y == "high" else model.predict(new)
    return predicted


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "inner", [scv.BufferedSpatialCV(3, buffer_size="2 km"), scv.GroupKFold(3, groups="team")]
)
@pytest.mark.parametrize("routing", [False, True])
def test_an_inner_splitter_gets_its_rows(name, inner, routing):
    y = "high" if name == "calibrated" else "outcome"
    expected = by_hand(lambda rows, X, y: MODELS[name](list(inner.split(rows))).fit(X, y), y)
    with sklearn.config_context(enable_metadata_routing=routing):
        np.testing.assert_allclose(predictions(MODELS[name](inner), y), expected)


def test_a_splitter_in_a_search_within_a_search():
    inner, seen = scv.SpatialBlockCV(2), []

    class Witness(scv.SpatialBlockCV):
        def plan(self, samples):
            seen.append(tuple(samples.coordinates.x))
            return super().plan(samples)

    search = GridSearchCV(
        MODELS["rfecv"](Witness(2)), {"rfecv__step": [1]}, cv=inner, error_score="raise"
    )
    predictions(search)
    expected = set()
    for train, _ in OUTER.split(PLOTS):
        rows = PLOTS.iloc[train]
        expected |= {tuple(rows["x"]), *(tuple(rows["x"].iloc[a]) for a, _ in inner.split(rows))}
    assert set(seen) == expected


def test_another_packages_inner_splitter_gets_the_groups():
    inner = model_selection.GroupKFold(3)
    expected = by_hand(lambda rows, X, y: MODELS["search"](inner).fit(X, y, groups=rows["team"]))
    result = scv.evaluate(
        MODELS["search"](inner),
        PLOTS,
        "outcome",
        features=FEATURES,
        groups="team",
        cv=OUTER.make_folds(PLOTS),
    )
    np.testing.assert_allclose(result.predictions.sort_values("row")["predicted"], expected)


def test_the_final_model_has_the_users_splitter_and_its_column_is_no_feature():
    inner = scv.GroupKFold(3, groups="team")
    result = scv.evaluate(
        MODELS["search"](inner), PLOTS[["f0", "team", "outcome"]], "outcome", cv=scv.KFold()
    )
    assert result.features == ["f0"] and type(result.refit().cv) is scv.GroupKFold


def ridge():
    return make_pipeline(StandardScaler(), Ridge(30))


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression(C=0.05))


def repeating(model, rows, X, y):
    """A whole weight means what repeating the row would."""
    times = np.arange(len(rows)).repeat(rows["copies"])
    return clone(model).fit(X.iloc[times], y.iloc[times])


SEARCH = GridSearchCV(ridge(), {"ridge__alpha": [30]}, cv=scv.SpatialBlockCV(2))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("model", "plain"),
    [
        (ridge(), None),
        (SEARCH, ridge()),
        (GridSearchCV(SEARCH, {"refit": [True]}, cv=2, scoring="r2", error_score="raise"), ridge()),
        (make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [30]})), ridge()),
        (TransformedTargetRegressor(ridge(), func=np.sinh, inverse_func=np.arcsinh), None),
        (TransformedTargetRegressor(Ridge()), None),
        (VotingRegressor([("a", ridge()), ("b", Ridge(99))]), None),
        (RFECV(Ridge(30), min_features_to_select=4), Ridge(30)),
        (make_pipeline(StandardScaler(), scv.ForwardSelection(ridge(), min_features=4)), ridge()),
        (OneVsRestClassifier(logistic()), None),
        (TunedThresholdClassifierCV(logistic()), logistic()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_weights_reach_every_step_that_takes_them(model, plain, routing):
    y = "high" if is_classifier(model) else "outcome"
    expected = by_hand(partial(repeating, model if plain is None else plain), y)
    with sklearn.config_context(enable_metadata_routing=routing):
        found = predictions(model, y, sample_weight="copies")
    np.testing.assert_allclose(found, expected, atol=1e-3 if y == "high" else 1e-8)


@pytest.mark.parametrize(
    "learner",
    [
        AdaBoostRegressor(KNeighborsRegressor(), n_estimators=3, random_state=0),
        BaggingRegressor(n_estimators=3, random_state=0),
        HistGradientBoostingRegressor(max_iter=2),
        LassoCV(),
        RidgeCV(scoring="r2"),
        StackingRegressor([("a", Ridge()), ("b", Ridge(99))]),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_weights_reach_learners_with_ways_of_their_own(learner):
    keywords = "standardscaler__sample_weight", f"{type(learner).__name__.lower()}__sample_weight"
    model = make_pipeline(StandardScaler(), learner)
    expected = by_hand(
        lambda rows, X, y: clone(model).fit(X, y, **dict.fromkeys(keywords, rows["weight"]))
    )
    np.testing.assert_allclose(predictions(model, sample_weight="weight"), expected)


def test_ensembles_of_pipelines_and_calibration_are_weighted():
    weights = np.where(PLOTS["high"], 0.1, 0.9)  # which make the prevalence 0.1
    around, within = (
        predictions(model, "high", sample_weight=weights)
        for model in (
            CalibratedClassifierCV(logistic()),
            make_pipeline(StandardScaler(), CalibratedClassifierCV(LogisticRegression(C=0.05))),
        )
    )

    def calibrated(rows, X, y):
        weighting = {"sample_weight": np.where(y, 0.1, 0.9)}
        scaler = StandardScaler().fit(X, **weighting)
        model = CalibratedClassifierCV(LogisticRegression(C=0.05))
        return make_pipeline(scaler, model.fit(scaler.transform(X), y, **weighting))

    np.testing.assert_allclose(within, by_hand(calibrated, "high"))
    np.testing.assert_allclose(around, within, atol=0.05)
    for model in (
        BaggingRegressor(ridge(), random_state=0),
        StackingRegressor([("a", ridge())], ridge()),
    ):
        assert predictions(model, sample_weight=weights).mean() < predictions(model).mean() - 0.1


def test_a_step_that_declines_the_weights_does_not_get_them():
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), Ridge(30))
    expected = by_hand(lambda rows, X, y: ridge().fit(X, y, ridge__sample_weight=rows["weight"]))
    np.testing.assert_allclose(predictions(model, sample_weight="weight"), expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            VotingRegressor([("a", ridge()), ("b", KNeighborsRegressor())]),
            "KNeighborsRegressor can",
        ),
        (AdaBoostRegressor(ridge()), "AdaBoostRegressor cannot pass weights on to a pipeline"),
    ],
)
def test_the_step_that_cannot_be_weighted_is_named(model, message):
    with pytest.raises(RuntimeError, match=message):
        predictions(model, sample_weight="weight")


class LikeAGam:
    """Takes weights under another name, and an exposure, and knows nothing of routing."""

    def fit(self, X, y, exposure=None, weights=None):
        self.rate = (weights @ y + 50) / (weights.sum() + 50)  # the prior makes their unit matter
        return self

    def predict(self, X):
        return np.full(len(X), self.rate)


def test_a_model_that_knows_of_exposure_gets_it_as_it_is():
    found = predictions(LikeAGam(), "team", exposure="copies")
    for train, test in OUTER.split(PLOTS):
        rate = (PLOTS["team"].iloc[train].sum() + 50) / (PLOTS["copies"].iloc[train].sum() + 50)
        np.testing.assert_allclose(found.iloc[test], rate * PLOTS["copies"].iloc[test])


def test_sample_weight_multiplies_the_exposure():
    found = predictions(DummyRegressor(), "team", exposure="copies", sample_weight="weight")
    for train, test in OUTER.split(PLOTS):
        rows = PLOTS.iloc[train]
        rate = (rows["weight"] @ rows["team"]) / (rows["weight"] @ rows["copies"])
        np.testing.assert_allclose(found.iloc[test], rate * PLOTS["copies"].iloc[test])


def test_a_lag_within_a_stack_finds_its_rows_in_other_processes():
    members = [("lagged", make_pipeline(scv.SpatialLag(), Ridge())), ("plain", Ridge())]
    serial, apart = (predictions(StackingRegressor(members, n_jobs=n)) for n in (1, 2))
    by_geometry = np.empty(len(PLOTS))
    plain = make_pipeline(scv.drop_geometry(), Ridge())
    for train, test in OUTER.split(PLOTS):
        rows, stack = PLOTS[[*FEATURES, "geometry"]], StackingRegressor([members[0], ("p", plain)])
        stack.fit(rows.iloc[train], PLOTS["outcome"].iloc[train])
        by_geometry[test] = stack.predict(rows.iloc[test])
    np.testing.assert_allclose([serial, apart], [by_geometry] * 2)


def test_a_model_is_a_regressor_if_its_tags_say_so():
    class EveryMethod(Ridge):
        def predict_proba(self, X):
            raise AttributeError

    np.testing.assert_allclose(predictions(EveryMethod()), predictions(Ridge()))


def test_a_classifier_that_calls_false_and_true_0_and_1():
    class Numbering(LogisticRegression):
        def fit(self, X, y):
            return super().fit(X, y.astype(int))

    result = scv.evaluate(Numbering(), PLOTS, "high", features=FEATURES, cv=OUTER)
    table = result.predictions.sort_values("row")
    expected = by_hand(lambda rows, X, y: LogisticRegression().fit(X, y), "high")
    np.testing.assert_allclose(
        table[["probability_False", "probability_True"]].T, [1 - expected, expected]
    )


def test_a_learner_without_weights_says_what_to_do():
    with pytest.raises(RuntimeError, match=r"KNeighborsRegressor cannot be fitted.*score_weight="):
        predictions(make_pipeline(KNeighborsRegressor()), sample_weight="weight")


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_a_precomputed_kernel(wrap):
    kernel, model = X.to_numpy() @ X.to_numpy().T, KernelRidge(kernel="precomputed")
    folds = OUTER.make_folds(PLOTS)
    result = scv.evaluate(model, wrap(kernel), PLOTS["outcome"], cv=folds)
    theirs = model_selection.cross_val_score(model, kernel, PLOTS["outcome"], cv=list(folds))
    np.testing.assert_allclose(result.scores["r2"], theirs)


def test_threads_leave_no_warning_filter_behind():
    before = list(warnings.filters)
    with joblib.parallel_config(backend="threading"):
        predictions(Ridge(), param_grid={"alpha": range(1, 20)}, n_jobs=4, scoring="neg_max_error")
    assert warnings.filters == before and not sklearn.get_config()["enable_metadata_routing"]


def test_many_folds_are_split_for_tuning_as_their_turn_comes():
    planned = []

    class Counted(scv.BufferedLeaveOneOut):
        def plan(self, samples):
            planned.append(samples.n)
            return super().plan(samples)

    class Failing(Ridge):
        def fit(self, X, y):
            raise ZeroDivisionError

    with pytest.raises(RuntimeError, match="inner fold 0 of fold 0"):
        scv.evaluate(Failing(), PLOTS, "outcome", cv=Counted("1 km"), param_grid=ALPHAS)
    assert len(planned) == 2
    result = scv.evaluate(
        Ridge(),
        PLOTS[:70],
        "outcome",
        cv=scv.BufferedLeaveOneOut(0),
        inner_cv=scv.KFold(2),
        param_grid={},
    )
    assert [set(a) | set(b) for inner in result.inner_folds[3:5] for a, b in inner] == [
        set(range(70)) - {row} for row in (3, 3, 4, 4)
    ]


def test_a_step_that_hides_its_subset_is_refused_and_not_mismatched():
    class Halving(BaseEstimator):
        predict = None

        def __init__(self, inner=None):
            self.inner = inner

        def fit(self, X, y):
            self.inner.fit(X[::2], y[::2])

    with pytest.raises(RuntimeError, match="does not say which"):
        predictions(Halving(LassoCV(cv=scv.SpatialBlockCV(2))))
    stack = StackingRegressor([("a", LassoCV(cv=OUTER))], cv=OUTER)
    with pytest.raises(RuntimeError, match="Give the splitter to the stack alone"):
        predictions(stack)


def test_steps_that_a_search_swaps_in_are_served_too():
    def searched(model, grid, **options):
        search = GridSearchCV(model, grid, cv=scv.KFold(2, shuffle=True), error_score="raise")
        return scv.evaluate(search, PLOTS, "outcome", features=FEATURES, cv=OUTER, **options)

    grid = {"standardscaler": [MinMaxScaler(), StandardScaler()], "ridge": [Ridge(1e9), Ridge(30)]}
    best = searched(ridge(), grid, sample_weight="copies").refit().best_estimator_
    expected = repeating(best, PLOTS, X, PLOTS["outcome"])
    np.testing.assert_allclose(best.predict(X), expected.predict(X))
    grid = {"passthrough": [scv.SpatialLag(3), "passthrough"]}
    result, located = (
        searched(make_pipeline("passthrough", Ridge()), grid),
        X.set_geometry(PLOTS.geometry),
    )
    expected = make_pipeline(scv.SpatialLag(3), Ridge()).fit(located, PLOTS["outcome"])
    np.testing.assert_allclose(result.predict(PLOTS)["predicted"], expected.predict(located))


def test_a_target_encoder_beside_weights_and_a_lag():
    encode = make_column_transformer((TargetEncoder(), ["team"]), remainder="passthrough")
    model = make_pipeline(scv.SpatialLag(), encode, Ridge())
    options = {"features": ["team"], "sample_weight": "weight", "cv": scv.KFold(shuffle=True)}
    assert scv.evaluate(model, PLOTS, "outcome", **options).pooled["r2"] > 0.3


@pytest.mark.parametrize("wrap", [clone, make_pipeline])
def test_a_learner_may_decline_the_weights_but_not_rename_them(wrap):
    with sklearn.config_context(enable_metadata_routing=True):
        declining, renaming = (Ridge().set_fit_request(sample_weight=r) for r in (False, "other"))
    found = predictions(wrap(declining), sample_weight="weight")
    np.testing.assert_allclose(found, predictions(Ridge()))
    with pytest.raises(RuntimeError, match="under the name 'other'"):
        predictions(wrap(renaming), sample_weight="weight")
