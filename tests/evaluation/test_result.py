"""A result cannot change, and can be sent elsewhere."""

import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import spatialcv as scv
from spatialcv.metrics import classification, regression
from tests.helpers import DATA, ROOT

PLOTS, CELLS = scv.datasets.simulate_landscape(120)
CELLS, FEATURES, CV = CELLS[::20], ["f0", "f1"], scv.SpatialBlockCV(3)


def everything(result, new):
    return repr(result), result.predictions.to_csv(), np.asarray(result.predict(new)).tolist()


def test_each_result_of_a_loop_keeps_its_own_setting():
    model, grid = Ridge(), {"fit_intercept": [False]}
    results = [
        scv.evaluate(
            model.set_params(alpha=a), PLOTS, "outcome", features=FEATURES, cv=CV, param_grid=grid
        )
        for a in (1, 1e6)
    ]
    grid["fit_intercept"][0] = True
    expected = Ridge(1, fit_intercept=False).fit(PLOTS[FEATURES], PLOTS["outcome"])
    np.testing.assert_allclose(
        results[0].predict(CELLS)["predicted"], expected.predict(CELLS[FEATURES])
    )
    assert results[0].setup.model.alpha == results[0].refit().alpha == 1


def test_changing_the_arrays_and_the_area_changes_nothing():
    def run():
        X, y, xy, w = (np.array(PLOTS[c]) for c in (FEATURES, "outcome", ["x", "y"], "x"))
        team, area = np.arange(120) % 30, CELLS[["geometry"]].assign(a=CELLS["f0"], b=CELLS["f1"])
        area = area.rename(columns={"a": 0, "b": 1})
        splits = [(a.copy(), b.copy()) for a, b in scv.KFold(3).split(X)]
        known = {"coordinates": xy, "crs": CELLS.crs, "groups": team, "sample_weight": w}
        result = scv.evaluate(Ridge(), X, y, cv=splits, prediction_area=area, **known)
        return result, [X, y, xy, w, team, splits[0][1]], area

    (untouched, *_), (result, arrays, area) = run(), run()
    for array in arrays:
        array[:] = array[::-1] * (1 if array.dtype.kind == "i" else 3)
    area.loc[:, 0] = 9.0
    new = CELLS[FEATURES].to_numpy()
    assert everything(result, new) == everything(untouched, new) and not result.area.obstacle


@pytest.mark.parametrize("how", ["grid", "selection", "inner"])
def test_deleting_the_raster_changes_nothing(tmp_path, how):
    raster = shutil.copy(DATA / "germany_covariates.tif", tmp_path / "a.tif")
    rows = scv.add_covariates(scv.read_samples(DATA / "no2_germany_rural.csv"), raster)
    cv = scv.KNNDM(3, prediction_area=raster)
    model, options = {
        "grid": (Ridge(), {"param_grid": {"alpha": [1, 9]}}),
        "selection": (scv.ForwardSelection(Ridge()), {}),
        "inner": (LassoCV(cv=cv), {}),
    }[how]
    result, early = (
        scv.evaluate(model, rows, "NO2", features=["elevation"], cv=cv, **options) for _ in range(2)
    )
    new = pd.DataFrame({"elevation": [5.0, 500]})
    expected = everything(early, new)
    raster.unlink()
    rows.loc[:, "elevation"] = 0.0
    assert everything(result, new) == expected and len(result.error_profile().area)


def test_changing_what_it_gives_changes_nothing():
    result = scv.evaluate(Ridge(), PLOTS, "outcome", features=FEATURES, cv=CV)
    expected = everything(result, CELLS[FEATURES])
    result.refit().fit(PLOTS[FEATURES], PLOTS["x"])
    result.setup.model.set_params(alpha=1e9)
    for table in (result.predictions, result.scores, result.intervals):
        table.iloc[:, 0] = 0
    for values in (result.pooled, result.baseline, result.checks):
        values.clear()
    assert everything(result, CELLS[FEATURES]) == expected and result.refit() is result.refit()


def test_the_final_model_is_fitted_under_the_settings_of_the_call():
    class Named(Ridge):
        def fit(self, X, y):
            return super().fit(X[FEATURES], y)

    model = make_pipeline(sklearn.preprocessing.StandardScaler(), Named())
    with sklearn.config_context(transform_output="pandas"):
        result = scv.evaluate(model, PLOTS, "outcome", features=FEATURES, cv=CV)
    assert result.predict(CELLS)["predicted"].notna().all()


def test_results_with_every_metric_predict_in_another_process(tmp_path):
    rows = PLOTS.assign(count=PLOTS["outcome"].rank(), high=PLOTS["outcome"] > 0)
    options = {"features": FEATURES, "cv": scv.KNNDM(3, prediction_area=CELLS)}
    lagged = make_pipeline(scv.SpatialLag(), Ridge())
    results = [
        scv.evaluate(model, rows, y, scoring=[m.name for m in kind.METRICS], **options)
        for model, y, kind in (
            (lagged, "count", regression),
            (LogisticRegression(), "high", classification),
        )
    ]
    fresh = pickle.dumps(results)
    expected = [result.predict(CELLS)["expected_error"].sum() for result in results]
    (tmp_path / "all").write_bytes(pickle.dumps((fresh, results, CELLS)))
    code = (
        "import pickle, sys; fresh, used, cells = pickle.load(open(sys.argv[1], 'rb'));"
        "print(*(r.predict(cells)['expected_error'].sum() for r in pickle.loads(fresh) + used))"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "all"], capture_output=True)
    assert list(map(float, done.stdout.split())) == pytest.approx(expected * 2), done.stderr


def test_two_results_are_compared_only_on_the_same_folds():
    first, second, other = (
        scv.evaluate(Ridge(), PLOTS, "outcome", features=features, cv=cv)
        for features, cv in ((FEATURES, CV), (["f4"], CV), (FEATURES, scv.KFold()))
    )
    paired = first.versus(second).loc["mae"]
    assert paired["difference"] == first.estimate["mae"] - second.estimate["mae"] == -paired["lead"]
    with pytest.raises(ValueError, match="same rows and folds"):
        first.versus(other)
    with pytest.raises(ValueError, match="dict of names and splitters"):
        scv.compare(Ridge(), PLOTS, "outcome", [CV, scv.KFold()])


def test_it_shows_only_what_the_manual_documents():
    manual = " ".join(page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md"))
    public = [name for name in dir(scv.Evaluation) if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"[`.]{name}\b", manual)] == []
    for path in [
        *(ROOT / "spatialcv" / "viz").rglob("*.*"),
        *(ROOT / "spatialcv" / "cli").glob("*.py"),
    ]:
        if path.suffix not in (".pyc", ".npz"):
            assert not re.search(r"\bresult\._", path.read_text("utf-8")), path


def test_a_pickle_of_an_unseeded_model_makes_the_same_map():
    result = scv.evaluate(RandomForestRegressor(3), PLOTS, "outcome", features=FEATURES, cv=CV)
    twin = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(twin.predict(CELLS), result.predict(CELLS))
