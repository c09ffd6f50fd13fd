import gzip
import json
from pathlib import Path

import pytest
from sklearn import model_selection
from sklearn.linear_model import Ridge

import spatialcv as scv
from spatialcv.saving import record
from tests.designs import designs, panel
from tests.helpers import as_lists

ROWS = panel(n_sites=20)
SAVED = Path(__file__).parent / "version1"


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "parquet", "csv"])
@pytest.mark.parametrize("name", designs(ROWS))
def test_round_trip(name, suffix, tmp_path):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    folds, path = designs(ROWS)[name].make_folds(ROWS, "label"), tmp_path / f"a.{suffix}"
    folds.to_file(path)
    if suffix == "csv" and len(folds) > 100:
        with pytest.raises(ValueError, match=r"\.gpkg"):
            scv.read_folds(path)
        return
    again = scv.read_folds(path)
    assert as_lists(again.split(ROWS)) == as_lists(folds)
    if suffix != "csv":
        assert again.summary().equals(folds.summary())
        assert (again.method, again.parameters.keys()) == (folds.method, folds.parameters.keys())
        with pytest.raises(ValueError, match="reordered"):
            again.split(ROWS[::-1])


def test_other_packages_splits_and_polygons(counties, tmp_path):
    cv = model_selection.ShuffleSplit(3, random_state=0)
    folds = scv.evaluate(Ridge(), counties, "SID74", features=["BIR74"], cv=cv).folds
    folds.to_file(tmp_path / "a.gpkg")
    assert as_lists(scv.read_folds(tmp_path / "a.gpkg").split(counties.to_crs(32617))) == as_lists(
        cv.split(counties)
    )


def test_unused_metadata_is_not_saved(tmp_path):
    known = {"groups": "site", "timestamps": "date", "features": ["value"]}
    scv.evaluate(Ridge(), ROWS, "label", cv=scv.KFold(), **known).folds.to_file(tmp_path / "a.gpkg")
    samples = scv.read_folds(tmp_path / "a.gpkg").samples
    assert samples.y is samples.groups is samples.timestamps is None


def test_a_version_1_geopackage_opens():
    folds, rows = (
        scv.read_folds(SAVED / "buffered.gpkg"),
        scv.read_samples(SAVED / "buffered.gpkg", layer="rows"),
    )
    assert folds.parameters["buffer_size"] == "4000 m"
    assert folds.assign(rows)["block"].tolist() == rows["block"].tolist()
    for fold, (train, test) in enumerate(folds.split(rows)):
        assert train.tolist() == rows["row"][rows[f"role_{fold}"] == "train"].tolist()
        assert test.tolist() == rows["row"][rows[f"role_{fold}"] == "test"].tolist()


def test_version_1_records_of_every_type_open():
    saved = json.loads(gzip.decompress((SAVED / "records.json.gz").read_bytes()))
    for name, entry in saved.items():
        content = record.read_record(entry["record"], name)
        if "splits" in entry:
            assert [list(split) for split in as_lists(content)] == entry["splits"]
        if "blocks" in entry:
            assert content.assign(entry["points"])["block"].tolist() == entry["blocks"]
    records = "".join(entry["record"] for entry in saved.values())
    assert [name for name in record._TYPES if f'"type": "{name}"' not in records] == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('"format_version": 1', '"format_version": 99'), "Upgrade spatialcv"),
        (('"type": "Buffer"', '"type": "os.system"'), "damaged"),
        (('"spatialcv":', '"other":'), "no saved folds"),
    ],
)
def test_foreign_records_are_refused(change, message, tmp_path):
    path = tmp_path / "a.geojson"
    designs(ROWS)["buffered"].make_folds(ROWS).to_file(path)
    path.write_text(path.read_text("utf-8").replace(*change), "utf-8")
    with pytest.raises(ValueError, match=message):
        scv.read_folds(path)


def test_reopened_folds_keep_the_group_column_from_the_model(tmp_path):
    rows = ROWS[["value", "label", "region", "geometry"]]
    scv.GroupKFold(3).make_folds(rows, groups="region").to_file(tmp_path / "a.gpkg")
    assert scv.evaluate(
        Ridge(), rows, "label", cv=scv.read_folds(tmp_path / "a.gpkg")
    ).features == ["value"]
