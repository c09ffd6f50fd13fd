"""Coordinates mean the same wherever they are passed, and common slips are named."""

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

import spatialcv as scv
from spatialcv.covariates.areas import prediction_points
from spatialcv.rows.samples import Samples
from tests.helpers import WGS84, as_lists, frame, globe, lattice, square

GERMANY = square(300, side=7) + np.array([7, 47.5])


def area_points(area, rows):
    return prediction_points(area, Samples.read(rows, coordinates=rows))


@pytest.mark.parametrize("names", [("lon", "lat"), ("SITE_LONGITUDE", "SITE_LATITUDE")])
def test_columns_named_as_degrees_are_degrees(names):
    table, cv = pd.DataFrame(GERMANY, columns=names), scv.BufferedSpatialCV(buffer_size="50 km")
    assert as_lists(cv.split(table, coordinates=names)) == as_lists(cv.split(frame(GERMANY, 4326)))
    with pytest.raises(ValueError, match="ambiguous"):
        scv.BufferedSpatialCV(buffer_size=0.45).make_folds(table, coordinates=names)
    planar = scv.BufferedSpatialCV(buffer_size="0.5 km", units="km")
    assert not planar.make_folds(table, coordinates=names).samples.coordinates.geodesic


def test_a_fraction_is_a_share_for_buffers_alone():
    with pytest.raises(ValueError, match=r'"25%".*"0.25 units"'):
        scv.SpatialBlockCV(block_size=0.25).make_folds(square(), coordinates=square())
    folds = scv.BufferedSpatialCV(buffer_size=0.05).make_folds(square(), coordinates=square())
    assert "5%" in folds.plan.buffer.label


@pytest.mark.parametrize(("west", "east"), [(-120, 150), (-170, 170), (-180, 180)])
def test_wide_boxes_are_boxes(west, east):
    points = area_points(shapely.box(west, -40, east, 60), frame(GERMANY, 4326))
    assert (points.x.min(), points.x.max()) == pytest.approx((west, east), abs=1)
    assert (np.abs(points.x) < 60).mean() == pytest.approx(120 / (east - west), abs=0.02)


def test_a_narrow_box_across_the_seam_stays_narrow():
    points = area_points(
        shapely.box(179, -19, -179, -16), frame(square(side=3) + np.array([174, -19]), 4326)
    )
    assert np.abs(points.x).min() >= 179


