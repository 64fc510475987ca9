"""What a call is planned for."""

from dataclasses import dataclass, field

from opdispatch.registry.facts import Architecture, DtypeList, Op, Registry
from opdispatch.registry.options import Options


@dataclass(frozen=True)
class Target:
    """A registry and one of its chips. Neither changes, so a cache with this in its key is never stale."""

    registry: Registry = field(repr=False)
    arch: Architecture

    def on(self, arch: str) -> "Target":
        """The same facts, for another chip."""
        return Target(self.registry, self.registry.architecture(arch))

    def on_each_chip(self) -> list["Target"]:
        return [Target(self.registry, arch) for arch in self.registry.architectures.values()]

    def dtypes(self, listed: DtypeList) -> frozenset[str]:
        return self.registry.dtypes(listed, self.arch)

    def options(self, op: Op) -> Options:
        return self.registry.options(op, self.arch)
