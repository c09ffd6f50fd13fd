import json
import shutil
import sqlite3
import struct
import subprocess
from contextlib import closing
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest

import spatialcv as scv
from spatialcv.saving import geopackage
from tests.helpers import frame, square

NASTY = ['it\'s "quoted"', "`x`", "</script>", "{{ 7*7 }}", "$x$", "=1+1"]
CUSTOM = "+proj=laea +lat_0=52 +lon_0=11 +ellps=GRS80"


@pytest.fixture
def folds(meuse):
    return scv.BufferedSpatialCV(3, buffer_size="150 m").make_folds(meuse)


def layers(path):
    return set(pyogrio.list_layers(path)[:, 0])


def read_rows(path):
    if path.suffix == ".csv":
        return pd.read_csv(path)
    if path.suffix == ".parquet":
        return geopandas.read_parquet(path)
    if path.suffix == ".gpkg":
        return geopandas.read_file(path, layer="rows")
    features = json.loads(path.read_text("utf-8"))["features"]
    return geopandas.GeoDataFrame.from_features(features).query("layer == 'rows'")


@pytest.fixture(params=["gpkg", "geojson", "parquet", "csv"])
def path(request, tmp_path):
    if request.param == "parquet":
        pytest.importorskip("pyarrow")
    return tmp_path / f"folds.{request.param}"


def test_the_file_agrees_with_the_indices(folds, path):
    folds.to_file(path)
    rows = read_rows(path)
    assert "zinc" not in rows
    for fold, (train, test) in enumerate(folds):
        assert rows["row"][rows[f"role_{fold}"] == "train"].tolist() == train.tolist()
        assert rows["row"][rows["fold"] == fold].tolist() == test.tolist()


def test_awkward_columns_survive(path):
    mine = {
        "fid": [7] * 6,
        "fold": list("abcdef"),
        "Fold": range(6),
        "geom": 1.5,
        NASTY[2]: NASTY,
        "when": pd.date_range("2021-01-01 12:00", periods=6),
        "wait": pd.Timedelta(hours=36),
    }
    folds = scv.SpatialBlockCV(2).make_folds(frame(square(6), **mine))
    folds.to_file(path, columns=mine)
    rows = read_rows(path)
    assert rows["fold"].tolist() == folds.to_frame()["fold"].tolist()
    assert rows[["fid", "fold_input", "Fold_input_input", "geom"]].iloc[5].tolist() == [
        7,
        "f",
        5,
        1.5,
    ]
    assert rows[NASTY[2]].tolist() == [*NASTY[:5], "'=1+1" if path.suffix == ".csv" else "=1+1"]
    assert pd.Timestamp(rows["when"].iloc[0]) == mine["when"][0]
    assert pd.Timedelta(rows["wait"].iloc[0]) == mine["wait"]


def test_geojson_is_in_degrees(tmp_path):
    rows = frame(square() * 1000, CUSTOM)
    scv.SpatialBlockCV().make_folds(rows).to_file(tmp_path / "a.geojson")
    np.testing.assert_allclose(
        read_rows(tmp_path / "a.geojson").get_coordinates(),
        rows.to_crs(4326).get_coordinates(),
        atol=1e-8,
    )
    with pytest.raises(ValueError, match="crs="):
        scv.SpatialBlockCV().make_folds(frame(square(), None)).to_file(tmp_path / "b.geojson")


def test_without_rows_no_position_is_written(path):
    xy = square() / 10 + [5, 45]
    folds = scv.BufferedSpatialCV(3, buffer_size="20 km").make_folds(frame(xy, 4326))
    folds.to_file(path)
    folds.to_file(path, rows=False)
    data = path.read_bytes()
    assert not any(
        struct.pack("<d", x) in data or f"{x:.9f}"[:8].encode() in data for x in xy[:, 0]
    )
    if path.suffix == ".gpkg":
        assert layers(path) == {"blocks", "spatialcv", "layer_styles"}
    if path.suffix != ".csv":
        plan = scv.read_folds(path)
        assert len(plan.reference.x) == len(plan.partitions.repeats[0].unit) == 0
        assert plan.assign(xy).equals(folds.assign(xy))
        with pytest.raises(ValueError, match="rows=False"):
            list(plan)


