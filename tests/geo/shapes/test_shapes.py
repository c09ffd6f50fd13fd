"""Lines and polygons on the globe, against dense points and pyproj.Geod."""

import geopandas
import numpy as np
import pyproj
import pytest
import shapely
from scipy.spatial import cKDTree

import spatialcv as scv
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.proximity import nearest, separations
from tests.helpers import WGS84, assert_exact_buffer, frame, geodesics, square

# A CRS, and the longitude and latitude around which shapes are drawn in it.
PLACES = {
    "north pole": (3413, 0, 90),
    "south pole": (3031, 0, -90),
    "equal-area Europe, far out": (3035, 80, 20),
    "equal-area cylinder, far north": (6933, 20, 78),
    "sinusoidal": ("ESRI:54008", 120, 55),
    "Mercator": (3857, 10, 70),
    "Pacific-centred": (3832, 180, -40),
    "degrees at the seam": (4326, 180, 60),
    "degrees from 0 to 360": (4326, 360, -30),
}
STEPS = 1500


def series(shapes, crs):
    return geopandas.GeoDataFrame(geometry=list(shapes), crs=crs)


def mixed_shapes(rng, centre, side, n=14):
    def star(middle, radius):
        angle = np.sort(rng.uniform(0, 2 * np.pi, rng.choice([3, 6, 90])))
        reach = radius * rng.uniform(0.6, 1, len(angle))
        return shapely.Polygon(middle + (reach * [np.cos(angle), np.sin(angle)]).T)

    def one(kind):
        middle, size = centre + rng.uniform(-side, side, 2), side * rng.choice([0.02, 0.15, 0.5])
        near = middle + rng.uniform(-size, size, (4, 2))
        return [
            shapely.Point(middle),
            shapely.LineString(near[: rng.integers(2, 5)]),
            star(middle, size),
            shapely.box(*middle - size, *middle + size) - shapely.Point(middle).buffer(size * 0.7),
            shapely.MultiPoint(near),
            shapely.GeometryCollection([shapely.Point(near[0] + size), star(middle, size / 2)]),
        ][kind % 6]

    return np.array([shapely.box(*centre - side / 5, *centre + side / 4), *map(one, range(n))])


def brute_force(shapes, crs):
    """Distances between dense points along the edges, and how much too long those may be."""
    to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    to_space = pyproj.Transformer.from_crs(4326, 4978, always_xy=True).transform
    dense, trees, slack = [], [], []
    for shape in shapes:
        xy = shapely.get_coordinates(shape.segmentize(shape.length / STEPS or 1))
        dense.append(np.column_stack(to_degrees(*np.repeat(xy, 2, axis=0).T))[::2])
        xyz = np.column_stack(to_space(*np.repeat(dense[-1], 2, axis=0).T, np.zeros(2 * len(xy))))
        trees.append(cKDTree(xyz[::2], compact_nodes=False))
        steps = np.linalg.norm(np.diff(xyz[::2], axis=0), axis=1)
        slack.append(np.quantile(steps, 0.99) if shape.length else 0)
    distance = np.zeros((len(shapes), len(shapes)))
    for i, j in zip(*np.triu_indices(len(shapes), 1), strict=True):
        if not shapes[i].intersects(shapes[j]):
            chord, other = trees[j].query(trees[i].data)
            best = np.argsort(chord)[:40]
            distance[i, j] = distance[j, i] = geodesics(dense[i][best], dense[j][other[best]]).min()
    reach = np.add.outer(slack, slack) / 2
    return distance, distance - np.sqrt((distance**2 - reach**2).clip(0)) + 1e-6 * distance + 0.01


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("place", PLACES)
def test_mixed_shapes_equal_geodesic_brute_force(place, seed):
    (crs, *lonlat), rng = PLACES[place], np.random.default_rng([seed, len(place)])
    centre = np.array(pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(*lonlat))
    side = (60_000, 900_000)[seed % 2] / (111_000 if crs == 4326 else 10 if crs == 6933 else 1)
    shapes = written = mixed_shapes(rng, centre, side)
    if crs == 4326:
        west = lonlat[0] - 360
        written = shapely.transform(shapes, lambda xy: (xy - [west, -90]) % 360 + [west, -90])
    expected, slack = brute_force(shapes, crs)
    space = Locations.from_geometry(written, crs).ground
    found = separations(space, np.arange(len(shapes)))
    assert (found <= expected * (1 + 1e-6) + 0.01).all() and (found >= expected - slack).all()
    assert ((found == 0) == (expected == 0)).all()

    ranked = np.unique(found)
    for radius in (0, *((ranked[1:] + ranked[:-1]) / 2)[[2, 12]]):
        rows, size = series(written, crs), f"{radius} m"
        near = found <= radius
        plan = scv.BufferedLeaveOneOut(size).plan(scv.KFold().read(rows, None, {}, geometry=True))
        samples = scv.KFold().read(rows, None, {}, geometry=True)
        assert plan.sizes(samples)[0].tolist() == (~near).sum(axis=1).tolist()
    folds = scv.BufferedSpatialCV(3, buffer_size=f"{ranked[2] * 1.001} m").make_folds(rows)
    assert_exact_buffer(folds, found, ranked[2] * 1.001)
    smallest = [found[np.ix_(*split)].min() for split in folds]
    np.testing.assert_allclose(folds.summary(distances=True)["min_distance"], smallest, rtol=1e-6)


