"""What defines a set of folds: test sets, and rules that drop rows from training.

A plan holds definitions, not index arrays. It answers for one fold at a time. Maps, audits and
scores ask it what it is made of, and never test the class of its parts.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import sparse

from spatialcv._common import Array, Mask, sample_positions
from spatialcv.folds.runs import Runs, check_run_count
from spatialcv.geo.lengths import Length
from spatialcv.geo.locations import Locations
from spatialcv.geo.space import Space
from spatialcv.rows.samples import Samples

if TYPE_CHECKING:
    from spatialcv.folds.testsets import Partitions, Spans

FEW_FOLDS = 32  # for which a mask each is quicker than a sparse matrix


class TestSets(ABC):
    """Says which rows each fold tests. Only ``__len__`` and ``mask`` must be given."""

    __test__ = False  # for pytest, which collects classes by this name

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def mask(self, samples: Samples, fold: int) -> Mask: ...

    @property
    def units(self) -> "Partitions | None":
        """The blocks, groups or other units that are dealt to folds, if there are any."""
        return None

    @property
    def periods(self) -> "Spans | None":
        """The stretches of time that are tested, if that is how rows are chosen."""
        return None

    @property
    def axes(self) -> "tuple[Plan, Plan] | None":
        """The plans in space and in time, if these test sets cross the two."""
        return None

    def along_axes(self, fold: Any) -> tuple[Any, Any]:
        return fold, fold

    @property
    def single_rows(self) -> Array | None:
        """The row that each fold tests, if that is one alone."""
        return None

    @property
    def one_by_one(self) -> bool:
        return self.single_rows is not None

    def as_given(self, fold: int) -> tuple[Array, Array] | None:
        """The training and test positions, if somebody else chose them. They may overlap."""
        return None

    def withheld(self, samples: Samples, fold: int) -> Mask | None:
        """Rows that are partly held out: not tested, and not fit to train on either."""
        return None

    def counts(self, samples: Samples) -> Array | None:
        """Each fold's test rows, if that is known without the masks and none are withheld."""
        return None

    def matrix(self, samples: Samples) -> sparse.csr_array | None:
        """All the masks as a sparse matrix, on the same conditions."""
        return None

    def first_fold(self, samples: Samples) -> Array:
        """The first fold that tests each row, or -1."""
        first = np.full(samples.n, -1)
        for fold in reversed(range(len(self))):
            first[self.mask(samples, fold)] = fold
        return first


class Exclusion(ABC):
    """Drops rows from training. Only ``cure`` and ``drops`` must be given."""

    #: Whether it measures distances, which another machine or release may round otherwise.
    measures: ClassVar[bool] = False

    @property
    @abstractmethod
    def cure(self) -> str:
        """What to change if nothing is left to train on."""

    @abstractmethod
    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask: ...

    @property
    def reason(self) -> str:
        """Why a row is dropped, to follow "excluded, as"."""
        return "the design leaves it out"

    @property
    def buffer(self) -> Length | None:
        """The distance that it keeps around every test row, if it keeps one."""
        return None

    @property
    def window(self) -> "Spans | None":
        """The stretch of the past to which it confines training, if it does."""
        return None

    @property
    def purges(self) -> bool:
        """Whether it clears both sides of a test period, and lets the rest train."""
        return False

    def reach(self, samples: Samples, folds: Array) -> tuple[Array, bool] | None:
        """How far it clears around these folds' test rows, and whether that is on the ground."""
        size = self.buffer
        return None if size is None else (np.full(len(folds), size.value), size.on_ground)

    def counts(self, samples: Samples) -> Array | None:
        """Each fold's dropped and test rows together, if that is known without the masks."""
        return None

    def matrix(self, samples: Samples, tested: sparse.csr_array) -> sparse.csr_array | None:
        """What it drops in every fold as a sparse matrix, if that is quicker than the masks."""
        return None

    def nearest_kept(self, samples: Samples, space: Space, rows: Array) -> Array | None:
        """In leave-one-out, from each tested row to the nearest that it leaves, if known."""
        return None


