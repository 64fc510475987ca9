"""The trace file. docs/traces.md gives its format."""

import dataclasses
import json
import os
from typing import Literal

from opdispatch.files import read_versioned, replacing
from opdispatch.specs import Launch
from opdispatch.traces import Trace

VERSION = 1


@dataclasses.dataclass
class _File:
    clock: Literal["host", "chip"]
    launches: list[Launch]


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        launches = ",\n".join(json.dumps(dataclasses.asdict(launch)) for launch in trace.launches)
        file.write(f'{{"version": {VERSION}, "clock": "{trace.clock}", "launches": [\n{launches}\n]}}\n')


def load(path: str | os.PathLike[str]) -> tuple[list[Launch], Literal["host", "chip"]]:
    file = read_versioned(path, _File, "trace", VERSION)
    return file.launches, file.clock
