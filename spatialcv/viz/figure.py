"""The static figure of a set of folds."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import numpy as np
import shapely
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from spatialcv._progress import shows_progress
from spatialcv.folds.colours import fold_colours
from spatialcv.folds.result import Folds
from spatialcv.viz import canvas
from spatialcv.viz.diagram import Diagram, evenly_spaced
from spatialcv.viz.scene import Scene
from spatialcv.viz.style import (
    INK,
    MOST_IN_LEGEND,
    ORANGE,
    ROLE_COLOURS,
    ROLE_LABELS,
    ZONE_COLOUR,
    ZONE_EDGE,
    Sheet,
    tidy,
)

_MOST_PANELS = 11  # with the overview, they fill three lines of four
_WIDTH, _TITLE_WIDTH = 9.0, 3.0  # inches
_MARKERS = ("o", "^", "x")


def is_spatial(folds: Folds) -> bool:
    """Whether the folds are best seen on a map, and not along time or groups."""
    plan = folds.plan
    by_label = plan.units is not None and plan.units.noun in ("group", "row")
    if not plan.crossed and (plan.periods or (by_label and plan.buffer is None)):
        return False
    return folds.samples.located().coordinates is not None


@shows_progress("Drawing")
def plot_folds(folds: Folds, chosen: Iterable[int] | None, outline: Any, rows: bool) -> Sheet:
    numbers = None if chosen is None else [range(len(folds))[fold] for fold in chosen]
    if not is_spatial(folds):
        if outline is not None:
            raise ValueError(f"outline is for maps, and {folds.method} is drawn as a diagram.")
        diagram = Diagram.of(folds, numbers, dates=rows)
        sheet = Sheet(_WIDTH, _diagram_height(diagram) + 0.7, folds.description)
        _draw_diagram(sheet.subplots(), diagram)
        _legend(sheet, _bar_handles(diagram))
        return sheet
    return plot_maps(folds, numbers, outline, rows)


def plot_maps(folds: Folds, numbers: list[int] | None, outline: Any, rows: bool) -> Sheet:
    in_space, plan = folds.spatial_axis, folds.plan
    if numbers is None:
        first_repeat = plan.units.n_folds if plan.units else len(in_space)
        most = 5 if plan.one_by_one else _MOST_PANELS
        numbers = evenly_spaced(first_repeat, most)
    elif plan.crossed:
        numbers = sorted(set(plan.along_axes(np.array(numbers))[0].tolist()))
    scene = Scene.of(in_space, numbers, outline, rows)
    diagram = Diagram.of(folds, dates=rows) if in_space is not folds else None

    remarks = scene.remarks.copy()
    if len(numbers) < len(in_space):
        remarks.append(f"{len(numbers)} of {len(in_space):,} folds are shown.")
    if diagram:
        remarks.append("Maps count the rows of all dates.")
    title = "\n".join(filter(None, [folds.description, " ".join(remarks)]))
    n_lines, n_columns, width, height = _grid(scene, len(numbers) + 1)
    heights = [height, _diagram_height(diagram)] if diagram else [height]
    sheet = Sheet(width, sum(heights) + 0.9 + 0.5 * bool(diagram), title)
    outer = sheet.add_gridspec(len(heights), 1, height_ratios=heights)
    grid = outer[0].subgridspec(n_lines, n_columns)

    word = "Fold in space" if diagram else "Fold"
    handles = _draw_overview(
        sheet.add_subplot(grid[0]), scene, word, len(in_space) > scene.n_colours
    )
    for place, fold in enumerate(numbers, 1):
        train, test = map(np.count_nonzero, in_space.masks(fold))
        counts = f"{test:,} test\n{train:,} training, {folds.samples.n - train - test:,} excluded"
        _draw_fold(sheet.add_subplot(grid[place]), scene, fold, f"{word} {fold}: {counts}")
    if diagram:
        _draw_diagram(sheet.add_subplot(outer[1]), diagram)
    bars = _bar_handles(diagram) if diagram and not rows else []
    _legend(sheet, handles[:6], handles[6:], bars + _role_handles(scene))
    return sheet


def _grid(scene: Scene, n_panels: int) -> tuple[int, int, float, float]:
    """The lines and columns of panels, and their width and height together in inches."""
    shape = canvas.height_over_width(scene.view, scene.bounds)
    n_columns = 2 if shape < 0.55 or n_panels <= 4 else 3 if n_panels <= 9 else 4
    n_columns = 3 if n_panels == 3 and shape >= 0.55 else n_columns
    n_lines = -(-n_panels // n_columns)
    panel = min(_WIDTH / n_columns, 4 / shape)
    width = max(n_columns * max(panel, _TITLE_WIDTH), 7.5)
    return n_lines, n_columns, width, n_lines * (0.93 * panel * shape + 0.5) + 0.3


def _base_map(axes: Axes, scene: Scene, title: str) -> None:
    canvas.set_up_map(axes, scene.view, scene.bounds, title)
    canvas.draw_shapes(
        axes, scene.outline, facecolors="none", edgecolors=INK, linewidths=0.5, zorder=6
    )


def _draw_overview(axes: Axes, scene: Scene, word: str, repeated: bool) -> list[Artist]:
    _base_map(axes, scene, "All folds" + "\nof the first repeat" * repeated)
    canvas.add_orientation(axes, scene.view, scene.bounds, scene.locations)
    blocks, crowd = scene.blocks_of(None), len(scene.rows)
    if blocks.empty and scene.n_colours > MOST_IN_LEGEND:
        axes.set_title("All rows", fontsize=8.5)
        canvas.draw_rows(axes, scene.row_shapes, "#777777", crowd)
        return []
    colours = fold_colours(scene.n_colours)
    palette, areas = to_rgba_array([*colours, "#DDDDDD"]), blocks["geometry"].to_numpy()
    faces = palette[blocks["fold"].to_numpy(int)]
    canvas.draw_shapes(
        axes,
        areas,
        facecolors=faces,
        alpha=0.4 if crowd else 0.8,
        edgecolors="white",
        linewidths=0.5,
    )
    canvas.draw_rows(axes, scene.row_shapes, palette[scene.row_fold.clip(max=len(colours))], crowd)
    if (shapely.get_dimensions(scene.row_shapes) == 2).any():  # they cover the blocks
        canvas.draw_shapes(axes, areas, facecolors="none", edgecolors=INK, linewidths=0.4, zorder=4)
    if scene.n_colours > MOST_IN_LEGEND:
        return []
    return [Patch(color=colour, label=f"{word} {fold}") for fold, colour in enumerate(colours)]


def _draw_fold(axes: Axes, scene: Scene, fold: int, title: str) -> None:
    _base_map(axes, scene, title)
    if fold in scene.zones:
        canvas.draw_shapes(
            axes, np.array([scene.zones[fold]]), facecolors=ZONE_COLOUR, linewidths=0
        )
    blocks = scene.blocks_of(fold)
    areas, tested = blocks["geometry"].to_numpy(), (blocks["fold"] == fold).to_numpy()
    canvas.draw_shapes(axes, areas, facecolors="none", edgecolors="#CCCCCC", linewidths=0.4)
    canvas.draw_shapes(
        axes, areas[tested], facecolors=(ORANGE, 0.15), edgecolors=ORANGE, linewidths=0.6
    )
    if (shapely.get_dimensions(scene.row_shapes) == 2).any():  # they cover the fills above
        edges: Any = {"facecolors": "none", "zorder": 5.5}
        canvas.draw_shapes(axes, areas[tested], edgecolors=INK, linewidths=0.7, **edges)
        zone = np.array([scene.zones[fold]] if fold in scene.zones else [])
        canvas.draw_shapes(axes, zone, edgecolors=ZONE_COLOUR, linewidths=1.8, **edges)
        canvas.draw_shapes(axes, zone, edgecolors=ZONE_EDGE, linewidths=0.8, **edges)
    crowd = len(scene.rows)
    for role, zorder in enumerate((3, 5, 4)):
        shapes = scene.row_shapes[scene.roles[fold] == role]
        crosses = role == 2 and crowd <= 2000
        canvas.draw_rows(
            axes,
            shapes,
            ROLE_COLOURS[role],
            crowd,
            zorder=zorder,
            linewidths=0.9 * crosses,
            marker=_MARKERS[role] if crowd <= 2000 else "o",
            scale=max(crowd / 60, 2.5) if len(shapes) == 1 and role == 1 else (1, 1.4, 0.8)[role],
        )


def _bar_handles(diagram: Diagram) -> list[Artist]:
    present = sorted(diagram.pieces["role"].unique())
    return [Patch(color=ROLE_COLOURS[role], label=ROLE_LABELS[role]) for role in present]


def _role_handles(scene: Scene) -> list[Artist]:
    are_points = not shapely.get_dimensions(scene.row_shapes).any() and len(scene.rows) <= 2000
    handles: list[Artist] = [
        Line2D([], [], color=colour, label=label, marker=marker, linestyle="")
        if are_points
        else Patch(color=colour, label=label)
        for colour, label, marker in zip(ROLE_COLOURS, ROLE_LABELS, _MARKERS, strict=True)
        if len(scene.rows)
    ]
    block = Patch(facecolor=(ORANGE, 0.15), edgecolor=ORANGE, label="Test block")
    zone = Patch(color=ZONE_COLOUR, label="Buffer")
    if (shapely.get_dimensions(scene.row_shapes) == 2).any():
        block.set(facecolor="none", edgecolor=INK)
        zone.set(facecolor="none", edgecolor=ZONE_EDGE)
    return handles + [block] * (not scene.blocks.empty) + [zone] * bool(scene.zones)


def _legend(sheet: Sheet, *lines: list[Any]) -> None:
    """One line of entries for each list that has any."""
    blank = Patch(visible=False, label=" ")
    columns = list(zip_longest(*filter(None, lines), fillvalue=blank))
    handles = [handle for column in columns for handle in column]
    sheet.legend(
        handles=handles,
        loc="outside lower center",
        ncols=len(columns),
        frameon=False,
        fontsize=8,
        handlelength=1.3,
        columnspacing=1.4,
    )


def _diagram_height(diagram: Diagram) -> float:
    return 0.7 + min(0.3 * len(diagram.chosen), 5)


def _draw_diagram(axes: Axes, diagram: Diagram) -> None:
    pieces = diagram.pieces
    left, right = pieces["left"].to_numpy(), pieces["right"].to_numpy()
    if left.dtype.kind == "M":
        left, right = dates.date2num(left), dates.date2num(right)
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    top, bottom = pieces["top"], pieces["bottom"]
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]]).transpose(
        2, 0, 1
    )
    colours = np.array(ROLE_COLOURS)[pieces["role"]]
    axes.add_collection(
        PolyCollection(list(corners), facecolors=colours, linewidths=0, antialiased=False)
    )
    lines = len(diagram.chosen)
    axes.vlines(diagram.dividers, -0.5, lines - 0.5, colors="white", linewidths=0.5)
    axes.set(xlim=(left.min(), right.max()), ylim=(lines - 0.5, -0.5))
    axes.set_yticks(range(lines), map(str, diagram.chosen))
    tidy(axes, diagram.x_label, diagram.y_label)
