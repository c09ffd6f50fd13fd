"""The features of a prediction area, and how far they lie from those of the rows."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, sample_positions
from spatialcv.covariates.agreement import refuse_disagreement
from spatialcv.covariates.areas import MAX_PREDICTION_POINTS, cell_centres
from spatialcv.covariates.cells import MOST_CELLS, sample_cells
from spatialcv.covariates.coordinates import LackingFeaturesError
from spatialcv.covariates.features import BandFeatures, as_trained
from spatialcv.covariates.stack import Stack, is_raster
from spatialcv.covariates.steps import Moments
from spatialcv.covariates.values import Places, Sites
from spatialcv.geo.locations import Locations
from spatialcv.rows.features import as_table, feature_table
from spatialcv.rows.frames import as_pandas
from spatialcv.rows.samples import Samples
from spatialcv.rows.scaling import Scaling
from spatialcv.rows.times import Times
from spatialcv.tables.reading import read_samples

_MOST_TARGETS = 2_000  # rows of the area, which give the distances' distribution closely


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """The rows and a sample of the area, both standardised as the rows are."""

    points: Array
    targets: Array
    #: That sample's features, as they were given.
    area: pd.DataFrame

    @classmethod
    def read(cls, samples: Samples, features: Any, area: Any) -> Self:
        table = as_table(feature_table(samples, features))
        if table.columns.empty:
            raise ValueError(f"There are no features to match. Name some with {arg('features=')}.")
        scaling = Scaling(table, pd.Series(1.0, table.columns))
        found = _features_of(area, table, samples)
        targets, penalty = scaling.apply(found)
        if not len(usable := np.flatnonzero(~np.isnan(penalty))):
            raise ValueError(
                f"All of {arg('prediction_area')} has a feature missing. Fill it, or choose other "
                f"{arg('features=')}."
            )
        usable = usable[sample_positions(len(usable), _MOST_TARGETS)]
        return cls(scaling.apply(table)[0], targets[usable], found.iloc[usable])


def _features_of(area: Any, training: pd.DataFrame, samples: Samples) -> pd.DataFrame:
    if is_raster(area):
        with Stack.open(area, samples.need("coordinates", "A raster as the area")) as stack:
            features = BandFeatures.of(training, samples.coordinates, stack)
            bands = [band for band in features.bands if band.name in training]
            refuse_disagreement(bands, training, samples)
            table = sample_of_cells(features, samples)[0]
    else:
        table = area_table(area)
    if lacking := [name for name in training if name not in table]:
        cure = f"Give a table or rasters that hold it, or choose {arg('features=')}."
        raise LackingFeaturesError(f"rows of {arg('prediction_area')}", lacking, cure)
    return pd.DataFrame({name: as_trained(table[name], known) for name, known in training.items()})


def area_table(area: Any) -> pd.DataFrame:
    """The columns of an even sample of the rows of an area that is no raster."""
    table = as_table(read_samples(area) if isinstance(area, str | os.PathLike) else as_pandas(area))
    return table.take(sample_positions(len(table), MAX_PREDICTION_POINTS))


def sample_of_cells(
    features: BandFeatures, samples: Samples
) -> tuple[pd.DataFrame, Locations, Times | None]:
    """The features, centres and times of an even sample of cells.

    Of a cube, each cell is taken at one of the steps that the samples span.
    """
    cells, moments, times = sample_cells(features.bands[0], features.grid), None, None
    if (steps := features.steps) is not None and samples.timestamps is not None:
        own = Moments.of(samples.timestamps)
        for band in features.bands:
            if band.is_cube and band.steps is not None:
                band.steps.holding(own.take(slice(1)), band.name)  # refuses steps that are too fine
        first, stop = steps.first_from(own).min(), steps.stop_after(own).max()
        if first >= stop:  # it is of another period, all of which is then the area
            first, stop = 0, len(steps)
        cells = np.resize(cells, len(cells) * min(max(MOST_CELLS // len(cells), 1), stop - first))
        turns = np.random.RandomState(0).permutation(len(cells)) * (stop - first) // len(cells)
        moments = steps.as_moments(first + turns)
        order = own.values.argsort()
        latest = own.values[order].searchsorted(moments.values, "right") - 1
        times = samples.timestamps.take(order[latest.clip(0)])  # for a lag from the same time
    valid, columns = features.at(Places(Sites.of_cells(features.grid, cells), moments=moments))
    centres = cell_centres(features.grid, cells, samples.need("coordinates")).take(valid)
    return columns, centres, times and times.take(valid)
