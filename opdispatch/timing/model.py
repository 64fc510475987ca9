"""The time model: a pure function of a launch and a chip variant."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from opdispatch.core.errors import DispatchError, unknown
from opdispatch.core.specs import Launch
from opdispatch.registry.facts import Architecture, Registry
from opdispatch.registry.timing.facts import AICPU, UNKNOWN, Constants, Soc, TimeClass, TimingFacts
from opdispatch.timing.work import Work, work_of

MOST_NS = 1 << 62  # what a trace can hold
WORD_BYTES = 4
MOST_BYTES = 1 << 60


class Classified(NamedTuple):
    time_class: str
    work: Work


def classified(launch: Launch, facts: TimingFacts) -> Classified | None:
    """A launch's class and work, or None if the model does not know them."""
    if launch.nbytes > MOST_BYTES:
        return None
    name = facts.class_of(launch.kernel or "")
    kind = "stream" if name == UNKNOWN else facts.classes[name].work
    if launch.core == "AiCpu":
        name = AICPU
    work = None if name == UNKNOWN else work_of(launch, kind)
    if work is None:
        return None
    if name == AICPU and kind in ("index", "scatter"):  # it has no engine to move an index's whole row
        work = work._replace(items=work.nbytes / WORD_BYTES)
    return Classified(name, work)


def nanoseconds(work: Work, time_class: TimeClass, constants: Constants, soc: Soc) -> float:
    """The formula. It is plain arithmetic, so that a fit can pass arrays in place of the numbers."""
    busy_share = work.nbytes / (work.nbytes + constants.ramp_kb * 1e3)
    hit_share = 1 / (1 + (work.nbytes / (constants.cache_share * soc.cache_mb * 1e6)) ** 2)
    moving = time_class.passes * work.nbytes / soc.memory_gb_s * (1 - hit_share + hit_share / constants.cache_speedup)
    computing = work.flops / (time_class.efficiency * soc.cube_tflops * 1e3)
    overlapped = (moving**4 + computing**4) ** 0.25  # near the longer of the two
    return (time_class.floor_us + time_class.ramp_us * busy_share) * 1e3 + overlapped + work.items * time_class.item_ns


@dataclass(frozen=True)
class TimeModel:
    """The model for one variant."""

    facts: TimingFacts
    soc: Soc

    def estimate_ns(self, launch: Launch) -> int | None:
        """The kernel's time, without gaps or communication; None if it is unknown."""
        found = classified(launch, self.facts)
        if found is None:
            return None
        time_ns = nanoseconds(found.work, self.facts.classes[found.time_class], self.facts.constants, self.soc)
        return min(math.ceil(time_ns), MOST_NS)

    def transfer_ns(self, nbytes: int) -> int:
        """One copy between the host and the chip."""
        link = self.facts.host_link
        return round(link.floor_us * 1e3 + nbytes / link.gb_s)


def variant_called(registry: Registry, name: str) -> Soc | None:
    return next((soc for soc in registry.timing().socs.values() if soc.is_called(name)), None)


def architecture_of(registry: Registry, soc: str) -> Architecture:
    """The chip that `--soc` names, which may be one with no measurements."""
    if variant := variant_called(registry, soc):
        return registry.architecture(variant.arch)
    try:
        return registry.architecture(soc)
    except DispatchError:
        raise unknown("soc", soc, registry.timing().socs) from None


def time_model(registry: Registry, arch: str, soc: str | None = None) -> TimeModel | None:
    """The model for `soc`, or else for the variant that `arch` names (910B4), or else for the chip's default one.

    None for a chip with no measurements.
    """
    facts, architecture = registry.timing(), registry.architecture(arch)
    variant = variant_called(registry, arch)
    if soc is not None:
        chosen, owner = variant_called(registry, soc), architecture_of(registry, soc)
        if owner.name not in architecture.lineage:
            raise DispatchError(f"the soc {soc} is a variant of {owner.name}, but the architecture is {arch}")
        if variant and chosen and variant != chosen:
            raise DispatchError(f"the soc is {soc}, but the architecture {arch} names another variant")
        variant = chosen or variant
    variant = variant or _default_variant(registry, architecture)
    return TimeModel(facts, variant) if variant else None


def _default_variant(registry: Registry, architecture: Architecture) -> Soc | None:
    """An overlay's chip follows the nearest one that it extends."""
    facts = registry.timing()
    measured = [name for name in facts.default_socs if name in architecture.lineage]
    if not measured:
        return None
    nearest = max(measured, key=lambda name: len(registry.architectures[name].lineage))
    return facts.socs[facts.default_socs[nearest]]
