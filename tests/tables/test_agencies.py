"""Files as agencies publish them give the right rows, or a message with a cure that works."""

import gzip
import json
import re
import zipfile
from contextlib import nullcontext

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.linear_model import LogisticRegression, Ridge

import spatialcv as scv
from tests.helpers import square

XY = (square(60, side=4) + np.array([35, -2])).round(5)
BODY = "".join(f"s{i},{x},{y},{i}.5\n" for i, (x, y) in enumerate(XY))
HEADER = "name,lon,lat,As\n"


def read(tmp_path, text, name="rows.csv", **options):
    (tmp_path / name).write_text(text, "utf-8")
    return scv.read_samples(tmp_path / name, **options)


def assert_whole(rows):
    np.testing.assert_array_equal(rows.get_coordinates(), XY)
    assert rows["As"].tolist() == [i + 0.5 for i in range(60)]
    assert rows.crs == "EPSG:4326"


@pytest.mark.parametrize(
    "names",
    [
        "SITE_LONGITUDE,SITE_LATITUDE",
        "decimalLongitude,decimalLatitude",
        "LongitudeMeasure,LatitudeMeasure",
        "dec_long_va,dec_lat_va",
        "LONG_DEG,LAT_DEG",
        "LONGNUM,LATNUM",
        "station_longitude_deg,station_latitude_deg",
    ],
)
def test_locations_are_found_by_their_words(tmp_path, names):
    rows = read(tmp_path, f"name,{names},As\n{BODY}")
    assert_whole(rows)
    assert rows.attrs["coordinates"] == names.split(",")


def test_several_pairs_are_listed_unless_one_is_plain_or_alone_filled(tmp_path):
    with pytest.raises(ValueError, match="'a_lon' and 'a_lat'; 'b_lon' and 'b_lat'"):
        read(tmp_path, "a_lon,a_lat,b_lon,b_lat\n1,2,3,4\n")
    assert read(tmp_path, "a_lon,a_lat,lon,lat\n1,2,3,4\n").geometry.x[0] == 3
    assert read(tmp_path, "a_lon,a_lat,b_lon,b_lat,n\n,,3,4,5\n").geometry.x[0] == 3


@pytest.mark.parametrize("closed", [True, False])
def test_a_stray_quote_swallows_no_rows(tmp_path, closed):
    text = HEADER + BODY.replace("s10,", '"deep,').replace("s40,", '6",' if closed else "s40,")
    assert_whole(read(tmp_path, text.replace(",", "\t")))
    with pytest.raises(ValueError, match="quote opens on line 12"):
        read(tmp_path, text)


def test_a_quoted_cell_may_hold_line_breaks(tmp_path):
    rows = read(tmp_path, HEADER + BODY.replace("s10,", '"deep, old\nwell",'))
    assert_whole(rows)
    assert rows["name"][10] == "deep, old\nwell"


@pytest.mark.parametrize(
    "line", [",,m,ug/l", "5s,16s,16s,8n", "lost,,,<1", "zero,0,0,<1", "s,-999,-999,1", "s,NA,NA,x"]
)
def test_lines_with_no_location_are_named_then_dropped_before_typing(tmp_path, line):
    text = f"{HEADER}{line}\n{BODY}End\n"
    with pytest.raises(ValueError, match=r"on line 2\. .*drop_unlocated=True"):
        read(tmp_path, text)
    with pytest.warns(UserWarning, match=r"Left out 1 line of rows.csv \(line 2\)"):
        assert_whole(read(tmp_path, text, drop_unlocated=True))


def test_a_closing_line_is_no_row(tmp_path):
    assert_whole(read(tmp_path, f"{HEADER}{BODY}\nEnd\nSource: the survey\n"))


def test_a_units_line_in_a_table_with_no_locations(tmp_path):
    text = "# site\n" * 900 + "site\tflow\n15s\t14n\n" + "a\t1.5\nb\t2.5\n" * 3
    with pytest.raises(ValueError, match=r"no sample.*line 902.*drop_unlocated"):
        read(tmp_path, text, "flow.rdb")
    with pytest.warns(UserWarning, match="Left out 1 line"):
        assert read(tmp_path, text, "flow.rdb", drop_unlocated=True)["flow"].sum() == 12


