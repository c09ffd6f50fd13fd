"""The prediction area: a sample of it, and how the test rows must be weighted to speak for it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from spatialcv._common import Array, listing
from spatialcv.covariates.areas import area_rows, prediction_points
from spatialcv.covariates.coordinates import LackingFeaturesError
from spatialcv.covariates.featurespace import area_table, sample_of_cells
from spatialcv.covariates.stack import Stack, is_raster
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
            features = features_in(stack, inputs, samples, scenario)
            columns, centres, times = sample_of_cells(features, samples)
        return replace(inputs.of_rows(columns, None), locations=centres, times=times)
    if samples.coordinates is None:  # its features are then all that can be known of it
        return inputs.of_rows(area_table(area), None)
    table, places = area_rows(area, samples)
    if not set(inputs.training.columns) & set(table.columns):  # coordinates alone fill any shape
        table, places = pd.DataFrame(), prediction_points(area, samples)
    return inputs.of_rows(table, places)


@dataclass(frozen=True, eq=False)
class AreaCorrection:
    """How an evaluation weighted its test rows to resemble the prediction area.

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
    share_inside = float(inside.mean() * (1 - sample.left_out))
    if groundwork.task.samples.background is not None:
        return AreaCorrection("the background already stands for it", sample.left_out, share_inside)
    weights = area_weights(groundwork, points, inputs.exposure(features))
    weights.flags.writeable = False
    return AreaCorrection("", sample.left_out, share_inside, weights)
