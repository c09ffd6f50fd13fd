"""The errors of classes, and of the share of an event."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from spatialcv._common import Array, arg, listing
from spatialcv.mapping.errors.base import ErrorModel, Means, Request, Terms
from spatialcv.mapping.errors.shares import beta_columns, check_share
from spatialcv.mapping.signs import Signs
from spatialcv.predictions.classes import Classes, Classification
from spatialcv.predictions.table import OutOfFold
from spatialcv.uncertainty.errorsize import ErrorChance

_SUREST = 0.01  # forests give chances of exactly 0 and 1


@dataclass(frozen=True, eq=False)
class ClassErrors(ErrorModel):
    """The chance that the predicted class is wrong, and a beta distribution for a share."""

    method = (
        "the chance of the wrong class is from a logistic regression of the out-of-fold "
        "mistakes on how hard each prediction is, such as how unlike the training rows it is"
    )

    outcome: Classification
    chance: ErrorChance
    #: The event's log odds out of fold: an intercept, and slopes on the model's and the forest's.
    calibration: Array

    @classmethod
    def fit(cls, table: OutOfFold[Classes], signs: Signs) -> Self:
        n_rows, is_wrong = len(np.unique(table.row)), table.observed != table.predicted
        chance = ErrorChance.fit(_of_classes(table.predictions, signs), is_wrong, n_rows)
        outcome, calibration = table.predictions.outcome, np.array([0.0, 1, 0])
        if 0 < (is_event := table.observed == outcome.event).mean() < 1:
            fit = LogisticRegression(max_iter=1000).fit(
                _log_odds(table.predictions, signs), is_event
            )
            calibration = np.r_[fit.intercept_, fit.coef_[0]]
        return cls(n_rows, outcome, chance, calibration)

    def check(self, request: Request, of_means: bool = False) -> None:
        super().check(request)
        if of_means:
            require_two_classes(self.outcome)
        if request.threshold is not None and not of_means:
            raise ValueError(
                f"{arg('threshold')} is for numbers. A classifier gives each class's probability, "
                "so leave it out."
            )
        check_share(request)

    def columns(self, predictions: Classes, signs: Signs, request: Request) -> dict[str, Array]:
        # No choice of the likeliest class is worse than a guess.
        guess = 1 - 1 / len(predictions.outcome.classes)
        wrong = self.chance(_of_classes(predictions, signs)).clip(max=guess)
        return predictions.columns() | {"predicted": predictions.predicted, "expected_error": wrong}

    def terms(self, predictions: Classes, signs: Signs) -> Terms:
        chance = expit(self.calibration[0] + _log_odds(predictions, signs) @ self.calibration[1:])
        predicted, variance = predictions.as_numbers()[:, self.outcome.event], chance * (1 - chance)
        return Terms(predicted, chance, np.sqrt(variance), variance)

    def standardised(self, table: OutOfFold, terms: Terms) -> Array:
        return ((table.observed == self.outcome.event) - terms.middle) / terms.spread.clip(0.1)

    def of_means(self, means: Means, request: Request) -> dict[str, Array]:
        return beta_columns(means, request)


def require_two_classes(outcome: Classification) -> None:
    if len(outcome.classes) > 2:
        raise ValueError(
            "For a classifier, a mean is the share of rows with the event, and y has "
            f"{len(outcome.classes)} classes: {listing(outcome.classes)}. Evaluate one of them "
            "against the rest."
        )
    outcome.require_event("A mean")


def _log_odds(predictions: Classes, signs: Signs) -> Array:
    event = predictions.outcome.event
    chances = np.column_stack([predictions.as_numbers()[:, event], signs.forest[:, event]])
    return logit(chances.clip(_SUREST, 1 - _SUREST))


def _of_classes(predictions: Classes, signs: Signs) -> list[Array]:
    chances = predictions.as_numbers()
    disagreement = np.linalg.norm(signs.forest - chances, axis=1)
    doubt = 1 - chances.max(axis=1).clip(max=1)
    return [predictions.outcome.level(chances), signs.spread, disagreement, signs.novelty, doubt]
