"""Time every feature at three sizes, with peak memory: python -m benchmarks.features [WORD ...]

The rows are towns of very unequal size in longitude and latitude, which nothing was tuned on.
"""

import contextlib
import io
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import BayesianRidge, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import spatialcv as scv
from benchmarks.common import header, peak_megabytes, row
from spatialcv.cli import main

SIZES = (1_000, 100_000, 1_000_000)
FEATURES = ["a", "b", "c"]
AREA = geopandas.GeoSeries([shapely.box(-100, 30, -80, 45)], crs=4326)
BUFFERED = scv.BufferedSpatialCV(buffer_size="10 km")
FORWARD = scv.TimeSeriesSplit(3, gap="7D", timestamps="date")


def towns(n):
    rng = np.random.default_rng(77)
    share = 1 / np.arange(5, 305)
    town = rng.choice(300, n, p=share / share.sum())
    lonlat = rng.uniform([-100, 30], [-80, 45], (300, 2))[town] + rng.laplace(0, 0.08, (n, 2))
    day = rng.integers(1000, size=n)
    table = pd.DataFrame(rng.normal(size=(n, 3)), columns=FEATURES).assign(
        y=lambda t: t["a"] + np.sin(3 * lonlat).sum(axis=1) + rng.normal(size=n),
        label=lambda t: t["y"] > 1,
        town=town,
        person=pd.factorize(town * 1000 + day // 5)[0],
        date=pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
        lon=lonlat[:, 0],
        lat=lonlat[:, 1],
    )
    return geopandas.GeoDataFrame(table, geometry=shapely.points(lonlat), crs=4326)


def splitting(cv, y=None):
    """All index arrays, or the first 20 if there are more."""
    return lambda rows: (
        lambda: [split for _, split in zip(range(20), cv.split(rows, y), strict=False)]
    )


def on_folds(use, cv=BUFFERED):
    def prepare(rows):
        folds = cv.make_folds(rows)
        return lambda: use(folds)

    return prepare


def plainly(use):
    return lambda rows: lambda: use(rows)


def from_arrays(rows):
    xy = rows[["lon", "lat"]].to_numpy()
    return lambda: list(
        scv.BufferedSpatialCV(buffer_size="10 km", crs=4326).split(xy, coordinates=xy)
    )


def on_result(use):
    def prepare(rows):
        result = scv.evaluate(Ridge(), rows, "y", features=FEATURES, cv=BUFFERED)
        return lambda: use(result)

    return prepare


def reading(name):
    def prepare(rows):
        rows.to_file(name) if name.endswith("gpkg") else rows.drop(columns="geometry").to_csv(
            name, index=False
        )
        return lambda: scv.read_samples(name)

    return prepare


def modelling(model, **options):
    options = {"features": FEATURES, "cv": BUFFERED} | options
    return plainly(lambda rows: scv.evaluate(model, rows, "y", **options).summary())


def counts(rows):
    rows = rows.assign(y=np.random.default_rng(0).poisson(np.exp(rows["a"])), people=1000)
    return modelling(PoissonRegressor(alpha=0), exposure="people")(rows)


def reopening(rows):
    BUFFERED.make_folds(rows).to_file("a.gpkg")
    return lambda: list(scv.read_folds("a.gpkg").split(rows))


def command(line):
    def run():
        with contextlib.redirect_stdout(text := io.StringIO()), contextlib.redirect_stderr(text):
            try:
                main(line.split())
            except SystemExit as stop:
                assert stop.code in (0, 1), text.getvalue()  # 1 is an audit that fails

    return lambda rows: reading("a.csv")(rows) and run


def as_polygons(rows):
    return splitting(BUFFERED)(
        rows.set_geometry(shapely.buffer(rows.geometry.to_numpy(), 0.002, quad_segs=2))
    )


CASES = {
    "Buffered blocks, arrays": from_arrays,
    "Buffered blocks, GeoDataFrame": splitting(BUFFERED),
    "Buffered blocks, polygons": as_polygons,
    "Hexagons, stratified": splitting(
        scv.SpatialBlockCV(block_shape="hexagon", stratify=True), "y"
    ),
    "k-means blocks": splitting(scv.SpatialBlockCV(block_shape="kmeans")),
    "Own polygons as blocks": splitting(
        scv.SpatialBlockCV(blocks=[shapely.box(x, 0, x + 1, 80) for x in range(-110, -70)])
    ),
    "Buffer of 2%": splitting(scv.BufferedSpatialCV(buffer_size="2%")),
    "`BufferedLeaveOneOut`": splitting(scv.BufferedLeaveOneOut("1 km")),
    "`spatial_train_test_split`": plainly(
        lambda rows: scv.spatial_train_test_split(rows, buffer_size="10 km")
    ),
    "`EnvironmentalClusterCV`": splitting(scv.EnvironmentalClusterCV(features=FEATURES)),
    "`NNDM`": splitting(scv.NNDM(prediction_area=AREA)),
    "`KNNDM`": splitting(scv.KNNDM(prediction_area=AREA)),
    "`StratifiedKFold`": splitting(scv.StratifiedKFold(), "label"),
    "`StratifiedGroupKFold`": splitting(scv.StratifiedGroupKFold(groups="person"), "label"),
    "`HierarchicalGroupKFold`": splitting(
        scv.HierarchicalGroupKFold(5, "person", hierarchy=["town", "person"])
    ),
    "`LeaveGroupsOut`": splitting(scv.LeaveGroupsOut(groups=["town", "person"])),
    "`RollingWindowCV`": splitting(scv.RollingWindowCV("100D", "30D", "30D", timestamps="date")),
    "The same by months": splitting(
        scv.RollingWindowCV("3 months", "1 month", "1 month", timestamps="date")
    ),
    "`PurgedGroupTimeSeriesSplit`": splitting(
        scv.PurgedGroupTimeSeriesSplit(groups="person", timestamps="date")
    ),
    "`CombinatorialPurgedCV`": splitting(
        scv.CombinatorialPurgedCV(purge_gap="7D", timestamps="date")
    ),
    "`LeavePeriodOut`": splitting(scv.LeavePeriodOut("season", timestamps="date")),
    "`SpaceTimeCV`": splitting(scv.SpaceTimeCV(BUFFERED, FORWARD)),
    "`summary()`": on_folds(lambda folds: folds.summary()),
    "`summary(distances=True)`": on_folds(lambda folds: folds.summary(distances=True)),
    "`summary()`, leave-one-out": on_folds(
        lambda folds: folds.summary(), scv.BufferedLeaveOneOut("1 km")
    ),
    **{
        f"Write .{suffix}": on_folds(lambda folds, suffix=suffix: folds.to_file(f"a.{suffix}"))
        for suffix in ("png", "pdf", "html", "gpkg", "geojson", "parquet", "csv")
    },
    "`read_folds` and split": reopening,
    "`read_samples`, CSV": reading("a.csv"),
    "`read_samples`, GeoPackage": reading("a.gpkg"),
    "`cross_val_score`": plainly(
        lambda rows: cross_val_score(
            make_pipeline(scv.drop_geometry(), Ridge()),
            rows[[*FEATURES, "geometry"]],
            rows["y"],
            cv=BUFFERED,
        )
    ),
    "`evaluate`, 3 candidates": plainly(
        lambda rows: scv.evaluate(
            Ridge(), rows, "y", features=FEATURES, cv=BUFFERED, param_grid={"alpha": [1, 2, 3]}
        ).summary()
    ),
    "`evaluate`, `SpatialLag`": modelling(make_pipeline(scv.SpatialLag(), Ridge())),
    "`evaluate`, `SpatialLag` by day": modelling(
        make_pipeline(scv.SpatialLag(same_time=True), Ridge()), timestamps="date"
    ),
    "`evaluate`, `ForwardSelection`": modelling(scv.ForwardSelection(Ridge())),
    "`evaluate`, exposure": counts,
    "`compare`, 2 models": plainly(
        lambda rows: (
            scv.compare(
                {"a": Ridge(), "b": Ridge(9)}, rows, "y", BUFFERED, features=FEATURES
            ).differences
        )
    ),
    "`scores_by`, 300 towns": on_result(lambda result: result.scores_by("town")),
    "`calibration`": on_result(lambda result: result.calibration()),
    "`residual_autocorrelation`": on_result(lambda result: result.residual_autocorrelation()),
    "`audit`": on_result(lambda result: result.audit),
    "`intervals`": on_result(lambda result: result.intervals),
    "`predict`, all rows": on_result(lambda result: result.predict(result.folds.samples.X)),
    "`error_profile`": on_result(lambda result: result.error_profile()),
    "`evaluate` for an area, printed": plainly(
        lambda rows: repr(
            scv.evaluate(
                Ridge(), rows, "y", features=FEATURES, cv=BUFFERED, prediction_area=rows[::7]
            )
        )
    ),
    "Report": on_result(lambda result: result.to_file("a.html")),
    "`importance`": on_result(lambda result: result.importance()),
    "`predict_mean`, 300 towns": on_result(
        lambda result: result.predict_mean(result.folds.samples.X, "town")
    ),
    "`errors_by_place`": on_result(lambda result: result.errors_by_place()),
    "`evaluate`, prevalence": plainly(
        lambda rows: (
            scv.evaluate(
                Ridge(), rows, rows["label"] * 3, trials=10, features=FEATURES, cv=BUFFERED
            ).intervals
        )
    ),
    "`evaluate`, background": plainly(
        lambda rows: (
            scv.evaluate(
                LogisticRegression(),
                rows,
                "label",
                background=~rows["label"],
                features=FEATURES,
                cv=BUFFERED,
                scoring=["boyce", "tss"],
            ).estimate
        )
    ),
    "`evaluate`, `crps`": modelling(BayesianRidge(), scoring="crps"),
    "`evaluate`, interpolation as baseline": modelling(Ridge(), baseline="interpolation"),
    "`evaluate`, `EarlyStopping`": modelling(
        scv.EarlyStopping(HistGradientBoostingRegressor(max_iter=10))
    ),
    "`KNNDM` among features": lambda rows: splitting(
        scv.KNNDM(prediction_area=rows[:1000].assign(a=3.0), space="features", features=FEATURES)
    )(rows),
    "`estimate_range`": plainly(lambda rows: scv.estimate_range(rows, "y")),
    "`distance_report`": plainly(
        lambda rows: scv.distance_report(BUFFERED, rows, prediction_area=AREA)
    ),
    "Applicability of these rows, and its map": plainly(
        lambda rows: (
            scv.area_of_applicability(rows[:1000], rows, features=FEATURES).plot().savefig("a.png")
        )
    ),
    "`recommend_cv`": plainly(lambda rows: scv.recommend_cv(rows, "y", timestamps="date")),
    "Command `split`": command("split a.csv --buffer-size 10km -o b.png"),
    "Command `evaluate`": command("evaluate a.csv --target y --features a,b,c --model ridge"),
    "Command `audit`": command("audit a.csv --fold-column label --target y"),
    "Command `recommend`": command("recommend a.csv --target y"),
}
LARGEST = {"`NNDM`": 1_000}


def measure(name, rows, answer):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        work = CASES[name](rows)
        Path("/proc/self/clear_refs").write_text("5")  # start the peak afresh
        start = time.perf_counter()
        work()
        answer.put(f"{time.perf_counter() - start:.2g} ({peak_megabytes():.0f})")


if __name__ == "__main__":
    fork = multiprocessing.get_context("fork")
    names = [
        name for name in CASES if len(sys.argv) == 1 or any(word in name for word in sys.argv[1:])
    ]
    for module in ("evaluate", "recommend_cv", "area_of_applicability", "read_folds"):
        getattr(scv, module)  # imports are timed in benchmarks.modelling
    cells = {name: [] for name in names}
    for n in SIZES:
        rows = towns(n)
        for name in names:
            answer = fork.SimpleQueue()
            if n <= LARGEST.get(name, n):
                child = fork.Process(target=measure, args=(name, rows, answer))
                child.start()
                child.join()
                assert child.exitcode == 0, f"{name} failed on {n:,} rows"
            cells[name].append("" if answer.empty() else answer.get())
    header("Seconds (peak MB of the process)", *(f"{n:,} rows" for n in SIZES))
    for name in names:
        row(name, *cells[name])
