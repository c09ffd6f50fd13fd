"""Time CAST and blockCV beside us, on the same rows: python -m benchmarks.beside_r

It needs Rscript on PATH, with sf and either package. A package that is missing is left out.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import best_time, header, row
from benchmarks.modelling import AREA, clusters, feature_tables, work

SCRIPT = Path(__file__).with_suffix(".R")
CASES = (("knndm", 5_000, 0), ("nndm", 3_000, 0), ("applicability", 10_000, 10_000))
PACKAGES = ("CAST", "blockCV")
NOT_AVAILABLE = 3  # the script's exit status


def write_inputs(folder, task, n, m):
    if task == "applicability":
        tables = dict(zip(("train", "fold", "new"), feature_tables(n, m), strict=True))
    else:
        tables = {"rows": clusters(n), "area": AREA}
    for name, values in tables.items():
        np.savetxt(Path(folder, f"{name}.csv"), values, delimiter=",")


def seconds_in_r(package, task, folder):
    run = subprocess.run(["Rscript", SCRIPT, package, task, folder], stdout=subprocess.PIPE)
    if run.returncode == NOT_AVAILABLE:
        return ""
    run.check_returncode()
    return float(run.stdout.split()[-1])


if __name__ == "__main__":
    if shutil.which("Rscript") is None:
        sys.exit("Rscript is not on PATH. docs/benchmarks.md says how to install it.")
    header("Seconds", "spatialcv", *PACKAGES)
    for task, n, m in CASES:
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(folder, task, n, m)
            theirs = [seconds_in_r(package, task, folder) for package in PACKAGES]
        row(f"{task}, {n:,} rows", best_time(work(task, n, m), 1)[0], *theirs)
