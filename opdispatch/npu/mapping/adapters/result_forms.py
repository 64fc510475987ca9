"""Layers whose results torch_npu allocates in a dtype or a shape that the CPU's kernel does not give."""

from typing import Any

import torch

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, like
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import finishing_with, uploaded
from opdispatch.registry.target import Target


def _giving(dtype: torch.dtype, steps: Steps) -> Steps:
    """The same steps, with a new result in this dtype. If the operand has another, PyTorch computes the values."""
    for step in steps:
        if isinstance(step, AclnnCall) and not step.out and step.args[0].dtype != dtype:
            yield step._replace(out=[like(step.args[0].shape, dtype)], finish=None)
        else:
            yield step


def softmax(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    dtype = torch.float32 if arguments["half_to_float"] else uploaded(arguments["self"]).dtype
    yield from _giving(dtype, standard(aten, arguments, target))


def softmax_backward(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield from _giving(arguments["input_dtype"], standard(aten, arguments, target))


def batch_norm(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    def finish(y: torch.Tensor, *statistics: torch.Tensor | None) -> Any:
        """In inference the saved statistics are allocated, and not written."""
        dtype = torch.float32 if y.element_size() < torch.float32.itemsize else y.dtype
        return y, *(y.new_zeros(y.shape[1], dtype=dtype) if each is None else each for each in statistics)

    yield from finishing_with(finish, standard(aten, arguments, target))


def logits_loss_backward(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    logits, *_ = arguments["args"]
    yield AclnnCall("BinaryCrossEntropyWithLogitsBackward", [uploaded(logits)], by_dtype=True)
