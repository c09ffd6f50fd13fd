"""The table of out-of-fold predictions, which every score and diagnostic reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask
from spatialcv.predictions.base import Predictions
from spatialcv.rows.samples import Samples

Kind = TypeVar("Kind", bound=Predictions, covariant=True)


@dataclass(frozen=True, eq=False)
class OutOfFold(Generic[Kind]):
    """One line for each test row of each fold, in the order of the folds. It holds no model."""

    row: Array
    fold: Array
    #: Numbers, or positions among the classes.
    observed: Array
    predictions: Kind
    #: For each fold, the scores that were taken on the model itself, each with any reason for NaN.
    fold_scores: list[dict[str, tuple[float, str]]]
    #: The user's weights for scoring, which need not be those of fitting.
    score_weight: Array | None = None
    #: The weights under which the lines resemble a prediction area.
    area_weight: Array | None = None
    #: How many were examined, if what is observed is the share of them who were positive.
    trials: Array | None = None

    def __len__(self) -> int:
        return len(self.row)

    @property
    def n_folds(self) -> int:
        return len(self.fold_scores)

    @property
    def predicted(self) -> Array:
        return self.predictions.predicted

    @cached_property
    def residual(self) -> Array:
        return self.predictions.residual(self.observed)

    @cached_property
    def weight(self) -> Array:
        """How much each line counts, by both kinds of weight."""
        weight = np.ones(len(self)) if self.score_weight is None else self.score_weight
        return weight if self.area_weight is None else weight * self.area_weight

    def take(self, lines: Array | Mask | slice) -> Self:
        names = ("row", "fold", "observed", "score_weight", "area_weight", "trials")
        columns = {name: getattr(self, name) for name in names}
        taken = {name: values[lines] for name, values in columns.items() if values is not None}
        return replace(self, predictions=self.predictions.take(lines), **taken)

    def to_frame(self, samples: Samples, repeat_of_fold: Array) -> pd.DataFrame:
        """The lines with their rows' labels, groups, times and geometry."""
        shown, ones = self.predictions.columns(), np.ones(len(self))
        columns = {
            "row": self.row,
            "fold": self.fold,
            "observed": samples.need("target").values[self.row],
            "predicted": shown.pop("predicted"),
            "residual": self.residual,
            **shown,
            "repeat": repeat_of_fold[self.fold],
            "weight": ones if self.score_weight is None else self.score_weight,
            "area_weight": ones if self.area_weight is None else self.area_weight,
        }
        if self.trials is not None:
            columns["trials"] = self.trials
        if samples.group_labels is not None:
            columns["group"] = np.asarray(samples.group_labels)[self.row]
        elif samples.groups is not None and samples.groups.ndim == 1:
            columns["group"] = samples.groups[self.row]
        if (times := samples.timestamps) is not None:
            columns["time"] = times.shown(times.ticks)[self.row]
        frame = pd.DataFrame(columns, samples.index[self.row])
        if samples.coordinates is None:
            return frame
        shapes = samples.coordinates.to_series().array[self.row]
        return geopandas.GeoDataFrame(frame, geometry=shapes)
