"""The visible tables, read as a colleague without spatialcv would."""

import csv
import re
import shutil
import subprocess

import geopandas
import numpy as np
import pandas as pd
import pytest

import spatialcv as scv
from spatialcv.folds import runs
from tests.designs import designs, panel
from tests.helpers import ROOT, as_lists, frame, square

ROWS = panel(n_sites=20)


def listed(cell):
    ends = [entry.split("..") for entry in cell.split("|") if entry]
    return {fold for pair in ends for fold in range(int(pair[0]), int(pair[-1]) + 1)}


def splits_shown(lines):
    tested, excluded = ([listed(line[c]) for line in lines] for c in ("tested_in", "excluded_in"))
    return [
        (
            [i for i in range(len(lines)) if fold not in tested[i] | excluded[i]],
            [i for i in range(len(lines)) if fold in tested[i]],
        )
        for fold in range(max(set().union(*tested)) + 1)
    ]


MANY_FOLDS = {
    "repeats": scv.BufferedSpatialCV(3, buffer_size="4 km", n_repeats=40),
    "repeats-groups": scv.SpatialBlockCV(3, n_repeats=15, groups="site"),
    "pairs": scv.LeaveGroupsOut(2, 20, groups=["site", "episode"]),
    "loo-groups": scv.BufferedLeaveOneOut("4 km", groups="episode"),
    "windows": scv.ExpandingWindowCV(10, timestamps="date"),
}


@pytest.mark.parametrize("name", [*designs(ROWS), *MANY_FOLDS])
@pytest.mark.parametrize("crs", [32633, 4326])
def test_the_lists_of_folds_give_the_splits(name, crs, tmp_path):
    rows = ROWS.to_crs(crs).astype({"episode": str})
    folds = (designs(rows) | MANY_FOLDS)[name].make_folds(rows, "label")
    folds.to_file(tmp_path / "a.csv")
    with open(tmp_path / "a.csv", newline="") as file:
        assert splits_shown(list(csv.DictReader(file))) == as_lists(folds)


def test_leave_one_out_among_polygons(tracts, tmp_path):
    folds = scv.BufferedLeaveOneOut("5 km").make_folds(tracts)
    folds.to_file(tmp_path / "a.gpkg")
    rows = geopandas.read_file(tmp_path / "a.gpkg", layer="rows")
    assert splits_shown(rows.to_dict("records")) == as_lists(folds)


@pytest.mark.parametrize(
    "cv",
    [
        scv.BufferedLeaveOneOut("10 m"),
        scv.ExpandingWindowCV(10, 5, 5),
        scv.LeaveOneGroupOut(groups=np.arange(5000) % 100),
    ],
)
def test_size_follows_the_exclusions_and_not_the_folds(cv, tmp_path):
    cv.make_folds(frame(square(5000, side=1000))).to_file(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").stat().st_size < 45 * 5000


def test_too_many_exclusions_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "MAX_RUNS", 100)
    for name in ("buffered-loo", "buffered"):
        with pytest.raises(ValueError, match="more than 100 times"):
            designs(ROWS)[name].make_folds(ROWS).to_file(tmp_path / "a.gpkg")


def test_a_row_cannot_have_two_roles(tmp_path):
    folds = scv.Folds.from_splits([([0, 1, 2], [2, 3])], scv.KFold(2).make_folds(range(4)).samples)
    with pytest.raises(ValueError, match="trains and tests on row 2"):
        folds.to_file(tmp_path / "a.csv")


def test_a_csv_that_was_sorted_and_saved_by_a_spreadsheet(tmp_path):
    folds = MANY_FOLDS["repeats"].make_folds(ROWS)
    folds.to_file(tmp_path / "a.csv", columns=["value"])
    table = pd.read_csv(tmp_path / "a.csv").sort_values("value").rename(columns=str.upper)
    table.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert as_lists(scv.read_folds(tmp_path / "a.csv").split(ROWS)) == as_lists(folds)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("name", ["buffered-loo", "kfold", "windows"])
def test_the_manuals_lines_of_r(name, tmp_path):
    folds = (designs(ROWS) | MANY_FOLDS)[name].make_folds(ROWS)
    folds.to_file(tmp_path / "folds.csv")
    code = re.search(r"```r\n(.*?)```", (ROOT / "docs" / "files.md").read_text("utf-8"), re.DOTALL)[
        1
    ]
    (tmp_path / "a.R").write_text(f"{code}\ncat(train - 1, '\\n'); cat(test - 1, '\\n')")
    done = subprocess.run(
        ["Rscript", "a.R"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    printed = tuple([int(row) for row in line.split()] for line in done.stdout.splitlines())
    assert printed == as_lists(folds)[2] and len(code.splitlines()) <= 5
