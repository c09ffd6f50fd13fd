"""The report concludes, tells the truth about what was run, and prints whole."""

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import spatialcv as scv
from spatialcv.geo.locations import Locations
from spatialcv.viz.charts import plot_residuals
from spatialcv.viz.methods import methods, references
from spatialcv.viz.models import model_in_words
from spatialcv.viz.verdict import verdict
from tests.designs import designs, panel

A4_TEXT_WIDTH = 673  # pixels between the margins


def test_the_verdict_says_when_a_model_loses_and_a_split_leaks():
    model, rows = DummyRegressor(strategy="constant", constant=5), panel()
    result = scv.evaluate(model, rows, "value", features=["label"], cv=scv.KFold(), groups="site")
    score, baseline, leak, reach = verdict(result).values()
    assert f"{result.estimate['rmse']:.4g} (95% interval" in score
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
    assert f"against {result.baseline['rmse']:.4g} for the baseline" in text
    assert any(work.startswith("Varma and Simon 2006. Bias") for work in references(text))


@pytest.mark.parametrize("name", designs(panel()))
def test_every_design_has_its_prose(name):
    rows = panel(n_sites=15)
    result = scv.evaluate(Ridge(), rows, "label", features=["value"], cv=designs(rows)[name])
    text = methods(result)
    assert f"on {len(result.folds)} fold" in text
    assert not any(mark in text for mark in ("<", "{", "None", "nan ", "the splits of"))


def test_errors_that_cancel_are_still_large():
    locations = Locations.from_xy(np.array([0.0, 0, 5, 5]), np.array([0.0, 0, 5, 5]))
    sheet = plot_residuals(locations, np.arange(4), np.array([9.0, -9, 1, 1]), True)
    worst, best = sheet.axes[0].collections[0].get_facecolors()[:, :3].sum(axis=1)
    assert worst < 0.5 < 2 < best


def test_it_fits_a_phone_and_a_sheet_of_a4(open_page, browser):
    rows = panel()
    cv = scv.SpatialBlockCV(n_repeats=5)
    result = scv.evaluate(Ridge(), rows, "value", features=["label"], cv=cv, timestamps="date")
    page = open_page(result, 390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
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
