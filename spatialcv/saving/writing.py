"""Write folds as tables, in the format that a file's extension names."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from spatialcv.folds.result import Folds
from spatialcv.folds.tables import block_table
from spatialcv.saving import layers
from spatialcv.saving.designs import with_exclusions_recorded
from spatialcv.saving.flatfiles import write_csv, write_parquet
from spatialcv.saving.geojson import write_geojson
from spatialcv.saving.geopackage import write_geopackage
from spatialcv.saving.record import write_record


def write_tables(folds: Folds, path: Path, extra: pd.DataFrame | None, rows: bool) -> None:
    """``extra`` holds the user's columns to write beside the rows."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_csv(path, layers.plain_table(folds, extra, rows))
        return
    if rows:
        samples = folds.samples.located()
        folds = replace(folds, samples=samples, plan=with_exclusions_recorded(folds.plan, samples))
    record = write_record(folds, rows)
    tables = layers.map_layers(folds, extra, rows, buffers=suffix == ".gpkg")
    if suffix == ".gpkg":
        write_geopackage(path.resolve(), tables, record, len(folds))
    elif suffix == ".geojson":
        if "blocks" in tables:
            tables["blocks"] = block_table(folds.plan, folds.samples, as_laid=True)
        write_geojson(path, tables, record)
    else:
        write_parquet(path, [*tables.values()][-1], record)
