"""An evaluation in words: the estimate first, then what a reader needs in order to trust it."""

import html
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from spatialcv._common import counted, listing, number, readable
from spatialcv.diagnostics.evidence import FAILED, NEEDS_REVIEW, NOT_CHECKED
from spatialcv.evaluation.handover import FitsItsOwnSteps, takes_weights
from spatialcv.evaluation.task import Task

if TYPE_CHECKING:
    from spatialcv.evaluation.result import Evaluation

_WIDTH = 100  # characters, which fit a notebook's cell
_PLAIN_BASELINES = {
    repr(DummyRegressor()): "the training mean",
    repr(DummyClassifier()): "the training class shares",
}


def model_name(model: Any) -> str:
    if isinstance(model, FitsItsOwnSteps):
        return model_name(model.estimator)
    return model_name(model.steps[-1][1]) if hasattr(model, "steps") else type(model).__name__


def baseline_name(task: Task) -> str:
    if task.exposure is not None and repr(task.baseline) == repr(DummyRegressor()):
        return "the training rate times exposure"
    return _PLAIN_BASELINES.get(repr(task.baseline)) or model_name(task.baseline)


def headline(result: "Evaluation") -> str:
    name = result.metrics[0].name
    low, high, _ = result.intervals.loc[name]
    interval = "no interval" if np.isnan(low) else f"95% interval {number(low)} to {number(high)}"
    return (
        f"Estimated {name} {number(result.estimate[name])} ({interval}) for "
        f"{model_name(result.task.model)} predicting {result.target}."
    )


def verdict(result: "Evaluation", metric_name: str = "") -> str:
    """Whether the model beats the baseline on the first metric, by their paired difference."""
    metric = result.metrics[0]
    ours, theirs = result.estimate[metric.name], result.baseline[metric.name]
    metric_name = metric_name or metric.name
    rival = f"the baseline ({baseline_name(result.task)})"
    if np.isnan(lead := metric.gain(ours) - metric.gain(theirs)):
        return f"The model cannot be compared with {rival} on {metric_name}."
    rival += f", whose {metric_name} is {number(theirs)}"
    if lead <= 0:
        return f"The model does not beat {rival}."
    margin = result.jackknife.margin_of_difference(metric, result.weighted_tables[1])
    if np.isnan(margin):
        return f"The model is ahead of {rival}, but with no interval that could be chance."
    if lead <= margin:
        return f"The model does not clearly beat {rival}: its lead could be chance."
    return f"The model beats {rival}."


def correction(result: "Evaluation") -> list[str]:
    """What the prediction area did to the estimate, if there is one."""
    if (fit := result.area_fit) is None:
        return []
    if fit.seen is None:
        return [f"The estimate is not corrected for the prediction area, because {fit.obstacle}."]
    metric = result.metrics[0]
    plain, corrected = metric.estimate(result.table)[0], result.estimate[metric.name]
    change = f" ({corrected / plain - 1:+.1%})" if metric.scale == "loss" and plain > 0 else ""
    lines = [
        "The estimate is corrected for the prediction area: test rows are weighted to match its "
        f"predicted values, their difficulty and its distances. That moves {metric.name} from "
        f"{number(plain)} to {number(corrected)}{change}."
    ]
    if fit.left_out >= 0.01:
        lines.append(
            f"It leaves out {fit.left_out:.0%} of the area, where a feature is missing or has a "
            "class that no sample has."
        )
    if (inside := fit.seen["inside"].mean()) < 0.5:
        lines.append(
            f"But the area lies mostly beyond what the samples cover: {1 - inside:.0%} of it is "
            "outside the area of applicability, where no test row can vouch for the estimate."
        )
    return lines


def overview(result: "Evaluation") -> pd.DataFrame:
    summary = result.summary()
    table = pd.concat([summary["estimate"], result.intervals[["low", "high"]]], axis=1)
    table = table.join(summary[["baseline", "pooled", "fold_mean", "fold_spread"]])
    if "slope" in table.index and repr(result.task.baseline) in _PLAIN_BASELINES:
        table.loc["slope", "baseline"] = np.nan  # it would only tell the folds' means apart
    is_rounding = table.abs().lt(1e-12 * table.abs().max(axis=1), axis=0)
    return table.mask(is_rounding, 0).reset_index()


