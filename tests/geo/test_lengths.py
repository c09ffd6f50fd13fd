import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from spatialcv.geo.lengths import resolve_length
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.diameter import diameter
from tests.helpers import geodesics, globe, lattice, square

ORIGINS = {32633: (500_000, 5_000_000), 2263: (1_000_000, 200_000), 3857: (0, 8e6), 4326: (0, 0)}


def located(crs=None, units=None):
    return Locations.from_xy(*(lattice() + ORIGINS.get(crs, 0)).T, crs, units)


@pytest.mark.parametrize(
    ("written", "crs", "units", "value", "on_ground"),
    [
        ("500 m", 32633, None, 500, True),
        ("2.5km", 32633, None, 2500, True),
        ("3 mi", 4326, None, 4828.032, True),
        ("100 yd", 32633, None, 91.44, True),
        ("2 nmi", 32633, None, 3704, True),
        ("50 cm", 32633, None, 0.5, True),
        ("3937 us-ft", 32633, None, 1200, True),
        ("1000 FT", 3857, None, 304.8, True),
        ("100 m", 2263, None, 328.08333, True),
        ("500 m", None, "km", 0.5, True),
        (10, None, None, 10, True),
        (10, 2263, None, 10, True),
        (10, 3857, None, 10, False),
        ("10%", None, None, 0.9 * 2**0.5, True),
        (0.1, 32633, None, 0.9 * 2**0.5, True),
        ("0.1 units", None, "km", 0.1, True),
        ("0.1 units", 4326, None, 0.1, False),
        (0, 4326, None, 0, True),
    ],
)
def test_spellings(written, crs, units, value, on_ground):
    length = resolve_length("buffer_size", written, located(crs, units))
    assert (length.value, length.on_ground) == (pytest.approx(value, rel=1e-7), on_ground)


@pytest.mark.parametrize(
    ("written", "crs", "units", "message"),
    [
        ("5 km", None, None, "crs=.*units="),
        (10, 4326, None, '"10 km"'),
        (0.1, 4326, None, '"10%".*"0.1 units"'),
        (0.1, None, "km", '"10%".*"0.1 units"'),
        (0.1, None, "mi", "ambiguous"),
        *(
            (bad, None, None, "not a distance")
            for bad in (-1, np.nan, "5 parsecs", "1,5 km", True, None)
        ),
    ],
)
def test_refusals(written, crs, units, message):
    with pytest.raises(ValueError, match=message):
        resolve_length("buffer_size", written, located(crs, units))


def test_a_projection_is_planar_only_where_its_scale_is_true():
    assert not Locations.from_xy(np.array([3e5, 7e5]), np.array([5e6, 6e6]), 32633).geodesic
    assert Locations.from_xy(np.array([5e5, 1.6e6]), np.array([5e6, 5e6]), 32633).geodesic


@pytest.mark.parametrize("seed", range(3))
def test_diameter(seed):
    xy = square(700, seed)
    assert diameter(Locations.from_xy(*xy.T).ground) == pytest.approx(pdist(xy).max())
    for lonlat in (globe(400, seed), xy[:400] * 0.4 + [160, 30]):
        found = diameter(Locations.from_xy(*lonlat.T, 4326).ground)
        assert found == pytest.approx(geodesics(lonlat).max(), rel=1e-5)
    discs = shapely.buffer(shapely.points(xy[:150]), 1 + xy[150:300, 0] / 20)
    found = diameter(Locations.from_geometry(discs).ground)
    assert found == pytest.approx(shapely.distance(discs[:, None].copy(), discs).max())
