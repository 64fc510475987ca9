"""What the simulated device keeps between calls: the open checks, its generator, and the lines of forward calls."""

import threading
import weakref
from dataclasses import dataclass, field
from types import SimpleNamespace

import torch

from opdispatch.core.errors import NO_KERNEL, DispatchError
from opdispatch.npu import torch_internals
from opdispatch.registry import scope
from opdispatch.registry.target import Target
from opdispatch.reports import sites
from opdispatch.reports.model import Kind
from opdispatch.reports.session import Note, Session

REMEMBERED_NODES = 1 << 16
MOST_NODES_PER_CALL = 64  # any earlier ones were made by work on the host


def _seeded_generator() -> torch.Generator:
    return torch_internals.DeviceGenerator().manual_seed(torch.initial_seed())


@dataclass
class Device:
    """PyTorch has one `npu` in a process, so there is one of these."""

    is_installed: bool = False  # PyTorch knows it
    routes: set[tuple[str, str]] = field(default_factory=set)  # the overloads and dispatch keys of the facts in force
    sessions: list[Session] = field(default_factory=list)  # the open checks; the innermost is last
    index: int = 0  # what torch.npu.set_device chose
    config: SimpleNamespace = field(default_factory=lambda: SimpleNamespace(allow_internal_format=None))
    generator: torch.Generator = field(default_factory=_seeded_generator)
    is_capturing: bool = False  # a graph
    in_private_format: weakref.WeakSet[torch_internals.Memory] = field(default_factory=weakref.WeakSet)  # by a cast
    has_had_private_format: bool = False  # quicker to ask than that set


device = Device()


class _Thread(threading.local):
    next_node = 0  # the first autograd node whose line is not remembered yet


_thread = _Thread()
# A ring of autograd nodes' numbers, each with the line that made the node.
_forward_sites: list[tuple[int, sites.Site] | None] = [None] * REMEMBERED_NODES


def current_session() -> Session | None:
    return device.sessions[-1] if device.sessions else None


def current_target() -> Target:
    return device.sessions[-1].target if device.sessions else scope.current_target()


def world_size() -> int | None:
    """How many ranks this process pretends to be the first of. A check inside another follows that one."""
    return next((session.world_size for session in reversed(device.sessions) if session.world_size), None)


def allows_private_formats(target: Target) -> bool:
    chosen = device.config.allow_internal_format
    if chosen is None:
        return target.aten.behaviour.private_formats
    return bool(chosen and target.arch.traits.aclop)


def keeps_shapes_only() -> bool:
    return bool(device.sessions) and device.sessions[-1].compute == "none"


def note_forward() -> None:
    """Remember the line that made the autograd nodes since the last call."""
    start, end = _thread.next_node, torch_internals.next_node()
    if start != end:
        made_at = site()
        for number in range(max(start, end - MOST_NODES_PER_CALL), end):
            _forward_sites[number % REMEMBERED_NODES] = number, made_at
        _thread.next_node = end


def site() -> sites.Site:
    """The line to blame. In a backward pass that is the forward one, unless the pass runs code of the user's."""
    number = torch_internals.current_node()
    if number is None:
        return sites.here()
    if sites.has_users_under(torch_internals.run_backward.__code__):
        return sites.here()._replace(backward=True)
    remembered = _forward_sites[number % REMEMBERED_NODES]
    if remembered is not None:
        remembered_number, made_at = remembered
        if remembered_number == number:
            return made_at._replace(backward=True)
    return sites.here()._replace(backward=True)


def report(kind: Kind, message: str, fix: str | None = None, aten: str | None = None) -> None:
    """A finding that no plan gave."""
    if device.sessions:
        device.sessions[-1].add(Note(kind, message, fix), aten, site())


def not_simulated(what: str) -> DispatchError:
    """Report where the check cannot go on, and give the error to raise."""
    message = f"{what} is not simulated by opdispatch check"
    if device.sessions:
        note = Note("not_modelled", f"{message}, so the check stopped here", code="stopped")
        device.sessions[-1].add(note, site=site())
    return DispatchError(message, NO_KERNEL)
