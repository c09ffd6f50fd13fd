"""Read a CSV file or its like. pandas does the parsing."""

import csv
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd

from spatialcv._common import arg, check_choice
from spatialcv.tables.layout import HEAD_LINES, split_head, under_header
from spatialcv.tables.sheet import NO_NUMBER, Sheet, is_identifier, names_a_label, usual_mark

#: Gives a file's path, or opens it afresh inside an archive.
Opener: TypeAlias = Callable[[], AbstractContextManager[Path | IO[bytes]]]
_SEPARATORS = (",", ";", "\t", "|")
_LONGEST_LINE, _LONG_CELL = 100_000, r"(\([^\"]{10})[^\"\t;|]{1000,}"


def read_delimited(
    opener: Opener,
    source: str,
    sep: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    labels: Collection[str] = (),
) -> Sheet:
    not_text = ValueError(
        f"{source} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or give its "
        f"encoding, such as {arg('encoding', 'cp1252')} or 'utf-16'."
    )

    def parse(**options: Any) -> pd.DataFrame:
        plain = {"header": None, "keep_default_na": False, "skip_blank_lines": False}
        try:
            with opener() as file:
                return pd.read_csv(file, encoding=encoding or "utf-8-sig", **plain, **options)
        except (UnicodeError, LookupError):
            raise not_text from None

    whole_lines = {"sep": "\x1f", "names": [0], "quoting": csv.QUOTE_NONE, "dtype": str}
    lines = parse(nrows=HEAD_LINES + (skip_rows or 0), **whole_lines)[0].fillna("")
    # An outline as text can be longer than the csv module allows a cell to be.
    brief = lines[lines.str.len() > _LONGEST_LINE].str.replace(_LONG_CELL, r"\1", regex=True)
    lines = (brief.combine_first(lines) + "\n").tolist()
    if lines and lines[0].startswith(("ÿþ", "þÿ")):
        raise not_text  # UTF-16, which a one-byte encoding would take without complaint
    sep = _separator(lines[skip_rows or 0 :], sep)
    layout = parse, lines, source, sep, decimal, skip_rows, labels
    if sep != "\t":
        return _read_cells(*layout, csv.QUOTE_MINIMAL)
    with suppress(_RunawayQuoteError):
        return _read_cells(*layout, csv.QUOTE_MINIMAL)
    return _read_cells(*layout, csv.QUOTE_NONE)  # as GBIF's, in which a quote is plain text


class _RunawayQuoteError(ValueError):
    def __init__(self, source: str, line: Any) -> None:
        super().__init__(
            f"A quote opens on line {line} of {source} and swallows the lines below. "
            "Close it, or remove it."
        )


def _read_cells(
    parse: Callable[..., pd.DataFrame],
    lines: list[str],
    source: str,
    sep: str,
    decimal: str | None,
    skip_rows: int | None,
    labels: Collection[str],
    quoting: Any,
) -> Sheet:
    dialect: dict[str, Any] = {"delimiter": sep, "quoting": quoting, "skipinitialspace": True}
    records = csv.reader(lines, **dialect)
    head: list[list[str]] = []
    try:
        head.extend(records)
    except csv.Error:  # a cell beyond any sensible length
        raise _RunawayQuoteError(source, len(head) + 1) from None
    width = max(map(len, head), default=0)
    padded = pd.DataFrame([row + [""] * (width - len(row)) for row in head])
    header, body = split_head(padded, source, skip_rows)
    check_choice("decimal", decimal, (None, ".", ","))
    decimal = decimal or usual_mark(body)
    mark = decimal or ("." if sep == "," else None)
    # One more column than any line has, so that pandas cannot drop a stray cell unseen.
    kinds = {
        place: _quickest_kind(column.rename(header[place]), mark, labels)
        for place, column in body.items()
    } | {len(header): object}

    # R quotes all its text, so there a bare NA is no country code.
    text = "".join(lines)
    is_from_r = all(line.startswith('"') for line in lines[:2]) and '"NA"' not in text
    no_text = ["", "NA"] if is_from_r and f"{sep}NA" in text else [""]

    def read(kinds: dict[int, Any]) -> pd.DataFrame:
        missing = {place: NO_NUMBER if kind is float else no_text for place, kind in kinds.items()}
        layout = {"skiprows": header.name, "names": list(kinds), "decimal": mark or "."}
        return parse(dtype=kinds, na_values=missing, **layout, **dialect)

    try:
        try:
            cells = read(kinds)
        except (ValueError, OverflowError):  # further down, a number column holds something else
            cells = read({place: kind if kind is object else str for place, kind in kinds.items()})
    except pd.errors.ParserError as error:
        problem = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        if problem.startswith("EOF inside string"):
            raise _RunawayQuoteError(source, int(problem.split()[-1]) + 1) from None
        raise ValueError(
            f"{source} is not a regular table. Check its quotes and {arg('sep')}. {problem}"
        ) from None
    cells.index += header.name + 1
    for place in (place for place, kind in kinds.items() if kind is object):
        codes, values = pd.factorize(cells[place].to_numpy(), size_hint=HEAD_LINES)
        cells[place] = pd.Categorical.from_codes(codes, values, validate=False)
    _refuse_runaways(cells, sep, source)
    return Sheet(under_header(cells, header, source), source, True, decimal, sep == ",")


def _quickest_kind(head: pd.Series, mark: str | None, labels: Collection[str]) -> Any:
    """How pandas should read a column that starts like this. Only numbers forget their text."""
    if len(head) < HEAD_LINES // 2 or 2 * head.nunique() < len(head):
        return object  # few values, which pandas then shares
    present = head[~head.isin(NO_NUMBER)]
    # Whole numbers of several widths are not padded with zeros, here or further down.
    if head.str.fullmatch(r"0|-?[1-9]\d{0,14}").all() and head.str.len().nunique() > 1:
        return int if mark == "." else str
    is_label = str(head.name).lower() in labels or names_a_label(head.name)
    if mark is None or is_label or is_identifier(present, False):
        return str
    decimals = rf"-?\d{{1,15}}(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    is_float = (
        present.str.fullmatch(decimals).all() and present.str.contains(mark, regex=False).any()
    )
    return float if is_float else str


def _refuse_runaways(cells: pd.DataFrame, sep: str, source: str) -> None:
    """A cell may hold line breaks, but not a whole row between two of them."""
    for _, column in cells.select_dtypes(exclude="number").items():
        values = column.cat.categories if column.dtype == "category" else column
        values = pd.Series(values, dtype=str)
        broken = values[values.str.contains("\n", regex=False, na=False)]
        for value in broken:
            if value.count(sep) >= (cells.shape[1] - 2) * value.count("\n") > 0:
                raise _RunawayQuoteError(source, (column == value).idxmax())


def _separator(lines: list[str], given: str | None) -> str:
    if given is not None:
        sep = {"tab": "\t", "\\t": "\t"}.get(given, given)
        if len(sep) != 1:
            raise ValueError(f"{arg('sep')} must be one character, or 'tab'; got {sep!r}.")
        return sep
    lines = [line for line in lines if not line.startswith("#")][:200]

    def regularity(sep: str) -> tuple[int, int]:
        """How many lines split into the most common number of cells, and that number."""
        rows = (next(csv.reader([line], delimiter=sep, skipinitialspace=True)) for line in lines)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    best = max(_SEPARATORS, key=regularity)
    return " " if regularity(best)[0] < regularity(" ")[0] / 2 > 0.45 * len(lines) else best
