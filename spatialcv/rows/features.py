"""Tell the features of a table from its geometry, target and metadata."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from sklearn.preprocessing import FunctionTransformer

from spatialcv._common import listing
from spatialcv.rows.columns import select
from spatialcv.rows.samples import Samples


def drop_geometry() -> FunctionTransformer:
    """A pipeline step that removes every geometry column, so a GeoDataFrame can be X.

    scikit-learn then passes the locations to the splitter, and the features alone to the model.

    Returns:
        A transformer, to go first in a pipeline.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn.pipeline import make_pipeline
        >>> model = make_pipeline(drop_geometry(), Ridge())
    """
    return FunctionTransformer(without_geometry)


def without_geometry(X: Any) -> Any:
    if not isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(X.loc[:, [not _is_geometry(column) for _, column in X.items()]])


def _is_geometry(column: pd.Series) -> bool:
    if column.dtype == object:
        return any(isinstance(value, shapely.Geometry) for value in column.iloc[:100])
    return column.dtype.name == "geometry"


def feature_table(samples: Samples, features: Any = None) -> Any:
    """The columns asked for, or else all but geometry and those that have another role."""
    X = samples.need("X")
    if features is not None:
        names: list[Any] = [features] if isinstance(features, str) else list(features)
        if not isinstance(X, pd.DataFrame) and not any(isinstance(name, str) for name in names):
            return np.asarray(X)[:, names]
        chosen = select(X, names, "features")
        table = without_geometry(chosen)
        if table.shape != chosen.shape:
            geometry = chosen.columns.difference(table.columns)
            raise ValueError(
                f"features names the geometry {listing(geometry)}. Use x and y columns."
            )
        return table
    if not isinstance(X, pd.DataFrame):
        return X
    table = without_geometry(X)
    return table.loc[:, ~table.columns.isin(samples.columns_with_roles)]


def as_table(features: Any) -> pd.DataFrame:
    """Features as a frame, or no columns if they are no table."""
    if isinstance(features, list | np.ndarray) and not isinstance(features[0], dict):
        features = pd.DataFrame(np.asarray(features).reshape(len(features), -1), copy=False)
    if isinstance(features, pd.Series) and features.dtype.name != "geometry":
        features = features.to_frame()
    return features.infer_objects() if isinstance(features, pd.DataFrame) else pd.DataFrame()
