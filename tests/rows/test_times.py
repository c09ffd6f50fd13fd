import datetime

import numpy as np
import pandas as pd
import pytest

import spatialcv as scv
from tests.helpers import as_lists

DAYS = pd.date_range("2020-12-10", periods=40)[np.random.default_rng(0).permutation(40)]
SPELLINGS = {
    "ISO": DAYS.strftime("%Y-%m-%d"),
    "ISO with time": DAYS.strftime("%Y-%m-%dT%H:%M:%S"),
    "slashes": DAYS.strftime("%Y/%m/%d"),
    "compact": DAYS.strftime("%Y%m%d"),
    "day first": DAYS.strftime("%d.%m.%Y"),
    "month first": DAYS.strftime("%m/%d/%Y %H:%M"),
    "worded": DAYS.strftime("%d %b %Y"),
    "weekday": DAYS.strftime("%a %d/%m/%Y"),
    "clock first": DAYS.strftime("%I:%M %p %d %m %Y"),
    "compact numbers": DAYS.strftime("%Y%m%d").astype(int),
    "offsets": [day.isoformat() for day in DAYS.tz_localize("Asia/Tokyo")],
    "zoned": DAYS.tz_localize("America/New_York"),
    "periods": DAYS.to_period("D"),
    "dates": DAYS.date,
    "NumPy days": DAYS.to_numpy().astype("M8[D]"),
    "nanoseconds": DAYS.as_unit("ns"),
    "categories": pd.Categorical(DAYS.strftime("%Y-%m-%d")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    "cv", [scv.TimeSeriesSplit(3, gap="2D"), scv.LeavePeriodOut("month")], ids=["gap", "month"]
)
def test_spellings_of_dates_agree(spelling, cv):
    assert as_lists(cv.split(DAYS, timestamps=SPELLINGS[spelling])) == as_lists(
        cv.split(DAYS, timestamps=DAYS)
    )


@pytest.mark.parametrize(
    "times",
    [
        ["2021-01", "2020-12", "2020-11"],
        ["Jan 2021", "Dec 2020", "Nov 2020"],
        ["01.2021", "12.2020", "11.2020"],
        ["2021-W01", "2020-W53", "2020-W09"],
        ["2021Q1", "2020Q4", "2020Q3"],
        pd.PeriodIndex(["2021-01", "2020-12", "2020-11"], freq="M"),
        ["10", "9", "8"],
        [2021.0, 2020.0, 2019.0],
        ["2021-10-31T02:10+01:00", "2021-10-31T02:50+02:00", "2021-10-31T00:00Z"],
    ],
)
def test_order_is_by_time_not_by_text(times):
    assert as_lists(scv.TimeSeriesSplit(2).split(np.zeros(3), timestamps=times)) == [
        ([2], [1]),
        ([1, 2], [0]),
    ]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2021", "02/03/2021", "03/04/2021"], "day-first or month-first"),
        (["13/02/2021", "02/13/2021", "03/04/2021"], "day-first or month-first"),
        (["January", "February", "March"], "not a date"),
        (["2021-01-01", "soon", "2021-01-03"], "'soon'.*position 1"),
        (["2021-01-01", None, "2021-01-03"], "missing.*position 1"),
        ([1, np.inf, 3], "position 1"),
        (["2021-01-01T00:00Z", "2021-01-02T00:00", "2021-01-03T00:00Z"], "time zone.*position 1"),
    ],
)
def test_bad_times(times, message):
    with pytest.raises(ValueError, match=message):
        scv.TimeSeriesSplit(2).split(np.zeros(3), timestamps=times)


@pytest.mark.parametrize(
    "gap", ["7d", "1W", "168h", "7 days", datetime.timedelta(7), np.timedelta64(7, "D"), 7]
)
def test_spellings_of_a_week_of_daily_rows(gap):
    train, test = scv.TimeSeriesSplit(2, gap=gap).make_folds(DAYS, timestamps=DAYS)[0]
    assert DAYS[test].min() - DAYS[train].max() == pd.Timedelta(days=8)


@pytest.mark.parametrize("gap", ["6m", "1Y", "7", "-1D", -1, 1.5])
def test_unclear_gaps_are_refused(gap):
    with pytest.raises(ValueError, match="gap"):
        scv.TimeSeriesSplit(2, gap=gap).split(DAYS, timestamps=DAYS)


@pytest.mark.parametrize("times", [None, np.arange(40)])
def test_a_duration_needs_real_times(times):
    with pytest.raises(ValueError, match="needs timestamps"):
        scv.TimeSeriesSplit(2, gap="7D").split(DAYS, timestamps=times)
