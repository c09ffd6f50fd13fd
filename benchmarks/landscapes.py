"""Scores against the true map error on real landscapes: python -m benchmarks.landscapes FOLDER

The folder holds Parquet tables with x, y, response and predictors, known in every cell.
"""

import sys
import warnings
from itertools import chain, combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.spatial import cKDTree
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import BaseCrossValidator, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialcv as scv
from benchmarks import sampling
from benchmarks.common import header, row

MODELS = {
    "forest": ExtraTreesRegressor(15, min_samples_leaf=2, max_features=0.5, random_state=0),
    "boosting": GradientBoostingRegressor(
        n_estimators=30, learning_rate=0.15, max_features=0.5, random_state=0
    ),
    "ridge": make_pipeline(StandardScaler(), Ridge()),
    "5 neighbours": make_pipeline(StandardScaler(), KNeighborsRegressor(5)),
    "constant": DummyRegressor(),
}
SCORES = ["random folds", "verde", "`KNNDM`", "TWCV", "`pooled`", "`estimate`"]
LEVEL = 0.9


class Given(BaseCrossValidator):
    def __init__(self, splits):
        self.splits = splits

    def split(self, X=None, y=None, groups=None):
        return iter(self.splits)

    def get_n_splits(self, X=None, y=None, groups=None):
        return len(self.splits)


def target_weights(sample, area, splits, important):
    """TWCV: rake to the area's quintiles of four features and of the distance, then shrink."""
    xy, distance = sample[["x", "y"]].to_numpy(), np.empty(len(sample))
    for train, test in splits:
        distance[test] = cKDTree(xy[train]).query(xy[test])[0]
    margins = [(sample[name], area[name]) for name in important]
    margins.append((distance, cKDTree(xy).query(area[["x", "y"]])[0]))
    weights = np.ones(len(sample))
    for _, (own, wanted) in product(range(30), margins):
        edges = np.quantile(wanted, [0.2, 0.4, 0.6, 0.8])
        bins, shares = edges.searchsorted(own), np.bincount(edges.searchsorted(wanted), minlength=5)
        weights *= shares[bins] / np.bincount(bins, weights, 5)[bins]
    return 0.8 * weights / weights.mean() + 0.2


def interval_score(low, high, truth):
    """Width, plus a penalty for each miss (Gneiting and Raftery 2007). Lower is better."""
    miss = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return np.mean(high - low + 2 / (1 - LEVEL) * miss)


def cv_plus(model, X, y, splits, new):
    from mapie.regression import CrossConformalRegressor

    mapie = CrossConformalRegressor(model, LEVEL, method="plus", cv=Given(splits))
    return mapie.fit_conformalize(X, y).predict_interval(new)[1][:, :, 0].T


def trial(path, design, seed):
    import verde

    warnings.simplefilter("ignore")
    cells = sampling.load(path)
    sample = cells.iloc[sampling.draw(cells, design, np.random.default_rng(seed))]
    features, known = (
        list(cells.columns.drop("response")),
        {"coordinates": ["x", "y"], "units": "m"},
    )
    area = cells.sample(2000, random_state=seed)
    X, y, hidden = sample[features], sample["response"].to_numpy(), area[features]
    folds = scv.recommend_cv(sample, y, prediction_area=hidden, **known).splitter.make_folds(sample)
    xy, spacing = X[["x", "y"]].to_numpy(), sampling.side(cells) / 5
    occupied = len(set(verde.block_split(tuple(xy.T), spacing=spacing)[1]))
    blocks = verde.BlockKFold(spacing, n_splits=min(occupied, 5), shuffle=True, random_state=seed)
    rivals = {
        "random folds": list(scv.KFold(shuffle=True).split(X)),
        "verde": [s for s in blocks.split(xy) if len(s[1])],
        "`KNNDM`": list(scv.KNNDM(prediction_area=hidden, **known).split(sample)),
    }
    lines, compared = [], scv.compare(MODELS, sample, "response", folds, features=features)
    for name, model in MODELS.items():
        result = compared.results[name]
        final = result.refit()
        residuals = cells["response"] - final.predict(cells[features])
        truth = np.sqrt(np.mean(residuals**2))
        if name == "forest":
            important = X.columns[np.argsort(-final.feature_importances_)[:4]]
            weights = target_weights(sample, area, rivals["random folds"], important)
        losses = {k: (y - cross_val_predict(model, X, y, cv=s)) ** 2 for k, s in rivals.items()}
        losses["TWCV"] = weights * losses["random folds"]
        scores = {rival: np.sqrt(loss.mean()) for rival, loss in losses.items()}
        scores |= {"`pooled`": result.pooled["rmse"], "`estimate`": result.estimate["rmse"]}
        line = {key: 100 * abs(score / truth - 1) for key, score in scores.items()}

        line |= {f"{key} / truth": scores[key] / truth for key in SCORES}
        low, high, _ = result.intervals.loc["rmse"]
        line["held"] = np.nan if np.isnan(low) else 100.0 * (low <= truth <= high)
        line["half-width"] = np.log(high / low) / 2
        lines.append(line := line | {"model": name, "design": design, "landscape": path.stem})
        if name != "forest":
            continue
        mapped, observed = result.predict(hidden, LEVEL), area["response"].to_numpy()
        ends = mapped["low"].to_numpy(), mapped["high"].to_numpy()
        line["covered"] = 100 * np.mean((ends[0] <= observed) & (observed <= ends[1]))
        theirs = cv_plus(model, X, y, list(folds), hidden)
        line["against CV+"] = interval_score(*ends, observed) / interval_score(*theirs, observed)
    return lines


def error_of_ratios(found, score):
    """The mean error of the ratio between two models' RMSEs, over all pairs and trials."""
    ratios = found[f"{score} / truth"].to_numpy().reshape(-1, len(MODELS)).T
    return 100 * np.mean([np.abs(a / b - 1) for a, b in combinations(ratios, 2)])


def main(folder, first_seed=0, n_seeds=10):
    seeds = range(int(first_seed), int(first_seed) + int(n_seeds))
    cases = product(sorted(Path(folder).glob("*.parquet")), sampling.DESIGNS, seeds)
    found = pd.DataFrame(chain(*Parallel(-1)(delayed(trial)(*case) for case in cases)))
    forest = found[found["model"] == "forest"]
    errors = {name: trials[SCORES].mean() for name, trials in found.groupby("model", sort=False)}
    errors["all five models"] = found[SCORES].mean()
    errors["ratio of two models"] = pd.Series([error_of_ratios(found, s) for s in SCORES])
    for name, trials in [*forest.groupby("design", sort=False), *forest.groupby("landscape")]:
        errors[f"forest, {name}"] = trials[SCORES].mean()
    header("Mean error (%)", *SCORES, "`estimate` / `pooled`")
    for label, means in errors.items():
        row(label, *(f"{m:.1f}" for m in means), f"{means.iloc[-1] / means.iloc[-2]:.3f}")

    header("Forest", "95% interval holds", "Half-width", "90% intervals cover", "Score / CV+")
    for label, trials in [*forest.groupby("design", sort=False), ("all", forest)]:
        held, half, covered, ratio = trials[["held", "half-width", "covered", "against CV+"]].mean()
        row(label, f"{held:.0f}%", f"{half:.3f}", f"{covered:.1f}%", f"{ratio:.2f}")
    least = found.groupby(["model", "design"])["held"].mean().min()
    print(f"\nFor any model and design, the 95% interval holds in at least {least:.0f}%.")
    print(f"Trials without an interval: {found['held'].isna().sum()} of {len(found)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
