import numpy as np
import pytest
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

import spatialcv as scv
from spatialcv.datasets import simulate_patients

VISITS = simulate_patients()
X, Y, PATIENT = (
    VISITS[name].to_numpy() for name in (["marker0", "marker1", "marker2"], "ill", "patient")
)


@pytest.mark.parametrize(
    ("model", "grid"), [(LogisticRegression(), {"C": [1e-4, 1]}), (Ridge(), {"alpha": [1, 1e4]})]
)
def test_nested_grouped_cv_equals_grid_search(model, grid):
    outer, inner = scv.GroupKFoldMedical(4), scv.GroupKFoldMedical(3)
    scores, best = scv.NestedGroupedCV(outer, inner).fit_predict(model, X, Y, PATIENT, grid)
    for fold, (train, test) in enumerate(outer.split(X, groups=PATIENT)):
        search = model_selection.GridSearchCV(model, grid, cv=inner).fit(
            X[train], Y[train], groups=PATIENT[train]
        )
        assert (scores[fold], best[fold]) == (
            pytest.approx(search.score(X[test], Y[test])),
            search.best_params_,
        )


def test_trustcv_keeps_its_method():
    data = {"model": LogisticRegression(), "X": X, "y": Y, "groups": PATIENT}
    by_row = scv.TrustCV().validate(**data)
    assert (by_row.overall_status, by_row.checks["group_leakage"].status) == ("FAILED", "FAILED")
    assert by_row.mean_scores["accuracy"] == by_row.scores["accuracy"].mean()
    assert (
        scv.TrustCV("patient_grouped_kfold").validate(**data).checks["group_leakage"].status
        == "PASSED"
    )
    assert len(scv.TrustCV().validate(**data, cv=scv.GroupKFold(3)).folds) == 3


def test_compare_shows_the_optimism():
    rows = VISITS.drop(columns=["hospital", "date"])
    comparison = scv.compare(
        KNeighborsClassifier(3), rows, "ill", {"patients": scv.GroupKFold(groups="patient")}
    )
    table = comparison.table
    assert table.index.tolist() == ["random k-fold", "patients"]
    assert table["optimism"].tolist() == [0, -np.diff(table["roc_auc"])[0]]
    assert table.loc["patients", "optimism"] > 0.2
    assert "patient" not in comparison.results["random k-fold"].features
