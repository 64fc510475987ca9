"""Releases of torch_npu and CANN. The other modules here are imported only once a release is chosen."""

from typing import NamedTuple

LATEST = "latest"  # the base facts


class Release(NamedTuple):
    """A torch_npu release, and the CANN under it. The defaults are the base facts."""

    name: str = LATEST
    cann: str = LATEST
    pip_versions: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    chips: frozenset[str] | None = None  # those that both know; None is every chip
    asked: str = LATEST  # the name or pip version that chose it, which chooses it again in another process
    asked_cann: str | None = None  # None where the release brought its own

    @property
    def is_latest(self) -> bool:
        return self.name == self.cann == LATEST

    def amended(self, release: str | None = None, cann: str | None = None) -> "Release":
        """Another release, which brings its CANN with it, or another CANN, or both."""
        if release is None and cann is None:
            return self
        if release == LATEST and cann in (None, LATEST):
            return BASE_RELEASE
        from opdispatch.registry.releases.choosing import choose

        return choose(self.asked if release is None else release, cann)

    def later(self) -> list["Release"]:
        """What an upgrade could lead to, the nearest first."""
        if self.is_latest:
            return []
        from opdispatch.registry.releases.choosing import later_than

        return later_than(self)

    def __str__(self) -> str:
        if self.is_latest:
            return "the latest sources"
        if self.name == LATEST:
            return f"CANN {self.cann}"
        cann = "the latest CANN" if self.cann == LATEST else f"CANN {self.cann}"
        return f"torch_npu {self.name} with {cann}"


BASE_RELEASE = Release()
