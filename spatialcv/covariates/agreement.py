"""Check that rasters hold the features that a model was trained on, and not just their names."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spatialcv._common import Array, arg, in_python, number, sample_positions
from spatialcv.covariates.bands import Band
from spatialcv.covariates.steps import Moments
from spatialcv.covariates.zonal import values_of
from spatialcv.rows.samples import Samples

_MOST_COMPARED, _FEWEST_COMPARED = 200, 5  # rows


def refuse_disagreement(bands: list[Band], training: pd.DataFrame, samples: Samples) -> None:
    """Read the bands at some training rows. Rasters of another region or period pass unchecked."""
    if samples.coordinates is None:
        return
    rows = sample_positions(samples.n, _MOST_COMPARED)
    locations, times, moments = samples.coordinates.take(rows), samples.timestamps, None
    if times is not None and times.wall is not None:
        moments = Moments.of(times).take(rows)
    timed = [band for band in bands if band.steps is not None and moments is not None]
    for band in timed:
        if band.steps and moments and band.is_cube and not band.steps.suit(moments):
            raise ValueError(
                f"The samples stand for whole {moments.period}s, and the steps of {band.name!r} "
                "are shorter. Average the cube as it was for the samples, as with xarray's "
                f"resample, or pass {arg('scenario', True)}."
            )
    timeless = [band for band in bands if not band.is_cube and band not in timed]
    timed = [band for band in timed if band.steps and moments and band.steps.suit(moments)]
    for some, when in ((timeless, None), (timed, moments)):
        for band, read in zip(
            some, values_of(some, locations, when).values() if some else (), strict=True
        ):
            column = training[band.name].iloc[rows]
            trained = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(
                float, na_value=np.nan
            )
            both = np.isfinite(read + trained)
            if both.sum() < _FEWEST_COMPARED or _are_equal(read[both], trained[both]):
                continue
            is_classes = band.is_classes or column.dtype.kind not in "biuf"
            if _differ_grossly(read[both], trained[both], is_classes):
                raise _disagreement(band, read[both], trained[both])
            if not is_classes:
                other = values_of([replace(band, is_smooth=not band.is_smooth)], locations, when)
                if _are_equal(other[band.name][both], trained[both]):
                    raise _other_smoothing(band)


def _are_equal(read: Array, trained: Array) -> bool:
    return np.allclose(read, trained, rtol=1e-6, atol=0)


def _differ_grossly(read: Array, trained: Array, is_classes: bool) -> bool:
    """Whether they are farther from each other, on average, than either is from its own mean.

    An altitude from a survey and one from a coarse terrain model have a third of that distance.
    """
    if is_classes:
        return bool(np.mean(read != trained) > 0.5)
    spreads = [np.abs(values - values.mean()).mean() for values in (read, trained)]
    # Rows within one coarse cell cannot vary in it, which is no sign of another unit.
    least = min(spreads) if len(np.unique(read)) > _FEWEST_COMPARED else 2 * max(spreads)
    return bool(np.abs(read - trained).mean() > least)


def _disagreement(band: Band, read: Array, trained: Array) -> ValueError:
    worst = np.abs(read - trained).argsort()[len(read) // 2]
    return ValueError(
        f"The feature {band.name!r} disagrees with the band of that name in {band.source.name}. At "
        f"a typical sample, the model was trained on {number(trained[worst])} and the band has "
        f"{number(read[worst])}. If the feature was transformed, "
        f"{in_python('move the transform into the pipeline', 'transform the raster alike')}. If "
        f"the rasters differ on purpose, pass {arg('scenario', True)}."
    )


def _other_smoothing(band: Band) -> ValueError:
    was, cure = ("without", "Take it out of") if band.is_smooth else ("with", "Name it in")
    return ValueError(
        f"The feature {band.name!r} was read for the samples {was} smoothing, and would now be "
        f"read the other way. {cure} "
        f"{in_python('Covariates(rasters, smooth=...)', arg('smooth'))}, or pass "
        f"{arg('scenario', True)}."
    )
