"""The rules that drop rows from training."""

from dataclasses import dataclass, field

import numpy as np

from spatialcv._common import Array, Mask
from spatialcv.folds.plan import Exclusion, TestSets
from spatialcv.folds.testsets import Spans
from spatialcv.geo.buffers import count_around, spread
from spatialcv.geo.lengths import Length
from spatialcv.geo.proximity import around, separations
from spatialcv.geo.space import Space
from spatialcv.rows.samples import Samples


@dataclass(frozen=True, eq=False)
class Buffer(Exclusion):
    """Training rows are strictly farther than ``size`` from every test row."""

    size: Length
    #: One bit for each row and fold, found eight folds at a time.
    near: dict[str, Array] = field(default_factory=dict, repr=False)
    cure = "lower buffer_size or raise n_splits"

    def space(self, samples: Samples) -> Space:
        return samples.need("coordinates").space(self.size.on_ground)

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        batch, bit = divmod(fold, 8)
        if str(batch) not in self.near:
            bits = np.zeros(samples.n, dtype=np.uint8)
            for other in range(8 * batch, min(8 * batch + 8, len(tests))):
                bits |= tests.mask(samples, other).view(np.uint8) * np.uint8(1 << other % 8)
            self.near[str(batch)] = spread(self.space(samples), bits, self.size.value)
        return (self.near[str(batch)] & (1 << bit)) != 0


@dataclass(frozen=True, eq=False)
class RowBuffer(Buffer):
    """The same for leave-one-out, where fold i tests row i and nothing need be kept."""

    cure = "lower buffer_size"

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        near = np.zeros(samples.n, dtype=bool)
        near[around(self.space(samples), fold, self.size.value)] = True
        return near

    def counts(self, samples: Samples) -> Array:
        return count_around(self.space(samples), self.size.value)


@dataclass(frozen=True, eq=False)
class Radii(Exclusion):
    """Leave-one-out in which row i trains only on rows at least ``radius[i]`` away."""

    #: In the measure of ``separations``.
    radius: Array
    cure = "raise min_train"

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        return separations(samples.need("coordinates").ground, fold) < self.radius[fold]


@dataclass(frozen=True, eq=False)
class SharedGroups(Exclusion):
    """No training row shares a group with a test row."""

    cure = 'hold out whole groups (GroupKFold, or blocks="groups") if they span the folds'

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        groups = samples.need("groups")
        tested = np.zeros(groups.max() + 1, dtype=bool)
        tested[groups[test]] = True
        shared = tested.take(groups)
        return shared if shared.ndim == 1 else np.asarray(shared.any(axis=1))


@dataclass(frozen=True, eq=False)
class Purge(Exclusion):
    """No training row's interval reaches into ``spans``: the test spans, widened."""

    spans: Spans
    cure = "shorten the gap or the embargo, or make more folds"

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        times = samples.timeline
        ends = times.ticks if times.ends is None else times.ends
        return self.spans.overlapping(times.ticks, ends, fold)


@dataclass(frozen=True, eq=False)
class PastOnly(Exclusion):
    """Training rows lie within ``window``, which closes before the test rows begin."""

    window: Spans
    cure = "shorten the gap, lengthen the training window or make fewer folds"

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        return ~self.window.mask(samples, fold)

    def counts(self, samples: Samples) -> Array:
        return samples.n - self.window.counts(samples)
