"""What a file must not give away."""

import struct

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import spatialcv as scv
from tests.designs import designs, panel
from tests.helpers import frame, square

ROWS = panel(n_sites=20)
TABLES = ["gpkg", "geojson", "parquet", "csv"]


def saved(folds, path, **options):
    path.unlink(missing_ok=True)
    folds.to_file(path, **options)
    return path.read_bytes()


@pytest.mark.parametrize("suffix", TABLES)
@pytest.mark.parametrize("name", ["buffered", "group", "purged", "kfold", "forward-buffered"])
def test_other_columns_leave_no_trace(name, suffix, tmp_path):
    def file(ill):
        rows = ROWS.assign(hiv=np.isin(np.arange(len(ROWS)), ill).astype(int))
        result = scv.evaluate(Ridge(), rows, "hiv", features=["value"], cv=designs(rows)[name])
        return saved(result.folds, tmp_path / f"a.{suffix}", columns=["region"])

    assert file([3, 50, 90, 140]) == file([4, 7, 8])


def test_labels_and_finer_levels_leave_no_trace(tmp_path):
    def file(cv, rows):
        return saved(cv.make_folds(rows), tmp_path / "a.geojson")

    blocks = scv.SpatialBlockCV(groups="site")
    assert file(blocks, ROWS) == file(blocks, ROWS.assign(site=ROWS["site"].str[::-1]))
    regions = scv.HierarchicalGroupKFold(3, "region", hierarchy=["region", "site"])
    assert file(regions, ROWS) == file(regions, ROWS.assign(site=ROWS["label"]))


def test_values_given_to_a_splitter_are_not_among_its_parameters(tmp_path):
    class Foreign:
        def split(self, X, y):
            return [([0, 1], [2, 3])]

        def __repr__(self):
            return "Foreign(names=['Annabel'])"

    rows, names = frame(square(4), a=range(4)), ["Annabel", "Bo", "Cy", "Di"]
    own = scv.GroupKFold(2, groups=names).make_folds(rows)
    foreign = scv.evaluate(Ridge(), rows, [3, 1, 4, 1], cv=Foreign()).folds
    assert all(b"Annabel" not in saved(f, tmp_path / "a.geojson") for f in (own, foreign))


@pytest.mark.parametrize(
    ("suffix", "crossed"),
    [(s, c) for s in [*TABLES, "html", "png"] for c in (False, True) if c or s != "geojson"],
)
def test_without_rows_nothing_depends_on_the_times_but_their_order(suffix, crossed, tmp_path):
    cv = scv.ExpandingWindowCV(10, 40 if crossed else 1, 40 if crossed else 1, timestamps="when")
    if crossed:
        cv = scv.SpaceTimeCV(scv.SpatialBlockCV(2), cv)

    def file(seed):
        seconds = np.sort(np.random.default_rng(seed).choice(10**9, 300, replace=False))
        rows = frame(square(300), when=pd.to_datetime(seconds, unit="s"))
        data = saved(cv.make_folds(rows), tmp_path / f"a.{suffix}", rows=False)
        assert not any(struct.pack("<d", x) in data for x in rows.geometry.x)
        return data

    assert file(1) == file(2)
