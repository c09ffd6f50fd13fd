"""Whether predictions are as high and as low as they should be."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from spatialcv._common import Array, arg, sample_positions, to_digits
from spatialcv.predictions.classes import Classes
from spatialcv.predictions.table import OutOfFold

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

    def plot(self) -> "Figure":
        """The bins, beside the line on which they would lie if all were well."""
        from spatialcv.viz.scores import plot_calibration

        return plot_calibration(self)

    def __repr__(self) -> str:
        return f"Calibration: slope {self.slope:.2f}, intercept {to_digits(self.intercept)}"


def calibration_of(table: OutOfFold, target: str) -> Calibration:
    return (
        _of_classes(table) if isinstance(table.predictions, Classes) else _of_values(table, target)
    )


def _of_values(table: OutOfFold, target: str) -> Calibration:
    observed, predicted, weight = table.observed, table.predicted, table.weight
    centred = predicted - np.average(predicted, weights=weight)
    varies = weight @ centred**2 > 1e-24 * weight @ predicted**2
    slope = weight @ (centred * observed) / (weight @ centred**2) if varies else np.nan
    intercept = np.average(observed - slope * predicted, weights=weight)
    some = sample_positions(len(table), _MOST_POINTS)
    points = pd.DataFrame({"predicted": predicted[some], "observed": observed[some]})
    bins = _bins(predicted, observed, weight)
    return Calibration(float(slope), float(intercept), bins, points, target)


def _of_classes(table: OutOfFold[Classes]) -> Calibration:
    outcome, probabilities = table.predictions.outcome, table.predictions.probabilities
    if probabilities is None:
        raise ValueError(
            "Calibration needs probabilities. Use a classifier that has predict_proba."
        )
    if not outcome.has_one_event:
        raise ValueError(
            f"Calibration is of one class. Pass {arg('positive_class=')} to say which."
        )
    observed, predicted = table.observed == outcome.event, probabilities[:, outcome.event]
    if not 0 < observed.mean() < 1:
        raise ValueError(
            "Calibration needs test rows with the event and without it. Test more rows."
        )
    odds = logit(predicted.astype(float).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
    line = LogisticRegression(C=1e12, tol=1e-8).fit(odds[:, None], observed, table.weight)
    bins, subject = _bins(predicted, observed, table.weight), outcome.classes[outcome.event]
    slope, intercept = float(line.coef_[0, 0]), float(line.intercept_[0])
    return Calibration(slope, intercept, bins, None, f"share of {subject}")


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
