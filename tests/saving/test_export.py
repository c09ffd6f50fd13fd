import json
import shutil
import struct
import subprocess
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pyproj
import pytest
import shapely

import spatialcv as scv
from spatialcv.saving import geopackage
from tests.helpers import as_lists, frame, globe, square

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
    found = pyogrio.read_dataframe(path, "layer_styles")
    assert found["f_table_name"].tolist() == ["blocks", "buffers", "rows"]
    assert found["useAsDefault"].all() and found["update_time"].notna().all()
    renderer = ElementTree.fromstring(found["styleQML"][0]).find("renderer-v2")
    assert (renderer.get("attr"), [c.get("value") for c in renderer.iter("category")]) == (
        "fold",
        ["0", "1", "2", ""],
    )

    meuse.to_file(tmp_path / "mine.gpkg", layer="Blocks")
    with pytest.raises(ValueError, match="'Blocks' of your own"):
        folds.to_file(tmp_path / "mine.gpkg")


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="GDAL's ogrinfo is not installed")
def test_gdal_accepts_the_files(tracts, tmp_path):
    days = pd.date_range("2021-03-01 12:00", periods=len(tracts))
    times = {"naive": days, "zoned": days.tz_localize("Europe/Berlin")}
    folds = scv.BufferedSpatialCV(buffer_size="2 km").make_folds(tracts.assign(**times))
    for name in ("a.geojson", "a.gpkg", "a.gpkg"):
        folds.to_file(tmp_path / name, columns=times)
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


def test_measures_and_empty_parts_are_written(path):
    shapes = [f"LINESTRING M ({i} 0 7, {i} 1 8)" for i in range(0, 900, 100)]
    shapes[3:5] = ["LINEARRING (300 0, 301 0, 301 1, 300 0)", "LINESTRING Z (400 0 1, 400 1 1)"]
    shapes += ["MULTIPOINT (EMPTY, (1 2))", "GEOMETRYCOLLECTION (MULTIPOINT (EMPTY, (805 2)))"]
    rows = geopandas.GeoDataFrame(geometry=shapely.from_wkt(shapes), crs=32633)
    folds = scv.BufferedSpatialCV(3, buffer_size="10 m").make_folds(rows)
    folds.to_file(path)
    assert len(read_rows(path)) == 11
    for train, _ in scv.read_folds(path).split(rows):
        assert (0 in train, 8 in train) == (9 in train, 10 in train)


@pytest.mark.parametrize(
    ("crs", "block_size"), [("ESRI:54009", None), ("ESRI:54009", "4e6 units"), ("ESRI:54052", None)]
)
@pytest.mark.parametrize("shape", ["grid", "hexagon"])
def test_a_world_map_to_geojson(tmp_path, crs, block_size, shape):
    rows = frame(globe(300), 4326).to_crs(crs)
    folds = scv.SpatialBlockCV(block_size=block_size, block_shape=shape).make_folds(rows)
    folds.to_file(tmp_path / "a.geojson")
    saved = geopandas.read_file(tmp_path / "a.geojson")
    blocks, points = (saved[saved["layer"] == name] for name in ("blocks", "rows"))
    own = blocks.set_index("block").geometry[points["block"]].to_numpy()
    assert (shapely.distance(own, points.geometry.to_numpy()) < 0.5).all()


def test_a_rotated_pole_keeps_its_crs(tmp_path):
    crs = pyproj.CRS("+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=39 +lon_0=18 +ellps=WGS84")
    scv.SpatialBlockCV().make_folds(frame(square(side=5), crs)).to_file(tmp_path / "a.gpkg")
    np.testing.assert_allclose(
        read_rows(tmp_path / "a.gpkg").to_crs(4326).get_coordinates(),
        frame(square(side=5), crs).to_crs(4326).get_coordinates(),
    )


@pytest.mark.parametrize("name", ["yes!/a", "plain/a!b", "a;b/c;d", "50% #1?/a"])
def test_marks_in_a_path_are_part_of_it(folds, path, name):
    target = path.parent / f"{name}{path.suffix}"
    target.parent.mkdir()
    for _ in range(2):
        folds.to_file(target)
    assert list(target.parent.iterdir()) == [target]
    assert as_lists(scv.read_folds(target)) == as_lists(folds)
    layer = {".gpkg": "rows"}.get(path.suffix)
    assert scv.read_samples(target, layer=layer)["row"].max() == 154


def test_a_geopackage_is_the_same_without_pyarrow(folds, meuse, tmp_path, monkeypatch):
    folds.to_file(tmp_path / "a.gpkg", columns=["om", "landuse"])
    monkeypatch.setattr(geopackage, "find_spec", lambda name: None)
    folds.to_file(tmp_path / "b.gpkg", columns=["om", "landuse"])
    pd.testing.assert_frame_equal(read_rows(tmp_path / "a.gpkg"), read_rows(tmp_path / "b.gpkg"))
