"""A call's arguments as host tensors, and torch_npu's checks of the memory that they share."""

from collections.abc import Sequence
from typing import Any

import torch

from opdispatch.core.layouts import is_broadcast
from opdispatch.npu import torch_internals
from opdispatch.npu.mapping.adapters import is_masked_fill
from opdispatch.npu.mapping.calls import Aten, Host, mapped, tensors_in


class Lowered:
    """A call's arguments as host tensors, and a key that holds all that its verdict depends on."""

    def __init__(self, aten: Aten, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.aten = aten
        self.parts: list[Any] = [aten, *kwargs]
        self.originals: dict[int, torch.Tensor] = {}  # device tensors, by their alias's id
        self.aliases: dict[int, torch.Tensor] = {}
        self.is_placeholder = self.is_hollow = False
        self.args = [self._lower(value) for value in args]
        self.kwargs = {name: "cpu" if name == "device" else self._lower(value) for name, value in kwargs.items()}
        self.kwargs.pop("pin_memory", None)
        self.key = tuple(self.parts)

    def _lower(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            self.parts += value.dtype, value.shape, value.stride()
            if value.is_cpu or value.is_meta:
                self.parts.append(value.item() if value.is_cpu and not value.dim() else "host")
                return value
            if id(value) in self.aliases:
                self.parts.append(list(self.aliases).index(id(value)))
                return self.aliases[id(value)]
            memory = torch_internals.memory_of(value)
            host = self.aliases[id(value)] = torch_internals.alias(value, memory)
            self.originals[id(host)] = value
            if not value.is_contiguous():
                self.parts += value.storage_offset(), memory.nbytes
            if memory.is_placeholder:
                self.is_placeholder, self.is_hollow = True, self.is_hollow or host.is_meta
            return host
        if isinstance(value, list | tuple):
            self.parts.append(len(value))
            return [self._lower(member) for member in value]
        self.parts += type(value), None if isinstance(value, torch_internals.RealGenerator) else value
        return value

    def arguments(self) -> dict[str, Any]:
        """By name, with the tensors that came from the host marked."""
        return mapped(lambda x: x if id(x) in self.originals else Host(x), self.aten.bind(self.args, self.kwargs))

    def written(self) -> list[torch.Tensor]:
        arguments = self.aten.bind(self.args, self.kwargs)
        return list(tensors_in([arguments[name] for name in self.aten.written]))


def _span(x: torch.Tensor) -> range:
    start = x.storage_offset() * x.element_size()
    return range(start, start + x.numel() * x.element_size())


def _sharing(out: torch.Tensor, x: torch.Tensor) -> str | None:
    """How much of their memory two tensors share, as far as PyTorch's test can tell."""
    if x is out:
        return "all"
    if x.untyped_storage() is not out.untyped_storage() or not (x.is_contiguous() and out.is_contiguous()):
        return None
    mine, theirs = _span(out), _span(x)
    return "all" if mine == theirs else "part" if max(mine.start, theirs.start) < min(mine.stop, theirs.stop) else None


def overlap(call: Lowered) -> str | None:
    """Why torch_npu's overlap check fails, if it does."""
    aten, arguments = call.aten, call.aten.bind(call.args, call.kwargs)
    if aten.base == "_index_put_impl_" and is_masked_fill(arguments):
        return None
    inputs = list(tensors_in([arguments[name] for name in aten.checked_inputs]))
    for out in tensors_in([arguments[name] for name in aten.written]):
        if id(out) not in call.originals or not out.numel():
            continue
        if not out.is_contiguous() and is_broadcast(out.shape, out.stride()) and not aten.is_in("may_be_expanded"):
            return "several elements of the written tensor are one place in memory"
        for x in inputs:
            sharing = _sharing(out, x)
            if sharing == "part":
                return "the written tensor shares part, but not all, of its memory with an input"
            if sharing and aten.is_in("rejects_aliases"):
                return "the written tensor is also its own index or source"
    return None
