"""The command line. Nothing heavy is imported until a command runs, so that --help is quick."""

import re
import sys
from typing import Any

from spatialcv.cli.app import app

# Errors from the library name its arguments; here those are options.
_RESPELLINGS: dict[str, Any] = {
    r"(?<![-\w'\"])(n_splits|n_repeats|block_size|block_shape|buffer_size|skip_rows|min_distance"
    r"|prediction_area)\b": lambda name: "--" + name[0].replace("_", "-"),
    r"\b(?:crs|units|groups|features|encoding|columns|assignment)(?==)"
    r"|(?:(?<=[Gg]ive )|(?<= or ))(?:crs|units|layer|sep|decimal)\b(?! of)": lambda name: (
        "--" + name[0]
    ),
    r"\btimestamps(?==| is| has)": "--time",
    r"^y\b|(?<=needs )y\b": "--target",
    r"(--[a-z-]+)=(?=[ ,.])": r"\1",
    r"(--[a-z-]+)=": r"\1 ",
}


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="spatialcv")
    except (ValueError, OSError, ImportError, RuntimeError, MemoryError) as error:
        message = str(error).strip().split("\n")[0] or type(error).__name__
        for pattern, option in _RESPELLINGS.items():
            message = re.sub(pattern, option, message)
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