def trains_beside_first(shapes, crs, buffer):
    return scv.BufferedLeaveOneOut(buffer).make_folds(series(shapes, crs))[0][0].tolist()


@pytest.mark.parametrize("crs", [3413, 3031])
def test_a_square_over_the_pole_holds_its_inside(crs):
    points = shapely.points([[0, 0], [150e3, -90e3], [205e3, 0], [215e3, 0], [3e6, 0]])
    assert trains_beside_first([shapely.box(-2e5, -2e5, 2e5, 2e5), *points], crs, "10 km") == [4, 5]


@pytest.mark.parametrize(("crs", "corner"), [(3413, (2e5, 1e5)), ("ESRI:54008", (8e6, 6e6))])
def test_points_just_inside_a_distorted_square_touch_it(crs, corner):
    box = shapely.box(*corner, *np.add(corner, 9000))
    inside, outside = (box.buffer(by, join_style="mitre").exterior for by in (-5, 0.1))
    points = [
        ring.interpolate(np.linspace(0, 0.99, 20), normalized=True) for ring in (inside, outside)
    ]
    assert trains_beside_first([box, *np.ravel(points)], crs, 0) == list(range(21, 41))


@pytest.mark.parametrize(
    ("shape", "on", "off"),
    [
        ("POLYGON ((359.9 5, 0.1 5, 0.1 6, 359.9 6, 359.9 5))", [(0, 5.5)], [(180, 5.5)]),
        ("LINESTRING (170 5, -170 5, -90 5, -10 5, 10 5)", [(180, 5), (0, 5)], [(90, 5)]),
        ("LINESTRING (179 5, 180 5, -180 5, -179 5)", [(179.5, 5), (180.5, 5)], [(0, 5)]),
        ("POLYGON ((-120 1, 150 1, 150 9, -120 9, -120 1))", [(0, 5)], [(170, 5)]),
        ("POLYGON ((-180 1, 180 1, 180 9, -180 9, -180 1))", [(0, 5), (180, 5)], [(0, 10)]),
        (
            "GEOMETRYCOLLECTION (POINT (170 9), POLYGON ((179 1, -179 1, -179 2, 179 2, 179 1)))",
            [(170, 9), (180, 1.5)],
            [(0, 1.5)],
        ),
        ("POINT (-0.1 50)", [(359.9, 50)], [(359.9, 50.00001)]),
        ("POINT (10 90)", [(-120, 90)], [(10, 89.9999)]),
    ],
)
def test_longitudes_in_any_spelling(shape, on, off):
    shapes = [shapely.from_wkt(shape), *shapely.points(on + off)]
    assert trains_beside_first(shapes, 4326, 0) == [len(shapes) - 1]


def test_one_place_in_two_spellings_is_one_site_among_many_rows():
    twins = [[-0.1, 50], [359.9, 50], [10, 90], [200, 90], [180, 3], [-180, 3]]
    lonlat = np.r_[twins, square(3000) * [3.6, 1.7] - [0, 85]]
    site = Locations.from_xy(*lonlat.T.copy(), 4326).ground.sites[1]
    assert site[:6].tolist() == [0, 0, 1, 1, 2, 2]
    for train, _ in scv.BufferedSpatialCV(buffer_size=0).split(frame(lonlat, 4326)):
        assert (np.isin([0, 2, 4], train) == np.isin([1, 3, 5], train)).all()


@pytest.mark.parametrize("buffer", [0, 0.4, 3])
@pytest.mark.parametrize("seed", range(2))
def test_detailed_shapes_and_long_lines_equal_geos(seed, buffer):
    rng, angle = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 70)[:-1]
    radius = rng.lognormal(-1.3, 0.6, (1600, 1, 1)) * rng.uniform(0.7, 1, (1600, 69, 1))
    rings = square(1600, seed)[:, None] + radius * np.c_[np.cos(angle), np.sin(angle)]
    walks = square(3, 5)[:, None] + rng.normal([0.1, 0], 0.3, (3, 400, 2)).cumsum(axis=1)
    long = [*shapely.linestrings(walks), shapely.LineString([(0, 9), (99, 70)])]
    shapes = np.r_[shapely.polygons(rings[:800]), shapely.linestrings(rings[800:]), long]
    folds = scv.BufferedSpatialCV(3, buffer_size=f"{buffer} units").make_folds(series(shapes, None))
    for (train, test), least in zip(
        folds, folds.summary(distances=True)["min_distance"], strict=True
    ):
        tree = shapely.STRtree(shapes[test])
        near = tree.query(shapes, "dwithin", buffer)[0]
        np.testing.assert_array_equal(train, np.setdiff1d(np.arange(len(shapes)), near))
        close = tree.query_nearest(shapes[train], buffer + 0.5, return_distance=True)[1]
        assert least == pytest.approx(close.min())
    assert not shapely.is_prepared(shapes).any()


