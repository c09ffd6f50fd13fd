"""The rules that drop rows from training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from spatialcv._common import Array, Mask, arg, in_python
from spatialcv.folds.plan import Exclusion, TestSets
from spatialcv.folds.runs import check_run_count, rows_by_fold
from spatialcv.folds.testsets import Spans
from spatialcv.geo.lengths import Length
from spatialcv.geo.points.buffers import all_around, bits_within, count_around, next_beyond
from spatialcv.geo.points.proximity import around, separations
from spatialcv.geo.space import Space
from spatialcv.rows.samples import Samples

_SHAPES_AT_ONCE = 1_000  # so few are measured far faster together than fold by fold


@dataclass(frozen=True, eq=False)
class Buffer(Exclusion):
    """Training rows are strictly farther than ``size`` from every test row.

    If the size is an order of neighbours, they are more steps than that from every test row.
    """

    size: Length
    #: What it was last asked about, and the answer: one bit for each row and fold, by eights.
    _found: list[Any] = field(default_factory=lambda: [(None,) * 4, {}], init=False, repr=False)
    measures = True

    @property
    def cure(self) -> str:
        return f"lower {arg('buffer_size')} or raise {arg('n_splits')}"

    @property
    def reason(self) -> str:
        return f"it is within {self.size.label} of a held-out row"

    @property
    def buffer(self) -> Length:
        return self.size

    def space(self, samples: Samples) -> Space:
        return samples.need("coordinates").space(self.size.on_ground)

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        batch, bit = divmod(fold, 8)
        question = (tests, samples.coordinates, samples.timestamps, samples.groups)
        asked, near = self._found
        if any(now is not before for now, before in zip(question, asked, strict=True)):
            self._found[:] = question, (near := {})
        if batch not in near:
            bits = np.zeros(samples.n, dtype=np.uint8)
            for other in range(8 * batch, min(8 * batch + 8, len(tests))):
                bits |= tests.mask(samples, other).view(np.uint8) * np.uint8(1 << other % 8)
            for _ in range(self.size.order or 1):
                bits = bits_within(self.space(samples), bits, self.size.value)
            near[batch] = bits
        return (near[batch] & (1 << bit)) != 0


@dataclass(frozen=True, eq=False)
class RowBuffer(Buffer):
    """The same for leave-one-out, where a fold tests one row and nothing need be kept."""

    @property
    def cure(self) -> str:
        return f"lower {arg('buffer_size')}"

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        near, row = np.zeros(samples.n, dtype=bool), int(test.argmax())
        has_few_shapes = self.space(samples).shapes is not None and samples.n <= _SHAPES_AT_ONCE
        if self.size.order or has_few_shapes:
            near[self._neighbours(samples)[[row]].indices] = True
        else:
            near[around(self.space(samples), row, self.size.value)] = True
        return near

    def counts(self, samples: Samples) -> Array:
        if self.size.order:
            return np.diff(self._neighbours(samples).indptr)
        return count_around(self.space(samples), self.size.value)

    def matrix(self, samples: Samples, tested: sparse.csr_array) -> sparse.csr_array:
        if self.size.order:
            return self._neighbours(samples)
        return rows_by_fold(all_around(self.space(samples), self.size.value), samples.n)

    def _neighbours(self, samples: Samples) -> sparse.csr_array:
        """Each row's neighbours within ``size``, or up to its order, itself included."""
        asked, near = self._found
        if asked[0] is not samples.coordinates:
            around_each = all_around(self.space(samples), self.size.value)
            near = touching = rows_by_fold(around_each, samples.n)
            for _ in range((self.size.order or 1) - 1):
                near = near @ touching
                check_run_count(near.nnz)
            self._found[:] = (samples.coordinates,), near
        return near

    def nearest_kept(self, samples: Samples, space: Space, rows: Array) -> Array | None:
        if self.space(samples) is not space:
            return None
        return next_beyond(space, self.counts(samples))[rows]


@dataclass(frozen=True, eq=False)
class Radii(Exclusion):
    """Leave-one-out in which fold i trains only on rows at least ``radius[i]`` away."""

    #: In the measure of ``separations``.
    radius: Array
    cure = "raise min_train"
    reason = "it is nearer to the test row than the prediction area's distances allow"
    measures = True

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        space, radius = samples.need("coordinates").ground, self.radius[fold]
        return separations(space, np.flatnonzero(test), radius)[0] < radius

    def reach(self, samples: Samples, folds: Array) -> tuple[Array, bool]:
        space, radius = samples.need("coordinates").ground, self.radius[folds]
        return space.surface.arc(radius) if space.shapes is None else radius, True

    def nearest_kept(self, samples: Samples, space: Space, rows: Array) -> Array:
        return space.surface.arc(self.radius)


@dataclass(frozen=True, eq=False)
class SharedGroups(Exclusion):
    """No training row shares a group with a test row."""

    reason = "it shares a group with a held-out row"

    @property
    def cure(self) -> str:
        how = in_python('GroupKFold, or blocks="groups"', "--method group")
        return f"hold out whole groups ({how}) if they span the folds"

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        groups = samples.need("groups")
        tested = np.zeros(groups.max() + 1, dtype=bool)
        tested[groups[test]] = True
        shared = tested.take(groups)
        return shared if shared.ndim == 1 else np.asarray(shared.any(axis=1))

    def matrix(self, samples: Samples, tested: sparse.csr_array) -> sparse.csr_array:
        groups = samples.need("groups").reshape(samples.n, -1)
        rows = np.arange(samples.n).repeat(groups.shape[1])
        membership = sparse.csr_array((np.ones(groups.size, dtype=bool), (rows, groups.ravel())))
        return tested @ membership @ membership.T


@dataclass(frozen=True, eq=False)
class Purge(Exclusion):
    """No training row's interval reaches into ``spans``: the test spans, widened."""

    spans: Spans
    cure = "shorten the gap or the embargo, or make more folds"
    reason = "its time reaches into a test period, or into the gap or embargo beside one"

    @property
    def purges(self) -> bool:
        return True

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        times = samples.timeline
        ends = times.ticks if times.ends is None else times.ends
        return self.spans.overlapping(times.ticks, ends, fold)


@dataclass(frozen=True, eq=False)
class PastOnly(Exclusion):
    """Training rows lie within ``past``, which closes before the test rows begin."""

    past: Spans
    cure = "shorten the gap, lengthen the training window or make fewer folds"
    reason = "its time is outside the past that the fold trains on"

    @property
    def window(self) -> Spans:
        return self.past

    def drops(self, samples: Samples, tests: TestSets, fold: int, test: Mask) -> Mask:
        return ~self.past.mask(samples, fold)

    def counts(self, samples: Samples) -> Array:
        return samples.n - self.past.counts(samples)
