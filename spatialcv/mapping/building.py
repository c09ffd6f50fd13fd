"""Build the map model from a model's out-of-fold table and its fit on all the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spatialcv._common import Array
from spatialcv.fitting.crossvalidation import CrossValidation
from spatialcv.fitting.models import configured
from spatialcv.mapping.errors import ErrorModel, fit_errors
from spatialcv.mapping.groundwork import Groundwork
from spatialcv.mapping.model import MapModel
from spatialcv.mapping.newrows import RowReader
from spatialcv.mapping.signs import SignReader, Signs


@dataclass(frozen=True, eq=False)
class MapBuilder:
    """Each part is fitted when it is first needed, so that mistakes are refused before any work."""

    groundwork: Groundwork
    validation: CrossValidation

    @cached_property
    def reader(self) -> RowReader:
        workload = self.validation.workload
        models = [configured(workload.model, params) for params in workload.candidates]
        return RowReader.of(self.groundwork.inputs, models, workload.task.samples)

    @cached_property
    def _sign_reader(self) -> SignReader:
        return SignReader.of(self.groundwork.training())

    @cached_property
    def _signs(self) -> Signs:
        return self._sign_reader.out_of_fold(self.groundwork)

    @cached_property
    def _errors(self) -> ErrorModel:
        are_counts = self.groundwork.task.exposure is not None
        return fit_errors(self.validation.table, self._signs, are_counts)

    def out_of_fold(self, lines: Any = slice(None)) -> dict[str, Array]:
        """What the model of the error says of the table's own lines."""
        predictions = self.validation.table.predictions.take(lines)
        return self._errors.columns(predictions, self._signs.take(lines), 0.5)

    @cached_property
    def model(self) -> MapModel:
        task, names = self.validation.workload.task, list(self.out_of_fold(slice(1)))
        _ = self.groundwork.domain.threshold  # now, and not again in each thread or worker
        return MapModel(
            self.reader,
            self.validation.final_model,
            task.outcome,
            task.config,
            self.groundwork.encoder,
            self._sign_reader,
            self._errors,
            self.groundwork.domain,
            [*names, "dissimilarity", "inside"],
        )
