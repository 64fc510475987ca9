"""Picking launches out of a trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from opdispatch.core.errors import unknown
from opdispatch.core.specs import Core, Launch
from opdispatch.registry.facts import Registry
from opdispatch.traces.model import Trace

CORES = get_args(Core)


def recorded_names(archs: Sequence[str], trace: Trace, facts: Registry) -> list[str]:
    """These chips as a trace names them. It may have one that only its maker's overlay knows."""
    recorded = {launch.arch for launch in trace.launches}
    return [name if name in recorded else facts.architecture(name).name for name in archs]


@dataclass(frozen=True)
class Filter:
    """The names to keep, in any letter case. Where none is given, every launch passes."""

    ops: Sequence[str] = ()
    kernels: Sequence[str] = ()
    cores: Sequence[str] = ()
    archs: Sequence[str] = ()
    only_hidden: bool = False

    def __post_init__(self) -> None:
        for name in self.cores:
            if name.lower() not in map(str.lower, CORES):
                raise unknown("core", name, CORES)

    def apply(self, trace: Trace) -> list[tuple[int, Launch]]:
        """The launches that pass, each with its number in the trace, from 1."""
        kept = list(enumerate(trace.launches, 1))
        if self.only_hidden:
            kept = [(number, launch) for number, launch in kept if launch.hidden]
        by_field = {"op": self.ops, "kernel": self.kernels, "core": self.cores, "arch": self.archs}
        for field, names in by_field.items():
            wanted = {name.lower().removeprefix("aclnn") for name in names}
            if wanted:
                kept = [(number, launch) for number, launch in kept if str(getattr(launch, field)).lower() in wanted]
        return kept
