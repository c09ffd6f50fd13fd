"""Choose a splitter from what is known about the rows."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatialcv._common import arg, check_count, sample_positions
from spatialcv._progress import shows_progress
from spatialcv.auditing.evidence import NEEDS_REVIEW, Evidence
from spatialcv.auditing.targets import class_balance
from spatialcv.covariates.areas import prediction_points
from spatialcv.folds.result import Folds
from spatialcv.geo.locations import Locations
from spatialcv.recommend.advisor import Advisor, Option
from spatialcv.rows.samples import Samples
from spatialcv.splitters.adapters import read_for
from spatialcv.splitters.base import Splitter
from spatialcv.splitters.spacetime import SpaceTimeCV
from spatialcv.typing import CRS, Area, Column, Columns, Coordinates, Table


@dataclass(frozen=True, repr=False)
class Recommendation:
    """A splitter that has been tried on the rows, and the reasons for it.

    Attributes:
        method: A readable name.
        splitter: Ready to use: it holds the coordinates, times and groups it was given.
        code: Python that makes the same folds, in terms of ``recommend_cv``'s argument names.

    Examples:
        >>> from spatialcv import datasets
        >>> visits = datasets.simulate_patients()
        >>> recommend_cv(visits, groups="patient").splitter
        GroupKFold(n_splits=5, groups='patient')
    """

    method: str
    splitter: Splitter
    rationale: str
    warnings: list[str]
    code: str

    def __repr__(self) -> str:
        paragraphs = [self.rationale, *(f"Warning: {warning}" for warning in self.warnings)]
        return "\n\n".join([self.method, *(textwrap.fill(p, 100) for p in paragraphs), self.code])


@shows_progress("Trying designs")
def recommend_cv(
    X: Table,
    y: Column | None = None,
    *,
    groups: Columns | None = None,
    timestamps: Columns | None = None,
    coordinates: Coordinates | None = None,
    prediction_area: Area | None = None,
    n_splits: int = 5,
    crs: CRS | None = None,
    units: str | None = None,
    background: Column | None = None,
) -> Recommendation:
    """Recommend a splitter that keeps apart the places, groups and times that you name.

    Designs are tried on the rows, and the first that leaves enough to train on is returned.

    Args:
        X: The rows: a GeoDataFrame, a frame or an array.
        y: The target, or its column name.
        groups: Labels or a column name. No group is on both sides of a split.
        timestamps: Times, a column name, or the names of a date and a time.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        prediction_area: Where the model will predict: points, polygons or the paths of rasters.
        n_splits: The number of folds.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        background: Which rows are background and not absences, or a column name.

    Returns:
        The ``splitter``, the reasons for it, any warnings, and the code that makes it.

    Raises:
        ValueError: If no design keeps all of the dependences apart.

    References:
        Roberts et al. (2017), doi:10.1111/ecog.02881.

    Examples:
        >>> from spatialcv import datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> recommend_cv(plots, "outcome", prediction_area=cells).method
        'Distance matching (kNNDM)'
    """
    given = {
        "groups": groups,
        "timestamps": timestamps,
        "coordinates": coordinates,
        "crs": crs,
        "units": units,
        "background": background,
    }
    samples = read_for(None, X, y, **given)
    if (y_read := samples.y) is not None and y_read.ndim > 1 and not np.isin(y_read, (0, 1)).all():
        raise ValueError(
            f"{arg('y')} has {y_read.size // samples.n} columns, and a design is chosen for one "
            "target. Pass the one that you will score, or a rate if they are cases and population."
        )
    given["prediction_area"] = prediction_area
    if prediction_area is not None:
        prediction_area = prediction_points(prediction_area, samples)
    samples, notes = _without_constants(samples)
    if len(samples.columns.get("groups", ())) > 1:
        notes.append("The columns of groups were taken as nested. For pairs, use LeaveGroupsOut.")
    failures: list[ValueError] = []
    for option, folds, k in feasible_options(samples, prediction_area, n_splits, failures):
        if k < n_splits:
            notes.append(f"The rows allow only {k} folds, not {n_splits}.")
        notes += option.warnings + _class_warnings(folds, samples)
        notes += _distance_warnings(folds, prediction_area)
        splitter = _holding(option.splitter, given)
        return Recommendation(option.method, splitter, option.rationale, notes, _code(splitter, y))
    raise ValueError(
        "No design can separate training from test rows in every way that these rows are "
        f"related. {next(iter(failures), '')}"
    )


def feasible_options(
    samples: Samples, area: Locations | None, n_splits: int, failures: list[ValueError]
) -> Iterator[tuple[Option, Folds, int]]:
    """The designs that leave enough to train on, the best first, with their folds and number."""
    advisor = Advisor(_without_constants(samples)[0], area)
    for k in range(check_count("n_splits", n_splits, 2), 1, -1):
        for option in advisor.options(k):
            try:
                folds = option.splitter.folds_for(samples)
            except ValueError as error:
                failures.append(error)
                continue
            if _training_share(folds) >= option.least_training:
                yield option, folds, k


def as_call(splitter: Splitter) -> str:
    """The repr shows data as <its type>, and the user has it under the argument's own name."""
    return re.sub(r"(\w+)=<\w+>", r"\1=\1", repr(splitter))


