"""Scores for places that repeat over time: of the places' means, and of departures from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spatialcv._common import Array, first_rows, joint_codes
from spatialcv.metrics.base import Metric, Score, weighted_sums
from spatialcv.predictions.table import OutOfFold
from spatialcv.rows.samples import Samples


def places_of(samples: Samples) -> Array:
    """A number for each row's location, or else for its group."""
    if samples.coordinates is None and samples.groups is not None and samples.groups.ndim == 1:
        return samples.groups
    return samples.need("coordinates", "A score by place").ground.points.sites[1]


def is_panel(samples: Samples) -> bool:
    """Whether places repeat over time."""
    if samples.coordinates is None:
        return False
    places_repeat = isinstance(samples.coordinates.ground.points.collapsed[1], np.ndarray)
    if not places_repeat or samples.moments is None:
        return False
    places = places_of(samples)
    n_places, n_visits = places.max() + 1, joint_codes(places, samples.moments).max() + 1
    return bool(n_places > 1 and n_visits >= 2 * n_places)


def _skill(errors: float, variation: float, total: float) -> float:
    return 1 - errors / variation if variation > 1e-12 * total else np.nan


def spatial_r2(sums: Array) -> float:
    """Each place counts once, with the mean weight of its lines."""
    weight, observed, residual, _, _, lines = sums
    observed, residual, share = observed / weight, residual / weight, weight / lines
    centred = observed - share @ observed / share.sum()
    return _skill(share @ residual**2, share @ centred**2, share @ observed**2)


def temporal_r2(sums: Array) -> float:
    weight, observed, residual, observed_squares, residual_squares, _ = sums
    errors = (residual_squares - residual**2 / weight).sum()
    return _skill(errors, (observed_squares - observed**2 / weight).sum(), observed_squares.sum())


@dataclass(frozen=True)
class ByPlace(Metric):
    """A function of each place's sums, so that leaving out a unit needs no pass over the lines."""

    value: Callable[[Array], float]
    undefined: str
    #: The place of each row of the samples.
    places: Any = field(default=None, compare=False, repr=False)

    def _cells(
        self, table: OutOfFold, part: Array, n_parts: int
    ) -> tuple[Array, Array, list[Array]]:
        """The sums for each place within each part, its place, and which of them each part has."""
        place = self.places[table.row]
        cell = joint_codes(place * n_parts + part)
        first, centred = first_rows(cell), table.observed - table.observed.mean()
        terms = centred, table.residual, centred**2, table.residual**2
        sums = np.r_[weighted_sums(table, cell, len(first), *terms), [np.bincount(cell)]]
        order = np.argsort(part[first], kind="stable")
        return (
            sums,
            place[first],
            np.split(order, part[first][order].searchsorted(range(1, n_parts))),
        )

    def _value(self, sums: Array) -> float:
        present = (sums[-1] > 0) & (sums[0] > 1e-12 * sums[0].sum())
        return self.value(sums[:, present]) if present.any() else np.nan

    def pooled(self, table: OutOfFold) -> Score:
        return self.by_part(table, np.zeros(len(table), dtype=np.intp), 1)[0]

    def by_part(self, table: OutOfFold, part: Array, n_parts: int) -> list[Score]:
        sums, _, parts = self._cells(table, part, n_parts)
        values = [float(self._value(sums[:, cells])) for cells in parts]
        return [(value, self.undefined if np.isnan(value) else "") for value in values]

    def without_each(self, table: OutOfFold, unit: Array) -> Array:
        sums, place, units = self._cells(table, unit, unit.max() + 1)
        whole, values = np.array([np.bincount(place, line) for line in sums]), []
        for cells in units:
            left = whole.copy()
            left[:, place[cells]] -= sums[:, cells]
            values.append(self._value(left))
        return np.array(values)
