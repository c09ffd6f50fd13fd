"""The cells of rasters, at some times, as rows for the map model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatialcv._common import Array
from spatialcv.covariates.agreement import refuse_disagreement
from spatialcv.covariates.features import BandFeatures
from spatialcv.covariates.stack import Stack
from spatialcv.covariates.values import Places, Sites
from spatialcv.mapping.inputs import Inputs, NewRows
from spatialcv.mapping.maptimes import MapTimes
from spatialcv.mapping.newrows import RowReader
from spatialcv.rows.samples import Samples


def features_in(stack: Stack, inputs: Inputs, samples: Samples, scenario: bool) -> BandFeatures:
    """The model's features among the bands, once checked against those that it was trained on."""
    features = BandFeatures.of(inputs.needed, inputs.locations, stack)
    if not scenario:  # an exposure is a count of people, which a cell has fewer of
        bands = [band for band in features.bands if band.name in inputs.training]
        refuse_disagreement(bands, inputs.training, samples)
    return features


@dataclass(frozen=True, eq=False)
class CellReader:
    features: BandFeatures
    reader: RowReader
    times: MapTimes | None

    def places(self, cells: Array, site: Any, time: Array | None) -> Places:
        """Rows at ``cells[site]``, and at these of the times."""
        sites = Sites.of_cells(self.features.grid, cells)
        if self.times is None or time is None:
            return Places(sites, site)
        return Places(sites, site, self.times.moments, time)

    def rows(self, places: Places) -> tuple[Array, NewRows]:
        """The valid ones among those rows, with their positions."""
        inputs = self.reader.inputs
        valid, columns = self.features.at(places)
        rows = inputs.of_rows(columns, None)
        if not self.reader.needs_places or inputs.locations is None:
            return valid, rows
        x, y = (axis[places.site][valid] for axis in places.sites.xy(inputs.locations.crs))
        rows = replace(rows, locations=replace(inputs.locations, x=x, y=y, shapes=None))
        if self.times is not None and self.times.lag_times is not None:
            rows = replace(rows, times=self.times.lag_times.take(np.asarray(places.moment)[valid]))
        on_earth = np.isfinite(x + y)
        return (valid, rows) if on_earth.all() else (valid[on_earth], rows.take(on_earth))
