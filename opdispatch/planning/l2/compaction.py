"""Ops that keep what a mask picks, so that their result's length depends on the data."""

import math

from opdispatch.core import layouts
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.indexing import BEYOND_INT32, at_least_1d
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.indexing import NonzeroOptions


def _compact(p: Planner, routine: str, mask: Value, x: Value, result: Value, **trim_params: int) -> Value:
    """The work of filling the front of the result, and then cutting it to the length that was filled."""
    p.is_data_dependent = True
    count = p.new((), "int64")
    p.compute(routine, [mask, x], [count, result])
    p.compute("trim", [count], [result], **trim_params)
    return result


def masked_select(p: Planner, x: Value, mask: Value) -> Value:
    shape = layouts.broadcast_shapes(x.shape, mask.shape)
    size = math.prod(shape)
    dtype = p.out_dtype(x.dtype)
    if size == 0:
        return p.new([0], dtype)
    x, mask = l0.contiguous(p, x), l0.contiguous(p, mask)
    mask = l0.cast(p, mask, "bool")
    x = l0.cast(p, x, dtype)
    if x.shape != mask.shape and p.on_aicore("MaskedSelectV3", dtype):
        x, mask = l0.broadcast_to(p, x, shape), l0.broadcast_to(p, mask, shape)
    flat_mask = l0.packed(p, mask.expand(shape)).reshape([size])
    flat_x = l0.packed(p, x.expand(shape)).reshape([size])
    result = p.launch_new("MaskedSelectV3", [x, mask], [size], dtype)
    return _compact(p, "masked_select", flat_mask, flat_x, result)


def nonzero(p: Planner[NonzeroOptions], x: Value) -> Value:
    if any(size >= BEYOND_INT32 for size in x.shape):
        raise refusal(f"self has the shape {list(x.shape)}, but each dimension must be below 2^31")
    if x.size == 0:
        return p.new([0, x.rank], "int64")
    x = l0.contiguous(p, x)
    mask = x if x.dtype == "bool" else p.assign(p.new(x.shape, "bool"), x)
    declined = None
    if x.rank == 0 and p.options.rank_0_on_aicpu:
        declined = f"NonZero needs rank 1 or more for AiCore on {p.arch.name}"
    # For rank 0 the result has no columns, yet its rows depend on the data, so the bound has one.
    result = p.launch_new("NonZero", [x], [x.size, max(x.rank, 1)], "int64", declined=declined)
    return _compact(p, "nonzero", mask, at_least_1d(x), result, rank=x.rank)
