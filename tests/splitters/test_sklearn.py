import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.ensemble import StackingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

import spatialcv as scv
from tests.designs import designs, panel

GRID = {"ridge__alpha": [0.01, 1, 100]}
CV = scv.BufferedSpatialCV(3, buffer_size=150)


@pytest.fixture
def data(meuse):
    rows = meuse[["dist", "elev", "geometry"]].assign(outline=meuse.buffer(5))
    return rows, np.log(meuse["zinc"]).to_numpy()


def model():
    return make_pipeline(scv.drop_geometry(), Ridge())


def nested_by_hand(rows, y):
    scores = []
    for train, test in CV.split(rows):
        search = GridSearchCV(model(), GRID, cv=list(CV.split(rows.iloc[train])))
        scores.append(search.fit(rows.iloc[train], y[train]).score(rows.iloc[test], y[test]))
    return scores


@pytest.mark.parametrize("routing", [False, True])
def test_geometry_follows_the_rows(data, routing):
    rows, y = data
    with sklearn.config_context(enable_metadata_routing=routing):
        nested = cross_val_score(GridSearchCV(model(), GRID, cv=CV), rows, y, cv=CV)
        predicted = cross_val_predict(model(), rows, y, cv=CV)
    np.testing.assert_allclose(nested, nested_by_hand(rows, y))
    np.testing.assert_allclose(
        predicted, cross_val_predict(model(), rows, y, cv=list(CV.split(rows)))
    )


def test_routed_coordinates_follow_the_rows(data):
    rows, y = data
    X, xy = rows[["dist", "elev"]].to_numpy(), rows.get_coordinates().to_numpy()
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(model(), GRID, cv=CV)
        nested = cross_validate(
            search, X, y, cv=CV, params={"coordinates": xy}, error_score="raise"
        )
    np.testing.assert_allclose(nested["test_score"], nested_by_hand(rows, y))


def test_constructor_coordinates_are_never_matched_to_a_subset(data):
    rows, y = data
    cv = scv.SpatialBlockCV(3, coordinates=rows.geometry)
    with pytest.raises(ValueError, match="nested"):
        cross_val_score(GridSearchCV(model(), GRID, cv=cv), rows, y, cv=cv, error_score="raise")


@pytest.mark.parametrize(
    ("design", "asked"),
    [
        ("buffered", {"coordinates", "groups"}),
        ("kfold", set()),
        ("group", {"groups"}),
        ("forward", {"timestamps"}),
        ("forward-group", {"timestamps", "groups"}),
        ("purged", {"timestamps", "end_times"}),
    ],
)
def test_a_splitter_asks_for_what_it_uses(design, asked):
    routing = designs(panel())[design].get_metadata_routing()
    assert routing.consumes("split", ["coordinates", "groups", "timestamps", "end_times"]) == asked


def test_a_changed_request_survives_cloning():
    with sklearn.config_context(enable_metadata_routing=True):
        cv = clone(scv.SpatialBlockCV().set_split_request(coordinates="xy"))
    assert cv.get_metadata_routing().consumes("split", ["xy", "coordinates"]) == {"xy"}


def test_repr_is_short():
    cv = scv.BufferedSpatialCV(buffer_size="5 km", coordinates=np.zeros((1000, 2)))
    assert repr(cv) == "BufferedSpatialCV(n_splits=5, coordinates=<ndarray>, buffer_size='5 km')"


def test_constructor_coordinates_serve_where_x_is_a_bare_array(data):
    rows, y = data
    X, cv = rows[["dist", "elev"]], scv.SpatialBlockCV(3, coordinates=rows.geometry)
    for estimator in (
        LassoCV(cv=cv),
        RFECV(Ridge(), cv=cv),
        StackingRegressor([("r", Ridge())], cv=cv),
    ):
        by_list = clone(estimator).set_params(cv=list(cv.split(X)))
        np.testing.assert_allclose(
            clone(estimator).fit(X, y).predict(X), by_list.fit(X, y).predict(X)
        )
