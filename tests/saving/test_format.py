"""Released files keep opening, the format keeps its names, and damaged files are refused."""

import base64
import gzip
import io
import json
import re
import sqlite3
import tracemalloc
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import spatialcv as scv
from spatialcv.saving import kinds
from tests.designs import designs, panel
from tests.helpers import ROOT, as_lists

HERE = Path(__file__).parent
ROWS = panel(n_sites=20)
RECORDS = {
    version: json.loads(gzip.decompress((HERE / version / "records.json.gz").read_bytes()))
    for version in ("version1", "version2")
}


def reopened(record, folder):
    """The record as the member of a GeoJSON file."""
    (folder / "a.geojson").write_text(json.dumps({"features": [], "spatialcv": record}))
    return scv.read_folds(folder / "a.geojson")


def record_of(folds, folder):
    folds.to_file(folder / "b.gpkg")
    with closing(sqlite3.connect(folder / "b.gpkg")) as database:
        return json.loads(database.execute("SELECT record FROM spatialcv").fetchone()[0])


def members(value, path=()):
    """The path to every value in a record."""
    items = (
        enumerate(value)
        if isinstance(value, list)
        else value.items()
        if isinstance(value, dict)
        else ()
    )
    for key, item in items:
        yield (*path, key)
        yield from members(item, (*path, key))


def changed(record, path, value):
    record = parent = json.loads(json.dumps(record))
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return record


@pytest.mark.parametrize("version", RECORDS)
def test_a_released_geopackage_opens(version, tmp_path):
    folds = scv.read_folds(HERE / version / "buffered.gpkg")
    rows = scv.read_samples(HERE / version / "buffered.gpkg", layer="rows")
    assert folds.parameters["buffer_size"] == "4000 m"
    assert folds.assign(rows)["block"].tolist() == rows["block"].tolist()
    for fold, (train, test) in enumerate(folds.split(rows)):
        assert train.tolist() == rows["row"][rows[f"role_{fold}"] == "train"].tolist()
        assert test.tolist() == rows["row"][rows[f"role_{fold}"] == "test"].tolist()
    # The CSV of format 1 was this table.
    rows.filter(regex=r"^(row|fold|block|role_\d+)$").to_csv(tmp_path / "a.csv", index=False)
    assert as_lists(scv.read_folds(tmp_path / "a.csv")) == as_lists(folds)


@pytest.mark.parametrize(("version", "name"), [(v, n) for v in RECORDS for n in RECORDS[v]])
def test_released_records_of_every_kind_open(version, name, tmp_path):
    entry = RECORDS[version][name]
    content = reopened(json.loads(entry["record"]), tmp_path)
    if "blocks" in entry:
        assert content.assign(entry["points"])["block"].tolist() == entry["blocks"]
    if "splits" in entry:
        assert [list(split) for split in as_lists(content)] == entry["splits"]
        assert as_lists(reopened(record_of(content, tmp_path), tmp_path)) == as_lists(content)


@pytest.mark.parametrize("name", [n for n, e in RECORDS["version2"].items() if "splits" in e])
def test_today_writes_the_members_that_were_released(name, tmp_path):
    released = json.loads(RECORDS["version2"][name]["record"])
    written = record_of(reopened(released, tmp_path), tmp_path)
    assert list(members(written)) == list(members(released))


def test_every_kind_has_a_released_record_and_every_member_is_documented():
    text = "".join(entry["record"] for entry in RECORDS["version2"].values())
    assert set(re.findall(r'"kind": "(\w+)"', text)) == set(kinds._READERS)
    names = {
        path[-1]
        for entry in RECORDS["version2"].values()
        for path in members(json.loads(entry["record"]))
        if not {"parameters", "notes", "levels", "read_from"} & set(path[:-1])
    }
    manual = (ROOT / "docs" / "format.md").read_text("utf-8")
    assert [
        n for n in [*names, *kinds._READERS] if isinstance(n, str) and f"`{n}`" not in manual
    ] == []


