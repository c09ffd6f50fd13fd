"""Time five folds' index arrays beside the peers: python -m benchmarks.splitting [SECTION ...]"""

import sys
import warnings

import geopandas
import numpy as np
import pandas as pd
import pyproj
import shapely
from scipy.spatial import cKDTree
from sklearn import model_selection

import spatialcv as scv
from benchmarks.common import (
    PATTERNS,
    UTM,
    best_time,
    header,
    in_fresh_process,
    peak_megabytes,
    points,
    row,
    to_degrees,
)

MILLION = 1_000_000
BUFFERS = (2_000, 10_000)


def ours(xy, buffer=None, crs=UTM):
    options = {"block_size": "50 km", "crs": crs}
    if buffer is None:
        cv = scv.SpatialBlockCV(5, **options)
    else:
        cv = scv.BufferedSpatialCV(5, buffer_size=f"{buffer} m", **options)
    is_frame = isinstance(xy, geopandas.GeoDataFrame)
    return list(cv.split(xy, coordinates=None if is_frame else xy))


def compare(title, cases):
    """Each case gives a label, our work, and the other's work given our result."""
    header(title, "spatialcv (s)", "other (s)", "ratio")
    ratios = []
    for label, mine, theirs in cases:
        fast, result = best_time(mine)
        slow = min(best_time(lambda w=w, r=result: w(r), 3, 2.0)[0] for w in theirs)
        ratios.append(slow / fast)
        row(label, fast, slow, ratios[-1])
    row("median, worst", "", "", f"{np.median(ratios):.3g}, {min(ratios):.3g}")


def blocks():
    import trustcv
    import verde

    def case(pattern):
        xy = points(pattern, MILLION)
        peers = (
            lambda _: list(verde.BlockKFold(spacing=50_000, n_splits=5).split(xy)),
            lambda _: list(trustcv.SpatialBlockCV(5, block_size=50_000).split(xy, coordinates=xy)),
        )
        return pattern, lambda: ours(xy), peers

    compare("Blocks, 1,000,000 points, faster of verde and trustcv", map(case, PATTERNS))


def buffered_small():
    import trustcv

    def case(pattern, buffer):
        xy = points(pattern, 30_000)
        peer = trustcv.BufferedSpatialCV(5, buffer_size=buffer, random_state=0)
        theirs = [lambda _: list(peer.split(xy, coordinates=xy))]
        return f"{pattern}, {buffer} m", lambda: ours(xy, buffer), theirs

    cases = (case(pattern, buffer) for pattern in PATTERNS for buffer in BUFFERS)
    compare("Buffered, 30,000 points, trustcv", cases)


def plain_way(n, folds, is_near, exact=True):
    """Search once per fold on our test sets, and check that the training sets agree."""
    for train, test in folds:
        rest = np.ones(n, dtype=bool)
        rest[test] = False
        rest = np.flatnonzero(rest)
        kept = rest[~is_near(rest, test)]
        assert np.array_equal(kept, train) if exact else abs(len(kept) - len(train)) < 10


def tree_search(xy, buffer):
    def is_near(rest, test):
        return (
            cKDTree(xy[test]).query(xy[rest], distance_upper_bound=buffer * 1.000001)[0] <= buffer
        )

    return is_near


def buffered_projected():
    def case(pattern, buffer):
        xy = points(pattern, MILLION)
        theirs = [lambda folds: plain_way(MILLION, folds, tree_search(xy, buffer))]
        return f"{pattern}, {buffer} m", lambda: ours(xy, buffer), theirs

    cases = (case(pattern, buffer) for pattern in PATTERNS for buffer in BUFFERS)
    compare("Buffered, 1,000,000 points, cKDTree per fold", cases)


def buffered_degrees():
    to_earth_centred = pyproj.Transformer.from_crs(4326, 4978, always_xy=True).transform

    def case(pattern, buffer):
        lonlat = to_degrees(points(pattern, MILLION))
        xyz = np.column_stack(to_earth_centred(*lonlat.T, np.zeros(MILLION)))
        # The plain way compares chords, so it may differ from the geodesic on a row or two.
        theirs = [lambda folds: plain_way(MILLION, folds, tree_search(xyz, buffer), exact=False)]
        return f"{pattern}, {buffer} m", lambda: ours(lonlat, buffer, 4326), theirs

    cases = (case(pattern, buffer) for pattern in PATTERNS for buffer in BUFFERS)
    compare("The same on longitude/latitude, 3-D cKDTree per fold", cases)


