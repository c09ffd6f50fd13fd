"""Reopen saved folds."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._progress import shows_progress
from spatialcv.folds import fingerprint
from spatialcv.folds.result import Folds
from spatialcv.saving import version1
from spatialcv.saving.fields import DamageError
from spatialcv.saving.flatfiles import read_parquet
from spatialcv.saving.foldlists import folds_of_table, in_row_order, role_columns
from spatialcv.saving.geojson import read_geojson
from spatialcv.saving.geopackage import read_geopackage
from spatialcv.saving.layers import row_layer, users_columns
from spatialcv.saving.record import read_record
from spatialcv.tables.formats import read_sheet
from spatialcv.tables.reading import existing_file

_READERS = {".gpkg": read_geopackage, ".geojson": read_geojson, ".parquet": read_parquet}


@shows_progress("Reading folds")
def read_folds(path: str | os.PathLike[str]) -> Any:
    """Read the folds that ``Folds.to_file`` wrote.

    Others can then score their models on exactly your splits.

    Args:
        path: A .gpkg, .geojson, .parquet or .csv file.

    Returns:
        ``Folds`` with the identical splits. They check X against what the file holds: the
        locations, times and groups that the splitter used, and any exported columns. A CSV holds
        only the last. A file written with ``rows=False`` gives a ``BlockPlan``, which can only
        ``assign`` new rows.

    Raises:
        ValueError: If the file is cut short, or its parts disagree.

    Examples:
        >>> import tempfile
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     SpatialBlockCV().make_folds(plots).to_file(f"{folder}/folds.gpkg")
        ...     len(read_folds(f"{folder}/folds.gpkg"))
        5
    """
    file = existing_file(path)
    suffix = file.suffix.lower()
    if suffix == ".csv":
        table = read_sheet(file, [], decimal=".").typed([])
        if not shows_folds(table):
            raise _no_folds(file)
        return read_table_of_rows(table, file.name)[0]
    if suffix not in _READERS:
        raise ValueError(f"Folds reopen from .gpkg, .geojson, .parquet and .csv, not {file.name}.")
    try:
        record, rows = _READERS[suffix](file)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        sqlite3.DatabaseError,
    ) as error:
        raise ValueError(
            f"{file.name} is damaged, or is no {suffix} file. Check that it is whole and rightly "
            "named, or export the folds again."
        ) from error
    n_rows = 0 if rows is None else len(rows)
    content = None if record is None else read_record(record, file.name, n_rows)
    if content is None:
        raise _no_folds(file)
    if not isinstance(content, Folds):
        return content
    if rows is not None:
        with _naming_damage(file.name):
            rows = in_row_order(rows)
            _check_shown(content, rows)
        rows = rows[users_columns(rows.columns)]
    return replace(content, digests=fingerprint.digest_known(content.samples, rows))


def _check_shown(folds: Folds, rows: pd.DataFrame) -> None:
    """Other programs read the table, so it must give the folds that the record gives."""
    if "tested_in" in rows:
        for name, expected in row_layer(folds, None, geometry=False).items():
            blank = "" if expected.dtype.kind == "O" else -1
            if name in rows and not np.array_equal(
                *(c.to_numpy(object, na_value=blank) for c in (rows[name], expected))
            ):
                raise DamageError(f"its column {name} no longer shows the folds that were saved")


def shows_folds(table: pd.DataFrame) -> bool:
    """Whether a table is, or was, the rows of an export."""
    table = table.rename(columns=lambda name: str(name).lower())
    return "tested_in" in table or ("row" in table and bool(role_columns(table)))


def read_table_of_rows(table: pd.DataFrame, source: str) -> tuple[Folds, pd.DataFrame]:
    """The folds that an export's visible rows show, and those rows with the user's columns."""
    theirs = [*users_columns(table.columns), *table.columns.intersection(["geometry"])]
    table = table.rename(columns=lambda name: name if name in theirs else str(name).lower())
    if "layer" in table:  # GeoJSON, where the blocks stand among the rows and have other columns
        table = table[table["layer"] == "rows"].drop(columns="n_rows", errors="ignore")
    with _naming_damage(source):
        table = version1.upgraded_table(table)
        table = in_row_order(table)
        folds = folds_of_table(table)
    digests = fingerprint.digest_known(folds.samples, table[theirs])
    return replace(folds, digests=digests), table[theirs]


@contextmanager
def _naming_damage(source: str) -> Iterator[None]:
    try:
        yield
    except DamageError as error:
        raise ValueError(f"{source} is damaged: {error}. Export the folds again.") from None


def _no_folds(file: Path) -> ValueError:
    return ValueError(
        f"{file.name} holds no saved folds. Write them with Folds.to_file(), with their "
        "rows, or read samples with read_samples()."
    )
