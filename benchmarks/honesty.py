"""How far each design's score is from the true map error: python -m benchmarks.honesty [SEEDS]

The settings of ``recommend_cv`` were chosen on seeds under 1000, with the random forest only.
"""

import itertools
import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial import cKDTree
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

import spatialcv as scv
from benchmarks.common import header, row
from spatialcv.datasets import simulate_landscape

FEATURES = [*(f"f{i}" for i in range(6)), "x", "y"]
SCENARIOS = list(itertools.product((10, 40), ("random", "weak", "strong")))
MODELS = {
    "random forest": RandomForestRegressor(
        30, max_features=0.33, min_samples_leaf=2, random_state=0
    ),
    "gradient boosting": GradientBoostingRegressor(n_estimators=60, subsample=0.7, random_state=0),
}


def plain_knndm(xy, area, seed, k=5):
    """The published method: cut one Ward tree, and deal clusters along the main axis."""
    n, wanted = len(xy), cKDTree(xy).query(area)[0]
    spacing = cKDTree(xy).query(xy, 2)[0][:, 1]
    excess = stats.ks_2samp(spacing, wanted, alternative="greater", method="asymp").statistic
    best, least = np.random.default_rng(seed).permutation(n) % k, np.inf
    if np.exp(-2 * excess**2 * n * len(area) / (n + len(area))) < 0.05:
        tree, centred = hierarchy.linkage(xy, "ward"), xy - xy.mean(axis=0)
        along = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
        for count in np.unique(np.geomspace(k, n - 2, 100).round()):
            cluster = hierarchy.fcluster(tree, count, "maxclust") - 1
            sizes = np.bincount(cluster)
            order = np.argsort(np.bincount(cluster, along) / sizes)
            large, small = order[sizes[order] >= n / k], order[sizes[order] < n / k]
            fold = np.empty_like(sizes)
            fold[large] = range(len(large))
            fold[small] = len(large) + np.arange(len(small)) % max(k - len(large), 1)
            fold = fold[cluster]
            if len(set(fold)) == k and np.bincount(fold).max() <= n / 2:
                found = [cKDTree(xy[fold != i]).query(xy[fold == i])[0] for i in range(k)]
                if (w := stats.wasserstein_distance(np.concatenate(found), wanted)) < least:
                    best, least = fold, w
    return [(np.flatnonzero(best != i), np.flatnonzero(best == i)) for i in range(k)]


def one_landscape(range_km, sampling, seed):
    import trustcv
    import verde

    warnings.simplefilter("ignore")
    plots, cells = simulate_landscape(300, range_km=range_km, sampling=sampling, random_state=seed)
    X, y, xy = (plots[columns].to_numpy() for columns in (FEATURES, "outcome", ["x", "y"]))
    area = cells.sample(2000, random_state=seed)
    designs = {
        "random folds": scv.KFold(5, shuffle=True).split(X),
        "trustcv": trustcv.recommend_cv(X, y, coordinates=xy).splitter.split(X, y, coordinates=xy),
        "verde": verde.BlockKFold(spacing=20_000, shuffle=True, random_state=seed).split(xy),
        "plain kNNDM": plain_knndm(xy, area[["x", "y"]].to_numpy(), seed),
        "recommend_cv": scv.recommend_cv(plots, y, prediction_area=area).splitter.split(plots),
    }
    # A peer may yield a fold that tests nothing.
    designs = {name: [s for s in splits if len(s[1])] for name, splits in designs.items()}
    results = []
    for name, model in MODELS.items():
        mapped = clone(model).fit(X, y).predict(cells[FEATURES].to_numpy())
        truth = np.sqrt(np.mean((mapped - cells["outcome"]) ** 2))
        errors = {
            design: 100 * (scv.evaluate(model, X, y, cv=splits).pooled["rmse"] / truth - 1)
            for design, splits in designs.items()
        }
        results.append({"model": name, "scenario": f"{range_km} km, {sampling}", **errors})
    return results


def main(n_seeds):
    cases = [(*case, 1000 + i) for i, case in enumerate(SCENARIOS * n_seeds)]
    results = Parallel(-1)(delayed(one_landscape)(*case) for case in cases)
    for model, table in pd.DataFrame(itertools.chain(*results)).groupby("model", sort=False):
        errors = table.drop(columns="model").set_index("scenario")
        header(f"{model}, {len(errors)} landscapes: mean absolute error (%)", *errors.columns)
        for scenario, means in errors.abs().groupby(level=0, sort=False).mean().iterrows():
            row(scenario, *means.round(1))
        row("all", *errors.abs().mean().round(1))
        row("all, signed", *errors.mean().round(1))
        gain = errors["plain kNNDM"].abs() - errors["recommend_cv"].abs()
        print(
            f"\nGain over plain kNNDM: {gain.mean():.2f} points (standard error {gain.sem():.2f})"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
