"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

METHODS = (
    "blocks", "buffered", "loo", "nndm", "knndm", "environmental", "kfold", "stratified", "group",
    "stratified-group", "leave-one-group-out", "leave-groups-out", "hierarchical", "time",
    "expanding", "rolling", "purged", "combinatorial", "purged-group", "period", "spacetime",
    "recommended",
)  # fmt: skip
MODELS = (
    "ridge",
    "linear",
    "logistic",
    "poisson",
    "random-forest",
    "gradient-boosting",
    "knn",
    "bayesian-ridge",
)
#: The option behind each parameter that is named differently.
OPTION_OF = {
    "random_state": "seed", "purge_gap": "gap", "embargo_size": "embargo", "step_size": "step",
    "window_size": "window", "initial_train_size": "window", "max_train_size": "window",
    "forecast_horizon": "horizon", "test_size": "horizon", "hierarchy_level": "level",
}  # fmt: skip


def _option(help: str, *flags: str) -> Any:
    return Option(*flags, help=help, show_default=False)


@dataclass
class Source:
    input: Annotated[Path, Argument(help="A vector file or a table.", metavar="INPUT")]
    layer: Annotated[
        str | None, _option("The layer or sheet, if there are several.", "--layer", "--sheet")
    ] = None
    x: Annotated[str | None, _option("The column of x or longitude.", "--x")] = None
    y: Annotated[str | None, _option("The column of y or latitude.", "--y")] = None
    wkt: Annotated[str | None, _option("The column of well-known text.")] = None
    lat_lon: Annotated[str | None, _option("The column of pairs such as (33.53, -86.80).")] = None
    crs: Annotated[str | None, _option("The CRS, such as EPSG:4326.", "--crs")] = None
    units: Annotated[str | None, _option("The unit of coordinates with no CRS.", "--units")] = None
    sep: Annotated[str | None, _option("The separator, or 'tab'.")] = None
    decimal: Annotated[str | None, _option("The decimal mark.")] = None
    skip_rows: Annotated[int | None, _option("Lines above the header.")] = None
    missing: Annotated[
        str | None, _option("Codes for missing values, such as -999, with commas.")
    ] = None
    encoding: Annotated[str | None, _option("The encoding, if not UTF-8.")] = None
    drop_unlocated: Annotated[
        bool, _option("Leave out rows with no location, and units lines.", "--drop-unlocated")
    ] = False
    target: Annotated[str | None, _option("The column to predict.")] = None
    drop_missing_target: Annotated[
        bool, _option("Leave out rows whose target is empty.", "--drop-missing-target")
    ] = False
    features: Annotated[str | None, _option("The model's columns, with commas.")] = None
    groups: Annotated[str | None, _option("The group column, or several with commas.")] = None
    time: Annotated[str | None, _option("The column of timestamps, or date,time.")] = None
    time_format: Annotated[str | None, _option("Such as %d/%m/%Y, if dates are ambiguous.")] = None
    background: Annotated[
        str | None, _option("The column that is 1 or true for background rows, or presence=0.")
    ] = None
    end_time: Annotated[str | None, _option("The column of times when outcomes end.")] = None
    prediction_area: Annotated[Path | None, _option("Points, polygons or a raster to predict.")] = (
        None
    )
    prediction_layer: Annotated[str | None, _option("Its layer, if there are several.")] = None


@dataclass
class Design:
    method: Annotated[
        str | None,
        _option(f"One of {', '.join(METHODS)}. By default it follows from the other options."),
    ] = None
    n_splits: Annotated[int | None, _option("The number of folds; 5 by default.")] = None
    block_size: Annotated[str | None, _option("Such as '20 km', '10%' or 'auto'.")] = None
    buffer_size: Annotated[
        str | None, _option("Such as '5 km', '10%', '2 neighbours' or 'auto'.")
    ] = None
    block_shape: Annotated[str | None, _option("grid, hexagon or kmeans.")] = None
    blocks: Annotated[Path | None, _option("A file of polygons to use as blocks.")] = None
    assignment: Annotated[str | None, _option("balanced, random, systematic or checkerboard.")] = (
        None
    )
    stratify: Annotated[bool, _option("Balance the target across folds.", "--stratify")] = False
    n_repeats: Annotated[int | None, _option("Repeat the split.")] = None
    seed: Annotated[int | None, _option("The seed; 0 by default.")] = None
    gap: Annotated[
        str | None, _option("Rows, or a duration such as 7D or '1 month', around test times.")
    ] = None
    embargo: Annotated[str | None, _option("More to drop after them, when purging.")] = None
    window: Annotated[str | None, _option("The (first) training window.")] = None
    step: Annotated[str | None, _option("How far windows move.")] = None
    horizon: Annotated[str | None, _option("The length of a test stretch.")] = None
    period: Annotated[str | None, _option("year, season, month or week.")] = None
    n_test_splits: Annotated[int | None, _option("Blocks tested together, if combinatorial.")] = (
        None
    )
    space: Annotated[str | None, _option("ground or features, where knndm matches.")] = None
    level: Annotated[str | None, _option("The level of --groups to hold out.")] = None
    time_splits: Annotated[int | None, _option("Folds in time, for spacetime; 3 by default.")] = (
        None
    )


