"""Reading cubes and making daily maps: python -m benchmarks.cubes [SECTION ...]"""

import os
import sys
import tempfile
import time
from pathlib import Path

import geopandas
import netCDF4
import numpy as np
import pandas as pd
import xarray
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

import spatialcv as scv
from benchmarks.common import ORIGIN, UTM, best_time, header, in_fresh_process, peak_megabytes, row

BANDS, CELL = ["a", "b", "c"], 1000
N_DAYS = int(os.environ.get("SPATIALCV_DAYS", 365))
SOME_DAYS = 20  # for the comparisons that need no whole year


def write_cube(path, side, n_days):
    """Three deflated bands of drifting waves and noise."""
    rng, across = np.random.default_rng(0), np.arange(side)
    axes = {"x": ORIGIN[0] + CELL * (across + 0.5), "y": ORIGIN[1] - CELL * (across + 0.5)}
    axes["time"] = pd.date_range("2021-01-01", periods=n_days)
    xarray.Dataset(coords=axes, attrs={"crs": UTM}).to_netcdf(path)
    with netCDF4.Dataset(path, "r+") as file:
        for k, name in enumerate(BANDS, 1):
            band = file.createVariable(
                name, "f4", ("time", "y", "x"), "zlib", 1, chunksizes=(1, side, side)
            )
            for day in range(n_days):
                waves = np.sin(across[:, None] / (20 * k) + day) + np.cos(across * k / 90 - day / k)
                band[day] = waves + 0.1 * rng.standard_normal((side, side))


def station_days(n_stations, side, n_days):
    x, y = (ORIGIN + np.random.default_rng(1).uniform(0, side * CELL, (n_stations, 2)) * [1, -1]).T
    dates = pd.date_range("2021-01-01", periods=n_days).repeat(n_stations)
    points = geopandas.points_from_xy(np.tile(x, n_days), np.tile(y, n_days))
    return geopandas.GeoDataFrame({"date": dates}, geometry=points, crs=UTM)


def read_child(path, n_days):
    rows = station_days(365_000 // int(n_days), 200, int(n_days))
    scv.add_covariates(rows, path, timestamps="date")
    print(peak_megabytes())


def reading(folder):
    path, longer, rows = folder / "in.nc", folder / "long.nc", station_days(1000, 200, 365)
    write_cube(path, 200, 365)
    write_cube(longer, 200, 1460)

    def with_xarray():
        at = {"x": rows.geometry.x, "y": rows.geometry.y, "time": rows["date"]}
        at = {name: xarray.DataArray(values.to_numpy()) for name, values in at.items()}
        return xarray.load_dataset(path).sel(at, method="nearest")

    ours = best_time(lambda: scv.add_covariates(rows, path, timestamps="date"))[0]
    theirs = best_time(with_xarray)[0]
    peaks = [
        in_fresh_process("benchmarks.cubes", "read_child", *a)[0]
        for a in ((path, 365), (longer, 1460))
    ]
    header(
        "365,000 station-days",
        "spatialcv (s)",
        "xarray, loaded (s)",
        "ratio",
        "peak MB; with 4 times the cube",
    )
    row("365 by 200 by 200 by 3", ours, theirs, ours / theirs, "; ".join(f"{p:.0f}" for p in peaks))


def evaluated(path, lag=True, n_days=N_DAYS):
    """A forest of 100 trees, on 100 stations."""
    rows = scv.add_covariates(station_days(100, 500, n_days), path, timestamps="date")
    noise = np.random.default_rng(2).normal(0, 0.5, len(rows))
    target = rows["a"] + rows["b"] * rows["c"] + np.sin(rows.geometry.x / 9e4) + noise
    forest = RandomForestRegressor(min_samples_leaf=5, max_features=0.5, random_state=0)
    model = make_pipeline(scv.SpatialLag(same_time=True), forest) if lag else forest
    return scv.evaluate(model, rows, target, timestamps="date", cv=scv.SpatialBlockCV(3))


def cells_on(path, day):
    with xarray.open_dataset(path) as cube:
        table = cube.isel(time=day).to_dataframe().reset_index()
    return table[BANDS], {"coordinates": table[["x", "y"]].to_numpy(), "timestamps": table["time"]}


def year_child(path):
    """The model alone is timed on a sample of the days, which are alike."""
    import sklearn

    result = evaluated(path)
    model, days = result.refit(), range(0, N_DAYS, max(N_DAYS // SOME_DAYS, 1))
    start = time.perf_counter()
    result.predict_raster(path, Path(path).with_name("out.nc"))
    ours, peak, alone = time.perf_counter() - start, peak_megabytes(), 0
    for day in days:
        X, known = cells_on(path, day)
        with sklearn.config_context(enable_metadata_routing=True):
            alone += best_time(lambda X=X, known=known: model.predict(X, **known), 1)[0]
    print(ours, alone * N_DAYS / len(days), peak)


def year(folder):
    write_cube(path := folder / "in.nc", 500, N_DAYS)
    ours, alone, peak = in_fresh_process("benchmarks.cubes", "year_child", path)
    header(
        "250,000 cells, a forest and a lag",
        "`predict_raster` (s)",
        "`model.predict` (s)",
        "ratio",
        "peak MB",
    )
    row(f"{N_DAYS} days", ours, alone, ours / alone, round(peak))


def rival(folder):
    import dask
    from sklearn_raster import FeatureArrayEstimator

    write_cube(path := folder / "in.nc", 500, SOME_DAYS)
    result = evaluated(path, lag=False, n_days=SOME_DAYS)
    rows = result.folds.samples.X
    theirs = FeatureArrayEstimator(result.setup.model).fit(
        rows[BANDS], result.predictions["observed"].sort_index()
    )

    def with_rival():
        with (
            xarray.open_dataset(path, chunks={"time": 2}) as cube,
            dask.config.set(scheduler="sync"),
        ):
            theirs.predict(cube).compute()

    ours = best_time(
        lambda: result.predict_raster(path, bands=["predicted"]).compute(scheduler="sync"), 2, 60
    )[0]
    other = best_time(with_rival, 2, 60)[0]
    header("The prediction alone, no lag", "spatialcv (s)", "sklearn-raster (s)", "ratio")
    row(f"{SOME_DAYS} days", ours, other, other / ours)


def workers(folder):
    from distributed import Client

    write_cube(path := folder / "in.nc", 500, SOME_DAYS)
    result, times = evaluated(path, n_days=SOME_DAYS), []
    for count in (1, 2):
        with Client(
            n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ):
            result.predict_raster(path, folder / "out.nc", timestamp="2021-01-01")  # imports
            times.append(best_time(lambda: result.predict_raster(path, folder / "out.nc"), 1)[0])
    header("Dask, a forest and a lag", "one worker (s)", "two workers (s)", "ratio")
    row(f"{SOME_DAYS} days", *times, times[0] / times[1])


if __name__ == "__main__":
    if sys.argv[1:2] in (["read_child"], ["year_child"]):
        globals()[sys.argv[1]](*sys.argv[2:])
    else:
        for section in (reading, rival, workers, year):
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                with tempfile.TemporaryDirectory() as folder:
                    section(Path(folder))
