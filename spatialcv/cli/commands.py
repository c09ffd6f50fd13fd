"""The commands ``split``, ``audit`` and ``recommend``."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import spatialcv as scv
from spatialcv._common import readable
from spatialcv.cli.foldcolumn import splits_from
from spatialcv.cli.inputs import Input
from spatialcv.cli.options import Design, Source
from spatialcv.cli.wording import flag
from spatialcv.saving.geopackage import holds_record
from spatialcv.saving.reopen import read_table_of_rows, shows_folds
from spatialcv.tables.locating import UnknownUnitsError

_MOST_LINES = 40  # a screenful


def check_outputs(outputs: list[Path], inputs: list[Path | None], overwrite: bool) -> None:
    """Before any work is done, so that a mistake costs nothing."""
    for path in outputs:
        if not path.resolve().parent.is_dir():
            raise ValueError(f"The folder of {path} does not exist. Create it first.")
        if path.exists() and any(
            other and other.exists() and path.samefile(other) for other in inputs
        ):
            raise ValueError(f"{path} is an input. Write to another file.")
        if path.exists() and not overwrite:
            raise ValueError(f"{path} exists. Add --overwrite to replace it.")


def _refuse_unused(source: Source, splitter: Any, metadata: dict[str, Any]) -> None:
    reads, parameters = splitter.needs(), splitter.parts()[0].parameters()
    for option, value, is_used in (
        ("--groups", metadata["groups"], "groups" in reads),
        ("--time", source.time, "timestamps" in reads),
        ("--end-time", source.end_time, "end_times" in reads),
        ("--target", source.target, "y" in reads),
        ("--features", source.features, "features" in parameters),
        ("--prediction-area", source.prediction_area, "prediction_area" in parameters),
    ):
        if value is not None and not is_used:
            raise ValueError(
                f"{type(splitter).__name__} has no use for {option} here. "
                "Leave it out, or choose another --method."
            )


def print_table(table: pd.DataFrame) -> None:
    print(readable(table.head(_MOST_LINES)).to_string(index=False))
    if len(table) > _MOST_LINES:
        print(f"... and {len(table) - _MOST_LINES:,} more")


def print_json(value: Any) -> None:
    # By way of pandas, which writes NaN as null and knows NumPy's types.
    print(
        json.dumps(
            json.loads(pd.Series([value]).to_json(orient="values", double_precision=15))[0],
            indent=2,
        )
    )


def split(
    source: Source,
    design: Design,
    outputs: list[Path],
    columns: str | None,
    rows: bool,
    outline: Path | None,
    borders: bool,
    overwrite: bool,
) -> None:
    from spatialcv.export import OPTIONS, format_of

    takes = [OPTIONS[format_of(path)] for path in outputs]
    check_outputs(
        outputs, [source.input, source.prediction_area, design.blocks, outline], overwrite
    )
    data = Input.read(source, columns)
    extras = {
        "columns": data.columns(columns, "--columns"),
        "outline": scv.read_samples(outline) if outline else None if borders else False,
    }
    for name, given in (("columns", columns), ("outline", outline)):
        if given and not any(name in options for options in takes):
            raise ValueError(
                f"None of the output files can hold --{name}. Add one with -o, or leave it out."
            )
    splitter, metadata = data.design(design)
    if design.method != "recommended":
        _refuse_unused(source, splitter, metadata)
    elif source.features:
        raise ValueError("--method recommended has no use for --features here. Leave it out.")
    folds = splitter.make_folds(data.table, data.target, **metadata)
    data.tell()
    print(folds.description)
    quick = len(folds) <= _MOST_LINES and "coordinates" in splitter.needs()
    print_table(folds.summary(distances=quick))
    for path, options_taken in zip(outputs, takes, strict=True):
        folds.to_file(path, rows=rows, **{k: v for k, v in extras.items() if k in options_taken})
        print(f"Wrote {path}")


def audit(
    source: Source,
    fold_column: str | None,
    min_distance: str | None,
    not_applicable: list[str],
    as_json: bool,
) -> bool:
    """Whether the folds did not fail."""
    if source.layer is None and holds_record(source.input):
        source = replace(source, layer="rows")
    data = Input.read(source)
    if data.unlocated is not None and (
        isinstance(data.unlocated, UnknownUnitsError) or min_distance
    ):
        raise data.unlocated
    splits: Any
    if (fold_column or "fold").lower() == "fold" and shows_folds(data.table):
        # The column fold alone would not say which rows each fold excludes.
        splits, data.table = read_table_of_rows(data.table, source.input.name)
        reading = f"Read {len(splits):,} folds, with their exclusions, from the table of rows."
    elif fold_column is None:
        raise ValueError(f"{source.input.name} was not exported by spatialcv. Give --fold-column.")
    else:
        name = data.column(fold_column, "--fold-column")
        splits, reading = splits_from(data.table, name)
        data.table = data.table.drop(columns=name)
    report = scv.audit(
        splits,
        data.table,
        data.target,
        features=data.features,
        min_distance=min_distance,
        not_applicable=not_applicable,
        prediction_area=data.prediction_area,
        **data.metadata,
    )
    data.tell()
    if as_json:
        print_json({"splits": reading, **report.to_dict()})
    else:
        print(reading, report, sep="\n")
    return report.overall_status != "FAILED"


def recommend(source: Source, n_splits: int, as_json: bool) -> None:
    if source.end_time or source.features:
        raise ValueError("recommend does not use --end-time or --features. Leave them out.")
    data = Input.read(source)
    advice = data.recommendation(n_splits)
    data.tell()
    words = ["spatialcv", "split", str(source.input), "--method", "recommended"]
    for name, value in (vars(source) | {"n_splits": n_splits}).items():
        if name != "input" and value is not None and value is not False:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    command = shlex.join(words)
    if as_json:
        facts = {name: value for name, value in vars(advice).items() if name != "splitter"}
        print_json(facts | {"command": command})
    else:
        print(advice, "Or from the command line, with split or evaluate:", command, sep="\n\n")
