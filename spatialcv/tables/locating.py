"""Find where a file's rows are, and which of its lines are no located samples."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyproj
import shapely

from spatialcv._common import Array, Mask, arg, counted, first_rows, joint_codes, listing
from spatialcv.geo.crs import defined, metres_per_unit, parse_crs
from spatialcv.geo.locations import Locations
from spatialcv.geo.origin import zeros_for_missing
from spatialcv.rows.axes import axis_of, degree_pairs, may_count_backwards, other_words
from spatialcv.rows.numbers import is_non_detect, looks_numeric
from spatialcv.rows.samples import crs_of
from spatialcv.tables.sheet import NO_NUMBER, Sheet

_PLANAR_NAMES = (("x", "easting"), ("y", "northing"))
_FIRST_ROWS = 20_000  # in which a network's stations have begun to repeat
_NO_DATA = (-999, -9999)  # what agencies write for a missing coordinate
_PAIR = r"(?:^|[(\[])\s*([-+]?\d+\.?\d*)\s*[,; ]\s*([-+]?\d+\.?\d*)\s*[)\]]?\s*$"
_WKT_NAMES = (("wkt", "geometry", "geom", "the_geom"),)


class UnknownUnitsError(ValueError):
    """A table has coordinates, but nothing says what they mean."""


def find_column(table: pd.DataFrame, name: str, purpose: str) -> Any:
    """The column of that name, or else the one that differs only in case."""
    if name in table.columns:
        return name
    found = [c for c in table.columns if str(c).strip().lower() == name.strip().lower()]
    if len(found) != 1:
        raise ValueError(
            f"{purpose} names {name!r}, but the columns are {listing(table.columns, 40)}."
        )
    return found[0]


@dataclass(frozen=True)
class Locator:
    """What the user has said of the locations, in the arguments of ``read_samples``."""

    x: str | None
    y: str | None
    wkt: str | None
    crs: Any
    units: str | None
    drop_unlocated: bool
    lat_lon: str | None = None

    def locate(self, sheet: Sheet, labels: list[Any]) -> pd.DataFrame:
        """The sheet's samples, with their geometry if they have any."""
        if sheet.cells.empty:
            raise ValueError(f"{sheet.source} holds no rows.")
        given = [name for name in (self.x, self.wkt, self.lat_lon) if name]
        if (self.x is None) != (self.y is None) or len(given) > 1:
            raise ValueError(f"Give both {_x_and_y()}, or {arg('wkt')} or {arg('lat_lon')} alone.")
        own = isinstance(sheet.cells, geopandas.GeoDataFrame) and not given
        columns = [sheet.cells.geometry.name] if own else self._columns(sheet)
        if not columns:
            return self.unlocated(sheet, labels)
        crs = self._crs(sheet, columns, own)
        places = self._places(sheet, columns, own)
        lacking = self._lacking(places, crs)
        self._account_for(lacking, sheet, columns)
        table, places = sheet.without(lacking).typed(labels), places[~lacking]
        table = table.reset_index(drop=True)
        if own:
            return table.set_crs(crs, allow_override=True)
        table = pd.DataFrame(table).drop(columns=columns if places.ndim == 1 else [])
        table = table.rename(columns={"geometry": "geometry_input"})
        geometry = geopandas.array.GeometryArray(
            places if places.ndim == 1 else _points(places), crs
        )
        located = geopandas.GeoDataFrame(table, geometry=geometry, copy=False)
        located.attrs["coordinates"] = columns
        return located

    def unlocated(self, sheet: Sheet, labels: list[Any]) -> pd.DataFrame:
        """The samples as a plain table."""
        if self.crs or self.units:
            raise no_locations(sheet.cells, sheet.source)
        lines = _no_samples(sheet)
        self._account_for(lines, sheet, [])
        return sheet.without(lines).typed(labels).reset_index(drop=True)

    def _columns(self, sheet: Sheet) -> list[Any]:
        table = sheet.cells
        if self.x and self.y:
            x, y = (_unsigned(table, name) for name in (self.x, self.y))
            x = find_column(table, x, arg("x"))
            if axis_of(x) == 1:
                raise ValueError(f"{arg('x')} is {x!r}. Give the longitude as {arg('x')}.")
            return [x, find_column(table, y, _y())]
        if name := self.wkt or self.lat_lon:
            return [find_column(table, name, arg("wkt" if self.wkt else "lat_lon"))]
        # A repeated name has been given the ending ".1".
        plain = {c: str(c).removesuffix(".1") for c in table.columns}
        pairs = degree_pairs(set(plain.values()))
        simple = [pair for pair in pairs if not other_words(pair[0])]
        if len(pairs) > len(simple) > 0 and sheet.numbers(simple[0][1]).abs().median() <= 90:
            pairs = simple
        paired = [c for c in plain if any(plain[c] in pair for pair in pairs)]
        found = [(x, y) for x in paired for y in paired if (plain[x], plain[y]) in pairs]
        found = [pair for pair in found if table[list(pair)].notna().any().all()] or found[:1]
        for choices in (_WKT_NAMES, _PLANAR_NAMES):
            named = [[c for c in plain if plain[c].strip().lower() in names] for names in choices]
            found = found or list(pd.MultiIndex.from_product(named))
        if len(found) > 1:
            candidates = "; ".join(" and ".join(map(repr, each)) for each in found)
            raise ValueError(
                f"In {sheet.source}, these could each be meant as the location: {candidates}. "
                f"Choose with {_x_and_y()}, or with {arg('wkt')}."
            )
        return list(found[0]) if found else []

    def _crs(self, sheet: Sheet, columns: list[Any], own: bool) -> pyproj.CRS | None:
        crs = crs_of(sheet.cells.geometry, self.crs) if own else self.crs
        if crs is not None:
            return defined(parse_crs(crs))
        if self.units is not None:  # a CRS that is nowhere on Earth, and only carries the unit
            unit = f'UNIT["{self.units}",{metres_per_unit(None, self.units)}]'
            return pyproj.CRS(
                f'LOCAL_CS["Local ({self.units})",{unit},AXIS["x",EAST],AXIS["y",NORTH]]'
            )
        if own:
            return None
        if axis_of(columns[0]) != 0 and not self.lat_lon:
            raise UnknownUnitsError(
                f"Nothing says what {listing(columns)} in {sheet.source} mean. Give {arg('crs')} "
                f"(such as EPSG:4326 for longitude and latitude) or {arg('units')} (such as m)."
            )
        return pyproj.CRS(4326)

    def _places(self, sheet: Sheet, columns: list[Any], own: bool) -> Array:
        """Shapes, or x and y as two columns."""
        if len(columns) == 2:
            east, north = columns
            letters = [_letters_after(sheet.cells, name) for name in columns]
            has_letters = letters[0] <= {"E", "W"} and letters[1] <= {"N", "S"} and all(letters)
            west, south = (has_letters and bool(each & {"W", "S"}) for each in letters)
            x = _signed(
                sheet.numbers(east), west or may_count_backwards(east, north), self.x, arg("x")
            )
            y = _signed(
                sheet.numbers(north), south or may_count_backwards(north, east), self.y, _y()
            )
            return np.array([x, y]).T
        if own:
            return np.asarray(sheet.cells.geometry.array)
        text = sheet.cells[columns[0]].astype(object).map(str)
        if self.lat_lon:
            if text.str.match(r"(?i)\s*POINT").any():
                raise ValueError(
                    f"{columns[0]!r} holds well-known text, in which the longitude is first. Give "
                    f"it as {arg('wkt')}, with {arg('crs')}."
                )
            return text.str.extract(_PAIR).to_numpy(float)[:, ::-1]
        return shapely.from_wkt(text.to_numpy(object), "ignore")

    def _lacking(self, places: Array, crs: pyproj.CRS | None) -> Mask:
        if places.ndim == 1:
            lacking = shapely.is_missing(places) | shapely.is_empty(places)
        else:
            lacking = ~np.isfinite(places[:, 0] + places[:, 1])
            lacking |= (places[:, 0] == places[:, 1]) & np.isin(places[:, 0], _NO_DATA)
        if not lacking.all():
            rest = places[~lacking] if lacking.any() else places
            if places.ndim == 1:
                locations = Locations.from_geometry(rest, crs, self.units)
            else:
                locations = Locations.from_xy(rest[:, 0], rest[:, 1], crs, self.units)
            lacking[~lacking] = zeros_for_missing(locations)
        return lacking

    def _account_for(self, lacking: Mask, sheet: Sheet, columns: list[Any]) -> None:
        """Refuse the lines that are no located samples, or else say that they are left out."""
        if not lacking.any():
            return
        lines, noun = sheet.cells.index[lacking], "line" if sheet.untyped else "row"
        which = f"{counted(len(lines), noun)} of {sheet.source} ({noun} {listing(lines, 8)})"
        if self.drop_unlocated and not lacking.all():
            warnings.warn(f"Left out {which} with no location.", stacklevel=4)
            return
        cure = f"Correct them, or leave them out with {arg('drop_unlocated', True)}."
        if not columns:
            raise ValueError(
                f"There is text such as units or a remark, and no sample, on {which}. {cure}"
            )
        if lacking.all():
            cure = f"Name other columns with {_x_and_y()}, or write them as decimal numbers."
        cause = _cause(sheet, columns, lines[0])
        raise ValueError(f"There is no location on {which}: {cause} on {noun} {lines[0]}. {cure}")


