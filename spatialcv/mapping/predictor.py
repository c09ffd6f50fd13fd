"""The final model with the model of its error: all that is needed to make a map."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, chunks, sample_positions
from spatialcv.diagnostics.domain import Domain
from spatialcv.evaluation.fitting import predict
from spatialcv.evaluation.table import OutOfFold
from spatialcv.folds.result import Folds
from spatialcv.geo.proximity import nearest
from spatialcv.mapping.errormodel import ErrorModel, as_columns
from spatialcv.mapping.inputs import Inputs
from spatialcv.mapping.signals import Companion, Encoder, Signs, is_comparable
from spatialcv.rows.context import RowContext
from spatialcv.rows.features import as_table
from spatialcv.rows.frames import as_pandas, in_kind_of
from spatialcv.rows.samples import geometry_of

_CELLS_AT_ONCE = 1 << 21  # rows times features
_MOST_DOMAIN_ROWS = 20_000  # as every cell of a map is compared with them
_FEWEST_ROWS = 20  # fewer errors cannot place a 90% interval


@dataclass(frozen=True, eq=False)
class Predictor:
    table: OutOfFold
    folds: Folds
    #: Gives the model that was fitted on all the rows.
    final_model: Callable[[], Any]

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.table.task)

    @cached_property
    def obstacle(self) -> str:
        """Why there can be no model of the error, if there cannot."""
        if not any(is_comparable(column) for _, column in self.inputs.training.items()):
            return "the model's features are no table of numbers or categories"
        if len(np.unique(self.table.row[:10_000])) < _FEWEST_ROWS:
            return f"fewer than {_FEWEST_ROWS} rows were tested"
        return ""

    @cached_property
    def _encoder(self) -> Encoder:
        if self.obstacle:
            raise ValueError(
                f"The error cannot be modelled, because {self.obstacle}. For predictions alone, "
                "use refit()."
            )
        return Encoder.of(self.inputs.training)

    @cached_property
    def _points(self) -> Array:
        return self._encoder(self.inputs.training)[0]

    @cached_property
    def _companion(self) -> Companion:
        return Companion.of(self._points, self.table)

    @cached_property
    def errors(self) -> ErrorModel:
        table = self.table
        predicted = as_columns(table, table.predicted, table.probabilities)
        return ErrorModel(
            table, predicted, self._companion.out_of_fold(table, self.folds, predicted)
        )

    @cached_property
    def domain(self) -> Domain:
        """The area of applicability under these folds."""
        return Domain(
            self._points, self.folds, sample_positions(len(self._points), _MOST_DOMAIN_ROWS)
        )

    @cached_property
    def distances(self) -> Array | None:
        """From each line of the table to its fold's nearest training row."""
        if (locations := self.table.task.samples.coordinates) is None:
            return None
        space = locations.ground.points
        return np.concatenate([nearest(space.take(b), space.take(a)) for a, b in self.folds])

    def examine(
        self, features: pd.DataFrame, context: RowContext | None
    ) -> tuple[Array, Array, Signs, Array]:
        """For usable rows: the predictions, the same as columns, their signs and dissimilarity."""
        task = self.table.task
        model, exposure = self.final_model(), self.inputs.exposure(features)
        try:
            values, responses = predict(
                task, model, self.inputs.for_model(features), context, exposure
            )
        except ValueError as error:
            raise ValueError(
                f"The model cannot predict the new rows: {error}. If they hold a class that no "
                "sample has, give that feature the dtype category, and they will be left out."
            ) from error
        columns = as_columns(self.table, values, responses.get("predict_proba"))
        points, unplaced = self._encoder(
            features if exposure is None else features[self.inputs.training.columns]
        )
        signs = self._companion.signs(points, columns, exposure)
        return values, columns, signs, self.domain.dissimilarity(points, exact=False) + unplaced

    def column_names(self) -> list[str]:
        classes = self.table.task.classes
        middle = ["low", "high"] if classes is None else []
        if classes is not None and self.table.probabilities is not None:
            middle = [f"probability_{label}" for label in classes]
        return ["predicted", *middle, "expected_error", "dissimilarity", "inside"]

    def prepare(self, level: float) -> None:
        """Fit all that is fitted on demand, so that threads only read."""
        self.errors.check_level(level)
        context = self.table.task.context(np.arange(2), self.table.task.model)
        self.columns(self.inputs.needed.head(2), context, level)

    def columns(
        self, features: pd.DataFrame, context: RowContext | None, level: float, dtype: Any = float
    ) -> Array:
        """The ``column_names`` by rows: NaN where a feature is missing, and classes as codes."""
        found = np.full((len(self.column_names()), len(features)), np.nan, dtype)
        usable = self.inputs.usable(features)
        rows = np.flatnonzero(usable)
        features = features if usable.all() else features.take(rows)
        step = int(np.clip(_CELLS_AT_ONCE // self._points.shape[1], 1024, 1 << 16))
        for part in chunks(len(rows), step):
            values, columns, signs, dissimilarity = self.examine(
                features.iloc[part], context and context.take(rows[part])
            )
            if self.table.task.classes is None:
                middle: Any = self.errors.bounds(columns, signs, level)
                if self.table.task.exposure is not None:  # no count is below zero
                    middle = np.maximum(middle[0], values.clip(max=0)), *middle[1:]
            else:
                chances = () if self.table.probabilities is None else columns.T
                middle = *chances, self.errors.sizes(columns, signs)
            inside = dissimilarity <= self.domain.threshold
            found[:, rows[part]] = values, *middle, dissimilarity, inside
        return found

    def predict(self, new: Any, level: float, timestamps: Any) -> Any:
        samples = self.inputs.read_new(new, timestamps)
        geometry = geometry_of(new)
        table = samples.X if isinstance(samples.X, pd.DataFrame) else as_table(as_pandas(new))
        self.prepare(level)
        names = self.inputs.training.columns
        if not isinstance(samples.X, pd.DataFrame) and table.shape[1] == len(names):
            table = table.set_axis(names, axis=1)
        features = self.inputs.of_rows(table, samples.coordinates)
        context = self.inputs.context(samples.coordinates, samples.timestamps)
        found = self.columns(features, context, level)
        frame = pd.DataFrame(found.T, samples.index, self.column_names())
        frame["inside"] = frame["inside"] == 1
        if (classes := self.table.task.classes) is not None:
            codes = frame["predicted"].fillna(-1).to_numpy(int)
            frame["predicted"] = pd.Series(classes).array.take(codes, allow_fill=(codes < 0).any())
        if geometry is not None:
            return geopandas.GeoDataFrame(frame, geometry=geometry.array)
        return in_kind_of(new, frame)
