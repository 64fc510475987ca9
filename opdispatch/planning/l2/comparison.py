"""Comparisons and extrema, where they differ from `pointwise.promoted`."""

from opdispatch.core.dtypes import INTEGER, ITEMSIZE, kind
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import pointwise
from opdispatch.planning.l2.promotion import is_unsigned
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.pointwise import PointwiseOptions


def unless_empty(p: Planner[PointwiseOptions], first: Value | Scalar, second: Value) -> Value:
    """A comparison that returns from an empty call before it looks at any dtype."""
    operands = pointwise.operands_of(p, first, second)
    out_dtype = p.out_dtype("bool")
    shape = pointwise.shape_of(operands)
    if 0 in shape:
        return p.new(shape, out_dtype)
    p.require("out", out_dtype)
    return pointwise.promote_and_launch(p, operands)


def _is_narrower_or_differs_in_sign(out_dtype: str, dtype: str) -> bool:
    return ITEMSIZE[out_dtype] < ITEMSIZE[dtype] or is_unsigned(out_dtype) != is_unsigned(dtype)


def extremum(p: Planner[PointwiseOptions], x: Value, y: Value) -> Value:
    """The greater or the lesser of each pair."""
    dtype, out_dtype = pointwise.dtypes_of(p, [x, y])
    are_integers = x.dtype == y.dtype and kind(dtype) == kind(out_dtype) == INTEGER
    if p.options.integers_as_out and are_integers and _is_narrower_or_differs_in_sign(out_dtype, dtype):
        pointwise.note_narrowing(p, dtype, out_dtype)
        dtype = out_dtype
    return pointwise.launch_and_cast(p, pointwise.inputs_of(p, [x, y], dtype), dtype, out_dtype)
