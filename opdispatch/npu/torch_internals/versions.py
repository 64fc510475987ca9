"""Every difference between versions of PyTorch. Each is chosen by what this PyTorch has, and never by its number."""

import ctypes
import functools
import itertools
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from opdispatch.core.errors import DispatchError

_HAS_PYTHON_HOOKS = hasattr(torch._C, "_acc")
_HAS_STORAGE_SWAP = hasattr(torch.UntypedStorage, "_swap_data_ptr_")
_CPU = torch._C.DispatchKey.CPU
storage_at = torch._C._construct_storage_from_data_pointer


def _load_built_hooks() -> None:
    from opdispatch.installed_torch import building

    library = building.device_hooks(Path(torch.__file__).parent, str(torch.__version__))
    try:
        torch.ops.load_library(str(library))
    except OSError as error:
        advice = "set XDG_CACHE_HOME to a new folder where programs may run, and CXX to a compiler that suits torch"
        raise DispatchError(f"cannot load the device built for torch {torch.__version__}: {error}; {advice}") from None


class _DynamoImporter:
    """An older dynamo needs `__torch_function__` while it is imported. A kernel has that off, and may import it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch._dynamo.variables.torch_function" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_with_torch_function(module: ModuleType) -> None:
                with torch._C._EnableTorchFunction():
                    execute(module)

            spec.loader.exec_module = execute_with_torch_function  # type: ignore[method-assign]
        return spec


def _python_device_guard() -> Any:
    """PyTorch asks a guard for its type several times for each autograd node, so a builtin answers."""

    class DeviceGuard(torch._C._acc.DeviceGuard):
        type_ = itertools.repeat(torch._C._autograd.DeviceType.PrivateUse1).__next__

    return DeviceGuard()


def set_up_device(name: str, module: ModuleType) -> None:
    """Give PyTorch's spare back end a name, a module, a device guard and hooks."""
    if _HAS_PYTHON_HOOKS:
        torch.utils.backend_registration._setup_privateuseone_for_python_backend(
            name, module, device_guard=_python_device_guard()
        )
        return
    _load_built_hooks()
    torch.utils.rename_privateuse1_backend(name)
    torch.utils.generate_methods_for_privateuse1_backend()
    torch._register_device_module(name, module)
    torch.ops.opdispatch_hooks.register_device()
    if not torch._C._dispatch_has_backend_fallback(torch._C.DispatchKey.AutogradPrivateUse1):
        torch.ops.opdispatch_hooks.register_autograd_fallback()
    sys.meta_path.insert(0, _DynamoImporter())


def register_over(library: torch.library.Library, name: str, kernel: Callable[..., Any], key: str) -> None:
    """Register a kernel, in place of any earlier one. An older PyTorch refuses that if it remembers the first."""
    torch.library._impls.discard(f"{library.ns}/{name}/{key}")
    library.impl(name, kernel, key)


def empty_device_tensor(dtype: torch.dtype) -> torch.Tensor:
    if _HAS_PYTHON_HOOKS:
        return torch._C._acc.create_empty_tensor((0,), dtype)
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():  # the script's modes are not to see this op
        return torch.ops.opdispatch_hooks.empty_tensor.default(dtype)


def _contiguous_by_swap(storage: Any, dtype: torch.dtype, shape: torch.Size, strides: Any) -> torch.Tensor:
    tensor = torch._C._acc.create_empty_tensor(shape, dtype)
    tensor.untyped_storage()._swap_data_ptr_(storage)
    return tensor


def _contiguous_by_set(storage: Any, dtype: torch.dtype, shape: torch.Size, strides: Any) -> torch.Tensor:
    keep_attributes(storage)
    return set_storage(empty_device_tensor(dtype), storage, 0, shape, strides)


# A device tensor with the usual strides of its shape, from a new storage that is used up. `set_` is far slower.
contiguous_device_tensor = _contiguous_by_swap if _HAS_STORAGE_SWAP else _contiguous_by_set


