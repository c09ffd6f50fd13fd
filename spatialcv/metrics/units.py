"""Divide the out-of-fold table into pieces whose errors are independent, or nearly so."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from spatialcv._common import Array, counted, first_rows, joint_codes, sample_positions
from spatialcv.folds.plan import Plan
from spatialcv.predictions.table import OutOfFold
from spatialcv.rows.samples import Samples
from spatialcv.uncertainty.correlogram import correlation_range

_PERIODS = 20  # enough for a variance, and long enough to be nearly independent
_MOST_PAIRED = 600  # places in the correlogram
_MOST_MERGED = 500  # units; more are first gathered on a grid
# Residuals lose their mean, and with it a part of their range, so units merge a little beyond it.
_BEYOND_RANGE = 1.5
_FEWEST_MERGED = 6  # a variance from fewer is too unsteady to be of use


@dataclass(frozen=True, eq=False)
class Units:
    """One way to divide the lines: by place or group, or by time."""

    noun: str
    #: Each line's unit, from 0.
    plain: Array
    #: The same after joining those that lie within the residuals' range of each other.
    merged: Array
    n_independent: int
    #: The residuals' range, if the units have places or times.
    reach: float = np.inf
    #: Whether the rows have locations.
    are_located: bool = False

    def __str__(self) -> str:
        plain, merged = self.plain.max() + 1, self.merged.max() + 1
        return counted(plain, self.noun) + (
            f" (near ones merged into {merged:,} sets)" if merged < plain else ""
        )


def divisions(table: OutOfFold, samples: Samples, plan: Plan) -> list[Units]:
    """By the design's units or the rows' groups or places, and by time if that is held out too."""
    found = []
    unit, noun = _places_or_groups(table, samples, plan)
    if unit is not None and unit.max() > 0:
        if samples.coordinates is None:
            found.append(Units(noun, unit, unit, unit.max() + 1))
        else:
            sites, site = samples.coordinates.ground.points.collapsed
            at = site[table.row] if isinstance(site, np.ndarray) else table.row
            merged = _merged(noun, unit, sites.embedded, at, table.residual)
            found.append(replace(merged, are_located=True))
    if plan.periods is not None or (not found and samples.timestamps is not None):
        at, ticks = pd.factorize(samples.timeline.ticks[table.row], sort=True)
        period = pd.factorize(at * _PERIODS // len(ticks))[0]
        found.append(_merged("period", period, ticks[:, None].astype(float), at, table.residual))
    if found:
        return found
    unit, noun = (
        (pd.factorize(table.row)[0], "row") if unit is None or noun == "place" else (unit, noun)
    )
    return [Units(noun, unit, unit, unit.max() + 1)]


def _places_or_groups(table: OutOfFold, samples: Samples, plan: Plan) -> tuple[Array | None, str]:
    units = plan.units
    if units is not None and units.noun not in ("row", "location"):
        unit, noun = units.repeats[0].unit, units.noun
        if unit.ndim > 1:  # rows in several groups tie those together
            unit, noun = units.first_fold(samples), "fold"
        return pd.factorize(unit[table.row])[0], noun
    if samples.groups is not None and samples.groups.ndim == 1:
        return pd.factorize(samples.groups[table.row])[0], "group"
    if samples.coordinates is not None:
        return joint_codes(
            samples.coordinates.x[table.row], samples.coordinates.y[table.row]
        ), "place"
    return None, ""


def _merged(noun: str, unit: Array, points: Array, at: Array, residual: Array) -> Units:
    """``points`` are positions in space or time, and ``at`` says at which of them each line is."""
    sizes, count = np.bincount(unit), unit.max() + 1
    centres = np.column_stack([np.bincount(unit, axis[at]) / sizes for axis in points.T])
    sample = sample_positions(len(unit), _MOST_PAIRED)
    scatter = (points[at[sample]] - centres[unit[sample]]).var(axis=0).sum()
    # Groups that are spread over the whole map have no place at which to be neighbours.
    if count < 2 or scatter >= 0.5 * points[at[sample]].var(axis=0).sum():
        return Units(noun, unit, unit, count)

    reach, step = _residual_range(points, at, residual)
    cell = np.arange(count)
    if count > _MOST_MERGED:
        cell = joint_codes(*np.floor(centres / (2 * step)).T)
        centres = centres[first_rows(cell)]
    tree = hierarchy.linkage(centres, "average")
    n_independent = hierarchy.fcluster(tree, reach, "distance").max()
    label = hierarchy.fcluster(tree, max(_BEYOND_RANGE * reach, step), "distance")
    if label.max() < _FEWEST_MERGED:
        label = hierarchy.fcluster(tree, _FEWEST_MERGED, "maxclust")
    return Units(noun, unit, (label - 1)[cell][unit], n_independent, max(reach, step))


def _residual_range(points: Array, at: Array, residual: Array) -> tuple[float, float]:
    """The distance at which the residuals' correlation has faded, and the width of a bin."""
    sizes = np.bincount(at)
    occupied = np.flatnonzero(sizes)
    chosen = occupied[sample_positions(len(occupied), _MOST_PAIRED)]
    return correlation_range(points[chosen], np.bincount(at, residual)[chosen] / sizes[chosen])
