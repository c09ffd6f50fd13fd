"""Figures of the model of the error."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from spatialcv._common import first_rows, joint_codes, means_by
from spatialcv.mapping.profile import ErrorProfile
from spatialcv.rows.samples import read_locations
from spatialcv.viz.charts import distance_unit, draw_values, map_sheet
from spatialcv.viz.style import BLUE, GREY, ORANGE, Sheet, tidy


def plot_error_profile(profile: ErrorProfile) -> Sheet:
    groups = profile.table.groupby("against", sort=False)
    sheet = Sheet(1 + 2.8 * len(groups), 3.4)
    panels = sheet.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    error = "Share of wrong classes" if profile.classifier else "Root mean square error"
    for axes, (against, bins) in zip(panels, groups, strict=True):
        scale, label = 1.0, "Dissimilarity from training"
        if against == "predicted":
            label = "Predicted probability" if profile.classifier else "Predicted value"
        elif against == "distance" and profile.locations is not None:
            scale, unit = distance_unit(profile.locations, bins["high"].max())
            label = f"Distance to training ({unit})"
        x = bins["mean"] * scale
        if "area_share" in bins:
            if (beyond := 1 - bins["area_share"].sum()) >= 0.05:
                axes.set_title(f"{beyond:.0%} of the area is beyond these", fontsize=8.5)
            sizes = 900 * bins["area_share"]
            axes.scatter(
                x, bins["error"], sizes, GREY, alpha=0.35, linewidths=0, label="Share of the area"
            )
        axes.plot(x, bins["error"], "o", color=BLUE, markersize=4, label="Out of fold")
        axes.plot(x, bins["expected_error"], color=ORANGE, label="Expected")
        axes.margins(0.1)
        tidy(axes, label, error if axes is panels[0] else "")
    panels[0].set_ylim(0, 1.2 * profile.table[["error", "expected_error"]].max(axis=None) or 1)
    legend = panels[0].get_legend_handles_labels()
    sheet.legend(*legend, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return sheet


def plot_expected_error(profile: ErrorProfile, target: str) -> Sheet | None:
    """Over the prediction area if it holds the features, or else at the tested locations."""
    places = profile.tested if profile.area is None else profile.area
    if places is None:
        return None
    places = places.dropna(subset="expected_error")
    if places.empty:
        return None
    # A cube's cell is drawn once, with its mean over the steps.
    locations = read_locations(places)
    site = joint_codes(locations.x, locations.y)
    locations = locations.take(first_rows(site))
    sizes = means_by(site, places["expected_error"].to_numpy())
    label = "Chance of the wrong class" if profile.classifier else f"Expected error of {target}"
    sheet = map_sheet(locations)
    scale = ScalarMappable(Normalize(*np.quantile(sizes, [0.01, 0.99])), "magma_r")
    draw_values(sheet.subplots(), locations, sizes, scale, label, profile.area is not None)
    return sheet
