"""Reopen saved folds."""

import os
import sqlite3
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from spatialcv.folds import fingerprint
from spatialcv.folds.result import Folds
from spatialcv.saving import version1
from spatialcv.saving.fields import DamageError
from spatialcv.saving.flatfiles import read_parquet
from spatialcv.saving.foldlists import folds_of_table, in_row_order, role_columns
from spatialcv.saving.geojson import read_geojson
from spatialcv.saving.geopackage import read_geopackage
from spatialcv.saving.layers import users_columns
from spatialcv.saving.record import read_record
from spatialcv.sources.reading import existing_file
from spatialcv.sources.tables import read_delimited

_READERS = {".gpkg": read_geopackage, ".geojson": read_geojson, ".parquet": read_parquet}


def read_folds(path: str | os.PathLike[str]) -> Any:
    """Read the folds that ``Folds.to_file`` wrote.

    Args:
        path: A .gpkg, .geojson, .parquet or .csv file.

    Returns:
        ``Folds`` with the identical splits. They check X against what the file holds: the
        locations, times and groups that the splitter used, and any exported columns. A CSV holds
        only the last. A file written with ``rows=False`` gives a ``BlockPlan``, which can only
        ``assign`` new rows.

    Raises:
        ValueError: If the file is cut short, or its parts disagree.
    """
    file = existing_file(path)
    suffix = file.suffix.lower()
    if suffix == ".csv":
        table = read_delimited(file, decimal=".")
        if not shows_folds(table):
            raise _no_folds(file)
        return read_table_of_rows(table, file.name, counted=True)[0]
    if suffix not in _READERS:
        raise ValueError(f"Folds reopen from .gpkg, .geojson, .parquet and .csv, not {file.name}.")
    try:
        record, rows = _READERS[suffix](file)
    except (ValueError, LookupError, TypeError, AttributeError, sqlite3.DatabaseError) as error:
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
    return replace(content, digests=fingerprint.digest_known(content.samples, rows))


def shows_folds(table: pd.DataFrame) -> bool:
    """Whether a table is, or was, the rows of an export."""
    table = table.rename(columns=lambda name: str(name).lower())
    return "tested_in" in table or ("row" in table and bool(role_columns(table)))


def read_table_of_rows(
    table: pd.DataFrame, source: str, counted: bool = False
) -> tuple[Folds, pd.DataFrame]:
    """The folds that an export's visible rows show, and those rows with the user's columns alone.

    A ``counted`` table must state its size, as nothing else would show that its end is lost.
    """
    theirs = [*users_columns(table.columns), *table.columns.intersection(["geometry"])]
    table = table.rename(columns=lambda name: name if name in theirs else str(name).lower())
    if "layer" in table:  # GeoJSON, where the blocks stand among the rows and have other columns
        table = table[table["layer"] == "rows"].drop(columns="n_rows", errors="ignore")
    try:
        table = in_row_order(version1.upgraded_table(table))
        if counted and not {"n_rows", "n_folds"} <= set(table.columns):
            raise DamageError("it lacks the columns n_rows and n_folds")
        folds = folds_of_table(table)
    except DamageError as error:
        raise ValueError(f"{source} is damaged: {error}. Export the folds again.") from None
    return replace(folds, digests=fingerprint.digest_columns(table[theirs])), table[theirs]


def _no_folds(file: Path) -> ValueError:
    return ValueError(
        f"{file.name} holds no saved folds. Write them with Folds.to_file(), with their "
        "rows, or read samples with read_samples()."
    )
