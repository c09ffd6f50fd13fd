"""Everything a map of folds shows, ready for the figure and the page alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import cKDTree

from spatialcv._common import Array, arg, first_rows, joint_codes, sample_positions
from spatialcv.folds import tables
from spatialcv.folds.result import Folds
from spatialcv.folds.shapes import buffer_zones, refuse_revealing_blocks
from spatialcv.geo.locations import Locations
from spatialcv.geo.shapes.zones import zone
from spatialcv.geo.space import Space
from spatialcv.geo.surfaces import Bounds, Plane
from spatialcv.viz.orientation import Orientation
from spatialcv.viz.view import View, frame_around

MOST_POINTS = 20_000
MOST_SHAPES = 5_000
MOST_BLOCKS = 10_000
_MOST_EXACT_DISCS = 2_000  # for one fold; many folds share five times that
_MOST_VERTICES = 60_000  # more are slow to draw, and finer than a figure shows
_NOTHING = np.empty(0, dtype=object)


@dataclass(frozen=True)
class Backdrop:
    """All but the rows."""

    orientation: Orientation
    #: ``Folds.blocks`` with ``repeat`` and geometry as drawn. ``x`` and ``y`` are the centre of
    #: the widest circle within a block, where its number goes, and ``room`` is its radius.
    blocks: pd.DataFrame
    zones: dict[int, shapely.Geometry]
    #: The prediction area, as one shape or none.
    area: Array
    remarks: list[str]

    @staticmethod
    def behind(
        shapes: Array, folds: Folds, view: View, chosen: Sequence[int], outline: object
    ) -> "Backdrop":
        """With no ``shapes`` of rows to frame, it gives away no row's place."""
        remarks: list[str] = []
        blocks = _blocks(folds, view, remarks)
        area = _area(folds, view, remarks, may_be_points=bool(len(shapes)))
        if not len(shapes):
            refuse_revealing_blocks(folds)
            if blocks.empty:
                raise ValueError(
                    f"With {arg('rows=False')} there is nothing to draw. Write a .csv."
                )
        bounds = frame_around(shapes, blocks["geometry"].to_numpy(), area)
        detail = _detail(bounds)
        drawn = simplified(blocks["geometry"].to_numpy(), detail)
        return Backdrop(
            Orientation(view, bounds, bounds, outline),
            blocks.assign(geometry=drawn, **_label_places(drawn)),
            _zones(folds, chosen, view, detail, remarks) if len(shapes) else {},
            simplified(area, detail),
            remarks,
        )


