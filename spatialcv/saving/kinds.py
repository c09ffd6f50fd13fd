"""The register of the kinds of test set, exclusion and tiling that a record can hold."""

from collections.abc import Callable
from typing import Any, TypeVar

from spatialcv.saving.fields import Fields, require

_Part = TypeVar("_Part")
_WRITERS: dict[type, tuple[str, Callable[[Any], dict[str, Any]]]] = {}
_READERS: dict[str, tuple[type, Callable[[Fields], Any]]] = {}


class UnknownKindError(ValueError):
    """A record holds a kind that nothing has registered."""


def register_kind(
    name: str,
    cls: type[_Part],
    write: Callable[[_Part], dict[str, Any]],
    read: Callable[[Fields], _Part],
) -> None:
    """Say how a kind of test set, exclusion or tiling is written to files and read back.

    Args:
        name: Its name in files. Start with that of your package, as in ``"belts.downwind"``.
        cls: The class. A subclass may behave otherwise, so it needs an entry of its own.
        write: Gives the members to store: JSON values, and NumPy arrays of numbers or geometry.
        read: Builds the object from those members, which ``Fields`` checks as it hands them over.
    """
    taken = _READERS.get(name, (cls,))[0]
    # The same class may come again, as when a notebook's cell is run twice.
    if (taken.__module__, taken.__qualname__) != (cls.__module__, cls.__qualname__):
        raise ValueError(f"The kind {name!r} belongs to {taken.__name__}. Choose another name.")
    _WRITERS[cls], _READERS[name] = (name, write), (cls, read)


def written(part: Any) -> dict[str, Any]:
    if type(part) not in _WRITERS:
        raise ValueError(
            f"Nothing says how to save a {type(part).__name__}. Describe it with "
            "spatialcv.saving.kinds.register_kind, or save these folds as .csv."
        )
    name, write = _WRITERS[type(part)]
    return {"kind": name, **write(part)}


def restored(fields: Fields, base: type) -> Any:
    """The object that ``fields`` describe, which must be a ``base``."""
    name = fields.value("kind", str)
    if name not in _READERS:
        raise UnknownKindError(name)
    cls, read = _READERS[name]
    require(issubclass(cls, base), "kind")
    return read(fields)