def test_features_with_no_geometry(tmp_path):
    points = [None, *shapely.points(XY), shapely.Point(0, 0)]
    geopandas.GeoDataFrame(geometry=points, crs=4326).to_file(tmp_path / "a.gpkg")
    with pytest.raises(ValueError, match=r"row 1, 62.*drop_unlocated"):
        scv.read_samples(tmp_path / "a.gpkg")
    with pytest.warns(UserWarning, match="Left out 2 rows"):
        assert len(scv.read_samples(tmp_path / "a.gpkg", drop_unlocated=True)) == 60


@pytest.mark.parametrize("count", [1, 36, 59])
@pytest.mark.parametrize("model", [Ridge(), LogisticRegression()])
def test_non_detects_at_any_share(model, count):
    y = ["<0.5"] * count + [str(i) for i in range(60 - count)]
    with pytest.raises(ValueError, match=rf"non-detects, such as '<0.5' .* \({count} of 60"):
        scv.evaluate(model, XY, y, cv=scv.KFold())


def test_missing_values_in_text(tmp_path):
    rows = read(tmp_path, "ill,soil,country\nTRUE,clay,NA\nFALSE,#N/A,ZA\nNA,sand,KE\n")
    assert rows.isna().sum().tolist() == [1, 1, 0]
    assert rows["ill"][:2].tolist() == [True, False]
    assert rows["country"][0] == "NA"


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("transect", [f"3.{i}" for i in range(1, 21)], {}),
        ("area", ["0101.10", "0101.01", "9801.00"], {"labels": "area"}),
        ("Tract", ["101.10", "101.01", "101.1"], {}),
        ("unit", ["2.50", "2.05"], {"labels": "UNIT"}),
        ("key", [str(2**64 + i) for i in range(3)], {}),
    ],
)
def test_labels_keep_their_text(tmp_path, name, values, options):
    text = f"{name},n\n" + "".join(f"{value},1\n" for value in values)
    assert read(tmp_path, text, **options)[name].tolist() == values


def test_measurements_with_significant_zeros_stay_numbers(tmp_path):
    assert read(tmp_path, "As,n\n0.5,1\n0.50,1\n3.10,1\n")["As"].tolist() == [0.5, 0.5, 3.1]


