"""Small pieces that every layer uses: labelling rows, seeding, and wording errors."""

import copy
import importlib
import numbers
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextvars import ContextVar
from functools import partial
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

#: While a command runs, the option that stands for each of the library's arguments.
OPTION_NAMES: ContextVar[Mapping[str, str] | None] = ContextVar("option_names", default=None)


def arg(name: str, *value: Any) -> str:
    """An argument, with its value if given, in the words of the interface that is in use.

    Examples:
        >>> arg("n_splits"), arg("crs="), arg("block_size", "5 km")
        ('n_splits', 'crs=', "block_size='5 km'")
    """
    if option := (OPTION_NAMES.get() or {}).get(name.removesuffix("=")):
        return " ".join([option, *(repr(v) for v in value if v is not True)])
    return "=".join([name, *map(repr, value)])


def in_python(advice: str, otherwise: str = "") -> str:
    """Advice that only a program can follow, or else what to tell the user of a command."""
    return advice if OPTION_NAMES.get() is None else otherwise


def chunks(n: int, size: int = 1 << 16) -> Iterator[slice]:
    """Cut ``range(n)`` into slices; the default keeps temporaries in the CPU cache."""
    return (slice(start, start + size) for start in range(0, n, size))


def joint_codes(*columns: Array) -> Array:
    """Number the distinct combinations of the columns, in order of first appearance."""
    # Starting small keeps the hash table in the cache when there are few distinct values.
    factorize = partial(pd.factorize, size_hint=min(len(columns[0]), 1 << 13))
    codes, distinct = factorize(columns[0])
    for column in columns[1:]:
        if len(distinct) == len(codes):
            break
        if (column.take(first_rows(codes)).take(codes) != column).any():
            more, values = factorize(column)
            codes, distinct = factorize(codes * len(values) + more)
    return codes


def first_rows(codes: Array) -> Array:
    """The first row that has each of the codes 0, 1, 2 and so on."""
    first = np.empty(codes.max() + 1, dtype=np.intp)
    first[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return first


def means_by(codes: Array, values: Array) -> Array:
    """The mean of the values that have each of the codes 0, 1, 2 and so on."""
    return np.bincount(codes, values) / np.bincount(codes)


def sample_positions(n: int, most: int) -> Array:
    """At most ``most`` of ``range(n)``, sorted, and the same on every call."""
    if n <= most:
        return np.arange(n)
    # One pick from each of `most` equal stretches: a fixed stride could fall in step
    # with the data, for instance always on the same station.
    edges = np.linspace(0, n, most + 1).astype(np.intp)
    return edges[:-1] + (np.random.default_rng(0).random(most) * np.diff(edges)).astype(np.intp)


def random_stream(seed: Seed) -> np.random.RandomState:
    """A fresh stream for ``random_state``. NumPy keeps ``RandomState`` fixed across releases."""
    if isinstance(seed, np.random.Generator):
        seed = int(copy.deepcopy(seed).integers(2**32))
    if isinstance(seed, np.random.RandomState):
        return copy.deepcopy(seed)
    if seed is not None:
        check_count("random_state", seed, 0)
    return np.random.RandomState(seed)


def check_count(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{arg(name)} must be a whole number of at least {least}; got {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise ValueError(f"{arg(name)} must be one of {listing(choices, 60)}; got {value!r}.")


def listing(values: Collection[Any], most: int = 12) -> str:
    shown = [repr(v.item() if isinstance(v, np.generic) else v) for v in list(values)[:most]]
    return ", ".join(shown) + (", ..." if len(values) > most else "")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def refuse_rows(bad: Mask, problem: str, cure: str) -> None:
    """Raise if any row is marked, naming the first few."""
    if bad.any():
        rows = np.flatnonzero(bad)
        where = f"{counted(len(rows), 'row')} (at position {listing(rows[:6], 5)})"
        raise ValueError(f"{problem} in {where}. {cure}")


def warn(message: str) -> None:
    """Warn at the user's own line, however deep within the package this is."""
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals["__name__"].split(".")[0] in (
        "spatialcv",
        "functools",
        "contextlib",
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, from spatialcv's '{extra}' extra. "
            f"Reinstall spatialcv with [{extra}], or run: pip install {module.split('.')[0]}"
        ) from error


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A table as text, for the terminal and for pages."""

    def as_text(column: pd.Series) -> pd.Series:
        if column.dtype.kind not in "iuf":
            return column.astype(str)
        return column.map(number).astype(str)

    return pd.DataFrame({name: as_text(column) for name, column in table.items()})


def number(value: Any) -> str:
    if pd.isna(value):
        return "n/a"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def to_digits(value: Any, width: float = np.nan) -> str:
    """With as many digits as give two of an interval of this width, or else with three."""
    if pd.isna(value):
        return "n/a"
    if not np.isfinite(value) or not (0 < width < np.inf or value):
        return f"{value:g}"
    place = (
        np.floor(np.log10(width)) - 1 if 0 < width < np.inf else np.floor(np.log10(abs(value))) - 2
    )
    # An interval that is a mere rounding error would ask for more digits than there are.
    place = max(place, np.floor(np.log10(abs(value) or 1e-300)) - 6)
    rounded = round(float(value), -int(place)) + 0.0
    return f"{rounded:.3g}" if place < -9 else f"{rounded:,.{max(-int(place), 0)}f}"
