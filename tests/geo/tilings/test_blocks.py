import numpy as np
import pytest
import shapely

import spatialcv as scv
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Globe
from spatialcv.geo.tilings.chart import Chart
from tests.helpers import WGS84, frame, globe, lattice, square

SHAPES = ["grid", "hexagon", "kmeans"]
POLES = [[0, 90], [50, -90], [180, 10], [-180, 10], [179.99, 0], [-179.99, 0]]
PLACES = {
    "projected": (frame(square(400) * 1000 + [4e5, 5e6]), "20 km"),
    "world": (frame(np.r_[globe(1500), POLES], 4326), "2000 km"),
    "antimeridian": (
        frame((square(400, side=10) + np.array([355, 160])) % 360 - 180, 4326),
        "200 km",
    ),
    "arctic": (frame(square(400) * [3.6, 0.1] + [-180, 80], 4326), "400 km"),
    "mercator": (frame(square(400, side=10) + np.array([10, 55]), 4326).to_crs(3857), "200 km"),
    "polar projection": (frame(square(400) * [3.6, 0.3] + [-180, 60], 4326).to_crs(3413), "900 km"),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("place", PLACES)
def test_the_map_agrees_with_the_folds(place, shape):
    rows, size = PLACES[place]
    folds = scv.SpatialBlockCV(4, block_size=size, block_shape=shape, n_repeats=2).make_folds(rows)
    blocks, table = folds.blocks, folds.to_frame()
    assert blocks.is_valid.all() and not blocks.is_empty.any()
    assert blocks.groupby("fold")["n_rows"].sum().tolist() == [len(test) for _, test in folds]
    points = rows.to_crs(blocks.crs).geometry.to_numpy()
    own = blocks.geometry.to_numpy()[table["block"]]
    # Curved edges are drawn as short straight ones.
    assert (shapely.distance(points, own) <= 2e-3 * np.sqrt(shapely.area(own))).all()
    first = blocks[blocks["repeat"] == 0]
    assert first.union_all().area == pytest.approx(
        shapely.area(first.geometry.to_numpy()).sum(), rel=1e-3
    )
    if blocks.crs.is_geographic:
        assert (np.abs(blocks.total_bounds) <= [180, 90, 180, 90]).all()
    assert folds.assign(rows).equals(table[["block", "fold"]].astype("Int64"))


@pytest.mark.parametrize(("shape", "factor"), [("grid", 1), ("hexagon", 3**0.5 / 2)])
@pytest.mark.parametrize("south", [-5, 40, 72])
def test_blocks_keep_their_ground_area(shape, factor, south):
    rows = frame(square(300, side=12) + np.array([172, south]), 4326)
    blocks = scv.SpatialBlockCV(block_size="150 km", block_shape=shape).make_folds(rows).blocks
    areas = [
        abs(WGS84.geometry_area_perimeter(shapely.orient_polygons(b).segmentize(0.05))[0])
        for b in blocks.geometry
    ]
    np.testing.assert_allclose(areas, factor * 150e3**2, rtol=0.005)


@pytest.mark.parametrize("spacing", [1, 0.1, 1 / 3, 250])
def test_rows_on_lines_and_the_far_edge_are_tested_once(spacing):
    xy = lattice(13, spacing) + 7.3
    folds = scv.SpatialBlockCV(4, block_size=f"{3 * spacing!r} units").make_folds(
        xy, coordinates=xy
    )
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(169))
    assert len(folds.blocks) == 16


def test_blocks_have_the_size_asked_for():
    xy = np.r_[square(300, side=1000), [[0, 0], [1000, 1000]]]
    blocks = (
        scv.SpatialBlockCV(block_size="300 km", units="km").make_folds(xy, coordinates=xy).blocks
    )
    np.testing.assert_allclose(blocks.bounds["maxx"] - blocks.bounds["minx"], 300)
    np.testing.assert_allclose(blocks.area, 300**2)


def test_a_polygon_over_four_cells_has_one_block():
    shapes = [shapely.box(1, 1, 18, 18), shapely.box(40, 0, 41, 1), shapely.box(0, 40, 1, 41)]
    rows = frame(np.zeros((3, 2)), None).set_geometry(shapes)
    assert scv.SpatialBlockCV(3, block_size=10).make_folds(rows).blocks["n_rows"].tolist() == [
        1,
        1,
        1,
    ]


@pytest.mark.parametrize(("shape", "k"), [("grid", 2), ("grid", 5), ("hexagon", 3), ("hexagon", 4)])
def test_checkerboard_neighbours_differ(shape, k):
    xy = square(2000)
    cv = scv.SpatialBlockCV(k, block_size=15, block_shape=shape, assignment="checkerboard")
    blocks = cv.make_folds(xy, coordinates=xy).blocks
    shapes, fold = blocks.geometry.to_numpy(), blocks["fold"].to_numpy()
    share_an_edge = shapely.length(shapely.intersection(shapes[:, None].copy(), shapes)) > 1e-6
    np.testing.assert_array_equal(share_an_edge & (fold[:, None] == fold), np.eye(len(fold)))
    assert share_an_edge.sum() > 3 * len(fold)


@pytest.mark.parametrize("size", ["1 cm", 0])
def test_an_absurd_grid_is_refused(size, pm10):
    with pytest.raises(ValueError, match="Raise block_size"):
        scv.SpatialBlockCV(block_size=size).make_folds(pm10)


@pytest.mark.parametrize("xy", [square(), square() * [1, 0], np.r_[square(), [[1e5, 1e5]]]])
def test_the_default_size_gives_a_few_blocks_per_fold(xy):
    assert 5 <= len(scv.SpatialBlockCV().make_folds(xy, coordinates=xy).blocks) <= 40


def test_the_default_size_does_not_shred_tight_clusters():
    xy = square(8, 3)[np.arange(400) % 8] + square(400, side=0.01)
    assert len(scv.SpatialBlockCV().make_folds(xy, coordinates=xy).blocks) <= 8


def test_one_stray_location_does_not_set_the_default_size():
    rows = frame(np.r_[square(side=4) + np.array([8, 50]), [[0.1, 0.1]]], 4326)
    assert len(scv.SpatialBlockCV().make_folds(rows).blocks) >= 20


def test_a_line_of_no_length_in_web_mercator():
    xy = square(20) * 1000 + 8e6
    lines = shapely.linestrings(np.stack([xy, xy + np.arange(20)[:, None]], axis=1))
    folds = scv.BufferedSpatialCV(2, buffer_size="1 km").make_folds(
        frame(xy).set_geometry(lines, crs=3857)
    )
    assert folds.summary()["n_test"].sum() == 20


def test_the_chart_that_saved_tilings_lie_on_is_lamberts_with_a_mirrored_far_side():
    lon, lat = np.radians(points := globe(200)).T
    centre, turn = np.radians(45), lon - np.radians(15)
    up = np.sin(centre) * np.sin(lat) + np.cos(centre) * np.cos(lat) * np.cos(turn)
    north = np.cos(centre) * np.sin(lat) - np.sin(centre) * np.cos(lat) * np.cos(turn)
    stretch = 6e6 * np.sqrt(2 / (1 + np.abs(up)))
    flat = Chart(15, 45, 6e6).flatten(Space(*points.T, Globe(6e6, 0)))
    np.testing.assert_allclose(flat.x, stretch * np.cos(lat) * np.sin(turn) + 6e7 * (up < 0))
    np.testing.assert_allclose(flat.y, stretch * north)
