"""Run many tasks that share one body of data through joblib, with a progress bar."""

import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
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

    with nullcontext(shared) if client is None else _sent_to_workers(client, shared) as handle:
        yield run


@dataclass(frozen=True)
class Cluster:
    """Dask's workers, each of which has been sent one object."""

    client: Any
    handle: str

    @property
    def n_threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def call(self, method: str, *arguments: Any) -> Any:
        """Run one of the object's methods on any worker, and wait for it."""
        return self.client.submit(_call, self.handle, method, *arguments, pure=False).result()


@contextmanager
def on_cluster(shared: Any, n_jobs: int | None) -> Iterator[Cluster | None]:
    """The workers of the current Dask client, if there is one and ``n_jobs`` is not 1."""
    client = None
    if "distributed" in sys.modules and n_jobs != 1:
        with suppress(ValueError):  # there is none
            client = sys.modules["distributed"].default_client()
    if client is None:
        yield None
        return
    with _sent_to_workers(client, shared) as handle:
        yield Cluster(client, handle)


@contextmanager
def _sent_to_workers(client: Any, shared: Any) -> Iterator[str]:
    """A plugin reaches each worker once and, unlike scattered data, survives the loss of one."""
    from distributed import WorkerPlugin

    plugin, name = WorkerPlugin(), f"spatialcv-{uuid.uuid4().hex}"
    plugin.shared = shared  # type: ignore[attr-defined]
    client.register_plugin(plugin, name=name)
    _SENT[name] = shared
    try:
        yield name
    finally:
        del _SENT[name]
        client.unregister_worker_plugin(name)


def _call(handle: Any, method: str, *arguments: Any) -> Any:
    if isinstance(handle, str):
        from distributed import get_worker

        plugins: Any = None if handle in _SENT else get_worker().plugins
        handle = plugins[handle].shared if plugins else _SENT[handle]
    return getattr(handle, method)(*arguments)
