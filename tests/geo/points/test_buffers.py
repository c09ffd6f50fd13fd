import numpy as np
import pyproj
import pytest
import shapely
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

import spatialcv as scv
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.buffers import bits_within, closest_approach
from spatialcv.geo.points.proximity import nearest
from tests.helpers import (
    WGS84,
    as_lists,
    assert_exact_buffer,
    frame,
    geodesics,
    globe,
    lattice,
    reference_cases,
    square,
)

PLANAR = {
    "uniform": square(20_000),
    "clustered": square(40)[np.arange(20_000) % 40]
    + np.random.default_rng(1).normal(0, 1, (20_000, 2)),
    "diagonal": square(20_000)[:, [0, 0]],
    "horizontal": square(20_000) * [1, 0],
    "outlier": np.r_[square(20_000), [[1e7, -1e7]]],
    "outliers within reach": np.r_[square(20_000, side=2), [[20, 20], [20.5, 20], [-9, 1]]],
    "stations": square(300)[np.random.default_rng(2).integers(300, size=20_000)],
    "ties": lattice(120),
}
ON_THE_GLOBE = {
    "everywhere": (np.r_[globe(1700), [[0, 90], [10, -90], [180, 0], [-180, 0]]], 400e3),
    "hemispheres": (globe(1700), 6000e3),
    "antimeridian": (square(1700, side=4) + np.array([178, 58]), 7e3),
    "pole": (square(1700) * [3.6, 0.03] + [-180, 87], 15e3),
    "region": (square(1700, side=20) + np.array([5, 50]), 60e3),
}


def stripes(xy, count=5):
    return np.argsort(np.argsort(xy @ [1, 0.37], kind="stable")) * 23 // len(xy) % count


@pytest.mark.parametrize("radius", [0, 0.05, 1, 5, 30])
@pytest.mark.parametrize("pattern", PLANAR)
def test_the_raster_path_equals_a_plain_search(pattern, radius):
    xy = PLANAR[pattern]
    space, fold = Locations.from_xy(*xy.T.copy()).ground, stripes(xy)
    near = bits_within(space, (1 << fold).astype(np.uint8), radius)
    for k in range(5):
        expected = cKDTree(xy[fold == k]).query(xy, distance_upper_bound=radius + 1)[0] <= radius
        np.testing.assert_array_equal(near >> k & 1, expected)


@pytest.mark.parametrize("name", ON_THE_GLOBE)
def test_the_raster_path_equals_geod(name):
    lonlat, radius = ON_THE_GLOBE[name]
    space, fold = Locations.from_xy(*lonlat.T.copy(), 4326).ground, stripes(lonlat)
    near = bits_within(space, (1 << fold).astype(np.uint8), radius)
    for k in (0, 3):
        distance = geodesics(lonlat, lonlat[fold == k]).min(axis=1)
        np.testing.assert_array_equal(near >> k & 1, distance <= radius)
        np.testing.assert_allclose(
            nearest(space, space.take(fold == k)), distance, rtol=1e-6, atol=1e-6
        )


@pytest.mark.parametrize("metres", [10, 50_000, 3_000_000])
def test_close_calls_are_settled_on_the_ellipsoid(metres):
    azimuth, length = np.arange(0.0, 360, 10), np.tile([metres - 1e-4, metres + 1e-4], 18)
    ring = np.column_stack(WGS84.fwd(np.full(36, 20.0), np.full(36, 35.0), azimuth, length)[:2])
    folds = scv.BufferedLeaveOneOut(f"{metres} m").make_folds(frame(np.r_[[[20, 35]], ring], 4326))
    assert folds[0][0].tolist() == list(range(2, 37, 2))
    space = folds.samples.coordinates.ground
    near = bits_within(space, (np.arange(37) == 0).astype(np.uint8), metres)
    assert np.flatnonzero(near == 0).tolist() == list(range(2, 37, 2))


@pytest.mark.parametrize("pattern", PLANAR)
def test_closest_approach(pattern):
    xy = PLANAR[pattern]
    first, second = stripes(xy) == 0, stripes(xy) == 2
    found = closest_approach(Locations.from_xy(*xy.T.copy()).ground, first, second)
    assert found == pytest.approx(cKDTree(xy[first]).query(xy[second])[0].min())


def test_pm10_folds_equal_brute_force(pm10):
    stations, station = np.unique(pm10[["lon", "lat"]], axis=0, return_inverse=True)
    distance = geodesics(stations)
    folds = scv.BufferedSpatialCV(5, buffer_size="50 km").make_folds(pm10)
    for (train, test), smallest in zip(
        folds, folds.summary(distances=True)["min_distance"], strict=True
    ):
        to_test = distance[np.unique(station[test])].min(axis=0)[station]
        np.testing.assert_array_equal(train, np.flatnonzero(to_test > 50_000))
        assert smallest == pytest.approx(to_test[train].min())


