"""Scores against the true map error on real landscapes: python -m benchmarks.landscapes FOLDER

The folder holds Parquet tables with x, y, response and predictors, known in every cell.
"""

import sys
import warnings
from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.spatial import cKDTree
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import BaseCrossValidator, cross_val_predict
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
    lines = []
    for name, model in MODELS.items():
        result = scv.evaluate(model, sample, "response", features=features, cv=folds)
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

        low, high, _ = result.intervals.loc["rmse"]
        line["held"] = np.nan if np.isnan(low) else 100.0 * (low <= truth <= high)
        mapped, observed = result.predict(hidden, LEVEL), area["response"].to_numpy()
        ends = mapped["low"].to_numpy(), mapped["high"].to_numpy()
        line["covered"] = 100 * np.mean((ends[0] <= observed) & (observed <= ends[1]))
        for label, splits in (("all", list(folds)), ("five", list(folds)[:5])):
            theirs = cv_plus(model, X, y, splits, hidden)
            line[label] = interval_score(*ends, observed) / interval_score(*theirs, observed)
        lines.append(line | {"model": name, "design": design, "landscape": path.stem})
    return lines


def main(folder, first_seed=0, n_seeds=10):
    seeds = range(int(first_seed), int(first_seed) + int(n_seeds))
    cases = product(sorted(Path(folder).glob("*.parquet")), sampling.DESIGNS, seeds)
    found = pd.DataFrame(chain(*Parallel(-1)(delayed(trial)(*case) for case in cases)))
    forest = found[found["model"] == "forest"]
    lines = [*forest.groupby("design", sort=False), *found.groupby("model", sort=False)]
    header("Mean error (%)", *SCORES, "`estimate` / `pooled`")
    for label, trials in [*lines, *forest.groupby("landscape")]:
        means = trials[SCORES].mean()
        row(label, *(f"{m:.1f}" for m in means), f"{means.iloc[-1] / means.iloc[-2]:.2f}")
    columns = ["95% interval holds", "90% intervals cover", "Score / CV+, 25 folds", "5 folds"]
    header("Model", "Design", *SCORES[-2:], *columns)
    for label, trials in found.groupby(["model", "design"], sort=False):
        held, covered, *ratios = trials[["held", "covered", "all", "five"]].mean()
        errors = (f"{error:.1f}" for error in trials[SCORES[-2:]].mean())
        row(
            *label,
            *errors,
            f"{held:.0f}%",
            f"{covered:.1f}%",
            *(f"{ratio:.2f}" for ratio in ratios),
        )
    print(f"\nTrials without an interval: {found['held'].isna().sum()} of {len(found)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
