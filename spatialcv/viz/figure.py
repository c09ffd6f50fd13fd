"""The static figure of a set of folds."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from spatialcv._common import chunks
from spatialcv._progress import shows_progress
from spatialcv.folds.colours import N_DISTINCT, fold_colours
from spatialcv.folds.result import Folds
from spatialcv.geo.surfaces import Bounds
from spatialcv.viz import canvas
from spatialcv.viz.diagram import Diagram, evenly_spaced
from spatialcv.viz.layout import Layout
from spatialcv.viz.scene import Scene
from spatialcv.viz.style import (
    AREA_COLOUR,
    AREA_EDGE,
    BLOCK_OPACITY,
    GREY,
    INK,
    ORANGE,
    ROLE_COLOURS,
    ROLE_LABELS,
    ZONE_COLOUR,
    ZONE_EDGE,
    Sheet,
    tidy,
)

_MOST_PANELS, _PANELS_OF_MANY = 12, 6  # each fold has one up to the first; beyond it, a few do
_WIDTH = 10.0  # inches
_SMALLEST_NUMBER, _LARGEST_NUMBER = 5.5, 10  # in points
_SPECK = 1  # point; smaller blocks cannot be seen, so the rows show their folds
_AREA: dict[str, Any] = {"facecolor": AREA_COLOUR, "edgecolor": AREA_EDGE, "linestyle": "--"}
_MARKERS = ("o", "^", "x")


def is_spatial(folds: Folds) -> bool:
    """Whether the folds are best seen on a map, and not along time or groups."""
    plan = folds.plan
    by_label = plan.units is not None and plan.units.noun in ("group", "row")
    if not plan.crossed and (plan.periods or (by_label and plan.buffer is None)):
        return False
    return folds.samples.located().coordinates is not None


@shows_progress("Drawing")
def plot_folds(
    folds: Folds, chosen: Iterable[int] | None, outline: Any, rows: bool, width: float = _WIDTH
) -> Sheet:
    numbers = None if chosen is None else [range(len(folds))[fold] for fold in chosen]
    if not is_spatial(folds):
        if outline is not None and outline is not False:
            raise ValueError(f"outline is for maps, and {folds.method} is drawn as a diagram.")
        diagram = Diagram.of(folds, numbers or None, dates=rows)
        sheet = Sheet(width, _diagram_height(diagram) + 0.7, folds.description)
        _draw_diagram(sheet.subplots(), diagram)
        _legend(sheet, _bar_handles(diagram))
        return sheet
    return _plot_maps(folds, numbers, outline, rows, width if numbers != [] else min(width, 6.5))


def _plot_maps(
    folds: Folds, numbers: list[int] | None, outline: Any, rows: bool, width: float
) -> Sheet:
    in_space, plan = folds.spatial_axis, folds.plan
    if numbers is None:
        first_repeat = plan.units.n_folds if plan.units else len(in_space)
        most = _MOST_PANELS if first_repeat <= _MOST_PANELS else _PANELS_OF_MANY
        numbers = evenly_spaced(first_repeat, most)
    elif plan.crossed:
        numbers = sorted(set(plan.along_axes(np.array(numbers, int))[0].tolist()))
    scene = Scene.of(in_space, numbers, outline, rows)
    diagram = Diagram.of(folds, dates=rows) if in_space is not folds else None

    remarks = scene.remarks.copy()
    if 0 < len(numbers) < len(in_space):
        remarks.append(f"{len(numbers)} of {len(in_space):,} folds have a map of their own.")
    if diagram and numbers:
        remarks.append("Maps count the rows of all dates.")
    title = "\n".join(filter(None, [folds.description, " ".join(remarks)]))
    layout = Layout.of(canvas.height_over_width(scene.orientation.bounds), len(numbers), width)
    sheet = Sheet(width, 1, title, layout=None)
    overview, *panels = (sheet.add_axes((0, 0, 1, 1)) for _ in range(1 + len(numbers)))

    word = "Fold in space" if diagram else "Fold"
    heading = "All folds" + " of the first repeat" * (len(in_space) > scene.n_colours)
    handles = _draw_overview(overview, scene, heading, word, layout.overview)
    for axes, fold in zip(panels, numbers, strict=True):
        train, test = map(np.count_nonzero, in_space.masks(fold))
        between = "\n" if layout.n_title_lines == 3 else ", "
        excluded = folds.samples.n - train - test
        counts = f"{test:,} test\n{train:,} training{between}{excluded:,} excluded"
        _base_map(axes, scene, f"{word} {fold}: {counts}", layout.panel)
        axes.title.set_fontsize(7.5)
        _draw_fold(axes, scene, fold)
    beneath = None
    if diagram:
        _draw_diagram(axes := sheet.add_axes((0, 0, 1, 1)), diagram)
        beneath = axes, _diagram_height(diagram)
    others = _bar_handles(diagram) if diagram and not (rows and numbers) else []
    others += _role_handles(scene) if numbers else []
    others += [Patch(**_AREA, label="Prediction area")] * len(scene.area)
    per_line = max(int(width / (0.45 + 0.065 * len(word))) // 5 * 5, 3)
    lines = [handles[part] for part in chunks(len(handles), per_line)]
    lines += [others[part] for part in chunks(len(others), int(width / 1.3))]
    _legend(sheet, *lines, place="lower center")
    layout.apply(sheet, overview, panels, beneath, len(lines))
    return sheet


def _base_map(axes: Axes, scene: Scene, title: str, inches: float) -> None:
    canvas.set_up_map(axes, scene.orientation, title, inches)
    canvas.draw_shapes(axes, scene.area, facecolors=AREA_COLOUR, linewidths=0, zorder=0.5)


def _draw_overview(axes: Axes, scene: Scene, title: str, word: str, inches: float) -> list[Artist]:
    blocks, crowd = scene.blocks_of(None), len(scene.rows)
    colours, is_many = fold_colours(scene.n_colours), scene.n_colours > N_DISTINCT
    _base_map(axes, scene, "All rows" if blocks.empty and is_many else title, inches)
    palette, areas = to_rgba_array([*colours, "#DDDDDD"]), blocks["geometry"].to_numpy()
    are_areas = (shapely.get_dimensions(scene.row_shapes) == 2).any()
    faces = palette[blocks["fold"].to_numpy(int)]
    # Under polygons the blocks are faint, so that the rows' own colours stand out.
    faces[:, 3] = 0.25 if are_areas else BLOCK_OPACITY
    canvas.draw_shapes(axes, areas, facecolors=faces, edgecolors="white", linewidths=0.6)
    edge = {"facecolors": "none", "edgecolors": AREA_EDGE, "linewidths": 1, "linestyles": "--"}
    canvas.draw_shapes(axes, scene.area, zorder=2.6, **edge)
    bounds = scene.orientation.bounds
    own = palette[scene.row_fold.clip(max=len(colours))]
    if are_areas:
        canvas.draw_rows(
            axes, scene.row_shapes, "#BBBBBB" if blocks.empty and is_many else own, crowd, zorder=2
        )
        canvas.draw_shapes(axes, areas, facecolors="none", edgecolors=INK, linewidths=0.5, zorder=4)
    elif not is_many and (blocks.empty or _widths(blocks, bounds, inches).max() < _SPECK):
        ringed = {"edgecolors": INK, "linewidths": 0.4 * (crowd <= 2000)}
        canvas.draw_rows(axes, scene.row_shapes, own, crowd, scale=1.8, **ringed)
    else:
        ringed = {"edgecolors": "white", "linewidths": 0.3 * (crowd <= 600)}
        canvas.draw_rows(
            axes,
            scene.row_shapes,
            (INK, 1 if crowd <= 2000 else 0.35),
            crowd,
            scale=max(1, min(crowd / 400, 1.5)),
            **ringed,
        )
    n_numbered = _number_blocks(axes, blocks, bounds, inches)
    notes = [
        "A block's number is its fold." * bool(n_numbered),
        "Some are too small to number." * (0 < n_numbered < len(blocks)),
        "The blocks are too small to number." * (not n_numbered and not blocks.empty),
        f"Colours repeat after {N_DISTINCT} folds." * (is_many and not blocks.empty),
    ]
    canvas.add_orientation(axes, scene.orientation, inches, " ".join(filter(None, notes)))
    if is_many:
        return []
    opacity = 1 if are_areas or blocks.empty else BLOCK_OPACITY
    return [
        Patch(facecolor=(colour, opacity), edgecolor=GREY, linewidth=0.4, label=f"{word} {fold}")
        for fold, colour in enumerate(colours)
    ]


def _widths(blocks: pd.DataFrame, bounds: Bounds, inches: float) -> Any:
    """The room inside each block, in points on the paper."""
    return blocks["room"].to_numpy() * 72 * inches / (bounds[2] - bounds[0])


def _number_blocks(axes: Axes, blocks: pd.DataFrame, bounds: Bounds, inches: float) -> int:
    """Write each block's fold in it, as large as fits. Gives how many had the room."""
    digits = blocks["fold"].astype(str).str.len().to_numpy(float)
    sizes = np.minimum(_widths(blocks, bounds, inches) / (0.25 + 0.35 * digits), _LARGEST_NUMBER)
    style: Any = {"ha": "center", "va": "center_baseline", "weight": "bold", "zorder": 6.5}
    fits = sizes >= _SMALLEST_NUMBER
    for block, size in zip(blocks[fits].itertuples(), sizes[fits], strict=True):
        text = axes.text(block.x, block.y, block.fold, size=size, color=INK, **style)
        text.set(path_effects=canvas.HALO, in_layout=False)
    return int(fits.sum())


def _draw_fold(axes: Axes, scene: Scene, fold: int) -> None:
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
            scale=max(crowd / 60, 2.5) if len(shapes) == 1 and role == 1 else (0.5, 0.8, 0.5)[role],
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


def _legend(sheet: Sheet, *lines: list[Any], place: Any = "outside lower center") -> None:
    """One line of entries for each list that has any."""
    blank = Patch(visible=False, label=" ")
    columns = list(zip_longest(*filter(None, lines), fillvalue=blank))
    handles = [handle for column in columns for handle in column]
    if not handles:
        return
    sheet.legend(
        handles=handles,
        loc=place,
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
