"""What defines a set of folds: test sets, and rules that drop rows from training.

A plan holds definitions, not index arrays. It answers for one fold at a time.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from spatialcv._common import Array, Mask
from spatialcv.rows.samples import Samples

_Rule = TypeVar("_Rule")


class TestSets(ABC):
    """Says which rows each fold tests."""

    __test__ = False  # for pytest, which collects classes by this name

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def mask(self, samples: Samples, fold: int) -> Mask: ...

    def withheld(self, samples: Samples, fold: int) -> Mask | None:
        """Rows that are partly held out: not tested, and not fit to train on either."""
        return None

    def counts(self, samples: Samples) -> Array | None:
        """Each fold's test rows, if that is known without the masks and none are withheld."""
        return None

    def first_fold(self, samples: Samples) -> Array:
        """The first fold that tests each row, or -1."""
        first = np.full(samples.n, -1)
        for fold in reversed(range(len(self))):
            first[self.mask(samples, fold)] = fold
        return first


class Exclusion(ABC):
    """Drops rows from training."""

    #: What to change if nothing is left to train on.
    cure: str

    @abstractmethod
    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask: ...

    def counts(self, samples: Samples) -> Array | None:
        """Each fold's dropped and test rows together, if that is known without the masks."""
        return None


@dataclass(frozen=True, eq=False)
class Plan:
    tests: TestSets
    exclusions: tuple[Exclusion, ...] = ()
    #: What the splitter worked out, in words, such as the block size it chose.
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def resolved(self) -> str:
        """The notes, as the end of a sentence."""
        return "".join(f", {name} {value}" for name, value in self.notes.items())

    def masks(self, samples: Samples, fold: int) -> tuple[Mask, Mask]:
        """The training rows and the test rows."""
        test = self.tests.mask(samples, fold)
        withheld = self.tests.withheld(samples, fold)
        out = test if withheld is None else test | withheld
        for rule in self.exclusions:
            out = out | rule.drops(samples, self.tests, fold, test)
        return ~out, test

    def sizes(self, samples: Samples) -> tuple[Array, Array]:
        """The number of training rows and of test rows in each fold."""
        tested = self.tests.counts(samples)
        if tested is not None and len(self.exclusions) <= 1:
            out = self.exclusions[0].counts(samples) if self.exclusions else tested
            if out is not None:
                return samples.n - out, tested
        counts = [
            [np.count_nonzero(mask) for mask in self.masks(samples, fold)]
            for fold in range(len(self.tests))
        ]
        train, test = np.array(counts).T
        return train, test

    def find(self, kind: type[_Rule]) -> _Rule | None:
        """The test sets or the exclusion of this class, if the plan has one."""
        return next((r for r in (self.tests, *self.exclusions) if isinstance(r, kind)), None)
