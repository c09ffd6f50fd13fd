"""One of every splitter, and rows that all of them can split."""

import numpy as np
import pandas as pd
import shapely

import spatialcv as scv
from tests.helpers import frame

BUFFER_METRES, GAP = 4000, pd.Timedelta("3D")


def panel(seed=0, n_sites=40, crs=32633, west=400_000, south=5_000_000, side=100_000):
    """Sites visited on irregular days, in shuffled order and with a repeating index."""
    rng = np.random.default_rng(seed)
    site = rng.permutation(np.r_[np.arange(n_sites).repeat(7), rng.integers(n_sites, size=n_sites)])
    n = len(site)
    places = [west, south] + side * (rng.random((n_sites, 2)) ** 2)
    day = rng.integers(120, size=n)
    date = pd.Timestamp("2020-11-01") + pd.to_timedelta(day, "D")
    rows = frame(
        places[site],
        crs,
        value=rng.normal(size=n),
        label=rng.integers(2, size=n),
        site=[f"s{i}" for i in site],
        region=site % 6,
        episode=day // 9,
        date=date,
        end=date + pd.to_timedelta(rng.integers(4, size=n), "D"),
    )
    return rows.set_axis(rng.integers(50, size=n))


def designs(rows, k=3, seed=0):
    """Splitters by name. Each holds the names of the columns it needs."""
    area = shapely.box(*rows.total_bounds)
    spatial = {"random_state": seed, "buffer_size": f"{BUFFER_METRES} m"}
    groups, time = {"groups": "site", "random_state": seed}, {"timestamps": "date"}
    x0, y0, x1, y1 = rows.total_bounds
    edges = np.r_[x0 - 1e-6, np.quantile(rows.geometry.x, np.arange(1, 8) / 8), x1 + 1e-6]
    strips = list(shapely.box(edges[:-1], y0 - 1e-6, edges[1:], y1 + 1e-6))
    return {
        "blocks": scv.SpatialBlockCV(k, random_state=seed, stratify=True, n_repeats=2),
        "blocks-groups": scv.SpatialBlockCV(
            k, random_state=seed, groups="site", assignment="random"
        ),
        "own-blocks": scv.SpatialBlockCV(k, blocks=strips, assignment="systematic"),
        "buffered": scv.BufferedSpatialCV(k, n_repeats=3, **spatial),
        "buffered-hexagon": scv.BufferedSpatialCV(k, block_shape="hexagon", **spatial),
        "buffered-kmeans": scv.BufferedSpatialCV(k, block_shape="kmeans", **spatial),
        "buffered-groups": scv.BufferedSpatialCV(k + 4, blocks="groups", groups="site", **spatial),
        "buffered-loo": scv.BufferedLeaveOneOut(spatial["buffer_size"]),
        "environmental": scv.EnvironmentalClusterCV(k, features=["value"], spatial_weight=0.5),
        "nndm": scv.NNDM(prediction_area=area, groups="site"),
        "knndm": scv.KNNDM(k, prediction_area=area, max_fold_share=0.7, **groups),
        "kfold": scv.KFold(k, True, seed),
        "stratified": scv.StratifiedKFold(k),
        "group": scv.GroupKFold(k, **groups),
        "stratified-group": scv.StratifiedGroupKFold(k, **groups),
        "one-group": scv.LeaveOneGroupOut(groups="site"),
        "groups-out": scv.LeaveGroupsOut(k, 2, **groups),
        "hierarchical": scv.HierarchicalGroupKFold(k, "site", hierarchy=["region", "site"]),
        "forward": scv.TimeSeriesSplit(k, gap=GAP, **time),
        "forward-expanding": scv.ExpandingWindowCV("40D", "20D", "15D", GAP, **time),
        "forward-rolling": scv.RollingWindowCV(60, 50, 30, GAP, **time),
        "forward-group": scv.PurgedGroupTimeSeriesSplit(k, GAP, groups="episode", **time),
        "purged": scv.PurgedKFoldCV(k, GAP, end_times="end", **time),
        "purged-combinatorial": scv.CombinatorialPurgedCV(k + 2, 2, GAP, end_times="end", **time),
        "period": scv.LeavePeriodOut("month", GAP, **time),
        "forward-buffered": scv.SpaceTimeCV(
            scv.BufferedSpatialCV(2, **spatial), scv.TimeSeriesSplit(2, GAP, **time)
        ),
    }
