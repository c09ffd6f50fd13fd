"""A map of one value for each cell or shape of an area."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from spatialcv._common import Array, Mask
from spatialcv.geo.locations import Locations
from spatialcv.viz import canvas
from spatialcv.viz.orientation import Orientation
from spatialcv.viz.scene import MOST_SHAPES, simplified, spacing_of
from spatialcv.viz.style import INK
from spatialcv.viz.view import View, corners_of, frame_around

_PIXELS = 450  # along the longer side
_FEWEST_CELLS = 200  # fewer points are places of their own, and no sample of an area
_INCHES = 3.2
HATCH = "//////"


@dataclass(frozen=True, eq=False)
class ValueMap:
    orientation: Orientation
    #: The shapes or points to draw, unless they are cells that fill an image.
    shapes: Array | None
    #: For each pixel of that image, the cell nearest to it, or -1.
    cells: Array | None

    @classmethod
    def of(cls, locations: Locations, fills_area: bool = True) -> Self:
        view = View.of(locations)
        x, y = view.place_points(locations.x, locations.y, locations.crs)
        has_shapes = locations.shapes is not None and len(locations) <= MOST_SHAPES
        if has_shapes or not fills_area or len(locations) <= _FEWEST_CELLS:
            shapes = view.place(locations.to_series()) if has_shapes else shapely.points(x, y)
            bounds = frame_around(shapes)
            shapes = simplified(shapes, (bounds[2] - bounds[0]) / 4000)
            return cls(Orientation(view, bounds, bounds), shapes, None)
        west, south, east, north = bounds = frame_around(corners_of(x, y))
        step, xy = max(east - west, north - south) / _PIXELS, np.column_stack([x, y])
        across, up = (
            np.arange(west + step / 2, east, step),
            np.arange(south + step / 2, north, step),
        )
        pixels = np.stack(np.meshgrid(across, up), axis=-1)
        # Each cell reaches far enough to close the gaps of a sample, and the rim is then cut back.
        spacing = max(spacing_of(xy), step)
        tree = cKDTree(xy, balanced_tree=False)
        distance, cells = tree.query(pixels, distance_upper_bound=1.6 * spacing)
        is_inside = distance_transform_edt(np.isfinite(distance)) * step > 1.2 * spacing
        is_inside |= distance < 0.4 * spacing
        return cls(Orientation(view, bounds, bounds), None, np.where(is_inside, cells, -1))

    @property
    def shape(self) -> float:
        return canvas.height_over_width(self.orientation.bounds)

    def draw(
        self,
        axes: Axes,
        values: Array,
        scale: ScalarMappable,
        label: str,
        hatched: Mask | None = None,
    ) -> None:
        bounds, colours = self.orientation.bounds, scale.to_rgba(values)
        hatched = np.zeros(len(values), dtype=bool) if hatched is None else hatched
        if self.cells is not None:
            extent = (*bounds[::2], *bounds[1::2])
            image = np.r_[colours, [[1, 1, 1, 0]]][self.cells]
            axes.imshow(image, origin="lower", extent=extent, interpolation="nearest")  # type: ignore[arg-type]
            if (marks := np.r_[hatched, False][self.cells]).any():
                style: Any = {"extent": extent, "origin": "lower"}
                axes.contourf(marks, [0.5, 2], colors=[(1, 1, 1, 0.55)], hatches=[HATCH], **style)
        elif self.shapes is not None:
            edges = {"edgecolors": "#777777", "linewidths": 0.3 * (len(values) < 2000)}
            canvas.draw_rows(axes, self.shapes, colours, len(values), scale=2, zorder=2, **edges)
            self._hatch(axes, self.shapes[hatched])
        canvas.set_up_map(axes, self.orientation, "", _INCHES)
        canvas.add_orientation(axes, self.orientation, _INCHES)
        if label:
            finite, (low, high) = values[np.isfinite(values)], scale.get_clim()
            beyond = (finite < low).any() + 2 * (finite > high).any()
            extend = ("neither", "min", "max", "both")[beyond]
            bar = axes.figure.colorbar(scale, ax=axes, shrink=0.7, extend=extend)
            bar.set_label(label, fontsize=9, parse_math=False)
            bar.ax.tick_params(labelsize=8)

    def _hatch(self, axes: Axes, shapes: Array) -> None:
        is_area = shapely.get_dimensions(shapes) == 2
        style: Any = {"facecolors": "none", "edgecolors": INK, "linewidths": 0, "hatch": HATCH}
        canvas.draw_shapes(axes, shapes[is_area], zorder=3, **style)
        points = shapely.get_coordinates(shapely.centroid(shapes[~is_area]))
        axes.scatter(points[:, 0], points[:, 1], 70, zorder=3, **style)
