"""Joining a list of tensors. The chip joins long lists in groups; here each input goes straight to its place."""

from collections.abc import Sequence

from opdispatch.core.dtypes import ITEMSIZE, promote
from opdispatch.core.errors import MISSING_ARGUMENT, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner

ROW_ALIGNMENT = 32  # bytes, for ConcatDV2


def _dtypes(p: Planner, tensors: Sequence[Value]) -> tuple[str, str]:
    """The dtype to join in, and the result's."""
    if not tensors or not all(tensors):
        raise refusal("tensors must hold at least one tensor, and no None", MISSING_ARGUMENT)
    dtype = promote(*(x.dtype for x in tensors))
    p.require("tensors", dtype, "the promoted type of tensors")
    out_dtype = p.out_dtype(dtype)
    p.require_castable(dtype, out_dtype)
    return dtype, out_dtype


def _groups(parts: Sequence[Value], size: int) -> list[Sequence[Value]]:
    return [parts[start : start + size] for start in range(0, len(parts), size)]


def _joined_shape(parts: Sequence[Value], dim: int) -> list[int]:
    return [*parts[0].shape[:dim], sum(x.shape[dim] for x in parts), *parts[0].shape[dim + 1 :]]


def _launch_concats(p: Planner, parts: Sequence[Value], dim: int) -> Value:
    usual = p.rule("group_size")
    is_aligned = dim == 0 and all(x.shape[-1] * ITEMSIZE[x.dtype] % ROW_ALIGNMENT == 0 for x in parts)
    size = p.rule("aligned_groups", usual) if is_aligned else usual

    def joined(group: Sequence[Value]) -> Value:
        kernel = "ConcatDV2" if len(group) > usual else "ConcatD"
        return p.launch_new(kernel, group, _joined_shape(group, dim), group[0].dtype) if len(group) > 1 else group[0]

    while len(parts) > 1:
        parts = [joined(group) for group in _groups(parts, size)]
    return parts[0]


def cat(p: Planner, tensors: Sequence[Value], dim: int) -> Value:
    dtype, out_dtype = _dtypes(p, tensors)
    # As in PyTorch, an empty vector goes with tensors of any shape.
    shaped = {position: x for position, x in enumerate(tensors) if x.shape != (0,)}
    if not shaped:
        return p.new([0], out_dtype)
    first = next(iter(shaped.values()))
    dim = p.dim(dim, first.rank)
    for position, x in shaped.items():
        if x.rank == 0:
            raise refusal(f"tensors[{position}] has rank 0, so it has no dimension to join along")
        if (x.rank, x.shape[:dim], x.shape[dim + 1 :]) != (first.rank, first.shape[:dim], first.shape[dim + 1 :]):
            raise refusal(
                f"tensors[{position}] has the shape {list(x.shape)}, "
                f"but may differ from {list(first.shape)} only in dimension {dim}"
            )
    filled = [x for x in tensors if x.size]
    if not filled:
        return p.new(_joined_shape(list(shaped.values()), dim), out_dtype)
    may_stay_strided = p.rule("reads_strided") and dim > 0 and len(filled) > 1
    if may_stay_strided and all(x.dtype == dtype for x in filled) and not all(x.is_contiguous for x in filled):
        p.caveat("up to 32 inputs that are strided only in the dimension before dim may skip Contiguous")
    parts = [l0.cast(p, l0.contiguous(p, x), dtype) for x in filled]
    result, start = _launch_concats(p, parts, dim), 0
    for part in parts if len(parts) > 1 else ():
        p.map("copy", [part], result.narrow(dim, start, part.shape[dim]))
        start += part.shape[dim]
    return l0.cast(p, result, out_dtype)


def stack(p: Planner, tensors: Sequence[Value], dim: int) -> Value:
    dtype, out_dtype = _dtypes(p, tensors)
    shape = tensors[0].shape
    for position, x in enumerate(tensors):
        if x.shape != shape:
            raise refusal(f"tensors[{position}] has the shape {list(x.shape)}, but tensors[0] has {list(shape)}")
    dim = p.dim(dim, len(shape) + 1)
    parts = [l0.cast(p, l0.contiguous(p, x), dtype) for x in tensors]
    packs = [
        p.launch_new("Pack", group, [*shape[:dim], len(group), *shape[dim:]], dtype)
        for group in _groups(parts, p.rule("group_size"))
    ]
    result = _launch_concats(p, packs, dim)
    strides = result.strides[:dim] + result.strides[dim + 1 :]
    for position, part in enumerate(parts):
        p.map("copy", [part], result.view(shape, strides, position * result.strides[dim]))
    return l0.cast(p, result, out_dtype)
