"""The table of out-of-fold predictions, which every score and diagnostic reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask
from spatialcv.evaluation.fitting import FoldFit
from spatialcv.evaluation.task import Task


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """One line for each test row of each fold, in the order of the folds."""

    task: Task
    row: Array
    fold: Array
    repeat: Array
    #: Numbers, or positions among the classes; so is ``observed``.
    predicted: Array
    #: A classifier's ``predict_proba`` or ``decision_function``, with a column for each class.
    responses: dict[str, Array]
    #: Those on one scale for all the folds' models, if a metric ranks them.
    standings: Array | None
    #: For each fold, the scores that were taken on the model itself.
    fold_scores: list[dict[str, tuple[float, str]]]
    #: How much each line counts, if the table is to resemble a prediction area.
    emphasis: Array | None = None

    @classmethod
    def of(cls, task: Task, fits: list[FoldFit], repeat_of_fold: Any = 0) -> "OutOfFold":
        sizes = [len(fit.rows) for fit in fits]
        standings = [fit.standings for fit in fits if fit.standings is not None]
        shared = [m for m in task.responses if all(m in fit.responses for fit in fits)]
        return cls(
            task,
            np.concatenate([fit.rows for fit in fits]),
            np.arange(len(fits)).repeat(sizes),
            np.broadcast_to(repeat_of_fold, len(fits)).repeat(sizes),
            np.concatenate([fit.predicted for fit in fits]),
            {method: np.concatenate([fit.responses[method] for fit in fits]) for method in shared},
            np.concatenate(standings) if len(standings) == len(fits) else None,
            [fit.scores for fit in fits],
        )

    def __len__(self) -> int:
        return len(self.row)

    @property
    def n_folds(self) -> int:
        return len(self.fold_scores)

    def take(self, lines: Array | Mask | slice) -> "OutOfFold":
        columns = {n: getattr(self, n)[lines] for n in ("row", "fold", "repeat", "predicted")}
        responses = {method: scores[lines] for method, scores in self.responses.items()}
        extras = {"standings": self.standings, "emphasis": self.emphasis}
        columns |= {name: values[lines] for name, values in extras.items() if values is not None}
        return replace(self, responses=responses, **columns)

    def lines_by_fold(self) -> list[slice]:
        ends = self.fold.searchsorted(np.arange(self.n_folds + 1)).tolist()
        return [slice(start, stop) for start, stop in pairwise(ends)]

    @cached_property
    def observed(self) -> Array:
        target = self.task.target
        return (target.values if self.task.classes is None else target.codes)[self.row]

    @cached_property
    def weight(self) -> Array:
        """The weights for scoring, which need not be those of fitting."""
        weights = self.task.score_weight
        own = np.ones(len(self)) if weights is None else weights[self.row]
        return own if self.emphasis is None else own * self.emphasis

    @property
    def group(self) -> Array | None:
        groups = self.task.samples.groups
        return groups[self.row] if groups is not None and groups.ndim == 1 else None

    @property
    def time(self) -> Array | None:
        times = self.task.samples.timestamps
        return None if times is None else times.shown(times.ticks)[self.row]

    @property
    def probabilities(self) -> Array | None:
        return self.responses.get("predict_proba")

    @property
    def class_scores(self) -> Array | None:
        """Whatever ranks the rows by each class."""
        return self.responses.get("predict_proba", self.responses.get("decision_function"))

    @cached_property
    def residual(self) -> Array:
        """Observed less predicted; with more than two classes, how much went to wrong ones."""
        classes = self.task.classes
        if classes is None:
            return self.observed - self.predicted
        given = self.probabilities
        given = np.eye(len(classes))[self.predicted] if given is None else given
        if len(classes) != 2:
            return 1 - given[np.arange(len(self)), self.observed]
        event = self.task.event
        return (self.observed == event) - given[:, event]

    def to_frame(self) -> pd.DataFrame:
        samples, classes = self.task.samples, self.task.classes
        table = {
            "row": self.row,
            "fold": self.fold,
            "observed": self.task.target.values[self.row],
            "predicted": self.predicted if classes is None else classes[self.predicted],
            "residual": self.residual,
        }
        if classes is not None and (given := self.probabilities) is not None:
            table |= {f"probability_{label}": given[:, k] for k, label in enumerate(classes)}
        labels = samples.group_labels
        known = {
            "repeat": self.repeat,
            "weight": self.weight,
            "group": self.group if labels is None else np.asarray(labels)[self.row],
            "time": self.time,
        }
        table |= {name: values for name, values in known.items() if values is not None}
        frame = pd.DataFrame(table, samples.index[self.row])
        if samples.coordinates is None:
            return frame
        shapes = samples.coordinates.to_series().array[self.row]
        return geopandas.GeoDataFrame(frame, geometry=shapes)
