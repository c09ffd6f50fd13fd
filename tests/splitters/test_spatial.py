import numpy as np
import pytest
from scipy.spatial.distance import cdist

import spatialcv as scv
from tests.helpers import as_lists, assert_exact_buffer, frame, lattice, square

XY = square()


def test_defaults_give_usable_folds():
    for cv in (
        scv.SpatialBlockCV(n_splits=4, random_state=0),
        scv.BufferedSpatialCV(n_splits=4, buffer_size=10, random_state=0),
    ):
        splits = list(cv.split(XY, coordinates=XY))
        assert len(splits) == 4
        assert all(len(train) >= 60 and 45 <= len(test) <= 55 for train, test in splits)
    assert_exact_buffer(splits, cdist(XY, XY), 10)


def test_rows_exactly_at_the_buffer_are_excluded():
    xy = lattice(12)
    cv = scv.BufferedSpatialCV(12, block_size=3, buffer_size=2)
    assert_exact_buffer(cv.split(xy, coordinates=xy), cdist(xy, xy), 2)


def test_seeds():
    def folds(seed):
        return as_lists(scv.SpatialBlockCV(random_state=seed).split(XY, coordinates=XY))

    generator = np.random.default_rng(3)
    assert folds(0) == folds(0) != folds(1)
    assert folds(generator) == folds(generator)
    assert folds(None) != folds(None)


def test_repeats_move_the_grid():
    blocks = scv.SpatialBlockCV(block_size=25, n_repeats=3).make_folds(XY, coordinates=XY).blocks
    assert (blocks.bounds["minx"] % 25).round(6).nunique() == 3


def test_a_continuous_target_is_balanced_by_quantile():
    xy, gaps = square(2000), []
    for stratify in (False, True):
        cv = scv.SpatialBlockCV(4, block_size=13, stratify=stratify)
        gaps.append(
            np.ptp([xy[test, 0].mean() for _, test in cv.split(xy, xy[:, 0], coordinates=xy)])
        )
    assert gaps[1] < gaps[0] / 2


def test_own_blocks_are_reprojected_and_kept_whole(counties):
    rows = counties.to_crs(32617).sample_points(5, rng=0).explode().centroid.to_frame("geometry")
    rows = rows[
        rows.to_crs(counties.crs).within(
            counties.to_crs(32617).buffer(-300).to_crs(counties.crs).union_all()
        )
    ]
    folds = scv.SpatialBlockCV(5, blocks=counties).make_folds(rows)
    assert (folds.to_frame()["fold"].groupby(level=0).nunique() == 1).all()
    polygon = folds.blocks["polygon"].to_numpy()[folds.to_frame()["block"]]
    assert polygon.tolist() == rows.index.tolist()
    with pytest.raises(ValueError, match="outside every block"):
        scv.SpatialBlockCV(5, blocks=counties[:90]).make_folds(rows)


def test_groups_that_span_blocks_are_kept_apart():
    groups = np.arange(200) // 2
    for train, test in scv.SpatialBlockCV().split(XY, groups=groups, coordinates=XY):
        np.testing.assert_array_equal(train, np.flatnonzero(~np.isin(groups, groups[test])))


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (scv.SpatialBlockCV(5, block_size=50), "5 folds from 4 occupied blocks.*block_size"),
        (scv.SpatialBlockCV(1), "spatial_train_test_split"),
        (scv.SpatialBlockCV(2.5), "whole number"),
        (scv.SpatialBlockCV(block_shape="round"), "'hexagon'"),
        (scv.SpatialBlockCV(stratify=True), "needs y"),
        (scv.SpatialBlockCV(stratify=True, assignment="random"), "balanced"),
        (
            scv.SpatialBlockCV(block_shape="kmeans", assignment="checkerboard"),
            "square or hexagonal",
        ),
        (scv.SpatialBlockCV(blocks=frame(XY)), "polygons"),
        (scv.SpatialBlockCV(blocks=frame(XY).buffer(9), block_size=3), "leave block_size"),
        (scv.BufferedSpatialCV(buffer_size=200), "no training rows: of 200.*buffer_size"),
        (scv.BufferedLeaveOneOut("100%"), "no training rows"),
    ],
)
def test_errors(cv, message):
    with pytest.raises(ValueError, match=message):
        cv.split(XY, coordinates=XY)


def test_nothing_passed_is_silently_ignored():
    with pytest.raises(TypeError):
        scv.SpatialBlockCV(buffer=3)
    with pytest.raises(TypeError):
        scv.SpatialBlockCV().split(XY, coords=XY)
    with pytest.raises(TypeError):
        scv.SpatialBlockCV().get_n_splits(XY, coords=XY)
    with pytest.warns(UserWarning, match="timestamps is ignored"):
        scv.SpatialBlockCV().split(XY, coordinates=XY, timestamps=np.arange(200))


def test_holdout(meuse):
    train, test, y_train, y_test = scv.spatial_train_test_split(
        meuse, meuse["zinc"].tolist(), test_size=0.3, buffer_size="200 m"
    )
    assert train["zinc"].tolist() == y_train and test["zinc"].tolist() == y_test
    assert len(test) == pytest.approx(0.3 * 155, abs=2)
    assert train.index.tolist() == meuse.index[meuse.distance(test.union_all()) > 200].tolist()


def test_holdout_by_count_with_classes():
    y = XY[:, 0] > 70
    *_, y_test = scv.spatial_train_test_split(
        XY, y, coordinates=XY, test_size=40, stratify=y, block_size=10
    )
    assert (len(y_test), y_test.mean()) == (
        pytest.approx(40, abs=1),
        pytest.approx(y.mean(), abs=0.03),
    )
    with pytest.raises(ValueError, match="test_size"):
        scv.spatial_train_test_split(XY, coordinates=XY, test_size=1.5)


def test_environmental_clusters():
    kind = np.arange(200) % 3
    rows = frame(XY, None, rain=1000 * kind + XY[:, 0], slope=kind / 100, name="a", target=XY[:, 1])
    for _, test in scv.EnvironmentalClusterCV(3).split(rows, "target"):
        assert len(set(kind[test])) == 1
    for _, test in scv.EnvironmentalClusterCV(4, spatial_weight=1).split(rows):
        assert np.ptp(XY[test], axis=0).max() < 70
