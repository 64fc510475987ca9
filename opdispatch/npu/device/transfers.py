"""Copies: within the device, and between it and the host."""

import time
from collections.abc import Iterator
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import allocations, kernel, recording, requests, shape_only
from opdispatch.npu.mapping.calls import AclnnCall, AtenOp, like
from opdispatch.npu.mapping.verdicts import Verdict, judge
from opdispatch.npu.torch_internals import aten, memory_of, on_host


def _transfer_calls(dst: torch.Tensor, src: torch.Tensor, non_blocking: bool, is_upload: bool) -> Iterator[AclnnCall]:
    """Between host and device. The host packs and casts, unless the transfer does not block."""
    has_float8 = any("float8" in str(x.dtype) for x in (dst, src))
    if not is_upload and not src.is_contiguous():
        yield AclnnCall("InplaceCopy", [like(src.shape, src.dtype), src], is_hidden=True)
    if non_blocking and dst.dtype != src.dtype and not has_float8:
        yield AclnnCall("Cast", [like(src.shape, src.dtype), dst.dtype])
    if is_upload and not dst.is_contiguous():
        yield AclnnCall("InplaceCopy", [dst, like(dst.shape, dst.dtype)], is_hidden=True)


def _is_hollow(x: torch.Tensor) -> bool:
    """Whether this is a host tensor that was never filled."""
    return hasattr(x.untyped_storage(), "is_hollow")


def _upload(dst: torch.Tensor, src: torch.Tensor) -> None:
    target = on_host(dst)
    if target.is_meta or _is_hollow(src):
        memory_of(dst).is_placeholder = True
    if not target.is_meta:
        target.copy_(src)


def _download(dst: torch.Tensor, src: torch.Tensor) -> None:
    source = on_host(src)
    if memory_of(src).is_placeholder:
        shape_only.note_read(None)
    if not source.is_meta:
        dst.copy_(source)
    elif not _is_hollow(dst):
        dst.copy_(shape_only.made_up(source))


def _transfer(dst: torch.Tensor, src: torch.Tensor, non_blocking: bool) -> None:
    start_ns = time.perf_counter_ns()
    is_upload = dst.is_npu
    session = state.current_session()
    on_device = dst if is_upload else src
    if session is None or (on_device.is_contiguous() and not non_blocking):
        verdict = Verdict()  # the bytes move as they are, with no launch
    else:
        verdict = judge(_transfer_calls(on_host(dst), on_host(src), non_blocking, is_upload), session.target)
    if session and session.strict and verdict.is_refused:
        recording.record(session, "aten::copy_", verdict, start_ns)  # raises, with nothing written
    if is_upload:
        _upload(dst, src)
    else:
        _download(dst, src)
    if session:
        recording.record(session, "aten::copy_", verdict, start_ns)


# One op twice, so that the two kinds of copy are judged and remembered apart.
_ASKED_COPY = AtenOp("aten::copy_", aten.copy_.default)
_HIDDEN_COPY = AtenOp("aten::copy_", aten.copy_.default, is_hidden=True)
_ASKED_CAST = AtenOp("aten::to.dtype", aten.copy_.default)
_HIDDEN_CAST = AtenOp("aten::to.dtype", aten.copy_.default, is_hidden=True)


def _copy(dst: torch.Tensor, src: torch.Tensor, non_blocking: bool = False) -> torch.Tensor:
    if dst.numel() == 0 or dst.is_meta:
        return dst
    if torch_internals.is_on_device(dst) and torch_internals.is_on_device(src):
        return kernel.run(_ASKED_COPY if requests.is_copy_asked_for() else _HIDDEN_COPY, dst, src)
    _transfer(dst, src, non_blocking)
    return dst


def _copy_and_resize(src: torch.Tensor, dst: torch.Tensor) -> torch.Tensor:
    return _copy(dst.resize_(src.shape), src)


def _lazy_clone(x: torch.Tensor) -> torch.Tensor:
    """It launches nothing, as the chip's tensors share their memory until one is written."""
    return kernel.new_tensor(on_host(x).clone(), memory_of(x).is_placeholder)


def _destination(x: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    """A release's own `to.device` honours preserve_format, which its empty_like does not."""
    asks_for_strides = options.get("memory_format") == torch.preserve_format
    if asks_for_strides and state.current_target().aten.route("to.device").is_registered:
        return torch_internals.cpu_kernel(aten.empty_like.default)(x, **options)
    return aten.empty_like.default(x, **options)


def _is_cast(x: torch.Tensor, dst: torch.Tensor, options: dict[str, Any]) -> bool:
    """Whether a release's own `to.dtype` makes this copy: one that names no device, or the gradient of a cast."""
    if not (x.is_npu and dst.is_npu) or x.dtype == dst.dtype or x.numel() == 0:
        return False
    if not _ASKED_CAST.route(state.current_target()).is_registered:
        return False
    return options.get("device") is None or torch_internals.is_in_backward_of_copy()


def _to_copy(x: torch.Tensor, non_blocking: bool = False, **options: Any) -> torch.Tensor:
    destination = (options.get("device") or x.device).type
    if destination == "npu" and options.get("memory_format") in allocations.CHANNELS_LAST:
        allocations.refuse_channels_last("aten::_to_copy")
        del options["memory_format"]
    is_download = x.is_npu and destination == "cpu"
    if is_download and x.numel() > shape_only.LARGE and on_host(x).is_meta:
        return _copy(shape_only.on_host(x.shape, options.get("dtype") or x.dtype), x)
    options.pop("pin_memory", None)  # the host has no pinned memory to give a download that does not block
    dst = _destination(x, options)
    if _is_cast(x, dst, options):
        return kernel.run(_ASKED_CAST if requests.is_copy_asked_for() else _HIDDEN_CAST, dst, x)
    return _copy(dst, x, non_blocking)


def _read(x: torch.Tensor) -> Any:
    """A tensor's one element, as a Python number."""
    host = on_host(x)
    if memory_of(x).is_placeholder:
        shape_only.note_read(x.dtype)
    return torch_internals.read_scalar(shape_only.made_up(host) if host.is_meta else host)


def register() -> None:
    allocations.register_kernel("copy_", _copy)
    allocations.register_kernel("_copy_from_and_resize", _copy_and_resize)
    allocations.register_kernel("_lazy_clone", _lazy_clone)
    allocations.register_kernel("_to_copy", _to_copy)
    allocations.register_kernel("_local_scalar_dense", _read)
