"""Read a command's input file, and find the columns that its options name."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import geopandas
import pandas as pd

import spatialcv as scv
from spatialcv._common import counted
from spatialcv.cli.designs import build_splitter
from spatialcv.cli.options import Design, Source, listed
from spatialcv.cli.wording import speaking
from spatialcv.covariates.stack import is_raster
from spatialcv.recommend.recommendation import Recommendation
from spatialcv.rows.numbers import looks_numeric, refuse_non_detects
from spatialcv.tables.formats import read_sheet
from spatialcv.tables.locating import Locator, UnknownUnitsError, find_column, no_locations
from spatialcv.tables.reading import existing_file

_LAYOUT = ("layer", "sep", "decimal", "skip_rows", "encoding")


@dataclass
class Input:
    """The file's rows, and the options that name their columns."""

    source: Source
    table: pd.DataFrame
    #: Why there are no locations, for when a design turns out to need them.
    unlocated: ValueError | None
    #: How many rows were left out for want of a target.
    without_target: int = 0

    @classmethod
    def read(cls, source: Source, *identifiers: str | None) -> "Input":
        """``identifiers`` are options that name more columns whose numbers are only labels."""
        file, options = existing_file(source.input), vars(source)
        labels = _names([source.groups, *identifiers]) - _names([source.target, source.features])
        sheet = read_sheet(
            file, list(labels), listed(source.missing), **{name: options[name] for name in _LAYOUT}
        )
        columns = [name for name in sheet.cells if str(name).lower() in labels]
        locator = Locator(**{name: options[name] for name in Locator.__annotations__})
        try:
            data = cls(source, locator.locate(sheet, columns), None)
        except UnknownUnitsError as error:
            data = cls(source, locator.unlocated(sheet, columns), error)
        if not isinstance(data.table, geopandas.GeoDataFrame):
            data.unlocated = data.unlocated or no_locations(data.table, file.name)
        data._drop_missing_target()
        data._parse_times()
        return data

    def tell(self) -> None:
        """Say how the file was understood, apart from the results."""
        say = partial(print, file=sys.stderr)
        if isinstance(self.unlocated, UnknownUnitsError):
            say(f"Locations were not used. {self.unlocated}")
        elif self.unlocated is not None:
            say("No locations were found. If the file has them, give --x and --y.")
        elif taken := self.table.attrs.get("coordinates"):
            say(f"Locations are from {' and '.join(taken)}, in {self.table.crs.name}.")
        if self.without_target:
            say(f"Left out {counted(self.without_target, 'row')} with no {self.target}.")

    def _drop_missing_target(self) -> None:
        if not self.source.drop_missing_target:
            return
        if self.target is None:
            raise ValueError("--drop-missing-target needs --target.")
        missing = self.table[self.target].isna()
        self.without_target = missing.sum()
        self.table = self.table[~missing].infer_objects().reset_index(drop=True)

    def _parse_times(self) -> None:
        if (spelling := self.source.time_format) is None:
            return
        if self.source.time is None:
            raise ValueError("--time-format needs --time.")
        for names, option in ((self.source.time, "--time"), (self.source.end_time, "--end-time")):
            for name in self.columns(names, option)[:1]:
                text, options = self.table[name], {"errors": "coerce", "utc": spelling == "ISO8601"}
                self.table[name] = pd.to_datetime(text, format=spelling, **options)
                if len(unread := text[self.table[name].isna() & text.notna()]):
                    raise ValueError(f"'{unread.iloc[0]}' does not fit --time-format {spelling}.")

    def column(self, name: str | None, option: str) -> Any:
        return name and find_column(self.table, name, option)

    def values(self, name: str | None, option: str) -> Any:
        """A column for a model, where a few words among numbers must not turn it into classes."""
        if (name := self.column(name, option)) and self.table[name].dtype.kind == "O":
            refuse_non_detects(repr(name), self.table[name])
            text = self.table[name].dropna().astype(str)
            stray = text[~looks_numeric(text)]
            if stray.empty and text.str.fullmatch(r"\d+\.\d+").all():  # spelled as plots are
                self.table[name] = self.table[name].astype(float)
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
        def named(names: str | None, option: str) -> Any:
            found = self.columns(names, option)
            return found[0] if len(found) == 1 else found or None

        return {
            "groups": named(self.source.groups, "--groups"),
            "timestamps": named(self.source.time, "--time"),
            "end_times": named(self.source.end_time, "--end-time"),
        } | ({} if self.source.background is None else {"background": self._background()})

    def _background(self) -> Any:
        """A column of marks, or as in ``presence=0`` the rows that have one value in a column."""
        given = str(self.source.background)
        if given in self.table.columns or "=" not in given:
            return self.column(given, "--background")
        name, _, value = given.partition("=")
        column = self.table[self.column(name, "--background")]
        if column.dtype.kind in "iuf":
            return column == pd.to_numeric(value, errors="coerce")
        return column.astype(str).str.lower() == value.lower()

    @cached_property
    def prediction_area(self) -> Any:
        path = self.source.prediction_area
        if path is None or is_raster(path):
            return path
        with speaking({"layer": "--prediction-layer"}):
            return scv.read_samples(path, layer=self.source.prediction_layer)

    def recommendation(self, n_splits: int, same_period: bool = False) -> Recommendation:
        if isinstance(self.unlocated, UnknownUnitsError):
            raise self.unlocated
        if self.source.end_time:
            raise ValueError("No design is recommended for --end-time. Use --method purged.")
        return scv.recommend_cv(
            self.table,
            self.target,
            groups=self.metadata["groups"],
            timestamps=None if same_period else self.metadata["timestamps"],
            prediction_area=self.prediction_area,
            n_splits=n_splits,
            background=self.metadata.get("background"),
        )

    def design(self, design: Design, same_period: bool = False) -> tuple[Any, dict[str, Any]]:
        """The splitter, and the metadata for it."""
        if isinstance(self.unlocated, UnknownUnitsError) and design.method is None:
            raise self.unlocated
        metadata = self.metadata
        if design.method == "recommended":
            if replace(design, method=None, n_splits=None) != Design():
                raise ValueError("--method recommended takes no design option but --n-splits.")
            return self.recommendation(design.n_splits or 5, same_period).splitter, metadata
        data = {"prediction_area": self.prediction_area, "features": self.features}
        if design.blocks is not None:
            data["blocks"] = scv.read_samples(design.blocks)
        if design.method == "hierarchical":
            data["hierarchy"], metadata["groups"] = (
                self.columns(self.source.groups, "--groups") or None,
                None,
            )
        splitter = build_splitter(design, self.source, self.unlocated is None, same_period, data)
        if self.unlocated is not None and "coordinates" in splitter.needs():
            raise self.unlocated
        return splitter, metadata


def _names(options: Iterable[str | None]) -> set[str]:
    """In lower case. An option is one name, or several with commas."""
    return {name.lower() for option in options if option for name in (option, *listed(option))}
