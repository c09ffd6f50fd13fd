"""The speed and memory of maps: python -m benchmarks.rasters"""

import contextlib
import sys
import tempfile
import time

import geopandas
import numpy as np
import pandas as pd
import rasterio
import shapely
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

import spatialcv as scv
from benchmarks.common import ORIGIN, UTM, best_time, header, in_fresh_process, peak_megabytes, row

BANDS = list("abcde")
CELL = 30


def write_covariates(side):
    """Five bands of waves and noise."""
    rng, across = np.random.default_rng(0), np.arange(side, dtype="float32")
    transform = rasterio.Affine(CELL, 0, ORIGIN[0], 0, -CELL, ORIGIN[1])
    layout = {"width": side, "height": side, "count": len(BANDS), "dtype": "float32", "tiled": True}
    with (
        rasterio.Env(GDAL_CACHEMAX=1 << 26),
        rasterio.open("in.tif", "w", crs=UTM, transform=transform, **layout) as file,
    ):
        file.descriptions = BANDS
        for top in range(0, side, 256):
            down = across[top : top + 256, None]
            waves = np.array(
                [np.sin(down / (40 * k) + k) + np.cos(across / (300 / k)) for k in range(1, 6)]
            )
            noise = 0.3 * rng.standard_normal(waves.shape, "float32")
            file.write(waves + noise, window=((top, top + len(down)), (0, side)))


def evaluated(model, side, n):
    rng = np.random.default_rng(1)
    x, y = (ORIGIN + rng.uniform(0, side * CELL, (n, 2)) * [1, -1]).T
    rows = scv.add_covariates(
        geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(x, y), crs=UTM), "in.tif"
    )
    target = rows["a"] + rows["b"] * rows["c"] + rng.normal(0, 0.5, n)
    return scv.evaluate(model, rows, target, cv=scv.SpatialBlockCV())


def forest():
    header("4,000,000 cells, 100 trees", "`predict_raster` (s)", "`model.predict` (s)", "ratio")
    write_covariates(2000)
    with rasterio.open("in.tif") as file:
        cells = pd.DataFrame(file.read().reshape(len(BANDS), -1).T, columns=BANDS)
    for n in (100, 300, 3000):
        result = evaluated(RandomForestRegressor(random_state=0), 2000, n)
        model = result.refit()
        ours = best_time(lambda result=result: result.predict_raster("in.tif", "out.tif"), 1)[0]
        alone = best_time(lambda model=model: model.predict(cells), 1)[0]
        row(f"{n:,} training rows", ours, alone, ours / alone)


def outlines(count, side, vertices=300):
    """Wavy polygons that cover the raster about once, and often overlap."""
    rng, angle = np.random.default_rng(2), np.linspace(0, 2 * np.pi, vertices)
    radius = side * CELL / np.sqrt(count * np.pi)
    waves = 1 + 0.2 * np.sin(7 * angle + rng.uniform(0, 6, (count, 1)))
    centres = ORIGIN + rng.uniform(radius, side * CELL - radius, (count, 1, 2)) * [1, -1]
    rings = centres + radius * waves[..., None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return geopandas.GeoDataFrame(geometry=shapely.polygons(rings[:, :-1]), crs=UTM)


def extraction():
    import rioxarray
    import xarray
    from exactextract import exact_extract

    write_covariates(4000)
    x, y = (ORIGIN + np.random.default_rng(1).uniform(0, 4000 * CELL, (10**6, 2)) * [1, -1]).T
    points = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(x, y), crs=UTM)
    polygons = outlines(20_000, 4000)

    def with_xarray():
        at = {name: xarray.DataArray(axis) for name, axis in (("x", x), ("y", y))}
        return rioxarray.open_rasterio("in.tif").load().sel(at, method="nearest")

    def with_exactextract():
        return exact_extract("in.tif", polygons, "mean", strategy="raster-sequential")

    header("`add_covariates`, 16,000,000 cells by 5 bands", "spatialcv (s)", "other (s)", "ratio")
    for label, rows, other in (
        ("20,000 polygons of 300 vertices, against exactextract", polygons, with_exactextract),
        ("1,000,000 points, against xarray", points, with_xarray),
    ):
        ours = best_time(lambda rows=rows: scv.add_covariates(rows, "in.tif"))[0]
        theirs = best_time(other, 3, 20)[0]
        row(label, ours, theirs, theirs / ours)


def ridge_map(side):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_covariates(side)
        result, start = evaluated(Ridge(), side, 300), time.perf_counter()
        result.predict_raster("in.tif", "out.tif")
        print(time.perf_counter() - start, peak_megabytes())


def ridge():
    header("Ridge", "`predict_raster` (s)", "seconds a million cells", "peak MB")
    for side in (2000, 10_000):
        seconds, megabytes = in_fresh_process("benchmarks.rasters", "--child", side)
        row(f"{side**2:,} cells", seconds, seconds / side**2 * 1e6, round(megabytes))


def applicability():
    train, new = np.random.default_rng(0).normal(size=(2, 30_000, 500))

    def product():
        left, right = new.astype("float32"), train.astype("float32")
        for start in range(0, len(left), 2000):
            left[start : start + 2000] @ right.T

    header(
        "30,000 training and new rows, 500 features",
        "spatialcv (s)",
        "new by training, float32 (s)",
        "ratio",
    )
    ours, theirs = (
        best_time(lambda: scv.area_of_applicability(train, new), 2, 30)[0],
        best_time(product, 2, 30)[0],
    )
    row("`area_of_applicability`", ours, theirs, ours / theirs)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        ridge_map(int(sys.argv[2]))
    else:
        for section in (ridge, applicability, forest, extraction):
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                with tempfile.TemporaryDirectory() as folder:
                    with contextlib.chdir(folder if section in (forest, extraction) else "."):
                        section()
