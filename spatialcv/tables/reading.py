"""``read_samples``: the one reader behind every command."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from spatialcv._common import arg
from spatialcv.tables.formats import read_sheet
from spatialcv.tables.locating import Locator, find_column
from spatialcv.typing import CRS


def read_samples(
    path: str | os.PathLike[str],
    *,
    layer: str | None = None,
    x: str | None = None,
    y: str | None = None,
    wkt: str | None = None,
    lat_lon: str | None = None,
    crs: CRS | None = None,
    units: str | None = None,
    drop_unlocated: bool = False,
    labels: str | Sequence[str] = (),
    missing: float | str | Sequence[float | str] = (),
    sep: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table of samples as it was published, with their locations.

    Titles, separators and decimal marks are recognised. No sample is left out silently.

    Args:
        path: A GeoPackage, Shapefile, GeoJSON, FlatGeobuf, KML, GeoParquet, CSV, Excel or Stata
            file, or a zip archive of one. CSV and Stata files may be compressed.
        layer: The layer, sheet or member of an archive, if there are several.
        x: The column of x. Columns named like ``lon`` or ``SITE_LONGITUDE`` are found without.
        y: The column of y. For degrees west or south, write a minus before either name.
        wkt: The column of geometry as well-known text.
        lat_lon: The column that holds both, latitude first, as in ``(33.53, -86.80)``.
        crs: The CRS, if the file has none. Longitude and latitude mean EPSG:4326.
        units: The unit of coordinates that have no CRS, such as ``"m"``.
        drop_unlocated: Leave out lines of units and rows with no location or at (0, 0), with a
            warning that counts them.
        labels: Columns whose numbers are names, so that ``3.10`` stays as it is spelled.
        missing: Further codes for a missing value, such as -999.
        sep: The separator of a CSV, if it is not recognised.
        decimal: The decimal mark, ``"."`` or ``","``, if it is ambiguous.
        skip_rows: The number of lines above the header, if it is not recognised.
        encoding: The encoding of a CSV or Shapefile that is not UTF-8.

    Returns:
        A GeoDataFrame, whose ``attrs["coordinates"]`` names the columns that its geometry was
        made from, if any. A table with no locations gives a plain DataFrame.

    Raises:
        FileNotFoundError: If there is no such file.
        ValueError: If a line has no location or the file is ambiguous. It names the line and cure.

    Examples:
        >>> stations = read_samples("data/no2_germany_rural.csv")
        >>> len(stations), stations.crs.to_epsg()
        (74, 4326)
    """
    labels = [labels] if isinstance(labels, str) else list(labels)
    codes = (
        list(missing)
        if isinstance(missing, Iterable) and not isinstance(missing, str)
        else [missing]
    )
    layout = {"sep": sep, "decimal": decimal, "skip_rows": skip_rows, "encoding": encoding}
    sheet = read_sheet(existing_file(path), labels, codes, layer=layer, **layout)
    labels = [find_column(sheet.cells, name, arg("labels")) for name in labels]
    return Locator(x, y, wkt, crs, units, drop_unlocated, lat_lon).locate(sheet, labels)


def existing_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    return file
