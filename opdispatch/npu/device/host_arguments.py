"""A call on the device, with its arguments as host tensors over the same memory."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.mapping.calls import Arguments, AtenOp, FromHost, mapped, tensors_in
from opdispatch.npu.torch_internals import Layout, Memory
from opdispatch.registry.aten.facts import Route
from opdispatch.registry.target import Target

_PLAIN_TYPES = frozenset({int, float, bool, str, type(None), torch.dtype, torch.layout, torch.memory_format})


class AtenCall:
    """One call of an aten op. Its `key` holds all of the call that the verdict depends on."""

    is_placeholder = False  # some input's values are made up
    is_hollow = False  # some input has no values at all, only a shape

    def __init__(self, aten: AtenOp, target: Target, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.aten = aten
        self.target = target
        self.originals: dict[int, torch.Tensor] = {}  # device tensors, by their alias's id
        self._made: dict[int, torch.Tensor] = {}  # the aliases that were made for this call, by their tensor's id
        key: list[Any] = [aten, torch.get_default_dtype()]  # factories and the promotion of integers follow it
        self.args = self._on_host(args, key)
        self.kwargs = self._keywords_on_host(kwargs, key) if kwargs else {}
        self.key = tuple(key)

    @property
    def route(self) -> Route:
        return self.target.aten.route(self.aten.overload)

    def _on_host(self, values: Iterable[Any], key: list[Any]) -> list[Any]:
        """Arguments as a CPU kernel takes them. This also adds them to the key, since every call pays for each pass."""
        on_host = []
        for value in values:
            if type(value) in _PLAIN_TYPES:
                key += type(value), value
            elif isinstance(value, torch.Tensor):
                value = self._tensor_on_host(value, key)
            elif isinstance(value, (list, tuple)):
                key.append(len(value))
                value = self._on_host(value, key)
            elif isinstance(value, torch_internals.RealGenerator):
                value = torch_internals.as_given(value)
                key.append(type(value))
            else:
                key += type(value), value
            on_host.append(value)
        return on_host

    def _keywords_on_host(self, kwargs: dict[str, Any], key: list[Any]) -> dict[str, Any]:
        key += kwargs
        values = ["cpu" if name == "device" else value for name, value in kwargs.items()]
        on_host = dict(zip(kwargs, self._on_host(values, key), strict=True))
        on_host.pop("pin_memory", None)
        return on_host

    def _tensor_on_host(self, tensor: torch.Tensor, key: list[Any]) -> torch.Tensor:
        layout = tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset()
        try:
            memory = tensor.untyped_storage().memory
        except (AttributeError, RuntimeError):
            if not (tensor.is_cpu or tensor.is_meta):
                raise
            is_scalar = tensor.is_cpu and tensor.dim() == 0
            key += layout[:3], tensor.item() if is_scalar else "host", tensor.is_meta
            return tensor
        if memory.is_placeholder:
            self.is_placeholder = True
            self.is_hollow |= memory.is_meta
        if tensor.is_conj() or tensor.is_neg() or not self.aten.keeps_layouts:
            return self._other_alias(tensor, memory, layout, key, None)
        alias = memory.host
        if layout != memory.layout or id(alias) in self.originals:
            return self._other_alias(tensor, memory, layout, key, alias)
        key.append(layout)
        self.originals[id(alias)] = tensor
        return alias

    def _other_alias(
        self, tensor: torch.Tensor, memory: Memory, layout: Layout, key: list[Any], base: torch.Tensor | None
    ) -> torch.Tensor:
        """A new alias, which may be a view of `base`, or else the one that the call has for this tensor."""
        alias = base if self.originals.get(id(base)) is tensor else self._made.get(id(tensor))
        if alias is not None:  # the plan may depend on which arguments are one tensor
            key += "same as", list(self.originals).index(id(alias))
            return alias
        dtype, shape, strides, offset = layout
        if base is not None and base.dtype is dtype:
            alias = base.as_strided(shape, strides, offset)
        else:
            alias = torch_internals.alias(tensor, memory)
        key.append((dtype, shape, strides, 0) if tensor.is_contiguous() else (layout, memory.nbytes))
        self._made[id(tensor)] = alias
        self.originals[id(alias)] = tensor
        return alias

    def aliases(self) -> list[torch.Tensor]:
        """Those of its device tensors."""
        return [x for x in tensors_in([self.args, list(self.kwargs.values())]) if self.is_on_device(x)]

    def shares_memory(self) -> bool:
        """Whether two of its device tensors lie in one storage."""
        if len(self.originals) == 1:
            return False
        return len({x.untyped_storage().memory.storage for x in self.originals.values()}) < len(self.originals)

    def has_in_memory_of(self, host: torch.Tensor) -> bool:
        """Whether any of its tensors lies in this host tensor's storage."""
        storage = host.untyped_storage()
        return any(x.untyped_storage() is storage for x in tensors_in([self.args, list(self.kwargs.values())]))

    def is_on_device(self, tensor: torch.Tensor) -> bool:
        return id(tensor) in self.originals

    def by_name(self) -> Arguments:
        return self.aten.bind(self.args, self.kwargs)

    def for_adapters(self) -> Arguments:
        """By name, with the tensors that came from the host marked."""
        return mapped(lambda x: x if self.is_on_device(x) else FromHost(x), self.by_name())

    def written(self) -> list[torch.Tensor]:
        if self.aten.writes_first_only and self.args and isinstance(self.args[0], torch.Tensor):
            return self.args[:1]
        arguments = self.by_name()
        return list(tensors_in([arguments[name] for name in self.aten.written]))