def test_text_cells_and_long_identifiers_in_other_formats(tmp_path):
    pd.DataFrame({"a": ["1.1", "1.10"], "b": [1, 2]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert scv.read_samples(tmp_path / "a.xlsx")["a"].tolist() == ["1.1", "1.10"]
    ids = pd.array([2**60 + 1, None, 2**60 + 2], "Int64")
    rows = geopandas.GeoDataFrame({"cell": ids}, geometry=shapely.points(XY[:3]), crs=4326)
    rows.to_file(tmp_path / "a.gpkg")
    assert scv.read_samples(tmp_path / "a.gpkg")["cell"].array.equals(ids)


def test_the_first_row_is_never_lost(tmp_path):
    assert len(read(tmp_path, '"","lon","lat"\n"1",9.5,53.5\n"2",8.5,52.5\n')) == 2
    with pytest.raises(ValueError, match=r"no header.*skip_rows=0"):
        read(tmp_path, BODY)
    assert len(read(tmp_path, "name,2019\na,1\nb,2\n", skip_rows=0)) == 2


def test_archives_and_stata(tmp_path):
    table = pd.DataFrame(read(tmp_path, HEADER + BODY).drop(columns="geometry"))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress((HEADER + BODY).encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("export/rows.csv", HEADER + BODY)
        archive.writestr("README.txt", "Terms of use")
    table["kind"] = pd.Categorical(["dug", "tube"] * 30)
    table.to_stata(tmp_path / "a.dta", write_index=False)
    for name in ("a.csv.gz", "a.zip", "a.dta"):
        assert_whole(rows := scv.read_samples(tmp_path / name))
    assert rows["kind"][1] == "tube"
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress((HEADER + BODY).encode())[:-30])
    with pytest.raises(ValueError, match="whole"):
        scv.read_samples(tmp_path / "a.csv.gz")


def test_a_shapefile_that_misstates_its_encoding(tmp_path):
    rows = geopandas.GeoDataFrame({"town": ["Köln"]}, geometry=shapely.points(XY[:1]), crs=4326)
    rows.to_file(tmp_path / "a.shp", encoding="cp1252")
    (tmp_path / "a.cpg").write_text("UTF-8")
    with pytest.raises(ValueError, match="encoding='cp1252'"):
        scv.read_samples(tmp_path / "a.shp")
    assert scv.read_samples(tmp_path / "a.shp", encoding="cp1252")["town"][0] == "Köln"


def test_offsets_in_vector_files_keep_the_local_calendar(tmp_path):
    days = pd.date_range("2021-01-01", "2021-12-31", tz="Europe/Berlin")
    point = {"type": "Point", "coordinates": [13, 52]}
    features = [
        {"type": "Feature", "geometry": point, "properties": {"t": day.isoformat()}} for day in days
    ]
    rows = read(
        tmp_path, json.dumps({"type": "FeatureCollection", "features": features}), "a.geojson"
    )
    folds = scv.LeavePeriodOut("month").make_folds(rows, timestamps="t")
    assert [len(test) for _, test in folds] == np.bincount(days.month)[1:].tolist()
    folds.to_file(tmp_path / "folds.gpkg", columns=["t"])


@pytest.mark.parametrize("late", ["7.25", "<1", "NA"])
@pytest.mark.parametrize("marks", [{}, {",": ";", ".": ","}])
def test_long_files_read_as_short_ones_do(tmp_path, late, marks):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"lon": rng.random(3000), "lat": rng.random(3000), "n": range(3000)})
    table = table.round(6).assign(code=[*range(10_000, 12_999), "00123"])
    table["As"] = [*rng.random(2999).round(5).astype(str), late]
    rows = read(tmp_path, table.to_csv(index=False).translate(str.maketrans(marks)))
    np.testing.assert_allclose(rows.get_coordinates(), table[["lon", "lat"]], rtol=1e-15)
    assert rows["n"].dtype == "int64"
    assert rows["code"].iloc[-1] == "00123"
    assert str(rows["As"].iloc[-1]) == late.replace("NA", "nan")


def test_last_rows_with_nothing_but_a_date_or_a_name_are_samples(tmp_path):
    days = "Date,NO2,PM\n2021-01-01,No data,\n2021-01-02,2.5,3\n2021-01-03,1,1\n2021-01-04,,\nEnd\n"
    assert len(read(tmp_path, days)) == 4
    with pytest.raises(ValueError, match="line 62"):
        read(tmp_path, f"{HEADER}{BODY}s60,,,\n")


def test_a_header_that_repeats_for_each_site(tmp_path):
    text = "# a site\n#\nagency\tflow\n5s\t14n\nUSGS\t1.5\nUSGS\t2.5\n" * 2
    with pytest.raises(ValueError, match=r"line 4, 7, 8, 9, 10\)"):
        read(tmp_path, text, "flow.rdb")
    with pytest.warns(UserWarning, match="Left out 5 lines"):
        assert read(tmp_path, text, "flow.rdb", drop_unlocated=True)["flow"].sum() == 8


def test_degrees_west_and_south_are_a_question(tmp_path):
    names = "Latitude (S),Longitude (°W)\n"
    assert read(tmp_path, names + "-40.1,-105.2\n").total_bounds[:2].tolist() == [-105.2, -40.1]
    for options in ({}, {"x": "Longitude (°W)", "y": "Latitude (S)"}):
        with pytest.raises(ValueError, match=r"degrees west or south.*'-Longitude \(°W\)'"):
            read(tmp_path, names + "40.1,105.2\n", **options)
    rows = read(tmp_path, names + "40.1,105.2\n", x="-Longitude (°W)", y="+Latitude (S)")
    assert rows.total_bounds[:2].tolist() == [-105.2, 40.1]


