"""How often a 95% interval holds the truth: python -m benchmarks.coverage [SEED TRIALS]"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

import spatialcv as scv
from benchmarks.common import header, row
from spatialcv.datasets import simulate_landscape, simulate_patients

MODELS = {
    "ridge": Ridge(),
    "forest": RandomForestRegressor(25, min_samples_leaf=2, max_features=0.5, random_state=0),
}
COVARIATES = ["f0", "f1", "f2", "f3"]


def patients(seed, count):
    sample, everyone = (
        simulate_patients(n, random_state=2 * seed + i) for i, n in enumerate((count, 5000))
    )
    design = {"cv": scv.GroupKFold(), "groups": "patient"}
    return sample, everyone, "ill", ["marker0", "marker1"], design


def landscape(seed, range_km, sampling):
    plots, cells = simulate_landscape(range_km=range_km, sampling=sampling, random_state=seed)
    return plots, cells, "outcome", COVARIATES, {"cv": scv.SpatialBlockCV()}


def recommended(seed, range_km, sampling):
    plots, cells = simulate_landscape(range_km=range_km, sampling=sampling, random_state=seed)
    area = cells.geometry.sample(2000, random_state=0)
    advice = scv.recommend_cv(plots, "outcome", prediction_area=area)
    features = [*COVARIATES, "f4", "f5", "x", "y"]
    return plots, cells, "outcome", features, {"cv": advice.splitter.make_folds(plots)}


def panel(seed, n_days=120):
    """Forty stations' days, with weather that all share. The truth is for new places and days."""
    stations, cells = simulate_landscape(40, sampling="random", random_state=seed)
    rng = np.random.default_rng(seed)

    def weather(count):
        """Unit variance, and a correlation of 0.8 from one day to the next."""
        noise = rng.normal(size=count + 50)
        return np.convolve(noise, 0.6 * 0.8 ** np.arange(50))[50 : count + 50]

    def observe(places, day):
        seen, unseen = weather(day.max() + 1), weather(day.max() + 1)
        change = 0.7 * seen[day] + 0.7 * unseen[day] + rng.normal(0, 0.4, len(day))
        date = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
        return places.assign(wind=seen[day], outcome=places["outcome"] + change, date=date)

    sample = observe(stations.loc[stations.index.repeat(n_days)], np.tile(np.arange(n_days), 40))
    cv = scv.SpaceTimeCV(scv.SpatialBlockCV(4), scv.TimeSeriesSplit(3, timestamps="date"))
    return (
        sample,
        observe(cells, np.arange(len(cells))),
        "outcome",
        [*COVARIATES, "wind"],
        {"cv": cv},
    )


CASES = {
    "100 patients, `GroupKFold`": (patients, 100),
    "20 patients, `GroupKFold`": (patients, 20),
    "Random sample, range 10 km, default blocks": (landscape, 10, "random"),
    "Random sample, range 40 km, default blocks": (landscape, 40, "random"),
    "Ten clusters, range 10 km, default blocks": (landscape, 10, "strong"),
    "Ten clusters, range 40 km, default blocks": (landscape, 40, "strong"),
    "Ten clusters, range 100 km, `recommend_cv`": (recommended, 100, "strong"),
    "40 stations by 120 days, `SpaceTimeCV`": (panel,),
}


def evaluated(model, sample, population, target, features, design):
    """The result, and the truth: the error of the refitted model on the whole population."""
    result = scv.evaluate(model, sample, target, features=features, scoring="rmse", **design)
    errors = result.refit().predict(population[features]) - population[target]
    return result, np.sqrt(np.mean(errors**2))


def trial(seed, make, *arguments):
    case, found = make(seed, *arguments), []
    for model in MODELS.values():
        result, truth = evaluated(model, *case)
        found.append([truth, result.estimate["rmse"], *result.intervals.loc["rmse"].iloc[:2]])
    return found


def narrowest(errors):
    """The least fixed width around the estimate that holds 95% of the truths."""
    return 2 * np.quantile(np.abs(errors), 0.95)


def hot_spots(seed):
    """Estimates of ROC AUC for 2% of positives in three hot spots, and that on new rows."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(10, 90, (3, 2))

    def draw(n):
        xy, risk = rng.uniform(0, 100, (n, 2)), rng.normal(size=(n, 2))
        heat = np.exp(-((xy[:, None] - centres) ** 2).sum(axis=2) / 72).sum(axis=1)
        odds = (0.02 + heat) * np.exp(0.6 * risk[:, 0])
        return xy, risk, rng.random(n) < 0.02 * odds / odds.mean()

    (xy, X, y), (_, new, outcome) = draw(3000), draw(100_000)
    result = scv.evaluate(LogisticRegression(), X, y, coordinates=xy, cv=scv.SpatialBlockCV(5))
    truth = roc_auc_score(outcome, result.refit().decision_function(new))
    low, high, _ = result.intervals.loc["roc_auc"]
    return truth, result.estimate["roc_auc"], result.pooled["roc_auc"], low <= truth <= high


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3]) if len(sys.argv) > 1 else (20_000, 200)
    header("ROC AUC, 2% in hot spots", "Truth", "`estimate`", "`pooled`", "Coverage")
    *means, coverage = np.mean(
        Parallel(-1)(map(delayed(hot_spots), range(first, first + count))), axis=0
    )
    row(f"Mean of {count} trials", *means, f"{coverage:.0%}")
    header(f"{count} trials each", "Model", "Coverage", "Width", "No interval")
    for label, case in CASES.items():
        trials = Parallel(-1)(delayed(trial)(seed, *case) for seed in range(first, first + count))
        for name, found in zip(MODELS, np.log(trials).transpose(1, 2, 0), strict=True):
            truth, estimate, low, high = found
            given = ~np.isnan(low)
            covered = ((low <= truth) & (truth <= high))[given].mean()
            width = (high - low)[given].mean() / narrowest(truth - estimate)
            row(label, name, f"{covered:.0%}", f"{width:.2f}", f"{1 - given.mean():.0%}")
