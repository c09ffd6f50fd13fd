"""The map on the interactive page: its layers, and the handles that the fold picker moves."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from bokeh import models
from bokeh.plotting import figure
from bokeh.transform import linear_cmap

from spatialcv.folds.colours import fold_colours
from spatialcv.viz import glyphs
from spatialcv.viz.scene import Scene
from spatialcv.viz.style import (
    INK,
    MOST_IN_LEGEND,
    ROLE_COLOURS,
    ROLE_LABELS,
    ZONE_COLOUR,
)

TILES = "https://tile.openstreetmap.org"
# A shade is a position in the palette: the three roles, then blank, plain, and the folds.
_TEST, _BLANK, _PLAIN, _FIRST_FOLD = 1, 3, 4, 5
ROLE_ENTRIES = list(zip(ROLE_LABELS, ROLE_COLOURS, strict=True))


def script_arguments() -> dict[str, Any]:
    """What pick_fold.js works on. ``map_column`` fills in the parts that its map has."""
    names = ("row_sources", "block_sources", "repeat_filters", "zone_filters", "highlights")
    empty: dict[str, Any] = {name: [] for name in (*names, "overview_legend", "role_legend")}
    return empty | {"TEST": _TEST, "BLANK": _BLANK, "point_size": 0}


def map_column(
    scene: Scene, basemap: bool, extra: pd.DataFrame | None, arguments: dict[str, Any], word: str
) -> Any:
    axis_type = "mercator" if basemap else "linear"
    plot: Any = figure(
        height=620,
        sizing_mode="stretch_width",
        name="map",
        match_aspect=True,
        aspect_scale=1 / scene.view.aspect(scene.bounds),
        x_axis_type=axis_type,
        y_axis_type=axis_type,
        tools=["pan", models.WheelZoomTool(zoom_on_axis=False), "reset", "save"],
    )
    plot.toolbar.active_scroll = plot.select_one(models.WheelZoomTool)
    plot.grid.visible, plot.toolbar.logo = False, None
    # Only this unseen frame sets the ranges, so that they hold still from fold to fold.
    frame = plot.scatter(scene.bounds[::2], scene.bounds[1::2], alpha=0)
    for extent in (plot.x_range, plot.y_range):
        extent.update(renderers=[frame], range_padding=0)
    if basemap:
        credit = "© OpenStreetMap contributors"
        plot.add_tile(models.WMTSTileSource(url=TILES + "/{Z}/{X}/{Y}.png", attribution=credit))
    elif scene.view.west is not None:
        plot.xaxis.formatter = models.CustomJSTickFormatter(
            code="return +((tick + 540) % 360 - 180).toFixed(6) + '°'"
        )
        plot.yaxis.formatter = models.PrintfTickFormatter(format="%s°")
    else:
        plot.axis.formatter = models.BasicTickFormatter(use_scientific=False)

    by_fold = not scene.blocks.empty or scene.n_colours <= MOST_IN_LEGEND
    colours = fold_colours(scene.n_colours) if by_fold else []
    palette = [*ROLE_COLOURS, "#FFFFFF00", "#777777", *colours]
    shade = linear_cmap("shade", palette, -0.5, len(palette) - 0.5)
    _add_zones(plot, scene, arguments)
    _add_blocks(plot, scene, shade, arguments)
    _add_rows(plot, scene, shade, len(colours), extra, arguments)
    if len(scene.outline):
        plot.multi_line(
            "xs", "ys", source=glyphs.line_source(scene.outline), line_color=INK, name="outline"
        )

    if colours and len(colours) <= MOST_IN_LEGEND:
        entries = [(f"{word} {fold}", colour) for fold, colour in enumerate(colours)]
        arguments["overview_legend"] = [glyphs.legend(entries)]
    entries = ROLE_ENTRIES + [("Buffer", ZONE_COLOUR)] * bool(scene.zones)
    arguments["role_legend"] = [
        glyphs.legend(entries if len(scene.rows) else ROLE_ENTRIES[1:2], False)
    ]
    return [*arguments["overview_legend"], *arguments["role_legend"], plot]


def _only(column_name: str, value: str, filters: list[Any]) -> Any:
    filters.append(models.GroupFilter(column_name=column_name, group=value))
    return models.CDSView(filter=filters[-1])


def _add_zones(plot: Any, scene: Scene, arguments: dict[str, Any]) -> None:
    if scene.zones:
        # The empty first zone is what "all folds" shows.
        shapes = np.array([shapely.Polygon(), *scene.zones.values()])
        source = glyphs.area_source(shapes, fold=[str(fold) for fold in (-1, *scene.zones)])
        view = _only("fold", "-1", arguments["zone_filters"])
        plot.multi_polygons(
            "xs", "ys", source=source, view=view, color=ZONE_COLOUR, alpha=0.8, name="buffers"
        )


def _add_blocks(plot: Any, scene: Scene, shade: Any, arguments: dict[str, Any]) -> None:
    blocks = scene.blocks
    if blocks.empty:
        return
    overview = _FIRST_FOLD + blocks["fold"].to_numpy() % scene.n_colours
    source = glyphs.area_source(
        blocks["geometry"].to_numpy(),
        overview=overview,
        shade=overview,
        repeat=blocks["repeat"].astype(str).tolist(),
        **{name: blocks[name].to_numpy() for name in ("block", "fold", "n_rows")},
    )
    drawn = plot.multi_polygons(
        "xs",
        "ys",
        source=source,
        view=_only("repeat", "0", arguments["repeat_filters"]),
        fill_color=shade,
        fill_alpha=0.3 if len(scene.rows) else 0.7,
        line_color="#BBBBBB",
        name="blocks",
    )
    tips = [("Block", "@block"), ("Fold", "@fold"), ("Rows", "@n_rows{0,0}")]
    plot.add_tools(models.HoverTool(renderers=[drawn], tooltips=tips, visible=False))
    arguments["block_sources"] = [source]


def _add_rows(
    plot: Any,
    scene: Scene,
    shade: Any,
    n_colours: int,
    extra: pd.DataFrame | None,
    arguments: dict[str, Any],
) -> None:
    count = len(scene.rows)
    size = arguments["point_size"] = float(np.clip(150 / np.sqrt(count or 1), 2, 8))
    coloured = (scene.row_fold >= 0) & (scene.row_fold < n_colours)
    overview = np.where(coloured, _FIRST_FOLD + scene.row_fold, _PLAIN).astype(np.int32)
    columns = {"slot": np.arange(count, dtype=np.int32), "row": scene.rows.astype(np.int32)}
    columns |= {"overview": overview, "shade": overview, "size": np.full(count, size, np.float32)}
    tips = [("Row", "@row")]
    for place, (name, values) in enumerate(() if extra is None else extra.iloc[scene.rows].items()):
        columns[f"column{place}"] = np.array([str(value) for value in values], dtype=object)
        tips.append((str(name), f"@column{place}"))

    dimension, drawn = shapely.get_dimensions(scene.row_shapes), []
    for kind in np.unique(dimension):
        shapes = scene.row_shapes[dimension == kind]
        values = {name: entries[dimension == kind] for name, entries in columns.items()}
        if kind == 0:
            source = glyphs.point_source(shapes, **values)
            drawn.append(
                plot.scatter(
                    "x", "y", size="size", fill_color=shade, line_color=None, source=source
                )
            )
        elif kind == 1:
            source = glyphs.line_source(shapes, **values)
            drawn.append(plot.multi_line("xs", "ys", line_color=shade, line_width=2, source=source))
        else:
            source = glyphs.area_source(shapes, **values)
            drawn.append(
                plot.multi_polygons(
                    "xs", "ys", fill_color=shade, line_color="white", line_width=0.5, source=source
                )
            )
        drawn[-1].name = "rows"
        arguments["row_sources"].append(source)
    if drawn and (len(tips) > 1 or scene.blocks.empty):
        plot.add_tools(
            models.HoverTool(renderers=drawn, tooltips=tips, visible=False, attachment="above")
        )
    roles = np.concatenate(list(scene.roles.values()))
    arguments |= {"roles": models.ColumnDataSource({"role": roles}), "n_drawn": count}