def _without_constants(samples: Samples) -> tuple[Samples, list[str]]:
    """One date or one place for all rows leaves nothing to hold out on that axis."""
    notes = []
    if samples.timestamps is not None and np.ptp(samples.timestamps.ticks) == 0:
        samples = replace(samples, timestamps=None)
        notes.append("All rows have one timestamp, so no score can speak for other times.")
    if samples.coordinates is not None and max(samples.coordinates.flat.sides) == 0:
        samples = replace(samples, coordinates=None)
        notes.append("All rows are at one location, so no score can speak for other places.")
    return samples, notes


def _training_share(folds: Folds) -> float:
    """The least that any fold trains on, as a share of what it would without buffers or groups."""
    axis = folds.spatial_axis
    bare = replace(axis.plan, exclusions=tuple(r for r in axis.plan.exclusions if r.window))
    return float((axis.plan.sizes(axis.samples)[0] / bare.sizes(axis.samples)[0]).min())


def _class_warnings(folds: Folds, samples: Samples) -> list[str]:
    check = class_balance(Evidence(folds, samples))
    return [check.message] if check.status == NEEDS_REVIEW else []


def _distance_warnings(folds: Folds, area: Locations | None) -> list[str]:
    """An area can lie farther from the samples than any of them do from each other."""
    if area is None or (locations := folds.samples.coordinates) is None:
        return []
    space = locations.ground.points
    wanted = (
        locations.take(sample_positions(len(space), 20_000)).to_nearest(area, as_points=True).mean()
    )
    if wanted <= np.hypot(*space.sides):
        return []
    return [
        f"Prediction points are {locations.describe(wanted)} from a sample on average. No folds "
        "can put test rows that far from training, so the score will flatter the map."
    ]


def _holding(splitter: Splitter, given: dict[str, Any]) -> Splitter:
    """Hand the splitter, or its two axes, the metadata that it can hold."""
    if len(splitter.parts()) > 1:
        return SpaceTimeCV(*(_holding(part, given) for part in splitter.parts()))
    return splitter.changed(
        **{name: v for name, v in given.items() if name in splitter.parameters()}
    )


def _code(splitter: Splitter, y: Any) -> str:
    call = as_call(splitter)
    imports = ", ".join(sorted({type(part).__name__ for part in (splitter, *splitter.parts())}))
    target = "" if "y" not in splitter.needs() else f", {y!r}" if isinstance(y, str) else ", y"
    return f"from spatialcv import {imports}\n\ncv = {call}\nfolds = cv.make_folds(X{target})"
