"""The trace file. docs/traces.md gives its format."""

import dataclasses
import functools
import itertools
import json
import os
import sys
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StrictBool
from typing_extensions import TypedDict

from opdispatch.core import layouts
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Core, Launch, TensorSpec, parse_spec
from opdispatch.output import files, progress
from opdispatch.traces import Trace

VERSION = 1
Clock = Literal["host", "chip"]

_FIELDS = [field.name for field in dataclasses.fields(Launch)]


@functools.lru_cache(1 << 14)
def _written(spec: TensorSpec) -> str:
    is_default = spec.strides == layouts.contiguous_strides(spec.shape)
    return f"{spec.dtype}{list(spec.shape)}{'' if is_default else f'@{list(spec.strides)}'}".replace(" ", "")


@functools.lru_cache(1 << 14)
def _read(text: str) -> TensorSpec:
    try:
        spec = parse_spec(text) if len(text) < 4096 else None
    except DispatchError as error:
        raise ValueError(error) from None
    if spec is None or spec.nbytes >> 128:
        raise ValueError(f"a tensor is written like float16[4,8], not {text!r:.80}")
    return spec


_Count = Annotated[int, Field(ge=0, lt=1 << 63)] | None
_Specs = tuple[Annotated[str, AfterValidator(_read)], ...]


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


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    with files.replacing(path) as file:
        file.write(f'{{"version": {VERSION}, "clock": {json.dumps(trace.clock)}, "launches": [')
        for position, launch in enumerate(progress.tracked(trace.launches, "Saving")):
            entry = {name: getattr(launch, name) for name in _FIELDS}
            entry["inputs"], entry["outputs"] = [*map(_written, launch.inputs)], [*map(_written, launch.outputs)]
            file.write(f"{',' * bool(position)}\n{json.dumps(entry)}")
        file.write("\n]}\n")


def load(path: str | os.PathLike[str]) -> tuple[list[Launch], Clock]:
    text, counter = files.read_text(path, "trace"), itertools.count()
    with progress.bar("Loading", text.count('"kernel"')) as report:

        def launch(entry: Any) -> Launch:
            if (done := next(counter)) % progress.STRIDE == 0:
                report(done)
            return Launch(**entry)

        class File(TypedDict):
            clock: Clock
            launches: Annotated[list[Annotated[_Entry, AfterValidator(launch)]], Field(fail_fast=True)]

        file: Any = files.parse_versioned(text, path, File, "trace", VERSION)
    return file["launches"], file["clock"]
