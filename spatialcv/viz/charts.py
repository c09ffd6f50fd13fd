"""Figures of the diagnostics and of scores."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Patch

from spatialcv._common import Array, sample_positions
from spatialcv.diagnostics.autocorrelation import Autocorrelation
from spatialcv.geo.locations import Locations
from spatialcv.rows.samples import read_locations
from spatialcv.viz.style import BLUE, GREY, INK, ORANGE, Sheet, tidy
from spatialcv.viz.valuemap import ValueMap

_MOST_MAPPED = 100_000  # about as many as the figure has room for
_MOST_STEPS = 2_000  # more than the figure has pixels across


def distance_unit(locations: Locations, longest: float) -> tuple[float, str]:
    """What to multiply ground distances by for an axis, and its unit."""
    metres = locations.metres_per_ground_unit
    if metres is None:
        return 1, "units of the coordinates"
    return (metres / 1000, "km") if longest * metres > 5000 else (metres, "m")


def plot_variogram(estimate: Any) -> Sheet:
    sheet, table = Sheet(6.5, 4, repr(estimate)), estimate.empirical
    axes, longest = sheet.subplots(), table["upper"].max() if len(table) else 1
    scale, unit = distance_unit(estimate.locations, longest)
    sizes = 10 + 60 * table["n_pairs"] / table["n_pairs"].max()
    axes.scatter(
        table["mean_distance"] * scale, table["gamma"], sizes, BLUE, label="Bins, by their pairs"
    )
    distance = np.linspace(0, longest, 200)
    axes.plot(
        distance * scale,
        estimate.curve(distance),
        color=ORANGE,
        label=f"{estimate.model.title()} model",
    )
    if estimate.identified:
        axes.axvline(estimate.range * scale, color=INK, linestyle=":", label="Range")
    axes.set(xlim=0, ylim=0)
    axes.legend(frameon=False, fontsize=8, loc="lower right")
    tidy(axes, f"Distance ({unit})", "Semivariance")
    return sheet


def _draw_distribution(axes: Axes, values: Array, colour: str, label: str) -> None:
    if len(values := values[np.isfinite(values)]):
        axes.ecdf(
            np.sort(values)[sample_positions(len(values), _MOST_STEPS)], color=colour, label=label
        )
    axes.set_ylim(0, 1.02)


def plot_distances(report: Any) -> Sheet:
    w = report.describe(report.wasserstein)
    sheet = Sheet(6.5, 4, f"The folds are {report.verdict}: the mean gap, W, is {w}")
    axes = sheet.subplots()
    longest = max(report.prediction_to_sample.max(), report.test_to_training.max())
    scale, unit = 1.0, "standard deviations of the features"
    if report.locations is not None:
        scale, unit = distance_unit(report.locations, longest)
    _draw_distribution(
        axes, report.prediction_to_sample * scale, BLUE, "Prediction point to nearest sample"
    )
    _draw_distribution(
        axes, report.test_to_training * scale, ORANGE, "Test row to nearest training row"
    )
    axes.set_xlim(0)
    axes.legend(frameon=False, fontsize=8, loc="lower right")
    tidy(axes, f"Distance ({unit})", "Share within that distance")
    return sheet


def plot_applicability(result: Any) -> Sheet:
    mapped = result.places is not None
    sheet = Sheet(9.5 if mapped else 6.5, 4.6, repr(result))
    panels = sheet.subplots(1, 1 + mapped, squeeze=False, width_ratios=[1.3, 1][: 1 + mapped])[0]
    if mapped:
        colours = colormaps["viridis"].with_extremes(over=ORANGE, bad=GREY)
        scale = ScalarMappable(Normalize(0, result.threshold), colours)
        shown = result.places.even_sample(_MOST_MAPPED)
        values = np.minimum(result.dissimilarity[shown], 2 * result.threshold + 1)
        locations = read_locations(result.places.geometry(shown))
        ValueMap.of(locations).draw(panels[0], values, scale, "Dissimilarity, inside the area")
        entries = [Patch(color=ORANGE, label="Outside")] + [
            Patch(color=GREY, label="A feature is missing")
        ] * bool(np.isnan(values).any())
        panels[0].legend(
            handles=entries,
            loc="lower left",
            bbox_to_anchor=(0, 1.03),
            ncols=2,
            frameon=False,
            fontsize=8,
        )
    axes = panels[-1]
    _draw_distribution(axes, result.dissimilarity, BLUE, "New rows")
    _draw_distribution(axes, result.training_dissimilarity, INK, "Training rows, across folds")
    axes.axvline(result.threshold, color=ORANGE, linestyle=":", label="Threshold")
    axes.legend(frameon=False, fontsize=8, loc="lower right")
    tidy(axes, "Dissimilarity", "Share at or under it")
    return sheet


def plot_correlogram(result: Autocorrelation) -> Sheet:
    sheet, table = Sheet(6, 3.6, repr(result)), result.correlogram
    axes = sheet.subplots()
    scale, unit = distance_unit(result.locations, table["distance"].max())
    distance, chance = table["distance"] * scale, 1.96 / np.sqrt(table["n_pairs"])
    band = result.expected - chance, result.expected + chance
    axes.fill_between(distance, *band, color=GREY, alpha=0.25, linewidth=0, label="Range of chance")
    axes.plot(distance, table["moran"], "o-", color=BLUE, markersize=4, label="Pairs of locations")
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.set_xlim(0)
    axes.legend(frameon=False, fontsize=8)
    tidy(axes, f"Distance ({unit})", "Moran's I")
    return sheet
