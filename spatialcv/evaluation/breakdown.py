"""The out-of-fold errors by place, by period and by class."""

import numpy as np
import pandas as pd

from spatialcv._common import Array, first_rows, joint_codes, means_by
from spatialcv.predictions.classes import Classes
from spatialcv.predictions.table import OutOfFold
from spatialcv.rows.samples import Samples

# The longest span, in days, that is told by hour, by day and by month. Any longer is by year.
_PERIODS = {"h": 2, "D": 62, "M": 8 * 366}
_MOST_NUMBERED = 60  # times that are plain numbers; more are put in bins


def _errors(table: OutOfFold, part: Array) -> dict[str, Array]:
    return {
        "n_test": np.bincount(part),
        "rmse": np.sqrt(means_by(part, table.residual**2)),
        "bias": -means_by(part, table.residual),
    }


def errors_by_place(table: OutOfFold, samples: Samples) -> pd.DataFrame:
    locations = samples.need("coordinates", "errors_by_place")
    place = joint_codes(locations.x[table.row], locations.y[table.row])
    row = table.row[first_rows(place)]
    columns = {"row": row, "x": locations.x[row], "y": locations.y[row]}
    if samples.group_labels is not None and samples.groups is not None:
        is_mixed = np.bincount(place, samples.groups[table.row] != samples.groups[row][place]) > 0
        labels = np.asarray(samples.group_labels, dtype=object)[row]
        columns = {"group": np.where(is_mixed, None, labels)} | columns  # type: ignore[call-overload]
    return pd.DataFrame(columns | _errors(table, place))


def errors_over_time(table: OutOfFold, samples: Samples) -> pd.DataFrame:
    times = samples.need("timestamps", "errors_over_time")
    when = pd.Index(times.shown(times.ticks[table.row]))
    if isinstance(when, pd.DatetimeIndex):
        days = (when.max() - when.min()) / pd.Timedelta(days=1)
        unit = next((unit for unit, longest in _PERIODS.items() if days <= longest), "Y")
        when = when.tz_localize(None).to_period(unit)
    elif when.nunique() > _MOST_NUMBERED:
        edges = pd.cut(when, _MOST_NUMBERED // 3, retbins=True)[1]
        when = pd.Index(edges[pd.cut(when, edges, labels=False)])
    period, labels = pd.factorize(when, sort=True)
    return pd.DataFrame(_errors(table, period), labels.rename("period"))


def confusion(table: OutOfFold) -> pd.DataFrame:
    if not isinstance(table.predictions, Classes):
        raise ValueError("A confusion table is of classes, and this model predicts numbers.")
    classes = pd.Index(table.predictions.outcome.classes)
    share = 1 / np.bincount(table.row)[table.row]  # a row counts once, however often it is tested
    k = len(classes)
    counts = np.bincount(k * table.observed + table.predicted, share, k * k).reshape(k, k)
    return pd.DataFrame(counts, classes.rename("observed"), classes.rename("predicted"))
