"""Activations and gradients that need more than `pointwise.promoted`."""

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import pointwise
from opdispatch.planning.l2.promotion import FLOAT32_EPSILON
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.pointwise import PointwiseOptions


def gelu(p: Planner[PointwiseOptions], x: Value, approximate: int) -> Value:
    """Both forms launch the op's kernel. The exact one computes with the `function` of the op's entry."""
    if approximate not in (0, 1):
        raise refusal(f"approximate is {approximate}, but must be 0 (none) or 1 (tanh)")
    if approximate:
        return pointwise.promote_and_launch(p, [x], "gelu_tanh", attributes={"approximate": "tanh"})
    return pointwise.promote_and_launch(p, [x], attributes={"approximate": "none"})


def gelu_backward(p: Planner[PointwiseOptions], grad: Value, x: Value) -> Value:
    dtype, out_dtype = pointwise.dtypes_of(p, [grad, x])
    inputs = pointwise.inputs_of(p, [grad, x], dtype)
    shape = pointwise.shape_of(inputs)
    # The kernel has a third input, which it ignores, and the chip passes grad_input for it.
    grad_input = p.outs[0] or p.new(shape, out_dtype)
    ignored = l0.cast(p, l0.contiguous(p, grad_input), dtype)
    result = p.launch_new("GeluGrad", [*inputs, ignored], shape, dtype)
    p.map(p.op.function, inputs, result)
    return l0.cast(p, result, out_dtype)


def gelu_backward_v2(p: Planner[PointwiseOptions], grad: Value, x: Value, approximate: str) -> Value:
    if approximate not in ("none", "tanh"):
        raise refusal(f"approximate is {approximate!r}, but must be 'none' or 'tanh'")
    function = "gelu_tanh_grad" if approximate == "tanh" else None
    return pointwise.promote_and_launch(p, [grad, x], function, attributes={"approximate": approximate})


def _is_about_zero(value: float) -> bool:
    return abs(value) <= FLOAT32_EPSILON


def threshold_backward(p: Planner[PointwiseOptions], grad: Value, x: Value, threshold: Scalar) -> Value:
    operands = pointwise.operands_of(p, grad, x, threshold)
    dtype, out_dtype = pointwise.dtypes_of(p, operands)
    if p.guard(threshold, _is_about_zero):
        return l0.pointwise(p, "ReluGrad", "relu_grad", pointwise.inputs_of(p, [grad, x], dtype))
    if dtype in p.options.only_at_zero:
        raise refusal(f"self is {dtype}, which is taken only with a threshold of 0")
    return pointwise.launch_and_cast(p, pointwise.inputs_of(p, operands, dtype), dtype, out_dtype)
