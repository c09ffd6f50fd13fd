"""NetCDF, Zarr, GRIB and xarray objects, against xarray's own selection and pyproj."""

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

import spatialcv as scv
from tests.helpers import DATA, frame, square
from tests.rasters import cube, xr

LON, LAT = np.arange(5, 12.0, 0.5), np.arange(47, 53.0, 0.5)
XY = square(60, side=1) * [6, 5] + [5.2, 47.2]
ROWS = frame(XY, 4326)
DAYS = pd.date_range("2020-02-20", periods=20)


def nearest(array, xy=XY, **more):
    at = {"lon": xy[:, 0], "lat": xy[:, 1]} | more
    return array.sel({k: xr.DataArray(np.asarray(v)) for k, v in at.items()}, method="nearest")


def read(given, rows=ROWS, **options):
    return scv.add_covariates(rows, given, **options)["v"].to_numpy()


def step_of(stamps, times, **more):
    """The position of the step that each time gets, or -1."""
    data = cube(LON, LAT, stamps).assign(**more)
    data["v"] = data["v"] * 0 + xr.DataArray(np.arange(len(stamps)), dims="time")
    if more:
        data["time"].attrs["bounds"] = "bounds"
    found = read(data, ROWS[: len(times)].assign(when=times), timestamps="when")
    return np.nan_to_num(found, nan=-1).tolist()


@pytest.mark.parametrize("form", ["nc", "no suffix", "zarr", "dataset", "array", "dask"])
@pytest.mark.parametrize("order", [("time", "lat", "lon"), ("lon", "time", "lat")])
def test_each_row_gets_its_own_cell_and_day(tmp_path, form, order):
    data = cube(LON, LAT[:: 1 if order[0] == "lon" else -1], DAYS).transpose(*order)
    data["fixed"] = data["v"].isel(time=0, drop=True) + 1
    given = {"dataset": data, "array": [data["v"], data["fixed"]], "dask": data.chunk(time=3)}.get(
        form
    )
    if form == "zarr":
        data.chunk(time=7, lon=5).to_zarr(given := tmp_path / "a.zarr", zarr_format=2)
    elif given is None:
        encoding = {"v": {"zlib": True, "chunksizes": (5, 5, 5)}}
        data.to_netcdf(
            given := tmp_path / ("a.nc" if form == "nc" else "out_d01"), encoding=encoding
        )
    dates = DAYS[np.arange(60) % 20]
    rows = ROWS.assign(date=dates.strftime("%Y-%m-%d")).to_crs(3035)
    found = scv.add_covariates(rows, given, timestamps="date")
    np.testing.assert_array_equal(found["v"], nearest(data["v"], time=dates))
    np.testing.assert_array_equal(found["fixed"], nearest(data["fixed"]))
    if form == "nc":
        data.to_netcdf(given)  # which fails while the file is open


def test_a_large_cube_is_read_in_blocks(monkeypatch):
    monkeypatch.setattr("spatialcv.covariates.reading._VALUES_AT_ONCE", 50)
    data, dates = cube(LON, LAT, DAYS), DAYS[np.arange(60) % 20]
    np.testing.assert_array_equal(read(data, timestamps=dates), nearest(data["v"], time=dates))


def test_grib(tmp_path):
    eccodes, data = pytest.importorskip("eccodes"), cube(LON, LAT[::-1], DAYS[:2])
    keys = {"Ni": 14, "Nj": 12, "iDirectionIncrementInDegrees": 0.5, "dataTime": 1200}
    keys |= {"jDirectionIncrementInDegrees": 0.5, "shortName": "2t", "bitsPerValue": 24}
    for end, k in (("First", 0), ("Last", -1)):
        keys[f"longitudeOf{end}GridPointInDegrees"] = LON[k]
        keys[f"latitudeOf{end}GridPointInDegrees"] = LAT[::-1][k]
    with open(tmp_path / "a.grib", "wb") as file:
        for day, values in zip(DAYS, data["v"].values, strict=False):
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
            for key, value in (keys | {"dataDate": int(f"{day:%Y%m%d}")}).items():
                eccodes.codes_set(message, key, value)
            eccodes.codes_set_values(message, values.ravel())
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)
    dates = DAYS[np.arange(60) % 2]
    found = scv.add_covariates(ROWS, tmp_path / "a.grib", timestamps=dates)
    np.testing.assert_allclose(found["t2m"], nearest(data["v"], time=dates), atol=1e-4)
    assert [path.name for path in tmp_path.iterdir()] == ["a.grib"]


