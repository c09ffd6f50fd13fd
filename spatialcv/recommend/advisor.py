"""The designs that suit a set of rows, with the reasons for each."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from spatialcv._common import arg
from spatialcv.geo.points.diameter import diameter
from spatialcv.geo.points.variogram import fit_variogram
from spatialcv.rows.samples import Samples
from spatialcv.splitters.base import Splitter
from spatialcv.splitters.forward import PurgedGroupTimeSeriesSplit, TimeSeriesSplit
from spatialcv.splitters.grouped import GroupKFold, LeaveGroupsOut, StratifiedGroupKFold
from spatialcv.splitters.matching import KNNDM
from spatialcv.splitters.rows import KFold, StratifiedKFold
from spatialcv.splitters.spacetime import SpaceTimeCV
from spatialcv.splitters.spatial import BufferedSpatialCV

_LEAST_TRAINING = 0.4  # of the rows that a fold could have trained on without its exclusions
_TIME_FOLDS = 3  # few, as they multiply the folds in space
_MOST_STRATA = 50  # more classes cannot all be balanced over blocks
_MATCHING_REPEATS = 5  # one partition's score is noisy, and each costs as many fits again
_GAP = "If outcomes take time to be known, or you forecast further ahead, add a gap."
_AREA = "Blocks can be too harsh for mapping among the samples. Pass {} if known."


@dataclass(frozen=True)
class Option:
    method: str
    splitter: Splitter
    rationale: str
    warnings: list[str] = field(default_factory=list)
    #: Pass it over if its exclusions leave less than this share to train on.
    least_training: float = 0.0


@dataclass
class Advisor:
    """Lists designs, the preferred first. Each keeps every dependence that is known."""

    samples: Samples
    prediction_area: Any

    @cached_property
    def stratify(self) -> bool:
        target = self.samples.target
        return (
            target is not None and target.kind == "classes" and len(target.classes) <= _MOST_STRATA
        )

    def options(self, k: int) -> Iterator[Option]:
        samples = self.samples
        if samples.coordinates is None and samples.groups is None:
            yield self._independent(k) if samples.timestamps is None else self._forward(k)
            return
        if samples.coordinates is None:
            held_out = self._grouped(k)
        else:
            held_out = self._blocks(k) if self.prediction_area is None else self._matching(k)
        if samples.timestamps is None:
            yield from held_out
            return
        if samples.coordinates is None:
            why = "Training is earlier than the test rows, and leaves out the groups being tested."
            splitter = PurgedGroupTimeSeriesSplit(k)
            yield Option(
                "Forward splits, groups kept apart", splitter, why, [_GAP], _LEAST_TRAINING
            )
        for option in held_out:
            for periods in range(min(k, _TIME_FOLDS), 1, -1):
                yield replace(
                    option,
                    method=f"{option.method}, crossed with forward splits",
                    splitter=SpaceTimeCV(option.splitter, TimeSeriesSplit(periods)),
                    rationale=f"{option.rationale} The rows have times too, so tests come later.",
                    warnings=[*option.warnings, _GAP],
                )

    def _independent(self, k: int) -> Option:
        why = "No groups, times or locations were given, so the rows are taken to be independent."
        warning = "If rows share a patient, place or period, say so: these folds would leak."
        kind, name = (StratifiedKFold, "Stratified k-fold") if self.stratify else (KFold, "K-fold")
        return Option(name, kind(k, shuffle=True), why, [warning])

    def _forward(self, k: int) -> Option:
        why = "The rows have times, so each fold trains only on what came before its test rows."
        return Option("Forward splits", TimeSeriesSplit(k), why, [_GAP])

    def _grouped(self, k: int) -> Iterator[Option]:
        why = "Rows of one group are alike, so each group is held out whole."
        if self.samples.need("groups").ndim > 1:
            yield Option("Leave groups out", LeaveGroupsOut(k), why)
        elif self.stratify:
            yield Option("Stratified group k-fold", StratifiedGroupKFold(k), why)
        else:
            yield Option("Group k-fold", GroupKFold(k), why)

    def _matching(self, k: int) -> Iterator[Option]:
        why = (
            "The prediction area is known, so the folds aim to put test rows as far from training "
            f"as that area is from the samples.{self._about_groups}"
        )
        repeats = _MATCHING_REPEATS if self.samples.timestamps is None else 1
        if repeats > 1:
            why += f" Scores pool {repeats} partitions, which steadies them."
        even = round(min(1.5 / k, 0.75), 3)
        for share in sorted({even, max(even, 0.5), 0.9}):
            splitter = KNNDM(
                k,
                prediction_area=self.prediction_area,
                max_fold_share=share,
                n_repeats=repeats,
                distance_scale=round(max(1 - 1.25 / k, 0.75), 2),
            )
            yield Option("Distance matching (kNNDM)", splitter, why)

    def _blocks(self, k: int) -> Iterator[Option]:
        reach, source = self._reach
        # Groups that span the map leave blocks nothing to train on; then they are the blocks.
        units = {"blocks": None} | ({"groups": "groups"} if self._about_groups else {})
        for share, (noun, blocks) in product((1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 0), units.items()):
            size = self.samples.need("coordinates").describe(float(f"{reach * share:.2g}"))
            why = f"Neighbours are alike, so whole {noun} are held out, with a buffer of {size}"
            why += (f", {source}." if share == 1 else ".") + self._about_groups
            full = self.samples.need("coordinates").describe(reach)
            shrunk = f"A buffer of {full}, {source}, leaves too little to train on. It was cut."
            splitter = BufferedSpatialCV(
                k, blocks=blocks, buffer_size=size.replace(",", ""), stratify=self.stratify
            )
            area = _AREA.format(arg("prediction_area"))
            warnings = [shrunk, area] if share < 1 else [area]
            yield Option(
                f"Buffered spatial {noun}", splitter, why, warnings, _LEAST_TRAINING * (share > 0)
            )

    @property
    def _about_groups(self) -> str:
        return "" if self.samples.groups is None else " No group is on both sides."

    @cached_property
    def _reach(self) -> tuple[float, str]:
        space, y = self.samples.need("coordinates").ground, self.samples.y
        with suppress(ValueError):  # too few locations, or a target that has no variogram
            if y is not None and (fit := fit_variogram(space, y)).identified:
                return fit.range, "the range of the target's autocorrelation"
        return 0.1 * diameter(space), "a tenth of the extent (no range could be identified)"
