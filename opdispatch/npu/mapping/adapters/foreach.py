"""The `_foreach` ops, which work on lists of tensors."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, dtype_name
from opdispatch.registry.facts import Op
from opdispatch.registry.target import Target


def _is_tensor_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], torch.Tensor)


def is_fused(aten: AtenOp, arguments: Arguments, target: Target) -> bool:
    """Whether a `_foreach` op passes PyTorch's fast-path test, and torch_npu then calls its aclnn op."""
    name = aten.route(target).op
    if name is None or not target.aten.behaviour.fused_foreach:
        return False
    lists = [value for value in arguments.values() if _is_tensor_list(value)]
    count, dtype = len(lists[0]), lists[0][0].dtype
    if any(_is_malformed(value, count) for value in arguments.values()):
        return False  # PyTorch's loop raises its own error
    if not _takes(target.registry.op(name), dtype, target) or _promotes(arguments, dtype):
        return False
    return all(_are_alike(tensors, dtype) for tensors in zip(*lists, strict=True))


def _is_malformed(value: Any, count: int) -> bool:
    """A list must be as long as the first, and a tensor of scalars must be on the host."""
    if isinstance(value, torch.Tensor):
        return not value.is_cpu
    return isinstance(value, list) and len(value) != count


def _takes(op: Op, dtype: torch.dtype, target: Target) -> bool:
    if target.arch.is_among(op.missing_on) and target.arch.traits.aclop:
        return False  # the loop stands in for an op that CANN lacks, wherever stand-ins are allowed
    name = dtype_name(dtype)
    is_offered = dtype.is_floating_point or name in target.aten.behaviour.foreach_integers
    return is_offered and name in target.dtypes(next(iter(op.accepts.values())))


def _promotes(arguments: Arguments, dtype: torch.dtype) -> bool:
    """Whether a scalar, or a `dtype` argument, asks for another dtype than the tensors'."""
    if arguments.get("dtype") not in (None, dtype):
        return True
    wider_kinds = complex if dtype.is_floating_point else float | complex
    for value in arguments.values():
        members = value if isinstance(value, list) else [value]
        if any(isinstance(member, wider_kinds) for member in members):
            return True
    return False


def _are_alike(tensors: tuple[torch.Tensor, ...], dtype: torch.dtype) -> bool:
    """Whether all are on the device, with this dtype and one dense layout."""
    first = tensors[0]
    shape, strides = first.shape, first.stride()
    for x in tensors:
        if x.is_cpu or x.is_meta or x.dtype != dtype or x.shape != shape or x.stride() != strides:
            return False
    return first.is_contiguous() or torch.ops.aten.is_non_overlapping_and_dense(first)


def _parts(length: int, list_count: int, target: Target) -> Iterator[slice]:
    """The parts into which torch_npu cuts lists of this length, one for each call."""
    size = max(1, target.aten.behaviour.foreach_max_tensors // list_count)
    return (slice(start, start + size) for start in range(0, length, size))


def _part_of(op: Op, values: Sequence[Any], part: slice, length: int) -> list[Any]:
    """The arguments of one call."""
    args = []
    for parameter, value in zip(op.signature.parameters, values, strict=False):
        if parameter.kind == "Tensor[]":
            args.append(value[part])
        elif parameter.kind == "number[]":
            # An optimiser's numbers change with each step and decide nothing, so ones let every step share a plan.
            args.append([1] * len(range(length)[part]))
        else:
            args.append(value)
    return args


def in_parts(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    """The calls of an op that is fused."""
    op = target.registry.op(target.aten.on_chip(aten.aclnn_op(target)))
    values = [arguments[name] for name in aten.route(target).arguments or arguments]
    lists = [value for value in arguments.values() if _is_tensor_list(value)]
    length = len(lists[0])
    list_count = len(lists) if aten.written else len(lists) + 1  # new results are one more list
    for part in _parts(length, list_count, target):
        outs = arguments["self"][part] if aten.written and not op.is_inplace else None
        yield AclnnCall(op.name, _part_of(op, values, part, length), outs)
