"""Blocks and their folds without any rows: enough to place new locations."""

from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pandas as pd

from spatialcv.folds.plan import Plan
from spatialcv.folds.tables import need_blocks, optional_numbers
from spatialcv.folds.testsets import Partitions
from spatialcv.geo.locations import Locations
from spatialcv.rows.samples import Samples, length
from spatialcv.typing import Coordinates, Table


@dataclass(frozen=True, eq=False, repr=False)
class BlockPlan:
    """What ``read_folds`` returns for a file written with ``rows=False``.

    Examples:
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> SpatialBlockCV().make_folds(plots).block_plan.assign(cells).columns.tolist()
        ['block', 'fold']
    """

    partitions: Partitions
    #: No rows, only the CRS and the way distance is measured.
    reference: Locations
    fold_column: str

    @classmethod
    def of(cls, plan: Plan, samples: Samples) -> "BlockPlan":
        partitions, none = need_blocks(plan), np.empty(0, dtype=np.intp)
        repeats = tuple(replace(partition, unit=none) for partition in partitions.repeats)
        reference = replace(samples.need("coordinates").take(none), shapes=None)
        name = "space_fold" if plan.crossed else "fold"
        return cls(replace(partitions, repeats=repeats), reference, name)

    def assign(
        self, new_rows: Table, *, coordinates: Coordinates | None = None, repeat: int = 0
    ) -> pd.DataFrame:
        """See ``Folds.assign``."""
        repeats = self.partitions.repeats
        if repeat not in range(len(repeats)):
            raise ValueError(f"repeat must be from 0 to {len(repeats) - 1}; got {repeat!r}.")
        partition, block = repeats[repeat], np.empty(0, dtype=np.intp)
        assert partition.blocks is not None
        if length(new_rows):  # Dask asks about an empty frame first
            source = new_rows if coordinates is None else coordinates
            theirs = Samples.read(new_rows, coordinates=source).need("coordinates")
            block = partition.blocks.locate(
                self.reference.adopt(theirs).space(partition.blocks.on_ground)
            )
        fold = np.where(
            block < 0, -1, partition.fold_of_unit[block] + repeat * self.partitions.n_folds
        )
        return pd.DataFrame(
            {"block": optional_numbers(block), self.fold_column: optional_numbers(fold)},
            index=Samples(len(block), new_rows).index,
        )

    def __iter__(self) -> NoReturn:
        raise ValueError(
            "This file was written with rows=False, so it has no splits. Use assign(rows) to "
            "find the fold of each location."
        )

    def __repr__(self) -> str:
        return f"<BlockPlan: {len(self.partitions)} folds of blocks, without rows>"