def facts(result: "Evaluation") -> list[str]:
    """What was scored, and how."""
    task, features = result.task, result.features
    shown = (
        "those of X, which has no names" if features is None else listing(features, 30) or "none"
    )
    count = f" ({len(features):,} in all)" if features and len(features) > 30 else ""
    lines = [f"Design: {result.folds.description}", f"Features: {shown}{count}"]
    if (frequency := result.selection_frequency) is not None:
        chosen = frequency[frequency > 0]
        shares = ", ".join(f"{name} {share:.0%}" for name, share in chosen.head(30).items())
        lines.append(f"Selected, by share of folds: {shares}{', ...' * (len(chosen) > 30)}")
    if task.exposure is not None:
        how = (
            "weighted by it" if takes_weights(task.model) else "unweighted, as it takes no weights"
        )
        lines.append(f"Exposure: {task.exposure_name!r}. The model learns the rate, {how}.")
    if (classes := task.classes) is not None and task.positive is not None:
        lines.append(f"Positive class: {result.positive_class!r}")
    elif classes is not None and len(classes) == 2:
        lines.append(
            "Positive class: none was given, and these metrics need none. Residuals are those of "
            f"{listing(classes[-1:])}."
        )
    elif classes is not None:
        lines.append(f"Positive class: each of the {len(classes):,} in turn, averaged")
    return lines


def remarks(result: "Evaluation", reasons: dict[str, str]) -> list[str]:
    """``reasons`` says for each metric why it has no estimate, if it has none."""
    table, first = result.summary(), result.metrics[0].name
    lost, scored = table.loc[first, ["folds_lost_to_baseline", "folds_scored"]].astype(int)
    lines = [result.jackknife.remark]
    if scored:
        lines.append(
            f"On {first}, the model lost to the baseline in {lost:,} of {counted(scored, 'fold')}."
        )
    for metric, count in zip(result.metrics, table["folds_scored"], strict=True):
        if reason := reasons[metric.name]:
            lines.append(f"There is no {metric.name}: {reason}.")
            continue
        if 0 < count < len(result.folds):
            missing = counted(len(result.folds) - count, "fold")
            lines.append(f"{missing} could not give {metric.name}; see the notes in scores.")
        remark = metric.remark(result.weighted_tables[0])
        if (
            not remark
            and result.jackknife.has_enough
            and np.isnan(result.intervals["low"][metric.name])
        ):
            remark = f"{metric.name} has no interval: it needs rows that one unit holds all of."
        lines.append(remark)
    if result.n_untested:
        lines.append(f"No fold tests {result.n_untested:,} of the rows.")
    return [line for line in lines if line]


def diagnoses(result: "Evaluation") -> list[str]:
    return [f"{found!r}." for found in result.diagnostics if found is not None]


def _audit(result: "Evaluation") -> list[str]:
    checks = result.checks.items()
    lines = [f"Audit: {result.overall_status}"]
    for status in (FAILED, NEEDS_REVIEW):
        lines += [f"  {status} {name}: {c.message}" for name, c in checks if c.status == status]
    if unchecked := [name for name, check in checks if check.status == NOT_CHECKED]:
        lines.append(f"  {NOT_CHECKED}: {', '.join(unchecked)}")
    return lines


def as_text(result: "Evaluation", every_check: bool) -> str:
    def wrapped(*lines: str) -> str:
        options: Any = {"break_long_words": False, "break_on_hyphens": False}
        return "\n".join(
            textwrap.fill(t, _WIDTH, subsequent_indent="    ", **options) for t in lines
        )

    return "\n\n".join(
        [
            wrapped(headline(result), verdict(result), *correction(result)),
            readable(overview(result)).to_string(index=False),
            wrapped(*facts(result), *result.remarks()),
            repr(result.audit) if every_check else wrapped(*_audit(result)),
        ]
    )


def as_html(result: "Evaluation") -> str:
    def paragraph(lines: list[str]) -> str:
        return "<p>" + "<br>".join(map(html.escape, lines)) + "</p>"

    said = " ".join([verdict(result), *correction(result)])
    lead = f"<p><b>{html.escape(headline(result))}</b><br>{html.escape(said)}</p>"
    table = readable(overview(result)).to_html(index=False, border=0)
    return lead + table + paragraph(facts(result) + result.remarks()) + paragraph(_audit(result))
