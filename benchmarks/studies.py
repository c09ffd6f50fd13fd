"""Lags, feature selection and the audit of interpolations: python -m benchmarks.studies [FOLDER]

With a folder of landscapes, it measures quality on those in place of speed.
"""

import sys
import warnings
from itertools import product
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from joblib import Parallel, delayed
from scipy.spatial import cKDTree
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, Ridge

import spatialcv as scv
from benchmarks import sampling
from benchmarks.common import UTM, best_time, header, points, row, to_degrees

SEEDS = 20


def lags():
    days = pd.date_range("2020-01-01", "2022-12-31").repeat(500)
    station, y = np.arange(len(days)) % 500, np.random.default_rng(0).normal(size=len(days))
    scattered, sites = points("uniform", len(days)), points("uniform", 500)
    plain = best_time(lambda: cKDTree(scattered).query(scattered, 9))[0]
    header("`SpatialLag`, 500 stations by 1,096 days", "seconds", "cKDTree (s)", "ratio")
    for (crs, xy), same_time in product(((UTM, sites), (4326, to_degrees(sites))), (True, False)):
        X = geopandas.GeoDataFrame(geometry=shapely.points(xy)[station], crs=crs)
        lag = scv.SpatialLag(same_time=same_time)
        ours = best_time(
            lambda X=X, lag=lag: lag.fit_transform(X, y, timestamps=days, groups=station)
        )[0]
        name = (
            f"{'Projected' if crs == UTM else 'Degrees'}, {'same day' if same_time else 'all days'}"
        )
        row(name, ours, plain, ours / plain)


def linear_selection():
    rng, xy = np.random.default_rng(0), points("clustered", 2000)
    X = rng.normal(size=(2000, 100))
    y = X[:, :10] @ rng.uniform(0.2, 1, 10) + rng.normal(size=2000)
    options = {"cv": list(scv.SpatialBlockCV().split(X, coordinates=xy)), "scoring": "r2"}
    header("Selection, 2,000 rows by 100 features", "spatialcv (s)", "scikit-learn (s)", "ratio")
    for model in (LinearRegression(), Ridge()):
        searches = (
            scv.ForwardSelection(model, **options),
            SequentialFeatureSelector(model, tol=1e-9, **options),
        )
        ours, theirs = (best_time(lambda search=search: search.fit(X, y))[0] for search in searches)
        assert np.array_equal(*(search.get_support() for search in searches))
        row(type(model).__name__, ours, theirs, theirs / ours)


def sample_of(path, design, seed):
    cells = sampling.load(path)
    return cells, cells.iloc[sampling.draw(cells, design, np.random.default_rng([seed, 14]))]


def selection_trial(path, design, seed):
    cells, sample = sample_of(path, design, seed)
    X, found = sample.drop(columns="response"), []
    folds = list(scv.SpatialBlockCV().split(X, coordinates=["x", "y"]))
    for exhaustive in (False, True):
        model = ExtraTreesRegressor(10, min_samples_leaf=3, random_state=0)
        search = scv.ForwardSelection(model, cv=folds, exhaustive=exhaustive).fit(
            X, sample["response"]
        )
        # A larger forest on the chosen features keeps the trees' own noise out of the comparison.
        final = model.set_params(n_estimators=200).fit(search.transform(X), sample["response"])
        errors = final.predict(search.transform(cells)) - cells["response"]
        found += [search.n_fits_, np.sqrt(np.mean(errors**2))]
    return found


def raced_selection(path):
    trials = product(sampling.DESIGNS, range(SEEDS))
    fits, rmse, all_fits, all_rmse = np.transpose(
        Parallel(-1)(delayed(selection_trial)(path, *t) for t in trials)
    )
    change = 100 * (rmse / all_rmse - 1)
    header(
        f"`{path.stem}`, {len(fits)} samples",
        "share of the fits",
        "change in map RMSE (%)",
        "its standard error",
    )
    row(
        "Default against exhaustive",
        fits.sum() / all_fits.sum(),
        change.mean(),
        change.std() / len(fits) ** 0.5,
    )


def alarms(paths):
    def alarmed(table):
        with warnings.catch_warnings(action="ignore"):
            checks = scv.audit(
                scv.KFold(), table, "response", coordinates=table[["x", "y"]].to_numpy()
            ).checks
        return "interpolation" in checks["target_leakage"].message

    header("Audits that ask for review (%)", "real features", "with an interpolation added")
    for path in paths:
        found = []
        for design, seed in product(sampling.DESIGNS, range(10)):
            sample, rng = sample_of(path, design, seed)[1], np.random.default_rng(seed)
            xy, k = sample[["x", "y"]].to_numpy(), rng.integers(3, 21)
            distance, near = (a[:, 1:] for a in cKDTree(xy).query(xy, k + 1))
            weight = distance.clip(1e-9) ** -rng.uniform(0, 2.5)
            lag = np.average(sample["response"].to_numpy()[near], axis=1, weights=weight)
            found.append([alarmed(sample), alarmed(sample.assign(lag=lag))])
        row(f"`{path.stem}`", *(100 * np.mean(found, axis=0)).round().astype(int))


if __name__ == "__main__":
    if sys.argv[1:]:
        alarms(sorted(Path(sys.argv[1]).glob("*.parquet")))
        raced_selection(Path(sys.argv[1], "amazon_biomass.parquet"))
    else:
        lags()
        linear_selection()
