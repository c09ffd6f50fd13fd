"""The times that a map is made for."""

import datetime
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, counted, in_python
from spatialcv.covariates.features import BandFeatures
from spatialcv.covariates.steps import Moments, Steps, written
from spatialcv.mapping.newrows import RowReader
from spatialcv.rows.times import Times, read_times


@dataclass(frozen=True, eq=False)
class MapTimes:
    #: What the map calls each.
    stamps: Array
    #: The same as the cubes take them, and as a lag from the same time does.
    moments: Moments | None
    lag_times: Times | None

    def __len__(self) -> int:
        return len(self.stamps)

    def take(self, some: Any) -> "MapTimes":
        moments, lag_times = (v and v.take(some) for v in (self.moments, self.lag_times))
        return MapTimes(self.stamps[some], moments, lag_times)  # type: ignore[arg-type]


def map_times(timestamp: Any, features: BandFeatures, reader: RowReader) -> MapTimes | None:
    """``timestamp`` is one time, several, a slice, or None for all. None if the map has no time."""
    steps = time_axis(features, reader)
    if timestamp is None or isinstance(timestamp, slice):
        if steps is not None:
            return in_steps(steps, _sliced(steps, timestamp or slice(None)), features, reader)
        if timestamp is None and reader.lag_times is None:
            return None
    if reader.lag_times is None and all(band.steps is None for band in features.bands):
        raise ValueError(
            f"{arg('timestamp')} is for bands with a time axis, or a lag from the same time. The "
            "model has neither, so leave it out."
        )
    if timestamp is None or isinstance(timestamp, slice):
        raise ValueError(f"Give {arg('timestamp=')}, the one to map, or a list of them.")
    given = _listed(timestamp)
    if given.empty:
        raise ValueError(f"{arg('timestamp')} is empty. Give a time, or leave it out for all.")
    times = _read(given)
    times = times.take(np.unique(times.ticks, return_index=True)[1])
    if steps is None and times.wall is None:  # the lag's times are plain numbers
        return MapTimes(times.shown(times.ticks), None, reader.checked(times))
    moments = _as_asked(times, given.iloc[0])
    if steps is not None and moments.period is None and np.isin(moments.values, steps.stamps).all():
        return in_steps(
            steps, steps.stamps.searchsorted(moments.values), features, reader, every=True
        )
    if steps is not None and not steps.suit(moments):
        whole = in_python(f"slice({given[0]!r}, {given[0]!r})", f"{given[0]}..{given[0]}")
        raise ValueError(
            f"The rasters' steps are shorter than the {moments.period} that is asked for. To map "
            f"each of its steps, give {whole}. To map it as one, average the cube first, as with "
            "xarray's resample."
        )
    chosen = MapTimes(moments.values, moments, reader.lag_times and reader.checked(times))
    return _held(chosen, features, every=True)


def time_axis(features: BandFeatures, reader: RowReader) -> Steps | None:
    """The steps that can be mapped: those of the finest cube, or else the lag's dates."""
    if features.steps is not None or reader.lag_times is None or reader.lag_times.wall is None:
        return features.steps
    return Steps.of(np.unique(Moments.of(reader.lag_times).values), None, "The samples")


def _listed(times: Any) -> pd.Series:
    """One time or several, in any container."""
    times = times.values if hasattr(times, "dims") else times  # xarray's
    listed = list(times) if np.ndim(times) else [np.asarray(times)[()]]
    return pd.Series([str(time) if isinstance(time, str) else time for time in listed])


def read_moments(given: pd.Series, name: str = "timestamp") -> Moments:
    """Times that name steps, or the ends of periods."""
    return _as_asked(_read(given, name), given.iloc[0])


def _read(given: pd.Series, name: str = "timestamp") -> Times:
    if isinstance(first := given.iloc[0], str) and re.search(r"\.\.|\d{4}\D.*[/,].*\d{4}-", first):
        cure = in_python("Give a slice of two times, or a list", "Give one time, or FIRST..LAST")
        raise ValueError(f"{first!r} is more than one time. {cure}.")
    return read_times(given, name=name)


def _as_asked(times: Times, first: Any) -> Moments:
    """Text and dates name a day or a month. A time of day is an instant, even at midnight."""
    moments = Moments.of(times, [first])
    is_instant = isinstance(first, datetime.datetime | np.datetime64) or ":" in str(first)
    if moments.period is None or is_instant:
        has_no_zone = times.wall is times.ticks
        return Moments(moments.values if has_no_zone else times.comparable.astype("M8[us]"))
    return Moments(moments.values, Moments.of(times.take(np.array([0])), [first]).period)


def _sliced(steps: Steps, span: slice) -> Array:
    if span.step is not None:
        raise ValueError(f"A slice as {arg('timestamp')} takes no step. Give a list of times.")
    first = 0 if span.start is None else steps.first_from(read_moments(_listed(span.start)))[0]
    stop = (
        len(steps) if span.stop is None else steps.stop_after(read_moments(_listed(span.stop)))[0]
    )
    if first >= stop:
        raise ValueError(f"Nothing lies from {span.start} to {span.stop}. There are {steps}.")
    return np.arange(first, stop)


def in_steps(
    steps: Steps, chosen: Array, features: BandFeatures, reader: RowReader, every: bool = False
) -> MapTimes:
    """A lag follows each step: it is taken at the training times that the step holds."""
    times = _held(MapTimes(steps.stamps[chosen], steps.as_moments(chosen), None), features, every)
    if reader.lag_times is None:
        return times
    chosen, moments = steps.stamps.searchsorted(times.stamps), Moments.of(reader.lag_times)
    position = steps.holding(moments, "the rasters")
    if len(bare := chosen[~np.isin(steps.positions[chosen], position)]):
        raise ValueError(
            "SpatialLag uses rows of the same time, and no training row is in "
            f"{counted(len(bare), 'step')} of the map, such as {written(steps.stamps[bare[0]])}. "
            f"The samples run from {reader.lag_times.written(0)} to "
            f"{reader.lag_times.written(-1)}. Give {arg('timestamp=')} with times that they have."
        )
    known = np.flatnonzero(np.isin(position, steps.positions[chosen]))
    stamps = times.stamps if len(known) == len(chosen) else moments.values[known]
    return MapTimes(stamps, moments.take(known), reader.lag_times.take(known))


def _held(times: MapTimes, features: BandFeatures, every: bool) -> MapTimes:
    """Those of the times that all the cubes have. It is an error if ``every`` one is needed."""
    for band in features.bands:
        if band.steps is None or times.moments is None:
            continue
        is_held = band.steps.holding(times.moments, band.name) >= 0
        if not (is_held.all() if every else is_held.any()):
            cure = (
                "Map other times"
                if band.is_cube
                else "If it holds for all times, squeeze that axis out"
            )
            raise ValueError(
                f"No step of {band.name!r} holds {written(times.stamps[is_held.argmin()])}. It has "
                f"{band.steps}. {cure}."
            )
        times = times.take(is_held)
    return times
