"""A progress bar for work on many launches. It shows only on a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
SHOWN_FROM = 50_000
STRIDE = 2048


@contextlib.contextmanager
def bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes how much is done."""
    if total < SHOWN_FROM or not (sys.stderr and sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(description, total=total)
        yield lambda done: progress.update(task, completed=done)


def tracked(items: Sequence[T], description: str) -> Iterator[T]:
    with bar(description, len(items)) as report:
        for start in range(0, len(items), STRIDE):
            report(start)
            yield from items[start : start + STRIDE]
