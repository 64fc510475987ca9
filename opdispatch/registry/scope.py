"""The chosen architecture, which belongs to a thread or task."""

import contextlib
import functools
import os
from collections.abc import Iterator
from contextvars import ContextVar

from opdispatch import registry
from opdispatch.core.errors import DispatchError
from opdispatch.registry.target import Target

chosen_arch: ContextVar[str | None] = ContextVar("opdispatch.arch", default=None)


@functools.cache
def _arch_from_environment() -> str:
    return os.environ.get("OPDISPATCH_ARCH", "").strip()


def current_target(arch: str | None = None) -> Target:
    """The registry in force, with this chip, or else `use_arch`'s, the environment's or the default one."""
    facts = registry.current()
    name = chosen_arch.get() if arch is None else arch
    if name is not None:
        return Target(facts, facts.architecture(name))
    try:
        return Target(facts, facts.architecture(_arch_from_environment() or facts.default_architecture))
    except DispatchError as error:
        raise DispatchError(f"OPDISPATCH_ARCH: {error}") from None


@contextlib.contextmanager
def use_arch(name: str) -> Iterator[str]:
    """Make this the architecture of calls that name none. Yields its full name."""
    full_name = registry.current().architecture(name).name
    token = chosen_arch.set(full_name)
    try:
        yield full_name
    finally:
        chosen_arch.reset(token)
