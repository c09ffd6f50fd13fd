"""Checks on the target: its classes in each fold, and features that give it away."""

import numpy as np

from spatialcv._common import arg, listing
from spatialcv.auditing.evidence import (
    FAILED,
    NEEDS_REVIEW,
    NOT_APPLICABLE,
    NOT_CHECKED,
    PASSED,
    Check,
    Evidence,
)
from spatialcv.auditing.giveaways import CERTAIN, SUSPICIOUS, strengths
from spatialcv.auditing.interpolations import interpolated

_LARGEST_SHIFT = 0.25  # in a class's share; a fold beyond it scores another problem


def class_balance(evidence: Evidence) -> Check:
    target = evidence.samples.target
    if target is None or not target.is_single:
        return Check(NOT_CHECKED, "No single target was given.")
    if target.kind != "classes":
        kind = "taken as counts" if target.kind == "counts" else "continuous"
        return Check(NOT_APPLICABLE, f"The target is {kind}.")
    code, labels, known = target.codes, target.classes, target.codes >= 0
    shares, shift = np.bincount(code[known]) / known.sum(), 0.0
    for fold, sides in zip(evidence.examined, evidence.sides(), strict=True):
        trained, tested = (np.bincount(code[side & known], minlength=len(labels)) for side in sides)
        for side, counts in (("training", trained), ("test", tested)):
            if counts.sum() > 1 and not counts.all():
                message = (
                    f"Fold {fold} has no {side} row of class {listing(labels[counts == 0])}. "
                    "Stratify, or make fewer folds."
                )
                return Check(NEEDS_REVIEW, message, np.flatnonzero(known & (counts[code] == 0)))
        if tested.sum() > 1:
            shift = max(shift, np.abs(tested / tested.sum() - shares).max())
    message = f"A fold's class shares differ from the whole by at most {100 * shift:.0f} points."
    if shift > _LARGEST_SHIFT:
        return Check(NEEDS_REVIEW, f"{message} Stratify.")
    return Check(PASSED, message)


def target_leakage(evidence: Evidence) -> Check:
    target = evidence.samples.target
    if target is None or not target.is_single:
        return Check(NOT_CHECKED, "No single target was given.")
    if target.twin is not None and evidence.features is None:
        # Only the caller knows whether the model will see that column.
        return Check(
            FAILED,
            f"The column {target.twin!r} equals the target. If the model does not get it, pass "
            f"{arg('y')} by that name, or list the model's columns with {arg('features=')}.",
        )
    if evidence.table.empty:
        return Check(NOT_CHECKED, "X has no table of features to examine.")
    strength = strengths(evidence.samples, evidence.table)
    for least, status, how in ((CERTAIN, FAILED, ""), (SUSPICIOUS, NEEDS_REVIEW, "nearly ")):
        if len(suspects := strength.index[strength >= least]):
            return Check(
                status,
                f"The feature {listing(suspects)} alone {how}determines the target. Drop it "
                "unless it is really known at prediction time.",
            )
    if names := interpolated(evidence.samples, evidence.table):
        return Check(
            NEEDS_REVIEW,
            f"The feature {listing(names)} looks like an interpolation of nearby targets. If so, "
            "test rows' targets are in the training features: use SpatialLag inside the model.",
        )
    return Check(PASSED, "No single feature gives the target away.")
