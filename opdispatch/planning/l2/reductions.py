"""Reductions over some of a tensor's dimensions, and running sums along one."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from opdispatch.core.dtypes import FLOATING, REAL_OF, is_complex, kind, promote, widened
from opdispatch.core.errors import refusal
from opdispatch.core.specs import Attribute
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.reductions import (
    CumsumOptions,
    ExtremeOptions,
    ProdOptions,
    ReductionOptions,
    TruthOptions,
    VarianceOptions,
    VectorNormOptions,
)

Dims = tuple[int, ...] | None  # none at all means every dimension
EXACT_IN_FLOAT32 = 1 << 24  # float32 holds every whole number below this
BEYOND_INT64 = 1 << 63


class Reduction(NamedTuple):
    axes: tuple[int, ...]
    shape: tuple[int, ...]  # the result's
    length: int  # the elements that go into each result
    keep_dims: bool

    @property
    def attributes(self) -> dict[str, Attribute]:
        """What a launch of this reduction records."""
        return {"axes": self.axes, "keep_dims": self.keep_dims}


def _kept_shape(x: Value, axes: Sequence[int]) -> tuple[int, ...]:
    """The shape of x with each reduced axis cut to size 1."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))


def reduction(p: Planner, x: Value, dims: Dims, keep_dims: bool) -> Reduction:
    """Check the dimensions to reduce, and work out what is left."""
    name = "dims" if "dims" in p.op.signature.names else "dim"
    given = list(dims or ())
    named = {p.dim(dim, x.rank, name) for dim in given}
    if len(named) < len(given):
        raise refusal(f"{name} {given} names a dimension twice")
    axes = tuple(axis for axis in range(x.rank) if axis in named or not named)
    other_sizes = tuple(size for axis, size in enumerate(x.shape) if axis not in axes)
    shape = _kept_shape(x, axes) if keep_dims else other_sizes
    return Reduction(axes, shape, math.prod(x.shape[axis] for axis in axes), keep_dims)


def require_elements(x: Value, over: Reduction) -> None:
    if over.length == 0:
        raise refusal(f"self has the shape {list(x.shape)}, so the reduced dimensions hold no element to choose")


def scalar_value(p: Planner, scalar: Scalar, name: str) -> float:
    """A real scalar's value. The plan then serves that value alone."""
    if is_complex(scalar.dtype):
        raise refusal(f"{name} is complex, but must be real")
    return p.guard(scalar, float)


def _fold(
    p: Planner,
    inputs: Sequence[Value],
    axes: Sequence[int],
    result: Value,
    operation: str,
    term: str = "same",
    divisor: int = 1,
) -> Value:
    """The work of a reduction: `operation` combines a `term` of each element. A narrow result is rounded once."""
    x = inputs[0]
    if x.size == 0:
        p.caveat("an empty self may launch Fill in place of the reduction")
    wide_dtype = widened(result.dtype)
    totals = result if result.dtype == wide_dtype else p.new(result.shape, wide_dtype)
    kept = totals.reshape(_kept_shape(x, axes))
    p.compute("reduce", inputs, [kept], axes=tuple(axes), operation=operation, term=term, divisor=divisor)
    return result if totals is result else p.assign(result, totals)


def _reduced(p: Planner, kernel: str, x: Value, over: Reduction, operation: str, divisor: int = 1) -> Value:
    """One launch of a reducing kernel, and its work."""
    result = p.launch_new(kernel, [x], over.shape, x.dtype, attributes=over.attributes)
    return _fold(p, [x], over.axes, result, operation, divisor=divisor)


def _reads_strided(p: Planner[ReductionOptions], x: Value, over: Reduction) -> bool:
    """Whether the kernel takes x as it lies, with no Contiguous and no Cast."""
    if x.dtype not in p.options.strided or x.rank > p.options.strided_rank or over.length < 2:
        return False
    axes = [(size, stride) for size, stride in zip(x.shape, x.strides, strict=True) if size > 1]
    one_element = (1, 1)
    neighbours = itertools.pairwise([*axes, one_element])
    return all(outer_stride >= size * stride for (_, outer_stride), (size, stride) in neighbours)


def _kernel_input(p: Planner[ReductionOptions], x: Value, over: Reduction, dtype: str) -> Value:
    """x in this dtype, and in a layout that the kernel reads."""
    if x.dtype == dtype and _reads_strided(p, x, over):
        return x
    return l0.cast(p, l0.contiguous(p, x), dtype)


def _accumulated_dtype(p: Planner, x: Value, dtype: str | None) -> str:
    """The dtype that was asked for, or else that of out. With neither, integers and bools add up in int64."""
    if dtype:
        return dtype
    return p.out_dtype(x.dtype if kind(x.dtype) >= FLOATING else "int64")


