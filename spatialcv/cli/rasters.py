"""The options of ``evaluate`` that are about rasters."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import spatialcv as scv
from spatialcv.cli.inputs import Input
from spatialcv.cli.options import Modelling, listed
from spatialcv.cli.wording import flag
from spatialcv.covariates.features import BandFeatures
from spatialcv.covariates.stack import Covariates, Stack
from spatialcv.rows.samples import read_locations
from spatialcv.saving.maps import check_map_path


def read_covariates(modelling: Modelling) -> Covariates | None:
    if not modelling.covariates:
        for option in ("classes", "smooth", "nodata"):
            if getattr(modelling, option) is not None:
                raise ValueError(f"{flag(option)} needs --covariates.")
        return None
    codes: Any = None if modelling.nodata is None else []
    if modelling.nodata not in (None, "none"):
        codes = pd.to_numeric(listed(modelling.nodata), errors="coerce").tolist()
        if np.isnan(codes).any():
            raise ValueError(f"--nodata takes numbers, or none; got {modelling.nodata!r}.")
    classes, smooth = listed(modelling.classes), listed(modelling.smooth)
    return Covariates(modelling.covariates, classes=classes, smooth=smooth, nodata=codes)


def map_time(modelling: Modelling) -> Any:
    if modelling.map_time is None or ".." not in modelling.map_time:
        return modelling.map_time
    first, _, last = modelling.map_time.partition("..")
    return slice(first or None, last or None)


def asked(modelling: Modelling) -> dict[str, Any]:
    """The arguments that a map and the zones share."""
    level = 0.9 if modelling.interval_level is None else modelling.interval_level
    return {"level": level, "threshold": modelling.threshold, "scenario": modelling.scenario}


def add_covariates(
    data: Input, covariates: Covariates, maps: list[Path], modelling: Modelling
) -> bool:
    """By default the bands are the features, and the rasters the area. True if any is a cube."""
    if data.unlocated is not None:
        raise data.unlocated
    locations = read_locations(data.table)
    with Stack.open(covariates, locations) as stack:
        has_cube = any(band.is_cube for band in stack.bands.values())
        times = data.metadata["timestamps"] if has_cube else None
        data.table = scv.add_covariates(data.table, covariates, timestamps=times)
        if data.source.features is None:
            data.features = list(stack.bands)
        for path in maps:  # before any fit, that the map can be made
            steps = BandFeatures.of(pd.DataFrame(data.table[data.features]), locations, stack).steps
            is_whole = steps is not None and modelling.map_time is None
            check_map_path(path, stack, steps.stamps if steps and is_whole else None)
    if data.source.prediction_area is None:
        data.source = replace(data.source, prediction_area=(modelling.covariates or [])[0])
        data.prediction_area = covariates
    return has_cube
