from importlib import resources

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba, to_rgba_array
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression, Ridge

import spatialcv as scv
from spatialcv.folds.colours import fold_colours
from spatialcv.viz.diagram import Diagram
from spatialcv.viz.scene import Scene
from spatialcv.viz.style import ROLE_COLOURS
from tests.designs import designs, panel
from tests.helpers import frame, geodesics, globe, square

ROWS = panel(n_sites=20)


def points_drawn(axes, colour):
    marks = [c for c in axes.collections if isinstance(c, PathCollection) and len(c.get_sizes())]
    return {
        tuple(xy)
        for c in marks
        if tuple(c.get_facecolor()[0]) == to_rgba(colour)
        for xy in c.get_offsets()
    }


def test_panels_show_the_rows_that_are_yielded(meuse):
    folds, xy = (
        scv.BufferedSpatialCV(3, buffer_size="200 m").make_folds(meuse),
        meuse.get_coordinates().to_numpy(),
    )
    for axes, (train, test) in zip(folds.plot().axes[1:], folds, strict=True):
        sides = (train, test, np.setdiff1d(np.arange(155), [*train, *test]))
        assert [points_drawn(axes, c) for c in ROLE_COLOURS] == [
            set(map(tuple, xy[s])) for s in sides
        ]
        assert (
            axes.get_aspect() == 1
            and f"{len(test)} test\n{len(train)} training" in axes.get_title()
        )
    assert not any(
        points_drawn(axes, c) for axes in folds.plot(rows=False).axes for c in ROLE_COLOURS
    )


def texts(axes):
    labels = *axes.texts, *axes.get_xticklabels(), *axes.get_yticklabels()
    return [label.get_text() for label in labels]


def scale_bar(axes):
    """Its length in the map's units, and the metres that it claims."""
    (bar,) = (artist for artist in axes.artists if isinstance(artist, AnchoredSizeBar))
    number, unit = bar.txt_label.get_text().replace(",", "").split()[:2]
    return bar.size_bar.get_children()[0].get_width(), float(number) * {"m": 1, "km": 1000}[unit]


ARCTIC = np.column_stack([square(side=360)[:, 0] - 180, 80 + square(seed=1, side=10)[:, 0]])
PLACES = {
    "Fiji": (frame((square(side=6) + np.array([357, 160])) % 360 - 180, 4326), "180°"),
    "Arctic": (frame(ARCTIC, 4326), "80°N"),
    "Antarctic": (frame(-ARCTIC, 4326).to_crs(3031), "80°S"),
    "Web Mercator": (frame(square(side=4) + np.array([20, 66]), 4326).to_crs(3857), "68°N"),
    "feet": (frame(square(side=1) + np.array([-75, 40]), 4326).to_crs(2263), "40.5°N"),
    "world": (frame(globe(200), 4326), "60°W"),
}


@pytest.mark.parametrize("name", PLACES)
def test_the_map_says_where_it_is_and_how_large(name):
    rows, label = PLACES[name]
    axes = scv.SpatialBlockCV().make_folds(rows).plot(folds=[]).axes[0]
    assert label in texts(axes) and axes.get_aspect() == 1
    assert all(float(text[:-2]) <= 90 for text in texts(axes) if text.endswith(("°N", "°S")))
    assert f"EPSG:{rows.crs.to_epsg()}" in axes.get_xlabel() and "Natural" in axes.get_xlabel()
    # Rows at which the map is measured, against the ground.
    drawn = next(c for c in axes.collections if len(c.get_offsets()) == len(rows)).get_offsets()
    length, metres = scale_bar(axes)
    on_map = cdist(drawn, drawn) * metres / length
    ground = geodesics(rows.to_crs(4326).get_coordinates().to_numpy())
    if name == "world":
        assert "at the centre" in axes.artists[0].txt_label.get_text()
        near = np.flatnonzero(np.hypot(*drawn.T) < 3e6)
        across = np.abs(drawn[near, :1] - drawn[near, 0]) > 5 * np.abs(
            drawn[near, 1:] - drawn[near, 1]
        )
        on_map, ground = (table[np.ix_(near, near)][across] for table in (on_map, ground))
    assert ground.size and on_map == pytest.approx(ground, rel=0.08 if name == "world" else 0.015)


@pytest.mark.parametrize("n_folds", [5, 10, 50])
def test_each_block_has_its_number(counties, n_folds):
    folds = scv.SpatialBlockCV(n_folds, block_size="50 km").make_folds(counties.to_crs(32119))
    axes = folds.plot().axes[0]
    numbers = [text for text in axes.texts if text.get_text().isdigit()]
    assert len(numbers) == len(folds.blocks)
    places = np.array([text.get_position() for text in numbers])
    assert [int(text.get_text()) for text in numbers] == folds.assign(places)["fold"].tolist()


def test_ten_colours_differ_in_grey():
    linear = to_rgba_array(fold_colours(10))[:, :3] ** 2.2
    lightness = 116 * (linear @ [0.2126, 0.7152, 0.0722]) ** (1 / 3) - 16
    assert np.diff(np.sort(lightness)).min() > 6


def test_borders_are_drawn_where_they_help_and_can_be_turned_off(pm10, meuse):
    def lines(folds, **options):
        axes = folds.plot(folds=[], **options).axes[0]
        return sum(map(len, axes.collections[0].get_segments())), "Natural" in axes.get_xlabel()

    folds = scv.SpatialBlockCV().make_folds(pm10)
    count, is_credited = lines(folds)
    assert 100 < count < 3000 and is_credited
    assert (
        lines(folds, outline=False) == lines(scv.SpatialBlockCV().make_folds(meuse)) == (0, False)
    )
    assert resources.files("spatialcv.viz").joinpath("borders.npz").stat().st_size < 500_000


