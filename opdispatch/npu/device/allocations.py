"""Allocating, viewing and resizing: the ops that torch_npu serves with no aclnn call."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import kernel, recording, requests, shape_only
from opdispatch.npu.torch_internals import aten

VIEWS = (
    *("as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex", "is_set_to"),
    *("set_.source_Storage", "set_.source_Storage_storage_offset", "set_.source_Tensor"),
)
_CPU = torch_internals.Device("cpu")
CHANNELS_LAST = (torch.channels_last, torch.channels_last_3d)


def refuse_channels_last(aten_name: str) -> None:
    message = "torch_npu takes only contiguous_format and preserve_format, not channels_last"
    state.report("refused", message, "leave memory_format out", aten_name)


def _host_device_for(size: Any, dtype: torch.dtype | None) -> torch.device:
    """Where a new tensor's memory is to lie. On "meta" it has none."""
    if state.keeps_shapes_only() and shape_only.is_large_float(size, dtype or torch.get_default_dtype()):
        return torch_internals.META
    return _CPU


def _put_on_device(host: torch.Tensor) -> torch.Tensor:
    tensor = kernel.new_tensor(host)
    if state.device.sessions:
        try:
            recording.note_memory(state.device.sessions[-1])
        except recording.OutOfMemory:
            del tensor  # or the traceback would hold its memory
            raise
    return tensor


def _empty(size: Any, dtype: Any = None, memory_format: Any = None, **_: Any) -> torch.Tensor:
    if memory_format in CHANNELS_LAST and requests.is_format_asked_for():
        refuse_channels_last("aten::empty.memory_format")
    return _put_on_device(torch_internals.plain_empty(size, dtype=dtype, device=_host_device_for(size, dtype)))


def _empty_strided(size: Any, stride: Any, dtype: Any = None, **_: Any) -> torch.Tensor:
    host = torch_internals.plain_empty_strided(size, stride, dtype=dtype, device=_host_device_for(size, dtype))
    return _put_on_device(host)


def _resize(x: torch.Tensor, size: Any, memory_format: Any = None) -> torch.Tensor:
    if list(x.shape) == list(size):
        return x
    return kernel.reshape(x, torch_internals.on_host(x).resize_(size))


def _resize_as(x: torch.Tensor, template: torch.Tensor, memory_format: Any = None) -> torch.Tensor:
    if memory_format in CHANNELS_LAST:
        refuse_channels_last("aten::resize_as_")
    return _resize(x, template.shape)


def _view(cpu_kernel: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    state.note_forward()
    return cpu_kernel(*args, **kwargs)


def _unredirected(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel of ours, which no default device or function mode of the script's may redirect."""

    def run(*args: Any, **kwargs: Any) -> Any:
        with torch_internals.no_torch_function():
            state.note_forward()
            return function(*args, **kwargs)

    return run


def register_kernel(name: str, function: Callable[..., Any]) -> None:
    torch_internals.register(name, _unredirected(function))


def _contiguous_like(op: Any, x: torch.Tensor, **options: Any) -> torch.Tensor:
    if (options.get("device") or x.device).type == "npu":
        options["memory_format"] = torch.contiguous_format
    return torch_internals.cpu_kernel(op)(x, **options)


def contiguous_makers() -> dict[str, Callable[..., Any]]:
    """The kernels of a release in which these ops do not keep strides. Casts and zeros_like are built on them."""
    ops = {"clone": aten.clone.default, "empty_like": aten.empty_like.default}
    return {name: _unredirected(functools.partial(_contiguous_like, op)) for name, op in ops.items()}


def register() -> None:
    for name in VIEWS:
        cpu_kernel = torch_internals.direct_cpu_kernel(torch_internals.overload(name))
        torch_internals.register(name, functools.partial(_view, cpu_kernel))
    register_kernel("empty.memory_format", _empty)
    register_kernel("empty_strided", _empty_strided)
    register_kernel("_efficientzerotensor", aten.zeros.default)
    register_kernel("resize_", _resize)
    register_kernel("resize_as_", _resize_as)
    register_kernel("set_", lambda x: x.set_(x.new_empty(0)))
    register_kernel("record_stream", lambda x, stream: None)
