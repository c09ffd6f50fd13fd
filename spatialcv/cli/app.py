"""The commands and their own options. The work is in ``commands`` and ``scoring``."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

import spatialcv
from spatialcv.cli.options import (
    Design,
    Modelling,
    NotApplicable,
    Source,
    listed,
    with_shared_options,
)

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Overwrite = Annotated[bool, Option("--overwrite", help="Replace output files that exist.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(spatialcv.__version__)
        raise Exit


@app.callback()
def _main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Cross-validation for data that has a place, a time or a group."""


@app.command()
@with_shared_options
def split(
    source: Source,
    design: Design,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="A .gpkg, .geojson, .parquet, .csv, .html, .png, .svg or .pdf file. May repeat.",
        ),
    ] = None,
    columns: Annotated[
        str | None, Option(help="Columns to copy to the outputs, with commas.")
    ] = None,
    no_rows: Annotated[bool, Option("--no-rows", help="Write blocks and counts alone.")] = False,
    outline: Annotated[
        Path | None, Option(help="A file of shapes to draw on maps, in place of borders.")
    ] = None,
    no_borders: Annotated[
        bool, Option("--no-borders", help="Draw no coastlines or borders.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Make folds, print their summary, and write maps and files."""
    from spatialcv.cli import commands

    commands.split(
        source, design, output or [], columns, not no_rows, outline, not no_borders, overwrite
    )


@app.command()
@with_shared_options
def evaluate(
    source: Source,
    design: Design,
    modelling: Modelling,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="A report (.html), out-of-fold predictions (.csv) or a map (.tif, .nc, "
            ".zarr). With --zones, .csv and .gpkg hold their means. May repeat.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score a model beside a baseline, and audit its folds. Exits with 1 if they fail."""
    from spatialcv.cli import scoring

    if not scoring.evaluate(source, design, modelling, output or [], overwrite, json):
        raise Exit(1)


@app.command()
@with_shared_options
def audit(
    source: Source,
    fold_column: Annotated[
        str | None,
        Option(help="The fold that tests each row; empty rows only train. Exports need none."),
    ] = None,
    min_distance: Annotated[
        str | None, Option(help="Fail on training rows this near a test row.")
    ] = None,
    not_applicable: NotApplicable = None,
    json: Json = False,
) -> None:
    """Check the folds in a file for leakage. Exits with 1 if they fail."""
    from spatialcv.cli import commands

    if not commands.audit(source, fold_column, min_distance, listed(not_applicable), json):
        raise Exit(1)


@app.command()
@with_shared_options
def recommend(
    source: Source,
    n_splits: Annotated[int, Option(help="The number of folds.")] = 5,
    json: Json = False,
) -> None:
    """Recommend a design for the rows, with reasons and code."""
    from spatialcv.cli import commands

    commands.recommend(source, n_splits, json)