def direct_cpu_kernel(op: Any) -> Callable[..., Any]:
    """An overload's CPU kernel, by the shortest way that there is from Python."""
    if not hasattr(torch.library, "get_kernel"):
        return functools.partial(op._op_dk, _CPU)
    return functools.partial(torch.library.get_kernel(op, "CPU").call_boxed, torch._C.DispatchKeySet(_CPU))


set_storage = direct_cpu_kernel(torch.ops.aten.set_.source_Storage_storage_offset)


def lacks_kernel(error: BaseException) -> bool:
    """Whether PyTorch has no kernel for a call. For a dtype, torch 2.7 says so in nothing but the words."""
    return isinstance(error, NotImplementedError) or "\" not implemented for '" in str(error)


def keep_attributes(storage: Any) -> None:
    """An older PyTorch lets Python's collector empty a storage's `__dict__` while tensors still use the storage."""
    if not _HAS_STORAGE_SWAP:
        ctypes.pythonapi.PyObject_GC_UnTrack(ctypes.py_object(storage))


class _StorageImpl(ctypes.Structure):
    """The start of c10::StorageImpl, in the versions that lack `_swap_data_ptr_`."""

    _fields_ = (
        ("virtual_methods", ctypes.c_void_p),
        ("reference_counts", ctypes.c_uint64),
        ("address", ctypes.c_size_t),
        ("deleter", ctypes.c_void_p),
        ("deleter_context", ctypes.c_void_p),
        ("device", ctypes.c_uint16),
        ("nbytes", ctypes.c_int64),
    )


def repoint(storage: Any, like: Any) -> None:
    """Give a storage the address and size of another, which is used up. Neither may own its memory."""
    if _HAS_STORAGE_SWAP:
        # PyTorch swaps memory only between storages of one size, or with an empty one.
        storage._swap_data_ptr_(storage_at(0, storage.device, 0))
        storage._swap_data_ptr_(like)
        return
    # Nothing in Python can do this, and torch 2.10 needs no compiler otherwise.
    fields = _StorageImpl.from_address(storage._cdata)
    if (fields.address, fields.nbytes) != (storage.data_ptr(), storage.nbytes()):
        raise DispatchError(f"a storage on the device cannot be resized with this build of torch {torch.__version__}")
    fields.address, fields.nbytes = like.data_ptr(), like.nbytes()


def _empty_strided_by_growing(size: list[int], stride: list[int], **options: Any) -> torch.Tensor:
    tensor = torch.ops.aten.empty.memory_format._op_dk(_CPU, [0], **options)
    set_ = torch.ops.aten.set_.source_Storage_storage_offset
    return set_._op_dk(_CPU, tensor, tensor.untyped_storage(), 0, size, stride)


def host_empty_strided() -> Callable[..., torch.Tensor]:
    """The CPU's kernel of `empty_strided`, in a form that still works once another is registered in its place."""
    if not hasattr(torch.library, "get_kernel"):
        return _empty_strided_by_growing
    return direct_cpu_kernel(torch.ops.aten.empty_strided.default)


def fake_backend(fake_process_group: Any, rank: int, size: int) -> Any:
    create = getattr(fake_process_group, "_create_internal", fake_process_group)
    return create(rank, size)


def register_sharding_copies(key: str) -> None:
    """FSDP2's copies round its collectives. An older PyTorch enters them for its own devices only."""
    from torch.distributed.fsdp._fully_shard import _fsdp_collectives as fsdp

    kernels = {
        "all_gather_copy_in": fsdp.all_gather_copy_in_cuda,
        "split_with_sizes_copy": fsdp.split_with_sizes_copy,
        "chunk_cat": fsdp.chunk_cat,
    }
    for name, kernel in kernels.items():
        if not torch._C._dispatch_has_kernel_for_dispatch_key(f"fsdp::{name}", key):
            fsdp.lib.impl(name, kernel, key)
