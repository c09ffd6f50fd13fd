import numpy as np
import pytest
import shapely

import spatialcv as scv
from spatialcv.folds.shapes import buffer_zones
from tests.helpers import frame, square

PLACES = {
    "projected": frame(square(900) * 3000 + [3e5, 5e6]),
    "antimeridian": frame(square(900, side=3) + np.array([178.5, 10]), 4326),
    "pole": frame(square(900) * [3.6, 0.015] + [-180, 88.5], 4326),
}


@pytest.mark.parametrize("most_sites", [5000, 200])
@pytest.mark.parametrize("place", PLACES)
def test_zones_hold_the_excluded_rows_and_few_others(place, most_sites):
    folds = scv.BufferedSpatialCV(3, buffer_size="12 km").make_folds(PLACES[place])
    zones, points = buffer_zones(folds, range(3), most_sites), folds.samples.coordinates.to_series()
    assert zones.is_valid.all()
    for fold, (train, _) in enumerate(folds):
        inside = shapely.intersects(zones.geometry[fold], points.to_numpy())
        assert np.delete(inside, train).mean() > 0.99
        assert inside[train].mean() < (0.01 if most_sites > 900 else 0.15)
