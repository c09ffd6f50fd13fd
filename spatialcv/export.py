"""Write folds in the format that a file's extension names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from spatialcv._common import arg, import_extra
from spatialcv._progress import shows_progress
from spatialcv.folds.result import Folds
from spatialcv.folds.shapes import refuse_revealing_blocks
from spatialcv.saving import layers
from spatialcv.saving.atomic import replacing
from spatialcv.saving.writing import write_tables
from spatialcv.viz.page import Page
from spatialcv.viz.tiles import Basemap

FIGURES = (".png", ".svg", ".pdf")
#: For each extension, the options of ``to_file`` that mean something there.
OPTIONS = {
    **dict.fromkeys((".gpkg", ".geojson", ".parquet", ".csv"), ("columns",)),
    ".html": ("columns", "outline", "basemap"),
    **dict.fromkeys(FIGURES, ("outline",)),
}
_NEEDS = {".html": ("jinja2",), ".parquet": ("pyarrow",)}


def format_of(path: str | os.PathLike[str]) -> str:
    """The extension, if it can be written here."""
    suffix = Path(path).suffix.lower()
    if suffix not in OPTIONS:
        raise ValueError(f"Cannot write {Path(path).name!r}. Use one of {', '.join(OPTIONS)}.")
    for module in _NEEDS.get(suffix, ()):
        import_extra(module, suffix[1:])
    return suffix


@shows_progress("Writing")
def write_folds(
    folds: Folds,
    path: str | os.PathLike[str],
    *,
    columns: Iterable[str],
    rows: bool,
    outline: Any,
    basemap: Basemap,
) -> None:
    suffix, extra = format_of(path), _columns(folds, columns, rows)
    has_outline = outline is not None and outline is not False
    used = {"columns": extra is not None, "outline": has_outline, "basemap": basemap}
    for option in used:
        if used[option] and option not in OPTIONS[suffix]:
            raise ValueError(f"A {suffix} file has no place for {option}. Leave it out.")
    if not rows and suffix != ".csv":
        refuse_revealing_blocks(folds)

    if suffix in FIGURES:
        figure = folds.plot(outline=outline, rows=rows)
        with replacing(path) as draft:
            figure.savefig(draft, dpi=200)
    elif suffix == ".html":
        from spatialcv.viz.interactive import explore

        page = explore(folds, outline, rows, basemap, extra)
        with replacing(path) as draft:
            draft.write_text(page.html, "utf-8")
    else:
        write_tables(folds, Path(path).expanduser(), extra, rows)


def explore_folds(
    folds: Folds, columns: Iterable[str], outline: Any, rows: bool, basemap: Basemap
) -> Page:
    from spatialcv.viz.interactive import explore  # matplotlib is slow to import

    return explore(folds, outline, rows, basemap, _columns(folds, columns, rows))


def _columns(folds: Folds, columns: Iterable[str], rows: bool) -> pd.DataFrame | None:
    extra = layers.chosen_columns(folds, columns)
    if not rows and extra is not None:
        raise ValueError(
            f"{arg('rows=False')} leaves no rows for {arg('columns')}. Leave one of them out."
        )
    return extra
