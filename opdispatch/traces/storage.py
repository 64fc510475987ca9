"""The trace file. docs/traces.md gives its format."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from opdispatch.errors import DispatchError
from opdispatch.files import replacing
from opdispatch.specs import Launch
from opdispatch.traces import Trace

VERSION = 1
MAX_BYTES = 2 << 30


class _File(BaseModel):
    version: Literal[1]
    clock: Literal["host", "chip"]
    launches: list[Launch]


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        launches = ",\n".join(json.dumps(dataclasses.asdict(launch)) for launch in trace.launches)
        file.write(f'{{"version": {VERSION}, "clock": "{trace.clock}", "launches": [\n{launches}\n]}}\n')


def load(path: str | os.PathLike[str]) -> tuple[list[Launch], Literal["host", "chip"]]:
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise DispatchError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB")
        file = _File.model_validate_json(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DispatchError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DispatchError(f"{path} is not a trace: it is not UTF-8 text") from None
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        if problem["loc"] == ("version",) and isinstance(problem["input"], int):
            raise DispatchError(f"{path} has version {problem['input']}, and this release reads {VERSION}") from None
        place = ".".join(map(str, problem["loc"]))
        raise DispatchError(
            f"{path} is not a complete trace: {place + ': ' if place else ''}{problem['msg']}"
        ) from None
    return file.launches, file.clock
