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


Timed = tuple[Launch, Span]


def _groups(launches: Sequence[Launch]) -> list[list[int]]:
    """The positions of the launches that ran together."""
    groups: dict[Any, list[int]] = defaultdict(list)
    for position, launch in enumerate(launches):
        group = ("alone", position) if launch.group is None else launch.group
        groups[group].append(position)
    return list(groups.values())


def _with_the_times(group: Sequence[Launch]) -> Launch:
    for launch in group:
        if launch.duration_ns is not None:
            return launch
    return group[0]


def _divided(duration_ns: int | None, group: Sequence[Launch]) -> Sequence[int | None]:
    """A group's time by its launches' bytes, in whole parts that add up to it."""
    if duration_ns is None or len(group) == 1:
        return [duration_ns] * len(group)
    weights = [launch.nbytes + 1 for launch in group]  # never zero
    weight_left = sum(weights)
    time_left = duration_ns
    parts = []
    for weight in weights:
        part = time_left * weight // weight_left
        parts.append(part)
        time_left -= part
        weight_left -= weight
    return parts


def spans(launches: Sequence[Launch]) -> list[Span]:
    """When each launch ran. One with no start time follows the one before it."""
    result = [Span(0, None)] * len(launches)
    now_ns = 0
    for positions in progress.tracked(_groups(launches), "Timing"):
        group = [launches[position] for position in positions]
        timed = _with_the_times(group)
        if timed.start_ns is not None:
            now_ns = timed.start_ns
        for position, duration_ns in zip(positions, _divided(timed.duration_ns, group), strict=True):
            result[position] = Span(now_ns, duration_ns)
            now_ns += duration_ns or 0
    return result


def with_spans(launches: Sequence[Launch]) -> list[Timed]:
    return list(zip(launches, spans(launches), strict=True))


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

    def add(self, launch: Launch, span: Span) -> None:
        nbytes = launch.nbytes
        self.count += 1
        self.nbytes += nbytes
        if not launch.inputs and not launch.outputs:
            self.without_shapes += 1
        if launch.hidden:
            self.hidden_bytes += nbytes
        if launch.core is None:
            self.without_core += 1
        elif launch.core == "AiCpu":
            self.fallbacks += 1
            self.fallback_bytes += nbytes
        if span.duration_ns is not None:
            self.duration_ns = (self.duration_ns or 0) + span.duration_ns
        if launch.estimate_ns is not None:
            self.estimate_ns = (self.estimate_ns or 0) + launch.estimate_ns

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


def totals_by(timed: Iterable[Timed], *fields: str) -> dict[tuple[Any, ...], Totals]:
    """Totals for each combination of these fields of a launch, in the order of their first launches."""
    totals: dict[tuple[Any, ...], Totals] = defaultdict(Totals)
    for launch, span in timed:
        totals[tuple([getattr(launch, name) for name in fields])].add(launch, span)
    return totals
