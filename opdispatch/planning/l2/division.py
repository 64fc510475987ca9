"""Quotients and remainders, whose dtypes depend on the chip, the rounding mode and whether the divisor is a scalar."""

from typing import NamedTuple

from opdispatch.core.dtypes import is_complex, is_floating
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import pointwise
from opdispatch.planning.l2.pointwise import Operands
from opdispatch.planning.l2.promotion import floating, narrows_scalars, result_type
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.arithmetic import DivisionOptions
from opdispatch.registry.options.base import Dtypes
from opdispatch.registry.options.pointwise import CastCheck

MODES = ("none", "trunc", "floor")  # in the order of aclnn's numbers for them


class _ModeOptions(NamedTuple):
    """The options of one rounding mode."""

    out: CastCheck
    uncast: Dtypes
    in_int32: Dtypes
    in_float32: Dtypes


def _options_of_mode(options: DivisionOptions, mode: str) -> _ModeOptions:
    if mode == "none":
        return _ModeOptions(options.none_out, options.none_uncast, options.none_in_int32, options.none_in_float32)
    if mode == "trunc":
        return _ModeOptions(options.trunc_out, options.trunc_uncast, options.trunc_in_int32, options.trunc_in_float32)
    return _ModeOptions(options.floor_out, options.floor_uncast, options.floor_in_int32, options.floor_in_float32)


def _true_division_dtype(p: Planner[DivisionOptions], operands: Operands) -> str:
    """The promoted dtype. On most chips a real scalar has no say in it."""
    dividend, divisor = operands
    divisor_promotes = isinstance(divisor, Value) or narrows_scalars(p) or is_complex(divisor.dtype)
    return pointwise.promoted_dtype(p, operands) if divisor_promotes else floating(dividend.dtype)


def _multiplies_by_inverse(p: Planner[DivisionOptions], x: Value, scalar: Scalar) -> bool:
    if x.dtype not in p.options.muls_kernel or not is_floating(scalar.dtype):
        return False
    return x.is_contiguous or scalar.dtype != "float64"


def divs(p: Planner[DivisionOptions], x: Value, scalar: Scalar) -> Value:
    """A tensor divided by a scalar."""
    operands: Operands = [x, scalar]
    out_dtype = pointwise.out_dtype_of(p, operands)
    promoted = _true_division_dtype(p, operands)
    dtype = pointwise.compute_dtype(p, operands, promoted, out_dtype)
    pointwise.check_out(p, p.options.out, out_dtype, result=floating(dtype), promoted=promoted, first=x.dtype)
    if _multiplies_by_inverse(p, x, scalar):
        inputs = [l0.contiguous(p, x), p.constant(scalar, "float32")]
        return l0.cast(p, l0.pointwise(p, "Muls", "mul_by_inverse", inputs), out_dtype)
    return pointwise.launch_and_cast(p, pointwise.inputs_of(p, operands, dtype), dtype, out_dtype)


def _true_quotient(p: Planner[DivisionOptions], operands: Operands, dtype: str) -> Value:
    inputs = pointwise.inputs_of(p, operands, dtype)
    return pointwise.launch_converting(p, "RealDiv", "div", inputs, floating(dtype))


def _floored_quotient(p: Planner[DivisionOptions], operands: Operands, dtype: str) -> Value:
    inputs = pointwise.inputs_of(p, operands, dtype)
    return pointwise.launch_converting(p, "FloorDiv", "floor_div", inputs, dtype)


def _truncated_quotient(p: Planner[DivisionOptions], operands: Operands, dtype: str) -> Value:
    if not p.options.truncate_div:
        return l0.pointwise(p, "Trunc", "trunc", [_true_quotient(p, operands, dtype)])
    dividend, divisor = operands
    given = {dividend.dtype, divisor.dtype}
    is_mixed = "float32" in given and given - {"float32"} <= p.options.truncated_with_float32
    share_an_aicore_dtype = dividend.dtype == divisor.dtype and p.on_aicore("TruncateDiv", dividend.dtype)
    if is_mixed or share_an_aicore_dtype:
        x, y = pointwise.pack_and_cast(p, operands, None)
        dtype = "float32" if is_mixed else dividend.dtype
    else:
        x, y = pointwise.pack_and_cast(p, operands, dtype)
    if isinstance(divisor, Value) and divisor.rank == 0:
        y = l0.broadcast_to(p, y, x.shape)
    return pointwise.launch_converting(p, "TruncateDiv", "trunc_div", [x, y], dtype)


