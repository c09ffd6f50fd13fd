"""What the page's map draws: every location, over the blocks and under the buffers."""

from typing import Any

import numpy as np
import shapely

from spatialcv._common import Array, first_rows, joint_codes
from spatialcv.folds.result import Folds
from spatialcv.geo.surfaces import Bounds
from spatialcv.viz.packing import Lattice, packed
from spatialcv.viz.scene import Backdrop, simplified
from spatialcv.viz.view import View

MOST_SHAPES = 100_000
_MOST_VERTICES = 1_000_000  # a few megabytes, which a browser still draws quickly
_MANY_LOCATIONS = 200_000
# A step is 2 m on a map of the world, or 40 m with so many locations that the page must be spared.
_STEPS, _FEWER_STEPS = 1 << 24, 1 << 20


def map_data(
    folds: Folds, chosen: list[int], rows: Array, outline: Any, basemap: bool
) -> tuple[dict[str, Any], list[str]]:
    """For these folds in space and these rows, which may be none. Also what it leaves out."""
    locations, remarks = folds.samples.located().need("coordinates", "A map"), []
    view = View.of(locations, basemap)
    place = joint_codes(locations.x[rows], locations.y[rows]) if len(rows) else rows
    places = locations.take(rows[first_rows(place)] if len(rows) else rows)
    x, y = view.place_points(places)
    shapes = np.empty(0, dtype=object)
    if places.shapes is not None and len(places) > MOST_SHAPES:
        remarks.append("Shapes are drawn as their representative points.")
    elif places.shapes is not None and len(places):
        shapes = view.place(places.to_series())
    corners = shapely.points([[x.min(), y.min()], [x.max(), y.max()]]) if len(x) else []
    backdrop = Backdrop.behind(np.r_[shapes, corners], folds, view, chosen, outline)

    bounds: Bounds = backdrop.bounds
    steps = _FEWER_STEPS if len(places) > _MANY_LOCATIONS else _STEPS
    lattice, blocks = Lattice(bounds, view.aspect(bounds), steps), backdrop.blocks
    detail = (bounds[2] - bounds[0]) / 50_000
    data = {
        "lattice": lattice.describe(),
        "axes": "mercator" if view.mercator else "plane" if view.west is None else "degrees",
        "metresPerUnit": None if locations.geodesic else locations.metres_per_unit,
        "placeOfRow": packed(place),
        "places": lattice.points(x, y),
        "shapes": lattice.shapes(simplified(shapes, detail, _MOST_VERTICES)),
        "blocks": lattice.shapes(blocks["geometry"].to_numpy()),
        "blockFacts": {
            name: packed(blocks[name].to_numpy(int))
            for name in ("block", "fold", "n_rows", "repeat")
        },
        "zones": lattice.shapes(np.array(list(backdrop.zones.values()), dtype=object)),
        "zoneFolds": [int(fold) for fold in backdrop.zones],
        "outline": lattice.shapes(backdrop.outline),
    }
    return data, backdrop.remarks + remarks