def test_the_atlanta_cube_in_its_own_projection():
    days = scv.read_samples(DATA / "atlanta_pm25_2004_06.csv")
    with pytest.warns(UserWarning, match="in 'aod'"):
        found = scv.add_covariates(days, DATA / "atlanta_2004_06.nc", timestamps="date")
    with xr.open_dataset(DATA / "atlanta_2004_06.nc") as data:
        x, y = days.to_crs(data["crs"].crs_wkt).get_coordinates().to_numpy().T
        at = {"x": x, "y": y, "time": pd.to_datetime(days["date"]).to_numpy()}
        expected = data.sel({k: xr.DataArray(v) for k, v in at.items()}, method="nearest")
        for name in ("ctm", "aod", "elevation"):
            np.testing.assert_array_equal(found[name], expected[name])


def test_latitudes_spaced_as_on_mercators_map():
    lat = np.degrees(np.arctan(np.sinh(np.linspace(0.55, 1.5, 40))))
    data, xy = cube(LON, lat), square(200, side=1) * [6, 34] + [5.2, 30.5]
    np.testing.assert_array_equal(read(data, frame(xy, 4326)), nearest(data["v"], xy))
    smooth = scv.Covariates(data, smooth=["v"])
    expected = data["v"].interp(lon=xr.DataArray(xy[:, 0]), lat=xr.DataArray(xy[:, 1]))
    np.testing.assert_allclose(read(smooth, frame(xy, 4326)), expected, atol=1e-9)


def test_bounds_say_where_cells_end():
    data = cube(LON, np.array([47.0, 48, 52])).assign(
        edges=(("lat", "n"), [[46, 47.2], [47.2, 51], [51, 53]])
    )
    data["lat"].attrs["bounds"] = "edges"
    expected = data["v"].sel(lon=6, lat=48).item()
    assert read(data, frame([[6, 47.3], [6, 50.9]], 4326)).tolist() == [expected] * 2


def test_longitudes_that_wrap_and_are_in_single_precision():
    lon = np.float32(np.arange(-5, 6) / 10 + 0.05) % 360
    data = cube(lon, np.float32(50.95 - np.arange(11) / 10))
    corners = frame([[k / 10, 50 + abs(k) / 10] for k in range(-5, 6)], 4326)
    expected = [data["v"].values[10 - abs(k), k + 5] for k in range(-5, 6)]  # east and south
    for version in (data, data.isel(lat=slice(None, None, -1), lon=slice(None, None, -1))):
        assert read(version, corners).tolist() == expected


