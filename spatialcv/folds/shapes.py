"""The shapes that go on a map of folds, and what may be shown without the rows."""

from collections.abc import Sequence

import geopandas
import numpy as np

from spatialcv.folds.exclusions import Buffer, Radii
from spatialcv.folds.result import Folds
from spatialcv.folds.tables import block_partitions, spatial_axis
from spatialcv.folds.testsets import Crossed, EachRow
from spatialcv.geo.regions import Charted, Voronoi
from spatialcv.geo.zones import surroundings, zone


def buffer_zones(
    folds: Folds, chosen: Sequence[int], most_sites: int
) -> geopandas.GeoDataFrame | None:
    """The buffer around each chosen fold's held-out places, with the ``tolerance`` of its edge."""
    plan, samples, numbers = spatial_axis(folds.plan), folds.samples, np.array(chosen)
    buffer, radii = plan.find(Buffer), plan.find(Radii)
    if radii is None and (buffer is None or buffer.size.value == 0):
        return None
    tests, locations = folds.plan.tests, samples.need("coordinates")
    in_space = tests.axes(numbers)[0] if isinstance(tests, Crossed) else numbers
    distinct, position = np.unique(in_space, return_inverse=True)
    on_ground = buffer.size.on_ground if buffer else True
    space = locations.space(on_ground)
    radius = np.full(len(distinct), buffer.size.value if buffer else 0.0)
    if radii is not None:
        radius = radii.radius[distinct]
        radius = space.metric.arc(radius) if space.shapes is None else radius
    if isinstance(plan.tests, EachRow):
        areas, tolerance = surroundings(space.take(distinct), radius), 0.002 * radius
    else:
        held_out = (space.take(plan.tests.mask(samples, fold)) for fold in distinct)
        zones = [zone(rows, radius[0], most_sites) for rows in held_out]
        areas, tolerance = (np.array(column) for column in zip(*zones, strict=True))
    table = {"fold": numbers, "distance": radius[position], "tolerance": tolerance[position]}
    frame = geopandas.GeoDataFrame(table, geometry=locations.drawn(areas[position], on_ground))
    return frame[~frame.is_empty] if not frame.is_empty.all() else None


def refuse_revealing_blocks(folds: Folds) -> None:
    """Blocks drawn around a single location give its position away through their edges."""
    partitions = block_partitions(folds.plan)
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
                    "rows=False cannot hide the rows here: some blocks are drawn around single "
                    "locations. Share folds made with block_shape='grid' or 'hexagon'."
                )
