"""How each library's booster is stopped early, and then fixed at a number of rounds."""

import sys
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from spatialcv._common import Array
from spatialcv.fitting.models import configured
from spatialcv.predictions.asking import classifies

PATIENCE = 50  # rounds without a gain, unless the booster has a number of its own


class Rows(NamedTuple):
    X: Any
    y: Array
    weights: Array | None


class Booster(ABC):
    """One library's way. None is imported unless the user has done so."""

    #: The names that the library takes for the number of rounds, and for the patience.
    ROUNDS: ClassVar[tuple[str, ...]]
    STOPPING: ClassVar[tuple[str, ...]]
    #: Whether one that asks to stop early cannot be fitted with no validation rows.
    fails_unaided: ClassVar[bool] = True

    def __init__(self, model: Any) -> None:
        self.model, self.params = model, model.get_params()

    @property
    def asks_to_stop(self) -> bool:
        return bool(self._own_patience)

    @property
    def _own_patience(self) -> int:
        return max(max(self.params.get(name) or 0 for name in self.STOPPING), 0)

    def _given(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if self.params.get(name) is not None]

    @abstractmethod
    def stop(self, training: Rows, validation: Rows) -> tuple[int, dict[str, Any]]:
        """The best number of rounds, and the parameters that repeat them with no validation."""

    def _patient_copy(self) -> Any:
        """The model, with our patience unless it has its own."""
        return configured(self.model, {} if self.asks_to_stop else {self.STOPPING[0]: PATIENCE})

    def _as_rounds(self, rounds: int) -> dict[str, Any]:
        """That number, under the names that the user gave it."""
        return dict.fromkeys(self._given(self.ROUNDS) or self.ROUNDS[:1], rounds)

    def _fixed(self, rounds: int, **more: Any) -> tuple[int, dict[str, Any]]:
        return rounds, self._as_rounds(rounds) | dict.fromkeys(self._given(self.STOPPING)) | more


class LightGBM(Booster):
    ROUNDS = (
        "n_estimators", "num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees",
        "num_round", "num_rounds", "nrounds", "num_boost_round", "max_iter",
    )  # fmt: skip
    STOPPING = (
        "early_stopping_round",
        "early_stopping_rounds",
        "early_stopping",
        "n_iter_no_change",
    )

    def stop(self, training: Rows, validation: Rows) -> tuple[int, dict[str, Any]]:
        if (self.params.get("boosting") or self.params["boosting_type"]) == "dart":
            raise ValueError("LightGBM cannot stop early with dart. Tune n_estimators instead.")
        model = self._patient_copy()
        if classifies(model):  # as 4.7 does not encode the labels of validation rows
            classes = pd.Index(np.unique(training.y))
            training, validation = (
                r._replace(y=classes.get_indexer(r.y)) for r in (training, validation)
            )
            if isinstance(by_class := self.params["class_weight"], dict):
                model.set_params(class_weight={classes.get_loc(k): v for k, v in by_class.items()})
        given: dict[str, Any] = {"eval_set": [validation[:2]]}
        if has_fit_parameter(model, "eval_X"):  # from 4.7
            given = {"eval_X": validation.X, "eval_y": validation.y}
        if validation.weights is not None:
            given["eval_sample_weight"] = [validation.weights]
        model.fit(*training[:2], sample_weight=training.weights, **given)
        return self._fixed(model.best_iteration_ or model.n_iter_)


class XGBoost(Booster):
    ROUNDS, STOPPING = ("n_estimators",), ("early_stopping_rounds",)

    @property
    def _other_callbacks(self) -> list[Any]:
        stopping = sys.modules["xgboost"].callback.EarlyStopping
        return [each for each in self.params["callbacks"] or () if not isinstance(each, stopping)]

    @property
    def asks_to_stop(self) -> bool:
        callbacks = self.params["callbacks"] or ()
        return super().asks_to_stop or len(self._other_callbacks) < len(callbacks)

    def stop(self, training: Rows, validation: Rows) -> tuple[int, dict[str, Any]]:
        model = self._patient_copy()
        model.fit(
            *training[:2],
            sample_weight=training.weights,
            eval_set=[validation[:2]],
            sample_weight_eval_set=None if validation.weights is None else [validation.weights],
            verbose=False,
        )
        return self._fixed(model.best_iteration + 1, callbacks=self._other_callbacks or None)


class CatBoost(Booster):
    ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
    STOPPING = ("early_stopping_rounds", "od_wait")
    fails_unaided = False

    def stop(self, training: Rows, validation: Rows) -> tuple[int, dict[str, Any]]:
        kinds = ("cat_features", "text_features", "embedding_features")
        columns = {kind: self.params.get(kind) for kind in kinds}
        pool = sys.modules["catboost"].Pool(*validation[:2], weight=validation.weights, **columns)
        model = self._patient_copy()
        model.fit(*training[:2], sample_weight=training.weights, eval_set=pool)
        rounds = model.get_best_iteration() + 1
        # Left to itself, it would choose another rate for fewer rounds.
        rate = (self._given(("eta",)) or ["learning_rate"])[0]
        return rounds, self._as_rounds(rounds) | {
            rate: model.learning_rate_,
            "use_best_model": False,
        }


class HistogramBoosting(Booster):
    fails_unaided = False

    @property
    def asks_to_stop(self) -> bool:
        return self.params["early_stopping"] is True

    def stop(self, training: Rows, validation: Rows) -> tuple[int, dict[str, Any]]:
        if not has_fit_parameter(self.model, "X_val"):
            raise ValueError(
                "Early stopping of histogram boosting needs scikit-learn 1.7 or later. Upgrade it."
            )
        model = configured(self.model, {"early_stopping": True})
        given = dict(zip(("X_val", "y_val", "sample_weight_val"), validation, strict=True))
        model.fit(*training, **given)
        rounds = max(int(np.argmax(model.validation_score_)), 1)  # the first is before any round
        return rounds, {"max_iter": rounds, "early_stopping": False}


_BY_BASE_CLASS: dict[str, type[Booster]] = {
    "LGBMModel": LightGBM,
    "XGBModel": XGBoost,
    "CatBoost": CatBoost,
    "BaseHistGradientBoosting": HistogramBoosting,
}


def booster_of(model: Any) -> Booster | None:
    kinds = (_BY_BASE_CLASS.get(base.__name__) for base in type(model).__mro__)
    return next((kind(model) for kind in kinds if kind is not None), None)
