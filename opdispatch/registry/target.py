"""What a call is planned for."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from opdispatch.core.errors import DispatchError
from opdispatch.registry.facts import Architecture, DtypeList, Op, Registry
from opdispatch.registry.options import Options
from opdispatch.registry.releases import Release

if TYPE_CHECKING:
    from opdispatch.registry.aten.facts import AtenFacts


@dataclass(frozen=True)
class Target:
    """A registry and one of its chips. Neither changes, so a cache with this in its key is never stale."""

    registry: Registry = field(repr=False)
    arch: Architecture

    def __post_init__(self) -> None:
        if not self.arch.is_among(self.release.chips):
            chips = ", ".join(arch.name for arch in self.registry.known_chips())
            knowing = next(each for each in self.release.later() if self.arch.is_among(each.chips))
            raise DispatchError(
                f"{self.release} does not know {self.arch.name}; choose from {chips}, or take {knowing} or later"
            )

    @property
    def release(self) -> Release:
        return self.registry.release

    @functools.cached_property
    def aten(self) -> "AtenFacts":
        """What torch_npu does on this chip."""
        return self.registry.aten(self.arch)

    def on(self, arch: str) -> "Target":
        """The same facts, for another chip."""
        return Target(self.registry, self.registry.architecture(arch))

    def on_each_chip(self) -> list["Target"]:
        return [Target(self.registry, arch) for arch in self.registry.known_chips()]

    def under(self, release: str | None = None, cann: str | None = None) -> "Target":
        """The same chip and overlays under another release, which brings its CANN with it, or another CANN."""
        return self._under(self.release.amended(release, cann))

    def later_releases(self) -> list["Target"]:
        """The same chip and overlays after each upgrade, the nearest first and `latest` last."""
        return [self._under(release) for release in self.release.later()]

    def _under(self, release: Release) -> "Target":
        facts = self.registry.under(release)
        return Target(facts, facts.architecture(self.arch.name))

    def dtypes(self, listed: DtypeList) -> frozenset[str]:
        return self.registry.dtypes(listed, self.arch)

    def options(self, op: Op) -> Options:
        return self.registry.options(op, self.arch)