@dataclass(frozen=True)
class Scene(Backdrop):
    """For a figure, which draws only as many rows as can be seen."""

    #: The positions of the rows that are drawn, their geometry, and the first fold to test each.
    rows: Array
    row_shapes: Array
    row_fold: Array
    #: For each chosen fold, the role of each drawn row.
    roles: dict[int, Array]
    #: How many folds the overview tells apart by colour.
    n_colours: int

    @classmethod
    def of(cls, folds: Folds, chosen: Sequence[int], outline: object, rows: bool) -> "Scene":
        samples, units = folds.samples, folds.plan.units
        remarks: list[str] = []
        locations = samples.located().need("coordinates", "A map")
        view, first_fold = View.of(locations, folds.plan.area), folds.plan.tests.first_fold(samples)
        drawn, shapes = np.empty(0, dtype=np.intp), _NOTHING
        if rows:
            drawn, geometry = _rows(folds, locations, first_fold, chosen, remarks)
            shapes = view.place(geometry)
        backdrop = Backdrop.behind(shapes, folds, view, chosen, outline)
        backdrop.remarks.extend(remarks)
        return cls(
            **vars(backdrop),
            rows=drawn,
            row_shapes=simplified(shapes, _detail(backdrop.orientation.bounds)),
            row_fold=first_fold[drawn],
            roles={fold: tables.roles(folds.plan, samples, fold)[drawn] for fold in chosen},
            n_colours=units.n_folds if units else len(folds),
        )

    def blocks_of(self, fold: int | None) -> pd.DataFrame:
        """The blocks of the repeat that a fold belongs to, or of the first."""
        return self.blocks[self.blocks["repeat"] == (fold or 0) // self.n_colours]


def _detail(bounds: Bounds) -> float:
    """Half a dot of a figure as wide as a page."""
    return (bounds[2] - bounds[0]) / 4000


def simplified(shapes: Array, detail: float, most_vertices: int = _MOST_VERTICES) -> Array:
    """Drop detail too fine to see, if there is a great deal of it."""
    for _ in range(4 * shapely.get_dimensions(shapes).any()):
        if shapely.get_num_coordinates(shapes).sum() <= most_vertices:
            break
        shapes, detail = shapely.simplify(shapes, detail), detail * 3
    return shapes


def _label_places(blocks: Array) -> dict[str, Array]:
    valid = shapely.make_valid(blocks, method="structure", keep_collapsed=False)
    has_area, found = shapely.area(valid) > 0, np.zeros((3, len(blocks)))
    valid = valid[has_area]
    radii = shapely.maximum_inscribed_circle(valid, np.sqrt(shapely.area(valid)) / 30)
    found[:, has_area] = *shapely.get_coordinates(radii)[::2].T, shapely.length(radii)
    return dict(zip(("x", "y", "room"), found, strict=True))


def _area(folds: Folds, view: View, remarks: list[str], may_be_points: bool) -> Array:
    if (area := folds.plan.area) is None:
        if folds.parameters.get("prediction_area") and folds.parameters.get("space") != "features":
            remarks.append("Saved folds do not hold their prediction area, so it is not drawn.")
        return _NOTHING
    if area.shapes is not None:
        return np.array([shapely.union_all(shapely.make_valid(view.place(area.to_series())))])
    if not may_be_points:  # they may be the very rows
        return _NOTHING
    points = Space(*view.place_points(area.x, area.y, area.crs), Plane())
    reach = max(spacing_of(points.collapsed[0].embedded), max(points.sides) / 400) or 1.0
    # Grown until the points join, and then shrunk to little more than the points themselves.
    return np.array([zone(points, 1.5 * reach, 1000)[0].buffer(-1.15 * reach)])


def spacing_of(xy: Array) -> float:
    """A radius at which discs around an even sample of an area close its gaps."""
    if len(xy) < 50:  # these are places, and no sample of an area
        return float(np.ptp(xy, axis=0).max() / 40)
    tree = cKDTree(xy, balanced_tree=False, compact_nodes=False)
    return float(np.median(tree.query(xy[sample_positions(len(xy), 10_000)], [6])[0]))


def _zones(
    folds: Folds, chosen: Sequence[int], view: View, detail: float, remarks: list[str]
) -> dict[int, shapely.Geometry]:
    found = buffer_zones(folds, chosen, max(_MOST_EXACT_DISCS * 5 // max(len(chosen), 5), 300))
    if found is None:
        return {}
    areas = simplified(view.place(found), detail)
    blurred = (found["tolerance"] > 2 * found["distance"]).any()
    if blurred or shapely.get_num_coordinates(areas).sum() > 2 * _MOST_VERTICES:
        remarks.append("The buffers are too fine to draw.")
        return {}
    return dict(zip(found["fold"], areas, strict=True))


def _blocks(folds: Folds, view: View, remarks: list[str]) -> pd.DataFrame:
    partitions = folds.plan.blocks
    if partitions is not None:
        count = sum(len(partition.fold_of_unit) for partition in partitions.repeats)
        if count <= MOST_BLOCKS:
            blocks = folds.blocks
            return pd.DataFrame(blocks).assign(
                geometry=view.place(blocks), repeat=blocks.get("repeat", 0)
            )
        remarks.append(f"The {count:,} blocks are too many to draw.")
    return pd.DataFrame({"block": [], "fold": [], "n_rows": [], "repeat": [], "geometry": _NOTHING})


def _rows(
    folds: Folds, locations: Locations, first_fold: Array, chosen: Sequence[int], remarks: list[str]
) -> tuple[Array, object]:
    """One row for each location and fold, thinned if there are too many."""
    singly = folds.plan.space.tests.single_rows
    columns = [locations.x, locations.y] + ([first_fold] if singly is None else [])
    distinct = first_rows(joint_codes(*columns))
    drawn = distinct[sample_positions(len(distinct), MOST_POINTS)]
    if len(drawn) < len(distinct):
        remarks.append(f"Points are thinned: {len(drawn):,} of {len(locations):,} rows are drawn.")
    drawn = drawn if singly is None else np.union1d(drawn, singly[list(chosen)])
    shown = locations.take(drawn)
    if shown.shapes is not None and len(drawn) > MOST_SHAPES:
        remarks.append("Shapes are drawn as their representative points.")
        shown = replace(shown, shapes=None)
    return drawn, shown.to_series()
