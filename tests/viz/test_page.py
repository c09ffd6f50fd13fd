"""The page of folds, in real browsers."""

import io
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import geopandas
import numpy as np
import pytest
import shapely
from matplotlib import image
from sklearn.linear_model import Ridge

import spatialcv as scv
from spatialcv.folds.reasons import explained_roles
from tests.designs import designs, panel
from tests.helpers import DATA, frame, square

pytest.importorskip("jinja2")


def pick(page, fold):
    page.get_by_label("Show", exact=False).and_(page.locator("select")).select_option(
        label=f"Fold {fold}"
    )


def pixel_of(page, point):
    """Where a point in the map's coordinates is on the canvas."""
    code = "xy => ready.then(({painter}) => painter.axes.fromMap(painter.view, ...xy))"
    return dict(zip("xy", page.evaluate(code, [point.x, point.y]), strict=True))


def colour_at(page, pixel):
    code = """({x, y}) => ready.then(({painter}) => {
        painter.draw();
        return [...painter.pen.getImageData(x, y, 1, 1).data];
    })"""
    return page.evaluate(code, pixel)


def zoom_of(page):
    return page.evaluate("ready.then(({painter: {view}}) => view.scale / view.fitting)")


@pytest.mark.parametrize(
    "name", ["buffered", "buffered-loo", "forward-buffered", "group", "period"]
)
def test_the_list_gives_every_rows_role(open_page, name):
    rows = panel(n_sites=12)
    folds = designs(rows)[name].make_folds(rows)
    page, (train, test) = open_page(folds), folds[-1]
    pick(page, len(folds) - 1)
    page.get_by_text("List more").click()
    cells = page.locator("#rows td:last-child").all_text_contents()
    assert np.flatnonzero([cell == "training" for cell in cells]).tolist() == train.tolist()
    assert np.flatnonzero([cell == "test" for cell in cells]).tolist() == test.tolist()
    assert f"{len(test)} test, {len(train)} training" in page.inner_text("#caption")
    assert ("repeat 2" in page.inner_text("#caption")) == (name == "buffered")


def test_a_tract_answers_for_itself_and_not_for_its_block(open_page):
    tracts = scv.read_samples(DATA / "ny_leukemia.gpkg")
    folds = scv.BufferedSpatialCV(buffer_size="2 km").make_folds(tracts)
    table = folds.to_frame()
    row = tracts[table["role_2"] == "excluded"].area.idxmax()
    page = open_page(folds, columns=["AREAKEY"])
    pick(page, 2)
    page.hover("canvas", position=pixel_of(page, tracts.geometry[row].representative_point()))
    assert page.inner_text("#tip").splitlines() == [
        f"Row {row}",
        f"AREAKEY: {tracts['AREAKEY'][row]}",
        f"Tested in fold {table['fold'][row]}",
        "In fold 2: excluded, as it is within 2 km of a held-out row",
    ]
    # The buffer's edge is drawn over the tracts, in its own colour.
    edge = tracts[table["fold"] == 2].buffer(2000).union_all().boundary & tracts.geometry[row]
    red, _, blue, _ = colour_at(
        page, pixel_of(page, shapely.line_merge(edge).interpolate(0.5, normalized=True))
    )
    assert red > blue + 60


def test_stations_on_both_sides_are_marked_and_counted(open_page, pm10):
    page = open_page(scv.KFold(5, True, 0).make_folds(pm10))
    assert "Rows of several folds share 69 locations" in page.inner_text("#caption")
    pick(page, 1)
    assert "69 of those also train" in page.inner_text("#caption")
    assert "On both sides" in page.inner_text("#legend")
    at = pixel_of(page, pm10.geometry[pm10["lat"].idxmax()])
    left, right = (colour_at(page, at | {"x": at["x"] + step})[:3] for step in (-3, 3))
    assert (left, right) == ([213, 94, 0], [0, 114, 178])


def test_a_fold_in_space_and_time_shows_its_own_places_and_dates(open_page, pm10):
    cv = scv.SpaceTimeCV(scv.BufferedSpatialCV(4, buffer_size="50 km"), scv.TimeSeriesSplit(3))
    folds = cv.make_folds(pm10, timestamps="date")
    page, tested = open_page(folds), pm10.iloc[folds[7][1]]
    pick(page, 7)
    caption = page.inner_text("#caption")
    assert f"{tested['date'].min()} to {tested['date'].max()}" in caption
    assert f"at {tested['station_id'].nunique()} locations, and none" in caption
    page.click("canvas", position=pixel_of(page, tested.geometry.iloc[0]))
    count = (tested["station_id"] == tested["station_id"].iloc[0]).sum()
    assert f"\n{count} test\n" in page.inner_text("#details")


