"""Ops that keep what a mask picks, so that their result's length depends on the data."""

from opdispatch.core import layouts
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner


def _compact(p: Planner, routine: str, mask: Value, x: Value, result: Value, **trim: int) -> Value:
    p.is_data_dependent, count = True, p.new((), "int64")
    p.compute(routine, [mask, x], [count, result])
    p.compute("trim", [count], [result], **trim)
    return result


def masked_select(p: Planner, x: Value, mask: Value) -> Value:
    shape, dtype = layouts.broadcast_shapes(x.shape, mask.shape), p.out_dtype(x.dtype)
    if 0 in shape:
        return p.new([0], dtype)
    x, mask = l0.contiguous(p, x), l0.contiguous(p, mask)
    mask, x = l0.cast(p, mask, "bool"), l0.cast(p, x, dtype)
    if x.shape != mask.shape and p.on_aicore("MaskedSelectV3", dtype):
        x, mask = l0.broadcast_to(p, x, shape), l0.broadcast_to(p, mask, shape)
    whole_mask, whole = (l0.packed(p, each.expand(shape)).reshape([each.expand(shape).size]) for each in (mask, x))
    return _compact(
        p, "masked_select", whole_mask, whole, p.launch_new("MaskedSelectV3", [x, mask], whole.shape, dtype)
    )


def nonzero(p: Planner, x: Value) -> Value:
    if any(size >= 1 << 31 for size in x.shape):
        raise refusal(f"self has the shape {list(x.shape)}, but each dimension must be below 2^31")
    if x.size == 0:
        return p.new([0, x.rank], "int64")
    x = l0.contiguous(p, x)
    mask = x if x.dtype == "bool" else p.assign(p.new(x.shape, "bool"), x)
    is_declined = x.rank == 0 and p.rule("rank_0_on_aicpu")
    declined = f"NonZero needs rank 1 or more for AiCore on {p.arch.name}" if is_declined else None
    # For rank 0 the result has no columns, yet its rows depend on the data, so the bound has one.
    result = p.launch_new("NonZero", [x], [x.size, x.rank or 1], "int64", declined=declined)
    return _compact(p, "nonzero", mask, x.reshape(x.shape or [1]), result, rank=x.rank)
