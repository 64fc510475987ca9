"""Comparisons and extrema, where they differ from `pointwise.promoted`."""

from opdispatch.core.dtypes import INTEGER, ITEMSIZE, kind
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import pointwise
from opdispatch.planning.planner import Planner


def unless_empty(p: Planner, first: Value | Scalar, second: Value) -> Value:
    """A comparison that returns from an empty call before it looks at any dtype."""
    operands = pointwise.operands_of(p, first, second)
    out_dtype, shape = p.out_dtype("bool"), pointwise.shape_of(operands)
    if 0 in shape:
        return p.new(shape, out_dtype)
    p.require("out", out_dtype)
    return pointwise.apply(p, operands)


def extremum(p: Planner, x: Value, y: Value) -> Value:
    dtype, out_dtype = pointwise.dtypes_of(p, [x, y])
    are_integers = x.dtype == y.dtype and kind(dtype) == kind(out_dtype) == INTEGER
    is_lossy = ITEMSIZE[out_dtype] < ITEMSIZE[dtype] or dtype.startswith("u") != out_dtype.startswith("u")
    if p.rule("integers_as_out") and are_integers and is_lossy:
        pointwise.note_narrowing(p, dtype, out_dtype)
        dtype = out_dtype
    return pointwise.finish(p, pointwise.inputs_of(p, [x, y], dtype), dtype, out_dtype)
