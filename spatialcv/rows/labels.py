"""Turn the labels of groups into numbers."""

from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, refuse_rows
from spatialcv.geo.tilings.blocks import compact


def groups_of(labels: Any) -> tuple[Array, pd.Index]:
    """Each row's group by one column of labels or several, and the groups' labels in order."""
    if not isinstance(labels, pd.DataFrame):
        name = getattr(labels, "name", None)
        labels = pd.Series(labels).to_frame("label" if name is None else name)
    table = pd.DataFrame(labels).reset_index(drop=True)
    kinds = table.groupby(list(table.columns), observed=True, dropna=False)
    return kinds.ngroup().to_numpy(np.intp), kinds.size().index


def group_codes(value: Any, pooled: bool) -> Array:
    """Several columns of a frame are nested levels, unless their labels are ``pooled``."""
    if pooled or not isinstance(value, pd.DataFrame):
        return label_codes("groups", value)
    nested = np.zeros(len(value), dtype=np.intp)
    for _, labels in value.items():
        codes = label_codes("groups", labels)
        nested = renumbered(nested * (codes.max() + 1) + codes)
    return nested


def label_codes(name: str, value: Any) -> Array:
    """Number labels in sorted order, so that the order of the rows does not matter."""
    if isinstance(value, pd.MultiIndex):
        value = value.to_flat_index()
    if not isinstance(value, pd.Series | pd.Index):
        value = np.asarray(value, dtype=object if isinstance(value, list | tuple) else None)
    shape = (len(value), -1) if value.size > len(value) else (-1,)
    flat = value.ravel() if isinstance(value, np.ndarray) else value
    if flat.dtype.kind == "U":
        codes, labels = _factorize_text(flat)
    else:
        codes, labels = pd.factorize(flat, sort=True)
    labels = np.asarray(labels)
    unusable = np.isinf(labels) if labels.dtype.kind == "f" else np.zeros(len(labels), bool)
    if labels.dtype.kind in "OU":
        unusable = labels == ""
    if unusable.any() or codes.min() < 0:
        bad = np.r_[unusable, True][codes].reshape(len(value), -1).any(axis=1)
        refuse_rows(bad, f"{arg(name)} is missing", "Give those rows a label, or drop them.")
    return codes.reshape(shape)


def _factorize_text(text: Array) -> tuple[Array, Array]:
    codes, labels = pd.factorize(text)
    order = np.argsort(np.asarray(labels, dtype=text.dtype))
    return np.argsort(order)[codes], labels[order]


def renumbered(codes: Array) -> Array:
    return compact(codes.ravel())[1].reshape(codes.shape)
