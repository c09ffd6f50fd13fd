"""Reopen saved folds."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from spatialcv._common import import_extra, refuse_rows
from spatialcv.folds.result import Folds
from spatialcv.folds.tables import ROLES, role_columns, role_splits
from spatialcv.rows.samples import Samples
from spatialcv.saving.geopackage import read_geopackage_record
from spatialcv.saving.record import RECORD_NAME, read_record
from spatialcv.sources.reading import existing_file, explaining
from spatialcv.sources.tables import read_delimited


def read_folds(path: str | os.PathLike[str]) -> Any:
    """Read the folds that ``Folds.to_file`` wrote to a .gpkg, .geojson, .parquet or .csv file.

    Returns:
        ``Folds`` with the identical splits. They refuse rows that were reordered or moved,
        except from a CSV, which holds the splits alone. A file written with ``rows=False``
        gives a ``BlockPlan``, which can only ``assign`` new rows.
    """
    file = existing_file(path)
    suffix = file.suffix.lower()
    if suffix == ".csv":
        return _from_roles(read_delimited(file), file.name)
    if suffix not in _RECORD_READERS:
        raise ValueError(f"Folds reopen from .gpkg, .geojson, .parquet and .csv, not {file.name}.")
    with explaining(file):
        record = _RECORD_READERS[suffix](file)
    content = read_record(record, file.name) if record else None
    if content is None:
        raise ValueError(
            f"{file.name} holds no saved folds. Write them with Folds.to_file(), with their "
            "rows, or read samples with read_samples()."
        )
    return content


def _geojson_record(file: Path) -> str | None:
    record = json.loads(file.read_bytes()).get(RECORD_NAME)
    return record and json.dumps(record)


def _parquet_record(file: Path) -> str:
    metadata = import_extra("pyarrow.parquet", "parquet").read_metadata(file).metadata or {}
    keys = sorted(key for key in metadata if key.startswith(f"{RECORD_NAME}:".encode()))
    return b"".join(metadata[key] for key in keys).decode()


_RECORD_READERS = {
    ".gpkg": read_geopackage_record,
    ".geojson": _geojson_record,
    ".parquet": _parquet_record,
}


def _from_roles(table: pd.DataFrame, name: str) -> Folds:
    table = table.rename(columns=str.lower)
    roles = role_columns(table)
    if roles.empty or "row" not in table or sorted(table["row"]) != list(range(len(table))):
        raise ValueError(
            f"{name} lacks the column row with every position, or the role_ columns, which are "
            "written for up to 100 folds. Save such folds as .gpkg."
        )
    roles = roles.iloc[table["row"].argsort()].apply(lambda column: column.str.lower())
    refuse_rows(
        ~roles.isin(ROLES).all(axis=1).to_numpy(),
        f"A role in {name} is not one of {ROLES}",
        "Correct it.",
    )
    return Folds.from_splits(role_splits(roles), Samples(len(table)))
