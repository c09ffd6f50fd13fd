"""An export loses nothing of the user's."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from shutil import copyfile, which

import geopandas
import pyogrio
import pytest

import spatialcv as scv
from spatialcv.saving import styles
from tests.helpers import DATA


@pytest.fixture
def folds(meuse):
    return scv.BufferedSpatialCV(3, buffer_size="150 m").make_folds(meuse)


@pytest.fixture
def path(folds, tmp_path):
    folds.to_file(tmp_path / "a.gpkg")
    return tmp_path / "a.gpkg"


def run_sql(path, *statements):
    with closing(sqlite3.connect(path)) as database, database:
        for function in ("ST_IsEmpty", "ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY"):
            database.create_function(function, 1, lambda shape: 0)
        return [database.execute(statement).fetchall() for statement in statements][-1]


def assert_refused(folds, path, message, **options):
    before = path.read_bytes()
    with pytest.raises((ValueError, OSError), match=message):
        folds.to_file(path, **options)
    assert path.read_bytes() == before and not list(path.parent.glob(".spatialcv*"))


def test_a_layer_saved_over_an_exports(folds, meuse, path):
    meuse.to_file(path, layer="blocks")
    assert_refused(folds, path, "'blocks' of your own")


@pytest.mark.parametrize("rows", [True, False])
@pytest.mark.parametrize(
    "edit",
    [
        'UPDATE "rows" SET fold = 9 WHERE "row" = 4',
        'ALTER TABLE "rows" ADD COLUMN checked INTEGER DEFAULT 1',
        "UPDATE gpkg_contents SET description = 'mine' WHERE table_name = 'rows'",
    ],
)
def test_an_edit_to_an_exports_layer(folds, path, rows, edit):
    run_sql(path, edit)
    assert_refused(folds, path, "'rows' .* edited", rows=rows)


@pytest.mark.skipif(not which("ogrinfo"), reason="GDAL's ogrinfo is not installed")
def test_a_renamed_layer_is_the_users(folds, path):
    subprocess.run(["ogrinfo", "-q", path, "-sql", "ALTER TABLE rows RENAME TO mine"], check=True)
    folds.to_file(path)
    assert {"mine", "rows"} <= set(pyogrio.list_layers(path)[:, 0])


@pytest.mark.parametrize("name", ["rows", "Buffers", "spatialcv"])
@pytest.mark.parametrize("what", ["TABLE", "VIEW"])
def test_a_plain_table(folds, meuse, tmp_path, name, what):
    meuse.to_file(tmp_path / "mine.gpkg", layer="wells")
    run_sql(tmp_path / "mine.gpkg", f'CREATE {what} "{name}" AS SELECT 1 AS note')
    assert_refused(folds, tmp_path / "mine.gpkg", f"'{name}' of your own")


def test_other_tables_and_styles_are_kept(folds, path):
    run_sql(
        path,
        "CREATE TABLE notes AS SELECT 'mine' AS note",
        "INSERT INTO layer_styles (f_table_name, styleName, useAsDefault) SELECT 'rows', 'own', 1",
    )
    folds.to_file(path)
    assert run_sql(path, "SELECT * FROM notes") == [("mine",)]
    defaults = "SELECT styleName FROM layer_styles WHERE f_table_name = 'rows' AND useAsDefault"
    assert run_sql(path, defaults) == [("own",)]


def test_an_export_replaces_one_in_format_1_and_its_checksums(folds, tmp_path):
    path = Path(copyfile(Path(__file__).parent / "version1" / "buffered.gpkg", tmp_path / "a.gpkg"))
    assert b"digests" in path.read_bytes()
    folds.to_file(path)
    assert b"digests" not in path.read_bytes() and scv.read_folds(path).samples.n == 155


@pytest.mark.parametrize("suffix", ["gpkg", "csv", "png"])
def test_a_read_only_file(folds, tmp_path, suffix):
    folds.to_file(tmp_path / f"a.{suffix}")
    (tmp_path / f"a.{suffix}").chmod(0o444)
    assert_refused(folds, tmp_path / f"a.{suffix}", "read-only")


@pytest.mark.parametrize("content", [b"not a database, but my notes" * 100, None])
def test_a_file_that_is_no_geopackage(folds, tmp_path, content):
    path = tmp_path / "a.gpkg"
    path.write_bytes(content) if content else run_sql(path, "CREATE TABLE notes (note)")
    assert_refused(folds, path, "not a usable GeoPackage")


@pytest.mark.parametrize("exists", [True, False])
def test_a_layer_added_during_the_export_survives(folds, meuse, path, monkeypatch, exists):
    if not exists:
        path.unlink()
    monkeypatch.setattr(styles, "add_style", lambda *_: meuse.to_file(path, layer="wells"))
    with pytest.raises(OSError, match="Another program changed"):
        folds.to_file(path)
    assert geopandas.read_file(path, layer="wells").equals(meuse)


def test_a_transaction_that_is_under_way_survives(folds, path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda file: connect(file, timeout=0.05))
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN")
        other.execute("CREATE TABLE notes AS SELECT 'mine'")
        with pytest.raises(ValueError, match="Another program is writing"):
            folds.to_file(path)
        other.commit()
    assert run_sql(path, "SELECT * FROM notes") == [("mine",)]


def test_a_geopackage_open_elsewhere_is_left_alone(folds, path):
    with closing(sqlite3.connect(path)) as other:
        other.execute("PRAGMA journal_mode=WAL")
        other.execute("SELECT * FROM gpkg_contents").fetchall()
        with pytest.raises(ValueError, match="open in another program"):
            folds.to_file(path)
    folds.to_file(path)
    assert "rows" in pyogrio.list_layers(path)


def test_an_interrupted_write_leaves_the_earlier_file(folds, path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(styles, "add_style", interrupt)
    with pytest.raises(KeyboardInterrupt):
        folds.to_file(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


FILL_THE_DISK = """
import pathlib, resource, sys, warnings
import spatialcv as scv

warnings.simplefilter("ignore")
rows = scv.read_samples(sys.argv[1], layer="samples")
folds = scv.BufferedSpatialCV(buffer_size=150).make_folds(rows)
for name in ("a.gpkg", "a.geojson", "a.parquet", "a.csv", "a.png"):
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    folds.to_file(name)
    before = pathlib.Path(name).read_bytes()
    for share in (0.1, 0.5, 0.7, 0.9):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(before)), -1))
        try:
            folds.to_file(name)
        except OSError as error:
            print("disk" in str(error) and pathlib.Path(name).read_bytes() == before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files as Linux does")
def test_a_full_disk_is_named(tmp_path):
    command = [sys.executable, "-c", FILL_THE_DISK, DATA / "meuse.gpkg"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["True"] * 20, done.stderr