@pytest.mark.parametrize("kind", ["rotated", "kilometres", "two-dimensional", "wrf"])
def test_a_models_own_grid(tmp_path, kind):
    crs, step = pyproj.CRS("+proj=lcc +lat_1=45 +lat_2=55 +lat_0=50 +lon_0=8 +datum=WGS84"), 4e4
    mapping = {k: v for k, v in crs.to_cf().items() if k != "crs_wkt"}
    if kind == "rotated":
        mapping = {"grid_mapping_name": "rotated_latitude_longitude"}
        mapping |= {"grid_north_pole_latitude": 40.0, "grid_north_pole_longitude": -172.0}
        crs, step = pyproj.CRS.from_cf(mapping), 0.4
    axis, values = step * np.arange(-9, 10), np.arange(361.0).reshape(19, 19)
    move = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    lon, lat = move(*np.meshgrid(axis, axis))
    data = xr.Dataset(
        {"v": (("y", "x"), values)}, {"lon": (("y", "x"), lon), "lat": (("y", "x"), lat)}
    )
    if kind == "wrf":
        data = data.reset_coords().rename(lon="XLONG", lat="XLAT", x="west_east", y="south_north")
        data = data.expand_dims("Time")
    elif kind != "two-dimensional":
        own, unit = (axis / 1000, "km") if kind == "kilometres" else (axis, "degrees")
        data = data.assign_coords({k: (k, own, {"units": unit}) for k in "xy"})
        data["crs"], data["v"].attrs["grid_mapping"] = ((), 0, mapping), "crs"
    data.to_netcdf(tmp_path / "a.nc")
    row, column = np.random.default_rng(0).integers(19, size=(2, 200))
    x, y = np.array([axis[column], axis[row]]) + step * (square(200, side=0.98).T - 0.49)
    beyond = frame(np.transpose(move([*x, 9.6 * step], [*y, 0])), 4326)
    with pytest.warns(UserWarning, match="1 row of 201"):
        np.testing.assert_array_equal(read(tmp_path / "a.nc", beyond)[:-1], values[row, column])
    box = shapely.box(*step * np.array([-2.3, -1.2, 3.2, 0.3]))
    shape = geopandas.GeoDataFrame(geometry=[box.segmentize(step / 2)], crs=crs).to_crs(4326)
    assert read(tmp_path / "a.nc", shape) == pytest.approx(values[8:10, 7:13].mean(), rel=1e-4)


