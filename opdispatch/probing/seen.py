"""The file that the probe saves, and the facts that it is to be held against."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from opdispatch.core.errors import DispatchError
from opdispatch.output import files
from opdispatch.probing.on_chip import VERSION
from opdispatch.registry.releases import LATEST, choosing
from opdispatch.registry.releases.catalogue import catalogue
from opdispatch.registry.scope import current_target
from opdispatch.registry.target import Target

_NOUN = "probe result"
Name = Annotated[str, Field(max_length=200)]


class Result(BaseModel):
    """What became of one call. docs/probe.md explains the fields."""

    outcome: Literal["accepted", "refused", "host", "failed", "no_input", "crashed", "hung"]
    by: Name | None = None
    status: int | None = None
    cause: Literal["dtype", "other"] | None = None
    dtype: Name | None = None
    argument: Name | None = None


class Machine(BaseModel):
    chip: Name
    torch: Name
    torch_npu: Name
    cann: Name | None = None


class Seen(BaseModel):
    format: Literal["opdispatch probe"]
    machine: Machine
    results: dict[Name, dict[Name, Result]]  # by op and dtype


def load(path: Path) -> Seen:
    return files.parse_versioned(files.read_text(path, _NOUN), path, Seen, _NOUN, VERSION)


def _release_of(machine: Machine) -> tuple[str, str | None]:
    """The latest sources have no numbers of their own, and give those of the releases before them."""
    release = LATEST if machine.torch_npu.endswith(f"+{LATEST}") else machine.torch_npu
    last_numbered = [name for name in catalogue().cann if name != LATEST][-1]
    if machine.cann == last_numbered and choosing.choose(release).name == LATEST:
        return LATEST, None
    return release, machine.cann


def target_of(seen: Seen, path: Path, arch: str | None, release: str | None, cann: str | None) -> Target:
    """The chip and release that the file names, unless others are given."""
    try:
        own_release, own_cann = (release, None) if release else _release_of(seen.machine)
        return current_target(arch or seen.machine.chip, own_release, cann or own_cann)
    except DispatchError as error:
        raise DispatchError(f"{path}: {error} (--arch, --release and --cann choose other facts)") from None
