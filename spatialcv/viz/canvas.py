"""Draw geometry and a scale bar on matplotlib axes."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from spatialcv._common import Array
from spatialcv.geo.locations import Locations
from spatialcv.geo.shapes.parts import paths_of
from spatialcv.geo.surfaces import Bounds
from spatialcv.viz.style import INK
from spatialcv.viz.view import View


def height_over_width(view: View, bounds: Bounds) -> float:
    return (bounds[3] - bounds[1]) * view.aspect(bounds) / (bounds[2] - bounds[0])


def set_up_map(axes: Axes, view: View, bounds: Bounds, title: str) -> None:
    axes.set(xlim=bounds[::2], ylim=bounds[1::2], aspect=view.aspect(bounds), xticks=[], yticks=[])
    axes.set_title(title, fontsize=8.5, parse_math=False)
    for spine in axes.spines.values():
        spine.set(color="#BBBBBB", linewidth=0.6)


def add_orientation(axes: Axes, view: View, bounds: Bounds, locations: Locations) -> None:
    """A scale bar and, for longitudes and latitudes, their ticks."""
    west, south, east, north = bounds
    if view.west is not None:
        for axis, sides in ((axes.xaxis, "WE"), (axes.yaxis, "SN")):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 5, 6, 10]))
            axis.set_major_formatter(FuncFormatter(lambda value, _, s=sides: _degrees(value, s)))
        axes.tick_params(labelsize=6.5, length=2, color="#BBBBBB")
    per_unit = view.ground_per_unit(bounds, locations)
    to_metres = locations.metres_per_ground_unit or 1
    wanted = 0.3 * (east - west) * per_unit * to_metres
    decade = 10 ** np.floor(np.log10(wanted))
    distance = max(step for step in (1, 2, 5) if step * decade <= wanted) * decade / to_metres
    label = locations.describe(distance)
    if view.west is not None and north - south > 30:
        label += f" at {_degrees(round((south + north) / 2), 'SN')}"
    # Below the frame, where it can cover nothing.
    drop = ScaledTranslation(0, -0.07 if view.west is None else -0.22, axes.figure.dpi_scale_trans)
    bar = AnchoredSizeBar(
        axes.transData,
        distance / per_unit,
        label,
        "upper left",
        color=INK,
        frameon=False,
        size_vertical=(east - west) / view.aspect(bounds) / 250,
        fontproperties={"size": 7},
        bbox_to_anchor=(0, 0),
        bbox_transform=axes.transAxes + drop,
        pad=0,
        borderpad=0,
    )
    axes.add_artist(bar).set_clip_on(False)


def _degrees(value: float, sides: str) -> str:
    value = (value + 180) % 360 - 180
    return f"{abs(value):.6g}°" + ("" if value in (0, -180) else sides[int(value > 0)])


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