def no_locations(table: pd.DataFrame, source: str) -> ValueError:
    return ValueError(
        f"{source} has no columns named like lon and lat, only {listing(table.columns, 40)}. Give "
        f"{_x_and_y()} with {arg('crs')} (EPSG:4326 for degrees), or {arg('lat_lon')} for one "
        f"column that holds both. If those are not its column names, give {arg('skip_rows')} or "
        f"{arg('sep')}."
    )


def _y() -> str:
    """The argument for the column of y. Everywhere else, y is the target."""
    return arg("x")[:-1] + "y"


def _x_and_y() -> str:
    return f"{arg('x')} and {_y()}"


def _unsigned(table: pd.DataFrame, name: str) -> str:
    return name[1:] if name[:1] in "+-" and name not in table.columns else name


def _letters_after(table: pd.DataFrame, name: Any) -> set[Any]:
    """The first values of the next column, which may give the hemisphere."""
    position = list(table.columns).index(name) + 1
    return set(table.iloc[:_FIRST_ROWS, position : position + 1].dropna().to_numpy().ravel())


def _signed(axis: pd.Series, in_doubt: bool, given: str | None, option: str) -> pd.Series:
    """A name never changes a sign. The user does, by writing a minus before it."""
    if given is not None and given[:1] in "+-" and given != axis.name:
        return -axis if given[0] == "-" else axis
    if in_doubt and not (axis < 0).any():
        raise ValueError(
            f"{axis.name!r} has no negative values, and its name or the next column may mean "
            f"degrees west or south. If so, give {_x_and_y()} with a minus before that name, as "
            f"in {option} '-{axis.name}'. If the values are right as they are, write a plus there."
        )
    return axis


