"""The split diagram: each fold as a bar along time, groups or rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialcv._common import Array
from spatialcv.folds import tables
from spatialcv.folds.result import Folds

MOST_BARS = 40
_MOST_SLOTS = 500  # each then has a pixel or two
_BAR = 0.76  # of a line's height, which leaves a gap between bars


@dataclass(frozen=True)
class Diagram:
    #: Rectangles: ``fold``, ``role``, ``left``, ``right``, ``top`` and ``bottom``.
    pieces: pd.DataFrame
    chosen: Sequence[int]
    x_label: str
    y_label: str
    #: Where one group ends and the next begins, if there are few enough to mark.
    dividers: Array

    @classmethod
    def of(cls, folds: Folds, chosen: Sequence[int] | None = None, dates: bool = True) -> "Diagram":
        """For folds in space and time, the diagram of the time axis.

        Without ``dates``, rows are laid out by their order in time, so that no time shows.
        """
        plan, samples = folds.plan.time, folds.samples
        if chosen is None or folds.plan.crossed:
            chosen = evenly_spaced(len(plan), MOST_BARS)
        partitions, dividers = plan.units, np.empty(0)
        timed = plan.periods is not None and samples.timestamps is not None
        if timed and dates:
            slot, edges, label = *_time_slots(folds), "Time"
        else:
            rank, label = np.arange(samples.n), "Row"
            if timed:
                rank = np.argsort(np.argsort(samples.timeline.ticks, kind="stable"))
                label = "Rows, in order of time"
            elif partitions and partitions.noun == "group" and partitions.repeats[0].unit.ndim == 1:
                unit, label = partitions.repeats[0].unit, "Rows, in order of group"
                rank = np.argsort(np.argsort(unit, kind="stable"))
                dividers = np.bincount(unit).cumsum()[:-1] if unit.max() < 120 else dividers
            count = min(samples.n, _MOST_SLOTS)
            slot, edges = rank * count // samples.n, np.linspace(0, samples.n, count + 1)
        bars = [
            _bar(slot, edges, tables.roles(plan, samples, fold), line).assign(fold=fold)
            for line, fold in enumerate(chosen)
        ]
        y_label = "Fold in time" if plan is not folds.plan else "Fold"
        return cls(pd.concat(bars, ignore_index=True), chosen, label, y_label, dividers)


def evenly_spaced(n: int, most: int) -> list[int]:
    return np.linspace(0, n - 1, min(n, most)).round().astype(int).tolist()


def _time_slots(folds: Folds) -> tuple[Array, Array]:
    times = folds.samples.timeline
    ticks = times.ticks if times.wall is None else times.wall
    starts = np.unique(ticks)
    last = starts[-1] + (np.median(np.diff(starts)) if len(starts) > 1 else 1)
    if len(starts) > _MOST_SLOTS:
        starts = np.linspace(starts[0], starts[-1], _MOST_SLOTS, endpoint=False).astype(ticks.dtype)
    edges = np.append(starts, last)
    slot = (starts.searchsorted(ticks, "right") - 1).clip(0)
    return slot, edges if times.wall is None else edges.astype(np.int64).astype(f"M8[{times.unit}]")


def _bar(slot: Array, edges: Array, roles: Array, line: int) -> pd.DataFrame:
    """Stack the roles' shares in each slot, and join neighbouring slots that look alike."""
    counts = np.bincount(3 * slot + roles, minlength=3 * (len(edges) - 1)).reshape(-1, 3)
    filled = np.flatnonzero(counts.any(axis=1))
    share = counts[filled] / counts[filled].sum(axis=1, keepdims=True)
    changes = np.flatnonzero(np.r_[True, (share[1:] != share[:-1]).any(axis=1)])
    share, cuts = share[changes], edges[np.append(filled[changes], len(edges) - 1)]
    run, role = np.nonzero(share)
    bottom = line - _BAR / 2 + _BAR * share.cumsum(axis=1)[run, role]
    top = bottom - _BAR * share[run, role]
    return pd.DataFrame(
        {"role": role, "left": cuts[run], "right": cuts[run + 1], "top": top, "bottom": bottom}
    )
