"""Figures of the model of the error."""

from typing import Any

import geopandas
import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import Patch

from spatialcv._common import Array, first_rows, joint_codes, means_by
from spatialcv.folds.colours import N_DISTINCT, fold_colours
from spatialcv.mapping.profile import ErrorProfile
from spatialcv.rows.samples import read_locations
from spatialcv.viz.charts import distance_unit
from spatialcv.viz.style import BLUE, GREY, INK, NARROW, ORANGE, Sheet, tidy
from spatialcv.viz.valuemap import HATCH, ValueMap


def plot_error_profile(profile: ErrorProfile, only: list[str] | None = None) -> Sheet:
    table = profile.table if only is None else profile.table[profile.table["against"].isin(only)]
    groups = table.groupby("against", sort=False)
    sheet = Sheet(1.4 + 2.8 * len(groups), 3.2)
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


def plot_errors_over_time(errors: pd.DataFrame) -> Sheet:
    sheet, periods = Sheet(NARROW, 3), errors.index
    axes = sheet.subplots()
    when = periods.to_timestamp() if isinstance(periods, pd.PeriodIndex) else periods
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.plot(when, errors["rmse"], "o-", color=BLUE, markersize=3, label="Root mean square error")
    axes.plot(when, errors["bias"], "s--", color=ORANGE, markersize=3, label="Bias")
    if isinstance(periods, pd.PeriodIndex):
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(maxticks=7))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    sheet.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    tidy(axes, f"From {periods[0]} to {periods[-1]}", "Error")
    return sheet


def plot_area(area: geopandas.GeoDataFrame, subject: str, event: Any) -> list[Sheet]:
    """The map itself and its expected error, hatched outside the area of applicability."""
    area = area.dropna(subset="expected_error")
    locations = read_locations(area)
    # A cube's cell is drawn once, with its mean over the steps that were sampled there.
    site = joint_codes(locations.x, locations.y)
    value_map = ValueMap.of(locations.take(first_rows(site)))
    outside = means_by(site, area["inside"].to_numpy(float)) < 0.5

    def sheet_of(values: Array, scale: ScalarMappable, label: str, keys: list[Patch]) -> Sheet:
        sheet = Sheet(NARROW, float(np.clip(2.9 * value_map.shape, 1.6, 4.4)) + 1.1)
        value_map.draw(sheet.subplots(), values, scale, label, outside)
        if outside.any():
            label = "Outside the area of applicability"
            keys = [*keys, Patch(facecolor="white", edgecolor=INK, hatch=HATCH, label=label)]
        if keys:
            columns = 1 + (len(keys) > 2)
            sheet.legend(
                handles=keys, loc="outside lower center", ncols=columns, frameon=False, fontsize=8
            )
        return sheet

    def of_numbers(column: str, colours: str, label: str) -> Sheet:
        values = means_by(site, area[column].to_numpy(float))
        scale = ScalarMappable(Normalize(*np.quantile(values, [0.005, 0.995])), colours)
        return sheet_of(values, scale, label, [])

    if "low" in area:
        error = of_numbers("expected_error", "magma_r", "Expected error")
        return [of_numbers("predicted", "viridis", f"Predicted {subject}"), error]
    error = of_numbers("expected_error", "magma_r", "Chance of the wrong class")
    if (column := f"probability_{event}") in area:
        return [of_numbers(column, "viridis", f"Probability of {event}"), error]
    codes, classes = pd.factorize(area["predicted"].iloc[first_rows(site)], sort=True)
    colours = fold_colours(len(classes))
    scale = ScalarMappable(Normalize(-0.5, len(classes) - 0.5), ListedColormap(colours))
    keys = [
        Patch(color=c, label=str(name).replace("$", r"\$"))
        for c, name in zip(colours, classes, strict=True)
    ]
    return [sheet_of(codes, scale, "", keys[:N_DISTINCT]), error]
