"""The page of folds, in real browsers."""

import io
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from matplotlib import image
from sklearn.linear_model import Ridge

import spatialcv as scv
from spatialcv.folds.reasons import explained_roles
from spatialcv.rows.samples import read_locations
from spatialcv.viz.view import View
from tests.designs import designs, panel
from tests.helpers import DATA, WGS84, frame, square

pytest.importorskip("jinja2")


def pick(page, fold):
    page.get_by_label("Show", exact=False).and_(page.locator("select")).select_option(
        label=f"Fold {fold}"
    )


def pixel_of(page, point, rows=None):
    """Where a point is on the canvas. ``rows`` are needed if they are drawn in another CRS."""
    if rows is not None:
        point = View.of(read_locations(rows)).place([point])[0]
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
    at = pixel_of(page, pm10.geometry[pm10["lat"].idxmax()], pm10)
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
    page.click("canvas", position=pixel_of(page, tested.geometry.iloc[0], pm10))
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
    assert all(re.fullmatch(r"\d+(\.\d{1,3})?°[NE]|\d+ k?m|[0-4]", label) for label in labels)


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
    assert "50\\u00b0N" in scv.SpatialBlockCV().make_folds(pm10).explore(rows=False).html
    times = 2020 + np.arange(8) / 8
    page = scv.TimeSeriesSplit(3).make_folds(times, timestamps=times).explore()
    assert "Tests within 2020.25 to 2020.375" in page.html


def test_every_fold_of_every_repeat_can_be_chosen_and_is_in_the_address(open_page, pm10):
    folds = scv.BufferedSpatialCV(5, buffer_size="30 km", n_repeats=10).make_folds(pm10)
    page = open_page(folds, columns=["station_id"])
    assert page.locator("optgroup").count() == 10 and page.locator("#picker option").count() == 60
    page.click("canvas", position=pixel_of(page, pm10.geometry[0], pm10))
    tested = [str(fold) for fold, (_, test) in enumerate(folds) if 0 in test]
    assert len(tested) == 10 and f"Tested in folds {', '.join(tested)}" in page.inner_text(
        "#details"
    )
    page.select_option("#picker", label="All folds of repeat 9")
    assert "Fold 45" in page.inner_text("#legend") and page.url.endswith("#repeat=9")
    pick(page, 47)
    assert page.url.endswith("#fold=47") and "Buffer" in page.inner_text("#legend")
    page.reload()
    page.evaluate("ready.then(() => true)")
    assert page.inner_text("#caption").startswith(f"Fold 47 (repeat 9): {len(folds[47][1]):,} test")


def test_a_search_takes_several_words_and_puts_exact_values_first(open_page, pm10, meuse):
    page = open_page(scv.SpatialBlockCV().make_folds(pm10), columns=["station_id", "date"])
    page.get_by_label("Find").fill("DESH001 2005-06-25")
    page.get_by_label("Find").press("Enter")
    (row,) = pm10.query("station_id == 'DESH001' and date == '2005-06-25'").index
    assert page.inner_text("#found") == "1 row"
    assert page.inner_text("#details").startswith(f"Row {row}\n")
    rows = meuse.assign(plot=np.arange(155)[::-1])
    page = open_page(scv.SpatialBlockCV().make_folds(rows), columns=["plot"])
    page.get_by_label("Find").fill("5")
    assert page.locator("#rows td:first-child").all_text_contents()[:2] == ["149", "5"]


def test_the_page_neither_jumps_nor_traps_scrolling(open_page, pm10):
    page = open_page(scv.SpatialBlockCV().make_folds(pm10))
    page.set_viewport_size({"width": 1366, "height": 650})
    page.wait_for_timeout(100)
    box, at = page.locator("canvas").bounding_box(), pixel_of(page, pm10.geometry[0], pm10)
    page.mouse.click(box["x"] + at["x"], box["y"] + at["y"])
    assert "rows at this location" in page.inner_text("#tip")
    assert page.locator("canvas").bounding_box() == box
    wheel = """(canvas, ctrlKey) => canvas.dispatchEvent(
        new WheelEvent("wheel", {deltaY: -300, ctrlKey, cancelable: true}))"""
    assert page.locator("canvas").evaluate(wheel, False) and zoom_of(page) == 1
    assert not page.locator("canvas").evaluate(wheel, True) and zoom_of(page) > 2
    assert "pan-y" in page.evaluate(
        "getComputedStyle(document.querySelector('canvas')).touchAction"
    )


