"""The period of each zone, as steps of the map."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, listing, refuse_rows
from spatialcv.covariates.features import BandFeatures
from spatialcv.covariates.steps import Moments, Steps
from spatialcv.mapping.maptimes import MapTimes, in_steps, read_moments, time_axis
from spatialcv.mapping.newrows import RowReader
from spatialcv.rows.samples import per_row


class Periods(NamedTuple):
    #: The steps that any zone needs. None if the map has no time.
    times: MapTimes | None
    #: For each zone, its first among those, and the one after its last.
    first: Array
    stop: Array
    #: How many more steps each period would have, if the rasters' times had no gaps.
    n_absent: Array

    @property
    def n_steps(self) -> Array:
        return self.stop - self.first

    @property
    def spacing(self) -> Array:
        """The mean time between each zone's steps, in microseconds."""
        if self.times is None:
            return np.zeros(len(self.first))
        ticks = self.times.stamps.astype("M8[us]").astype(np.int64)
        return (ticks[self.stop - 1] - ticks[self.first]) / (self.n_steps - 1).clip(1)


def read_periods(
    zones: pd.DataFrame, start: Any, end: Any, features: BandFeatures, reader: RowReader
) -> Periods:
    """Both ends are included. One that is not given is the rasters' own."""
    steps, first = time_axis(features, reader), np.zeros(len(zones), np.intp)
    if steps is None:
        if reader.lag_times is not None:
            raise ValueError(
                "The lag's times are plain numbers, which cannot be matched to a period. Give "
                "evaluate dates, or use predict_mean."
            )
        if start is not None or end is not None:
            raise ValueError(
                f"{arg('start')} and {arg('end')} are for bands with a time axis, or a lag from "
                "the same time. The model has neither, so leave them out."
            )
        return Periods(None, first, first + 1, 0 * first)
    stop, begins, finishes = first + len(steps), steps.starts[0], steps.ends[-1]
    if start is not None:
        starts = _read("start", start, zones)
        _refuse_beyond("start", starts.noons < steps.starts[0], steps)
        first, begins = first + steps.first_from(starts), starts.values
    if end is not None:
        ends = _read("end", end, zones)
        _refuse_beyond("end", ends.last_noons >= steps.ends[-1], steps)
        stop, finishes = np.minimum(stop, steps.stop_after(ends)), ends.stops
    if start is not None and end is not None:
        is_reversed = np.broadcast_to(ends.stops < starts.values, len(zones))
        refuse_rows(is_reversed, f"{arg('end')} is before {arg('start')}", "Correct them.")
    refuse_rows(first >= stop, "The period holds no step", f"The rasters have {steps}.")
    changes = np.bincount(first, None, len(steps) + 1) - np.bincount(stop, None, len(steps) + 1)
    needed = np.flatnonzero(changes.cumsum() > 0)
    times = in_steps(steps, needed, features, reader, every=True)
    lasts = np.maximum(finishes, steps.ends[stop - 1]) - np.minimum(begins, steps.starts[first])
    covered = np.r_[0, ((steps.ends - steps.starts) / steps.length).cumsum()]
    n_absent = lasts / steps.length - (covered[stop] - covered[first])
    n_absent = np.floor(n_absent + 0.4).clip(0).astype(np.int64)  # a day may start at 12:00
    return Periods(times, needed.searchsorted(first), needed.searchsorted(stop), n_absent)


def _read(name: str, value: Any, zones: pd.DataFrame) -> Moments:
    is_name = isinstance(value, str) and value in zones.columns
    if isinstance(value, str) and not is_name and not any(map(str.isdigit, value)):
        raise ValueError(
            f"{arg(name, value)} is neither a time nor a column. The zones have "
            f"{listing(zones.columns, 40)}."
        )
    given = per_row(name, value, zones, len(zones)) if is_name or np.ndim(value) else [value]
    times = pd.Series(given)
    if (
        (is_name or np.ndim(value))
        and times.dtype.kind == "M"
        and (times == times.dt.normalize()).all()
    ):
        times = times.dt.date  # as for the samples, a column of midnights stands for days
    return read_moments(times, name)


def _refuse_beyond(name: str, is_beyond: Array, steps: Steps) -> None:
    refuse_rows(
        is_beyond,
        f"{arg(name)} lies beyond the map's times",
        f"There are {steps}. A mean over part of a period is not that period's, so shorten it, or "
        "drop those zones.",
    )
