"""How the out-of-fold error changes with the prediction, the distance and the dissimilarity."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from spatialcv._common import Array, readable
from spatialcv.geo.locations import Locations
from spatialcv.mapping.predictor import Predictor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# An error from fewer rows is mostly noise.
_MOST_BINS, _ROWS_PER_BIN = 8, 12


@dataclass(frozen=True, eq=False, repr=False)
class ErrorProfile:
    """The error in bins of equal size, along each thing that is known of a new prediction.

    Attributes:
        table: One line for each bin. ``against`` is ``"predicted"`` (for a classifier, a
            probability), ``"distance"`` to the nearest training row or ``"dissimilarity"``, and
            ``low``, ``mean`` and ``high`` are its values. ``error`` is the root mean square error,
            or the share of wrong classes, of the ``n`` predictions, and ``expected_error`` what the
            model of the error says. Given a prediction area with the features, ``area_share`` is
            the part of it that falls in the bin. What is beyond all that was tested is in none.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets, evaluate
        >>> plots, cells = datasets.simulate_landscape()
        >>> result = evaluate(Ridge(), plots, "outcome", features=["f0"], cv=SpatialBlockCV())
        >>> result.error_profile().table["against"].unique().tolist()
        ['predicted', 'distance', 'dissimilarity']
    """

    table: pd.DataFrame
    classifier: bool
    locations: Locations | None

    @classmethod
    def of(cls, predictor: Predictor, area: pd.DataFrame | None) -> "ErrorProfile":
        errors, table = predictor.errors, predictor.table
        classifier = table.task.classes is not None
        power = 1 if classifier else 2
        missed = table.observed != table.predicted if classifier else table.residual
        losses = np.array([missed, errors.sizes(errors.predicted, errors.signs)]) ** power
        along = {
            "predicted": errors.level_of(errors.predicted),
            "distance": predictor.distances,
            "dissimilarity": predictor.domain.by_line(),
        }
        count = int(np.clip(len(np.unique(table.row)) // _ROWS_PER_BIN, 2, _MOST_BINS))
        parts = [
            _binned(values, losses, count, None if area is None else area[name].to_numpy()).assign(
                against=name
            )
            for name, values in along.items()
            if values is not None
        ]
        whole = pd.concat(parts, ignore_index=True).set_index("against").reset_index()
        whole[["error", "expected_error"]] **= 1 / power
        return cls(whole, classifier, table.task.samples.coordinates)

    def plot(self) -> "Figure":
        """The observed and the expected error along each, and where the prediction area lies."""
        from spatialcv.viz.errors import plot_error_profile

        return plot_error_profile(self)

    def __repr__(self) -> str:
        return readable(self.table).to_string(index=False)


def _binned(values: Array, losses: Array, count: int, area: Array | None) -> pd.DataFrame:
    edges = np.unique(np.nanquantile(values, np.arange(1, count) / count, method="lower"))
    lines = pd.DataFrame({"value": values, "error": losses[0], "expected": losses[1]}).dropna()
    bins = lines.groupby(edges.searchsorted(lines["value"])).agg(
        low=("value", "min"),
        mean=("value", "mean"),
        high=("value", "max"),
        n=("value", "size"),
        error=("error", "mean"),
        expected_error=("expected", "mean"),
    )
    if area is not None:
        where = bins["high"].to_numpy()[:-1].searchsorted(area)
        where = where[(area >= bins["low"].min()) & (area <= bins["high"].max())]
        bins["area_share"] = np.bincount(where, minlength=len(bins)) / len(area)
    return bins
