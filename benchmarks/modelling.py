"""Time scoring, auditing and the distance methods: python -m benchmarks.modelling [SECTION ...]"""

import subprocess
import sys
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_validate

import spatialcv as scv
from benchmarks.common import best_time, header, in_fresh_process, peak_megabytes, points, row

CORNER, SIDES = np.array([400_000.0, 5_000_000.0]), np.array([120_000.0, 80_000.0])
AREA = CORNER + (np.indices((40, 25)).reshape(2, -1).T + 0.5) / [40, 25] * SIDES


def clusters(n):
    rng = np.random.default_rng(2024)
    centres = CORNER + rng.uniform(0.08, 0.92, (50, 2)) * SIDES
    return (centres[rng.integers(50, size=n)] + rng.normal(0, 1500, (n, 2))).round(2)


def feature_tables(n, m):
    """Training rows, their folds, and new rows."""
    rng = np.random.default_rng(2024)
    centres, group = rng.normal(size=(50, 10)), rng.integers(50, size=n)
    return centres[group] + rng.normal(0, 0.5, (n, 10)), group % 5, rng.normal(0, 1.3, (m, 10))


def work(task, n, m):
    if task == "applicability":
        train, fold, new = feature_tables(n, m)
        return lambda: scv.area_of_applicability(train, new, cv=fold, weights=np.arange(1, 11))
    xy = clusters(n)
    if task == "range":
        y = np.sin(xy / 3000).sum(axis=1) + np.random.default_rng(0).normal(size=n)
        return lambda: scv.estimate_range(xy, y, coordinates=xy)
    cv = (scv.NNDM if task == "nndm" else scv.KNNDM)(prediction_area=AREA, crs=32633)
    return lambda: sum(len(train) for train, _ in cv.split(xy, coordinates=xy))


def distance_methods():
    header("Work", "seconds", "peak MB")
    for task, n, m in (
        ("nndm", 3_000, 0),
        ("nndm", 20_000, 0),
        ("knndm", 5_000, 0),
        ("knndm", 100_000, 0),
        ("applicability", 10_000, 10_000),
        ("applicability", 1_000, 1_000_000),
        ("range", 1_000_000, 0),
    ):
        seconds, peak = in_fresh_process("benchmarks.modelling", "--child", task, n, m)
        row(f"{task}, {n:,} rows" + f" by {m:,}" * bool(m), seconds, round(peak))


def regression(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 10))
    return X, X.sum(axis=1) + rng.normal(size=n), points("clustered", n)


def evaluation():
    import trustcv

    X, y, xy = regression(100_000)
    folds = scv.SpatialBlockCV(5).make_folds(X, coordinates=xy)
    splits, scoring = list(folds), ["neg_root_mean_squared_error", "neg_mean_absolute_error", "r2"]

    def ours(with_audit):
        result = scv.evaluate(Ridge(), X, y, cv=folds)
        return repr(result) if with_audit else result.summary()

    def their_validate():
        return trustcv.TrustCV("kfold").validate(model=Ridge(), X=X, y=y)

    header("Ridge on 100,000 rows", "spatialcv (s)", "other (s)", "other / spatialcv")
    for label, with_audit, other in (
        (
            "evaluate and summary, against cross_validate",
            False,
            lambda: cross_validate(Ridge(), X, y, cv=splits, scoring=scoring),
        ),
        (
            "with its printout, against cross_validate",
            True,
            lambda: cross_validate(Ridge(), X, y, cv=splits, scoring=scoring),
        ),
        ("with its printout, against trustcv's validate", True, their_validate),
    ):
        mine, theirs = best_time(lambda flag=with_audit: ours(flag))[0], best_time(other)[0]
        row(label, mine, theirs, theirs / mine)


def intervals():
    header("Intervals", "intervals (s)", "evaluate (s)", "ratio")
    for label, model, n in (
        ("Ridge", Ridge(), 1_000_000),
        ("Logistic", LogisticRegression(), 200_000),
    ):
        X, y, xy = regression(n)
        y = y > 1 if label == "Logistic" else y
        work = partial(scv.evaluate, model, X, y, coordinates=xy, cv=scv.SpatialBlockCV())
        whole, result = best_time(work)
        part = min(best_time(lambda r=result: r.intervals, 1)[0] for result in (result, work()))
        row(f"{label}, {n:,} rows", part, whole, part / whole)


def first_fit():
    class Stop(Ridge):
        def fit(self, X, y):
            raise KeyboardInterrupt

    def until_stopped():
        with suppress(KeyboardInterrupt):
            scv.evaluate(Stop(), X, y, coordinates=xy, cv=cv, param_grid={"alpha": [1, 10]})

    X, y, xy = regression(1000)
    cv = scv.NNDM(prediction_area=points("uniform", 1000))
    header("Tuned `NNDM`, 1,000 rows", "seconds")
    row("Until the first fit", best_time(until_stopped)[0])


def auditing():
    header("Audit", "1,000,000 rows (s)", "100,000 rows (s)", "ratio")
    for label in ("coordinates", "coordinates, groups and times"):
        times = []
        for n in (1_000_000, 100_000):
            X, y, xy = regression(n)
            known = {"coordinates": xy}
            if "groups" in label:
                rng = np.random.default_rng(1)
                known |= {"groups": rng.integers(n // 10, size=n), "timestamps": rng.random(n)}
            splits = list(scv.KFold(shuffle=True).split(X))
            times.append(best_time(lambda s=splits, X=X, y=y, k=known: scv.audit(s, X, y, **k))[0])
        row(label, *times, times[0] / times[1])


def start_up():
    commands = {
        "import geopandas, sklearn.model_selection": None,
        "import spatialcv": None,
        "from spatialcv import BufferedSpatialCV": None,
        "spatialcv --help": ["-m", "spatialcv", "--help"],
    }
    header("Start-up", "seconds", "share of the first")
    times = []
    for label, arguments in commands.items():
        command = [sys.executable, *(arguments or ["-c", label])]
        times.append(
            best_time(lambda c=command: subprocess.run(c, check=True, capture_output=True))[0]
        )
        row(f"`{label}`", times[-1], times[-1] / times[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--child"]:
        print(best_time(work(sys.argv[2], *map(int, sys.argv[3:])), 3)[0], peak_megabytes())
    else:
        for section in (distance_methods, evaluation, intervals, first_fit, auditing, start_up):
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                section()
