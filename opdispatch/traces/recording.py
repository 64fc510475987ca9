"""The traces that are open, to which each call adds its launches."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from opdispatch.traces.model import Trace

# Those of this thread or task, outermost first.
open_traces: ContextVar[tuple[Trace, ...]] = ContextVar("opdispatch.traces", default=())


def note_transfer(source: str, target: str, nbytes: int) -> None:
    """Tell the open traces of a copy between this machine's own devices."""
    for opened in open_traces.get():
        opened._record_transfer(source, target, nbytes)


@contextlib.contextmanager
def trace() -> Iterator[Trace]:
    """Record the launches of this thread or task. Traces nest, and an outer one sees all that an inner one does."""
    opened = Trace._opened()
    token = open_traces.set((*open_traces.get(), opened))
    try:
        yield opened
    finally:
        opened._is_open = False
        open_traces.reset(token)
