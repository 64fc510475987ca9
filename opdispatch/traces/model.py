"""A trace: launches in order, and whose clock timed them."""

import functools
import itertools
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, SupportsIndex

from opdispatch.core.specs import Launch, Timing

if TYPE_CHECKING:
    from opdispatch.traces.table import LaunchTable

Clock = Literal["host", "chip"]


class Transfer(NamedTuple):
    """A copy between this machine's host and its GPU. The chip makes no such copy, so it is not a launch."""

    source: str
    target: str
    nbytes: int
    after_launches: int  # how many the trace held: the next belongs to the call that made it, if a call did

    def __str__(self) -> str:
        return f"transfer before #{self.after_launches + 1}: {self.nbytes:,} bytes from {self.source} to {self.target}"


class Trace:
    """`clock` says whose times the launches carry: this machine's ("host") or a real chip's ("chip")."""

    _table: "LaunchTable"  # of a trace that was read from a file

    def __init__(
        self, launches: Iterable[Launch] = (), clock: Clock = "host", transfers: Iterable[Transfer] = ()
    ) -> None:
        self.launches = list(launches)
        self.transfers = list(transfers)
        self.clock = clock
        self._is_open = False
        self._origin_ns = time.perf_counter_ns()
        self._calls = itertools.count()
        self._groups = itertools.count()

    @functools.cached_property
    def launches(self) -> list[Launch]:
        """A plain list. A trace from a file makes it when first asked, which the commands never do."""
        return list(self._table)

    def _unlisted(self) -> "LaunchTable | None":
        """The table, unless there is a list, which may have changed since."""
        return None if "launches" in vars(self) else self._table

    @classmethod
    def _of_table(cls, table: "LaunchTable", clock: Clock, transfers: Iterable[Transfer] = ()) -> "Trace":
        trace = cls((), clock, transfers)
        trace._table = table
        del trace.launches
        return trace

    @classmethod
    def _opened(cls) -> "Trace":
        opened = cls()
        opened._is_open = True
        return opened

    def _record(self, launches: Sequence[Launch], timings: Sequence[Timing]) -> None:
        """Add one call's launches. A task that outlives the `with` block adds nothing."""
        if not (self._is_open and launches):
            return
        call = next(self._calls)
        timed = [replace(launch, call=call) for launch in launches]
        for positions, start_ns, duration_ns in timings:
            if not positions:
                continue
            group = next(self._groups)
            first, *others = positions
            timed[first] = replace(
                timed[first], group=group, start_ns=start_ns - self._origin_ns, duration_ns=duration_ns
            )
            for position in others:
                timed[position] = replace(timed[position], group=group)
        self.launches += timed

    def _record_transfer(self, source: str, target: str, nbytes: int) -> None:
        if self._is_open and nbytes:
            self.transfers.append(Transfer(source, target, nbytes, len(self.launches)))

    def save(self, path: str | os.PathLike[str]) -> None:
        from opdispatch.traces import storage

        storage.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Trace":
        from opdispatch.traces import storage

        table, clock, transfers = storage.load(path)
        if cls is Trace:
            return cls._of_table(table, clock, transfers)
        trace = cls(list(table), clock)  # a subclass's constructor may read the launches, and take no transfers
        trace.transfers = transfers
        return trace

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        _ = self.launches  # made now, so that a shallow copy shares the list
        return super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<Trace: {len(self._unlisted() or self.launches)} launches>"

    def __str__(self) -> str:
        from opdispatch.traces.listing import launch_lines
        from opdispatch.traces.table import table_of

        rows = launch_lines(table_of(self), self.clock)
        return "\n".join([*rows, *map(str, self.transfers)])

    def _repr_html_(self) -> str:
        from opdispatch.output import html
        from opdispatch.traces.listing import launch_rows
        from opdispatch.traces.summary import CLOCK_NOTES
        from opdispatch.traces.table import tabulated

        shown = tabulated(self.launches[: html.NOTEBOOK_ROWS])
        caption = f"{len(shown):,} of {len(self.launches):,} launches"
        return html.notebook_table(
            caption,
            launch_rows(shown, self.clock),
            [CLOCK_NOTES[self.clock], *map(str, self.transfers[: html.NOTEBOOK_ROWS])],
        )
