"""Ops that put a tensor's elements in another order.

The chip packs a strided input first. The work here reads the caller's own view, so that copy is never made.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from opdispatch.core import layouts
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.core.specs import Attribute
from opdispatch.planning import l0
from opdispatch.planning.ir import MAX_RANK, Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.shapes import RollOptions

_TRANSPOSE_V2_ORDERS = ([0, 2, 1], [1, 0, 2], [0, 2, 1, 3])


def _launch_as_copy(p: Planner, kernel: str, x: Value, view: Value, **attributes: Attribute) -> Value:
    """One launch on x, whose result is a copy of this view of it."""
    result = p.launch_new(kernel, [l0.contiguous(p, x)], view.shape, x.dtype, attributes=attributes)
    return p.map("copy", [view], result)


def _distinct_dims(p: Planner, dims: Sequence[int], rank: int, name: str) -> list[int]:
    axes = [p.dim(dim, rank, name) for dim in dims]
    if len(set(axes)) < len(axes):
        raise refusal(f"{name} {list(dims)} names a dimension twice")
    return axes


def _check_extents(x: Value, extents: Shape, name: str) -> None:
    if not x.rank <= len(extents) <= MAX_RANK or min(extents, default=0) < 0:
        raise refusal(f"{name} is {list(extents)}, but needs {x.rank} to {MAX_RANK} entries, none of them negative")


def _sliced(x: Value, axis: int, start: int | None, end: int | None, step: int) -> Value:
    """The view that Python writes as [start:end:step], along one axis."""
    if x.rank == 0:
        raise refusal("self has rank 0, so it has no dimension to slice")
    if step <= 0:
        raise refusal(f"step is {step}, but must be positive")
    kept = range(x.shape[axis])[start:end:step]
    if len(kept) <= 1:
        step = 1  # it is never taken, and a huge one would overflow the stride
    return x.narrow(axis, kept.start, len(kept), step)


def slice_one(p: Planner, x: Value, dim: int, start: int | None, end: int | None, step: int) -> Value:
    axis = p.dim(dim, x.rank)
    view = _sliced(x, axis, start, end, step)
    return _launch_as_copy(p, "StridedSliceV3", x, view, axes=(axis,), steps=(step,))


def slice_many(p: Planner, x: Value, starts: Shape, ends: Shape, axes: Shape, steps: Shape | None) -> Value:
    steps = (1,) * len(axes) if steps is None else steps
    for name, given in (("starts", starts), ("ends", ends), ("steps", steps)):
        if len(given) != len(axes):
            raise refusal(f"{name} is {list(given)}, but must be as long as axes, {list(axes)}")
    dims = _distinct_dims(p, axes, x.rank, "axes")
    view = x
    for axis, start, end, step in zip(dims, starts, ends, steps, strict=True):
        view = _sliced(view, axis, start, end, step)
    if x.size and not view.size:
        p.caveat("the result is empty, but as self is not, the chip may still launch StridedSliceV3")
    return _launch_as_copy(p, "StridedSliceV3", x, view, axes=tuple(dims), steps=tuple(steps))


def permute(p: Planner, x: Value, dims: Shape) -> Value:
    if len(dims) != x.rank:
        raise refusal(f"dims is {list(dims)}, but must name each of the {x.rank} dimensions of self")
    order = _distinct_dims(p, dims, x.rank, "dims")
    if order in _TRANSPOSE_V2_ORDERS and 1 not in x.shape and p.on_aicore("TransposeV2", x.dtype):
        p.caveat("this permutation may launch TransposeV2 in place of Transpose, depending on its sizes")
    return _launch_as_copy(p, "Transpose", x, x.permute(order), perm=tuple(order))


def expand(p: Planner, x: Value, size: Shape) -> Value:
    _check_extents(x, size, "size")
    if layouts.broadcast_shapes(x.shape, size) != size:
        raise refusal(f"self has the shape {list(x.shape)}, which does not broadcast to the size {list(size)}")
    if not size:
        return x
    return _launch_as_copy(p, "Expand", x, x.expand(size))


def repeat(p: Planner, x: Value, repeats: Shape) -> Value:
    _check_extents(x, repeats, "repeats")
    if not repeats:
        return x
    tile = x.expand((1,) * (len(repeats) - x.rank) + x.shape)
    packed = l0.broadcast_to(p, x, tile.shape) if x.rank == 0 else l0.contiguous(p, x)
    shape = [count * size for count, size in zip(repeats, tile.shape, strict=True)]
    result = p.launch_new("Tile", [packed], shape, x.dtype, attributes={"multiples": tuple(repeats)})
    # Each axis becomes two: the repeat, along which x stands still, and x's own.
    split_shape: list[int] = []
    split_strides: list[int] = []
    for count, size, stride in zip(repeats, tile.shape, tile.strides, strict=True):
        split_shape += [count, size]
        split_strides += [0, stride]
    p.map("copy", [x.view(split_shape, split_strides)], result.reshape(split_shape))
    return result


def flip(p: Planner, x: Value, dims: Shape) -> Value:
    axes = _distinct_dims(p, dims, x.rank, "dims")
    view = x
    if x.rank > 0:
        for axis in axes:
            view = view.narrow(axis, x.shape[axis] - 1, x.shape[axis], -1)
    return _launch_as_copy(p, "ReverseV2", x, view, axes=tuple(axes))


def _launch_roll(p: Planner, x: Value, axes: Sequence[int], shifts: Shape) -> Value:
    return p.launch_new("Roll", [x], x.shape, x.dtype, attributes={"axes": tuple(axes), "shifts": tuple(shifts)})


def _launch_roll_at_front(p: Planner, x: Value, axis: int, shift: int) -> Value:
    """For a kernel that shifts only the first axis, another is moved there and back."""
    if axis == 0:
        return _launch_roll(p, x, [0], (shift,))
    order = l0.swapped(x.rank, 0, axis)
    rolled = _launch_roll(p, l0.launch_transpose(p, x, order), [0], (shift,))
    return l0.launch_transpose(p, rolled, order)


def _launch_rolls(p: Planner[RollOptions], x: Value, axes: Sequence[int], shifts: Shape) -> Value:
    dtype = x.dtype
    if dtype in p.options.in_int8:
        x = p.launch_new("Cast", [x], x.shape, "int8", hidden=True)
    is_along_single_row = x.rank == 2 and x.shape[0] == 1 and axes == [1]
    if p.options.single_launch or is_along_single_row or not axes:
        x = _launch_roll(p, x, axes, shifts)
    else:
        for axis, shift in zip(axes, shifts, strict=True):
            x = _launch_roll_at_front(p, x, axis, shift)
    return x if x.dtype == dtype else p.launch_new("Cast", [x], x.shape, dtype, hidden=True)


class _Span(NamedTuple):
    """Neighbours along one axis that a roll keeps together."""

    source_start: int
    target_start: int
    length: int


def _spans(size: int, shift: int) -> list[_Span]:
    """A shift cuts its axis in two parts that change places."""
    shift %= size
    if shift == 0:
        return [_Span(0, 0, size)]
    return [_Span(0, shift, size - shift), _Span(size - shift, 0, shift)]


def _write_rolled(p: Planner, source: Value, target: Value, axes: Sequence[int], shifts: Shape) -> None:
    """Copy the source box by box, where a box is one span of each axis."""
    total_shifts = [0] * source.rank
    for axis, shift in zip(axes, shifts, strict=True):
        total_shifts[axis] += shift
    spans_by_axis = [_spans(size, shift) for size, shift in zip(source.shape, total_shifts, strict=True)]
    for box in itertools.product(*spans_by_axis):
        read, written = source, target
        for axis, span in enumerate(box):
            read = read.narrow(axis, span.source_start, span.length)
            written = written.narrow(axis, span.target_start, span.length)
        p.map("copy", [read], written)


def roll(p: Planner[RollOptions], x: Value, shifts: Shape, dims: Shape) -> Value:
    """With no dims, x is rolled as if it were flat."""
    if len(shifts) != max(len(dims), 1):
        raise refusal(f"shifts is {list(shifts)}, but needs an entry for each of dims {list(dims)}, or one for none")
    if x.size == 0:
        return x
    axes = [p.dim(dim, x.rank, "dims") for dim in dims]
    if x.rank == 0:
        return x
    packed = l0.contiguous(p, x)
    result = _launch_rolls(p, packed, axes, shifts)
    if axes:
        _write_rolled(p, x, result, axes, shifts)
    else:
        _write_rolled(p, packed.reshape([x.size]), result.reshape([x.size]), [0], shifts)
    return result
