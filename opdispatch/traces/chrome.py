"""Trace Event JSON, for Perfetto and chrome://tracing."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from opdispatch.output import files, progress
from opdispatch.output.text import spec_text
from opdispatch.traces import Trace
from opdispatch.traces.summary import CLOCK_NOTES, spans

MAX_LANES = 64


def _events(trace: Trace) -> Iterator[dict[str, Any]]:
    timed = list(zip(trace.launches, spans(trace.launches), strict=True))
    calls = defaultdict(list)
    for position, (launch, span) in enumerate(timed):
        calls[launch.arch, (position,) if launch.call is None else launch.call].append((launch, span))
    # Slices on one track must nest, so calls that overlap, as on a chip's streams, get tracks of their own.
    lane_ends: dict[str | None, list[int]] = {}
    for members in progress.tracked(list(calls.values()), "Exporting"):
        first = members[0][0]
        start, end = min(span[0] for _, span in members), max(span[0] + (span[1] or 0) for _, span in members)
        if first.arch not in lane_ends:
            lane_ends[first.arch] = []
            name = f"{first.arch or 'chip'}{' (host time, not chip time)' * (trace.clock == 'host')}"
            yield {"ph": "M", "name": "process_name", "pid": len(lane_ends), "tid": 0, "args": {"name": name}}
        ends = lane_ends[first.arch]
        lane = next((at for at, busy_until in enumerate(ends) if busy_until <= start), min(len(ends), MAX_LANES))
        ends[lane : lane + 1] = [end]
        track = {"ph": "X", "pid": list(lane_ends).index(first.arch) + 1, "tid": lane + 1}
        if first.op is not None:
            name = f"{first.api}{first.op}"
            yield track | {"name": name, "cat": "L2", "ts": start / 1000, "dur": (end - start) / 1000}
        for launch, span in members:
            details = {
                "core": launch.core,
                "inputs": [*map(spec_text, launch.inputs)],
                "outputs": [*map(spec_text, launch.outputs)],
                "hidden": launch.hidden,
                "group": launch.group,
                "reason": launch.reason,
            }
            times = {"ts": span.start_ns / 1000, "dur": (span.duration_ns or 0) / 1000}
            yield track | {"name": launch.kernel or "?", "cat": launch.core or "L0", **times, "args": details}


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    about = json.dumps({"clock": trace.clock, "note": CLOCK_NOTES[trace.clock]})
    with files.replacing(path) as file:
        file.write(f'{{"displayTimeUnit": "ns", "otherData": {about}, "traceEvents": [')
        for position, event in enumerate(_events(trace)):
            file.write(f"{',' * bool(position)}\n{json.dumps(event)}")
        file.write("\n]}\n")
