"""Reading a CSV of samples, beside plain pandas: python -m benchmarks.reading"""

import subprocess
import sys
import tempfile
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

import spatialcv as scv
from benchmarks.common import best_time, header, row

ROWS = 1_000_000


def tables():
    rng = np.random.default_rng(0)
    station, sites = rng.integers(1000, size=ROWS), rng.uniform(5, 55, (1000, 2)).round(5)
    days = pd.date_range("2020-01-01", periods=1000).astype(str)
    yield (
        "Stations by days",
        {
            "station": pd.Series(station).map("DE{:04}".format),
            "lon": sites[station, 0],
            "lat": sites[station, 1],
            "date": days[rng.integers(1000, size=ROWS)],
            "PM10": rng.gamma(3, 6, ROWS).round(1),
        },
    )
    numbers = {name: rng.uniform(5, 55, ROWS).round(6) for name in ("lon", "lat", "a", "b", "c")}
    yield "Numbers that all differ", numbers
    yield "The same with a row number", {"id": np.arange(ROWS), **numbers}


def plain(path):
    table = pd.read_csv(path)
    points = geopandas.points_from_xy(table["lon"], table["lat"])
    return geopandas.GeoDataFrame(table, geometry=points, crs=4326)


def peak_of(reader, path):
    """In MB, of a process of its own."""
    code = (
        f"from benchmarks.reading import *; scv.read_samples; {reader}({str(path)!r}); "
        "print(Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.check_output([sys.executable, "-c", code])) / 1024


if __name__ == "__main__":
    header("1,000,000 rows", "`read_samples` (s)", "pandas (s)", "ratio", "ratio of peak memory")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for name, columns in tables():
            pd.DataFrame(columns).to_csv(path, index=False)
            ours = best_time(lambda: scv.read_samples(path))[0]
            theirs = best_time(lambda: plain(path))[0]
            memory = peak_of("scv.read_samples", path) / peak_of("plain", path)
            row(name, ours, theirs, ours / theirs, memory)