@pytest.mark.parametrize("letter", "sw")
def test_a_name_never_changes_a_sign(tmp_path, letter):
    x, y = f"lon_{letter}", f"lat_{letter}"
    for options in ({}, {"x": x, "y": y}):
        rows = read(tmp_path, f"{x},{y}\n13.4,52.5\n", **options)
        assert rows.total_bounds[:2].tolist() == [13.4, 52.5]


def test_a_name_never_makes_measurements_text(tmp_path):
    rows = read(tmp_path, "no2_at_site,padded,site\n12.50,0012.50,1.50\n8.31,0008.31,2.25\n")
    assert rows.to_numpy().tolist() == [[12.5, 12.5, 1.5], [8.31, 8.31, 2.25]]


@pytest.mark.parametrize("name", ["rows.txt", "rows.parquet", "rows.gpkg"])
def test_codes_for_missing_values(tmp_path, name):
    lines = (
        f"{x};{y};{-999 if k % 20 == 0 else 40 + k:7.2f};  -999" for k, (x, y) in enumerate(XY)
    )
    rows = read(tmp_path, "lon;lat; UPM; FX\n" + "\n".join(lines), "rows.txt")
    if name != "rows.txt":
        (rows.to_parquet if "parquet" in name else rows.to_file)(tmp_path / name)
    with pytest.raises(ValueError, match=r"-999 in 3 of 60 rows.*missing=-999"):
        scv.evaluate(Ridge(), rows, "UPM", features=["lon"], cv=scv.KFold())
    rows = scv.read_samples(tmp_path / name, missing=-999)
    assert rows[["UPM", "FX"]].isna().sum().tolist() == [3, 60] and rows["UPM"].min() == 41


@pytest.mark.parametrize(
    ("values", "is_refused"),
    [
        ([-9999, 0, 5e4], True),
        ([-99.9, -5, 20], True),
        ([9999, 9999, 3, 80], True),
        ([999, 3, 80], False),
        ([999, 999, 3, 800], False),
        ([-999, -1200, -800], False),
        ([-99, -90, 50], False),
    ],
)
def test_a_target_of_nines_is_refused_only_far_from_the_rest(values, is_refused):
    y = np.r_[values, np.full(60 - len(values), values[-1])]
    with pytest.raises(ValueError, match="missing=") if is_refused else nullcontext():
        assert scv.evaluate(Ridge(), XY, y, cv=scv.KFold()).pooled["rmse"] > 0


def test_columns_of_fixed_widths_are_refused(tmp_path):
    towns = ["Aach", "Bad Tölz", "Ulm", "Ahr, Kreis", "Hof"] * 6
    lines = (f"{k:05}   47.{k:02}   8.5 {town:20} Bayern" for k, town in enumerate(towns))
    with pytest.raises(ValueError, match="fixed widths"):
        read(tmp_path, "id breite laenge name land\n" + "\n".join(lines), "stations.txt")


def test_missing_values_beside_non_detects(tmp_path):
    rows = read(tmp_path, "CaCO3,n\nNA,1\n< LOD,2\n3,3\nNA,4\n")
    assert rows["CaCO3"].fillna("-").tolist() == ["-", "< LOD", "3", "-"]


@pytest.mark.parametrize(
    "dates", [["06-07-18", "23-07-18"], ["1/2/2020 9:05", "3/4/2020 10:00"], ["7.31.19", "8.1.19"]]
)
def test_the_advised_format_of_dates_works(dates):
    with pytest.raises(ValueError, match="format=") as refusal:
        scv.TimeSeriesSplit(2).make_folds(dates * 3, timestamps=dates * 3)
    advised = re.findall(r"'(%.*?)'", str(refusal.value))
    assert len(advised) == 1 + ("/" in dates[0])
    assert all(pd.to_datetime(dates, format=spelling).year.min() > 2000 for spelling in advised)


