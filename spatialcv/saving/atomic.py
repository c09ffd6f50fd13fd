"""Write files so that neither a failure nor another writer loses anything."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pyogrio.errors import DataLayerError, DataSourceError


class RefusedError(OSError):
    """Writing would lose something, so nothing was written."""


@contextmanager
def replacing(
    path: str | os.PathLike[str], lock: Callable[[Path], AbstractContextManager[Any]] = nullcontext
) -> Iterator[Path]:
    """Give a temporary path, and move what was written there to ``path`` on success.

    ``lock`` keeps other writers from the earlier file while it is checked and replaced.
    """
    target = Path(path).expanduser().resolve()
    _check_writable(target)
    before = _state(target)
    try:
        # A folder of its own also catches the journal files that drivers leave beside their output.
        with tempfile.TemporaryDirectory(prefix=".spatialcv-", dir=target.parent) as folder:
            draft = Path(folder, "draft" + target.suffix.lower())
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            with lock(target):
                if _state(target) != before:
                    raise RefusedError(
                        f"Another program changed {target.name} while it was being written. Its "
                        "change was kept, and nothing else was written. Try again."
                    )
                if before is not None:
                    shutil.copymode(target, draft)
                os.replace(draft, target)
    except (RefusedError, PermissionError, FileNotFoundError):
        raise
    except (OSError, sqlite3.OperationalError, DataSourceError, DataLayerError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
            raise  # a fault in a statement, and none of the disk
        # Drivers report a full disk in many ways, and some only by what then goes wrong.
        free = shutil.disk_usage(target.parent).free / 1e6
        raise OSError(
            f"Could not write {target.name}. The disk of {target.parent} may be full: it has "
            f"{free:,.1f} MB free. Make room, or write elsewhere; any earlier file is unchanged. "
            f"The cause given was: {str(error)[-200:]}"
        ) from error


@contextmanager
def replacing_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """``replacing`` for a format that is a folder. An earlier one goes once the new one is in."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder {target.parent} does not exist. Create it first.")
    with tempfile.TemporaryDirectory(prefix=".spatialcv-", dir=target.parent) as folder:
        draft, earlier = Path(folder, "draft"), Path(folder, "earlier")
        yield draft
        try:
            if target.exists():
                target.rename(earlier)
            draft.rename(target)
        except BaseException:
            if earlier.exists():
                earlier.rename(target)
            raise


def _check_writable(target: Path) -> None:
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder {target.parent} does not exist. Create it first.")
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Give the name of a file.")
    # Moving a file over another needs no right to that one, and root has every right.
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(
            f"{target.name} is read-only. Make it writable, or write to another file."
        )


def _state(file: Path) -> tuple[int, ...] | None:
    if not file.exists():
        return None
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
