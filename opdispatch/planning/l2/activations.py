"""Activations and gradients that need more than `pointwise.promoted`."""

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import pointwise
from opdispatch.planning.l2.promotion import FLOAT32_EPSILON
from opdispatch.planning.planner import Planner


def gelu(p: Planner, x: Value, approximate: int) -> Value:
    if approximate not in (0, 1):
        raise refusal(f"approximate is {approximate}, but must be 0 (none) or 1 (tanh)")
    return pointwise.apply(p, [x], "gelu_tanh" if approximate else None)


def gelu_backward(p: Planner, grad: Value, x: Value) -> Value:
    dtype, out_dtype = pointwise.dtypes_of(p, [grad, x])
    inputs = pointwise.inputs_of(p, [grad, x], dtype)
    # The kernel has a third input, which it ignores, and the chip passes grad_input for it.
    spare = l0.cast(p, l0.contiguous(p, p.outs[0] or p.new(pointwise.shape_of(inputs), out_dtype)), dtype)
    result = p.launch_new("GeluGrad", [*inputs, spare], pointwise.shape_of(inputs), dtype)
    return l0.cast(p, p.map(p.op.function, inputs, result), out_dtype)


def gelu_backward_v2(p: Planner, grad: Value, x: Value, approximate: str) -> Value:
    if approximate not in ("none", "tanh"):
        raise refusal(f"approximate is {approximate!r}, but must be 'none' or 'tanh'")
    return pointwise.apply(p, [grad, x], "gelu_tanh_grad" if approximate == "tanh" else None)


def threshold_backward(p: Planner, grad: Value, x: Value, threshold: Scalar) -> Value:
    operands = pointwise.operands_of(p, grad, x, threshold)
    dtype, out_dtype = pointwise.dtypes_of(p, operands)
    if p.guard(threshold, lambda value: abs(value) <= FLOAT32_EPSILON):
        return l0.pointwise(p, "ReluGrad", "relu_grad", pointwise.inputs_of(p, [grad, x], dtype))
    if dtype in p.listed("only_at_zero"):
        raise refusal(f"self is {dtype}, which is taken only with a threshold of 0")
    return pointwise.finish(p, pointwise.inputs_of(p, operands, dtype), dtype, out_dtype)