def test_packed_degrees_beside_decimal_ones_name_both_pairs(tmp_path):
    text = "Longitude,Latitude,Longitude (Decimal Degrees),Latitude (Decimal Degrees)\n"
    with pytest.raises(ValueError, match=r"'Latitude'; 'Longitude \(Decimal Degrees\)' and"):
        read(tmp_path, text + "1221500000,485200000,-122.25,48.87\n")


def test_locations_in_spanish_in_one_column_and_in_kml(tmp_path):
    assert_whole(rows := read(tmp_path, "Catalogo,,,\nname,longitud,latitud,As\n" + BODY))
    lines = (f'a,"1 Main St\n({y}, {x})",{k}.5\n' for k, (x, y) in enumerate(XY))
    assert_whole(read(tmp_path, "name,Location,As\n" + "".join(lines), lat_lon="location"))
    rows[["name", "geometry"]].to_file(tmp_path / "a.kml", driver="KML")
    np.testing.assert_allclose(scv.read_samples(tmp_path / "a.kml").get_coordinates(), XY)


def test_bare_missing_values_from_r_and_padded_codes(tmp_path):
    rows = read(tmp_path, '"","use","TMP"\n"1","urban","+0044,5"\n"2",NA,"-0011,1"\n')
    assert rows["use"].isna().tolist() == [False, True]
    assert rows["TMP"].tolist() == ["+0044,5", "-0011,1"]


@pytest.mark.parametrize("layout", ['a,"{}",1', "a\t{}\t1"])
def test_outlines_of_many_vertices_as_text(tmp_path, layout):
    outline = shapely.Point(9, 50).buffer(1, quad_segs=3000)
    header = layout.replace("a", "name").replace("1", "n").format("wkt")
    rows = read(tmp_path, "\n".join([header, *[layout.format(outline.wkt)] * 3]), crs=4326)
    assert rows.geom_equals_exact(outline, 1e-9).tolist() == [True] * 3


def test_a_table_of_spectra(tmp_path):
    table = pd.DataFrame(square(1100).repeat(80, axis=1).round(3)).add_prefix("nm")
    table = table.copy().assign(lon=35.5, lat=np.arange(1100) / 100)
    rows = read(tmp_path, table.to_csv(index=False))
    pd.testing.assert_frame_equal(pd.DataFrame(rows.drop(columns="geometry")), table)


def test_padded_measurements_are_numbers(tmp_path):
    rows = read(tmp_path, "lon,lat,As\n-077.03,38.9,05.3\n-078.50,39.1,012.5\n")
    assert rows[["lon", "As"]].to_numpy().tolist() == [[-77.03, 5.3], [-78.5, 12.5]]


def test_well_known_text_is_not_taken_as_latitude_first(tmp_path):
    with pytest.raises(ValueError, match="longitude is first"):
        read(tmp_path, "id,loc\nA,POINT (-86.80 33.53)\nB,POINT (-87.2 34.1)\n", lat_lon="loc")


def test_a_last_row_that_has_only_its_name_is_kept(tmp_path):
    rows = read(tmp_path, "county,cases,pop\nAdams,3,100\nBrown,4,200\nSt. Clair County,,\n")
    assert rows["county"].tolist() == ["Adams", "Brown", "St. Clair County"]


def test_columns_of_hemispheres_are_a_question(tmp_path):
    text = "site,lat,NS,lon,EW,v\nA,33.5,N,86.8,W,1\nB,34,N,87,W,2\n"
    with pytest.raises(ValueError, match="west or south"):
        read(tmp_path, text)
    assert read(tmp_path, text, x="-lon", y="lat").geometry.x.tolist() == [-86.8, -87]


def test_codes_that_look_like_powers_of_ten(tmp_path):
    rows = read(tmp_path, "plot,p\n1E5,1e-04\n2E3,1e+05\n")
    assert rows.to_numpy().tolist() == [["1E5", 1e-4], ["2E3", 1e5]]


def test_a_missing_code_in_single_precision(tmp_path):
    table = pd.DataFrame({"v": np.float32([-99.9, 2])})
    table.to_stata(tmp_path / "a.dta", write_index=False)
    assert scv.read_samples(tmp_path / "a.dta", missing=-99.9)["v"].isna().tolist() == [True, False]
