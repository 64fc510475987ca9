"""The trace file. docs/traces.md gives its format."""

import functools
import itertools
import json
import os
import re
import sys
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool
from typing_extensions import NotRequired, TypedDict

from opdispatch.core import layouts
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import PLAIN_FORMAT, Attribute, Core, Launch, TensorSpec, parse_spec
from opdispatch.output import files, progress
from opdispatch.traces.model import Clock, Trace, Transfer

VERSION = 1
LONGEST_TENSOR = 4096  # characters
MOST_TENSOR_BYTES = 1 << 128


@functools.lru_cache(1 << 14)
def _written(spec: TensorSpec) -> str:
    """Unlike str(spec), this keeps the strides of axes of size 1."""
    text = f"{spec.dtype}{list(spec.shape)}"
    if spec.strides != layouts.contiguous_strides(spec.shape):
        text += f"@{list(spec.strides)}"
    if spec.format != PLAIN_FORMAT:
        if not re.fullmatch(r"\w+", str(spec.format)):
            raise DispatchError(f"a storage format is one word, such as FRACTAL_NZ, not {spec.format!r:.80}")
        text += f":{spec.format}"
    return text.replace(" ", "")


@functools.lru_cache(1 << 14)
def _read_spec(text: str) -> TensorSpec:
    """Raises ValueError, which pydantic reports with the place in the file."""
    try:
        spec = parse_spec(text) if len(text) < LONGEST_TENSOR else None
    except DispatchError as error:
        raise ValueError(error) from None
    if spec is None or spec.nbytes >= MOST_TENSOR_BYTES:
        raise ValueError(f"a tensor is written like float16[4,8], not {text!r:.80}")
    return spec


def _attribute(name: str, value: Any) -> Attribute:
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list) and all(type(item) is int for item in value):
        return tuple(value)
    allowed = "a number, true, false, a text or a list of whole numbers"
    raise ValueError(f"the attribute {name!r:.40} is {json.dumps(value):.80}, not {allowed}")


def _attributes(written: dict[str, Any]) -> tuple[tuple[str, Attribute], ...]:
    return tuple((sys.intern(name), _attribute(name, value)) for name, value in written.items())


_Count = Annotated[int, Field(ge=0, lt=1 << 63)] | None
_Specs = tuple[Annotated[str, AfterValidator(_read_spec)], ...]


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
    attributes: Annotated[dict[str, Any], AfterValidator(_attributes)]


def _entry(launch: Launch, with_estimate: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "op": launch.op,
        "kernel": launch.kernel,
        "core": launch.core,
        "inputs": list(map(_written, launch.inputs)),
        "outputs": list(map(_written, launch.outputs)),
        "reason": launch.reason,
        "arch": launch.arch,
        "api": launch.api,
        "hidden": launch.hidden,
        "call": launch.call,
        "group": launch.group,
        "start_ns": launch.start_ns,
        "duration_ns": launch.duration_ns,
    }
    if with_estimate or launch.soc or launch.estimate_ns is not None:
        entry |= {"estimate_ns": launch.estimate_ns, "soc": launch.soc}
    if launch.attributes:
        entry["attributes"] = dict(launch.attributes)
    for name in ("device", "step", "blocks"):
        if (value := getattr(launch, name)) is not None:
            entry[name] = value
    return entry


def save(trace: Trace, path: str | os.PathLike[str], with_estimates: bool = False) -> None:
    """`with_estimates` writes a null even for the launches of a chip that has no time model."""
    with files.replacing(path) as file:
        file.write(f'{{"version": {VERSION}, "clock": {json.dumps(trace.clock)}, "launches": ')
        launches = progress.tracked(trace.launches, "Saving")
        files.write_json_list(file, (_entry(launch, with_estimates) for launch in launches))
        if trace.transfers:
            file.write(', "transfers": ')
            files.write_json_list(file, (transfer._asdict() for transfer in trace.transfers))
        file.write("}\n")


def load(path: str | os.PathLike[str]) -> tuple[list[Launch], Clock, list[Transfer]]:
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

        file: Any = files.parse_versioned(text, path, File, "trace", VERSION)
    return file["launches"], file["clock"], file.get("transfers", [])