@pytest.mark.parametrize(
    "attrs",
    [{"missing_value": -7}, {"valid_min": 0}, {"valid_range": [0, 9]}, {"valid_max": 9}],
    ids=str,
)
@pytest.mark.parametrize("scale", [1.0, 0.1])
def test_codes_that_cf_declares_are_missing(tmp_path, attrs, scale):
    import netCDF4

    code = 99 if "valid_max" in attrs else -7
    cube(LON, LAT).drop_vars("v").to_netcdf(tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc", "r+") as file:
        band = file.createVariable("v", "i2", ("lat", "lon"), fill_value=-1)
        band[:] = np.resize([code, -1, 0, 9], (12, 14))
        band.setncatts({k: np.int16(v) for k, v in attrs.items()} | {"scale_factor": scale})
    with pytest.warns(UserWarning, match="2 rows of 4"):
        found = read(tmp_path / "a.nc", frame([[lon, 47] for lon in LON[:4]], 4326))
    np.testing.assert_allclose(found, [np.nan, np.nan, 0, 9 * scale])


@pytest.mark.filterwarnings("ignore:Missing values")
def test_the_step_that_holds_a_time():
    dates = ["2020-02-19", "2020-02-20", "2020-02-29", "2020-03-10", "2020-03-11"]
    for hour in (0, 12, 23):
        assert step_of(DAYS + pd.Timedelta(hours=hour), dates) == [-1, 0, 9, 19, -1]
    assert step_of(DAYS[::-1], dates) == [-1, 19, 10, 0, -1]
    assert step_of(DAYS.delete(9), dates) == [-1, 0, -1, 18, -1]
    assert step_of(DAYS, ["2020-02-20 23:59", "2020-02-21 00:00"]) == [0, 1]
    assert step_of(DAYS, pd.to_datetime(dates[1:3]).tz_localize("Pacific/Auckland")) == [0, 9]
    months = pd.date_range("2020-01-01", periods=4, freq="MS")
    for stamps in (months, months + pd.Timedelta("14D"), months + pd.offsets.MonthEnd()):
        assert step_of(stamps, ["2020-01-01", "2020-02-29", "2020-04-30", "2020-05-01"]) == [
            0,
            1,
            3,
            -1,
        ]
        assert step_of(stamps, ["2020-03", "2020-01"]) == [2, 0]
    assert step_of(pd.to_datetime(["2019-07-01", "2020-07-01"]), [2020, 2019, 2018]) == [1, 0, -1]
    hours = pd.date_range("2020-01-01", periods=8, freq="3h")
    assert step_of(hours, ["2020-01-01T02:59Z", "2020-01-01T07:00+01:00", "2020-01-02T00:00Z"]) == [
        0,
        2,
        -1,
    ]
    ends = np.column_stack([months - pd.offsets.MonthBegin(), months])  # stamped when they are over
    assert step_of(months, ["2019-12-31", "2020-01-01"], bounds=(("time", "n"), ends)) == [0, 1]


@pytest.mark.parametrize(
    ("calendar", "expected"), [("noleap", [8, -1, 9]), ("360_day", [8, 9, 11])]
)
def test_other_calendars(calendar, expected):
    stamps = xr.date_range("2020-02-20", periods=20, calendar=calendar, use_cftime=True)
    with pytest.warns(UserWarning, match=r"No step holds the time of \d rows?: 'v' has \d+ steps"):
        found = step_of(stamps, ["2020-02-28", "2020-02-29", "2020-03-01", "2021-01-01"])
    assert found == [*expected, -1]


@pytest.mark.parametrize(
    ("stamps", "times", "message"),
    [
        (
            pd.date_range("2020-01-01", periods=48, freq="h"),
            ["2020-01-01"],
            r"resample\(time='1D'\)",
        ),
        (DAYS, ["2020-02", "2020-03"], r"resample\(time='MS'\)"),
        (DAYS, [2020, 2020], r"resample\(time='YS'\)"),
        (DAYS[::8], ["2020-02-22"], "falls between the steps"),
        (DAYS, [1, 2], "plain numbers"),
        (DAYS, ["2021-01-05"], "20 steps, from 2020-02-20 to 2020-03-10"),
        (DAYS[[0, 1, 1]], ["2020-02-20"], "2020-02-21 twice"),
        (np.arange(3), ["2020-02-20"], "does not say which dates"),
    ],
)
def test_times_that_cannot_be_matched_are_refused(stamps, times, message):
    with pytest.raises(ValueError, match=message):
        step_of(stamps, times)


def test_a_cube_needs_times_and_a_single_step_does_not():
    with pytest.raises(ValueError, match=r"20 steps.*Pass timestamps="):
        read(cube(LON, LAT, DAYS))
    one = cube(LON, LAT, DAYS[:1])
    np.testing.assert_array_equal(read(one), nearest(one["v"][0]))


def test_polygons_by_day(counties):
    data = cube(np.arange(-85, -75, 0.1), np.arange(33.5, 37, 0.1), DAYS[:3])
    shapes = counties[["geometry"]][:12].set_crs(4326, allow_override=True)
    rows = pd.concat([shapes.assign(date=day) for day in DAYS[:3]]).sample(frac=1, random_state=0)
    lon, lat = np.meshgrid(data["lon"], data["lat"])
    expected = [
        np.average(
            data["v"].sel(time=day),
            weights=shapely.contains_xy(shape, lon, lat) * np.cos(np.radians(lat)),
        )
        for shape, day in zip(rows.geometry, rows["date"], strict=True)
    ]
    np.testing.assert_allclose(read(data, rows, timestamps="date"), expected)


def test_what_is_no_raster_is_named(tmp_path):
    (tmp_path / "a.nc").write_text("not NetCDF")
    for given, message in (
        (tmp_path / "a.nc", "Cannot read a.nc"),
        (xr.Dataset({"v": (("a", "b"), np.ones((2, 2)))}), "does not say where its cells are"),
        (cube(LON, LAT)["v"].rename(None), "needs a name"),
        (np.ones((3, 3)), "got a ndarray"),
        (scv.Covariates(cube(LON, LAT), smooth=["w"]), "smooth names 'w'"),
        (scv.Covariates(cube(LON, LAT), smooth="v", classes="v"), "cannot be smoothed"),
    ):
        with pytest.raises(ValueError, match=message):
            read(given)
