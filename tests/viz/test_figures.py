import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from sklearn.linear_model import LogisticRegression, Ridge

import spatialcv as scv
from spatialcv.viz.diagram import Diagram
from spatialcv.viz.style import ROLE_COLOURS
from tests.designs import designs, panel
from tests.helpers import frame, square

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


def test_the_antimeridian_does_not_split_the_map():
    rows = frame((square(side=6) + np.array([357, 237])) % 360 - 180, 4326)
    axes = scv.SpatialBlockCV().make_folds(rows).plot().axes[0]
    assert np.ptp(axes.get_xlim()) < 12
    assert axes.get_aspect() == pytest.approx(2, rel=0.03)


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
    assert page.count('src="data:image/png') == 7 and "<script" not in page
    for text in (
        "&lt;script&gt;{{ 7*7 }}",
        "EPSG:28992",
        "seed was 3",
        "scikit-learn 1.",
        f"{result.pooled['roc_auc']:.4g}",
        "Target leakage",
    ):
        assert text in page
