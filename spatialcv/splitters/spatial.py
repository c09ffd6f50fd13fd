"""Spatial blocks, with and without buffers, and buffered leave-one-out."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np

from spatialcv._common import (
    Array,
    Seed,
    arg,
    check_choice,
    counted,
    listing,
    random_stream,
    refuse_rows,
)
from spatialcv.folds.assignment import balance, class_table, deal, require_units
from spatialcv.folds.exclusions import Buffer, RowBuffer
from spatialcv.folds.plan import Plan
from spatialcv.folds.strata import strata
from spatialcv.folds.testsets import Partition, Partitions, one_by_one
from spatialcv.geo.lengths import Length, resolve_length
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.variogram import fit_variogram
from spatialcv.geo.tilings.blocks import (
    Blocks,
    compact,
    default_size,
    kmeans_tiling,
    regular_tiling,
)
from spatialcv.geo.tilings.grids import Tiling
from spatialcv.rows.polygons import read_blocks
from spatialcv.rows.samples import Samples
from spatialcv.splitters.base import Splitter
from spatialcv.splitters.grouped import GroupKFold, StratifiedGroupKFold
from spatialcv.typing import CRS, Column, Columns, Coordinates, Shapes


@dataclass(eq=False, repr=False)
class SpatialSplitter(Splitter):
    """A splitter that reads coordinates."""

    _: KW_ONLY
    coordinates: Coordinates | None = None
    groups: Columns | None = None
    crs: CRS | None = None
    units: str | None = None

    def needs(self) -> set[str]:
        sizes = (self.parameter("block_size"), self.parameter("buffer_size"))
        reads_y = self.parameter("stratify") or "auto" in sizes
        optional = {"y": reads_y, "background": "background" in self.parameters()}
        return {"coordinates", "groups"} | {name for name, reads in optional.items() if reads}

    def full_plan(self, samples: Samples) -> Plan:
        if samples.coordinates is not None and not isinstance(self.parameter("blocks"), str):
            _refuse_one_location(samples.coordinates)
        return super().full_plan(samples)

    def length(self, name: str, samples: Samples) -> Length:
        """The parameter ``name`` as a distance. "auto" is the range of y's variogram."""
        locations, written = samples.need("coordinates", self), getattr(self, name)
        if written != "auto":
            return resolve_length(name, written, locations)
        fit = fit_variogram(locations.ground, samples.need("y", f'{name}="auto"'))
        if not fit.identified:
            raise ValueError(
                f'{name}="auto" found no range: {fit.reason}. Give {name} as a distance, or '
                "use KNNDM with the area you will predict."
            )
        return Length.ground(fit.range, locations, "auto: the variogram's range")


