"""Make ``Folds`` of whatever was passed as ``cv``."""

import copy
import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import get_routing_for_object

from spatialcv._common import Array
from spatialcv.folds.result import Folds
from spatialcv.rows.columns import source_columns
from spatialcv.rows.frames import as_pandas
from spatialcv.rows.samples import Samples
from spatialcv.splitters.base import Splitter, gather


def read_for(cv: Any, X: Any, y: Any = None, **given: Any) -> Samples:
    """Everything known about the rows: from the call, from ``cv``, and from X's geometry."""
    if isinstance(cv, Splitter):
        return cv.read(X, y, given, geometry=True)
    if not isinstance(cv, Folds):
        return gather(X, y, {}, given, geometry=True)
    known = cv.samples
    # Other groups than the folds were made with are a fair question for an audit.
    cv.check_rows(X, **{name: given.get(name) for name in ("coordinates", "timestamps")})
    table = as_pandas(X)
    named = {r: source_columns(r, given.get(r), table) for r in ("coordinates", "timestamps")}
    if known.coordinates is not None:
        given = given | {"coordinates": None}  # just checked, and these know their CRS
    if known.timestamps is not None:
        column = known.columns.get("timestamps")
        times = column if given.get("timestamps") is None else given["timestamps"]
        given = given | {"timestamps": None if given.get("end_times") is None else times}
    pooled = {"pooled": known.groups is not None and known.groups.ndim > 1}
    samples = gather(table, y, pooled, given, geometry=known.coordinates is None)
    return samples.completed_by(known).with_roles(named)


def as_folds(cv: Any, samples: Samples) -> Folds:
    """``cv`` is a splitter of ours or anyone's, ``Folds``, or a list of splits."""
    if isinstance(cv, Folds):
        return cv
    if isinstance(cv, Splitter):
        return cv.folds_for(samples)
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            "cv must be a splitter such as SpatialBlockCV(5), a Folds, or a list of (train, test) "
            f"positions; got {cv!r}. recommend_cv can choose one."
        )
    bare = Samples(samples.n, samples.X, coordinates=samples.coordinates)
    if not hasattr(cv, "split"):
        return Folds.from_splits(cv, bare)
    X = np.zeros((samples.n, 1)) if samples.X is None else samples.X
    return Folds.from_splits(cv.split(X, samples.y, **asked_for(cv, samples)), bare, cv)


def folds_among(cv: Any, samples: Samples, rows: Array, keep_X: bool = True) -> Folds:
    """The folds of some rows. If a row comes more than once, its copies stay together."""
    if (np.diff(rows) > 0).all() or len(distinct := pd.unique(rows)) == len(rows):
        return as_folds(cv, samples.take(rows, keep_X=keep_X))
    folds, row = as_folds(cv, samples.take(distinct, keep_X=keep_X)), pd.factorize(rows)[0]
    sides = ([mask[row] for mask in folds.masks(fold)] for fold in range(len(folds)))
    return Folds.from_splits(sides, samples.take(rows, keep_X=keep_X), folds.splitter)


def asked_for(cv: Any, samples: Samples) -> dict[str, Any]:
    """The metadata that another package's splitter takes."""
    takes, metadata = inspect.signature(cv.split).parameters, {}
    # scikit-learn's splitters all take groups, but say through routing whether they use them.
    ignores_groups = type(cv).__module__.startswith("sklearn") and not (
        get_routing_for_object(cv).consumes("split", ["groups"])
    )
    if samples.groups is not None and "groups" in takes and not ignores_groups:
        metadata["groups"] = samples.groups
    if samples.coordinates is not None and "coordinates" in takes:
        metadata["coordinates"] = samples.coordinates.flat.embedded
    if samples.timestamps is not None and "timestamps" in takes:
        metadata["timestamps"] = samples.timestamps.shown(samples.timestamps.ticks)
    return metadata


def detached(cv: Any, samples: Samples) -> Any:
    """Our own copy of a splitter that will be used again after the call that it came with."""
    return cv.detached(samples) if isinstance(cv, Splitter) else copy.deepcopy(cv)
