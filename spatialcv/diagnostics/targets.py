"""Checks on the target: its classes in each fold, and features that give it away."""

import numpy as np
import pandas as pd

from spatialcv._common import Array, listing, thin
from spatialcv.diagnostics.evidence import (
    FAILED,
    NEEDS_REVIEW,
    NOT_APPLICABLE,
    NOT_CHECKED,
    PASSED,
    Check,
    Evidence,
)
from spatialcv.folds.strata import has_classes

_SAMPLE = 20_000
_SUSPICIOUS, _CERTAIN = 0.99, 1 - 1e-9
_LARGEST_SHIFT = 0.25


def _is_classification(evidence: Evidence, y: Array) -> bool:
    return has_classes(y) if evidence.classification is None else evidence.classification


def class_balance(evidence: Evidence) -> Check:
    y = evidence.samples.y
    if y is None or y.size > len(y):
        return Check(NOT_CHECKED, "No single target was given.")
    if not _is_classification(evidence, y):
        return Check(NOT_APPLICABLE, "The target is not a class.")
    code, labels = pd.factorize(y.ravel(), use_na_sentinel=False)
    totals, shift = np.bincount(code), 0.0
    for fold, (train, test) in zip(evidence.examined, evidence.sides(), strict=True):
        trained, tested = (np.bincount(code[side], minlength=len(labels)) for side in (train, test))
        for side, counts in (("training", trained), ("test", tested)):
            if counts.sum() > 1 and not counts.all():
                message = (
                    f"Fold {fold} has no {side} row of class {listing(labels[counts == 0])}. "
                    "Stratify, or make fewer folds."
                )
                return Check(NEEDS_REVIEW, message, np.flatnonzero(counts[code] == 0))
        if tested.sum() > 1:
            shift = max(shift, np.abs(tested / tested.sum() - totals / len(y)).max())
    message = f"A fold's class shares differ from the whole by at most {100 * shift:.0f} points."
    return (
        Check(PASSED, message)
        if shift <= _LARGEST_SHIFT
        else Check(NEEDS_REVIEW, f"{message} Stratify.")
    )


def target_leakage(evidence: Evidence) -> Check:
    y = evidence.samples.y
    if y is None or y.size > len(y) or evidence.table.empty:
        return Check(NOT_CHECKED, "This needs a single target and a table of features.")
    rows, classes = thin(len(y), _SAMPLE), _is_classification(evidence, y)
    target = pd.Series(y.ravel()[rows]).infer_objects()
    table = evidence.table.iloc[rows].reset_index(drop=True)
    strength = pd.Series([_determines(c, target, classes) for _, c in table.items()], table.columns)
    if strength.max() < _SUSPICIOUS:
        return Check(PASSED, "No single feature gives the target away.")
    suspects = listing(strength.index[strength >= _SUSPICIOUS])
    advice = "Drop it unless it is really known at prediction time."
    if strength.max() >= _CERTAIN:
        return Check(FAILED, f"The feature {suspects} alone determines the target. {advice}")
    return Check(
        NEEDS_REVIEW, f"The feature {suspects} alone nearly determines the target. {advice}"
    )


def _determines(feature: pd.Series, target: pd.Series, classes: bool) -> float:
    """From 0 to 1, how well the feature alone orders or sorts the target."""
    if classes and (gaps := feature.isna()).any() and _purity(gaps, target) >= _SUSPICIOUS:
        return _purity(gaps, target)  # recorded only for one class
    known = feature.notna() & target.notna()
    feature, target = feature[known], target[known]
    if len(target) < 10 or target.nunique() < 2:
        return 0.0
    if feature.dtype.kind not in "biufmM":
        feature = feature.astype(str)
        if (numbers := pd.to_numeric(feature, errors="coerce")).notna().all():
            return _determines(numbers, target, classes)
        return _purity(feature, target) if feature.nunique() <= len(feature) / 5 else 0.0
    if (distinct := feature.nunique()) < 2:
        return 0.0
    rank = feature.rank()
    if not classes:
        return float(abs(np.corrcoef(rank, target.rank())[0, 1]))
    # The rank correlation with the classes in their best order, over the most it could be.
    ordered = rank.groupby(target).transform("mean")
    possible = ordered.rank().var()
    separation = np.sqrt(ordered.var() / possible) if possible else 0.0
    return max(float(separation), _purity(feature, target) if distinct <= len(feature) / 5 else 0.0)


def _purity(feature: pd.Series, target: pd.Series) -> float:
    """The share of the errors of guessing the commonest target that the feature removes."""
    pairs = pd.DataFrame({"feature": feature, "target": target}).value_counts()
    right = pairs.groupby(level=0, observed=True).max().sum()
    commonest = target.value_counts().max()
    return float((right - commonest) / max(len(target) - commonest, 1))
