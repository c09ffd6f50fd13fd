"""Covariates and prediction areas from rasters."""

import geopandas
import numpy as np
import pytest
import shapely
from scipy.interpolate import RegularGridInterpolator

import spatialcv as scv
from spatialcv.covariates.areas import prediction_points
from spatialcv.rows.samples import Samples
from tests.helpers import DATA, frame, globe, square
from tests.rasters import rasterio, write_netcdf, write_raster

GERMANY = DATA / "germany_covariates.tif"
WEST, NORTH = 400_000, 5_000_000
RAMP = np.add.outer(100.0 * np.arange(10), np.arange(10))


def points_for(area, rows):
    return prediction_points(area, Samples.read(rows, coordinates=rows))


@pytest.fixture
def ramp(tmp_path):
    return write_raster(tmp_path / "ramp.tif", RAMP, WEST, NORTH, 100)


def test_points_in_another_crs_get_what_rasterio_samples():
    stations = scv.read_samples(DATA / "no2_germany_rural.csv").set_axis([7] * 74)
    before, found = stations.copy(), scv.add_covariates(stations, GERMANY)
    with rasterio.open(GERMANY) as file:
        expected = list(file.sample(stations.to_crs(file.crs).get_coordinates().to_numpy()))
        np.testing.assert_array_equal(found[list(file.descriptions)], expected)
    assert stations.equals(before) and found[before.columns].equals(before) and found.crs == 4326


def test_names_nodata_scale_and_offset(ramp, tmp_path):
    packed = write_raster(
        tmp_path / "t.tif", RAMP.astype("int16"), WEST, NORTH, 100, scale=(0.5, -3), nodata=102
    )
    pair = write_raster(tmp_path / "pair.tif", {"a": RAMP, "b": -RAMP}, WEST, NORTH, 200)
    rows = frame([[WEST + x, NORTH - 150] for x in (350, 250, -50)])
    with pytest.warns(UserWarning, match="2 rows of 3") as caught:
        found = scv.add_covariates(rows, [ramp, packed, pair]).drop(columns="geometry")
    assert list(found) == ["ramp", "t", "a", "b"] and caught[0].filename == __file__
    np.testing.assert_array_equal(found, [[103, 48.5, 1, -1], [102, np.nan, 1, -1], [np.nan] * 4])
    assert list(scv.add_covariates(rows[:1], {"h": ramp, "p": pair}))[1:] == ["h", "p_a", "p_b"]


@pytest.mark.parametrize("crs", [32633, 4326])
def test_shapes_get_the_mean_of_their_cells(ramp, crs):
    x, y = np.meshgrid(WEST + 50 + 100 * np.arange(10), NORTH - 50 - 100 * np.arange(10))
    ring = shapely.Point(WEST + 300, NORTH - 420).buffer(460) - shapely.Point(
        WEST + 310, NORTH - 500
    ).buffer(130)
    tiny = shapely.box(WEST + 710, NORTH - 320, WEST + 720, NORTH - 310)
    line = shapely.LineString([(WEST + 20, NORTH - 930), (WEST + 280, NORTH - 930)])
    rows = geopandas.GeoDataFrame(geometry=[ring, tiny, line], crs=32633).to_crs(crs)
    expected = [RAMP[shapely.contains_xy(ring, x, y)].mean(), 307, 901]
    np.testing.assert_allclose(scv.add_covariates(rows, ramp)["ramp"], expected)


def test_a_shape_gets_the_commonest_class(tmp_path):
    cover = write_raster(tmp_path / "cover.tif", np.uint8([[10, 90, 90]]), WEST, NORTH, 100)
    rows = geopandas.GeoDataFrame(
        geometry=[shapely.box(WEST, NORTH - 100, WEST + 300, NORTH)], crs=32633
    )
    assert scv.add_covariates(rows, cover, classes=["cover"])["cover"].tolist() == [90]


def test_a_large_raster_is_read_in_windows(tmp_path):
    values = np.random.default_rng(0).integers(999, size=(600, 2500), dtype="int16")
    path = write_raster(tmp_path / "big.tif", values, WEST, NORTH)
    xy = square(3000, side=1) * [2500, -600]
    found = scv.add_covariates(frame(xy + np.array([WEST, NORTH])), path)["big"]
    np.testing.assert_array_equal(found, values[(-xy[:, 1]).astype(int), xy[:, 0].astype(int)])
    whole = geopandas.GeoDataFrame(
        geometry=[shapely.box(WEST - 9, 0, 2 * WEST, NORTH + 9)], crs=32633
    )
    assert scv.add_covariates(whole, path)["big"][0] == pytest.approx(values.mean())


