"""The interactive map, in a real browser."""

import shutil

import numpy as np
import pytest

import spatialcv as scv
from tests.designs import designs, panel
from tests.helpers import frame, square

pytest.importorskip("bokeh")
MODEL = "Bokeh.documents[0].get_model_by_name"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        running = driver.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        yield running
        running.close()


@pytest.fixture
def open_page(browser, tmp_path):
    page, faults = browser.new_page(viewport={"width": 1100, "height": 1100}, offline=True), []
    page.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on(
        "request",
        lambda request: faults.append(request.url) if request.url.startswith("http") else None,
    )

    def opened(folds, **options):
        folds.to_file(tmp_path / "folds.html", **options)
        page.goto((tmp_path / "folds.html").as_uri())
        page.locator("canvas").first.wait_for()
        page.wait_for_timeout(300)
        return page

    yield opened
    page.close()
    assert faults == []


def pick(page, fold):
    before = page.locator(".bk-Figure").first.screenshot()
    page.locator("select").select_option(label=f"Fold {fold}")
    page.wait_for_timeout(300)
    assert page.locator(".bk-Figure").first.screenshot() != before


@pytest.mark.parametrize("name", ["buffered", "buffered-loo", "forward-buffered", "group"])
def test_picking_a_fold_shows_its_rows(open_page, name):
    rows = panel(n_sites=20)
    folds = designs(rows)[name].make_folds(rows)
    page, last = open_page(folds), len(folds) - 1
    pick(page, last)
    drawn, shades = (
        np.array(page.evaluate(f"Array.from({MODEL}('rows').data_source.data.{c})"))
        for c in ("row", "shade")
    )
    train, test = folds.spatial_axis[-1]
    np.testing.assert_array_equal(shades == 0, np.isin(drawn, train))
    np.testing.assert_array_equal(shades == 1, np.isin(drawn, test))
    assert page.get_by_text(f"Fold {last}: {len(folds[last][1])} test").is_visible()
    assert page.evaluate(f"{MODEL}('timeline') !== null") == (name in ("forward-buffered", "group"))


def test_hover_shows_counts_and_the_users_text_as_text(open_page, counties):
    text = "</script><img src=x onerror=alert(1)> {{ 7*7 }} `$x$` @row"
    folds = scv.BufferedSpatialCV(buffer_size="10 km").make_folds(counties.assign(**{text: text}))
    page = open_page(folds, columns=[text], outline=counties.dissolve())
    page.locator(".bk-Figure").first.hover(position={"x": 560, "y": 300})
    page.get_by_text(text).first.wait_for()
    assert page.get_by_text(text).count() == 2
    assert page.get_by_text("Rows:", exact=False).count() == 1


def test_without_rows_the_page_has_none(open_page, meuse):
    page = open_page(scv.BufferedSpatialCV(buffer_size=100).make_folds(meuse), rows=False)
    pick(page, 1)
    assert page.evaluate(f"[{MODEL}('rows'), {MODEL}('buffers')]") == [None, None]


def test_a_million_rows_make_a_small_page():
    xy = square(1_000_000, side=600)
    page = scv.BufferedSpatialCV(buffer_size=2).make_folds(xy, coordinates=xy).explore()
    assert len(page.html) < 10e6 and "Points are thinned" in page.html


def test_tiles_only_on_request():
    folds = scv.SpatialBlockCV().make_folds(frame(square() * 1000 + [4e5, 5e6]))
    assert "tile.openstreetmap.org" in folds.explore(basemap=True).html
    assert "tile.openstreetmap.org" not in folds.explore().html
    assert folds.explore()._repr_html_().startswith("<iframe srcdoc=")