NotApplicable = Annotated[
    str | None, _option("Any of groups, coordinates and timestamps that the rows do not have.")
]


@dataclass
class Modelling:
    model: Annotated[
        str, Option(help=f"One of {', '.join(MODELS)}; several, with commas, are compared.")
    ] = "random-forest"
    covariates: Annotated[
        list[Path] | None,
        _option("A raster or cube of features, and the area to predict. May repeat."),
    ] = None
    classes: Annotated[str | None, _option("Bands that hold class codes, with commas.")] = None
    smooth: Annotated[str | None, _option("Bands to interpolate bilinearly, with commas.")] = None
    nodata: Annotated[str | None, _option("The rasters' further codes for no data, or none.")] = (
        None
    )
    scenario: Annotated[
        bool, _option("Allow rasters that differ from the samples' columns.", "--scenario")
    ] = False
    classify: Annotated[bool, _option("Take a numeric target as classes.", "--classify")] = False
    positive_class: Annotated[str | None, _option("The class that is the event.")] = None
    weights: Annotated[str | None, _option("The column of sample weights.")] = None
    score_weight: Annotated[str | None, _option("The column of weights for scoring alone.")] = None
    exposure: Annotated[
        str | None, _option("For counts, the column of the population at risk.")
    ] = None
    trials: Annotated[str | None, _option("For surveys, the column of the number examined.")] = None
    baseline: Annotated[str | None, _option("The model to beat: mean or interpolation.")] = None
    early_stopping: Annotated[
        bool, _option("Find the rounds of gradient-boosting on held-out rows.", "--early-stopping")
    ] = False
    importance: Annotated[
        bool, _option("Print each feature's importance out of fold.", "--importance")
    ] = False
    spatial_lag: Annotated[int | None, _option("Add the mean target of this many neighbours.")] = (
        None
    )
    same_time: Annotated[
        bool, _option("Take that lag from the row's own --time.", "--same-time")
    ] = False
    select_features: Annotated[
        bool, _option("Choose features forward, in each fold.", "--select-features")
    ] = False
    scoring: Annotated[str | None, _option("Metrics, with commas. The first one leads.")] = None
    scores_by: Annotated[str | None, _option("Also score each value of this column.")] = None
    map_time: Annotated[
        str | None, _option("The time to map or average, or FIRST..LAST. By default, all.")
    ] = None
    zones: Annotated[Path | None, _option("Districts or homes, to average the map over.")] = None
    zone_weights: Annotated[str | None, _option("The band that weights their cells.")] = None
    zone_period: Annotated[
        str | None, _option("Their columns START,END, if each has its own period.")
    ] = None
    threshold: Annotated[float | None, _option("Add the chance of exceeding this value.")] = None
    interval_level: Annotated[
        float | None, _option("Of the maps' and zones' intervals; 0.9 by default.")
    ] = None
    not_applicable: NotApplicable = None
    n_jobs: Annotated[int | None, _option("Processes to use.")] = None


def listed(names: str | None) -> list[str]:
    return [name.strip() for name in names.split(",")] if names else []


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of the bundles above as options of their own."""
    parameters = inspect.signature(command).parameters
    bundles = {
        n: p.annotation
        for n, p in parameters.items()
        if p.annotation in (Source, Design, Modelling)
    }

    @functools.wraps(command)
    def unbundled(**values: Any) -> None:
        for name, bundle in bundles.items():
            values[name] = bundle(**{field: values.pop(field) for field in bundle.__annotations__})
        from spatialcv.cli.wording import speaking  # not for --help, as it imports NumPy

        with speaking():
            command(**values)

    flat = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for field in (
            inspect.signature(bundles[name]).parameters.values() if name in bundles else [parameter]
        )
    ]
    unbundled.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    unbundled.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return unbundled
