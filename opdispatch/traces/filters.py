"""Picking launches out of a trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from opdispatch.core.errors import unknown
from opdispatch.core.specs import Core, Launch
from opdispatch.registry.facts import Registry
from opdispatch.traces.columns import Column
from opdispatch.traces.table import LaunchTable

CORES = get_args(Core)


def recorded_names(archs: Sequence[str], launches: LaunchTable, facts: Registry) -> list[str]:
    """These chips as a trace names them. It may have one that only its maker's overlay knows."""
    recorded = {kind.arch for kind in launches.kinds}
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

    def apply(self, launches: LaunchTable) -> Column:
        """The positions of the launches that pass."""
        by_field = {"op": self.ops, "kernel": self.kernels, "core": self.cores, "arch": self.archs}
        wanted = {field: {x.lower().removeprefix("aclnn") for x in names} for field, names in by_field.items() if names}

        def passes(kind: Launch) -> bool:
            if self.only_hidden and not kind.hidden:
                return False
            return all(str(getattr(kind, field)).lower() in names for field, names in wanted.items())

        return np.flatnonzero(launches.passes(passes))
