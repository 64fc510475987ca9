"""Reductions over some of a tensor's dimensions."""

import math

from opdispatch import l0
from opdispatch.dtypes import FLOATING, kind
from opdispatch.errors import refusal
from opdispatch.plan import Value
from opdispatch.planner import Planner


def reduce_sum(p: Planner, x: Value, dims: tuple[int, ...], keep_dims: bool, dtype: str | None) -> Value:
    dtype = dtype or p.out_dtype(x.dtype if kind(x.dtype) >= FLOATING else "int64")
    axes = sorted(p.dim(dim, x.rank, "dims") for dim in dims) or list(range(x.rank))
    if len(set(axes)) < len(axes):
        raise refusal(f"dims {list(dims)} names a dimension twice")
    if x.rank == 0:
        return l0.cast(p, x, dtype)
    kept = [axis for axis in range(x.rank) if axis not in axes]
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape) if keep_dims or axis in kept]
    count = math.prod(x.shape[axis] for axis in axes)
    compute = "float32" if (x.dtype, dtype) == ("bool", "int64") and count < 1 << 24 else dtype
    x = l0.cast(p, l0.contiguous(p, x), compute)
    result = p.record("ReduceAny" if compute == "bool" else "ReduceSum", [x], shape, compute)
    if axes[-1] - axes[0] >= len(axes):
        moved = x.permute([*axes, *kept])
        x, axes = p.assign(p.new(moved.shape, compute), moved), list(range(len(axes)))
    block = [math.prod(x.shape[: axes[0]]), count, math.prod(x.shape[axes[-1] + 1 :])]
    p.compute("reductions.reduce_sum", [x.reshape(block)], [result.reshape(block[::2])])
    return l0.cast(p, result, dtype)
