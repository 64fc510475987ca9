"""What the simulated device keeps between calls: the open checks, its generator, and the lines of forward calls."""

import threading
from types import SimpleNamespace
from typing import Any

import torch

from opdispatch.core.errors import NO_KERNEL, DispatchError
from opdispatch.npu import torch_internals
from opdispatch.reports import sites
from opdispatch.reports.session import Note, Session

REMEMBERED_NODES = 1 << 16

sessions: list[Session] = []  # the innermost is last
config = SimpleNamespace(allow_internal_format=None)
generator = torch.Generator()
generator.manual_seed(torch.initial_seed())


class _Thread(threading.local):
    next_node = 0


thread = _Thread()
_forward_sites: list[tuple[int, sites.Site] | None] = [None] * REMEMBERED_NODES


def keeps_shapes_only() -> bool:
    return bool(sessions) and sessions[-1].compute == "none"


def note_forward() -> None:
    """Remember the line that made the autograd nodes since the last call."""
    end = torch_internals.next_node()
    if end != thread.next_node:
        made_at = site()
        for number in range(max(thread.next_node, end - 64), end):
            _forward_sites[number % REMEMBERED_NODES] = number, made_at
        thread.next_node = end


def site() -> sites.Site:
    """The line to blame. In a backward pass that is the forward one, unless the pass runs code of the user's."""
    if (number := torch_internals.current_node()) is None:
        return sites.here()
    if sites.has_users_under(torch_internals.run_backward.__code__):
        return sites.here()._replace(backward=True)
    remembered = _forward_sites[number % REMEMBERED_NODES]
    found = remembered[1] if remembered and remembered[0] == number else sites.here()
    return found._replace(backward=True)


def report(kind: Any, message: str, fix: str | None = None, aten: str | None = None) -> None:
    """A finding that no plan gave."""
    if sessions:
        sessions[-1].add(Note(kind, message, fix), aten, site())


def not_simulated(what: str) -> DispatchError:
    """Report where the check cannot go on, and give the error to raise."""
    message = f"{what} is not simulated by opdispatch check"
    report("not_modelled", message)
    return DispatchError(message, NO_KERNEL)
