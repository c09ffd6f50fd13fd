"""Without a stated distance to keep, ask whether test rows sit right among training rows."""

import numpy as np

from spatialcv._common import Array, arg, first_rows, sample_positions
from spatialcv.auditing.evidence import NEEDS_REVIEW, PASSED, Check, Evidence
from spatialcv.geo.locations import Locations
from spatialcv.geo.space import Space

_PROBES = 2000  # rows, which give a share to about one point in a hundred
_LARGEST_PLOT = 16  # locations
# How much farther the next location must be for those before it to count as one plot. Less will do
# if they are one group.
_JUMP, _JUMP_BETWEEN_GROUPS = 5, 1.5
_AS_RANDOM = 0.56  # of the share of neighbours that random folds would put in training


def interleaved(evidence: Evidence, locations: Locations) -> Check:
    sites, site = locations.ground.points.sites
    probes, groups = sample_positions(len(site), _PROBES), evidence.samples.groups
    group_at = groups[first_rows(site)] if groups is not None and groups.ndim == 1 else None
    neighbour = _next_plot(sites, site[probes], group_at)
    tested, at_random, split = 0, 0.0, np.zeros(len(probes), dtype=np.intp)
    for train, test in evidence.sides():
        trained = np.zeros(len(sites), dtype=bool)
        trained[site[train]] = True
        count = int(test[probes].sum())
        tested, at_random = tested + count, at_random + count * trained.mean()
        split += test[probes] & trained[neighbour]
    share = split.sum() / max(tested, 1)
    finding = f"For {share:.0%} of test rows, the nearest other place is in training"
    if split.sum() > _AS_RANDOM * at_random:
        advice = (
            "Unless you predict only among the samples, use larger blocks or a buffer; "
            f"or pass {arg('prediction_area')}."
        )
        message = f"{finding}; random folds give {at_random / tested:.0%}. {advice}"
        return Check(NEEDS_REVIEW, message, probes[split > 0])
    buffer = evidence.folds.plan.buffer
    return Check(PASSED, f"{finding}." + (f" The buffer is {buffer.label}." if buffer else ""))


def _next_plot(sites: Space, own: Array, group_at: Array | None) -> Array:
    """The site nearest to each of ``own``, passing over any subplots of its own plot."""
    most = min(_LARGEST_PLOT + 1, len(sites))
    distance, found = sites.tree.query(sites.embedded[own], list(range(min(2, most), most + 1)))
    if found.shape[1] < 2:
        return found[:, 0]
    growth = distance[:, 1:] / distance[:, :-1].clip(1e-300)
    ends_plot = growth > _JUMP
    if group_at is not None:
        within = np.logical_and.accumulate(group_at[found] == group_at[own, None], axis=1)
        ends_plot |= within[:, :-1] & ~within[:, 1:] & (growth > _JUMP_BETWEEN_GROUPS)
    last_jump = ends_plot.shape[1] - ends_plot[:, ::-1].argmax(axis=1)
    return found[np.arange(len(own)), np.where(ends_plot.any(axis=1), last_jump, 0)]
