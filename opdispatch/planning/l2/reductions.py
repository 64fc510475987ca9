"""Reductions over some of a tensor's dimensions, and running sums along one."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from opdispatch.core.dtypes import FLOATING, REAL_OF, is_complex, kind, promote, widened
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.planner import Planner

Dims = tuple[int, ...] | None  # none at all means every dimension
EXACT_IN_FLOAT32 = 1 << 24


class Reduction(NamedTuple):
    axes: tuple[int, ...]
    shape: tuple[int, ...]  # the result's
    length: int  # the elements that go into each result


def reduction(p: Planner, x: Value, dims: Dims, keep: bool) -> Reduction:
    name = "dims" if "dims" in p.op.signature.names else "dim"
    named = [p.dim(dim, x.rank, name) for dim in dims or ()]
    if len(set(named)) < len(named):
        raise refusal(f"{name} {list(dims or ())} names a dimension twice")
    axes = tuple(axis for axis in range(x.rank) if axis in named or not named)
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape) if keep or axis not in axes)
    return Reduction(axes, shape, math.prod(x.shape[axis] for axis in axes))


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
    """The work of a reduction. A narrow result is rounded once, at the end."""
    x = inputs[0]
    if x.size == 0:
        p.caveat("an empty self may launch Fill in place of the reduction")
    totals = result if result.dtype == widened(result.dtype) else p.new(result.shape, widened(result.dtype))
    kept = totals.reshape([1 if axis in axes else size for axis, size in enumerate(x.shape)])
    p.compute("reduce", inputs, [kept], axes=tuple(axes), operation=operation, term=term, divisor=divisor)
    return result if totals is result else p.assign(result, totals)


def _reduced(p: Planner, kernel: str, x: Value, over: Reduction, operation: str, divisor: int = 1) -> Value:
    result = p.launch_new(kernel, [x], over.shape, x.dtype)
    return _fold(p, [l0.packed(p, x)], over.axes, result, operation, divisor=divisor)


def _reads_strided(p: Planner, x: Value, over: Reduction) -> bool:
    """Whether the kernel takes x as it lies, with no Contiguous and no Cast."""
    if x.dtype not in p.listed("strided") or x.rank > p.rule("strided_rank") or over.length < 2:
        return False
    axes = [(size, stride) for size, stride in zip(x.shape, x.strides, strict=True) if size > 1]
    return all(outer >= size * inner for (_, outer), (size, inner) in itertools.pairwise([*axes, (1, 1)]))


def _ready(p: Planner, x: Value, over: Reduction, dtype: str) -> Value:
    return x if x.dtype == dtype and _reads_strided(p, x, over) else l0.cast(p, l0.contiguous(p, x), dtype)


def _accumulated_dtype(p: Planner, x: Value, dtype: str | None) -> str:
    return dtype or p.out_dtype(x.dtype if kind(x.dtype) >= FLOATING else "int64")


def reduce_sum(p: Planner, x: Value, dims: Dims, keep: bool, dtype: str | None) -> Value:
    dtype, over = _accumulated_dtype(p, x, dtype), reduction(p, x, dims, keep)
    if x.rank == 0:
        return l0.cast(p, x, dtype)
    compute = "float32" if (x.dtype, dtype) == ("bool", "int64") and over.length < EXACT_IN_FLOAT32 else dtype
    kernel = "ReduceAny" if dtype == "bool" else "ReduceSum"
    return l0.cast(p, _reduced(p, kernel, _ready(p, x, over, compute), over, "add"), dtype)


def mean(p: Planner, x: Value, dims: Dims, keep: bool, dtype: str | None) -> Value:
    out_dtype, over = p.out_dtype(dtype or x.dtype), reduction(p, x, dims, keep)
    dtype = dtype or out_dtype
    p.require_castable(x.dtype, dtype, "self")
    p.require_castable(dtype, out_dtype)
    x = _ready(p, x, over, dtype)
    return l0.cast(p, _reduced(p, "ReduceMean", x, over, "add", over.length) if x.rank else x, out_dtype)


def prod(p: Planner, x: Value, dtype: str | None) -> Value:
    compute = dtype = _accumulated_dtype(p, x, dtype)
    if x.dtype == dtype == "float16" or dtype in p.listed("in_float32"):
        compute = "float32"
    elif dtype == "float32" and x.dtype in p.listed("uncast"):
        compute = x.dtype
        p.narrowing(f"the product is rounded to {x.dtype} before it is cast to float32")
    over = reduction(p, x, None, False)
    x = _ready(p, x, over, compute)
    return l0.cast(p, _reduced(p, "ReduceProd", x, over, "multiply") if x.rank else x, dtype)


def _direction(p: Planner) -> str:
    return "maximum" if p.rule("largest") else "minimum"


def _extreme(p: Planner, x: Value, over: Reduction) -> Value:
    require_elements(x, over)
    operand = _ready(p, x, over, "float32" if x.dtype == "bool" else x.dtype)
    result = _reduced(p, str(p.op.kernel), operand, over, _direction(p))
    return l0.cast(p, result, p.out_dtype(x.dtype))


def extreme(p: Planner, x: Value) -> Value:
    return _extreme(p, x, reduction(p, x, None, False))


def extreme_over(p: Planner, x: Value, dims: Dims, keep: bool) -> Value:
    p.require_same_dtype(self=x, out=p.outs[0] or x)
    over = reduction(p, x, dims, keep)
    return _extreme(p, x, over) if x.rank else x


def truth(p: Planner, x: Value, dims: Dims, keep: bool) -> Value:
    out_dtype, over = p.out_dtype("uint8" if x.dtype == "uint8" else "bool"), reduction(p, x, dims, keep)
    is_uncast = x.dtype in p.listed("uncast") or _reads_strided(p, x, over)
    x = _ready(p, x, over, x.dtype if is_uncast else "bool")
    result = p.launch_new(str(p.op.kernel), [x], over.shape, x.dtype if p.rule("keeps_dtype") else "bool")
    truths = result if result.dtype == "bool" else p.new(over.shape, "bool")
    _fold(p, [l0.packed(p, x)], over.axes, truths, _direction(p), "is_nonzero")
    return l0.cast(p, result if truths is result else p.assign(result, truths), out_dtype)


def variance(p: Planner, x: Value, dims: Dims, correction: int, keep: bool) -> Value:
    out_dtype, over = p.out_dtype(x.dtype), reduction(p, x, dims, keep)
    if correction >= over.length or over.length == 0:
        return l0.filled(p, over.shape, math.inf if over.length > 1 else math.nan, out_dtype)
    if (over.length - correction) >> 63:
        raise refusal(f"correction is {correction}, which leaves a divisor that does not fit in 64 bits")
    x, axes = l0.contiguous(p, x), over.axes
    if p.rule("one_kernel"):
        result = p.launch_new("ReduceVar", [x], over.shape, x.dtype)
    else:
        means = p.launch_new("ReduceMean", [x], reduction(p, x, dims, True).shape, x.dtype) if x.rank else x
        spread = p.launch_new("Expand", [means], x.shape, x.dtype, hidden=True)
        result = p.launch_new("ReduceStdV2Update", [x, spread], over.shape, x.dtype)
    if axes and axes[-1] - axes[0] >= len(axes):
        x = l0.packed(p, x.permute([*(axis for axis in range(x.rank) if axis not in axes), *axes]))
        axes = tuple(range(x.rank - len(axes), x.rank))
    centre = p.new([1 if axis in axes else size for axis, size in enumerate(x.shape)], widened(x.dtype))
    _fold(p, [x], axes, centre, "add", divisor=over.length)
    _fold(p, [x, centre], axes, result, "add", "squared_deviation", over.length - correction)
    return l0.cast(p, result, out_dtype)


def _fold_norm(p: Planner, x: Value, axes: Sequence[int], result: Value, order: float) -> Value:
    if order in (0, 1, math.inf, -math.inf):
        operation = {math.inf: "maximum", -math.inf: "minimum"}.get(order, "add")
        return _fold(p, [x], axes, result, operation, "magnitude" if order else "is_nonzero")
    sums = p.new(result.shape, "float32")
    if order == 2:
        return p.map("sqrt", [_fold(p, [x], axes, sums, "add", "square")], result)
    powers = p.map("magnitude_to", [x, p.constant(order, "float32")], p.new(x.shape, "float32"))
    _fold(p, [powers], axes, sums, "add")
    return p.map("magnitude_to", [sums, p.constant(1 / order, "float32")], result)


def _norm(p: Planner, x: Value, order: float, over: Reduction, dtype: str) -> Value:
    promote(x.dtype, dtype)  # refuses a pair with no promoted type
    if order < 0 or order == math.inf:
        require_elements(x, over)
    is_direct = p.rule("never_casts") or (x.dtype in p.listed("uncast") and dtype in (x.dtype, "float32"))
    if is_complex(x.dtype):
        p.narrowing("self is cast to float32, which drops its imaginary part")
    elif "float64" in (x.dtype, dtype):
        p.narrowing("a float64 norm is computed in float32")
    x = _ready(p, x, over, x.dtype if is_direct else "float32")
    if p.rule("one_kernel"):
        result = p.launch_new("LpNormV2", [x], over.shape, dtype if is_direct else "float32")
    else:
        sums = p.launch_new("LpNormReduceV2", [x], over.shape, "float32")
        result = p.launch_new("LpNormUpdateV3", [sums], over.shape, "float32")
    return l0.cast(p, _fold_norm(p, x, over.axes, result, order), dtype)


def vector_norm(p: Planner, x: Value, order: Scalar, dims: Dims, keep: bool, dtype: str | None) -> Value:
    dtype = dtype or p.out_dtype(x.dtype)
    if p.rule("never_casts") and dtype not in (x.dtype, "float32"):
        raise refusal(f"dtype is {dtype}, but must be float32 or the dtype of self, {x.dtype}")
    return _norm(p, x, scalar_value(p, order, "ord"), reduction(p, x, dims, keep), dtype)


def norm(p: Planner, x: Value, order: Scalar, dims: Dims, keep: bool) -> Value:
    dtype = p.out_dtype(REAL_OF.get(x.dtype, x.dtype))
    return _norm(p, x, scalar_value(p, order, "p_scalar"), reduction(p, x, dims, keep), dtype)


def cumsum(p: Planner, x: Value, dim: int, dtype: str | None) -> Value:
    dtype, dim = _accumulated_dtype(p, x, dtype), p.dim(dim, x.rank)
    x = l0.cast(p, l0.contiguous(p, x), dtype)
    rows, length, _ = l0.around(x, dim).shape
    is_cubed = dtype in p.listed("cube") and dim == x.rank - 1
    is_cubed = is_cubed and rows >= p.rule("cube_rows") and length >= p.rule("cube_length")
    result = p.launch_new("CumsumCube" if is_cubed else "Cumsum", [x], x.shape, dtype)
    p.compute("cumsum", [l0.around(x, dim)], [l0.around(result, dim)])
    return result
