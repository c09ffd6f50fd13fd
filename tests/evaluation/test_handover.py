"""Steps inside a model get the weights and the metadata of their own rows."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import model_selection
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor
from sklearn.feature_selection import RFECV
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialcv as scv
from spatialcv.datasets import simulate_landscape

PLOTS = simulate_landscape(150)[0].assign(
    high=lambda t: t["outcome"] > t["outcome"].median(),
    team=np.arange(150) % 7,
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


PIPELINE = make_pipeline(StandardScaler(), Ridge(30))


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (GridSearchCV(PIPELINE, {"ridge__alpha": [1, 99]}), "ridge__sample_weight"),
        (
            TransformedTargetRegressor(PIPELINE, func=np.sinh, inverse_func=np.arcsinh),
            "ridge__sample_weight",
        ),
        (TransformedTargetRegressor(Ridge()), "sample_weight"),
        (
            make_pipeline(StandardScaler(), GridSearchCV(Ridge(), ALPHAS)),
            "gridsearchcv__sample_weight",
        ),
    ],
)
def test_weights_reach_the_learner(model, keyword):
    expected = by_hand(lambda rows, X, y: clone(model).fit(X, y, **{keyword: rows["weight"]}))
    np.testing.assert_allclose(predictions(model, sample_weight="weight"), expected)


def test_weights_reach_the_learner_in_a_search_within_a_search():
    inner = GridSearchCV(PIPELINE, {"ridge__alpha": [5]}, cv=scv.SpatialBlockCV(2))
    outer = GridSearchCV(inner, {"refit": [True]}, cv=2, error_score="raise")
    plain = make_pipeline(StandardScaler(), Ridge(5))
    expected = by_hand(
        lambda rows, X, y: clone(plain).fit(X, y, ridge__sample_weight=rows["weight"])
    )
    np.testing.assert_allclose(predictions(outer, sample_weight="weight"), expected)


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
