"""Folds that keep each patient, station or hospital on one side."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from spatialcv._common import Array, Seed, arg, check_choice, listing, random_stream
from spatialcv.folds.assignment import balance, class_table, deal, require_units
from spatialcv.folds.plan import Plan
from spatialcv.folds.result import Folds
from spatialcv.folds.strata import strata
from spatialcv.folds.testsets import Partition, Partitions
from spatialcv.rows.samples import Samples
from spatialcv.rows.target import Target
from spatialcv.splitters.base import Splitter
from spatialcv.splitters.rows import Shuffling
from spatialcv.typing import Columns, Hierarchy


@dataclass(eq=False, repr=False)
class GroupSplitter(Splitter):
    """A splitter whose test sets are whole groups."""

    _: KW_ONLY
    groups: Columns | None = None

    folds_groups = True

    def needs(self) -> set[str]:
        return {"groups"}

    def labels(self, samples: Samples) -> Array:
        groups = samples.need("groups", self)
        if groups.ndim > 1:
            raise ValueError(
                f"{type(self).__name__} takes one label per row. Use LeaveGroupsOut for rows "
                "in several groups, or HierarchicalGroupKFold for nested labels."
            )
        return groups


@dataclass(eq=False, repr=False)
class GroupKFold(GroupSplitter, Shuffling):
    """Hold out whole groups, in folds of nearly equal size.

    A model that was trained on a patient or a station can score well just by recognising them.

    Args:
        n_splits: The number of folds.
        shuffle: Let ``random_state`` choose among the even splits.
        random_state: The seed.
        groups: Labels or a column name. No group is on both sides of a split.

    Raises:
        ValueError: When splitting, if there are fewer groups than folds.

    References:
        Saeb et al. (2017), doi:10.1093/gigascience/gix019.

    Examples:
        >>> patients = ["ann", "ann", "bo", "cy"]
        >>> sorted(test.tolist() for _, test in GroupKFold(3).split(patients, groups=patients))
        [[0, 1], [2], [3]]
    """

    shuffle: bool = True

    def plan(self, samples: Samples) -> Plan:
        group = self.labels(samples)
        require_units(group.max() + 1, self.n_splits, "group")
        fold = balance(self._load(samples, group), self.n_splits, self.stream())
        return Plan(Partitions((Partition(group, fold),), self.n_splits, "group"))

    def _load(self, samples: Samples, group: Array) -> Array:
        return np.bincount(group)


@dataclass(eq=False, repr=False)
class StratifiedGroupKFold(GroupKFold):
    """Hold out whole groups, and give every fold the same mix of classes.

    A continuous y is stratified by quintile, and a multi-label y by its rarest positive label.

    Args:
        n_splits: The number of folds.
        shuffle: Let ``random_state`` choose among the splits.
        random_state: The seed. None draws new folds on each call.
        groups: Labels or a column name. No group is on both sides of a split.
        aggregate: None balances the rows' classes. ``"max"`` or ``"mean"`` gives each group one
            label and balances those: with ``"max"``, a patient with any positive is positive.

    Raises:
        ValueError: When splitting, if there are fewer groups than folds.

    References:
        Saeb et al. (2017), doi:10.1093/gigascience/gix019.

    Examples:
        >>> patient, ill = [1, 2, 3, 4], [0, 0, 1, 1]
        >>> folds = StratifiedGroupKFold(2).split(patient, ill, patient)
        >>> [[ill[row] for row in test] for _, test in folds]
        [[0, 1], [0, 1]]
    """

    _: KW_ONLY
    aggregate: Literal["max", "mean"] | None = None

    def needs(self) -> set[str]:
        return {"groups", "y"}

    def _load(self, samples: Samples, group: Array) -> Array:
        check_choice("aggregate", self.aggregate, (None, "max", "mean"))
        target = samples.need("target", self)
        classes = strata(target)
        if self.aggregate is None:
            return class_table(group, classes)
        values = pd.DataFrame(target.values).infer_objects()
        if values.select_dtypes(["number", "bool"]).shape != values.shape:
            if self.aggregate == "mean":
                raise ValueError("aggregate='mean' needs a numeric y. Use 'max', or encode y.")
            values = pd.DataFrame(classes)
        how = self.aggregate if values.shape[1] == 1 else "max"
        label = strata(Target.read(values.groupby(group).agg(how)), by_quantile=how == "mean")
        return class_table(np.arange(len(label)), label)


@dataclass(eq=False, repr=False)
class HierarchicalGroupKFold(Splitter):
    """Hold out whole units at one level of a hierarchy, such as hospital, ward and patient.

    A label counts within its parents: patient 1 of hospital A is not patient 1 of hospital B.

    Args:
        n_splits: The number of folds.
        hierarchy_level: The level to hold out.
        shuffle: Let ``random_state`` choose among the splits.
        random_state: The seed. None draws new folds on each call.
        hierarchy: Used when the call gives none: a dict or frame of levels, coarsest first, or a
            list of column names.

    Raises:
        ValueError: When splitting, if the level is not in the hierarchy.

    References:
        Roberts et al. (2017), doi:10.1111/ecog.02881.

    Examples:
        >>> from spatialcv import datasets
        >>> visits = datasets.simulate_patients()
        >>> cv = HierarchicalGroupKFold(3, "hospital", hierarchy=["hospital", "patient"])
        >>> [visits["hospital"].iloc[test].nunique() for _, test in cv.split(visits)]
        [2, 2, 2]
    """

    n_splits: int = 5
    hierarchy_level: str = "hospital"
    shuffle: bool = True
    random_state: Seed = 0
    _: KW_ONLY
    hierarchy: Hierarchy | None = None

    def needs(self) -> set[str]:
        return {"hierarchy", "groups"}

    def plan(self, samples: Samples) -> Plan:
        levels = samples.need("hierarchy", self)
        if self.hierarchy_level not in levels:
            raise ValueError(
                f"{arg('hierarchy_level', self.hierarchy_level)} is not among the levels "
                f"{listing(levels)}."
            )
        by_level = GroupKFold(self.n_splits, self.shuffle, self.random_state)
        return by_level.plan(Samples(samples.n, groups=levels[self.hierarchy_level]))

    def folds_for(self, samples: Samples) -> Folds:
        # Finer levels play no part, and a saved file should not tell of them.
        names = list(samples.hierarchy or ())
        if samples.hierarchy and self.hierarchy_level in names:
            used = names[: names.index(self.hierarchy_level) + 1]
            samples = replace(samples, hierarchy={name: samples.hierarchy[name] for name in used})
        return super().folds_for(samples)


@dataclass(eq=False, repr=False)
class LeaveOneGroupOut(GroupSplitter):
    """Test each group in turn, in the order of their labels.

    With few groups, such as hospitals or regions, this gives each its own score.

    Args:
        groups: Labels or a column name. No group is on both sides of a split.

    Raises:
        ValueError: When splitting, if there is only one group.

    References:
        Roberts et al. (2017), doi:10.1111/ecog.02881.

    Examples:
        >>> site = ["b", "a", "b"]
        >>> [test.tolist() for _, test in LeaveOneGroupOut().split(site, groups=site)]
        [[1], [0, 2]]
    """

    def plan(self, samples: Samples) -> Plan:
        group = self.labels(samples)
        require_units(group.max() + 1, 2, "group")
        return Plan(Partitions.of(group, "group"))


@dataclass(eq=False, repr=False)
class LeaveGroupsOut(GroupSplitter):
    """Repeated k-fold over the distinct labels, for rows that may have several.

    ``groups`` is ``(n,)``, or ``(n, ..., n_labels)`` for pairs of people, origin and
    destination and the like. The labels form one pool. A row is tested when all its labels
    are held out, trains when none is, and is otherwise excluded.

    Args:
        n_splits: The number of folds.
        n_repeats: How many times to deal the folds afresh.
        random_state: The seed. None draws new folds on each call.
        groups: Labels or a column name. No group is on both sides of a split.

    Raises:
        ValueError: When splitting, if there are fewer labels than folds.

    References:
        Park and Marcotte (2012), doi:10.1038/nmeth.2259.

    Examples:
        >>> trips = [(a, b) for a in range(4) for b in range(a)]
        >>> folds = LeaveGroupsOut(2).make_folds(trips, groups=trips)
        >>> folds.summary()["n_excluded"].tolist()
        [4, 4]
    """

    n_splits: int = 5
    n_repeats: int = 1
    random_state: Seed = 0

    pools_groups = True

    def plan(self, samples: Samples) -> Plan:
        groups, rng = samples.need("groups", self), random_stream(self.random_state)
        n_labels = groups.max() + 1
        require_units(n_labels, self.n_splits, "group")
        repeats = [
            Partition(groups, deal(n_labels, self.n_splits, rng)) for _ in range(self.n_repeats)
        ]
        return Plan(Partitions(tuple(repeats), self.n_splits, "group"))


GroupKFoldMedical = GroupKFold
