"""How the out-of-fold error changes with the prediction, the distance and the dissimilarity."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, first_rows, joint_codes, means_by, readable
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.proximity import nearest
from spatialcv.mapping.building import MapBuilder
from spatialcv.mapping.errors.base import Request
from spatialcv.mapping.inputs import NewRows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# An error from fewer rows is mostly noise.
_MOST_BINS, _ROWS_PER_BIN = 8, 12


@dataclass(frozen=True, eq=False, repr=False)
class ErrorProfile:
    """How the error changes with the prediction, the distance and the dissimilarity, in bins.

    Of over 50,000 out-of-fold predictions, it takes an even sample of that many.

    Attributes:
        table: One line for each bin. ``against`` is ``"predicted"`` (for a classifier, a
            probability), ``"distance"`` to the nearest training row or ``"dissimilarity"``, and
            ``low``, ``mean`` and ``high`` are its values. ``error`` is the root mean square error,
            or the share of wrong classes, of the ``n`` predictions, and ``expected_error`` what the
            model of the error says. Given a prediction area with the features, ``area_share`` is
            the part of it that falls in the bin. What is beyond all that was tested is in none.
        area: The columns of ``predict`` at an even sample of that area, if there is one.
        tested: The mean ``expected_error`` at each tested location, if the rows have locations.
        area_has_times: Whether each line of ``area`` is at one of several times, drawn at random.
        method: How the intervals of a map are made, in words.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets, evaluate
        >>> plots, cells = datasets.simulate_landscape()
        >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
        >>> result.error_profile().table["against"].unique().tolist()
        ['predicted', 'distance', 'dissimilarity']
    """

    table: pd.DataFrame
    area: geopandas.GeoDataFrame | None
    tested: geopandas.GeoDataFrame | None
    classifier: bool
    locations: Locations | None
    method: str
    area_has_times: bool

    def plot(self) -> "Figure":
        """The observed and the expected error along each, and where the prediction area lies."""
        from spatialcv.viz.errors import plot_error_profile

        return plot_error_profile(self)

    def __repr__(self) -> str:
        return readable(self.table).to_string(index=False)


def profile_errors(builder: MapBuilder, area: NewRows | None) -> ErrorProfile:
    groundwork, table = builder.groundwork, builder.validation.table.take(builder.lines)
    locations, outcome = groundwork.inputs.locations, groundwork.task.outcome
    expected = builder.out_of_fold()["expected_error"]
    classifier = groundwork.task.target.kind == "classes"
    power, missed = (1, table.observed != table.predicted) if classifier else (2, table.residual)
    along = {"predicted": outcome.level(table.predictions.as_numbers())}
    tested = mapped = None
    tests = np.split(table.row, np.flatnonzero(np.diff(table.fold)) + 1)

    def in_each_fold(between: Callable[[Array, Array], Array]) -> Array:
        trains = (groundwork.folds[fold][0] for fold in np.unique(table.fold))
        return np.concatenate(list(map(between, tests, trains)))

    if locations is not None:
        space = locations.ground.points
        along["distance"] = in_each_fold(lambda a, b: nearest(space.take(a), space.take(b)))
        site = joint_codes(locations.x[table.row], locations.y[table.row])
        places = locations.take(table.row[first_rows(site)]).to_series()
        tested = places.to_frame("geometry").assign(expected_error=means_by(site, expected))
    along["dissimilarity"] = in_each_fold(groundwork.domain.between)
    over_area: dict[str, Array] = {}
    if area is not None and area.locations is not None:
        with suppress(ValueError, TypeError):  # as when the model refuses a class that is new
            mapped, over_area = _over_area(builder, area)
    count = int(np.clip(len(np.unique(table.row)) // _ROWS_PER_BIN, 2, _MOST_BINS))
    losses = np.array([missed, expected]) ** power
    parts = {name: _binned(v, losses, count, over_area.get(name)) for name, v in along.items()}
    whole = pd.concat(parts, names=["against"]).reset_index("against").reset_index(drop=True)
    whole[["error", "expected_error"]] **= 1 / power
    has_times = area is not None and (area.times or builder.reader.lag_times) is not None
    return ErrorProfile(whole, mapped, tested, classifier, locations, builder.method, has_times)


def _over_area(
    builder: MapBuilder, area: NewRows
) -> tuple[geopandas.GeoDataFrame, dict[str, Array]]:
    """The map at the area's sample, and where that sample lies along each axis of the profile."""
    model, samples = builder.model, builder.groundwork.task.samples
    if model.reader.lag_times is not None and area.times is None:  # at the times that were tested
        rows = np.random.RandomState(0).choice(builder.groundwork.row, len(area))
        area = replace(area, times=samples.timeline.take(rows))
    assert area.locations is not None
    frame = model.frame(area, Request(0.9))
    numbers = frame.filter(regex="^probability_" if model.classes is not None else "^predicted$")
    along = {
        "distance": samples.need("coordinates").to_nearest(area.locations, as_points=True),
        "dissimilarity": frame["dissimilarity"].to_numpy(),
    }
    if not numbers.empty:
        along["predicted"] = model.outcome.level(numbers.to_numpy())
    return geopandas.GeoDataFrame(frame, geometry=area.locations.to_series()), along


def _binned(values: Array, losses: Array, count: int, area: Array | None) -> pd.DataFrame:
    edges = np.unique(np.nanquantile(values, np.arange(1, count) / count, method="lower"))
    lines = pd.DataFrame({"value": values, "error": losses[0], "expected": losses[1]}).dropna()
    bins = lines.groupby(edges.searchsorted(lines["value"])).agg(
        low=("value", "min"),
        mean=("value", "mean"),
        high=("value", "max"),
        n=("value", "size"),
        error=("error", "mean"),
        expected_error=("expected", "mean"),
    )
    if area is not None:
        where = bins["high"].to_numpy()[:-1].searchsorted(area)
        where = where[(area >= bins["low"].min()) & (area <= bins["high"].max())]
        bins["area_share"] = np.bincount(where, minlength=len(bins)) / len(area)
    return bins