def test_the_prediction_area_is_drawn_even_once_it_is_gone(meuse, meuse_grid, tmp_path):
    meuse_grid.to_file(tmp_path / "area.gpkg")
    outline = meuse_grid.buffer(20, cap_style="square").union_all()
    for area in (tmp_path / "area.gpkg", outline):
        folds = scv.KNNDM(prediction_area=area).make_folds(meuse)
        (tmp_path / "area.gpkg").unlink(missing_ok=True)
        drawn = Scene.of(folds, [], None, True).area[0]
        assert (drawn ^ outline).area < 0.1 * outline.area
        assert "Prediction area" in [t.get_text() for t in folds.plot().legends[0].get_texts()]
    folds.to_file(tmp_path / "folds.gpkg")
    assert "not drawn" in scv.read_folds(tmp_path / "folds.gpkg").plot().get_suptitle()


def test_folds_and_audits_show_in_a_notebook(meuse):
    folds = scv.SpatialBlockCV().make_folds(meuse)
    assert folds._repr_html_().count("<tr") == 6 and "SpatialBlockCV" in folds._repr_html_()
    assert "summary()" in scv.BufferedLeaveOneOut(100).make_folds(meuse)._repr_html_()
    rows = meuse.assign(**{"<b>": meuse["zinc"]})
    shown = scv.audit(folds, rows, "zinc", features=["<b>"])._repr_html_()
    assert "FAILED</b>" in shown and "&lt;b&gt;" in shown


@pytest.mark.parametrize("name", designs(ROWS))
def test_every_design_has_a_figure(name):
    folds = designs(ROWS)[name].make_folds(ROWS, "label")
    figure = folds.plot()
    assert figure._repr_png_().startswith(b"\x89PNG") and folds.method in figure.get_suptitle()


def test_the_diagram_covers_the_right_rows():
    pieces = Diagram.of(scv.PurgedKFoldCV(3, 2).make_folds(np.zeros(30))).pieces.query("fold == 1")
    assert pieces[["role", "left", "right"]].to_numpy().tolist() == [
        [0, 0, 8],
        [2, 8, 10],
        [1, 10, 20],
        [2, 20, 22],
        [0, 22, 30],
    ]


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")]
)
def test_figure_files(tracts, tmp_path, suffix, start):
    scv.BufferedSpatialCV(2, buffer_size=0).make_folds(tracts).to_file(
        tmp_path / f"a.{suffix}", outline=tracts.envelope[:1].to_crs(4326)
    )
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


def test_many_points_are_thinned_and_say_so():
    xy = square(30_000)
    assert (
        "20,000 of 30,000"
        in scv.SpatialBlockCV(2).make_folds(xy, coordinates=xy).plot().get_suptitle()
    )


def test_diagnostic_figures(meuse, meuse_grid):
    cv, y = scv.SpatialBlockCV(), np.log(meuse["zinc"])
    results = {
        "Range": scv.estimate_range(meuse, y),
        "pessimistic": scv.distance_report(cv, meuse, prediction_area=meuse_grid),
        "inside": scv.area_of_applicability(meuse, meuse_grid, features=["dist", "x"], cv=cv),
    }
    for word, result in results.items():
        assert word in result.plot().get_suptitle() and result.plot()._repr_png_()
    figure = scv.compare(Ridge(), meuse, y, {r"$\nonsense$": cv}, features=["dist"]).plot()
    assert figure._repr_png_() and figure.axes[0].get_yticklabels()[1].get_text() == r"$\nonsense$"


def test_the_report(meuse, meuse_grid, tmp_path):
    pytest.importorskip("jinja2")
    name = "<script>{{ 7*7 }}"
    rows, cv = (
        meuse.rename(columns={"dist": name}),
        scv.KNNDM(prediction_area=meuse_grid, random_state=3),
    )
    result = scv.evaluate(
        LogisticRegression(),
        rows,
        rows["zinc"] > 400,
        features=[name],
        cv=cv,
        param_grid={"C": [1, 9]},
    )
    result.to_file(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count('src="data:image/png') == 7 and "<script>{{" not in page
    for text in (
        "&lt;script&gt;{{ 7*7 }}",
        "EPSG:28992",
        "seed was 3",
        "scikit-learn 1.",
        f"{result.pooled['roc_auc']:.2f}",
        "Target leakage",
    ):
        assert text in page


def test_a_legend_of_ten_folds_fits_the_figure(counties):
    figure = scv.SpatialBlockCV(10).make_folds(counties).plot(folds=[])
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert box.x0 >= 0 and box.x1 <= figure.bbox.x1


def test_a_title_gives_the_repeats_and_no_width_for_kmeans(meuse):
    title = scv.SpatialBlockCV(5, block_shape="kmeans", n_repeats=2).make_folds(meuse).description
    assert title.endswith("10 folds of 155 rows, over 2 repeats, blocks of uneven sizes by k-means")


def test_rows_show_their_folds_where_blocks_are_specks():
    rng = np.random.default_rng(0)
    xy = np.repeat([[10, 50], [150, -30]], 200, axis=0) + rng.normal(0, 0.2, (400, 2))
    figure = scv.SpatialBlockCV(5, block_size="15 km").make_folds(frame(xy, 4326)).plot(folds=[])
    dots = next(c for c in figure.axes[0].collections if isinstance(c, PathCollection))
    assert len(np.unique(dots.get_facecolors(), axis=0)) == 5
