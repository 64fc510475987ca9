"""Ops that make a tensor's values from scalars."""

import math
from fractions import Fraction

from opdispatch.core import layouts
from opdispatch.core.dtypes import FLOATING, INTEGER, kind, promote
from opdispatch.core.errors import NO_KERNEL, DispatchError, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import MAX_RANK, Scalar, Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.shapes import FillLikeOptions

_MAX_ELEMENTS = 2**63 - 1


def as_value(p: Planner, value: Value | Scalar, dtype: str) -> Value:
    """What to fill with, in this dtype. A scalar is converted on the host, and a tensor by a Cast."""
    return p.constant(value, dtype) if isinstance(value, Scalar) else l0.cast(p, value, dtype)


def _without_repeats(p: Planner, x: Value) -> Value:
    """An expanded self may be filled, as all its repeats get one value. They are left out of self and out."""
    out = p.outs[0]
    if out is None or not layouts.is_broadcast(x.shape, x.strides):
        return x
    p.caveat("self has a zero stride; the chip fills its whole shape, and may add launches to write that back")
    shape = [1 if stride == 0 else size for size, stride in zip(x.shape, x.strides, strict=True)]
    p.outs[0] = out.view(shape, x.strides)
    return x.view(shape, x.strides)


def _check_promotes(p: Planner, dtype: str, value: Scalar) -> None:
    try:
        promote(dtype, value.dtype)
    except DispatchError:
        # A Python number has no dtype of the caller's choosing, and the chip's table has cells that ours lacks.
        if value.is_array:
            raise
        p.caveat(f"the chip refuses this call unless it can promote {dtype} with the {value.dtype} of value", "refusal")


def fill(p: Planner, x: Value, value: Value | Scalar) -> Value:
    if isinstance(value, Scalar):
        _check_promotes(p, x.dtype, value)
    elif value.shape not in ((), (1,)):
        raise refusal(f"value has the shape {list(value.shape)}, but must have rank 0, or rank 1 and one element")
    x = _without_repeats(p, x)
    if x.size == 0:
        return x
    filler = as_value(p, value, x.dtype).reshape([])
    return p.map("copy", [filler], p.launch_new("Fill", [filler], x.shape, x.dtype))


def fill_like(p: Planner[FillLikeOptions], x: Value) -> Value:
    """Fill with zeros or with ones, each of which has a kernel of its own."""
    kernel = str(p.op.kernel)
    if x.rank > MAX_RANK and x.size and p.route(kernel, x.dtype).core == "AiCpu":
        raise refusal(f"self has rank {x.rank}, but {x.dtype} runs on AiCpu, where the most is {MAX_RANK}", NO_KERNEL)
    packed = l0.contiguous(p, _without_repeats(p, x))
    return l0.filled_like(p, packed, p.options.value)


def _range_length(start: float, end: float, step: float, dtype: str) -> int:
    """The number of elements in a range. One that is endless or runs backwards is refused."""
    given = f"start is {start}, end is {end} and step is {step}"
    if not all(map(math.isfinite, (start, end, step))):
        raise refusal(f"{given}, but all must be finite")
    first, last, stride = start, end, step
    if kind(dtype) == INTEGER:
        first, last, stride = int(start), int(end), int(step)
    if (first, last, stride) != (start, end, step):
        given += f", which {dtype} makes {first}, {last} and {stride}"
    points_away = (last > first and stride < 0) or (last < first and stride > 0)
    if stride == 0 or points_away:
        raise refusal(f"{given}, but step must not be zero or point away from end")
    # As in PyTorch, only int64 counts in whole numbers.
    length = math.ceil(Fraction(last - first) / Fraction(stride)) if dtype == "int64" else (end - start) / step
    if length > _MAX_ELEMENTS:
        raise refusal(f"{given}, which makes more elements than a 64-bit size can count")
    return max(math.ceil(length), 0)


def _exact_value(value: float) -> float:
    """As a guard, this ties a plan to the one value."""
    return value


def arange(p: Planner, start: Scalar, end: Scalar, step: Scalar, dtype: str | None) -> Value:
    scalars = (start, end, step)
    if dtype is None:
        has_float = any(kind(x.dtype) == FLOATING for x in scalars)
        dtype = p.out_dtype("float32" if has_float else "int64")
    first, last, stride = (p.guard(x, _exact_value) for x in scalars)
    inputs = [p.constant(x, dtype) for x in scalars]
    result = p.launch_new("Range", inputs, [_range_length(first, last, stride, dtype)], dtype)
    widest = "int64" if kind(dtype) == INTEGER else "float64"
    p.compute("arange", [p.constant(start, widest), p.constant(step, widest)], [result])
    return result
