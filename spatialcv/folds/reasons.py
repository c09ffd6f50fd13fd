"""Why a fold neither tests a row nor trains on it."""

from collections.abc import Iterator

import numpy as np

from spatialcv._common import Array, Mask
from spatialcv.folds.plan import Plan
from spatialcv.folds.tables import ROLES, roles
from spatialcv.rows.samples import Samples

_EXCLUDED = ROLES.index("excluded")
#: The state of a row that somebody else's split both tests and trains on.
ON_BOTH_SIDES = 255


def explained_roles(plan: Plan, samples: Samples, fold: int, reasons: list[str]) -> Array:
    """As ``roles``, but an excluded row also counts its reason's position in ``reasons``.

    New reasons are added to that list. Of several that apply to a row, the first is given.
    """
    states = roles(plan, samples, fold).view(np.uint8)
    unexplained = states == _EXCLUDED
    candidates = _reasons(plan, samples, fold)
    while unexplained.any():
        reason, applies = next(candidates, ("the splits leave it out", unexplained))
        if not (unexplained & applies).any():
            continue
        if reason not in reasons:
            reasons.append(reason)
        states[unexplained & applies] += reasons.index(reason)
        unexplained = unexplained & ~applies
    if (given := plan.tests.as_given(fold)) is not None:
        states[np.intersect1d(*given)] = ON_BOTH_SIDES
    return states


def _reasons(plan: Plan, samples: Samples, fold: int) -> Iterator[tuple[str, Mask]]:
    if plan.crossed:
        where, when = plan.along_axes(fold)
        in_space, in_time = (
            plan.space.tests.mask(samples, where),
            plan.time.tests.mask(samples, when),
        )
        yield from ((why, rows & ~in_time) for why, rows in _gaps(plan.time, samples, when))
        yield "its place is held out, but its time is not", in_space
        yield from _reasons(plan.space, samples, where)
        yield "its time is held out, but its place is not", in_time
        yield from _reasons(plan.time, samples, when)
        return
    yield from _gaps(plan, samples, fold)
    test = plan.tests.mask(samples, fold)
    if plan.units is not None and (partly := plan.tests.withheld(samples, fold)) is not None:
        yield "only some of its groups are held out", partly
    for rule in plan.exclusions:
        if plan.recorded is not None and rule.measures:
            yield rule.reason, plan.recorded.mask(fold)
        else:
            yield rule.reason, rule.drops(samples, plan.tests, fold, test)


def _gaps(plan: Plan, samples: Samples, fold: int) -> Iterator[tuple[str, Mask]]:
    """The rows that keep a fold's test period apart from its training rows."""
    if plan.periods is not None and plan.window is not None:
        ticks = samples.timeline.ticks
        between = (ticks > plan.window.last[fold, -1]) & (ticks < plan.periods.first[fold, 0])
        yield "its time is in the gap before the test period", between
    for rule in plan.exclusions:
        if rule.purges:
            yield rule.reason, rule.drops(samples, plan.tests, fold, plan.tests.mask(samples, fold))
