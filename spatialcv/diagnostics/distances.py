"""Compare how far test rows are from training with how far predictions are from the samples."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.stats import wasserstein_distance

from spatialcv._common import Array, check_choice, sample_positions
from spatialcv._progress import shows_progress
from spatialcv.covariates.areas import prediction_points
from spatialcv.covariates.featurespace import FeatureSpace
from spatialcv.folds.result import Folds
from spatialcv.folds.tables import smallest_distances
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.features import FeatureNeighbours, in_deviations
from spatialcv.geo.points.proximity import nearest
from spatialcv.rows.samples import Samples
from spatialcv.splitters.adapters import as_folds, read_for
from spatialcv.splitters.base import Splitter
from spatialcv.typing import CRS, Area, Column, Columns, Coordinates, Splits, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_TEST_ROWS = 50_000  # more would not move a distribution visibly
_MOST_ROWS_SEARCHED = 20_000_000  # training rows, over all the folds examined
# In simulations, distances 30% too short made scores up to 5% optimistic.
_MEAN_RATIO_TOLERANCE = 1.5
_SHAPE_TOLERANCE = 0.6  # W, as a share of the mean prediction distance
_MEANING = {
    "optimistic": "The folds are easier than the map will be, so the score flatters it.",
    "matched": "The folds are about as hard as the map will be.",
    "pessimistic": "The folds are harder than the map will be, so they make it look worse.",
}


@dataclass(frozen=True, eq=False, repr=False)
class DistanceReport:
    """Two distributions of nearest-neighbour distance, and whether they agree.

    Attributes:
        test_to_training: For each test row, the distance to its fold's nearest training row.
        prediction_to_sample: For each prediction point, the distance to the nearest row.

    Examples:
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> report = distance_report(SpatialBlockCV(), plots, prediction_area=cells)
        >>> len(report.test_to_training)
        300
    """

    test_to_training: Array
    prediction_to_sample: Array
    #: None if the distances are between standardised features.
    locations: Locations | None

    @classmethod
    def of(
        cls, folds: Folds, samples: Samples, area: Any, space: Any = None, features: Any = None
    ) -> "DistanceReport":
        """``space`` and ``features`` are by default those that the folds were matched in."""
        space = space or matched_space(folds)
        if space == "ground":
            locations = samples.need("coordinates", "distance_report")
            sampled = locations if samples.background is None else locations.take(samples.presences)
            predicted = sampled.to_nearest(prediction_points(area, samples))
            return cls(_on_the_ground(folds, samples), predicted, locations)
        among = matched_features(folds, samples, area, features)

        def between(test: Array, train: Array) -> Array:
            return FeatureNeighbours(among.points[train]).nearest(among.points[test])

        predicted = FeatureNeighbours(among.points[samples.presences]).nearest(among.targets)
        return cls(_test_distances(folds, samples, between), predicted, None)

    def describe(self, distance: float) -> str:
        """A distance to two digits, with its unit."""
        distance = float(f"{distance:.2g}")
        return (self.locations.describe if self.locations else in_deviations)(distance)

    @property
    def wasserstein(self) -> float:
        """W, the area between the two distribution functions, as a distance."""
        return float(wasserstein_distance(self.test_to_training, self.prediction_to_sample))

    @property
    def verdict(self) -> str:
        """``"optimistic"``, ``"matched"`` or ``"pessimistic"``."""
        tested, wanted = self.test_to_training.mean(), self.prediction_to_sample.mean()
        alike = max(tested, wanted) <= _MEAN_RATIO_TOLERANCE * min(tested, wanted)
        if alike and self.wasserstein <= _SHAPE_TOLERANCE * wanted:
            return "matched"
        return "pessimistic" if tested > wanted else "optimistic"

    @property
    def message(self) -> str:
        means = (self.test_to_training.mean(), self.prediction_to_sample.mean(), self.wasserstein)
        tested, wanted, w = map(self.describe, means)
        return (
            f"On average, test rows are {tested} from training and prediction points {wanted} "
            f"from a sample. The mean gap between the two distributions, W, is {w}. "
            f"{_MEANING[self.verdict]}"
        )

    def plot(self) -> "Figure":
        """The two distribution functions."""
        from spatialcv.viz.charts import plot_distances

        return plot_distances(self)

    def __repr__(self) -> str:
        return f"{self.verdict.capitalize()}: {self.message}"


def distance_report(
    cv: Splits,
    X: Table,
    y: Column | None = None,
    *,
    prediction_area: Area,
    groups: Columns | None = None,
    coordinates: Coordinates | None = None,
    timestamps: Columns | None = None,
    crs: CRS | None = None,
    units: str | None = None,
    background: Column | None = None,
    space: Literal["ground", "features"] | None = None,
    features: Sequence[Hashable] | None = None,
) -> DistanceReport:
    """Say whether folds are optimistic, matched or pessimistic for predicting an area.

    A score holds for the map if test rows are about as far from training as the map is from the
    samples.

    Args:
        cv: A splitter, ``Folds`` or a list of splits.
        X: The rows: a GeoDataFrame, a frame or an array.
        y: The target, or its column name.
        prediction_area: Points, polygons or the path of a raster file.
        groups: Labels or a column name. No group is on both sides of a split.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        timestamps: Times, a column name, or the names of a date and a time.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        background: Which rows are background and not absences, or a column name.
            Distances are then between the others alone.
        space: Measure on the ground, or between standardised features. By default, as the folds
            were matched.
        features: The columns for that. By default, the splitter's or all that have no other role.

    Returns:
        Both distributions of distance, their ``verdict`` and ``plot()``.

    Raises:
        ValueError: If the rows have no locations, or the area seems to have swapped axes.

    References:
        Milà et al. (2022), doi:10.1111/2041-210X.13851.

    Examples:
        >>> from spatialcv import KFold, datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> distance_report(KFold(shuffle=True), plots, prediction_area=cells).verdict
        'optimistic'
    """
    metadata = {"groups": groups, "coordinates": coordinates, "timestamps": timestamps}
    samples = read_for(cv, X, y, crs=crs, units=units, background=background, **metadata)
    check_choice("space", space, (None, "ground", "features"))
    folds = as_folds(cv, samples)
    if features is not None and (space or matched_space(folds)) == "ground":
        raise ValueError("features is for space='features'. Add that, or leave it out.")
    return DistanceReport.of(folds, samples, prediction_area, space, features)


def _setting(folds: Folds, name: str) -> Any:
    is_ours = isinstance(folds.splitter, Splitter)
    return folds.splitter.parameter(name) if is_ours else folds.parameters.get(name)


def matched_space(folds: Folds) -> str:
    """Where the folds were matched to an area: on the "ground", or among the "features"."""
    return _setting(folds, "space") or "ground"


def matched_features(
    folds: Folds, samples: Samples, area: Any, features: Any = None
) -> FeatureSpace:
    """In these features, or else in those that the folds were made from."""
    return FeatureSpace.read(
        samples, _setting(folds, "features") if features is None else features, area
    )


def _on_the_ground(folds: Folds, samples: Samples) -> Array:
    space, is_plain = samples.need("coordinates").ground, samples.background is None
    if (
        is_plain
        and folds.plan.tests.one_by_one
        and space.shapes is None
        and folds.samples.groups is None
    ):
        return smallest_distances(folds.plan, folds.samples, space)
    return _test_distances(folds, samples, lambda a, b: nearest(space.take(a), space.take(b)))


@shows_progress("Measuring distances")
def _test_distances(
    folds: Folds, samples: Samples, between: Callable[[Array, Array], Array]
) -> Array:
    """For every test row of every fold, or an even sample of them if there are very many."""
    most = max(_MOST_ROWS_SEARCHED // samples.n, 10)
    examined: list[Any] = [folds[fold] for fold in sample_positions(len(folds), most)]
    if (background := samples.background) is not None:
        examined = [[rows[~background[rows]] for rows in sides] for sides in examined]
        if not (examined := [sides for sides in examined if all(map(len, sides))]):
            raise ValueError(
                "No fold has presences among both its training and its test rows. Use smaller "
                "blocks or buffers."
            )
    share = _MOST_TEST_ROWS / sum(len(test) for _, test in examined)
    return np.concatenate(
        [
            between(test[sample_positions(len(test), int(share * len(test)) + 1)], train)
            for train, test in examined
        ]
    )
