"""What must hold for every splitter, checked by brute force on generated rows."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone

import spatialcv as scv
from spatialcv.splitters.base import Splitter
from tests.designs import BUFFER_METRES, GAP, designs, panel
from tests.helpers import as_lists, geodesics

PLACES = [
    {},
    {"crs": 4326, "west": 179.6, "south": -20, "side": 1},
    {"crs": 4326, "west": -30, "south": 70, "side": 1.5},
]


def test_every_public_splitter_is_covered():
    public = {getattr(scv, name) for name in scv.__all__}
    splitters = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Splitter)}
    assert splitters - {Splitter} == {type(cv) for cv in designs(panel()).values()}


@pytest.mark.parametrize("name", designs(panel()))
@settings(derandomize=True, database=None, max_examples=6, deadline=None)
@given(seed=st.integers(0, 10_000), k=st.integers(2, 4), place=st.sampled_from(PLACES))
def test_invariants(name, seed, k, place):
    rows = panel(seed, **place)
    before, cv = rows.copy(), designs(rows, k, seed)[name]
    folds = cv.make_folds(rows, "label")
    splits = as_lists(folds)
    assert rows.equals(before)
    assert cv.get_n_splits(rows, "label") == len(folds) == len(splits)
    assert as_lists(clone(cv).split(rows, "label")) == splits
    assert as_lists(pickle.loads(pickle.dumps(cv)).split(rows, "label")) == splits
    assert as_lists(pickle.loads(pickle.dumps(folds))) == splits
    sizes = folds.summary()[["n_train", "n_test"]].to_numpy().tolist()
    assert sizes == [[len(train), len(test)] for train, test in splits]

    date, end = rows["date"].to_numpy(), rows["end"].to_numpy()
    xy = rows.get_coordinates().to_numpy()
    distance = (geodesics(xy) if place else cdist(xy, xy)) if "buffered" in name else None
    grouping = "site" if name == "hierarchical" else getattr(cv, "groups", None)
    first_tested = np.full(len(rows), -1)
    for fold, (train, test) in reversed(list(enumerate(splits))):
        first_tested[test] = fold
        assert train and test and not set(train) & set(test)
        if grouping:
            labels = rows[grouping].to_numpy()
            assert not set(labels[train]) & set(labels[test])
        if name.startswith("forward"):
            assert date[test].min() - date[train].max() > GAP
        if name.startswith("buffered"):
            assert train == np.flatnonzero(distance[test].min(axis=0) > BUFFER_METRES).tolist()
        if name == "forward-buffered":
            assert distance[np.ix_(train, test)].min() > BUFFER_METRES
        if name.startswith("purged") or name == "period":
            last = date if name == "period" else end
            apart = np.maximum(date[:, None] - last[test], date[test] - last[:, None]).min(axis=1)
            assert train == np.flatnonzero(apart > GAP).tolist()
        if getattr(cv, "timestamps", None):
            assert np.isin(date, date[test]).sum() == len(test)
    assert folds.to_frame()["fold"].fillna(-1).tolist() == first_tested.tolist()
    if not name.startswith("forward"):
        times_tested = np.bincount(
            np.concatenate([test for _, test in splits]), minlength=len(rows)
        )
        assert times_tested.min() == times_tested.max() > 0
