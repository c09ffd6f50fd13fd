"""Tell an earlier export's layers from the user's own, and keep all of the user's.

A layer is ours to replace if the record's table lists it, and it has not changed since that table.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from spatialcv._common import listing
from spatialcv.saving.record import RECORD_NAME

#: What an export gives as its layers' last change. Any edit is later, whatever the editor's clock
#: says, and equal folds give equal files.
WRITTEN_AT = "2000-01-01T00:00:00.000Z"
_LAYERS = ("blocks", "buffers", "rows", "folds")
_UNREADABLE = (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT)


def mark_as_ours(database: sqlite3.Connection, name: str) -> None:
    stamp = f"UPDATE gpkg_contents SET last_change = {{}} WHERE table_name = '{name}'"
    database.execute(stamp.format("?"), [WRITTEN_AT])
    # GDAL notes the time of its own edits, and these note the time of those made in SQL.
    for edit in ("INSERT", "UPDATE", "DELETE"):
        now = stamp.format("strftime('%Y-%m-%dT%H:%M:%fZ', 'now')")
        trigger = f"{RECORD_NAME}_{name}_{edit.lower()}"
        database.execute(f"DROP TRIGGER IF EXISTS {trigger}")  # it follows a layer that is renamed
        database.execute(f'CREATE TRIGGER {trigger} AFTER {edit} ON "{name}" BEGIN {now}; END')


def tables_of(database: sqlite3.Connection) -> set[str]:
    names = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    return {name for (name,) in names}


def definition(database: sqlite3.Connection, table: str) -> str:
    found = database.execute("SELECT sql FROM sqlite_master WHERE name = ?", [table]).fetchone()
    return found[0] if found else ""


def columns_of(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]


def copy_users_layers(existing: Path, draft: Path, wanted: list[str]) -> None:
    """Copy the file, less the layers of an earlier export."""
    _refuse_if_open(existing)
    with closing(sqlite3.connect(existing)) as source, closing(sqlite3.connect(draft)) as copy:
        try:
            source.backup(copy)
            usable = "gpkg_contents" in tables_of(copy)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in _UNREADABLE:
                raise
            usable = False
        if not usable:
            raise ValueError(f"{existing.name} is not a usable GeoPackage. Write to another file.")
        copy.execute("PRAGMA journal_mode = DELETE")
        listed, untouched = _earlier_export(copy)
        needed = {*wanted, *listed, RECORD_NAME}
        if clash := sorted(name for name in tables_of(copy) - untouched if name.lower() in needed):
            raise ValueError(
                f"{existing.name} has a layer or table {listing(clash)} of your own, or one that "
                "was edited, which this export would replace. Rename it, or write to another file."
            )
        for name in sorted(untouched):
            _drop_layer(copy, name)
        copy.commit()
        copy.execute("VACUUM")  # or the dropped rows could still be read from free pages


def _earlier_export(database: sqlite3.Connection) -> tuple[set[str], set[str]]:
    """The layers that it wrote, and those of its tables that are still as it wrote them."""
    changed = dict(database.execute("SELECT table_name, last_change FROM gpkg_contents"))
    columns = set(columns_of(database, RECORD_NAME))
    if RECORD_NAME not in changed or not {"layers", "record"} <= columns:
        return set(), set()
    names = database.execute(f"SELECT layers FROM {RECORD_NAME} LIMIT 1").fetchone() or [""]
    listed = set(str(names[0]).split(",")) & set(_LAYERS) & set(changed)
    untouched = {name for name in listed if changed[name] <= changed[RECORD_NAME]}
    # Neither a change of columns nor a note on a layer moves its time.
    if "definitions" in columns:
        (written,) = database.execute(
            f"SELECT group_concat(definitions) FROM {RECORD_NAME}"
        ).fetchone()
        untouched = {name for name in untouched if definition(database, name) in (written or "")}
    notes = "SELECT table_name FROM gpkg_contents WHERE description != ''"
    if "gpkg_metadata_reference" in tables_of(database):
        notes += " UNION SELECT table_name FROM gpkg_metadata_reference"
    untouched -= {name for (name,) in database.execute(notes)}
    return listed, untouched | {RECORD_NAME}


def _drop_layer(database: sqlite3.Connection, name: str) -> None:
    tables = tables_of(database)
    columns = "SELECT column_name FROM gpkg_geometry_columns WHERE table_name = ?"
    for (column,) in database.execute(columns, [name]).fetchall():
        index = f"rtree_{name}_{column}".replace('"', '""')
        database.execute(f'DROP TABLE IF EXISTS "{index}"')
    database.execute(f'DROP TABLE IF EXISTS "{name}"')
    registers = (
        "extensions",
        "ogr_contents",
        "data_columns",
        "metadata_reference",
        "geometry_columns",
        "contents",
    )
    for register in registers:
        if f"gpkg_{register}" in tables:
            database.execute(f"DELETE FROM gpkg_{register} WHERE table_name = ?", [name])
    if "layer_styles" in tables:
        database.execute(
            "DELETE FROM layer_styles WHERE f_table_name = ? AND owner = ?", [name, RECORD_NAME]
        )


def _refuse_if_open(file: Path) -> None:
    if Path(f"{file}-wal").exists():
        raise ValueError(f"{file.name} is open in another program. Close it there first.")


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Keep writers out. SQLite then tells one that was waiting that its file has been replaced."""
    _refuse_if_open(file)
    if os.name == "nt" or not file.exists():  # Windows replaces no file that is open
        yield
        return
    with closing(sqlite3.connect(file)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise ValueError(
                f"Another program is writing to {file.name}. Try again when it has finished."
            ) from None
        yield
