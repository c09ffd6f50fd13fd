"""The command ``evaluate``: from a file of samples to scores, a report and a map."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import spatialcv as scv
from spatialcv._common import import_extra
from spatialcv.cli.commands import check_outputs, print_json, print_table
from spatialcv.cli.designs import build_model
from spatialcv.cli.inputs import Input
from spatialcv.cli.options import Design, Modelling, Source, listed
from spatialcv.cli.rasters import add_covariates, asked, map_time, read_covariates
from spatialcv.cli.wording import flag
from spatialcv.cli.zones import TABLES, read_zones, write_zones, zone_means
from spatialcv.evaluation.comparison import Comparison
from spatialcv.evaluation.printout import diagnoses
from spatialcv.evaluation.result import Evaluation
from spatialcv.saving.flatfiles import write_csv
from spatialcv.saving.maps import SUFFIXES


def evaluate(
    source: Source,
    design: Design,
    modelling: Modelling,
    outputs: list[Path],
    overwrite: bool,
    as_json: bool,
) -> bool:
    """Whether the audit did not fail."""
    rasters = modelling.covariates or []
    if source.target is None:
        raise ValueError("evaluate needs --target.")
    if source.features is None and not rasters and modelling.spatial_lag is None:
        raise ValueError("evaluate needs --features or --covariates.")
    _check_kinds(outputs, modelling)
    if modelling.same_time and (modelling.spatial_lag is None or source.time is None):
        raise ValueError("--same-time needs --spatial-lag and --time.")
    if modelling.early_stopping and "gradient-boosting" not in listed(modelling.model):
        raise ValueError("--early-stopping needs --model gradient-boosting.")
    covariates = read_covariates(modelling)
    check_outputs(
        outputs,
        [source.input, source.prediction_area, design.blocks, modelling.zones, *rasters],
        overwrite,
    )

    zones = read_zones(modelling, covariates, outputs)

    data = Input.read(source, modelling.scores_by)
    has_cube = False
    if covariates is not None:
        maps = [path for path in outputs if path.suffix.lower() in SUFFIXES]
        has_cube = add_covariates(data, covariates, maps, modelling)
        if replace(design, n_splits=None) == Design() and not source.end_time:
            design = replace(design, method="recommended")
    splitter, metadata = data.design(design, modelling.same_time or has_cube)
    is_number = data.table[data.target].dtype.kind in "iuf"
    names_classes = modelling.positive_class is not None or source.background is not None
    classify = modelling.classify or not is_number or names_classes
    models = {name: build_model(name, classify, modelling) for name in listed(modelling.model)}
    by = data.column(modelling.scores_by, "--scores-by")
    options: dict[str, Any] = metadata | {
        "cv": splitter,
        "features": data.features or [],
        "scoring": listed(modelling.scoring) or None,
        "positive_class": modelling.positive_class,
        "sample_weight": data.values(modelling.weights, "--weights"),
        "score_weight": data.values(modelling.score_weight, "--score-weight"),
        "exposure": data.values(modelling.exposure, "--exposure"),
        "trials": data.values(modelling.trials, "--trials"),
        "baseline": modelling.baseline,
        "n_jobs": modelling.n_jobs,
        "prediction_area": data.prediction_area,
        "scenario": modelling.scenario,
        "not_applicable": listed(modelling.not_applicable),
    }
    if len(models) != 1:
        is_reported = bool(outputs) and all(path.suffix.lower() == ".html" for path in outputs)
        if modelling.zones or ((outputs or by or modelling.importance) and not is_reported):
            raise ValueError(
                "Maps, predictions and --zones are for one --model. Several can go in a report "
                "with -o and an .html file, which then holds any --scores-by and --importance."
            )
        comparison = scv.compare(models, data.table, data.target, **options)
        data.tell()
        for path in outputs:
            comparison.to_file(path, scores_by=by, importance=modelling.importance)
        return _print_comparison(comparison, as_json)
    result = scv.evaluate(next(iter(models.values())), data.table, data.target, **options)
    data.tell()
    breakdown = None if by is None else result.scores_by(by).reset_index()
    means = (
        None
        if zones is None or covariates is None
        else zone_means(result, zones, covariates, modelling)
    )
    importance = result.importance().reset_index() if modelling.importance else None
    if as_json:
        ranked = None if importance is None else importance.to_dict("records")
        print_json(_as_json(result, breakdown) | {"importance": ranked})
    else:
        print(result.describe(every_check=True), "", *diagnoses(result), sep="\n")
        if breakdown is not None:
            print()
            print_table(breakdown.loc[:, ~breakdown.columns.str.startswith("baseline_")])
        if importance is not None:
            print()
            print_table(importance)
    for path in outputs:
        if means is not None and path.suffix.lower() in TABLES:
            write_zones(means, path)
        else:
            _write(result, path, modelling, covariates, by)
        print(f"Wrote {path}", file=sys.stderr if as_json else sys.stdout)
    return result.overall_status != "FAILED"


def _print_comparison(comparison: Comparison, as_json: bool) -> bool:
    first = next(iter(comparison.results.values()))
    if as_json:
        tables = {"models": comparison.table.reset_index(), "differences": comparison.differences}
        records = {name: table.to_dict("records") for name, table in tables.items()}
        print_json({"design": first.folds.description, **records, "audit": first.audit.to_dict()})
    else:
        print(first.folds.description, comparison, first.audit, sep="\n\n")
    return first.overall_status != "FAILED"


def _check_kinds(outputs: list[Path], modelling: Modelling) -> None:
    suffixes = {path.suffix.lower(): path for path in outputs}
    for suffix, path in suffixes.items():
        if suffix not in (".html", ".csv", *SUFFIXES, *(TABLES if modelling.zones else ())):
            raise ValueError(
                f"Cannot write {path.name}. Use .html for the report, .csv for the out-of-fold "
                "predictions, or .tif, .nc or .zarr for the map. With --zones, .csv or .gpkg "
                "holds their means."
            )
    if ".html" in suffixes:
        import_extra("jinja2", "html")
    if modelling.zone_period and modelling.map_time and not suffixes.keys() & set(SUFFIXES):
        raise ValueError("--zone-period gives each zone its own period. Leave out --map-time.")
    if modelling.zones and not suffixes.keys() & set(TABLES):
        raise ValueError("--zones needs a file for their means. Add -o with a .csv or .gpkg.")
    if not suffixes.keys() & set(SUFFIXES) and not modelling.zones:
        for option in ("interval_level", "map_time", "threshold"):
            if getattr(modelling, option) is not None:
                raise ValueError(f"{flag(option)} is for a map. Add one with -o, or leave it out.")
    elif not modelling.covariates:
        raise ValueError("A map, or a mean over zones, needs --covariates, the rasters to predict.")
    elif modelling.interval_level is not None and not 0 < modelling.interval_level < 1:
        raise ValueError(
            f"--interval-level is a share, such as 0.9; got {modelling.interval_level:g}."
        )


def _as_json(result: Evaluation, breakdown: pd.DataFrame | None) -> dict[str, Any]:
    line, moran, chosen = *result.diagnostics, result.selection_frequency
    return {
        "design": result.folds.description,
        "estimate": result.estimate,
        "intervals": result.intervals.to_dict("index"),
        "features": result.features,
        "positive_class": result.positive_class,
        "pooled": result.pooled,
        "baseline": result.baseline,
        "scores": result.scores.to_dict("records"),
        "scores_by": None if breakdown is None else breakdown.to_dict("records"),
        "calibration": line and {"slope": line.slope, "intercept": line.intercept},
        "residual_autocorrelation": moran and {"moran": moran.moran, "p_value": moran.p_value},
        "selection_frequency": None if chosen is None else chosen.to_dict(),
        "audit": result.audit.to_dict(),
    }


def _write(result: Evaluation, path: Path, modelling: Modelling, covariates: Any, by: Any) -> None:
    if path.suffix.lower() == ".html":
        result.to_file(path, scores_by=by, importance=modelling.importance)
    elif path.suffix.lower() == ".csv":
        table = pd.DataFrame(result.predictions).drop(columns="geometry", errors="ignore")
        if (at := result.setup.locations) is not None:
            names = ("lon", "lat") if at.in_degrees else ("x", "y")
            table[names[0]], table[names[1]] = at.x[table["row"]], at.y[table["row"]]
        write_csv(path, table)
    else:
        result.predict_raster(covariates, path, timestamp=map_time(modelling), **asked(modelling))
