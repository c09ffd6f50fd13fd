"""Turn a prediction area into points spread evenly over its ground."""

import os
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import shapely
from scipy.stats import qmc

from spatialcv._common import Array, arg, import_extra, thin
from spatialcv.geo.locations import Locations
from spatialcv.rows.samples import read_locations
from spatialcv.sources.reading import read_samples

MAX_PREDICTION_POINTS = 10_000
_SAMPLED_POINTS = 2_000
_RASTER_SIDE = 1_000  # larger rasters are read at a coarser step
_RASTER_SUFFIXES = (".tif", ".tiff", ".vrt", ".img", ".asc", ".grd", ".nc", ".jp2", ".bil", ".sdat")


def prediction_points(area: Any, samples: Locations) -> Locations:
    """Points that stand for ``area``, in the CRS of ``samples``."""
    if isinstance(area, Locations):
        return samples.adopt(area)
    if isinstance(area, str | os.PathLike):
        if is_raster(area):
            return samples.adopt(_sample_raster(Path(area), samples))
        area = read_samples(area)
    if isinstance(area, shapely.Geometry):
        area = geopandas.GeoSeries([area])
    if area is None or not len(area):
        raise ValueError(
            f"{arg('prediction_area')} is empty. Pass points, polygons or a raster file."
        )
    own_crs = getattr(area, "crs", None)
    located = read_locations(area, None if own_crs else samples.crs, name="prediction_area")
    if located.shapes is not None:
        located = _sample_shapes(located)
    return samples.adopt(located.take(thin(len(located), MAX_PREDICTION_POINTS)))


def is_raster(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in _RASTER_SUFFIXES


def _sample_shapes(area: Locations) -> Locations:
    shapes = area.ground.geometry
    if not shapely.area(shapes).any():
        if shapely.length(shapes).any():
            raise ValueError(
                f"{arg('prediction_area')} holds lines. Buffer them into polygons, or pass points."
            )
        return Locations.from_geometry(shapely.get_parts(shapes), area.crs)
    whole = shapely.union_all(shapely.make_valid(shapes))
    if not area.geodesic:
        x, y = _fill(whole).T
        return Locations.from_xy(x, y, area.crs)
    # Against the sine of latitude, equal areas on the globe are equal on the page.
    stretched = shapely.transform(
        whole.segmentize(0.1), lambda xy: np.column_stack([xy[:, 0], np.sin(np.radians(xy[:, 1]))])
    )
    lon, sine = _fill(stretched).T
    return Locations.from_xy(lon, np.degrees(np.arcsin(sine)), area.crs and area.crs.geodetic_crs)


def _fill(area: shapely.Geometry) -> Array:
    """Quasi-random points in each part's bounding box, kept if inside, until it has its share."""
    parts = shapely.get_parts(area)
    shapely.prepare(parts)
    chosen, counts = np.unique(_by_weight(shapely.area(parts)), return_counts=True)
    sequence, points = qmc.Halton(2, scramble=False), []
    for part, count in zip(parts[chosen], counts, strict=True):
        batch = int(min(1.2 * count * part.envelope.area / part.area, 1e6)) + 8
        for _ in range(20):
            xy = qmc.scale(sequence.random(batch), part.bounds[:2], part.bounds[2:])
            points.append(xy[shapely.contains_xy(part, xy)][:count])
            if not (count := count - len(points[-1])):
                break
        else:
            raise ValueError(
                f"{arg('prediction_area')} is too thin to sample. Pass points along it instead."
            )
    return np.concatenate(points)


def _by_weight(weights: Array) -> Array:
    """Evenly spaced draws in proportion to ``weights``."""
    marks = np.arange(_SAMPLED_POINTS) + np.random.RandomState(0).uniform(size=_SAMPLED_POINTS)
    return (
        weights.cumsum()
        .searchsorted(marks / _SAMPLED_POINTS * weights.sum())
        .clip(max=len(weights) - 1)
    )


def _sample_raster(path: Path, samples: Locations) -> Locations:
    rasterio = import_extra("rasterio", "raster")
    with rasterio.open(path) as raster:
        height, width = min(raster.height, _RASTER_SIDE), min(raster.width, _RASTER_SIDE)
        band = raster.read(1, masked=True, out_shape=(height, width))
        to_map = np.reshape(raster.transform[:6], (2, 3)) * [
            raster.width / width,
            raster.height / height,
            1,
        ]
        crs = raster.crs.to_wkt() if raster.crs else samples.crs
    row, column = np.nonzero(~np.ma.getmaskarray(band) & ~np.isnan(band.data))
    if not len(row):
        raise ValueError(f"The first band of {path.name} has no valid cell to predict.")

    def within_cells(across: float, down: float) -> Locations:
        x, y = to_map @ np.array([column + across, row + down, np.ones(len(row))])
        return Locations.from_xy(x, y, crs)

    centres = within_cells(0.5, 0.5)
    if not centres.geodesic:
        return centres.take(thin(len(centres), MAX_PREDICTION_POINTS))
    right, below = (
        centres.adopt(within_cells(*at)).ground.embedded - centres.ground.embedded
        for at in ((0.501, 0.5), (0.5, 0.501))
    )
    return centres.take(_by_weight(np.linalg.norm(np.cross(right, below), axis=1)))
