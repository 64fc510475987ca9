"""Where a trace's time and bytes went."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core.specs import Launch
from opdispatch.output.text import counted
from opdispatch.traces import columns
from opdispatch.traces.columns import Column
from opdispatch.traces.table import LaunchTable

CLOCK_NOTES = {
    "host": "Times were measured on the machine that made this trace. They say nothing of the chip's speed.",
    "chip": "Times were recorded on a real chip.",
}


class Tally(NamedTuple):
    """The launches of one kind."""

    kind: Launch
    launches: int
    duration_ns: int | None = None  # their sum, if any has one


def tallies_of(table: LaunchTable, duration_ns: Column) -> list[Tally]:
    """One for each kind, in order. The durations are those of the launches' spans."""
    timed_counts = np.bincount(table.kind[duration_ns != columns.NONE], minlength=len(table.kinds)).tolist()
    sums = columns.sums_by(table.kind, duration_ns, len(table.kinds))
    return [
        Tally(kind, count, total if timed_count else None)
        for kind, count, timed_count, total in zip(table.kinds, table.counts(), timed_counts, sums, strict=True)
    ]


@dataclass
class Totals:
    count: int = 0
    nbytes: int = 0
    duration_ns: int | None = None
    estimate_ns: int | None = None
    hidden_bytes: int = 0
    fallbacks: int = 0
    fallback_bytes: int = 0
    without_shapes: int = 0
    without_core: int = 0

    def add(self, tally: Tally) -> None:
        kind, count, duration_ns = tally
        nbytes = kind.nbytes * count
        self.count += count
        self.nbytes += nbytes
        if not kind.inputs and not kind.outputs:
            self.without_shapes += count
        if kind.hidden:
            self.hidden_bytes += nbytes
        if kind.core is None:
            self.without_core += count
        elif kind.core == "AiCpu":
            self.fallbacks += count
            self.fallback_bytes += nbytes
        if duration_ns is not None:
            self.duration_ns = (self.duration_ns or 0) + duration_ns
        if kind.estimate_ns is not None:
            self.estimate_ns = (self.estimate_ns or 0) + kind.estimate_ns * count

    @property
    def shares(self) -> str:
        if self.without_shapes == self.count:
            return "No shapes were recorded, so the bytes are not known."
        hidden = self.hidden_bytes / (self.nbytes or 1)
        slow = self.fallback_bytes / (self.nbytes or 1)
        text = f"Hidden copies move {hidden:.1%} of the bytes, and fallbacks to AiCpu {slow:.1%}."
        if self.without_shapes:
            text += f" That leaves out {counted(self.without_shapes, 'launch')} with no shapes."
        return text


def tallies_by(tallies: Iterable[Tally], *fields: str) -> dict[tuple[Any, ...], list[Tally]]:
    """For each combination of these fields of a kind, in the order of their first launches."""
    result: dict[tuple[Any, ...], list[Tally]] = defaultdict(list)
    for tally in tallies:
        result[tuple([getattr(tally.kind, name) for name in fields])].append(tally)
    return result


def total_of(tallies: Iterable[Tally]) -> Totals:
    totals = Totals()
    for tally in tallies:
        totals.add(tally)
    return totals


def totals_by(tallies: Iterable[Tally], *fields: str) -> dict[tuple[Any, ...], Totals]:
    return {key: total_of(own) for key, own in tallies_by(tallies, *fields).items()}
