"""Have the library's messages name options, where from Python they would name arguments."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from spatialcv._common import OPTION_NAMES
from spatialcv.cli.options import OPTION_OF, Design, Modelling, Source

_OWN = ("min_distance", "columns", "outline")
_RENAMED = {
    "rows=False": "no_rows", "y": "target", "timestamps": "time", "end_times": "end_time",
    "sample_weight": "weights", "hierarchy": "groups", "timestamp": "map_time",
    "by": "scores_by", "n_neighbors": "spatial_lag", **OPTION_OF,
}  # fmt: skip


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


@contextmanager
def speaking(changes: Mapping[str, str] | None = None) -> Iterator[None]:
    same = {
        name: name
        for name in (
            *Source.__annotations__,
            *Design.__annotations__,
            *Modelling.__annotations__,
            *_OWN,
        )
    }
    options = {name: flag(option) for name, option in (same | _RENAMED).items()}
    token = OPTION_NAMES.set(options | dict(changes or {}))
    try:
        yield
    finally:
        OPTION_NAMES.reset(token)
