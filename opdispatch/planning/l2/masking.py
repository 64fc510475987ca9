"""Ops that keep some elements and replace the others."""

from opdispatch.core import layouts
from opdispatch.core.dtypes import FLOATING, ITEMSIZE, kind, promote, widened
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.filling import as_value
from opdispatch.planning.l2.promotion import BITS_PER_BYTE, as_tensors, result_type
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.shapes import TriangleOptions


def _write_selection(p: Planner, condition: Value, chosen: Value, other: Value, result: Value) -> Value:
    """Write `chosen` where the condition holds, and `other` elsewhere."""
    dtype = result.dtype
    if widened(dtype) != dtype:
        # Narrow floats move as integers, since widening them costs time and can change a NaN's bits.
        dtype = f"uint{BITS_PER_BYTE * ITEMSIZE[dtype]}"
    inputs = [condition, chosen.reinterpret(dtype), other.reinterpret(dtype)]
    p.map("where", inputs, result.reinterpret(dtype))
    return result


def _launch_select(p: Planner, condition: Value, x: Value, y: Value, result: Value) -> None:
    """The kernel takes the bytes of bool tensors as int8."""
    dtype = "int8" if result.dtype == "bool" else result.dtype
    inputs = [condition, x.reinterpret(dtype), y.reinterpret(dtype)]
    p.launch("SelectV2", inputs, [result.reinterpret(dtype)], by=dtype)


def where(p: Planner, condition: Value, first: Value | Scalar, second: Value | Scalar) -> Value:
    out_dtype = p.out_dtype(result_type(first, second))
    x, y = as_tensors(p, first, second)
    dtype = promote(x.dtype, y.dtype)
    shape = layouts.broadcast_shapes(condition.shape, x.shape, y.shape)
    if dtype == "bool" and out_dtype != "bool":
        raise refusal(f"out is {out_dtype}, but must be bool, as self and other are")
    packed_x = l0.contiguous(p, x)
    condition = l0.contiguous(p, condition)
    packed_y = l0.contiguous(p, y)
    condition = l0.cast(p, condition, "bool")
    cast_x = l0.cast(p, packed_x, dtype)
    cast_y = l0.cast(p, packed_y, dtype)
    result = p.new(shape, dtype)
    _launch_select(p, condition, cast_x, cast_y, result)
    # An input that needs no Cast is read where it lies, so its packed copy is never made.
    chosen = x if x.dtype == dtype else cast_x
    other = y if y.dtype == dtype else cast_y
    _write_selection(p, condition, chosen, other, result)
    return l0.cast(p, result, out_dtype)


def masked_fill(p: Planner, x: Value, mask: Value, value: Value | Scalar) -> Value:
    if isinstance(value, Value) and value.rank:
        raise refusal(f"value has the shape {list(value.shape)}, but must have rank 0")
    if layouts.broadcast_shapes(x.shape, mask.shape) != x.shape:
        raise refusal(f"mask has the shape {list(mask.shape)}, which does not broadcast to {list(x.shape)}")
    packed = l0.contiguous(p, x)
    mask = l0.contiguous(p, mask)
    filler = as_value(p, value, x.dtype)
    result = p.launch_new("MaskedFill", [packed, mask, filler], x.shape, x.dtype)
    return _write_selection(p, mask, filler, x, result)


def _triangle_mask(p: Planner, rows: int, columns: int, diagonal: int, keeps_upper: bool) -> Value:
    """True on this diagonal, and above it or else below it."""
    # One flag for each diagonal, from the lowest. Each row of the mask is the row above, shifted by one.
    flags = p.new([rows + columns - 1], "bool")
    main_diagonal = rows - 1
    first_upper = diagonal if keeps_upper else diagonal + 1
    lower_count = min(max(main_diagonal + first_upper, 0), flags.size)
    p.assign(flags.narrow(0, 0, lower_count), p.constant(not keeps_upper, "bool"))
    p.assign(flags.narrow(0, lower_count, flags.size - lower_count), p.constant(keeps_upper, "bool"))
    return flags.view([rows, columns], [-1, 1], main_diagonal)


def _triangle(p: Planner[TriangleOptions], kernel: str, x: Value, diagonal: int, keeps_upper: bool) -> Value:
    may_be_vector = x.size == 0 and p.options.empty_vector
    if x.rank < 2 and not may_be_vector:
        raise refusal(f"self has rank {x.rank}, but needs at least 2")
    if x.size == 0:
        return x
    rows, columns = x.shape[-2:]
    is_kept = _triangle_mask(p, rows, columns, diagonal, keeps_upper)
    result = p.launch_new(kernel, [l0.contiguous(p, x)], x.shape, x.dtype, attributes={"diagonal": diagonal})
    return _write_selection(p, is_kept, x, p.constant(0, x.dtype), result)


def tril(p: Planner[TriangleOptions], x: Value, diagonal: int) -> Value:
    return _triangle(p, "Tril", x, diagonal, keeps_upper=False)


def triu(p: Planner[TriangleOptions], x: Value, diagonal: int) -> Value:
    return _triangle(p, "Triu", x, diagonal, keeps_upper=True)


def dropout(p: Planner, x: Value, mask: Value, prob: float) -> Value:
    """Bit i of the mask, counted from the lowest of its first byte, keeps element i. `prob` is the share dropped."""
    out_dtype = p.out_dtype(x.dtype)
    if kind(out_dtype) < FLOATING:
        raise refusal(f"out is {out_dtype}, but must not be an integer or bool")
    if not 0 <= prob <= 1:
        raise refusal(f"prob is {prob}, but must lie in [0, 1]")
    if 0 < prob < 1 and BITS_PER_BYTE * mask.size < x.size:
        raise refusal(f"mask has {mask.size} bytes, but needs a bit for each of the {x.size} elements of self")
    x = l0.contiguous(p, x)
    mask = l0.contiguous(p, mask)
    if prob == 0:
        return l0.cast(p, x, out_dtype)
    if prob == 1:
        return l0.cast(p, l0.filled_like(p, x, 0), out_dtype)
    is_kept = p.new(x.shape, "bool")
    p.compute("unpack_bits", [mask], [is_kept])
    scale = p.constant(1 / (1 - prob), "float32")
    result = p.launch_new("DropOutDoMask", [x, mask], x.shape, x.dtype, attributes={"prob": float(prob)})
    p.map("dropout", [x, is_kept, scale], result)
    return l0.cast(p, result, out_dtype)
