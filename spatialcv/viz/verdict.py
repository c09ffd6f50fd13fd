"""The four questions that a report answers first, in plain words."""

from typing import Any

import numpy as np

from spatialcv._common import to_digits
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
from spatialcv.recommend.recommendation import as_call
from spatialcv.viz.terms import joined, meaning, metric_in_words

STATUSES = {
    PASSED: "The check found nothing.",
    FAILED: "Test rows leak into training, so the score is too good.",
    NEEDS_REVIEW: "It may be a leak or may be harmless. Someone who knows the data must judge.",
    NOT_CHECKED: "What the check needs was not given.",
    NOT_APPLICABLE: "The check has nothing to look at in these rows.",
    DESCRIBED: "The design does this on purpose, so it is stated and not judged.",
    "NOT_FULLY_VERIFIED": "Nothing failed, but not everything could be checked.",
}


def interval_in_words(result: Evaluation) -> str:
    """That of the first metric, or why there is none."""
    name, (low, high, _) = result.setup.metrics[0].name, result.intervals.iloc[0]
    if not np.isnan(low):
        return f"95% interval {' to '.join(printout.with_interval(result, name, low, high))}"
    return f"no interval, as {result.why_no_interval(name)}"


def failed_checks(result: Evaluation) -> dict[str, str]:
    return _having(result, FAILED)


def _having(result: Evaluation, status: str) -> dict[str, str]:
    found = result.checks.items()
    return {name.replace("_", " "): c.message for name, c in found if c.status == status}


def failure(result: Evaluation, design: str = "") -> dict[str, Any] | None:
    """What comes before all else, if the audit failed."""
    if not (failed := failed_checks(result)):
        return None
    return {
        "title": f"The audit{f' of {design}' * bool(design)} failed: do not use these scores",
        "findings": [
            "Training could see the answers to the tests, so the scores are too good.",
            *(f"{name.capitalize()}: {message}" for name, message in failed.items()),
        ],
        "remedy": remedy(result),
    }


def remedy(result: Evaluation) -> str:
    failed, steps = failed_checks(result), []
    if failed.pop("target leakage", None):
        steps.append(
            "No design can mend a feature that gives the target away: it must be left out."
        )
    if failed and (splitter := result.passing_design) is not None:
        steps.append(f"On these rows, the folds of cv={as_call(splitter)} pass the audit.")
        steps.append("That is, no check fails, though one may still ask for your review.")
        if result.setup.has_times and not any("timestamps" in p.needs() for p in splitter.parts()):
            steps.append("They score new places or groups on the same dates, and not forecasts.")
    elif failed:
        steps.append(
            "None of the usual designs passes on these rows. Remove copies of rows, or name what "
            "ties them together as their groups."
        )
    return " ".join(steps)


def estimate_in_words(result: Evaluation) -> str:
    """A sentence on the first metric and its interval."""
    name = result.setup.metrics[0].name
    value = printout.with_interval(result, name, result.estimate[name])[0]
    score = f"The {metric_in_words(name)} is estimated at {value}"
    if np.isnan(result.estimate[name]):
        score = f"There is no {metric_in_words(name)}, for the reason given under Scores"
    return f"{score} ({interval_in_words(result)})."


def verdict(result: Evaluation, profile: ErrorProfile | None = None) -> dict[str, str]:
    name = result.setup.metrics[0].name
    return {
        "How good is it?": f"{estimate_in_words(result)} That is {meaning(name)}.",
        "Does it beat the baseline?": printout.verdict(result, metric_in_words(name)),
        "Does the split leak?": _leakage(result),
        "Where can it be trusted?": " ".join(_reach(result, profile)),
    }


def _leakage(result: Evaluation) -> str:
    if failed_checks(result):
        return "Yes, so the score is too good. See above."
    doubtful = _having(result, NEEDS_REVIEW)
    doubtful.pop("class balance", None)  # neither that nor folds that are too hard is a leak
    if result.distances is not None and result.distances.verdict == "pessimistic":
        doubtful.pop("spatial separation", None)
    if doubtful:
        return f"Possibly. {' '.join(doubtful.values())}"
    if unchecked := _having(result, NOT_CHECKED):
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
    if np.isnan(area.share_inside):
        return [*lines, f"The area's conditions could not be checked, because {area.obstacle}."]
    reach = [
        f"In {area.share_inside:.0%} of the prediction area, where the features are like those "
        "that were tested. That part is called the area of applicability."
    ]
    if profile is not None and profile.area is not None:
        ends = profile.area["expected_error"].quantile([0.05, 0.95]).to_numpy()
        low, high = (to_digits(end, np.ptp(ends)) for end in ends)
        error = "chance of the wrong class" if profile.classifier else "expected error"
        reach.append(f"The {error} runs from {low} to {high} over nine tenths of the area.")
    return reach + lines
