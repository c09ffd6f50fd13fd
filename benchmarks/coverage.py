"""How often a 95% interval holds the true error: python -m benchmarks.coverage"""

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import Ridge

import spatialcv as scv
from benchmarks.common import header, row
from spatialcv.datasets import simulate_landscape, simulate_patients

TRIALS = 300


def covers(sample, population, target, features, **design):
    """The truth is the error of the refitted model on the whole population."""
    result = scv.evaluate(Ridge(), sample, target, features=features, scoring="rmse", **design)
    errors = result.refit().predict(population[features]) - population[target]
    low, high, _ = result.intervals.loc["rmse"]
    return low <= np.sqrt(np.mean(errors**2)) <= high


def patients(seed, count):
    sample, everyone = (
        simulate_patients(n, random_state=2 * seed + i) for i, n in enumerate((count, 5000))
    )
    return covers(
        sample, everyone, "ill", ["marker0", "marker1"], cv=scv.GroupKFold(), groups="patient"
    )


def landscape(seed, range_km, sampling):
    plots, cells = simulate_landscape(range_km=range_km, sampling=sampling, random_state=seed)
    return covers(plots, cells, "outcome", ["f0", "f1", "f2", "f3"], cv=scv.SpatialBlockCV())


CASES = {
    "100 patients, `GroupKFold`": (patients, 100),
    "20 patients, `GroupKFold`": (patients, 20),
    "Random sample, range 10 km, default blocks": (landscape, 10, "random"),
    "Random sample, range 40 km, default blocks": (landscape, 40, "random"),
    "Strong clusters, range 10 km, default blocks": (landscape, 10, "strong"),
    "Strong clusters, range 40 km, default blocks": (landscape, 40, "strong"),
}

if __name__ == "__main__":
    header(f"{TRIALS} trials each", "Coverage")
    for label, (trial, *arguments) in CASES.items():
        hits = Parallel(-1)(delayed(trial)(seed, *arguments) for seed in range(TRIALS))
        row(label, f"{np.mean(hits):.0%}")
