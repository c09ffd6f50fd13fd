"""An evaluation in words: the estimate first, then what a reader needs in order to trust it."""

import html
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spatialcv._common import listing, to_digits
from spatialcv.auditing.evidence import FAILED, NEEDS_REVIEW, NOT_CHECKED

if TYPE_CHECKING:
    from spatialcv.evaluation.result import Evaluation

_WIDTH = 100  # characters, which fit a notebook's cell


def with_interval(result: "Evaluation", metric: str, *values: float) -> list[str]:
    """Values of a metric, with the digits that its interval supports."""
    low, high, _ = result.intervals.loc[metric]
    return [to_digits(value, high - low) for value in values]


def to_their_digits(table: pd.DataFrame) -> pd.DataFrame:
    """Each line's numbers as text, with the digits that its ``low`` and ``high`` support."""
    widths = (table["high"] - table["low"]).to_numpy()
    numbers = table.select_dtypes(float).items()
    return table.assign(**{name: list(map(to_digits, column, widths)) for name, column in numbers})


def headline(result: "Evaluation") -> str:
    name = result.setup.metrics[0].name
    low, high, _ = result.intervals.loc[name]
    estimate, *ends = with_interval(result, name, result.estimate[name], low, high)
    interval = "no interval" if np.isnan(low) else f"95% interval {' to '.join(ends)}"
    return (
        f"Estimated {name} {estimate} ({interval}) for {result.setup.model_name} predicting "
        f"{result.setup.subject}."
    )


def _alarm(result: "Evaluation") -> list[str]:
    failed = [name for name, check in result.checks.items() if check.status == FAILED]
    return [f"THE AUDIT FAILED ({', '.join(failed)}), so the scores are too good."] * bool(failed)


def verdict(result: "Evaluation", in_words: str = "") -> str:
    """Whether the model beats the baseline on the first metric, by their paired difference."""
    name = result.setup.metrics[0].name
    paired, rival = (
        result.versus(metric=name).iloc[0],
        f"the baseline ({result.setup.baseline_name})",
    )
    if np.isnan(paired["lead"]):
        return f"The model cannot be compared with {rival} on {in_words or name}."
    rival += (
        f", whose {in_words or name} is {with_interval(result, name, result.baseline[name])[0]}"
    )
    if paired["lead"] <= 0:
        return f"The model does not beat {rival}."
    if np.isnan(paired["low"]):
        return f"The model is ahead of {rival}, but with no interval that could be chance."
    if not paired["is_clear"]:
        return f"The model does not clearly beat {rival}: its lead could be chance."
    return f"The model beats {rival}."


def overview(result: "Evaluation") -> pd.DataFrame:
    summary = result.summary()
    table = pd.concat([summary["estimate"], result.intervals[["low", "high"]]], axis=1)
    table = table.join(summary[["baseline", "pooled", "fold_mean", "fold_spread"]])
    if result.setup.has_plain_baseline:  # these would only tell the folds' means apart
        table.loc[table.index.isin(["slope", "boyce"]), "baseline"] = np.nan
    is_rounding = table.abs().lt(1e-12 * table.abs().max(axis=1), axis=0)
    return to_their_digits(table.mask(is_rounding, 0).astype(float)).reset_index()


def facts(result: "Evaluation") -> list[str]:
    """What was scored, and how."""
    setup, features = result.setup, result.features
    shown = (
        "those of X, which has no names" if features is None else listing(features, 30) or "none"
    )
    count = f" ({len(features):,} in all)" if features and len(features) > 30 else ""
    lines = [f"Design: {result.folds.description}", f"Features: {shown}{count}"]
    if (frequency := result.selection_frequency) is not None:
        chosen = frequency[frequency > 0]
        shares = ", ".join(f"{name} {share:.0%}" for name, share in chosen.head(30).items())
        lines.append(f"Selected, by share of folds: {shares}{', ...' * (len(chosen) > 30)}")
    if setup.exposure is not None:
        how = "weighted by it" if setup.takes_weights else "unweighted, as it takes no weights"
        lines.append(f"Exposure: {setup.exposure!r}. The model learns the rate, {how}.")
    if setup.trials is not None:
        how = "weighted by them" if setup.takes_weights else "unweighted, as it takes no weights"
        lines.append(f"Trials: {setup.trials!r}. The model learns the prevalence, {how}.")
    if setup.n_background:
        lines.append(f"Background: {setup.n_background:,} of the rows, which are no absences.")
    if (classes := setup.classes) is not None and result.positive_class is not None:
        events = f"{setup.n_events:,} of {result.folds.samples.n:,} rows"
        lines.append(f"Positive class: {result.positive_class!r}, in {events}")
    elif classes is not None and len(classes) == 2:
        lines.append(
            "Positive class: none was given, and these metrics need none. Residuals are those of "
            f"{listing(classes[-1:])}."
        )
    elif classes is not None:
        lines.append(f"Positive class: each of the {len(classes):,} in turn, averaged")
    return lines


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
            wrapped(headline(result), *_alarm(result), verdict(result)),
            overview(result).to_string(index=False),
            wrapped(*facts(result), *result.remarks()),
            repr(result.audit) if every_check else wrapped(*_audit(result)),
        ]
    )


def as_html(result: "Evaluation") -> str:
    def paragraph(lines: list[str]) -> str:
        return "<p>" + "<br>".join(map(html.escape, lines)) + "</p>"

    lead = f"<p><b>{html.escape(headline(result))}</b><br>{html.escape(verdict(result))}</p>"
    lead = "".join(f'<p style="color:#d0410f"><b>{line}</b></p>' for line in _alarm(result)) + lead
    table = overview(result).to_html(index=False, border=0)
    return lead + table + paragraph(facts(result) + result.remarks()) + paragraph(_audit(result))
