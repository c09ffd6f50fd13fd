"""The area of applicability (Meyer and Pebesma 2021), as CAST defines it."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask, arg, chunks, listing
from spatialcv._progress import shows_progress
from spatialcv.diagnostics.neighbours import FeatureNeighbours, mean_pair_distance
from spatialcv.diagnostics.scaling import Scaling, read_weights
from spatialcv.rows.features import feature_table
from spatialcv.rows.samples import Samples, geometry_of
from spatialcv.splitters.adapters import as_folds, read_for
from spatialcv.splitters.grouped import LeaveOneGroupOut

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TRAINING_ROWS = 250_000


@dataclass(frozen=True, eq=False, repr=False)
class Applicability:
    """How unlike the training rows each new row is.

    Attributes:
        dissimilarity: For each new row, the distance to the nearest training row over the mean
            distance between training rows. NaN if a feature is missing, and infinite for a
            category, or a value of a constant feature, that training never had.
        threshold: The largest dissimilarity that cross-validation covered, outliers aside.
        training_dissimilarity: Each row's from the rows it was predicted by; NaN if never tested.
        density: If asked for, the number of training rows within the threshold of each new
            row. ``training_density`` is the same for the training rows.
    """

    dissimilarity: Array
    threshold: float
    training_dissimilarity: Array
    density: Array | None
    training_density: Array | None
    index: pd.Index
    geometry: geopandas.GeoSeries | None

    @property
    def inside(self) -> Mask:
        """The new rows to which the cross-validated score applies."""
        return self.dissimilarity <= self.threshold

    def to_frame(self) -> pd.DataFrame:
        """One row for each of ``X_new``, with its index and any geometry."""
        table = pd.DataFrame(
            {"dissimilarity": self.dissimilarity, "inside": self.inside}, self.index
        )
        if self.density is not None:
            table["density"] = self.density
        return (
            table
            if self.geometry is None
            else geopandas.GeoDataFrame(table, geometry=self.geometry.array)
        )

    def plot(self) -> "Figure":
        """A map if ``X_new`` has geometry, and the distributions of dissimilarity."""
        from spatialcv.viz.charts import plot_applicability

        return plot_applicability(self)

    def __repr__(self) -> str:
        return (
            f"{self.inside.mean():.1%} of {len(self.index):,} new rows are inside the area of "
            f"applicability (threshold {self.threshold:.3g})"
        )


@shows_progress("Measuring dissimilarity")
def area_of_applicability(
    X: Any,
    X_new: Any,
    *,
    cv: Any = None,
    weights: Any = None,
    features: Any = None,
    density: bool = False,
    **metadata: Any,
) -> Applicability:
    """Find the new rows whose features are like those the model was scored on.

    Args:
        X: The training rows. Text and categorical columns are one-hot encoded.
        X_new: The rows to predict, with the same features.
        cv: The design that gave the score: a splitter, ``Folds``, a list of splits, or each
            row's fold. By default each group is left out in turn, or else each row.
        weights: Each feature's importance, in order or by name. Negative ones count as 0.
        features: The columns to use. By default all but geometry and metadata.
        density: Also count the training rows near each row (local point density).
        **metadata: ``y``, ``groups``, ``coordinates`` and ``timestamps``, if ``cv`` needs them.
    """
    is_column = isinstance(cv, str | list | np.ndarray | pd.Series | pd.Categorical)
    if is_column and np.isscalar(next(iter(cv), None)):
        if metadata.get("groups") is not None:
            raise ValueError("cv gives each row's fold, so groups has no use. Leave it out.")
        cv, metadata = LeaveOneGroupOut(), metadata | {"groups": cv}
    samples = read_for(cv, X, **metadata)
    if cv is None and samples.groups is not None:
        cv = LeaveOneGroupOut()
    if not 2 <= samples.n <= MAX_TRAINING_ROWS:
        raise ValueError(
            f"X has {samples.n:,} rows; from 2 to {MAX_TRAINING_ROWS:,} are supported. "
            "Pass a sample."
        )
    table = pd.DataFrame(feature_table(samples, features)).infer_objects()
    new = Samples.read(X_new)
    new_table = _matching_columns(new, table, features, by_name=isinstance(samples.X, pd.DataFrame))
    scaling = Scaling(table, read_weights(weights, table.columns))
    points = scaling.apply(table)[0]
    typical = mean_pair_distance(points)
    if typical == 0:
        raise ValueError("The training rows are all alike in the features that have a weight.")
    points /= typical

    everything = FeatureNeighbours(points)
    folds = None if cv is None else as_folds(cv, samples)

    def across_folds(measure: Any) -> Array:
        if folds is None:
            return measure(everything, points, np.arange(len(points)))
        values = np.full(samples.n, np.nan)
        for train, test in folds:
            if len(test := test[np.isnan(values[test])]):
                values[test] = measure(FeatureNeighbours(points[train]), points[test], None)
        return values

    trained = across_folds(FeatureNeighbours.nearest)
    low, high = np.nanquantile(trained, [0.25, 0.75])
    threshold = float(min(high + 1.5 * (high - low), np.nanmax(trained)))
    found, counts = np.empty(new.n), np.zeros(new.n, dtype=np.intp)
    for part in chunks(new.n):
        scaled, verdict = scaling.apply(new_table.iloc[part])
        found[part] = everything.nearest(scaled / typical) + verdict
        if density:
            counts[part] = everything.count(scaled / typical, radius=threshold) * (verdict == 0)
    own = across_folds(partial(FeatureNeighbours.count, radius=threshold)) if density else None
    return Applicability(
        found, threshold, trained, counts if density else None, own, new.index, geometry_of(X_new)
    )


def _matching_columns(
    new: Samples, table: pd.DataFrame, features: Any, by_name: bool
) -> pd.DataFrame:
    if by_name and isinstance(new.X, pd.DataFrame):
        if absent := [name for name in table.columns if name not in new.X.columns]:
            raise ValueError(
                f"X_new lacks {listing(absent)}. Name the model's columns with {arg('features=')}."
            )
        return pd.DataFrame(new.X[table.columns])
    theirs = pd.DataFrame(feature_table(new, None if by_name else features), copy=False)
    if theirs.shape[1] != table.shape[1]:
        raise ValueError(f"X has {table.shape[1]} features but X_new has {theirs.shape[1]}.")
    return theirs.set_axis(table.columns, axis=1)
