"""Read somebody's splits from a column of their file."""

import re

import numpy as np
import pandas as pd

from spatialcv._common import Array, listing

_MOST_LISTED = 100_000_000  # rows times folds


def splits_from(table: pd.DataFrame, name: str) -> tuple[list[tuple[Array, Array]], str]:
    """Training and test masks, and in words how the column was understood."""
    fold, labels = pd.factorize(table[name].mask(table[name] == -1), sort=True)
    if not 1 <= len(labels) <= _MOST_LISTED // len(fold):
        raise ValueError(
            f"{name!r} has {len(labels):,} distinct values. Is it the column of folds?"
        )
    training = [k for k, label in enumerate(labels) if str(label).lower().startswith("train")]
    if {str(label).lower() for label in labels} in ({"0", "1"}, {"false", "true"}) and (
        flag := re.search("train|test|val|hold", name.lower())
    ):
        training = [int(flag[0] == "train")]
    tested = [k for k in range(len(labels)) if k not in training]
    splits = [(np.isin(fold, training) if training else fold != k, fold == k) for k in tested]
    against = f"the rows marked {listing(labels[training])}" if training else "all other rows"
    return splits, f"Testing the rows marked {listing(labels[tested])} against {against}."
