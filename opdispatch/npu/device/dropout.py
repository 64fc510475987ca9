"""Dropout in the releases that keep it whole. Its in-place form too draws a mask of bits."""

from typing import Any

import torch
from torch import Tensor

from opdispatch.npu.device import kernel
from opdispatch.npu.mapping.calls import AtenOp
from opdispatch.npu.torch_internals import aten

# native_dropout computes their values, since it also gives the mask that the backward pass needs.
_OUT_OF_PLACE = AtenOp("aten::dropout", aten.native_dropout.default)
_IN_PLACE = AtenOp("aten::dropout_", aten.native_dropout.default)


class _Masked(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, op: AtenOp, x: Tensor, p: float) -> Tensor:
        y, mask = kernel.run(op, x, p, True)
        ctx.save_for_backward(mask)
        ctx.scale = 1 / (1 - p)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (mask,) = ctx.saved_tensors
        return None, aten.native_dropout_backward(grad, mask, ctx.scale), None


def _draws_mask(x: Tensor, p: float, train: bool) -> bool:
    return train and 0 < p < 1 and x.numel() > 0


def out_of_place(x: Tensor, p: float, train: bool) -> Tensor:
    if _draws_mask(x, p, train):
        return _Masked.apply(_OUT_OF_PLACE, x, p)
    return aten.dropout.default.decompose(x, p, train)


def in_place(x: Tensor, p: float, train: bool) -> Tensor:
    if _draws_mask(x, p, train):
        return x.copy_(_Masked.apply(_IN_PLACE, x, p))
    return aten.dropout_.default.decompose(x, p, train)
