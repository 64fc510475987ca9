"""The calls that never reach aclnn: torch_npu sends them to the host or to aclop, refuses them, or has nothing to do.

A detour gives the notes that stand for the whole call, or None if the call goes on to aclnn.
"""

from collections.abc import Callable

import torch

from opdispatch.core.errors import NO_KERNEL
from opdispatch.npu import switches, torch_internals
from opdispatch.npu.mapping.aclop import aclop_note
from opdispatch.npu.mapping.calls import Arguments, AtenOp, FromHost, dtype_name, tensors_in
from opdispatch.npu.mapping.steps import host_fallback, uploaded
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note

Notes = list[Note] | None

_PLAIN_LSTM_PARAMETERS = 4  # two weights and two biases
_ATTENTION_RANK = 4  # batch, heads, queries, keys
_FULL_MASK = 2  # the mask_type of a mask that has the input's own shape


def _dtype_of(arguments: Arguments, name: str) -> str:
    return dtype_name(uploaded(arguments[name]).dtype)


def _antialiased_resize(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    input_size = arguments.get("input_size") or uploaded(arguments["self"]).shape
    limit = target.aten.behaviour.antialias_max_shrink
    spatial_sizes = zip(reversed(input_size), reversed(arguments["output_size"]), strict=False)
    if any(before > limit * after for before, after in spatial_sizes):
        return [host_fallback(aten, arguments, f"torch_npu shrinks an axis at most {limit}-fold in")]
    return None


def _bilinear_resize(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    dtype = _dtype_of(arguments, "self")
    if dtype not in target.aten.behaviour.bilinear_refused_dtypes:
        return None
    message = f"torch_npu takes no {dtype} in {aten.name}"
    return [Note("refused", message, op=aten.aclnn_op(target), dtype=dtype)]


def _adaptive_max_pool3d(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    dtype = _dtype_of(arguments, "self")
    if dtype not in target.aten.behaviour.adaptive_max_pool3d_host_dtypes:
        return None
    note = host_fallback(aten, arguments, f"torch_npu has no {dtype} kernel for")
    return [note._replace(dtype=dtype)]


def _masked_softmax(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    rank = uploaded(arguments["self"]).dim()
    is_last_dim = arguments["dim"] in (None, -1, rank - 1)
    if rank == _ATTENTION_RANK and is_last_dim and arguments["mask_type"] == _FULL_MASK:
        return None
    return [host_fallback(aten, arguments, "torch_npu has no kernel for this rank, dim or mask_type of")]


def _svd(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    dtype, accepted = _dtype_of(arguments, "A"), target.aten.behaviour.svd_dtypes
    if aten.outs or dtype in accepted:
        return None
    names = " or ".join(sorted(accepted))
    message = f"without out=, torch_npu takes only {names} in {aten.name}, and this is {dtype}"
    return [Note("refused", message, f"use {names} in place of {dtype}", aten.aclnn_op(target), dtype=dtype)]


def _recurrent(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    operands = tensors_in(uploaded([arguments[name] for name in aten.tensors]))
    dtypes = {dtype_name(x.dtype) for x in operands if x.is_floating_point()}
    if len(dtypes) > 1:
        return [aclop_note(f"{aten.name} is given several dtypes", target)]
    if dtypes & target.aten.behaviour.recurrent_aclop_dtypes:
        return [aclop_note(f"{aten.name} is given {dtypes.pop()}", target)]
    return None


def _lstm(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    is_one_pass = arguments["num_layers"] == 1 and not arguments["bidirectional"]
    if is_one_pass and len(arguments["params"]) == _PLAIN_LSTM_PARAMETERS:
        return _recurrent(aten, arguments, target)
    return [aclop_note("this LSTM has several layers, two directions, projections or no bias", target)]


def _convolution(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    x: torch.Tensor = uploaded(arguments["input"])
    has_no_channels = x.dim() > 1 and x.shape[1] == 0
    return [] if has_no_channels else None


def _index_put(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    """A host tensor is written by PyTorch's own kernel, which fetches the indices and a 0-d value."""
    values = arguments["values"]
    has_device_values = isinstance(values, torch.Tensor) and values.dim() > 0
    return [] if isinstance(arguments["self"], FromHost) and not has_device_values else None


# By op, for all its overloads.
DETOURS: dict[str, Callable[[AtenOp, Arguments, Target], Notes]] = {
    "_convolution": _convolution,
    "_index_put_impl_": _index_put,
    "_linalg_svd": _svd,
    "_masked_softmax": _masked_softmax,
    "_upsample_bicubic2d_aa": _antialiased_resize,
    "_upsample_bicubic2d_aa_backward": _antialiased_resize,
    "_upsample_bilinear2d_aa": _antialiased_resize,
    "_upsample_bilinear2d_aa_backward": _antialiased_resize,
    "adaptive_max_pool3d": _adaptive_max_pool3d,
    "adaptive_max_pool3d_backward": _adaptive_max_pool3d,
    "convolution": _convolution,
    "convolution_backward": _convolution,
    "gru": _recurrent,
    "lstm": _lstm,
    "upsample_bilinear2d": _bilinear_resize,
}


def _unregistered(aten: AtenOp, arguments: Arguments, target: Target) -> Note:
    """torch_npu's fallback, which serves every namespace."""
    if switches.forbids_fallback(target):
        variable = switches.NO_FALLBACK_VARIABLE
        message = f"torch_npu has no kernel for {aten.name}, and {variable}=1 forbids computing it on the host"
        return Note("refused", message, "write it with ops that the NPU has", status=NO_KERNEL)
    if aten.route(target).unserved or not torch_internals.has_host_kernel(aten.name):
        message = f"neither torch_npu nor the host has a kernel for {aten.name}"
        return Note("refused", message, "write it with ops that the NPU has", status=NO_KERNEL)
    return host_fallback(aten, arguments)


def detour_of(aten: AtenOp, arguments: Arguments, target: Target) -> Notes:
    route = aten.route(target)
    if aten.needs_route and not route.is_registered:
        return [_unregistered(aten, arguments, target)]
    if route.on_host:
        return [host_fallback(aten, arguments)]
    if route.aclop:
        return [aclop_note(f"torch_npu has no aclnn form of {aten.name} on {target.arch.name}", target)]
    if route.op and aten.base in DETOURS:
        return DETOURS[aten.base](aten, arguments, target)
    return None
