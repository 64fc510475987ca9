"""Quotients and remainders, whose dtypes depend on the chip, the rounding mode and whether the divisor is a scalar."""

from opdispatch.core.dtypes import is_complex, is_floating
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import pointwise
from opdispatch.planning.l2.arithmetic import ready
from opdispatch.planning.l2.pointwise import Operands
from opdispatch.planning.l2.promotion import floating, result_type
from opdispatch.planning.planner import Planner

MODES = ("none", "trunc", "floor")


def _promoted(p: Planner, operands: Operands) -> str:
    """For true division. On most chips a real scalar has no say."""
    x, y = operands
    if isinstance(y, Value) or p.rule("narrow_scalars") or is_complex(y.dtype):
        return pointwise.promoted_dtype(p, operands)
    return floating(x.dtype)


def divs(p: Planner, x: Value, scalar: Scalar) -> Value:
    operands: Operands = [x, scalar]
    out_dtype = pointwise.out_dtype_of(p, operands)
    dtype = pointwise.compute_dtype(p, operands, _promoted(p, operands), out_dtype)
    pointwise.check_out(p, "out", out_dtype, result=floating(dtype), first=x.dtype)
    if (
        x.dtype in p.listed("muls_kernel")
        and is_floating(scalar.dtype)
        and (x.is_contiguous or scalar.dtype != "float64")
    ):
        inputs = [l0.contiguous(p, x), p.constant(scalar, "float32")]
        return l0.cast(p, l0.pointwise(p, "Muls", "mul_by_inverse", inputs), out_dtype)
    return pointwise.finish(p, pointwise.inputs_of(p, operands, dtype), dtype, out_dtype)


def _truncated(p: Planner, operands: Operands, dtype: str) -> Value:
    if not p.rule("truncate_div"):
        quotient = pointwise.launch(p, "RealDiv", "div", pointwise.inputs_of(p, operands, dtype), floating(dtype))
        return l0.pointwise(p, "Trunc", "trunc", [quotient])
    pair = {x.dtype for x in operands}
    is_mixed = "float32" in pair and pair - {"float32"} <= p.listed("truncated_with_float32")
    if is_mixed or (len(pair) == 1 and p.on_aicore("TruncateDiv", *pair)):
        (x, y), dtype = ready(p, operands, None), "float32" if is_mixed else operands[0].dtype
    else:
        x, y = ready(p, operands, dtype)
    if isinstance(operands[1], Value) and not y.rank:
        y = l0.broadcast_to(p, y, x.shape)
    return pointwise.launch(p, "TruncateDiv", "trunc_div", [x, y], dtype)


def rounding(p: Planner, first: Value | Scalar, second: Value | Scalar, mode: int) -> Value:
    if mode not in range(len(MODES)):
        raise refusal(f"mode is {mode}, but must be 0 (none), 1 (trunc) or 2 (floor)")
    name, natural = MODES[mode], result_type(first, second)
    if name != "none" and is_complex(natural):
        raise refusal(f"mode {mode} ({name}) takes no complex input")
    operands = pointwise.operands_of(p, first, second)
    out_dtype = p.out_dtype(floating(natural) if name == "none" or natural == "bool" else natural)
    promoted = pointwise.promoted_dtype(p, operands) if name == "floor" else _promoted(p, operands)
    dtype = pointwise.compute_dtype(p, operands, promoted, out_dtype, f"{name}_")
    quotient = floating(dtype) if name == "none" else dtype
    pointwise.check_out(p, f"{name}_out", out_dtype, result=quotient, promoted=promoted, first=operands[0].dtype)
    in_float32 = dtype == "float32" or (name == "trunc" and not p.rule("truncate_div"))
    if in_float32 and (natural == "float64" or (name == "trunc" and natural in ("int32", "int64"))):
        pointwise.note_narrowing(p, natural, "float32")
    if name == "trunc":
        return l0.cast(p, _truncated(p, operands, dtype), out_dtype)
    kernel, function = ("RealDiv", "div") if name == "none" else ("FloorDiv", "floor_div")
    return l0.cast(
        p, pointwise.launch(p, kernel, function, pointwise.inputs_of(p, operands, dtype), quotient), out_dtype
    )


def remainder(p: Planner, first: Value | Scalar, second: Value | Scalar) -> Value:
    operands = pointwise.operands_of(p, first, second)
    dtype, out_dtype = pointwise.dtypes_of(p, operands)
    inputs, shape = pointwise.inputs_of(p, operands, dtype), pointwise.shape_of(operands)
    if dtype in p.listed("expanded"):
        inputs = [x if x.rank and x.shape == shape else l0.broadcast_to(p, x, shape) for x in inputs]
    return pointwise.finish(p, inputs, dtype, out_dtype)
