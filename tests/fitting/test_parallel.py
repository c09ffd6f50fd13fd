import os
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import spatialcv as scv
from spatialcv.datasets import simulate_landscape

PLOTS = simulate_landscape(2000, sampling="random")[0]
OPTIONS = {
    "cv": scv.BufferedSpatialCV(4, buffer_size="2 km"),
    "param_grid": {"alpha": [1, 1e9, 1e12]},
}


def run(model, rows=PLOTS, **options):
    result = scv.evaluate(model, rows, "outcome", **OPTIONS, **options)
    return result.scores, result.best_params


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found[0], expected[0])
    assert found[1] == expected[1]


@pytest.mark.slow
def test_processes_equal_serial():
    assert_same(run(Ridge(), n_jobs=2), run(Ridge()))


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as workers, distributed.Client(workers):
        yield


@pytest.mark.parametrize("lose_a_worker", [False, True])
@pytest.mark.slow
def test_dask_equals_serial(cluster, tmp_path, lose_a_worker):
    folder = str(tmp_path)

    # Defined here so that it travels by value: the workers cannot import the tests.
    class Witness(Ridge):
        def fit(self, X, y):
            fits = len(os.listdir(folder))
            Path(folder, f"fit-{os.getpid()}-{os.urandom(4).hex()}").touch()
            if lose_a_worker and fits > 12 and not Path(folder, "lost").exists():
                Path(folder, "lost").touch()
                os._exit(1)
            return super().fit(X, y)

        def __setstate__(self, state):
            with open(Path(folder, "deliveries"), "a") as log:
                print(os.getpid(), file=log)
            super().__setstate__(state)

    with joblib.parallel_config(backend="dask"):
        found = run(Witness())
    assert_same(found, run(Ridge()))
    assert (tmp_path / "lost").exists() == lose_a_worker
    workers = {path.name.split("-")[1] for path in tmp_path.glob("fit-*")}
    deliveries = (tmp_path / "deliveries").read_text().split()
    if lose_a_worker:  # while only one is left, joblib works in this process
        workers.discard(str(os.getpid()))
    assert len(workers) >= 2 and str(os.getpid()) not in workers
    assert [deliveries.count(worker) for worker in workers] == [1] * len(workers)