def test_a_phone_and_a_keyboard(open_page, browser, meuse):
    touch = browser.browser_type.name == "chromium"
    page = open_page(scv.BufferedSpatialCV(buffer_size=100).make_folds(meuse), 390, touch)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    (page.tap if touch else page.click)("canvas", position=pixel_of(page, meuse.geometry[147]))
    assert page.inner_text("#details").startswith("Row 147\n")
    page.get_by_label("Find").fill("81")
    page.get_by_label("Show row 81").press("Enter")
    page.locator("canvas").focus()
    for key in ("+", "+", "ArrowLeft", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert zoom_of(page) == pytest.approx(4)
    assert page.inner_text("#details").startswith("Row 81\n")


def test_labels_stay_round_at_any_zoom(open_page, pm10):
    page = open_page(scv.SpatialBlockCV().make_folds(pm10))
    labels = page.evaluate("""ready.then(({painter}) => {
        const written = [];
        painter.pen.fillText = (text) => written.push(text);
        for (let step = 0; step < 9; step++) painter.view.zoom(2), painter.draw();
        return written;
    })""")
    assert len(labels) > 40
    assert all(re.fullmatch(r"\d+(\.\d{1,3})?°[NE]|\d+ k?m", label) for label in labels)


def test_the_users_text_stays_text(open_page, counties):
    text = "</script><img src=x onerror=alert(1)> {{ 7*7 }} `$x$`"
    folds = scv.BufferedSpatialCV(buffer_size="10 km").make_folds(counties.assign(**{text: text}))
    page = open_page(folds, columns=[text], outline=counties.dissolve())
    page.get_by_label("Find").fill("ONERROR")
    page.get_by_label("Show row 3", exact=True).click()
    assert f"{text}: {text}" in page.inner_text("#details")
    assert page.inner_text("#found") == "100 rows" and page.locator("img").count() == 0


def test_without_rows_the_page_has_blocks_alone(open_page, meuse):
    folds = scv.BufferedSpatialCV(buffer_size=100).make_folds(meuse)
    page, block = open_page(folds, rows=False), folds.blocks.iloc[0]
    pick(page, block["fold"])
    page.click("canvas", position=pixel_of(page, block.geometry.centroid))
    assert page.inner_text("#details").endswith(f"Held out in fold {block['fold']}")
    code = "ready.then(({rows, painter}) => rows.count + rows.nPlaces + painter.zones.length)"
    assert page.evaluate(code) == 0


def test_every_one_of_a_million_rows_is_on_a_small_page(open_page, tmp_path):
    xy = square(1_000_000, side=600)
    folds = scv.BufferedSpatialCV(buffer_size=2).make_folds(xy, coordinates=xy)
    page = open_page(folds)
    page.get_by_label("Find").fill("999998")
    page.get_by_label("Show row 999998").click()
    assert f"Tested in fold {folds.to_frame()['fold'][999_998]}" in page.inner_text("#details")
    assert (tmp_path / "page.html").stat().st_size < 10e6


def test_tiles_come_from_the_users_address(open_page, pm10):
    green, asked = io.BytesIO(), []
    image.imsave(green, np.full((256, 256, 3), [0.0, 1.0, 0.0]), format="png")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(tuple(map(int, re.findall(r"\d+", self.path))))
            self.send_response(200)
            self.send_header("Content-Type", "image/png")
            self.end_headers()
            self.wfile.write(green.getvalue())

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}.png"
        page = open_page(scv.SpatialBlockCV().make_folds(pm10), basemap=(address, "© <Us>"))
        loaded = """ready.then(({painter}) => (painter.draw(),
            Promise.all([...painter.axes.images.values()].map((tile) => tile.decode()))))"""
        page.evaluate(loaded)
        page.wait_for_timeout(100)
        shot = image.imread(io.BytesIO(page.locator("canvas").screenshot()))
        server.shutdown()
    assert shot[300, 100, :3] == pytest.approx([0.6, 1, 0.6], abs=0.01)
    assert (6, 33, 21) in asked  # the tile that holds 10°E, 51°N
    assert "© <Us>" in page.inner_text("#help")


def test_tiles_only_on_request():
    folds = scv.SpatialBlockCV().make_folds(frame(square() * 1000 + [4e5, 5e6]))
    assert "img-src data: https://gibs.earthdata.nasa.gov" in folds.explore(basemap=True).html
    assert "https:" not in folds.explore().html
    assert folds.explore()._repr_html_().startswith("<iframe srcdoc=")
    with pytest.raises(ValueError, match="address such as"):
        folds.explore(basemap="https://host; script-src */{z}/{x}/{y}")


def test_each_reason_is_true_of_its_rows():
    rows = panel()
    for name, cv in designs(rows).items():
        folds, reasons = cv.make_folds(rows, "label"), []
        train, test = folds[-1]
        states = explained_roles(folds.plan, folds.samples, len(folds) - 1, reasons)
        assert np.array_equal(np.flatnonzero(states < 2), np.union1d(train, test))
        for code, reason in enumerate(reasons, 2):
            given = rows.iloc[np.flatnonzero(states == code)]
            assert "leave" not in reason, name
            if "shares a group" in reason and name != "forward-group":
                assert given["site"].isin(rows["site"].iloc[test]).all()
            if "within 4 km" in reason and name != "forward-buffered":
                assert (given.distance(rows.iloc[test].union_all()) <= 4000).all()
            if "place is held out, but" in reason:
                assert not given["date"].between(*rows["date"].iloc[test].agg(["min", "max"])).any()


def test_rows_that_somebodys_split_has_on_both_sides(open_page, meuse):
    splits = [(np.arange(100), np.arange(80, 155))]
    page = open_page(scv.evaluate(Ridge(), meuse, "zinc", features=["dist"], cv=splits).folds)
    pick(page, 0)
    assert "20 of those also train" in page.inner_text("#caption")
    page.get_by_label("Find").fill("85")
    assert "which is a leak" in page.inner_text("#rows")


def test_the_nearer_of_two_lines_answers(open_page):
    ends = [(0, 0), (1000, 0)], [(100, 8), (900, 8)], [(0, 800), (1000, 800)]
    page = open_page(scv.KFold(3).make_folds(geopandas.GeoSeries(shapely.linestrings(ends))))
    page.click("canvas", position=pixel_of(page, shapely.Point(500, 0)))
    assert page.inner_text("#details").startswith("Row 0")


def test_blocks_alone_in_degrees_and_numbers_as_times(pm10):
    assert "degrees" in scv.SpatialBlockCV().make_folds(pm10).explore(rows=False).html
    times = 2020 + np.arange(8) / 8
    page = scv.TimeSeriesSplit(3).make_folds(times, timestamps=times).explore()
    assert "Tests within 2020.25 to 2020.375" in page.html
