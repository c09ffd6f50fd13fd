import shutil

import pandas as pd
import pytest

import spatialcv as scv
from tests.helpers import DATA

CLEAN = "id,lon,lat,count,note\n00123,9.585911,53.67,3,NA\n00124,-10.5,5.25,12,\n7,11,52,1000,b c\n"
COMMAS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "semicolons": COMMAS,
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.replace("lon,lat", "Longitude,LAT"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": "Wells, 2024 survey\nExported on,2024-01-05\n\n" + CLEAN,
    "padded title": "Wells;;;;\n;;;;\n" + COMMAS,
    "separator line": "sep=;\n" + COMMAS,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "grouped digits": COMMAS.replace("1000", "1.000"),
    "quoted": "\n".join('"' + line.replace(";", '","') + '"' for line in COMMAS.splitlines()),
}


def read(tmp_path, text, **options):
    (tmp_path / "rows.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return scv.read_samples(tmp_path / "rows.csv", **options)


def assert_is_the_table(rows):
    assert rows.get_coordinates().to_numpy().tolist() == [
        [9.585911, 53.67],
        [-10.5, 5.25],
        [11, 52],
    ]
    assert rows["id"].tolist() == ["00123", "00124", "7"]
    assert rows["count"].tolist() == [3, 12, 1000]
    assert rows["note"].fillna("-").tolist() == ["NA", "-", "b c"]
    assert rows.crs == "EPSG:4326"


@pytest.mark.parametrize("variant", SAVED)
def test_tables_as_people_save_them(tmp_path, variant):
    assert_is_the_table(read(tmp_path, SAVED[variant]))


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb", "parquet", "zip", "xlsx"])
def test_other_formats(tmp_path, suffix):
    rows, path = read(tmp_path, CLEAN), tmp_path / f"rows.{suffix}"
    if suffix == "xlsx":
        rows.drop(columns="geometry").to_excel(path, index=False, startrow=2, startcol=1)
    elif suffix == "parquet":
        pytest.importorskip("pyarrow")
        rows.to_parquet(path)
    elif suffix == "zip":
        (tmp_path / "folder").mkdir()
        rows.to_file(tmp_path / "folder" / "rows.shp")
        shutil.make_archive(tmp_path / "rows", "zip", tmp_path, "folder")
    else:
        rows.to_file(path, **({"SPATIAL_INDEX": "NO"} if suffix == "fgb" else {}))
    assert_is_the_table(scv.read_samples(path))


def test_excel_numbers_beside_text_with_decimal_commas(tmp_path):
    pd.DataFrame({"lon": [1.234], "lat": ["52,5"]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert scv.read_samples(tmp_path / "a.xlsx").total_bounds[:2].tolist() == [1.234, 52.5]


def test_wkt_and_units(tmp_path):
    rows = read(
        tmp_path, 'name,WKT\na,"LINESTRING (0 0, 1 0)"\nb,POINT (3 0)\nc,POINT (9 0)\n', units="km"
    )
    assert scv.BufferedLeaveOneOut("2000 m").make_folds(rows)[0][0].tolist() == [2]


def test_a_table_without_locations(tmp_path):
    assert type(read(tmp_path, "patient,ill\na,yes\nb,no\n")) is pd.DataFrame


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        ("x,y\n1,2\n", "crs.*units", {"crs": 28992}),
        ("lon;lat\n1,234;2,345\n", "decimal", {"decimal": ","}),
        ("lon,lat,name\n1,2,Köln\n".encode("cp1252"), "encoding", {"encoding": "cp1252"}),
        ("lon,long,lat\n1,1,2\n", "could each be meant", {"x": "lon", "y": "lat"}),
        ("lon,lat\n1,2\n\n3,\n", "'lat' is empty on line 4", None),
        ("lon;lat\n1,5;2,5\n3,5;n.d.\n", "'n.d.' on line 3", None),
        ("lon,lat\n1,2\n1,2\n3,5,4\n", "Line 4.*more cells", None),
        ("lon,lat\n50,140\n", "swapped", {"x": "lon", "y": "lat", "units": "m"}),
        ("lon,lat\n", "no rows", None),
        ("", "no rows", None),
    ],
)
def test_unclear_files_name_the_cause(tmp_path, text, message, cure):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)
    if cure:
        assert len(read(tmp_path, text, **cure)) == 1


def test_several_layers_are_listed():
    with pytest.raises(ValueError, match=r"'samples', 'grid'|'grid', 'samples'"):
        scv.read_samples(DATA / "meuse.gpkg")
    assert len(scv.read_samples(DATA / "meuse.gpkg", layer="Samples")) == 155


@pytest.mark.parametrize("suffix", ["gpkg", "zip", "xlsx", "doc"])
def test_broken_files(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("nothing of the kind")
    with pytest.raises(ValueError, match=f"Cannot read a.{suffix}"):
        scv.read_samples(tmp_path / f"a.{suffix}")
