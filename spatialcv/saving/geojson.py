"""Blocks and rows as one collection of features in longitude and latitude."""

import json
import os
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pyproj
import shapely

from spatialcv._common import Array, arg
from spatialcv.geo.reprojection import reprojected
from spatialcv.saving.atomic import replacing
from spatialcv.saving.layers import Stored
from spatialcv.saving.record import RECORD_NAME
from spatialcv.tables.paths import gdal_path

_CLOSING = b"\n]\n}\n"


def write_geojson(path: Path, layers: dict[str, pd.DataFrame], record: str) -> None:
    features = pd.concat([_in_degrees(*layer) for layer in layers.items()], ignore_index=True)
    # Or GDAL would turn a user's text that looks like JSON into an object.
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "9", "AUTODETECT_JSON_STRINGS": "NO"}
    with replacing(path) as draft:
        with gdal_path(draft) as plain:
            pyogrio.write_dataframe(features, plain, "folds", layer_options=options)
        with draft.open("rb+") as file:  # the record goes in as the collection's last member
            file.seek(max(draft.stat().st_size - len(_CLOSING), 0))
            if file.read() != _CLOSING:
                raise OSError("the features were cut short")
            file.seek(-len(b"}\n"), os.SEEK_END)
            file.write(f",{json.dumps(RECORD_NAME)}: {record}\n}}\n".encode())


def _in_degrees(name: str, table: pd.DataFrame) -> geopandas.GeoDataFrame:
    crs = table.crs if isinstance(table, geopandas.GeoDataFrame) else None
    if crs is None or crs.geodetic_crs is None:
        raise ValueError(
            "GeoJSON holds longitudes and latitudes, and these folds have no blocks or rows "
            f"with a CRS. Give {arg('crs=')}, or write a .gpkg file."
        )
    shapes = table.geometry.to_numpy()
    moved = reprojected(shapes, crs, pyproj.CRS(4326)).copy()
    # On a world map, a block at the rim has corners that are nowhere on Earth.
    if (lost := _is_lost(moved)).any():
        moved[lost] = reprojected(
            shapely.intersection(shapes[lost], _world(crs)), crs, pyproj.CRS(4326)
        )
    if _is_lost(moved).any():
        raise ValueError(
            f"Some blocks lie in the gaps of {crs.name}, which have no longitude. Give the block "
            "size as a distance on the ground, or write a .gpkg file."
        )
    # Nullable, so that a column which the other layer lacks does not turn into floats.
    nullable = {"i": "Int64", "b": "boolean"}
    kinds = {c: nullable[t.kind] for c, t in table.dtypes.items() if t.kind in nullable}
    table = table.astype(kinds).assign(layer=name)
    return table.set_geometry(geopandas.GeoSeries(moved, table.index, crs=4326))


def _is_lost(shapes: Array) -> Array:
    return ~np.isfinite(shapely.bounds(shapes)).all(axis=1)


def _world(crs: pyproj.CRS) -> shapely.Geometry:
    """The part of the plane that a projection fills, less a hair."""
    lon, lat = np.meshgrid(np.linspace(-180, 180, 721), np.linspace(-90, 90, 361))
    xy = np.column_stack(
        pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(lon.ravel(), lat.ravel())
    )
    hull = shapely.linestrings(xy[np.isfinite(xy).all(axis=1)]).convex_hull
    return hull.buffer(-1e-8 * hull.length)


def read_geojson(path: Path) -> Stored:
    collection = json.loads(path.read_bytes())
    if not isinstance(collection, dict) or RECORD_NAME not in collection:
        return Stored(None, None)
    cells = (feature["properties"] for feature in collection["features"])
    rows = pd.DataFrame([row for row in cells if row.get("layer") == "rows"])
    return Stored(collection[RECORD_NAME], rows if len(rows) else None)