def reduce_sum(p: Planner[ReductionOptions], x: Value, dims: Dims, keep_dims: bool, dtype: str | None) -> Value:
    dtype = _accumulated_dtype(p, x, dtype)
    over = reduction(p, x, dims, keep_dims)
    if x.rank == 0:
        return l0.cast(p, x, dtype)
    counts_in_float32 = x.dtype == "bool" and dtype == "int64" and over.length < EXACT_IN_FLOAT32
    x = _kernel_input(p, x, over, "float32" if counts_in_float32 else dtype)
    kernel = "ReduceAny" if dtype == "bool" else "ReduceSum"
    return l0.cast(p, _reduced(p, kernel, x, over, "add"), dtype)


def mean(p: Planner[ReductionOptions], x: Value, dims: Dims, keep_dims: bool, dtype: str | None) -> Value:
    out_dtype = p.out_dtype(dtype or x.dtype)
    over = reduction(p, x, dims, keep_dims)
    dtype = dtype or out_dtype
    p.require_castable(x.dtype, dtype, "self")
    p.require_castable(dtype, out_dtype)
    x = _kernel_input(p, x, over, dtype)
    result = _reduced(p, "ReduceMean", x, over, "add", divisor=over.length) if x.rank else x
    return l0.cast(p, result, out_dtype)


def prod(p: Planner[ProdOptions], x: Value, dtype: str | None) -> Value:
    dtype = _accumulated_dtype(p, x, dtype)
    is_all_float16 = x.dtype == "float16" and dtype == "float16"
    if is_all_float16 or dtype in p.options.in_float32:
        kernel_dtype = "float32"
    elif dtype == "float32" and x.dtype in p.options.uncast:
        kernel_dtype = x.dtype
        p.narrowing(f"the product is rounded to {x.dtype} before it is cast to float32")
    else:
        kernel_dtype = dtype
    over = reduction(p, x, dims=None, keep_dims=False)
    x = _kernel_input(p, x, over, kernel_dtype)
    result = _reduced(p, "ReduceProd", x, over, "multiply") if x.rank else x
    return l0.cast(p, result, dtype)


def _extreme_operation(p: Planner[ExtremeOptions]) -> str:
    return "maximum" if p.options.largest else "minimum"


def _extreme(p: Planner[ExtremeOptions], x: Value, over: Reduction) -> Value:
    require_elements(x, over)
    operand = _kernel_input(p, x, over, "float32" if x.dtype == "bool" else x.dtype)
    result = _reduced(p, str(p.op.kernel), operand, over, _extreme_operation(p))
    return l0.cast(p, result, p.out_dtype(x.dtype))


def extreme(p: Planner[ExtremeOptions], x: Value) -> Value:
    return _extreme(p, x, reduction(p, x, dims=None, keep_dims=False))


def extreme_over(p: Planner[ExtremeOptions], x: Value, dims: Dims, keep_dims: bool) -> Value:
    p.require_same_dtype(self=x, out=p.outs[0] or x)
    over = reduction(p, x, dims, keep_dims)
    return _extreme(p, x, over) if x.rank else x


def truth(p: Planner[TruthOptions], x: Value, dims: Dims, keep_dims: bool) -> Value:
    """All and Any, which are the minimum and the maximum of each element's truth."""
    out_dtype = p.out_dtype("uint8" if x.dtype == "uint8" else "bool")
    over = reduction(p, x, dims, keep_dims)
    is_uncast = x.dtype in p.options.uncast or _reads_strided(p, x, over)
    x = _kernel_input(p, x, over, x.dtype if is_uncast else "bool")
    result_dtype = x.dtype if p.options.keeps_dtype else "bool"
    result = p.launch_new(str(p.op.kernel), [x], over.shape, result_dtype, attributes=over.attributes)
    truths = result if result_dtype == "bool" else p.new(over.shape, "bool")
    _fold(p, [x], over.axes, truths, _extreme_operation(p), "is_nonzero")
    if truths is not result:
        p.assign(result, truths)
    return l0.cast(p, result, out_dtype)


def _launch_variance(p: Planner[VarianceOptions], x: Value, over: Reduction, correction: int) -> Value:
    attributes = over.attributes | {"correction": correction}
    if p.options.one_kernel:
        return p.launch_new("ReduceVar", [x], over.shape, x.dtype, attributes=attributes)
    means = x
    if x.rank:
        mean_attributes = over.attributes | {"keep_dims": True}
        means = p.launch_new("ReduceMean", [x], _kept_shape(x, over.axes), x.dtype, attributes=mean_attributes)
    expanded = p.launch_new("Expand", [means], x.shape, x.dtype, hidden=True)
    return p.launch_new("ReduceStdV2Update", [x, expanded], over.shape, x.dtype, attributes=attributes)


def _with_adjacent_axes(p: Planner, x: Value, axes: tuple[int, ...]) -> tuple[Value, tuple[int, ...]]:
    """x and its reduced axes, which are moved to the end if others lie between them."""
    has_gap = len(axes) > 1 and axes[-1] - axes[0] >= len(axes)
    if not has_gap:
        return x, axes
    others = [axis for axis in range(x.rank) if axis not in axes]
    moved = l0.packed(p, x.permute([*others, *axes]))
    return moved, tuple(range(len(others), x.rank))


