"""What the public parameters take."""

import datetime
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import geopandas
import numpy as np
import pandas as pd
import pyproj
import shapely
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator


class CrossValidator(Protocol):
    """A splitter of any package, or ``Folds``."""

    @property
    def split(self) -> Callable[..., Iterable[tuple[ArrayLike, ArrayLike]]]: ...


class _ArrowTable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class _XarrayObject(Protocol):
    @property
    def coords(self) -> Any: ...


class _Covariates(Protocol):
    @property
    def rasters(self) -> Any: ...


FilePath: TypeAlias = str | os.PathLike[str]
#: The rows: a GeoDataFrame, a frame of pandas, polars or Arrow, or an array.
Table: TypeAlias = pd.DataFrame | _ArrowTable | ArrayLike
#: A value for each row, or the name of a column of X.
Column: TypeAlias = Hashable | pd.Series | ArrayLike
#: The same, or several of them.
Columns: TypeAlias = Column | Sequence[Hashable] | pd.DataFrame
#: Geometry, an (n, 2) array, a frame of two columns or their names. x (longitude) is first.
Coordinates: TypeAlias = geopandas.GeoSeries | Columns
#: Nested labels, coarsest first.
Hierarchy: TypeAlias = Mapping[str, Column] | Columns
CRS: TypeAlias = str | int | pyproj.CRS
#: Such as ``"5 km"`` or ``"10%"``, or a number in the unit of the coordinates.
Distance: TypeAlias = str | float
#: A number of rows, or a length of time such as ``"7D"`` or ``"3 months"``.
Duration: TypeAlias = int | str | datetime.timedelta | np.timedelta64 | pd.offsets.BaseOffset
Moment: TypeAlias = str | int | datetime.date | np.datetime64
Shapes: TypeAlias = (
    geopandas.GeoDataFrame | geopandas.GeoSeries | shapely.Geometry | Sequence[shapely.Geometry]
)
#: A path, an xarray ``Dataset`` or ``DataArray``, or ``Covariates``.
Raster: TypeAlias = FilePath | _XarrayObject | _Covariates
#: One of those, a list of them, or a dict of names and them.
Rasters: TypeAlias = Raster | Sequence[Raster] | Mapping[str, Raster]
#: Where a model will predict: points, polygons, rows with features, or rasters.
Area: TypeAlias = Shapes | Rasters | Table
#: Any estimator or pipeline in scikit-learn's style.
Estimator: TypeAlias = BaseEstimator
#: A splitter, ``Folds``, or ``(train, test)`` pairs of row positions.
Splits: TypeAlias = CrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]
#: A metric's name, or a scikit-learn scorer.
Scorer: TypeAlias = str | Callable[..., float]
Scoring: TypeAlias = Scorer | Sequence[Scorer] | Mapping[str, Scorer]
Grid: TypeAlias = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]
