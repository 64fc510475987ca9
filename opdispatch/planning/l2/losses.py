"""The negative log likelihood loss and its gradient."""

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.norm_operands import cast_output, note_if_empty, require_size
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.norms import LossOptions

NONE, MEAN, SUM = range(3)  # the values of `reduction`


def _check_operands(
    p: Planner[LossOptions], x: Value, target: Value, weight: Value, reduction: int, ignored: int
) -> list[int]:
    """Returns the numbers of samples and of classes."""
    if reduction not in (NONE, MEAN, SUM):
        raise refusal(f"reduction is {reduction}, but must be 0 (none), 1 (mean) or 2 (sum)")
    if x.rank not in (1, 2) or target.rank > 1:
        raise refusal(f"self must have rank 1 or 2 and target rank 0 or 1, but they have {x.rank} and {target.rank}")
    samples = x.shape[0] if x.rank == 2 else 1
    classes = x.shape[-1]
    require_size(samples, "sample", target=target)
    require_size(classes, "class", weight=weight)
    for name, out in zip(p.op.signature.outputs, p.outs, strict=True):
        p.require_castable(x.dtype, out.dtype if out else x.dtype, f"the result for {name}")
    note_if_empty(p, x)
    p.check("check_targets", [target], classes=classes, ignored=ignored)
    return [samples, classes]


def _float_operand(p: Planner[LossOptions], x: Value) -> Value:
    x = l0.contiguous(p, x)
    return l0.cast(p, x, "float32") if x.dtype in p.options.in_float32 else x


def _target_operand(p: Planner[LossOptions], target: Value) -> Value:
    """The kernel's operand. The work here reads the caller's own, which is the one that was checked."""
    target = l0.contiguous(p, target)
    return l0.cast(p, target, "int32") if target.dtype in p.options.target_in_int32 else target


def nll_loss(
    p: Planner[LossOptions], x: Value, target: Value, weight: Value, reduction: int, ignored: int
) -> list[Value | None]:
    p.require_same_dtype(self=x, weight=weight)
    samples, classes = _check_operands(p, x, target, weight, reduction, ignored)
    dtype = x.dtype
    x = _float_operand(p, x)
    labels = _target_operand(p, target)
    weight = _float_operand(p, weight)
    loss = p.new(x.shape[:-1] if reduction == NONE else [], x.dtype)
    total = p.new([], x.dtype)
    p.launch(p.options.kernel or "NLLLoss", [x, labels, weight], [loss, total], attributes={"reduction": reduction})
    inputs = [x.reshape([samples, classes]), target, weight]
    p.compute("nll_loss", inputs, [loss, total], ignored=ignored, is_mean=reduction == MEAN)
    return [cast_output(p, 0, loss, dtype), cast_output(p, 1, total, dtype, is_wanted=reduction != NONE)]


def nll_loss_backward(
    p: Planner[LossOptions],
    grad: Value,
    x: Value,
    target: Value,
    weight: Value,
    reduction: int,
    ignored: int,
    total: Value,
) -> Value:
    p.require_same_dtype(self=x, grad_output=grad, weight=weight, total_weight=total)
    samples, classes = _check_operands(p, x, target, weight, reduction, ignored)
    dtype = x.dtype
    require_size(samples if reduction == NONE else 1, "loss", grad_output=grad)
    require_size(1, "call", total_weight=total)
    grad, x, weight = (_float_operand(p, each) for each in (grad, x, weight))
    labels = _target_operand(p, target)
    total = _float_operand(p, total)
    result = l0.filled(p, x.shape, 0, x.dtype, is_launched=False)
    kernel = p.options.kernel or "NLLLossGrad"
    p.launch(kernel, [x, grad, labels, weight, total], [result], by=x.dtype, attributes={"reduction": reduction})
    inputs = [grad, target, weight, total]
    p.compute(
        "nll_loss_gradient", inputs, [result.reshape([samples, classes])], ignored=ignored, is_mean=reduction == MEAN
    )
    return l0.cast(p, result, p.out_dtype(dtype))
