"""The devices and the steps of a profile."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, get_args

import numpy as np

from opdispatch.core.errors import DispatchError
from opdispatch.traces import columns
from opdispatch.traces.columns import Column
from opdispatch.traces.model import Trace
from opdispatch.traces.table import LaunchTable, table_of

Part = Literal["device", "step"]
PARTS = get_args(Part)
MOST_LISTED = 10


def numbers_of(launches: LaunchTable, part: Part) -> Column:
    """The device, or the step, of each launch."""
    if part == "step":
        return launches.step
    return columns.column_of(kind.device for kind in launches.kinds)[launches.kind]


def recorded(launches: LaunchTable, part: Part) -> list[int]:
    """The numbers of the devices, or of the steps, that these launches name."""
    if part == "device":
        return sorted({kind.device for kind in launches.kinds if kind.device is not None})
    return np.unique(launches.step[launches.step != columns.NONE]).tolist()


def listed(numbers: Sequence[int]) -> str:
    if len(numbers) > MOST_LISTED:
        return f"{numbers[0]} to {numbers[-1]}"
    return ", ".join(map(str, numbers))


def _narrowed(trace: Trace, part: Part, number: int) -> Trace:
    launches = table_of(trace)
    numbers = recorded(launches, part)
    if not numbers:
        return trace
    if number not in numbers:
        raise DispatchError(f"no launch is of {part} {number}; the choices are {listed(numbers)}")
    return Trace._of_table(launches.take(np.flatnonzero(numbers_of(launches, part) == number)), trace.clock)


def selected(traces: Sequence[Trace], device: int | None, step: int | None) -> list[Trace]:
    """One device and step of each trace. A prediction names neither, so beside a profile it stays whole."""
    wanted: dict[Part, int | None] = {"device": device, "step": step}
    for part, number in wanted.items():
        if number is None:
            continue
        if not any(recorded(table_of(trace), part) for trace in traces):
            raise DispatchError(f"no launch has its {part} recorded, so {part} {number} cannot be picked")
        traces = [_narrowed(trace, part, number) for trace in traces]
    return list(traces)


def by_device(trace: Trace) -> dict[int | None, Trace]:
    launches = table_of(trace)
    devices = list(dict.fromkeys(kind.device for kind in launches.kinds))
    if len(devices) <= 1:
        return dict.fromkeys(devices, trace)
    order, starts, _ = columns.gathered(launches.labels(attrgetter("device")))
    own_traces = (Trace._of_table(launches.take(own), trace.clock) for own in np.split(order, starts[1:]))
    return dict(zip(devices, own_traces, strict=True))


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
