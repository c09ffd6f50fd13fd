"""Maps through time, and on any mixture of grids, are ``predict`` for each cell and step."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import spatialcv as scv
from tests.helpers import DATA, frame, square
from tests.rasters import cube, rasterio, read_raster, write_raster, xr

pytestmark = pytest.mark.filterwarnings("ignore:Missing values")
LON, LAT = np.arange(8, 10.0, 0.1), np.arange(49, 50.5, 0.1)
DAYS = pd.date_range("2020-02-26", periods=6)
CUBE = cube(LON, LAT, DAYS + pd.Timedelta("12h")).assign(
    fixed=cube(LON, LAT, seed=1)["v"].where(lambda v: v < 1.5)
)
MONTHLY = cube(LON[::4], LAT[::3], pd.to_datetime(["2020-02-01", "2020-03-01"]), 2).rename(
    v="month"
)
RASTERS, FEATURES = [CUBE, scv.Covariates(MONTHLY, smooth="month")], ["v", "fixed", "month"]
CV = scv.SpatialBlockCV(3)


@pytest.fixture(scope="module")
def days():
    stations = frame(square(40, side=1) * [1.7, 1.2] + [8, 49], 4326)
    rows = pd.concat([stations.assign(date=day) for day in DAYS], ignore_index=True)
    rows = scv.add_covariates(rows, RASTERS, timestamps="date").dropna()
    noise = np.random.default_rng(0).normal(size=len(rows))
    return rows.assign(y=rows[FEATURES].sum(axis=1) + rows["date"].dt.day / 9 + noise)


def evaluated(rows, model=None, **options):
    model = model or make_pipeline(scv.SpatialLag(same_time=True), Ridge())
    return scv.evaluate(
        model, rows, "y", **{"features": FEATURES, "timestamps": "date", "cv": CV} | options
    )


@pytest.fixture(scope="module")
def result(days):
    return evaluated(days)


def assert_is_predict(mapped, result, rasters, crs):
    """``mapped`` is an xarray Dataset."""
    table = mapped.to_dataframe().reset_index()
    x, y = ("lon", "lat") if "lon" in table else ("x", "y")
    cells, dated = frame(table[[x, y]].to_numpy(), crs), {}
    if "time" in table:
        cells, dated = cells.assign(date=table["time"].dt.floor("D")), {"timestamps": "date"}
    expected = result.predict(scv.add_covariates(cells, rasters, **dated))
    expected["inside"] = expected["inside"].astype(float).where(expected["predicted"].notna())
    assert expected["predicted"].notna().any()
    for name in mapped.data_vars:
        np.testing.assert_allclose(table[name], expected[name], rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("name", [None, "a.nc", "a.zarr"])
def test_each_cell_of_each_day_is_what_predict_gives(result, tmp_path, monkeypatch, name):
    monkeypatch.setattr("spatialcv.mapping.rasters._CELLS_AT_ONCE", 1200)
    mapped = result.predict_raster(RASTERS, name and tmp_path / name, n_jobs=2)
    if name is None:
        assert mapped["predicted"].chunks[0] == (4, 2)
    else:
        mapped = xr.load_dataset(tmp_path / name, decode_coords="all")
        assert [path.name for path in tmp_path.iterdir()] == [name]
    xr.align(mapped, CUBE, join="exact")
    assert_is_predict(mapped, result, RASTERS, 4326)


@pytest.mark.parametrize("name", ["a.nc", "a.zarr"])
def test_gdal_opens_the_maps(result, tmp_path, name):
    result.predict_raster(RASTERS, tmp_path / name, bands="predicted")
    result.predict_raster(RASTERS, tmp_path / name, bands="high")  # in place of it
    expected = result.predict_raster(RASTERS)["high"][2].sel(lon=8.5, lat=49.2, method="nearest")
    address = f'ZARR:"{tmp_path / name}":/high:2' if name == "a.zarr" else tmp_path / name
    with rasterio.open(address) as file:
        assert file.crs.is_geographic
        assert next(file.sample([(8.5, 49.2)]))[2 * (name == "a.nc")] == pytest.approx(
            float(expected)
        )
    if name == "a.nc" and shutil.which("gdalinfo"):
        info = subprocess.run(["gdalinfo", "-json", address], capture_output=True, check=True)
        assert len(json.loads(info.stdout)["bands"]) == 6


def test_choosing_the_times(result, tmp_path):
    whole = result.predict_raster(RASTERS, bands=["predicted"])["predicted"].to_numpy()
    for timestamp, steps in (
        ("2020-02-29", [3]),
        (CUBE["time"].values[1], [1]),
        (["2020-03-02", "2020-02-26"], [0, 5]),
        (DAYS[2:4], [2, 3]),
        (slice("2020-02-28", "2020-03-01"), [2, 3, 4]),
        (slice(None, "2020-02"), [0, 1, 2, 3]),
    ):
        found = result.predict_raster(RASTERS, timestamp=timestamp)["predicted"]
        np.testing.assert_allclose(found, whole[steps], rtol=1e-5)
    result.predict_raster(RASTERS, tmp_path / "a.tif", timestamp="2020-02-29")
    with rasterio.open(tmp_path / "a.tif") as file:
        assert file.tags()["time"] == "2020-02-29T00:00:00" and file.transform.e < 0
        np.testing.assert_allclose(file.read(1), whole[3, ::-1], rtol=1e-5)
        assert file.xy(0, 0) == pytest.approx((LON[0], LAT[-1]))


def test_mistakes_in_time_are_refused(days, result, tmp_path):
    short, plain = evaluated(days[days["date"] != DAYS[2]]), evaluated(days, Ridge())
    for chosen, path, options, message in (
        (short, "a.nc", {}, "no training row is in 1 step of the map, such as 2020-02-28"),
        (plain, "a.nc", {"timestamp": "2020-03-09"}, "No step of 'v' holds 2020-03-09"),
        (plain, "a.nc", {"timestamp": slice("2021", None)}, "Nothing lies from 2021"),
        (plain, "a.nc", {"timestamp": "2020-03"}, "shorter than the month"),
        (result, "a.tif", {}, "shows one time, and there are 6"),
        (result, "a.nc", {"bands": ["mean"]}, "bands must be some of 'predicted'"),
    ):
        with pytest.raises(ValueError, match=message):
            chosen.predict_raster(RASTERS, tmp_path / path, **options)
    (tmp_path / "notes.zarr").mkdir()
    with pytest.raises(ValueError, match="not a Zarr store"):
        result.predict_raster(RASTERS, tmp_path / "notes.zarr")
    with pytest.raises(ValueError, match="Pass timestamps="):
        evaluated(days, Ridge(), timestamps=None, prediction_area=RASTERS)
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("name", ["a.nc", "a.zarr"])
def test_a_failure_leaves_the_earlier_map(days, result, tmp_path, name):
    class Fragile(Ridge):
        def predict(self, X):
            return super().predict(X) if len(X) < 500 else 1 / 0

    result.predict_raster(RASTERS, tmp_path / name)
    with pytest.raises(ZeroDivisionError):
        evaluated(days, Fragile()).predict_raster(RASTERS, tmp_path / name)
    assert_is_predict(xr.load_dataset(tmp_path / name, decode_coords="all"), result, RASTERS, 4326)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_cube_as_the_area_is_sampled_at_the_times_of_the_rows(days):
    later = CUBE.assign(v=CUBE["v"].where(CUBE["time"] < DAYS[3], 50))
    rows, rasters = days[days["date"] < DAYS[3]], [later, RASTERS[1]]
    by_cube = evaluated(rows, prediction_area=rasters)
    lon, lat, date = (axis.ravel() for axis in np.meshgrid(LON, LAT, DAYS[:3]))
    cells = scv.add_covariates(frame(np.column_stack([lon, lat]), 4326), rasters, timestamps=date)
    by_rows = evaluated(rows, prediction_area=cells)
    assert by_cube.area.share_inside == pytest.approx(by_rows.area.share_inside, abs=0.03)
    assert by_cube.estimate["rmse"] == pytest.approx(by_rows.estimate["rmse"], rel=0.01)
    assert len(by_cube.error_profile().area) > 700


LAYOUTS = st.tuples(
    st.sampled_from([(32632, 100), (32632, 370), (32632, 50), (3035, 230), (4326, 0.004)]),
    st.sampled_from(["float32", "float64", "int16", "uint8"]),
    st.sampled_from(["tag", "nan", "code", None]),
    st.sampled_from(["plain", "smooth", "classes"]),
)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(layouts=st.lists(LAYOUTS, min_size=2, max_size=2))
def test_the_map_is_predict_whatever_the_grids(tmp_path_factory, layouts):
    folder, rng = tmp_path_factory.mktemp("grids"), np.random.default_rng(0)
    corner = frame([[499_000, 5_501_000]], 32632)
    rasters = [
        write_raster(folder / "first.tif", rng.normal(size=(25, 20)), 5e5, 5.5e6, 100, 32632)
    ]
    for k, ((crs, size), kind, gaps, how) in enumerate(layouts):
        values = rng.integers(1, 4 if how == "classes" else 200, (90, 90)).astype(kind)
        if gaps:
            values[rng.random(values.shape) < 0.1] = (
                np.nan if (gaps, kind[0]) == ("nan", "f") else 0
            )
        west, north = corner.to_crs(crs).get_coordinates().iloc[0]
        path = write_raster(
            folder / f"b{k}.tif",
            values,
            west,
            north,
            size,
            crs,
            nodata=0 if gaps == "tag" else None,
        )
        said = {} if how == "plain" else {how: [f"b{k}"]}
        rasters.append(scv.Covariates(path, nodata=0 if gaps == "code" else None, **said))
    rows = frame(square(120, side=1) * [2000, -2500] + [5e5, 5.5e6], 32632)
    rows = (
        scv.add_covariates(rows, rasters)
        .dropna()
        .assign(y=lambda t: t["first"] + t["b0"].astype(float) / 50 + rng.normal(size=len(t)))
    )
    classes = make_column_selector(dtype_include="category")
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), classes), remainder="passthrough"
    )
    model = make_pipeline(encode, ExtraTreesRegressor(3, random_state=0))
    result = scv.evaluate(model, rows, "y", features=["first", "b0", "b1"], cv=CV)
    assert_is_predict(result.predict_raster(rasters), result, rasters, 32632)


@pytest.fixture(scope="module")
def stations():
    raster = DATA / "germany_covariates.tif"
    return scv.add_covariates(scv.read_samples(DATA / "no2_germany_rural.csv"), raster), raster


@pytest.mark.parametrize(
    "change",
    [
        lambda v: np.log(v + 9),
        lambda v: np.sqrt(v + 9),
        lambda v: v * 3.28,
        lambda v: v / 2,
        lambda v: v - v.mean(),
        np.negative,
    ],
)
@pytest.mark.parametrize("name", ["population_10km", "elevation"])
def test_a_feature_that_was_transformed_is_refused(stations, name, change):
    rows, raster = stations
    rows, options = rows.assign(**{name: change(rows[name])}), {"features": [name], "cv": CV}
    result = scv.evaluate(Ridge(), rows, "NO2", **options)
    with pytest.raises(ValueError, match=f"'{name}' disagrees.*into the pipeline.*scenario=True"):
        result.predict_raster(raster)
    with pytest.raises(ValueError, match=f"'{name}' disagrees"):
        scv.evaluate(Ridge(), rows, "NO2", prediction_area=raster, **options)


def test_a_surveyed_altitude_and_a_scenario_pass_but_other_smoothing_does_not(stations):
    (rows, raster), options = stations, {"features": ["elevation"], "cv": CV}
    surveyed = scv.evaluate(Ridge(), rows.assign(elevation=rows["altitude"]), "NO2", **options)
    assert "predicted" in surveyed.predict_raster(raster)
    feet = rows.assign(elevation=rows["elevation"] * 3.28)
    result = scv.evaluate(Ridge(), feet, "NO2", prediction_area=raster, scenario=True, **options)
    assert "predicted" in result.predict_raster(raster, scenario=True)
    smooth = scv.add_covariates(
        rows[["NO2", "geometry"]], scv.Covariates(raster, smooth="elevation")
    )
    with pytest.raises(ValueError, match=r"with smoothing.*Covariates\(rasters, smooth="):
        scv.evaluate(Ridge(), smooth, "NO2", **options).predict_raster(raster)


def test_a_colour_table_makes_a_category_and_a_new_code_is_outside(tmp_path):
    codes = np.tile(np.uint8([10, 30, 20, 25]), (30, 1))
    path = write_raster(tmp_path / "cover.tif", codes, 5e5, 5.5e6, 100)
    with rasterio.open(path, "r+") as file:
        file.write_colormap(1, {10: (0, 0, 0, 255), 20: (9, 9, 9, 255)})
    rows = scv.add_covariates(frame(square(60, side=1) * [300, -3000] + [5e5, 5.5e6]), path)
    assert rows["cover"].cat.categories.tolist() == [10, 20, 30]
    y, rows.loc[0, "cover"] = (rows["cover"] == 20).to_numpy(float), np.nan  # gaps are no excuse
    model = make_pipeline(OneHotEncoder(), Ridge(1e-9))
    result = scv.evaluate(
        model, rows, y, features=["cover"], cv=[(np.arange(30), np.arange(30, 60))]
    )
    np.testing.assert_allclose(
        result.predict_raster(path)["predicted"][0], [0, 0, 1, np.nan], atol=1e-6
    )
    assert result.predict(pd.DataFrame({"cover": [20, 25]}))["inside"].tolist() == [True, False]


def test_coordinates_are_as_trained_or_else_missing(tmp_path):
    path = write_raster(tmp_path / "sea.tif", np.ones((40, 60)), -210, 20, 1, 4326)
    xy = square(60, side=1) * [60, 20] + [-210, 0]
    rows = frame(xy, 4326, lon=xy[:, 0], abs_lat=xy[:, 1])
    mapped = scv.evaluate(Ridge(1e-9), rows, xy[:, 0], features=["lon"], cv=CV).predict_raster(path)
    np.testing.assert_allclose(mapped["predicted"][0], -209.5 + np.arange(60), rtol=1e-6)
    with pytest.raises(ValueError, match="lack the feature 'abs_lat'"):
        scv.evaluate(Ridge(), rows, xy[:, 0], features=["abs_lat"], cv=CV).predict_raster(path)


def test_long_class_codes_are_exact_and_an_earlier_maps_mask_goes(days, tmp_path):
    rows = days.assign(y=np.where(days["fixed"] > 0, 21010101, 21010103))
    result, path = evaluated(rows, LogisticRegression(), features=["fixed"]), tmp_path / "a.tif"
    write_raster(path, np.ones((600, 600), "uint8"), 5e5, 5.5e6)
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False, USE_RRD=True),
        rasterio.open(path, "r+") as file,
    ):
        file.build_overviews([2])
        file.write_mask(True)
    assert {file.suffix for file in tmp_path.iterdir()} == {".tif", ".aux", ".msk"}
    result.predict_raster(CUBE, path)
    predicted = read_raster(path)["predicted"]
    assert set(predicted[~np.isnan(predicted)]) == {21010101, 21010103}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("how", ["lazy", "file", "lost"])
@pytest.mark.slow
def test_workers_read_and_predict_their_own_blocks(days, result, tmp_path, monkeypatch, how):
    distributed, folder = pytest.importorskip("distributed"), str(tmp_path)
    monkeypatch.setattr("spatialcv.mapping.rasters._CELLS_AT_ONCE", 300)
    CUBE.to_netcdf(tmp_path / "in.nc")
    rasters, home = [tmp_path / "in.nc", RASTERS[1]], os.getpid()

    # Defined here so that it travels by value: the workers cannot import the tests.
    class Witness(Ridge):
        def predict(self, X):
            if os.getpid() != home:
                Path(folder, f"worked-{os.getpid()}").touch()
                if how == "lost" and not Path(folder, "lost").exists():
                    Path(folder, "lost").touch()
                    os._exit(1)
            return super().predict(X)

        def __setstate__(self, state):
            with open(Path(folder, "deliveries"), "a") as log:
                print(os.getpid(), file=log)
            super().__setstate__(state)

    watched = evaluated(days, make_pipeline(scv.SpatialLag(same_time=True), Witness()))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as workers, distributed.Client(workers):
        if how == "lazy":
            found = watched.predict_raster(rasters).compute()
        else:
            watched.predict_raster(rasters, tmp_path / "a.nc")
            found = xr.load_dataset(tmp_path / "a.nc", decode_coords="all")
    xr.testing.assert_equal(found, result.predict_raster(rasters).compute())
    worked = [path.name.split("-")[1] for path in tmp_path.glob("worked-*")]
    deliveries = (tmp_path / "deliveries").read_text().split()
    assert worked and [deliveries.count(worker) for worker in worked] == [1] * len(worked)
    assert (tmp_path / "lost").exists() == (how == "lost")


@pytest.fixture(scope="module")
def hourly(days):
    hours = cube(LON, LAT, pd.date_range(DAYS[0], periods=6 * 24, freq="h"))
    rows = days[["geometry", "y"]].assign(date=days["date"] + pd.Timedelta("7h"))
    rows = scv.add_covariates(rows, hours, timestamps="date")
    return hours, evaluated(rows, Ridge(), features=["v"])


def test_a_midnight_keeps_its_time_zone(hourly):
    hours, result = hourly
    first, last = (pd.Timestamp(f"2020-02-27 {h}:00", tz="Europe/Berlin") for h in (0, 23))
    mapped = result.predict_raster(hours, timestamp=slice(first, last))
    assert list(mapped["time"].values) == list(hours["time"].values[23:47])
    one = result.predict_raster(hours, timestamp=first)["predicted"]
    np.testing.assert_array_equal(one.squeeze(), mapped["predicted"][0])


@pytest.mark.parametrize("mark", ["..", "/", ","])
def test_two_times_in_one_text_are_refused(days, mark):
    with pytest.raises(ValueError, match="more than one time"):
        evaluated(days).predict_raster(RASTERS, timestamp=f"2020-02-26{mark}2020-02-28")


def test_a_daily_model_does_not_map_hours(days, hourly):
    hours, daily = hourly[0], hourly[0].resample(time="1D").mean()
    rows = scv.add_covariates(days[["geometry", "y", "date"]], daily, timestamps="date")
    with pytest.raises(ValueError, match="whole days, and the steps of 'v' are shorter"):
        evaluated(rows, Ridge(), features=["v"]).predict_raster(hours)


def test_days_cut_from_the_cube_or_named_by_its_axis(days):
    result = evaluated(days, Ridge(), features=["v"])
    whole = result.predict_raster(CUBE)["predicted"]
    cut = result.predict_raster(CUBE.isel(time=[2]))["predicted"]
    np.testing.assert_array_equal(cut.squeeze(), whole[2])
    named = result.predict_raster(CUBE, timestamp=CUBE["time"][:2])["predicted"]
    np.testing.assert_array_equal(named, whole[:2])
    with pytest.raises(ValueError, match=r"slice\('2020-03', '2020-03'\)"):
        result.predict_raster(CUBE, timestamp="2020-03")


def test_the_figure_of_a_cubes_error_draws_each_cell_once(days):
    errors = pytest.importorskip("spatialcv.viz.errors")
    profile = evaluated(days, Ridge(), prediction_area=RASTERS).error_profile()
    image = errors.plot_area(profile.area, "y", None)[1].axes[0].images[0].get_array()
    n_colours = len(np.unique(image.reshape(-1, 4), axis=0)) - 1  # the rest is blank
    assert 1 < n_colours <= profile.area.dropna().geometry.nunique() < len(profile.area)
    assert image[..., 3].mean() > 0.5 and profile.area_has_times
