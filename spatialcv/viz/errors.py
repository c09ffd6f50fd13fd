"""Figures of the model of the error."""

from dataclasses import replace

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from spatialcv._common import first_rows, joint_codes, means_by
from spatialcv.evaluation.result import Evaluation
from spatialcv.mapping.profile import ErrorProfile
from spatialcv.mapping.writing import predicted_windows
from spatialcv.rows.samples import read_locations
from spatialcv.sources.rasters import is_raster
from spatialcv.viz.charts import distance_unit, draw_values, map_sheet
from spatialcv.viz.style import BLUE, GREY, ORANGE, Sheet, tidy

_MAPPED_CELLS = 60_000  # a coarse map is enough for a page, and quick to predict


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


def plot_expected_error(result: Evaluation) -> Sheet:
    """Over the prediction area if it holds the features, or else at the tested locations."""
    predictor, fit, area = result.predictor, result.area_fit, result.evidence.prediction_area
    if fit is None or fit.seen is None or fit.locations is None:
        errors, rows = predictor.errors, predictor.table.row
        at = result.task.samples.need("coordinates")
        site = joint_codes(at.x[rows], at.y[rows])
        sizes = means_by(site, errors.sizes(errors.predicted, errors.signs))
        locations, tiled = at.take(rows[first_rows(site)]), False
    elif is_raster(area) and not predictor.inputs.needs_times:
        source = predictor.inputs.from_bands(area)
        source = replace(source, stack=source.stack.coarsened(_MAPPED_CELLS))
        band, grid = predictor.column_names().index("expected_error"), source.stack.grid
        image = np.empty((grid.height, grid.width))
        for window, bands in predicted_windows(predictor, source, 0.5, None):
            image[window.top : window.bottom, window.left : window.right] = bands[band]
        cells = np.flatnonzero(~np.isnan(image))
        cells = cells[grid.ground_areas(cells) > 0]
        centres = np.column_stack(grid.centres(cells, grid.crs))
        locations, sizes, tiled = read_locations(centres, grid.crs), image.ravel()[cells], True
    else:
        locations, sizes, tiled = fit.locations, fit.seen["expected_error"].to_numpy(), True
    label = f"Expected error of {result.target}"
    label = label if result.task.classes is None else "Chance of the wrong class"
    sheet = map_sheet(locations)
    scale = ScalarMappable(Normalize(*np.quantile(sizes, [0.01, 0.99])), "magma_r")
    draw_values(sheet.subplots(), locations, sizes, scale, label, tiled)
    return sheet
