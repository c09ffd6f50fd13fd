"""A named band on its own grid, and the sources that bands are read from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatialcv._common import Array, arg, in_python
from spatialcv.covariates.grids import Grid, Window
from spatialcv.covariates.steps import Steps

#: Codes that are often written for no data, without the file saying so.
_USUAL_CODES = (-999, -9999, -32767, -32768, -99999, -999999)
_ABSURD = 1e30  # as the largest single-precision number is, and NetCDF's default fill


class Source(ABC):
    """A file or an array, which holds bands on one grid and at the same steps."""

    #: For messages.
    name: str
    #: All that reading it opens, such as the sources of a VRT.
    files: tuple[Path, ...]
    #: The steps, rows and columns that are stored together, and so are best read together.
    chunk: tuple[int, int, int]

    @property
    def is_a_file(self) -> bool:
        """Whether its values change only when one of its ``files`` does."""
        return True

    @abstractmethod
    def read(self, keys: Sequence[Any], window: Window, steps: slice) -> list[Array]:
        """For each key, floats by step, row and column, with NaN where the source has no data."""

    def close(self) -> None:  # noqa: B027
        """Let go of any file. A later ``read`` opens it again."""


@dataclass(frozen=True, eq=False)
class Band:
    name: str
    source: Source
    #: What the source knows it by.
    key: Any
    grid: Grid
    #: None if it is the same at all times.
    steps: Steps | None = None
    is_classes: bool = False
    is_smooth: bool = False
    #: The scale and the offset that its stored numbers have been unpacked by.
    packing: tuple[float, float] = (1, 0)
    #: The user's further codes for no data. None if nothing was said.
    nodata: tuple[float, ...] | None = None

    @property
    def is_cube(self) -> bool:
        """A single step can also serve rows that have no times."""
        return self.steps is not None and len(self.steps) > 1

    def cleaned(self, values: Array) -> Array:
        """Its values with NaN for the user's codes, or an error if some look like such a code."""
        if not values.size:
            return values
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if np.isinf(low) or np.isinf(high):
            return self.cleaned(np.where(np.isinf(values), np.nan, values))
        if self.nodata is None:
            self._refuse_codes(values, low, high)
            return values
        for code in map(self._unpacked, self.nodata):
            # Nobody spells -3.4028235e38 in full.
            tolerance = 0.01 if abs(code) > _ABSURD else 0 if code % 1 == 0 else 1e-7
            values = np.where(np.abs(values - code) <= tolerance * abs(code), np.nan, values)
        return values

    def _unpacked(self, code: float) -> np.float64:
        return np.float64(code * self.packing[0] + self.packing[1])

    def _refuse_codes(self, values: Array, low: float, high: float) -> None:
        code = low if low < -_ABSURD else high if high > _ABSURD else None
        for usual in _USUAL_CODES:
            # A depth of 9,999 m has others like it. A code stands alone.
            if np.isclose(low, self._unpacked(usual), rtol=1e-7, atol=0):
                if not ((values > low) & (values <= self._unpacked(usual / 2))).any():
                    code = usual
        if code is not None:
            cure = (
                f"Pass Covariates(rasters, nodata={code:.6g}), or nodata=[] if it is a true value."
            )
            raise ValueError(
                f"The band {self.name!r} of {self.source.name} holds {code:.6g}, which looks like "
                "a code for no data, but the file does not say so. "
                + in_python(
                    cure, f"Give {arg('nodata')}={code:.6g}, or none if it is a true value."
                )
            )


def not_georeferenced(name: str) -> ValueError:
    return ValueError(
        f"{name} does not say where its cells are. Georeference it, or give it coordinates of "
        "longitude and latitude."
    )


def unreadable(name: str) -> ValueError:
    return ValueError(f"Cannot read {name} as a raster. Check that it is whole and rightly named.")