def polygons():
    def case(pattern, buffer):
        shapes = shapely.buffer(shapely.points(points(pattern, 100_000)), 300, quad_segs=3)
        frame = geopandas.GeoDataFrame(geometry=shapes, crs=UTM)

        def is_near(rest, test):
            hits = shapely.STRtree(shapes[test]).query(shapes[rest], "dwithin", distance=buffer)
            return np.bincount(hits[0], minlength=len(rest)) > 0

        theirs = [lambda folds: plain_way(len(shapes), folds, is_near)]
        return f"{pattern}, {buffer} m", lambda: ours(frame, buffer), theirs

    cases = (case(pattern, buffer) for pattern in PATTERNS for buffer in (500, 5_000))
    compare("Buffered, 100,000 polygons, STRtree per fold", cases)


def stations():
    header("1,000,000 rows at 1,000 stations", "buffered (s)", "unbuffered (s)", "ratio")
    for pattern in PATTERNS:
        xy = points(pattern, 1000)[np.random.default_rng(0).integers(1000, size=MILLION)]
        buffered, plain = (best_time(lambda b=b, xy=xy: ours(xy, b))[0] for b in (10_000, None))
        row(pattern, buffered, plain, buffered / plain)


def scaling():
    header("Buffered", "10,000,000 (s)", "1,000,000 (s)", "ratio", "peak MB")
    for pattern in PATTERNS:
        for buffer in BUFFERS:
            (small, _), (large, peak) = (
                in_fresh_process("benchmarks.splitting", "--child", pattern, n, buffer)
                for n in (MILLION, 10 * MILLION)
            )
            row(f"{pattern}, {buffer} m", large, small, large / small, round(peak))


def groups():
    import purgedcv

    rng = np.random.default_rng(0)
    X, labels = np.zeros((MILLION, 1)), rng.integers(100_000, size=MILLION)
    y = (rng.random(MILLION) < rng.beta(1, 6, 100_000)[labels]).astype(int)
    text = np.char.add("patient-", labels.astype(str))

    def case(label, name, groups):
        mine, theirs = (getattr(package, name)(5) for package in (scv, model_selection))
        return (
            label,
            lambda: list(mine.split(X, y, groups)),
            [lambda _: list(theirs.split(X, y, groups))],
        )

    kinds = {"integers": labels, "NumPy text": text, "pandas text": pd.Series(text)}
    cases = [case(label, "GroupKFold", values) for label, values in kinds.items()]
    compare("GroupKFold, 1,000,000 rows, scikit-learn", cases)
    compare(
        "StratifiedGroupKFold, scikit-learn", [case("integers", "StratifiedGroupKFold", labels)]
    )
    header("Largest departure, in percentage points", "class share", "fold size")
    for package in (scv, model_selection):
        tests = [test for _, test in package.StratifiedGroupKFold(5).split(X, y, labels)]
        shares = max(abs(y[test].mean() - y.mean()) for test in tests)
        sizes = max(abs(len(test) / MILLION - 0.2) for test in tests)
        row(package.__name__, 100 * shares, 100 * sizes)

    start = pd.Series(pd.date_range("2020-01-01", periods=MILLION, freq="min"))
    end = start + pd.to_timedelta(rng.integers(1, 3000, MILLION), "min")
    purged = (
        "with end times",
        lambda: list(scv.PurgedKFoldCV(5).split(X, timestamps=start, end_times=end)),
        [
            lambda _: list(
                purgedcv.PurgedKFold(5, prediction_times=start, evaluation_times=end).split(X)
            )
        ],
    )
    compare("PurgedKFoldCV, 1,000,000 rows, purgedcv", [purged])


SECTIONS = (
    blocks,
    buffered_small,
    buffered_projected,
    buffered_degrees,
    polygons,
    stations,
    scaling,
    groups,
)

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--child"]:
        xy = points(sys.argv[2], int(sys.argv[3]))
        print(best_time(lambda: ours(xy, int(sys.argv[4])))[0], peak_megabytes())
    else:
        for section in SECTIONS:
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                section()
