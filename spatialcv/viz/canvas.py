"""Draw geometry, a graticule and a scale bar on matplotlib axes."""

import textwrap
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from spatialcv._common import Array
from spatialcv.geo.shapes.parts import paths_of
from spatialcv.geo.surfaces import Bounds
from spatialcv.geo.units import format_length
from spatialcv.viz.orientation import Graticule, Orientation
from spatialcv.viz.style import INK

HALO = [withStroke(linewidth=2, foreground="white")]


def height_over_width(bounds: Bounds) -> float:
    return (bounds[3] - bounds[1]) / (bounds[2] - bounds[0])


def set_up_map(axes: Axes, orientation: Orientation, title: str, inches: float) -> None:
    """A frame about so many inches wide, with any borders."""
    bounds = orientation.bounds
    axes.set(xlim=bounds[::2], ylim=bounds[1::2], aspect=1, xticks=[], yticks=[])
    axes.set_title(title, fontsize=8.5, parse_math=False)
    for spine in axes.spines.values():
        spine.set(color="#999999", linewidth=0.6)
    lines = shapely.simplify(orientation.lines, (bounds[2] - bounds[0]) / inches / 300)
    _draw_lines(axes, lines, colors=INK, linewidths=0.5 if inches > 3 else 0.3, zorder=2.5)


def _draw_lines(axes: Axes, lines: Array, **style: Any) -> None:
    xy, line = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    paths = np.split(xy, np.flatnonzero(np.diff(line)) + 1)
    axes.add_collection(LineCollection(paths, **style), autolim=False)


def add_orientation(axes: Axes, orientation: Orientation, inches: float, note: str = "") -> None:
    """The graticule, a scale bar, and a caption that names the CRS."""
    graticule = orientation.graticule()
    _draw_lines(axes, graticule.lines, colors="#00000030", linewidths=0.5, zorder=2.4)
    _label_graticule(axes, graticule, orientation.bounds, inches)
    _add_scale_bar(axes, orientation)
    caption = textwrap.fill(f"{note} {orientation.caption}".strip(), int(15 * max(inches, 3.5)))
    axes.set_xlabel(caption, fontsize=8, color="#555555", parse_math=False)


def _label_graticule(axes: Axes, graticule: Graticule, bounds: Bounds, inches: float) -> None:
    """A line is named where it leaves the frame: at the bottom, or on the left, if it can be."""
    frame, inch = shapely.box(*bounds), (bounds[2] - bounds[0]) / inches
    ticks: list[dict[float, str]] = [{}, {}]
    inside = [np.array(bounds[:2]) + inch * np.array([0.5, 0.2])]  # where the scale bar is
    for line, label, axis in zip(*graticule, strict=True):
        shown = shapely.get_coordinates(shapely.clip_by_rect(line, *bounds))
        if not label or not len(shown):
            continue
        ends = shown[shapely.distance(shapely.points(shown), frame.exterior) < 1e-6 * inch]
        choices = ends if len(ends) else shown
        at = choices[choices[:, 1 - axis].argmin()]
        if abs(at[1 - axis] - bounds[1 - axis]) < 1e-6 * inch:
            if all(abs(at[axis] - other) > (0.5, 0.15)[axis] * inch for other in ticks[axis]):
                ticks[axis][at[axis]] = label
            continue
        along = np.ptp(shown, axis=0)
        if (
            len(ends)
            and along[axis] < 0.3 * along[1 - axis]
            and abs(at[axis] - bounds[axis::2]).min() < 1e-6 * inch
        ):
            continue  # it only grazes a side, where its name would stand among those of the others
        margin = inch * np.array([0.22, 0.1])
        at = at - (not len(ends)) * margin * [axis, 1 - axis]  # beside a line that ends in sight
        at = at.clip(bounds[:2] + margin, bounds[2:] - margin)
        if all((np.abs(at - other) > inch * np.array([0.42, 0.16])).any() for other in inside):
            inside.append(at)
            style: Any = {"ha": "center", "va": "center", "path_effects": HALO, "zorder": 7}
            axes.text(at[0], at[1], label, fontsize=8, color="#555555", **style)
    axes.set_xticks(list(ticks[0]), ticks[0].values())
    axes.set_yticks(list(ticks[1]), ticks[1].values())
    axes.tick_params(labelsize=8, length=2, color="#999999", labelcolor="#555555")


def _add_scale_bar(axes: Axes, orientation: Orientation) -> None:
    scales, width = orientation.scales, orientation.bounds[2] - orientation.bounds[0]
    per_unit = scales[len(scales) // 2, len(scales) // 2]
    decade = 10 ** np.floor(np.log10(wanted := 0.25 * width * per_unit))
    distance = max(step for step in (1, 2, 5) if step * decade <= wanted) * decade
    label = format_length(distance, orientation.view.metres_per_unit and 1)
    bar = AnchoredSizeBar(
        axes.transData,
        distance / per_unit,
        label + " at the centre" * orientation.scale_varies,
        "lower left",
        color=INK,
        size_vertical=width / 250,
        fontproperties={"size": 8},
        label_top=True,
        pad=0.25,
        borderpad=0.2,
        zorder=8,
    )
    bar.patch.set(linewidth=0, alpha=0.75)
    axes.add_artist(bar)


def draw_shapes(axes: Axes, shapes: Array, **style: Any) -> None:
    """Polygons with their holes, or lines, with one colour or one each."""
    if not len(shapes):
        return
    rings, owner = paths_of(shapely.orient_polygons(shapes))
    pieces: list[list[Path]] = [[] for _ in shapes]
    for ring, shape in zip(rings, owner, strict=True):
        pieces[shape].append(Path(shapely.get_coordinates(ring)))
    paths = [Path.make_compound_path(*parts) for parts in pieces]
    axes.add_collection(PathCollection(paths, **style), autolim=False)


def draw_rows(axes: Axes, shapes: Array, colours: Any, crowd: int, **style: Any) -> None:
    """Rows of any geometry. ``crowd`` is how many share the map, which sets the marker size."""
    dimension = shapely.get_dimensions(shapes)
    colours = np.broadcast_to(to_rgba_array(colours), (len(shapes), 4))
    zorder = style.get("zorder", 3)
    areas, lines, points = (dimension == d for d in (2, 1, 0))
    draw_shapes(
        axes,
        shapes[areas],
        facecolors=colours[areas],
        edgecolors=style.get("edgecolors", "white"),
        linewidths=0.2,
        zorder=zorder,
    )
    draw_shapes(
        axes,
        shapes[lines],
        facecolors="none",
        edgecolors=colours[lines],
        linewidths=1,
        zorder=zorder,
    )
    if points.any():
        xy, owner = shapely.get_coordinates(shapes[points], return_index=True)
        size = float(np.clip(2500 / crowd, 0.8, 16)) * style.pop("scale", 1)
        look = {"linewidths": 0, "zorder": zorder, "rasterized": crowd > 3000} | style
        axes.scatter(xy[:, 0], xy[:, 1], s=size, c=colours[points][owner], **look)
