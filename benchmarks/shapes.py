"""Time buffers and distances on detailed shapes: python -m benchmarks.shapes [SECTION ...]"""

import sys

import geopandas
import numpy as np
import shapely

import spatialcv as scv
from benchmarks.common import (
    EXTENT,
    ORIGIN,
    UTM,
    best_time,
    header,
    in_fresh_process,
    peak_megabytes,
    points,
    row,
)


def frame(shapes, crs=UTM):
    return geopandas.GeoDataFrame(geometry=shapes, crs=crs)


def lakes(centres, radius, vertices, rough=0.02):
    """Lobed outlines with a ragged shore."""
    rng, angle = np.random.default_rng(0), np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    lobes = 0.2 * np.sin(5 * angle + rng.uniform(0, 7, (len(centres), 1)))
    reach = radius * (1 + lobes + rng.uniform(-rough, rough, lobes.shape))
    return shapely.polygons(
        centres[:, None] + reach[..., None] * np.c_[np.cos(angle), np.sin(angle)]
    )


def tracts(n, vertices):
    """A tessellation with winding borders, whose cells are much smaller in its towns."""
    seeds = np.r_[points("uniform", n // 2), points("clustered", n - n // 2)]
    edge = shapely.box(*ORIGIN, *ORIGIN + EXTENT)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds)))
    cells = shapely.intersection(cells, edge)
    cells = cells[shapely.area(cells) > 0]
    # Neighbours cut their common border alike, so that they still share it once it winds.
    step = shapely.length(cells).mean() / vertices
    fine = shapely.segmentize(cells, step)
    return shapely.transform(fine, lambda xy: (xy + 60 * np.sin(xy[:, ::-1] / 170)).round(2))


def roads(n):
    start = points("uniform", n)
    steps = np.random.default_rng(1).normal(0, 80, (n, 5, 2))
    return shapely.linestrings(start[:, None] + steps.cumsum(axis=1))


def summarised(rows, cv):
    return best_time(lambda: cv.make_folds(rows).summary(distances=True))[0]


def summaries():
    centres = ORIGIN + 30_000 * np.indices((10, 10)).reshape(2, -1).T
    header(
        "Folds and their smallest distances, 100 polygons", "400 vertices (s)", "4,000 (s)", "ratio"
    )
    for crs in (UTM, 4326):
        layers = (frame(lakes(centres, 10_000, count)).to_crs(crs) for count in (400, 4000))
        few, many = (summarised(rows, scv.SpatialBlockCV()) for rows in layers)
        row("Projected" if crs == UTM else "Degrees", few, many, many / few)

    along = np.linspace(0, 1, 3000)[:, None]
    motorway = shapely.LineString(ORIGIN + EXTENT * (along + 0.05 * np.sin(along * [9, 23])))
    header("The same, 100,000 short roads", "alone (s)", "with a long line (s)", "ratio")
    for crs in (UTM, 4326):
        for buffer in (None, "1 km"):
            cv = scv.BufferedSpatialCV(buffer_size=buffer) if buffer else scv.SpatialBlockCV()
            rows = frame([*roads(100_000), motorway]).to_crs(crs)
            alone, both = summarised(rows[:-1], cv), summarised(rows, cv)
            name = ("Projected" if crs == UTM else "Degrees") + (f", {buffer}" if buffer else "")
            row(name, alone, both, both / alone)


def buffers():
    rows = frame(tracts(70_000, 500))
    shapes, layers = rows.geometry.to_numpy(), {"projected": rows, "degrees": rows.to_crs(4326)}
    header(
        "Buffered, 70,000 tracts of 500 vertices", "spatialcv (s)", "STRtree per fold (s)", "ratio"
    )
    for metres in (0, 1000, 5000):
        cv = scv.BufferedSpatialCV(block_size="50 km", buffer_size=f"{metres} m")
        splits = list(cv.split(rows))

        def plain(splits=splits, metres=metres):
            tree = shapely.STRtree(shapes)
            return [tree.query(shapes[test], "dwithin", metres)[1] for _, test in splits]

        theirs, near = best_time(plain, 1)
        for (train, _), found in zip(splits, near, strict=True):
            assert np.array_equal(train, np.setdiff1d(np.arange(len(shapes)), found))
        for name, layer in layers.items():
            ours = best_time(lambda cv=cv, layer=layer: list(cv.split(layer)), 2)[0]
            row(f"{metres} m, {name}", ours, theirs, theirs / ours)


def matching():
    header("`KNNDM`, 200 vertices", "polygons (s)", "their centres (s)", "ratio")
    for n in (300, 1000):
        for crs in (UTM, 4326):
            centres = (
                points("uniform", 12, 3)[np.arange(n) % 12] + (points("uniform", n) - ORIGIN) / 12
            )
            cv = scv.KNNDM(prediction_area=frame(shapely.points(points("uniform", 2000, 1))))
            layers = (
                frame(shapes).to_crs(crs)
                for shapes in (lakes(centres, 1500, 200), shapely.points(centres))
            )
            whole, reduced = (
                best_time(lambda rows=rows, cv=cv: cv.make_folds(rows))[0] for rows in layers
            )
            row(
                f"{n:,}, {'projected' if crs == UTM else 'degrees'}",
                whole,
                reduced,
                whole / reduced,
            )


def germany(n):
    return np.random.default_rng(0).uniform([6, 47], [15, 55], (n, 2))


def far_apart():
    lonlat, cv = (
        germany(200_000),
        scv.BufferedSpatialCV(buffer_size="0.1%", block_size="100 km", crs=4326),
    )
    near, far = (
        best_time(lambda xy=xy: cv.make_folds(xy, coordinates=xy))[0]
        for xy in (lonlat, np.r_[lonlat, [[-169.5, -51]]])
    )
    header("A buffer in percent, 200,000 rows", "in Germany (s)", "and one opposite (s)", "ratio")
    row("Buffered blocks", near, far, far / near)
    header("In a process of its own", "seconds", "peak MB")
    for task, name in (
        ("world", "`distance_report`, 1,000,000 rows in Germany, the world as area"),
        ("nndm", "`NNDM`, 30,000 rows in a corner of the area"),
    ):
        row(name, *in_fresh_process("benchmarks.shapes", "--child", task))


def child(task):
    if task == "world":
        xy, area, cv = (
            germany(1_000_000),
            shapely.box(-180, -90, 180, 90),
            scv.SpatialBlockCV(crs=4326),
        )
        seconds = best_time(
            lambda: scv.distance_report(cv, xy, coordinates=xy, prediction_area=area), 1
        )[0]
    else:
        xy = ORIGIN + (points("uniform", 30_000) - ORIGIN) / 4
        cv = scv.NNDM(prediction_area=points("uniform", 1000, 1), crs=UTM)
        seconds = best_time(lambda: cv.make_folds(xy, coordinates=xy), 1)[0]
    print(seconds, peak_megabytes())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(sys.argv[2])
    else:
        for section in (summaries, matching, far_apart, buffers):
            if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
                section()
