"""The report concludes, tells the truth about what was run, and prints whole."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import spatialcv as scv
from spatialcv._common import to_digits
from spatialcv.viz.errors import plot_area
from spatialcv.viz.methods import methods
from spatialcv.viz.models import model_in_words
from spatialcv.viz.terms import meaning
from spatialcv.viz.verdict import verdict
from spatialcv.viz.works import references
from tests.designs import designs, panel
from tests.helpers import DATA, as_lists

A4_TEXT_WIDTH = 673  # pixels between the margins


def test_the_verdict_says_when_a_model_loses_and_a_split_leaks():
    model, rows = DummyRegressor(strategy="constant", constant=5), panel()
    result = scv.evaluate(model, rows, "value", features=["label"], cv=scv.KFold(), groups="site")
    score, baseline, leak, reach = verdict(result).values()
    assert f"{result.estimate['rmse']:.1f} (95% interval" in score
    assert baseline.startswith("The model does not beat")
    assert leak.startswith("Yes") and "No prediction area" in reach


def test_a_missing_interval_has_its_reason():
    rows = panel().query("region < 3")
    cv = scv.LeaveOneGroupOut(groups="region")
    result = scv.evaluate(Ridge(), rows, "value", features=["label"], cv=cv)
    for text in (verdict(result)["How good is it?"], methods(result)):
        assert "no interval, as it rests on 3 groups" in text


def test_the_methods_give_the_inner_folds_that_were_used():
    scale = FunctionTransformer(np.log1p)
    model = make_pipeline(make_column_transformer((scale, make_column_selector())), Ridge())
    cv, grid = scv.GroupKFold(6, groups="region"), {"ridge__alpha": [0.1, 10]}
    result = scv.evaluate(model, panel(), "value", features=["label"], cv=cv, param_grid=grid)
    text = methods(result)
    assert "2 candidates (alpha of 0.1, 10)" in text and "on 5 inner folds" in text
    assert "log1p" in text and "0x" not in text and "<" not in text
    assert f"against {result.baseline['rmse']:.2f} for the baseline" in text
    assert any(work.startswith("Varma and Simon 2006. Bias") for work in references(text))


#: What the methods must say of each design. They must say none of the rest that is listed here.
SAID = {
    "blocks": ["squares with", "stratified", "2 repeats", "seed", "equal numbers"],
    "blocks-groups": ["squares with", "and went to folds at random", "seed"],
    "own-blocks": ["polygons that we supplied", "in turn"],
    "buffered": ["squares with", "3 repeats", "seed", "equal numbers", "within 4 km"],
    "buffered-hexagon": ["hexagons", "seed", "equal numbers", "within 4 km"],
    "buffered-kmeans": ["k-means", "seed", "equal numbers", "within 4 km"],
    "buffered-groups": ["whole groups", "seed", "within 4 km"],
    "buffered-loo": ["one row at a time", "within 4 km"],
    "environmental": ["environmental clusters", "50% of the weight", "seed"],
    "nndm": ["one row at a time", "Milà"],
    "knndm": ["Linnenbrink", "seed"],
    "kfold": ["rows at random", "seed"],
    "stratified": ["given order", "stratified"],
    "group": ["whole groups", "seed"],
    "stratified-group": ["whole groups", "stratified", "seed"],
    "one-group": ["whole groups"],
    "groups-out": ["whole groups", "2 repeats", "seed"],
    "hierarchical": ["whole groups", "level site", "seed"],
    "forward": ["Tashman", "grew", "A gap of 3"],
    "forward-expanding": ["Tashman", "grew", "A gap of 3"],
    "forward-rolling": ["Tashman", "moved on", "A gap of 3"],
    "forward-group": ["Tashman", "grew", "A gap of 3"],
    "purged": ["one period at a time", "A gap of 3"],
    "purged-combinatorial": ["2 periods at a time", "A gap of 3"],
    "period": ["one month at a time", "A gap of 3"],
    "forward-buffered": [
        *("squares with", "equal numbers", "seed", "within 4 km"),
        *("crossed with", "Tashman", "grew", "A gap of 3"),
    ],
}


@pytest.mark.parametrize("name", designs(panel()))
def test_the_methods_describe_the_design_that_ran_and_no_other(name):
    rows = panel(n_sites=20)
    result = scv.evaluate(Ridge(), rows, "label", features=["value"], cv=designs(rows)[name])
    text = methods(result).split("We scored it")[1].split("Locations were")[0]
    assert f"on {len(result.folds)} fold" in text
    assert not any(mark in text for mark in ("<", "{", "None", "nan ", "the splits of"))
    assert {words for each in SAID.values() for words in each if words in text} == set(SAID[name])
    if "seed" not in text and "assignment" in (cv := designs(rows)[name]).parameters():
        assert as_lists(cv.changed(random_state=7).make_folds(rows, "label")) == as_lists(
            result.folds
        )


def text_of(result, tmp_path, **options):
    result.to_file(tmp_path / "report.html", **options)
    page = (tmp_path / "report.html").read_text("utf-8").split("<main>")[1].split("<script")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.mark.parametrize(
    ("cv", "told"),
    [
        (scv.KFold(5, True), {"groups": "site", "timestamps": "date"}),
        (scv.TimeSeriesSplit(3), {"groups": "site", "timestamps": "date"}),
        (scv.KFold(5, True), {"prediction_area": panel(1).geometry}),
    ],
)
def test_a_failed_audit_comes_first_with_a_design_that_passes(cv, told, tmp_path):
    def scored(cv):
        return scv.evaluate(Ridge(), panel(), "value", features=["label"], cv=cv, **told)

    result = scored(cv)
    text = text_of(result, tmp_path)
    assert text.startswith("Cross-validation of Ridge for value The audit failed")
    first, in_methods = re.findall(r"the folds of cv=(.*?) pass the audit", text)
    assert first == in_methods and "failed the audit" in methods(result)
    assert ("TimeSeriesSplit" in first) == isinstance(cv, scv.TimeSeriesSplit)
    named = eval(first, {name: getattr(scv, name) for name in scv.__all__} | told)
    assert scored(named).overall_status != "FAILED" and "THE AUDIT FAILED" in repr(result)


def test_no_design_is_offered_for_a_feature_that_gives_the_target_away(tmp_path):
    rows = panel().eval("copy = 2 * value")
    result = scv.evaluate(Ridge(), rows, "value", features=["copy"], cv=scv.SpatialBlockCV())
    text = text_of(result, tmp_path)
    assert "No design can mend" in text and "cv=" not in text


def test_the_worst_station_is_named_on_the_map_and_the_worst_month_too(open_page, pm10):
    study = {"features": ["altitude"], "groups": "station_id", "timestamps": "date"}
    result = scv.evaluate(Ridge(), pm10, "PM10", cv=scv.SpatialBlockCV(), **study)
    lines = result.predictions.eval("square = residual ** 2")
    by_station = lines.groupby("group")["square"].mean() ** 0.5
    by_month = lines.groupby(lines["time"].dt.strftime("%Y-%m"))["square"].mean() ** 0.5
    assert result.errors_over_time()["rmse"].tolist() == pytest.approx(by_month.tolist())
    places = result.errors_by_place().set_index("group").sort_index()
    assert places["bias"].tolist() == pytest.approx(-lines.groupby("group")["residual"].mean())
    page, worst = open_page(result), by_station.nlargest(10)
    assert page.locator("#worst td:first-child").all_text_contents() == worst.index.tolist()
    assert f"largest for {by_month.idxmax()}" in page.inner_text("main")
    assert page.inner_text("#legend").endswith(f"to {worst.iloc[0]:.3g}")
    code = """name => ready.then(({painter, data}) => {
        const {codes, labels} = data.columns[0], place = codes.indexOf(labels.indexOf(name));
        return painter.view.toScreen(painter.places.x[place], painter.places.y[place]);
    })"""
    page.click("canvas", position=dict(zip("xy", page.evaluate(code, worst.index[0]), strict=True)))
    station = pm10[pm10["station_id"] == worst.index[0]].iloc[0]
    assert page.inner_text("#details").startswith(
        f"group: {worst.index[0]}\nlongitude: {station.lon:.7g}"
    )


def test_errors_that_cancel_are_still_large():
    rows = panel().assign(value=0.0)
    rows = pd.concat([rows.assign(value=9.0 * sign * (rows["site"] == "s3")) for sign in (1, -1)])
    result = scv.evaluate(
        Ridge(), rows, "value", features=["label"], groups="site", cv=scv.GroupKFold()
    )
    place = result.errors_by_place().set_index("group").loc["s3"]
    assert (place["rmse"], place["bias"]) == pytest.approx((9, 0))


def test_a_classifier_shows_its_events_and_the_map_its_limits(meuse, meuse_grid, tmp_path):
    cv, high = scv.KNNDM(prediction_area=meuse_grid, n_repeats=2), meuse["zinc"] > 1000
    model = LogisticRegression(C=1e4)
    result = scv.evaluate(model, meuse, high, features=["dist"], cv=cv)
    lines = result.predictions
    expected = confusion_matrix(lines["observed"], lines["predicted"]) / 2
    assert result.confusion().to_numpy().tolist() == expected.tolist()
    text = text_of(result, tmp_path, scores_by="ffreq", importance=True, columns=["landuse"])
    for words in (
        *("derived from zinc", "16 of 155", "predicted True", "three in ten", "The map"),
        *("its percentile", "entropy balancing", "Scores by kind of row ffreq", "Importance"),
        "worst places landuse",
    ):
        assert words in text
    assert all(meaning(name) in text for name in result.estimate)
    area = result.error_profile().area
    for sheet in plot_area(area, "zinc", True):
        (hatched,) = (c for c in sheet.axes[0].collections if getattr(c, "hatches", None))
        is_hatched = hatched.get_paths()[0].contains_points(area.get_coordinates())
        assert (is_hatched == ~area["inside"]).mean() > 0.99 and not area["inside"].all()
    assert (
        "derived"
        not in scv.evaluate(Ridge(), meuse, meuse["zinc"], features=["dist"], cv=cv).setup.subject
    )


def test_the_methods_cover_the_newer_outcomes_and_models(meuse):
    villages, cv = scv.read_samples(DATA / "loaloa.csv"), scv.SpatialBlockCV(3)
    model = make_pipeline(scv.SpatialLag(4), scv.EarlyStopping(HistGradientBoostingRegressor()))
    study = {"features": ["MAX9901"], "cv": cv, "baseline": "interpolation"}
    result = scv.evaluate(model, villages, "NO_INF", trials="NO_EXAM", **study)
    text = methods(result, result.error_profile())
    for words in (
        *("prevalence of NO_INF", "examined was NO_EXAM", "4 nearest", "stopped early"),
        *(
            "inverse-distance interpolation",
            "beta-binomial",
            "mean over a zone",
            "bands of latitude",
        ),
    ):
        assert words in text
    study = {"features": ["dist"], "cv": cv, "scoring": "crps", "sample_weight": "elev"}
    text = methods(scv.evaluate(BayesianRidge(), meuse, "zinc", **study))
    assert "Fits were weighted by elev" in text and references(text)[1].startswith("Gneiting")


def test_a_comparison_has_a_report(meuse, tmp_path):
    models, cv = {"<i>": Ridge(), "mean": DummyRegressor()}, {"blocks": scv.SpatialBlockCV()}
    found = scv.compare(models, pd.concat([meuse] * 2), "zinc", cv, features=["dist"])
    text = text_of(found, tmp_path, scores_by="soil", importance=True)
    assert "The audit of random k-fold failed" in text and "audit of blocks" not in text
    assert text.count("one of 2 models that we compared on these folds (<i> and mean)") == 4
    assert "Which is better?" in text and "Importance" in text and "soil n test" in text


@pytest.mark.parametrize(
    ("value", "width", "text"),
    [
        (1.837, 2.003, "1.8"),
        (0.26761, 0.098, "0.268"),
        (123456.7, 30000, "123,000"),
        (-0.0001, 0.5, "0.00"),
        (2.5, np.nan, "2.50"),
        (0.0, 0.0, "0"),
        (3e-12, 1e-12, "3e-12"),
    ],
)
def test_numbers_have_the_digits_that_their_interval_supports(value, width, text):
    assert to_digits(value, width) == text


def test_it_fits_a_phone_and_a_sheet_of_a4(open_page, browser):
    rows = panel()
    cv = scv.SpatialBlockCV(n_repeats=5)
    result = scv.evaluate(Ridge(), rows, "value", features=["label"], cv=cv, timestamps="date")
    page = open_page(result, 390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    # A figure's smallest text is of 8 points, and it is drawn at 170 dots to the inch.
    shrunk = page.evaluate("[...document.images].map((each) => each.width / each.naturalWidth)")
    assert 8 / 72 * 170 * min(shrunk) > 9
    if browser.browser_type.name == "chromium":
        page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 900})
        page.emulate_media(media="print")
        cut = "box => box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight"
        assert not page.evaluate(f"[...document.querySelectorAll('.scroll')].some({cut})")
        assert page.locator(".scroll").last.locator("tbody tr").count() == 25


def test_searches_and_members_in_words():
    search = RandomizedSearchCV(Ridge(), {"alpha": loguniform(0.1, 10), "tol": np.array([0.1, 1])})
    assert model_in_words(search) == (
        "RandomizedSearchCV (estimator = Ridge, searching alpha of a loguniform distribution from "
        "0.1 to 10; tol of 0.1, 1 within each training set)"
    )
    vote = VotingRegressor([("a", Ridge(2)), ("b", Ridge(5))])
    assert model_in_words(vote, ["a__alpha"]) == "VotingRegressor (Ridge, Ridge (alpha = 5))"


def test_folds_that_are_too_hard_do_not_leak(meuse, meuse_grid):
    cv, area = scv.BufferedSpatialCV(3, buffer_size="100 m"), meuse_grid.geometry
    result = scv.evaluate(
        Ridge(), meuse, "zinc", features=["dist", "elev"], cv=cv, prediction_area=area
    )
    _, _, leak, reach = verdict(result).values()
    assert leak.startswith("No leak") and "harder than the map" in reach


def test_a_leaky_forecast_is_told_of_a_forecast(pm10):
    rows = pm10[pm10["date"] < "2005-03"].assign(day=lambda t: pd.to_datetime(t["date"]).dt.day)
    split = [
        tuple(map(np.flatnonzero, (rows["date"] <= "2005-02-10", rows["date"] >= "2005-02-10")))
    ]
    study = {"features": ["day"], "groups": "station_id", "timestamps": "date"}
    result = scv.evaluate(Ridge(), rows, "PM10", cv=split, **study)
    assert "timestamps" in result.passing_design.needs()
    shuffled = scv.evaluate(Ridge(), rows, "PM10", cv=scv.KFold(5, shuffle=True), **study)
    assert "and not forecasts" in methods(shuffled)


def test_a_comparison_marks_each_leaky_line_and_warns_once(pm10, tmp_path):
    rows = pm10[::10].assign(east=pm10["lon"])
    both = {"mine": scv.KFold(5, shuffle=True), "blocks": scv.SpatialBlockCV(3)}
    found = scv.compare(Ridge(), rows, "PM10", both, features=["east"], groups="station_id")
    found.to_file(tmp_path / "a.html")
    text = (tmp_path / "a.html").read_text()
    assert text.count("do not use these scores") == 1
    assert text.count("Its audit failed") == 2


def test_the_methods_of_bare_arrays_speak_of_no_map():
    X = np.random.default_rng(0).normal(size=(90, 2))
    y = np.digitize(X.sum(axis=1), [-0.5, 0.5])
    result = scv.evaluate(LogisticRegression(), X, y, cv=scv.KFold(3), scoring="roc_auc")
    text = methods(result, result.error_profile())
    assert "3 classes" in text and "against the rest" in text
    assert "map" not in text and "the event" not in text
