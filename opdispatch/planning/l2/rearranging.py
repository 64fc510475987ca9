"""Ops that put a tensor's elements in another order.

The chip packs a strided input first. The work here reads the caller's own view, so that copy is never made.
"""

import itertools
from collections.abc import Sequence

from opdispatch.core import layouts
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import MAX_RANK, Value
from opdispatch.planning.planner import Planner

_V2_ORDERS = ([0, 2, 1], [1, 0, 2], [0, 2, 1, 3])


def _copied(p: Planner, kernel: str, x: Value, view: Value) -> Value:
    """One launch on x, whose result is a copy of this view of it."""
    return p.map("copy", [view], p.launch_new(kernel, [l0.contiguous(p, x)], view.shape, x.dtype))


def _distinct_dims(p: Planner, dims: Sequence[int], rank: int, name: str) -> list[int]:
    axes = [p.dim(dim, rank, name) for dim in dims]
    if len(set(axes)) < len(axes):
        raise refusal(f"{name} {list(dims)} names a dimension twice")
    return axes


def _check_extents(x: Value, extents: Shape, name: str) -> None:
    if not x.rank <= len(extents) <= MAX_RANK or min(extents, default=0) < 0:
        raise refusal(f"{name} is {list(extents)}, but needs {x.rank} to {MAX_RANK} entries, none of them negative")


def _cut(x: Value, axis: int, start: int | None, end: int | None, step: int) -> Value:
    if x.rank == 0:
        raise refusal("self has rank 0, so it has no dimension to slice")
    if step <= 0:
        raise refusal(f"step is {step}, but must be positive")
    kept = range(x.shape[axis])[start:end:step]
    return x.narrow(axis, kept.start, len(kept), step if len(kept) > 1 else 1)


def slice_one(p: Planner, x: Value, dim: int, start: int | None, end: int | None, step: int) -> Value:
    return _copied(p, "StridedSliceV3", x, _cut(x, p.dim(dim, x.rank), start, end, step))


def slice_many(p: Planner, x: Value, starts: Shape, ends: Shape, axes: Shape, steps: Shape | None) -> Value:
    steps = (1,) * len(axes) if steps is None else steps
    for name, given in (("starts", starts), ("ends", ends), ("steps", steps)):
        if len(given) != len(axes):
            raise refusal(f"{name} is {list(given)}, but must be as long as axes, {list(axes)}")
    view = x
    for cut in zip(_distinct_dims(p, axes, x.rank, "axes"), starts, ends, steps, strict=True):
        view = _cut(view, *cut)
    if x.size and not view.size:
        p.caveat("the result is empty, but as self is not, the chip may still launch StridedSliceV3")
    return _copied(p, "StridedSliceV3", x, view)


def permute(p: Planner, x: Value, dims: Shape) -> Value:
    if len(dims) != x.rank:
        raise refusal(f"dims is {list(dims)}, but must name each of the {x.rank} dimensions of self")
    order = _distinct_dims(p, dims, x.rank, "dims")
    if order in _V2_ORDERS and 1 not in x.shape and p.on_aicore("TransposeV2", x.dtype):
        p.caveat("this permutation may launch TransposeV2 in place of Transpose, depending on its sizes")
    return _copied(p, "Transpose", x, x.permute(order))


def expand(p: Planner, x: Value, size: Shape) -> Value:
    _check_extents(x, size, "size")
    if layouts.broadcast_shapes(x.shape, size) != size:
        raise refusal(f"self has the shape {list(x.shape)}, which does not broadcast to the size {list(size)}")
    return _copied(p, "Expand", x, x.expand(size)) if size else x


def repeat(p: Planner, x: Value, repeats: Shape) -> Value:
    _check_extents(x, repeats, "repeats")
    if not repeats:
        return x
    tile = x.expand((1,) * (len(repeats) - x.rank) + x.shape)
    packed = l0.contiguous(p, x) if x.rank else l0.broadcast_to(p, x, tile.shape)
    axes = list(zip(repeats, tile.shape, tile.strides, strict=True))
    result = p.launch_new("Tile", [packed], [count * size for count, size, _ in axes], x.dtype)
    # Each axis becomes two: the repeat, along which x stands still, and x's own.
    shape = [extent for count, size, _ in axes for extent in (count, size)]
    strides = [step for _, _, stride in axes for step in (0, stride)]
    p.map("copy", [x.view(shape, strides)], result.reshape(shape))
    return result


def flip(p: Planner, x: Value, dims: Shape) -> Value:
    view = x
    for axis in _distinct_dims(p, dims, x.rank, "dims"):
        view = view.narrow(axis, x.shape[axis] - 1, x.shape[axis], -1) if x.rank else x
    return _copied(p, "ReverseV2", x, view)


def _launch_rolls(p: Planner, x: Value, axes: Sequence[int]) -> Value:
    dtype = x.dtype
    if dtype == "bool":
        x = p.launch_new("Cast", [x], x.shape, "int8", hidden=True)
    is_row = x.rank == 2 and x.shape[0] == 1 and axes == [1]
    for axis in [0] if p.rule("single_launch") or is_row or not axes else axes:
        order = l0.swapped(x.rank, 0, axis)
        x = l0.launch_transpose(p, x, order) if axis else x
        x = p.launch_new("Roll", [x], x.shape, x.dtype)
        x = l0.launch_transpose(p, x, order) if axis else x
    return x if x.dtype == dtype else p.launch_new("Cast", [x], x.shape, dtype, hidden=True)


def _write_rolled(p: Planner, source: Value, target: Value, axes: Sequence[int], shifts: Shape) -> None:
    """A shift cuts its axis in two parts that change places, so the result is made of boxes of the source."""
    parts = []
    for axis, size in enumerate(source.shape):
        shift = sum(shift for each, shift in zip(axes, shifts, strict=True) if each == axis) % size
        parts.append([(0, shift, size - shift), (size - shift, 0, shift)] if shift else [(0, 0, size)])
    for box in itertools.product(*parts):
        read, written = source, target
        for axis, (start, place, length) in enumerate(box):
            read, written = read.narrow(axis, start, length), written.narrow(axis, place, length)
        p.map("copy", [read], written)


def roll(p: Planner, x: Value, shifts: Shape, dims: Shape) -> Value:
    if len(shifts) != max(len(dims), 1):
        raise refusal(f"shifts is {list(shifts)}, but needs an entry for each of dims {list(dims)}, or one for none")
    if x.size == 0:
        return x
    axes = [p.dim(dim, x.rank, "dims") for dim in dims]
    if x.rank == 0:
        return x
    packed = l0.contiguous(p, x)
    result = _launch_rolls(p, packed, axes)
    if axes:
        _write_rolled(p, x, result, axes, shifts)
    else:
        _write_rolled(p, packed.reshape([x.size]), result.reshape([x.size]), [0], shifts)
    return result
