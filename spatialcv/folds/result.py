"""``Folds``: the one result that scores, audits, maps and files all read."""

import html
import operator
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, Mask, arg, counted, readable
from spatialcv.folds import fingerprint, tables
from spatialcv.folds.blockplan import BlockPlan
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import Listed
from spatialcv.rows.samples import Samples, geometry_of
from spatialcv.typing import Column, Columns, Coordinates, Shapes, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from spatialcv.viz.page import Page
    from spatialcv.viz.tiles import Basemap

_CHECKED_AT_ONCE = 64  # folds; checking more would cost as much as using them


@dataclass(frozen=True, eq=False, repr=False)
class Folds:
    """The folds that a splitter made for one set of rows.

    Iterate over it for ``(train, test)`` row positions, or pass it to scikit-learn as ``cv``.
    It stores what defines the folds, and builds each pair of index arrays when asked.

    Attributes:
        method: The name of the splitter.
        parameters: The splitter's parameters, without any data it held.
        splitter: The splitter itself; None if the folds were read from a file or a list.

    Examples:
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> folds = SpatialBlockCV(3).make_folds(plots)
        >>> sum(len(test) for train, test in folds)
        300
    """

    samples: Samples
    plan: Plan
    method: str = "Listed splits"
    parameters: dict[str, Any] = field(default_factory=dict)
    splitter: Any = None
    #: Checksums of X's columns, for when X itself is no longer held.
    digests: Array | None = None

    @classmethod
    def from_splits(cls, splits: Iterable[Any], samples: Samples, splitter: Any = None) -> "Folds":
        """Wrap ``(train, test)`` pairs of row positions or boolean masks."""
        pairs = [[_positions(side, samples.n) for side in (train, test)] for train, test in splits]
        if not pairs:
            raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
        train, test = zip(*pairs, strict=True)
        method = cls.method if splitter is None else _named(splitter)
        return cls(samples, Plan(Listed(train, test)), method, splitter=splitter).checked()

    def checked(self) -> "Folds":
        """Refuse empty sides now if that is cheap; otherwise each fold does when it is used."""
        for fold in range(len(self)) if len(self) <= _CHECKED_AT_ONCE else (0, len(self) - 1):
            self.masks(fold)
        return self

    def __len__(self) -> int:
        return len(self.plan)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return (self[fold] for fold in range(len(self)))

    def __getitem__(self, fold: int) -> tuple[Array, Array]:
        fold = range(len(self))[operator.index(fold)]
        if (given := self.plan.tests.as_given(fold)) is not None:
            return given
        train, test = self.masks(fold)
        return np.flatnonzero(train), np.flatnonzero(test)

    def masks(self, fold: int) -> tuple[Mask, Mask]:
        """One fold's training and test rows, as boolean arrays."""
        train, test = self.plan.masks(self.samples, fold)
        given = self.plan.tests.as_given(fold)
        overlapping = given is not None and len(given[0])
        if not test.any() or not (train.any() or overlapping):
            axes = (self.plan.space, self.plan.time, self.plan)
            cures = {rule.cure: None for axis in axes for rule in axis.exclusions if test.any()}
            raise ValueError(
                f"Fold {fold} has no {'training' if test.any() else 'test'} rows: of "
                f"{self.samples.n:,}, {test.sum():,} are tested and {(~(train | test)).sum():,} "
                f"excluded{self.plan.resolved}. "
                f"To fix it, {'; or '.join(cures) or 'lower ' + arg('n_splits')}."
            )
        return train, test

    def split(
        self,
        X: Table | None = None,
        y: Column | None = None,
        groups: Columns | None = None,
        *,
        coordinates: Coordinates | None = None,
        timestamps: Columns | None = None,
    ) -> Iterator[tuple[Array, Array]]:
        """Iterate over the folds, after checking that X holds the rows they were made for."""
        if groups is not None and self.samples.groups is None:
            warnings.warn("groups is ignored: these folds were made without groups.", stacklevel=2)
        self.check_rows(X, groups=groups, coordinates=coordinates, timestamps=timestamps)
        return iter(self)

    def get_n_splits(
        self,
        X: Table | None = None,
        y: Column | None = None,
        groups: Columns | None = None,
        **_: Any,
    ) -> int:
        """The number of folds."""
        if X is not None:
            fingerprint.check_length(self.samples, X)
        return len(self)

    def check_rows(self, X: Any, **metadata: Any) -> None:
        """Raise if X's rows were reordered, or their places, times or groups changed."""
        if X is not None:
            fingerprint.check_length(self.samples, X)
            fingerprint.check_same_rows(self.samples, self.column_digests, X, **metadata)

    @cached_property
    def column_digests(self) -> Array:
        return fingerprint.digest_columns(self.samples.X) if self.digests is None else self.digests

    def summary(self, *, distances: bool = False) -> pd.DataFrame:
        """One row per fold: its test, training and excluded rows, and the sizes as resolved.

        Args:
            distances: Add ``min_distance``, the smallest distance from a test row to a
                training row, which takes a search to find. Lengths are in the column ``unit``.
        """
        return tables.fold_table(self.plan, self.samples, distances)

    @property
    def blocks(self) -> geopandas.GeoDataFrame:
        """The occupied blocks, with ``block``, ``fold`` and ``n_rows``, the rows it tests.

        Blocks that you supplied also have ``polygon``, their position among yours.
        """
        return self._blocks.copy()

    @cached_property
    def _blocks(self) -> geopandas.GeoDataFrame:
        return tables.block_table(self.plan, self.samples)

    @cached_property
    def spatial_axis(self) -> "Folds":
        """The folds in space alone, if these cross space with time; otherwise these folds."""
        return replace(self, plan=self.plan.space) if self.plan.crossed else self

    def to_frame(self) -> pd.DataFrame:
        """One row per sample, with X's index.

        ``row`` is the position, ``fold`` the first fold that tests it (if any does) and
        ``block`` its block. With up to 100 folds, ``role_0``, ``role_1`` and so on say
        ``"train"``, ``"test"`` or ``"excluded"``.
        """
        return tables.row_table(self.plan, self.samples)

    def assign(
        self, new_rows: Table, *, coordinates: Coordinates | None = None, repeat: int = 0
    ) -> pd.DataFrame:
        """The ``block`` and ``fold`` that new locations fall in; missing outside every block.

        Args:
            new_rows: A GeoDataFrame in any CRS, or an (n, 2) array in the CRS of the folds.
            coordinates: Their locations, if ``new_rows`` is a plain frame.
            repeat: Which repeat's blocks to use.
        """
        return self.block_plan.assign(new_rows, coordinates=coordinates, repeat=repeat)

    @cached_property
    def block_plan(self) -> BlockPlan:
        """The blocks and their folds, without the rows."""
        return BlockPlan.of(self.plan, self.samples)

    def plot(
        self,
        *,
        folds: Iterable[int] | None = None,
        outline: Shapes | Literal[False] | None = None,
        rows: bool = True,
    ) -> "Figure":
        """Draw a map of spatial folds, a split diagram of others, or both for space and time.

        Args:
            folds: The folds to give a panel. By default the first repeat's, or six of over twelve.
                An empty list draws the map of all folds alone.
            outline: Geometry to draw in place of coastlines and borders, or False for none.
            rows: False draws no row's place or time.
        """
        from spatialcv.viz.figure import plot_folds

        return plot_folds(self, folds, outline, rows)

    def explore(
        self,
        *,
        columns: Iterable[str] = (),
        outline: Shapes | Literal[False] | None = None,
        rows: bool = True,
        basemap: "Basemap" = False,
    ) -> "Page":
        """An interactive map that shows in a notebook. The arguments are those of ``to_file``."""
        from spatialcv.export import explore_folds

        return explore_folds(self, columns, outline, rows, basemap)

    def to_file(
        self,
        path: str | PathLike[str],
        *,
        columns: Iterable[str] = (),
        rows: bool = True,
        outline: Shapes | Literal[False] | None = None,
        basemap: "Basemap" = False,
    ) -> None:
        """Write the folds, in the format that the extension names.

        Args:
            path: A .gpkg, .geojson, .parquet, .csv, .html, .png, .svg or .pdf file.
            columns: Columns of X to write beside each row. By default none are.
            rows: False writes blocks and counts alone, and no row's place or time.
            outline: For figures and pages, geometry to draw in place of coastlines and borders, or
                False for none.
            basemap: For pages, tiles from the network. True is NASA's Blue Marble, at about 500 m.
                For others give an address such as ``"https://host/{z}/{x}/{y}.png"``, or a pair
                of that and the credit to show.
        """
        from spatialcv.export import write_folds

        write_folds(self, path, columns=columns, rows=rows, outline=outline, basemap=basemap)

    @property
    def description(self) -> str:
        """The method and what it worked out, in one line."""
        size = f"{counted(len(self), 'fold')} of {self.samples.n:,} rows"
        if (units := self.plan.units) is not None and len(units.repeats) > 1:
            size += f", over {len(units.repeats)} repeats"
        return f"{self.method}: {size}{self.plan.resolved}"

    def __repr__(self) -> str:
        return f"<Folds {self.description}>"

    def _repr_html_(self) -> str:
        # Counting the rows of very many folds takes too long for a display.
        table = readable(self.summary()) if len(self) <= _CHECKED_AT_ONCE else None
        rest = (
            "<p>summary() lists them.</p>"
            if table is None
            else table.to_html(index=False, border=0)
        )
        return f"<p><b>{html.escape(self.description)}</b></p>{rest}"

    def __deepcopy__(self, memo: Any) -> "Folds":
        return self  # immutable, and scikit-learn copies cv with every clone

    def __reduce__(self) -> tuple[Any, ...]:
        # The features stay behind: their checksums, index and geometry are all that is used.
        X = geometry_of(self.samples.X) if self.samples.coordinates is None else None
        samples = replace(
            self.samples, X=pd.DataFrame(index=self.samples.index) if X is None else X
        )
        fields = (self.plan, self.method, self.parameters, self.splitter, self.column_digests)
        return Folds, (samples, *fields)


def _named(splitter: Any) -> str:
    """Another package's splitter with its settings, unless they hold data that files must not."""
    text = " ".join(repr(splitter).split())
    is_plain = re.fullmatch(r"\w+\((\w+=[\w.'+-]+(, )?)*\)", text)
    return text if is_plain else type(splitter).__name__


def _positions(side: Any, n: int) -> Array:
    rows = np.asarray(side)
    if rows.dtype == bool and rows.shape == (n,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (
        len(rows) and (rows.dtype.kind not in "iu" or not 0 <= rows.min() <= rows.max() < n)
    ):
        raise ValueError(
            f"Each split must be two arrays of row positions from 0 to {n - 1:,}, not index "
            f"labels; got {np.array2string(rows, threshold=6)}."
        )
    return rows.astype(np.intp)
