"""Inputs and brute-force answers that share no code with the package."""

import json
import os
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest

ROOT = Path(__file__).parents[1]
DATA = ROOT / "data"
REFERENCE = Path(os.environ.get("SPATIALCV_REFERENCE", ROOT / "tests" / "reference"))
WGS84 = pyproj.Geod(ellps="WGS84")


def square(n=200, seed=0, side=100):
    return np.random.default_rng(seed).uniform(0, side, (n, 2))


def globe(n, seed=0):
    rng = np.random.default_rng(seed)
    return np.column_stack(
        [rng.uniform(-180, 180, n), np.degrees(np.arcsin(rng.uniform(-1, 1, n)))]
    )


def lattice(side=10, spacing=1.0):
    return np.array([(x, y) for x in range(side) for y in range(side)]) * spacing


def frame(xy, crs=32633, **columns):
    return geopandas.GeoDataFrame(
        columns, geometry=geopandas.points_from_xy(*np.transpose(xy)), crs=crs
    )


def geodesics(a, b=None, geod=WGS84):
    b = a if b is None else b
    i, j = (index.ravel() for index in np.indices((len(a), len(b))))
    return geod.inv(a[i, 0], a[i, 1], b[j, 0], b[j, 1])[2].reshape(len(a), len(b))


def as_lists(splits):
    return [(train.tolist(), test.tolist()) for train, test in splits]


def assert_exact_buffer(splits, distances, radius):
    """Training is all the rows, and only those, strictly farther than the radius."""
    for train, test in splits:
        np.testing.assert_array_equal(train, np.flatnonzero(distances[test].min(axis=0) > radius))


class Case:
    def __init__(self, folder):
        self.folder = folder
        self.info = json.loads((folder / "case.json").read_text("utf-8"))

    def __getitem__(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def has(self, name):
        return (self.folder / f"{name}.csv").exists()


def reference_cases(prefix):
    cases = [
        pytest.param(Case(path), id=path.name) for path in sorted(REFERENCE.glob(f"{prefix}_*"))
    ]
    missing = pytest.param(None, marks=pytest.mark.skip(reason="see tests/reference/README.md"))
    return pytest.mark.parametrize("case", cases or [missing])
