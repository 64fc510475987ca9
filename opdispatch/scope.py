"""The architecture and the open traces, which belong to a thread or task."""

import contextlib
import functools
import os
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from opdispatch import registry
from opdispatch.errors import DispatchError
from opdispatch.registry.facts import Architecture

if TYPE_CHECKING:
    from opdispatch.traces import Trace

chosen_arch: ContextVar[str | None] = ContextVar("opdispatch.arch", default=None)
open_traces: ContextVar[tuple["Trace", ...]] = ContextVar("opdispatch.traces", default=())


@functools.cache
def _arch_from_environment() -> str:
    return os.environ.get("OPDISPATCH_ARCH", "").strip()


def architecture(name: str | None = None) -> Architecture:
    facts = registry.current()
    name = chosen_arch.get() if name is None else name
    if name is not None:
        return facts.architecture(name)
    try:
        return facts.architecture(_arch_from_environment() or facts.default_architecture)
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
