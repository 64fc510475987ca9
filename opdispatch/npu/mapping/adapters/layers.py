"""Dropout, pooling, norms and losses."""

import math
from typing import Any

import torch

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, like
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import as_they_are, finishing_with, refuse_host_tensors, uploaded
from opdispatch.registry.target import Target

_BITS_PER_BYTE = 8
_ANY_PROBABILITY = 0.5  # the backward op is not told p, and the launches do not depend on it


def _apply_dropout_mask(x: torch.Tensor, probability: float, target: Target) -> AclnnCall:
    alignment = target.aten.behaviour.dropout_mask_alignment
    bits = math.ceil(x.numel() / alignment) * alignment
    return AclnnCall("DropoutDoMask", [x, like([bits // _BITS_PER_BYTE], torch.uint8), probability])


def dropout(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    op = target.aten.on_chip("DropoutDoMask")
    if op == "DropoutDoMask":
        yield _apply_dropout_mask(arguments["input"], arguments["p"], target)
    else:
        yield AclnnCall(op, [arguments["input"]], by_dtype=True)


def dropout_backward(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield _apply_dropout_mask(arguments["grad_output"], _ANY_PROBABILITY, target)


def max_pool(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    def finish(pooled: torch.Tensor, indices: torch.Tensor) -> Any:
        """The backward op runs in PyTorch, which wants its own indices. Our mask holds their bytes."""
        if indices.dtype == torch.int8:
            indices = indices.view(torch.int32)
        return pooled, indices.long()

    yield from finishing_with(None if aten.outs else finish, standard(aten, arguments, target))


def rms_norm(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield from refuse_host_tensors(aten, arguments, ["x", "gamma"], "RmsNorm")
    yield AclnnCall("RmsNorm", uploaded(list(arguments.values())), finish=as_they_are)


def nll_loss(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    x = uploaded(arguments["self"])
    if arguments["weight"] is None:
        classes = x.shape[1:2] or x.shape
        arguments = arguments | {"weight": torch.ones(classes, dtype=x.dtype, device="cpu")}
        yield AclnnCall("InplaceOne", [arguments["weight"]])

    def finish(*results: Any) -> Any:
        return [x.new_zeros(()) if result is None else result for result in results]

    yield from finishing_with(finish, standard(aten, arguments, target))
