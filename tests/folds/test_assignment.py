import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn import model_selection

import spatialcv as scv
from tests.helpers import lattice, reference_cases


def imbalance(splits, y):
    counts = np.array([np.bincount(y[test], minlength=y.max() + 1) for _, test in splits])
    return ((counts - counts.mean(axis=0)) ** 2 / counts.mean(axis=0)).sum()


@reference_cases("blocks_balance")
def test_balance_is_at_least_blockcvs_best(case):
    block, y = case["expected_folds"]["block_id"].to_numpy(), case["points"]["occ"].to_numpy()
    xy = np.column_stack([block + 0.5, np.full(len(y), 0.5)])
    cells = [shapely.box(i, 0, i + 1, 1) for i in range(block.max() + 1)]
    splits = scv.SpatialBlockCV(5, blocks=cells, stratify=True).split(xy, y, coordinates=xy)
    assert imbalance(splits, y) <= case.info["results"]["imbalance_best"]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("positives", [(2, 2, 2, 2, 2), (6, 1, 1, 1, 1)])
def test_every_fold_gets_a_rare_positive(seed, positives):
    rng = np.random.default_rng(seed)
    block = np.r_[np.arange(5).repeat(positives), rng.choice(20, 190, p=rng.dirichlet(np.ones(20)))]
    xy, y = lattice(5, 10)[block], np.arange(200) < 10
    cv = scv.SpatialBlockCV(5, block_size=9, stratify=True, random_state=seed)
    assert all(y[test].any() for _, test in cv.split(xy, y, coordinates=xy))


def test_ties_give_the_same_folds_on_every_platform():
    xy = lattice(8)[:40]
    folds = scv.SpatialBlockCV(5, block_size="0.9 units").make_folds(xy, coordinates=xy)
    assert "".join(map(str, folds.to_frame()["fold"])) == "3041013234033424002222334141011302210144"


def test_lumpy_groups_are_no_worse_balanced_than_by_scikit_learn():
    departures = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        count = rng.integers(8, 40)
        groups = np.arange(count).repeat(np.ceil(rng.lognormal(2, 1, count)).astype(int))
        y = (rng.random(len(groups)) < rng.beta(1, 2, count)[groups]).astype(int)
        for package in (scv, model_selection):
            splits = list(package.StratifiedGroupKFold(4).split(y, y, groups))
            shares, sizes = np.transpose(
                [(y[test].mean(), len(test) / len(y)) for _, test in splits]
            )
            departures.append((package.__name__, imbalance(splits, y), shares.std(), sizes.std()))
    means = pd.DataFrame(departures).groupby(0).mean()
    assert (means.loc["spatialcv"] <= means.loc["sklearn.model_selection"]).all()


def test_one_giant_among_many_groups():
    groups = np.r_[np.zeros(3000, int), np.arange(1, 17_001)]
    assert {len(test) for _, test in scv.GroupKFold(5).split(groups, groups=groups)} == {4000}
