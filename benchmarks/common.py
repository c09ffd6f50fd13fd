"""Inputs, a timer and a table printer for the benchmarks."""

import gc
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

EXTENT = 600_000  # metres
ORIGIN = np.array([200_000.0, 5_000_000.0])
UTM = "EPSG:32633"
PATTERNS = ("uniform", "clustered", "lines")


def points(pattern, n, seed=0):
    """Points in a 600 km square of UTM zone 33."""
    rng = np.random.default_rng(seed)
    if pattern == "uniform":
        unit = rng.random((n, 2))
    elif pattern == "clustered":
        unit = rng.random((200, 2))[rng.integers(200, size=n)] + rng.normal(0, 0.01, (n, 2))
    else:
        start, end = rng.random((2, 40, 2))[:, rng.integers(40, size=n)]
        unit = start + rng.random((n, 1)) * (end - start) + rng.normal(0, 0.0005, (n, 2))
    return ORIGIN + EXTENT * unit


def to_degrees(xy):
    import pyproj

    return np.column_stack(pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(*xy.T))


def best_time(work, repeats=5, budget=4.0):
    """The shortest of several runs in seconds, and the result. Slow work runs fewer times."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        result = None
        gc.collect()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_megabytes():
    """The process's largest resident size so far. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def in_fresh_process(module, *arguments):
    """Run a benchmark's child mode, for a peak memory of its own, and read its numbers."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [float(value) for value in output.splitlines()[-1].split()]


def row(*cells):
    print(
        "| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
