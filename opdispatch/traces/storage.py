"""The trace file. docs/traces.md gives its format."""

import contextlib
import csv
import itertools
import json
import os
import sys
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field, StrictBool
from typing_extensions import NotRequired, TypedDict

from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Core, Launch
from opdispatch.core.user_input import as_path, decoded
from opdispatch.output import files, progress
from opdispatch.traces import columns, json_texts, scanning
from opdispatch.traces.model import Clock, Trace, Transfer
from opdispatch.traces.profile_header import find_header
from opdispatch.traces.spec_texts import read_attributes, read_spec, written_spec
from opdispatch.traces.table import LaunchTable, table_of, tabulated

VERSION = 1
BYTES_PER_LAUNCH = 350  # roughly, for the progress bar

_Count = Annotated[int, Field(ge=0, lt=1 << 63)] | None
_Specs = tuple[Annotated[str, AfterValidator(read_spec)], ...]


class _Required(TypedDict):
    op: str | None
    kernel: str | None
    core: Core | None


class _Entry(_Required, total=False):
    inputs: _Specs
    outputs: _Specs
    reason: Annotated[str, AfterValidator(sys.intern)]
    arch: str | None
    api: str
    hidden: StrictBool
    call: _Count
    group: _Count
    start_ns: _Count
    duration_ns: _Count
    device: _Count
    step: _Count
    blocks: _Count
    estimate_ns: _Count
    soc: str | None
    attributes: Annotated[dict[str, Any], AfterValidator(read_attributes)]


class _BesideLaunches(TypedDict):
    clock: Clock
    transfers: NotRequired[Annotated[list[Transfer], Field(fail_fast=True)]]


class _Rest(_BesideLaunches):
    launches: str


class _KindTexts(NamedTuple):
    """The parts of an entry round its numbers."""

    opening: str
    before_step: str
    closing: str


def _kind_texts(kind: Launch, with_estimate: bool) -> _KindTexts:
    first = {
        "op": kind.op,
        "kernel": kind.kernel,
        "core": kind.core,
        "inputs": list(map(written_spec, kind.inputs)),
        "outputs": list(map(written_spec, kind.outputs)),
        "reason": kind.reason,
        "arch": kind.arch,
        "api": kind.api,
        "hidden": kind.hidden,
    }
    later: dict[str, Any] = {}
    if with_estimate or kind.soc or kind.estimate_ns is not None:
        later |= {"estimate_ns": kind.estimate_ns, "soc": kind.soc}
    if kind.attributes:
        later["attributes"] = dict(kind.attributes)
    if kind.device is not None:
        later["device"] = kind.device
    last = {} if kind.blocks is None else {"blocks": kind.blocks}
    return _KindTexts(json.dumps(first)[:-1], json_texts.members(later), json_texts.members(last) + "}")


def _blocks_of_lines(table: LaunchTable, with_estimates: bool) -> Iterator[list[str]]:
    texts = [_kind_texts(kind, with_estimates) for kind in table.kinds]
    for block in columns.tracked_blocks(len(table), "Saving"):
        numbers = [json_texts.whole(x[block]) for x in (table.call, table.group, table.start_ns, table.duration_ns)]
        steps = json_texts.where_given(', "step": ', table.step[block])
        kinds = columns.picked(texts, table.kind[block])
        yield [
            f'{opening}, "call": {call}, "group": {group}, "start_ns": {start}, "duration_ns": {duration}'
            f"{before_step}{step}{closing}"
            for (opening, before_step, closing), call, group, start, duration, step in zip(
                kinds, *numbers, steps, strict=True
            )
        ]


def save(trace: Trace, path: str | os.PathLike[str], with_estimates: bool = False) -> None:
    """`with_estimates` writes a null even for the launches of a chip that has no time model."""
    with files.replacing(path) as file:
        file.write(f'{{"version": {VERSION}, "clock": {json.dumps(trace.clock)}, "launches": ')
        files.write_json_list(file, _blocks_of_lines(table_of(trace), with_estimates))
        if trace.transfers:
            file.write(', "transfers": ')
            files.write_json_list(file, ([json.dumps(transfer._asdict())] for transfer in trace.transfers))
        file.write("}\n")


Loaded = tuple[LaunchTable, Clock, list[Transfer]]


def _load_by_blocks(path: str | os.PathLike[str]) -> Loaded:
    source = as_path(path)
    size = source.stat().st_size
    if not source.is_file() or size > files.MAX_BYTES:  # a pipe could not be read again
        raise scanning.IrregularError
    with source.open("rb") as file, progress.bar("Loading", size // BYTES_PER_LAUNCH) as report:
        table, rest_text = scanning.scan(file, lambda done: report(done // BYTES_PER_LAUNCH))
    rest = files.parse_versioned(decoded(rest_text), path, _Rest, "trace", VERSION)
    if rest["launches"] != scanning.STAND_IN:
        raise scanning.IrregularError
    return table, rest["clock"], rest.get("transfers", [])


def _refuse_a_profile(text: str, path: str | os.PathLike[str]) -> None:
    try:
        find_header(text)
    except (ValueError, csv.Error):
        return
    raise DispatchError(f"{path} is a profiler's CSV, not a trace; convert it with `opdispatch trace import`") from None


def _load_whole(path: str | os.PathLike[str]) -> Loaded:
    """Slow, but it takes any encoding and spelling, and names the place of a fault."""
    text = files.read_text(path, "trace")
    counter = itertools.count()
    with progress.bar("Loading", text.count('"kernel"')) as report:

        def launch(entry: Any) -> Launch:
            done = next(counter)
            if done % progress.STRIDE == 0:
                report(done)
            return Launch(**entry)

        class File(TypedDict):
            clock: Clock
            launches: Annotated[list[Annotated[_Entry, AfterValidator(launch)]], Field(fail_fast=True)]
            transfers: NotRequired[Annotated[list[Transfer], Field(fail_fast=True)]]

        try:
            file: Any = files.parse_versioned(text, path, File, "trace", VERSION)
        except DispatchError:
            _refuse_a_profile(text, path)
            raise
    return tabulated(file["launches"]), file["clock"], file.get("transfers", [])


def load(path: str | os.PathLike[str]) -> Loaded:
    with contextlib.suppress(scanning.IrregularError, DispatchError, OSError):
        return _load_by_blocks(path)
    return _load_whole(path)