@reference_cases("buffer")
def test_leave_one_out_equals_blockcv(case):
    xy, expected = case["points"].to_numpy(), case["expected"]
    cv = scv.BufferedLeaveOneOut(case.info["parameters"]["size"], crs=case.info["crs"])
    folds = cv.make_folds(xy, coordinates=xy)
    summary = folds.summary(distances=True)
    assert [len(train) for train, _ in folds] == expected["n_train"].tolist()
    assert summary["n_excluded"].tolist() == expected["n_excluded"].tolist()
    np.testing.assert_allclose(summary["min_distance"], expected["nearest_train_distance"])


def test_web_mercator_is_measured_on_the_ground():
    east = WGS84.fwd(10, 60, 90, 600)[:2]
    rows = frame([(10, 60), east, (10.1, 60)], 4326).to_crs(3857)
    assert rows.distance(rows.geometry[0])[1] == pytest.approx(1200, rel=0.01)
    assert scv.BufferedLeaveOneOut("1 km").make_folds(rows)[0][0].tolist() == [2]
    assert scv.BufferedLeaveOneOut(1000).make_folds(rows)[0][0].tolist() == [1, 2]


def test_neighbours_across_the_antimeridian_in_both_conventions():
    lonlat = np.r_[[[179.99, 0], [-179.99, 0]], square(80, side=2) + np.array([179, -1])]
    cv = scv.BufferedSpatialCV(4, buffer_size="5 km", crs=4326)
    splits = list(cv.split(lonlat, coordinates=lonlat))
    assert_exact_buffer(splits, geodesics(lonlat), 5000)
    signed = np.column_stack([(lonlat[:, 0] + 180) % 360 - 180, lonlat[:, 1]])
    assert as_lists(cv.split(signed, coordinates=signed)) == as_lists(splits)


@pytest.mark.parametrize("buffer", [0, 3000])
def test_invalid_polygons_are_measured_edge_to_edge(tracts, buffer):
    assert (~tracts.is_valid).sum() == 5
    shapes = tracts.geometry.to_numpy()
    folds = scv.BufferedSpatialCV(5, buffer_size=buffer).make_folds(tracts)
    assert_exact_buffer(folds, shapely.distance(shapes[:, None].copy(), shapes), buffer)


def test_many_lines_equal_brute_force():
    start = square(1600)
    lines = shapely.linestrings(np.stack([start, start + square(1600, 1, 4) - 2], axis=1))
    rows = frame(start, None).set_geometry(lines)
    folds = scv.BufferedSpatialCV(3, buffer_size=2).make_folds(rows)
    assert_exact_buffer(folds, shapely.distance(lines[:, None].copy(), lines), 2)


def test_no_test_county_touches_a_training_county(counties):
    shapes = counties.geometry.to_numpy()
    apart = ~shapely.intersects(shapes[:, None].copy(), shapes)
    assert_exact_buffer(scv.BufferedSpatialCV(5, buffer_size=0).split(counties), apart, 0)
    assert_exact_buffer(scv.BufferedLeaveOneOut(0).split(counties), apart, 0)


def test_polygon_distances_on_the_globe_agree_with_geod(counties):
    space, geod = (
        Locations.from_geometry(counties.geometry.to_numpy(), counties.crs).ground,
        counties.crs.get_geod(),
    )
    found = nearest(space, space.take(np.array([40])))
    for other in (0, 17, 33, 60, 99):
        a, b = (
            shapely.get_coordinates(counties.geometry[i].segmentize(0.0005)) for i in (40, other)
        )
        xyz = pyproj.Transformer.from_crs(4326, 4978, always_xy=True).transform
        chords = cdist(*(np.column_stack(xyz(*p.T, np.zeros(len(p)))) for p in (a, b)))
        i, j = np.unravel_index(chords.argmin(), chords.shape)
        assert found[other] == pytest.approx(geod.inv(*a[i], *b[j])[2], rel=1e-5)


def test_polygons_touch_across_the_antimeridian():
    boxes = [
        shapely.box(179, 0, 180, 1),
        shapely.box(-180, 0, -179, 1),
        shapely.box(170, 0, 171, 1),
    ]
    straddler = shapely.Polygon([(179.5, 5), (-179.5, 5), (-179.5, 6), (179.5, 6)])
    rows = frame(np.zeros((5, 2)), 4326).set_geometry(
        [*boxes, straddler, shapely.box(0, 5, 1, 6)], crs=4326
    )
    folds = scv.BufferedLeaveOneOut(0).make_folds(rows)
    assert folds[0][0].tolist() == [2, 3, 4]
    assert folds[3][0].tolist() == [0, 1, 2, 4]
