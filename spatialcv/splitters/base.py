"""The base class that turns a plan into folds and speaks scikit-learn."""

import copy
import datetime
import inspect
import numbers
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from spatialcv._common import Array, check_count
from spatialcv.folds.exclusions import SharedGroups
from spatialcv.folds.plan import Plan
from spatialcv.folds.result import Folds
from spatialcv.rows.samples import METADATA, Samples, geometry_of

_MOST_REDUCTIONS = 10


class Splitter(BaseCrossValidator):
    """A cross-validator. Subclasses are dataclasses with ``uses`` and a ``plan``."""

    #: The metadata that this class can use, and asks for under metadata routing.
    uses: ClassVar[tuple[str, ...]] = ()
    #: Whether the test sets are whole groups. If not, rows that share one are excluded.
    folds_groups: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # scikit-learn reads the default routing from this class attribute.
        cls.__metadata_request__split = {name: name in cls.uses for name in METADATA}
        super().__init_subclass__(**kwargs)

    @abstractmethod
    def plan(self, samples: Samples) -> Plan:
        """Choose the test sets and the exclusions."""

    def make_folds(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        coordinates: Any = None,
        timestamps: Any = None,
        end_times: Any = None,
        hierarchy: Any = None,
    ) -> Folds:
        """Split the rows, and return the result for scoring, mapping and saving.

        Args:
            X: The rows: a GeoDataFrame, a frame or an array.
            y: The target, or its column name. Needed to stratify.
            groups: A label for each row, or a column name. No group is on both sides of a split.
            coordinates: An (n, 2) array, a two-column frame, geometry, or two column names,
                with x (longitude) first. By default the constructor's, or else X's geometry.
            timestamps: A time for each row, or a column name.
            end_times: When each row's outcome ends, for the purged splitters.
            hierarchy: Nested labels, coarsest first, for ``HierarchicalGroupKFold``.
        """
        values = (groups, coordinates, timestamps, end_times, hierarchy)
        given = dict(zip(METADATA, values, strict=True))
        for name in METADATA:
            if name not in self.inputs() and given.pop(name) is not None:
                warnings.warn(f"{name} is ignored by {type(self).__name__}.", stacklevel=2)
        return self.folds_for(self.read(X, y if "y" in self.inputs() else None, given))

    def split(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        coordinates: Any = None,
        timestamps: Any = None,
        end_times: Any = None,
        hierarchy: Any = None,
    ) -> Iterator[tuple[Array, Array]]:
        """Yield ``(train, test)`` row positions. The arguments are those of ``make_folds``."""
        return iter(
            self.make_folds(
                X,
                y,
                groups,
                coordinates=coordinates,
                timestamps=timestamps,
                end_times=end_times,
                hierarchy=hierarchy,
            )
        )

    def get_n_splits(
        self, X: Any = None, y: Any = None, groups: Any = None, **metadata: Any
    ) -> int:
        """The number of folds. The arguments are those of ``make_folds``."""
        if unknown := metadata.keys() - set(METADATA):
            raise TypeError(f"get_n_splits() got an unexpected keyword argument {min(unknown)!r}")
        count = self.fixed_count()
        if count is None and all(
            v is None for v in (X, groups, *metadata.values(), *self.held().values())
        ):
            raise ValueError(f"The folds of {type(self).__name__} depend on the rows. Pass X.")
        return count or len(self.make_folds(X, y, groups, **metadata))

    def fixed_count(self) -> int | None:
        """The number of folds, if it does not depend on the rows."""
        if not hasattr(self, "n_splits"):
            return None
        return self.n_splits * getattr(self, "n_repeats", 1)

    def inputs(self) -> set[str]:
        """What this instance reads: its metadata, and "X" or "y" if it looks at their values."""
        return set(self.uses)

    def held(self) -> dict[str, Any]:
        """The metadata, CRS and units that were given to the constructor."""
        values = {name: getattr(self, name, None) for name in (*METADATA, "crs", "units")}
        return {name: value for name, value in values.items() if value is not None}

    def read(self, X: Any, y: Any, given: dict[str, Any]) -> Samples:
        return gather(X, y, self.held(), given, geometry="coordinates" in self.inputs())

    def full_plan(self, samples: Samples) -> Plan:
        """``plan``, with the rule that every splitter keeps: no group is on both sides."""
        self.check_parameters()
        plan = self.plan(samples)
        if samples.groups is not None and "groups" in self.uses and not self.folds_groups:
            return replace(plan, exclusions=(*plan.exclusions, SharedGroups()))
        return plan

    def folds_for(self, samples: Samples) -> Folds:
        """Split samples that have been read already. What it has no use for is left alone."""
        unused: dict[str, Any] = dict.fromkeys({"y", *METADATA} - self.inputs() - {"end_times"})
        samples = replace(samples, **unused)
        plan = self.full_plan(samples)
        return Folds(
            samples, plan, type(self).__name__, self.settings(samples.n), self.changed()
        ).checked()

    def check_parameters(self) -> None:
        n_splits = getattr(self, "n_splits", 2)
        if n_splits == 1:
            raise ValueError(
                "n_splits must be at least 2. For a single holdout, use spatial_train_test_split."
            )
        check_count("n_splits", n_splits, 2)
        check_count("n_repeats", getattr(self, "n_repeats", 1), 1)

    def for_tuning(self) -> "Splitter":
        """The same design, fit to split one of its own training sets."""
        return self

    def with_fewer_folds(self) -> list["Splitter"]:
        """This design, and then the same with ever fewer folds."""
        counts = range(getattr(self, "n_splits", 2) - 1, 1, -1)[:_MOST_REDUCTIONS]
        return [self, *(self.changed(n_splits=count) for count in counts)]

    def changed(self, **parameters: Any) -> Self:
        """A copy with some parameters replaced. Arrays are shared, as none is ever changed."""
        twin = copy.copy(self)
        for name, value in parameters.items():
            setattr(twin, name, value)
        return twin

    # Like scikit-learn's own splitters, these have no get_params, which LassoCV would trip on.
    def __sklearn_clone__(self) -> Self:
        return self.changed()

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def settings(self, n_rows: int) -> dict[str, Any]:
        """The parameters as plain values, with data reduced to a word about its kind."""
        return {name: _plain(value, n_rows) for name, value in self._parameters().items()}

    def written_out(self, n_rows: int | None = None) -> str:
        """The call that makes this splitter. A list with ``n_rows`` entries counts as data."""
        parameters = inspect.signature(type(self)).parameters
        shown = [
            f"{name}={plain!r}" if _is_plain(value, n_rows) else f"{name}={plain}"
            for name, value in self._parameters().items()
            if (plain := _plain(value, n_rows)) != parameters[name].default or name == "n_splits"
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __repr__(self) -> str:
        return self.written_out()


def gather(X: Any, y: Any, held: dict[str, Any], given: dict[str, Any], geometry: bool) -> Samples:
    """Read the metadata from the call, or else the constructor, or else X's geometry."""
    chosen = held | {name: value for name, value in given.items() if value is not None}
    if geometry and "coordinates" not in chosen and geometry_of(X) is not None:
        samples = Samples.read(X, y, coordinates=geometry_of(X), **chosen)
        return replace(samples, columns=samples.columns | {"geometry": []})
    return Samples.read(X, y, **chosen)


def _is_plain(value: Any, n_rows: int | None) -> bool:
    if isinstance(value, list | tuple):
        return n_rows != len(value) <= 20 and all(isinstance(item, str) for item in value)
    return value is None or isinstance(value, str | bool | numbers.Real)


def _plain(value: Any, n_rows: int | None) -> Any:
    if isinstance(value, np.generic) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, Splitter):
        return value.written_out(n_rows)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(value)
    return value if _is_plain(value, n_rows) else f"<{type(value).__name__}>"
