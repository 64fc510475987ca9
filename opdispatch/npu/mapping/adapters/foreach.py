"""The `_foreach` ops, which work on lists of tensors."""

import torch

from opdispatch.npu.mapping.calls import Arguments, AtenOp, dtype_name
from opdispatch.registry.target import Target


def is_fused(aten: AtenOp, arguments: Arguments, target: Target) -> bool:
    """Whether a `_foreach` op passes PyTorch's fast-path test, and torch_npu then calls one aclnn op."""
    name = aten.route(target).op
    if name is None or not target.aten.behaviour.fused_foreach:
        return False
    lists = [value for value in arguments.values() if isinstance(value, list) and isinstance(value[0], torch.Tensor)]
    dtype = lists[0][0].dtype
    if not all(_are_alike(tensors, dtype) for tensors in zip(*lists, strict=False)):
        return False
    accepted = target.dtypes(next(iter(target.registry.op(name).accepts.values())))
    return dtype.is_floating_point and dtype_name(dtype) in accepted


def _are_alike(tensors: tuple[torch.Tensor, ...], dtype: torch.dtype) -> bool:
    """Whether all are on the device, with this dtype and one dense layout."""
    first = tensors[0]
    for x in tensors:
        if not x.is_npu or x.dtype != dtype or x.shape != first.shape or x.stride() != first.stride():
            return False
    return torch.ops.aten.is_non_overlapping_and_dense(first)
