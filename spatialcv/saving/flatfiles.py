"""The formats that hold one table: CSV and Parquet."""

from pathlib import Path

import pandas as pd

from spatialcv._common import chunks, import_extra
from spatialcv.saving.atomic import replacing
from spatialcv.saving.layers import Stored, users_columns
from spatialcv.saving.record import PART_LENGTH, RECORD_NAME

_FORMULA = r"^(?![-+]?[\d.,]+$)(?=[=+\-@\t\r])"


def write_csv(path: Path, table: pd.DataFrame) -> None:
    # A spreadsheet would run text that starts like a formula; an apostrophe keeps it text.
    for name in users_columns(table.select_dtypes(["object", "string"]).columns):
        table[name] = table[name].astype(object).str.replace(_FORMULA, "'", regex=True)
    table.columns = table.columns.astype(object).str.replace(_FORMULA, "'", regex=True)
    with replacing(path) as draft:
        table.to_csv(draft, index=False, lineterminator="\r\n")  # so that either mark is quoted


def write_parquet(path: Path, table: pd.DataFrame, record: str) -> None:
    parquet = import_extra("pyarrow.parquet", "parquet")
    parts = enumerate(chunks(len(record), PART_LENGTH))
    metadata = {f"{RECORD_NAME}:{i:04}": record[part] for i, part in parts}
    with replacing(path) as draft:
        table.to_parquet(draft, index=False)
        contents = parquet.read_table(draft, memory_map=False)
        with parquet.ParquetWriter(draft, contents.schema) as writer:
            writer.write_table(contents)
            writer.add_key_value_metadata(metadata)


def read_parquet(path: Path) -> Stored:
    with import_extra("pyarrow.parquet", "parquet").ParquetFile(path) as file:
        metadata, names = file.metadata.metadata or {}, file.schema_arrow.names
        keys = sorted(key for key in metadata if key.startswith(f"{RECORD_NAME}:".encode()))
        record = b"".join(metadata[key] for key in keys).decode() or None
        if record is None or "row" not in names:
            return Stored(record, None)
        return Stored(record, file.read([name for name in names if name != "geometry"]).to_pandas())
