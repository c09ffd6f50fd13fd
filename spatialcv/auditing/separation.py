"""Checks that test and training rows are apart: as rows, in groups, in space and in time."""

from collections.abc import Callable

import numpy as np

from spatialcv._common import Array, arg, chunks, counted, in_python
from spatialcv.auditing.evidence import (
    DESCRIBED,
    FAILED,
    NEEDS_REVIEW,
    PASSED,
    Check,
    Evidence,
)
from spatialcv.auditing.interleaving import interleaved
from spatialcv.auditing.lookalikes import hidden_groups
from spatialcv.diagnostics.distances import matched_space
from spatialcv.geo.lengths import resolve_length
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.buffers import bits_within


def row_overlap(evidence: Evidence) -> Check:
    rows = np.empty(0, dtype=np.intp)
    if evidence.folds.plan.tests.as_given(0) is not None:  # our own plans cannot overlap
        rows = np.unique(
            np.concatenate([test[np.isin(test, train)] for train, test in evidence.folds])
        )
    if len(rows):
        return Check(FAILED, f"A fold both trains and tests on {counted(len(rows), 'row')}.", rows)
    return Check(PASSED, "No row is on both sides of a fold.")


def _groups(evidence: Evidence) -> Array | None:
    levels = evidence.samples.hierarchy
    return (
        evidence.samples.groups
        if evidence.samples.groups is not None or not levels
        else [*levels.values()][-1]
    )


def group_leakage(evidence: Evidence) -> Check:
    groups = _groups(evidence)
    if groups is None:
        return hidden_groups(evidence)
    if len(rows := evidence.straddling(groups)):
        found = f"Training holds the group of {counted(len(rows), 'test row')}."
        return Check(FAILED, f"{found} {_cure_for_groups(evidence)}", rows)
    return Check(PASSED, f"None of the {groups.max() + 1:,} groups is on both sides of a fold.")


def _cure_for_groups(evidence: Evidence) -> str:
    """A split by time cannot just become one by group, which would then train on the future."""
    if not _is_forward(evidence):
        return "Split by group."
    in_space = "GroupKFold()" if evidence.samples.coordinates is None else "SpatialBlockCV()"
    both = in_python(f"SpaceTimeCV({in_space}, TimeSeriesSplit())", "--method spacetime")
    return (
        f"To score forecasts for new groups, use {both}. To score them for these same groups, "
        f"such as known stations, leave {arg('groups=')} out."
    )


def spatial_separation(evidence: Evidence) -> Check:
    locations = evidence.samples.coordinates
    if locations is None:
        on_ground = (
            evidence.prediction_area is not None and matched_space(evidence.folds) == "ground"
        )
        if evidence.min_distance is not None or on_ground:
            evidence.samples.need(
                "coordinates", f"An audit with {arg('min_distance')} or {arg('prediction_area')}"
            )
        return evidence.lacking("coordinates", "No coordinates were given.")
    steps: tuple[Callable[[Evidence, Locations], Check | None], ...] = (
        _too_close,
        _shared_locations,
        _against_prediction_area,
        _interleaved,
    )
    found = [check for step in steps if (check := step(evidence, locations)) is not None]
    faults = [check for check in found if check.status != PASSED]
    return faults[0] if faults else Check(PASSED, " ".join(check.message for check in found))


def _too_close(evidence: Evidence, locations: Locations) -> Check | None:
    if evidence.min_distance is None:
        return None
    least = resolve_length("min_distance", evidence.min_distance, locations)
    close = np.zeros(len(locations), dtype=bool)
    for batch in chunks(len(evidence.examined), 8):
        sides = [evidence.folds.masks(fold) for fold in evidence.examined[batch]]
        trains, tests = (np.packbits(masks, axis=0)[0] for masks in zip(*sides, strict=True))
        close |= (bits_within(locations.space(least.on_ground), trains, least.value) & tests) != 0
    if close.any():
        message = (
            f"A training row is within {least.label} of {counted(close.sum(), 'test row')}. "
            "Use a buffer."
        )
        return Check(FAILED, message, np.flatnonzero(close))
    return Check(PASSED, f"Every training row is more than {least.label} from the test rows.")


