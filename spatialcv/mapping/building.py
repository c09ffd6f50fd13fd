"""Build the map model from a model's out-of-fold table and its fit on all the rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spatialcv._common import Array, arg, counted, joint_codes, sample_positions, warn
from spatialcv.fitting.crossvalidation import CrossValidation
from spatialcv.fitting.models import configured
from spatialcv.geo.locations import Locations
from spatialcv.mapping.errors.base import ErrorModel, Request
from spatialcv.mapping.errors.classes import ClassErrors
from spatialcv.mapping.errors.counts import CountErrors
from spatialcv.mapping.errors.lumps import LumpErrors
from spatialcv.mapping.errors.prevalence import PrevalenceErrors
from spatialcv.mapping.errors.values import ValueErrors
from spatialcv.mapping.groundwork import Groundwork
from spatialcv.mapping.model import MapModel
from spatialcv.mapping.newrows import RowReader
from spatialcv.mapping.signs import SignReader, Signs
from spatialcv.predictions.asking import CENTRAL
from spatialcv.predictions.classes import Classes
from spatialcv.predictions.values import Regression
from spatialcv.uncertainty.correlation import Correlation
from spatialcv.uncertainty.correlationfit import Residuals, fit_correlation

_MOST_FITTED = 50_000  # lines, far more than the few parameters of the error need
_MOST_SURVEYS = 5_000  # the same for a prevalence, whose likelihood is slow to work out
_FEWEST_PLACES = 10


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
    def lines(self) -> Array:
        """The lines of the out-of-fold table that the model of the error is fitted to."""
        return sample_positions(len(self.groundwork.row), _MOST_FITTED)

    @cached_property
    def _signs(self) -> Signs:
        return self._sign_reader.out_of_fold(self.groundwork, self.lines)

    @cached_property
    def _errors(self) -> ErrorModel:
        task, signs = self.groundwork.task, self._signs
        table = self.validation.table.take(self.lines)
        if isinstance(table.predictions, Classes):
            return ClassErrors.fit(table, signs)
        if task.trials is not None:
            some = sample_positions(len(table), _MOST_SURVEYS)
            return PrevalenceErrors.fit(table.take(some), signs.take(some))
        if task.exposure is not None:
            return CountErrors.fit(table, signs)
        lumps = LumpErrors.fit(table, signs, task.target.values)
        return lumps or ValueErrors.fit(table, signs, task.target.values)

    @cached_property
    def correlation(self) -> Correlation:
        """That of the errors, from the first prediction of each tested row."""
        samples, table = self.groundwork.task.samples, self.validation.table
        lines = np.unique(table.row, return_index=True)[1]
        is_whole = len(self.lines) == len(table)
        signs = (
            self._signs.take(lines)
            if is_whole
            else self._sign_reader.out_of_fold(self.groundwork, lines)
        )
        table = table.take(lines)
        terms = self._errors.terms(table.predictions, signs)
        z = self._errors.standardised(table, terms)
        points = self.points_of(samples.need("coordinates").take(table.row))
        times = samples.timestamps
        time = None if times is None else times.comparable[table.row].astype(float)
        seen = fit_correlation(Residuals(z, points, table.fold, time))
        return seen.disattenuated(self._errors.reliability(table, terms))

    def check_means(self, name: str, request: Request) -> None:
        """Refuse a mean that can have no interval, and warn of one that rests on few places."""
        locations = self.groundwork.task.samples.need("coordinates", name)
        self._errors.check(request, of_means=True)
        tested = self.groundwork.row
        if (
            n_places := joint_codes(locations.x[tested], locations.y[tested]).max() + 1
        ) < _FEWEST_PLACES:
            warn(
                f"The intervals of means rest on {counted(n_places, 'tested place')}. That is too "
                "few to show how errors differ between places, and the intervals may not hold."
            )

    def points_of(self, places: Locations) -> Array:
        """On axes along which distances are straight, in metres if the samples' unit is known."""
        places = self.groundwork.task.samples.need("coordinates").beside(
            replace(places, shapes=None)
        )
        return places.ground.embedded * (places.metres_per_ground_unit or 1)

    def require_times(self, are_dates: bool | None = None) -> None:
        """A mean over time needs the samples' times, and of the same kind as its own."""
        if (times := self.groundwork.task.samples.timestamps) is None:
            raise ValueError(
                "The interval of a mean over time depends on how long errors last. To learn that, "
                f"evaluate needs {arg('timestamps=')}."
            )
        if are_dates is not None and are_dates != (times.unit is not None):
            raise ValueError(
                "The times of the samples and those of the means must both be dates, or both be "
                f"plain numbers. Change {arg('timestamps')} to match."
            )

    def out_of_fold(self, some: Any = slice(None)) -> dict[str, Array]:
        """What the model of the error says of its own ``lines``, or of some of them."""
        predictions = self.validation.table.predictions.take(self.lines[some])
        return self._errors.columns(predictions, self._signs.take(some), Request(0.5))

    @property
    def method(self) -> str:
        return self._errors.method

    @cached_property
    def model(self) -> MapModel:
        task, names = self.validation.workload.task, list(self.out_of_fold(slice(1)))
        outcome = task.outcome
        if isinstance(outcome, Regression):  # the width of its own interval is all that a map needs
            has_own = self.validation.table.predictions.quantiles is not None
            outcome = replace(outcome, levels=CENTRAL if has_own else ())
        _ = self.groundwork.domain.threshold  # now, and not again in each thread or worker
        return MapModel(
            self.reader,
            self.validation.final_model,
            outcome,
            task.config,
            self.groundwork.encoder,
            self._sign_reader,
            self._errors,
            self.groundwork.domain,
            names,
        )
