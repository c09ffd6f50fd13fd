"""How each tiling is written and read. The names here are the file format: docs/format.md."""

from typing import Any

from spatialcv.geo.surfaces import Globe
from spatialcv.geo.tilings.blocks import MAX_BLOCKS_ACROSS, MAX_KMEANS_BLOCKS, Blocks
from spatialcv.geo.tilings.chart import Chart
from spatialcv.geo.tilings.grids import Bands, Hexagons, Squares, Tiling
from spatialcv.geo.tilings.regions import Charted, Polygons, Voronoi
from spatialcv.saving.fields import Fields, require
from spatialcv.saving.kinds import register_kind, restored, written

_ANY_KEY = 2**62  # above every block's key, and within a 64-bit integer


def write_blocks(blocks: Blocks) -> dict[str, Any]:
    return {"tiling": written(blocks.tiling), "tiles": blocks.keys, "on_ground": blocks.on_ground}


def read_blocks(fields: Fields, count: int) -> Blocks:
    tiling = restored(fields.part("tiling"), Tiling)
    below = len(tiling.shapes) if isinstance(tiling, Polygons) else _ANY_KEY
    return Blocks(tiling, fields.positions("tiles", below, count), fields.value("on_ground", bool))


def _write_grid(grid: Squares | Hexagons | Bands) -> dict[str, Any]:
    return {
        "origin_x": grid.west,
        "origin_y": grid.south,
        "width": grid.size,
        "tiles_across": grid.n_columns,
        "tiles_up": grid.n_rows,
    }


def _read_grid(fields: Fields) -> tuple[float, float, float, int, int]:
    require(fields.number("width") > 0, "width")
    return (
        fields.number("origin_x"),
        fields.number("origin_y"),
        fields.number("width"),
        fields.count("tiles_across", _ANY_KEY),
        fields.count("tiles_up", 2 * MAX_BLOCKS_ACROSS),
    )


def _write_bands(bands: Bands) -> dict[str, Any]:
    return _write_grid(bands) | {
        "semi_major_axis": bands.globe.a,
        "flattening": bands.globe.f,
        "band_height": bands.band_degrees,
        "half_extent": bands.half_span,
        "offset": bands.phase,
    }


def _read_bands(fields: Fields) -> Bands:
    globe = Globe(fields.number("semi_major_axis", 0), fields.number("flattening"))
    height, half_extent = fields.number("band_height", 0), fields.number("half_extent", 0)
    return Bands(*_read_grid(fields), globe, height, half_extent, fields.number("offset"))


def _write_nearest(cells: Voronoi) -> dict[str, Any]:
    return {"points": cells.centres, "tile": cells.labels, "bounds": cells.frame}


def _read_nearest(fields: Fields) -> Voronoi:
    points = fields.array("points", range(1, fields.n_rows + MAX_KMEANS_BLOCKS + 1), 2)
    west, south, east, north = map(float, fields.value("bounds", list))
    tile = fields.positions("tile", len(points), len(points))
    return Voronoi(points, tile, (west, south, east, north))


def _write_projected(tiling: Charted) -> dict[str, Any]:
    return {
        "longitude": tiling.chart.lon,
        "latitude": tiling.chart.lat,
        "sphere_radius": tiling.chart.radius,
        "tiling": written(tiling.flat),
    }


def _read_projected(fields: Fields) -> Charted:
    chart = Chart(*map(fields.number, ("longitude", "latitude", "sphere_radius")))
    return Charted(chart, restored(fields.part("tiling"), Tiling))


register_kind("squares", Squares, _write_grid, lambda fields: Squares(*_read_grid(fields)))
register_kind("hexagons", Hexagons, _write_grid, lambda fields: Hexagons(*_read_grid(fields)))
register_kind("latitude_bands", Bands, _write_bands, _read_bands)
register_kind("nearest_point", Voronoi, _write_nearest, _read_nearest)
register_kind("equal_area", Charted, _write_projected, _read_projected)
register_kind(
    "polygons",
    Polygons,
    lambda tiling: {"geometry": tiling.shapes},
    lambda fields: Polygons(fields.geometry("geometry")),
)
