"""Prevalence, importance and matching among features: python -m benchmarks.outcomes"""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge

import spatialcv as scv
from benchmarks.common import best_time, header, row

FEATURES = [f"f{k}" for k in range(6)]
MODELS = [LogisticRegression(), ExtraTreesRegressor(15, min_samples_leaf=3, random_state=0)]
SURVEYS = {
    "5 to 25 people, 30% positive": ((5, 25), -1),
    "50 to 300 people, 30% positive": ((50, 300), -1),
    "20 to 100 people, 5% positive": ((20, 100), -3.5),
}


def held(seed, sampling, sizes, log_odds):
    """The shares of the cells and of 25 squares whose true prevalence the 90% intervals hold."""
    plots, cells = scv.datasets.simulate_landscape(200, sampling=sampling, random_state=seed)
    centre, spread = cells["outcome"].mean(), cells["outcome"].std()
    of_plots, truth = (
        special.expit(log_odds + (t["outcome"] - centre) / spread) for t in (plots, cells)
    )
    rng = np.random.default_rng(seed)
    plots["examined"] = rng.integers(*sizes, len(plots))
    plots["positive"] = rng.binomial(plots["examined"], of_plots)
    cv = scv.KNNDM(prediction_area=cells, distance_scale=0.75)
    study = {"trials": "examined", "features": FEATURES, "cv": cv}
    result = scv.evaluate(MODELS[seed % 2], plots, "positive", **study)
    square = 5 * pd.qcut(cells["x"], 5, labels=False) + pd.qcut(cells["y"], 5, labels=False)
    mapped, means = result.predict(cells), result.predict_mean(cells, square)
    pairs = (truth, mapped), (truth.groupby(square).mean(), means)
    return [true.between(given["low"], given["high"]).mean() for true, given in pairs]


def prevalence():
    header("Surveys", "Cells, random sample", "Squares", "Cells, ten clusters", "Squares")
    for name, survey in SURVEYS.items():
        shares = [
            Parallel(2)(delayed(held)(seed, sampling, *survey) for seed in range(40))
            for sampling in ("random", "strong")
        ]
        row(name, *(f"{share:.0%}" for share in np.mean(shares, axis=1).ravel()))


def importance():
    header("Model", "Rows by features", "importance()", "scikit-learn", "Ratio")
    forest = RandomForestRegressor(30, min_samples_leaf=3, random_state=0)
    for model, n, width in [(Ridge(), 300, 8), (Ridge(), 200_000, 20), (forest, 5_000, 12)]:
        rng = np.random.default_rng(0)
        X, xy = pd.DataFrame(rng.normal(size=(n, width))).add_prefix("f"), rng.random((n, 2))
        y = X["f0"] + X["f1"] ** 2 + rng.normal(size=n)
        result = scv.evaluate(model, X, y, coordinates=xy, cv=scv.SpatialBlockCV(units="km"))

        def theirs(model=model, X=X, y=y, folds=result.folds):
            for train, test in folds:
                fitted = clone(model).fit(X.iloc[train], y[train])
                permutation_importance(fitted, X.iloc[test], y[test])

        ours, rival = best_time(result.importance, 1)[0], best_time(theirs, 2)[0]
        size = f"{n:,} by {width}"
        row(type(model).__name__, size, f"{ours:.2f} s", f"{rival:.2f} s", f"{ours / rival:.2f}")


def matching():
    header("10,000 rows by 128 features", "KNNDM")
    rng = np.random.default_rng(0)
    area, noise = rng.normal(size=(2, 10_000, 128))
    for name, spread in (("In 50 clusters", 0.2), ("Like the area", None)):
        rows = noise if spread is None else area[np.arange(10_000) % 50] + spread * noise
        cv = scv.KNNDM(prediction_area=area[50:], space="features")
        row(name, f"{best_time(lambda cv=cv, rows=rows: cv.make_folds(rows), 2)[0]:.2f} s")


if __name__ == "__main__":
    prevalence()
    importance()
    matching()
