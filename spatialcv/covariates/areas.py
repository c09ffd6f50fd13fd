"""Turn a prediction area into points spread evenly over its ground."""

import os
from dataclasses import replace
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely
from scipy.stats import qmc

from spatialcv._common import Array, arg, in_python, sample_positions
from spatialcv.covariates.cells import by_weight, sample_cells
from spatialcv.covariates.coordinates import coordinate_columns
from spatialcv.covariates.grids import Grid
from spatialcv.covariates.stack import Stack, is_raster
from spatialcv.geo.crs import could_be_degrees, moved
from spatialcv.geo.locations import Locations
from spatialcv.rows.axes import degree_pairs
from spatialcv.rows.frames import as_pandas
from spatialcv.rows.polygons import read_areas
from spatialcv.rows.samples import Samples, geometry_of, read_locations
from spatialcv.tables.reading import read_samples

MAX_PREDICTION_POINTS = 10_000
_SAMPLED_POINTS = 2_000  # evenly spread, they give the distances' distribution closely
_MOST_DRAWN = 2_000  # polygons; more are slow to merge, and their points show them as well
_COVERS = 0.8  # of the rows; a far area that holds fewer when swapped does so by chance


def prediction_points(area: Any, samples: Samples) -> Locations:
    """Points that stand for ``area``, ``beside`` the samples."""
    return read_area(area, samples)[0]


def read_area(area: Any, samples: Samples) -> tuple[Locations, Locations]:
    """Those points, and what to draw of the area: its polygons, or else the same points."""
    locations = samples.need("coordinates", arg("prediction_area"))
    if isinstance(area, Locations):
        points = locations.beside(area)
    elif is_raster(area):
        with Stack.open(area, locations) as stack:
            cells = sample_cells(next(iter(stack.bands.values())), stack.grid)
        points = cell_centres(stack.grid, cells, locations)
    else:
        given = _read(area, samples)[1]
        points = given if given.shapes is None else _sample_shapes(given)
        points = _beside(
            locations, points.take(sample_positions(len(points), MAX_PREDICTION_POINTS))
        )
        if (
            given.shapes is not None
            and len(given) <= _MOST_DRAWN
            and shapely.area(given.shapes).any()
        ):
            return points, replace(given, crs=given.crs or locations.crs, geodesic=points.geodesic)
    return points, points


def _beside(samples: Locations, area: Locations) -> Locations:
    """The area beside the samples, unless a slip seems to have put it far from them."""
    if samples.crs is None and area.crs is not None:
        return samples.adopt(area)  # which refuses
    crs = area.crs or samples.crs
    own = (
        moved(samples.x, samples.y, samples.crs, crs)
        if crs != samples.crs
        else (samples.x, samples.y)
    )
    name = arg("prediction_area")
    if _gap(own, (area.x, area.y)) > 1:
        if _share_in_box(own, (area.y, area.x)) > _COVERS:
            raise ValueError(
                f"{name} is far from the rows, but covers them if its axes are swapped. "
                "Give x (longitude) first. If it is really there, pass it in a projected CRS "
                "other than the rows'."
            )
        if crs is not None and crs.is_projected and could_be_degrees(area.x, area.y):
            raise ValueError(
                f"{name} is far from the rows in {crs.name}, and looks like longitudes and "
                f"latitudes. {in_python('Pass it as a GeoSeries with crs=4326', 'Fix its CRS')}."
            )
    return samples.beside(area)


def _share_in_box(points: tuple[Array, Array], around: tuple[Array, Array]) -> float:
    inside = [(a >= b.min()) & (a <= b.max()) for a, b in zip(points, around, strict=True)]
    return float(np.mean(inside[0] & inside[1]))


def _gap(first: tuple[Array, Array], second: tuple[Array, Array]) -> float:
    """The gap between the boxes around two sets of points, in sides of the larger box."""
    low, high = ([[end(axis) for axis in xy] for xy in (first, second)] for end in (np.min, np.max))
    gap = max((np.max(low, axis=0) - np.min(high, axis=0)).max(), 0)
    with np.errstate(invalid="ignore"):
        return float(gap / max(np.subtract(high, low).max(), 1e-9))


def cell_centres(grid: Grid, cells: Array, samples: Locations) -> Locations:
    return samples.beside(Locations.from_xy(*grid.centres(cells, grid.plain_crs), grid.plain_crs))


def area_rows(area: Any, samples: Samples) -> tuple[pd.DataFrame, Locations]:
    """An even sample of the rows of an area that is no raster: their columns, and their places."""
    table, located = _read(area, samples)
    rows = sample_positions(len(located), MAX_PREDICTION_POINTS)
    columns = table.take(rows) if isinstance(table, pd.DataFrame) else pd.DataFrame()
    return columns, _beside(samples.need("coordinates"), located.take(rows))


def _read(area: Any, samples: Samples) -> tuple[Any, Locations]:
    locations = samples.need("coordinates")
    area = read_samples(area) if isinstance(area, str | os.PathLike) else as_pandas(area)
    if isinstance(area, shapely.Geometry):
        area = geopandas.GeoSeries([area])
    if area is None or not len(area):
        raise ValueError(
            f"{arg('prediction_area')} is empty. Pass points, polygons or a raster file."
        )
    places = area
    if isinstance(area, pd.DataFrame) and geometry_of(area) is None and area.shape[1] > 2:
        # A plain table has its coordinates under the names that the samples' have.
        own = samples.X if isinstance(samples.X, pd.DataFrame) else pd.DataFrame()
        axes = coordinate_columns(
            own[own.columns.intersection(area.columns)], locations, locations.crs
        )
        names = {axis: name for name, axis in axes.items()}
        places = area[[names[0], names[1]]] if len(names) == 2 else area
    if (geometry := geometry_of(places)) is not None:
        return area, read_areas(geometry, locations)
    named = isinstance(places, pd.DataFrame) and degree_pairs(places.columns)
    plain = read_locations(places, units="m", name=arg("prediction_area"))
    projected = locations.crs is not None and locations.crs.is_projected
    crs = 4326 if named and projected and could_be_degrees(plain.x, plain.y) else locations.crs
    return area, Locations.from_xy(plain.x, plain.y, crs)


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
    chosen, counts = np.unique(by_weight(shapely.area(parts), _SAMPLED_POINTS), return_counts=True)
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
