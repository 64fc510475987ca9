"""The aclnn calls of the computed `npu_*` functions. An aclnn op takes the function's arguments of the same names."""

from collections.abc import Iterator
from typing import Any

import torch

from opdispatch.npu.mapping.adapters import attention
from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, like, tensors_in
from opdispatch.npu.mapping.steps import as_they_are, refuse_host_tensors, uploaded
from opdispatch.registry.npu_functions import Operator, is_among, is_older, known
from opdispatch.registry.target import Target
from opdispatch.reports.caveats import Caveat
from opdispatch.reports.session import Note

_LOSS_OPTIONS = ("weight", "ignore_index", "label_smoothing")


def _doubts_of_chip(aten: AtenOp, op: str, target: Target) -> Iterator[Note | Caveat]:
    """A manual often names fewer chips than work, so its silence refuses nothing."""
    chips = known().functions[aten.base].chips
    if chips is None or is_among(target, chips):
        return
    text = f"the vendor's manual does not list {aten.base} for {target.arch.name}, so it may not run there"
    if is_among(target, known().newer_than_manuals):
        yield Caveat(text, "refusal", [op])
    elif any(map(target.dtypes, list(target.registry.op(op).accepts.values())[:1])):  # or else the plan refuses it
        yield Note("not_modelled", text, op=op)


def _refuse_later_arguments(facts: Operator, aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    for name, first in facts.arguments_from.items():
        if arguments[name] is not None and is_older(target.release, first):
            yield Note("refused", f"{aten.base} has no argument {name} before torch_npu {first}")


def _by_name(op: str, arguments: Arguments, target: Target) -> AclnnCall:
    """Only the op's first argument may have another name than the function's first."""
    facts = target.registry.op(op)
    first, *others = facts.signature.names
    args = [arguments.get(first, next(iter(arguments.values()))), *map(arguments.get, others)]
    return AclnnCall(op, args, finish=as_they_are if facts.can_run else None)


def _as_aclnn_takes(arguments: Arguments) -> Arguments:
    converted = {name: uploaded(value) for name, value in arguments.items()}
    if "input_layout" in converted:
        converted["input_layout"] = converted["input_layout"].upper()
    if isinstance(converted.get("group_list"), list):  # that op takes it as an attribute, which no limit reads
        converted["group_list"] = None
    return converted


def forward(facts: Operator, aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    op = facts.aclnn_op(target)
    yield from refuse_host_tensors(aten, arguments, arguments, op)
    yield from _refuse_later_arguments(facts, aten, arguments, target)
    yield from _doubts_of_chip(aten, op, target)
    if aten.base == "npu_fusion_attention":
        yield from attention.fusion_attention(_as_aclnn_takes(arguments), target)
    else:
        yield _by_name(op, _as_aclnn_takes(arguments), target)


def _refuse_mean_with_options(aten: AtenOp, arguments: Arguments, op: str) -> Steps:
    for name in _LOSS_OPTIONS:
        is_default = not isinstance(arguments[name], torch.Tensor) and arguments[name] == aten.defaults[name]
        if arguments["reduction"] == "mean" and not is_default:
            message = f'with reduction="mean", {aten.base} has a gradient only if {name} keeps its default'
            yield Note("refused", message, 'use reduction="none" and take the mean yourself', op)


def _casts_of_gradients(facts: Operator, arguments: Arguments, wanted: list[bool]) -> Steps:
    """Autograd casts a gradient to the dtype of its tensor. `wanted` has a flag for each tensor among the arguments."""
    tensors = {name: x for name, x in arguments.items() if isinstance(x, torch.Tensor)}
    for (name, x), is_wanted in zip(tensors.items(), wanted, strict=False):
        if is_wanted and name in facts.float32_gradients and x.dtype != torch.float32:
            yield AclnnCall("Cast", [like(x.shape, torch.float32), x.dtype], is_hidden=True)


def backward(facts: Operator, aten: AtenOp, _backward: AtenOp, passed: Arguments, target: Target) -> Steps:
    """`aten` is the forward op. `passed` has its arguments, and the gradients of its results."""
    op = facts.backward
    if op is None:
        message = f"torch_npu has no backward for {aten.base}, so on the chip no gradient flows through it"
        yield Note("refused", message, "train with plain PyTorch ops, or give it a backward in an autograd.Function")
        return
    arguments = _as_aclnn_takes(aten.bind(passed["args"], {}))
    grad: Any = uploaded(passed["grads"][0])
    if aten.base == "npu_cross_entropy_loss":
        yield from _refuse_mean_with_options(aten, arguments, op)
    if aten.base == "npu_fusion_attention":
        yield from attention.fusion_attention_backward(arguments, grad, target)
    elif aten.base == "npu_dtype_cast":
        yield AclnnCall(op, [grad, arguments["self"].dtype])
    else:
        inputs = [x for x in tensors_in(list(arguments.values())) if x.is_floating_point()]
        call = _by_name(op, arguments | {"inputs": inputs, "grad": grad, "grad_output": grad}, target)
        yield call._replace(finish=None)  # the gradients are autograd's
        yield from _casts_of_gradients(facts, arguments, passed["wanted"])
