"""The command line. Nothing heavy is imported until a command runs, so that --help is quick."""

import re
import sys

from spatialcv.cli.app import app

# Errors from the library name its arguments; here those are options.
_ARGUMENT = re.compile(
    r"(?<![-\w'\"])(?:(n_splits|n_repeats|block_size|block_shape|buffer_size|skip_rows|min_distance"
    r"|prediction_area)\b=?|(crs|units|groups|features|encoding|columns|assignment)=)"
)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="spatialcv")
    except (ValueError, OSError, ImportError, RuntimeError, MemoryError) as error:
        message = str(error).strip().split("\n")[0] or type(error).__name__
        print(f"Error: {_ARGUMENT.sub(_as_option, message)}", file=sys.stderr)
        sys.exit(2)


def _as_option(match: re.Match[str]) -> str:
    takes_value = match[0].endswith("=") and match.string[match.end() :][:1] not in " ,."
    return "--" + (match[1] or match[2]).replace("_", "-") + " " * takes_value
