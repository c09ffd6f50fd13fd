"""One spatial holdout, shaped like scikit-learn's ``train_test_split``."""

import numbers
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from spatialcv._common import Array, Seed
from spatialcv.folds.exclusions import Buffer
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import Partitions
from spatialcv.geo.tilings.blocks import Blocks
from spatialcv.rows.samples import Samples, per_row, take_rows
from spatialcv.splitters.spatial import SpatialBlockCV
from spatialcv.typing import CRS, Column, Columns, Coordinates, Shapes, Table

_SEARCH_BUDGET = 20_000  # blocks, over all the orders tried


def spatial_train_test_split(
    *arrays: Table,
    test_size: float = 0.25,
    buffer_size: str | float | None = None,
    block_size: str | float | None = None,
    block_shape: Literal["grid", "hexagon", "kmeans"] = "grid",
    blocks: Shapes | Literal["groups"] | None = None,
    stratify: bool | Column | None = None,
    groups: Columns | None = None,
    coordinates: Coordinates | None = None,
    crs: CRS | None = None,
    units: str | None = None,
    random_state: Seed = 0,
) -> list[Any]:
    """Split arrays into a training part and a test part made of whole blocks.

    Rows in the buffer are in neither part.

    Args:
        *arrays: X and anything else with one entry per row.
        test_size: The share of the rows to test, or their number. Whole blocks come close to it.
        buffer_size: Training rows are strictly farther than this from the test rows: ``"5 km"``,
            ``"10%"``, ``"auto"``, ``"2 neighbours"`` or a number.
        block_size: The side of a block, such as ``"20 km"``. By default, about four blocks to a
            fold.
        block_shape: Squares, hexagons or k-means clusters.
        blocks: Your own polygons, or ``"groups"``, as for ``SpatialBlockCV``.
        stratify: Classes to keep in proportion; True takes the second array.
        groups: Labels or a column name. No group is on both sides of a split.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        random_state: The seed. None draws new folds on each call.

    Returns:
        The training part and the test part of each array, in turn.

    Raises:
        ValueError: If the buffer leaves no training rows.

    References:
        Roberts et al. (2017), doi:10.1111/ecog.02881.

    Examples:
        >>> xy = np.random.default_rng(0).uniform(0, 100, (200, 2))
        >>> train, test = spatial_train_test_split(xy, coordinates=xy)
        >>> len(train), len(test)
        (150, 50)
    """
    if not arrays:
        raise ValueError("Pass at least one array to split.")
    X, y = arrays[0], arrays[1] if len(arrays) > 1 else None
    flag = stratify is None or isinstance(stratify, bool | np.bool_)
    holdout = _Holdout(
        test_size=test_size,
        buffer_size=buffer_size,
        block_size=block_size,
        block_shape=block_shape,
        blocks=blocks,
        stratify=bool(stratify) if flag else True,
        crs=crs,
        units=units,
        random_state=random_state,
    )
    folds = holdout.make_folds(X, y if flag else stratify, groups, coordinates=coordinates)
    checked = [per_row(f"Array {i}", a, X, folds.samples.n) for i, a in enumerate(arrays)]
    return [take_rows(array, rows) for array in checked for rows in folds[0]]


@dataclass(eq=False, repr=False)
class _Holdout(SpatialBlockCV):
    """Two folds of unequal size, of which only the first is tested."""

    n_splits: int = 2
    test_size: float = 0.25
    buffer_size: str | float | None = None

    def plan(self, samples: Samples) -> Plan:
        if not 0 < self._share(samples.n) < 1:
            raise ValueError(
                "test_size must be a share between 0 and 1, or a number of rows under "
                f"{samples.n:,}; got {self.test_size!r}."
            )
        if isinstance(self.blocks, str):
            raise ValueError(f"blocks must be polygons for a holdout; got {self.blocks!r}.")
        buffer = None if self.buffer_size is None else self.length("buffer_size", samples)
        tests = self._block_plan(samples, buffer).tests
        assert isinstance(tests, Partitions)
        return Plan(replace(tests, n_folds=1), (Buffer(buffer),) if buffer else ())

    def _share(self, n: int) -> float:
        return (
            self.test_size / n if isinstance(self.test_size, numbers.Integral) else self.test_size
        )

    def _parts(self, samples: Samples) -> int:
        return int(np.clip(round(1 / self._share(samples.n)), 4, 20))

    def _assign(self, blocks: Blocks, load: Array, rng: np.random.RandomState) -> Array:
        """Of many random orders of the blocks, test the opening run nearest the wanted counts."""
        table = load.reshape(len(load), -1)
        table = table[:, table.any(axis=0)]
        wanted = table.sum(axis=0) * self._share(table.sum())
        best, fold = np.inf, np.ones(len(table), dtype=np.intp)
        for _ in range(max(1, _SEARCH_BUDGET // max(len(table), 100))):
            order = rng.permutation(len(table))
            miss = ((table[order[:-1]].cumsum(axis=0) - wanted) ** 2 / wanted).sum(axis=1)
            if miss.min() < best:
                best, fold[:] = miss.min(), 1
                fold[order[: miss.argmin() + 1]] = 0
        return fold
