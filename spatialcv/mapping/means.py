"""Means of predictions over groups of rows, with intervals for the true means."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatialcv._common import Array, first_rows, joint_codes, refuse_rows
from spatialcv.mapping.building import MapBuilder
from spatialcv.mapping.errors.base import Means, Request, Terms
from spatialcv.mapping.inputs import NewRows
from spatialcv.mapping.model import MapModel
from spatialcv.rows.frames import as_pandas, in_kind_of, is_pandas
from spatialcv.rows.labels import groups_of
from spatialcv.rows.samples import per_row
from spatialcv.uncertainty.correlation import Members

MEAN_COLUMNS = (
    *("predicted", "low", "high", "expected_error", "probability_above"),
    *("share_inside", "n_predicted", "n_missing"),
)


class Sums(NamedTuple):
    """For rows, or added up over groups of them. All but the counts are weighted."""

    n_predicted: Array
    weight: Array
    inside: Array
    predicted: Array
    middle: Array
    spread: Array
    at_zero: Array
    at_one: Array
    #: These three take the square of the weight.
    variance: Array
    spread_squared: Array
    cases: Array


class Shared(NamedTuple):
    """For each group, the sum of the weighted covariances between its different rows."""

    within_places: Array
    between_places: Array


def sums_of(model: MapModel, rows: NewRows, weights: Array) -> Array:
    """The fields of ``Sums`` by rows. A row that cannot be predicted, or has no weight, adds 0."""
    found = model.columns(rows, None, [*Terms._fields, "inside"])
    is_known = ~np.isnan(found[0] + weights)
    exposure = model.reader.inputs.exposure(rows.features)
    if not is_known.all():
        found[:, ~is_known], weights = 0, np.where(is_known, weights, 0)
    terms, inside = Terms(*found[:-1]), found[-1]
    # Predictions with an exposure are counts, so their sum over that of the exposure is a rate.
    whole = weights if exposure is None else weights * np.nan_to_num(exposure)
    spread, squares = weights * terms.spread, weights**2
    linear = whole, whole * inside, weights * terms.predicted, weights * terms.middle, spread
    lumps = weights * terms.at_zero, weights * terms.at_one
    return np.array(
        [is_known, *linear, *lumps, squares * terms.variance, spread**2, squares * terms.middle]
    )


def table_of_means(
    model: MapModel, sums: Sums, shared: Shared, n_rows: Array, request: Request
) -> pd.DataFrame:
    has_mean = sums.weight > 0
    own = Sums(*(values[has_mean] for values in sums))
    within, between = (part[has_mean].clip(0) for part in shared)
    variance = own.variance + within + between
    means = Means(
        own.predicted / own.weight,
        own.middle / own.weight,
        own.spread / own.weight,
        variance / own.weight**2,
        own.at_zero / own.weight,
        own.at_one / own.weight,
        own.cases / np.where(own.middle > 0, own.middle, np.inf) / own.weight,
        between / variance.clip(1e-300),
    )
    columns = model.errors.of_means(means, request) | {"share_inside": own.inside / own.weight}
    table = pd.DataFrame(columns, np.flatnonzero(has_mean)).reindex(range(len(has_mean)))
    n_predicted = sums.n_predicted.round().astype(np.int64)
    return table.assign(n_predicted=n_predicted, n_missing=n_rows - n_predicted)


def predict_mean(
    builder: MapBuilder, new: Any, by: Any, request: Request, weights: Any, timestamps: Any
) -> Any:
    builder.check_means("predict_mean", request)
    if timestamps is not None:
        builder.require_times()
    builder.reader.inputs.refuse_exposure_as(weights)
    table = as_pandas(new)
    rows = builder.reader.read(table, timestamps, for_means=True)
    group, labels = groups_of(per_row("by", by, table, len(rows)))
    weights, model = _read_weights(weights, table, len(rows)), builder.model
    by_row = sums_of(model, rows, weights)
    sums = Sums(*(np.bincount(group, values, len(labels)) for values in by_row))
    shared = _shared(builder, rows, group, Sums(*by_row).spread, len(labels))
    found = table_of_means(model, sums, shared, np.bincount(group), request).set_axis(labels)
    return found if is_pandas(new) or table is new else in_kind_of(new, found.reset_index())


def _read_weights(weights: Any, table: Any, n_rows: int) -> Array:
    if weights is None:
        return np.ones(n_rows)
    given = pd.DataFrame(per_row("weights", weights, table, n_rows))
    if given.shape[1] != 1 or not pd.api.types.is_numeric_dtype(given.iloc[:, 0]):
        raise ValueError("weights must be one column of numbers, or a number for each row.")
    values = given.iloc[:, 0].to_numpy(float, na_value=np.nan)
    refuse_rows((values < 0) | np.isinf(values), "weights is negative or infinite", "Correct it.")
    return values


def _shared(builder: MapBuilder, rows: NewRows, group: Array, size: Array, n_groups: int) -> Shared:
    assert rows.locations is not None
    place = joint_codes(rows.locations.x, rows.locations.y)
    points = builder.points_of(rows.locations.take(first_rows(place)))
    correlation, time = builder.correlation, None
    if rows.times is not None:
        builder.require_times(are_dates=rows.times.unit is not None)
        time = (rows.times.comparable - rows.times.comparable.min()).astype(float)
    elif correlation.lasting_share < 1 and joint_codes(group, place).max() + 1 < len(rows):
        raise ValueError(
            "A mean has several rows at one place, and its interval depends on how far apart in "
            "time they are. Pass timestamps=."
        )
    # Places in order from west to east, so that the order of the rows makes no difference.
    order = np.lexsort(points.T[::-1])
    points, place = points[order], order.argsort()[place]
    order = np.lexsort((place, group) if time is None else (time, place, group))
    members = Members(group, place, size, time).take(order[size[order] > 0])
    if not len(members.group):
        return Shared(*np.zeros((2, n_groups)))
    starts = np.flatnonzero(np.diff(members.group * len(points) + members.place, prepend=-1))
    at_one_place = np.add.reduceat(members.size, starts) ** 2
    apart = np.bincount(members.group, members.size, n_groups) ** 2
    apart -= np.bincount(members.group[starts], at_one_place, n_groups)
    lasting, passing = correlation.between_places(members, points, n_groups)
    return Shared(correlation.within_places(members, n_groups), apart * (lasting + passing))
