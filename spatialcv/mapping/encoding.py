"""Features as standardised numbers, in which rows can be compared."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

from spatialcv._common import Array
from spatialcv.rows.scaling import MAX_CATEGORIES, Scaling


def is_comparable(column: pd.Series) -> bool:
    """Whether it can say how alike two rows are, as free text, images and empty columns cannot."""
    values = column.dropna()
    if values.empty or values.dtype.kind in "biufmM":
        return not values.empty
    return isinstance(values.iloc[0], Hashable) and values.nunique() <= MAX_CATEGORIES


@dataclass(frozen=True, eq=False)
class Encoder:
    """Features as standardised numbers. Gaps of a kind that training had are filled."""

    scaling: Scaling
    filling: dict[object, object]

    @classmethod
    def of(cls, training: pd.DataFrame) -> "Encoder":
        weights = pd.Series(
            [is_comparable(c) for _, c in training.items()], training.columns, float
        )
        filling = {
            name: column.median() if column.dtype.kind == "f" else column.mode().iloc[0]
            for name, column in training.loc[:, training.isna().any() & (weights > 0)].items()
        }
        return cls(Scaling(training.fillna(filling), weights), filling)

    def __call__(self, features: pd.DataFrame) -> tuple[Array, Array]:
        """The points, and infinity for each row with a value that has no place among them."""
        return self.scaling.apply(features.fillna(self.filling) if self.filling else features)
