"""Read a CSV file or its like. We find the header among its first lines, and pandas parses it."""

import csv
import io
import re
import statistics
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import arg, check_choice
from spatialcv.rows.numbers import is_number, looks_numeric, marks_of
from spatialcv.rows.times import MONTH_YEAR
from spatialcv.tables.sheet import NO_NUMBER, Sheet

#: A separator that no cell holds, for tables that come from other formats.
UNIT_SEPARATOR = "\x1f"
_HEAD_CHARACTERS, _FEWEST_LINES = 1 << 16, 20  # that settle the layout, beside any comments
_NAME = r"[^\W\d][\w.'-]*(?: [\w.'-]+){0,2}"
_WHOLE = r"0|-?[1-9]\d{0,14}"


class _RunawayQuoteError(ValueError):
    def __init__(self, source: str, line: Any) -> None:
        super().__init__(
            f"A quote opens on line {line} of {source} and swallows the lines below. "
            "Close it, or remove it."
        )


def read_delimited(
    data: bytes,
    source: str,
    labels: Collection[str],
    missing: Sequence[str],
    sep: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
) -> Sheet:
    check_choice("decimal", decimal, (None, ".", ","))
    try:
        data = data if encoding is None else data.decode(encoding).encode()
        if b"\0" in data[:100]:  # UTF-16, which a one-byte encoding takes without complaint
            raise UnicodeError
        lines = _first_lines(data, skip_rows or 0)
        sep = {"tab": "\t", "\\t": "\t"}.get(sep or "", sep) or _separator(lines[skip_rows or 0 :])
        if len(sep) != 1:
            raise ValueError(f"{arg('sep')} must be one character, or 'tab'; got {sep!r}.")
        layout = data, lines, source, labels, missing, sep, decimal, skip_rows
        try:
            return _read(*layout, csv.QUOTE_MINIMAL)
        except _RunawayQuoteError:
            if sep != "\t":
                raise
        return _read(*layout, csv.QUOTE_NONE)  # as GBIF's, in which a quote is plain text
    except (UnicodeError, LookupError):
        raise ValueError(
            f"{source} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or give its "
            f"encoding, such as {arg('encoding', 'cp1252')} or 'utf-16'."
        ) from None


def _first_lines(data: bytes, n_skipped: int) -> list[str]:
    lines, sizes = [], [0]
    for line in io.TextIOWrapper(io.BytesIO(data), "utf-8-sig"):
        # An outline as text can be longer than the csv module allows a cell to be.
        lines.append(re.sub(r"(\([^\"]{10})[^\"\t;|]{100000,}", r"\1", line))
        if len(lines) > n_skipped and not line.startswith("#"):
            sizes.append(sizes[-1] + len(line))
        if sizes[-1] > _HEAD_CHARACTERS and len(sizes) > _FEWEST_LINES:
            break
    return lines


def _separator(lines: list[str]) -> str:
    """The one that splits most lines into one number of cells. Spaces must do so far more often."""
    lines = [line.strip("\n ") for line in lines if not line.startswith("#")][-200:]

    def regularity(sep: str) -> tuple[float, int]:
        rows = (next(csv.reader([line], delimiter=sep, skipinitialspace=True)) for line in lines)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        return (count / 2 - 1 if sep == " " else count), width

    return max(",;\t| ", key=regularity)


def _header(rows: dict[int, list[str]], source: str) -> int:
    """The line of the column names: the fullest one above the data. What is higher is a title."""
    first = min(next(k for k, cell in enumerate(row) if cell) for row in rows.values())
    # R leaves the name of its first column empty.
    filled = {line: 1 + sum(map(bool, row[first + 1 :])) for line, row in rows.items()}
    usual = max(statistics.multimode([count for count in filled.values() if count > 1] or [1]))
    full = [line for line, count in filled.items() if count > 0.7 * usual]
    start = next((line for line in full if any(map(is_number, rows[line]))), 0)
    header = max((line for line in full if line < start), key=filled.__getitem__, default=full[0])
    below = [row for line, row in rows.items() if line > header]
    named = [
        cell
        for k, cell in enumerate(rows[header])
        if cell and any(is_number(row[k]) for row in below if k < len(row))
    ]
    if named and all(map(is_number, named)):
        raise ValueError(
            f"{source} seems to have no header: line {header} holds numbers. Add a line of column "
            f"names. If those numbers are the names, give {arg('skip_rows', header - 1)}."
        )
    return header


