import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import cross_val_score

import spatialcv as scv
from tests.designs import designs, panel
from tests.helpers import as_lists, assert_exact_buffer, frame, square


def test_folds_serve_as_cv(meuse):
    folds = scv.BufferedSpatialCV(4, buffer_size="200 m").make_folds(meuse)
    X, y = meuse[["dist", "elev"]], np.log(meuse["zinc"])
    np.testing.assert_array_equal(
        cross_val_score(Ridge(), X, y, cv=folds), cross_val_score(Ridge(), X, y, cv=list(folds))
    )
    assert LassoCV(cv=folds).fit(X, y).mse_path_.shape[1] == 4
    with pytest.raises(ValueError, match="made for 155 rows, but X has 100"):
        cross_val_score(Ridge(), X[:100], y[:100], cv=folds)


@pytest.mark.parametrize(
    "view", [lambda t: t, lambda t: t[["dist", "elev"]], lambda t: t[["elev"]].to_numpy()]
)
def test_reordered_rows_are_refused(meuse, view):
    folds = pickle.loads(pickle.dumps(scv.SpatialBlockCV().make_folds(meuse)))
    folds.split(view(meuse.assign(zinc=np.log(meuse["zinc"]), extra=1).to_crs(4326)))
    with pytest.raises(ValueError, match="reordered"):
        folds.split(view(meuse.iloc[[1, 0, *range(2, 155)]]))


@pytest.mark.parametrize(
    ("design", "column"), [("forward", "date"), ("group", "site"), ("buffered", "geometry")]
)
def test_a_changed_row_is_refused(design, column):
    rows = panel().reset_index(drop=True)
    folds = designs(rows)[design].make_folds(rows)
    rows = rows.copy()
    rows.loc[300, column] = rows.loc[5, column]
    with pytest.raises(ValueError, match="position 300"):
        folds.split(rows)


def test_leave_one_out_is_lazy():
    xy = square(100_000, side=10_000)
    tracemalloc.start()
    folds = scv.BufferedLeaveOneOut(100).make_folds(xy, coordinates=xy)
    train, test = folds[77_777]
    summary = folds.summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(xy)
    assert test.tolist() == [77_777] and summary["n_train"][77_777] == len(train)
    np.testing.assert_array_equal(train, np.flatnonzero(np.hypot(*(xy - xy[test]).T) > 100))


def test_summary_has_the_resolved_sizes_and_distances_on_request(meuse):
    folds = scv.BufferedSpatialCV(3, block_size="1 km", buffer_size="500 ft").make_folds(meuse)
    assert "min_distance" not in folds.summary()
    summary = folds.summary(distances=True)
    assert summary.loc[0, ["block_size", "buffer_size", "unit"]].tolist() == [1000, 152.4, "m"]
    assert summary["n_blocks"].tolist() == folds.blocks.groupby("fold").size().tolist()


def test_to_frame_lines_up_with_the_rows():
    rows = panel()
    folds = designs(rows)["forward-buffered"].make_folds(rows)
    table = folds.to_frame()
    assert table.index.equals(rows.index)
    for fold, (train, test) in enumerate(folds):
        np.testing.assert_array_equal(np.flatnonzero(table[f"role_{fold}"] == "train"), train)
        np.testing.assert_array_equal(np.flatnonzero(table[f"role_{fold}"] == "test"), test)
        assert folds.blocks.query("fold == @fold")["n_rows"].sum() == len(test)


def test_assign_places_new_rows_partition_by_partition(meuse, meuse_grid):
    folds = scv.SpatialBlockCV(4, block_size="600 m").make_folds(meuse)
    new = pd.concat(
        [meuse_grid.geometry.translate(0.3, 0.3), frame([[0, 3e5]], 28992).geometry],
        ignore_index=True,
    )
    placed = pd.concat(
        [
            folds.assign(new.iloc[part].to_crs(4326))
            for part in (slice(0), slice(900), slice(900, None))
        ]
    )
    expected = new.to_frame("geometry").sjoin(folds.blocks, how="left")
    assert placed["fold"].fillna(-1).tolist() == expected["fold"].fillna(-1).tolist()
    assert pd.isna(placed["block"].iloc[-1])


@pytest.mark.parametrize("columns", [["geometry"], ["date"], ["site"]])
def test_any_kind_of_column_shows_a_reordering(columns):
    rows = panel().astype({"site": "category"})[columns]
    with pytest.raises(ValueError, match="reordered"):
        scv.KFold().make_folds(rows).split(rows[::-1])


@pytest.mark.parametrize("wrap", [pd.DataFrame, np.asarray, sparse.csr_array])
def test_a_reordering_shows_in_any_column_of_a_wide_table(wrap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 260))
    folds = scv.GroupKFold().make_folds(wrap(X), groups=np.arange(2000) // 10)
    folds.split(X[:, -5:])
    with pytest.raises(ValueError, match="reordered"):
        folds.split(wrap(rng.permutation(X)[:, -5:]))


def test_a_buffer_answers_for_the_test_sets_that_it_is_asked_about():
    xy = square()
    first, second = (
        scv.BufferedSpatialCV(buffer_size=5, random_state=seed).make_folds(xy, coordinates=xy)
        for seed in (0, 1)
    )
    mixed = replace(first, plan=replace(first.plan, tests=second.plan.tests))
    assert as_lists(mixed) != as_lists(first)
    for folds in (mixed, first):
        assert_exact_buffer(folds, cdist(xy, xy), 5)
