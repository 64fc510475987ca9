"""torch_npu's checks of the memory that a call's arguments share."""

from typing import Literal

import torch

from opdispatch.core.layouts import is_broadcast
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.adapters.indexing import is_masked_fill
from opdispatch.npu.mapping.calls import tensors_in


def _byte_range(x: torch.Tensor) -> range:
    start = x.storage_offset() * x.element_size()
    return range(start, start + x.numel() * x.element_size())


def _sharing(out: torch.Tensor, x: torch.Tensor) -> Literal["all", "part", "none"]:
    """How much of their memory two tensors share, as far as PyTorch's test can tell."""
    if x is out:
        return "all"
    if x.untyped_storage() is not out.untyped_storage() or not (x.is_contiguous() and out.is_contiguous()):
        return "none"
    written, read = _byte_range(out), _byte_range(x)
    if written == read:
        return "all"
    return "part" if max(written.start, read.start) < min(written.stop, read.stop) else "none"


def is_checked(call: AtenCall) -> bool:
    return bool(call.aten.outs) or call.route.checks_overlap or call.route.rejects_aliases


def refused_overlap(call: AtenCall) -> str | None:
    """Why torch_npu's overlap check fails, if it does."""
    aten, route = call.aten, call.route
    if not is_checked(call):
        return None
    arguments = call.by_name()
    if aten.base == "_index_put_impl_" and is_masked_fill(arguments, call.target):
        return None
    checked = [arguments[name] for name in aten.tensors if name not in aten.written]
    inputs = list(tensors_in(checked[:1] if route.checks_first_input else checked))
    for out in tensors_in([arguments[name] for name in aten.written]):
        if not call.is_on_device(out) or out.numel() == 0:
            continue
        is_expanded = not out.is_contiguous() and is_broadcast(out.shape, out.stride())
        if is_expanded and not route.may_be_expanded:
            return "several elements of the written tensor are one place in memory"
        for x in inputs:
            sharing = _sharing(out, x)
            if sharing == "part":
                return "the written tensor shares part, but not all, of its memory with an input"
            if sharing == "all" and route.rejects_aliases:
                return "the written tensor is also its own index or source"
    return None


def has_unchecked_overlap(call: AtenCall) -> bool:
    """Whether the CPU's kernel might reject an overlap that torch_npu does not look for."""
    if not (call.route.checks_first_input and call.aten.outs):
        return False
    return any(
        x is not out and x.untyped_storage() is out.untyped_storage() for out in call.written() for x in call.aliases()
    )
