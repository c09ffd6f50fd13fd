import numpy as np
import pandas as pd
import pytest
import shapely

import spatialcv as scv
from tests.helpers import as_lists, frame, square

XY = square(60)
TABLE = pd.DataFrame(XY, columns=["east", "north"])


def test_every_way_to_give_coordinates():
    cv, rows = scv.SpatialBlockCV(3), frame(XY, None)
    expected = as_lists(cv.split(rows))
    for coordinates in (
        XY,
        XY.tolist(),
        TABLE,
        rows,
        rows.geometry,
        ("east", "north"),
        ["east", "north"],
        TABLE.columns,
    ):
        assert as_lists(cv.split(TABLE, coordinates=coordinates)) == expected
        assert as_lists(scv.SpatialBlockCV(3, coordinates=coordinates).split(TABLE)) == expected


def test_the_call_beats_the_constructor_which_beats_the_geometry():
    other, expected = square(60, 1), as_lists(scv.SpatialBlockCV(3).split(XY, coordinates=XY))
    assert (
        as_lists(scv.SpatialBlockCV(3, coordinates=other).split(frame(other), coordinates=XY))
        == expected
    )
    assert as_lists(scv.SpatialBlockCV(3, coordinates=XY).split(frame(other))) == expected


def with_row_7(value):
    xy = XY.copy()
    xy[7, 1] = value
    return xy


@pytest.mark.parametrize(
    ("options", "X", "coordinates", "message"),
    [
        ({}, XY, None, "needs coordinates"),
        ({}, XY, with_row_7(np.nan), "position 7"),
        ({}, XY, with_row_7(np.inf), "position 7"),
        ({"crs": 4326}, XY, with_row_7(280) / 2, "position 7.*swapped"),
        ({"crs": 32633}, XY, XY * 1e9, "nowhere on Earth"),
        ({}, XY, XY[:50], "50 rows but X has 60.*routing"),
        ({}, XY, np.ones((60, 3)), r"shape \(n, 2\)"),
        ({}, XY, ("east", "north"), "no column names"),
        ({}, TABLE, ("east", "south"), "'south'.*'east', 'north'"),
        ({}, TABLE, TABLE.set_axis(["lat", "lon"], axis=1), "longitude"),
        ({}, TABLE, TABLE[::-1], "another order"),
        ({"crs": 4326}, frame(XY), None, "contradicts"),
        ({"units": "km"}, frame(XY), None, "contradicts"),
        ({"units": "cubits"}, XY, XY, "not known"),
        ({"crs": "nonsense"}, XY, XY, "not a known CRS"),
        ({}, XY[:0], XY[:0], "0 rows"),
    ],
)
def test_bad_locations(options, X, coordinates, message):
    with pytest.raises(ValueError, match=message):
        scv.SpatialBlockCV(3, **options).split(X, coordinates=coordinates)


@pytest.mark.parametrize("gap", [None, shapely.Point()])
def test_missing_geometry(gap):
    rows = frame(XY)
    rows.loc[7, "geometry"] = gap
    with pytest.raises(ValueError, match="position 7"):
        scv.SpatialBlockCV().split(rows)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, ""])
def test_missing_groups(gap):
    with pytest.raises(ValueError, match=r"groups is missing.*position 2"):
        scv.GroupKFold(2).split(np.zeros(4), groups=["a", "b", gap, "c"])


def test_later_changes_to_the_input_do_not_move_the_folds():
    xy = XY.copy()
    folds = scv.BufferedLeaveOneOut(10).make_folds(xy, coordinates=xy)
    before = as_lists(folds)
    xy[:] = 0
    assert as_lists(folds) == before