def test_errors(ramp, tmp_path):
    rows = frame([[WEST + 5, NORTH - 5]])
    (tmp_path / "text.tif").write_text("not a raster")
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning):
        with rasterio.open(tmp_path / "photo.tif", "w", width=2, height=2, count=1, dtype="uint8"):
            pass
    degrees = write_raster(tmp_path / "bare.tif", RAMP, 10, 50, crs=None)
    for given, rasters, message in (
        (rows, [ramp, ramp], "Several bands are named 'ramp'"),
        (rows.assign(ramp=1), ramp, "already have the column 'ramp'"),
        (frame([[NORTH, WEST]]), ramp, "None of the 1 rows"),
        (rows, tmp_path / "text.tif", "Cannot read text.tif"),
        (rows, tmp_path / "photo.tif", "does not say where its cells are"),
        (rows, degrees, "has no CRS"),
        (rows.get_coordinates(), ramp, "GeoDataFrame"),
    ):
        with pytest.raises(ValueError, match=message):
            scv.add_covariates(given, rasters)


@pytest.mark.parametrize("names", [["t2m"], ["t2m", "wind"]])
def test_netcdf_as_era5_has_it(tmp_path, names):
    lon, lat = np.arange(0, 360, 2.0), np.arange(90, -91, -2.0)
    path = write_netcdf(
        tmp_path / "era.nc", lon, lat, **dict.fromkeys(names, np.add.outer(1000 * lat, lon))
    )
    rows = frame([[-3.7, 40.4], [10.2, 52.1], [-0.5, 51.5]], 4326)
    found = scv.add_covariates(rows.to_crs(3035), path)
    assert [found[name].tolist() for name in names] == [[40_356, 52_010, 52_000]] * len(names)
    points = points_for(path, rows)
    assert (np.abs(points.y) <= 30).mean() == pytest.approx(np.sin(np.radians(31)), abs=0.01)


def test_netcdf_without_a_crs_is_in_degrees_beside_projected_rows(tmp_path):
    path = write_netcdf(
        tmp_path / "a.nc", np.arange(9, 12.0), np.arange(51, 54.0), v=np.ones((3, 3))
    )
    points = points_for(path, frame([[4_321_000, 3_210_000]], 3035))
    assert np.hypot(points.x - 4_321_000, points.y - 3_210_000).max() < 140_000


def test_cells_are_sampled_evenly_whatever_the_overviews(tmp_path):
    valid = np.zeros((3000, 3000), "uint8")
    valid[:1500, :1500], valid[2000:2900:5, 2000:2950:5] = 1, 1
    path = write_raster(tmp_path / "a.tif", valid, WEST, NORTH, nodata=0, compress="deflate")
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4], rasterio.enums.Resampling.average)
    points = points_for(path, frame([[WEST, NORTH]]))
    share = valid[2000:].sum() / valid.sum()
    assert (points.x > WEST + 1900).mean() == pytest.approx(share, abs=0.003)
    assert valid[(NORTH - points.y).astype(int), (points.x - WEST).astype(int)].all()


def test_a_few_valid_cells_in_a_huge_raster_are_all_found(tmp_path):
    valid = np.zeros((5000, 5000), "uint8")
    valid[17, :4000] = 1
    path = write_raster(tmp_path / "a.tif", valid, WEST, NORTH, nodata=0, compress="deflate")
    assert len(set(points_for(path, frame([[WEST, NORTH]])).x)) == 4000


def test_a_world_map_without_nodata_has_only_its_cells_on_earth(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.ones((92, 182)), -18.2e6, 9.2e6, 2e5, "ESRI:54009")
    points = points_for(path, frame(globe(5), 4326))
    assert (np.abs(points.y) < 30).mean() == pytest.approx(0.5, abs=0.015)
    assert (np.abs(points.x) < 90).mean() == pytest.approx(0.5, abs=0.015)


def test_applicability_of_a_raster_is_that_of_its_cells(ramp):
    rows = scv.add_covariates(frame(square(30, side=600) * [1, -1] + [WEST, NORTH]), ramp)
    rows["east"] = rows.geometry.x
    found = scv.area_of_applicability(rows, ramp, density=True)
    cells = found.to_frame()
    cells = cells.assign(ramp=RAMP.ravel(), east=np.tile(WEST + 50 + 100 * np.arange(10), 10))
    expected = scv.area_of_applicability(rows, cells, density=True)
    np.testing.assert_allclose(found.dissimilarity, expected.dissimilarity)
    assert (cells.geometry.x == cells["east"]).all() and 0 < found.inside.mean() < 1
    assert found.density.tolist() == expected.density.tolist() and found.plot()._repr_png_()


