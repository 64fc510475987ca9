"""The negative log likelihood loss and its gradient."""

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.norm_operands import cast_output, note_if_empty, require_size
from opdispatch.planning.planner import Planner

NONE, MEAN, SUM = range(3)


def _checked_block(p: Planner, x: Value, target: Value, weight: Value, reduction: int, ignored: int) -> list[int]:
    """The numbers of samples and of classes."""
    if reduction not in (NONE, MEAN, SUM):
        raise refusal(f"reduction is {reduction}, but must be 0 (none), 1 (mean) or 2 (sum)")
    if x.rank not in (1, 2) or target.rank > 1:
        raise refusal(f"self must have rank 1 or 2 and target rank 0 or 1, but they have {x.rank} and {target.rank}")
    samples, classes = (1, *x.shape)[-2:]
    require_size(samples, "sample", target=target)
    require_size(classes, "class", weight=weight)
    for name, out in zip(p.op.signature.outputs, p.outs, strict=True):
        p.require_castable(x.dtype, (out or x).dtype, f"the result for {name}")
    note_if_empty(p, x)
    p.check("check_targets", [target], classes=classes, ignored=ignored)
    return [samples, classes]


def _floats(p: Planner, x: Value) -> Value:
    return l0.cast(p, l0.contiguous(p, x), "float32" if x.dtype in p.listed("in_float32") else x.dtype)


def _targets(p: Planner, target: Value) -> Value:
    """The kernel's operand. The work here reads the caller's own, which is the one that was checked."""
    return l0.cast(
        p, l0.contiguous(p, target), "int32" if target.dtype in p.listed("target_in_int32") else target.dtype
    )


def nll_loss(p: Planner, x: Value, target: Value, weight: Value, reduction: int, ignored: int) -> list[Value | None]:
    p.require_same_dtype(self=x, weight=weight)
    block, dtype = _checked_block(p, x, target, weight, reduction, ignored), x.dtype
    x, classes, weight = _floats(p, x), _targets(p, target), _floats(p, weight)
    loss, total = p.new(x.shape[:-1] if reduction == NONE else [], x.dtype), p.new([], x.dtype)
    p.launch("NLLLoss", [x, classes, weight], [loss, total])
    inputs = [x.reshape(block), target, weight]
    p.compute("nll_loss", inputs, [loss, total], ignored=ignored, is_mean=reduction == MEAN)
    return [cast_output(p, 0, loss, dtype), cast_output(p, 1, total, dtype, reduction != NONE)]


def nll_loss_backward(
    p: Planner, grad: Value, x: Value, target: Value, weight: Value, reduction: int, ignored: int, total: Value
) -> Value:
    p.require_same_dtype(self=x, grad_output=grad, weight=weight, total_weight=total)
    block, dtype = _checked_block(p, x, target, weight, reduction, ignored), x.dtype
    require_size(block[0] if reduction == NONE else 1, "loss", grad_output=grad)
    require_size(1, "call", total_weight=total)
    grad, x, weight = _floats(p, grad), _floats(p, x), _floats(p, weight)
    classes, total = _targets(p, target), _floats(p, total)
    result = l0.filled(p, x.shape, 0, x.dtype, is_launched=False)
    p.launch(p.rule("kernel"), [x, grad, classes, weight, total], [result], by=x.dtype)
    inputs = [grad, target, weight, total]
    p.compute("nll_loss_gradient", inputs, [result.reshape(block)], ignored=ignored, is_mean=reduction == MEAN)
    return l0.cast(p, result, p.out_dtype(dtype))
