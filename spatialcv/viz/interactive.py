"""The interactive map: one page with Bokeh inlined, so that it needs no network."""

from importlib import resources
from typing import Any

import pandas as pd
from bokeh import models
from bokeh.embed import json_item
from bokeh.layouts import column, row
from bokeh.resources import Resources

from spatialcv._progress import shows_progress
from spatialcv.folds.result import Folds
from spatialcv.folds.tables import fold_table
from spatialcv.viz import glyphs
from spatialcv.viz.diagram import Diagram, spread_evenly
from spatialcv.viz.figure import is_spatial
from spatialcv.viz.page import Page
from spatialcv.viz.scene import MOST_POINTS, Scene
from spatialcv.viz.webmap import ROLE_ENTRIES, TILES, map_column, script_arguments

_MOST_CHOICES = 300
_MOST_ROLES = 2_000_000  # folds to choose from, times rows drawn
_MOST_COSTLY_CHOICES = 24  # when each needs a buffer around very many rows


@shows_progress("Drawing")
def explore(
    folds: Folds, outline: Any, rows: bool, basemap: bool, extra: pd.DataFrame | None = None
) -> Page:
    """``extra`` holds columns to show when the pointer is over a row."""
    summary = fold_table(folds.plan, folds.samples, distances=False, dates=rows)
    crossed = folds.plan.crossed
    axes = {name: summary.get(name, summary["fold"]) for name in ("space_fold", "time_fold")}
    offered = summary.assign(**axes).iloc[spread_evenly(len(folds), _most_choices(folds))]
    remarks, plots, arguments = [], [], script_arguments()
    if len(offered) < len(folds):
        remarks.append(f"The picker offers {len(offered)} of the {len(folds):,} folds.")
    if crossed:
        remarks.append("The map shows the split in space, and the timeline the split in time.")

    scene = diagram = None
    if _has_map(folds, rows):
        in_space = offered["space_fold"].unique().tolist()
        scene = Scene.of(folds.spatial_axis, in_space, outline, rows, basemap)
        remarks += scene.remarks
        plots += map_column(
            scene, basemap, extra, arguments, "Fold in space" if crossed else "Fold"
        )
    elif outline is not None or basemap or extra is not None:
        raise ValueError("outline, basemap and columns are for maps, and these folds have none.")
    if crossed or not is_spatial(folds):
        diagram = Diagram.of(folds, dates=rows)
        plot, box = glyphs.diagram_plot(diagram)
        plots += [glyphs.legend(ROLE_ENTRIES), plot]
        arguments["highlights"] = [box]

    overall = f"{folds.samples.n:,} rows. Pick a fold to see its test, training and excluded rows."
    choices = {"all": {"caption": overall, "repeat": 0, "in_space": -1, "bar": None}}
    for fold in offered.itertuples():
        choices[str(fold.fold)] = _choice(fold, scene, diagram, arguments["point_size"])
    layout = column(_picker(choices, arguments), *plots, sizing_mode="stretch_width")
    return Page.render(
        "map.html",
        title=folds.description,
        remarks=remarks,
        summary=summary,
        item=json_item(layout),
        tiles=TILES if basemap else "",
        bokeh=Resources("inline", components=["bokeh", "bokeh-widgets"], log_level="warn").render(),
    )


def _most_choices(folds: Folds) -> int:
    if folds.samples.n > MOST_POINTS and folds.plan.exclusions:
        return _MOST_COSTLY_CHOICES
    return min(_MOST_CHOICES, _MOST_ROLES // min(folds.samples.n, MOST_POINTS))


def _has_map(folds: Folds, rows: bool) -> bool:
    if folds.plan.tests.periods:  # over time, one place has every role at once
        return False
    return is_spatial(folds) or (rows and folds.samples.located().coordinates is not None)


def _choice(fold: Any, scene: Scene | None, diagram: Diagram | None, size: float) -> dict[str, Any]:
    """What pick_fold.js needs in order to show one line of the summary."""
    counts = f"{fold.n_test:,} test, {fold.n_train:,} training, {fold.n_excluded:,} excluded"
    bars = diagram.chosen if diagram else []
    return {
        "caption": f"Fold {fold.fold}: {counts}",
        "in_space": fold.space_fold,
        "repeat": fold.space_fold // scene.n_colours if scene else 0,
        "line": list(scene.roles).index(fold.space_fold) if scene else 0,
        "bar": bars.index(fold.time_fold) if fold.time_fold in bars else None,
        "test_size": 13 if fold.n_test == 1 else size + 1,
    }


def _picker(choices: dict[str, Any], arguments: dict[str, Any]) -> Any:
    options = [(key, "All folds" if key == "all" else f"Fold {key}") for key in choices]
    picker = models.Select(value="all", options=options, name="picker")
    caption = models.Div(text=choices["all"]["caption"], name="caption", align="center")
    code = resources.files("spatialcv.viz").joinpath("templates/pick_fold.js").read_text("utf-8")
    arguments = arguments | {"caption": caption, "choices": choices}
    picker.js_on_change("value", models.CustomJS(args=arguments, code=code, module=False))
    return row(picker, caption)
