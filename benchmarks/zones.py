"""The time and memory of means over zones: python -m benchmarks.zones

Each is set against ``predict`` of the distinct cells and steps that the zones need, already in
memory as a table.
"""

import sys
import tempfile
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
import xarray
from sklearn.linear_model import Ridge

import spatialcv as scv
from benchmarks.common import ORIGIN, UTM, best_time, header, in_fresh_process, peak_megabytes, row
from benchmarks.cubes import BANDS, CELL, station_days, write_cube

CASES = {"polygons": (2000, 1), "homes": (200, 365)}  # the side of the grid, and the days


def zones_for(case, side, n_days):
    rng = np.random.default_rng(3)
    if case == "homes":
        first = pd.Timestamp("2021-01-01") + pd.to_timedelta(
            rng.integers(n_days - 269, size=100_000), "D"
        )
        homes = station_days(100_000, side, 1).assign(
            first=first, last=first + pd.Timedelta("269D")
        )
        return homes, {"start": "first", "end": "last"}
    box = shapely.box(ORIGIN[0], ORIGIN[1] - side * CELL, ORIGIN[0] + side * CELL, ORIGIN[1])
    seeds = shapely.multipoints(station_days(3000, side, 1).geometry.array)
    cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), box)
    return geopandas.GeoDataFrame(geometry=cells, crs=UTM), {}


def child(case, path):
    side, n_days = CASES[case]
    rows = scv.add_covariates(
        station_days(500 if n_days == 1 else 60, side, n_days), path, timestamps="date"
    )
    noise = np.random.default_rng(2).normal(0, 0.5, len(rows))
    target = rows["a"] + rows["b"] * rows["c"] + np.sin(rows.geometry.x / 9e4) + noise
    result = scv.evaluate(Ridge(), rows, target, timestamps="date", cv=scv.SpatialBlockCV(3))
    result.predict(rows[:10])  # the model of the error, which both sides need
    zones, period = zones_for(case, side, n_days)
    ours = best_time(lambda: result.predict_zones(zones, path, **period), 1)[0]
    peak, n_needed = peak_megabytes(), side**2
    if period:
        cell = (zones.get_coordinates() - ORIGIN).abs() // CELL
        spans = zones.groupby([cell["x"], cell["y"]]).agg({"first": "min", "last": "max"})
        n_needed = ((spans["last"] - spans["first"]).dt.days + 1).sum()  # all periods overlap
    with xarray.open_dataset(path) as cube:
        some = cube.isel(time=slice(None, None, 5))
        table = pd.DataFrame({band: some[band].values.ravel() for band in BANDS})
    alone = best_time(lambda: result.predict(table), 1)[0] * n_needed / len(table)
    print(n_needed, ours, alone, peak)


def main():
    header("Ridge", "Cells by steps", "`predict_zones` (s)", "`predict` (s)", "ratio", "peak MB")
    for case, label in zip(CASES, ["3,000 polygons", "100,000 homes, 270 days"], strict=True):
        with tempfile.TemporaryDirectory() as folder:
            write_cube(path := Path(folder) / "in.nc", *CASES[case])
            n_needed, ours, alone, peak = in_fresh_process("benchmarks.zones", "child", case, path)
        row(label, f"{n_needed:,.0f}", ours, alone, ours / alone, round(peak))


if __name__ == "__main__":
    child(*sys.argv[2:]) if sys.argv[1:2] == ["child"] else main()
