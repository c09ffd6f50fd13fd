"""``SpatialLag``: the neighbours' values as a feature, learned inside each fold."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from spatialcv._common import Array, arg, check_count, listing
from spatialcv.estimators.interpolating import InverseDistance
from spatialcv.fitting.context import ReadsContext, RowContext
from spatialcv.fitting.task import read_weights
from spatialcv.geo.points.neighbours import Placed
from spatialcv.rows.columns import equal_columns
from spatialcv.rows.features import without_geometry
from spatialcv.rows.frames import as_pandas, column_names, in_kind_of
from spatialcv.rows.samples import Samples, geometry_of, per_row
from spatialcv.rows.target import Target
from spatialcv.typing import CRS, Column, Coordinates, Table


class SpatialLag(TransformerMixin, ReadsContext):
    """A pipeline step that appends the distance-weighted mean of the neighbours' targets.

    Nearby monitors are often the best predictor there is. Interpolating them before splitting puts
    each test row's target into its neighbours' features, and flatters the score. As a step of the
    model, this learns from each fold's training rows alone.

    No row sees its own location, and no training row its own group. Rows at one location count as
    one neighbour, with their weighted mean. A row with no neighbour gets the training mean.
    Locations and times come from ``evaluate``, by scikit-learn's metadata routing, or from X.

    Args:
        n_neighbors: How many locations to average.
        power: Weights fall with ground distance to this power. 0 gives the plain mean.
        same_time: Use only the neighbours that have the row's own timestamp.
        coordinates: The names or positions of X's columns of x and y. By default, X's geometry.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.

    Raises:
        ValueError: When fitting, if the rows have no locations, or lack times that it needs.

    References:
        Shepard (1968), doi:10.1145/800186.810616.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn.pipeline import make_pipeline
        >>> from spatialcv import SpatialBlockCV, datasets, evaluate
        >>> plots, _ = datasets.simulate_landscape(sampling="random")
        >>> model = make_pipeline(SpatialLag(), Ridge())
        >>> result = evaluate(model, plots, "outcome", features=["f0"], cv=SpatialBlockCV())
        >>> result.refit()[:-1].get_feature_names_out().tolist()
        ['f0', 'spatial_lag']
    """

    __metadata_request__fit: ClassVar = ReadsContext.REQUESTS
    __metadata_request__transform: ClassVar = {"coordinates": True, "timestamps": True}

    def __init__(
        self,
        n_neighbors: int = 8,
        power: float = 2,
        same_time: bool = False,
        *,
        coordinates: Sequence[Hashable] | None = None,
        crs: CRS | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.power = power
        self.same_time = same_time
        self.coordinates = coordinates
        self.crs = crs

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        *,
        coordinates: Coordinates | None = None,
        timestamps: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **routed: Any,
    ) -> Self:
        """Remember the training rows' targets. The metadata are as for a splitter."""
        self._learn(X, y, coordinates, timestamps, groups, sample_weight, **routed)
        return self

    def fit_transform(self, X: Table, y: Column | None = None, **metadata: Any) -> Any:
        """``fit``, and then X with each row's lag from the others."""
        return self._appended(X, self._lags(*self._learn(X, y, **metadata)))

    def transform(
        self,
        X: Table,
        *,
        coordinates: Coordinates | None = None,
        timestamps: ArrayLike | None = None,
    ) -> Any:
        """X without its geometry, and with the column ``spatial_lag`` at the end."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        samples = self._read(X, self._context_after_fit(X), coordinates, timestamps=timestamps)
        return self._appended(X, self._lags(*self.surface_.place(samples)))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The names of X's columns, and then the lag's: one for each class of a text target."""
        check_is_fitted(self)
        given = self.columns_ if input_features is None else np.asarray(input_features).tolist()
        kept = [name for name in given if name not in self.geometry_]
        return np.array([*kept, *self._names(kept)], dtype=object)

    def _checked(self, X: Any, reset: bool) -> Any:
        """Frames may hold anything, as only a column is added. Arrays must be tables of numbers."""
        if column_names(X) is None:
            X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        # By position, since geometry may be missing from new rows.
        validate_data(
            self,
            np.empty((0, without_geometry(as_pandas(X)).shape[1])),
            reset=reset,
            skip_check_array=True,
        )
        return X

    def _read(self, X: Any, context: RowContext | None, coordinates: Any, **given: Any) -> Samples:
        if context is not None:
            samples = context.as_samples()
        else:
            if coordinates is None and self.coordinate_columns_ is not None:
                coordinates = _columns(X, self.coordinate_columns_)
            coordinates = geometry_of(X) if coordinates is None else coordinates
            samples = Samples.read(X, coordinates=coordinates, crs=self.crs, **given)
        if samples.coordinates is None:
            raise ValueError(
                "SpatialLag needs its rows' locations. Use it through evaluate and result.predict, "
                "or put it first in the pipeline and keep them in X: as geometry, or as columns "
                "that you name with SpatialLag(coordinates=...). Routed coordinates do not reach "
                "the predictions that cross_val_predict and searches make."
            )
        if self.same_time and samples.timestamps is None:
            raise ValueError(
                f"SpatialLag(same_time=True) needs its rows' times. Pass {arg('timestamps=')} to "
                "evaluate, or route it to both fit and predict."
            )
        return samples

    def _learn(
        self,
        X: Any,
        y: Any,
        coordinates: Any = None,
        timestamps: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        **routed: Any,
    ) -> tuple[Placed, Array]:
        X = self._checked(X, reset=True)
        self.coordinate_columns_ = self.coordinates or _columns_that_hold(coordinates, X)
        context = self._context_in_fit(X, routed)
        samples = self._read(X, context, coordinates, timestamps=timestamps, groups=groups)
        check_count("n_neighbors", self.n_neighbors, 1)
        if not 0 <= self.power < np.inf:
            raise ValueError(f"power must be zero or more; got {self.power!r}.")
        outcome, self.suffixes_ = _as_numbers(y, samples.n)
        weights = read_weights("sample_weight", sample_weight, samples)
        weights = np.ones(samples.n) if weights is None else weights
        self.surface_, places, place = InverseDistance.of(
            samples, outcome, weights, self.n_neighbors, self.power, self.same_time
        )
        self.mean_ = np.average(outcome, axis=1, weights=weights)

        names, table = column_names(X), without_geometry(as_pandas(X))
        self.columns_ = [f"x{k}" for k in range(np.shape(table)[1])] if names is None else names
        self.geometry_ = [name for name in names or () if name not in table.columns]
        return places, place

    def _lags(self, places: Placed, place: Array) -> Array:
        lags = self.surface_.from_others(places)
        return np.where(np.isnan(lags), self.mean_, lags)[place]

    def _names(self, taken: list[Any]) -> list[str]:
        stem = "spatial_lag"
        while any(f"{stem}{suffix}" in taken for suffix in self.suffixes_):
            stem += "_again"
        return [f"{stem}{suffix}" for suffix in self.suffixes_]

    def _appended(self, X: Any, lags: Array) -> Any:
        if sparse.issparse(X):
            return sparse.hstack([X, lags], format="csr")
        table = without_geometry(as_pandas(X))
        if not isinstance(table, pd.DataFrame):
            return np.column_stack([np.asarray(X), lags])
        if not all(isinstance(name, str) for name in table.columns):
            table = table.rename(columns=str)  # scikit-learn refuses names of mixed types
        columns = dict(zip(self._names(list(table.columns)), lags.T, strict=True))
        return in_kind_of(X, table.assign(**columns))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.coordinates is None
        return tags


