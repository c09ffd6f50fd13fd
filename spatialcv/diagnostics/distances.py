"""Compare how far test rows are from training with how far predictions are from the samples."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import wasserstein_distance

from spatialcv._common import Array, sample_positions
from spatialcv._progress import shows_progress
from spatialcv.covariates.areas import prediction_points
from spatialcv.folds.result import Folds
from spatialcv.folds.tables import smallest_distances
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.proximity import nearest
from spatialcv.rows.samples import Samples
from spatialcv.splitters.adapters import as_folds, read_for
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
    "pessimistic": "The folds are harder than the map will be, so the score understates it.",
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
    locations: Locations

    @classmethod
    def of(cls, folds: Folds, samples: Samples, prediction_area: Any) -> "DistanceReport":
        locations = samples.need("coordinates", "distance_report")
        predicted = locations.to_nearest(prediction_points(prediction_area, samples))
        return cls(_test_distances(folds, locations), predicted, locations)

    @property
    def wasserstein(self) -> float:
        """W, the area between the two distribution functions, as a ground distance."""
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
        tested, wanted, w = map(self.locations.describe, means)
        return (
            f"On average, test rows are {tested} from training and prediction points {wanted} "
            f"from a sample (W = {w}). {_MEANING[self.verdict]}"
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
    samples = read_for(cv, X, y, crs=crs, units=units, **metadata)
    return DistanceReport.of(as_folds(cv, samples), samples, prediction_area)


@shows_progress("Measuring distances")
def _test_distances(folds: Folds, locations: Locations) -> Array:
    """For every test row of every fold, or an even sample of them if there are very many."""
    space, n = locations.ground, folds.samples.n
    if folds.plan.tests.one_by_one and space.shapes is None and folds.samples.groups is None:
        return smallest_distances(folds.plan, folds.samples, space)
    examined = [
        folds[fold] for fold in sample_positions(len(folds), max(_MOST_ROWS_SEARCHED // n, 10))
    ]
    share = _MOST_TEST_ROWS / sum(len(test) for _, test in examined)
    return np.concatenate(
        [
            nearest(
                space.take(test[sample_positions(len(test), int(share * len(test)) + 1)]),
                space.take(train),
            )
            for train, test in examined
        ]
    )
