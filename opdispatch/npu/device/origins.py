"""The line that a tensor's dtype came from. It is followed only for the dtypes that somebody chose."""

import functools
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.calls import dtype_name
from opdispatch.reports import sites
from opdispatch.reports.model import DEFAULT_DTYPES, Place
from opdispatch.reports.session import Session

UNFOLLOWED = frozenset(getattr(torch, name) for name in DEFAULT_DTYPES)

Origin = tuple[int, str, int]  # how many origins the check had before it, and its file and line

_templates: ContextVar[tuple[Any, ...]] = ContextVar("templates", default=())


def matching(original: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that makes tensors in the dtype of its arguments, which the dispatcher does not pass on."""

    @functools.wraps(original)
    def make(*args: Any, **kwargs: Any) -> Any:
        token = _templates.set(args)
        try:
            return original(*args, **kwargs)
        finally:
            _templates.reset(token)

    return make


def here(session: Session) -> Origin:
    file, line, *_ = state.site()
    return session.origin_numbers.setdefault((file, line), len(session.origin_numbers)), file, line


def earliest(tensors: Iterable[torch.Tensor], dtype: torch.dtype) -> Origin | None:
    """Later ones are mostly made to match it, as by `to(x.dtype)`."""
    known = [torch_internals.memory_of(x).origin for x in tensors if x.dtype == dtype]
    return min(filter(None, known), default=None)


def of_new(dtype: torch.dtype, inputs: Iterable[torch.Tensor], session: Session) -> Origin:
    return earliest(inputs, dtype) or _of_templates(dtype) or here(session)


def _of_templates(dtype: torch.dtype) -> Origin | None:
    alike = [x for x in _templates.get() if isinstance(x, torch.Tensor) and x.dtype == dtype]
    known = [memory.origin for x in alike for memory in torch_internals.memories_under(x)]
    return min(filter(None, known), default=None)


def pass_on(call: AtenCall, written: torch.Tensor) -> None:
    if written.dtype not in UNFOLLOWED:
        torch_internals.memory_of(written).origin = earliest(call.originals.values(), written.dtype)


def place_of(dtype: str, call: AtenCall | None, session: Session) -> Place | None:
    """Where the call's tensors of this dtype came from. If it has none, it brings the dtype in itself."""
    if dtype in DEFAULT_DTYPES:
        return None
    holders = [x for x in call.originals.values() if dtype_name(x.dtype) == dtype] if call else []
    origin = earliest(holders, holders[0].dtype) if holders else None
    _, file, line = origin or here(session)
    return sites.place(sites.Site(file, line))
