"""Read CSV and Excel tables as people save them."""

import csv
import io
import itertools
from collections import Counter
from pathlib import Path

import pandas as pd

from spatialcv._common import arg, check_choice, listing
from spatialcv.sources.numbers import convert_numbers, looks_numeric

_SEPARATORS = (",", ";", "\t", "|")
_LINES_INSPECTED = 200


def read_delimited(
    path: Path,
    sep: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The table, indexed by its line numbers."""
    try:
        text = path.read_text(encoding or "utf-8-sig")
    except (UnicodeError, LookupError):
        raise ValueError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or give its "
            f"encoding, such as {arg('encoding', 'cp1252')} or 'utf-16'."
        ) from None
    head = [
        line[:50_000]
        for line in itertools.islice(io.StringIO(text), _LINES_INSPECTED + (skip_rows or 0))
    ]
    sep = {"tab": "\t", "\\t": "\t"}.get(sep or "", sep) or max(
        _SEPARATORS, key=lambda s: _regularity(head, s)
    )
    if len(sep) != 1:
        raise ValueError(f"{arg('sep')} must be one character, or 'tab'; got {sep!r}.")
    width = max(map(len, csv.reader(head, delimiter=sep, skipinitialspace=True)), default=0)
    try:
        cells = pd.read_csv(
            io.StringIO(text),
            sep=sep,
            header=None,
            names=range(max(width, 1)),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise ValueError(
            f"{path.name} is not a regular table. Check its quotes and {arg('sep')}. {error}"
        ) from None
    return _tidy(cells, path.name, decimal, skip_rows, default_decimal="." if sep == "," else None)


def read_excel(
    path: Path, sheet: str | None, decimal: str | None, skip_rows: int | None
) -> pd.DataFrame:
    with pd.ExcelFile(path, engine="openpyxl") as book:
        names = [
            name
            for name in book.sheet_names
            if not pd.read_excel(book, name, header=None, nrows=_LINES_INSPECTED).empty
        ]
        cells = pd.read_excel(
            book, choose_layer(path, names, sheet), header=None, dtype=object, na_filter=False
        )
    return _tidy(cells.map(_cell_text), path.name, decimal, skip_rows, default_decimal=".")


def _cell_text(value: object) -> str:
    # A fourth decimal keeps the number 1.234 from being mistaken for a thousands mark.
    return f"{value}0" if isinstance(value, float) and repr(value)[-4:-3] == "." else str(value)


def choose_layer(path: Path, names: list[str], wanted: str | None) -> str:
    if not names:
        raise ValueError(f"{path.name} holds no rows.")
    matches = [name for name in names if wanted is None or name.lower() == wanted.lower()]
    if len(matches) != 1:
        problem = "several layers" if wanted is None else f"no layer {wanted!r}"
        raise ValueError(
            f"{path.name} has {problem}. Give {arg('layer')} as one of {listing(names, 40)}."
        )
    return matches[0]


def _regularity(lines: list[str], sep: str) -> tuple[int, int]:
    """How many lines split into the most common number of cells, and that number."""
    widths = Counter(len(cells) for cells in csv.reader(lines, delimiter=sep) if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _tidy(
    cells: pd.DataFrame,
    name: str,
    decimal: str | None,
    skip_rows: int | None,
    default_decimal: str | None,
) -> pd.DataFrame:
    check_choice("decimal", decimal, (None, ".", ","))
    cells = cells.set_axis(range(1, len(cells) + 1)).iloc[skip_rows or 0 :]
    cells = cells.fillna("").apply(lambda column: column.astype(str).str.strip())
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(cells) < 2:
        raise ValueError(f"{name} holds no rows below a header.")
    start = 0 if skip_rows is not None else _header_position(cells.head(_LINES_INSPECTED))
    header, table = cells.iloc[start], cells.iloc[start + 1 :]
    table = table.loc[:, (header != "") | (table != "").any()]
    header = header[table.columns]

    # A cell beyond the header's last name means a stray separator has shifted that line.
    stray = (table.loc[:, header.index > header.index[header != ""].max()] != "").any(axis=1)
    if stray.any():
        raise ValueError(
            f"Line {stray.idxmax()} of {name} has more cells than the header on line "
            f"{header.name}. "
            f"Quote values that hold the separator, name every column, or give {arg('sep')} or "
            f"{arg('skip_rows')}."
        )
    names = pd.Series([title or f"column_{place + 1}" for place, title in header.items()])
    again = names.groupby(names).cumcount()
    table = table.set_axis(
        names.where(again == 0, names + "." + again.astype(str)).tolist(), axis=1
    )
    return convert_numbers(table, name, decimal, default_decimal)


def _header_position(head: pd.DataFrame) -> int:
    """The fullest line above the first line of data; what is above that is a title."""
    filled = (head != "").sum(axis=1).to_numpy()
    full = filled > 0.7 * pd.Series(filled).mode().max()
    is_data = full & head.apply(looks_numeric).any(axis=1).to_numpy()
    above = filled[: is_data.argmax()]
    return int(above.argmax() if len(above) and full[above.argmax()] else full.argmax())
