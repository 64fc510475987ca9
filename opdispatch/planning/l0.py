"""The L0 ops that every family uses: the copies and casts that the chip adds round a kernel."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from opdispatch.core import layouts
from opdispatch.core.errors import DispatchError, refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner


def move(
    p: Planner, kernel: str, x: Value, target: Value, *, hidden: bool = True, declined: str | None = None
) -> Value:
    """One launch that copies a view into another."""
    p.launch(kernel, [x], [target], hidden=hidden, declined=declined)
    return p.map("copy", [x], target)


def pointwise(
    p: Planner,
    kernel: str,
    function: str | Callable[..., Any],
    inputs: Sequence[Value],
    dtype: str | None = None,
    *,
    by: str | None = None,
) -> Value:
    """One launch of a scalar function. The result has the inputs' broadcast shape, and by default the first's dtype."""
    result = p.new(layouts.broadcast_shapes(*(x.shape for x in inputs)), dtype or inputs[0].dtype)
    p.launch(kernel, inputs, [result], by=by)
    return p.map(function, inputs, result)


def cast(p: Planner, x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else move(p, "Cast", x, p.new(x.shape, dtype))


def broadcast_to(p: Planner, x: Value, shape: Shape) -> Value:
    return move(p, "BroadcastTo", x, p.new(shape, x.dtype))


def filled(p: Planner, shape: Sequence[int], value: complex, dtype: str, *, is_launched: bool = True) -> Value:
    """One launch of Fill; or none, for a tensor that only our own kernels need."""
    constant, result = p.constant(value, dtype), p.new(shape, dtype)
    return move(p, "Fill", constant, result, hidden=False) if is_launched else p.assign(result, constant)


def filled_like(p: Planner, x: Value, value: int) -> Value:
    """One launch of ZerosLike or OnesLike."""
    constant = p.constant(value, x.dtype)
    return p.map("copy", [constant], p.launch_new("OnesLike" if value else "ZerosLike", [x], x.shape, x.dtype))


def packed(p: Planner, x: Value) -> Value:
    """A contiguous form for our own kernels, where the chip launches no copy."""
    return x if x.is_contiguous else p.assign(p.new(x.shape, x.dtype), x)


def around(x: Value, dim: int) -> Value:
    """A contiguous tensor as three axes: those before dim, dim itself, and those after it."""
    return x.reshape([math.prod(x.shape[:dim]), math.prod(x.shape[dim : dim + 1]), math.prod(x.shape[dim + 1 :])])


def launch_transpose(p: Planner, x: Value, order: Sequence[int]) -> Value:
    """Record a Transpose that an L2 op wraps round its kernel. No work is added, so the result holds no data."""
    result = p.new([x.shape[axis] for axis in order], x.dtype)
    p.launch("Transpose", [x.permute(order)], [result], hidden=True)
    if p.on_aicore("TransposeV2", x.dtype) and x.rank in (3, 4):
        p.caveat("some permutations of rank 3 and 4 launch TransposeV2 in place of Transpose, depending on their sizes")
    return result


def swapped(rank: int, first: int, second: int) -> list[int]:
    """The order of axes that exchanges two of them."""
    exchanged = {first: second, second: first}
    return [exchanged.get(axis, axis) for axis in range(rank)]


def _cut_kernel(p: Planner, x: Value, axes: list[tuple[int, int]]) -> str | None:
    """The kernel that cuts this view out of a dense block, if it is a box. Axes are (size, stride), outermost first."""
    strides = [stride for _, stride in axes]
    block_strides = list(itertools.accumulate(strides, math.gcd))
    if any(size * stride > room for (size, stride), room in zip(axes[1:], block_strides, strict=False)):
        return None
    size, stride = axes[0]
    if x.buffer.storage:
        offset, storage_size = x.buffer.storage
        if ((offset + x.offset) // stride + size) * stride > storage_size:
            return None
    elif strides[-1] > 1 and len(axes) == 1:
        p.caveat("the storage's size is not known; if it ends inside the last step, AsStrided replaces Slice")
    return "Slice" if len(axes) == 1 or (strides[-1] == 1 and strides == block_strides) else "StridedSlice"


def _packing_kernels(p: Planner, x: Value) -> list[str]:
    """The launches that pack a view that has no zero stride."""
    axes = [(size, stride) for size, stride in zip(x.shape, x.strides, strict=True) if size > 1]
    ordered = sorted(axes, key=lambda axis: -axis[1])
    if x.is_contiguous:
        return []
    if ordered[-1][1] < 0:
        return ["AsStrided"]
    if layouts.is_dense(x.shape, x.strides):
        return ["Transpose"]
    cut = _cut_kernel(p, x, ordered)
    row_length, row_stride = axes[-1]
    has_aligned_rows = row_stride == 1 and row_length % p.traits.as_strided_row_multiple == 0
    if cut is None or (cut == "Slice" and ordered != axes and has_aligned_rows):
        return ["AsStrided"]
    if cut == "Slice" and p.on_aicore("SliceV2", x.dtype) and x.size > p.traits.slice_v2_elements:
        p.caveat("a slice this large may launch SliceV2 in place of Slice, depending on its sizes and alignment")
    return [cut] if ordered == axes else [cut, "Transpose"]


def contiguous(p: Planner, x: Value) -> Value:
    if x.is_contiguous:
        return x
    distinct = x.view([1 if stride == 0 else size for size, stride in zip(x.shape, x.strides, strict=True)], x.strides)
    kernels = _packing_kernels(p, distinct)
    if kernels == ["AsStrided"]:
        return move(p, "AsStrided", x, p.new(x.shape, x.dtype))
    if len(kernels) == 2:
        order = layouts.by_stride(distinct.strides)
        box = p.new(distinct.permute(order).shape, x.dtype)
        p.launch(kernels.pop(0), [distinct.permute(order)], [box], hidden=True)
        distinct = p.map("copy", [distinct], box.permute([order.index(axis) for axis in range(x.rank)]))
    if kernels:
        distinct = move(p, kernels[0], distinct, p.new(distinct.shape, x.dtype))
    if distinct.shape == x.shape:
        return distinct
    carrier = "int32" if x.dtype == "bool" else x.dtype
    return cast(p, broadcast_to(p, cast(p, distinct, carrier), x.shape), x.dtype)


def tensor_move(p: Planner, x: Value, target: Value) -> None:
    """Record the copy of a contiguous tensor. A small one is a device memory copy, which is no launch."""
    if x.nbytes > p.traits.memory_copy_bytes:
        p.launch("TensorMove", [x], [target], hidden=True)


def _is_regular(p: Planner, out: Value) -> bool:
    """Whether ViewCopy can write this view on AiCore, on a chip where the layout matters."""
    shape, (strides,) = layouts.merge_axes(out.shape, [out.strides])
    if min(strides) < 0:
        return False
    if len(shape) <= 2:
        return len(shape) == 1 or strides[1] == 1
    return len(shape) <= p.traits.view_copy_max_rank and strides[-1] == 1 and shape[-1] >= p.traits.view_copy_min_run


def require_distinct_places(out: Value, name: str) -> None:
    if layouts.is_broadcast(out.shape, out.strides):
        raise refusal(f"{name} has a zero stride ({out.spec}), so several results would go to one place")
    if layouts.overlaps_itself(out.shape, out.strides):
        raise DispatchError(f"{name} may overlap itself ({out.spec}), so several results would go to one place")


def view_copy(p: Planner, result: Value, out: Value, name: str = "out") -> None:
    """Write a contiguous result into the caller's tensor."""
    if result.shape != out.shape:
        raise refusal(f"{name} has the shape {list(out.shape)}, but the result's is {list(result.shape)}")
    if result.dtype != out.dtype:
        raise refusal(f"{name} is {out.dtype}, but must be {result.dtype}")
    require_distinct_places(out, name)
    if out.is_contiguous:
        if not result.is_intermediate and not (p.out_is_self and result.buffer.slot == 0):
            tensor_move(p, result, out)
        p.outside_workspace.add(result.buffer)
        p.map("copy", [result], out)
    elif layouts.is_dense(out.shape, out.strides):
        move(p, "Transpose", result, out)
    else:
        declined = None
        if not p.traits.view_copy_any_layout and not _is_regular(p, out) and p.on_aicore("ViewCopy", out.dtype):
            declined = f"the layout of {name} is too irregular for AiCore on {p.arch.name}"
            doubt = f"ViewCopy is shown on AiCpu for the layout of {name}, but a few special shapes stay on AiCore"
            p.caveat(doubt, "core")
        move(p, "ViewCopy", result, out, declined=declined)
