"""Run many tasks that share one body of data through joblib, with a progress bar."""

import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from spatialcv._progress import tracked

Runner = Callable[[str, Sequence[tuple[Any, ...]], str], list[Any]]
# What was sent to Dask workers. With one worker left, joblib runs tasks in this process instead.
_SENT: dict[str, Any] = {}


@contextmanager
def runner(shared: Any, n_jobs: int | None) -> Iterator[Runner]:
    """Give a function that calls a method of ``shared`` once for each tuple of arguments."""
    backend = get_active_backend()[0]
    client = getattr(backend, "client", None) if n_jobs != 1 else None
    streams = backend.supports_return_generator

    def run(method: str, tasks: Sequence[tuple[Any, ...]], label: str) -> list[Any]:
        parallel = Parallel(n_jobs, return_as="generator" if streams else "list")
        # scikit-learn's own filters outlive its calls when threads overlap. This puts them back.
        with warnings.catch_warnings():
            results = parallel(delayed(_call)(handle, method, *task) for task in tasks)
            return tracked(results, label, len(tasks))

    handle = shared if client is None else _send_to_workers(client, shared)
    try:
        yield run
    finally:
        if client is not None:
            del _SENT[handle]
            client.unregister_worker_plugin(handle)


def _send_to_workers(client: Any, shared: Any) -> str:
    """A plugin reaches each worker once and, unlike scattered data, survives the loss of one."""
    from distributed import WorkerPlugin

    plugin, name = WorkerPlugin(), f"spatialcv-{uuid.uuid4().hex}"
    plugin.shared = shared  # type: ignore[attr-defined]
    client.register_plugin(plugin, name=name)
    _SENT[name] = shared
    return name


def _call(handle: Any, method: str, *arguments: Any) -> Any:
    if isinstance(handle, str):
        from distributed import get_worker

        plugins: Any = None if handle in _SENT else get_worker().plugins
        handle = plugins[handle].shared if plugins else _SENT[handle]
    return getattr(handle, method)(*arguments)
