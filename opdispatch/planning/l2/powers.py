"""Powers. A scalar exponent's value picks the kernel."""

import math

from opdispatch.core.dtypes import BOOL, FLOATING, INTEGER, REAL_OF, is_complex, kind, rounded
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import pointwise
from opdispatch.planning.l2.pointwise import Operands, is_one, pack_and_cast
from opdispatch.planning.l2.promotion import integer_range
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.arithmetic import PowerOptions

# The exponents that have a scalar function of their own, as in PyTorch.
_FUNCTIONS = {2: "square", 3: "cube", 0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal", -2: "inverse_square"}


def _dtypes(p: Planner[PowerOptions], base: Value | Scalar, exponent: Value | Scalar) -> tuple[str, str]:
    """The dtype that the kernel is given, and that of out."""
    operands: Operands = [base, exponent]
    dtype, out_dtype = pointwise.dtypes_of(p, operands)
    if kind(dtype) == BOOL:
        raise refusal("self and exponent cannot both be bool")
    if p.options.float32_by_out and exponent.dtype == "float64" and out_dtype == "float32":
        if any(x.dtype == "float64" for x in pointwise.tensors_of(operands)):
            pointwise.note_narrowing(p, "float64", "float32")
        return "float32", out_dtype
    return dtype, out_dtype


def _is_negative(value: float) -> bool:
    return value < 0


def _special_exponent(value: float) -> float | None:
    """The exponent if it can change the plan, so that all others share one."""
    return value if value == 1 or value in _FUNCTIONS else None


def _check_exponent(p: Planner[PowerOptions], exponent: Scalar, dtype: str) -> None:
    def overflows(value: complex) -> bool:
        if kind(dtype) == INTEGER:
            return value.real >= integer_range(dtype).stop
        finite_parts = filter(math.isfinite, (value.real, value.imag))
        return any(math.isinf(rounded(part, REAL_OF.get(dtype, dtype))) for part in finite_parts)

    if kind(dtype) == INTEGER and p.guard(exponent, _is_negative):
        raise refusal(f"exponent is negative, but the power is computed in {dtype}")
    if p.guard(exponent, overflows):
        raise refusal(f"exponent does not fit {dtype}, in which the power is computed")


def tensor_tensor(p: Planner[PowerOptions], base: Value | Scalar, exponent: Value) -> Value:
    operands = pointwise.operands_of(p, base, exponent)
    dtype, out_dtype = _dtypes(p, *operands)
    return pointwise.launch_and_cast(p, pack_and_cast(p, operands, dtype), dtype, out_dtype)


def tensor_scalar(p: Planner[PowerOptions], base: Value, exponent: Scalar) -> Value:
    dtype, out_dtype = _dtypes(p, base, exponent)
    if p.options.checks_exponent:
        _check_exponent(p, exponent, dtype)
    special = p.guard(exponent, _special_exponent)
    x, y = pack_and_cast(p, [base, exponent], dtype)
    has_pows = dtype in p.options.pows
    if special == 1 and p.options.skips_first_power:
        result = x
    elif special == 2 and dtype in p.options.squared and not has_pows:
        if dtype in p.options.squared_in_int32:
            x = l0.cast(p, x, "int32")
        result = l0.pointwise(p, "Square", "square", [x])
    elif special in _FUNCTIONS and kind(dtype) >= FLOATING:
        result = p.launch_new("Pows" if has_pows else "Pow", [x, y], x.shape, dtype)
        p.map(_FUNCTIONS[special], [x], result)
    else:
        result = l0.pointwise(p, "Pow", "pow", [x, y])
    return l0.cast(p, result, out_dtype)


def scalar_tensor(p: Planner[PowerOptions], base: Scalar, exponent: Value) -> Value:
    dtype, out_dtype = _dtypes(p, base, exponent)
    is_real = not is_complex(exponent.dtype) and not is_complex(out_dtype)
    if p.options.fills_ones and is_real and p.guard(base, is_one):
        return l0.filled(p, exponent.shape, 1, out_dtype)
    is_uncast = {base.dtype, exponent.dtype} <= p.options.uncast_on_aicpu and not p.on_aicore("Pow", dtype)
    x = p.constant(base, dtype)
    y = l0.contiguous(p, exponent)
    if not is_uncast:
        y = l0.cast(p, y, dtype)
    return pointwise.launch_and_cast(p, [x, y], dtype, out_dtype)
