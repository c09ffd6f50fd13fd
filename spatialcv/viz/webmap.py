"""What the page's map draws: every location, over the blocks and under the buffers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spatialcv._common import Array, first_rows, joint_codes
from spatialcv.folds.result import Folds
from spatialcv.geo.locations import Locations
from spatialcv.viz.orientation import Orientation
from spatialcv.viz.packing import Lattice, packed
from spatialcv.viz.scene import MOST_POINTS, Backdrop, simplified
from spatialcv.viz.view import View, corners_of

MOST_SHAPES = 100_000
_MOST_VERTICES = 1_000_000  # a few megabytes, which a browser still draws quickly
_MANY_LOCATIONS = 200_000
_MOST_COSTLY_ZONES = 10  # buffers around very many locations, which are slow to trace
_ENLARGEMENTS = (1, 3, 10)  # each has a graticule of its own
# A step is 2 m on a map of the world, or 40 m with so many locations that the page must be spared.
_STEPS, _FEWER_STEPS = 1 << 24, 1 << 20


class Places(NamedTuple):
    """Locations on the map, as points and perhaps as shapes."""

    x: Array
    y: Array
    shapes: Array

    @classmethod
    def of(cls, places: Locations, view: View, remarks: list[str]) -> "Places":
        shapes = np.empty(0, dtype=object)
        if places.shapes is not None and len(places) > MOST_SHAPES:
            remarks.append("Shapes are drawn as their representative points.")
        elif places.shapes is not None and len(places):
            shapes = view.place(places.to_series())
        return cls(*view.place_points(places.x, places.y, places.crs), shapes)

    @property
    def extent(self) -> Array:
        return np.r_[self.shapes, corners_of(self.x, self.y)]


def base_data(places: Places, orientation: Orientation) -> tuple[dict[str, Any], Lattice]:
    """What every map on a page has, and the lattice that its shapes are on."""
    west, south, east, north = bounds = orientation.bounds
    # A screen may be wider or taller than the map, and then shows what lies around it.
    reach = max(east - west, north - south) * np.array([-1, -0.7, 1, 0.7])
    window = tuple(np.tile([(west + east) / 2, (south + north) / 2], 2) + reach)
    orientation, view = replace(orientation, window=window), orientation.view
    lattice = Lattice(bounds, _FEWER_STEPS if len(places.x) > _MANY_LOCATIONS else _STEPS)
    graticules = map(orientation.graticule, _ENLARGEMENTS)
    data = {
        "lattice": lattice.describe(),
        "places": lattice.points(places.x, places.y),
        "shapes": lattice.shapes(simplified(places.shapes, (east - west) / 50_000, _MOST_VERTICES)),
        "outline": lattice.shapes(simplified(orientation.lines, (east - west) / 4000)),
        "graticules": [
            {"from": zoom, "lines": lattice.shapes(lines), "labels": labels, "axes": axes}
            for zoom, (lines, labels, axes) in zip(_ENLARGEMENTS, graticules, strict=True)
        ],
        "scales": [[float(f"{v:.4g}") for v in line] for line in np.nan_to_num(orientation.scales)],
        "scaleVaries": orientation.scale_varies,
        "hasUnit": view.metres_per_unit is not None,
        "tilesCentre": view.tiles_centre,
        "caption": orientation.caption,
    }
    return data, lattice


def map_data(
    folds: Folds, chosen: list[int], rows: Array, outline: Any, basemap: bool
) -> tuple[dict[str, Any], list[str]]:
    """For these folds in space and these rows, which may be none. Also what it leaves out."""
    locations, remarks = folds.samples.located().need("coordinates", "A map"), list[str]()
    view = View.of(locations, folds.plan.area, basemap)
    place = joint_codes(locations.x[rows], locations.y[rows]) if len(rows) else rows
    places = Places.of(
        locations.take(rows[first_rows(place)] if len(rows) else rows), view, remarks
    )
    if len(places.x) > MOST_POINTS and not folds.plan.one_by_one:
        chosen = chosen[:_MOST_COSTLY_ZONES]
    backdrop = Backdrop.behind(places.extent, folds, view, chosen, outline)
    (data, lattice), blocks = base_data(places, backdrop.orientation), backdrop.blocks
    data |= {
        "placeOfRow": packed(place),
        "blocks": lattice.shapes(blocks["geometry"].to_numpy()),
        "blockFacts": {
            name: packed(blocks[name].to_numpy(int))
            for name in ("block", "fold", "n_rows", "repeat")
        },
        "numberPlaces": lattice.points(blocks["x"].to_numpy(), blocks["y"].to_numpy()),
        "numberRoom": packed((blocks["room"].to_numpy() / lattice.step).astype(int)),
        "zones": lattice.shapes(np.array(list(backdrop.zones.values()), dtype=object)),
        "zoneFolds": [int(fold) for fold in backdrop.zones],
        "area": lattice.shapes(backdrop.area),
    }
    return data, backdrop.remarks + remarks