@dataclass(eq=False, repr=False)
class SpatialBlockCV(SpatialSplitter):
    """Hold out whole blocks of the map, so that a test row's neighbours are not in training.

    Args:
        n_splits: The number of folds.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        groups: Labels or a column name. No group is on both sides of a split.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        block_size: The side of a square, or the width of a hexagon: ``"20 km"``, ``"10%"``,
            ``"auto"`` or a number. By default, a size that gives each fold about four blocks.
        block_shape: ``"kmeans"`` makes as many clusters as there would be occupied squares.
        blocks: Your own polygons, such as counties. Every row must lie in one. Or ``"groups"``, to
            hold out whole groups wherever they lie.
        assignment: How blocks go to folds: so that folds have equal rows, at random, in reading
            order, or so that blocks with a common edge never share a fold.
        stratify: Also balance the classes of y, or its quintiles if it is continuous.
        n_repeats: Repeat with the grid moved and the blocks dealt afresh.
        random_state: The seed. None draws new folds on each call.
        background: Which rows are background and not absences, or a column name.
            Balanced blocks then give each fold its share of both kinds.

    Raises:
        ValueError: When splitting, if there are fewer occupied blocks than folds.

    References:
        Roberts et al. (2017), doi:10.1111/ecog.02881.

    Examples:
        >>> xy = np.random.default_rng(0).uniform(0, 100, (200, 2))
        >>> SpatialBlockCV(4, block_size="25 km", units="km").make_folds(xy, coordinates=xy)
        <Folds SpatialBlockCV: 4 folds of 200 rows, blocks 25 km>
    """

    n_splits: int = 5
    _: KW_ONLY
    block_size: str | float | None = None
    block_shape: Literal["grid", "hexagon", "kmeans"] = "grid"
    blocks: Shapes | Literal["groups"] | None = None
    assignment: Literal["balanced", "random", "systematic", "checkerboard"] = "balanced"
    stratify: bool = False
    n_repeats: int = 1
    random_state: Seed = 0
    background: Column | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_choice("block_shape", self.block_shape, ("grid", "hexagon", "kmeans"))
        check_choice(
            "assignment", self.assignment, ("balanced", "random", "systematic", "checkerboard")
        )
        if not isinstance(self.stratify, bool | np.bool_):
            raise ValueError("stratify must be True or False; the target itself goes in as y.")
        if self.stratify and self.assignment != "balanced":
            raise ValueError(
                f"{arg('stratify', True)} needs {arg('assignment', 'balanced')}, not "
                f"{self.assignment!r}."
            )
        if isinstance(self.blocks, str):
            if (self.blocks, self.assignment, self.n_repeats) != ("groups", "balanced", 1):
                raise ValueError(
                    'blocks must be polygons, or "groups" with no assignment or repeats.'
                )
        if self.blocks is not None:
            if self.block_size is not None or self.block_shape != "grid":
                raise ValueError(
                    f"{arg('blocks=')} gives the blocks: leave {arg('block_size')} and "
                    f"{arg('block_shape')} out."
                )
            if self.n_repeats > 1 and self.assignment == "systematic":
                raise ValueError(
                    f"Repeats of fixed blocks need {arg('assignment', 'balanced')} or 'random'."
                )

    def plan(self, samples: Samples) -> Plan:
        return self._block_plan(samples, None)

    def _block_plan(self, samples: Samples, buffer: Length | None) -> Plan:
        if isinstance(self.blocks, str):
            kind = StratifiedGroupKFold if self.stratify else GroupKFold
            samples.need("groups", 'blocks="groups"')
            return kind(self.n_splits, random_state=self.random_state).plan(samples)
        locations = samples.need("coordinates", self)
        classes = strata(samples.need("target", arg("stratify", True))) if self.stratify else None
        if classes is None and samples.background is not None and self.assignment == "balanced":
            kinds: Array | None = samples.background.astype(np.intp)
        else:
            kinds = classes
        size = None if self.blocks is not None else self._block_size(samples, buffer)
        if size is None:
            own_blocks, on_ground = read_blocks(self.blocks, locations)
        else:
            on_ground = size.on_ground
        rng, repeats = random_stream(self.random_state), []
        for repeat in range(self.n_repeats):
            tiling = own_blocks if size is None else self._tiling(locations, size, rng, repeat > 0)
            keys = tiling.keys(locations.space(on_ground))
            refuse_rows(
                keys < 0,
                "The location is outside every block",
                f"Extend {arg('blocks=')} or drop those rows.",
            )
            keys, unit, counts = compact(keys)
            cure = f"use a {arg('block_size')} under {size.label}" if size else "give more blocks"
            require_units(len(keys), self.n_splits, "occupied block", cure)
            blocks = Blocks(tiling, keys, on_ground)
            load = counts if kinds is None else class_table(unit, kinds)
            repeats.append(Partition(unit, self._assign(blocks, load, rng), blocks))
        if classes is not None:
            self._warn_of_scarce_classes(samples, classes, repeats[0])
        notes = {"blocks": size.label} if size else {}
        if size and self.block_shape == "kmeans":  # the size only sets how many there are
            notes = {"blocks": "of uneven sizes by k-means"}
        return Plan(Partitions(tuple(repeats), self.n_splits, "block", size), notes=notes)

    def _warn_of_scarce_classes(self, samples: Samples, classes: Array, blocks: Partition) -> None:
        table, target = class_table(blocks.unit, classes), samples.need("target")
        occupied = np.where(table.any(axis=0), (table > 0).sum(axis=0), len(table))
        if occupied[scarce := occupied.argmin()] < self.n_splits:
            values = np.unique(target.values[classes == scarce]) if target.is_single else ()
            name = (
                f"The class {listing(values)}" if len(values) == 1 else f"A stratum of {arg('y')}"
            )
            in_folds = np.bincount(blocks.fold_of_unit, table[:, scarce]).astype(int).tolist()
            warnings.warn(
                f"{name} lies in only {counted(occupied[scarce], 'block')}, so "
                f"{in_folds.count(0)} of {self.n_splits} folds test none of it (rows by fold: "
                f"{listing(in_folds)}). Use smaller blocks or fewer folds.",
                stacklevel=2,
            )

    def _block_size(self, samples: Samples, buffer: Length | None) -> Length:
        if self.block_size is not None:
            return self.length("block_size", samples)
        locations = samples.need("coordinates")
        shape = "hexagon" if self.block_shape == "hexagon" else "grid"
        margin = buffer.value if buffer and buffer.on_ground else 0
        # Background is everywhere, and it is the presences that must fill the folds.
        sampled = locations if samples.background is None else locations.take(samples.presences)
        size = default_size(sampled.ground, shape, self._parts(samples), margin)
        return Length.ground(size, locations)

    def _parts(self, samples: Samples) -> int:
        """How many test sets the rows should be able to fill."""
        return self.n_splits

    def _tiling(
        self, locations: Locations, size: Length, rng: np.random.RandomState, moved: bool
    ) -> Tiling:
        space = locations.space(size.on_ground)
        if self.block_shape == "kmeans":
            return kmeans_tiling(space, size.value, rng)
        shift = (rng.uniform(), rng.uniform()) if moved else (0, 0)
        return regular_tiling(
            space, self.block_shape, size.value, shift, self.assignment == "checkerboard"
        )

    def _assign(self, blocks: Blocks, load: Array, rng: np.random.RandomState) -> Array:
        if self.assignment == "balanced":
            return balance(load, self.n_splits, rng)
        if self.assignment != "checkerboard":
            return deal(len(load), self.n_splits, rng if self.assignment == "random" else None)
        colours = blocks.tiling.colours(blocks.keys, self.n_splits)
        cure = f"use smaller blocks or {arg('assignment', 'balanced')}"
        require_units(len(np.unique(colours)), self.n_splits, "occupied checkerboard colour", cure)
        return colours


