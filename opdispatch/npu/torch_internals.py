"""The `npu` device inside PyTorch. Every use of its experimental Python back end is here; tested with torch 2.13.

A device tensor is a plain torch.Tensor whose storage points at a host storage, so views, autograd, parameters and
decompositions are PyTorch's own. A kernel works on host aliases of its arguments.
"""

import functools
import itertools
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

aten = torch.ops.aten
KEY, AUTOGRAD_KEY, AUTOCAST_KEY = "PrivateUse1", "AutogradPrivateUse1", "AutocastPrivateUse1"
SPARSE_KEY = "SparsePrivateUse1"

_CPU = torch._C.DispatchKey.CPU
_SET = aten.set_.source_Storage_storage_offset
_empty, _device = torch._C._VariableFunctions.empty, torch._C.device
_libraries: dict[str, Any] = {}
_made_up_addresses = itertools.count(1 << 60, 1 << 40)


class Memory:
    """The host storage behind a device storage. It is a meta storage where only shapes are kept."""

    __slots__ = ("device", "is_placeholder", "nbytes", "replaced", "storage")
    live = 0  # bytes

    def __init__(self, storage: torch.UntypedStorage, is_placeholder: bool = False) -> None:
        self.storage, self.device, self.nbytes = storage, storage.device, storage.nbytes()
        self.is_placeholder = is_placeholder or self.device.type == "meta"
        self.replaced: Any = None  # what the device storage's own address still points into
        Memory.live += self.nbytes

    def __del__(self) -> None:
        type(self).live -= self.nbytes


def run_backward(*args: Any, **kwargs: Any) -> Any:
    """On a thread of the engine's, a backward pass would miss the open traces and sometimes abort."""
    with torch.autograd.set_multithreading_enabled(False):
        return torch.autograd.graph._engine_run_backward(*args, **kwargs)


def install(module: ModuleType) -> None:
    """Name the device. PyTorch cannot undo this."""
    from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

    _setup_privateuseone_for_python_backend("npu", module)
    _libraries.update({name: torch.library.Library(name, "IMPL") for name in ("aten", "c10d", "_")})
    torch.autograd._engine_run_backward = run_backward
    # With this, `parameter.data = ...` may change the device, so Module.to keeps tied weights tied.
    for key in (KEY, AUTOGRAD_KEY):
        register("_has_compatible_shallow_copy_type", lambda first, second: first.layout == second.layout, key)


def register(name: str, kernel: Callable[..., Any], key: str = KEY) -> None:
    namespace, _, name = name.rpartition("::")
    _libraries[namespace or "aten"].impl(name, kernel, key)


def collectives() -> list[str]:
    """The ops of torch.distributed."""
    return [name for name in torch._C._dispatch_get_registrations_for_dispatch_key(KEY) if name.startswith("c10d::")]


def register_fallback(kernel: Callable[..., Any], key: str = KEY) -> None:
    _libraries["_"].fallback(kernel, key)


def mark_pinned(tensor: torch.Tensor) -> torch.Tensor:
    """A Python back end has no allocator of pinned memory, so a mark on ordinary memory stands for it."""
    tensor.untyped_storage().is_marked_pinned = True
    return tensor


def is_pinned(tensor: torch.Tensor, device: Any = None) -> bool:
    return tensor.layout == torch.strided and hasattr(tensor.untyped_storage(), "is_marked_pinned")


@functools.cache
def pin_for_reducer() -> None:
    """DDP's C++ asks for pinned memory when it looks for unused parameters. This slows the CPU's op, so it is late."""
    original, keys = torch.library.get_kernel("aten::empty_strided", "CPU"), torch._C.DispatchKeySet(_CPU)

    def empty_strided(*args: Any, pin_memory: bool = False, **kwargs: Any) -> torch.Tensor:
        tensor = original.call_boxed(keys, *args, **kwargs)
        return mark_pinned(tensor) if pin_memory else tensor

    with warnings.catch_warnings(action="ignore"):
        register("empty_strided", empty_strided, "CPU")
        register("is_pinned", is_pinned, "CPU")


def overload(name: str) -> Any:
    """An aten overload by name, or None if this version of PyTorch lacks it."""
    packet, _, variant = name.partition(".")
    return getattr(getattr(aten, packet, None), variant or "default", None)


def cpu_kernel(op: Any) -> Callable[..., Any]:
    """The code that a CPU tensor would reach, for ops whose code there serves any device."""
    key = _CPU if op.has_kernel_for_dispatch_key(_CPU) else torch._C.DispatchKey.CompositeExplicitAutograd
    return functools.partial(op._op_dk, key)


def memory_of(tensor: torch.Tensor) -> Memory:
    return tensor.untyped_storage().memory


def alias(tensor: torch.Tensor, memory: Memory) -> torch.Tensor:
    """A host tensor over a device tensor's memory."""
    host = _empty(0, dtype=tensor.dtype, device=memory.device)
    host.set_(memory.storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    host = host.conj() if tensor.is_conj() else host
    return host._neg_view() if tensor.is_neg() else host


def device_storage(memory: Memory) -> torch.UntypedStorage:
    # Libraries tell shared weights by their addresses, so even memory that is not there needs one.
    address = next(_made_up_addresses) if memory.device.type == "meta" else memory.storage.data_ptr()
    storage = torch._C._construct_storage_from_data_pointer(address, _device("npu", 0), memory.nbytes)
    storage.memory = memory
    return storage


def resize(storage: Any, nbytes: int) -> None:
    """Resize a device storage under all its tensors."""
    old = storage.memory
    host = torch.UntypedStorage(nbytes, device=old.device)
    if (kept := min(nbytes, old.nbytes)) and old.device.type != "meta":
        host[:kept].copy_(old.storage[:kept])
    # PyTorch swaps memory only between storages of one size, or with an empty one.
    for memory in (Memory(torch.UntypedStorage(0)), Memory(host, old.is_placeholder)):
        storage._swap_data_ptr_(device_storage(memory))
    storage.memory = memory


def point(tensor: torch.Tensor, storage: torch.UntypedStorage, like: torch.Tensor) -> torch.Tensor:
    """Give a device tensor this storage, and a host tensor's layout."""
    return _SET._op_dk(_CPU, tensor, storage, like.storage_offset(), like.shape, like.stride())


def adopt(host: torch.Tensor, is_placeholder: bool = False) -> torch.Tensor:
    """A device tensor over a host tensor's memory."""
    storage = device_storage(Memory(host.untyped_storage(), is_placeholder))
    return point(torch._C._acc.create_empty_tensor((0,), host.dtype), storage, host)


def current_node() -> int | None:
    """The number of the autograd node whose backward is running."""
    node = torch._C._current_autograd_node()
    return None if node is None else node._sequence_nr()


next_node: Callable[[], int] = torch._C._autograd._get_sequence_nr
no_torch_function, no_autocast = torch._C.DisableTorchFunction, torch._C._DisableAutocast
