import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection

import spatialcv as scv
from tests.helpers import as_lists


def spans(splits):
    return [(train[0], train[-1], test[0], test[-1]) for train, test in splits]


@pytest.mark.parametrize("n", [31, 60])
@pytest.mark.parametrize(
    "options", [{}, {"gap": 2}, {"test_size": 3}, {"max_train_size": 7, "gap": 1, "test_size": 4}]
)
def test_equal_to_scikit_learn(n, options):
    expected = as_lists(model_selection.TimeSeriesSplit(4, **options).split(np.zeros(n)))
    cv = scv.TimeSeriesSplit(4, **options)
    assert as_lists(cv.split(np.zeros(n))) == expected
    assert as_lists(cv.split(np.zeros(n), timestamps=np.arange(n) ** 1.5)) == expected


def test_no_year_is_divided():
    years = np.random.default_rng(0).permutation(np.repeat([2019, 2020, 2021], [10, 6, 9]))
    splits = scv.TimeSeriesSplit(2).split(years, timestamps=years)
    assert [(sorted(years[a]), sorted(years[b])) for a, b in splits] == [
        ([2019] * 10, [2020] * 6),
        ([2019] * 10 + [2020] * 6, [2021] * 9),
    ]
    assert [len(test) for _, test in scv.LeavePeriodOut().split(years, timestamps=years)] == [
        10,
        6,
        9,
    ]
    with pytest.raises(ValueError, match="lower n_splits to 2"):
        scv.TimeSeriesSplit(3).split(years, timestamps=years)


def test_a_gap_is_time_whatever_the_rows():
    days = np.random.default_rng(0).geometric(0.01, 300)
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")
    for train, test in scv.TimeSeriesSplit(4, gap="7D").split(days, timestamps=dates):
        np.testing.assert_array_equal(train, np.flatnonzero(days < days[test].min() - 7))


def test_a_gap_of_rows_takes_whole_instants():
    times = np.arange(9).repeat(4)
    assert spans(scv.TimeSeriesSplit(2, gap=5).split(times, timestamps=times)) == [
        (0, 3, 12, 23),
        (0, 15, 24, 35),
    ]


def test_windows_of_rows():
    X = np.zeros(12)
    assert spans(scv.ExpandingWindowCV(5, 2, 3, gap=1).split(X)) == [(0, 4, 6, 8), (0, 6, 8, 10)]
    assert spans(scv.RollingWindowCV(4, 3, 2).split(X)) == [
        (0, 3, 4, 5),
        (3, 6, 7, 8),
        (6, 9, 10, 11),
    ]
    assert scv.ExpandingWindowCV(5).get_n_splits(X) == 7
    with pytest.raises(ValueError, match="do not fit"):
        scv.RollingWindowCV(12).split(X)
    with pytest.raises(ValueError, match="Pass X"):
        scv.RollingWindowCV(3).get_n_splits()


@pytest.mark.parametrize("start", ["2021-03-10", "2021-10-10"])
def test_weeks_stay_whole_over_daylight_saving(start):
    days = pd.date_range(start, periods=42, tz="Europe/Berlin")
    splits = scv.RollingWindowCV("14D", "7D", "7D").split(days, timestamps=days)
    assert spans(splits) == [(i, i + 13, i + 14, i + 20) for i in (0, 7, 14, 21)]
    splits = scv.TimeSeriesSplit(5, test_size="7D").split(days, timestamps=days)
    assert [len(test) for _, test in splits] == [7] * 5


def test_a_step_of_one_row_moves_one_instant():
    dates = pd.date_range("2021-01-01", periods=5).repeat(3)
    splits = scv.ExpandingWindowCV("3D").split(dates, timestamps=dates)
    assert spans(splits) == [(0, 8, 9, 11), (0, 11, 12, 14)]


@pytest.mark.parametrize("embargo", [3, 0.1])
def test_purging_is_two_sided_and_the_embargo_comes_after(embargo):
    train, test = scv.PurgedKFoldCV(3, purge_gap=2, embargo_size=embargo).make_folds(np.zeros(30))[
        1
    ]
    assert (train.tolist(), test.tolist()) == ([*range(8), *range(25, 30)], list(range(10, 20)))


def test_no_training_interval_overlaps_a_test_interval():
    start = pd.to_datetime([*pd.date_range("2021-01-01", periods=10, freq="4D"), "2021-01-06"])
    end = start + pd.to_timedelta([2] * 10 + [20], "D")
    for train, test in scv.PurgedKFoldCV(4).split(start, timestamps=start, end_times=end):
        clear = [i for i in range(11) if all(end[i] < start[j] or start[i] > end[j] for j in test)]
        assert train.tolist() == clear
    with pytest.raises(ValueError, match="before timestamps"):
        scv.PurgedKFoldCV(4).split(start, timestamps=end, end_times=start)


def test_combinations():
    tests = [test.tolist() for _, test in scv.CombinatorialPurgedCV(4, 2).split(np.zeros(4))]
    assert tests == [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]
    with pytest.raises(ValueError, match="limit"):
        scv.CombinatorialPurgedCV(60, 30).split(np.zeros(100))


def test_winter_spans_the_new_year():
    months = pd.period_range("2020-10", "2021-12", freq="M")
    splits = scv.LeavePeriodOut("season").split(months, timestamps=months)
    assert [months[test].month.tolist() for _, test in splits][:3] == [
        [10, 11],
        [12, 1, 2],
        [3, 4, 5],
    ]
    assert scv.LeavePeriodOut("month").get_n_splits(months, timestamps=months) == 15


def test_space_time_trains_on_rows_that_share_neither():
    site, year = np.repeat(list("abc"), 3), np.tile([2001, 2002, 2003], 3)
    cv = scv.SpaceTimeCV(space=scv.LeaveOneGroupOut(), time=scv.LeavePeriodOut())
    splits = list(cv.split(site, groups=site, timestamps=year))
    assert len(splits) == 9
    for train, (test,) in splits:
        assert (
            train.tolist() == np.flatnonzero((site != site[test]) & (year != year[test])).tolist()
        )
    with pytest.raises(ValueError, match="space must be"):
        scv.SpaceTimeCV(cv.time, cv.space).split(site)
    with pytest.raises(ValueError, match="needs timestamps"):
        cv.split(site, groups=site)


def test_an_end_time_that_is_a_period_lasts_to_its_end():
    days = pd.date_range("2021-01-01", "2021-03-31")
    train, test = scv.PurgedKFoldCV(6).make_folds(
        days, timestamps=days, end_times=days.to_period("M")
    )[0]
    assert (days[test].max().day, str(days[train].min().date())) == (15, "2021-02-01")


def test_the_axes_cannot_hold_different_groups():
    cv = scv.SpaceTimeCV(scv.GroupKFold(groups="a"), scv.PurgedGroupTimeSeriesSplit(groups="b"))
    with pytest.raises(ValueError, match="different groups"):
        cv.split(np.zeros(9))
