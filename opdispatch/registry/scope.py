"""The chosen architecture and release, which belong to a thread or task."""

import contextlib
import functools
import os
from collections.abc import Iterator
from contextvars import ContextVar

from opdispatch import registry
from opdispatch.core.errors import DispatchError
from opdispatch.registry.facts import Architecture, Registry
from opdispatch.registry.releases import BASE_RELEASE, Release
from opdispatch.registry.target import Target

chosen_arch: ContextVar[str | None] = ContextVar("opdispatch.arch", default=None)
# None stands for the base facts, as the fast path hashes this on every call.
chosen_release: ContextVar[Release | None] = ContextVar("opdispatch.release", default=None)


@functools.cache
def _arch_from_environment() -> str:
    return os.environ.get("OPDISPATCH_ARCH", "").strip()


def asked_arch(arch: str | None) -> str | None:
    """The chip's name as the user gave it, which may name a variant too."""
    return arch or chosen_arch.get() or _arch_from_environment() or None


def _architecture(facts: Registry, arch: str | None) -> Architecture:
    name = chosen_arch.get() if arch is None else arch
    if name is not None:
        return facts.architecture(name)
    try:
        return facts.architecture(_arch_from_environment() or facts.default_architecture)
    except DispatchError as error:
        raise DispatchError(f"OPDISPATCH_ARCH: {error}") from None


def current_facts(release: str | None = None, cann: str | None = None) -> Registry:
    """The registry in force, under this release and CANN, or else `use_arch`'s or the latest."""
    chosen = chosen_release.get() or BASE_RELEASE
    return registry.current().under(chosen.amended(release, cann))


def current_target(arch: str | None = None, release: str | None = None, cann: str | None = None) -> Target:
    """`current_facts` with this chip, or else `use_arch`'s, the environment's or the default one."""
    facts = current_facts(release, cann)
    return Target(facts, _architecture(facts, arch))


@contextlib.contextmanager
def use_arch(name: str | None = None, *, release: str | None = None, cann: str | None = None) -> Iterator[str]:
    """Make this the architecture of calls that name none, and this their release. Yields the chip's full name.

    What is left out stays as it is, but a release brings its own CANN.
    """
    target = current_target(name, release, cann)
    is_release_left_out = release is None and cann is None  # a check then finds its own default
    arch_token = chosen_arch.set(asked_arch(name) or target.arch.name)
    release_token = chosen_release.set(chosen_release.get() if is_release_left_out else target.release)
    try:
        yield target.arch.name
    finally:
        chosen_arch.reset(arch_token)
        chosen_release.reset(release_token)
