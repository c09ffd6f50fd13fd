"""Put geometry and diagrams on Bokeh plots."""

from typing import Any

import numpy as np
import shapely
from bokeh.models import BoxAnnotation, ColumnDataSource, Div
from bokeh.plotting import figure

from spatialcv._common import Array
from spatialcv.geo.parts import paths_of
from spatialcv.viz.diagram import Diagram
from spatialcv.viz.style import INK, ROLE_COLOURS


def area_source(shapes: Array, **columns: Any) -> ColumnDataSource:
    """Shapes as ``multi_polygons`` wants them: polygons, each a list of rings."""
    nested = [
        [
            [shapely.get_coordinates(ring).T.tolist() for ring in shapely.get_rings(part)]
            for part in shapely.get_parts(shape)
            if part.area > 0
        ]
        for shape in _rounded(shapes)
    ]
    xs, ys = ([[[r[axis] for r in part] for part in shape] for shape in nested] for axis in (0, 1))
    return ColumnDataSource({"xs": xs, "ys": ys, **columns})


def line_source(shapes: Array, **columns: Array) -> ColumnDataSource:
    paths, owner = paths_of(_rounded(shapes))
    xy = [shapely.get_coordinates(path) for path in paths]
    lines = {"xs": [p[:, 0].tolist() for p in xy], "ys": [p[:, 1].tolist() for p in xy]}
    return ColumnDataSource(lines | {name: values[owner] for name, values in columns.items()})


def point_source(shapes: Array, **columns: Array) -> ColumnDataSource:
    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    points = {"x": xy[:, 0].copy(), "y": xy[:, 1].copy()}
    return ColumnDataSource(points | {name: values[owner] for name, values in columns.items()})


def _rounded(shapes: Array) -> Array:
    """A millionth of the extent is finer than any zoom, and far shorter to write."""
    west, south, east, north = shapely.total_bounds(shapes)
    digits = 6 - int(np.log10(max(east - west, north - south) or 1))
    return shapely.transform(shapes, lambda xy: xy.round(digits))


def legend(entries: list[tuple[str, str]], visible: bool = True) -> Div:
    """A line of swatches, from labels and colours."""
    swatches = (f'<span style="color:{colour}">&#9632;</span> {label}' for label, colour in entries)
    return Div(text=" &emsp;".join(swatches), visible=visible, styles={"font-size": "14px"})


def diagram_plot(diagram: Diagram) -> tuple[Any, BoxAnnotation]:
    """The split diagram, and a box with which to mark one of its bars."""
    pieces, lines = diagram.pieces, len(diagram.chosen)
    plot: Any = figure(
        height=110 + min(26 * lines, 420),
        sizing_mode="stretch_width",
        y_range=(lines - 0.5, -0.5),
        x_axis_type="datetime" if pieces["left"].dtype.kind == "M" else "linear",
        x_axis_label=diagram.x_label,
        y_axis_label=diagram.y_label,
        tools="xpan,xwheel_zoom,reset",
        name="timeline",
    )
    source = {name: values.to_numpy() for name, values in pieces.items()}
    source["colour"] = np.array(ROLE_COLOURS)[pieces["role"]]
    plot.quad("left", "right", "top", "bottom", fill_color="colour", line_color=None, source=source)
    plot.yaxis.ticker = list(range(lines))
    plot.yaxis.major_label_overrides = dict(enumerate(map(str, diagram.chosen)))
    plot.grid.visible, plot.toolbar.logo, plot.axis.axis_label_text_font_style = (
        False,
        None,
        "normal",
    )
    box = BoxAnnotation(visible=False, fill_alpha=0, line_color=INK, line_alpha=1, line_width=2)
    plot.add_layout(box)
    return plot, box
