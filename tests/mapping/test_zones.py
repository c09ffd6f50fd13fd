"""Means over zones are ``predict_mean`` of their cells and steps, and the means of the map."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import spatialcv as scv
from spatialcv.mapping import zones as zoning
from tests.helpers import frame, square
from tests.rasters import cube

pytestmark = pytest.mark.filterwarnings("ignore:Missing values")
LON, LAT = np.arange(8, 10.0, 0.1), np.arange(49, 50.5, 0.1)
DAYS = pd.date_range("2020-02-20", periods=12)
CUBE = cube(LON, LAT, DAYS).assign(people=abs(cube(LON, LAT, seed=1)["v"]))
SHAPES = [shapely.Point(9, 49.7).buffer(0.42), shapely.box(8.22, 49.13, 8.94, 49.66)]
SHAPES += [shapely.Point(9.51, 50.02).buffer(0.001), shapely.Point(8.61, 49.51)]
ZONES = geopandas.GeoDataFrame(
    {"first": DAYS[[0, 3, 2, 11]], "last": DAYS[[4, 9, 11, 11]]},
    [*"dcba"],
    geometry=SHAPES,
    crs=4326,
)
COLUMNS = ["predicted", "low", "high", "expected_error", "share_inside", "n_predicted"]


@pytest.fixture(scope="module")
def days():
    rng, stations = np.random.default_rng(0), frame(square(40, side=1) * [1.7, 1.2] + [8, 49], 4326)
    stations["lasting"] = np.sin(3 * stations.geometry.x) + rng.normal(0, 0.5, 40)
    rows = pd.concat(
        [stations.assign(date=d, shared=rng.normal()) for d in DAYS], ignore_index=True
    )
    rows = scv.add_covariates(rows, CUBE, timestamps="date")
    return rows.assign(y=rows[["v", "lasting", "shared"]].sum(axis=1) + rng.normal(size=len(rows)))


def evaluated(rows, model=None, **options):
    options = {"features": ["v"], "timestamps": "date", "cv": scv.SpatialBlockCV(3)} | options
    return scv.evaluate(model or Ridge(), rows, "y", **options)


@pytest.fixture(
    scope="module", params=[Ridge(), make_pipeline(scv.SpatialLag(same_time=True), Ridge())]
)
def result(days, request):
    return evaluated(days, request.param)


def rows_of_the_zones():
    cells = frame(np.array(np.meshgrid(LON, LAT)).reshape(2, -1).T, 4326)
    parts = []
    for name, (first, last, shape) in ZONES.iterrows():
        own = cells[shapely.contains(shape, cells.geometry.array)]
        own = (
            own
            if len(own)
            else cells.iloc[[shapely.distance(shape, cells.geometry.array).argmin()]]
        )
        parts += [own.assign(zone=name, date=day) for day in pd.date_range(first, last)]
    rows = scv.add_covariates(pd.concat(parts, ignore_index=True), CUBE, timestamps="date")
    return rows.assign(area=np.cos(np.radians(rows.geometry.y)))


@pytest.mark.parametrize("weights", [None, "people"])
@pytest.mark.parametrize("at_once", [1 << 18, 50])
def test_zones_are_the_means_of_their_rows(result, weights, at_once, monkeypatch):
    monkeypatch.setattr(zoning, "_ROWS_AT_ONCE", at_once)
    found = result.predict_zones(ZONES, CUBE, weights=weights, start="first", end="last")
    wanted = result.predict_mean(rows_of_the_zones(), "zone", weights=weights or "area")
    wanted = wanted.loc[ZONES.index]
    pd.testing.assert_frame_equal(found[ZONES.columns], ZONES)
    for name in ("predicted", "share_inside", "n_predicted", "n_missing"):
        np.testing.assert_allclose(found[name], wanted[name], rtol=1e-9)
    np.testing.assert_allclose(
        found["high"] - found["low"], wanted["high"] - wanted["low"], rtol=0.04
    )
    np.testing.assert_allclose(found[COLUMNS].loc["a"], wanted[COLUMNS].loc["a"], rtol=1e-9)


def test_the_mean_is_that_of_the_map(result):
    mapped = result.predict_raster(CUBE, timestamp=slice("2020-02-22", "2020-02"), threshold=1)
    wanted = scv.add_covariates(ZONES, mapped["predicted"].mean("time"))
    found = result.predict_zones(ZONES.to_crs(3035), CUBE, start="2020-02-22", end="2020-02")
    np.testing.assert_allclose(found["predicted"], wanted["predicted"], atol=1e-6)
    home = result.predict_zones(ZONES[3:], CUBE, start=DAYS[2], end=DAYS[2], threshold=1).iloc[0]
    cell = scv.add_covariates(ZONES[3:], mapped.isel(time=0)).iloc[0]
    for name in ("low", "high", "expected_error", "probability_above"):
        assert home[name] == pytest.approx(cell[name], abs=1e-5)


def test_longer_periods_are_surer_but_keep_the_lasting_error(result):
    widths = [
        result.predict_zones(ZONES[3:], CUBE, end=end)["expected_error"].item()
        for end in DAYS[[0, 3, 11]]
    ]
    assert widths[0] > widths[1] > widths[2] > 1.3 * widths[0] / np.sqrt(12)


def test_cells_that_cannot_be_predicted_are_counted(result):
    holed = CUBE.copy(deep=True)
    holed["v"][0, :2, :3] = np.nan
    boxes = [(7.95, 48.95, 8.45, 49.45), (9.75, 49.05, 10.25, 49.25), (20, 49, 20.2, 49.2)]
    zones = geopandas.GeoSeries(shapely.box(*np.transpose(boxes)), crs=4326)
    with (
        pytest.warns(UserWarning, match="no mean for 1 zone"),
        pytest.warns(match="2 zones leave out"),
    ):
        found = result.predict_zones(zones, holed, end=DAYS[1])
    assert found["n_predicted"].tolist() == [44, 8, 0] and found["n_missing"].tolist() == [6, 12, 8]
    assert found["predicted"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": "2020-02-19"}, "start lies beyond"),
        ({"end": "2020-03"}, "end lies beyond"),
        ({"start": "last", "end": "first"}, "end is before start in 3 rows"),
        ({"start": "conception"}, "neither a time nor a column"),
        ({"zones": ZONES.assign(first=pd.NaT), "start": "first"}, "start is missing"),
        ({"weights": "population"}, "one of 'v', 'people'"),
        ({"weights": "v"}, "'v' is negative"),
        ({"zones": ZONES.assign(low=1)}, "already have the column 'low'"),
        ({"zones": ZONES[:0]}, "at least one row"),
        ({"zones": ZONES.translate(30)}, "No zone has a cell"),
    ],
)
def test_mistakes(result, change, message):
    with pytest.raises(ValueError, match=message):
        result.predict_zones(**{"zones": ZONES, "rasters": CUBE} | change)


def test_times_are_never_assumed(days):
    with pytest.raises(ValueError, match="evaluate needs timestamps="):
        evaluated(days, timestamps=None).predict_zones(ZONES, CUBE)
    with pytest.raises(ValueError, match="Pass timestamps="):
        evaluated(days).predict_mean(rows_of_the_zones().drop(columns="date"), "zone")
    with pytest.raises(ValueError, match="leave them out"):
        evaluated(days, features=["people"]).predict_zones(ZONES, CUBE, start="first")


def test_days_that_the_cube_lacks_are_counted(result):
    with pytest.warns(UserWarning, match="leave out cells or days"):
        found = result.predict_zones(
            ZONES[3:], CUBE.drop_isel(time=[2, 3, 5, 8]), start="2020-02-23", end="2020-02-28"
        )
    assert (found["n_predicted"].item(), found["n_missing"].item()) == (3, 3)


def test_a_column_of_midnights_stands_for_days(days):
    hours = cube(LON, LAT, pd.date_range(DAYS[0], periods=12 * 24, freq="h"))
    rows = days.drop(columns="v").assign(date=days["date"] + pd.Timedelta("7h"))
    result = evaluated(scv.add_covariates(rows, hours, timestamps="date"))
    found = result.predict_zones(ZONES[2:], hours, start="first", end="last")
    assert found["n_predicted"].tolist() == [240, 24] and not found["n_missing"].any()
