"""The command line. Nothing heavy is imported until a command runs, so that --help is quick."""

import io
import sys
import warnings

from spatialcv.cli.app import app


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console need not have every letter
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda text, *_, **__: print(f"Warning: {text}", file=sys.stderr)
            app(arguments, prog_name="spatialcv")
    except (ValueError, OSError, ImportError, RuntimeError, MemoryError) as error:
        message = str(error).strip().split("\n")[0] or type(error).__name__
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
