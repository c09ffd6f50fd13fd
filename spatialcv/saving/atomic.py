"""Write files so that a failure leaves the earlier file whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary path, and move what was written there to ``path`` on success."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder {target.parent} does not exist. Create it first.")
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Give the name of a file.")
    # A folder of its own also catches the journal files that drivers leave beside their output.
    with tempfile.TemporaryDirectory(prefix=".spatialcv-", dir=target.parent) as folder:
        draft = Path(folder, target.stem + target.suffix.lower())
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
