"""Show progress on a terminal, and nowhere else."""

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

_Item = TypeVar("_Item")
_Arguments = ParamSpec("_Arguments")
_QUIET_SECONDS = 1.0  # before work without a bar shows
_displays: list[Any] = []


@contextmanager
def _display(label: str, total: int | None) -> Iterator[Any]:
    """One line, below that of any work that this is a part of."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn())
    outer = _displays[-1] if _displays else None
    display = outer or Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    task, timer = (
        display.add_task(label, total=total),
        threading.Timer(_QUIET_SECONDS, display.start),
    )
    if outer is None:
        timer.start()
    if total is not None:
        display.start()
    _displays.append(display)
    try:
        yield functools.partial(display.advance, task)
    finally:
        _displays.pop()
        if outer is None:
            timer.cancel()
            timer.join()
            if display.live.is_started:
                display.stop()
        display.remove_task(task)


def _is_watched() -> bool:
    in_front = threading.current_thread() is threading.main_thread()
    return in_front and sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def counting(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Give a function that moves a bar on by one, from any thread."""
    if not _is_watched():
        yield lambda: None
        return
    with _display(label, total) as advance:
        yield advance


def tracked(items: Iterable[_Item], label: str, total: int) -> list[_Item]:
    """The items as a list, with a bar while they come."""
    done = []
    with counting(label, total) as advance:
        for item in items:
            done.append(item)
            advance()
    return done


def shows_progress(
    label: str,
) -> Callable[[Callable[_Arguments, _Item]], Callable[_Arguments, _Item]]:
    """For work that cannot count its steps: show its name and the time that it has taken."""

    def decorate(work: Callable[_Arguments, _Item]) -> Callable[_Arguments, _Item]:
        @functools.wraps(work)
        def watched(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Item:
            if _displays or not _is_watched():
                return work(*arguments, **options)
            with _display(label, None):
                return work(*arguments, **options)

        return watched

    return decorate
