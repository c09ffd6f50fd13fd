"""Simulated data whose truth is known, for trying out a validation design."""

from typing import Literal

import geopandas
import numpy as np
import pandas as pd

from spatialcv._common import Array, Seed, check_choice, check_count, random_stream

_SIDE = 100  # cells of 1 km
_SOUTH_WEST = (450_000, 5_000_000)  # in UTM zone 33
_CLUSTERS = {"weak": (25, 5.0), "strong": (10, 3.0)}  # how many, and their spread in km


def simulate_landscape(
    n_samples: int = 300,
    *,
    range_km: float = 30,
    sampling: Literal["random", "weak", "strong"] = "strong",
    random_state: Seed = 0,
) -> tuple[geopandas.GeoDataFrame, geopandas.GeoDataFrame]:
    """A 100 km square with six covariates and an outcome, and a sample of its 1 km cells.

    The covariates ``f0`` to ``f5`` are Gaussian random fields. ``outcome`` is a non-linear
    function of four of them, plus a field that none explains, plus noise.

    Args:
        n_samples: How many cells to sample, up to 10,000.
        range_km: The distance at which the fields' correlation falls to 5%.
        sampling: At random, in 25 loose clusters, or in 10 tight ones.
        random_state: The seed.

    Returns:
        The sampled cells and all the cells, with the same columns, ``x`` and ``y`` among them.

    Examples:
        >>> plots, cells = simulate_landscape(100)
        >>> len(plots), len(cells)
        (100, 10000)
    """
    check_choice("sampling", sampling, ("random", *_CLUSTERS))
    if check_count("n_samples", n_samples, 1) > _SIDE**2 or not range_km > 0:
        raise ValueError(f"n_samples must be at most {_SIDE**2:,}, and range_km above 0.")
    rng = random_stream(random_state)
    f = [_gaussian_field(range_km, rng) for _ in range(7)]
    explained = f[0] + np.sin(1.5 * f[1]) + 0.5 * f[2] * f[0] + 0.5 * np.abs(f[3])
    outcome = explained + f[6] + rng.normal(0, 0.2, _SIDE**2)
    north, east = np.divmod(np.arange(_SIDE**2), _SIDE)
    x, y = _SOUTH_WEST[0] + 1000 * (east + 0.5), _SOUTH_WEST[1] + 1000 * (north + 0.5)
    columns = {f"f{i}": f[i] for i in range(6)} | {"x": x, "y": y, "outcome": outcome}
    cells = geopandas.GeoDataFrame(columns, geometry=geopandas.points_from_xy(x, y), crs=32633)

    chance = np.ones(_SIDE**2)
    if sampling != "random":
        count, spread = _CLUSTERS[sampling]
        across, up = rng.uniform(0, _SIDE, (2, count, 1))
        squared = (east - across) ** 2 + (north - up) ** 2
        chance = np.exp(-squared / (2 * spread**2)).sum(axis=0) + 1e-12
    picked = rng.choice(_SIDE**2, n_samples, replace=False, p=chance / chance.sum())
    return cells.iloc[picked].reset_index(drop=True), cells


def _gaussian_field(range_km: float, rng: np.random.RandomState) -> Array:
    """Exponential covariance, by filtering white noise on a torus wider than the map."""
    side = 256
    lag = np.minimum(np.arange(side), side - np.arange(side))
    spectrum = np.fft.rfft2(0.05 ** (np.hypot(lag[:, None], lag) / range_km)).real.clip(0)
    field = np.fft.irfft2(np.sqrt(spectrum) * np.fft.rfft2(rng.normal(size=(side, side))))
    return field[:_SIDE, :_SIDE].ravel()


def simulate_patients(
    n_patients: int = 100, n_visits: int = 5, *, random_state: Seed = 0
) -> pd.DataFrame:
    """Visits of patients in six hospitals, with five markers that barely change between visits.

    ``ill`` is fixed for a patient and depends weakly on ``marker0``, so a model can score well
    by recognising the patient. The other columns are ``hospital``, ``patient`` and ``date``.

    Args:
        n_patients: How many patients there are.
        n_visits: How many visits each has.
        random_state: The seed.

    Returns:
        One row for each visit.

    Examples:
        >>> simulate_patients(20, 3)["patient"].value_counts().unique().tolist()
        [3]
    """
    rng = random_stream(random_state)
    patient = np.arange(check_count("n_patients", n_patients, 1)).repeat(
        check_count("n_visits", n_visits, 1)
    )
    typical = rng.normal(size=(n_patients, 5))
    markers = typical[patient] + rng.normal(0, 0.1, (len(patient), 5))
    day = rng.randint(600, size=n_patients)[patient] + 30 * (np.arange(len(patient)) % n_visits)
    return (
        pd.DataFrame(markers)
        .add_prefix("marker")
        .assign(
            hospital=rng.choice(list("ABCDEF"), n_patients)[patient],
            patient=patient,
            date=pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D"),
            ill=(typical[:, 0] + rng.normal(0, 1.2, n_patients) > 0).astype(int)[patient],
        )
    )