@pytest.mark.parametrize("version", RECORDS)
@pytest.mark.parametrize("name", ["forward-buffered", "knndm-globe", "purged", "plan", "listed"])
def test_no_spoilt_member_gives_other_folds_or_a_raw_error(version, name, tmp_path):
    entry = RECORDS[version][name]
    record = json.loads(entry["record"])
    # A design without one of these is a sound design too.
    optional = {"timestamps", "time", "end", "ends"}
    for path in members(record):
        for value in (None, "text", -1, 1):
            try:
                content = reopened(changed(record, path, value), tmp_path)
            except ValueError as error:
                assert re.search("damaged|no saved folds", str(error)), (path, value)
                continue
            if "splits" in entry and not (
                value is None and path[-1] in optional | {"groups", "group"}
            ):
                assert [list(s) for s in as_lists(content)] == entry["splits"], (path, value)


@pytest.mark.parametrize("version", RECORDS)
def test_a_record_with_fewer_folds_is_refused(version, tmp_path):
    text = RECORDS[version]["group"]["record"]
    text = re.sub(r'"(n_folds|folds_per_repeat)": 3', r'"\1": 2', text)
    with pytest.raises(ValueError, match="damaged"):
        reopened(json.loads(text), tmp_path)


@pytest.mark.parametrize("version", RECORDS)
@pytest.mark.parametrize("name", ["purged", "own-blocks", "listed"])
def test_a_record_cannot_unpack_beyond_its_rows(version, name, tmp_path):
    header, squeeze = io.BytesIO(), zlib.compressobj()
    form = {"descr": "<i8", "fortran_order": False, "shape": (2**25,)}
    np.lib.format.write_array_header_1_0(header, form)
    pieces = [header.getvalue(), *[bytes(2**20)] * 256]
    bomb = base64.b64encode(b"".join(map(squeeze.compress, pieces)) + squeeze.flush()).decode()
    record = json.loads(RECORDS[version][name]["record"])
    for path in [p for p in members(record) if p[-1] in ("data", "wkb") and "digests" not in p]:
        for stated in (False, version == "version2" and path[-1] == "data"):
            spoilt = changed(record, path, bomb)
            spoilt = changed(spoilt, (*path[:-1], "shape"), [2**25]) if stated else spoilt
            tracemalloc.start()
            with pytest.raises(ValueError, match="damaged"):
                reopened(spoilt, tmp_path)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < (150e6 if version == "version1" else 50e6)


def test_a_later_format_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"version 99.*Upgrade spatialcv"):
        reopened({"format_version": 99}, tmp_path)


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "parquet", "csv"])
@pytest.mark.parametrize("name", ["buffered-loo", "kfold"])
def test_a_cut_file_is_refused(name, suffix, tmp_path):
    path = tmp_path / f"a.{suffix}"
    designs(ROWS)[name].make_folds(ROWS).to_file(path)
    data = path.read_bytes().rstrip()
    line_ends = [data.rindex(b"\n", 0, int(len(data) * s)) + 1 for s in (0.6, 1) if suffix == "csv"]
    for length in (len(data) // 2, len(data) - (1 if suffix != "gpkg" else 4096), *line_ends):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="damaged"):
            scv.read_folds(path)


def test_a_file_that_has_lost_rows_is_refused(tmp_path):
    path = tmp_path / "a.gpkg"
    scv.KFold().make_folds(ROWS).to_file(path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute('DELETE FROM "rows" WHERE "row" = 7')
    with pytest.raises(ValueError, match="160 rows, and the file has 159"):
        scv.read_folds(path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0,1,test,train,0,,4,2", "column fold disagrees"),
        ("0,0,test,excluded,0,,4,2", "role_1 disagrees"),
        ("0,0,test,train,0,0,4,2", "two roles"),
        ("0,0,test,train,0,soon,4,2", "'soon'"),
        ("0,0,test,train,0,7,4,2", "out of order"),
        ("0,0,test,train,0,,4,3", "n_folds"),
        ("1,0,test,train,0,,4,2", "each of 0 to 3 once"),
    ],
)
def test_a_csv_that_disagrees_with_itself_is_refused(line, message, tmp_path):
    path = tmp_path / "a.csv"
    scv.KFold(2).make_folds(np.zeros(4)).to_file(path)
    path.write_text(path.read_text().replace("0,0,test,train,0,,4,2", line))
    with pytest.raises(ValueError, match=f"damaged: .*{message}"):
        scv.read_folds(path)
