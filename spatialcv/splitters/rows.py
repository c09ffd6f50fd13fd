"""Folds of single rows, for data whose rows are independent."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import model_selection

from spatialcv._common import Seed, random_stream
from spatialcv.folds.assignment import require_units
from spatialcv.folds.plan import Plan
from spatialcv.folds.strata import strata
from spatialcv.folds.testsets import Partitions
from spatialcv.rows.samples import Samples
from spatialcv.splitters.base import Splitter


@dataclass(eq=False, repr=False)
class Shuffling(Splitter):
    """A k-fold splitter that may shuffle."""

    n_splits: int = 5
    shuffle: bool = False
    random_state: Seed = 0

    def stream(self) -> np.random.RandomState | None:
        if not self.shuffle and self.random_state not in (0, None):
            warnings.warn("random_state is ignored unless shuffle=True.", stacklevel=2)
        return random_stream(self.random_state) if self.shuffle else None


@dataclass(eq=False, repr=False)
class KFold(Shuffling):
    """scikit-learn's ``KFold``, with a ``Folds`` result. Only for independent rows.

    With located or repeated rows it flatters a model, and serves to show by how much.

    Args:
        n_splits: The number of folds.
        shuffle: Let ``random_state`` choose among the splits.
        random_state: The seed. None draws new folds on each call.

    Raises:
        ValueError: When splitting, if there are fewer rows than folds.

    References:
        Kohavi (1995), Proceedings of IJCAI 14, 1137-1143.

    Examples:
        >>> [test.tolist() for _, test in KFold(2).split([5, 6, 7, 8])]
        [[0, 1], [2, 3]]
    """

    def plan(self, samples: Samples) -> Plan:
        return self._delegate(model_selection.KFold, np.zeros(samples.n, dtype=np.intp))

    def _delegate(self, kind: Any, classes: Any) -> Plan:
        require_units(len(classes), self.n_splits, "row")
        fold_of_row = np.empty(len(classes), dtype=np.intp)
        theirs = kind(self.n_splits, shuffle=bool(self.shuffle), random_state=self.stream())
        for fold, (_, test) in enumerate(theirs.split(classes, classes)):
            fold_of_row[test] = fold
        return Plan(Partitions.of(fold_of_row, "row"))


@dataclass(eq=False, repr=False)
class StratifiedKFold(KFold):
    """scikit-learn's ``StratifiedKFold``. A continuous y is stratified by quintile.

    Each fold gets the same mix of classes, so that a rare one is always tested.

    Args:
        n_splits: The number of folds.
        shuffle: Let ``random_state`` choose among the splits.
        random_state: The seed. None draws new folds on each call.

    Raises:
        ValueError: When splitting, if there are fewer rows than folds.

    References:
        Kohavi (1995), Proceedings of IJCAI 14, 1137-1143.

    Examples:
        >>> ill = [0, 0, 1, 1]
        >>> [test.tolist() for _, test in StratifiedKFold(2).split(ill, ill)]
        [[0, 2], [1, 3]]
    """

    def needs(self) -> set[str]:
        return {"y"}

    def plan(self, samples: Samples) -> Plan:
        return self._delegate(model_selection.StratifiedKFold, strata(samples.need("target", self)))


KFoldMedical = KFold
StratifiedKFoldMedical = StratifiedKFold
