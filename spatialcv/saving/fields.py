"""The values that a record is made of: how they are packed, and read back with their checks."""

import base64
import math
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from spatialcv._common import Array
from spatialcv.rows.samples import MAX_ROWS

_INTEGERS = ("uint8", "int16", "int32", "int64")
# Geometry has no length in rows. A small shape may repeat in every row and pack to nearly nothing,
# while a large one is beyond zlib's window and hardly packs at all.
_GEOMETRY_BYTES_PER_ROW = 1 << 16
_GEOMETRY_PACKING = 20  # real shapes compress less, so more is damage


class DamageError(ValueError):
    """A record is not what its format says. The message names the member at fault."""


def packed(value: Any) -> Any:
    """What ``json`` cannot write by itself: arrays of numbers or of geometry, and NumPy scalars."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"A record cannot hold a {type(value).__name__}.")
    if value.dtype == object:
        collection = shapely.geometrycollections(value)
        return {"wkb": _deflated(shapely.to_wkb(collection, byte_order=1), level=1)}
    kind = "float64"
    if value.dtype.kind != "f":
        low, high = value.min(initial=0), value.max(initial=0)
        kind = next(k for k in _INTEGERS if np.iinfo(k).min <= low and high <= np.iinfo(k).max)
    data = value.astype(np.dtype(kind).newbyteorder("<"), copy=False).tobytes()
    # Distinct coordinates shrink by a twentieth, for most of the time that a record takes.
    shrinks = len(zlib.compress(data[:30_000], 1)) < 0.8 * len(data[:30_000])
    return {"type": kind, "shape": value.shape, "data": _deflated(data, level=int(shrinks))}


def _deflated(data: bytes, level: int) -> str:
    return base64.b64encode(zlib.compress(data, level)).decode()


def inflated(text: str, most_bytes: int) -> bytes:
    """Unpack base64 of zlib, and stop at once if it is larger than it may be."""
    stream = zlib.decompressobj()
    data = stream.decompress(base64.b64decode(text, validate=True), most_bytes + 1)
    if len(data) > most_bytes or not stream.eof:
        raise DamageError("an array is cut short, or larger than its rows allow")
    return data


@dataclass(frozen=True)
class Fields:
    """One JSON object of a record. Each method reads a member, or raises ``DamageError``.

    Attributes:
        n_rows: The number of rows that the record states.
        n_folds: The number of folds of the test sets, while their exclusions are being read.
    """

    members: dict[str, Any]
    n_rows: int = 0
    n_folds: int = 0

    def has(self, name: str) -> bool:
        return self.members.get(name) is not None

    def value(self, name: str, *kinds: type) -> Any:
        """A plain JSON value that has one of these Python types."""
        value = self.members.get(name)
        require(type(value) in kinds, name)
        return value

    def number(self, name: str, least: float = -math.inf) -> float:
        value = float(self.value(name, int, float))
        require(math.isfinite(value) and value >= least, name)
        return value

    def count(self, name: str, most: int) -> int:
        value = self.value(name, int)
        require(1 <= value <= most, name)
        return value

    def stated_rows(self, name: str) -> int:
        """The record's count of rows, which must be ``n_rows`` if that is known already."""
        stated = self.count(name, MAX_ROWS)
        if self.n_rows not in (0, stated):
            raise DamageError(f"it speaks of {stated:,} rows, and the file has {self.n_rows:,}")
        return stated

    def part(self, name: str) -> "Fields":
        return replace(self, members=self.value(name, dict))

    def parts(self, name: str) -> list["Fields"]:
        listed = self.value(name, list)
        require(all(isinstance(part, dict) for part in listed), name)
        return [replace(self, members=part) for part in listed]

    def array(self, name: str, *sides: int | range) -> Array:
        """Numbers, with each side of that length or in that range. A last range may be absent."""
        member = self.value(name, dict, np.ndarray)
        shape = member.shape if isinstance(member, np.ndarray) else member["shape"]
        allowed = [side if isinstance(side, range) else range(side, side + 1) for side in sides]
        optional = len(sides) > 1 and isinstance(sides[-1], range)
        require(len(shape) in (len(sides), len(sides) - optional), name)
        require(all(type(n) is int and n in r for n, r in zip(shape, allowed, strict=False)), name)
        if isinstance(member, dict):
            require(member["type"] in (*_INTEGERS, "float64"), name)
            kind = np.dtype(member["type"]).newbyteorder("<")
            data = inflated(member["data"], math.prod(shape) * kind.itemsize)
            member = np.frombuffer(data, kind).reshape(shape)
        require(member.dtype.kind in "iuf" and not np.isnan(member).any(), name)
        return member.astype(np.float64 if member.dtype.kind == "f" else np.int64)

    def positions(self, name: str, below: int, *sides: int | range) -> Array:
        """An ``array`` of whole numbers from 0 up to ``below``."""
        values = self.array(name, *sides)
        require(values.dtype.kind == "i" and ((values >= 0) & (values < below)).all(), name)
        return values

    def geometry(self, name: str) -> Array:
        text = self.part(name).value("wkb", str)
        most = _GEOMETRY_BYTES_PER_ROW * self.n_rows + _GEOMETRY_PACKING * len(text)
        return shapely.get_parts(shapely.from_wkb(inflated(text, most)))


def require(holds: Any, name: str) -> None:
    if not holds:
        raise DamageError(f"{name!r} is missing, or does not fit the rest")
