"""A design in words, from its plan and from the settings that it was made with."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from spatialcv._common import counted, sample_positions
from spatialcv.folds.plan import Plan
from spatialcv.folds.reasons import explained_roles
from spatialcv.folds.result import Folds
from spatialcv.splitters.base import Splitter

_FOLDS_ASKED = 12  # why they exclude rows; a design has few reasons, and they recur
_NOTES = {
    "at random": "Places went to folds at random, {}.",
    "skipped": "We skipped {}.",
    "gap": "A gap of {} lay between training and test.",
    "embargo": "An embargo of {} followed each test period.",
}
_ASSIGNMENTS = {
    "balanced": "so that the folds had about equal numbers of rows",
    "random": "at random",
    "systematic": "in turn",
    "checkerboard": "so that no two with a common edge shared one",
}
_MATCHING = "nearest neighbour distance matching"


def as_range(values: Iterable[int]) -> str:
    values = list(values)
    return " to ".join(dict.fromkeys(f"{end(values):,}" for end in (min, max)))


def _axes(folds: Folds) -> list[tuple[Plan, dict[str, Any]]]:
    """Each axis of the plan, with the settings that made it, as far as they are known."""
    plans = folds.plan.tests.axes
    if plans is None:
        return [(folds.plan, folds.parameters)]
    if not isinstance(folds.splitter, Splitter):
        return [(plan, {}) for plan in plans]
    settings = (part.settings(folds.samples.n) for part in folds.splitter.parts())
    return list(zip(plans, settings, strict=True))


def kind_of(folds: Folds) -> str:
    """To follow "by"."""
    return ", crossed with ".join(
        _kind(*axis, folds.method, folds.samples.n) for axis in _axes(folds)
    )


def _kind(plan: Plan, settings: dict[str, Any], method: str, n_rows: int) -> str:
    if plan.periods is not None:
        if plan.window is not None:
            return "testing periods that follow all of their training rows (Tashman 2000)"
        period, at_once = settings.get("period", "period"), plan.periods.first.shape[1]
        held_out = f"one {period}" if at_once == 1 else f"{at_once} periods"
        return f"holding out {held_out} at a time, and training on both sides of it (Racine 2000)"
    units, is_matched = plan.units, "prediction_area" in settings
    if plan.one_by_one:
        row = "row" if len(plan) == n_rows else "presence"
        if is_matched:
            return f"leaving out one {row} at a time, with {_MATCHING} (Milà et al. 2022)"
        return f"leaving out one {row} at a time" + " (Le Rest et al. 2014)" * bool(plan.buffer)
    if units is None:
        return f"the splits of {method.replace('Listed splits', 'a given list')}"
    repeats = f", in {len(units.repeats)} repeats of {units.n_folds}" * (len(units.repeats) > 1)
    if is_matched:
        among = " among standardised features" * (settings.get("space") == "features")
        return f"k-fold {_MATCHING}{among} (Linnenbrink et al. 2024){repeats}"
    if units.noun == "row":
        how = "at random" if settings.get("shuffle") else "in their given order"
        return f"dividing the rows {how}, without regard to place or group{repeats}"
    noun = {"block": "spatial block", "cluster": "environmental cluster"}.get(
        units.noun, units.noun
    )
    return f"holding out whole {noun}s (Roberts et al. 2017){repeats}"


def _blocks(plan: Plan, settings: dict[str, Any]) -> list[str]:
    if (partitions := plan.blocks) is None or (blocks := partitions.repeats[0].blocks) is None:
        return []
    count = as_range(len(repeat.fold_of_unit) for repeat in partitions.repeats)
    size = partitions.block_size
    are_single = all(len(repeat.fold_of_unit) == len(repeat.unit) for repeat in partitions.repeats)
    if are_single and "prediction_area" in settings:
        return ["Each location went to a fold by itself, and not in a cluster."]
    shape = blocks.tiling.in_words(None if size is None else size.label)
    dealt = _ASSIGNMENTS.get(settings.get("assignment", ""))
    return [
        f"The {count} blocks that held rows were {shape}"
        + (f", and went to folds {dealt}." if dealt else ".")
    ]


def _details(plan: Plan, settings: dict[str, Any], name: str) -> list[str]:
    lines = _blocks(plan, settings)
    if settings.get("stratify") or name.startswith("Stratified"):
        lines.append("The folds were stratified by the target.")
    if settings.get("distance_scale", 1) != 1 and "at random" not in plan.notes:
        lines.append(f"They aimed at {settings['distance_scale']:g} times the area's distances.")
    if (level := settings.get("hierarchy_level")) is not None:
        lines.append(f"The groups were those of the level {level}.")
    if settings.get("spatial_weight"):
        lines.append(f"Location had {settings['spatial_weight']:.0%} of the weight in clustering.")
    if plan.window is not None and len(plan) > 1:
        grows = np.ptp(plan.window.first[:, 0]) == 0
        lines.append(f"The training period {'grew' if grows else 'moved on'} from fold to fold.")
    if _is_seeded(settings) and isinstance(seed := settings["random_state"], numbers.Integral):
        lines.append(f"The seed was {seed}.")
    return lines


def _is_seeded(settings: dict[str, Any]) -> bool:
    """Whether another seed could have given other folds."""
    if "random_state" not in settings or settings.get("shuffle") is False:
        return False
    is_fixed = settings.get("assignment") in ("systematic", "checkerboard")
    return not is_fixed or settings["block_shape"] == "kmeans" or settings["n_repeats"] > 1


def design_in_words(folds: Folds, n_test: Iterable[int], n_train: Iterable[int]) -> list[str]:
    plan, is_given = folds.plan, folds.plan.tests.as_given(0) is not None
    lines = [f"We scored it on {counted(len(folds), 'fold')} by {kind_of(folds)}."]
    parts = folds.splitter.parts() if isinstance(folds.splitter, Splitter) else ()
    names = [type(part).__name__ for part in parts] or [folds.method] * 2
    for axis, name in zip(_axes(folds), names, strict=False):
        lines += [] if is_given else _details(*axis, name)
    lines += [_NOTES[name].format(value) for name, value in plan.notes.items() if name in _NOTES]
    if plan.units is None and plan.periods is None and folds.samples.groups is not None:
        lines.append(f"The rows were in {counted(folds.samples.groups.max() + 1, 'group')}.")
    tested = as_range(n_test)
    # Somebody else's splits may train on test rows too.
    trained = as_range((len(train) for train, _ in folds) if is_given else n_train)
    lines.append(f"Each fold tested {tested} row{'s' * (tested != '1')} and trained on {trained}.")
    reasons = [rule.reason for rule in plan.space.exclusions if rule.buffer]
    for fold in [] if is_given else sample_positions(len(folds), _FOLDS_ASKED).tolist():
        explained_roles(plan, folds.samples, fold, reasons)
    if reasons:
        lines.append(f"This design keeps a row out of training if {'; or if '.join(reasons)}.")
    return lines
