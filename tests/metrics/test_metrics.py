"""Every metric against scikit-learn's, or against pairs counted by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.tree import DecisionTreeClassifier

import spatialcv as scv

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
SIGNAL, WEIGHT = X[:, 0] + RNG.normal(size=300), RNG.exponential(size=300)
ILL, GRADE = (SIGNAL > 0.8).astype(int), np.digitize(SIGNAL, [-0.5, 1])
CV = scv.KFold(4, shuffle=True)
SPLITS = list(CV.split(X))


def out_of_fold(model, y, method="predict", weights=None):
    params = {} if weights is None else {"sample_weight": weights}
    return model_selection.cross_val_predict(model, X, y, cv=SPLITS, method=method, params=params)


@pytest.mark.parametrize("fitting", [None, 1 / WEIGHT])
def test_scoring_weights_are_apart_from_those_of_fitting(fitting):
    options = {
        "sample_weight": fitting,
        "score_weight": WEIGHT,
        "scoring": ["rmse", "mae", "r2", "mse"],
    }
    result = scv.evaluate(Ridge(), X, SIGNAL, cv=CV, **options)
    theirs = (
        metrics.root_mean_squared_error,
        metrics.mean_absolute_error,
        metrics.r2_score,
        metrics.mean_squared_error,
    )
    for ours, model in ((result.estimate, Ridge()), (result.baseline, DummyRegressor())):
        predicted = out_of_fold(model, SIGNAL, weights=fitting)
        assert list(ours.values()) == pytest.approx(
            [f(SIGNAL, predicted, sample_weight=WEIGHT) for f in theirs]
        )


@pytest.mark.parametrize(("y", "event"), [(ILL, None), (ILL, 0), (GRADE, None), (GRADE, 2)])
@pytest.mark.parametrize(
    "model", [LogisticRegression(), DecisionTreeClassifier(max_depth=3, random_state=0)]
)
def test_weighted_classes(y, event, model):
    label, chance = out_of_fold(model, y), out_of_fold(model, y, "predict_proba")
    chosen = [event] if event is not None else [1] if y is ILL else [0, 1, 2]

    def expected(rows):
        w = {"sample_weight": WEIGHT[rows]}
        by_class = {"labels": chosen, "average": "macro", "zero_division": 0, **w}
        ranked = y[rows, None] == chosen, chance[rows][:, chosen]
        return {
            "roc_auc": metrics.roc_auc_score(*ranked, **w),
            "average_precision": metrics.average_precision_score(*ranked, **w),
            "log_loss": metrics.log_loss(y[rows], chance[rows], **w),
            "accuracy": metrics.accuracy_score(y[rows], label[rows], **w),
            "balanced_accuracy": metrics.balanced_accuracy_score(y[rows], label[rows], **w),
            "f1": metrics.f1_score(y[rows], label[rows], **by_class),
            "precision": metrics.precision_score(y[rows], label[rows], **by_class),
            "recall": metrics.recall_score(y[rows], label[rows], **by_class),
        }

    whole = expected(np.arange(300))
    result = scv.evaluate(
        model, X, y, cv=CV, score_weight=WEIGHT, scoring=list(whole), positive_class=event
    )
    assert result.pooled == pytest.approx(whole)
    assert result.scores.loc[2, list(whole)].to_dict() == pytest.approx(expected(SPLITS[2][1]))


@pytest.mark.parametrize("cv", [scv.KFold(60), scv.LeaveOneGroupOut(groups=np.round(X[:, 0]))])
def test_a_model_that_is_the_same_in_every_fold_has_its_plain_scores(cv):
    class Fixed(LogisticRegression):
        def fit(self, *_):
            return super().fit(X[:30], ILL[:30])

    score, w = Fixed().fit().decision_function(X), {"sample_weight": WEIGHT}
    result = scv.evaluate(
        Fixed(), X, ILL, cv=cv, score_weight=WEIGHT, scoring=["roc_auc", "average_precision"]
    )
    assert list(result.estimate.values()) == pytest.approx(
        [metrics.roc_auc_score(ILL, score, **w), metrics.average_precision_score(ILL, score, **w)]
    )
    assert list(result.baseline.values()) == pytest.approx([0.5, np.average(ILL, weights=WEIGHT)])


def test_an_offset_in_one_folds_scores_does_not_move_the_estimate():
    class Shifted(LogisticRegression):
        def fit(self, X, y):
            super().fit(X, y).intercept_ += 50 * X[:, 1].mean()
            return self

    names = ["roc_auc", "average_precision", "roc_auc_ovr"]
    plain, shifted = (
        scv.evaluate(m, X, ILL, cv=CV, scoring=names) for m in (LogisticRegression(), Shifted())
    )
    assert shifted.estimate == pytest.approx(plain.estimate, abs=1e-3)
    assert shifted.pooled["roc_auc"] < plain.pooled["roc_auc"] - 0.02


def test_noise_does_not_beat_the_baseline_in_leave_one_out():
    result = scv.evaluate(
        LogisticRegression(), X[:60, 1:], ILL[:60], cv=model_selection.LeaveOneOut()
    )
    assert result.baseline["roc_auc"] == 0.5 and "The model does not" in repr(result)


@pytest.mark.parametrize("y", [1 - ILL, np.where(ILL, "a", "b")])
def test_a_scorer_without_pos_label_follows_the_positive_class(y):
    event, name = np.unique(y)[0], "positive_likelihood_ratio"
    result = scv.evaluate(LogisticRegression(), X, y, cv=CV, scoring=name, positive_class=event)
    called = out_of_fold(LogisticRegression(), ILL)
    assert result.pooled[name] == pytest.approx(called[ILL == 1].mean() / called[ILL == 0].mean())


@pytest.mark.parametrize(
    ("y", "event"),
    [
        (ILL == 1, True),
        (2 * ILL - 1, 1),
        (2 - ILL, 1),
        (pd.Categorical.from_codes(ILL, ["low", "high"], ordered=True), "high"),
        (np.where(ILL, "TRUE", "FALSE"), "TRUE"),
    ],
)
def test_the_positive_class(y, event):
    scoring = {"recall": "recall", "jaccard": "jaccard"}
    result = scv.evaluate(LogisticRegression(), X, y, cv=CV, scoring=scoring)
    called = out_of_fold(LogisticRegression(), ILL)
    assert result.positive_class == event and f"Positive class: {event!r}" in repr(result)
    assert list(result.pooled.values()) == pytest.approx(
        [called[ILL == 1].mean(), metrics.jaccard_score(ILL, called)]
    )
    chance = out_of_fold(LogisticRegression(), ILL, "predict_proba")[:, 1]
    np.testing.assert_allclose(
        result.predictions.sort_values("row")["residual"], ILL - chance, atol=1e-3
    )


def test_other_text_is_asked_about_only_where_it_matters():
    y = np.where(ILL, "exceeds", "ok")
    assert "Positive class: none was given" in repr(scv.evaluate(LogisticRegression(), X, y, cv=CV))
    for scoring in ("recall", "average_precision", "jaccard"):
        with pytest.raises(ValueError, match="positive_class= as one of 'exceeds', 'ok'"):
            scv.evaluate(LogisticRegression(), X, y, cv=CV, scoring=scoring)
    result = scv.evaluate(
        LogisticRegression(), X, y, cv=CV, scoring="recall", positive_class="exceeds"
    )
    assert result.estimate["recall"] == out_of_fold(LogisticRegression(), ILL)[ILL == 1].mean()
    with pytest.raises(ValueError, match="for classifiers"):
        scv.evaluate(Ridge(), X, ILL, cv=CV, positive_class=1)


def test_the_residual_of_many_classes_is_what_went_to_the_wrong_ones():
    table = scv.evaluate(LogisticRegression(), X, GRADE, cv=CV).predictions.sort_values("row")
    chance = out_of_fold(LogisticRegression(), GRADE, "predict_proba")
    np.testing.assert_allclose(table["residual"], 1 - chance[np.arange(300), GRADE])
    np.testing.assert_allclose(table["probability_2"], chance[:, 2])


def test_the_default_baseline_is_the_commonest_class():
    result = scv.evaluate(LogisticRegression(), X, ILL, cv=CV)
    assert result.baseline["accuracy"] == pytest.approx(1 - ILL.mean()) and ILL.mean() < 0.4
    shares = out_of_fold(DummyClassifier(), ILL, "predict_proba")
    assert result.baseline["log_loss"] == pytest.approx(metrics.log_loss(ILL, shares))


@pytest.mark.parametrize(
    ("model", "baseline", "sentence"),
    [
        (Ridge(), None, "The model beats the baseline (the training mean)"),
        (Ridge(1e3), Ridge(), "The model does not beat the baseline (Ridge)"),
        (Ridge(), Ridge(40), "The model does not clearly beat the baseline (Ridge)"),
    ],
)
def test_the_printout_leads_with_the_estimate_and_a_verdict(model, baseline, sentence):
    result = scv.evaluate(model, pd.DataFrame(X).add_prefix("v"), SIGNAL, cv=CV, baseline=baseline)
    first, second = repr(result).splitlines()[:2]
    low, high, _ = result.intervals.loc["rmse"]
    assert first.startswith(
        f"Estimated rmse {result.estimate['rmse']:.2f} (95% interval {low:.2f} to {high:.2f})"
    )
    assert second.startswith(sentence) and "Features: 'v0', 'v1', 'v2'" in repr(result)
    theirs = out_of_fold(baseline or DummyRegressor(), SIGNAL)
    assert result.baseline["mae"] == pytest.approx(np.abs(SIGNAL - theirs).mean())
    with pytest.raises(ValueError, match="baseline must be a regressor"):
        scv.evaluate(model, X, SIGNAL, cv=CV, baseline=LogisticRegression())


def shuffled_feature(model, X, y):
    X[:, 0] = X[::-1, 0].copy()
    return -np.abs(model.predict(X) - y).mean()


def test_scorers_get_the_real_model():
    counts = np.random.default_rng(1).poisson(np.exp(X[:, 0] / 2))
    scoring = {
        "shuffled": shuffled_feature,
        "own": lambda model, X, y: model.score(X, y),
        "slope": lambda model, X, y: model.coef_[0],
    }
    result = scv.evaluate(PoissonRegressor(), X, counts, cv=CV, scoring=scoring)
    for name, scorer in scoring.items():
        theirs = model_selection.cross_val_score(
            PoissonRegressor(), X, counts, cv=SPLITS, scoring=scorer
        )
        np.testing.assert_allclose(result.scores[name], theirs)
        assert result.estimate[name] == pytest.approx(theirs.mean())
    assert np.isnan(result.baseline["slope"]) and "has no interval" in " ".join(result.remarks())
    with pytest.raises(ValueError, match="'shuffled' cannot be"):
        scv.evaluate(PoissonRegressor(), X, counts, cv=CV, scoring=scoring, score_weight=WEIGHT)


def test_a_scorer_may_ask_for_the_decision_function():
    scorer = metrics.make_scorer(
        metrics.hinge_loss, response_method="decision_function", greater_is_better=False
    )
    result = scv.evaluate(LogisticRegression(), X, ILL, cv=CV, scoring={"hinge": scorer})
    theirs = model_selection.cross_val_score(
        LogisticRegression(), X, ILL, cv=SPLITS, scoring=scorer
    )
    np.testing.assert_allclose(result.scores["hinge"], theirs)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("log_loss", "neg_log_loss"),
        ("roc_auc", "roc_auc"),
        ("precision", metrics.make_scorer(metrics.precision_score, zero_division=0)),
    ],
)
def test_tuning_chooses_as_grid_search_does(ours, theirs):
    grid = {"max_depth": [1, 2, 12], "min_impurity_decrease": [1, 0]}  # 1 predicts no positives
    model = DecisionTreeClassifier(random_state=0)
    result = scv.evaluate(model, X, ILL, cv=CV, param_grid=grid, scoring=ours)
    for (train, _), chosen in zip(SPLITS, result.best_params, strict=True):
        search = model_selection.GridSearchCV(model, grid, cv=list(CV.split(train)), scoring=theirs)
        assert chosen == search.fit(X[train], ILL[train]).best_params_


def test_one_class_in_a_training_set():
    splits = [(np.flatnonzero(ILL[:200] == 0), np.arange(200, 300))]
    with pytest.raises(RuntimeError, match="fold 0: its training rows are all of the class 0"):
        scv.evaluate(LogisticRegression(), X, ILL, cv=splits)
    result = scv.evaluate(HistGradientBoostingClassifier(max_iter=2), X, ILL, cv=splits)
    assert result.estimate["accuracy"] == 1 - ILL[200:].mean()


def test_a_scorer_gets_the_weights():
    def weighted(model, X, y, sample_weight=None):
        return model.score(X, y, sample_weight)

    scoring = {"own": weighted, "made": metrics.make_scorer(metrics.r2_score), "r2": "r2"}
    scores = scv.evaluate(Ridge(), X, SIGNAL, cv=CV, scoring=scoring, score_weight=WEIGHT).scores
    np.testing.assert_allclose(scores[["own", "made"]], scores[["r2", "r2"]])