@pytest.mark.parametrize("crs", [4326, 32632, 3857, 3035])
@pytest.mark.parametrize("west", [-180, -170, -120])
def test_bands_of_latitude_as_blocks(crs, west):
    bands = geopandas.GeoSeries(
        shapely.box(west, np.arange(47, 55), 170, np.arange(48, 56)), crs=4326
    )
    folds = scv.SpatialBlockCV(4, blocks=bands).make_folds(frame(GERMANY, 4326).to_crs(crs))
    np.testing.assert_array_equal(folds.to_frame()["block"], GERMANY[:, 1] // 1 - 47)
    assert folds.blocks.is_valid.all()


@pytest.mark.parametrize(("crs", "half"), [(3413, 2e5), (3031, 2e5), (6931, 8.9e6)])
def test_an_area_over_the_pole_is_filled_evenly(crs, half):
    rows = frame(square(50) * 1000 + 1000, crs)
    points = area_points(
        geopandas.GeoSeries([shapely.box(-half, -half, half, half)], crs=crs), rows
    )
    on_map = points.to_series().to_crs(crs)
    counts = np.histogram2d(on_map.x, on_map.y, 4, [[-half, half]] * 2)[0]
    np.testing.assert_allclose(counts / len(points), 1 / 16, rtol=0.15)


@pytest.mark.parametrize("n_splits", [2, 3, 5])
@pytest.mark.parametrize(
    ("lonlat", "size", "shape"),
    [
        (square(4000) * [0.4, 0.35] + [-10, 35], "300 km", "grid"),
        (globe(4000), "2500 km", "grid"),
        (globe(4000), "2500 km", "hexagon"),
    ],
    ids=["Europe", "world", "world in hexagons"],
)
def test_a_checkerboard_on_the_globe_shares_no_edge(lonlat, size, shape, n_splits):
    count = n_splits + (shape == "hexagon")
    cv = scv.SpatialBlockCV(count, block_size=size, block_shape=shape, assignment="checkerboard")
    blocks = cv.make_folds(frame(lonlat, 4326)).blocks
    areas, fold = shapely.buffer(blocks.geometry.to_numpy(), 0.01), blocks["fold"].to_numpy()
    i, j = shapely.STRtree(areas).query(areas, "intersects")
    overlaps = shapely.intersection(areas[i[i < j]], areas[j[i < j]])
    shared = np.array([WGS84.geometry_length(overlap.boundary) / 2000 for overlap in overlaps])
    alike = (fold[i] == fold[j])[i < j]
    # Blocks that meet at a corner overlap by a few kilometres, as they were grown by one.
    assert shared[~alike].max() > 250 and shared[alike].max(initial=0) < 10


def test_zeros_are_missing_locations_unless_they_fit_in():
    kenya = square(300, side=5) + np.array([35, -2])
    kenya[:8] = 0
    worldwide = globe(300)
    worldwide[:8] = 0
    for rows in (frame(kenya, 4326), frame(worldwide, 4326), frame(kenya[7:], 4326)):
        with pytest.raises(ValueError, match=r"exactly \(0, 0\).*missing"):
            scv.SpatialBlockCV().make_folds(rows)
    for xy, crs in ((lattice(13, 10) - 60, 4326), (kenya, None), (lattice(9, 1e5), 3413)):
        assert len(scv.SpatialBlockCV().make_folds(frame(np.r_[xy, xy], crs))) == 5


def test_degrees_under_a_projected_crs_get_a_warning():
    with pytest.warns(UserWarning, match=r"look like longitudes and latitudes.*US survey foot"):
        scv.SpatialBlockCV().make_folds(frame(square(side=0.3) + np.array([-74.1, 40.6]), 2263))


def test_a_misread_area_is_named():
    rows = frame(GERMANY, 4326)
    with pytest.raises(ValueError, match="axes are swapped"):
        scv.recommend_cv(rows, prediction_area=shapely.box(47, 6, 55, 15))
    for area in (shapely.box(6, 47, 15, 55), GERMANY):
        with pytest.raises(ValueError, match="looks like longitudes"):
            scv.distance_report(scv.SpatialBlockCV(), rows.to_crs(32632), prediction_area=area)
    named = area_points(pd.DataFrame(GERMANY, columns=["lon", "lat"]), rows.to_crs(32632))
    np.testing.assert_allclose(named.x, rows.to_crs(32632).geometry.x)
    advice = scv.recommend_cv(rows, prediction_area=shapely.box(100, 20, 110, 30))
    assert "No folds can put test rows that far" in " ".join(advice.warnings)


@pytest.mark.parametrize("srs_id", [0, -1])
def test_an_undefined_crs_is_no_crs(tmp_path, srs_id):
    import sqlite3

    frame(square(side=80), 32633).to_file(path := tmp_path / "plot.gpkg")
    database = sqlite3.connect(path)
    for table in ("gpkg_contents", "gpkg_geometry_columns"):
        database.execute(f"UPDATE {table} SET srs_id = {srs_id}")
    database.commit()
    database.close()
    assert scv.read_samples(path).crs is None
    assert scv.read_samples(path, crs=32633).crs == 32633
    folds = scv.SpatialBlockCV(units="m").make_folds(geopandas.read_file(path))
    assert folds.summary()["block_size"][0] < 40


def test_a_crs_with_heights_agrees_with_the_same_without():
    rows = geopandas.GeoDataFrame(geometry=shapely.points(np.c_[GERMANY, GERMANY[:, 0]]), crs=4979)
    assert len(scv.SpatialBlockCV(crs=pyproj.CRS(4326)).make_folds(rows)) == 5


@pytest.mark.parametrize("cv", [scv.SpatialBlockCV(), scv.BufferedLeaveOneOut("1 km")])
def test_one_station_points_to_time(cv):
    with pytest.raises(ValueError, match=r"All 30 rows are at one location.*TimeSeriesSplit"):
        cv.make_folds(frame(np.tile([10.0, 50], (30, 1)), 4326))


def test_a_class_in_too_few_blocks_gets_a_warning():
    xy = lattice(20, 5) + 2.5
    y = (xy[:, 0] < 10) & (np.abs(xy[:, 1] - 20) < 5)
    with pytest.warns(UserWarning, match="class True lies in only 2 blocks, so 3 of 5 folds"):
        scv.SpatialBlockCV(5, block_size=20, stratify=True).make_folds(xy, y, coordinates=xy)


def test_a_far_area_is_measured_on_the_ground_not_in_the_rows_projection():
    rows, far = frame(GERMANY, 4326).to_crs(25832), square(40, side=5) + np.array([75, 25])
    report = scv.distance_report(scv.KFold(), rows, prediction_area=frame(far, 4326))
    truth = [WGS84.inv(*np.tile(point, (300, 1)).T, *GERMANY.T)[2].min() for point in far]
    np.testing.assert_allclose(report.prediction_to_sample, truth, rtol=1e-7)


@pytest.mark.parametrize("design", [scv.NNDM, scv.KNNDM])
def test_rows_in_utm_can_be_matched_to_the_whole_world(design):
    rows = frame(GERMANY, 4326).to_crs(25832)
    world = geopandas.GeoSeries([shapely.box(-180, -90, 180, 90)], crs=4326)
    report = scv.distance_report(design(prediction_area=world), rows, prediction_area=world)
    assert report.prediction_to_sample.mean() == pytest.approx(9.6e6, rel=0.05)
    assert report.verdict == "optimistic"


def test_zeros_are_found_after_projecting_and_among_shapes():
    kenya = frame(np.r_[square(100, side=4) + np.array([35, -2]), np.zeros((3, 2))], 4326)
    mixed = kenya.copy()
    mixed.loc[0, "geometry"] = shapely.box(36, 0, 36.1, 0.1)
    for rows in (kenya.to_crs(32637), mixed):
        with pytest.raises(ValueError, match="missing one, in 3 rows"):
            scv.SpatialBlockCV().make_folds(rows)


def test_a_station_at_the_south_pole_is_no_missing_location():
    rows = frame(np.r_[square(60, side=2e5) + 1.5e6, [[0, 0]]], 3031)
    assert len(scv.SpatialBlockCV(3, block_shape="kmeans").make_folds(rows)) == 3


@pytest.mark.parametrize("crs", ["ESRI:54009", "ESRI:54030"])
def test_rows_on_the_rim_of_a_world_map_and_a_net_that_hangs_over_it(crs):
    lon, lat = np.meshgrid(np.arange(-180, 181, 20.0), np.arange(-85, 86, 10.0))
    rows = frame(np.c_[lon.ravel(), lat.ravel()], 4326).to_crs(crs)
    x, y = (axis.ravel() * 1e6 for axis in np.meshgrid(range(-20, 20, 5), range(-10, 10, 5)))
    net = geopandas.GeoSeries(shapely.box(x, y, x + 5e6, y + 5e6), crs=crs)
    folds = scv.BufferedSpatialCV(blocks=net, buffer_size="100 km").make_folds(rows)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(rows)))


def test_a_far_area_that_only_touches_the_rows_when_swapped_is_accepted():
    assert len(area_points(shapely.box(54, 13.5, 58, 17), frame(GERMANY, 4326)))
