"""Ops that make a tensor's values from scalars."""

import math

from opdispatch.core import layouts
from opdispatch.core.dtypes import FLOATING, INTEGER, kind, promote
from opdispatch.core.errors import NO_KERNEL, DispatchError, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import MAX_RANK, Scalar, Value
from opdispatch.planning.planner import Planner


def as_value(p: Planner, value: Value | Scalar, dtype: str) -> Value:
    """What to fill with, in this dtype. A scalar is converted on the host, and a tensor by a Cast."""
    return p.constant(value, dtype) if isinstance(value, Scalar) else l0.cast(p, value, dtype)


def _once_each(p: Planner, x: Value) -> Value:
    """An expanded self may be filled, as all its repeats get one value. They are left out of self and out."""
    if p.outs[0] and layouts.is_broadcast(x.shape, x.strides):
        p.caveat("self has a zero stride; the chip fills its whole shape, and may add launches to write that back")
        x = x.view([size if stride else 1 for size, stride in zip(x.shape, x.strides, strict=True)], x.strides)
        p.outs[0] = p.outs[0].view(x.shape, x.strides)
    return x


def fill(p: Planner, x: Value, value: Value | Scalar) -> Value:
    if isinstance(value, Scalar):
        try:
            promote(x.dtype, value.dtype)
        except DispatchError:
            # A Python number has no dtype of the caller's choosing, and the chip's table has cells that ours lacks.
            if value.is_array:
                raise
            p.caveat(f"the chip refuses this call unless it can promote {x.dtype} with the {value.dtype} of value")
    elif value.shape not in ((), (1,)):
        raise refusal(f"value has the shape {list(value.shape)}, but must have rank 0, or rank 1 and one element")
    x = _once_each(p, x)
    if x.size == 0:
        return x
    filler = as_value(p, value, x.dtype).reshape([])
    return p.map("copy", [filler], p.launch_new("Fill", [filler], x.shape, x.dtype))


def fill_like(p: Planner, x: Value) -> Value:
    kernel = str(p.op.kernel)
    if x.rank > MAX_RANK and x.size and p.route(kernel, x.dtype).core == "AiCpu":
        raise refusal(f"self has rank {x.rank}, but {x.dtype} runs on AiCpu, where the most is {MAX_RANK}", NO_KERNEL)
    return l0.filled_like(p, l0.contiguous(p, _once_each(p, x)), p.rule("value"))


def _length(start: float, end: float, step: float, dtype: str) -> int:
    given = f"start is {start}, end is {end} and step is {step}"
    if not all(map(math.isfinite, (start, end, step))):
        raise refusal(f"{given}, but all must be finite")
    first, last, stride = (int(each) if kind(dtype) == INTEGER else each for each in (start, end, step))
    if (first, last, stride) != (start, end, step):
        given += f", which {dtype} makes {first}, {last} and {stride}"
    if stride == 0 or (last != first and (last > first) != (stride > 0)):
        raise refusal(f"{given}, but step must not be zero or point away from end")
    # As in PyTorch, only int64 counts in whole numbers.
    length = -((first - last) // stride) if dtype == "int64" else (end - start) / step
    if length >= 1 << 63:
        raise refusal(f"{given}, which makes more elements than a 64-bit size can count")
    return max(math.ceil(length), 0)


def arange(p: Planner, start: Scalar, end: Scalar, step: Scalar, dtype: str | None) -> Value:
    scalars = (start, end, step)
    dtype = dtype or p.out_dtype("float32" if any(kind(x.dtype) == FLOATING for x in scalars) else "int64")
    first, last, stride = (p.guard(x, lambda value: value) for x in scalars)
    result = p.launch_new(
        "Range", [p.constant(x, dtype) for x in scalars], [_length(first, last, stride, dtype)], dtype
    )
    exact = "int64" if kind(dtype) == INTEGER else "float64"
    p.compute("arange", [p.constant(start, exact), p.constant(step, exact)], [result])
    return result
