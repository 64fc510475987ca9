"""What a call is planned for."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from opdispatch.registry.facts import Architecture, DtypeList, Op, Registry
from opdispatch.registry.options import Options

if TYPE_CHECKING:
    from opdispatch.registry.aten.facts import AtenFacts


@dataclass(frozen=True)
class Target:
    """A registry and one of its chips. Neither changes, so a cache with this in its key is never stale."""

    registry: Registry = field(repr=False)
    arch: Architecture

    @functools.cached_property
    def aten(self) -> "AtenFacts":
        """What torch_npu does on this chip."""
        return self.registry.aten(self.arch)

    def on(self, arch: str) -> "Target":
        """The same facts, for another chip."""
        return Target(self.registry, self.registry.architecture(arch))

    def on_each_chip(self) -> list["Target"]:
        return [Target(self.registry, arch) for arch in self.registry.architectures.values()]

    def dtypes(self, listed: DtypeList) -> frozenset[str]:
        return self.registry.dtypes(listed, self.arch)

    def options(self, op: Op) -> Options:
        return self.registry.options(op, self.arch)
