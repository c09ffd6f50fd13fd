"""The prediction area: a sample of it, and how the test rows must be weighted to speak for it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spatialcv._common import Array, listing
from spatialcv.covariates.areas import area_rows, cell_centres, prediction_points
from spatialcv.covariates.cells import MOST_CELLS, sample_cells
from spatialcv.covariates.coordinates import LackingFeaturesError
from spatialcv.covariates.features import BandFeatures
from spatialcv.covariates.stack import Stack, is_raster
from spatialcv.covariates.steps import Moments
from spatialcv.covariates.values import Places, Sites
from spatialcv.mapping.cells import features_in
from spatialcv.mapping.groundwork import Groundwork
from spatialcv.mapping.inputs import Inputs, NewRows
from spatialcv.mapping.weights import area_weights
from spatialcv.rows.samples import Samples


@dataclass(frozen=True, eq=False)
class AreaSample:
    """Our own copy of an even sample of the area, or why its features cannot be had."""

    rows: NewRows | None = None
    obstacle: str = ""
    #: The share that was left out of ``rows``, as it cannot be predicted.
    left_out: float = 0.0

    @classmethod
    def read(cls, area: Any, inputs: Inputs, samples: Samples, scenario: bool) -> Self:
        if inputs.needed.columns.empty:
            return cls(obstacle="the model's features are no table of numbers or categories")
        try:
            rows = _rows_of(area, inputs, samples, scenario)
        except LackingFeaturesError as error:
            return cls(obstacle=f"the area lacks the feature {listing(error.names)}")
        if not (usable := rows.is_usable).any():
            return cls(obstacle="all of the area has a feature missing")
        return cls(rows.take(usable), left_out=float(1 - usable.mean()))


def _rows_of(area: Any, inputs: Inputs, samples: Samples, scenario: bool) -> NewRows:
    if is_raster(area):
        with Stack.open(area, inputs.locations) as stack:
            return _cells_of(features_in(stack, inputs, samples, scenario), inputs, samples)
    table, places = area_rows(area, samples)
    if not set(inputs.training.columns) & set(table.columns):  # coordinates alone fill any shape
        table, places = pd.DataFrame(), prediction_points(area, samples)
    return inputs.of_rows(table, places)


def _cells_of(features: BandFeatures, inputs: Inputs, samples: Samples) -> NewRows:
    """Of a cube, each cell is taken at one of the steps that the samples span."""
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
    return replace(
        inputs.of_rows(columns, None), locations=centres, times=times and times.take(valid)
    )


@dataclass(frozen=True, eq=False)
class AreaCorrection:
    """What became of the prediction area in an evaluation.

    Attributes:
        obstacle: Why the estimate could not be corrected for it. Empty if it was.
        left_out: The share of the area that cannot be predicted, as a feature is missing there.
        share_inside: The share of the whole area that is within the area of applicability.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import KNNDM, datasets, evaluate
        >>> plots, cells = datasets.simulate_landscape()
        >>> cv = KNNDM(prediction_area=cells)
        >>> evaluate(Ridge(), plots, "outcome", features=["f0"], cv=cv).area.left_out
        0.0
    """

    obstacle: str
    left_out: float = float("nan")
    share_inside: float = float("nan")
    #: For each line of the out-of-fold table.
    weights: Array | None = field(default=None, repr=False)


def correct_for(sample: AreaSample, groundwork: Groundwork) -> AreaCorrection:
    if groundwork.obstacle or sample.rows is None:
        return AreaCorrection(groundwork.obstacle or sample.obstacle)
    inputs, features, domain = groundwork.inputs, sample.rows.features, groundwork.domain
    try:
        points, unplaced = groundwork.encoder(inputs.without_exposure(features))
    except (ValueError, TypeError) as error:  # the plain scores are still worth printing
        return AreaCorrection(f"its features could not be used ({str(error).splitlines()[0]})")
    inside = domain.dissimilarity(points, exact=False) + unplaced <= domain.threshold
    weights = area_weights(groundwork, points, inputs.exposure(features))
    weights.flags.writeable = False
    share_inside = float(inside.mean() * (1 - sample.left_out))
    return AreaCorrection("", sample.left_out, share_inside, weights)
