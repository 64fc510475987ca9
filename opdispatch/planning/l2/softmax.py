"""Softmax, its logarithm, and their gradients."""

from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.norm_operands import require_shape
from opdispatch.planning.planner import Planner


def _along(p: Planner, kernel: str, routine: str, inputs: list[Value], dim: int, is_log: bool) -> Value:
    """One launch that works along a dimension of inputs of one shape."""
    dim = p.dim(dim, inputs[0].rank)
    inputs = [l0.contiguous(p, x) for x in inputs]
    result = p.launch_new(kernel, inputs, inputs[0].shape, inputs[0].dtype, attributes={"axis": dim})
    p.compute(routine, [l0.around(x, dim) for x in inputs], [l0.around(result, dim)], is_log=is_log)
    return l0.cast(p, result, p.out_dtype(result.dtype))


def softmax(p: Planner, x: Value, dim: int) -> Value:
    return _along(p, "SoftmaxV2", "softmax", [x], dim, is_log=False)


def log_softmax(p: Planner, x: Value, dim: int) -> Value:
    x = l0.cast(p, l0.contiguous(p, x), p.out_dtype(x.dtype))
    return _along(p, "LogSoftmaxV2", "softmax", [x], dim, is_log=True)


def _backward(p: Planner, kernel: str, grad: Value, output: Value, dim: int, is_log: bool) -> Value:
    p.require_same_dtype(grad_output=grad, output=output)
    require_shape(output.shape, "that of output", grad_output=grad)
    return _along(p, kernel, "softmax_gradient", [grad, output], dim, is_log)


def softmax_backward(p: Planner, grad: Value, output: Value, dim: int) -> Value:
    return _backward(p, "SoftmaxGrad", grad, output, dim, is_log=False)


def log_softmax_backward(p: Planner, grad: Value, output: Value, dim: int) -> Value:
    return _backward(p, "LogSoftmaxGrad", grad, output, dim, is_log=True)