@dataclass(eq=False, repr=False)
class BufferedSpatialCV(SpatialBlockCV):
    """Spatial blocks, with the rows near a test row also kept out of training.

    Rows on either side of a block's edge are still neighbours. A buffer removes that leak.

    Args:
        n_splits: The number of folds.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        groups: Labels or a column name. No group is on both sides of a split.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        block_size: The side of a block, such as ``"20 km"``. By default, about four blocks to a
            fold.
        block_shape: Squares, hexagons or k-means clusters.
        blocks: Your own polygons, or ``"groups"``, as for ``SpatialBlockCV``.
        assignment: How blocks go to folds, as for ``SpatialBlockCV``.
        stratify: Also balance the classes of y, or its quintiles if it is continuous.
        n_repeats: How many times to deal the folds afresh.
        random_state: The seed. None draws new folds on each call.
        background: As for ``SpatialBlockCV``.
        buffer_size: Training rows are strictly farther than this from every test row: ``"5 km"``,
            ``"10%"``, ``"auto"`` or a number. Shapes are measured edge to edge, so 0 excludes those
            that touch. ``"2 neighbours"`` also excludes those that touch them, which is queen
            contiguity of the second order.

    Raises:
        ValueError: When splitting, if a fold is left with no training rows.

    References:
        Roberts et al. (2017), doi:10.1111/ecog.02881.

    Examples:
        >>> xy = np.random.default_rng(0).uniform(0, 100, (200, 2))
        >>> folds = BufferedSpatialCV(4, buffer_size=10).make_folds(xy, coordinates=xy)
        >>> bool(folds.summary(distances=True)["min_distance"].min() > 10)
        True
    """

    _: KW_ONLY
    buffer_size: str | float = "10%"

    def plan(self, samples: Samples) -> Plan:
        size = self.length("buffer_size", samples)
        plan = self._block_plan(samples, size)
        return replace(plan, exclusions=(Buffer(size),), notes=plan.notes | {"buffer": size.label})


@dataclass(eq=False, repr=False)
class BufferedLeaveOneOut(SpatialSplitter):
    """Test each row alone, and train on the rows strictly farther than ``buffer_size``.

    It wastes the least data, at the price of one fit per row. Folds are built one at a time.

    Args:
        buffer_size: Training rows are strictly farther than this from the test rows: ``"5 km"``,
            ``"10%"``, ``"auto"``, ``"2 neighbours"`` or a number.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        groups: Labels or a column name. No group is on both sides of a split.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        background: Which rows are background and not absences, or a column name.
            Only the others are then tested. Background outside the buffer trains.

    Raises:
        ValueError: When splitting, if a fold is left with no training rows.

    References:
        Le Rest et al. (2014), doi:10.1111/geb.12161.

    Examples:
        >>> xy = [[0, 0], [1, 0], [5, 0]]
        >>> folds = BufferedLeaveOneOut("2 km", units="km").split(xy, coordinates=xy)
        >>> [(a.tolist(), b.tolist()) for a, b in folds]
        [([2], [0]), ([2], [1]), ([0, 1], [2])]
    """

    buffer_size: str | float
    _: KW_ONLY
    background: Column | None = None

    def plan(self, samples: Samples) -> Plan:
        size = self.length("buffer_size", samples)
        return Plan(one_by_one(samples), (RowBuffer(size),), {"buffer": size.label})


def _refuse_one_location(locations: Locations) -> None:
    x, y = locations.x, locations.y
    if x[0] == x[-1] and np.ptp(x) == np.ptp(y) == 0 and len(locations.flat.sites[0]) == 1:
        raise ValueError(
            f"All {len(x):,} rows are at one location, so no place can be held out. Split them in "
            f"time instead, with TimeSeriesSplit and {arg('timestamps=')}."
        )