def test_blocks_drawn_around_rows_cannot_hide_them(tmp_path):
    xy = square(8)
    folds = scv.SpatialBlockCV(2, block_shape="kmeans").make_folds(xy, coordinates=xy)
    with pytest.raises(ValueError, match="cannot hide"):
        folds.to_file(tmp_path / "a.gpkg", rows=False)


def test_other_layers_are_kept(folds, meuse, tmp_path):
    path = tmp_path / "project.gpkg"
    meuse.to_file(path, layer="wells")
    folds.to_file(path)
    folds.to_file(path)
    assert layers(path) == {"wells", "blocks", "buffers", "rows", "spatialcv", "layer_styles"}
    assert geopandas.read_file(path, layer="wells").equals(meuse)
    styles = pyogrio.read_dataframe(path, "layer_styles")
    assert styles["f_table_name"].tolist() == ["blocks", "buffers", "rows"]
    assert styles["useAsDefault"].all() and styles["update_time"].notna().all()
    renderer = ElementTree.fromstring(styles["styleQML"][0]).find("renderer-v2")
    assert (renderer.get("attr"), [c.get("value") for c in renderer.iter("category")]) == (
        "fold",
        ["0", "1", "2", ""],
    )

    meuse.to_file(tmp_path / "mine.gpkg", layer="Blocks")
    with pytest.raises(ValueError, match="'Blocks' of your own"):
        folds.to_file(tmp_path / "mine.gpkg")


def test_a_geopackage_open_elsewhere_is_left_alone(folds, tmp_path):
    folds.to_file(tmp_path / "a.gpkg")
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as other:
        other.execute("PRAGMA journal_mode=WAL")
        other.execute("SELECT * FROM gpkg_contents").fetchall()
        with pytest.raises(ValueError, match="open in another program"):
            folds.to_file(tmp_path / "a.gpkg")


def test_an_interrupted_write_leaves_the_earlier_file(folds, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    path = tmp_path / "a.gpkg"
    folds.to_file(path)
    before = path.read_bytes()
    monkeypatch.setattr(geopackage, "_style_row", interrupt)
    with pytest.raises(KeyboardInterrupt):
        folds.to_file(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="GDAL's ogrinfo is not installed")
def test_gdal_accepts_the_files(tracts, tmp_path):
    folds = scv.BufferedSpatialCV(buffer_size="2 km").make_folds(tracts)
    for name in ("a.geojson", "a.gpkg", "a.gpkg"):
        folds.to_file(tmp_path / name)
        info = subprocess.run(
            ["ogrinfo", "-so", "-al", tmp_path / name], capture_output=True, text=True, check=True
        )
        assert not info.stderr and "fold: Integer" in info.stdout
    validator = ["/usr/bin/python3", "-m", "osgeo_utils.samples.validate_gpkg"]
    if subprocess.run([*validator[:1], "-c", "import osgeo_utils"], capture_output=True).returncode:
        pytest.skip("GDAL's GeoPackage validator (Debian's python3-gdal) is not installed")
    checked = subprocess.run([*validator, tmp_path / "a.gpkg"], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.shp", {}, "Use one of"),
        ("a.png", {"columns": ["zinc"]}, "no place for columns"),
        ("a.csv", {"columns": ["gold"]}, "'gold'"),
        ("a.gpkg", {"columns": ["zinc"], "rows": False}, "rows=False"),
        ("absent/a.csv", {}, "does not exist"),
    ],
)
def test_errors(folds, tmp_path, name, options, message):
    with pytest.raises((ValueError, OSError), match=message):
        folds.to_file(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_unusual_numeric_types(path):
    mine = {
        "half": np.float16(1.5),
        "huge": np.uint64(2**63 + 1),
        "rare": pd.arrays.SparseArray([0, 0, 0, 4]),
    }
    scv.KFold(2).make_folds(frame(square(4), **mine)).to_file(path, columns=mine)
    half, huge, rare = (read_rows(path)[name].iloc[-1] for name in mine)
    assert (half, int(huge), rare) == (1.5, 2**63 + 1, 4)
