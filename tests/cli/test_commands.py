import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import spatialcv as scv
from spatialcv.cli import main
from spatialcv.cli.options import METHODS
from tests.designs import panel
from tests.helpers import DATA, as_lists

NEEDS = {
    "buffered": "--buffer-size 2km",
    "loo": "--buffer-size 2000",
    "nndm": "--prediction-area area.gpkg",
    "knndm": "--prediction-area area.gpkg --groups site",
    "environmental": "--features value",
    "stratified": "--target label",
    "stratified-group": "--target label --groups site",
    **dict.fromkeys(["group", "leave-one-group-out", "leave-groups-out"], "--groups SITE"),
    "hierarchical": "--groups region,site --level site",
    "time": "--time date --gap 3D",
    **dict.fromkeys(["expanding", "rolling"], "--time date --window 40D --step 20D --horizon 20D"),
    **dict.fromkeys(["purged", "combinatorial"], "--time date --end-time end --gap 2 --embargo 1D"),
    "purged-group": "--time date --groups episode",
    "period": "--time date --period month",
    "spacetime": "--time date --n-splits 2 --time-splits 2 --groups site",
}
NO2 = "evaluate data/no2_germany_rural.csv --target NO2 --covariates data/germany_covariates.tif"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").symlink_to(DATA)
    rows = panel(n_sites=20).reset_index(drop=True)
    rows.to_file("rows.gpkg")
    rows.dissolve().envelope.to_file("area.gpkg")
    rows.get_coordinates().assign(site=rows["site"], k=rows.index % 3).to_csv(
        "plain.csv", index=False
    )

    def command(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status == 2 else out

    return command


def test_pm10_in_space_and_time(run, pm10):
    printed = run(
        "split data/pm10_germany_2005.csv --method spacetime --n-splits 4 --buffer-size '50 km' "
        "--time date --gap 7D -o a.gpkg -o a.png --columns station_id"
    )
    cv = scv.SpaceTimeCV(
        scv.BufferedSpatialCV(4, buffer_size="50 km"), scv.TimeSeriesSplit(3, gap="7D")
    )
    assert as_lists(scv.read_folds("a.gpkg")) == as_lists(cv.split(pm10, timestamps="date"))
    assert "min_distance" in printed and "Wrote a.png" in printed


@pytest.mark.parametrize("method", METHODS)
def test_every_method(run, method):
    printed = run(f"split rows.gpkg --method {method} {NEEDS.get(method, '')} -o a.gpkg")
    assert printed.startswith(scv.read_folds("a.gpkg").description)


def test_groups_need_no_crs(run):
    assert run("split plain.csv --method group --groups site").startswith("GroupKFold")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("split absent.csv", "no file"),
        ("split data/meuse.gpkg", "several layers"),
        ("split plain.csv", "crs"),
        ("split plain.csv --x east --y y --units m", "'east'"),
        ("split rows.gpkg --block-size 1cm", "Raise --block-size"),
        ("split rows.gpkg --n-splits 99", "lower --n-splits"),
        ("split rows.gpkg --gap 7D", "--gap does not apply"),
        ("split rows.gpkg --method kfold --groups site", "no use for --groups"),
        ("split rows.gpkg --method loo", "needs --buffer-size"),
        ("split rows.gpkg --method best", "must be one of"),
        ("split rows.gpkg -o a.txt", "Use one of"),
        ("split rows.gpkg -o ./rows.gpkg --overwrite", "is an input"),
        ("split rows.gpkg -o area.gpkg", "--overwrite"),
        ("evaluate rows.gpkg --target value", "--features"),
        ("evaluate rows.gpkg --target value --features label -o a.tif", "needs --covariates"),
        ("evaluate rows.gpkg --target value --features label -o a.png", "Use .html"),
        (f"{NO2} --features altitude -o a.tif", "lack the feature 'altitude'"),
        ("evaluate rows.gpkg --target value --features label --model logistic", "fold 0"),
    ],
)
def test_errors_are_one_line(run, line, message):
    error = run(line, 2)
    assert message in error and error.count("\n") == 1


