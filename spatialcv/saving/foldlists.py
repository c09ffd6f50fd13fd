"""The columns ``tested_in`` and ``excluded_in``, from which any program can rebuild the folds.

A cell lists folds and ranges of folds, as in ``0|7|12..20``. No spreadsheet takes that for a date.
"""

import re

import numpy as np
import pandas as pd

from spatialcv._common import Array, chunks, first_rows, joint_codes
from spatialcv.folds.plan import Plan
from spatialcv.folds.result import Folds
from spatialcv.folds.runs import MAX_RUNS, Runs
from spatialcv.folds.tables import ROLES, roles
from spatialcv.folds.testsets import Tabled
from spatialcv.rows.samples import Samples
from spatialcv.saving.fields import DamageError

_ENTRY = re.compile(r"(\d{1,9})(?:\.\.(\d{1,9}))?")


def role_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if re.fullmatch(r"role_\d+", str(name))]


def as_text(runs: Runs) -> Array:
    """One cell for each row."""
    cells = np.full(runs.n_rows, "", dtype=object)
    if not len(runs.row):
        return cells
    # Few entries are distinct, so each is spelled once, with the mark that follows it.
    ends_cell = np.append(runs.row[1:] != runs.row[:-1], True)
    entry = joint_codes((runs.first.astype(np.int64) * runs.n_folds + runs.last) * 2 + ends_cell)
    examples = (values[first_rows(entry)].tolist() for values in (runs.first, runs.last, ends_cell))
    spelled = np.array(
        [
            (f"{first}" if first == last else f"{first}..{last}") + ("\n" if ends else "|")
            for first, last, ends in zip(*examples, strict=True)
        ],
        dtype=object,
    )
    text = "".join("".join(spelled[entry[part]]) for part in chunks(len(entry)))
    cells[runs.row[ends_cell]] = text.split("\n")[:-1]
    return cells


def _from_text(column: pd.Series) -> tuple[Array, Array, Array]:
    """The row, first fold and last fold of each entry."""
    filled = (column.notna() & (column != "")).to_numpy(bool)
    # A reader takes a column in which every cell has one fold for numbers.
    cells = column[filled].astype(str).str.strip().str.removesuffix(".0")
    row = np.flatnonzero(filled).repeat(cells.str.count(r"\|").to_numpy(int) + 1)
    entries = np.array("|".join(cells.tolist()).split("|") if len(row) else [], dtype=object)
    entry, distinct = pd.factorize(entries)
    ranges = np.empty((len(distinct), 2), dtype=np.int64)
    for place, text in enumerate(distinct):
        if not (match := _ENTRY.fullmatch(text.strip())):
            raise DamageError(f"{column.name} holds {text[:20]!r}, which is not a fold")
        ranges[place] = int(match[1]), int(match[2] or match[1])
    return row, ranges[entry, 0], ranges[entry, 1]


def _need_columns(table: pd.DataFrame, *names: str) -> None:
    for name in names:
        if name not in table:
            raise DamageError(f"it lacks the column {name}")


def in_row_order(table: pd.DataFrame) -> pd.DataFrame:
    """An exported table of rows as it was written, however it has been sorted since."""
    _need_columns(table, "row")
    row = pd.to_numeric(table["row"], errors="coerce").to_numpy(float, na_value=np.nan)
    order = row.argsort(kind="stable")
    if not np.array_equal(row[order], np.arange(len(table))):
        raise DamageError(f"the column row does not hold each of 0 to {len(table) - 1:,} once")
    return table.iloc[order].reset_index(drop=True)


def folds_of_table(table: pd.DataFrame) -> Folds:
    """The folds that a table in row order shows, if all its columns agree about them."""
    _need_columns(table, "tested_in", "excluded_in")
    entries = [_from_text(table[name]) for name in ("tested_in", "excluded_in")]
    n_folds = int(entries[0][2].max(initial=-1)) + 1
    for name, found in (("n_rows", len(table)), ("n_folds", n_folds)):
        if name in table and not (pd.to_numeric(table[name], errors="coerce") == found).all():
            raise DamageError(f"it has {found:,} {name[2:]}, but its column {name} says otherwise")
    tested, excluded = (Runs(len(table), n_folds, *entry) for entry in entries)
    row, first, last = map(np.concatenate, zip(*entries, strict=True))
    order = np.lexsort((first, row))
    together = Runs(len(table), n_folds, row[order], first[order], last[order])
    if not all(runs.are_in_order() for runs in (tested, excluded, together)):
        raise DamageError("a row's folds are out of order, or it has two roles in one")
    if not 0 < n_folds <= MAX_RUNS or not tested.counts().all():
        raise DamageError("a fold tests no row")

    folds = Folds(Samples(len(table)), Plan(Tabled(tested, excluded)))
    if "fold" in table and not np.array_equal(
        pd.to_numeric(table["fold"], errors="coerce").fillna(-1), tested.first_fold()
    ):
        raise DamageError("the column fold disagrees with tested_in")
    for name in role_columns(table):
        fold, (code, words) = int(name[5:]), pd.factorize(table[name].astype(str))
        found = np.append(pd.Index(ROLES).get_indexer(words.str.lower()), -1)[code]
        if fold >= n_folds or (found != roles(folds.plan, folds.samples, fold)).any():
            raise DamageError(f"the column {name} disagrees with tested_in and excluded_in")
    return folds.checked()