def test_far_points_among_many_rivals_equal_geod():
    lonlat = np.column_stack(
        WGS84.fwd(*np.full((2, 4000), 45.0), *square(4000).T * [[3.6], [2e3]])[:2]
    )
    far = square(40, 1) * [3.6, 1.8] - [180, 90]
    rows, targets = (Locations.from_xy(*xy.T.copy(), 4326).ground for xy in (far, lonlat))
    np.testing.assert_allclose(
        nearest(rows, targets), geodesics(far, lonlat).min(axis=1), rtol=1e-6
    )


def test_a_share_of_the_extent_with_one_row_near_the_antipode():
    lonlat = np.r_[square(1500, side=8) + np.array([6, 47]), [[-170.2, -50.9]]]
    folds = scv.BufferedLeaveOneOut("1%").make_folds(frame(lonlat, 4326))
    assert folds.plan.buffer.value == pytest.approx(geodesics(lonlat[-1:], lonlat).max() / 100)


def queen_steps(shapes):
    """Steps between polygons that share a vertex."""
    from scipy.sparse.csgraph import shortest_path

    corners = [set(map(tuple, shapely.get_coordinates(shape))) for shape in shapes]
    return shortest_path(np.array([[bool(a & b) for a in corners] for b in corners]))


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", ["counties", "tracts"])
def test_neighbours_by_order(name, order, request, tmp_path):
    rows = request.getfixturevalue(name)
    steps, size = queen_steps(rows.geometry), f"{order} neighbours"
    for cv in (scv.BufferedLeaveOneOut(size), scv.BufferedSpatialCV(10, buffer_size=size)):
        folds = cv.make_folds(rows)
        assert_exact_buffer(folds, steps, order)
        assert folds.summary()["n_train"].tolist() == [len(train) for train, _ in folds]
        folds.to_file(tmp_path / "folds.parquet")
        again = scv.read_folds(tmp_path / "folds.parquet")
        assert_exact_buffer(again, steps, order)
        assert again.plan.buffer == folds.plan.buffer
        assert again.summary()["buffer_size"][0] == size.removesuffix("s" * (order == 1))


def test_neighbours_need_shapes_and_a_buffer(counties):
    with pytest.raises(ValueError, match="these rows are points"):
        scv.BufferedLeaveOneOut("2 neighbors").make_folds(frame(square()))
    with pytest.raises(ValueError, match="must be a distance"):
        scv.SpatialBlockCV(block_size="2 neighbours").make_folds(counties)
    with pytest.raises(ValueError, match="from 1 to 100"):
        scv.BufferedLeaveOneOut("0 neighbours").make_folds(counties)


def test_plane_distances_between_parallel_and_crossing_edges():
    lines = shapely.segmentize(
        shapely.linestrings(square(60).reshape(30, 2, 2).round(-1) + np.array([[0], [5]])), 0.5
    )
    found = separations(Locations.from_geometry(lines).ground, np.arange(30))
    np.testing.assert_allclose(found, shapely.distance(lines[:, None].copy(), lines), atol=1e-9)


def test_facing_parallels_are_as_far_apart_as_along_a_meridian():
    south = np.arange(-20, 60, 5.0)
    bands = shapely.box(-20, south, 20, south + 1)
    found = separations(Locations.from_geometry(bands, 4326).ground, np.array([0]))[0, 1:]
    zeros = np.zeros(len(found))
    np.testing.assert_allclose(found, WGS84.inv(zeros, zeros - 19, zeros, south[1:])[2], rtol=2e-7)


def test_keeping_few_rivals_loses_no_nearer_link():
    # A line that all but follows a parallel, and comes nearest to the other where no vertex is.
    lines = np.array(
        [shapely.LineString(xy) for xy in ([(-9, 0), (7, 0)], [(-20, 20), (20, 20.01)])]
    )
    found = separations(Locations.from_geometry(lines, 4326).ground, np.array([0]))[0, 1]
    lon = np.linspace(-9.1, -8.9, 2001)
    ends = np.full(2001, -9), np.zeros(2001), lon, 20 + (lon + 20) / 4000
    assert found == pytest.approx(WGS84.inv(*ends)[2].min(), rel=2e-7)
