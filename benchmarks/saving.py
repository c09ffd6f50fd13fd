"""The time and size of exports: python -m benchmarks.saving"""

import contextlib
import tempfile
from pathlib import Path

import geopandas

import spatialcv as scv
from benchmarks.common import UTM, best_time, header, points, row
from benchmarks.features import BUFFERED, towns


def written(save, name="a.gpkg"):
    """Seconds and megabytes."""

    def work():
        Path(name).unlink(missing_ok=True)
        save(name)

    return best_time(work, repeats=3, budget=30)[0], Path(name).stat().st_size / 1e6


def export(cv, rows):
    folds = cv.make_folds(rows)
    return written(folds.to_file)


def located(pattern, n):
    return geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(*points(pattern, n).T), crs=UTM)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        header(
            "GeoPackage",
            "whole export (s)",
            "`to_file`, rows alone (s)",
            "with Arrow (s)",
        )
        narrow = scv.BufferedSpatialCV(buffer_size="5 km")
        for label, rows, cv in (
            ("1,000,000 rows in towns", towns(10**6), BUFFERED),
            ("300,000 uniform rows in degrees", located("uniform", 300_000).to_crs(4326), narrow),
        ):
            ours = export(cv, rows)[0]
            layer = geopandas.read_file("a.gpkg", layer="rows")
            theirs = (
                written(
                    lambda name, arrow=arrow, layer=layer: layer.to_file(name, use_arrow=arrow)
                )[0]
                for arrow in (False, True)
            )
            row(label, ours, *theirs)
        header("GeoPackage with many folds", "seconds", "MB")
        repeated = scv.BufferedSpatialCV(buffer_size="10 km", n_repeats=50)
        for pattern in ("uniform", "clustered"):
            row(f"5,000 rows, {pattern}, 50 repeats", *export(repeated, located(pattern, 5000)))
        row("5,000 rows, towns, 50 repeats", *export(repeated, towns(5000)))
        rows = located("uniform", 100_000)
        row("100,000 rows, buffered leave-one-out", *export(scv.BufferedLeaveOneOut("5 km"), rows))
        row("100,000 rows, 999 windows", *export(scv.ExpandingWindowCV(100, 100, 100), rows))
