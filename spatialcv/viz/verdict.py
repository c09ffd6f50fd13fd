"""The four questions that a report answers first, in plain words."""

import re

import numpy as np

from spatialcv._common import number
from spatialcv.auditing.evidence import (
    DESCRIBED,
    FAILED,
    NEEDS_REVIEW,
    NOT_APPLICABLE,
    NOT_CHECKED,
    PASSED,
)
from spatialcv.evaluation import printout
from spatialcv.evaluation.result import Evaluation
from spatialcv.mapping.profile import ErrorProfile

_METRICS = {
    "rmse": "root mean square error",
    "mae": "mean absolute error",
    "mse": "mean squared error",
    "r2": "R²",
    "spatial_r2": "spatial R²",
    "temporal_r2": "temporal R²",
    "poisson_deviance": "mean Poisson deviance",
    "roc_auc": "area under the ROC curve",
    "brier": "Brier score",
    "f1": "F1 score",
}
STATUSES = {
    PASSED: "The check found nothing.",
    FAILED: "Test rows leak into training, so the score is too good.",
    NEEDS_REVIEW: "It may be a leak or may be harmless. Someone who knows the data must judge.",
    NOT_CHECKED: "What the check needs was not given.",
    NOT_APPLICABLE: "The check has nothing to look at in these rows.",
    DESCRIBED: "The design does this on purpose, so it is stated and not judged.",
    "NOT_FULLY_VERIFIED": "Nothing failed, but not everything could be checked.",
}


def metric_in_words(name: str) -> str:
    if name == "score" or "<" in name:
        return "custom score (more is better)"
    return _METRICS.get(name, re.sub("^neg ", "negated ", name.replace("_", " ")))


def joined(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def interval_in_words(result: Evaluation) -> str:
    """That of the first metric, or why there is none."""
    low, high, _ = result.intervals.iloc[0]
    if not np.isnan(low):
        return f"95% interval {number(low)} to {number(high)}"
    return f"no interval, as {result.why_no_interval(result.setup.metrics[0].name)}"


def verdict(result: Evaluation, profile: ErrorProfile | None = None) -> dict[str, str]:
    name = result.setup.metrics[0].name
    score = f"The {metric_in_words(name)} is estimated at {number(result.estimate[name])}"
    if np.isnan(result.estimate[name]):
        score = f"There is no {metric_in_words(name)}, for the reason given under Scores"
    return {
        "How good is it?": f"{score} ({interval_in_words(result)}).",
        "Does it beat the baseline?": printout.verdict(result, metric_in_words(name)),
        "Does the split leak?": _leakage(result),
        "Where can it be trusted?": " ".join(_reach(result, profile)),
    }


def _leakage(result: Evaluation) -> str:
    def having(status: str) -> dict[str, str]:
        found = result.checks.items()
        return {name.replace("_", " "): c.message for name, c in found if c.status == status}

    if failed := having(FAILED):
        return f"Yes, so the score is too good. {' '.join(failed.values())}"
    doubtful = having(NEEDS_REVIEW)
    doubtful.pop("class balance", None)  # neither that nor folds that are too hard is a leak
    if result.distances is not None and result.distances.verdict == "pessimistic":
        doubtful.pop("spatial separation", None)
    if doubtful:
        return f"Possibly. {' '.join(doubtful.values())}"
    if unchecked := having(NOT_CHECKED):
        return f"No leak was found, but {joined(list(unchecked))} could not be checked."
    return "No leak was found."


def _reach(result: Evaluation, profile: ErrorProfile | None) -> list[str]:
    area, distances = result.area, result.distances
    if area is None:
        return [
            "For new rows that are as far from the samples, and as like them, as these test rows "
            "are to their training rows. No prediction area was given to check that against."
        ]
    lines = [] if distances is None else [distances.message]
    if area.obstacle:
        return [*lines, f"The area's conditions could not be checked, because {area.obstacle}."]
    reach = [
        f"In {area.share_inside:.0%} of the prediction area, where the features are like those "
        "that were tested."
    ]
    if profile is not None and profile.area is not None:
        low, high = map(number, profile.area["expected_error"].quantile([0.05, 0.95]))
        error = "chance of the wrong class" if profile.classifier else "expected error"
        reach.append(f"The {error} runs from {low} to {high} over nine tenths of the area.")
    return reach + lines
