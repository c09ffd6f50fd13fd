"""The shapes that go on a map of folds, and what may be shown without the rows."""

from collections.abc import Sequence

import geopandas
import numpy as np

from spatialcv._common import arg
from spatialcv.folds.result import Folds
from spatialcv.geo.shapes.zones import surroundings, zone
from spatialcv.geo.tilings.regions import Charted, Voronoi


def buffer_zones(
    folds: Folds, chosen: Sequence[int], most_sites: int
) -> geopandas.GeoDataFrame | None:
    """The buffer around each chosen fold's held-out places, with the ``tolerance`` of its edge."""
    plan, samples, numbers = folds.plan.space, folds.samples, np.array(chosen, int)
    distinct, position = np.unique(folds.plan.along_axes(numbers)[0], return_inverse=True)
    reach = next(filter(None, (rule.reach(samples, distinct) for rule in plan.exclusions)), None)
    if reach is None or not reach[0].any():
        return None
    (radius, on_ground), locations = reach, samples.need("coordinates")
    space = locations.space(on_ground)
    if (rows := plan.tests.single_rows) is not None:
        areas, tolerance = surroundings(space.take(rows[distinct]), radius), 0.002 * radius
    else:
        held_out = (space.take(plan.tests.mask(samples, fold)) for fold in distinct)
        zones = [zone(tested, radius[0], most_sites) for tested in held_out]
        areas, tolerance = (np.array(column) for column in zip(*zones, strict=True))
    table = {"fold": numbers, "distance": radius[position], "tolerance": tolerance[position]}
    frame = geopandas.GeoDataFrame(table, geometry=locations.drawn(areas[position], on_ground))
    return frame[~frame.is_empty] if not frame.is_empty.all() else None


def refuse_revealing_blocks(folds: Folds) -> None:
    """Blocks drawn around a single location give its position away through their edges."""
    partitions = folds.plan.blocks
    for partition in partitions.repeats if partitions else ():
        assert partition.blocks is not None
        tiling = partition.blocks.tiling
        space = folds.samples.need("coordinates").space(partition.blocks.on_ground).points
        if isinstance(tiling, Charted):
            space = tiling.chart.flatten(space)
            tiling = tiling.flat
        if isinstance(tiling, Voronoi):
            if tiling.tree.query(space.embedded)[0].min() <= 1e-9 * max(space.sides):
                raise ValueError(
                    f"{arg('rows=False')} cannot hide the rows: some blocks are drawn around "
                    f"single locations. Use {arg('block_shape', 'grid')} or 'hexagon'."
                )
