"""Several traces as one."""

from collections.abc import Iterable
from dataclasses import replace

from opdispatch.core.specs import Launch
from opdispatch.traces.model import Trace


def _shifted(value: int | None, offset: int) -> int | None:
    return None if value is None else value + offset


def _moved(launch: Launch, calls: int, groups: int, nanoseconds: int) -> Launch:
    return replace(
        launch,
        call=_shifted(launch.call, calls),
        group=_shifted(launch.group, groups),
        start_ns=_shifted(launch.start_ns, nanoseconds),
    )


def joined(traces: Iterable[Trace]) -> Trace:
    """One trace after another, with calls, groups and times that go on counting."""
    launches: list[Launch] = []
    next_call = next_group = end_ns = 0
    for trace in traces:
        added = trace.launches
        if launches:
            added = [_moved(launch, next_call, next_group, end_ns) for launch in added]
        for launch in added:
            if launch.call is not None:
                next_call = max(next_call, launch.call + 1)
            if launch.group is not None:
                next_group = max(next_group, launch.group + 1)
            end_ns = max(end_ns, (launch.start_ns or 0) + (launch.duration_ns or 0))
        launches += added
    return Trace(launches)