def test_evaluate(run, tmp_path):
    line = (
        "evaluate data/meuse.gpkg --layer samples --target zinc --features dist,om,landuse "
        "--model ridge"
    )
    result = json.loads(
        run(
            f"{line} --method knndm --prediction-area data/meuse.gpkg --prediction-layer grid "
            "--json"
        )
    )
    assert result["pooled"]["rmse"] < result["baseline"]["rmse"] and len(result["scores"]) == 5
    assert result["audit"]["checks"]["row_overlap"]["status"] == "PASSED"
    assert "roc_auc" in run(
        "evaluate rows.gpkg --target label --features value --classify --model knn"
    )


def test_audit(run):
    report = json.loads(run("audit plain.csv --units m --fold-column k --groups site --json", 1))
    assert report["checks"]["group_leakage"]["status"] == "FAILED"
    run("split rows.gpkg --buffer-size 5km -o a.gpkg")
    assert "more than 5 km" in run(
        "audit a.gpkg --layer rows --fold-column fold --min-distance 5km"
    )
    assert "FAILED" in run("audit a.gpkg --layer rows --fold-column fold --min-distance 20km", 1)


def test_recommend(run):
    advice = json.loads(run("recommend rows.gpkg --target value --time date --json"))
    assert "timestamps='date'" in advice["code"] and "forward" in advice["method"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "spatialcv", "split", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--buffer-size" in done.stdout and "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("name", "early", "late"),
    [
        ("part", "Training", "validation"),
        ("is_test", 0, 1),
        ("in_train", True, False),
        ("k", -1, 0),
    ],
)
def test_audit_reads_holdout_columns(run, name, early, late):
    pd.DataFrame({"day": range(40), name: [early] * 30 + [late] * 10}).to_csv("a.csv", index=False)
    report = json.loads(run(f"audit a.csv --fold-column {name} --time day --json"))
    assert report["checks"]["temporal_order"]["status"] == "PASSED"


@pytest.mark.parametrize(
    "options", ["--target lead --features depth", "--target depth --features lead"]
)
def test_stray_text_among_numbers_is_named(run, options):
    pd.DataFrame({"lead": [*range(30), "<0.5"], "depth": range(31)}).to_csv("a.csv", index=False)
    assert "'<0.5' in data row 31" in run(f"evaluate a.csv --method kfold {options}", 2)


def test_named_coordinates_own_blocks_and_no_rows(run):
    rows = scv.read_samples("rows.gpkg")
    rows.get_coordinates().set_axis(["east", "north"], axis=1).to_csv("a.csv", index=False)
    expected = scv.SpatialBlockCV(3).make_folds(rows)
    expected.blocks.to_file("cells.gpkg")
    read = "split a.csv --x east --y north --crs EPSG:32633 --n-splits 3"
    run(f"{read} -o a.gpkg -o a.svg --outline area.gpkg")
    assert as_lists(scv.read_folds("a.gpkg")) == as_lists(expected)
    run(f"{read} --blocks cells.gpkg --no-rows -o a.gpkg --overwrite")
    plan = scv.read_folds("a.gpkg")
    assert plan.assign(rows)["block"].tolist() == expected.to_frame()["block"].tolist()
    assert "without rows" in repr(plan)


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.parquet", "a.csv"])
def test_audit_reads_the_exclusions_of_an_export_with_many_folds(run, name):
    run(f"split data/ny_leukemia.gpkg --method loo --buffer-size 5km -o {name}")
    distance = "--min-distance 4.99km" if name != "a.csv" else ""
    printed = run(f"audit {name} {distance}")
    assert printed.startswith("Read 281 folds") and ("more than 4.99 km" in printed) == bool(
        distance
    )
    if distance:
        assert "FAILED" in run(f"audit {name} --fold-column fold --min-distance 6km", 1)


def test_audit_of_other_files_needs_the_column(run):
    assert "Give --fold-column" in run("audit rows.gpkg", 2)


