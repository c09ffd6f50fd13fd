"""Intervals of classifiers with few events: python -m benchmarks.events [SEED TRIALS]"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import metrics
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import spatialcv as scv
from benchmarks.common import header, row

N_ROWS, N_NEW = 300, 20_000
MODELS = {
    "logistic": LogisticRegression(),
    "balanced logistic": LogisticRegression(class_weight="balanced"),
    "tree": DecisionTreeClassifier(max_depth=3, random_state=0),
    "forest": ExtraTreesClassifier(15, min_samples_leaf=3, random_state=0),
}
OF_LABELS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": metrics.f1_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "specificity": lambda y, called: np.mean(~called[~y]),
}
OF_CHANCES = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
}


def expit(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def trial(seed):
    """A sample with 5 to 20 events, and a weak or a strong risk factor."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    strength, expected = rng.choice([0.7, 2.0]), rng.uniform(6, 18)
    X = rng.normal(size=(N_NEW, 3))
    offsets = np.linspace(-9, 0, 91)
    counts = N_ROWS * expit(strength * X[:2000, :1] + offsets).mean(axis=0)
    y = rng.random(N_NEW) < expit(strength * X[:, 0] + np.interp(expected, counts, offsets))
    while not 5 <= y[sample := rng.choice(N_NEW, N_ROWS, replace=False)].sum() <= 20:
        pass
    lines, cv = [], scv.StratifiedKFold(shuffle=True)
    for name, model in MODELS.items():
        result = scv.evaluate(model, X[sample], y[sample], cv=cv, scoring=[*OF_LABELS, *OF_CHANCES])
        called, chance = result.refit().predict(X), result.refit().predict_proba(X)[:, 1]
        truths = {metric: score(y, called) for metric, score in OF_LABELS.items()}
        truths |= {metric: score(y, chance) for metric, score in OF_CHANCES.items()}
        for metric, (low, high, _) in result.intervals.iterrows():
            held = np.nan if np.isnan(low) else float(low <= truths[metric] <= high)
            lines.append({"model": name, "metric": metric, "held": held})
    return pd.DataFrame(lines)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3]) if len(sys.argv) > 1 else (20_000, 200)
    found = pd.concat(Parallel(-1)(map(delayed(trial), range(first, first + count))))
    header(f"95% interval holds, {count} trials", *MODELS, "No interval")
    for metric, trials in found.groupby("metric", sort=False):
        held = trials.groupby("model", sort=False)["held"].mean()
        row(f"`{metric}`", *(f"{s:.0%}" for s in held), f"{trials['held'].isna().mean():.0%}")
