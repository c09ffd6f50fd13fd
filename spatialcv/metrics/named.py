"""Read ``scoring``: the names of our metrics or of scikit-learn's, and scorers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from spatialcv._common import arg, in_python, listing, refuse_rows
from spatialcv.metrics import classification, distributions, regression, suitability
from spatialcv.metrics.base import Metric
from spatialcv.metrics.panel import ByPlace, is_panel, places_of
from spatialcv.metrics.scorers import as_metric
from spatialcv.predictions.base import Outcome
from spatialcv.predictions.classes import Classification
from spatialcv.predictions.values import Prevalence, Regression
from spatialcv.rows.samples import Samples

_OF_CLASSES = [*classification.METRICS, *suitability.METRICS]
_OURS = {metric.name for metric in (*regression.METRICS, *_OF_CLASSES)}
_NO_DISTRIBUTION = (
    "scores a model's own distribution, and {model} has none. Use a regressor whose predict takes "
    "return_std or quantiles, such as GaussianProcessRegressor, BayesianRidge or a quantile forest"
)
_NO_OWN = "scores a model's own distribution. Use --model bayesian-ridge, which has one"


@dataclass(frozen=True, eq=False)
class Menu:
    """The metrics that suit one model and its rows."""

    model_name: str
    outcome: Outcome
    samples: Samples
    is_weighted: bool
    has_exposure: bool

    def read(self, scoring: Any) -> list[Metric]:
        """The metrics asked for. The first is the one to tune on."""
        if scoring is None:
            scoring = [name for name in self._defaults() if name in self._usable]
        if not isinstance(scoring, Mapping):
            listed = scoring if isinstance(scoring, list | tuple) else [scoring]
            names = [s if isinstance(s, str) else getattr(s, "__name__", "score") for s in listed]
            scoring = dict(zip(names, listed, strict=True)) if len({*names}) == len(names) else {}
        if not scoring:
            raise ValueError("scoring needs one or more metrics with different names. Pass a dict.")
        return [self._metric(name, how) for name, how in scoring.items()]

    def _defaults(self) -> list[str]:
        if isinstance(self.outcome, Classification):
            if self.outcome.has_background and self.outcome.methods:
                return ["roc_auc", "boyce", "tss"]
            return ["roc_auc", "log_loss", "accuracy", "balanced_accuracy"]
        first = ["poisson_deviance" if self.has_exposure else "binomial_deviance"]
        last = ["bias", "slope", "spatial_r2", "temporal_r2"] if is_panel(self.samples) else []
        return [*first, "rmse", "mae", "r2", *last]

    @cached_property
    def _usable(self) -> dict[str, Metric]:
        if not isinstance(self.outcome, Classification):
            of_shares = [regression.BINOMIAL_DEVIANCE] * isinstance(self.outcome, Prevalence)
            has_own = isinstance(self.outcome, Regression) and bool(self.outcome.levels)
            return {
                m.name: m for m in regression.METRICS + of_shares + distributions.METRICS * has_own
            }
        beyond = set() if "predict_proba" in self.outcome.methods else {"log_loss", "brier"}
        beyond |= (
            set() if self.outcome.methods else {"roc_auc", "average_precision", "boyce", "tss"}
        )
        return {m.name: m for m in _OF_CLASSES if m.name not in beyond}

    def _metric(self, name: str, how: Any) -> Metric:
        if not isinstance(how, str):
            return as_metric(name, how, self.outcome, self.is_weighted)
        if how == "roc_auc_ovr" and "roc_auc" in self._usable:
            if isinstance(self.outcome, Classification) and self.outcome.positive is None:
                how = "roc_auc"
        if how in self._usable:
            return replace(self._checked(self._usable[how]), name=name)
        if how in [metric.name for metric in distributions.METRICS]:
            cause = _NO_DISTRIBUTION.format(model=self.model_name)
            raise ValueError(f"{arg('scoring', how)} {in_python(cause, _NO_OWN)}.")
        if how == regression.BINOMIAL_DEVIANCE.name:
            raise ValueError(f"{how} needs {arg('trials=')}, the number examined in each row.")
        if how in _OURS or how not in get_scorer_names():
            raise ValueError(
                f"{arg('scoring', how)} is not available for {self.model_name}. Use "
                f"{listing(self._usable, 20)}, or the name of a scikit-learn scorer."
            )
        return as_metric(name, get_scorer(how), self.outcome, self.is_weighted)

    def _checked(self, metric: Metric) -> Metric:
        """The metric with what it needs to know of the rows, or an error if they cannot give it."""
        if isinstance(self.outcome, Classification) and metric in classification.OF_EVENT:
            self.outcome.require_event(metric.name)
        if isinstance(self.outcome, Classification) and metric in suitability.METRICS:
            self.outcome.require_event(metric.name)
            if not self.outcome.has_one_event:
                raise ValueError(f"{metric.name} is of one class. Pass {arg('positive_class=')}.")
        if metric.name == "poisson_deviance":
            negative = self.samples.need("target").values < 0
            refuse_rows(negative, f"{arg('y')} is negative", f"{metric.name} is for counts.")
        if not isinstance(metric, ByPlace):
            return metric
        if (places := places_of(self.samples)).max() == 0:
            raise ValueError(f"{metric.name} needs rows at several places.")
        return replace(metric, places=places)
