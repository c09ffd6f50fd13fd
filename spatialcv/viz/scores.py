"""Figures of scores: comparisons, calibration and the selection of features."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spatialcv.metrics.calibration import Calibration
from spatialcv.viz.style import BLUE, GREY, INK, ORANGE, Sheet, tidy

if TYPE_CHECKING:
    from spatialcv.estimators.selection import ForwardSelection
    from spatialcv.evaluation.comparison import Comparison

_MOST_BARS = 30  # whose labels can still be read


def plot_comparison(comparison: "Comparison", metrics: list[str] | None = None) -> Sheet:
    results, names = comparison.results, metrics or comparison.metric_names[:3]
    sheet = Sheet(2.2 + 2.5 * len(names), 1.3 + 0.45 * len(results))
    panels = sheet.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, names, strict=True):
        for line, result in enumerate(results.values()):
            folds, (low, high, _) = result.scores[metric], result.intervals.loc[metric]
            marks = (
                axes.scatter(folds, np.full(len(folds), line), 14, BLUE, alpha=0.4, linewidths=0),
                axes.scatter(result.estimate[metric], line, 50, ORANGE, marker="D", zorder=3),
                axes.plot([low, high], [line, line], color=ORANGE, linewidth=1.2)[0],
                axes.scatter(result.baseline[metric], line, 110, INK, marker="|"),
            )
        tidy(axes, metric)
    labels = (", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in results)
    panels[0].set_yticks(range(len(results)), labels, parse_math=False)
    panels[0].set_ylim(len(results) - 0.5, -0.5)
    legend = ("One fold", "Estimate", "95% interval", "Baseline")
    sheet.legend(
        marks,
        legend,
        loc="outside lower center",
        ncols=4,
        columnspacing=0.8,
        frameon=False,
        fontsize=8,
    )
    return sheet


def plot_calibration(calibration: Calibration) -> Sheet:
    sheet, bins, points = Sheet(4.8, 4.4, repr(calibration)), calibration.table, calibration.points
    axes = sheet.subplots()
    if points is not None:
        style: Any = {"alpha": 0.35, "linewidths": 0, "rasterized": True, "label": "Test rows"}
        axes.scatter(points["predicted"], points["observed"], 8, GREY, **style)
    axes.plot(
        bins["predicted"], bins["observed"], "o-", color=BLUE, markersize=4, label="Bins' means"
    )
    shown = (bins if points is None else points)[["predicted", "observed"]].to_numpy()
    ends = [shown.min(), shown.max()]
    axes.plot(ends, ends, color=INK, linestyle=":", label="Ideal")
    axes.legend(frameon=False, fontsize=8, loc="lower right")
    tidy(axes, f"Predicted {calibration.subject}", f"Observed {calibration.subject}")
    return sheet


def plot_selection_path(search: "ForwardSelection") -> Sheet:
    names, first = [str(name) for name in search.selected_], search.min_features
    labels = [", ".join(names[:first]), *(f"+ {name}" for name in names[first:])]
    sheet = Sheet(6, 1.2 + 0.28 * len(labels), f"{len(names)} of {search.n_features_in_} features")
    axes = sheet.subplots()
    axes.plot(search.scores_, range(len(labels)), "o-", color=BLUE, markersize=4)
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    tidy(axes, f"Cross-validated {search.metric_}")
    return sheet


def plot_importance(importance: pd.DataFrame) -> Sheet:
    shown = importance.head(_MOST_BARS)
    title = f"The first {len(shown)} of {len(importance):,} features" * (
        len(shown) < len(importance)
    )
    sheet, lines = Sheet(6, 1.1 + 0.26 * len(shown), title), range(len(shown))
    axes = sheet.subplots()
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(lines, shown["low"], shown["high"], BLUE, linewidth=1.2)
    axes.plot(shown["importance"], lines, "o", color=BLUE, markersize=5)
    axes.set_yticks(lines, map(str, shown.index), parse_math=False)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    metric = importance.attrs.get("metric", "the score")
    tidy(axes, f"Worsening of {metric}, with 95% interval")
    return sheet


def plot_selection_frequency(frequency: pd.Series) -> Sheet:
    shown = frequency.head(_MOST_BARS)
    sheet = Sheet(6, 0.9 + 0.24 * len(shown))
    axes = sheet.subplots()
    axes.barh(range(len(shown)), 100 * shown, color=BLUE)
    axes.set_yticks(range(len(shown)), map(str, shown.index), parse_math=False)
    axes.set(xlim=(0, 100), ylim=(len(shown) - 0.5, -0.5))
    tidy(axes, "Folds that chose it (%)")
    return sheet
