"""Dropout, pooling, norms and losses."""

from typing import Any

import torch

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, like
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import finishing_with, uploaded
from opdispatch.planning.l2.dropout import mask_bytes
from opdispatch.registry.target import Target

_ANY_PROBABILITY = 0.5  # the backward op is not told p, and the launches do not depend on it


def _apply_dropout_mask(x: torch.Tensor, probability: float, target: Target) -> AclnnCall:
    size = mask_bytes(x.numel(), target.aten.behaviour.dropout_mask_alignment)
    return AclnnCall("DropoutDoMask", [x, like([size], torch.uint8), probability])


def dropout(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    op = target.aten.on_chip("DropoutDoMask")
    x, probability = arguments["input"], arguments["p"]
    if op != "DropoutDoMask":
        yield AclnnCall(op, [x, probability])
        return
    if 0 < probability < 1:
        yield AclnnCall("DropoutGenMaskV2", [list(x.shape), probability])
    yield _apply_dropout_mask(x, probability, target)


def dropout_backward(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield _apply_dropout_mask(arguments["grad_output"], _ANY_PROBABILITY, target)


def dropout_noise(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    """In-place dropout draws with this. PyTorch computes it, as it does the other form, so one seed gives one mask."""
    yield from finishing_with(None, standard(aten, arguments, target))


def max_pool(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    def finish(pooled: torch.Tensor, indices: torch.Tensor) -> Any:
        """The backward op runs in PyTorch, which wants its own indices. Our mask holds their bytes."""
        if indices.dtype == torch.int8:
            indices = indices.view(torch.int32)
        return pooled, indices.long()

    for step in finishing_with(None if aten.outs else finish, standard(aten, arguments, target)):
        if isinstance(step, AclnnCall) and step.op == "MaxPool2dWithIndices" and not aten.outs:
            # torch_npu asks for int32 indices. Planning gives these empty outs their shapes.
            yield step._replace(out=[like([0], step.args[0].dtype), like([0], torch.int32)], finish=None)
        else:
            yield step


def nll_loss(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    x = uploaded(arguments["self"])
    if arguments["weight"] is None:
        classes = x.shape[1:2] or x.shape
        arguments = arguments | {"weight": torch.ones(classes, dtype=x.dtype, device="cpu")}
        yield AclnnCall("InplaceOne", [arguments["weight"]])

    def finish(*results: Any) -> Any:
        return [x.new_zeros(()) if result is None else result for result in results]

    yield from finishing_with(finish, standard(aten, arguments, target))
