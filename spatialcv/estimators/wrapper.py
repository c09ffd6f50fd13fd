"""What estimators share that split their own training rows to settle something of a model."""

import numbers
from dataclasses import replace
from typing import Any, ClassVar

import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from spatialcv._common import Array
from spatialcv.fitting.context import RowContext, in_hand
from spatialcv.fitting.inner import InnerDesign
from spatialcv.fitting.models import FitsItsOwnSteps, reads_context, steps_of, usable
from spatialcv.fitting.task import Task, read_outcome, read_weights
from spatialcv.folds.background import with_background
from spatialcv.predictions.asking import classifies
from spatialcv.rows.features import feature_table
from spatialcv.rows.frames import as_pandas, column_names, columns_as_given
from spatialcv.rows.samples import Samples, geometry_of
from spatialcv.splitters.adapters import as_folds, read_for
from spatialcv.splitters.forward import TimeSeriesSplit
from spatialcv.splitters.grouped import GroupKFold
from spatialcv.splitters.rows import KFold, StratifiedKFold
from spatialcv.splitters.spatial import SpatialBlockCV
from spatialcv.typing import Table


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class Wrapper(MetaEstimatorMixin, FitsItsOwnSteps):
    """It reads its rows as ``evaluate`` does, and predicts with its fitted ``estimator_``."""

    __metadata_request__fit: ClassVar = FitsItsOwnSteps.REQUESTS
    cv: Any

    def _features(self, X: Any) -> Any:
        """What ``estimator_`` gets of new rows."""
        raise NotImplementedError

    def _read(
        self, X: Any, y: Any, sample_weight: Any, metadata: dict[str, Any], routed: dict[str, Any]
    ) -> tuple[Task, RowContext | None]:
        """What is to be learned, and where its rows are among those of any evaluation."""
        X, y = self._checked(X, reset=True), self._checked_target(y)
        context = self._context_in_fit(X, routed)
        if context is None:
            samples = read_for(self.cv, X, y, **metadata)
            if not isinstance(y, str):  # as in any estimator, a namesake of y is a feature
                samples = replace(samples, roles=samples.roles | {"y": []})
            X = columns_as_given(X, feature_table(samples))
        else:
            samples = replace(context.samples.take(context.rows), target=Samples.read(X, y).target)
        target = samples.need("target").for_model(classifies(usable(self.estimator, "estimator")))
        samples, outer = replace(samples, target=target), context and context.design
        positive_class = outer.positive_class if outer and target.kind == "classes" else None
        outcome = read_outcome(target, positive_class, samples.background)
        weights = read_weights("sample_weight", sample_weight, samples)
        return Task(X, samples, outcome.for_models([self.estimator]), weights, weights), context

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame may hold whatever the model takes. Other tables are checked as usual."""
        if column_names(X) is not None:
            return X
        options: Any = {"dtype": None, "accept_sparse": "csr"}
        options["ensure_all_finite"] = not get_tags(self).input_tags.allow_nan
        X = validate_data(self, X, reset=reset, ensure_min_samples=1 + reset, **options)
        return X.toarray() if sparse.issparse(X) else X  # its columns are taken one by one

    def _checked_target(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if isinstance(y, str) or isinstance(y := as_pandas(y), pd.Series):
            return y
        y = column_or_1d(y, warn=True)
        if classifies(self.estimator):
            check_classification_targets(y)
        return y

    def _splits(self, context: RowContext | None, task: Task) -> Any:
        if context is not None:
            name = f"{type(self).__name__}'s cv"
            design = InnerDesign.of(self.cv, context.design.folds, context.samples, name)
            return design.split(context.rows, "the training rows").folds
        samples, cv = task.samples, 5 if self.cv is None else self.cv
        if isinstance(cv, numbers.Integral):
            kinds = {
                "coordinates": SpatialBlockCV,
                "groups": GroupKFold,
                "timestamps": TimeSeriesSplit,
            }
            kind = next(
                (k for name, k in kinds.items() if getattr(samples, name) is not None), None
            )
            by_rows = StratifiedKFold if task.target.kind == "classes" else KFold
            cv = kind(int(cv)) if kind else by_rows(int(cv), shuffle=True)
        return with_background(as_folds(cv, samples), samples)

    def _ask(self, method: str, X: Any, *more: Any, **options: Any) -> Any:
        features, context = self._features(X), None
        if reads_context(self.estimator_):
            context = self._context_after_fit(X)
            context = context or RowContext.of_all(Samples.read(X, coordinates=geometry_of(X)))
        with in_hand(features, context) as features:
            return getattr(self.estimator_, method)(features, *more, **options)

    def predict(self, X: Table) -> Array:
        """The fitted model's predictions."""
        return self._ask("predict", X)

    @_inner_has("predict_proba")
    def predict_proba(self, X: Table) -> Array:
        """The fitted model's probabilities."""
        return self._ask("predict_proba", X)

    @_inner_has("decision_function")
    def decision_function(self, X: Table) -> Array:
        """The fitted model's decision function."""
        return self._ask("decision_function", X)

    @_inner_has("score")
    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The fitted model's own score."""
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._ask("score", X, y, **weighting)

    @property
    def classes_(self) -> Array:
        """The fitted model's classes."""
        return self.estimator_.classes_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.estimator_type, tags.target_tags = inner.estimator_type, inner.target_tags
            tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
            # A pipeline or a search may fill gaps without its tags saying so.
            has_steps = len(steps_of(self.estimator, BaseEstimator)) > 1
            tags.input_tags.allow_nan = inner.input_tags.allow_nan or has_steps
            tags.target_tags.multi_output = False
            if tags.classifier_tags is not None:
                tags.classifier_tags.multi_label = False
        return tags
