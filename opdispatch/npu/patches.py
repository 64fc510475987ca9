"""What a Python back end cannot do through PyTorch's dispatcher. All of it is undone when the check ends."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
import torch.jit._builtins
from torch.utils._device import _device_constructors

from opdispatch.npu import backend, cuda, distributed, stand_in, state, weights
from opdispatch.npu.cuda import Device, redirected

_Base = torch._C.TensorBase
_FACTORIES = (
    *(function.__name__ for function in _device_constructors() if function.__name__ in vars(torch)),
    *(f"{name}_like" for name in ("empty", "zeros", "ones", "full", "rand", "randn", "randint")),
    *("normal", "hann_window", "hamming_window", "from_file"),
)
_TENSOR_FACTORIES = ("new_empty", "new_zeros", "new_ones", "new_full", "new_tensor", "new_empty_strided")


def _narrowed(tensor: torch.Tensor, dtype: torch.dtype) -> torch.dtype:
    """The dtype of a cast that names no device."""
    if dtype != torch.float64 or not tensor.is_npu or tensor.dtype == torch.float64:
        return dtype
    fix = 'use float32, compute this on the CPU, or keep float64 with .to("npu", torch.float64)'
    state.report("precision", "a cast to float64 on the device silently gives float32", fix, "aten::to.dtype")
    return torch.float32


def _to(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    if args and not isinstance(args[0], torch.dtype):
        args = (redirected(args[0]), *args[1:])
    elif "device" in kwargs:
        kwargs["device"] = redirected(kwargs["device"])
    names_device = (args and args[0] is not None and not isinstance(args[0], torch.dtype)) or kwargs.get(
        "device"
    ) is not None
    if not names_device:
        args = tuple(_narrowed(tensor, each) if isinstance(each, torch.dtype) else each for each in args)
        kwargs |= {"dtype": _narrowed(tensor, kwargs["dtype"])} if "dtype" in kwargs else {}
    if state.sessions and state.sessions[-1].compute == "none" and tensor.is_cpu:
        return weights.converted(tensor, *args, **kwargs)
    return _Base.to(tensor, *args, **kwargs)


def _type(tensor: torch.Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    if isinstance(dtype, torch.dtype):
        return _to(tensor, dtype)
    name = dtype if isinstance(dtype, str) else getattr(dtype, "type_name", "")
    if name.startswith(("torch.cuda.", "torch.npu.")):
        return _to(tensor, name.split(".")[1], getattr(torch, name.split(".")[2]).dtype)
    return _Base.type(tensor, dtype, *args, **kwargs)


def _factory(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def make(*args: Any, **kwargs: Any) -> Any:
        if "device" in kwargs:
            kwargs["device"] = redirected(kwargs["device"])
        is_pinned = kwargs.pop("pin_memory", False)
        return _pinned(original(*args, **kwargs)) if is_pinned else original(*args, **kwargs)

    return make


def _pinned(tensor: torch.Tensor, device: Any = None) -> torch.Tensor:
    if not tensor.is_cpu:
        raise RuntimeError(f"cannot pin '{tensor.type()}': only dense CPU tensors can be pinned")
    return tensor if tensor.is_pinned() else backend.mark_pinned(tensor.clone())


class _GeneratorType(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch._C.Generator)

    def __call__(cls, device: Any = "cpu") -> Any:
        return _DeviceGenerator() if Device(redirected(device)).type == "npu" else torch._C.Generator(device)


class _DeviceGenerator(torch._C.Generator):
    """A CPU generator underneath, which is what the kernels need."""

    @property
    def device(self) -> Any:
        return Device("npu", 0)


def _storage_to(original: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch cannot allocate a bare storage on a Python back end, as copying and loading would."""

    def moved(storage: Any, *args: Any, **kwargs: Any) -> Any:
        device = redirected(kwargs.get("device", args[0] if args else storage.device))
        if not isinstance(device, Device) or device.type != "npu":
            return original(storage, *args, **kwargs)
        source = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        return source.to(device, copy=True).untyped_storage()

    return moved