def _columns(X: Any, names: Sequence[Hashable]) -> Any:
    table = as_pandas(X)
    if isinstance(table, pd.DataFrame) and all(name in table.columns for name in names):
        return table[list(names)]
    width = np.shape(table)[1]
    if not all(isinstance(name, int) and name < width for name in names):
        raise ValueError(
            f"SpatialLag's coordinates are the columns {listing(names)}, which X lacks; it has "
            f"{width} feature(s)."
        )
    chosen = _safe_indexing(table, list(names), axis=1)
    return chosen.toarray() if sparse.issparse(chosen) else chosen


def _columns_that_hold(coordinates: Any, X: Any) -> list[Hashable] | None:
    """Routed coordinates that are also columns of X can be found there when none are routed."""
    table = as_pandas(X)
    if np.ndim(coordinates) != 2 or not isinstance(table, pd.DataFrame | np.ndarray):
        return None
    axes = [axis for _, axis in pd.DataFrame(as_pandas(coordinates)).items()]
    found = [equal_columns(axis, pd.DataFrame(table)) for axis in axes]
    return [names[0] for names in found] if len(found) == 2 and all(found) else None


def _as_numbers(y: Any, n: int) -> tuple[Array, list[str]]:
    """The target as lines of numbers, with the end of each one's name."""
    if y is None:
        raise ValueError("SpatialLag requires y to be passed, but the target y is None.")
    target = Target.read(per_row("y", y if hasattr(y, "__len__") else np.asarray(y), None, n))
    target.refuse_gaps("Drop those rows.")
    if not target.is_single:
        raise ValueError(f"SpatialLag takes one target; y has the shape {target.values.shape}.")
    if target.is_numeric:
        return target.values[None].astype(float), [""]
    shares = (target.codes == np.arange(len(target.classes))[:, None]).astype(float)
    return shares, [f"_{label}" for label in target.classes]
