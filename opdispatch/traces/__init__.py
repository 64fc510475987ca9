"""Traces: the launches that ran, in order."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Literal

from opdispatch.core.specs import Launch, Timing

# Those of this thread or task, outermost first.
open_traces: ContextVar[tuple["Trace", ...]] = ContextVar("opdispatch.traces", default=())


class Trace:
    """`clock` says whose times the launches carry: this machine's ("host") or a real chip's ("chip")."""

    def __init__(self, launches: Iterable[Launch] = (), clock: Literal["host", "chip"] = "host") -> None:
        self.launches = list(launches)
        self.clock = clock
        self._is_open = False
        self._origin_ns = time.perf_counter_ns()
        self._calls, self._groups = itertools.count(), itertools.count()

    @classmethod
    def _opened(cls) -> "Trace":
        opened = cls()
        opened._is_open = True
        return opened

    @classmethod
    def _joined(cls, traces: Iterable["Trace"]) -> "Trace":
        """One trace after another, with calls, groups and times that go on counting."""
        launches: list[Launch] = []
        for each in traces:
            ends = {
                "call": max((x.call + 1 for x in launches if x.call is not None), default=0),
                "group": max((x.group + 1 for x in launches if x.group is not None), default=0),
                "start_ns": max(((x.start_ns or 0) + (x.duration_ns or 0) for x in launches), default=0),
            }
            launches += (
                [
                    replace(
                        x,
                        **{name: getattr(x, name) + end for name, end in ends.items() if getattr(x, name) is not None},
                    )
                    for x in each.launches
                ]
                if launches
                else each.launches
            )
        return cls(launches)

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
        from opdispatch.output.text import aligned
        from opdispatch.traces.views import launch_rows

        return "\n".join(aligned(launch_rows(list(enumerate(self.launches, 1)), self.clock)))

    def _repr_html_(self) -> str:
        from opdispatch.output import html
        from opdispatch.traces.summary import CLOCK_NOTES
        from opdispatch.traces.views import launch_rows

        shown = list(enumerate(self.launches[: html.NOTEBOOK_ROWS], 1))
        caption = f"{len(shown):,} of {len(self.launches):,} launches"
        return html.notebook_table(caption, launch_rows(shown, self.clock), [CLOCK_NOTES[self.clock]])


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
