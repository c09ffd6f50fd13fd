"""What a reader of the scores should know, in sentences."""

from spatialcv._common import counted, to_digits
from spatialcv.evaluation.estimates import Estimates
from spatialcv.metrics.scorecard import Scorecard


def on_the_area(estimates: Estimates) -> list[str]:
    """What the prediction area did to the estimate, if there is one."""
    if (area := estimates.study.area) is None:
        return []
    if area.obstacle:
        return [f"The estimate is not corrected for the prediction area, because {area.obstacle}."]
    metric = estimates.metrics[0]
    plain, corrected = (
        metric.estimate(estimates.validation.table)[0],
        estimates.scores[metric.name][0],
    )
    change = f" ({corrected / plain - 1:+.0%})" if metric.scale == "loss" and plain > 0 else ""
    low, high, _ = estimates.intervals.loc[metric.name]
    lines = [
        "The estimate is corrected for the prediction area: test rows are weighted to match it in "
        f"their likely values and in how hard they are to predict. That moves {metric.name} from "
        f"{to_digits(plain, high - low)} to {to_digits(corrected, high - low)}{change}."
    ]
    if area.left_out >= 0.01:
        lines.append(
            f"It leaves out {area.left_out:.0%} of the area, where a feature is missing or has a "
            "class that no sample has."
        )
    if (inside := area.share_inside / (1 - area.left_out)) < 0.5:
        lines.append(
            f"But the area lies mostly beyond what the samples cover: {1 - inside:.0%} of it is "
            "outside the area of applicability, where no test row can vouch for the estimate."
        )
    return lines


def on_the_scores(estimates: Estimates, card: Scorecard) -> list[str]:
    jackknife, first, n_folds = estimates.jackknife, card.metrics[0], len(card.folds)
    lines = [f"The intervals rest on {jackknife.description}."]
    if not jackknife.has_enough:
        lines = [f"There is no interval. The scores rest on {jackknife.description}."]
    if (over_folds := card.over_folds(first))["folds_scored"]:
        lost, scored = int(over_folds["folds_lost_to_baseline"]), int(over_folds["folds_scored"])
        lines.append(
            f"On {first.name}, the model lost to the baseline in {lost:,} of "
            f"{counted(scored, 'fold')}."
        )
    for metric in card.metrics:
        if reason := estimates.scores[metric.name][1]:
            lines.append(f"There is no {metric.name}: {reason}.")
            continue
        if 0 < (count := card.by_fold[metric.name].count()) < n_folds:
            missing = counted(n_folds - count, "fold")
            lines.append(f"{missing} could not give {metric.name}; see the notes in scores.")
        if remark := metric.remark(estimates.table):
            lines.append(remark)
        elif jackknife.has_enough and (reason := estimates.why_no_interval(metric.name)):
            lines.append(f"{metric.name} has no interval, as {reason}.")
    if (extra := card.table.n_folds - n_folds) > 0:
        lines.append(
            f"The folds test presences alone. To score them against the background, {extra} more "
            "fits each held out a part of that at random, and predicted it."
        )
    elif card.n_untested:
        lines.append(f"No fold tests {card.n_untested:,} of the rows.")
    return list(dict.fromkeys(lines))
