"""The options of ``evaluate`` that are about means over zones."""

from pathlib import Path

import geopandas
import pandas as pd

from spatialcv.cli.options import Modelling, listed
from spatialcv.cli.rasters import asked, map_time
from spatialcv.cli.wording import flag, speaking
from spatialcv.covariates.stack import Covariates, Stack
from spatialcv.evaluation.result import Evaluation
from spatialcv.mapping import zones as mapping
from spatialcv.saving.flatfiles import write_csv
from spatialcv.saving.geopackage import refuse_other_layers, write_table

TABLES = (".csv", ".gpkg")
_WORDS = {"weights": "--zone-weights", "start": "The period's start", "end": "the period's end"}


def read_zones(
    modelling: Modelling, covariates: Covariates | None, outputs: list[Path]
) -> geopandas.GeoDataFrame | None:
    """With the checks that need no model."""
    if modelling.zones is None or covariates is None:
        for option in ("zone_weights", "zone_period"):
            if getattr(modelling, option) is not None:
                raise ValueError(f"{flag(option)} needs --zones.")
        return None
    for path in outputs:
        if path.suffix.lower() == ".gpkg":
            refuse_other_layers(path, "zones")
    zones = mapping.read_zones(modelling.zones)
    if modelling.zone_period is not None:
        names = listed(modelling.zone_period)
        if len(names) != 2 or not set(names) <= set(zones.columns):
            raise ValueError(
                "--zone-period takes two columns of the zones, as START,END. They have "
                f"{', '.join(map(str, zones.columns))}."
            )
    with speaking(_WORDS), Stack.open(covariates, None) as stack:
        mapping.weight_band(stack, modelling.zone_weights)
    return zones


def zone_means(
    result: Evaluation,
    zones: geopandas.GeoDataFrame,
    covariates: Covariates,
    modelling: Modelling,
) -> geopandas.GeoDataFrame:
    when = map_time(modelling)
    start, end = (when.start, when.stop) if isinstance(when, slice) else (when, when)
    start, end = listed(modelling.zone_period) or (start, end)
    with speaking(_WORDS):
        return result.predict_zones(
            zones,
            covariates,
            weights=modelling.zone_weights,
            start=start,
            end=end,
            **asked(modelling),
        )


def write_zones(means: geopandas.GeoDataFrame, path: Path) -> None:
    if path.suffix.lower() == ".gpkg":
        write_table(path, "zones", means)
    else:
        write_csv(path, pd.DataFrame(means.drop(columns=means.geometry.name)))
