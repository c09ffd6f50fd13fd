"""Run every example, and every code block of the manual."""

import inspect
import os
import re
import runpy
import shlex
import shutil
from typing import Any

import pytest

import spatialcv
from spatialcv.cli import main
from tests.helpers import DATA, ROOT

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(DATA)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", sorted(p for p in PAGES if BLOCK.search(p.read_text("utf-8"))), ids=lambda p: p.stem
)
@pytest.mark.slow
def test_code_blocks(page, tmp_path):
    text, namespace = page.read_text("utf-8"), {"__name__": __name__}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        # Lines that install or build are what CI itself runs.
        for line in re.findall(r"^spatialcv (.*)", code.replace("\\\n", ""), re.MULTILINE):
            with pytest.raises(SystemExit, match="0"):
                main(shlex.split(line, comments=True))
    for picture in re.findall(r"!\[.*?\]\((.*?)\)", text):
        drawn = tmp_path / os.path.basename(picture)
        assert drawn.exists(), f"No code on the page draws {picture}"
        if os.environ.get("SPATIALCV_KEEP_FIGURES"):
            shutil.copy(drawn, page.parent / picture)


@pytest.mark.parametrize("study", ["pm10", "zinc", "leukemia"])
@pytest.mark.slow
def test_examples(study, tmp_path):
    runpy.run_path(str(ROOT / "examples" / f"{study}.py"))
    assert {f"{study}_map.html", f"{study}_report.html"} <= set(os.listdir(tmp_path / "output"))


@pytest.mark.filterwarnings("ignore:Missing values.*aod")
@pytest.mark.slow
def test_the_atlanta_study_maps_a_month(tmp_path):
    runpy.run_path(str(ROOT / "examples" / "atlanta.py"))
    mapped = pytest.importorskip("xarray").load_dataset(tmp_path / "output" / "atlanta_pm25.nc")
    assert mapped["predicted"].shape == (30, 50, 48) and mapped["predicted"].notnull().all()
    made = set(os.listdir(tmp_path / "output"))
    assert {"atlanta_report.html", "atlanta_counties.csv", "atlanta_counties.png"} <= made


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in spatialcv.__all__ if not re.search(rf"\b{name}\b", page)] == []


@pytest.mark.slow
def test_the_no2_study_is_short_and_makes_a_map(tmp_path):
    path = ROOT / "examples" / "no2.py"
    runpy.run_path(str(path))
    assert {"no2.tif", "no2_report.html"} == set(os.listdir(tmp_path / "output"))
    assert len([line for line in path.read_text("utf-8").splitlines()[1:] if line]) < 15


@pytest.mark.parametrize("name", sorted(set(spatialcv.__all__) - {"datasets"}))
def test_every_public_name_is_documented_and_typed(name):
    public = getattr(spatialcv, name)
    assert ">>> " in public.__doc__
    if ("Attributes:" in public.__doc__ and "Args:" not in public.__doc__) or name == "BlockPlan":
        return  # a result, which users do not construct
    for parameter in inspect.signature(public).parameters.values():
        if parameter.kind is not parameter.VAR_KEYWORD:
            assert re.search(rf"^ +\*?{parameter.name}: \S", public.__doc__, re.MULTILINE)
            assert parameter.annotation not in (Any, parameter.empty)