def _on_host_storage(original: Callable[..., Any]) -> Callable[..., Any]:
    """For pickle's format, which reads and writes a storage through its bare address."""

    def run(storage: Any, *args: Any) -> Any:
        if storage.device.type != "npu":
            return original(storage, *args)
        return original(storage.cpu() if storage.memory.device.type == "meta" else storage.memory.storage, *args)

    return run


def _restore(storage: Any, location: str) -> Any:
    return storage.to(device=location) if location.startswith(("npu", "cuda")) else None


def _compile(model: Any = None, **options: Any) -> Any:
    message = "torch.compile ran eagerly for this check; what it would compile for the chip is not modelled"
    state.report("porting", message, "remove it, or use a back end that torch_npu provides")
    return (lambda function: function) if model is None else model


def _forget_stand_in() -> None:
    for name in [name for name in sys.modules if name.startswith(("torch_npu.", "torch.npu.")) or name == "torch_npu"]:
        del sys.modules[name]


def apply(stack: contextlib.ExitStack) -> None:
    def patch(owner: Any, name: str, value: Any) -> None:
        if name == "__class__":
            stack.callback(setattr, owner, name, type(owner))
            owner.__class__ = value
        else:
            stack.enter_context(mock.patch.object(owner, name, value))

    sys.meta_path.insert(0, finder := stand_in.Finder())
    stack.callback(sys.meta_path.remove, finder)
    stack.callback(_forget_stand_in)
    for name in _FACTORIES:
        patch(torch, name, wrapper := _factory(getattr(torch, name)))
        torch.jit._builtins._register_builtin(wrapper, f"aten::{name}")
    for name in _TENSOR_FACTORIES:
        patch(torch.Tensor, name, _factory(getattr(torch.Tensor, name)))
    methods: dict[str, Any] = {
        "to": _to,
        "type": _type,
        "npu": lambda tensor, device=None, non_blocking=False, **kwargs: _to(
            tensor, "npu", non_blocking=non_blocking, **kwargs
        ),
        "pin_memory": _pinned,
        "is_pinned": backend.is_pinned,
    }
    for name in ("double", "float", "half", "bfloat16"):
        methods[name] = functools.partialmethod(_to, getattr(torch, name))
    for name, method in methods.items():
        patch(torch.Tensor, name, method)
    for name in ("to", "clone"):
        patch(torch.UntypedStorage, name, _storage_to(getattr(torch.UntypedStorage, name)))
    for name in ("_write_file", "_set_from_file"):
        patch(torch.UntypedStorage, name, _on_host_storage(getattr(torch.UntypedStorage, name)))
    registered = torch.serialization._package_registry
    patch(torch.serialization, "_package_registry", [(0, lambda storage: None, _restore), *registered])
    patch(torch, "Generator", _GeneratorType("Generator", (torch._C.Generator,), {"__module__": "torch"}))
    patch(torch, "compile", _compile)
    patch(torch.nn.Module, "compile", _compile)
    as_text = torch._tensor_str._tensor_str
    patch(torch._tensor_str, "_tensor_str", lambda x, indent: as_text(x.cpu() if x.is_npu else x, indent))
    set_default_device = torch.set_default_device
    patch(torch, "set_default_device", lambda device: set_default_device(redirected(device)))
    for name in (
        "synchronize",
        "empty_cache",
        "memory_allocated",
        "max_memory_allocated",
        "memory_reserved",
        "max_memory_reserved",
        "reset_peak_memory_stats",
        "memory_stats",
    ):
        patch(torch.accelerator, name, getattr(torch.npu, name))
    patch(torch.accelerator, "get_memory_info", torch.npu.mem_get_info)
    for part in (cuda, distributed, weights):
        part.apply(patch)