def _points(xy: Array) -> Array:
    """Rows at one station share a point, as making points takes longer than reading the file."""
    if 2 * len(np.unique(xy[:_FIRST_ROWS, 0])) > len(xy[:_FIRST_ROWS]):
        return shapely.points(xy)
    site = joint_codes(xy[:, 0], xy[:, 1])
    return shapely.points(xy[first_rows(site)])[site]


def _cause(sheet: Sheet, columns: Iterable[Any], line: int) -> str:
    for name in columns:
        value = sheet.cells.loc[line, name]
        if pd.isna(value) or getattr(value, "is_empty", False):
            return f"{name!r} is empty"
        text = str(value).strip()
        is_number = looks_numeric(pd.Series([text]))[0] and not text.startswith("-999")
        if not is_number and not isinstance(value, shapely.Geometry):
            return f"{name!r} holds {text[:40]!r}"
    return "(0, 0) stands for a missing one"


def _no_samples(sheet: Sheet) -> Mask:
    """A line of units below the header, and where that block repeats, as at each site of USGS's."""
    if not sheet.untyped or len(sheet.cells) < 3:
        return np.zeros(len(sheet.cells), dtype=bool)
    if any(kind.kind in "if" for kind in sheet.cells.dtypes[sheet.cells.iloc[0].notna()]):
        return np.zeros(len(sheet.cells), dtype=bool)  # pandas found numbers from top to bottom
    leading = sheet.cells.iloc[:, 0]
    again = (leading == leading.name).to_numpy(bool)
    found = again | (again.any() and leading.astype(str).str.startswith("#").to_numpy(bool))
    below_header = np.r_[True, again[:-1]]
    head = sheet.cells[~found & ~below_header].head(200).astype(object).fillna("").astype(str)
    numeric, first = (
        head.apply(looks_numeric),
        sheet.cells.iloc[0].astype(object).fillna("").astype(str),
    )
    are_numbers = (numeric | head.isin(NO_NUMBER)).all() & numeric.any()
    is_data = looks_numeric(first) | is_non_detect(first) | first.str.match(r"\d+[-/.:]\w+")
    has_units = not is_data.any() and (are_numbers & ~first.isin(NO_NUMBER)).any()
    return found | (below_header & bool(has_units))