def _shared_locations(evidence: Evidence, locations: Locations) -> Check:
    sites, site = locations.ground.sites
    rows = evidence.straddling(site) if len(sites) < len(site) else site[:0]
    if not len(rows):
        return Check(PASSED, "No location is on both sides of a fold.")
    message = f"The location of {counted(len(rows), 'test row')} is also in training"
    if evidence.folds.plan.tests.periods or _is_forward(evidence):
        return Check(
            NEEDS_REVIEW, f"{message}: right for known places, but not for new ones.", rows
        )
    return Check(FAILED, f"{message}. Hold out whole locations.", rows)


def _against_prediction_area(evidence: Evidence, locations: Locations) -> Check | None:
    if (report := evidence.distances) is None:
        return None
    return Check(PASSED if report.verdict == "matched" else NEEDS_REVIEW, repr(report))


def _interleaved(evidence: Evidence, locations: Locations) -> Check | None:
    is_stated = evidence.min_distance is not None or evidence.prediction_area is not None
    return None if is_stated else interleaved(evidence, locations)


def _late_rows(evidence: Evidence) -> Array:
    """The training rows that are not over before their fold's first test row."""
    times, late = evidence.samples.timeline, np.zeros(evidence.samples.n, dtype=bool)
    ends = times.ticks if times.ends is None else times.ends
    for train, test in evidence.sides():
        late |= train & (ends >= times.ticks[test].min())
    return np.flatnonzero(late)


def _overlapping_rows(evidence: Evidence, ends: Array) -> Array:
    starts, found = evidence.samples.timeline.ticks, np.zeros(len(ends), dtype=bool)
    for train, test in evidence.sides():
        # The test intervals that have begun by a row's end, less those over before its start.
        begun = np.sort(starts[test]).searchsorted(ends, "right")
        found |= train & (begun > np.sort(ends[test]).searchsorted(starts))
    return np.flatnonzero(found)


def _is_forward(evidence: Evidence) -> bool:
    return evidence.samples.timestamps is not None and not len(_late_rows(evidence))


def temporal_order(evidence: Evidence) -> Check:
    times, plan = evidence.samples.timestamps, evidence.folds.plan
    if times is None:
        return evidence.lacking("timestamps", "No timestamps were given.")
    if not len(late := _late_rows(evidence)):
        return Check(PASSED, "Every training row is earlier than its fold's test rows.")
    found = f"Training holds {counted(len(late), 'row')} no earlier than the first test row"
    if times.ends is not None and len(rows := _overlapping_rows(evidence, times.ends)):
        message = f"The interval of {counted(len(rows), 'training row')} overlaps a test row's."
        cure = in_python("PurgedKFoldCV with these end_times", "--method purged")
        return Check(FAILED, f"{message} Use {cure}.", rows)
    if plan.purged and evidence.folds.samples.timestamps is not None:
        return Check(
            DESCRIBED,
            "By design, training surrounds the test periods: "
            "this scores filling in, not forecasting.",
        )
    if plan.window is None and _tests_new_units(evidence):
        return Check(
            DESCRIBED,
            "By design, whole places or groups are held out at all times: this scores new ones "
            "in the same period, not forecasts.",
        )
    if plan.window is None and _tests_whole_stretches(evidence):
        return Check(
            NEEDS_REVIEW,
            f"{found}. That is sound for the same period, but not for forecasts.",
            late,
        )
    return Check(FAILED, f"{found}. Use a forward splitter with these timestamps.", late)


def _tests_new_units(evidence: Evidence) -> bool:
    """Whether the folds hold out places or groups, and so ask no question about time."""
    plan, locations = evidence.folds.plan, evidence.samples.coordinates
    if plan.blocks or plan.one_by_one:
        return True
    return any(
        label is not None and label.max() + 1 < len(label) and not len(evidence.straddling(label))
        for label in (_groups(evidence), locations.ground.sites[1] if locations else None)
    )


def _tests_whole_stretches(evidence: Evidence) -> bool:
    ticks = evidence.samples.timeline.ticks
    return not any(
        test.sum() == 1
        or (train & (ticks >= ticks[test].min()) & (ticks <= ticks[test].max())).any()
        for train, test in evidence.sides()
    )
