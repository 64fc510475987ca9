"""Ops that are themselves a copy or a cast."""

from opdispatch.core import layouts
from opdispatch.core.errors import NO_KERNEL, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import MAX_RANK, Value
from opdispatch.planning.planner import Planner


def as_strided(p: Planner, x: Value, size: tuple[int, ...], stride: tuple[int, ...], storage_offset: int) -> Value:
    """A copy of any view of the memory that x spans."""
    if len(size) != len(stride) or len(size) > MAX_RANK or min(size, default=0) < 0:
        raise refusal(
            f"size {list(size)} and stride {list(stride)} need one length, at most {MAX_RANK}, and no negative size"
        )
    first, last = layouts.extent(x.shape, x.strides)
    layouts.check_view(size, stride, storage_offset, last - first + 1)
    view = x.view(size, stride, first + storage_offset)
    return l0.move(p, "AsStrided", view, p.new(size, x.dtype))


def contiguous(p: Planner, x: Value) -> Value:
    p.returns_self = x.is_contiguous and p.outs[0] is None
    return l0.contiguous(p, x)


def view_copy(p: Planner, src: Value, dst: Value) -> Value:
    """Pack src. The copy into dst follows, as it does for every op with an out."""
    p.require_same_dtype(dst=dst, src=src)
    return l0.contiguous(p, src)


def inplace_copy(p: Planner, target: Value, src: Value) -> Value:
    if layouts.broadcast_shapes(target.shape, src.shape) != target.shape:
        raise refusal(f"src has the shape {list(src.shape)}, which does not broadcast to {list(target.shape)}")
    if target.size == 0:
        return p.new(target.shape, target.dtype)
    result = l0.cast(p, l0.contiguous(p, src), target.dtype)
    return result if result.shape == target.shape else l0.broadcast_to(p, result, target.shape)


def cast(p: Planner, x: Value, dtype: str) -> Value:
    if p.out_dtype(dtype) != dtype:
        raise refusal(f"out is {p.out_dtype(dtype)}, but must have the given dtype, {dtype}", NO_KERNEL)
    return l0.cast(p, l0.contiguous(p, x), dtype)


def select_range(p: Planner, x: Value, dim: int, low: int, high: int) -> Value:
    """The part of x from low up to high along dim, contiguous."""
    dim = p.dim(dim, x.rank)
    if x.rank == 0 or not 0 <= low < high <= x.shape[dim]:
        size = x.shape[dim] if x.rank else "0, as x has no dimension"
        raise refusal(f"low is {low} and high is {high}, but they need 0 <= low < high <= {size}")
    return l0.contiguous(p, x.narrow(dim, low, high - low))
