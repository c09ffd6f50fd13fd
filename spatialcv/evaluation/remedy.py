"""Find a design that passes the audit which the given one failed."""

from dataclasses import replace
from itertools import chain, islice

from spatialcv.auditing.checks import Audit
from spatialcv.auditing.evidence import FAILED, NEEDS_REVIEW, Evidence
from spatialcv.geo.locations import Locations
from spatialcv.recommend.recommendation import feasible_options
from spatialcv.splitters.base import Splitter

_MOST_AUDITED = 4  # of each kind of design
_OF_DESIGN = (
    "row_overlap",
    "duplicate_samples",
    "group_leakage",
    "spatial_separation",
    "temporal_order",
)


def _forecasts(evidence: Evidence) -> bool:
    """Whether the folds hold out periods, or were given as splits that train on the past."""
    if evidence.folds.plan.periods is not None:
        return True
    ticks, (train, test) = evidence.samples.timeline.ticks, evidence.folds[0]
    return bool(len(train) and len(test) and ticks[train].max() <= ticks[test].min())


def passing_design(evidence: Evidence) -> Splitter | None:
    """One that leaves nothing to review if there is one, and else one that fails nothing."""
    samples = evidence.samples
    area = evidence.prediction_area if isinstance(evidence.prediction_area, Locations) else None
    kinds = [samples]
    has_units = samples.coordinates is not None or samples.groups is not None
    if samples.timestamps is not None and has_units and not _forecasts(evidence):
        # The folds asked nothing about forecasts, so the nearest design holds out no times either.
        kinds.insert(0, replace(samples, timestamps=None))
    fallback = None
    for option, folds, _ in chain(
        *(islice(feasible_options(s, area, 5, []), _MOST_AUDITED) for s in kinds)
    ):
        checks = Audit.of(replace(evidence, folds=folds)).checks
        statuses = {checks[name].status for name in _OF_DESIGN}
        if not statuses & {FAILED, NEEDS_REVIEW}:
            return option.splitter
        if fallback is None and FAILED not in statuses:
            fallback = option.splitter
    return fallback