def test_a_mean_in_degrees_weights_cells_by_their_ground(tmp_path):
    path = write_raster(tmp_path / "north.tif", np.float32([[1]] * 40 + [[0]] * 40), 0, 80, 1, 4326)
    rows = geopandas.GeoDataFrame(geometry=[shapely.box(0, 0, 1, 80)], crs=4326)
    share = 1 - np.sin(np.radians(40)) / np.sin(np.radians(80))
    assert scv.add_covariates(rows, path)["north"][0] == pytest.approx(share)


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_polygons_and_lines_equal_brute_force(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(300, 60))
    values[rng.random(values.shape) < 0.2] = np.nan
    cover = rng.integers(3, size=values.shape).astype(float)
    path = write_raster(tmp_path / "a.tif", {"v": values, "c": cover}, WEST, NORTH, tiled=True)
    x, y = np.meshgrid(WEST + 0.5 + np.arange(60), NORTH - 0.5 - np.arange(300))
    corners = rng.uniform([WEST - 9, NORTH - 309], [WEST + 69, NORTH + 9], (30, 6, 2))
    polygons = shapely.make_valid(shapely.polygons(corners[:20]), method="structure")
    polygons[:5] = shapely.difference(
        polygons[:5], shapely.buffer(shapely.centroid(polygons[:5]), 5)
    )
    lines, cells = (
        shapely.linestrings(corners[20:]),
        shapely.box(x - 0.5, y - 0.5, x + 0.5, y + 0.5),
    )
    covered = [shapely.contains_xy(p, x, y) for p in polygons] + [
        shapely.intersects(a, cells) for a in lines
    ]
    rows = geopandas.GeoDataFrame(geometry=[*polygons, *lines], crs=32633)
    found = scv.add_covariates(rows, path, classes="c")
    np.testing.assert_allclose(found["v"], [np.nanmean(values[mask]) for mask in covered])
    assert found["c"].tolist() == [np.bincount(cover[m].astype(int)).argmax() for m in covered]


def test_points_on_corners_go_east_and_south(tmp_path):
    path = write_raster(tmp_path / "v.tif", RAMP, 7, 51, 0.1, 4326)
    row, column = np.indices((10, 10)).reshape(2, -1)
    corners = frame(np.column_stack([70 + column, 510 - row]) / 10, 4326)
    assert scv.add_covariates(corners, path)["v"].tolist() == RAMP.ravel().tolist()


def test_smoothing_is_bilinear_and_keeps_the_gaps(tmp_path):
    values = np.random.default_rng(0).normal(size=(18, 36))
    path = write_raster(tmp_path / "v.tif", values, 0, 90, 10, 4326)
    xy = globe(300).clip([-180, -85], [180, 85])
    wrapped = np.column_stack([values[:, -1], values, values[:, 0]])[::-1]
    axes = np.arange(-85, 86, 10), np.arange(-5, 366, 10)
    expected = RegularGridInterpolator(axes, wrapped)((xy[:, 1], xy[:, 0] % 360))
    found = scv.add_covariates(frame(xy, 4326), scv.Covariates(path, smooth="v"))["v"]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    holed = write_raster(tmp_path / "v.tif", np.array([[1, np.nan], [3, 5]]), WEST, NORTH, 100)
    with pytest.warns(UserWarning, match="1 row of 2"):
        rows = frame([[WEST + 75, NORTH - 50], [WEST + 101, NORTH - 99]])
        found = scv.add_covariates(rows, scv.Covariates(holed, smooth="v"))["v"]
    np.testing.assert_array_equal(found, [1, np.nan])


@pytest.mark.parametrize(("code", "kind"), [(-9999, "int16"), (-3.4028235e38, "float32")])
def test_a_code_with_no_tag_is_refused_until_it_is_named(tmp_path, code, kind):
    path = write_raster(tmp_path / "v.tif", np.array([[code, 4]], kind), WEST, NORTH, 100)
    rows = frame([[WEST + 50, NORTH - 50], [WEST + 150, NORTH - 50]])
    with pytest.raises(ValueError, match=r"'v' of v.tif holds -.*nodata="):
        scv.add_covariates(rows, path)
    with pytest.warns(UserWarning, match="1 row of 2"):
        found = scv.add_covariates(rows, scv.Covariates(path, nodata={"v": float(f"{code:.4g}")}))
    np.testing.assert_array_equal(found["v"], [np.nan, 4])
    assert scv.add_covariates(rows, scv.Covariates(path, nodata=[]))["v"][0] == pytest.approx(code)
    trench = write_raster(tmp_path / "v.tif", np.int16([[-9999, -9200]]), WEST, NORTH, 100)
    assert scv.add_covariates(rows, trench)["v"].tolist() == [-9999, -9200]


def test_a_geopackage_of_tiles_is_a_raster(ramp, tmp_path):
    path = write_raster(tmp_path / "a.gpkg", np.float32(RAMP), WEST, NORTH, 100, driver="GPKG")
    assert len(points_for(path, frame([[WEST, NORTH]]))) == 100