@pytest.mark.parametrize(
    ("method", "sizes"), [("rolling", [40, 40, 40]), ("expanding", [40, 80, 120])]
)
def test_windows_roll_or_expand(run, method, sizes):
    run(f"split rows.gpkg --method {method} --window 40 --step 40 --horizon 40 -o a.csv")
    assert [len(train) for train, _ in scv.read_folds("a.csv")] == sizes


def test_evaluate_exits_with_1_if_the_audit_fails(run):
    line = "evaluate rows.gpkg --target value --features label --model ridge --method"
    assert "Audit: FAILED" in run(f"{line} kfold", 1)
    passing = f"{line} buffered --buffer-size 15km --n-splits 3 --not-applicable groups,timestamps"
    assert "Audit: PASSED" in run(passing)


def test_several_group_columns_are_nested(run):
    row = np.arange(1440)
    table = pd.DataFrame({"region": row // 180, "cluster": row // 12 % 15 + 1})
    table.assign(lon=row // 12 % 11, lat=row // 132).to_csv("a.csv", index=False)
    run("split a.csv --groups region,cluster --method leave-one-group-out -o b.csv")
    assert [test.tolist() for _, test in scv.read_folds("b.csv")] == row.reshape(120, 12).tolist()
    run("split a.csv --groups region,cluster -o c.csv")
    assert all(len(train) + len(test) == 1440 for train, test in scv.read_folds("c.csv"))


def test_the_positive_class_is_named_as_text(run):
    line = "evaluate rows.gpkg --target label --features value --model logistic --json"
    assert json.loads(run(f"{line} --positive-class 0"))["positive_class"] == 0
    assert "--positive-class '7' is not among" in run(f"{line} --positive-class 7", 2)


def test_messages_name_options_and_leave_the_users_words_alone(run):
    assert "no file block_size.csv" in run("split block_size.csv", 2)
    error = run("split rows.gpkg --method knndm --prediction-area data/meuse.gpkg", 2)
    assert "Give --prediction-layer as" in error
    with pytest.raises(ValueError, match="lower n_splits"):
        scv.KFold(9).make_folds(range(3))


def test_from_stations_and_a_raster_to_a_map(run):
    rasterio = pytest.importorskip("rasterio")
    printed = run(f"{NO2} --model ridge -o map.tif -o predictions.csv -o report.html")
    assert "is corrected for the prediction area" in printed and "'elevation'" in printed
    table, stations = pd.read_csv("predictions.csv"), pd.read_csv("data/no2_germany_rural.csv")
    own = stations.iloc[table["row"]]
    np.testing.assert_allclose(table[["observed", "lon", "lat"]], own[["NO2", "lon", "lat"]])
    with rasterio.open("map.tif") as ours, rasterio.open("data/germany_covariates.tif") as theirs:
        assert (ours.count, ours.transform, ours.shape) == (6, theirs.transform, theirs.shape)


def test_a_study_of_stations_with_a_lag(run, pm10, tmp_path):
    line = (
        "evaluate data/pm10_germany_2005.csv --target PM10 --groups station_id --time date "
        "--features altitude --model linear --spatial-lag 8 --same-time --buffer-size 30km"
    )
    found = json.loads(run(f"{line} --scores-by station_id --json"))
    model = make_pipeline(scv.SpatialLag(same_time=True), LinearRegression())
    study = {"features": ["altitude"], "groups": "station_id", "timestamps": "date"}
    same = scv.evaluate(model, pm10, "PM10", cv=scv.BufferedSpatialCV(buffer_size="30km"), **study)
    assert found["estimate"] == pytest.approx(same.estimate)
    assert len(found["scores_by"]) == pm10["station_id"].nunique()
    assert found["calibration"]["slope"] == pytest.approx(same.pooled["slope"])
    assert "Moran's I" in run(f"{line} -o a.html")
    assert "Calibration" in (tmp_path / "a.html").read_text("utf-8")
    assert "needs --spatial-lag and --time" in run(line.replace("--time date", ""), 2)


def test_models_of_rare_counts_are_compared(run):
    line = "evaluate data/ny_leukemia.gpkg --target Cases --exposure POP8 --json"
    line += " --features PEXPOSURE,PCTAGE65P,PCTOWNHOME --block-shape kmeans"
    found = json.loads(run(f"{line} --model poisson,ridge"))
    poisson = found["models"][0]
    assert poisson["poisson_deviance"] < 0.95 * poisson["baseline_poisson_deviance"]
    assert found["differences"][0]["low"] < found["differences"][0]["high"]
    chosen = json.loads(run(f"{line} --model poisson --select-features"))["selection_frequency"]
    assert chosen["PCTAGE65P"] == 1
    assert "for one --model" in run(f"{line} --model poisson,ridge -o a.csv", 2)
    run(f"{line} --model poisson,ridge -o a.html --importance")
    assert "Which is better?" in Path("a.html").read_text("utf-8")


def test_rows_without_a_location_or_a_target(run, capsys):
    table = pd.DataFrame({"SITE_LON": np.arange(40) % 7, "SITE_LAT": np.arange(40) / 4 + 40})
    table = table.assign(As=np.arange(40.0), depth=np.arange(40) % 9).astype(float)
    table.loc[3, "SITE_LAT"] = table.loc[[5, 6], "As"] = np.nan
    table.to_csv("a.csv", index=False)
    line = "evaluate a.csv --target As --features depth --model ridge -o out.csv"
    assert "line 5. Correct them, or leave them out with --drop-unlocated." in run(line, 2)
    assert "--drop-missing-target" in run(f"{line} --drop-unlocated", 2)
    with pytest.raises(SystemExit):
        main(shlex.split(f"{line} --drop-unlocated --drop-missing-target"))
    told = capsys.readouterr().err
    assert all(s in told for s in ("Left out 1 line", "2 rows with no As", "SITE_LON and SITE_LAT"))
    assert len(pd.read_csv("out.csv")) == 37


def test_groups_and_identifiers_keep_their_text(run):
    plots = ["2.50", "2.5", "2.05", "0.70"] * 3
    pd.DataFrame({"p": plots, "q": plots}).to_csv("a.csv", index=False)
    run("split a.csv --method leave-one-group-out --groups P --columns q -o b.csv")
    saved = pd.read_csv("b.csv", dtype=str)
    assert saved["q"].tolist() == plots and saved["fold"].nunique() == 4


def test_a_date_beside_a_time_in_a_stated_format(run):
    dates = [f"{day:02}/{month:02}/22" for month in (1, 2, 3) for day in range(1, 11)]
    pd.DataFrame({"Date": dates, "Time": "24:00"}).to_csv("a.csv", index=False)
    line = "split a.csv --time Date,Time --period month --gap '1 month'"
    assert "--time-format" in run(line, 2)
    run(f"{line.split(' --gap')[0]} --time-format %d/%m/%y -o b.csv")
    assert pd.read_csv("b.csv")["fold"].tolist() == [0] * 10 + [1] * 10 + [2] * 10


def test_the_recommended_command_makes_the_recommended_folds(run):
    printed = run("recommend rows.gpkg --groups site --prediction-area area.gpkg --n-splits 3")
    run(printed.splitlines()[-1].removeprefix("spatialcv ") + " -o a.gpkg")
    rows = scv.read_samples("rows.gpkg")
    advice = scv.recommend_cv(rows, groups="site", prediction_area="area.gpkg", n_splits=3)
    assert as_lists(scv.read_folds("a.gpkg")) == as_lists(advice.splitter.split(rows))


def test_paths_are_as_typed_on_any_console(run):
    assert "no file block_size.csv" in run("split block_size.csv", 2)
    command = [sys.executable, "-m", "spatialcv", "split", "rows.gpkg", "-o", "Łódź.gpkg"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert len(scv.read_folds("Łódź.gpkg")) == 5


@pytest.mark.parametrize("spelling", ["{:05.1f}", "{:07.2f}"])
def test_a_padded_target_is_no_set_of_classes(run, spelling):
    table = pd.DataFrame(
        {"As": map(spelling.format, np.arange(40) / 2), "depth": np.arange(40) % 7}
    )
    table.to_csv("a.csv", index=False)
    line = "evaluate a.csv --method kfold --target As --features depth --model ridge"
    assert run(line).startswith("Estimated rmse")


def test_the_recommended_design_ignores_no_option(run):
    assert "--features" in run("split rows.gpkg --method recommended --features value", 2)


def test_means_over_zones(run):
    pytest.importorskip("xarray")
    line = "evaluate data/atlanta_pm25_2004_06.csv --target PM25 --groups station_id --model ridge"
    line += " --covariates data/atlanta_2004_06.nc --features ctm,tmp --time date"
    assert "needs --zones" in run(f"{line} --zone-weights hwy_length", 2)
    line += " --zones data/atlanta_counties.gpkg"
    assert "Add -o" in run(line, 2)
    assert "--zone-weights must name a band" in run(f"{line} --zone-weights people -o z.csv", 2)
    geopandas.read_file("data/meuse.gpkg", layer="samples").to_file("mine.gpkg")
    assert "would be lost" in run(f"{line} -o mine.gpkg --overwrite", 2)
    line += " --zone-weights elevation --threshold 12 --map-time 2004-06-03..2004-06-12"
    run(f"{line} -o z.csv -o z.gpkg")
    table, layer = pd.read_csv("z.csv"), geopandas.read_file("z.gpkg")
    assert len(layer) == len(geopandas.read_file("data/atlanta_counties.gpkg"))
    for name in ("predicted", "low", "high", "probability_above"):
        assert table[name].tolist() == pytest.approx(layer[name].tolist())
    assert (table["n_predicted"] % 10 == 0).all() and table["probability_above"].between(0, 1).all()


def test_daily_maps_from_a_cube(run):
    xarray = pytest.importorskip("xarray")
    line = "evaluate data/atlanta_pm25_2004_06.csv --target PM25 --groups station_id --model ridge"
    line += " --covariates data/atlanta_2004_06.nc --smooth tmp --features ctm,tmp"
    assert "Pass --time" in run(f"{line} -o a.nc", 2)
    assert "Give --map-time" in run(f"{line} --time date -o a.tif", 2)
    printed = run(f"{line} --time date -o a.nc --map-time 2004-06-03..2004-06-12")
    assert "Design: KNNDM" in printed and "is corrected for the prediction area" in printed
    assert xarray.load_dataset("a.nc")["high"].shape == (10, 50, 48)


def test_surveys_backgrounds_and_importance_as_in_python(run):
    survey = (
        "evaluate data/loaloa.csv --target NO_INF --trials no_exam --features MAX9901,ELEVATION"
    )
    told = json.loads(run(f"{survey} --model linear --baseline interpolation --importance --json"))
    result = scv.evaluate(
        LinearRegression(),
        scv.read_samples(DATA / "loaloa.csv"),
        "NO_INF",
        trials="NO_EXAM",
        features=["MAX9901", "ELEVATION"],
        cv=scv.SpatialBlockCV(),
        baseline="interpolation",
    )
    assert told["estimate"] == pytest.approx(result.estimate)
    assert told["baseline"] == pytest.approx(result.baseline)
    harm = {line["feature"]: line["importance"] for line in told["importance"]}
    assert harm == pytest.approx(result.importance()["importance"].to_dict())
    assert "binomial_deviance" in run(f"{survey} --model gradient-boosting --early-stopping")
    assert "coverage" in run(f"{survey} --model bayesian-ridge --scoring crps,coverage")

    run("split rows.gpkg --method loo --buffer-size 2km --background label=0 -o loo.csv")
    assert len(scv.read_folds("loo.csv")) == geopandas.read_file("rows.gpkg")["label"].sum()
    among = "--method knndm --space features --features value --prediction-area rows.gpkg"
    assert "KNNDM" in run(f"split rows.gpkg {among}")
    presences = "evaluate rows.gpkg --target label --background label=0 --features value"
    assert "boyce" in run(f"{presences} --model logistic")