def _read(
    data: bytes,
    lines: list[str],
    source: str,
    labels: Collection[str],
    missing: Sequence[str],
    sep: str,
    decimal: str | None,
    skip_rows: int | None,
    quoting: Any,
) -> Sheet:
    dialect: dict[str, Any] = {"delimiter": sep, "quoting": quoting, "skipinitialspace": True}
    records = enumerate(([cell.strip() for cell in row] for row in csv.reader(lines, **dialect)), 1)
    rows = {line: row for line, row in records if any(row) and line > (skip_rows or 0)}
    if len(rows) < 2:
        raise ValueError(f"{source} holds no rows below a header.")
    header = _header(rows, source) if skip_rows is None else min(rows)
    # One more column than any line has, so that pandas cannot drop a stray cell unseen.
    width = max(map(len, rows.values())) + 1
    names, *body = (row + [""] * (width - len(row)) for line, row in rows.items() if line >= header)
    columns = [set(column) - {*NO_NUMBER, *missing} for column in zip(*body, strict=True)]
    decimal = decimal or _usual_mark(columns)
    has_point = sep in (",", UNIT_SEPARATOR)
    mark = decimal or ("." if has_point else "")
    # R quotes all its text, so there a bare NA is no country code.
    is_from_r = all(line.startswith('"') for line in lines[:2]) and b'"NA"' not in data
    no_text = ["", *missing, *["NA"] * is_from_r]

    def parse(as_text: set[int]) -> pd.DataFrame:
        no_value = {k: no_text if k in as_text else [*NO_NUMBER, *missing] for k in range(width)}
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                io.BytesIO(data),
                header=None,
                names=range(width),
                skiprows=header,
                skip_blank_lines=False,
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                na_values=no_value,
                decimal=mark or ".",
                **dialect,
            )

    as_text = {
        k
        for k, column in enumerate(columns)
        if names[k].lower() in labels or not _is_plain(column, mark)
    }
    try:
        cells = parse(as_text)
        if surprises := _surprises(cells, columns, as_text):
            cells = parse(as_text | surprises)
    except pd.errors.ParserError as error:
        problem = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        if problem.startswith("EOF inside string"):
            raise _RunawayQuoteError(source, int(problem.split()[-1]) + 1) from None
        raise ValueError(
            f"{source} is not a regular table. Check its quotes and {arg('sep')}. {problem}"
        ) from None
    cells.index += header + 1
    if quoting != csv.QUOTE_NONE and b'"' in data and data.count(b"\n") > header + len(cells):
        _refuse_runaways(cells, sep, source)
    return Sheet(_named(cells, names, header, source), source, True, decimal, has_point)


def _usual_mark(columns: list[set[str]]) -> str | None:
    """The decimal mark, if the columns of numbers that show one all agree."""
    found = set()
    for column in columns[:: len(columns) // 60 + 1]:  # a table of spectra has thousands, all alike
        numbers = list(filter(is_number, column))
        if 2 * len(numbers) >= len(column) and len(marks := marks_of(numbers)) == 1:
            found |= marks
    return found.pop() if len(found) == 1 else None


def _is_plain(values: set[str], mark: str) -> bool:
    """Whether pandas can read these as numbers, and lose nothing of their spelling that matters."""
    decimals = rf"|-?\d{{1,15}}[{mark}]\d*(?:[eE][-+]?\d+)?" if mark else ""
    text = "\n".join(values) + "\n"
    is_plain = re.fullmatch(rf"(?:(?:{_WHOLE}{decimals})\n)+", text) is not None
    if not is_plain or "." not in text:
        return is_plain
    # 3.1 and 3.10 may be two plots, and 03.2021 is a month.
    may_merge = len({value.rstrip("0") for value in values}) < len(values)
    return not may_merge and not all(re.fullmatch(MONTH_YEAR, value) for value in values)


def _surprises(cells: pd.DataFrame, head: list[set[str]], as_text: set[int]) -> set[int]:
    """The columns that began as plain numbers, and may hold something else further down."""
    found = set()
    for k, kind in enumerate(cells.dtypes):
        if k in as_text:
            continue
        is_whole, widths = all(v.lstrip("-").isdigit() for v in head[k]), set(map(len, head[k]))
        # A code that is shorter than all the first ones may have been padded with zeros.
        may_be_padded = (
            is_whole
            and kind == np.int64
            and len(widths) == 1
            and len(str(cells[k].min())) < min(widths)
        )
        if kind != (np.int64 if is_whole else np.float64) or may_be_padded:
            found.add(k)
    return found


def _refuse_runaways(cells: pd.DataFrame, sep: str, source: str) -> None:
    """A cell may hold line breaks, but not a whole row between two of them."""
    for _, column in cells.select_dtypes(exclude="number").items():
        for line, value in column[column.astype(str).str.contains("\n", na=False)].items():
            if value.count(sep) >= (cells.shape[1] - 2) * value.count("\n") > 0:
                raise _RunawayQuoteError(source, line)


def _named(cells: pd.DataFrame, names: list[str], header: int, source: str) -> pd.DataFrame:
    """The cells under their columns' names, less empty rows and any closing remark."""
    filled = cells.notna().to_numpy()
    last = max(k for k, name in enumerate(names) if name)
    # A cell beyond the header's last name means a stray separator has shifted that line.
    if (is_shifted := filled[:, last + 1 :].any(axis=1)).any():
        raise ValueError(
            f"Line {cells.index[is_shifted.argmax()]} of {source} has more cells than the header "
            f"on line {header}. Quote values that hold the separator, name every column, or give "
            f"{arg('sep')} or {arg('skip_rows')}. Columns of fixed widths need pandas.read_fwf."
        )
    kept = [k for k in range(last + 1) if names[k] or filled[:, k].any()]
    is_row, has_data = filled.any(axis=1), filled[:, kept[0] + 1 :].any(axis=1)
    if has_data.any() and is_row[(end := len(cells) - has_data[::-1].argmax()) :].any():
        # A line with one cell is a remark, unless that has the form of the cells above it.
        text = cells[kept[0]].iloc[max(end - 200, 0) :].astype(str).str.strip()
        form = text.replace({r"\d+": "0", r"[^\W\d]+": "a"}, regex=True)
        above, closing = min(end, 200), text.iloc[min(end, 200) :]
        is_like = form.iloc[above:].isin(form.iloc[:above])
        if form.iloc[:above].str.match("a").any():  # a name may have more words than those above
            follows = is_row[end:].cumprod() > 0
            is_like |= closing.str.fullmatch(_NAME) & follows
        is_like &= closing.str.lower() != "end"
        is_row[end:] &= (is_like | looks_numeric(closing)).to_numpy(bool)
    titles = pd.Series([names[k] or f"column_{k + 1}" for k in kept])
    again = titles.groupby(titles).cumcount()
    cells = cells[kept].set_axis(
        titles.where(again == 0, titles + "." + again.astype(str)).tolist(), axis=1
    )
    return cells if is_row.all() else cells[is_row]
