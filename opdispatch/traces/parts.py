"""The devices and the steps of a profile."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Launch
from opdispatch.traces.model import Trace

Part = Literal["device", "step"]
MOST_LISTED = 10


def recorded(launches: Iterable[Launch], part: Part) -> list[int]:
    """The numbers of the devices, or of the steps, that these launches name."""
    return sorted({getattr(launch, part) for launch in launches} - {None})


def listed(numbers: Sequence[int]) -> str:
    if len(numbers) > MOST_LISTED:
        return f"{numbers[0]} to {numbers[-1]}"
    return ", ".join(map(str, numbers))


def _narrowed(trace: Trace, part: Part, number: int) -> Trace:
    numbers = recorded(trace.launches, part)
    if not numbers:
        return trace
    if number not in numbers:
        raise DispatchError(f"no launch is of {part} {number}; the choices are {listed(numbers)}")
    return Trace([launch for launch in trace.launches if getattr(launch, part) == number], trace.clock)


def selected(traces: Sequence[Trace], device: int | None, step: int | None) -> list[Trace]:
    """One device and step of each trace. A prediction names neither, so beside a profile it stays whole."""
    wanted: dict[Part, int | None] = {"device": device, "step": step}
    for part, number in wanted.items():
        if number is None:
            continue
        if not any(recorded(trace.launches, part) for trace in traces):
            raise DispatchError(f"no launch has its {part} recorded, so {part} {number} cannot be picked")
        traces = [_narrowed(trace, part, number) for trace in traces]
    return list(traces)


def by_device(trace: Trace) -> dict[int | None, Trace]:
    launches: dict[int | None, list[Launch]] = defaultdict(list)
    for launch in trace.launches:
        launches[launch.device].append(launch)
    return {device: Trace(own, trace.clock) for device, own in launches.items()}


def paired_by_device(first: Trace, second: Trace) -> dict[int | None, tuple[Trace, Trace]]:
    """What a diff compares. A trace of one device goes with each device of the other; else they go by number."""
    left, right = by_device(first), by_device(second)
    if len(left) <= 1 and len(right) <= 1:
        return {None: (first, second)}
    if len(left) <= 1:
        return {device: (first, own) for device, own in right.items()}
    if len(right) <= 1:
        return {device: (own, second) for device, own in left.items()}
    none_left, none_right = Trace(clock=first.clock), Trace(clock=second.clock)
    return {device: (left.get(device, none_left), right.get(device, none_right)) for device in left | right}


def chip_name(arch: str | None, device: int | None) -> str:
    name = arch or "unnamed chip"
    return name if device is None else f"{name}, device {device}"
