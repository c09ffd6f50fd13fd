"""The baseline of interpolation, against brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge

import spatialcv as scv
from tests.designs import panel
from tests.helpers import frame


def interpolated(known, new, column="value"):
    means = known.groupby([known.geometry.x, known.geometry.y])[column].mean()
    distance = cdist(new.get_coordinates(), means.index.to_frame())
    eighth = np.sort(distance, axis=1)[:, :8][:, [-1]]
    weight = (distance <= eighth) / distance.clip(1e-30) ** 2
    return weight @ means.to_numpy() / weight.sum(axis=1)


def plots(n=120):
    rng = np.random.default_rng(0)
    xy = 1e4 * rng.random((n, 2))
    value = np.sin(xy[:, 0] / 2e3) + 0.2 * rng.normal(size=n)
    return frame(4e5 + xy, 32633, value=value, label=value > 0.3, noise=rng.normal(size=n))


def scored(model, rows, y="value", **options):
    options = {"features": ["noise"], "cv": scv.SpatialBlockCV(4)} | options
    return scv.evaluate(model, rows, y, baseline="interpolation", **options)


def test_it_weights_the_training_rows_by_inverse_distance():
    rows = plots()
    result = scored(Ridge(), rows)
    for fold, (train, test) in enumerate(result.folds):
        errors = interpolated(rows.iloc[train], rows.iloc[test]) - rows["value"].iloc[test]
        assert result.scores["baseline_mae"][fold] == pytest.approx(errors.abs().mean())
    assert "does not beat the baseline (inverse-distance interpolation)" in repr(result)


def test_classes_get_interpolated_shares():
    rows = plots()
    result = scored(LogisticRegression(), rows, "label", scoring=["brier", "roc_auc"])
    train, test = result.folds[0]
    known = rows.iloc[train]
    chance = (8 * interpolated(known, rows.iloc[test], "label") + known["label"].mean()) / 9
    expected = ((chance - rows["label"].iloc[test]) ** 2).mean()
    assert result.scores["baseline_brier"][0] == pytest.approx(expected)
    assert result.baseline["roc_auc"] > 0.8


@pytest.mark.parametrize("cv", [scv.SpatialBlockCV(3), scv.TimeSeriesSplit(3), scv.KFold(3)])
def test_a_panel_takes_the_same_time_or_else_all(cv):
    rows = panel().assign(noise=1.0)
    rows["date"] = rows["date"].dt.to_period("W").dt.start_time
    result = scored(Ridge(), rows, cv=cv, timestamps="date")
    train, test = result.folds[1]
    known, errors = rows.iloc[train], []
    for date, new in rows.iloc[test].groupby("date"):
        same = known[known["date"] == date]
        errors += list(interpolated(same if len(same) else known, new) - new["value"])
    assert result.scores["baseline_mae"][1] == pytest.approx(np.abs(errors).mean())


def test_its_intervals_are_those_of_its_own_errors_in_training():
    rows = plots(600)
    result = scored(BayesianRidge(), rows, scoring=["coverage", "crps"], cv=scv.KFold(10))
    assert result.baseline["coverage"] == pytest.approx(0.9, abs=0.03)
    assert result.baseline["crps"] < result.estimate["crps"] / 2


def test_what_it_lacks_is_named():
    rows = panel().assign(noise=1.0)
    with pytest.raises(ValueError, match="Pass timestamps="):
        scored(Ridge(), rows)
    assert "same time" not in scored(Ridge(), rows, not_applicable="timestamps").setup.baseline_name
    with pytest.raises(ValueError, match="interpolation' needs coordinates"):
        scored(Ridge(), rows.drop(columns="geometry"), cv=scv.KFold())
    with pytest.raises(ValueError, match="one of 'mean', 'interpolation'"):
        scv.evaluate(Ridge(), rows, "value", cv=scv.KFold(), baseline="kriging")
