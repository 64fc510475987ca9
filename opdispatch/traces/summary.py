"""Where a trace's time and bytes went."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opdispatch.core.specs import Launch
from opdispatch.output import progress
from opdispatch.output.text import counted

CLOCK_NOTES = {
    "host": "Times were measured on the machine that made this trace. They say nothing of the chip's speed.",
    "chip": "Times were recorded on a real chip.",
}


class Span(NamedTuple):
    start_ns: int
    duration_ns: int | None


def spans(launches: Sequence[Launch]) -> list[Span]:
    """When each launch ran. Those that ran together divide their group's time by their bytes."""
    groups: dict[Any, list[int]] = defaultdict(list)
    for position, launch in enumerate(launches):
        groups[(position,) if launch.group is None else launch.group].append(position)
    result, cursor = [Span(0, None)] * len(launches), 0
    for positions in progress.tracked(list(groups.values()), "Timing"):
        first = next((launches[at] for at in positions if launches[at].duration_ns is not None), launches[positions[0]])
        cursor = cursor if first.start_ns is None else first.start_ns
        weights = [launches[at].nbytes + 1 for at in positions] if len(positions) > 1 else [1]
        time_left, weight_left = first.duration_ns, sum(weights)
        for position, weight in zip(positions, weights, strict=True):
            share = None if time_left is None else time_left * weight // weight_left
            result[position] = Span(cursor, share)
            if time_left is not None and share is not None:
                cursor, time_left, weight_left = cursor + share, time_left - share, weight_left - weight
    return result


@dataclass
class Totals:
    count: int = 0
    nbytes: int = 0
    duration_ns: int | None = None
    hidden_bytes: int = 0
    fallbacks: int = 0
    fallback_bytes: int = 0
    without_shapes: int = 0
    without_core: int = 0

    def add(self, launch: Launch, span: Span) -> None:
        nbytes, is_fallback = launch.nbytes, launch.core == "AiCpu"
        self.count, self.nbytes = self.count + 1, self.nbytes + nbytes
        self.without_shapes += not (launch.inputs or launch.outputs)
        self.without_core += launch.core is None
        self.hidden_bytes += nbytes * launch.hidden
        self.fallbacks, self.fallback_bytes = self.fallbacks + is_fallback, self.fallback_bytes + nbytes * is_fallback
        if span.duration_ns is not None:
            self.duration_ns = (self.duration_ns or 0) + span.duration_ns

    @property
    def shares(self) -> str:
        if self.without_shapes == self.count:
            return "No shapes were recorded, so the bytes are not known."
        hidden, slow = (part / (self.nbytes or 1) for part in (self.hidden_bytes, self.fallback_bytes))
        gap = f" That leaves out {counted(self.without_shapes, 'launch')} with no shapes." * bool(self.without_shapes)
        return f"Hidden copies move {hidden:.1%} of the bytes, and fallbacks to AiCpu {slow:.1%}.{gap}"


def totals_by(timed: Iterable[tuple[Launch, Span]], *fields: str) -> dict[tuple[Any, ...], Totals]:
    """Totals for each combination of these fields of a launch, in the order of their first launches."""
    totals: dict[tuple[Any, ...], Totals] = defaultdict(Totals)
    for launch, span in timed:
        totals[tuple([getattr(launch, name) for name in fields])].add(launch, span)
    return totals
