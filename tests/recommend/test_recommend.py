import numpy as np
import pytest

import spatialcv as scv
from spatialcv.datasets import simulate_landscape
from tests.designs import panel
from tests.helpers import as_lists, square

ROWS = panel()
X, XY = ROWS[["value"]].to_numpy(), ROWS.get_coordinates().to_numpy()
SITE, DATE = ROWS["site"].to_numpy(), ROWS["date"].to_numpy()
AREA = square(300) * 1000 + [400_000, 5_000_000]


@pytest.mark.parametrize("target", ["label", "value"])
@pytest.mark.parametrize(
    ("given", "kind"),
    [
        ({}, scv.KFold),
        ({"groups": SITE}, scv.GroupKFold),
        ({"timestamps": DATE}, scv.TimeSeriesSplit),
        (
            {"groups": ROWS["episode"].to_numpy(), "timestamps": DATE},
            scv.PurgedGroupTimeSeriesSplit,
        ),
        ({"groups": SITE, "timestamps": DATE}, scv.SpaceTimeCV),
        ({"coordinates": XY}, scv.BufferedSpatialCV),
        (
            {"coordinates": XY, "crs": 32633, "groups": ROWS["region"].to_numpy()},
            scv.BufferedSpatialCV,
        ),
        ({"coordinates": XY, "prediction_area": AREA}, scv.KNNDM),
        ({"coordinates": XY, "timestamps": DATE, "groups": SITE}, scv.SpaceTimeCV),
        ({"coordinates": XY, "timestamps": DATE, "prediction_area": AREA}, scv.SpaceTimeCV),
    ],
)
def test_every_dependence_is_kept_and_the_code_runs(given, kind, target):
    y = ROWS[target].to_numpy()
    advice = scv.recommend_cv(X, y, **given)
    assert isinstance(advice.splitter, kind)
    splits = as_lists(advice.splitter.split(X, y))
    for train, test in splits:
        if "groups" in given:
            assert not set(given["groups"][train]) & set(given["groups"][test])
        if "timestamps" in given:
            assert DATE[train].max() < DATE[test].min()
        if "coordinates" in given:
            assert not set(SITE[train]) & set(SITE[test])
    namespace = {"X": X, "y": y, **given}
    exec(advice.code, namespace)
    assert as_lists(namespace["folds"]) == splits


def test_fewer_folds_rather_than_a_leak():
    advice = scv.recommend_cv(X, groups=np.arange(len(X)) % 3)
    assert advice.splitter.n_splits == 3 and "only 3 folds" in advice.warnings[0]
    with pytest.raises(ValueError, match="No design"):
        scv.recommend_cv(X, groups=np.zeros(len(X)))


def test_the_buffer_follows_the_range():
    plots, _ = simulate_landscape(500, range_km=8, sampling="random")
    buffer = scv.recommend_cv(plots, "f0").splitter.make_folds(plots).summary()["buffer_size"][0]
    assert buffer == pytest.approx(scv.estimate_range(plots, "f0").range, rel=0.05)


@pytest.mark.parametrize("sampling", ["random", "weak", "strong"])
def test_the_recommended_folds_match_the_prediction_area(sampling):
    plots, cells = simulate_landscape(sampling=sampling)
    cv = scv.recommend_cv(plots, "outcome", prediction_area=cells).splitter
    assert scv.distance_report(cv, plots, prediction_area=cells).verdict == "matched"
