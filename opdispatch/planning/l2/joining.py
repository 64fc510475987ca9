"""Joining a list of tensors. The chip joins long lists in groups; here each input goes straight to its place."""

from collections.abc import Sequence

from opdispatch.core.dtypes import ITEMSIZE, promote
from opdispatch.core.errors import MISSING_ARGUMENT, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.shapes import JoinOptions


def _dtypes(p: Planner, tensors: Sequence[Value]) -> tuple[str, str]:
    """The dtype to join in, and the result's."""
    if not tensors or any(x is None for x in tensors):
        raise refusal("tensors must hold at least one tensor, and no None", MISSING_ARGUMENT)
    dtype = promote(*(x.dtype for x in tensors))
    p.require("tensors", dtype, "the promoted type of tensors")
    out_dtype = p.out_dtype(dtype)
    p.require_castable(dtype, out_dtype)
    return dtype, out_dtype


def _groups(parts: Sequence[Value], size: int) -> list[Sequence[Value]]:
    return [parts[start : start + size] for start in range(0, len(parts), size)]


def _without(entries: Sequence[int], dim: int) -> tuple[int, ...]:
    """A shape or its strides, with one dimension left out."""
    return (*entries[:dim], *entries[dim + 1 :])


def _joined_shape(parts: Sequence[Value], dim: int) -> list[int]:
    shape = list(parts[0].shape)
    shape[dim] = sum(x.shape[dim] for x in parts)
    return shape


def _group_size(p: Planner[JoinOptions], parts: Sequence[Value], dim: int) -> int:
    """The most of these parts that one launch joins."""
    if p.options.aligned_groups is not None and dim == 0:
        row_bytes = [x.shape[-1] * ITEMSIZE[x.dtype] for x in parts]
        if all(size % p.options.row_alignment == 0 for size in row_bytes):
            return p.options.aligned_groups
    return p.options.group_size


def _launch_concat(p: Planner[JoinOptions], group: Sequence[Value], dim: int) -> Value:
    if len(group) == 1:
        return group[0]
    kernel = "ConcatDV2" if len(group) > p.options.group_size else "ConcatD"
    return p.launch_new(kernel, group, _joined_shape(group, dim), group[0].dtype, attributes={"axis": dim})


def _launch_concats(p: Planner[JoinOptions], parts: Sequence[Value], dim: int) -> Value:
    """Join the parts in groups, and then the groups, until one tensor is left."""
    size = _group_size(p, parts, dim)
    while len(parts) > 1:
        parts = [_launch_concat(p, group, dim) for group in _groups(parts, size)]
    return parts[0]


def _check_joinable(position: int, x: Value, first: Value, dim: int) -> None:
    if x.rank == 0:
        raise refusal(f"tensors[{position}] has rank 0, so it has no dimension to join along")
    if x.rank != first.rank or _without(x.shape, dim) != _without(first.shape, dim):
        raise refusal(
            f"tensors[{position}] has the shape {list(x.shape)}, "
            f"but may differ from {list(first.shape)} only in dimension {dim}"
        )


def _may_skip_contiguous(p: Planner[JoinOptions], tensors: Sequence[Value], dim: int, dtype: str) -> bool:
    if not p.options.reads_strided or dim == 0 or len(tensors) == 1:
        return False
    return all(x.dtype == dtype for x in tensors) and any(not x.is_contiguous for x in tensors)


def cat(p: Planner[JoinOptions], tensors: Sequence[Value], dim: int) -> Value:
    dtype, out_dtype = _dtypes(p, tensors)
    # As in PyTorch, an empty vector goes with tensors of any shape.
    shaped = {position: x for position, x in enumerate(tensors) if x.shape != (0,)}
    if not shaped:
        return p.new([0], out_dtype)
    first = next(iter(shaped.values()))
    dim = p.dim(dim, first.rank)
    for position, x in shaped.items():
        _check_joinable(position, x, first, dim)
    nonempty = [x for x in tensors if x.size]
    if not nonempty:
        return p.new(_joined_shape(list(shaped.values()), dim), out_dtype)
    if _may_skip_contiguous(p, nonempty, dim, dtype):
        most = p.options.strided_inputs
        p.caveat(f"up to {most} inputs that are strided only in the dimension before dim may skip Contiguous")
    parts = [l0.cast(p, l0.contiguous(p, x), dtype) for x in nonempty]
    if len(parts) == 1:
        return l0.cast(p, parts[0], out_dtype)
    result = _launch_concats(p, parts, dim)
    start = 0
    for part in parts:
        p.map("copy", [part], result.narrow(dim, start, part.shape[dim]))
        start += part.shape[dim]
    return l0.cast(p, result, out_dtype)


def stack(p: Planner[JoinOptions], tensors: Sequence[Value], dim: int) -> Value:
    dtype, out_dtype = _dtypes(p, tensors)
    shape = tensors[0].shape
    for position, x in enumerate(tensors):
        if x.shape != shape:
            raise refusal(f"tensors[{position}] has the shape {list(x.shape)}, but tensors[0] has {list(shape)}")
    dim = p.dim(dim, len(shape) + 1)
    parts = [l0.cast(p, l0.contiguous(p, x), dtype) for x in tensors]
    packs = [
        p.launch_new("Pack", group, [*shape[:dim], len(group), *shape[dim:]], dtype, attributes={"axis": dim})
        for group in _groups(parts, p.options.group_size)
    ]
    result = _launch_concats(p, packs, dim)
    for position, part in enumerate(parts):
        place = result.view(shape, _without(result.strides, dim), position * result.strides[dim])
        p.map("copy", [part], place)
    return l0.cast(p, result, out_dtype)
