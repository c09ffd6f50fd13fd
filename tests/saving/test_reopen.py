from dataclasses import dataclass, replace

import geopandas
import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.linear_model import Ridge

import spatialcv as scv
from spatialcv.folds import exclusions
from spatialcv.folds.plan import Exclusion
from spatialcv.saving import kinds
from tests.designs import designs, panel
from tests.helpers import as_lists, frame, square

ROWS = panel(n_sites=20)


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "parquet", "csv"])
@pytest.mark.parametrize("name", designs(ROWS))
def test_round_trip(name, suffix, tmp_path):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    folds, path = designs(ROWS)[name].make_folds(ROWS, "label"), tmp_path / f"a.{suffix}"
    folds.to_file(path)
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


def test_reopened_folds_keep_the_group_column_from_the_model(tmp_path):
    rows = ROWS[["value", "label", "region", "geometry"]]
    scv.GroupKFold(3).make_folds(rows, groups="region").to_file(tmp_path / "a.gpkg")
    assert scv.evaluate(
        Ridge(), rows, "label", cv=scv.read_folds(tmp_path / "a.gpkg")
    ).features == ["value"]


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "parquet", "csv"])
@pytest.mark.parametrize("kind", [int, str, "float32", "datetime64[s]"])
def test_exported_columns_show_a_reordering(suffix, kind, tmp_path):
    label = pd.Series(np.arange(50) + (0.1 if kind == "float32" else 36_007_000)).astype(kind)
    rows, path = frame(square(50), label=label, note="a\r b"), tmp_path / f"a.{suffix}"
    scv.KFold().make_folds(rows).to_file(path, columns=["label", "note"])
    scv.read_folds(path).split(rows[["label"]])
    with pytest.raises(ValueError, match="reordered"):
        scv.read_folds(path).split(rows[["label"]][::-1])


def test_a_sorted_table_of_rows_is_the_same_and_an_edited_one_is_not(meuse, tmp_path):
    path = tmp_path / "a.gpkg"
    scv.SpatialBlockCV().make_folds(meuse).to_file(path, columns=["elev"])
    rows = geopandas.read_file(path, layer="rows").sort_values("fold")
    rows.to_file(path, layer="rows", index=False)
    scv.read_folds(path).split(meuse[["elev"]])
    with pytest.raises(ValueError, match="reordered"):
        scv.read_folds(path).split(rows[["elev"]])
    rows.assign(tested_in="0").to_file(path, layer="rows", index=False)
    with pytest.raises(ValueError, match="tested_in no longer shows"):
        scv.read_folds(path)


def test_saved_exclusions_stand_whatever_is_measured_later(tmp_path, monkeypatch):
    saved = {}
    for name in ("buffered", "buffered-loo", "nndm", "forward-buffered"):
        folds = designs(ROWS)[name].make_folds(ROWS)
        folds.to_file(tmp_path / f"{name}.gpkg")
        saved[name] = as_lists(folds)
    for search in ("bits_within", "around", "separations"):
        monkeypatch.delattr(exclusions, search)
    assert {name: as_lists(scv.read_folds(tmp_path / f"{name}.gpkg")) for name in saved} == saved


def test_folds_from_a_csv_can_be_saved_again(tmp_path):
    folds = designs(ROWS)["buffered"].make_folds(ROWS)
    folds.to_file(tmp_path / "a.csv")
    scv.read_folds(tmp_path / "a.csv").to_file(tmp_path / "a.gpkg")
    assert as_lists(scv.read_folds(tmp_path / "a.gpkg")) == as_lists(folds)


@dataclass(frozen=True, eq=False)
class Downwind(Exclusion):
    east: float
    cure = "move the line"

    def drops(self, samples, tests, fold, test):
        return samples.coordinates.x > self.east


def test_an_extension_adds_a_kind(tmp_path, monkeypatch):
    folds = scv.SpatialBlockCV(3).make_folds(ROWS)
    folds = replace(folds, plan=replace(folds.plan, exclusions=(Downwind(460_000),)))
    with pytest.raises(ValueError, match="register_kind"):
        folds.to_file(tmp_path / "a.gpkg")
    with monkeypatch.context() as patch:
        for register in ("_READERS", "_WRITERS"):
            patch.setattr(kinds, register, getattr(kinds, register).copy())
        kinds.register_kind(
            "test.downwind", Downwind, lambda d: {"x": d.east}, lambda f: Downwind(f.number("x"))
        )
        folds.to_file(tmp_path / "a.gpkg")
        assert as_lists(scv.read_folds(tmp_path / "a.gpkg")) == as_lists(folds)
        with pytest.raises(ValueError, match="belongs to Buffer"):
            kinds.register_kind("buffer", Downwind, vars, Downwind)
    with pytest.raises(ValueError, match=r"'test\.downwind'.*Import the package"):
        scv.read_folds(tmp_path / "a.gpkg")
