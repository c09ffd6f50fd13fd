import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

import spatialcv as scv
from spatialcv.datasets import simulate_landscape
from tests.helpers import square


@pytest.mark.parametrize("cv", [scv.BufferedSpatialCV(buffer_size=5), scv.BufferedLeaveOneOut(5)])
def test_distances_equal_brute_force(cv):
    xy, area = square(), square(300, 1)
    report = scv.distance_report(cv, xy, coordinates=xy, prediction_area=area)
    tested = np.concatenate(
        [cdist(xy[b], xy[a]).min(axis=1) for a, b in cv.split(xy, coordinates=xy)]
    )
    np.testing.assert_allclose(report.test_to_training, tested)
    assert report.wasserstein == pytest.approx(
        wasserstein_distance(tested, cdist(area, xy).min(axis=1))
    )


@pytest.mark.parametrize(
    ("sampling", "cv", "verdict"),
    [
        ("strong", scv.KFold(shuffle=True), "optimistic"),
        ("random", scv.KFold(shuffle=True), "matched"),
        ("random", scv.SpatialBlockCV(), "pessimistic"),
    ],
)
def test_verdicts(sampling, cv, verdict):
    plots, cells = simulate_landscape(sampling=sampling)
    assert scv.distance_report(cv, plots, prediction_area=cells).verdict == verdict
