"""The command line. Nothing heavy is imported until a command runs, so that --help is quick."""

import sys

from spatialcv.cli.app import app


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="spatialcv")
    except (ValueError, OSError, ImportError, RuntimeError, MemoryError) as error:
        message = str(error).strip().split("\n")[0] or type(error).__name__
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
