"""What a Python back end cannot do through PyTorch's dispatcher. All of it is undone when the check ends."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
import torch.jit._builtins
from torch.utils._device import _device_constructors

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat import cuda, distributed, import_hook, storages, weights
from opdispatch.npu.compat.cuda import Device, Patch, redirected
from opdispatch.npu.mapping import facts
from opdispatch.reports import sites

_Base = torch._C.TensorBase
_FACTORIES = (
    *(function.__name__ for function in _device_constructors() if function.__name__ in vars(torch)),
    *(f"{name}_like" for name in ("empty", "zeros", "ones", "full", "rand", "randn", "randint")),
    *("normal", "hann_window", "hamming_window", "from_file"),
)
_TENSOR_FACTORIES = ("new_empty", "new_zeros", "new_ones", "new_full", "new_tensor", "new_empty_strided")
_CASTS = ("double", "float", "half", "bfloat16")
_IN_ACCELERATOR = (
    *("synchronize", "empty_cache", "memory_stats", "reset_peak_memory_stats"),
    *("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"),
)


def _narrowed(tensor: torch.Tensor, dtype: torch.dtype) -> torch.dtype:
    """The dtype of a cast that names no device."""
    if dtype != torch.float64 or not tensor.is_npu or tensor.dtype == torch.float64:
        return dtype
    fix = 'use float32, compute this on the CPU, or keep float64 with .to("npu", torch.float64)'
    if sites.caller().f_globals.get("__name__") != "torch.amp.grad_scaler":  # its scale is exact in float32
        state.report("precision", "a cast to float64 on the device silently gives float32", fix, "aten::to.dtype")
    return torch.float32


def _to(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    if args and args[0] is not None and not isinstance(args[0], torch.dtype):
        args = (redirected(args[0]), *args[1:])
    elif kwargs.get("device") is not None:
        kwargs["device"] = redirected(kwargs["device"])
    else:
        args = tuple(_narrowed(tensor, each) if isinstance(each, torch.dtype) else each for each in args)
        kwargs |= {"dtype": _narrowed(tensor, kwargs["dtype"])} if "dtype" in kwargs else {}
    if tensor.is_cpu and state.keeps_shapes_only():
        return weights.converted(tensor, *args, **kwargs)
    return _Base.to(tensor, *args, **kwargs)


def _type(tensor: torch.Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    if isinstance(dtype, torch.dtype):
        return _to(tensor, dtype)
    if named := cuda.device_type(dtype):
        return _to(tensor, named[0], named[1].dtype)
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
    return tensor if tensor.is_pinned() else torch_internals.mark_pinned(tensor.clone())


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


def _report_compile(*args: Any, **options: Any) -> None:
    message = "torch.compile ran eagerly for this check; what it would compile for the chip is not modelled"
    state.report("porting", message, "remove it, or use a back end that torch_npu provides")


def _compile(model: Any = None, **options: Any) -> Any:
    _report_compile()

    def uncompiled(target: Any) -> Any:
        # A compiled module has `_orig_mod`, which scripts unwrap and which its checkpoints name.
        return torch.compiler.disable(target) if isinstance(target, torch.nn.Module) else target

    return uncompiled if model is None else uncompiled(model)


def _max_pool_with_indices(original: Callable[..., Any]) -> Callable[..., Any]:
    """Only a script that asks for the indices comes this way."""

    def pool(x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        if x.is_npu and state.sessions:
            is_mask = facts.on_chip("MaxPool2dWithMask", state.sessions[-1].arch) == "MaxPool2dWithMask"
            indices = "an int8 mask of another shape" if is_mask else "int32"
            message = f"on the chip max_pool2d's indices are {indices}; this check gave PyTorch's int64 ones"
            fix = "compute the indices on the CPU" if is_mask else "cast them with .long()"
            state.report("porting", message, fix, "aten::max_pool2d_with_indices")
        return original(x, *args, **kwargs)

    return pool


def _patch_builtins(patch: Patch, stack: contextlib.ExitStack) -> None:
    """TorchScript knows PyTorch's functions by their ids, and pickle by their names."""
    known = stack.enter_context(mock.patch.dict(torch.jit._builtins._get_builtin_table()))
    builtins = [(torch, name, _factory) for name in _FACTORIES]
    builtins += [(torch.fft, name, _factory) for name in ("fftfreq", "rfftfreq")]
    for owner, name, wrap in [*builtins, (torch._C._nn, "max_pool2d_with_indices", _max_pool_with_indices)]:
        original = getattr(owner, name)
        patch(owner, name, wrapper := wrap(original))
        wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
        known[id(wrapper)] = known.get(id(original), f"aten::{name}")


def _patch_tensors(patch: Patch) -> None:
    def npu(tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> torch.Tensor:
        return _to(tensor, "npu", non_blocking=non_blocking, **kwargs)

    methods: dict[str, Any] = {"to": _to, "type": _type, "npu": npu}
    methods |= {"pin_memory": _pinned, "is_pinned": torch_internals.is_pinned}
    methods |= {name: _factory(getattr(torch.Tensor, name)) for name in _TENSOR_FACTORIES}
    methods |= {name: functools.partialmethod(_to, getattr(torch, name)) for name in _CASTS}
    for name, method in methods.items():
        patch(torch.Tensor, name, method)
    as_text = torch._tensor_str._tensor_str
    patch(torch._tensor_str, "_tensor_str", lambda x, indent: as_text(x.cpu() if x.is_npu else x, indent))


def apply(stack: contextlib.ExitStack) -> None:
    def patch(owner: Any, name: str, value: Any) -> None:
        if name == "__class__":
            stack.callback(setattr, owner, name, type(owner))
            owner.__class__ = value
        else:
            stack.enter_context(mock.patch.object(owner, name, value, create=True))

    stack.enter_context(import_hook.importable())
    _patch_builtins(patch, stack)
    _patch_tensors(patch)
    patch(torch, "Generator", _GeneratorType("Generator", (torch._C.Generator,), {"__module__": "torch"}))
    patch(torch, "compile", _compile)
    patch(torch.nn.Module, "compile", _report_compile)
    set_default_device = torch.set_default_device
    patch(torch, "set_default_device", lambda device: set_default_device(redirected(device)))
    for name in _IN_ACCELERATOR:
        patch(torch.accelerator, name, getattr(torch.npu, name))
    patch(torch.accelerator, "get_memory_info", torch.npu.mem_get_info)
    for part in (storages, cuda, distributed, weights):
        part.apply(patch)
