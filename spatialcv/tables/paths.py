"""Hand GDAL a path that it reads as a path."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyogrio.util import vsi_path


@contextmanager
def gdal_path(file: Path) -> Iterator[Path]:
    """``file``, or a link to it where pyogrio would take a "!" or ";" for part of an address."""
    file = file.absolute()
    if file.suffix.lower() == ".zip" or vsi_path(str(file)) == str(file):
        yield file
        return
    with tempfile.TemporaryDirectory() as folder:
        if vsi_path(file.name) == file.name:
            Path(folder, "folder").symlink_to(file.parent)
            yield Path(folder, "folder", file.name)
            return
        for part in file.parent.iterdir():  # a Shapefile is several files
            if part.stem == file.stem:
                Path(folder, "file" + part.suffix).symlink_to(part)
        yield Path(folder, "file" + file.suffix)
