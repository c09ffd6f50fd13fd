import numpy as np
import pandas as pd
import pytest

import spatialcv as scv
from spatialcv.datasets import simulate_landscape
from tests.helpers import frame, geodesics, reference_cases, square

XY = square(400)


@reference_cases("variogram")
def test_equal_to_gstat(case):
    points, settings = case["points"], case.info["parameters"]
    edges = np.arange(0, settings["cutoff"] + 1, settings["width"])
    for model, name in (("spherical", "Sph"), ("exponential", "Exp")):
        estimate = scv.estimate_range(
            points, "value", coordinates=("x", "y"), bins=edges, model=model
        )
        pd.testing.assert_frame_equal(
            estimate.empirical, case["expected_empirical"], check_dtype=False, rtol=1e-10
        )
        theirs = case.info["results"]["gstat_fits"][name]
        practical = theirs["range_parameter" if name == "Sph" else "distance_at_95pct_psill"]
        assert estimate.fitted_range == pytest.approx(practical, rel=0.02)
    if truth := case.info["truth"]:
        found = scv.estimate_range(points, "value", coordinates=("x", "y")).range
        assert found == pytest.approx(truth["practical_range"], rel=0.25)


@pytest.mark.parametrize(
    "y",
    [XY[:, 0], XY @ [1, 2] + 5 * np.random.default_rng(5).normal(size=400), (XY**2).sum(axis=1)],
)
def test_a_trend_has_no_range(y):
    estimate = scv.estimate_range(XY, y, coordinates=XY)
    assert not estimate.identified and np.isnan(estimate.range)
    with pytest.raises(ValueError, match="without a sill"):
        scv.SpatialBlockCV(block_size="auto").split(XY, y, coordinates=XY)


def test_noise_has_no_range():
    noise = np.random.default_rng(0).normal(size=(30, 400))
    assert sum(scv.estimate_range(XY, y, coordinates=XY).identified for y in noise) <= 1
    assert not scv.estimate_range(XY, np.ones(400), coordinates=XY).identified


def test_repeated_stations_are_averaged(meuse):
    y = np.log(meuse["zinc"].to_numpy())
    thrice = scv.estimate_range(pd.concat([meuse] * 3), np.r_[y - 1, y, y + 1])
    assert thrice.range == pytest.approx(scv.estimate_range(meuse, y).range)


def test_metres_on_longitude_and_latitude():
    lonlat, y = XY[:80] / 10 + [175, 50], np.sin(XY[:80, 0] / 9)
    table = scv.estimate_range(frame(lonlat, 4326), y, bins=4, cutoff="400 km").empirical
    i, j = np.nonzero(np.triu(geodesics(lonlat) <= 100_000, 1))
    assert (table["n_pairs"][0], table["gamma"][0]) == (
        len(i),
        pytest.approx(np.mean((y[i] - y[j]) ** 2) / 2),
    )


def test_sampled_pairs_find_the_range():
    cells = simulate_landscape(range_km=10)[1]
    assert scv.estimate_range(cells, "f0").range == pytest.approx(10_000, rel=0.25)


def test_auto_sizes_show_in_the_summary(meuse):
    y = np.log(meuse["zinc"])
    folds = scv.BufferedSpatialCV(10, block_size="auto", buffer_size="auto").make_folds(meuse, y)
    assert (
        folds.summary().loc[0, ["block_size", "buffer_size"]].tolist()
        == [scv.estimate_range(meuse, y).range] * 2
    )
    assert "auto" in folds.description
