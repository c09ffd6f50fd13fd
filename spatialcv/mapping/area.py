"""Carry the out-of-fold errors to the prediction area."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, listing
from spatialcv.geo.locations import Locations
from spatialcv.mapping.predictor import Predictor
from spatialcv.sources.areas import area_rows, cell_centres, prediction_points
from spatialcv.sources.bandfeatures import LackingFeaturesError
from spatialcv.sources.cells import sample_cells
from spatialcv.sources.covariates import values_at
from spatialcv.sources.rasters import is_raster


@dataclass(frozen=True, eq=False)
class AreaFit:
    """How the table's lines must be weighted to speak for an area, or why they cannot be."""

    weights: Array | None = None
    obstacle: str = ""
    #: Of the area's rows or cells that could be predicted: their places and their columns.
    locations: Locations | None = None
    seen: pd.DataFrame | None = None
    #: The share that could not be.
    left_out: float = 0.0

    @property
    def share_inside(self) -> float:
        """The share of the whole area that is within the area of applicability."""
        assert self.seen is not None
        return float(self.seen["inside"].mean() * (1 - self.left_out))


def fit_area(predictor: Predictor, area: Any) -> AreaFit:
    inputs, samples = predictor.inputs, predictor.table.task.samples
    if predictor.obstacle:
        return AreaFit(obstacle=predictor.obstacle)
    try:
        features, locations = _features_of(predictor, area)
    except LackingFeaturesError as error:
        return AreaFit(obstacle=f"the area lacks the feature {listing(error.names)}")
    if not (usable := inputs.usable(features)).any():
        return AreaFit(obstacle="all of the area has a feature missing")
    features, locations = features[usable], locations.take(usable)
    times = None
    if inputs.needs_times:  # the area is mapped at the times that were tested
        lines = np.random.RandomState(0).randint(len(predictor.table), size=len(locations))
        times = samples.timeline.take(predictor.table.row[lines])
    try:
        context = inputs.context(locations, times)
        _, columns, signs, dissimilarity = predictor.examine(features, context)
    except (ValueError, TypeError) as error:  # the plain scores are still worth printing
        return AreaFit(obstacle=f"its features could not be used ({str(error).splitlines()[0]})")
    distance = samples.need("coordinates").to_nearest(locations, as_points=True)
    assert predictor.distances is not None
    seen = {
        "predicted": predictor.errors.level_of(columns),
        "distance": distance,
        "dissimilarity": dissimilarity,
        "expected_error": predictor.errors.sizes(columns, signs),
        "inside": dissimilarity <= predictor.domain.threshold,
    }
    weights = predictor.errors.weights(columns, signs, (predictor.distances, distance))
    return AreaFit(weights, "", locations, pd.DataFrame(seen), 1 - usable.mean())


def _features_of(predictor: Predictor, area: Any) -> tuple[pd.DataFrame, Locations]:
    """The features at an even sample of the area, and its places."""
    inputs, samples = predictor.inputs, predictor.table.task.samples
    if is_raster(area):
        source = inputs.from_bands(area)
        cells = sample_cells(source.stack, source.names[0])
        with source.reading() as reader:
            bands = values_at(reader, source.stack.grid, cells)
        return source.at(cells, bands), cell_centres(
            source.stack.grid, cells, samples.need("coordinates")
        )
    table, places = area_rows(area, samples)
    if not set(inputs.training.columns) & set(table.columns):  # coordinates alone fill any shape
        table, places = pd.DataFrame(), prediction_points(area, samples)
    return inputs.of_rows(table, places), places
