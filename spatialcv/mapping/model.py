"""The map model: the final estimator, the model of its error, and where it applies."""

from dataclasses import dataclass
from typing import Any

import geopandas
import numpy as np
import pandas as pd
from sklearn import config_context

from spatialcv._common import Array, chunks
from spatialcv.diagnostics.domain import Domain
from spatialcv.fitting.context import in_hand
from spatialcv.mapping.encoding import Encoder
from spatialcv.mapping.errors.base import ErrorModel, Request
from spatialcv.mapping.inputs import NewRows
from spatialcv.mapping.newrows import RowReader
from spatialcv.mapping.signs import SignReader
from spatialcv.predictions.base import Outcome
from spatialcv.predictions.classes import Classification
from spatialcv.rows.frames import in_kind_of, is_pandas
from spatialcv.rows.samples import geometry_of

_VALUES_AT_ONCE = 1 << 22  # rows times features
_ROWS_PER_CALL = 1 << 16  # which stay in the cache


@dataclass(frozen=True, eq=False)
class MapModel:
    reader: RowReader
    estimator: Any
    outcome: Outcome
    #: scikit-learn's settings when the estimator was scored.
    config: dict[str, Any]
    encoder: Encoder
    signs: SignReader
    errors: ErrorModel
    domain: Domain
    #: What the model of the error says of each row.
    error_columns: list[str]

    def column_names(self, request: Request) -> list[str]:
        exceedance = [] if request.threshold is None else ["probability_above"]
        return [*self.error_columns, *exceedance, "dissimilarity", "inside"]

    @property
    def classes(self) -> Array | None:
        return self.outcome.classes if isinstance(self.outcome, Classification) else None

    def columns(
        self, rows: NewRows, request: Request | None, names: list[str], dtype: Any = float
    ) -> Array:
        """These columns by rows: NaN where a feature is missing, and classes as codes.

        With no ``request``, the columns are the ``Terms`` that each row brings to a mean.
        """
        found = np.full((len(names), len(rows)), np.nan, dtype)
        inputs, usable = self.reader.inputs, np.flatnonzero(rows.is_usable)
        at_once = max(_VALUES_AT_ONCE // len(self.signs.weights), _ROWS_PER_CALL // 16)
        for lot in (usable[part] for part in chunks(len(usable), at_once)):
            points, unplaced = self.encoder(inputs.without_exposure(rows.features).take(lot))
            # Trees and searches take like rows along like paths, and so run faster on them.
            order = self.signs.forest.like_together(points)
            for some in (order[part] for part in chunks(len(order), _ROWS_PER_CALL)):
                encoded = points[some], unplaced[some]
                columns = self._of_usable(rows.take(lot[some]), *encoded, request, set(names))
                for line, name in zip(found, names, strict=True):
                    line[lot[some]] = columns[name]
        return found

    def _of_usable(
        self,
        rows: NewRows,
        points: Array,
        unplaced: Array,
        request: Request | None,
        names: set[str],
    ) -> dict[str, Array]:
        """At least these columns. The others may be left out, as each has its cost."""
        inputs = self.reader.inputs
        exposure = inputs.exposure(rows.features)
        context = rows.context() if self.reader.needs_places else None
        needs_signs = request is None or not names <= {"predicted", "dissimilarity", "inside"}
        outcome = self.outcome if needs_signs else self.outcome.without_distribution()
        try:
            with (
                config_context(**self.config),
                in_hand(inputs.for_model(rows.features), context) as X,
            ):
                predictions = outcome.ask(self.estimator, X, exposure)
        except ValueError as error:
            raise ValueError(
                f"The model cannot predict the new rows: {error}. If they hold a class that no "
                "sample has, give that feature the dtype category, and they will be left out."
            ) from error
        columns = predictions.columns() | {"predicted": predictions.predicted}
        if names & {"dissimilarity", "inside"}:
            dissimilarity = self.domain.dissimilarity(points, exact=False) + unplaced
            columns |= {
                "dissimilarity": dissimilarity,
                "inside": dissimilarity <= self.domain.threshold,
            }
        if request is None:
            columns |= self.errors.terms(predictions, self.signs(points, exposure))._asdict()
        elif names - columns.keys():
            columns |= self.errors.columns(predictions, self.signs(points, exposure), request)
        return columns

    def frame(self, rows: NewRows, request: Request) -> pd.DataFrame:
        self.errors.check(request)
        names = self.column_names(request)
        frame = pd.DataFrame(self.columns(rows, request, names).T, columns=names)
        frame["inside"] = frame["inside"] == 1
        if self.classes is not None:
            codes = frame["predicted"].fillna(-1).to_numpy(int)
            labels = pd.Series(self.classes).array
            frame["predicted"] = labels.take(codes, allow_fill=(codes < 0).any())
        return frame

    def predict(self, new: Any, request: Request, timestamps: Any) -> Any:
        """A frame of the kind of ``new``, with its index and geometry."""
        frame = self.frame(self.reader.read(new, timestamps), request)
        frame = frame.set_axis(new.index) if is_pandas(new) else frame
        if (geometry := geometry_of(new)) is not None:
            return geopandas.GeoDataFrame(frame, geometry=geometry.array)
        return in_kind_of(new, frame)
