"""A call on the device, with its arguments as host tensors over the same memory."""

from collections.abc import Sequence
from typing import Any

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.mapping.calls import Arguments, AtenOp, FromHost, mapped, tensors_in
from opdispatch.registry.target import Target


class AtenCall:
    """One call of an aten op. Its `key` holds all that the verdict depends on."""

    def __init__(self, aten: AtenOp, target: Target, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.aten = aten
        self.target = target
        self.route = target.aten.route(aten.overload)
        self.originals: dict[int, torch.Tensor] = {}  # device tensors, by their alias's id
        self.aliases: dict[int, torch.Tensor] = {}  # host aliases, by their device tensor's id
        self.is_placeholder = False  # some input's values are made up
        self.is_hollow = False  # some input has no values at all, only a shape
        self._key_parts: list[Any] = [target, aten, *kwargs]
        self.args = [self._on_host(value) for value in args]
        self.kwargs = {name: "cpu" if name == "device" else self._on_host(value) for name, value in kwargs.items()}
        self.kwargs.pop("pin_memory", None)
        self.key = tuple(self._key_parts)

    def _on_host(self, value: Any) -> Any:
        """An argument as a CPU kernel takes it. This also adds it to the key, since every call pays for each pass."""
        if isinstance(value, torch.Tensor):
            self._key_parts += value.dtype, value.shape, value.stride()
            if value.is_cpu or value.is_meta:
                is_scalar = value.is_cpu and value.dim() == 0
                self._key_parts.append(value.item() if is_scalar else "host")
                return value
            return self._alias(value)
        if isinstance(value, list | tuple):
            self._key_parts.append(len(value))
            return [self._on_host(member) for member in value]
        if isinstance(value, torch_internals.RealGenerator):
            generator = torch_internals.as_given(value)
            self._key_parts.append(type(generator))
            return generator
        self._key_parts += type(value), value
        return value

    def _alias(self, tensor: torch.Tensor) -> torch.Tensor:
        if id(tensor) in self.aliases:  # the plan may depend on which arguments are one tensor
            self._key_parts.append(list(self.aliases).index(id(tensor)))
            return self.aliases[id(tensor)]
        memory = torch_internals.memory_of(tensor)
        alias = torch_internals.alias(tensor, memory)
        self.aliases[id(tensor)] = alias
        self.originals[id(alias)] = tensor
        if not tensor.is_contiguous():
            self._key_parts += tensor.storage_offset(), memory.nbytes
        if memory.is_placeholder:
            self.is_placeholder = True
            self.is_hollow |= alias.is_meta
        return alias

    def is_on_device(self, tensor: torch.Tensor) -> bool:
        return id(tensor) in self.originals

    def by_name(self) -> Arguments:
        return self.aten.bind(self.args, self.kwargs)

    def for_adapters(self) -> Arguments:
        """By name, with the tensors that came from the host marked."""
        return mapped(lambda x: x if self.is_on_device(x) else FromHost(x), self.by_name())

    def written(self) -> list[torch.Tensor]:
        arguments = self.by_name()
        return list(tensors_in([arguments[name] for name in self.aten.written]))
