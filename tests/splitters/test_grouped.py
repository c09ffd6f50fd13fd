import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection

import spatialcv as scv
from tests.helpers import as_lists


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "random_state": 4}])
@pytest.mark.parametrize("name", ["KFold", "StratifiedKFold"])
def test_row_splitters_equal_scikit_learn(name, options):
    y = np.random.default_rng(0).choice(["ill", "well", "unsure"], 53)
    ours = getattr(scv, f"{name}Medical")(4, **options).split(y, y)
    assert as_lists(ours) == as_lists(getattr(model_selection, name)(4, **options).split(y, y))


def test_as_many_groups_as_folds():
    groups = np.repeat(list("abcde"), [50, 1, 1, 2, 3])
    assert sorted(
        len(test) for _, test in scv.GroupKFoldMedical(5).split(groups, groups=groups)
    ) == [1, 1, 2, 3, 50]
    with pytest.raises(ValueError, match="5 folds from 3 groups: lower n_splits to 3"):
        scv.GroupKFold(5).split(groups[:52], groups=groups[:52])
    with pytest.raises(ValueError, match="needs groups"):
        scv.GroupKFold(5).split(groups)


def test_the_order_of_the_rows_does_not_change_a_groups_fold():
    groups = np.random.default_rng(0).integers(30, size=200).astype(str)
    forward, backward = (
        scv.GroupKFold().make_folds(g, groups=g).to_frame()["fold"] for g in (groups, groups[::-1])
    )
    assert forward.tolist() == backward.tolist()[::-1]


def test_leave_one_group_out_equals_scikit_learn():
    groups = pd.Series(list("cabbacd"), dtype="category")
    theirs = model_selection.LeaveOneGroupOut().split(groups, groups=groups)
    assert as_lists(scv.LeaveOneGroupOut().split(groups, groups=groups)) == as_lists(theirs)


def per_fold(cv, y, groups, counted):
    return [len(set(groups[test]) & set(counted)) for _, test in cv.split(y, y, groups)]


def test_stratifying_on_a_label_per_group():
    groups = np.arange(40).repeat(5)
    y = (groups < 8) & (np.arange(200) % 5 <= groups % 5)
    assert per_fold(scv.StratifiedGroupKFold(4, aggregate="max"), y, groups, range(8)) == [2] * 4
    assert (
        per_fold(scv.StratifiedGroupKFold(4, aggregate="mean"), groups**2.0, groups, range(32, 40))
        == [2] * 4
    )


@pytest.mark.parametrize("aggregate", [None, "max"])
def test_a_multi_label_target_spreads_its_rarest_label(aggregate):
    groups = np.arange(40).repeat(5)
    y = np.column_stack([groups % 2, groups < 4, groups < 30])
    assert (
        per_fold(scv.StratifiedGroupKFold(4, aggregate=aggregate), y, groups, range(4)) == [1] * 4
    )


@pytest.mark.parametrize("container", [dict, pd.DataFrame])
def test_patients_of_different_hospitals_are_different(container):
    levels = container({"hospital": list("AAAABBBB"), "patient": [1, 1, 2, 2] * 2})
    by_patient = scv.HierarchicalGroupKFold(4, "patient").split(np.zeros(8), hierarchy=levels)
    assert sorted(test.tolist() for _, test in by_patient) == [[0, 1], [2, 3], [4, 5], [6, 7]]
    by_hospital = scv.HierarchicalGroupKFold(2).split(np.zeros(8), hierarchy=levels)
    assert sorted(test.tolist() for _, test in by_hospital) == [[0, 1, 2, 3], [4, 5, 6, 7]]
    with pytest.raises(ValueError, match="'hospital', 'patient'"):
        scv.HierarchicalGroupKFold(2, "ward").split(np.zeros(8), hierarchy=levels)


class Tensor:
    """Like a CPU torch tensor: it converts to an array, and its size is a method."""

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __len__(self):
        return len(self.values)

    def size(self):
        return self.shape


@pytest.mark.parametrize(
    "wrap", [np.asarray, Tensor, lambda pairs: pairs[:, None].astype(str), pd.DataFrame]
)
def test_rows_in_several_groups(wrap):
    pairs = np.array([(a, b) for a in range(9) for b in range(9) if a != b])
    cv = scv.LeaveGroupsOut(3, n_repeats=2, random_state=np.random.default_rng(1))
    folds = cv.make_folds(Tensor(pairs), groups=wrap(pairs))
    for train, test in folds:
        held_out = np.isin(pairs, pairs[test])
        np.testing.assert_array_equal(test, np.flatnonzero(held_out.all(axis=1)))
        np.testing.assert_array_equal(train, np.flatnonzero(~held_out.any(axis=1)))
    assert folds.summary()["n_excluded"].tolist() == [36] * 6
    assert as_lists(folds)[:3] != as_lists(folds)[3:]
    with pytest.raises(ValueError, match="LeaveGroupsOut"):
        scv.GroupKFold(3).split(pairs, groups=pairs)