def variance(p: Planner[VarianceOptions], x: Value, dims: Dims, correction: int, keep_dims: bool) -> Value:
    out_dtype = p.out_dtype(x.dtype)
    over = reduction(p, x, dims, keep_dims)
    divisor = over.length - correction
    if divisor <= 0 or over.length == 0:
        return l0.filled(p, over.shape, math.inf if over.length > 1 else math.nan, out_dtype)
    if divisor >= BEYOND_INT64:
        raise refusal(f"correction is {correction}, which leaves a divisor that does not fit in 64 bits")
    x = l0.contiguous(p, x)
    result = _launch_variance(p, x, over, correction)
    x, axes = _with_adjacent_axes(p, x, over.axes)
    means = p.new(_kept_shape(x, axes), widened(x.dtype))
    _fold(p, [x], axes, means, "add", divisor=over.length)
    _fold(p, [x, means], axes, result, "add", "squared_deviation", divisor=divisor)
    return l0.cast(p, result, out_dtype)


def _fold_norm(p: Planner, x: Value, axes: Sequence[int], result: Value, order: float) -> Value:
    """The work of a norm. The common orders need no power."""
    if order == 0:
        return _fold(p, [x], axes, result, "add", "is_nonzero")
    if order == 1:
        return _fold(p, [x], axes, result, "add", "magnitude")
    if order == math.inf:
        return _fold(p, [x], axes, result, "maximum", "magnitude")
    if order == -math.inf:
        return _fold(p, [x], axes, result, "minimum", "magnitude")
    sums = p.new(result.shape, "float32")
    if order == 2:
        _fold(p, [x], axes, sums, "add", "square")
        return p.map("sqrt", [sums], result)
    powers = p.map("magnitude_to", [x, p.constant(order, "float32")], p.new(x.shape, "float32"))
    _fold(p, [powers], axes, sums, "add")
    return p.map("magnitude_to", [sums, p.constant(1 / order, "float32")], result)


def _norm(p: Planner[VectorNormOptions], x: Value, order: float, over: Reduction, dtype: str) -> Value:
    promote(x.dtype, dtype)  # refuses a pair with no promoted type
    if order < 0 or order == math.inf:
        require_elements(x, over)
    kernel_takes_pair = x.dtype in p.options.uncast and dtype in (x.dtype, "float32")
    is_uncast = p.options.never_casts or kernel_takes_pair
    if is_complex(x.dtype):
        p.narrowing("self is cast to float32, which drops its imaginary part")
    elif "float64" in (x.dtype, dtype):
        p.narrowing("a float64 norm is computed in float32")
    x = _kernel_input(p, x, over, x.dtype if is_uncast else "float32")
    attributes = over.attributes | {"p": order}
    if p.options.one_kernel:
        result = p.launch_new("LpNormV2", [x], over.shape, dtype if is_uncast else "float32", attributes=attributes)
    else:
        sums = p.launch_new("LpNormReduceV2", [x], over.shape, "float32", attributes=attributes)
        result = p.launch_new("LpNormUpdateV3", [sums], over.shape, "float32", attributes={"p": order})
    return l0.cast(p, _fold_norm(p, x, over.axes, result, order), dtype)


def vector_norm(
    p: Planner[VectorNormOptions], x: Value, order: Scalar, dims: Dims, keep_dims: bool, dtype: str | None
) -> Value:
    dtype = dtype or p.out_dtype(x.dtype)
    if p.options.never_casts and dtype not in (x.dtype, "float32"):
        raise refusal(f"dtype is {dtype}, but must be float32 or the dtype of self, {x.dtype}")
    return _norm(p, x, scalar_value(p, order, "ord"), reduction(p, x, dims, keep_dims), dtype)


def norm(p: Planner[VectorNormOptions], x: Value, order: Scalar, dims: Dims, keep_dims: bool) -> Value:
    dtype = p.out_dtype(REAL_OF.get(x.dtype, x.dtype))
    return _norm(p, x, scalar_value(p, order, "p_scalar"), reduction(p, x, dims, keep_dims), dtype)


def cumsum(p: Planner[CumsumOptions], x: Value, dim: int, dtype: str | None) -> Value:
    dtype = _accumulated_dtype(p, x, dtype)
    dim = p.dim(dim, x.rank)
    x = l0.cast(p, l0.contiguous(p, x), dtype)
    rows, length, _ = l0.around(x, dim).shape
    has_many_long_rows = rows >= p.options.cube_rows and length >= p.options.cube_length
    takes_cube = dtype in p.options.cube and dim == x.rank - 1 and has_many_long_rows
    result = p.launch_new("CumsumCube" if takes_cube else "Cumsum", [x], x.shape, dtype, attributes={"axis": dim})
    p.compute("cumsum", [l0.around(x, dim)], [l0.around(result, dim)])
    return result
