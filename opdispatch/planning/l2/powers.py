"""Powers. A scalar exponent's value picks the kernel."""

import math

from opdispatch.core.dtypes import BOOL, FLOATING, INTEGER, ITEMSIZE, REAL_OF, is_complex, kind, rounded
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import pointwise
from opdispatch.planning.l2.arithmetic import ready
from opdispatch.planning.l2.pointwise import Operands
from opdispatch.planning.planner import Planner

# PyTorch computes these powers by other functions too.
_FUNCTIONS = {2: "square", 3: "cube", 0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal", -2: "inverse_square"}


def _dtypes(p: Planner, operands: Operands) -> tuple[str, str]:
    dtype, out_dtype = pointwise.dtypes_of(p, operands)
    if kind(dtype) == BOOL:
        raise refusal("self and exponent cannot both be bool")
    if p.rule("float32_by_out") and (operands[1].dtype, out_dtype) == ("float64", "float32"):
        if any(x.dtype == "float64" for x in pointwise.tensors_of(operands)):
            pointwise.note_narrowing(p, "float64", "float32")
        return "float32", out_dtype
    return dtype, out_dtype


def _overflows(value: complex, dtype: str) -> bool:
    if kind(dtype) == INTEGER:
        return value.real >= 1 << 8 * ITEMSIZE[dtype] - (not dtype.startswith("u"))
    parts = filter(math.isfinite, (value.real, value.imag))
    return any(math.isinf(rounded(part, REAL_OF.get(dtype, dtype))) for part in parts)


def _check_exponent(p: Planner, exponent: Scalar, dtype: str) -> None:
    if kind(dtype) == INTEGER and p.guard(exponent, lambda value: value < 0):
        raise refusal(f"exponent is negative, but the power is computed in {dtype}")
    if p.guard(exponent, lambda value: _overflows(value, dtype)):
        raise refusal(f"exponent does not fit {dtype}, in which the power is computed")


def tensor_tensor(p: Planner, base: Value | Scalar, exponent: Value) -> Value:
    operands = pointwise.operands_of(p, base, exponent)
    dtype, out_dtype = _dtypes(p, operands)
    return pointwise.finish(p, ready(p, operands, dtype), dtype, out_dtype)


def tensor_scalar(p: Planner, base: Value, exponent: Scalar) -> Value:
    dtype, out_dtype = _dtypes(p, [base, exponent])
    if p.rule("checks_exponent"):
        _check_exponent(p, exponent, dtype)
    known = p.guard(exponent, lambda value: value if value == 1 or value in _FUNCTIONS else None)
    x, y = ready(p, [base, exponent], dtype)
    if known == 1 and p.rule("skips_first_power"):
        result = x
    elif known == 2 and dtype in p.listed("squared") - p.listed("pows"):
        result = l0.pointwise(
            p, "Square", "square", [l0.cast(p, x, "int32" if dtype in p.listed("squared_in_int32") else dtype)]
        )
    elif known in _FUNCTIONS and kind(dtype) >= FLOATING:
        kernel = "Pows" if dtype in p.listed("pows") else "Pow"
        result = p.map(_FUNCTIONS[known], [x], p.launch_new(kernel, [x, y], x.shape, dtype))
    else:
        result = l0.pointwise(p, "Pow", "pow", [x, y])
    return l0.cast(p, result, out_dtype)


def scalar_tensor(p: Planner, base: Scalar, exponent: Value) -> Value:
    dtype, out_dtype = _dtypes(p, [base, exponent])
    is_real = not is_complex(exponent.dtype) and not is_complex(out_dtype)
    if p.rule("fills_ones") and is_real and p.guard(base, lambda value: value == 1):
        return l0.filled(p, exponent.shape, 1, out_dtype)
    is_uncast = {base.dtype, exponent.dtype} <= p.listed("uncast_on_aicpu") and not p.on_aicore("Pow", dtype)
    inputs = [p.constant(base, dtype), *ready(p, [exponent], None if is_uncast else dtype)]
    return pointwise.finish(p, inputs, dtype, out_dtype)
