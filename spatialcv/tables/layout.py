"""Find the header and the rows among the lines of a CSV file or an Excel sheet."""

import numpy as np
import pandas as pd

from spatialcv._common import Mask, arg
from spatialcv.rows.numbers import looks_numeric

HEAD_LINES = 2000  # that settle the layout; a USGS file has a comment for each of its sites


def split_head(
    head: pd.DataFrame, source: str, skip_rows: int | None
) -> tuple[pd.Series, pd.DataFrame]:
    """The header, named by its line, and the first rows below it. Above it is a title."""
    head = head.set_axis(head.index + 1).iloc[skip_rows or 0 :]
    head = head.fillna("").astype(str).apply(lambda column: column.str.strip())
    head = head[(head != "").any(axis=1)]
    if len(head) < 2:
        raise ValueError(f"{source} holds no rows below a header.")
    if skip_rows is not None:
        return head.iloc[0], head.iloc[1:]
    numeric = looks_numeric(pd.Series(head.to_numpy().ravel())).to_numpy(bool).reshape(head.shape)
    filled = (head != "").to_numpy()
    # R leaves the name of its first column empty.
    counts = filled[:, filled.any(axis=0)][:, 1:].sum(axis=1) + 1
    full = counts > 0.7 * pd.Series(counts[counts >= min(counts.max(), 2)]).mode().max()
    above = counts[: (full & numeric.any(axis=1)).argmax()]
    start = int(above.argmax() if len(above) and full[above.argmax()] else full.argmax())
    has_numbers = numeric[start + 1 :].any(axis=0)
    if (
        has_numbers.any()
        and numeric[start, has_numbers & filled[start]].all() & numeric[start].any()
    ):
        raise ValueError(
            f"{source} seems to have no header: line {head.index[start]} holds numbers. Add a "
            "line of column names. If those numbers are the names, give "
            f"{arg('skip_rows', int(head.index[start]) - 1)}."
        )
    return head.iloc[start], head.iloc[start + 1 :]


def under_header(cells: pd.DataFrame, header: pd.Series, source: str) -> pd.DataFrame:
    """The cells under their columns' names, less empty rows and any closing remark."""
    filled = cells.notna()
    header = header.reindex(cells.columns, fill_value="")
    kept = header.index[(header != "") | filled.any()]
    # A cell beyond the header's last name means a stray separator has shifted that line.
    if len(beyond := kept[kept > header.index[header != ""].max()]):
        raise ValueError(
            f"Line {filled[beyond].any(axis=1).idxmax()} of {source} has more cells than the "
            f"header on line {header.name}. Quote values that hold the separator, name every "
            f"column, or give {arg('sep')} or {arg('skip_rows')}."
        )
    is_row = filled.to_numpy().any(axis=1)
    if len(kept) > 1:
        has_data = filled[kept[1:]].to_numpy().any(axis=1)
        closing = np.flatnonzero(has_data)[-1] + 1 if has_data.any() else len(cells)
        leading = cells[kept[0]]
        is_row[closing:] &= _is_like(leading.iloc[closing:], leading.iloc[:closing].tail(200))
    names = pd.Series([header[place] or f"column_{place + 1}" for place in kept])
    again = names.groupby(names).cumcount()
    names = names.where(again == 0, names + "." + again.astype(str))
    cells = cells[kept].set_axis(names.tolist(), axis=1)
    return cells if is_row.all() else cells[is_row]


def _is_like(values: pd.Series, others: pd.Series) -> Mask:
    """Whether values are numbers, or have the run of letters, digits and marks of some others."""

    def form(text: pd.Series) -> pd.Series:
        return text.replace({r"\d+": "0", r"[^\W\d]+": "a"}, regex=True)

    text = values.astype(str).str.strip()
    alike = form(text).isin(form(others.astype(str))) & (text.str.lower() != "end")
    return (alike | looks_numeric(text)).to_numpy(bool)