def written_on(page, action):
    """The texts that are drawn on any canvas during a call of the page's own."""
    return page.evaluate(f"""ready.then((page) => {{
        const written = [], {{prototype}} = CanvasRenderingContext2D, own = prototype.fillText;
        prototype.fillText = function (text, ...rest) {{
            written.push(text.trim());
            own.call(this, text, ...rest);
        }};
        page.{action};
        return written;
    }})""")


def test_the_view_is_saved_with_its_title_legend_and_scale(open_page, browser, pm10, tmp_path):
    folds = scv.SpatialBlockCV(10).make_folds(pm10)
    page = open_page(folds)
    texts = written_on(page, "frame.picture()")
    assert {folds.description, "Fold 9", "50°N", "100 km"} <= set(texts)
    assert sorted(int(text) for text in texts if text.isdigit()) == sorted(folds.blocks["fold"])
    assert "EPSG:4326" in " ".join(texts) and "Natural Earth" in " ".join(texts)
    if browser.browser_type.name == "chromium":
        with page.expect_download() as download:
            page.get_by_text("Save picture").click()
        picture = image.imread(download.value.path(), format="png")
        assert picture.shape[1] == 2400 and picture[..., 3].min() == 1 and picture.std() > 0.1


def test_the_scale_is_true_where_the_view_is(open_page):
    rows = frame(square(side=40) + np.array([0, 35]), 4326)
    page, view = open_page(scv.SpatialBlockCV().make_folds(rows)), View.of(read_locations(rows))
    code = """xy => ready.then(({painter: {axes, view}}) => {
        view.centreOn(...view.toLattice(...axes.fromMap(view, ...xy)));
        return axes.scaleAt(view);
    })"""
    x, y = view.place([shapely.Point(3, 40)])[0].coords[0]
    lon, lat = pyproj.Transformer.from_crs(view.crs, 4326, always_xy=True).transform(x + 100, y)
    assert page.evaluate(code, [x, y]) == pytest.approx(
        WGS84.inv(3, 40, lon, lat)[2] / 100, rel=2e-3
    )


def test_it_prints_in_its_own_shape_with_its_legend(open_page, browser, pm10):
    if browser.browser_type.name != "chromium":
        pytest.skip("Firefox cannot be told to print")
    page = open_page(scv.SpatialBlockCV().make_folds(pm10))
    before = page.locator("canvas").bounding_box()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 673, "height": 900})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    after = page.locator("canvas").bounding_box()
    assert after["width"] / after["height"] == pytest.approx(
        before["width"] / before["height"], rel=0.005
    )
    assert page.evaluate("document.querySelector('canvas').width") == 2400
    assert page.evaluate("getComputedStyle(byId('legend')).printColorAdjust") == "exact"
    assert not page.get_by_text("Save picture").is_visible()


def test_two_stretches_are_named_and_so_is_the_gap(open_page):
    rows = panel(n_sites=12)
    cv = scv.SpaceTimeCV(scv.SpatialBlockCV(2), scv.CombinatorialPurgedCV(4, 2, "5D"))
    folds = cv.make_folds(rows, timestamps="date")
    page = open_page(folds)
    pick(page, 1)
    stretches = re.findall(r"(\S{10}) to (\S{10})", page.inner_text("#caption"))
    in_test = np.any([rows["date"].between(*ends) for ends in stretches], axis=0)
    assert len(stretches) == 2 and in_test[folds[1][1]].all() and not in_test[folds[1][0]].any()
    page.get_by_text("List more").click()
    roles = page.locator("#rows td:last-child").all_text_contents()
    near = [
        (rows["date"] - pd.Timestamp(end)).abs() <= pd.Timedelta("5D")
        for end in np.ravel(stretches)
    ]
    assert ["gap" in role for role in roles] == (np.any(near, axis=0) & ~in_test).tolist()