@dataclass(frozen=True, eq=False)
class Plan:
    """Test sets and exclusions, and the answers that follow from them."""

    tests: TestSets
    exclusions: tuple[Exclusion, ...] = ()
    #: What the splitter worked out, in words, such as the block size it chose.
    notes: dict[str, str] = field(default_factory=dict)
    #: The excluded rows as a file recorded them. They stand in for measuring again.
    recorded: Runs | None = None
    #: The prediction area that it was matched to, as polygons or points. Files do not hold it.
    area: Locations | None = None

    def __len__(self) -> int:
        return len(self.tests)

    @property
    def resolved(self) -> str:
        """The notes, as the end of a sentence."""
        return "".join(f", {name} {value}" for name, value in self.notes.items())

    @property
    def crossed(self) -> bool:
        """Whether it holds out places and times together."""
        return self.tests.axes is not None

    @property
    def space(self) -> "Plan":
        """The plan in space alone if it is crossed, or else itself."""
        return (self.tests.axes or (self, self))[0]

    @property
    def time(self) -> "Plan":
        """The plan in time alone if it is crossed, or else itself."""
        return (self.tests.axes or (self, self))[1]

    def along_axes(self, fold: Any) -> tuple[Any, Any]:
        """The number of a fold, or of several, in ``space`` and in ``time``."""
        return self.tests.along_axes(fold)

    @property
    def units(self) -> "Partitions | None":
        """The blocks, groups or other units that are held out whole."""
        return self.space.tests.units

    @property
    def blocks(self) -> "Partitions | None":
        """The units, if they are blocks on a map."""
        units = self.units
        return units if units is not None and units.repeats[0].blocks is not None else None

    @property
    def periods(self) -> "Spans | None":
        """The stretches of time that are tested."""
        return self.time.tests.periods

    @property
    def one_by_one(self) -> bool:
        """Whether it is leave-one-out in space."""
        return self.space.tests.one_by_one

    @property
    def buffer(self) -> Length | None:
        return next((rule.buffer for rule in self.space.exclusions if rule.buffer), None)

    @property
    def window(self) -> "Spans | None":
        """The stretch of the past that each fold in time trains on."""
        return next((rule.window for rule in self.time.exclusions if rule.window), None)

    @property
    def purged(self) -> bool:
        """Whether training surrounds the test periods on purpose."""
        return any(rule.purges for rule in self.time.exclusions)

    def repeat_of(self, fold: Any) -> Any:
        """The repeat that a fold belongs to, or that several do."""
        return self.along_axes(fold)[0] // (self.units.n_folds if self.units else len(self.space))

    def masks(self, samples: Samples, fold: int) -> tuple[Mask, Mask]:
        """The training rows and the test rows."""
        test = self.tests.mask(samples, fold)
        withheld = self.tests.withheld(samples, fold)
        out = test if withheld is None else test | withheld
        if self.recorded is not None:
            out = out | self.recorded.mask(fold)
        for rule in self.exclusions:
            if self.recorded is None or not rule.measures:
                out = out | rule.drops(samples, self.tests, fold, test)
        return ~out, test

    def sizes(self, samples: Samples) -> tuple[Array, Array]:
        """The number of training rows and of test rows in each fold."""
        tested = self.tests.counts(samples)
        if tested is not None and self.recorded is not None and self.tests.one_by_one:
            return samples.n - tested - self.recorded.counts(), tested
        if tested is not None and len(self.exclusions) <= 1:
            out = self.exclusions[0].counts(samples) if self.exclusions else tested
            if out is not None:
                return samples.n - out, tested
        counts = [
            [np.count_nonzero(mask) for mask in self.masks(samples, fold)]
            for fold in range(len(self))
        ]
        train, test = np.array(counts).T
        return train, test

    def tested_runs(self, samples: Samples) -> Runs:
        """The folds that test each row."""
        if len(self) > FEW_FOLDS and (tested := self.tests.matrix(samples)) is not None:
            return Runs.of_matrix(tested)
        return Runs.of_masks((self.tests.mask(samples, k) for k in range(len(self))), samples.n)

    def excluded_runs(self, samples: Samples) -> Runs:
        """The folds in which each row neither trains nor is tested."""

        def excluded(fold: int) -> Mask:
            train, test = self.masks(samples, fold)
            return ~(train | test)

        if self.tests.one_by_one and self.exclusions:
            if self.recorded is not None:
                return self.recorded
            check_run_count(
                np.mean([excluded(k).sum() for k in sample_positions(len(self), 50)]) * len(self)
            )
        if len(self) > FEW_FOLDS and (tested := self.tests.matrix(samples)) is not None:
            dropped: list[Any] = [rule.matrix(samples, tested) for rule in self.exclusions]
            if all(matrix is not None for matrix in dropped):
                return Runs.of_matrix(sum(dropped, tested) != tested)
        return Runs.of_masks(map(excluded, range(len(self))), samples.n)
