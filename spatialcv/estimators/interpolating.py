"""Inverse-distance weighting, which ``SpatialLag`` and the baseline of interpolation share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, first_rows, joint_codes
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.neighbours import Neighbours, Placed
from spatialcv.rows.samples import Samples


@dataclass(frozen=True, eq=False)
class InverseDistance:
    """``Σ vᵢ dᵢ⁻ᵖ / Σ dᵢ⁻ᵖ`` over the nearest locations, each with the mean value of its rows."""

    n_neighbors: int
    power: float
    #: One of the known locations, whose CRS new rows are brought into.
    reference: Locations
    #: The distinct times, if neighbours must be of a row's own.
    moments: pd.Index | None
    are_dates: bool
    neighbours: Neighbours
    #: A line for each thing that is interpolated, with a column for each of the neighbours.
    values: Array

    @classmethod
    def of(
        cls,
        samples: Samples,
        values: Array,
        weights: Array,
        n_neighbors: int,
        power: float,
        same_time: bool,
    ) -> tuple[Self, Placed, Array]:
        """With the rows' distinct places, and which of those each row is at."""
        locations = replace(samples.need("coordinates"), shapes=None)
        moment = moments = None
        if same_time:
            moment, moments = pd.factorize(pd.Index(samples.timeline.comparable))
        groups = None if samples.groups is None else samples.groups.reshape(samples.n, -1)
        places, place = _distinct(Placed(locations.ground, moment, groups))
        totals = np.bincount(place, weights)
        counts = totals > 0
        means = np.array([np.bincount(place, weights * v)[counts] / totals[counts] for v in values])
        neighbours = Neighbours(places if counts.all() else places.take(counts))
        reference, are_dates = locations.take(place[:1]), samples.timeline.unit is not None
        fitted = cls(n_neighbors, power, reference, moments, are_dates, neighbours, means)
        return fitted, places, place

    def place(self, samples: Samples) -> tuple[Placed, Array]:
        """The distinct places of new rows, and which of those each row is at."""
        space = self.reference.adopt(replace(samples.need("coordinates"), shapes=None)).ground
        moment = None
        if self.moments is not None:
            if (samples.timeline.unit is not None) != self.are_dates:
                raise ValueError(
                    "timestamps must be dates if those of training were, or else numbers."
                )
            moment = self.moments.get_indexer(samples.timeline.comparable)
        places, place = _distinct(Placed(space, moment))
        if (groups := self.neighbours.known.groups) is None:
            return places, place
        # A row at a known location is of that location's group.
        same = self.known_at(Placed(places.space))
        return replace(places, groups=np.where(same[:, None] >= 0, groups[same], -1)), place

    def known_at(self, places: Placed) -> Array:
        """The known place that each of these is, or -1."""
        known = self.neighbours.known
        axes = [np.r_[known.space.x, places.space.x], np.r_[known.space.y, places.space.y]]
        if places.moment is not None:
            axes.append(np.r_[known.moment, places.moment])
        site = joint_codes(*axes)
        first = first_rows(site)[site[len(known) :]]
        return np.where(first < len(known), first, -1)

    def from_others(self, places: Placed) -> Array:
        """A line for each place, from other locations and groups alone. NaN if there are none."""
        count = min(self.n_neighbors, len(self.neighbours.known))
        distance, other = self.neighbours.nearest(places, count)
        found = np.isfinite(distance)
        # Against the nearest, so that no power overflows.
        weight = (np.where(found[:, :1], distance[:, :1], 0) / distance) ** self.power * found
        total = weight.sum(axis=1)
        sums = [np.einsum("ij,ij->i", weight, values.take(other)) for values in self.values]
        return (sums / np.where(total > 0, total, np.nan)).T


def _distinct(rows: Placed) -> tuple[Placed, Array]:
    """One of each place, moment and group, and which of them each row is."""
    labels = [] if rows.groups is None else list(rows.groups.T)
    moment = [] if rows.moment is None else [rows.moment]
    unit = joint_codes(rows.space.x, rows.space.y, *labels, *moment)
    return rows.take(first_rows(unit)), unit
