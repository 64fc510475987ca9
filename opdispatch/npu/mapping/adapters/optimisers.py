"""Fused optimisers and loss scaling."""

from collections.abc import Iterable
from typing import Any

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, FromHost, Steps
from opdispatch.npu.mapping.plans import outcomes_by_dtype
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import refuse_host_tensors, uploaded
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note

_ADAMW_LISTS = ("self", "exp_avgs", "exp_avg_sqs", "max_exp_avg_sqs", "grads", "state_steps")  # in aclnn's order
_SGD_LISTS = ("self", "grads", "momentum_buffer_list")


def _on_device(arguments: Arguments, names: Iterable[str]) -> list[Any]:
    return [uploaded(arguments[name]) for name in names]


def adamw(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    """One call for each parameter. The rates and decays have no say in the launches, and are left out."""
    op = aten.aclnn_op(target)
    yield from refuse_host_tensors(aten, arguments, aten.written, op)
    is_scaled = arguments["grad_scale"] is not None or arguments["found_inf"] is not None
    if is_scaled and aten.route(target).ignores_loss_scale:
        message = (
            "fused AdamW ignores the GradScaler: it applies steps that overflowed, "
            "and uses scaled gradients unless unscale_ came first"
        )
        yield Note("precision", message, "pass fused=False to AdamW", op)
    lists = _on_device(arguments, _ADAMW_LISTS)
    for position in range(len(arguments["self"])):
        yield AclnnCall(op, [members[position] if position < len(members) else None for members in lists])


def sgd(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    op = aten.aclnn_op(target)
    yield from refuse_host_tensors(aten, arguments, aten.written, op)
    if aten.route(target).needs_momentum and arguments["momentum"] == 0:
        message = "torch_npu's fused SGD refuses momentum 0, the default, if the learning rate is a number"
        yield Note("refused", message, "pass fused=False to SGD", op)
    else:
        yield AclnnCall(op, _on_device(arguments, [*_SGD_LISTS, "grad_scale"]))


def unscale(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    op = aten.aclnn_op(target)
    yield from refuse_host_tensors(aten, arguments, aten.written, op)
    grads, found_inf, inv_scale = _on_device(arguments, ["self", "found_inf", "inv_scale"])
    if not target.aten.behaviour.has_inf_nan:
        # An overflow shows in a hardware flag, and not in the values.
        for grad in grads:
            if isinstance(arguments["inv_scale"], FromHost):
                yield AclnnCall("Muls", [grad, inv_scale.item()], [grad])
            else:
                yield AclnnCall("Mul", [grad, inv_scale], [grad])
        return
    for dtype in dict.fromkeys(grad.dtype for grad in grads):
        yield AclnnCall(op, [[grad for grad in grads if grad.dtype == dtype], found_inf, inv_scale])


def update_scale(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    op = aten.aclnn_op(target)
    if outcomes_by_dtype(op, target):
        yield from standard(aten, arguments, target)
    else:
        message = f"torch.amp.GradScaler updates its scale with {op}, which {target.arch.name} lacks"
        yield Note("refused", message, "use torch.npu.amp.GradScaler, with an optimiser that is not fused", op)
