"""Allocations, views and copies: the ops that torch_npu serves with little or no aclnn."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import kernel, recording, requests, shape_only
from opdispatch.npu.mapping.adapters import adapts
from opdispatch.npu.mapping.calls import Aten, Call, like
from opdispatch.npu.mapping.standard import Arguments, Steps, as_they_are
from opdispatch.npu.mapping.verdicts import Verdict, judge
from opdispatch.npu.torch_internals import aten
from opdispatch.registry.facts import Architecture

VIEWS = (
    *("as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex", "is_set_to"),
    *("set_.source_Storage", "set_.source_Storage_storage_offset", "set_.source_Tensor"),
)
_CHANNELS_LAST = (torch.channels_last, torch.channels_last_3d)


def _host(tensor: torch.Tensor) -> torch.Tensor:
    return torch_internals.alias(tensor, torch_internals.memory_of(tensor)) if tensor.is_npu else tensor


def _refuse_channels_last(name: str, memory_format: Any) -> None:
    if memory_format in _CHANNELS_LAST:
        message = "torch_npu takes only contiguous_format and preserve_format, not channels_last"
        state.report("refused", message, "leave memory_format out", name)


def _on_device(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel of ours, which no default device or function mode of the script's may redirect."""

    def run(*args: Any, **kwargs: Any) -> Any:
        with torch_internals.no_torch_function():
            state.note_forward()
            return function(*args, **kwargs)

    return run


def _allocated(meta_or_host: Callable[[str], torch.Tensor], size: Any, dtype: Any) -> torch.Tensor:
    is_hollow = state.keeps_shapes_only() and shape_only.is_large_float(size, dtype or torch.get_default_dtype())
    tensor = kernel.new_tensor(meta_or_host("meta" if is_hollow else "cpu"))
    if state.sessions:
        recording.note_memory(state.sessions[-1])
    return tensor


def _empty(size: Any, dtype: Any = None, memory_format: Any = None, **_: Any) -> torch.Tensor:
    if memory_format in _CHANNELS_LAST and requests.is_format_asked_for():
        _refuse_channels_last("aten::empty.memory_format", memory_format)
    return _allocated(lambda device: aten.empty.memory_format(size, dtype=dtype, device=device), size, dtype)


def _empty_strided(size: Any, stride: Any, dtype: Any = None, **_: Any) -> torch.Tensor:
    return _allocated(lambda device: aten.empty_strided.default(size, stride, dtype=dtype, device=device), size, dtype)


def _transfer_calls(dst: torch.Tensor, src: torch.Tensor, non_blocking: bool, is_upload: bool) -> Iterator[Call]:
    """Between host and device. The host packs and casts, unless the transfer does not block."""
    casts = non_blocking and dst.dtype != src.dtype and not any("float8" in str(x.dtype) for x in (dst, src))
    if not is_upload and not src.is_contiguous():
        yield Call("InplaceCopy", [like(src.shape, src.dtype), src], is_hidden=True)
    if casts:
        yield Call("Cast", [like(src.shape, src.dtype), dst.dtype])
    if is_upload and not dst.is_contiguous():
        yield Call("InplaceCopy", [dst, like(dst.shape, dst.dtype)], is_hidden=True)


def _transfer(dst: torch.Tensor, src: torch.Tensor, non_blocking: bool) -> None:
    target, source, start_ns = _host(dst), _host(src), time.perf_counter_ns()
    if src.is_npu and torch_internals.memory_of(src).is_placeholder:
        shape_only.note_read(None)
    if dst.is_npu and (target.is_meta or hasattr(src.untyped_storage(), "is_hollow")):
        torch_internals.memory_of(dst).is_placeholder = True
    if not (target.is_meta or (source.is_meta and src.is_npu and hasattr(dst.untyped_storage(), "is_hollow"))):
        target.copy_(shape_only.made_up(source) if source.is_meta and src.is_npu else source)
    if state.sessions:
        session = state.sessions[-1]
        is_plain = not non_blocking and (target if dst.is_npu else source).is_contiguous()
        verdict = (
            Verdict() if is_plain else judge(_transfer_calls(target, source, non_blocking, dst.is_npu), session.arch)
        )
        recording.record(session, "aten::copy_", verdict, start_ns)


@adapts("copy_")
def _copy_calls(op: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    yield Call("InplaceCopy", [arguments["self"], arguments["src"]], finish=as_they_are, is_hidden=op is _HIDDEN_COPY)


_ASKED_COPY, _HIDDEN_COPY = (Aten("aten::copy_", aten.copy_.default) for _ in range(2))


def _copy(dst: torch.Tensor, src: torch.Tensor, non_blocking: bool = False) -> torch.Tensor:
    if dst.numel() == 0 or dst.is_meta:
        return dst
    if dst.is_npu and src.is_npu:
        return kernel.run(_ASKED_COPY if requests.is_copy_asked_for() else _HIDDEN_COPY, dst, src)
    _transfer(dst, src, non_blocking)
    return dst


def _to_copy(x: torch.Tensor, **options: Any) -> torch.Tensor:
    if options.get("memory_format") in _CHANNELS_LAST and (options.get("device") or x.device).type == "npu":
        _refuse_channels_last("aten::_to_copy", options.pop("memory_format"))
    is_download = x.is_npu and (options.get("device") or x.device).type == "cpu"
    if is_download and _host(x).is_meta and x.numel() > shape_only.LARGE:
        return _copy(shape_only.on_host(x.shape, options.get("dtype") or x.dtype), x)
    # The host has no pinned memory to give a download that does not block.
    is_async = options.pop("non_blocking", False)
    options.pop("pin_memory", None)
    return _copy(aten.empty_like.default(x, **options), x, is_async)


def _read(x: torch.Tensor) -> Any:
    host = _host(x)
    if torch_internals.memory_of(x).is_placeholder:
        shape_only.note_read(x.dtype)
    return torch_internals.read_scalar(shape_only.made_up(host) if host.is_meta else host)


def _resize(x: torch.Tensor, size: Any, memory_format: Any = None) -> torch.Tensor:
    return x if list(x.shape) == list(size) else kernel.reshape(x, _host(x).resize_(size))


def _resize_as(x: torch.Tensor, template: torch.Tensor, memory_format: Any = None) -> torch.Tensor:
    _refuse_channels_last("aten::resize_as_", memory_format)
    return _resize(x, template.shape)


def _view(cpu_kernel: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    state.note_forward()
    return cpu_kernel(*args, **kwargs)


def register() -> None:
    for name in VIEWS:
        torch_internals.register(
            name, functools.partial(_view, torch_internals.cpu_kernel(torch_internals.overload(name)))
        )
    kernels: dict[str, Callable[..., Any]] = {
        "empty.memory_format": _empty,
        "empty_strided": _empty_strided,
        "copy_": _copy,
        "_to_copy": _to_copy,
        "_local_scalar_dense": _read,
        "resize_": _resize,
        "set_": lambda x: x.set_(x.new_empty(0)),
        "_efficientzerotensor": aten.zeros.default,
        "resize_as_": _resize_as,
        "record_stream": lambda x, stream: None,
    }
    for name, function in kernels.items():
        torch_internals.register(name, _on_device(function))
