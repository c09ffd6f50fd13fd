import sys

import geopandas
import numpy as np
import pytest
import shapely

from spatialcv.covariates.areas import prediction_points as points_for
from spatialcv.rows.samples import Samples, read_locations
from tests.helpers import DATA, frame

SAMPLES = read_locations(frame([[10, 50]], 4326))
SHARE_BELOW_30 = np.sin(np.radians(30)) / np.sin(np.radians(80))


def prediction_points(area, locations):
    return points_for(area, Samples(len(locations), coordinates=locations))


def test_polygons_are_sampled_by_ground_area():
    area = geopandas.GeoSeries([shapely.box(0, 0, 20, 80), shapely.box(5, 0, 10, 30)], crs=4326)
    for version in (area, area.to_crs(3857)):
        points = prediction_points(version, SAMPLES)
        assert (points.y < 30).mean() == pytest.approx(SHARE_BELOW_30, abs=0.01)
        assert (points.x < 10).mean() == pytest.approx(0.5, abs=0.01)


def test_scattered_parts_and_holes():
    ring = shapely.Point(0, 0).buffer(2) - shapely.Point(0, 0).buffer(1)
    samples = read_locations(np.zeros((1, 2)))
    points = prediction_points(ring | shapely.Point(1e6, 1e6).buffer(1), samples)
    assert (points.x > 100).mean() == pytest.approx(0.25, abs=0.01)
    assert np.hypot(points.x, points.y).min() > 0.99


def test_rasters_give_their_valid_cells_by_ground_area(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    band = np.ones((80, 20), np.float32)
    band[:, 10:15], band[:, 15:] = -9, np.nan
    layout = {
        "height": 80,
        "width": 20,
        "count": 1,
        "dtype": "float32",
        "crs": "EPSG:4326",
        "nodata": -9,
    }
    with rasterio.open(
        tmp_path / "a.tif", "w", transform=rasterio.Affine(1, 0, 0, 0, -1, 80), **layout
    ) as file:
        file.write(band, 1)
    points = prediction_points(tmp_path / "a.tif", SAMPLES)
    assert points.x.max() == 9.5
    assert (points.y < 30).mean() == pytest.approx(SHARE_BELOW_30, abs=0.01)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(ImportError, match="'raster' extra"):
        prediction_points(DATA / "germany_covariates.tif", SAMPLES)


def test_an_area_with_a_crs_needs_samples_with_one():
    with pytest.raises(ValueError, match="no CRS"):
        prediction_points(frame([[1, 1]]), read_locations(np.zeros((1, 2))))
