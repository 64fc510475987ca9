"""timing.yaml once it is read. registry/schema.py describes each figure."""

import fnmatch
import re
from dataclasses import dataclass, field

from opdispatch.core.cache import BoundedCache
from opdispatch.registry.facts import spelling
from opdispatch.registry.schema import WorkKind

AICPU = "aicpu"  # the class of every launch on that core
UNKNOWN = "unknown"  # in place of a class, for kernels that get no estimate

_VERSION = re.compile(r"(V\d)?D?$")


@dataclass(frozen=True)
class Soc:
    """A variant of a chip."""

    name: str
    arch: str
    cube_tflops: float
    memory_gb_s: float
    cache_mb: float
    aliases: tuple[str, ...] = ()

    def is_called(self, name: str) -> bool:
        return any(fnmatch.fnmatchcase(spelling(name), spelling(own)) for own in (self.name, *self.aliases))


@dataclass(frozen=True)
class TimeClass:
    """The defaults are the same round guesses for every class. A fit from scratch starts from them."""

    work: WorkKind
    floor_us: float = 2
    ramp_us: float = 10
    passes: float = 1
    efficiency: float = 0.7
    item_ns: float = 0


@dataclass(frozen=True)
class Constants:
    ramp_kb: float = 300
    cache_share: float = 0.25
    cache_speedup: float = 4


@dataclass(frozen=True)
class HostLink:
    floor_us: float
    gb_s: float


@dataclass(frozen=True, eq=False)
class TimingFacts:
    socs: dict[str, Soc]
    default_socs: dict[str, str]  # by architecture
    host_link: HostLink
    constants: Constants
    classes: dict[str, TimeClass]
    kernels: dict[str, str]  # the class, by a kernel's name or a pattern
    _found: BoundedCache[str, str] = field(default_factory=lambda: BoundedCache(1 << 12), repr=False)

    def class_of(self, kernel: str) -> str:
        """The name of a kernel's class on AiCore, or UNKNOWN."""
        found = self._found.get(kernel)
        if found is None:
            found = self._search(kernel)
            self._found.remember(kernel, found)
        return found

    def _search(self, kernel: str) -> str:
        stem = _VERSION.sub("", kernel, count=1)
        for name in (kernel, stem):
            if name in self.kernels:
                return self.kernels[name]
        matching = [pattern for pattern in self.kernels if "*" in pattern and _matches(pattern, kernel, stem)]
        return self.kernels[max(reversed(matching), key=len)] if matching else UNKNOWN


def _matches(pattern: str, *names: str) -> bool:
    # Looking for the fixed parts first spares compiling nearly every pattern.
    if not all(part in names[0] for part in pattern.split("*")):
        return False
    return any(fnmatch.fnmatchcase(name, pattern) for name in names)
