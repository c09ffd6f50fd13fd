"""Calendar months, hour 24, and dates beside times, against pandas' own arithmetic."""

import datetime

import numpy as np
import pandas as pd
import pytest

import spatialcv as scv
from spatialcv.rows.samples import Samples


def moments(timestamps, X=None):
    return Samples.read(X, timestamps=timestamps).timestamps.ticks.astype("M8[us]").tolist()


def test_hour_24_is_the_next_midnight():
    midnight = datetime.datetime(2022, 4, 1)
    for text in ("2022-03-31 24:00", "2022-03-31T24:00:00", "31/03/2022 24:00"):
        assert moments([text]) == [midnight]
    assert moments(["2022-03-31 12:24:00"]) == [datetime.datetime(2022, 3, 31, 12, 24)]
    with pytest.raises(ValueError, match="not a date"):
        moments(["2022-03-31 24:00:01"])


@pytest.mark.parametrize("date", ["31-03-2022", 20220331, pd.Timestamp("2022-03-31")])
@pytest.mark.parametrize(
    "times",
    [
        ["01:00", "24:00"],
        ["1:00 AM", "24:00:00"],
        [1, 24],
        ["0100", "2400"],
        pd.to_timedelta([1, 24], unit="h"),
        [datetime.time(1), "24:00"],
    ],
)
def test_a_date_beside_a_time(date, times):
    X = pd.DataFrame({"Date": date, "Time": times})
    assert moments(("Date", "Time"), X) == list(
        pd.to_datetime(["2022-03-31 01:00", "2022-04-01 00:00"])
    )


@pytest.mark.parametrize("days", [range(1600, 2200), range(1900, 2050)])
def test_day_numbers_that_look_like_years(days):
    days = np.array(days)
    with pytest.raises(ValueError, match="ambiguous"):
        scv.TimeSeriesSplit(gap="30D").make_folds(days, timestamps=days)
    train, test = scv.TimeSeriesSplit(gap="2 years").make_folds(days, timestamps=days)[0]
    assert days[test[0]] - days[train[-1]] == 3


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("month", ["1 month", pd.DateOffset(months=1), pd.offsets.MonthBegin()])
def test_windows_of_calendar_months(month, zone):
    hours = pd.date_range("2020-01-01", "2021-12-31 23:00", freq="h", tz=zone)
    number = 12 * (hours.year - 2020) + hours.month - 1
    folds = scv.RollingWindowCV("1 year", month, month, gap=month).make_folds(
        hours, timestamps=hours
    )
    assert len(folds) == 11 and folds.description.endswith("gap 1 month")
    for k, (train, test) in enumerate(folds):
        np.testing.assert_array_equal(test, np.flatnonzero(number == 13 + k))
        np.testing.assert_array_equal(train, np.flatnonzero((number >= k) & (number < 12 + k)))


@pytest.mark.parametrize("start", ["2020-12-30", "2020-12-31", "2021-01-15"])
def test_monthly_forecasts_test_each_day_once(start):
    days = pd.date_range(start, periods=500)
    folds = scv.ExpandingWindowCV("1 month", "1 month", "1 month").make_folds(days, timestamps=days)
    assert (np.diff(np.concatenate([test for _, test in folds])) == 1).all()


@pytest.mark.parametrize("frequency", ["D", "MS", "ME"])
def test_months_as_test_size_and_purge(frequency):
    times = pd.date_range("2020-01-01", "2021-06-30", freq=frequency)
    folds = scv.TimeSeriesSplit(3, test_size="2 months").make_folds(times, timestamps=times)
    assert [set(times.month[test]) for _, test in folds] == [{1, 2}, {3, 4}, {5, 6}]
    folds = scv.LeavePeriodOut("month", gap="1 month").make_folds(times, timestamps=times)
    left_out = times.delete(folds[3][0])
    assert set(left_out.month) == {3, 4, 5}
    assert len(left_out) == times[times < "2020-06"].month.isin([3, 4, 5]).sum()


def test_a_year_beside_a_month():
    X = pd.DataFrame({"year": [2020, 2021], "month": [12, 3], "day": [366, 60]})
    assert moments(["year", "month"], X) == list(pd.to_datetime(["2020-12", "2021-03"]))
    with pytest.raises(ValueError, match="no month"):
        moments(["year", "day"], X)


def test_a_window_of_months_is_whole_before_an_outage():
    days = pd.date_range("2021-01-01", "2021-06-30").delete(range(90, 100))
    train, _ = next(
        scv.RollingWindowCV("3 months", "1 month", "1 month").split(days, timestamps=days)
    )
    assert train.tolist() == list(range(90))
