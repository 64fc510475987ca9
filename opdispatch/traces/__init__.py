"""Traces: the launches that ran, in order."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from opdispatch.scope import open_traces
from opdispatch.specs import Launch


class Timing(NamedTuple):
    """One step of a run: the positions of the launches that it stood for, and when it ran."""

    launches: tuple[int, ...]
    start_ns: int
    duration_ns: int


class Trace:
    """`clock` says whose times the launches carry: this machine's ("host") or a real chip's ("chip")."""

    def __init__(self, launches: Iterable[Launch] = (), clock: Literal["host", "chip"] = "host") -> None:
        self.launches = list(launches)
        self.clock = clock
        self._is_open = False
        self._origin_ns = time.perf_counter_ns()
        self._calls, self._groups = itertools.count(), itertools.count()

    def _record(self, launches: Sequence[Launch], timings: Sequence[Timing]) -> None:
        """Add one call's launches. A task that outlives the `with` block adds nothing."""
        if not (self._is_open and launches):
            return
        call = next(self._calls)
        timed = [replace(launch, call=call) for launch in launches]
        for positions, start_ns, duration_ns in (timing for timing in timings if timing.launches):
            group, (first, *others) = next(self._groups), positions
            timed[first] = replace(
                timed[first], group=group, start_ns=start_ns - self._origin_ns, duration_ns=duration_ns
            )
            for position in others:
                timed[position] = replace(timed[position], group=group)
        self.launches += timed

    def save(self, path: str | os.PathLike[str]) -> None:
        from opdispatch.traces import storage

        storage.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Trace":
        from opdispatch.traces import storage

        return cls(*storage.load(path))

    def __repr__(self) -> str:
        return f"<Trace: {len(self.launches)} launches>"

    def __str__(self) -> str:
        from opdispatch import tables

        return tables.as_text(tables.trace_view(self))


@contextlib.contextmanager
def trace() -> Iterator[Trace]:
    """Record the launches of this thread or task. Traces nest, and an outer one sees all that an inner one does."""
    opened = Trace()
    opened._is_open = True
    token = open_traces.set((*open_traces.get(), opened))
    try:
        yield opened
    finally:
        opened._is_open = False
        open_traces.reset(token)
