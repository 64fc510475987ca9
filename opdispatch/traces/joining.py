"""Several traces as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from opdispatch.core.specs import Launch
from opdispatch.traces.model import Trace


def _shifted(value: int | None, offset: int) -> int | None:
    return None if value is None else value + offset


def _following(earlier: Sequence[Launch], later: Iterable[Launch]) -> Iterator[Launch]:
    """The later launches, numbered and timed from where the earlier ones end."""
    next_call = max((launch.call + 1 for launch in earlier if launch.call is not None), default=0)
    next_group = max((launch.group + 1 for launch in earlier if launch.group is not None), default=0)
    end_ns = max((launch.start_ns or 0) + (launch.duration_ns or 0) for launch in earlier)
    for launch in later:
        yield replace(
            launch,
            call=_shifted(launch.call, next_call),
            group=_shifted(launch.group, next_group),
            start_ns=_shifted(launch.start_ns, end_ns),
        )


def joined(traces: Iterable[Trace]) -> Trace:
    """One trace after another, with calls, groups and times that go on counting."""
    launches: list[Launch] = []
    for trace in traces:
        if launches:
            launches += list(_following(launches, trace.launches))
        else:
            launches = list(trace.launches)
    return Trace(launches)
