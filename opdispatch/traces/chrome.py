"""Trace Event JSON, for Perfetto and chrome://tracing."""

import json
import os
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core.specs import Launch
from opdispatch.output import files
from opdispatch.output.text import attribute_texts, estimate_label, estimate_text, spec_text
from opdispatch.traces import columns, json_texts
from opdispatch.traces.columns import Column
from opdispatch.traces.model import Clock, Trace
from opdispatch.traces.parts import chip_name
from opdispatch.traces.spans import spans_of
from opdispatch.traces.summary import CLOCK_NOTES
from opdispatch.traces.table import table_of

MAX_LANES = 64

_chip = attrgetter("arch", "device")


def _free_lanes(start_ns: Column, end_ns: Column) -> Iterator[int]:
    """For each of one chip's calls, the first lane that is free. Past MAX_LANES, all share one more."""
    busy_until: list[int] = []  # by lane
    for start, end in columns.rows(start_ns, end_ns):
        for lane, until in enumerate(busy_until):
            if until <= start or lane == MAX_LANES:
                busy_until[lane] = end
                yield lane
                break
        else:
            yield len(busy_until)
            busy_until.append(end)


def _lanes(chips: Column, start_ns: Column, end_ns: Column) -> Column:
    """Slices in a lane must nest, so calls that overlap, as on a chip's streams, lie apart."""
    lanes = np.zeros(len(chips), np.int8)
    order, firsts, _ = columns.gathered(chips)
    for own in np.split(order, firsts[1:]):
        starts, ends = start_ns[own], end_ns[own]
        if (starts[1:] < ends[:-1]).any():
            lanes[own] = np.fromiter(_free_lanes(starts, ends), np.int8)
    return lanes


def _process_event(process: int, kind: Launch, clock: Clock) -> str:
    name = chip_name(*_chip(kind))
    if clock == "host":
        name += " (host time, not chip time)"
    return json.dumps({"ph": "M", "name": "process_name", "pid": process, "tid": 0, "args": {"name": name}})


class _KindTexts(NamedTuple):
    """The parts of a launch's event round its numbers."""

    track: str
    name: str
    before_group: str
    before_step: str
    closing: str


def _track_text(process: int) -> str:
    return f'{{"ph": "X", "pid": {process}, "tid": '


def _name_text(name: str, category: str) -> str:
    return json_texts.members({"name": name, "cat": category}) + ', "ts": '


def _kind_texts(kind: Launch, process: int) -> _KindTexts:
    first = {
        "core": kind.core,
        "inputs": list(map(spec_text, kind.inputs)),
        "outputs": list(map(spec_text, kind.outputs)),
        "hidden": kind.hidden,
    }
    later: dict[str, Any] = {"reason": kind.reason}
    if kind.attributes:
        later["attributes"] = attribute_texts(kind)  # as text, since JSON has no infinite number
    last = {}
    if kind.estimate_ns is not None and kind.soc:
        last[estimate_label(kind.soc)] = estimate_text(kind.estimate_ns)
    return _KindTexts(
        _track_text(process),
        _name_text(kind.kernel or "?", kind.core or "L0"),
        f', "args": {json.dumps(first)[:-1]}, "group": ',
        json_texts.members(later),
        json_texts.members(last) + "}}",
    )


class _Events:
    """Each call's slice, and then those of its launches. A process, which is a chip, is named before its first call."""

    def __init__(self, trace: Trace) -> None:
        self.table = table = table_of(trace)
        spans = spans_of(table)
        chips = table.labels(_chip)
        calls = columns.gathered(table.call, within=chips)
        self.order, self.call_rows = calls.order, calls.starts  # a row is a place in this order
        self.start_ns = spans.start_ns[calls.order]
        self.duration_ns = columns.or_zero(spans.duration_ns[calls.order])
        self.call_start_ns = np.minimum.reduceat(self.start_ns, calls.starts)
        self.call_end_ns = np.maximum.reduceat(self.start_ns + self.duration_ns, calls.starts)
        call_chips = chips[calls.order[calls.starts]]
        self.lanes = np.repeat(_lanes(call_chips, self.call_start_ns, self.call_end_ns), calls.sizes)

        processes = (columns.numbered(map(_chip, table.kinds)) + 1).tolist()
        self.texts = list(map(_kind_texts, table.kinds, processes))
        self.call_names = [None if x.op is None else _name_text(f"{x.api}{x.op}", "L2") for x in table.kinds]
        self.process_rows = calls.starts[columns.distinct(call_chips).firsts]
        first_kinds = columns.picked(table.kinds, table.kind[calls.order[self.process_rows]])
        self.process_events = [_process_event(number, x, trace.clock) for number, x in enumerate(first_kinds, 1)]

    def _of_launches(self, block: slice, kinds: list[_KindTexts], lanes: list[str]) -> list[str]:
        positions = self.order[block]
        starts, durations = (
            json_texts.microseconds(self.start_ns[block]),
            json_texts.microseconds(self.duration_ns[block]),
        )
        groups = json_texts.whole(self.table.group[positions])
        steps = json_texts.where_given(', "step": ', self.table.step[positions])
        return [
            f'{track}{lane}{name}{start}, "dur": {duration}{before_group}{group}{before_step}{step}{closing}'
            for (track, name, before_group, before_step, closing), lane, start, duration, group, step in zip(
                kinds, lanes, starts, durations, groups, steps, strict=True
            )
        ]

    def of_block(self, block: slice) -> list[str]:
        """An item for each launch, which starts with the events that go before its own."""
        kind = self.table.kind[self.order[block]]
        kinds, lanes = columns.picked(self.texts, kind), json_texts.whole(self.lanes[block] + np.int64(1))
        items = self._of_launches(block, kinds, lanes)

        calls = slice(*np.searchsorted(self.call_rows, [block.start, block.stop]))
        rows = self.call_rows[calls] - block.start
        names = columns.picked(self.call_names, kind[rows])
        starts = json_texts.microseconds(self.call_start_ns[calls])
        durations = json_texts.microseconds(self.call_end_ns[calls] - self.call_start_ns[calls])
        for row, name, start, duration in zip(rows.tolist(), names, starts, durations, strict=True):
            if name:
                items[row] = f'{kinds[row].track}{lanes[row]}{name}{start}, "dur": {duration}}},\n{items[row]}'

        for process in range(*np.searchsorted(self.process_rows, [block.start, block.stop])):
            row = self.process_rows[process] - block.start
            items[row] = f"{self.process_events[process]},\n{items[row]}"
        return items


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    about = json.dumps({"clock": trace.clock, "note": CLOCK_NOTES[trace.clock]})
    events = _Events(trace)
    with files.replacing(path) as file:
        file.write(f'{{"displayTimeUnit": "ns", "otherData": {about}, "traceEvents": ')
        files.write_json_list(file, map(events.of_block, columns.tracked_blocks(len(events.table), "Exporting")))
        file.write("}\n")
