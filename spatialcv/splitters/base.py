"""The base class that turns a plan into folds and speaks scikit-learn."""

import copy
import datetime
import functools
import inspect
import numbers
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.metadata_routing import MetadataRequest

from spatialcv._common import Array, arg, check_count
from spatialcv._progress import shows_progress
from spatialcv.covariates.areas import prediction_points
from spatialcv.folds.exclusions import SharedGroups
from spatialcv.folds.plan import Plan
from spatialcv.folds.result import Folds
from spatialcv.rows.samples import METADATA, Samples, geometry_of
from spatialcv.typing import Column, Columns, Coordinates, Hierarchy, Table

_MOST_REDUCTIONS = 10  # each attempt splits every training set again
_signature: Any = functools.lru_cache(64)(inspect.signature)  # slow, and asked for often


class Splitter(BaseCrossValidator):
    """A cross-validator. A subclass is a dataclass of parameters, with ``needs`` and ``plan``.

    Only ``plan`` must be written. The folds then work in scikit-learn, and can be audited, drawn
    and saved.

    Examples:
        >>> from dataclasses import dataclass
        >>> from spatialcv.folds.testsets import Partitions
        >>> @dataclass
        ... class EveryNth(Splitter):
        ...     n_splits: int = 2
        ...     def plan(self, samples):
        ...         return Plan(Partitions.of(np.arange(samples.n) % self.n_splits, "row"))
        >>> [test.tolist() for _, test in EveryNth().split(range(4))]
        [[0, 2], [1, 3]]
    """

    #: Whether the test sets are whole groups. If not, rows that share one are excluded.
    folds_groups: ClassVar[bool] = False
    #: Whether several columns of groups hold labels of one pool, and not nested levels.
    pools_groups: ClassVar[bool] = False

    def needs(self) -> set[str]:
        """What it reads, of "X", "y" and the metadata. Reading, routing and checks follow this."""
        return set()

    @abstractmethod
    def plan(self, samples: Samples) -> Plan:
        """Choose the test sets and the exclusions."""

    def make_folds(
        self,
        X: Table,
        y: Column | None = None,
        groups: Columns | None = None,
        *,
        coordinates: Coordinates | None = None,
        timestamps: Columns | None = None,
        end_times: Columns | None = None,
        hierarchy: Hierarchy | None = None,
        background: Column | None = None,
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
            background: Which rows are background and not absences, or a column name.
        """
        values = (groups, coordinates, timestamps, end_times, hierarchy, background)
        given = dict(zip(METADATA, values, strict=True))
        for name in METADATA:
            if name not in self.needs() and given.pop(name) is not None:
                warnings.warn(f"{name} is ignored by {type(self).__name__}.", stacklevel=2)
        return self.folds_for(self.read(X, y if "y" in self.needs() else None, given))

    def split(
        self,
        X: Table,
        y: Column | None = None,
        groups: Columns | None = None,
        *,
        coordinates: Coordinates | None = None,
        timestamps: Columns | None = None,
        end_times: Columns | None = None,
        hierarchy: Hierarchy | None = None,
        background: Column | None = None,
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
                background=background,
            )
        )

    def get_n_splits(
        self,
        X: Table | None = None,
        y: Column | None = None,
        groups: Columns | None = None,
        **metadata: Any,
    ) -> int:
        """The number of folds. The arguments are those of ``make_folds``."""
        if unknown := metadata.keys() - set(METADATA):
            raise TypeError(f"get_n_splits() got an unexpected keyword argument {min(unknown)!r}")
        count = self.fixed_count()
        if count is None and all(
            v is None for v in (X, groups, *metadata.values(), *self.own_metadata().values())
        ):
            raise ValueError(f"The folds of {type(self).__name__} depend on the rows. Pass X.")
        return count or len(self.make_folds(X, y, groups, **metadata))

    def fixed_count(self) -> int | None:
        """The number of folds, if it does not depend on the rows."""
        counts = self.parameters()
        return counts["n_splits"] * counts.get("n_repeats", 1) if "n_splits" in counts else None

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask scikit-learn for the metadata in ``needs``, unless told otherwise."""
        request = copy.deepcopy(super().get_metadata_routing())
        for name in METADATA:
            if request.split.requests.get(name) is None:
                request.split.add_request(param=name, alias=name in self.needs())
        return request

    def parts(self) -> tuple["Splitter", ...]:
        """The splitters that do its work: itself, or one for each axis."""
        return (self,)

    def parameters(self) -> dict[str, Any]:
        """The arguments of the constructor."""
        return {name: getattr(self, name) for name in _signature(type(self)).parameters}

    def parameter(self, name: str) -> Any:
        """An argument of this splitter or of one of its parts, or None."""
        values = (part.parameters().get(name) for part in self.parts())
        return next((value for value in values if value is not None), None)

    def own_metadata(self) -> dict[str, Any]:
        """The metadata, CRS and units that were given to the constructor."""
        values = {name: self.parameter(name) for name in (*METADATA, "crs", "units")}
        return {name: value for name, value in values.items() if value is not None}

    def read(self, X: Any, y: Any, given: dict[str, Any], geometry: bool = False) -> Samples:
        """Read the rows. With ``geometry``, X's counts even if this has no use for it."""
        pooled = any(part.pools_groups for part in self.parts())
        geometry = geometry or "coordinates" in self.needs()
        return gather(X, y, self.own_metadata() | {"pooled": pooled}, given, geometry)

    def full_plan(self, samples: Samples) -> Plan:
        """``plan``, with the rule that every splitter keeps: no group is on both sides."""
        self.check_parameters()
        plan = self.plan(samples)
        if samples.groups is not None and "groups" in self.needs() and not self.folds_groups:
            return replace(plan, exclusions=(*plan.exclusions, SharedGroups()))
        return plan

    @shows_progress("Making folds")
    def folds_for(self, samples: Samples) -> Folds:
        """Split samples that have been read already. What it has no use for is left alone."""
        needs = self.needs()
        unused: dict[str, Any] = dict.fromkeys({*METADATA} - needs - {"end_times"})
        samples = replace(samples, target=samples.target if "y" in needs else None, **unused)
        plan = self.full_plan(samples)
        # Folds keep the roles that this splitter gives, and none that came with one evaluation.
        own = (needs | self.own_metadata().keys()) - {"y"}
        samples = replace(
            samples,
            roles={role: names for role, names in samples.roles.items() if role in own},
            columns={r: names for r, names in samples.columns.items() if r in own | {"geometry"}},
        )
        return Folds(
            samples, plan, type(self).__name__, self.settings(samples.n), self.changed()
        ).checked()

    def check_parameters(self) -> None:
        n_splits = self.parameters().get("n_splits", 2)
        if n_splits == 1:
            raise ValueError(
                f"{arg('n_splits')} must be at least 2. For a single holdout, use "
                "spatial_train_test_split."
            )
        check_count("n_splits", n_splits, 2)
        check_count("n_repeats", self.parameters().get("n_repeats", 1), 1)

    def for_tuning(self) -> "Splitter":
        """The same design, fit to split one of its own training sets."""
        return self

    def for_features(self, features: Any) -> Self:
        """The same design for a model of these columns, if it matches on features and has none."""
        parts = {k: v for k, v in self.parameters().items() if isinstance(v, Splitter)}
        return self.changed(**{name: part.for_features(features) for name, part in parts.items()})

    def with_fewer_folds(self) -> list["Splitter"]:
        """This design, and then the same with ever fewer folds."""
        counts = range(self.parameters().get("n_splits", 2) - 1, 1, -1)[:_MOST_REDUCTIONS]
        return [self, *(self.changed(n_splits=count) for count in counts)]

    def changed(self, **parameters: Any) -> Self:
        """A copy with some parameters replaced. Arrays are shared, as none is ever changed."""
        twin = copy.copy(self)
        for name, value in parameters.items():
            setattr(twin, name, value)
        return twin

    def detached(self, samples: Samples) -> Self:
        """A copy that no later change to the user's arrays, frames or files can reach."""
        own: dict[str, Any] = {}
        for name, value in self.parameters().items():
            if isinstance(value, Splitter):
                own[name] = value.detached(samples)
            elif name == "prediction_area":
                own[name] = self.own_area(samples)
            else:
                own[name] = copy.deepcopy(value)
        return self.changed(**own)

    def own_area(self, samples: Samples) -> Any:
        """Our own copy of as much of the prediction area as this splitter reads."""
        return prediction_points(self.parameter("prediction_area"), samples)

    # Like scikit-learn's own splitters, these have no get_params, which LassoCV would trip on.
    def __sklearn_clone__(self) -> Self:
        return self.changed()

    def settings(self, n_rows: int) -> dict[str, Any]:
        """The parameters as plain values, with data reduced to a word about its kind."""
        return {name: _plain(value, n_rows) for name, value in self.parameters().items()}

    def written_out(self, n_rows: int | None = None) -> str:
        """The call that makes this splitter. A list with ``n_rows`` entries counts as data."""
        parameters = _signature(type(self)).parameters
        shown = [
            f"{name}={plain!r}" if _is_plain(value, n_rows) else f"{name}={plain}"
            for name, value in self.parameters().items()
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
