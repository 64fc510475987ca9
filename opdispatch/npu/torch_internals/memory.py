"""The host memory behind device tensors, and the ways from a tensor on one side to its alias on the other."""

import functools
import itertools
import operator
from typing import Any, NamedTuple

import torch

from opdispatch.npu.allocator import allocator
from opdispatch.npu.torch_internals import versions

META = torch._C.device("meta")
plain_empty = torch._C._VariableFunctions.empty  # as it is without the patches of a check

Layout = tuple[torch.dtype, torch.Size, tuple[int, ...], int]  # with the strides and the offset

_made_up_addresses = itertools.count(start=1 << 60, step=1 << 40)  # above real memory, and a terabyte apart


class Memory:
    """The host storage behind a device storage. It is a meta storage where only shapes are kept."""

    # The host tensor that it was made for, which is the alias that most calls need.
    host: torch.Tensor | None = None
    layout: Layout | None = None
    replaced: Any = None  # what the device storage's own address still points into
    is_resized = False  # as sharding does to the gathered copy of a weight
    origin: tuple[int, str, int] | None = None  # see npu/device/origins.py

    def __init__(self, nbytes: int, is_meta: bool, is_placeholder: bool) -> None:
        self.nbytes = nbytes
        self.is_meta = is_meta
        self.is_placeholder = is_placeholder or is_meta
        self.block = allocator.allocate(self, nbytes)

    @classmethod
    def over(cls, storage: torch.UntypedStorage, is_placeholder: bool) -> "Memory":
        memory = cls(storage.nbytes(), storage.device == META, is_placeholder)
        memory.storage = storage
        return memory

    @functools.cached_property
    def storage(self) -> torch.UntypedStorage:
        assert self.host is not None
        return self.host.untyped_storage()

    def forget_host(self) -> None:
        """For when that tensor may have changed."""
        self.storage, self.host, self.layout = self.storage, None, None


class Mould(NamedTuple):
    """What is known of a new host tensor that fills its storage, with the usual strides of its shape."""

    layout: Layout
    nbytes: int
    is_meta: bool

    def fits(self, host: torch.Tensor) -> bool:
        layout = host.dtype, host.shape, host.stride(), host.storage_offset()
        return layout == self.layout and host.is_meta is self.is_meta


@functools.cache
def _the_device() -> Any:
    return torch._C.device("npu", 0)


def is_on_device(tensor: torch.Tensor) -> bool:
    """As `tensor.is_npu`, but quick for a tensor that is."""
    device = tensor.device
    return device == _the_device() or device.type == "npu"


def has_memory(tensor: torch.Tensor) -> bool:
    """Whether this is a device tensor, and not one that only wraps others, as a DTensor does."""
    return tensor.is_npu and hasattr(tensor.untyped_storage(), "memory")


def memory_of(tensor: torch.Tensor) -> Memory:
    return tensor.untyped_storage().memory


def memories_under(value: Any) -> list[Memory]:
    """The device memory of a tensor, or of those that it wraps, as a DTensor does its shard. Anything else has none."""
    if not isinstance(value, torch.Tensor):
        return []
    if hasattr(value, "__tensor_flatten__"):
        names, _ = value.__tensor_flatten__()
        return [memory for name in names for memory in memories_under(getattr(value, name))]
    if value.is_cpu or not is_on_device(value) or value.layout != torch.strided:
        return []
    memory = getattr(value.untyped_storage(), "memory", None)
    return [memory] if memory else []


def alias(tensor: torch.Tensor, memory: Memory) -> torch.Tensor:
    """A new host tensor over a device tensor's memory."""
    host = plain_empty(0, dtype=tensor.dtype, device=memory.storage.device)
    host.set_(memory.storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    if tensor.is_conj():
        host = host.conj()
    if tensor.is_neg():
        host = host._neg_view()
    return host


def on_host(tensor: torch.Tensor) -> torch.Tensor:
    """A device tensor's alias, or a host tensor itself."""
    return alias(tensor, memory_of(tensor)) if is_on_device(tensor) else tensor


def _storage_at(holder: torch.Tensor | torch.UntypedStorage, memory: Memory) -> torch.UntypedStorage:
    # Libraries tell shared weights by their addresses, so even memory that is not there needs one.
    address = next(_made_up_addresses) if memory.is_meta else holder.data_ptr()
    return versions.storage_at(address, _the_device(), memory.nbytes)


def device_storage(memory: Memory) -> torch.UntypedStorage:
    storage = _storage_at(memory.storage, memory)
    storage.memory = memory
    versions.keep_attributes(storage)
    return storage


def resize(storage: Any, nbytes: int) -> None:
    """Resize a device storage under all its tensors."""
    old = storage.memory
    host = torch.UntypedStorage(nbytes, device=old.storage.device)
    kept = min(nbytes, old.nbytes)
    if kept and not old.is_meta:
        host[:kept].copy_(old.storage[:kept])
    resized = Memory.over(host, old.is_placeholder)
    resized.is_resized = True
    versions.repoint(storage, device_storage(resized))
    storage.memory = resized


def point(tensor: torch.Tensor, storage: torch.UntypedStorage, like: torch.Tensor) -> torch.Tensor:
    """Give a device tensor this storage, and a host tensor's layout."""
    return versions.set_storage(tensor, storage, like.storage_offset(), like.shape, like.stride())


def adopt(host: torch.Tensor, is_placeholder: bool = False) -> torch.Tensor:
    """A device tensor over a host tensor's memory. It takes that tensor over, so nothing else may change it."""
    layout = host.dtype, host.shape, host.stride(), host.storage_offset()
    nbytes = host.untyped_storage().nbytes()
    if _is_usual(layout, nbytes):
        return adopt_as(Mould(layout, nbytes, host.is_meta), host, is_placeholder)
    memory = Memory(nbytes, host.is_meta, is_placeholder)
    memory.host, memory.layout = host, layout
    return point(versions.empty_device_tensor(host.dtype), device_storage(memory), host)


def adopt_as(mould: Mould, host: torch.Tensor, is_placeholder: bool) -> torch.Tensor:
    layout, nbytes, is_meta = mould
    memory = Memory(nbytes, is_meta, is_placeholder)
    memory.host, memory.layout = host, layout
    dtype, shape, strides, _ = layout
    tensor = versions.contiguous_device_tensor(_storage_at(host, memory), dtype, shape, strides)
    tensor.untyped_storage().memory = memory
    return tensor


def mould_of(tensor: torch.Tensor, host: torch.Tensor) -> Mould | None:
    """For further tensors like this host tensor, if the device tensor took it as it was."""
    memory = memory_of(tensor)
    if host.is_complex():  # the next may be a lazy conjugate
        return None
    if memory.host is not host or memory.layout is None:
        return None
    return Mould(memory.layout, memory.nbytes, memory.is_meta) if _is_usual(memory.layout, memory.nbytes) else None


@functools.lru_cache(4096)
def _is_usual(layout: Layout, nbytes: int) -> bool:
    dtype, shape, strides, offset = layout
    elements, *usual_strides = reversed(list(itertools.accumulate(reversed(shape), operator.mul, initial=1)))
    return offset == 0 and list(strides) == usual_strides and 0 < nbytes == elements * dtype.itemsize
