"""Read the rows that are to be predicted: their features, and where and when they are."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import arg, counted
from spatialcv.estimators.lag import SpatialLag
from spatialcv.fitting.models import parameters_of, steps_in_grids
from spatialcv.geo.locations import Locations
from spatialcv.mapping.inputs import Inputs, NewRows
from spatialcv.rows.columns import select
from spatialcv.rows.features import as_table
from spatialcv.rows.samples import Samples, geometry_of, read_locations
from spatialcv.rows.times import Times, read_times


@dataclass(frozen=True, eq=False)
class RowReader:
    """Knows what a model's steps need of new rows, and under which names the samples had it."""

    inputs: Inputs
    needs_places: bool
    #: For a lag from the same time, the distinct times that it can be taken at.
    lag_times: Times | None
    coordinate_columns: list[Any] | None
    time_columns: list[Any] | None

    @classmethod
    def of(cls, inputs: Inputs, models: list[Any], samples: Samples) -> Self:
        steps = [s for m in models for s in (*parameters_of(m).values(), *steps_in_grids(m))]
        lags = [step for step in steps if isinstance(step, SpatialLag)]
        lag_times = None
        if any(lag.same_time for lag in lags):
            times = samples.timeline
            lag_times = times.take(np.unique(times.ticks, return_index=True)[1])
        dates = samples.columns.get("timestamps") or samples.roles.get("timestamps", [])[:1]
        return cls(inputs, bool(lags), lag_times, samples.columns.get("coordinates"), dates or None)

    def read(self, new: Any, timestamps: Any, for_means: bool = False) -> NewRows:
        """The error of a mean depends on where and when its rows are, whatever the model needs."""
        table, names = Samples.read(new).X, self.inputs.training.columns
        if not isinstance(table, pd.DataFrame):
            table = as_table(table)
            table = table.set_axis(names, axis=1) if table.shape[1] == len(names) else table
        locations = self._locations(table, for_means)
        rows = self.inputs.of_rows(table, locations)
        if self.lag_times is not None:
            return replace(rows, times=self.checked(self._times(table, timestamps)))
        has_times = self.time_columns and set(self.time_columns) <= {*table, *table.index.names}
        if for_means and (has_times or timestamps is not None):
            return replace(rows, times=self._times(table, timestamps))
        if timestamps is not None:
            raise ValueError(
                f"{arg('timestamps')} is for SpatialLag(same_time=True). Leave it out."
            )
        return rows

    def _locations(self, table: pd.DataFrame, for_means: bool) -> Locations | None:
        needs_places = self.needs_places or for_means
        if (geometry := geometry_of(table)) is not None:
            is_needed = needs_places or not set(self.inputs.needed) <= set(table.columns)
            return read_locations(geometry) if is_needed else None
        if not needs_places:
            return None
        if not self.coordinate_columns or self.inputs.locations is None:
            user = "SpatialLag" if self.needs_places else "The interval of a mean"
            raise ValueError(f"{user} needs the new rows' locations. Pass a GeoDataFrame.")
        columns = select(table, self.coordinate_columns, "coordinates")
        return read_locations(columns, self.inputs.locations.crs)

    def _times(self, table: pd.DataFrame, timestamps: Any) -> Times:
        if (timestamps := self.time_columns if timestamps is None else timestamps) is None:
            raise ValueError(
                "SpatialLag(same_time=True) needs the new rows' times. Pass timestamps=."
            )
        is_name = isinstance(timestamps, str) and not timestamps[:1].isdigit()
        if np.ndim(timestamps) == 0 and not is_name:
            return read_times(pd.Series([timestamps])).take(np.zeros(len(table), int))
        return Samples.read(table, timestamps=timestamps).timeline

    def checked(self, times: Times) -> Times:
        """The times, unless the lag would have no neighbours at some of them."""
        if (known := self.lag_times) is None:
            return times
        lacking = ~np.isin(times.comparable, known.comparable)
        if (known.unit is None) == (times.unit is None) and not lacking.any():
            return times
        first, last = known.written(0), known.written(-1)
        raise ValueError(
            f"SpatialLag uses rows of the same time, and no training row has the time "
            f"{times.written(lacking.argmax())}. They have {counted(len(known.ticks), 'time')}, "
            f"from {first} to {last}. Give one of those, at its hour and in its time zone."
        )
