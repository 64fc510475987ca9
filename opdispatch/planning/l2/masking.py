"""Ops that keep some elements and replace the others."""

from opdispatch.core import layouts
from opdispatch.core.dtypes import FLOATING, ITEMSIZE, kind, promote, widened
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.filling import as_value
from opdispatch.planning.l2.promotion import as_tensors, result_type
from opdispatch.planning.planner import Planner


def _select(p: Planner, condition: Value, chosen: Value, other: Value, result: Value) -> Value:
    """The work. Narrow floats move as integers, since widening them costs time and can change a NaN's bits."""
    raw = result.dtype if widened(result.dtype) == result.dtype else f"uint{8 * ITEMSIZE[result.dtype]}"
    p.map("where", [condition, chosen.reinterpret(raw), other.reinterpret(raw)], result.reinterpret(raw))
    return result


def where(p: Planner, condition: Value, first: Value | Scalar, second: Value | Scalar) -> Value:
    out_dtype = p.out_dtype(result_type(first, second))
    x, y = as_tensors(p, first, second)
    dtype, shape = promote(x.dtype, y.dtype), layouts.broadcast_shapes(condition.shape, x.shape, y.shape)
    if dtype == "bool" != out_dtype:
        raise refusal(f"out is {out_dtype}, but must be bool, as self and other are")
    packed_x, condition, packed_y = (l0.contiguous(p, each) for each in (x, condition, y))
    condition = l0.cast(p, condition, "bool")
    operands = [l0.cast(p, each, dtype) for each in (packed_x, packed_y)]
    result, carrier = p.new(shape, dtype), "int8" if dtype == "bool" else dtype
    launched = [each.reinterpret(carrier) for each in (*operands, result)]
    p.launch("SelectV2", [condition, *launched[:2]], launched[2:], by=carrier)
    x, y = (given if given.dtype == dtype else cast for given, cast in zip((x, y), operands, strict=True))
    return l0.cast(p, _select(p, condition, x, y, result), out_dtype)


def masked_fill(p: Planner, x: Value, mask: Value, value: Value | Scalar) -> Value:
    if isinstance(value, Value) and value.rank:
        raise refusal(f"value has the shape {list(value.shape)}, but must have rank 0")
    if layouts.broadcast_shapes(x.shape, mask.shape) != x.shape:
        raise refusal(f"mask has the shape {list(mask.shape)}, which does not broadcast to {list(x.shape)}")
    packed, mask, value = l0.contiguous(p, x), l0.contiguous(p, mask), as_value(p, value, x.dtype)
    return _select(p, mask, value, x, p.launch_new("MaskedFill", [packed, mask, value], x.shape, x.dtype))


def _triangle(p: Planner, kernel: str, x: Value, first_upper: int, keeps_upper: bool) -> Value:
    """Keep the diagonals from `first_upper` on, or else those below it."""
    if x.rank < 2 and not (x.size == 0 and p.rule("empty_vector")):
        raise refusal(f"self has rank {x.rank}, but needs at least 2")
    if x.size == 0:
        return x
    # One flag for each diagonal. Each row of the mask is the row above, shifted by one.
    rows, columns = x.shape[-2:]
    flags = p.new([rows + columns - 1], "bool")
    lower = min(max(rows - 1 + first_upper, 0), flags.size)
    p.assign(flags.narrow(0, 0, lower), p.constant(not keeps_upper, "bool"))
    p.assign(flags.narrow(0, lower, flags.size - lower), p.constant(keeps_upper, "bool"))
    result = p.launch_new(kernel, [l0.contiguous(p, x)], x.shape, x.dtype)
    return _select(p, flags.view([rows, columns], [-1, 1], rows - 1), x, p.constant(0, x.dtype), result)


def tril(p: Planner, x: Value, diagonal: int) -> Value:
    return _triangle(p, "Tril", x, diagonal + 1, keeps_upper=False)


def triu(p: Planner, x: Value, diagonal: int) -> Value:
    return _triangle(p, "Triu", x, diagonal, keeps_upper=True)


def dropout(p: Planner, x: Value, mask: Value, prob: float) -> Value:
    """Bit i of the mask, counted from the lowest of its first byte, keeps element i. `prob` is the share dropped."""
    out_dtype = p.out_dtype(x.dtype)
    if kind(out_dtype) < FLOATING:
        raise refusal(f"out is {out_dtype}, but must not be an integer or bool")
    if not 0 <= prob <= 1:
        raise refusal(f"prob is {prob}, but must lie in [0, 1]")
    if 0 < prob < 1 and 8 * mask.size < x.size:
        raise refusal(f"mask has {mask.size} bytes, but needs a bit for each of the {x.size} elements of self")
    x, mask = l0.contiguous(p, x), l0.contiguous(p, mask)
    if prob in (0, 1):
        return l0.cast(p, l0.filled_like(p, x, 0) if prob else x, out_dtype)
    is_kept = p.new(x.shape, "bool")
    p.compute("unpack_bits", [mask], [is_kept])
    inputs = [x, is_kept, p.constant(1 / (1 - prob), "float32")]
    result = p.map("dropout", inputs, p.launch_new("DropOutDoMask", [x, mask], x.shape, x.dtype))
    return l0.cast(p, result, out_dtype)
