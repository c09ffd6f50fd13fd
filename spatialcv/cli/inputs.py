"""Read a command's input file, and find the columns that its options name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas
import pandas as pd

import spatialcv as scv
from spatialcv._common import listing
from spatialcv.cli.designs import build_splitter
from spatialcv.cli.options import Design, Source
from spatialcv.cli.wording import speaking
from spatialcv.sources.numbers import looks_numeric
from spatialcv.sources.rasters import is_raster
from spatialcv.sources.reading import (
    UnknownUnitsError,
    existing_file,
    find_column,
    locate,
    read_table,
)


@dataclass
class Input:
    """The file's rows, and the options that name their columns."""

    source: Source
    table: pd.DataFrame
    #: Why there are no locations, for when a design turns out to need them.
    unlocated: ValueError | None

    @classmethod
    def read(cls, source: Source) -> "Input":
        file, options = existing_file(source.input), vars(source)
        table = read_table(
            file, **{k: options[k] for k in ("layer", "sep", "decimal", "skip_rows", "encoding")}
        )
        try:
            table = locate(
                table, file.name, **{k: options[k] for k in ("x", "y", "wkt", "crs", "units")}
            )
        except UnknownUnitsError as error:
            return cls(source, table.reset_index(drop=True), error)
        problem = ValueError(
            f"{file.name} has no columns named like lon and lat, only "
            f"{listing(table.columns, 40)}. "
            "Give --x and --y, or --skip-rows or --sep if those are not its column names."
        )
        return cls(source, table, None if isinstance(table, geopandas.GeoDataFrame) else problem)

    def column(self, name: str | None, option: str) -> Any:
        return name and find_column(self.table, name, option)

    def values(self, name: str | None, option: str) -> Any:
        """A column for a model, where a few words among numbers must not turn it into classes."""
        if (name := self.column(name, option)) and self.table[name].dtype.kind == "O":
            text = self.table[name].dropna().astype(str)
            stray = text[~looks_numeric(text)]
            if 0 < len(stray) < len(text) / 2 and text.nunique() > 20:
                raise ValueError(
                    f"{name!r} holds numbers, but also {stray.iloc[0]!r} in data row "
                    f"{stray.index[0] + 1}. Correct or empty such cells ({len(stray):,} in all)."
                )
        return name

    def columns(self, names: str | None, option: str) -> list[Any]:
        if names in self.table.columns:
            return [names]
        return [self.column(name.strip(), option) for name in names.split(",")] if names else []

    @cached_property
    def target(self) -> Any:
        return self.values(self.source.target, "--target")

    @cached_property
    def features(self) -> list[Any] | None:
        names = self.columns(self.source.features, "--features")
        return [self.values(name, "--features") for name in names] or None

    @property
    def metadata(self) -> dict[str, Any]:
        groups = self.columns(self.source.groups, "--groups")
        return {
            "groups": groups[0] if len(groups) == 1 else groups or None,
            "timestamps": self.column(self.source.time, "--time"),
            "end_times": self.column(self.source.end_time, "--end-time"),
        }

    @cached_property
    def prediction_area(self) -> Any:
        path = self.source.prediction_area
        if path is None or is_raster(path):
            return path
        with speaking({"layer": "--prediction-layer"}):
            return scv.read_samples(path, layer=self.source.prediction_layer)

    def design(self, design: Design, same_time: bool = False) -> tuple[Any, dict[str, Any]]:
        """The splitter, and the metadata for it."""
        if isinstance(self.unlocated, UnknownUnitsError) and design.method is None:
            raise self.unlocated
        metadata = self.metadata
        data = {
            "prediction_area": self.prediction_area,
            "features": self.features,
            "same_time": same_time,
        }
        if design.blocks is not None:
            data["blocks"] = scv.read_samples(design.blocks)
        if design.method == "hierarchical":
            data["hierarchy"], metadata["groups"] = (
                self.columns(self.source.groups, "--groups") or None,
                None,
            )
        splitter = build_splitter(design, self.source, self.unlocated is None, data)
        if self.unlocated is not None and "coordinates" in splitter.needs():
            raise self.unlocated
        return splitter, metadata