_QUOTIENTS = {"none": _true_quotient, "trunc": _truncated_quotient, "floor": _floored_quotient}


def _checked_compute_dtype(p: Planner[DivisionOptions], operands: Operands, mode: str, out_dtype: str) -> str:
    """The dtype that the kernel is given in this mode. An out that does not suit it is refused."""
    options = _options_of_mode(p.options, mode)
    promoted = pointwise.promoted_dtype(p, operands) if mode == "floor" else _true_division_dtype(p, operands)
    conversions = {"int32": options.in_int32, "float32": options.in_float32}
    dtype = pointwise.converted_dtype(operands, promoted, options.uncast, conversions) or promoted
    result = floating(dtype) if mode == "none" else dtype
    pointwise.check_out(p, options.out, out_dtype, result=result, promoted=promoted, first=operands[0].dtype)
    return dtype


def _note_lost_digits(p: Planner[DivisionOptions], mode: str, pytorch_dtype: str, dtype: str) -> None:
    truncates_a_real_div = mode == "trunc" and not p.options.truncate_div
    runs_in_float32 = dtype == "float32" or truncates_a_real_div
    truncates_wide_integers = mode == "trunc" and pytorch_dtype in ("int32", "int64")
    if runs_in_float32 and (pytorch_dtype == "float64" or truncates_wide_integers):
        pointwise.note_narrowing(p, pytorch_dtype, "float32")


def rounding(p: Planner[DivisionOptions], first: Value | Scalar, second: Value | Scalar, mode_number: int) -> Value:
    """A quotient that is rounded as the mode says."""
    if mode_number not in range(len(MODES)):
        raise refusal(f"mode is {mode_number}, but must be 0 (none), 1 (trunc) or 2 (floor)")
    mode = MODES[mode_number]
    pytorch_dtype = result_type(first, second)
    if mode != "none" and is_complex(pytorch_dtype):
        raise refusal(f"mode {mode_number} ({mode}) takes no complex input")
    operands = pointwise.operands_of(p, first, second)
    gives_floats = mode == "none" or pytorch_dtype == "bool"
    out_dtype = p.out_dtype(floating(pytorch_dtype) if gives_floats else pytorch_dtype)
    dtype = _checked_compute_dtype(p, operands, mode, out_dtype)
    _note_lost_digits(p, mode, pytorch_dtype, dtype)
    quotient = _QUOTIENTS[mode](p, operands, dtype)
    return l0.cast(p, quotient, out_dtype)


def remainder(p: Planner[DivisionOptions], first: Value | Scalar, second: Value | Scalar) -> Value:
    operands = pointwise.operands_of(p, first, second)
    dtype, out_dtype = pointwise.dtypes_of(p, operands)
    inputs = pointwise.inputs_of(p, operands, dtype)
    if dtype in p.options.expanded:
        shape = pointwise.shape_of(operands)
        inputs = [l0.broadcast_to(p, x, shape) if x.rank == 0 or x.shape != shape else x for x in inputs]
    return pointwise.launch_and_cast(p, inputs, dtype, out_dtype)


def remainder_of_scalar(p: Planner[DivisionOptions], scalar: Scalar, x: Value) -> Value:
    """A scalar modulo a tensor, which is computed in the result's dtype."""
    promoted = result_type(scalar, x)
    dtype = p.out_dtype(promoted)
    p.require_castable(promoted, dtype)
    dividend = p.constant(scalar, dtype)
    if dtype in p.options.expanded:
        dividend = l0.broadcast_to(p, dividend, x.shape)
    divisor = l0.cast(p, l0.contiguous(p, x), dtype)
    return pointwise.launch_and_cast(p, [dividend, divisor], dtype, dtype)
