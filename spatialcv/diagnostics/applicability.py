"""The area of applicability (Meyer and Pebesma 2021), as CAST defines it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import geopandas
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spatialcv._common import Array, Mask, arg, chunks, listing
from spatialcv._progress import shows_progress
from spatialcv.covariates.features import BandFeatures, as_trained
from spatialcv.covariates.grids import Grid
from spatialcv.covariates.stack import Stack, is_raster
from spatialcv.covariates.values import Places, Sites
from spatialcv.diagnostics.domain import Domain
from spatialcv.rows.features import feature_table
from spatialcv.rows.samples import Samples, geometry_of
from spatialcv.rows.scaling import Scaling, read_weights
from spatialcv.splitters.adapters import as_folds, read_for
from spatialcv.splitters.grouped import LeaveOneGroupOut
from spatialcv.typing import Rasters, Splits, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TRAINING_ROWS = 250_000
MAX_RASTER_CELLS = 200_000_000


@dataclass(frozen=True, eq=False)
class _Places:
    """Where the new rows are: their own geometry, or the numbers of cells on a grid."""

    where: Any
    grid: Grid | None = None

    def geometry(self, rows: Array | slice = slice(None)) -> geopandas.GeoSeries:
        if self.grid is None:
            return self.where.iloc[rows]
        x, y = self.grid.centres(self.where[rows], self.grid.plain_crs)
        return geopandas.GeoSeries.from_xy(x, y, crs=self.grid.plain_crs)

    def even_sample(self, most: int) -> Array:
        """Rows to draw. Of cells, every so many each way, so that they still form a grid."""
        if self.grid is None:
            return np.arange(len(self.where))
        step = int(np.ceil(np.sqrt(len(self.where) / most)))
        row, column = np.divmod(self.where, self.grid.width)
        rows = np.flatnonzero((row % step == 0) & (column % step == 0))
        return rows[self.grid.ground_areas(self.where[rows]) > 0]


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

    Examples:
        >>> from spatialcv import datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> len(area_of_applicability(plots, cells, features=["f0"]).dissimilarity)
        10000
    """

    dissimilarity: Array
    threshold: float
    training_dissimilarity: Array
    density: Array | None
    training_density: Array | None
    index: pd.Index
    places: _Places | None

    @property
    def inside(self) -> Mask:
        """The new rows to which the cross-validated score applies."""
        return self.dissimilarity <= self.threshold

    def to_frame(self) -> pd.DataFrame:
        """One row for each of ``X_new``, with its index and any geometry.

        For rasters, one for each valid cell, indexed by its number along the rows of the grid.
        """
        table = pd.DataFrame(
            {"dissimilarity": self.dissimilarity, "inside": self.inside}, self.index
        )
        if self.density is not None:
            table["density"] = self.density
        return (
            table
            if self.places is None
            else geopandas.GeoDataFrame(table, geometry=self.places.geometry().array)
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
    X: Table,
    X_new: Table | Rasters,
    *,
    cv: Splits | ArrayLike | None = None,
    weights: ArrayLike | Mapping[Hashable, float] | None = None,
    features: Sequence[Hashable] | None = None,
    density: bool = False,
    **metadata: Any,
) -> Applicability:
    """Find the new rows whose features are like those the model was scored on.

    A score says nothing of conditions that no test row had. This finds them, from the distance to
    the nearest training row in the space of the features.

    Args:
        X: The training rows. Text and categorical columns are one-hot encoded.
        X_new: The rows to predict, with the same features; or rasters with them as bands.
        cv: The design that gave the score: a splitter, ``Folds``, a list of splits, or each row's
            fold. By default each group is left out in turn, or else each row.
        weights: Each feature's importance, in order or by name. Negative ones count as 0.
        features: The columns to use. By default all but geometry and metadata.
        density: Also count the training rows near each row (local point density).
        **metadata: ``y``, ``groups``, ``coordinates`` and ``timestamps``, if ``cv`` needs them.

    Returns:
        Each new row's ``dissimilarity``, the ``threshold``, and which rows are ``inside``.

    Raises:
        ValueError: If a training row lacks a feature.

    References:
        Meyer and Pebesma (2021), doi:10.1111/2041-210X.13650.

    Examples:
        >>> from spatialcv import datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> found = area_of_applicability(plots, cells, features=["f0", "f1", "f2"])
        >>> bool(0 < found.inside.mean() < 1)
        True
    """
    columns = str, list, np.ndarray, pd.Series, pd.Categorical
    if isinstance(cv, columns) and np.isscalar(next(iter(cv), None)):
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
    scaling = Scaling(table, read_weights(weights, table.columns))
    index, places, parts = _new_rows(X_new, samples, table, features)
    folds = None if cv is None else as_folds(cv, samples)
    domain = Domain(scaling.apply(table)[0], folds, np.arange(samples.n))
    if domain.typical_distance == 0:
        raise ValueError("The training rows are all alike in the features that have a weight.")
    found, counts, cells = [], [], []
    for numbers, part in parts:
        points, verdict = scaling.apply(part)
        found.append(domain.dissimilarity(points) + verdict)
        counts.append(domain.density(points) * (verdict == 0) if density else np.empty(0))
        cells.append(numbers)
    numbers = np.concatenate(cells)
    order = numbers.argsort(kind="stable")  # windows cut across the rows of a raster
    if isinstance(places, Grid):
        index, places = pd.Index(numbers[order], name="cell"), _Places(numbers[order], places)
    return Applicability(
        np.concatenate(found)[order],
        domain.threshold,
        domain.training_dissimilarity,
        np.concatenate(counts)[order] if density else None,
        domain.training_density() if density else None,
        index,
        places,
    )


def _new_rows(
    X_new: Any, samples: Samples, table: pd.DataFrame, features: Any
) -> tuple[Any, Any, Iterator[tuple[Array, pd.DataFrame]]]:
    """Their index, their places or grid, and their features in pieces, with each row's number."""
    if is_raster(X_new):
        stack = Stack.open(X_new, samples.coordinates)
        grid = stack.grid
        if grid.width * grid.height > MAX_RASTER_CELLS:
            raise ValueError(
                f"The raster has {grid.width * grid.height:,} cells, and the limit is "
                f"{MAX_RASTER_CELLS:,}. Use predict_raster, which writes them as it goes."
            )
        return (
            None,
            grid,
            _valid_cells(stack, BandFeatures.of(table, samples.coordinates, stack), table),
        )
    new = Samples.read(X_new)
    theirs = _matching_columns(new, table, features, by_name=isinstance(samples.X, pd.DataFrame))
    parts = ((np.arange(new.n)[part], theirs.iloc[part]) for part in chunks(new.n))
    geometry = geometry_of(X_new)
    return new.index, None if geometry is None else _Places(geometry), parts


def _valid_cells(
    stack: Stack, features: BandFeatures, training: pd.DataFrame
) -> Iterator[tuple[Array, pd.DataFrame]]:
    if features.steps is not None:
        raise ValueError(
            "X_new has a time axis. Choose one step with xarray, or use predict_raster, which "
            "gives the dissimilarity at every step."
        )
    with stack:
        for window in stack.grid.windows():
            cells = stack.grid.cells_in(window)
            valid, columns = features.at(Places(Sites.of_cells(stack.grid, cells)))
            typed = {name: as_trained(columns[name], trained) for name, trained in training.items()}
            yield cells[valid], pd.DataFrame(typed, copy=False)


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
