"""``EarlyStopping``: find a booster's number of rounds on rows that are held out by design."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from spatialcv._common import Array, warn
from spatialcv.estimators.boosters import Rows, booster_of
from spatialcv.estimators.lag import SpatialLag
from spatialcv.estimators.wrapper import Wrapper
from spatialcv.fitting.context import in_hand
from spatialcv.fitting.fold import FitError, fit_fold, fit_on_all
from spatialcv.fitting.models import configured, flat_steps, parameters_of, steps_of
from spatialcv.fitting.task import Outer, Task
from spatialcv.folds.result import Folds
from spatialcv.rows.columns import select
from spatialcv.rows.frames import as_pandas, column_names, columns_as_given
from spatialcv.typing import Coordinates, Estimator, Splits, Table

# Of the rows. Small folds are joined until they validate on the first, and train on the second.
_ENOUGH_VALIDATED, _LEAST_TRAINED = 0.15, 0.4
_INSIDE = "Put the whole pipeline inside EarlyStopping"


class EarlyStopping(Wrapper):
    """Hold out some training rows, find the booster's best number of rounds, and refit on all.

    Rows that are held out at random have neighbours in training, so a booster stops too late on
    them. These are held out as the evaluation's own test rows are. Any steps ahead of the booster
    are fitted without them, so they take no part in their own ``SpatialLag``.

    Args:
        estimator: A model of LightGBM, XGBoost or CatBoost, scikit-learn's histogram boosting, or
            a pipeline that ends in one. Its number of rounds is the most that are tried. It stops
            after its own patience, or else after 50 rounds without a gain.
        cv: A splitter, a number of folds, or fixed splits, of which one fold is used. By default,
            as for ``ForwardSelection``.

    Attributes:
        n_rounds_: The number of rounds that scored best on the held-out rows.
        estimator_: The model, fitted on all the rows for that many.

    Raises:
        ValueError: When fitting, if the model is no such booster.

    Examples:
        >>> from sklearn.ensemble import HistGradientBoostingRegressor
        >>> from spatialcv import datasets
        >>> plots, _ = datasets.simulate_landscape(sampling="random")
        >>> model = EarlyStopping(HistGradientBoostingRegressor(max_iter=1000))
        >>> model.fit(plots[["f0", "f1", "geometry"]], plots["outcome"]).n_rounds_ < 1000
        True
    """

    refits_earlier_steps = True

    def __init__(self, estimator: Estimator, *, cv: Splits | int | None = None) -> None:
        self.estimator = estimator
        self.cv = cv

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        coordinates: Coordinates | None = None,
        timestamps: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **routed: Any,
    ) -> Self:
        """Find the rounds and fit the model. The metadata are as for a splitter."""
        ahead, raw = self.__dict__.pop("_ahead", ([], None))
        *within, last = flat_steps(self.estimator)
        if (booster := booster_of(last)) is None:
            raise ValueError(
                "EarlyStopping takes a booster of LightGBM, XGBoost or CatBoost, or scikit-learn's "
                f"histogram boosting; got {type(last).__name__}."
            )
        metadata = {"groups": groups, "coordinates": coordinates, "timestamps": timestamps}
        task, context = self._read(X, y, sample_weight, metadata, routed)
        self.columns_, self.n_features_in_ = column_names(task.X), np.shape(task.X)[1]
        if context is None and any(str(c).startswith("spatial_lag") for c in self.columns_ or ()):
            raise ValueError(
                "The rows held out for stopping would take part in their own spatial lag. "
                f"{_INSIDE}."
            )
        folds = self._splits(context, task)
        task = replace(task, outer=Outer(folds))
        try:
            sides = _prepared(replace(task, X=raw) if ahead else task, [*ahead, *within], folds)
            self.n_rounds_, settings = booster.stop(*sides)
            final = configured(self.estimator)
            flat_steps(final)[-1].set_params(**settings)
            self.estimator_ = fit_on_all(task, final, "its last fit")
        except FitError as error:  # callers expect the model's own kind of error
            raise error.__cause__ or error from None
        return self

    def _features(self, X: Any) -> Any:
        check_is_fitted(self)
        table = as_pandas(X := self._checked(X, reset=False))
        if self.columns_ is None or not isinstance(table, pd.DataFrame):
            return X
        return columns_as_given(X, pd.DataFrame(select(table, self.columns_, "The model")))


class _Receiver(BaseEstimator):
    """Stands where the booster would, and keeps what reaches it."""

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None) -> Self:
        self.rows_ = Rows(X, y, sample_weight)
        return self


def _prepared(task: Task, steps: list[Any], folds: Folds) -> tuple[Rows, Rows]:
    """The training and validation rows, after steps that have seen the training rows alone."""
    train, test = _one_split(folds, task)
    pipeline = make_pipeline(*steps, _Receiver())
    fitted = fit_fold(task, pipeline, train, test[:0], where="early stopping").model
    with in_hand(task.features_of(test, train, fitted), task.context(test)) as X:
        X = fitted[:-1].transform(X) if steps else X
    weights = None if task.fit_weight is None else task.fit_weight[test]
    return fitted[-1].rows_, Rows(X, task.learned(test), weights)


def _one_split(folds: Folds, task: Task) -> tuple[Array, Array]:
    """The last fold, joined by others if it is too small to tell the rounds apart."""
    order = np.arange(len(folds))[::-1]
    if folds.plan.periods is None:
        order[1:] = np.random.RandomState(0).permutation(order[1:])
    train, test = folds.masks(int(order[0]))
    is_classifier = task.target.kind == "classes"
    for fold in order[1:].tolist():
        has_one_class = is_classifier and np.ptp(task.target.codes[test]) == 0
        if test.mean() >= _ENOUGH_VALIDATED and not has_one_class:
            break
        trained, tested = folds.masks(fold)
        if (train & trained).mean() >= _LEAST_TRAINED:
            train, test = train & trained, test | tested
    return np.flatnonzero(train), np.flatnonzero(test)


def check_stopping(model: Any) -> None:
    """Speak up if a booster would stop on no rows, or on rows that leak."""
    wrapped = steps_of(model, EarlyStopping)
    served = [flat_steps(step.estimator)[-1] for step in wrapped.values()]
    for part in parameters_of(model).values():
        booster = None if any(part is each for each in served) else booster_of(part)
        if booster is not None and booster.asks_to_stop:
            message = (
                f"{type(part).__name__} asks for early stopping, but has no validation rows that "
                "are held out by design. Wrap it in spatialcv.EarlyStopping, which takes them "
                "from each fold's training rows."
            )
            if booster.fails_unaided:
                raise ValueError(message)
            warn(message)
    for pipeline in steps_of(model, Pipeline).values():
        *ahead, last = flat_steps(pipeline)
        is_behind_lag = any(steps_of(step, SpatialLag) for step in ahead)
        is_reached = last is flat_steps(model)[-1] and isinstance(last, EarlyStopping)
        if is_behind_lag and steps_of(last, EarlyStopping) and not is_reached:
            raise ValueError(
                "Within a search or an ensemble, the rows held out for stopping would take part "
                f"in their own spatial lag. {_INSIDE}, or tune with param_grid=."
            )
