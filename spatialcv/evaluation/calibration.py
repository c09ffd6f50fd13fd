"""Whether predictions are as high and as low as they should be."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from spatialcv._common import Array, arg, number, sample_positions
from spatialcv.evaluation.table import OutOfFold

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Deciles, unless a bin's mean would rest on a handful of rows.
_BINS, _FEWEST_IN_BIN = 10, 10
_MOST_POINTS = 3_000  # more would only blot the figure
_LEAST_CHANCE = 1e-3  # forests give chances of 0 and 1, whose log odds would decide the line alone


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Observed against predicted, out of fold. A slope of 1 and an intercept of 0 are ideal.

    Attributes:
        slope: Of observed on predicted; for classes, of the event on its predicted log odds
            (Cox 1958). Below 1, predictions are too extreme, and above 1 too timid.
        intercept: Of the same line.
        table: The mean ``predicted`` and ``observed``, and ``n``, in ten bins of equal size.
        points: Up to 3,000 single predictions of a regressor, for the plot.
        subject: What is predicted.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets, evaluate
        >>> plots, cells = datasets.simulate_landscape()
        >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
        >>> bool(result.calibration().slope < 2)
        True
    """

    slope: float
    intercept: float
    table: pd.DataFrame
    points: pd.DataFrame | None
    subject: str

    @classmethod
    def of(cls, table: OutOfFold) -> "Calibration":
        task, weight, points = table.task, table.weight, None
        if obstacle := calibration_obstacle(table):
            raise ValueError(obstacle)
        if table.probabilities is None:
            observed, predicted, subject = table.observed, table.predicted, task.target.name or "y"
            centred = predicted - np.average(predicted, weights=weight)
            varies = weight @ centred**2 > 1e-24 * weight @ predicted**2
            slope = weight @ (centred * observed) / (weight @ centred**2) if varies else np.nan
            intercept = np.average(observed - slope * predicted, weights=weight)
            some = sample_positions(len(table), _MOST_POINTS)
            points = pd.DataFrame({"predicted": predicted[some], "observed": observed[some]})
        else:
            observed, predicted = table.observed == task.event, table.probabilities[:, task.event]
            odds = logit(predicted.astype(float).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
            line = LogisticRegression(C=1e12, tol=1e-8).fit(odds[:, None], observed, weight)
            slope, intercept = line.coef_[0, 0], line.intercept_[0]
            subject = f"share of {task.target.classes[task.event]}"
        return cls(
            float(slope), float(intercept), _bins(predicted, observed, weight), points, subject
        )

    def plot(self) -> "Figure":
        """The bins, beside the line on which they would lie if all were well."""
        from spatialcv.viz.scores import plot_calibration

        return plot_calibration(self)

    def __repr__(self) -> str:
        return f"Calibration: slope {number(self.slope)}, intercept {number(self.intercept)}"


def calibration_obstacle(table: OutOfFold) -> str:
    """Why there is no calibration, if there is none."""
    if (classes := table.task.classes) is None:
        return ""
    if table.probabilities is None:
        return "Calibration needs probabilities. Use a classifier that has predict_proba."
    if len(classes) > 2 and table.task.positive is None:
        return f"Calibration is of one class. Pass {arg('positive_class=')} to say which."
    if not 0 < np.mean(table.observed == table.task.event) < 1:
        return "Calibration needs test rows with the event and without it. Test more rows."
    return ""


def _bins(predicted: Array, observed: Array, weight: Array) -> pd.DataFrame:
    count = int(np.clip(len(predicted) // _FEWEST_IN_BIN, 1, _BINS))
    where = np.quantile(predicted, np.arange(1, count) / count).searchsorted(predicted)
    total = np.bincount(where, weight)
    kept = total > 0
    means = {
        name: np.bincount(where, weight * values)[kept] / total[kept]
        for name, values in (("predicted", predicted), ("observed", observed))
    }
    return pd.DataFrame(means | {"n": np.bincount(where)[kept]})
