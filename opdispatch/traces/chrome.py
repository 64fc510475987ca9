"""Trace Event JSON, for Perfetto and chrome://tracing."""

import json
import os
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from opdispatch.core.specs import Launch
from opdispatch.output import files, progress
from opdispatch.output.text import attribute_texts, estimate_label, estimate_text, spec_text
from opdispatch.traces.model import Clock, Trace
from opdispatch.traces.parts import chip_name
from opdispatch.traces.summary import CLOCK_NOTES, Span, Timed, with_spans

MAX_LANES = 64
NS_PER_MICROSECOND = 1000

Event = dict[str, Any]


@dataclass
class _Process:
    """One chip's lanes. Slices in a lane must nest, so calls that overlap, as on a chip's streams, lie apart."""

    number: int
    busy_until: list[int] = field(default_factory=list)  # by lane

    def take_lane(self, start_ns: int, end_ns: int) -> int:
        """The first lane that is free. Past MAX_LANES, all share one more."""
        for lane, busy_until in enumerate(self.busy_until):
            if busy_until <= start_ns or lane == MAX_LANES:
                self.busy_until[lane] = end_ns
                return lane
        self.busy_until.append(end_ns)
        return len(self.busy_until) - 1


def _by_call(trace: Trace) -> list[list[Timed]]:
    calls: dict[Hashable, list[Timed]] = defaultdict(list)
    for position, (launch, span) in enumerate(with_spans(trace.launches)):
        call = ("alone", position) if launch.call is None else launch.call
        calls[launch.arch, launch.device, call].append((launch, span))
    return list(calls.values())


def _process_event(process: _Process, launch: Launch, clock: Clock) -> Event:
    name = chip_name(launch.arch, launch.device)
    if clock == "host":
        name += " (host time, not chip time)"
    return {"ph": "M", "name": "process_name", "pid": process.number, "tid": 0, "args": {"name": name}}


def _slice(name: str, category: str, start_ns: int, duration_ns: int) -> Event:
    return {"name": name, "cat": category, "ts": start_ns / NS_PER_MICROSECOND, "dur": duration_ns / NS_PER_MICROSECOND}


def _launch_slice(launch: Launch, span: Span) -> Event:
    event = _slice(launch.kernel or "?", launch.core or "L0", span.start_ns, span.duration_ns or 0)
    event["args"] = {
        "core": launch.core,
        "inputs": list(map(spec_text, launch.inputs)),
        "outputs": list(map(spec_text, launch.outputs)),
        "hidden": launch.hidden,
        "group": launch.group,
        "reason": launch.reason,
    }
    if launch.attributes:
        event["args"]["attributes"] = attribute_texts(launch)  # as text, since JSON has no infinite number
    if launch.step is not None:
        event["args"]["step"] = launch.step
    if launch.estimate_ns is not None and launch.soc:
        event["args"][estimate_label(launch.soc)] = estimate_text(launch.estimate_ns)
    return event


def _events(trace: Trace) -> Iterator[Event]:
    processes: dict[Hashable, _Process] = {}
    for call in progress.tracked(_by_call(trace), "Exporting"):
        first, _ = call[0]
        chip = (first.arch, first.device)
        if chip not in processes:
            processes[chip] = _Process(len(processes) + 1)
            yield _process_event(processes[chip], first, trace.clock)
        process = processes[chip]
        start_ns = min(span.start_ns for _, span in call)
        end_ns = max(span.start_ns + (span.duration_ns or 0) for _, span in call)
        track = {"ph": "X", "pid": process.number, "tid": process.take_lane(start_ns, end_ns) + 1}
        if first.op is not None:
            yield track | _slice(f"{first.api}{first.op}", "L2", start_ns, end_ns - start_ns)
        for launch, span in call:
            yield track | _launch_slice(launch, span)


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    about = json.dumps({"clock": trace.clock, "note": CLOCK_NOTES[trace.clock]})
    with files.replacing(path) as file:
        file.write(f'{{"displayTimeUnit": "ns", "otherData": {about}, "traceEvents": ')
        files.write_json_list(file, _events(trace))
        file.write("}\n")
